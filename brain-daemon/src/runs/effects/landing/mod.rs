//! Brings a result into the user's checkout, completely or not at all.
//!
//! | File | Its part in that |
//! |---|---|
//! | `single` | Lands one change, and gates it again first if the checkout has changed |
//! | `line`, `batch` | Gates queued runs together, finds a culprit among them, and lands the rest |
//! | `queued` | Chooses between those two ways for a task of the queue |
//! | `untracked` | Lands as commits although the checkout has untracked files |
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
mod queued;
mod result;
mod send_back;
mod single;
mod untracked;

pub use commits::{Commits, message};
pub use line::Lines;
pub use result::{Findings, Landed};
pub use send_back::{ConflictTurns, catch_up};
pub use single::{Change, land, lock_checkout};
pub use untracked::target_for_commits;

use super::run_branch;
use crate::runs::state::{Landing, Run};
use crate::workspace::RunContext;
use brain_git::interruptible;
use brain_proto::Result;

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
    let (target, mut change) = (run.target(), change_of(context, run).await?);
    let as_commits = target_for_commits(&context.git, &context.ignores, run).await?;
    // Hooks and the queue could send work back to its agents that has already landed.
    let is_new =
        !((run.runs_hooks() || run.queued.is_some()) && intent::has_reached_branch(context, &target).await?);
    let mut hooks_note = None;
    if is_new && run.runs_hooks() && (!target.origin.uncommitted || as_commits.is_some()) {
        hooks_note = match interruptible(hooks::run(context, run, &mut change.commits)).await? {
            Ok(note) => note,
            // The run is about to wait for a person as one that has passed.
            Err(rejected) if rejected.send_back.is_none() && run.awaits_shared_gate() => {
                return queued::own_gate(context, run, false).await;
            }
            Err(rejected) => return Ok(*rejected),
        };
        change.has_passed_hooks = hooks_note.is_some();
    }
    let mut landed = match (as_commits, &run.queued) {
        (Some(as_commits), _) => untracked::land(context, &as_commits, &target, &change).await,
        (None, Some(task)) if is_new && !run.settings.pr => queued::land(context, run, task, &change).await?,
        (None, Some(_)) => queued::land_alone(context, run, &change).await,
        (None, None) => land(context, &target, &change).await,
    };
    if landed.outcome.is_ok() {
        landed.found.notes.extend(hooks_note);
    }
    Ok(landed)
}

async fn change_of(context: &RunContext, run: &Run) -> Result<Change> {
    Ok(Change {
        commit: run.head.clone(),
        commits: commits::plan(&context.git, run).await?,
        must_gate: run.edited_by_hand || run.gate_changed,
        has_passed_hooks: false,
        task: run.task.clone(),
        checks_accepted: run.checks_accepted,
        // The user has asked again, with `land` or `resume`, or has left the queue to work by itself.
        follows_branch: run.epoch > 0 || run.queued.is_some() || run.settings.pr,
        // A pull request's base is on the forge, and may move.
        reviewed: run.reviewed.clone().filter(|_| run.pull_request.is_none()),
    })
}
