//! A run's state. Apart from gate reports and progress it is stored as one JSON value, so a new field
//! needs a default.

use super::agent::{AgentState, RunAgent};
use super::plan_approval::PlanApproval;
use super::questions::StoredQuestion;
use super::review::Reviews;
use super::settings_edits::SettingsHistory;
use super::target::LandingTarget;
use crate::config::run_options::{RunOptions, RunSettings};
use crate::gate::Weakening;
use crate::merging::Settled;
use brain_checks::Check;
use brain_git::{CommitId, SourceCheckout};
use brain_proto::ops::{GateReport, History, MessageToUser, Pipeline, RunStatus, Stage};
use brain_proto::{AgentId, Error, Room, RunId, Timestamp, text};
use brain_runners::{Runner, Usage};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

const MAX_NOTES: usize = 200;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    pub id: RunId,
    pub room: Room,
    pub task: String,
    /// The first run in a chain of follow-ups. Worktree paths use its id, because some CLIs find a
    /// conversation by its working folder.
    #[serde(rename = "lineage")]
    pub root_run_id: RunId,
    /// The tournament that it is an entry or the judge of.
    pub tournament: Option<String>,
    /// Its branch, where that is not `brain/ID`.
    pub named_branch: Option<String>,
    /// Where `land --onto` sent it: a full ref, or `HEAD` for a detached one.
    pub onto: Option<String>,
    /// Set if its work goes to a pull request. It then lands on a ref of its own, which is pushed.
    pub pull_request: Option<super::pull_request::PullRequestTarget>,
    pub issue: Option<super::pull_request::LinkedIssue>,
    /// The agent to notify when the run ends.
    pub started_by: Option<AgentId>,
    /// A stored plan whose tasks are this run's agents.
    pub plan_id: Option<String>,
    /// The run that this one follows up.
    pub continues: Option<RunId>,
    /// Set if that run's work lands with this one.
    pub carried: Option<super::follow_up::CarriedWork>,
    /// Set if it is a task of the queue.
    pub queued: Option<super::queued::Queued>,
    pub goal: Goal,
    /// The options given by flag or pipeline, which keep priority over the settings files when the run
    /// is resumed or continued. `None` in runs stored by 0.1.0.
    pub given: Option<RunOptions>,
    pub settings: RunSettings,
    /// Only a shared run has this, and not if 0.1.0 stored it.
    pub settings_history: Option<SettingsHistory>,
    pub origin: SourceCheckout,
    /// See [`LandingTarget::gate_base`].
    pub gate_base: Option<CommitId>,
    /// Untracked paths that are copied into each worktree and never committed.
    #[serde(rename = "provided")]
    pub copied_paths: Vec<String>,
    /// The checks that the user named, or else those detected at the base.
    pub checks: Vec<Check>,
    pub started_at: Timestamp,
    /// Increases when the run is reopened. The environment may then differ, so cached check results are
    /// invalid.
    pub epoch: u32,

    /// Each phase's name and objective.
    pub phases: Vec<(String, Option<String>)>,
    pub members: Vec<RunAgent>,
    /// The stored size of the agents that were added since the run was loaded.
    #[serde(skip)]
    pub added_bytes: usize,
    /// Whether the first agent is a planner.
    pub has_planner: bool,
    pub plan: Option<Pipeline>,
    pub plan_approval: PlanApproval,
    pub questions: Vec<StoredQuestion>,
    pub messages: Vec<MessageToUser>,
    pub reviews: Reviews,

    /// The commit that the first agents start from.
    pub start: CommitId,
    /// All the work that has passed the gate.
    pub head: CommitId,
    /// In a follow-up that starts from work that has not passed the gate: the last commit that has.
    /// It is cleared when a gate passes.
    pub last_passed: Option<CommitId>,
    /// The tip of the run's branch.
    pub result: Option<CommitId>,
    pub batch: Option<Batch>,
    /// Append-only, and stored in a table of its own.
    #[serde(skip)]
    pub gates: Vec<GateReport>,
    pub fixes: Vec<super::fixes::Fix>,
    pub verified: bool,
    /// From the last gate.
    pub weakening: Weakening,
    /// What the new tests show, once all the work has passed the gate.
    pub test_evidence: brain_proto::ops::TestEvidence,
    /// The user has seen `weakening.changed_checks`, and asked to land all the same.
    pub checks_accepted: bool,
    /// Someone added commits to the run's branch, so `head` is no longer what the gate saw.
    pub edited_by_hand: bool,
    /// The gate's settings changed after `head` passed, so it must pass again before it lands.
    pub gate_changed: bool,
    /// The conflicts that Brain settled without an agent.
    pub auto_merged: Vec<Settled>,
    pub files: Vec<String>,
    pub stage: RunStage,
    pub landing: Option<Landing>,
    /// Its landing has begun, and may have happened. No agent starts unless that sends it back, even after a restart.
    pub is_landing: bool,
    /// Set once its landing has sent it back to work.
    pub sent_back: Option<super::send_back::SentBack>,
    /// The user has asked to `land`, so no task or repair starts, and no agent or review holds it up.
    pub lands_as_is: bool,
    /// What the user had seen when they asked to land. It lands only there, and no agent may change it on the way.
    pub reviewed: Option<brain_proto::ops::Reviewed>,
    /// The agents whose work `land --passing` did not take.
    pub left_out: Vec<String>,
    /// It ended only because of questions, unfinished work or a review.
    pub stopped_for_person: bool,
    /// The user has followed it up or cancelled it since it ended, so it is no longer theirs to settle.
    pub is_set_aside: bool,

    /// Set as soon as the outcome is known, before the agents have been stopped.
    pub ending: Option<Ending>,
    pub ended_at: Option<Timestamp>,
    /// Each time that it ended and was reopened, from when until when.
    pub stops: Vec<(Timestamp, Timestamp)>,
    /// It ended because of a key, credit or a model, as any run with the same runner would.
    pub has_account_problem: bool,
    /// It ended with work that may be in its worktrees but not on its branch.
    pub has_unsaved_work: bool,
    pub notes: Vec<String>,
    /// The notes that hold only until the run is reopened or its work is saved.
    pub ending_notes: Vec<String>,
}

