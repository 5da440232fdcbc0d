//! What a run knows of the pull request that its work is for.

use super::Run;
use brain_git::CommitId;
use brain_proto::RunId;
use brain_proto::ops::Reason;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PullRequestTarget {
    /// The run under whose id the pull request is recorded. It may not be open yet.
    pub first_run: RunId,
    /// On the remote.
    pub branch: String,
    pub base: String,
    /// The commit of the user's checkout, which their installed dependencies are taken to fit.
    pub checked_out: Option<CommitId>,
    /// Set if the run merges the base into the branch: the branch's tip when it began.
    pub updates: Option<CommitId>,
    /// Set if Brain started the run itself: what its agents are told is the reason.
    pub round: Option<Reason>,
}

impl PullRequestTarget {
    pub fn merge_message(&self) -> String {
        format!("Merge branch '{}' into {}", self.base, self.branch)
    }
}

/// The tracker's issue that a run's task quotes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct LinkedIssue {
    pub number: u64,
    pub title: String,
}

impl Run {
    /// The ref that a run for a pull request lands on, and that is then pushed.
    pub fn pull_request_ref(&self) -> String {
        format!("refs/brain/{}/pull-request.landing", self.id)
    }

    /// Whether its task is text from the forge, not the user's own.
    pub fn is_task_quoted(&self) -> bool {
        self.issue.is_some() || self.round().is_some()
    }

    /// Its task in one line.
    pub fn title(&self) -> String {
        match &self.issue {
            Some(issue) => format!("#{} {}", issue.number, issue.title),
            None => brain_proto::text::headline(&self.task, 200),
        }
    }

    pub fn round(&self) -> Option<Reason> {
        self.pull_request.as_ref()?.round
    }

    pub fn has_landed_in_checkout(&self) -> bool {
        self.landing.is_some() && self.pull_request.is_none()
    }
}
