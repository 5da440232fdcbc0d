//! What becomes of an agent whose provider would not serve it. None of these is the agent's fault,
//! so none counts as a crash or uses a retry.

use super::attempt::fail;
use super::closing::Closing;
use super::{AgentState, Assignment, Run, RunAgent};
use brain_proto::ops::{AgentOutcome, RunStatus};
use brain_proto::{Error, Timestamp, text};
use brain_runners::Cause;

/// For one assignment. That is about 9 hours of limits, or 95 minutes of an outage.
const MAX_PAUSES: u32 = 24;

/// Waits out a limit or an outage, and then continues the same conversation.
pub fn pause(
    run: &mut Run,
    index: usize,
    assignment: Assignment,
    cause: Cause,
    message: &str,
    until: Option<Timestamp>,
    now: Timestamp,
) {
    let (what, first_seconds, longest_seconds) = match cause {
        Cause::Outage => ("an outage of its provider or the network", 5.0, 300.0),
        _ => ("a rate or usage limit", 10.0, 1800.0),
    };
    let member = &mut run.members[index];
    member.limit_pauses += 1;
    // Back off even if the provider named a time, in case that time keeps being wrong.
    let least = if until.is_some() { 1.0 } else { first_seconds };
    let backoff = now.plus_seconds((least * 2f64.powi(member.limit_pauses as i32 - 1)).min(longest_seconds));
    member.state = AgentState::Paused(assignment, until.map_or(backoff, |until| until.max(backoff)));
    let message = text::headline(message, 200);
    member.note = Some(format!("waits out {what}: {message}"));
    if member.limit_pauses > MAX_PAUSES {
        let error =
            Error::conflict(format!("{} waited out {what} {MAX_PAUSES} times: {message}", member.name));
        run.end_resumable(RunStatus::Paused, error);
    }
}

/// The closing words of an agent that a refusal cut off. Its work so far is gated like any blocked work.
pub fn refused(member: &mut RunAgent, cause: Cause, message: &str, hint: Option<String>) -> Closing {
    // The same conversation would be refused again.
    member.forget_conversation();
    member.hint = hint;
    let summary = format!("It {}: {message}", describe(cause).0);
    Closing { summary, outcome: Some(AgentOutcome::Blocked), ..Closing::default() }
}

/// What happened to the agent, and whether that concerns its peers, who most likely share an account
/// and a model but not a conversation.
fn describe(cause: Cause) -> (&'static str, bool) {
    match cause {
        Cause::BadCredentials => ("had its credentials refused", true),
        Cause::NoCredit => ("ran out of credit at its provider", true),
        Cause::UnknownModel => ("has a model that its provider does not serve", true),
        Cause::Moderation => ("was blocked by its provider's moderation", false),
        Cause::Refusal => ("got a refusal from its model", false),
        _ => ("could not go on", false),
    }
}

/// For a cause that only the user can remove.
pub fn give_up(
    run: &mut Run,
    index: usize,
    assignment: Assignment,
    cause: Cause,
    message: &str,
    hint: Option<String>,
) {
    let (what, stops_peers) = describe(cause);
    let why = format!("{what}: {}", message.trim_end_matches('.'));
    let member = &mut run.members[index];
    member.hint = hint.clone();
    if !stops_peers {
        member.forget_conversation();
    }
    // A reviewer that fails approves nothing, but the work that it was to read is still good.
    let ends_run = stops_peers && !member.is_reviewer;
    let error = Error::forbidden(format!("{} {why}", member.name));
    fail(run, index, assignment, why);
    if ends_run {
        run.has_account_problem = true;
        run.end_resumable(RunStatus::Failed, Error { hint, ..error });
    }
}