/// What the driver does next. A run keeps its stage when it ends, so that it can be reopened.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunStage {
    /// It waits in the queue, and has no driver.
    Queued,
    /// Agents plan, work or repair. Once all their work has passed, it lands.
    #[default]
    Working,
    /// The batch is being merged and checked. Agents outside the batch may still be working.
    Gating,
    /// `land --passing` is searching for the largest part of the failed work that passes.
    Salvaging,
    /// That part has been chosen and is in `head`. Only landing it remains.
    Salvaged,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    #[default]
    Land,
    /// Leave the result on the run's branch.
    Keep,
    /// Stop once there is a plan.
    Plan,
    /// The result is a read-only agent's answer.
    Answer,
}

/// Finished work that is gated together, and repaired until it passes.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Batch {
    pub members: BTreeSet<usize>,
    /// The agents merged so far, with the commit of each that was merged.
    pub merged: BTreeMap<usize, CommitId>,
    pub commit: CommitId,

    pub rounds: u32,
    /// How many conflicts each agent has been asked to resolve.
    pub conflicts: BTreeMap<usize, u32>,
    /// The last gate's failures, and how many rounds in a row have fixed none of them.
    pub failures: Vec<String>,
    pub stalled: u32,
    /// Whether `commit` has a person's commits, which the run's head lacks.
    #[serde(default)]
    pub has_additions: bool,
}

/// The checkout just before and just after the result arrived.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Landing {
    pub before: CommitId,
    pub after: CommitId,
    /// Whether `after` is a commit on the user's branch.
    pub committed: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Ending {
    pub status: RunStatus,
    /// Why it did not pass and land, and what to do next.
    #[serde(rename = "trouble")]
    pub error: Option<Error>,
}

/// Adds a note for the user, unless it is a duplicate or there are too many.
pub fn add_note(notes: &mut Vec<String>, note: &str) {
    let note = text::clip(note, 1000);
    if notes.len() < MAX_NOTES && !notes.contains(&note) {
        notes.push(note);
    }
}

impl Run {
    pub fn target(&self) -> LandingTarget {
        let branch = match self.onto.as_deref() {
            _ if self.pull_request.is_some() => Some(self.pull_request_ref()),
            None => self.origin.branch.clone(),
            Some("HEAD") => None,
            Some(onto) => Some(onto.to_owned()),
        };
        LandingTarget {
            id: self.id.clone(),
            root_run_id: self.root_run_id.clone(),
            origin: SourceCheckout { branch, ..self.origin.clone() },
            gate_base: self.gate_base.clone(),
            settings: self.settings.clone(),
            checks: self.checks.clone(),
            copied_paths: self.copied_paths.clone(),
            epoch: self.epoch,
            checked_out: self.pull_request.as_ref().and_then(|target| target.checked_out.clone()),
            is_task_quoted: self.is_task_quoted(),
        }
    }

