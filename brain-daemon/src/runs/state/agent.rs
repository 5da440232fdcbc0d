//! One agent of a run.

use super::EarlierWork;
use super::closing::Closing;
use brain_git::{CommitId, FileChange};
use brain_proto::ops::{AgentOutcome, Attempt, PipelineAgent, Reason};
use brain_proto::{AgentId, Seconds, Timestamp};
use brain_runners::{Runner, Usage};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunAgent {
    /// Its row in the `agents` table. Agents with the same name in different phases share it.
    pub id: AgentId,
    pub name: String,
    /// Slug used in worktree paths and ref names.
    pub key: String,
    pub task: String,
    pub role: Option<String>,
    pub scope: Vec<String>,
    pub acceptance: Vec<String>,
    pub runner: Runner,
    pub model: Option<String>,
    /// What was asked for this agent in particular. `None` in runs stored by 0.1.0.
    #[serde(default)]
    pub requested: Option<RunnerRequest>,
    pub phase: usize,
    /// Agents whose work must pass the gate before this one starts.
    #[serde(rename = "after")]
    pub depends_on: Vec<usize>,
    /// In a serial phase, the agent whose work this one starts from.
    #[serde(rename = "follows")]
    pub previous_in_phase: Option<usize>,
    #[serde(rename = "delay_seconds")]
    pub delay: Seconds,
    /// Its result is its answer, and any edits are left out of the run.
    pub read_only: bool,
    /// The reviewer is read-only, and has no work for the gate, so it is always `accepted`.
    #[serde(default)]
    pub is_reviewer: bool,
    /// Spawn depth; 0 if a user started it.
    pub depth: u32,
    /// In a follow-up, what it did in the runs before.
    #[serde(default)]
    pub earlier: Option<EarlierWork>,

    pub state: AgentState,
    pub attempts: Vec<Attempt>,
    pub conversation: Option<String>,
    pub crashes: u32,
    #[serde(default)]
    pub lost_pods: u32,
    /// How often limits and outages have paused its present assignment.
    pub limit_pauses: u32,
    pub message_starts: u32,
    pub respawns: u32,
    /// Set if it is to be replaced once it stops. The text is added to the replacement's prompt.
    pub replacement: Option<String>,
    /// Usage of its finished attempts.
    #[serde(rename = "spent")]
    pub usage_finished: Usage,
    /// Usage of its current conversation, including in earlier runs that this one continues.
    pub conversation_spent: Usage,
    /// Usage of the current attempt. It is stored in `run_progress`; only 0.1.0 stored it here.
    #[serde(default, rename = "spending", skip_serializing)]
    pub usage_current: Usage,
    /// The current attempt's latest progress note, also stored in `run_progress`.
    #[serde(skip)]
    pub progress: Option<String>,
    /// Why it stopped, or else the last progress note of its last attempt.
    pub note: Option<String>,
    /// What the user must do about its failure, if the runner knows.
    #[serde(default, rename = "remedy")]
    pub hint: Option<String>,
    /// Its summary of its task, or a read-only agent's whole answer.
    pub answer: String,
    /// What it said of its task. A repair does not change this, since it finishes nothing that was left.
    #[serde(default)]
    pub task_outcome: Option<AgentOutcome>,
    /// What it said at the end of its latest repair or conflict, if that was its latest attempt.
    #[serde(default)]
    pub after_repair: Option<Closing>,
    /// Whether its outcome has been recorded in the metrics.
    pub measured: bool,

    /// The commit of its last finished attempt.
    pub tip: Option<CommitId>,
    /// Its changes that have not passed the gate yet.
    pub deltas: Vec<Delta>,
    /// Those that have been accepted, which are blamed again if the branch moves against them. Once they
    /// have passed a gate, they lose their lists of files.
    #[serde(default)]
    pub passed: Vec<Delta>,
    /// What it said that its work's commit should be called. The first is the subject.
    #[serde(default)]
    pub commit_messages: Vec<String>,
    /// The `commit-msg` hook refused those, so the next message that it gives replaces them.
    #[serde(default)]
    pub must_reword: bool,
    #[serde(default)]
    pub has_reworded: bool,
    /// The repairs that it was given since its work last passed the gate.
    #[serde(default)]
    pub repairs: Vec<Repair>,
    pub accepted: bool,
    pub files: BTreeSet<String>,
    /// In a shared folder: the files that changed while it ran, and those that its events show it
    /// editing.
    pub changed_meanwhile: BTreeSet<String>,
    pub seen_editing: BTreeSet<String>,
}

