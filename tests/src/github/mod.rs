//! A stand-in for GitHub on loopback: its REST API for one repository, and git over HTTP.
//!
//! The `real_forge` suite validates what it receives and sends against GitHub's OpenAPI description.
//! A client that breaks one of GitHub's rules, or sends the token elsewhere, fails the test when the
//! stand-in is dropped.

mod objects;
mod routes;
mod server;

use crate::{Output, World, wait_for};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

/// It has no known shape, so only Brain's own care hides it.
pub const TOKEN: &str = "stand-in-secret-word";
/// Whose token that is. This account and [`WRITER`] have write access, and no other has.
pub const OWNER: &str = "owner";
pub const WRITER: &str = "writer";

pub struct GitHub {
    pub url: String,
    state: Arc<Mutex<State>>,
    runtime: Option<tokio::runtime::Runtime>,
}

#[derive(Default)]
pub struct State {
    /// Issues and pull requests, by their number less one.
    pub issues: Vec<Issue>,
    pub checks: Vec<Check>,
    /// The most items in a page, whatever is asked for.
    pub page_size: Option<usize>,
    pub has_no_drafts: bool,
    /// A rule of the base branch forbids merging.
    pub is_blocked: bool,
    /// Each is used once, by the first request that is `METHOD /path` and ends so.
    pub faults: Vec<(&'static str, &'static str, Fault)>,
    /// Each request to the API with its reply.
    pub exchanges: Vec<Value>,
    bare: PathBuf,
    url: String,
    /// Another origin, which serves logs.
    storage_url: String,
    last_id: u64,
    limited_until: Option<Instant>,
    broken_rules: Vec<String>,
}

#[derive(Clone, Copy)]
pub enum Fault {
    Status(u16),
    /// The request has its effect, and the reply is a 502.
    LostReply,
    /// The hourly limit, which ends in this many seconds.
    PrimaryLimit(u64),
    SecondaryLimit(u64),
    /// A redirect to another origin.
    MovedAway,
}

#[derive(Clone, Default)]
pub struct Issue {
    pub title: String,
    pub body: String,
    pub is_closed: bool,
    /// Each label, and who added it.
    pub labels: BTreeMap<String, String>,
    pub comments: Vec<Comment>,
    pub pull: Option<Pull>,
}

#[derive(Clone, Default)]
pub struct Pull {
    pub branch: String,
    pub base: String,
    pub is_draft: bool,
    pub is_merged: bool,
    /// Each with its state.
    reviews: Vec<(&'static str, Comment)>,
    /// Each with its review's id, its file and its line.
    on_lines: Vec<(u64, String, u64, Comment)>,
}

#[derive(Clone)]
pub struct Comment {
    id: u64,
    pub author: String,
    pub body: String,
}

#[derive(Clone)]
pub struct Check {
    pub commit: String,
    pub name: &'static str,
    /// `success`, `failure` or `pending`, or for a job any other conclusion.
    pub state: &'static str,
    /// With a log it is a job of Actions, and without one a status.
    pub log: Option<&'static str>,
}

impl GitHub {
    /// Makes itself the `origin` of the world's project, and gives the world its token. `forge` has more
    /// lines for `[forge]`.
    pub fn serve(world: &mut World, forge: &str) -> GitHub {
        let bare = world.root.join("github/owner/project.git");
        let (runtime, state) = server::start(bare.clone());
        let url = state.lock().unwrap().url.clone();
        world.write("brain.toml", format!("[forge]\nkind = 'github'\npoll_seconds = 0.1\n{forge}"));
        world.commit("Use the forge");
        world.git(&["clone", "--quiet", "--bare", ".", bare.to_str().unwrap()]);
        world.git(&["remote", "add", "origin", &format!("{url}/owner/project.git")]);
        world.set_env("BRAIN_FORGE_TOKEN", TOKEN);
        GitHub { url, state, runtime: Some(runtime) }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn issue(&self, number: usize) -> Issue {
        self.state().issues[number - 1].clone()
    }

    /// With the pull requests.
    pub fn issue_count(&self) -> usize {
        self.state().issues.len()
    }

    /// Returns its number. `label` is a label and who adds it.
    pub fn open_issue(&self, title: &str, body: &str, label: Option<(&str, &str)>) -> usize {
        let labels = label.map(|(name, by)| (name.to_owned(), by.to_owned())).into_iter().collect();
        let mut state = self.state();
        state.issues.push(Issue { title: title.into(), body: body.into(), labels, ..Issue::default() });
        state.issues.len()
    }

    pub fn comment(&self, number: usize, author: &str, body: &str) {
        let mut state = self.state();
        let comment = state.new_comment(author, body);
        state.issues[number - 1].comments.push(comment);
    }

    /// `verdict` is the review's state. `on_lines` are files, lines and comments.
    pub fn review(&self, number: usize, author: &str, verdict: &'static str, on_lines: &[(&str, u64, &str)]) {
        let mut state = self.state();
        let review = state.new_comment(author, "");
        let on_line = |(file, line, body): &(&str, u64, &str)| {
            (review.id, (*file).to_owned(), *line, state.new_comment(author, body))
        };
        let on_lines: Vec<_> = on_lines.iter().map(on_line).collect();
        let pull = state.issues[number - 1].pull.as_mut().unwrap();
        pull.reviews.push((verdict, review));
        pull.on_lines.extend(on_lines);
    }

    /// Sets a check of a branch's tip.
    pub fn report(&self, branch: &str, name: &'static str, state: &'static str, log: Option<&'static str>) {
        let commit = self.git(&["rev-parse", branch]);
        let checks = &mut self.state().checks;
        checks.retain(|check| (&check.commit, check.name) != (&commit, name));
        checks.push(Check { commit, name, state, log });
    }

    /// Git in the bare repository.
    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        let bare = self.state().bare.clone();
        Output::of(git(&bare).args(arguments)).exits(0).stdout.trim_end().to_owned()
    }

