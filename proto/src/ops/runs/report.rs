//! A run's report.

use super::{MessageToUser, Pipeline, Question, ReviewReport, Waiting};
use crate::{Timestamp, word_enum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

word_enum! {
    RunStatus { Running = "running", Paused = "paused", Passed = "passed", Failed = "failed", Cancelled = "cancelled" }
}

word_enum! {
    Stage { Planning = "planning", Working = "working", Gating = "gating", Repairing = "repairing", Landing = "landing", Stopping = "stopping", Ended = "ended" }
}

word_enum! {
    /// Why an agent is started.
    Reason { Task = "task", Repair = "repair", Conflict = "conflict", Recover = "recover", Message = "message" }
}

word_enum! {
    MemberStatus {
        Waiting = "waiting", Queued = "queued", Working = "working", Paused = "paused",
        Done = "done", Failed = "failed", Skipped = "skipped", Cancelled = "cancelled",
    }
}

word_enum! {
    /// What an agent says of its own task. It can stop a landing, but never pass one.
    AgentOutcome { Done = "done", Partial = "partial", Blocked = "blocked" }
}

word_enum! {
    #[derive(Default)]
    SandboxKind { Bubblewrap = "bubblewrap", Landlock = "landlock", Seatbelt = "seatbelt", Pod = "pod", #[default] None = "none" }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct RunReport {
    pub id: String,
    pub status: RunStatus,
    /// At least one check ran on exactly the final tree, and all were clean.
    pub verified: bool,
    pub landed: bool,
    pub branch: String,
    pub agents: Vec<AgentReport>,
    pub gates: Vec<GateReport>,
    pub task: String,
    pub room: String,
    pub stage: Stage,
    /// Why it failed, paused or could not land.
    pub reason: Option<String>,
    /// What to do about that.
    pub hint: Option<String>,
    /// It has an open question, is paused, or passed but could not land.
    pub needs_person: bool,
    /// It waits in the queue, and has not started.
    #[serde(default)]
    pub queued: bool,
    /// What it needs from a person.
    #[serde(default)]
    pub waiting_for: Vec<Waiting>,
    #[serde(default)]
    pub questions: Vec<Question>,
    #[serde(default)]
    pub messages: Vec<MessageToUser>,
    /// The oldest first.
    #[serde(default)]
    pub reviews: Vec<ReviewReport>,
    /// When a paused run will continue by itself.
    pub resumes_at: Option<Timestamp>,
    /// The commit that landed; null if the result arrived as uncommitted changes.
    pub commit: Option<String>,
    /// With --pr, where the result went in place of landing.
    #[serde(default)]
    pub pull_request: Option<super::PullRequestReport>,
    pub notes: Vec<String>,
    /// What confines its sandboxed agents, or `none` if it has no such agent.
    #[serde(default)]
    pub sandbox: SandboxKind,
    /// The files whose conflicts Brain settled without an agent.
    #[serde(default)]
    pub auto_merged: Vec<String>,
    /// The base's tests that the run removed or skipped, or that pass only as it edited them.
    #[serde(default)]
    pub changed_tests: Vec<String>,
    /// The tests that the run added, and that fail without its change and pass with it.
    #[serde(default)]
    pub new_tests: Vec<String>,
    #[serde(default)]
    pub test_evidence: super::TestEvidence,
    /// Set if the result passes only with the agents' own versions of the checks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed_checks: Option<ChangedChecks>,
    pub files: Vec<String>,
    pub contracts: usize,
    pub memories: usize,
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub planner: Option<AgentReport>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reviewer: Option<AgentReport>,
    /// The plan that waits for approval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proposed_plan: Option<Pipeline>,
    /// The plan of a dry run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<Pipeline>,
}

/// Changes to what a check runs, without which the result fails.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ChangedChecks {
    pub files: Vec<String>,
    /// The first failure with the base's versions of those files.
    pub failure: String,
    /// The whole output of the check that failed with them.
    #[serde(default)]
    pub log: Option<PathBuf>,
    /// Up to 16 KiB of their diff; `brainctl diff` has all of it.
    pub diff: String,
}

impl RunReport {
    /// Whether nothing more happens without a person.
    pub fn has_ended(&self) -> bool {
        self.stage == Stage::Ended || (self.queued && self.needs_person)
    }

    /// Its agents, with the planner first and the reviewer last.
    pub fn all_agents(&self) -> impl Iterator<Item = &AgentReport> {
        self.planner.iter().chain(&self.agents).chain(&self.reviewer)
    }

    /// Each of `gates` with its number. A conflict is not a round of the gate, and has the last round's.
    pub fn numbered_gates(&self) -> Vec<(usize, &GateReport)> {
        let mut number = 0;
        let numbered = self.gates.iter().map(|gate| {
            number += usize::from(!gate.conflict);
            (number, gate)
        });
        numbered.collect()
    }

    pub fn exit_code(&self) -> u8 {
        match self.status {
            _ if self.needs_person => 3,
            RunStatus::Failed | RunStatus::Cancelled => 1,
            RunStatus::Running | RunStatus::Paused | RunStatus::Passed => 0,
        }
    }
}

/// How an agent's `progress` begins while its pod has yet to start, or is out of reach.
pub const WAITING_FOR_POD: &str = "Waiting for its pod: ";

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct AgentReport {
    pub name: String,
    /// How to name it to `logs` and `diff`, where its name means an agent of another phase.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
    pub status: MemberStatus,
    pub starts: usize,
    pub files: Vec<String>,
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    pub cli: String,
    pub model: Option<String>,
    pub phase: String,
    pub depends_on: Vec<String>,
    /// What it is doing, or why it stopped.
    pub progress: Option<String>,
    /// It is working but has shown no sign of life for a minute.
    pub stale: bool,
    pub attempts: Vec<Attempt>,
    /// Null until it has finished a turn with no question open.
    #[serde(default)]
    pub outcome: Option<AgentOutcome>,
    /// Its own summary of its work.
    #[serde(default)]
    pub answer: String,
}

/// One attempt of an agent.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Attempt {
    pub reason: Reason,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    /// The commit that holds its work.
    pub commit: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct GateReport {
    pub passed: bool,
    /// The work did not merge, so no check ran. `errors` names the files.
    #[serde(default)]
    pub conflict: bool,
    pub errors: Vec<GateError>,
    /// How many errors there were, of which `errors` holds the first.
    pub error_count: usize,
    pub checks: Vec<CheckReport>,
    pub commit: String,
    pub started_at: Timestamp,
    pub ended_at: Timestamp,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct GateError {
    pub file: Option<String>,
    pub line: Option<u32>,
    pub message: String,
    /// Who is to repair it.
    pub agents: Vec<String>,
    pub check: String,
    pub test: Option<String>,
    /// The smallest set of agents whose changes cause it, where experiment found one.
    pub cause: Vec<String>,
    /// How the agent was chosen.
    pub why: String,
}

impl GateError {
    /// `file:line`, or else the test or the check.
    pub fn place(&self) -> String {
        match (&self.file, self.line, &self.test) {
            (Some(file), Some(line), None) => format!("{file}:{line}"),
            (Some(file), Some(line), Some(test)) => format!("{test} ({file}:{line})"),
            (_, _, Some(test)) => test.clone(),
            (Some(file), None, None) => file.clone(),
            (None, _, None) => self.check.clone(),
        }
    }
}

word_enum! {
    CheckOutcome {
        Clean = "clean",
        Failed = "failed",
        /// Its only errors were there before the run.
        FailedBefore = "failed_before",
        /// It failed and then passed on the same tree.
        Flaky = "flaky",
        NoTests = "no_tests",
        CouldNotRun = "could_not_run",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CheckReport {
    pub name: String,
    pub outcome: CheckOutcome,
    pub seconds: f64,
    /// The whole output.
    pub log: Option<PathBuf>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct RunSummary {
    pub id: String,
    pub status: RunStatus,
    pub verified: bool,
    pub landed: bool,
    /// It waits in the queue, and has not started.
    #[serde(default)]
    pub queued: bool,
    /// Whether its work was pushed to a pull request.
    #[serde(default)]
    pub pushed: bool,
    /// Whether it only showed a plan.
    #[serde(default)]
    pub dry_run: bool,
    /// It has an open question, is paused, or passed but could not land, and nobody has seen to that.
    #[serde(default)]
    pub needs_person: bool,
    #[serde(default)]
    pub waiting_for: Vec<Waiting>,
    /// The latest `dm` from its agents to `user`.
    #[serde(default)]
    pub message: Option<MessageToUser>,
    /// Why it failed, paused or could not land.
    #[serde(default)]
    pub reason: Option<String>,
    pub agents: usize,
    pub task: String,
    pub room: String,
    pub cost_usd: Option<f64>,
    pub started_at: Timestamp,
}
