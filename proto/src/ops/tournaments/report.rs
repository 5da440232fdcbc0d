//! A tournament's report.

use crate::ops::MemberStatus;
use crate::{Timestamp, word_enum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

word_enum! {
    HubState { Init = "init", Running = "running", Evaluating = "evaluating", Merged = "merged", Archived = "archived" }
}

word_enum! {
    /// A finer state. At `ready`, `decided` and `closed` a tournament waits for a person.
    #[derive(Default)]
    HubStage {
        #[default]
        Baseline = "baseline", Ready = "ready", Working = "working", Scoring = "scoring", Judging = "judging",
        Decided = "decided", Merging = "merging", Closing = "closing", Closed = "closed",
    }
}

word_enum! {
    HubProblem {
        /// It stopped before any agent started.
        Refused = "refused",
        /// No entry could be scored.
        Unscored = "unscored",
        /// The chosen entry could not be merged.
        Blocked = "blocked",
        Cancelled = "cancelled",
    }
}

word_enum! {
    Direction { Lower = "lower", Higher = "higher" }
}

word_enum! {
    EntryVerdict { Better = "better", Same = "same", Worse = "worse", Failed = "failed", Disqualified = "disqualified" }
}

word_enum! {
    BoardChannel { Dispatch = "dispatch", Progress = "progress", Results = "results" }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct HubReport {
    pub id: String,
    pub state: HubState,
    /// The entry that was merged, or else the one that would be.
    pub winner: Option<String>,
    /// The median of `baseline_samples`: the value before the first round.
    pub baseline: Option<f64>,
    /// Best first, of the last round that had a winner.
    pub ranking: Vec<Ranked>,
    pub stage: HubStage,
    /// Whether it is still working.
    pub busy: bool,
    pub task: String,
    pub room: String,
    pub base_branch: Option<String>,
    pub base: String,
    pub eval: Option<String>,
    pub metric: Option<String>,
    pub direction: Option<Direction>,
    /// The baseline's unit, in which every value is given.
    pub unit: Option<String>,
    pub baseline_samples: Vec<f64>,
    /// The paths and globs that are taken from the base.
    pub frozen: Vec<String>,
    /// Those that the evaluator names, or the user exempted, and that entries may change.
    pub editable: Vec<String>,
    /// Every attempt, the oldest first.
    pub attempts: Vec<HubAttempt>,
    pub rounds: Vec<HubRound>,
    pub problem: Option<HubProblem>,
    /// What went wrong, or why there is no winner.
    pub reason: Option<String>,
    /// The next step.
    pub hint: Option<String>,
    pub notes: Vec<String>,
    /// The merge commit; null if the winner arrived as uncommitted changes.
    pub commit: Option<String>,
    /// Branches that no other branch builds on. Only `hub_status` fills this and `graph`.
    pub frontier: Vec<String>,
    pub graph: Option<String>,
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    pub created_at: Timestamp,
}

/// A measurement to about six significant digits, with its unit.
pub fn figure(value: f64, unit: Option<&str>) -> String {
    let number = match format!("{value:.5e}").parse().unwrap_or(value) {
        _ if (1e5..1e15).contains(&value.abs()) => format!("{value:.0}"),
        rounded if value == 0.0 || (1e-6..1e5).contains(&value.abs()) => f64::to_string(&rounded),
        rounded => format!("{rounded:e}"),
    };
    match unit {
        Some("%") => number + "%",
        Some(unit) => format!("{number} {unit}"),
        None => number,
    }
}

impl HubReport {
    pub fn exit_code(&self) -> u8 {
        match self.problem {
            None => 0,
            Some(HubProblem::Unscored | HubProblem::Cancelled) => 1,
            Some(HubProblem::Refused) => 2,
            Some(HubProblem::Blocked) => 3,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Ranked {
    pub agent: String,
    /// The median of `samples`.
    pub value: Option<f64>,
    pub verdict: EntryVerdict,
    pub reason: String,
    pub attempt: usize,
    pub samples: Vec<f64>,
    /// The largest sample minus the smallest.
    pub spread: Option<f64>,
    /// It cannot be told apart from another entry at the top.
    pub tied: bool,
    /// The frozen files that it changed, which were put back before it was scored.
    pub tampered: Vec<String>,
    /// Lines added and removed.
    pub diff_lines: u64,
    /// At least one check ran on exactly `commit`, and all were clean.
    pub verified: bool,
    /// What was scored, and would be merged.
    pub commit: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct HubAttempt {
    pub agent: String,
    pub attempt: usize,
    pub round: usize,
    pub status: MemberStatus,
    /// What it is doing, or why it stopped.
    pub progress: Option<String>,
    pub cli: Option<String>,
    pub model: Option<String>,
    /// For `logs` and `diff`.
    pub run: String,
    /// Set once it has ended.
    pub branch: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct HubRound {
    /// The value of what the round started from.
    pub baseline: Option<f64>,
    #[serde(default)]
    pub baseline_samples: Vec<f64>,
    pub winner: Option<String>,
    pub value: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct HubSummary {
    pub id: String,
    pub state: HubState,
    pub busy: bool,
    pub winner: Option<String>,
    /// The entry that won the ranking, even if another was merged, or none.
    #[serde(default)]
    pub ranked_first: Option<String>,
    pub agents: usize,
    pub task: String,
    pub room: String,
    pub created_at: Timestamp,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Board {
    pub id: String,
    /// The oldest first; after posting, just the new one.
    pub posts: Vec<BoardPost>,
    /// There are more: ask again with the last post's id as `since_id`.
    pub more: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct BoardPost {
    pub id: i64,
    pub channel: BoardChannel,
    /// Counts from 1 in each channel.
    pub sequence: u32,
    pub author: String,
    pub reply_to: Option<i64>,
    pub created_at: Timestamp,
    pub content: String,
}
