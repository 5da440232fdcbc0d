//! Brings a result into the user's checkout, completely or not at all.
//!
//! | File | Its part in that |
//! |---|---|
//! | `single` | Lands one change, and gates it again first if the checkout has changed |
//! | `line`, `batch` | Gates queued runs together, finds a culprit among them, and lands the rest |
//! | `intent` | What is written beforehand, so that the next daemon can tell what happened |
//! | `commits`, `leftovers` | The commits that land, and their messages |
//! | `hooks` | Runs the project's git hooks on those |
//! | `send_back` | Prepares what an agent needs when the branch has moved against its work |
//! | `result` | What came of it, as the run records it |

mod batch;
mod commits;
mod hooks;
mod intent;
mod leftovers;
mod line;
mod result;
mod send_back;
mod single;

pub use commits::{Commits, message};
pub use line::Lines;
pub use result::{Findings, Landed};
pub use send_back::{ConflictTurns, catch_up};
pub use single::{Change, land, lock_checkout};

use super::run_branch;
use crate::runs::state::queued::Queued;
use crate::runs::state::{Landing, LandingTarget, Run};
use crate::workspace::RunContext;
use brain_git::interruptible;
use brain_proto::ops::History;
use brain_proto::{Error, Result};
use line::Decision;
use std::collections::BTreeSet;

pub async fn land_run(context: &RunContext, run: &Run) -> Landed {
    let mut landed = loop {
        let landed = Box::pin(try_run(context, run)).await.unwrap_or_else(Landed::refused);
        match Box::pin(send_back::if_possible(context, run, landed)).await {
            Some(landed) => break landed,
            None => tracing::info!("another run has settled its conflict, so this one tries again"),
        }
    };
    if landed.outcome.is_ok() && run.has_changes() && !run.settings.shared {
        landed.found.notes.extend(run_branch::late_additions_note(&context.git, run).await);
    }
    landed
}

async fn try_run(context: &RunContext, run: &Run) -> Result<Landed> {
    // With other settings, such as --editable, the gate below decides afresh.
    if let Some(waiting) = run.unaccepted_check_changes()
        && (!run.gate_changed || run.settings.shared)
    {
        return Err(waiting);
    }
    if run.settings.shared || !run.has_changes() {
        let in_place = Landing { before: run.origin.base.clone(), after: run.head.clone(), committed: false };
        return Ok(Landed::from(Ok(in_place)));
    }
    let target = run.target();
    let as_commits = beside_untracked_files(context, run, &target).await?;
    let mut change = Change {
        commit: run.head.clone(),
        commits: commits::plan(&context.git, run).await?,
        must_gate: run.edited_by_hand || run.gate_changed,
        task: run.task.clone(),
        checks_accepted: run.checks_accepted,
        // The user has asked again, with `land` or `resume`, or has left the queue to work by itself.
        follows_branch: run.epoch > 0 || run.queued.is_some() || run.settings.pr,
    };
    let mut notes = Vec::new();
    let has_landed =
        (run.runs_hooks() || run.queued.is_some()) && intent::has_reached_branch(context, &target).await?;
    if run.runs_hooks() && (!target.origin.uncommitted || as_commits.is_some()) && !has_landed {
        match interruptible(hooks::run(context, run, &mut change.commits)).await? {
            Ok(note) => notes.extend(note),
            // The run is about to wait for a person as one that has passed.
            Err(rejected) if rejected.send_back.is_none() && run.awaits_shared_gate() => {
                return own_gate(context, run, false).await;
            }
            Err(rejected) => return Ok(*rejected),
        }
    }
    let mut landed = match as_commits {
        None if let Some(queued) = run.queued.as_ref().filter(|_| !has_landed && !run.settings.pr) => {
            from_queue(context, run, queued, &change).await?
        }
        None => land_alone(context, run, &change).await,
        Some(as_commits) => match land(context, &as_commits, &change).await {
            Landed { obstacle: Some(_), .. } => {
                notes.push("It does not pass without your untracked files, so it is not committed.".into());
                land(context, &target, &change).await
            }
            landed => landed,
        },
    };
    if landed.outcome.is_ok() {
        landed.found.notes.extend(notes);
    }
    Ok(landed)
}

async fn from_queue(context: &RunContext, run: &Run, queued: &Queued, change: &Change) -> Result<Landed> {
    let target = run.target();
    // What a person has added or accepted must be judged apart from other tasks' work.
    let decision = match change.must_gate || change.checks_accepted {
        true => Decision::Alone,
        false => batch::join(context, run, queued, change).await?,
    };
    match decision {
        Decision::Landed(landing, found) => Ok(Landed { found: *found, ..Landed::from(Ok(landing)) }),
        _ if !run.awaits_shared_gate() || intent::has_reached_branch(context, &target).await? => {
            Ok(land_alone(context, run, change).await)
        }
        decision => own_gate(context, run, matches!(decision, Decision::Culprit)).await,
    }
}

async fn land_alone(context: &RunContext, run: &Run, change: &Change) -> Landed {
    let change = Change { must_gate: change.must_gate || run.awaits_shared_gate(), ..change.clone() };
    let mut landed = land(context, &run.target(), &change).await;
    if let (Ok(landing), Some(_)) = (&landed.outcome, &run.queued)
        && let Ok(tree) = context.git.tree_of(&landing.after).await
    {
        context.app.landing_lines.note_if_flaky(&batch::line_of(&run.target()), &tree, &mut landed.found);
    }
    landed
}

async fn own_gate(context: &RunContext, run: &Run, has_failed: bool) -> Result<Landed> {
    let work = interruptible(send_back::own_gate(context, run, has_failed)).await?;
    Ok(Landed { send_back: Some(work), ..Landed::refused(Error::internal("it has not been gated")) })
}

/// The target for a run that began with uncommitted changes and can land as commits all the same:
/// the user asked for commits, and all that is uncommitted now is new files that the result leaves alone.
async fn beside_untracked_files(
    context: &RunContext,
    run: &Run,
    target: &LandingTarget,
) -> Result<Option<LandingTarget>> {
    let git = &context.git;
    if !target.origin.uncommitted || run.history() == History::Merge {
        return Ok(None);
    }
    let Some(head) = git.resolve("HEAD").await? else { return Ok(None) };
    let changed: BTreeSet<String> =
        git.changed_paths(&run.origin.base, &run.head).await?.into_iter().collect();
    let uncommitted = git.changes(&head, &git.snapshot(&context.ignores).await?).await?;
    let is_unrelated = uncommitted.iter().all(|file| file.is_added() && !changed.contains(&file.path));
    let mut target = target.clone();
    target.origin.uncommitted = false;
    Ok(is_unrelated.then_some(target))
}
