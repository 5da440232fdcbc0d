//! The routes that Brain uses.

use super::server::Request;
use super::{Issue, OWNER, Pull, State, WRITER, objects};
use serde_json::{Value, json};

pub struct Reply {
    pub status: u16,
    pub body: Value,
    pub headers: Vec<(&'static str, String)>,
}

impl Reply {
    fn new(status: u16, body: Value) -> Reply {
        Reply { status, body, headers: Vec::new() }
    }

    pub fn error(status: u16, message: &str) -> Reply {
        Reply::new(status, json!({ "message": message, "documentation_url": "https://example.invalid/docs" }))
    }

    pub fn with(mut self, name: &'static str, value: impl ToString) -> Reply {
        self.headers.push((name, value.to_string()));
        self
    }
}

pub fn answer(state: &mut State, request: &Request) -> Reply {
    let found = request.path.strip_prefix("/repos/owner/project").and_then(|path| {
        let parts: Vec<&str> = path.split('/').skip(1).collect();
        let number = parts.get(1).and_then(|number| number.parse().ok());
        let number = number.filter(|number| (1..=state.issues.len()).contains(number));
        match (request.method.as_str(), &parts[..]) {
            ("GET", ["actions", "jobs", id, "logs"]) => Some(
                Reply::new(302, Value::Null).with("location", format!("{}/logs/{id}", state.storage_url)),
            ),
            ("GET", parts) => Some(Reply::new(200, read(state, request, parts, number)?)),
            ("POST", ["pulls"]) => Some(open(state, &request.body)),
            ("POST", ["issues", _, "comments"]) => {
                let comment = state.new_comment(OWNER, request.body["body"].as_str()?);
                state.issues[number? - 1].comments.push(comment.clone());
                Some(Reply::new(201, objects::comment(&comment)))
            }
            ("PUT", ["pulls", _, "merge"]) => merge(state, number?, &request.body),
            _ => None,
        }
    });
    found.unwrap_or_else(|| Reply::error(404, "Not Found"))
}

fn read(state: &State, request: &Request, parts: &[&str], number: Option<usize>) -> Option<Value> {
    let issue = number.map(|number| &state.issues[number - 1]);
    let pull = issue.and_then(|issue| issue.pull.as_ref());
    let asked = |name: &str| request.query.get(name).map(String::as_str);
    let is_listed = |issue: &Issue| asked("state") == Some("all") || !issue.is_closed;
    let newest_first = (1..=state.issues.len()).rev().map(|number| (number, &state.issues[number - 1]));
    let checks = |commit: &str, are_jobs: bool| {
        let all = state.checks.iter().enumerate();
        all.filter(|(_, check)| check.commit == commit && check.log.is_some() == are_jobs).collect::<Vec<_>>()
    };
    Some(match parts {
        [] => objects::repository(),
        ["branches", name @ ..] => objects::branch(&name.join("/"), &state.tip(&name.join("/"))?),
        ["collaborators", login, "permission"] => {
            let role = if [OWNER, WRITER].contains(login) { "write" } else { "read" };
            json!({ "permission": role, "role_name": role, "user": null })
        }
        ["issues"] => newest_first
            .filter(|(_, it)| {
                is_listed(it) && asked("labels").is_none_or(|name| it.labels.contains_key(name))
            })
            .map(|(number, issue)| objects::issue(number, issue))
            .collect(),
        ["issues", _] => objects::issue(number?, issue?),
        ["issues", _, "comments"] => issue?.comments.iter().map(objects::comment).collect(),
        ["issues", _, "events"] => {
            issue?.labels.iter().map(|(name, by)| objects::labelling(name, by)).collect()
        }
        ["pulls"] => {
            let is_wanted =
                |pull: &Pull| asked("head").is_none_or(|head| head == format!("{OWNER}:{}", pull.branch));
            let pulls =
                newest_first.filter(|(_, it)| is_listed(it) && it.pull.as_ref().is_some_and(is_wanted));
            pulls.filter_map(|(number, _)| objects::pull(state, number)).collect()
        }
        ["pulls", _] => objects::pull(state, number?)?,
        ["pulls", _, "reviews"] => pull?.reviews.iter().map(objects::review).collect(),
        ["pulls", _, "comments"] => pull?.on_lines.iter().map(objects::line_comment).collect(),
        ["commits", commit, "status"] => objects::combined_status(commit, &checks(commit, false)),
        ["commits", commit, "check-runs"] => {
            let runs: Vec<Value> = checks(commit, true).into_iter().map(objects::check_run).collect();
            json!({ "total_count": runs.len(), "check_runs": runs })
        }
        ["check-runs", _, "annotations"] => json!([objects::annotation()]),
        _ => return None,
    })
}

fn open(state: &mut State, fields: &Value) -> Reply {
    let text = |name: &str| fields[name].as_str().unwrap_or_default().to_owned();
    let pull = Pull {
        branch: text("head"),
        base: text("base"),
        is_draft: fields["draft"] == true,
        ..Pull::default()
    };
    if state.issues.iter().filter_map(|issue| issue.pull.as_ref()).any(|other| other.branch == pull.branch) {
        state.broken_rules.push(format!("a second pull request was asked for {}", pull.branch));
        return Reply::error(422, "A pull request already exists");
    }
    if pull.is_draft && state.has_no_drafts {
        return Reply::error(422, "Draft pull requests are not supported in this repository.");
    }
    if state.tip(&pull.branch).and(state.tip(&pull.base)).is_none() {
        return Reply::error(422, "Validation Failed");
    }
    state.issues.push(Issue {
        title: text("title"),
        body: text("body"),
        pull: Some(pull),
        ..Issue::default()
    });
    Reply::new(201, objects::pull(state, state.issues.len()).unwrap())
}

fn merge(state: &mut State, number: usize, fields: &Value) -> Option<Reply> {
    let pull = state.issues[number - 1].pull.clone()?;
    if state.is_blocked {
        // GitHub lets an administrator through.
        state.broken_rules.push("a merge was asked for against the branch's rules".into());
    }
    if fields["sha"] != state.tip(&pull.branch)? {
        return Some(Reply::error(409, "Head branch was modified. Review and try the merge again."));
    }
    let Some(tree) = state.merge(&pull).filter(|_| !pull.is_draft) else {
        return Some(Reply::error(405, "Pull Request is not mergeable"));
    };
    let commit = state.git(&["commit-tree", &tree, "-p", &pull.base, "-p", &pull.branch, "-m", "Merge"])?;
    state.git(&["update-ref", &format!("refs/heads/{}", pull.base), &commit])?;
    let issue = &mut state.issues[number - 1];
    issue.is_closed = true;
    issue.pull = Some(Pull { is_merged: true, ..pull });
    Some(Reply::new(
        200,
        json!({ "sha": commit, "merged": true, "message": "Pull Request successfully merged" }),
    ))
}
