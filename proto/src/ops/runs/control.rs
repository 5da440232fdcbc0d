//! Requests that inspect or control a run. `run` is an id, a unique part of one, or `last`.

use super::{CommitOptions, GateOptions, LimitOptions};
use crate::Environment;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// List runs, the newest first.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ListRuns {
    /// Those of every project.
    pub all_rooms: bool,
    /// At most this many [default: 50].
    pub limit: Option<u32>,
}

/// Report on a run.
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct ShowRun {
    /// The run's id, or `last`.
    pub run: String,
}

/// Wait up to 25 s for a run to end, then report on it.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct WaitForRun {
    pub run: String,
    pub wait_seconds: Option<f64>,
}

/// Stop a run. Its work is kept.
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct CancelRun {
    /// The run's id, or `last`.
    pub run: String,
}

/// Continue a paused, failed or cancelled run from the work that had passed.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct ResumeRun {
    /// The run's id, or `last`.
    pub run: String,
    #[command(flatten)]
    #[serde(flatten)]
    pub limits: LimitOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub gate: GateOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub confinement: super::SandboxOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub reviewing: super::ReviewOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub commit: CommitOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub pull_request: super::PullRequestOptions,
    #[arg(skip)]
    pub env: Option<Environment>,
}

/// Land a run that passed the gate but is still on its branch, even if it is unfinished or unapproved.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct LandRun {
    /// The run's id, or `last`.
    pub run: String,
    /// For a failed run, land the largest set of agents' changes that passes.
    #[arg(long)]
    #[serde(default)]
    pub passing: bool,
    /// Land on this branch, not the one where the run began. `HEAD` is whatever is checked out.
    #[arg(long, value_name = "BRANCH", conflicts_with = "pr")]
    pub onto: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub commit: CommitOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub pull_request: super::PullRequestOptions,
    /// Land only this. If it conflicts or fails the gate, it does not go back to the agents.
    #[arg(skip)]
    pub reviewed: Option<crate::ops::Reviewed>,
    #[arg(skip)]
    pub env: Option<Environment>,
}

/// Revert a landed run, keeping later changes.
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct UndoRun {
    /// The run's id, or `last`.
    pub run: String,
    #[arg(skip)]
    pub env: Option<Environment>,
}

/// Print a run's changes as a patch.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct DiffRun {
    /// The run's id, or `last`.
    pub run: String,
    /// Only this agent's.
    pub agent: Option<String>,
    /// Only the conflicts that Brain settled, each from its markers to the result.
    #[serde(default)]
    pub auto_merged: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct RunDiff {
    pub diff: String,
    /// The patch went past 8 MiB and was cut.
    pub truncated: bool,
}

/// Read what a run's agents printed.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct RunLogs {
    pub run: String,
    /// Only this agent's.
    pub agent: Option<String>,
    /// The CLI's own events instead of their readable form.
    #[serde(default)]
    pub raw: bool,
    /// The `cursor` of the last reply, to get only what is new.
    pub cursor: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Logs {
    pub logs: Vec<AgentLog>,
    pub cursor: String,
    /// Nothing more will be printed.
    pub ended: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct AgentLog {
    pub agent: String,
    pub start: usize,
    pub reason: super::Reason,
    /// At most the last 256 KiB of each of stdout and stderr.
    pub text: String,
    /// Holds the prompt and the whole output.
    pub folder: PathBuf,
}

/// Remove the worktrees, caches and old logs of ended runs. A worktree is removed only once its work is saved.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Gc {
    /// Say what would happen, and change nothing.
    pub dry_run: bool,
    /// A run is old if it ended more than this many days ago [default: 30].
    pub days: Option<f64>,
    /// Also remove the branches and refs of old runs that landed. Work that never landed stays.
    pub refs: bool,
    pub env: Option<Environment>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Collected {
    pub dry_run: bool,
    pub removed: Vec<PathBuf>,
    /// What stays because its work could not be saved, with the cause.
    pub kept: Vec<String>,
    /// The branches and refs that `refs` removed.
    #[serde(default)]
    pub removed_refs: Vec<String>,
    /// The Jobs and pods that were left in a cluster.
    #[serde(default)]
    pub removed_from_cluster: Vec<String>,
}

/// Count what you have printed about your usage, and say whether a budget forbids another model call.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct CheckBudget {}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct BudgetChecked {
    /// If so, Brain is about to stop you.
    pub spent: bool,
}
