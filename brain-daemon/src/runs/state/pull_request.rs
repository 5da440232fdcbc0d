//! What a run knows of the pull request that its work is for.

use super::Run;
use brain_forge::Address;
use brain_git::CommitId;
use brain_proto::ops::Reason;
use brain_proto::{Error, Result, RunId};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PullRequestTarget {
    /// The run under whose id the pull request is recorded. It may not be open yet.
    pub first_run: RunId,
    /// Where the remote led before any agent started.
    pub address: Option<Address>,
    /// On the remote.
    pub branch: String,
    pub base: String,
    /// The commit of the user's checkout, which their installed dependencies are taken to fit.
    pub checked_out: Option<CommitId>,
    /// Set if the run merges the base into the branch: the branch's tip when it began.
    pub updates: Option<CommitId>,
    /// Set if it follows up a pull request that was closed, and starts without that work.
    pub replaces: Option<Closed>,
    /// Set if Brain started the run itself: what its agents are told is the reason.
    pub round: Option<Reason>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Closed {
    /// What Brain last pushed to it.
    pub commit: CommitId,
    pub issue: Option<LinkedIssue>,
}

impl PullRequestTarget {
    pub fn merge_message(&self) -> String {
        format!("Merge branch '{}' into {}", self.base, self.branch)
    }

    /// Agents can edit the remote's URL, and the token must not follow such an edit.
    pub fn check_address(&self, now: &Address) -> Result<()> {
        let Some(pinned) = self.address.as_ref().filter(|pinned| !pinned.is_same_repository(now)) else {
            return Ok(());
        };
        let (host, repository) = (pinned.host(), pinned.repository());
        Err(Error::conflict(format!(
            "the remote no longer leads to {repository} on {host}, as it did when the run began"
        ))
        .hint("Restore its URL and [forge] in brain.toml, or start a new run."))
    }

    /// Whether the branch's work is finished and approved once this run is pushed. A round or a merge of
    /// the base has a narrow task, so it says nothing of what an earlier run left undone.
    pub fn leaves_finished(&self, was_finished: bool, is_run_finished: bool) -> bool {
        is_run_finished && (was_finished || (self.round.is_none() && self.updates.is_none()))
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

    pub fn replaced_pull_request(&self) -> Option<&Closed> {
        self.pull_request.as_ref()?.replaces.as_ref()
    }

    /// The issue that its pull request closes.
    pub fn issue_to_close(&self) -> Option<&LinkedIssue> {
        self.issue.as_ref().or_else(|| self.replaced_pull_request()?.issue.as_ref())
    }

    pub fn has_landed_in_checkout(&self) -> bool {
        self.landing.is_some() && self.pull_request.is_none()
    }
}

#[test]
fn only_the_users_own_follow_up_finishes_what_was_pushed_unfinished() {
    let own = PullRequestTarget::default();
    let repair = PullRequestTarget { round: Some(Reason::Repair), ..own.clone() };
    let update = PullRequestTarget { updates: Some("abc".to_owned().into()), ..own.clone() };
    for (target, finishes) in [(own, true), (repair, false), (update, false)] {
        assert_eq!(target.leaves_finished(false, true), finishes);
        assert!(target.leaves_finished(true, true) && !target.leaves_finished(true, false));
    }
}
