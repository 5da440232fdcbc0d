//! The queue in words.

use super::run::spend;
use super::{style, table};
use brain_proto::ops::{QueueAdded, QueueReport, QueuedTask, QueuedTaskState as State};
use brain_proto::text::{self, count, headline, strip_control};
use std::collections::BTreeMap;

const EMPTY: &str = "The queue is empty. Add to it with: brainctl queue add \"what to do\"";

pub fn added(added: &QueueAdded) -> String {
    let tasks = added.tasks.iter().map(|task| {
        let verb = if task.is_new { "Queued" } else { "Already queued as" };
        strip_control(&format!("{verb} {}: {}", task.id, headline(&task.task, 100)))
    });
    let notes = added.notes.iter().map(|note| format!("{} {}", style::warning("note:"), strip_control(note)));
    let next = style::faint("`brainctl queue list` shows the queue, and `brainctl queue wait` waits for it.");
    tasks.chain(notes).chain([next]).collect::<Vec<_>>().join("\n")
}

fn word(state: State) -> &'static str {
    match state {
        State::NeedsPerson => "needs you",
        State::PullRequest => "in review",
        _ => state.as_str(),
    }
}

pub fn list(report: &QueueReport) -> String {
    let row = |task: &QueuedTask| {
        vec![
            task.id.clone(),
            word(task.state).to_owned(),
            spend(task.tokens, task.cost_usd),
            task.task.clone(),
            detail(task),
        ]
    };
    let rows: Vec<_> = report.tasks.iter().map(row).collect();
    let body = match rows[..] {
        [] => EMPTY.to_owned(),
        _ => {
            format!("{}\n{}", table::table(&["id", "state", "spend", "task", "note"], &rows), totals(report))
        }
    };
    [body].into_iter().chain(stop(report)).collect::<Vec<_>>().join("\n")
}

fn detail(task: &QueuedTask) -> String {
    let checked = if task.verified { "verified" } else { "not verified" };
    match (&task.commit, &task.waits_for) {
        (Some(commit), _) if task.state == State::Landed => {
            format!("{}, {checked}", &commit[..commit.len().min(10)])
        }
        (_, why) => why.clone().unwrap_or_default(),
    }
}

fn stop(report: &QueueReport) -> Option<String> {
    let why = strip_control(report.stopped_by.as_ref()?);
    let first = if report.paused { "" } else { "Once that is settled, " };
    Some(format!("{} {why}. {first}`brainctl queue resume` goes on.", style::warning("No task starts:")))
}

pub fn totals(report: &QueueReport) -> String {
    let mut counts = BTreeMap::new();
    report.tasks.iter().for_each(|task| *counts.entry(task.state).or_insert(0) += 1);
    let states = counts.into_iter().map(|(state, number)| format!("{number} {}", word(state)));
    let spend = Some(spend(report.tokens, report.cost_usd)).filter(|spend| !spend.is_empty());
    format!("{}: {}.", count(report.tasks.len(), "task"), text::list(states.chain(spend), 12))
}

pub fn progress(task: &QueuedTask) -> String {
    strip_control(&format!("{} {}: {}", task.id, word(task.state), headline(&task.task, 80)))
}

/// What landed, what failed, and what needs a person.
pub fn digest(report: &QueueReport) -> String {
    if report.tasks.is_empty() {
        return EMPTY.into();
    }
    let groups: [(String, &[State]); 6] = [
        (style::good("Landed"), &[State::Landed]),
        (style::good("Passed, and on their branches"), &[State::Kept]),
        (style::good("In pull requests"), &[State::PullRequest]),
        (style::bad("Failed"), &[State::Failed, State::Cancelled]),
        (style::warning("Needs you"), &[State::NeedsPerson]),
        (style::warning("Not started"), &[State::Held, State::Waiting]),
    ];
    let mut lines = Vec::new();
    for (title, states) in groups {
        let mut tasks = report.tasks.iter().filter(|task| states.contains(&task.state)).peekable();
        lines.extend(tasks.peek().map(|_| title));
        for task in tasks {
            lines.push(strip_control(&format!(
                "  {} {}: {}",
                task.id,
                headline(&task.task, 80),
                detail(task)
            )));
            lines.extend(
                task.command.iter().map(|command| style::faint(&strip_control(&format!("    {command}")))),
            );
        }
    }
    lines.push(totals(report));
    lines.extend(stop(report));
    lines.join("\n")
}
