//! Decides what a run does next. Intents depend only on the state, and are repeated until their result
//! is recorded, so recovering from a crash is just another step.

use super::{AgentState, Assignment, Batch, Goal, Run, RunAgent, RunStage, budget};
use super::{plan_approval, questions, review, send_back, waiting};
use brain_proto::ops::{Attempt, Reason, RunStatus};
use brain_proto::{Error, Timestamp, text};
use std::collections::BTreeSet;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Intent {
    /// Start or adopt this agent's current attempt, and save its work when it ends.
    Work(usize),
    /// Turn the planner's answer into agents.
    AdoptPlan,
    /// Merge the batch and gate it.
    Integrate,
    /// Read the reviewer's verdict, and find the author of each finding.
    ReadReview,
    Salvage,
    Land,
    /// Keep the work, and free everything else.
    Finish,
}

pub fn step(run: &mut Run, now: Timestamp) -> Vec<Intent> {
    let mut intents = Vec::new();
    if run.ending.is_none() {
        intents.extend(match run.stage {
            _ if run.is_landing => Some(Intent::Land),
            RunStage::Working | RunStage::Gating => advance(run, now),
            RunStage::Queued => None,
            RunStage::Salvaging => Some(Intent::Salvage),
            RunStage::Salvaged => Some(Intent::Land),
        });
    }
    intents.extend((0..run.members.len()).filter(|index| run.members[*index].is_running()).map(Intent::Work));
    if run.ending.is_some() && intents.is_empty() {
        intents.push(Intent::Finish);
    }
    intents
}

/// The next time at which a queued or paused agent becomes due.
pub fn next_wakeup(run: &Run, now: Timestamp) -> Option<Timestamp> {
    let due = |member: &RunAgent| match member.state {
        AgentState::Queued(_, at) | AgentState::Paused(_, at) if at > now => Some(at),
        _ => None,
    };
    run.members.iter().filter_map(due).min()
}

fn advance(run: &mut Run, now: Timestamp) -> Option<Intent> {
    let failed: Vec<usize> = (0..run.members.len())
        .filter(|index| matches!(run.members[*index].state, AgentState::Failed(_)))
        .filter(|index| !run.members[*index].is_reviewer)
        .collect();
    if run.has_planner
        && run.plan.is_none()
        && !run.members[0].is_busy()
        && !run.members[0].attempts.is_empty()
    {
        return Some(Intent::AdoptPlan);
    }
    if run.goal == Goal::Plan && run.plan.is_some() {
        run.end(RunStatus::Passed, None);
        return None;
    }
    if plan_approval::pause_to_ask(run, now) {
        return None;
    }
    send_back::adopt_resolution(run);
    if !run.has_passed() {
        send_back::stop_sharing_gate(run);
    }
    if !run.lands_as_is {
        questions::deliver_answers(run);
        if failed.is_empty() {
            queue_ready(run, now);
        }
        review::start_if_due(run);
    }
    let is_busy = run.members.iter().any(RunAgent::is_busy);
    if is_busy && budget::pause_if_spent(run) {
        return None;
    }
    start_queued(run, now);

    if run.stage == RunStage::Gating {
        return Some(Intent::Integrate);
    }
    if run.reviews.reading.is_some() {
        return (!is_busy).then_some(Intent::ReadReview);
    }
    if !failed.is_empty() {
        if !is_busy {
            let causes = failed
                .iter()
                .map(|index| &run.members[*index])
                .map(|member| format!("{} {}", member.name, member.note.as_deref().unwrap_or("failed")));
            let hint = failed.iter().find_map(|index| run.members[*index].hint.clone());
            let hint = hint.unwrap_or_else(|| format!("See `brainctl logs {}`.", run.id));
            let error = Error::conflict(text::list(causes, 3)).hint(hint);
            run.end_resumable(RunStatus::Failed, error);
        }
        return None;
    }
    if let Some(members) = ready_for_gate(run) {
        let first = Batch { commit: run.head.clone(), rounds: send_back::rounds(run), ..Batch::default() };
        let batch = run.batch.get_or_insert(first);
        batch.members.extend(members);
        run.stage = RunStage::Gating;
        return Some(Intent::Integrate);
    }
    if !is_busy && !waiting::stop_for_person(run) && run.has_passed() {
        if run.goal == Goal::Land {
            run.is_landing = true;
            return Some(Intent::Land);
        }
        run.end(RunStatus::Passed, run.unaccepted_check_changes());
    }
    None
}

