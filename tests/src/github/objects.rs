//! GitHub's objects, with every field that its description requires.

use super::{Check, Comment, Issue, OWNER, State};
use serde_json::{Value, json};

const LINK: &str = "https://example.invalid/";
const TIME: &str = "2026-01-02T03:04:05Z";

/// `fields`, and a filler for each of `others` that its name suggests: a mark before it means a number
/// (`#`), false (`!`) or null (`?`), and a name without one is that of a link.
fn object(others: &str, mut fields: Value) -> Value {
    for word in others.split_whitespace() {
        let (name, value) = match word.split_at(1) {
            ("#", name) => (name.to_owned(), json!(1)),
            ("!", name) => (name.to_owned(), json!(false)),
            ("?", name) => (name.to_owned(), Value::Null),
            _ if word.ends_with("_at") => (word.to_owned(), json!(TIME)),
            _ if word == "node_id" => (word.to_owned(), json!("node")),
            _ if word == "url" => (word.to_owned(), json!(LINK)),
            _ => (format!("{word}_url"), json!(LINK)),
        };
        fields[name] = value;
    }
    fields
}

fn links(names: &str) -> Value {
    names.split(' ').map(|name| (name.to_owned(), json!({ "href": LINK }))).collect()
}

fn user(login: &str) -> Value {
    let others =
        "#id node_id url avatar events followers following gists html organizations received_events repos
        starred subscriptions ?gravatar_id !site_admin";
    object(others, json!({ "login": login, "type": if login.ends_with("[bot]") { "Bot" } else { "User" } }))
}

pub fn repository() -> Value {
    let others =
        "#id node_id url archive assignees blobs branches collaborators comments commits compare contents
        contributors deployments downloads events forks git_commits git_refs git_tags hooks html issue_comment
        issue_events issues keys labels languages merges milestones notifications pulls releases stargazers
        statuses subscribers subscription tags teams trees clone git ssh svn ?description ?homepage ?language
        ?mirror_url ?license !fork !private !has_downloads !has_issues !has_projects !has_wiki !has_pages
        !has_discussions !archived !disabled #forks #forks_count #open_issues #open_issues_count #size
        #stargazers_count #watchers #watchers_count #network_count #subscribers_count pushed_at created_at
        updated_at !allow_merge_commit";
    let fields = json!({
        "name": "project", "full_name": "owner/project", "owner": user(OWNER), "default_branch": "main",
        "permissions": { "admin": false, "push": true, "pull": true }, "allow_squash_merge": true,
    });
    object(others, fields)
}

pub fn branch(name: &str, tip: &str) -> Value {
    let inner = json!({ "message": "", "tree": { "sha": tip, "url": LINK } });
    let inner = object("url ?author ?committer #comment_count", inner);
    let commit = json!({ "sha": tip, "commit": inner, "parents": [] });
    let commit = object("url node_id html comments ?author ?committer", commit);
    let fields =
        json!({ "name": name, "commit": commit, "protection": {}, "_links": { "html": LINK, "self": LINK } });
    object("protection !protected", fields)
}

pub fn issue(number: usize, issue: &Issue) -> Value {
    let labels: Vec<Value> = issue.labels.keys().map(|name| json!({ "name": name })).collect();
    let mut fields = json!({
        "number": number, "title": issue.title, "body": issue.body, "labels": labels, "user": user("stranger"),
        "state": if issue.is_closed { "closed" } else { "open" }, "author_association": "NONE",
        "html_url": format!("{LINK}issues/{number}"),
    });
    if issue.pull.is_some() {
        fields["pull_request"] = object("url diff html patch", json!({}));
    }
    let others =
        "#id node_id url comments events labels repository ?assignee ?closed_at ?milestone #comments !locked
        created_at updated_at";
    object(others, fields)
}

