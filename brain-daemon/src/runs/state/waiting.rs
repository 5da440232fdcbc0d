//! What in a run waits for a person, and the commands that settle it.
//!
//! An agent waits if it has a question, or says that it has not finished. Its peers go on and its
//! dependents do not start. Once nothing else can happen, the run pauses.

use super::plan_approval::PlanApproval;
use super::questions::{StoredQuestion, Subject};
use super::{AgentState, Assignment, Repair, Run, RunAgent, budget, prompt, review};
use brain_proto::ops::{AgentOutcome, Reason, ReviewReport, RunStatus, Waiting, WaitingKind};
use brain_proto::{Error, text};
use std::collections::BTreeMap;

const MAX_HEADLINE_BYTES: usize = 200;

impl Run {
    /// Whether this agent has stopped, and goes on only when a person acts.
    pub fn waits(&self, index: usize) -> bool {
        let member = &self.members[index];
        member.is_held() || (member.is_done() && (member.is_unfinished() || self.lacks_answer(index)))
    }

    /// Whether others may build on this agent's work, once that has passed the gate.
    pub fn is_finished(&self, index: usize) -> bool {
        self.members[index].is_done() && !self.waits(index)
    }

    /// Whether it has ended in a way that only a person can take further.
    pub fn has_ended_for_person(&self) -> bool {
        let has_error = self.ending.as_ref().is_some_and(|ending| ending.error.is_some());
        self.has_ended()
            && (self.status() == RunStatus::Paused || (self.status() == RunStatus::Passed && has_error))
    }
}

/// Holds back the repairs that would only spend tokens, and returns the rest. A blocked agent has said
/// that it cannot go on, and a partial one waits for a person whatever comes of the gate.
pub fn hold_repairs(
    run: &mut Run,
    mut repairs: BTreeMap<usize, (String, Repair)>,
    is_last_chance: bool,
) -> BTreeMap<usize, (String, Repair)> {
    let must_wait = |run: &Run, index: usize| {
        let member = &run.members[index];
        let cannot_repair =
            member.outcome() == Some(AgentOutcome::Blocked) || (is_last_chance && member.is_unfinished());
        member.is_done()
            && run.tournament.is_none()
            && (cannot_repair || run.is_asking(index) || (run.lands_as_is && run.sent_back.is_none()))
    };
    let held: Vec<_> = repairs.extract_if(.., |index, _| must_wait(run, *index)).collect();
    let Some(batch) = &mut run.batch else { return repairs };
    for (index, (text, repair)) in held {
        batch.members.insert(index);
        let member = &mut run.members[index];
        member.state = AgentState::Held(Assignment::new(Reason::Repair, &batch.commit, text));
        member.repairs.push(repair);
        member.accepted = false;
    }
    repairs
}

/// Ends the run if it waits for a person. The caller has found that nothing else can happen.
pub fn stop_for_person(run: &mut Run) -> bool {
    let is_held = run.members.iter().any(RunAgent::is_held);
    let items = for_agents_and_review(run);
    if !is_held && (items.is_empty() || run.lands_as_is) {
        return false;
    }
    let rest = (items.len() > 3).then(|| format!("and {} more", items.len() - 3));
    let causes =
        items.iter().take(3).map(|item| headline(run, item)).chain(rest).collect::<Vec<_>>().join(" · ");
    if run.tournament.is_some() {
        run.end(RunStatus::Failed, Some(Error::conflict(causes)));
    } else if items.is_empty() {
        run.end_resumable(RunStatus::Failed, Error::conflict("the work as it is fails the gate"));
    } else {
        run.stopped_for_person = true;
        run.end(RunStatus::Paused, Some(Error::conflict(causes).hint(hint(run, &items))));
    }
    true
}

/// For `resume`: the person has removed an obstacle, or wants the agents to go on. Questions stay open.
pub fn try_again(run: &mut Run) {
    if !run.stopped_for_person {
        return;
    }
    for index in 0..run.members.len() {
        if !run.waits(index) || run.lacks_answer(index) {
            continue;
        }
        let member = &mut run.members[index];
        let only_fails_the_gate = member.is_held() && member.task_outcome <= Some(AgentOutcome::Done);
        member.after_repair = None;
        member.repairs.pop_if(|repair| repair.result.is_none());
        // The gate may pass now, and if not it sends the repair again.
        member.state = AgentState::Done;
        if !only_fails_the_gate {
            member.clear_outcome();
            let commit = member.continues_from(&run.head);
            member.give(Assignment::new(Reason::Message, &commit, prompt::TRY_AGAIN));
        }
    }
}

