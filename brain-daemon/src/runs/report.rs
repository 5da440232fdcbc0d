//! Builds a run's report and summary, for `show` and `runs`.

use super::state::{AgentState, Goal, Run, plan_approval, review, waiting};
use super::store;
use crate::agents::{self, Presence};
use crate::coordination::contracts;
use crate::forge::Record;
use crate::handler::{Caller, Read};
use crate::memory;
use crate::store::View;
use brain_proto::ops::{
    AgentOutcome, AgentReport, MemberStatus, RunReport, RunStatus, RunSummary, SandboxKind, WaitingKind,
};
use brain_proto::ops::{ListRuns, ShowRun};
use brain_proto::{Error, Result, Timestamp, text};

impl Read for ListRuns {
    fn run(self, view: &View, caller: &Caller) -> Result<Vec<RunSummary>> {
        let room = if self.all_rooms { None } else { Some(&caller.room) };
        Ok(store::list(view, room, self.limit.unwrap_or(50).min(1000))?.iter().map(summary).collect())
    }
}

impl Read for ShowRun {
    fn run(self, view: &View, caller: &Caller) -> Result<RunReport> {
        report(view, &store::find(view, &caller.room, &self.run)?)
    }
}

pub fn report(view: &View, run: &Run) -> Result<RunReport> {
    let agent =
        |index: usize| Ok(agent(run, index, agents::presence(view, &run.members[index].id)?, view.now));
    let agents = workers(run).map(agent).collect::<Result<Vec<_>>>()?;
    let planner = run.has_planner.then(|| agent(0)).transpose()?;
    let ids: Vec<String> = run.members.iter().map(|member| member.id.to_string()).collect();
    let held = run.held().map(|held| {
        Error::conflict(format!("it {}", held.why)).hint(format!("Run `{}` first.", held.command))
    });
    let error = run.ending.as_ref().and_then(|ending| ending.error.clone()).or(held);
    let status = run.status();
    let is_sandboxed = run.members.iter().any(|member| run.settings.sandboxes(&member.runner));
    let pull_request = super::pull_request::record_in(view, run)?;
    let mut waiting_for = if run.is_set_aside { Vec::new() } else { waiting::list(run) };
    waiting_for.extend(pull_request.as_ref().filter(|_| run.landing.is_some()).and_then(Record::waiting));
    Ok(RunReport {
        id: run.id.to_string(),
        status,
        verified: is_verified(run),
        landed: run.has_landed_in_checkout(),
        pull_request: pull_request.as_ref().map(Record::report),
        branch: run.branch(),
        agents,
        gates: run.gates.clone(),
        task: text::clip(&run.task, 2000),
        room: run.room.to_string(),
        stage: run.shown_stage(),
        needs_person: needs_person(run),
        queued: run.is_unstarted() && !run.has_ended(),
        waiting_for,
        questions: run.questions.iter().map(|stored| stored.question.clone()).collect(),
        messages: run.messages.clone(),
        reviews: run.reviews.reports.clone(),
        reason: error.as_ref().map(|error| error.message.clone()),
        hint: error.and_then(|error| error.hint),
        resumes_at: run.resumes_at(),
        commit: run
            .landing
            .as_ref()
            .filter(|landing| landing.committed && run.pull_request.is_none())
            .map(|landing| landing.after.to_string()),
        notes: run.notes.clone(),
        sandbox: if is_sandboxed { run.settings.sandbox_kind() } else { SandboxKind::None },
        auto_merged: crate::merging::paths(&run.auto_merged),
        changed_tests: run.weakening.changed_tests.clone(),
        new_tests: run.test_evidence.names(brain_proto::ops::NewTestOutcome::FailsWithout),
        test_evidence: run.test_evidence.clone(),
        changed_checks: run.weakening.changed_checks.clone(),
        files: run.files.clone(),
        contracts: contracts::count(view, &run.room, run.scope())?,
        memories: memory::count_written_by(view, &ids)?,
        tokens: run.spent().tokens,
        cost_usd: run.spent().cost_usd,
        started_at: run.started_at,
        ended_at: run.ended_at,
        planner,
        reviewer: review::reviewer(run).map(agent).transpose()?,
        proposed_plan: plan_approval::proposed(run),
        plan: if run.goal == Goal::Plan { run.plan.clone() } else { None },
    })
}