    /// The runners of those who plan and write.
    pub fn runners(&self) -> Vec<Runner> {
        self.members.iter().filter(|member| !member.is_reviewer).map(|member| member.runner.clone()).collect()
    }

    pub fn branch(&self) -> String {
        self.named_branch.clone().unwrap_or_else(|| format!("brain/{}", self.id))
    }

    /// Records the branch that its work was put on.
    pub fn continue_on_branch(&mut self, branch: String) {
        let left = self.branch();
        if branch != left {
            self.note(format!(
                "The run's work is on {branch}. Brain left {left} alone, because it has someone else's commits, is checked out, or cannot be created."
            ));
            self.named_branch = Some(branch);
        }
    }

    /// Records that a person's commits on its branch have become part of its work.
    pub fn record_additions(&mut self) {
        self.edited_by_hand = true;
        self.batch.iter_mut().for_each(|batch| batch.has_additions = true);
        self.test_evidence = Default::default();
        self.note(format!("The commits added to {} are now part of the run.", self.branch()));
    }

    /// The scope of its agents' claims and contracts. Empty means the whole room.
    pub fn scope(&self) -> &str {
        if self.settings.shared { "" } else { &self.id }
    }

    /// The ref that keeps one attempt reachable.
    pub fn attempt_ref(&self, member: &RunAgent, attempt: impl std::fmt::Display) -> String {
        format!("refs/brain/{}/{}/{attempt}", self.id, member.key)
    }

    /// Whether it follows up work that has not landed, and so lands that too.
    pub fn carries_earlier_work(&self) -> bool {
        self.continues.is_some() && self.start != self.origin.base
    }

    pub fn has_changes(&self) -> bool {
        !self.files.is_empty() || self.carries_earlier_work()
    }

    /// The agents whose work lands with the run, each after those that it built on.
    pub fn authors(&self) -> Vec<usize> {
        let has_changed = |index: &usize| {
            !self.members[*index].read_only && self.members[*index].all_files().next().is_some()
        };
        let mut authors: Vec<usize> = (0..self.members.len()).filter(has_changed).collect();
        // An agent that built on another's work finished after it, whatever their places in the list.
        if self.members.iter().any(|member| !member.depends_on.is_empty()) {
            authors.sort_by_key(|index| self.members[*index].passed.first().map(|work| work.at));
        }
        authors
    }

    pub fn history(&self) -> History {
        match (self.settings.history, &self.pull_request) {
            (_, Some(target)) if target.updates.is_some() => History::Task,
            (Some(history), _) => history,
            (None, _) if self.settings.squash || self.settings.pr || self.queued.is_some() => History::Task,
            (None, _) => History::Merge,
        }
    }

    pub fn runs_hooks(&self) -> bool {
        self.settings.hooks.unwrap_or(self.settings.pr)
    }

    pub fn has_landed_whole(&self) -> bool {
        self.landing.is_some() && !self.is_salvaged()
    }

    pub fn is_salvaged(&self) -> bool {
        self.stage == RunStage::Salvaged
    }

    /// Whether `head` is a final result that has passed the gate.
    pub fn has_passed(&self) -> bool {
        let is_left_out = |member: &RunAgent| self.lands_as_is && member.state == AgentState::Waiting;
        let has_all = self.members.iter().all(|member| member.accepted || is_left_out(member));
        self.is_salvaged() || (has_all && !self.is_unstarted())
    }

    /// The stage that users see, which is finer than [`RunStage`].
    pub fn shown_stage(&self) -> Stage {
        if self.has_ended() {
            return Stage::Ended;
        }
        if self.ending.as_ref().is_some_and(|ending| ending.status != RunStatus::Passed) {
            return Stage::Stopping;
        }
        match self.stage {
            RunStage::Gating | RunStage::Salvaging => Stage::Gating,
            RunStage::Salvaged => Stage::Landing,
            RunStage::Working if self.has_planner && self.plan.is_none() => Stage::Planning,
            RunStage::Working if self.ending.is_none() && self.reviews.reading.is_some() => Stage::Gating,
            RunStage::Working if self.has_passed() && self.goal == Goal::Land => Stage::Landing,
            RunStage::Working if self.has_passed() && self.goal == Goal::Keep => Stage::Gating,
            RunStage::Working if self.batch.is_some() => Stage::Repairing,
            RunStage::Working | RunStage::Queued => Stage::Working,
        }
    }

    pub fn has_ended(&self) -> bool {
        self.ended_at.is_some()
    }