fn current_phase(run: &Run) -> Option<usize> {
    let open = (0..run.members.len()).filter(|index| !run.members[*index].accepted || run.waits(*index));
    open.map(|index| run.members[index].phase).min()
}

fn queue_ready(run: &mut Run, now: Timestamp) {
    let phase = current_phase(run);
    let in_batch =
        |run: &Run, index: usize| run.batch.as_ref().is_some_and(|batch| batch.members.contains(&index));
    for index in 0..run.members.len() {
        let member = &run.members[index];
        let previous_finished =
            member.previous_in_phase.is_none_or(|before| run.is_finished(before) && !in_batch(run, before));
        if member.state == AgentState::Waiting
            && Some(member.phase) == phase
            && previous_finished
            && member.depends_on.iter().all(|parent| run.members[*parent].accepted && !run.waits(*parent))
        {
            let ungated = member
                .previous_in_phase
                .map(|before| &run.members[before])
                .filter(|before| !before.accepted)
                .and_then(|before| before.tip.as_ref());
            let assignment = Assignment::new(Reason::Task, ungated.unwrap_or(&run.head), "");
            run.members[index].state = AgentState::Queued(assignment, now.plus_seconds(member.delay.into()));
        }
    }
}

fn start_queued(run: &mut Run, now: Timestamp) {
    let running = run.members.iter().filter(|member| member.is_running()).count();
    let mut free_slots = run.settings.max_parallel.unwrap_or(usize::MAX).saturating_sub(running);
    for member in &mut run.members {
        let (AgentState::Queued(assignment, due) | AgentState::Paused(assignment, due)) = &member.state
        else {
            continue;
        };
        if *due <= now && free_slots > 0 {
            free_slots -= 1;
            member.attempts.push(Attempt {
                reason: assignment.reason,
                started_at: now,
                ended_at: None,
                commit: None,
            });
            member.state = AgentState::Running(assignment.clone());
            member.note = None;
            member.hint = None;
        }
    }
}

/// The agents to gate now: a batch whose repairs have finished, a whole phase, or the dependencies of
/// an agent that is waiting for nothing else.
fn ready_for_gate(run: &Run) -> Option<BTreeSet<usize>> {
    // An agent that waits for an answer is in the middle of its work, as a busy one is.
    let is_midway = |index: usize| {
        let member = &run.members[index];
        member.is_busy() || member.is_held() || (run.is_asking(index) && !run.lands_as_is)
    };
    let is_ungated =
        |index: &usize| run.members[*index].is_done() && !run.members[*index].accepted && !is_midway(*index);
    let waiting = run.members.iter().filter(|member| member.state == AgentState::Waiting);
    let held_up = waiting.filter(|member| member.depends_on.iter().all(|parent| run.is_finished(*parent)));
    let awaited: BTreeSet<usize> =
        held_up.flat_map(|member| member.depends_on.iter().copied().filter(is_ungated)).collect();
    // Unfinished work is gated last, so that it neither holds up others nor becomes their start.
    let goes_around_unfinished = run.batch.is_none()
        && !run.settings.shared
        && !run.lands_as_is
        && !awaited.is_empty()
        && run.members.iter().any(RunAgent::is_unfinished);
    let all_idle = !(0..run.members.len()).any(is_midway);
    let mut members: BTreeSet<usize> = if all_idle && !goes_around_unfinished {
        (0..run.members.len()).filter(is_ungated).collect()
    } else if run.settings.shared {
        // A check would see the others' half-made edits.
        return None;
    } else if let Some(batch) = &run.batch {
        batch.members.iter().all(is_ungated).then(|| batch.members.clone())?
    } else {
        awaited
    };
    // In a serial phase each commit includes its predecessors', so gate them together.
    for index in (0..run.members.len()).rev() {
        if members.contains(&index) {
            members.extend(run.members[index].previous_in_phase.filter(is_ungated));
        }
    }
    Some(members).filter(|members| !members.is_empty())
}