pub fn summary(run: &Run) -> RunSummary {
    RunSummary {
        id: run.id.to_string(),
        status: run.status(),
        verified: is_verified(run),
        landed: run.has_landed_in_checkout(),
        pushed: run.landing.is_some() && run.pull_request.is_some(),
        dry_run: run.goal == Goal::Plan,
        queued: run.is_unstarted() && !run.has_ended(),
        needs_person: needs_person(run) && !run.is_set_aside,
        waiting_for: if run.is_set_aside { Vec::new() } else { waiting::list(run) },
        message: run.messages.last().cloned(),
        reason: run
            .ending
            .as_ref()
            .and_then(|ending| Some(text::headline(&ending.error.as_ref()?.message, 200))),
        agents: workers(run).count(),
        task: run.title(),
        room: run.room.to_string(),
        cost_usd: run.spent().cost_usd,
        started_at: run.started_at,
    }
}

/// The agents that the report lists under `agents`.
fn workers(run: &Run) -> impl Iterator<Item = usize> {
    let is_listed = |index: &usize| !run.members[*index].is_resting() && !run.members[*index].is_reviewer;
    (usize::from(run.has_planner)..run.members.len()).filter(is_listed)
}

fn needs_person(run: &Run) -> bool {
    let asks = || {
        waiting::list(run)
            .iter()
            .any(|item| matches!(item.kind, WaitingKind::Question | WaitingKind::Unfinished))
    };
    run.has_ended_for_person() || run.held().is_some() || (!run.has_ended() && asks())
}

/// A gate that passed for an earlier phase says nothing about the final tree.
fn is_verified(run: &Run) -> bool {
    run.verified
        && run.has_ended()
        && (run.status() == RunStatus::Passed || run.is_salvaged() || is_final_but_held(run))
}

/// All its work has passed, and only an agent's word or the review keeps it from landing.
fn is_final_but_held(run: &Run) -> bool {
    run.status() == RunStatus::Paused
        && run.has_passed()
        && !run.gate_changed
        && run.unaccepted_check_changes().is_none()
        && (run.stopped_for_person || run.reviews.reading.is_some())
}

fn agent(run: &Run, index: usize, presence: Option<Presence>, now: Timestamp) -> AgentReport {
    let (member, is_asking) = (&run.members[index], run.is_asking(index) && run.landing.is_none());
    let presence = presence.filter(|presence| member.is_running() && !presence.gone);
    let status = match (&member.state, run.has_ended().then(|| run.status())) {
        (AgentState::Done | AgentState::Held(_), None | Some(RunStatus::Paused)) if is_asking => {
            MemberStatus::Paused
        }
        (AgentState::Done | AgentState::Held(_), _) => MemberStatus::Done,
        (AgentState::Waiting, _) if run.landing.is_some() => MemberStatus::Skipped,
        (AgentState::Failed(_), _) | (AgentState::Running(_), Some(_)) => MemberStatus::Failed,
        (AgentState::Waiting, None | Some(RunStatus::Paused | RunStatus::Passed)) => MemberStatus::Waiting,
        (AgentState::Waiting, Some(_)) => MemberStatus::Skipped,
        (AgentState::Paused(..), None) | (_, Some(RunStatus::Paused)) => MemberStatus::Paused,
        (_, Some(_)) => MemberStatus::Cancelled,
        (AgentState::Running(_), None) if presence.is_some() => MemberStatus::Working,
        (AgentState::Running(_) | AgentState::Queued(..), None) => MemberStatus::Queued,
    };
    let spent = member.usage_finished + member.usage_current;
    AgentReport {
        name: member.name.clone(),
        address: (run.member_named(&member.name).ok() != Some(index)).then(|| member.name_with_phase()),
        status,
        starts: member.attempts.len(),
        files: member.files.iter().cloned().collect(),
        tokens: spent.tokens,
        cost_usd: spent.cost_usd,
        cli: member.runner.name().to_owned(),
        model: member.model.clone(),
        phase: run.phases[member.phase].0.clone(),
        depends_on: run.names(member.depends_on.iter().copied().chain(member.previous_in_phase)),
        stale: presence
            .as_ref()
            .is_some_and(|presence| now.seconds_since(presence.last_seen) > agents::STALE_SECONDS),
        progress: (member
            .progress
            .clone()
            .filter(|note| note.starts_with(brain_proto::ops::WAITING_FOR_POD)))
        .or(presence.and_then(|presence| presence.progress))
        .or_else(|| member.progress.clone())
        .or_else(|| member.note.clone()),
        attempts: member.attempts.clone(),
        outcome: member.outcome().filter(|outcome| *outcome != AgentOutcome::Done || !is_asking),
        answer: match member.repair_obstacle() {
            Some(obstacle) if obstacle != member.answer => {
                format!("{}\n\nAfter its last repair: {obstacle}", member.answer)
            }
            _ => member.answer.clone(),
        },
    }
}
