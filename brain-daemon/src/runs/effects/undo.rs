//! Applies a landing in reverse to its branch or checkout as that is now. History is never rewritten.

use super::destination::Destination;
use super::landing;
use crate::gate::{CheckRunner, Rules};
use crate::merging::{self, Outcome, Sides};
use crate::runs::state::{Landing, Run};
use crate::runs::{store, target};
use crate::workspace::RunContext;
use brain_git::CommitId;
use brain_proto::{Error, Result, text};

/// Notes in the run what the user should know.
pub async fn undo(context: &RunContext, run: &mut Run, landing: &Landing) -> Result<()> {
    let git = &context.git;
    // As with a landing, a ref written beforehand shows that the last daemon was in the middle of this.
    let intent = format!("refs/brain/{}/undo.{}", run.id, run.epoch);
    let _turn = landing::lock_checkout(context, &intent).await?;
    let destination = destination(context, run, landing).await?;
    if let Some(note) = destination.note(context, "It was undone") {
        run.note_ending(note);
    }
    let now = destination.tip(context).await?;
    let begun = git.resolve(&intent).await?;
    if let Some(undone) = &begun
        && destination.has(git, &now, undone).await?
    {
        return Ok(());
    }
    let (tree, settled) = match merge(context, run, landing, &now).await? {
        Outcome::Merged { tree, settled } => (tree, settled),
        Outcome::Conflict(unsettled) => {
            let hint =
                format!("Nothing was changed. `brainctl diff {}` shows what to revert by hand.", run.id);
            let message = format!("the run cannot be undone without losing later changes to {unsettled}");
            return Err(Error::conflict(message).hint(hint));
        }
    };
    if tree == git.tree_of(&now).await? {
        if begun.is_some() && !landing.committed {
            return Ok(());
        }
        return Err(Error::conflict("the run's changes are not in the checkout")
            .hint("Check out the branch that it landed on."));
    }
    let message = format!("Undo \"{}\"\n\nBrain-Run: {}", text::headline(&landing::message(run), 64), run.id);
    let after = destination.commit(git, &tree, &[&now], &message).await?;
    git.set_refs(&[(&intent, &after)]).await?;
    destination.advance(context, &now, &after, format!("undo {}", run.id)).await?;
    if !settled.is_empty() {
        let paths = text::list(merging::paths(&settled), 10);
        run.note_ending(format!("The undo settled conflicts with later changes to {paths}."));
        merging::add(&mut run.auto_merged, settled);
    } else if tree != git.tree_of(&landing.before).await? {
        run.note_ending("Other changes came after it, and no check has run on them without it.");
    }
    Ok(())
}

/// Merges the reverse of the landing into `now`, and frees the checkouts that its trials made.
async fn merge(context: &RunContext, run: &Run, landing: &Landing, now: &CommitId) -> Result<Outcome> {
    let sides = Sides::of_change(&context.git, now, &landing.after, &landing.before).await?;
    let (mut target, ended) = (run.target(), run.clone());
    // A follow-up that is running has the gate's checkout, and frees it when it ends.
    let is_in_use = context.app.store.read(move |view| store::live_relative(view, &ended)).await?.is_some();
    target.settings.auto_merge &= !is_in_use;
    let rules = Rules { base: Some(now.clone()), ..target::rules(&target, &run.task) };
    let outcome = brain_git::interruptible(target::merger(context, &target, rules).merge(sides)).await;
    if !is_in_use {
        CheckRunner::tear_down(context).await?;
        CheckRunner::clean_up(context).await?;
        context.remove_trees_folder();
    }
    outcome
}

/// The branch that it landed on. If that no longer has the landing, the checkout is tried instead.
async fn destination(context: &RunContext, run: &Run, landing: &Landing) -> Result<Destination> {
    if landing.committed
        && let Some(branch) = run.target().origin.branch
        && let Some(tip) = context.git.resolve(&branch).await?
        && context.git.is_ancestor(&landing.after, &tip).await?
    {
        return Destination::find(context, Some(&branch), true, true).await;
    }
    Destination::checkout(context, landing.committed).await
}