    /// A colleague runs `script` on a branch, and pushes the result. Returns the commit.
    pub fn push_as_colleague(&self, world: &World, branch: &str, script: &str) -> String {
        let bare = self.state().bare.clone();
        world.push_as_colleague(bare.to_str().unwrap(), branch, script)
    }

    /// Waits until Brain has commented `count` times, and returns those comments.
    #[track_caller]
    pub fn replies(&self, number: usize, count: usize) -> Vec<String> {
        wait_for("Brain's comment", || {
            let bodies = self.issue(number).comments.into_iter().map(|comment| comment.body);
            Some(bodies.filter(|body| body.contains("<!-- brain:")).collect::<Vec<_>>())
                .filter(|all| all.len() >= count)
        })
    }

    /// Waits until Brain has polled a pull request from start to end, at least once.
    pub fn await_poll(&self, number: usize) {
        let (path, from) = (format!("/repos/owner/project/pulls/{number}"), self.state().exchanges.len());
        crate::wait_until("a whole poll", || {
            self.state().exchanges[from..].iter().filter(|it| it["path"] == path).count() >= 2
        });
    }
}

impl World {
    /// Runs `script` in a fresh clone of `branch`, then commits and pushes. Returns the commit.
    #[track_caller]
    pub fn push_as_colleague(&self, url: &str, branch: &str, script: &str) -> String {
        self.sh(&format!(
            "cd \"$(mktemp -d)\"; git clone -q -b {branch} '{url}' .; {script}
             git add -A; git commit -qm 'Work of a colleague'; git push -q >&2; git rev-parse HEAD"
        ))
    }
}

impl State {
    fn new_comment(&mut self, author: &str, body: &str) -> Comment {
        self.last_id += 1;
        Comment { id: self.last_id, author: author.into(), body: body.into() }
    }

    /// `None` if git fails.
    fn git(&self, arguments: &[&str]) -> Option<String> {
        let output = Output::of(git(&self.bare).args(arguments));
        (output.code == 0).then(|| output.stdout.trim_end().to_owned())
    }

    fn tip(&self, branch: &str) -> Option<String> {
        self.git(&["rev-parse", "--verify", "--quiet", &format!("refs/heads/{branch}")])
    }

    /// The merged tree, unless they conflict.
    fn merge(&self, pull: &Pull) -> Option<String> {
        self.git(&["merge-tree", "--write-tree", &pull.base, &pull.branch])
    }
}

fn git(bare: &Path) -> Command {
    let mut command = Command::new(brain_proto::Environment::of_this_process().which("git").unwrap());
    command.env_clear().env("PATH", "/usr/bin:/bin").env("GIT_CONFIG_NOSYSTEM", "1").current_dir(bare);
    command.args(["-c", "user.name=GitHub", "-c", "user.email=github@example.invalid"]);
    command
}

impl Drop for GitHub {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
        if !std::thread::panicking() {
            assert_eq!(self.state().broken_rules, [""; 0]);
        }
    }
}
