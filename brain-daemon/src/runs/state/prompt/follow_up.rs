//! What an agent that a follow-up starts is told about the run before it.

use super::hunks::short;
use super::markdown::{bullets, code, lines, paragraphs, quote_under};
use super::repair::error_text;
use crate::runs::state::{EarlierWork, Run, waiting};
use brain_git::CommitId;
use brain_proto::ops::RunStatus;
use brain_proto::text::{clip, list};

const MAX_ERRORS_SHOWN: usize = 8;
const MAX_ERROR_BYTES: usize = 600;

/// `started` names all the agents that get the request, the one that it concerns most first.
pub fn follow_up(run: &Run, earlier_run: &Run, name: &str, work: &EarlierWork, started: &[&str]) -> String {
    let others = list(started.iter().filter(|other| **other != name).map(|other| code(other)), 10);
    let share = match started {
        [] | [_] => "No other agent has it, so do all of it.".into(),
        [first, ..] if *first == name => format!(
            "It also went to {others}. Do the parts that concern your earlier work, and any that concern nobody's."
        ),
        _ => format!(
            "It also went to {others}. Do only the parts that concern your earlier work. If there are none, leave it to them."
        ),
    };
    let own_work = match &work.left_out {
        Some((from, to)) => format!(
            "Your own earlier work is not in your folder, because it did not merge or was left out. `git diff {} {}` shows it; bring back what is still wanted.",
            short(from),
            short(to)
        ),
        // It may have been stopped before it saw that request.
        None if work.is_unfinished => lines([
            "You had not finished your earlier task. Finish that too, unless the new one replaces it.".into(),
            quote_under("That task was:", work.last_request.as_deref().unwrap_or_default(), usize::MAX),
        ]),
        None => String::new(),
    };
    paragraphs([
        format!("## This is a follow-up\nYour task now is a new request from the user. {share}"),
        outcome(earlier_run, run.replaced_pull_request().map(|closed| &closed.commit)),
        own_work,
        errors(earlier_run, work),
    ])
}

fn outcome(run: &Run, closed_work: Option<&CommitId>) -> String {
    let is_passed = run.status() == RunStatus::Passed;
    let state = match (run.landing.is_some(), run.settings.shared) {
        (true, _) if let Some(commit) = closed_work => &format!(
            "The earlier work went into a pull request that was closed unmerged, so it is not in your folder. `git diff HEAD...{}` shows it; bring back what is still wanted.",
            short(commit)
        ),
        (true, _) if run.pull_request.is_some() => {
            "The earlier work went into a pull request. Your folder holds the project as the forge has it now, with any commits that people have pushed since."
        }
        (true, _) if run.is_salvaged() => {
            "The earlier run failed, and only the part of its work that passed has landed. Your folder holds the project as it is now."
        }
        (true, _) => {
            "The earlier work has landed. Your folder holds the project as it is now, with any changes that the user has made since."
        }
        (false, true) if run.stopped_for_person => {
            "The earlier run stopped for the user, and its edits are still in the folder."
        }
        (false, false) if run.stopped_for_person => {
            "The earlier run stopped for the user, so its work has not landed. Your folder holds it, and it lands together with this follow-up."
        }
        (false, true) => "The earlier run did not pass, but its edits are still in the folder.",
        (false, false) if is_passed => {
            "The earlier work passed but has not landed. Your folder holds it, and it lands together with this follow-up."
        }
        (false, false) => {
            "The earlier run did not pass, so its work has not landed. Your folder holds it, and it lands together with this follow-up once the checks pass."
        }
    };
    let error = run.ending.as_ref().and_then(|ending| ending.error.as_ref());
    let why = match run.stopped_for_person {
        true => quote_under(
            "It waited because of this:",
            &bullets(waiting::list(run).iter().map(|it| &it.text)),
            12_000,
        ),
        false => {
            error.map(|error| quote_under("It stopped because:", &error.message, 600)).unwrap_or_default()
        }
    };
    lines([state.into(), why])
}

fn errors(run: &Run, work: &EarlierWork) -> String {
    if work.errors.is_empty() {
        return String::new();
    }
    let describe = |error| clip(&error_text(error), MAX_ERROR_BYTES);
    let rest = (work.errors.len() > MAX_ERRORS_SHOWN)
        .then(|| format!("and {} more", work.errors.len() - MAX_ERRORS_SHOWN));
    let failed = run.checks.iter().filter(|check| work.errors.iter().any(|error| error.check == check.name));
    let commands = list(failed.map(|check| code(&check.command_from_root())), 5);
    lines([
        "Its last gate left these errors for you. Fix them too, without weakening a check or a test:".into(),
        bullets(work.errors.iter().take(MAX_ERRORS_SHOWN).map(describe).chain(rest)),
        if commands.is_empty() { commands } else { format!("To see them in full, run {commands}.") },
    ])
}
