//! What the daemon remembers of each pull request. It holds no token and no environment.

use crate::config::forge::ForgeSettings;
use crate::store::{Json, Tx, View};
use brain_forge::Address;
use brain_git::{CommitId, SourceCheckout};
use brain_proto::ops::{Budget, PullRequestReport, PullRequestState, Waiting, WaitingKind};
use brain_proto::{Error, Result, Room, RunId, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::BTreeSet;

/// Notified when any record changes.
pub const TOPIC_OF_ALL: &str = "pull-requests";

/// Notified when its follower should look at once.
pub fn topic(id: &RunId) -> String {
    format!("pull-request:{id}")
}

/// Stored as one JSON value, so a new field needs a default.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The run that opened it.
    pub run: RunId,
    pub room: Room,
    pub checkout: SourceCheckout,
    pub settings: ForgeSettings,
    pub address: Address,
    pub number: u64,
    pub url: String,
    pub title: String,
    pub state: PullRequestState,
    pub is_draft: bool,
    pub branch: String,
    pub base: String,
    /// The commit that Brain last pushed.
    pub pushed: CommitId,
    pub pushed_at: Timestamp,
    /// The gate's verdict on that commit.
    pub is_verified: bool,
    /// Whether the work on the branch is finished, and no review has refused it.
    #[serde(default)]
    pub is_finished: bool,
    #[serde(flatten)]
    pub following: Following,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Following {
    /// The user has cancelled it.
    pub is_stopped: bool,
    pub answers: Vec<Answer>,
    /// The keys of the comments that Brain has posted.
    pub posted: BTreeSet<String>,
    pub rounds: Vec<RunId>,
    /// A round that is decided, but whose run may not exist yet.
    pub starting: Option<Round>,
    /// How many of `rounds` came before the user renewed the caps.
    pub uncounted_rounds: usize,
    /// What the user allowed then.
    pub renewed_budget: Option<Budget>,
    pub problem: Option<Problem>,
}

/// What a round was started for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub round: RunId,
    /// Of comments, failures or a conflict.
    pub keys: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Round {
    pub id: RunId,
    pub continues: RunId,
    pub kind: RoundKind,
    pub task: String,
    pub budget: Budget,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RoundKind {
    FailedChecks,
    /// With failed checks too, if there are any.
    Comments,
    /// Merges the base into the branch.
    Update,
}

/// Why only a person can take it further.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    pub text: String,
    pub command: String,
    pub since: Timestamp,
    /// Whether its rounds or its budget are used up.
    pub is_cap: bool,
}

impl Record {
    pub fn is_open(&self) -> bool {
        self.state == PullRequestState::Open
    }

    pub fn is_followed(&self) -> bool {
        self.is_open() && !self.following.is_stopped
    }

    pub fn check_address(&self, address: &Address) -> Result<()> {
        if self.address.is_same_repository(address) {
            return Ok(());
        }
        Err(Error::conflict(format!("the remote no longer leads to the repository of {}", self.url))
            .hint("Restore its URL and [forge] in brain.toml, or start a new run."))
    }

    pub fn report(&self) -> PullRequestReport {
        PullRequestReport {
            number: self.number,
            url: self.url.clone(),
            state: self.state,
            draft: self.is_draft,
            branch: self.branch.clone(),
            base: self.base.clone(),
            commit: self.pushed.to_string(),
            rounds: self.following.rounds.iter().map(ToString::to_string).collect(),
            followed: self.is_followed(),
        }
    }

    pub fn waiting(&self) -> Option<Waiting> {
        let problem = self.following.problem.as_ref().filter(|_| self.is_followed())?;
        let text = format!("pull request #{}: {}", self.number, problem.text);
        Some(Waiting::new(WaitingKind::Paused, text, problem.command.clone()))
    }
}

pub fn load(view: &View, run: &RunId) -> Result<Option<Record>> {
    Ok(view.value("SELECT state FROM pull_requests WHERE run = ?", [run])?.map(|Json(record)| record))
}

/// Without any whose row is damaged.
pub fn followed(view: &View) -> Result<Vec<Record>> {
    let sql = "SELECT state FROM pull_requests WHERE followed ORDER BY run";
    let rows = view.all(sql, [], |row| Ok(row.get::<_, Json<Record>>(0).ok()))?;
    Ok(rows.into_iter().flatten().map(|Json(record)| record).collect())
}

pub fn save(tx: &mut Tx, record: &Record) -> Result<()> {
    let sql = "REPLACE INTO pull_requests (run, room, followed, state) VALUES (?, ?, ?, ?)";
    tx.execute(sql, (&record.run, &record.room, record.is_followed(), Json(record)))?;
    tx.wake(TOPIC_OF_ALL);
    let event = json!({ "run": record.run, "number": record.number, "state": record.state });
    tx.emit(&record.room, "pull_request.changed", event)
}

/// Changes the record as it is now, since runs, the follower and the user all write to it.
pub fn edit(tx: &mut Tx, run: &RunId, change: impl FnOnce(&mut Record)) -> Result<Record> {
    let before = load(tx, run)?.ok_or_else(|| Error::not_found(format!("run {run} has no pull request")))?;
    let mut record = before.clone();
    change(&mut record);
    if record != before {
        save(tx, &record)?;
    }
    Ok(record)
}