/// Frees the agents whose repairs were held back only because the user had asked to land.
pub fn release_others(run: &mut Run) {
    for index in 0..run.members.len() {
        if run.members[index].is_held() && !run.members[index].is_unfinished() && !run.lacks_answer(index) {
            run.members[index].state = AgentState::Done;
        }
    }
}

/// Whether `land` can take the work as it is. It is gated first where it has not been.
pub fn can_land_as_is(run: &Run) -> bool {
    let has_stopped =
        |member: &RunAgent| member.accepted || matches!(member.state, AgentState::Done | AgentState::Waiting);
    run.stopped_for_person
        && run.plan_approval == PlanApproval::NotNeeded
        && run.members.iter().all(has_stopped)
}

/// Everything in the run that waits for a person now.
pub fn list(run: &Run) -> Vec<Waiting> {
    let is_landing = run.landing.is_some() || (run.lands_as_is && !run.has_ended());
    if run.tournament.is_some() || is_landing || run.status() == RunStatus::Cancelled {
        return Vec::new();
    }
    if let Some(held) = run.held() {
        let (text, command) = (held.why.clone(), held.command.clone());
        return vec![Waiting::new(WaitingKind::Paused, text, command)];
    }
    // The user has overruled these, and only the landing remains.
    let is_overruled = run.lands_as_is && run.status() == RunStatus::Passed;
    let mut items = if is_overruled { Vec::new() } else { for_agents_and_review(run) };
    if run.status() == RunStatus::Failed {
        items.retain(|item| item.kind == WaitingKind::Question);
    }
    let error = run.ending.as_ref().and_then(|ending| ending.error.as_ref());
    if let Some(error) = error.filter(|_| run.has_ended_for_person() && !run.stopped_for_person) {
        let is_spent = run.settings.budget.is_some_and(|limit| budget::is_spent(limit, run.spent()));
        let (kind, command) = match run.status() {
            RunStatus::Passed => (WaitingKind::Landing, format!("brainctl land {}", run.id)),
            _ if is_spent => (WaitingKind::Paused, format!("brainctl resume {} --budget AMOUNT", run.id)),
            _ => (WaitingKind::Paused, format!("brainctl resume {}", run.id)),
        };
        items.push(Waiting::new(kind, error.message.clone(), command));
    }
    items
}

fn for_agents_and_review(run: &Run) -> Vec<Waiting> {
    let open: Vec<&StoredQuestion> = run.questions.iter().filter(|stored| stored.is_open()).collect();
    let is_unfinished =
        |index: &usize| run.waits(*index) && !run.lacks_answer(*index) && run.members[*index].is_unfinished();
    let unfinished: Vec<&RunAgent> =
        (0..run.members.len()).filter(is_unfinished).map(|index| &run.members[index]).collect();
    let has_several = open.len() + unfinished.len() > 1;
    let answer = |text: &str, which: String| {
        format!("brainctl answer {} {text}{}", run.id, if has_several { which } else { String::new() })
    };
    let of_question = |stored: &&StoredQuestion| {
        let (question, is_plan) = (&stored.question, stored.subject == Subject::Plan);
        Waiting {
            kind: if is_plan { WaitingKind::Plan } else { WaitingKind::Question },
            agent: Some(question.agent.clone()),
            question: Some(question.id),
            text: question.text.clone(),
            command: answer(if is_plan { "yes" } else { "\"TEXT\"" }, format!(" --question {}", question.id)),
            takes_answer: true,
        }
    };
    let of_agent = |member: &&RunAgent| {
        let said = member.repair_obstacle().unwrap_or(&member.answer);
        let state = if member.outcome() == Some(AgentOutcome::Blocked) {
            "is blocked"
        } else {
            "did only part of its work"
        };
        Waiting {
            kind: WaitingKind::Unfinished,
            agent: Some(member.name.clone()),
            question: None,
            text: format!(
                "{} {state}: {}",
                member.name,
                if said.is_empty() { "it gave no reason" } else { said }
            ),
            command: answer(
                "\"TEXT\"",
                format!(" --agent {}", shlex::try_quote(&member.name).unwrap_or_default()),
            ),
            takes_answer: true,
        }
    };
    let of_review = review::objection(run).map(|review| of_review(run, review));
    open.iter().map(of_question).chain(unfinished.iter().map(of_agent)).chain(of_review).collect()
}

