//! Writes what can be learnt from a run to memory: what was asked, what came of it, which files it
//! changed, and each error once with what fixed it.

use super::pull_request;
use super::state::{Goal, Run};
use crate::memory::store::{self, Note, Stored};
use crate::memory::{BRAIN, RUN, announce};
use crate::store::{Tx, View};
use brain_proto::ops::{AgentOutcome, GateError, PullRequestState, RunStatus};
use brain_proto::text::{clip, headline, list};
use brain_proto::{Result, RunId};
use brain_support::pattern;
use std::collections::BTreeSet;

const MAX_ERRORS: usize = 5;
const MAX_FILES: usize = 8;
const MAX_UNFINISHED: usize = 3;

/// There is one note per run, which is overwritten if the run is resumed or landed later.
pub fn record(tx: &mut Tx, run: &Run) -> Result<()> {
    if run.status() == RunStatus::Cancelled {
        return Ok(());
    }
    let outcome = outcome(tx, run)?;
    if run.has_landed_whole() {
        revise_carried(tx, run, &outcome)?;
    }
    store_note(tx, run, &outcome)
}

/// For when the pull request that `first` opened has been merged, closed or reopened.
pub fn record_pull_request(tx: &mut Tx, first: &RunId) -> Result<()> {
    for run in pull_request::runs_in(tx, first)?.iter().filter(|run| run.landing.is_some()) {
        let outcome = outcome(tx, run)?;
        revise(tx, run, &outcome)?;
        revise_carried(tx, run, &outcome)?;
    }
    Ok(())
}

/// The earlier runs whose work landed only with `run` share its fate.
fn revise_carried(tx: &mut Tx, run: &Run, outcome: &str) -> Result<()> {
    let carried_by = |run: &Run| run.continues.clone().filter(|_| run.carried.is_some());
    let mut next = carried_by(run);
    while let Some(earlier) = next.and_then(|id| super::store::load(tx, &id).ok())
        && earlier.landing.is_none()
    {
        revise(tx, &earlier, &format!("{outcome} (as part of run {})", run.id))?;
        next = carried_by(&earlier);
    }
    Ok(())
}

/// A note that the user has had forgotten stays so.
fn revise(tx: &mut Tx, run: &Run, outcome: &str) -> Result<()> {
    Stored::find(tx, &run.room, &key(run), 0)?.map_or(Ok(()), |_| store_note(tx, run, outcome))
}

fn key(run: &Run) -> String {
    format!("run/{}", run.id)
}

pub fn record_undo(tx: &mut Tx, run: &Run) -> Result<()> {
    let outcome = "Undone by the user, so none of this is in the project";
    revise_carried(tx, run, outcome)?;
    store_note(tx, run, outcome)
}

fn store_note(tx: &mut Tx, run: &Run, outcome: &str) -> Result<()> {
    // Tournament entries are competing drafts of one task, so they are not remembered.
    if !run.settings.memory
        || run.tournament.is_some()
        || !matches!(run.goal, Goal::Land | Goal::Keep)
        || run.members.iter().all(|member| member.read_only || member.attempts.is_empty())
    {
        return Ok(());
    }
    let note = Note {
        room: &run.room,
        key: &key(run),
        content: &summary(run, outcome),
        category: RUN,
        author_id: BRAIN,
        author_name: BRAIN,
        updated_at: tx.now,
        ..Note::default()
    };
    store::put_note(tx, &note)?;
    announce(tx, &run.room)
}

fn outcome(view: &View, run: &Run) -> Result<String> {
    let worst = run.members.iter().filter_map(|member| member.outcome()).max();
    let result = match (run.status(), worst) {
        (_, Some(AgentOutcome::Blocked)) => "Blocked",
        (RunStatus::Failed, _) => "Failed",
        (_, Some(AgentOutcome::Partial)) => "Only partly done",
        (RunStatus::Passed, _) if run.verified => "Passed",
        (RunStatus::Passed, _) => "Finished unverified",
        _ => "Stopped unfinished",
    };
    let state = pull_request::record_in(view, run)?.map(|record| record.state);
    Ok(match (&run.landing, run.status()) {
        (Some(_), _) if state == Some(PullRequestState::Closed) => {
            "Its pull request was closed unmerged, so none of this is in the project".into()
        }
        (Some(_), _) if run.is_salvaged() => {
            format!("Landed in part, without the failing work of {}", list(&run.left_out, MAX_UNFINISHED))
        }
        (Some(_), _) if state == Some(PullRequestState::Merged) => format!("{result} and merged"),
        (Some(_), _) if run.pull_request.is_some() => format!("{result}, in a pull request"),
        (Some(_), _) => format!("{result} and landed"),
        (None, RunStatus::Passed) if !run.files.is_empty() && !run.settings.shared => {
            format!("{result}, not landed")
        }
        (None, _) => result.into(),
    })
}

