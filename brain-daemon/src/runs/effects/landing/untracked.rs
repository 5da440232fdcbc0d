//! Lands as commits the work of a run that began with uncommitted changes, where the user asked for
//! commits and those changes are only new files that the result leaves alone.

use super::result::Landed;
use super::single::{self, Change};
use crate::runs::state::{LandingTarget, Run};
use crate::workspace::RunContext;
use brain_git::{Git, Ignores};
use brain_proto::Result;
use brain_proto::ops::History;
use std::collections::BTreeSet;

/// The run's target, changed to take commits, if this is such a run.
pub async fn target_for_commits(git: &Git, ignores: &Ignores, run: &Run) -> Result<Option<LandingTarget>> {
    if !run.origin.uncommitted || run.history() == History::Merge {
        return Ok(None);
    }
    let Some(head) = git.resolve("HEAD").await? else { return Ok(None) };
    let changed: BTreeSet<String> =
        git.changed_paths(&run.origin.base, &run.head).await?.into_iter().collect();
    let uncommitted = git.changes(&head, &git.snapshot(ignores).await?).await?;
    let is_unrelated = uncommitted.iter().all(|file| file.is_added() && !changed.contains(&file.path));
    let mut target = run.target();
    target.origin.uncommitted = false;
    Ok(is_unrelated.then_some(target))
}

/// Work that needs the untracked files joins them in the checkout, uncommitted.
pub async fn land(
    context: &RunContext,
    as_commits: &LandingTarget,
    as_files: &LandingTarget,
    change: &Change,
) -> Landed {
    let landed = single::land(context, as_commits, change).await;
    if landed.obstacle.is_none() {
        return landed;
    }
    let mut landed = single::land(context, as_files, change).await;
    let note = "It does not pass without your untracked files, so it is not committed.";
    landed.found.notes.extend(landed.outcome.is_ok().then(|| note.into()));
    landed
}
