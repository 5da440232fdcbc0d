//! Applies a finished attempt's result to the run.

use super::closing::{self, Closing};
use super::{AgentState, Assignment, Delta, Run, RunAgent, RunStage, RunnerRequest, blocked, commit_message};
use brain_git::{CommitId, FileChange};
use brain_process::End;
use brain_proto::ops::{AgentOutcome, Reason};
use brain_proto::{Error, Result, Timestamp, text};
use brain_runners::{Cause, Outcome, Progress};

const MAX_MESSAGE_STARTS: u32 = 5;
const MAX_LOST_PODS: u32 = 3;
const MAX_RESPAWNS: u32 = 3;

#[derive(Debug)]
pub struct AttemptResult {
    pub end: End,
    pub outcome: Outcome,
    pub progress: Progress,
    /// The commit that holds the worktree as the agent left it.
    pub saved: CommitId,
    /// The base of its changes: the assignment's, plus any peer's work that it synced.
    pub from: CommitId,
    pub changes: Vec<FileChange>,
    pub resolution: Resolution,
    /// Its CLI's hooks and MCP settings that changed although it was sandboxed.
    pub changed_settings: Vec<std::path::PathBuf>,
    /// If its pod was lost: how, and how old the last copy of its work was.
    pub lost_pod: Option<String>,
}

/// What is amiss with its resolution of a conflict, if it had one.
#[derive(Debug, Default)]
pub struct Resolution {
    /// Conflicted files in which markers remain.
    pub unresolved: Vec<String>,
    /// Files that had merged cleanly, and that have lost a side's change. Aborting the merge does that.
    pub undone: Vec<String>,
    /// Files in which it chose to keep one side and drop the other.
    pub one_sided: Vec<String>,
}

pub fn record(run: &mut Run, index: usize, finished: AttemptResult, now: Timestamp) {
    for path in &finished.changed_settings {
        run.note(format!(
            "{} changed while {} worked, and the sandbox could not protect it. Your own sessions obey it, so review it.",
            path.display(),
            run.members[index].name
        ));
    }
    let (shared, is_entry) = (run.settings.shared, run.tournament.is_some());
    let member = &mut run.members[index];
    let AgentState::Running(mut assignment) = std::mem::replace(&mut member.state, AgentState::Done) else {
        return;
    };
    if let Some(attempt) = member.attempts.last_mut() {
        attempt.ended_at = Some(now);
        attempt.commit = Some(finished.saved.to_string());
    }
    let usage = finished.progress.usage;
    member.usage_current = usage;
    member.close_progress();
    member.conversation = finished.progress.conversation.clone().or(member.conversation.take());
    if shared {
        let relative = |path: &std::path::PathBuf| {
            path.strip_prefix(&run.origin.folder)
                .unwrap_or(path)
                .to_string_lossy()
                .trim_start_matches("./")
                .to_owned()
        };
        member.seen_editing.extend(finished.progress.edited.iter().map(relative));
        member.changed_meanwhile.extend(finished.changes.iter().map(|change| change.path.clone()));
    } else {
        assignment.from = finished.from.clone();
        if assignment.merge.is_none() && !member.read_only {
            member.files.extend(finished.changes.iter().map(|change| change.path.clone()));
        }
    }

    let unfinished = assignment.clone().continuing_from(&finished.saved);
    if let Some(text) = member.replacement.take() {
        return member.hand_over(unfinished, &text);
    }
    match (&finished.end, &finished.outcome) {
        (End::Stopped, _) if !finished.progress.is_stalled => member.give(unfinished),
        (End::TimedOut, _) => {
            let why = format!("timed out after {} (--timeout)", run.settings.timeout);
            fail(run, index, unfinished, why);
        }
        // The run pauses in its next step, unless the budget was raised meanwhile.
        (_, Outcome::Blocked { cause: Cause::Budget, .. }) => member.give(unfinished),
        (_, Outcome::Blocked { cause, message, hint, until }) => match cause {
            Cause::RateLimit | Cause::Outage => {
                blocked::pause(run, index, unfinished, *cause, message, *until, now)
            }
            Cause::Refusal | Cause::Moderation if !member.read_only && !is_entry => {
                let closing = blocked::refused(member, *cause, message, hint.clone());
                finish(run, index, assignment, finished, closing, now);
            }
            _ => blocked::give_up(run, index, unfinished, *cause, message, hint.clone()),
        },
        (End::Lost, _) if let Some(how) = &finished.lost_pod => replace_pod(run, index, unfinished, how),
        (End::Lost, _) => replace(run, index, unfinished, &End::Lost.to_string()),
        (_, Outcome::Crashed(why)) => replace(run, index, unfinished, why),
        (_, Outcome::Refused(why)) if finished.changes.is_empty() && !member.read_only => {
            fail(run, index, unfinished, format!("was not allowed to edit: {why}"))
        }
        (_, outcome) => {
            if let Outcome::Refused(why) = outcome {
                run.note(format!("{} was denied something: {why}", run.members[index].name));
            }
            let closing = closing::read(&finished.progress.answer, &run.members[index].runner);
            finish(run, index, assignment, finished, closing, now);
        }
    }
}

