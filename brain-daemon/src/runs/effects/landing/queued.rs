//! Lands a task of the queue: with others on a gate that they share, or else by itself.

use super::line::Decision;
use super::result::Landed;
use super::single::{self, Change};
use super::{batch, intent, send_back};
use crate::runs::state::Run;
use crate::runs::state::queued::Queued;
use crate::workspace::RunContext;
use brain_git::interruptible;
use brain_proto::{Error, Result};

pub async fn land(context: &RunContext, run: &Run, task: &Queued, change: &Change) -> Result<Landed> {
    // What a person has added, accepted or reviewed must be judged apart from other tasks' work.
    let decision = match change.must_gate || change.checks_accepted || change.reviewed.is_some() {
        true => Decision::Alone,
        false => batch::join(context, run, task, change).await?,
    };
    match decision {
        Decision::Landed(landing, found) => Ok(Landed { found: *found, ..Landed::from(Ok(landing)) }),
        _ if !run.awaits_shared_gate() || intent::has_reached_branch(context, &run.target()).await? => {
            Ok(land_alone(context, run, change).await)
        }
        decision => own_gate(context, run, matches!(decision, Decision::Culprit)).await,
    }
}

/// A task that left its gate to the batch gets one here.
pub async fn land_alone(context: &RunContext, run: &Run, change: &Change) -> Landed {
    let target = run.target();
    let change = Change { must_gate: change.must_gate || run.awaits_shared_gate(), ..change.clone() };
    let mut landed = single::land(context, &target, &change).await;
    if let Ok(landing) = &landed.outcome
        && let Ok(tree) = context.git.tree_of(&landing.after).await
    {
        context.app.landing_lines.note_if_flaky(&batch::line_of(&target), &tree, &mut landed.found);
    }
    landed
}

/// Sends the task back, to be gated by itself on the branch's tip.
pub async fn own_gate(context: &RunContext, run: &Run, has_failed: bool) -> Result<Landed> {
    let work = interruptible(send_back::own_gate(context, run, has_failed)).await?;
    Ok(Landed { send_back: Some(work), ..Landed::refused(Error::internal("it has not been gated")) })
}
