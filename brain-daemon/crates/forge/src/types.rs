//! What a forge says, in terms that are the same for all of them. Every text in here is untrusted.

use brain_proto::ops::PullRequestState;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub struct NewPullRequest {
    pub branch: String,
    pub base: String,
    pub title: String,
    pub body: String,
    pub is_draft: bool,
}

#[derive(Debug, Clone)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    pub state: PullRequestState,
    pub is_draft: bool,
    pub author: String,
    /// The commit at the tip of its branch.
    pub head: String,
    /// The branch that it is to be merged into.
    pub base: String,
    pub readiness: Readiness,
}

/// What the forge's own rules say about merging.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Readiness {
    /// Nothing is known against it. The forge may still refuse.
    Ready,
    /// It conflicts with its base, or the base accepts only branches that are up to date.
    NeedsBase,
    /// A rule is not met, or the forge has not decided yet.
    Blocked,
}

#[derive(Debug, Clone, Default)]
pub struct Comment {
    /// Unique in its pull request or issue, over all kinds of comment.
    pub key: String,
    /// Empty for a bot or a deleted account.
    pub author: String,
    pub body: String,
    pub file: Option<String>,
    pub line: Option<u64>,
    /// The part of the diff that it is about.
    pub hunk: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub struct Discussion {
    /// Ordinary comments, reviews and comments on lines. The text of an approval, and all of a review
    /// that is pending or dismissed, is left out.
    pub comments: Vec<Comment>,
    /// Those whose latest verdict asks for changes.
    pub objectors: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CheckState {
    Passed,
    Failed,
    /// It is waiting or running.
    Undecided,
    /// No verdict will come until a person acts. The words say why, and follow the check's name.
    Stalled(&'static str),
}

#[derive(Debug, Clone)]
pub struct Check {
    pub name: String,
    pub state: CheckState,
    /// What it says of itself.
    pub summary: String,
    pub url: Option<String>,
    pub(crate) source: CheckSource,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum CheckSource {
    Status,
    CheckRun { id: u64, is_actions_job: bool },
}

#[derive(Debug, Clone)]
pub struct Issue {
    pub number: u64,
    pub url: String,
    pub title: String,
    pub body: String,
    pub is_open: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum MergeMethod {
    Merge,
    Squash,
    Rebase,
}