    pub fn status(&self) -> RunStatus {
        match &self.ending {
            Some(ending) if self.has_ended() => ending.status,
            None if self.resumes_at().is_some() || self.held().is_some() => RunStatus::Paused,
            _ => RunStatus::Running,
        }
    }

    /// When the run will continue, if all of its busy agents are waiting for their providers.
    pub fn resumes_at(&self) -> Option<Timestamp> {
        let paused_until = |member: &RunAgent| {
            if let AgentState::Paused(_, until) = member.state { Some(until) } else { None }
        };
        let busy = self.members.iter().filter(|member| member.is_busy());
        if self.ending.is_some() { None } else { busy.map(paused_until).min().flatten() }
    }

    pub fn spent(&self) -> Usage {
        self.members
            .iter()
            .fold(Usage::default(), |sum, member| sum + member.usage_finished + member.usage_current)
    }

    /// Sets how the run ends, unless that is already set.
    pub fn end(&mut self, status: RunStatus, error: Option<Error>) {
        self.ending.get_or_insert(Ending { status, error });
    }

    /// Ends the run, with a hint that `resume` continues it.
    pub fn end_resumable(&mut self, status: RunStatus, mut error: Error) {
        let next = format!("The work is kept; `brainctl resume {}` continues it.", self.id);
        error.hint = Some(error.hint.map_or_else(|| next.clone(), |hint| format!("{hint} {next}")));
        self.end(status, Some(error));
    }

    /// For when the advice that it ended with no longer holds.
    pub fn replace_hint(&mut self, hint: String) {
        if let Some(error) = self.ending.as_mut().and_then(|ending| ending.error.as_mut()) {
            error.hint = Some(hint);
        }
    }

    /// Ends the run as cancelled, even if it was already stopping for a pause.
    pub fn cancel(&mut self) {
        self.ending.take_if(|ending| ending.status == RunStatus::Paused);
        self.end_resumable(RunStatus::Cancelled, Error::conflict("it was cancelled"));
    }

    /// Why the result waits for a person, if it passes only with the agents' versions of the checks.
    pub fn unaccepted_check_changes(&self) -> Option<Error> {
        let changed = self.weakening.changed_checks.as_ref()?;
        // A tournament disqualifies such an entry instead.
        if self.checks_accepted || self.tournament.is_some() {
            return None;
        }
        let message = format!("it passes only with the agents' version of {}", text::list(&changed.files, 8));
        let hint = format!(
            "If that change is right, `brainctl land {}` accepts it; --editable allows it beforehand. The work is on {}.",
            self.id,
            self.branch()
        );
        Some(Error::conflict(message).hint(hint))
    }

    pub fn note(&mut self, note: impl AsRef<str>) {
        add_note(&mut self.notes, note.as_ref());
    }

    /// Adds a note that is removed when the run is reopened.
    pub fn note_ending(&mut self, note: impl AsRef<str>) {
        add_note(&mut self.ending_notes, note.as_ref());
        self.note(note);
    }

    pub fn remove_ending_notes(&mut self) {
        let outdated = std::mem::take(&mut self.ending_notes);
        self.notes.retain(|note| !outdated.contains(note));
    }

    /// The index of the agent called `name`. If there are several, the last one that has started.
    pub fn member_named(&self, name: &str) -> brain_proto::Result<usize> {
        let name = name.strip_prefix(&format!("{}/", self.id)).unwrap_or(name);
        let named = self.members.iter().enumerate().filter(|(_, member)| member.name == name);
        let latest =
            named.max_by_key(|(index, member)| (!member.attempts.is_empty(), *index)).map(|(index, _)| index);
        let is_meant = |member: &RunAgent| member.key == name || member.name_with_phase() == name;
        latest.or_else(|| self.members.iter().position(is_meant)).ok_or_else(|| {
            let names = text::list(self.members.iter().map(|member| &member.name), 20);
            Error::not_found(format!("run {} has no agent `{}`", self.id, text::clip(name, 80)))
                .hint(format!("Its agents are: {names}."))
        })
    }

    pub fn names(&self, members: impl IntoIterator<Item = usize>) -> Vec<String> {
        members.into_iter().map(|index| self.members[index].name.clone()).collect()
    }
}

#[test]
fn cancelling_replaces_a_pause_but_no_other_ending() {
    let cancelled_after = |status: RunStatus| {
        let mut run = Run::default();
        run.end(status, None);
        run.cancel();
        run.ending.unwrap().status
    };
    let endings = [RunStatus::Paused, RunStatus::Passed, RunStatus::Failed];
    assert_eq!(endings.map(cancelled_after), [RunStatus::Cancelled, RunStatus::Passed, RunStatus::Failed]);
}
