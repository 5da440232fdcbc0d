//! A ref and a file that are written just before the checkout changes. They let the next daemon tell
//! whether it did, and report what this one had found.

use super::result::Findings;
use crate::runs::effects::destination::Destination;
use crate::runs::state::{Landing, LandingTarget};
use crate::workspace::RunContext;
use brain_git::CommitId;
use brain_proto::files::{read_json, write_json};
use brain_proto::{Context, Result};
use std::path::PathBuf;

pub fn reference(target: &LandingTarget) -> String {
    format!("refs/brain/{}/landing.{}", target.id, target.epoch)
}

fn file(context: &RunContext, target: &LandingTarget) -> PathBuf {
    context.app.paths.run(&target.id).join(format!("landing.{}.json", target.epoch))
}

pub async fn write(
    context: &RunContext,
    target: &LandingTarget,
    landing: &Landing,
    found: &Findings,
) -> Result<()> {
    write_json(&file(context, target), &(landing, found)).context("record the landing")?;
    context.git.set_refs(&[(&reference(target), &landing.after)]).await
}

/// The landing whose ref points to `after`.
pub async fn read(
    context: &RunContext,
    target: &LandingTarget,
    after: CommitId,
) -> Result<(Landing, Findings)> {
    match read_json::<(Landing, Findings)>(&file(context, target)) {
        Ok((landing, found)) if landing.after == after => Ok((landing, found)),
        // Version 0.1 wrote only the ref, so nothing shows that the tree was checked.
        _ => {
            let before = context.git.command(["rev-parse", &format!("{after}^")]).id().await?;
            let is_as_gated = before == target.origin.base;
            let found = Findings { verified: (!is_as_gated).then_some(false), ..Findings::default() };
            Ok((Landing { before, after, committed: !target.origin.uncommitted }, found))
        }
    }
}

/// Whether an earlier daemon put this landing's commits on the branch.
pub async fn has_reached_branch(context: &RunContext, target: &LandingTarget) -> Result<bool> {
    let git = &context.git;
    let Some(after) = git.resolve(&reference(target)).await? else { return Ok(false) };
    let _turn = super::lock_checkout(context, &reference(target)).await?;
    let destination = Destination::find(context, target.origin.branch.as_deref(), true, true).await?;
    destination.has(git, &destination.tip(context).await?, &after).await
}