fn finish(
    run: &mut Run,
    index: usize,
    assignment: Assignment,
    finished: AttemptResult,
    closing: Closing,
    now: Timestamp,
) {
    let is_asking = run.is_asking(index);
    let member = &mut run.members[index];
    member.limit_pauses = 0;
    if member.read_only {
        member.answer = finished.progress.answer;
        member.accepted = true;
        return;
    }
    let (name, summary) = (member.name.clone(), closing.summary.clone());
    let has_misplaced_outcome = closing.has_misplaced_outcome;
    record_closing(member, &assignment, closing, !finished.changes.is_empty());
    if has_misplaced_outcome {
        run.note(format!(
            "{name} wrote an outcome other than `done`, but not as its last line, so that does not count."
        ));
    }
    if assignment.reason == Reason::Repair {
        run.note_fix(&name, &finished.changes, &summary);
    }
    let Resolution { unresolved, undone, one_sided } = &finished.resolution;
    if !one_sided.is_empty() {
        run.note(format!(
            "{name} resolved the conflict in {} by dropping one side's change. Check that this is right.",
            text::list(one_sided, 10)
        ));
    }
    if !unresolved.is_empty() || !undone.is_empty() {
        if is_asking || run.members[index].repair_obstacle().is_some() {
            run.members[index].state = AgentState::Held(assignment);
            return;
        }
        // The tip is left unchanged, so the merge conflicts again and counts towards the retry limit.
        let what = match &unresolved[..] {
            [] => format!("undid changes that had merged cleanly in {}", text::list(undone, 10)),
            _ => format!("left conflict markers in {}", text::list(unresolved, 10)),
        };
        return run.note(format!("{name} {what}, so its resolution was refused."));
    }
    let member = &mut run.members[index];
    if is_asking && assignment.reason == Reason::Repair {
        member.state = AgentState::Held(Assignment::new(Reason::Repair, &finished.saved, assignment.text));
    }
    member.tip = Some(finished.saved.clone());
    member.close_repair(&assignment.from, &finished.saved, &summary);
    if !run.settings.shared && !finished.changes.is_empty() {
        member.deltas.push(Delta {
            from: finished.from,
            to: finished.saved,
            changes: finished.changes,
            resolves: assignment.merge.is_some(),
            at: now,
        });
    }
}

fn record_closing(member: &mut RunAgent, assignment: &Assignment, closing: Closing, has_changes: bool) {
    let is_repair = assignment.merge.is_some()
        || matches!(assignment.reason, Reason::Repair | Reason::Conflict)
        // It took over a repair from a conversation that crashed.
        || (assignment.reason == Reason::Recover && member.repairs.last().is_some_and(|it| it.result.is_none()));
    if let Some(message) = &closing.commit_message {
        if std::mem::take(&mut member.must_reword) {
            member.commit_messages = vec![message.clone()];
            member.has_reworded = true;
        } else if has_changes && !is_repair {
            // A repair is part of the same change, and no news to a reader of the log.
            commit_message::add(&mut member.commit_messages, message);
        }
    }
    if is_repair {
        if member.answer.is_empty() {
            member.answer = closing.summary.clone();
        }
        member.task_outcome.get_or_insert(AgentOutcome::Done);
        member.after_repair = Some(closing);
    } else if closing.outcome.is_some() || !member.is_unfinished() {
        // Silence after a peer's message must not take back `blocked`.
        member.task_outcome = Some(closing.outcome.unwrap_or(AgentOutcome::Done));
        member.answer = closing.summary;
        member.after_repair = None;
    }
}

/// Marks an agent as failed. `why` must read as a sentence when it follows the agent's name.
pub fn fail(run: &mut Run, index: usize, assignment: Assignment, why: String) {
    let member = &mut run.members[index];
    member.state = AgentState::Failed(assignment);
    member.note = Some(text::clip(&why, 600));
}