/// An agent's own account may be wrong, so it is marked as such.
fn summary(run: &Run, outcome: &str) -> String {
    let workers = || run.members.iter().filter(|member| !member.read_only && !member.attempts.is_empty());
    // Text from a forge must not reach later prompts as Brain's own memory.
    let task = if run.is_task_quoted() { headline(&run.task, 100) } else { clip(&one_line(&run.task), 300) };
    let mut lines = vec![format!("{outcome}: {task}")];
    let parts: Vec<String> = workers()
        .filter(|member| member.task != run.task)
        .map(|member| headline(&member.task, 100))
        .collect();
    lines.extend((!parts.is_empty()).then(|| format!("Its parts: {}.", list(parts, 4))));
    let taken = workers().filter(|member| !run.is_salvaged() || !run.left_out.contains(&member.name));
    let files: BTreeSet<&String> = taken.flat_map(|member| &member.files).collect();
    lines.extend((!files.is_empty()).then(|| format!("Changed {}.", list(files, MAX_FILES))));
    lines.extend(workers().filter(|member| member.is_unfinished()).take(MAX_UNFINISHED).map(|member| {
        let words = member.repair_obstacle().unwrap_or(&member.answer);
        format!("{} did not finish, and said: {}", member.name, clip(&one_line(words), 200))
    }));
    lines.extend(lessons(run));
    lines.join("\n")
}

/// The errors that remain, then those that were fixed, the latest first.
fn lessons(run: &Run) -> Vec<String> {
    // Leaving the failing work out fixes nothing.
    let last_failure = run.gates.iter().rposition(|gate| !gate.passed).filter(|_| run.is_salvaged());
    let gates = last_failure.map_or(&run.gates[..], |last| &run.gates[..=last]);
    // An error counts as fixed only if a later gate passed.
    let last_pass = gates.iter().rposition(|gate| gate.passed).unwrap_or(0);
    let mut seen = BTreeSet::new();
    let mut groups: Vec<(String, Vec<String>)> = Vec::new();
    for (index, gate) in gates.iter().enumerate().rev() {
        let is_left = index + 1 == gates.len();
        if !is_left && (gate.conflict || index >= last_pass) {
            continue;
        }
        for error in &gate.errors {
            let message = message(error);
            if seen.len() == MAX_ERRORS
                || !seen.insert(pattern!(r"\b\d+\b").replace_all(&message, "").into_owned())
            {
                continue;
            }
            let file = error.file.as_ref().map(|file| format!("{}: ", clip(file, 120))).unwrap_or_default();
            let line = format!("{}: {file}{message}", if gate.conflict { "Conflict" } else { "Error" });
            let remedy = if is_left { "Not fixed.".into() } else { remedy(run, index, error) };
            match groups.iter_mut().find(|(known, _)| *known == remedy) {
                Some((_, errors)) => errors.push(line),
                None => groups.push((remedy, vec![line])),
            }
        }
    }
    groups.into_iter().flat_map(|(remedy, errors)| errors.into_iter().chain([remedy])).collect()
}

fn message(error: &GateError) -> String {
    let message = headline(&error.message, 160);
    match error.test.as_ref().filter(|test| !message.contains(test.as_str())) {
        Some(test) => format!("{}: {message}", clip(test, 80)),
        None => message,
    }
}

/// What was done after the last gate that had this error.
fn remedy(run: &Run, gate: usize, error: &GateError) -> String {
    let fixes = || run.fixes.iter().filter(|fix| fix.gate == gate && error.agents.contains(&fix.agent));
    let files: BTreeSet<&String> = fixes().flat_map(|fix| &fix.files).collect();
    let place =
        if files.is_empty() { "Later passed.".into() } else { format!("Fixed in {}.", list(files, 4)) };
    match fixes().find(|fix| !fix.summary.is_empty()) {
        Some(fix) => format!("{place} The agent said: {}", fix.summary),
        None => place,
    }
}

fn one_line(text: &str) -> String {
    text.split_whitespace().take(200).collect::<Vec<_>>().join(" ")
}