/// A choice of runner and model. Whatever it leaves out comes from the run's settings.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RunnerRequest {
    pub cli: Option<String>,
    pub command: Option<String>,
    pub model: Option<String>,
}

impl RunnerRequest {
    /// Reads `CLI`, `CLI:MODEL`, `:MODEL` or `cmd:SHELL`. What it leaves out comes from `usual`, though a
    /// model never carries over to another CLI.
    pub fn parse(spec: &str, usual: RunnerRequest) -> RunnerRequest {
        let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        match spec.split_once(':').unwrap_or((spec, "")) {
            ("cmd", command) => RunnerRequest { command: Some(command.to_owned()), ..Default::default() },
            ("", model) => RunnerRequest { model: given(model).or(usual.model), ..usual },
            (cli, "") if usual.cli.as_ref().is_none_or(|usual| usual.eq_ignore_ascii_case(cli)) => {
                RunnerRequest { cli: given(cli), command: None, model: usual.model }
            }
            (cli, model) => RunnerRequest { cli: given(cli), command: None, model: given(model) },
        }
    }

    /// The request that yields exactly this runner and model.
    pub fn exactly(runner: &Runner, model: Option<String>) -> RunnerRequest {
        match runner.clone() {
            Runner::Cli(cli) => RunnerRequest { cli: Some(cli), command: None, model },
            Runner::Command(command) => RunnerRequest { cli: None, command: Some(command), model },
        }
    }
}

impl From<&PipelineAgent> for RunnerRequest {
    fn from(agent: &PipelineAgent) -> RunnerRequest {
        RunnerRequest { cli: agent.cli.clone(), command: agent.cmd.clone(), model: agent.model.clone() }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AgentState {
    /// Waiting for its phase or its dependencies.
    Waiting,
    /// Waiting for a free slot, and at least until the given time.
    Queued(Assignment, Timestamp),
    /// Its last attempt is recorded, though the process may not have started yet.
    Running(Assignment),
    /// Waiting for a limit to lift or an outage to end.
    Paused(Assignment, Timestamp),
    Done,
    /// It has a repair or a conflict to do, but waits for a person first.
    Held(Assignment),
    /// Holds the assignment that `resume` would give it.
    Failed(Assignment),
}

impl AgentState {
    pub fn assignment(&self) -> Option<&Assignment> {
        match self {
            AgentState::Waiting | AgentState::Done => None,
            AgentState::Queued(assignment, _)
            | AgentState::Running(assignment)
            | AgentState::Paused(assignment, _)
            | AgentState::Held(assignment)
            | AgentState::Failed(assignment) => Some(assignment),
        }
    }
}

/// What one attempt is asked to do.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub reason: Reason,
    /// The commit against which its changes are measured.
    pub from: CommitId,
    /// The commit that its worktree holds at the start: `from`, or its work so far.
    pub at: CommitId,
    /// A commit to merge into the worktree first, and the files in which that conflicts.
    pub merge: Option<(CommitId, Vec<String>)>,
    /// Instructions in addition to its task.
    pub text: String,
    /// The ids of the questions whose answers it has not seen yet.
    #[serde(default)]
    pub answers: Vec<i64>,
    /// It resumes a conversation from the last copy of a lost pod, which may lack even the latest prompt.
    #[serde(default)]
    pub is_restored: bool,
}

impl Assignment {
    pub fn new(reason: Reason, commit: &CommitId, text: impl Into<String>) -> Assignment {
        let (from, at) = (commit.to_owned(), commit.to_owned());
        Assignment {
            reason,
            from,
            at,
            merge: None,
            text: text.into(),
            answers: Vec::new(),
            is_restored: false,
        }
    }