/// Ends an attempt that Brain itself could not start, supervise or save. `why` is as for [`fail`].
pub fn abandon(run: &mut Run, index: usize, has_started: bool, why: String) {
    let member = &mut run.members[index];
    let AgentState::Running(assignment) = member.state.clone() else { return };
    member.close_progress();
    if !has_started {
        member.attempts.pop();
        if run.ending.is_some() {
            // The run was stopped before this attempt began, which is not the agent's failure.
            return member.give(assignment);
        }
    }
    fail(run, index, assignment, why);
}

fn replace(run: &mut Run, index: usize, assignment: Assignment, why: &str) {
    let member = &mut run.members[index];
    if member.is_reviewer {
        return fail(run, index, assignment, format!("crashed: {why}"));
    }
    member.crashes += 1;
    member.hand_over(assignment.clone(), "");
    if member.crashes > 1 {
        return fail(
            run,
            index,
            Assignment { reason: Reason::Recover, is_restored: false, ..assignment },
            format!("crashed twice: {why}"),
        );
    }
    run.note(format!("{} crashed and was replaced: {why}", run.members[index].name));
}

/// A lost pod is not the agent's fault, so it does not count as a crash, and the conversation goes on.
fn replace_pod(run: &mut Run, index: usize, mut assignment: Assignment, how: &str) {
    let member = &mut run.members[index];
    member.lost_pods += 1;
    if member.is_reviewer {
        member.forget_conversation();
    } else {
        assignment.reason = Reason::Recover;
        assignment.is_restored = member.conversation.is_some();
    }
    if member.lost_pods > MAX_LOST_PODS {
        let why = format!("lost {} pods; the last time, {how}", member.lost_pods);
        return fail(run, index, assignment, why);
    }
    member.give(assignment);
    run.note(format!("{} was replaced, because {how}.", run.members[index].name));
}

/// Replaces an agent with a new conversation. If it is running, the caller must then stop it.
pub fn replace_on_request(
    run: &mut Run,
    index: usize,
    text: String,
    model: Option<String>,
    is_capped: bool,
) -> Result<()> {
    let (at_gate, head) = (is_at_gate(run, index), run.head.clone());
    let member = &mut run.members[index];
    if member.is_reviewer {
        return Err(Error::invalid("the reviewer cannot be replaced")
            .hint("`resume` with --review-with chooses another."));
    }
    if is_capped && member.respawns >= MAX_RESPAWNS {
        return Err(Error::forbidden(format!("`{}` has been replaced {MAX_RESPAWNS} times", member.name))
            .hint("Tell the user by `dm`."));
    }
    member.respawns += 1;
    if model.is_some() {
        member.requested = Some(RunnerRequest { model: model.clone(), ..member.runner_request() });
        member.model = model;
    }
    match member.state.clone() {
        AgentState::Waiting => return Err(Error::conflict(format!("`{}` has not started yet", member.name))),
        AgentState::Done if at_gate => {
            return Err(Error::conflict(format!("the work of `{}` is at the gate", member.name))
                .hint("Try again when that is over."));
        }
        AgentState::Running(_) => member.replacement = Some(text),
        AgentState::Done => {
            member.hand_over(Assignment::new(Reason::Recover, &member.continues_from(&head), ""), &text)
        }
        AgentState::Queued(assignment, _)
        | AgentState::Paused(assignment, _)
        | AgentState::Held(assignment)
        | AgentState::Failed(assignment) => member.hand_over(assignment, &text),
    }
    member.clear_outcome();
    Ok(())
}

/// Whether its work is being checked or reviewed, and so must not change.
pub fn is_at_gate(run: &Run, index: usize) -> bool {
    let is_in_batch = run.batch.as_ref().is_some_and(|batch| batch.members.contains(&index));
    run.reviews.reading.is_some() || (run.stage == RunStage::Gating && (run.settings.shared || is_in_batch))
}

/// Whether a message would restart this agent now.
pub fn wakes_for_messages(run: &Run, index: usize) -> bool {
    let member = &run.members[index];
    let at_gate = is_at_gate(run, index);
    // Agents with the same name share a mailbox, and only the latest reads it.
    let superseded = || {
        run.members[index + 1..]
            .iter()
            .any(|later| later.id == member.id && later.state != AgentState::Waiting)
    };
    let may_start = run.ending.is_none()
        && matches!(run.stage, RunStage::Working | RunStage::Gating)
        && run.tournament.is_none()
        && !run.is_landing
        && !run.lands_as_is;
    member.is_done()
        && !member.read_only
        && member.message_starts < MAX_MESSAGE_STARTS
        && may_start
        && !at_gate
        && !run.is_asking(index)
        && !superseded()
}