pub fn pull(state: &State, number: usize) -> Option<Value> {
    let issue = &state.issues[number - 1];
    let pull = issue.pull.as_ref()?;
    let side = |branch: &str| {
        let sha = state.tip(branch).unwrap_or_default();
        json!({ "label": branch, "ref": branch, "sha": sha, "repo": repository(), "user": user(OWNER) })
    };
    let is_mergeable = state.merge(pull).is_some();
    let readiness = match (is_mergeable, pull.is_draft, state.is_blocked) {
        (false, ..) => "dirty",
        (_, true, _) => "draft",
        (.., true) => "blocked",
        _ => "clean",
    };
    let fields = json!({
        "number": number, "title": issue.title, "body": issue.body, "user": user(OWNER), "labels": [],
        "state": if issue.is_closed { "closed" } else { "open" }, "draft": pull.is_draft,
        "head": side(&pull.branch), "base": side(&pull.base), "html_url": format!("{LINK}pull/{number}"),
        "merged": pull.is_merged, "merged_at": pull.is_merged.then_some(TIME),
        "mergeable": is_mergeable, "mergeable_state": readiness, "author_association": "OWNER",
        "_links": links("comments commits statuses html issue review_comments review_comment self"),
    });
    let others = "#id node_id url comments commits diff issue patch review_comment review_comments statuses ?assignee
        ?closed_at ?merge_commit_sha ?milestone ?auto_merge ?merged_by !locked !maintainer_can_modify #additions
        #deletions #changed_files #comments #commits #review_comments created_at updated_at";
    Some(object(others, fields))
}

/// Everyone is shown as a member, which says nothing about write access.
pub fn comment(comment: &Comment) -> Value {
    let fields = json!({ "id": comment.id, "user": user(&comment.author), "body": comment.body, "author_association": "MEMBER" });
    object("node_id url html issue created_at updated_at", fields)
}

pub fn review((verdict, said): &(&str, Comment)) -> Value {
    let mut fields = object("pull_request ?commit_id", comment(said));
    fields["state"] = json!(verdict);
    fields["_links"] = links("html pull_request");
    fields
}

pub fn line_comment((review, file, line, said): &(u64, String, u64, Comment)) -> Value {
    let mut fields = object("pull_request", comment(said));
    let own = json!({
        "pull_request_review_id": review, "path": file, "line": line, "diff_hunk": "@@ -0,0 +1 @@\n+the line",
        "commit_id": "", "original_commit_id": "", "_links": links("self html pull_request"),
    });
    fields.as_object_mut().unwrap().extend(own.as_object().unwrap().clone());
    fields
}

pub fn labelling(name: &str, by: &str) -> Value {
    let fields =
        json!({ "event": "labeled", "actor": user(by), "label": { "name": name, "color": "ffffff" } });
    object("#id node_id url ?commit_id ?commit_url ?performed_via_github_app created_at", fields)
}

pub fn combined_status(commit: &str, checks: &[(usize, &Check)]) -> Value {
    let status = |(id, check): &(usize, &Check)| {
        let fields =
            json!({ "id": id, "context": check.name, "state": check.state, "description": "As reported" });
        object("node_id url target avatar created_at updated_at", fields)
    };
    let has = |state: &&str| checks.iter().any(|(_, check)| check.state == *state);
    let worst = ["failure", "pending", "success"].into_iter().find(has).unwrap_or("pending");
    let fields = json!({
        "state": worst, "sha": commit,
        "total_count": checks.len(), "statuses": checks.iter().map(status).collect::<Vec<_>>(),
        "repository": repository(),
    });
    object("url commit", fields)
}

pub fn check_run((id, check): (usize, &Check)) -> Value {
    let app = json!({ "slug": "github-actions", "name": "Actions", "owner": user("github"), "permissions": {}, "events": [] });
    let is_done = check.state != "pending";
    let fields = json!({
        "id": id, "name": check.name, "head_sha": check.commit, "pull_requests": [],
        "status": if is_done { "completed" } else { "in_progress" }, "conclusion": is_done.then_some(check.state),
        "output": object("?title ?summary ?text #annotations_count annotations", json!({})),
        "app": object("#id node_id external html ?description created_at updated_at", app),
    });
    object("node_id url html details started_at ?completed_at ?external_id ?check_suite", fields)
}

pub fn annotation() -> Value {
    let fields = json!({ "path": "notes.txt", "blob_href": LINK, "message": "An annotation" });
    object("#start_line #end_line ?start_column ?end_column ?annotation_level ?title ?raw_details", fields)
}
