//! The `sync` tool.

use super::snapshot::{Synced, keep_reachable, snapshot, working_keeper};
use crate::app::App;
use crate::handler::{Caller, Kind, Task};
use crate::merging::{self, Outcome, Sides};
use crate::runs::effects::integrate;
use crate::runs::state::Run;
use crate::runs::{driver, live_context, load, target};
use crate::workspace::RunContext;
use brain_process::Keeper;
use brain_proto::ops::{PeerSynced, SyncPeer};
use brain_proto::{Context, Error, Result};
use std::sync::Arc;
use std::time::Duration;

/// A call must return within 25 s. Checks stop after the first of these, and installs after the second.
const TRIAL_TIME: Duration = Duration::from_secs(16);
const CALL_TIME: Duration = Duration::from_secs(20);

impl Task for SyncPeer {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<PeerSynced> {
        if caller.kind != Kind::Spawned || caller.scope.is_empty() {
            return Err(Error::invalid("you have no worktree of a run to bring work into")
                .hint("In a shared folder your peers' work is already there."));
        }
        let app = app.clone();
        tokio::spawn(async move { sync(&app, &caller, &self.agent).await }).await.context("sync")?
    }
}

async fn sync(app: &Arc<App>, caller: &Caller, peer: &str) -> Result<PeerSynced> {
    let run = load(app, &caller.run).await?;
    let (own_index, peer_index) = (run.member_named(&caller.name)?, run.member_named(peer)?);
    let context = driver::make_cancellable(&run.id, live_context(app, &run).await?);
    let (git, worktree) = (&context.git, context.worktree(&run.members[own_index].key));
    let not_working = || Error::conflict("this agent is not working just now");
    let keeper = working_keeper(&context, &run, own_index).ok_or_else(not_working)?;
    let own = snapshot(&context, &run, own_index).await?.ok_or_else(not_working)?;
    let theirs = if own_index == peer_index { None } else { snapshot(&context, &run, peer_index).await? };
    let Some(theirs) = theirs.filter(|theirs| !theirs.paths.is_empty()) else {
        return Ok(unchanged(Vec::new()));
    };
    let sides = Sides::of(git, &own.commit, &theirs.commit).await?;
    let (tree, settled) = match merge(&context, &run, &keeper, sides).await {
        Ok(Outcome::Merged { tree, settled }) => (tree, settled),
        Ok(Outcome::Conflict(unsettled)) => return Ok(unchanged(unsettled.files)),
        Err(error) if !context.is_cancelled() => return Err(error),
        Err(error) => match git.merge(&own.commit, &theirs.commit).await?.conflicts {
            none if none.is_empty() => return Err(error),
            conflicts => return Ok(unchanged(conflicts)),
        },
    };
    let from = integrate::merge(git, &own.from, &theirs.commit, peer).await?.ok();
    keep_reachable(&context, &run, peer_index, &theirs).await?;
    let files = git.changed_paths(&own.commit, &tree).await?;
    let mut held = context.executor.hold_files(&keeper).await?;
    worktree.change_files(&own.commit, &tree).await?;
    if let Some(held) = &mut held
        && let Err(error) = held.send(files.iter().map(|path| worktree.path().join(path)).collect()).await
    {
        return worktree.change_files(&tree, &own.commit).await.and(Err(error));
    }
    drop(held);
    Synced::change(&keeper, |synced| {
        synced.parents.push(theirs.commit.clone());
        synced.from = from.or(synced.from.take());
    })?;
    let auto_merged = merging::paths(&settled);
    if !settled.is_empty() {
        let record = move |run: &mut Run| {
            merging::add(&mut run.auto_merged, settled);
            Ok(())
        };
        driver::edit(app, &run.id, record).await?;
    }
    Ok(PeerSynced { ok: true, files, conflicts: Vec::new(), auto_merged })
}

fn unchanged(conflicts: Vec<String>) -> PeerSynced {
    PeerSynced { ok: conflicts.is_empty(), files: Vec::new(), conflicts, auto_merged: Vec::new() }
}

/// Cancels `context` if the call's time runs out, or if the caller's process ends.
async fn merge(context: &RunContext, run: &Run, caller: &Keeper, sides: Sides) -> Result<Outcome> {
    let mut merger = target::merger(context, &run.target(), target::rules(&run.target(), &run.task));
    merger.hurry(TRIAL_TIME);
    let give_up = async {
        let _ = tokio::time::timeout(CALL_TIME, context.executor.wait(caller)).await;
        context.cancel();
        std::future::pending().await
    };
    tokio::select! { outcome = merger.merge(sides) => outcome, never = give_up => never }
}
