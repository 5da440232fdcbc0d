//! The replies that GitHub and Gitea have in common, with only the fields that Brain reads.

use crate::types::{Check, CheckSource, CheckState, Comment, Issue, PullRequest, Readiness};
use brain_proto::ops::PullRequestState;
use brain_proto::text;
use serde::Deserialize;
use serde::de::IgnoredAny;

#[derive(Deserialize)]
pub struct User {
    pub login: String,
    #[serde(rename = "type")]
    kind: Option<String>,
}

/// Empty for a bot or a deleted account.
pub fn person(user: Option<User>) -> String {
    user.filter(|user| user.kind.as_deref() != Some("Bot")).map(|user| user.login).unwrap_or_default()
}

#[derive(Deserialize)]
pub struct Repository {
    pub archived: Option<bool>,
    pub permissions: Option<Permissions>,
    #[serde(alias = "allow_merge_commits")]
    pub allow_merge_commit: Option<bool>,
    pub allow_squash_merge: Option<bool>,
    /// Only Gitea has this.
    pub default_merge_style: Option<String>,
}

#[derive(Deserialize)]
pub struct Permissions {
    pub push: bool,
    pub pull: bool,
}

#[derive(Deserialize)]
pub struct Permission {
    permission: String,
}

impl Permission {
    pub fn can_write(&self) -> bool {
        ["write", "admin", "owner"].contains(&self.permission.as_str())
    }
}

#[derive(Deserialize)]
pub struct Branch {
    pub commit: BranchCommit,
}

#[derive(Deserialize)]
pub struct BranchCommit {
    #[serde(alias = "id")]
    pub sha: String,
}

#[derive(Deserialize)]
pub struct Pull {
    number: u64,
    html_url: String,
    state: String,
    merged_at: Option<String>,
    draft: Option<bool>,
    user: Option<User>,
    pub head: Side,
    pub base: Side,
    mergeable: Option<bool>,
    /// Only GitHub has this.
    mergeable_state: Option<String>,
}

#[derive(Deserialize)]
pub struct Side {
    #[serde(rename = "ref")]
    pub branch: String,
    sha: String,
    /// Only Gitea has this.
    pub repo_id: Option<i64>,
}

impl From<Pull> for PullRequest {
    fn from(pull: Pull) -> PullRequest {
        PullRequest {
            number: pull.number,
            url: text::headline(&text::strip_control(&pull.html_url), 500),
            state: match (pull.merged_at, pull.state.as_str()) {
                (Some(_), _) => PullRequestState::Merged,
                (None, "open") => PullRequestState::Open,
                (None, _) => PullRequestState::Closed,
            },
            is_draft: pull.draft.unwrap_or(false),
            author: person(pull.user),
            head: pull.head.sha,
            base: pull.base.branch,
            readiness: match (pull.mergeable_state.as_deref(), pull.mergeable) {
                (Some("dirty" | "behind"), _) => Readiness::NeedsBase,
                (Some("clean" | "has_hooks") | None, Some(true)) => Readiness::Ready,
                _ => Readiness::Blocked,
            },
        }
    }
}

#[derive(Deserialize)]
pub struct Remark {
    id: u64,
    user: Option<User>,
    body: Option<String>,
    path: Option<String>,
    pub line: Option<u64>,
    pub original_line: Option<u64>,
    /// A line on Gitea, and a place in the diff on GitHub.
    pub position: Option<u64>,
    diff_hunk: Option<String>,
    pub pull_request_review_id: Option<u64>,
    /// On Gitea, who has marked it as resolved.
    pub resolver: Option<IgnoredAny>,
}

impl Remark {
    /// `kind` keeps apart the ids of different lists.
    pub fn into_comment(self, kind: &str, line: Option<u64>) -> Comment {
        Comment {
            key: format!("{kind}:{}", self.id),
            author: person(self.user),
            body: self.body.unwrap_or_default(),
            file: self.path,
            line: line.filter(|line| *line > 0),
            hunk: self.diff_hunk,
        }
    }
}

#[derive(Deserialize)]
pub struct Review {
    pub id: u64,
    pub user: Option<User>,
    pub body: Option<String>,
    state: String,
    dismissed: Option<bool>,
    pub comments_count: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Approves,
    Objects,
    Comments,
    Dismissed,
    /// It is pending, or has only been asked for.
    NotGiven,
}

impl Review {
    pub fn verdict(&self) -> Verdict {
        match self.state.as_str() {
            _ if self.dismissed == Some(true) => Verdict::Dismissed,
            "DISMISSED" => Verdict::Dismissed,
            "APPROVED" => Verdict::Approves,
            "CHANGES_REQUESTED" | "REQUEST_CHANGES" => Verdict::Objects,
            "COMMENTED" | "COMMENT" => Verdict::Comments,
            _ => Verdict::NotGiven,
        }
    }

    pub fn counts(&self) -> bool {
        !matches!(self.verdict(), Verdict::Dismissed | Verdict::NotGiven)
    }
}

#[derive(Deserialize)]
pub struct Status {
    context: String,
    #[serde(alias = "status")]
    state: String,
    description: Option<String>,
    target_url: Option<String>,
}

impl From<Status> for Check {
    fn from(status: Status) -> Check {
        Check {
            name: status.context,
            state: match status.state.as_str() {
                "success" | "skipped" => CheckState::Passed,
                "failure" | "error" => CheckState::Failed,
                "warning" => CheckState::Stalled("ended with a warning"),
                _ => CheckState::Undecided,
            },
            summary: status.description.unwrap_or_default(),
            url: status.target_url.filter(|url| !url.is_empty()),
            source: CheckSource::Status,
        }
    }
}

#[derive(Deserialize)]
pub struct Ticket {
    number: u64,
    html_url: String,
    title: String,
    body: Option<String>,
    state: String,
    labels: Option<Vec<Label>>,
    /// Both forges list pull requests among the issues.
    pub pull_request: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Label {
    Bare(String),
    Named { name: Option<String> },
}

impl Label {
    pub fn is(&self, wanted: &str) -> bool {
        match self {
            Label::Bare(name) | Label::Named { name: Some(name) } => {
                name.to_lowercase() == wanted.to_lowercase()
            }
            Label::Named { name: None } => false,
        }
    }
}

impl Ticket {
    pub fn has_label(&self, name: &str) -> bool {
        self.labels.iter().flatten().any(|label| label.is(name))
    }
}

impl From<Ticket> for Issue {
    fn from(ticket: Ticket) -> Issue {
        Issue {
            number: ticket.number,
            url: text::headline(&text::strip_control(&ticket.html_url), 500),
            title: ticket.title,
            body: ticket.body.unwrap_or_default(),
            is_open: ticket.state == "open",
        }
    }
}
