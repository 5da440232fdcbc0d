//! A tournament's state. It is stored as one JSON value, so a new field needs a default.

use super::judging::JudgeSession;
use super::measurements::{BASELINE, Measurements};
use crate::config::run_options::RunOptions;
use crate::runs::state::{Landing, LandingTarget, add_note};
use crate::tournaments::evaluator::freeze::Freeze;
use crate::tournaments::evaluator::metric::Reading;
use crate::tournaments::templates::Template;
use brain_git::{CommitId, TreeId};
use brain_proto::ops::{CheckOutcome, Direction, HubProblem, HubStage, Ranked, RunnerOptions, StartRun};
use brain_proto::{AgentId, Error, Result, Room, RunId, Seconds, Timestamp, text};
use serde::{Deserialize, Serialize};

/// The judge is asked about entries within this share of the best value.
const JUDGES_MARGIN: f64 = 0.1;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Tournament {
    pub id: String,
    pub room: Room,
    pub task: String,
    pub created_at: Timestamp,
    /// The checkout that the winner lands in, and its gate.
    pub target: LandingTarget,
    /// The limit and gate flags for each attempt's run.
    pub options: StartRun,
    /// What the settings files said when it was created. `None` in tournaments stored by 0.1.0.
    pub file_options: Option<RunOptions>,
    /// Each entry's runner.
    pub runners: Vec<RunnerOptions>,
    pub judge: RunnerOptions,
    pub is_judged: bool,
    pub evaluator: Option<Evaluator>,
    pub freeze: Freeze,
    pub eval_timeout: Seconds,
    pub template: Template,
    pub max_rounds: usize,
    /// Spawn depth; 0 if a user started it.
    pub depth: u32,
    /// The agent to notify when the tournament ends or waits for the user.
    pub started_by: Option<AgentId>,
    pub starts_by_itself: bool,
    pub merges_by_itself: bool,

    pub stage: HubStage,
    /// Whether it has a driver, worktrees and a saved environment.
    pub busy: bool,
    pub is_cancelled: bool,
    /// Set if it was cancelled only after its ranking: what had come of that.
    pub archived_outcome: Option<String>,
    /// There is always at least one.
    pub rounds: Vec<Round>,
    /// Only ever appended to.
    pub attempts: Vec<AttemptRecord>,
    /// How often a judge has been started.
    pub judges: usize,
    /// The attempt that is being merged, or was.
    pub chosen: Option<usize>,
    /// What the user had seen when they chose it.
    pub reviewed: Option<brain_proto::ops::Reviewed>,
    /// Set once the chosen attempt has landed.
    pub landing: Option<Landing>,
    /// Whether the tree that landed is verified.
    pub verified: bool,
    pub notes: Vec<String>,
    pub problem: Option<HubProblem>,
    /// What went wrong, or why there is no winner.
    #[serde(rename = "trouble")]
    pub error: Option<Error>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Evaluator {
    pub command: String,
    pub metric: String,
    pub direction: Direction,
    /// The baseline's first reading, in whose unit every value is given.
    pub first: Option<Reading>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Round {
    pub base: CommitId,
    pub base_tree: TreeId,
    /// What the base measured before the round began.
    pub earlier: Vec<f64>,
    /// The tree and commit of each measured series. Entries with identical trees share one.
    pub measured: Vec<(TreeId, CommitId)>,
    #[serde(rename = "contest")]
    pub measurements: Option<Measurements>,
    #[serde(rename = "hearing")]
    pub judge_session: Option<JudgeSession>,
    pub ranking: Vec<Ranked>,
    /// An index among the attempts.
    pub winner: Option<usize>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AttemptRecord {
    /// Counted from 0, as is `round`.
    pub agent: usize,
    pub round: usize,
    /// Counted from 1, over all the agent's rounds.
    pub number: usize,
    pub has_begun: bool,
    pub must_stop: bool,
    /// Set once it has ended.
    pub work: Option<Work>,
}

/// The result of an attempt.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    /// Has the base's version of the frozen files, unless the attempt failed.
    pub commit: Option<CommitId>,
    pub tree: TreeId,
    /// Why it cannot be scored.
    pub failure: Option<String>,
    pub was_cancelled: bool,
    pub tampered: Vec<String>,
    pub diff_lines: u64,
    pub verified: bool,
    /// Each check of the gate that `commit` passed, and how it ended.
    pub checks: Vec<(String, CheckOutcome)>,
    /// The base's tests that it removes, skips, or passes only as edited.
    pub changed_tests: Vec<String>,
    pub notes: Vec<String>,
}

impl Work {
    pub fn failed(why: String) -> Work {
        Work { failure: Some(why), ..Work::default() }
    }
}

impl AttemptRecord {
    pub fn name(&self) -> String {
        format!("agent-{}", self.agent + 1)
    }
}

impl Round {
    pub fn series_of(&self, work: &Work) -> Option<usize> {
        if work.failure.is_some() {
            return None;
        }
        self.measured.iter().position(|(tree, _)| *tree == work.tree)
    }

    /// The baseline's samples: those taken alongside the entries' if there are any, else the earlier
    /// ones.
    pub fn baseline(&self) -> Vec<f64> {
        let beside = self.measurements.as_ref().map(|measurements| measurements.samples(BASELINE));
        beside.filter(|samples| !samples.is_empty()).unwrap_or_else(|| self.earlier.clone())
    }
}

impl Tournament {
    pub fn note(&mut self, note: impl AsRef<str>) {
        add_note(&mut self.notes, note.as_ref());
    }

    pub fn round(&self) -> &Round {
        &self.rounds[self.rounds.len() - 1]
    }

    pub fn round_mut(&mut self) -> &mut Round {
        let last = self.rounds.len() - 1;
        &mut self.rounds[last]
    }

    /// The round whose ranking is final: the last that had a winner, else the first.
    pub fn deciding_round(&self) -> &Round {
        self.rounds.iter().rfind(|round| round.winner.is_some()).unwrap_or(&self.rounds[0])
    }

    /// Each agent's last attempt in the current round.
    pub fn entries(&self) -> Vec<usize> {
        let is_superseded = |index: usize| {
            self.attempts[index + 1..].iter().any(|later| later.agent == self.attempts[index].agent)
        };
        let is_current = |index: &usize| self.attempts[*index].round + 1 == self.rounds.len();
        (0..self.attempts.len()).filter(is_current).filter(|index| !is_superseded(*index)).collect()
    }

    /// An attempt's work, if it passed the gate and differs from what it started from.
    pub fn candidate(&self, index: usize) -> Option<(&Work, &CommitId)> {
        let attempt = &self.attempts[index];
        let work = attempt.work.as_ref().filter(|work| work.failure.is_none())?;
        if work.tree == self.rounds[attempt.round].base_tree {
            return None;
        }
        Some((work, work.commit.as_ref()?))
    }

    pub fn chosen_commit(&self) -> Option<&CommitId> {
        self.candidate(self.chosen?).map(|(_, commit)| commit)
    }

    /// Prepares the current round for scoring, and discards any earlier scores.
    pub fn begin_measuring(&mut self) {
        let Round { base, base_tree, earlier, .. } = self.round().clone();
        let mut measured = vec![(base_tree.clone(), base.clone())];
        for (work, commit) in self.entries().into_iter().filter_map(|index| self.candidate(index)) {
            if measured.iter().all(|(tree, _)| *tree != work.tree) {
                measured.push((work.tree.clone(), commit.clone()));
            }
        }
        let margin = if self.is_judged { JUDGES_MARGIN } else { 0.0 };
        let measurements = (self.evaluator.as_ref())
            .map(|evaluator| Measurements::new(evaluator.direction, margin, &earlier, measured.len() - 1));
        *self.round_mut() = Round { base, base_tree, earlier, measured, measurements, ..Round::default() };
    }

    /// The frozen paths and patterns, for showing to users and agents.
    pub fn frozen_paths(&self) -> Vec<String> {
        let freeze = &self.freeze;
        let is_frozen = freeze.matcher().ok();
        let named =
            freeze.paths.iter().filter(|path| is_frozen.as_ref().is_none_or(|is_frozen| is_frozen(path)));
        named.filter(|path| !freeze.protect.contains(path)).chain(&freeze.protect).cloned().collect()
    }

    pub fn unit(&self) -> Option<&str> {
        self.evaluator.as_ref()?.first.as_ref()?.quantity.unit.as_deref()
    }

    /// Whether it waits for the user, or has ended.
    pub fn is_in_idle_stage(&self) -> bool {
        matches!(self.stage, HubStage::Ready | HubStage::Decided | HubStage::Closed)
    }

    pub fn is_merged(&self) -> bool {
        self.landing.is_some()
    }

    pub fn run_of(&self, attempt: &AttemptRecord) -> RunId {
        format!("{}-{}-{}", self.id, attempt.name(), attempt.number).into()
    }

    pub fn judges_run(&self) -> RunId {
        format!("{}-judge-{}", self.id, self.judges).into()
    }

    pub fn branch_of(&self, attempt: &AttemptRecord) -> String {
        format!("hub/{}/{}/attempt-{}", self.id, attempt.name(), attempt.number)
    }

    pub fn tag_of(&self, attempt: &AttemptRecord) -> String {
        format!("hub/archive/{}/{}", self.id, attempt.name())
    }

    pub fn agent_named(&self, given: &str) -> Result<usize> {
        let number = given.trim().to_lowercase().trim_start_matches("agent-").parse::<usize>().ok();
        number
            .and_then(|number| number.checked_sub(1))
            .filter(|agent| *agent < self.runners.len())
            .ok_or_else(|| {
                Error::not_found(format!("tournament {} has no agent `{}`", self.id, text::clip(given, 80)))
                    .hint(format!("Its agents are agent-1 to agent-{}.", self.runners.len()))
            })
    }
}