fn of_review(run: &Run, review: &ReviewReport) -> Waiting {
    let resume = format!("brainctl resume {}", run.id);
    let (text, command) = match (&review.failure, review.findings.len()) {
        (Some(failure), _) => (format!("the reviewer {failure}"), resume),
        (None, 0) => ("the reviewer did not approve, and named no finding".to_owned(), resume),
        (None, count) => {
            let findings: String = review.findings.iter().map(|it| format!("\n{}", it.describe())).collect();
            let text = format!("the review left {} open{findings}", text::count(count, "finding"));
            (text, format!("brainctl answer {} \"TEXT\"", run.id))
        }
    };
    let takes_answer = review.failure.is_none() && !review.findings.is_empty();
    Waiting { takes_answer, ..Waiting::new(WaitingKind::Review, text, command) }
}

fn headline(run: &Run, item: &Waiting) -> String {
    let is_command =
        |member: &RunAgent| Some(&member.name) == item.agent.as_ref() && !member.runner.is_supported();
    match (item.kind, item.text.split_once(": ")) {
        (WaitingKind::Plan, _) => "its plan waits for your approval".to_owned(),
        (WaitingKind::Question, _) => {
            format!(
                "{} asks: {}",
                item.agent.as_deref().unwrap_or_default(),
                text::headline(&item.text, MAX_HEADLINE_BYTES)
            )
        }
        // A command's answer is all its output, which ends with the reason.
        (WaitingKind::Unfinished, Some((state, said))) if run.members.iter().any(is_command) => {
            format!("{state}: {}", text::clip(said.lines().last().unwrap_or_default(), MAX_HEADLINE_BYTES))
        }
        _ => text::headline(&item.text, MAX_HEADLINE_BYTES),
    }
}

fn hint(run: &Run, items: &[Waiting]) -> String {
    let (id, first) = (&run.id, &items[0]);
    let mut ways = vec![match first.kind {
        WaitingKind::Plan => {
            let replan = if run.has_planner { " Other words go to the planner." } else { "" };
            return format!("`{}` starts it, and `no` cancels the run.{replan}", first.command);
        }
        WaitingKind::Question => return format!("`{}` answers it, and the run goes on.", first.command),
        WaitingKind::Review if first.command.contains(" resume ") => {
            format!("`{}` reviews it again.", first.command)
        }
        _ => format!("`{}` says how to go on, and `brainctl resume {id}` tries again.", first.command),
    }];
    ways.extend(
        run.members
            .iter()
            .filter(|member| member.is_unfinished() || member.is_reviewer)
            .find_map(|it| it.hint.clone()),
    );
    if run.members.iter().all(|member| !member.is_held()) && run.has_changes() {
        ways.push(format!("`brainctl land {id}` takes the work as it is."));
    }
    ways.join(" ")
}

/// Names the agents that had a task and changed nothing.
pub fn idle_note(run: &Run) -> Option<String> {
    let is_idle = |index: &usize| {
        let member = &run.members[*index];
        // In a shared folder, files are attributed only at the gate.
        let has_changed =
            !member.files.is_empty() || (!member.accepted && !member.changed_meanwhile.is_empty());
        let had_task = member.attempts.iter().any(|attempt| attempt.reason == Reason::Task);
        had_task && member.is_done() && !member.read_only && !has_changed && !run.is_asking(*index)
    };
    let idle = run.names((0..run.members.len()).filter(is_idle));
    (!idle.is_empty()).then(|| format!("{} had a task and changed nothing.", text::list(idle, 20)))
}

/// What to say of a result that landed only because the user asked.
pub fn notes_on_landing(run: &Run) -> Vec<String> {
    let name = |those: &dyn Fn(usize) -> bool, what: &str| {
        let names = run.names((0..run.members.len()).filter(|index| those(*index)));
        (!names.is_empty()).then(|| format!("{what}: {}.", text::list(names, 20)))
    };
    let never_started = |index: usize| run.members[index].state == AgentState::Waiting && !run.is_salvaged();
    let notes = [
        name(
            &|index| run.members[index].is_done() && run.waits(index),
            "It landed though these had not finished",
        ),
        name(&never_started, "These never started, and `--continue` with `--agents` can start them"),
        review::note_on_landing(run).map(str::to_owned),
    ];
    notes.into_iter().flatten().collect()
}