    /// The same assignment, continuing from the work that an unfinished attempt saved. A merge starts
    /// over, since a partial resolution cannot be told from a complete one.
    pub fn continuing_from(self, saved: &CommitId) -> Assignment {
        if self.merge.is_some() { self } else { Assignment { at: saved.to_owned(), ..self } }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Delta {
    pub from: CommitId,
    pub to: CommitId,
    pub changes: Vec<FileChange>,
    /// It resolves a conflict, so it repeats the agent's earlier deltas on top of the conflicting work.
    pub resolves: bool,
    pub at: Timestamp,
}

/// One round of repair by one agent. It is kept so that the next round can say what was tried.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Repair {
    /// The place of each error, by its fingerprint. Only the latest round keeps these.
    pub errors: BTreeMap<String, String>,
    /// Set once the agent has finished.
    pub result: Option<RepairResult>,
}

impl Repair {
    pub const MAX_ERRORS: usize = 200;
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RepairResult {
    pub from: CommitId,
    pub to: CommitId,
    pub answer: String,
}

impl RunAgent {
    /// Such as `api@2`. It tells apart agents of different phases that share a name.
    pub fn name_with_phase(&self) -> String {
        format!("{}@{}", self.name, self.phase + 1)
    }

    pub fn new(name: &str, task: &str, runner: Runner) -> RunAgent {
        RunAgent {
            id: uuid::Uuid::new_v4().to_string().into(),
            name: name.to_owned(),
            key: String::new(),
            task: task.to_owned(),
            role: None,
            scope: Vec::new(),
            acceptance: Vec::new(),
            runner,
            model: None,
            requested: Some(RunnerRequest::default()),
            phase: 0,
            depends_on: Vec::new(),
            previous_in_phase: None,
            delay: Seconds::default(),
            read_only: false,
            is_reviewer: false,
            depth: 0,
            earlier: None,
            state: AgentState::Waiting,
            attempts: Vec::new(),
            conversation: None,
            crashes: 0,
            lost_pods: 0,
            limit_pauses: 0,
            message_starts: 0,
            respawns: 0,
            replacement: None,
            usage_finished: Usage::default(),
            conversation_spent: Usage::default(),
            usage_current: Usage::default(),
            progress: None,
            note: None,
            hint: None,
            answer: String::new(),
            task_outcome: None,
            after_repair: None,
            measured: false,
            tip: None,
            deltas: Vec::new(),
            passed: Vec::new(),
            commit_messages: Vec::new(),
            must_reword: false,
            has_reworded: false,
            repairs: Vec::new(),
            accepted: false,
            files: BTreeSet::new(),
            changed_meanwhile: BTreeSet::new(),
            seen_editing: BTreeSet::new(),
        }
    }

    /// An agent stored by 0.1.0 is taken to have asked for what it has.
    pub fn runner_request(&self) -> RunnerRequest {
        self.requested.clone().unwrap_or_else(|| RunnerRequest::exactly(&self.runner, self.model.clone()))
    }

    /// A conversation belongs to its runner, so a different runner starts a new one.
    pub fn set_runner(&mut self, runner: Runner, model: Option<String>) {
        if runner != self.runner {
            self.forget_conversation();
        }
        self.runner = runner;
        self.model = model;
    }

    /// Moves the current attempt's usage and note to the agent's lasting record.
    pub fn close_progress(&mut self) {
        let usage = std::mem::take(&mut self.usage_current);
        self.usage_finished = self.usage_finished + usage;
        self.conversation_spent = self.conversation_spent + usage;
        self.note = self.progress.take();
    }

    pub fn forget_conversation(&mut self) {
        self.conversation = None;
        self.conversation_spent = Usage::default();
    }

    pub fn is_running(&self) -> bool {
        matches!(self.state, AgentState::Running(_))
    }

    /// Whether it has an unfinished assignment.
    pub fn is_busy(&self) -> bool {
        matches!(self.state, AgentState::Queued(..) | AgentState::Running(_) | AgentState::Paused(..))
    }