/// Why no message will ever restart this finished agent, if that is so.
pub fn why_messages_wait(run: &Run, member: &super::RunAgent) -> Option<String> {
    if !member.is_done() {
        None
    } else if member.read_only || run.tournament.is_some() {
        Some("it has only one turn".into())
    } else {
        (member.message_starts >= MAX_MESSAGE_STARTS)
            .then(|| format!("messages have restarted it {MAX_MESSAGE_STARTS} times, which is the limit"))
    }
}

/// Restarts a finished agent with the instructions in `text`.
pub fn resume_with(run: &mut Run, index: usize, reason: Reason, text: String) {
    let member = &mut run.members[index];
    let commit = member.continues_from(&run.head);
    member.message_starts += u32::from(reason == Reason::Message);
    member.give(Assignment::new(reason, &commit, text));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runs::state::members;
    use crate::runs::state::step::step;
    use brain_proto::ops::RunStatus;
    use serde_json::json;

    fn end_with(run: &mut Run, outcome: Outcome, now: Timestamp) {
        step(run, now);
        let (saved, from) = ("saved".into(), "base".into());
        let finished = AttemptResult {
            changed_settings: Vec::new(),
            lost_pod: None,
            end: End::Exited(1),
            outcome,
            progress: Progress::default(),
            saved,
            from,
            changes: vec![],
            resolution: Resolution::default(),
        };
        record(run, 0, finished, now);
    }

    #[test]
    fn lost_pods_are_no_crashes_and_have_a_cap_of_their_own() {
        let mut run = members::scripted(json!({ "agents": [{ "name": "a" }] })).unwrap();
        run.members[0].conversation = Some("first".into());
        for lost in 1..=MAX_LOST_PODS + 1 {
            let assignment = Assignment::new(Reason::Task, &run.head, "");
            replace_pod(&mut run, 0, assignment, "its pod was deleted");
            assert_eq!(matches!(run.members[0].state, AgentState::Failed(_)), lost > MAX_LOST_PODS);
        }
        assert_eq!((run.members[0].crashes, run.members[0].conversation.as_deref()), (0, Some("first")));
    }

    #[test]
    fn a_crashed_agent_is_replaced_once_on_its_work_so_far() {
        let mut run = members::scripted(json!({ "agents": [{ "name": "a" }] })).unwrap();
        end_with(&mut run, Outcome::Crashed("boom".into()), Timestamp(0));
        assert!(
            matches!(&run.members[0].state, AgentState::Queued(assignment, _) if assignment.reason == Reason::Recover && assignment.at == "saved" && assignment.from == "base")
        );
        end_with(&mut run, Outcome::Crashed("boom".into()), Timestamp(0));
        step(&mut run, Timestamp(0));
        assert_eq!(run.ending.unwrap().error.unwrap().message, "a crashed twice: boom");
    }

    fn blocked_by(cause: Cause) -> Outcome {
        Outcome::Blocked { cause, message: "Its words.".into(), hint: Some("Do this.".into()), until: None }
    }

    #[test]
    fn limits_and_outages_pause_for_longer_each_time_and_at_last_for_a_person() {
        for (cause, first, longest) in [(Cause::RateLimit, 10.0, 1800.0), (Cause::Outage, 5.0, 300.0)] {
            let mut run = members::scripted(json!({ "agents": [{ "name": "a" }] })).unwrap();
            run.members[0].conversation = Some("kept".into());
            let (mut now, mut waits) = (Timestamp(0), Vec::new());
            while run.ending.is_none() {
                end_with(&mut run, blocked_by(cause), now);
                let Some(resumes) = run.resumes_at() else { break };
                waits.push(resumes.seconds_since(std::mem::replace(&mut now, resumes)));
            }
            assert_eq!((waits[0], waits[2], waits.len(), waits[23]), (first, 4.0 * first, 24, longest));
            assert_eq!((run.members[0].crashes, run.members[0].conversation.as_deref()), (0, Some("kept")));
            assert_eq!(run.ending.unwrap().status, RunStatus::Paused);
        }
    }

    #[test]
    fn a_problem_with_the_account_stops_the_peers_too() {
        for (cause, said) in [
            (Cause::BadCredentials, "a had its credentials refused: Its words"),
            (Cause::NoCredit, "a ran out of credit at its provider: Its words"),
            (Cause::UnknownModel, "a has a model that its provider does not serve: Its words"),
        ] {
            let mut run = members::scripted(json!({ "agents": [{ "name": "a" }, { "name": "b" }] })).unwrap();
            end_with(&mut run, blocked_by(cause), Timestamp(0));
            let error = run.ending.unwrap().error.unwrap();
            assert_eq!(error.message, said);
            assert!(error.hint.unwrap().starts_with("Do this."), "{said}");
        }
    }
}