#[cfg(test)]
mod tests {
    use super::Intent::*;
    use super::*;
    use crate::runs::state::{integration, members};
    use brain_proto::ops::Budget;
    use serde_json::json;

    const NOW: Timestamp = Timestamp(1000);

    fn finish(run: &mut Run, index: usize) {
        run.members[index].state = AgentState::Done;
        run.members[index].tip = Some(format!("tip-{index}").into());
    }

    #[test]
    fn a_phase_is_gated_whole_before_the_next_begins() {
        let mut run = members::scripted(json!({ "phases": [{ "agents": [{ "name": "a" }, { "name": "b" }] }, { "agents": [{ "name": "c" }] }] })).unwrap();
        assert_eq!(step(&mut run, NOW), [Work(0), Work(1)]);
        finish(&mut run, 0);
        assert_eq!(step(&mut run, NOW), [Work(1)]);
        finish(&mut run, 1);
        assert_eq!(step(&mut run, NOW), [Integrate]);
        integration::accept(&mut run);
        assert_eq!(step(&mut run, NOW), [Work(2)]);
        finish(&mut run, 2);
        assert_eq!(step(&mut run, NOW), [Integrate]);
        integration::accept(&mut run);
        assert_eq!(step(&mut run, NOW), [Land]);
    }

    #[test]
    fn a_child_starts_once_its_parent_has_passed_while_others_still_work() {
        let mut run = members::scripted(
            json!({ "agents": [{ "name": "a" }, { "name": "slow" }, { "name": "c", "depends_on": ["a"] }] }),
        )
        .unwrap();
        assert_eq!(step(&mut run, NOW), [Work(0), Work(1)]);
        finish(&mut run, 0);
        assert_eq!(step(&mut run, NOW), [Integrate, Work(1)]);
        assert_eq!(run.batch.as_ref().unwrap().members, [0].into());
        integration::accept(&mut run);
        assert_eq!(step(&mut run, NOW), [Work(1), Work(2)]);
    }

    #[test]
    fn in_a_serial_phase_each_starts_on_the_work_before() {
        let mut run = members::scripted(
            json!({ "phases": [{ "parallel": false, "agents": [{ "name": "a" }, { "name": "b" }] }] }),
        )
        .unwrap();
        assert_eq!(step(&mut run, NOW), [Work(0)]);
        finish(&mut run, 0);
        assert_eq!(step(&mut run, NOW), [Work(1)]);
        assert_eq!(
            run.members[1].state,
            AgentState::Running(Assignment::new(Reason::Task, &"tip-0".into(), ""))
        );
    }

    #[test]
    fn a_spent_budget_pauses_only_while_there_is_more_to_spend_on() {
        let mut run = members::scripted(json!({ "agents": [{ "name": "a" }, { "name": "b" }] })).unwrap();
        run.settings.budget = Some(Budget::Tokens(10));
        run.settings.max_parallel = Some(1);
        assert_eq!(step(&mut run, NOW), [Work(0)]);
        run.members[0].usage_finished.tokens = Some(10);
        finish(&mut run, 0);
        let mut all_done = run.clone();
        assert_eq!(step(&mut run, NOW), [Finish]);
        assert_eq!(run.ending.unwrap().status, RunStatus::Paused);
        finish(&mut all_done, 1);
        assert_eq!(step(&mut all_done, NOW), [Integrate]);
    }
}