    pub fn is_done(&self) -> bool {
        self.state == AgentState::Done
    }

    pub fn is_held(&self) -> bool {
        matches!(self.state, AgentState::Held(_))
    }

    /// The worse of what it said of its task and of its latest repair.
    pub fn outcome(&self) -> Option<AgentOutcome> {
        self.task_outcome.max(self.after_repair.as_ref().and_then(|closing| closing.outcome))
    }

    /// Whether it says that its work is partial or blocked.
    pub fn is_unfinished(&self) -> bool {
        self.outcome() > Some(AgentOutcome::Done)
    }

    /// Its words at the end of a repair that it did not finish.
    pub fn repair_obstacle(&self) -> Option<&str> {
        let unfinished = self.after_repair.as_ref().filter(|it| it.outcome > Some(AgentOutcome::Done));
        unfinished.map(|closing| closing.summary.as_str())
    }

    /// A person has seen what it said, and it now gets another turn.
    pub fn clear_outcome(&mut self) {
        self.task_outcome = None;
        self.after_repair = None;
        self.hint = None;
    }

    /// Whether it is an agent of the earlier run that this follow-up has not started. A repair or a
    /// message still can.
    pub fn is_resting(&self) -> bool {
        self.earlier.is_some() && self.attempts.is_empty() && self.is_done() && !self.is_unfinished()
    }

    /// Records how the repair that it was working on ended, if there is one.
    pub fn close_repair(&mut self, from: &CommitId, to: &CommitId, answer: &str) {
        if let Some(repair) = self.repairs.last_mut() {
            let answer = brain_proto::text::clip(answer, 2000);
            repair.result.get_or_insert(RepairResult { from: from.clone(), to: to.clone(), answer });
        }
    }

    pub fn give(&mut self, assignment: Assignment) {
        self.state = AgentState::Queued(assignment, Timestamp::default());
        self.accepted = self.is_reviewer;
    }

    /// Gives the assignment to a new conversation, since the old one may be what went wrong.
    pub fn hand_over(&mut self, assignment: Assignment, remark: &str) {
        self.forget_conversation();
        let text = [assignment.text.as_str(), remark].join("\n\n").trim().to_owned();
        self.give(Assignment { reason: Reason::Recover, text, is_restored: false, ..assignment });
    }

    /// The commit that a finished agent continues from: `head` if that includes its work, else its own
    /// tip.
    pub fn continues_from(&self, head: &CommitId) -> CommitId {
        match &self.tip {
            Some(tip) if !self.accepted => tip.clone(),
            _ => head.clone(),
        }
    }

    /// Whether its last attempt worked on a merge, and so may have left conflict markers.
    pub fn was_merging(&self) -> bool {
        let has_merge = self.state.assignment().is_some_and(|assignment| assignment.merge.is_some());
        self.attempts.last().is_some_and(|last| {
            last.reason == Reason::Conflict || (last.reason == Reason::Recover && has_merge)
        })
    }

    /// Whether its last finished attempt was a resolution that Brain did not accept.
    pub fn had_resolution_refused(&self) -> bool {
        let last = self.attempts.iter().rev().find(|attempt| attempt.commit.is_some());
        last.is_some_and(|last| {
            last.reason == Reason::Conflict && last.commit.as_deref() != self.tip.as_deref()
        })
    }

    /// The last commit that its worktree was saved in.
    pub fn last_saved(&self) -> Option<&str> {
        self.attempts.iter().rev().find_map(|attempt| attempt.commit.as_deref())
    }

    /// The files that it changed, including in earlier runs whose work lands with this one.
    pub fn all_files(&self) -> impl Iterator<Item = &String> {
        let earlier = self.earlier.iter().filter(|work| work.is_carried).flat_map(|work| &work.files);
        self.files.iter().chain(earlier.filter(|file| !self.files.contains(*file)))
    }

    pub fn has_in_scope(&self, path: &str) -> bool {
        self.scope.iter().any(|resource| crate::coordination::claims::covers(resource, path))
    }
}
