//! Lands one change. If the checkout has changed since its base, the merge is gated first.

use super::commits::Commits;
use super::result::{Landed, Obstacle};
use super::{hooks, intent};
use crate::gate::Rules;
use crate::merging::{self, Outcome, Sides};
use crate::runs::effects::destination::Destination;
use crate::runs::state::{Landing, LandingTarget};
use crate::runs::{reviewed, target};
use crate::workspace::{RunContext, cancelled_error};
use brain_git::{CommitId, TreeId};
use brain_proto::ops::Reviewed;
use brain_proto::{Error, Result, Timestamp, text};
use tokio::sync::OwnedMutexGuard;

/// How many times a landing starts again because the checkout changed during its gate.
pub(super) const MAX_TRIES: u32 = 4;

/// Only one thing at a time changes a checkout. A cancel ends the wait, unless the ref `intent` shows
/// that an earlier daemon began the change, since the report must then say whether it happened.
pub async fn lock_checkout(context: &RunContext, intent: &str) -> Result<OwnedMutexGuard<()>> {
    let turn = context.app.checkout_locks.lock(context.git.folder.clone());
    tokio::pin!(turn);
    tokio::select! {
        biased;
        turn = &mut turn => return Ok(turn),
        () = context.cancelled() => {}
    }
    match context.git.resolve(intent).await? {
        Some(_) => Ok(turn.await),
        None => Err(cancelled_error()),
    }
}

/// Work that is ready to land.
#[derive(Clone)]
pub struct Change {
    pub commit: CommitId,
    pub commits: Commits,
    /// Gate it again even if the checkout has not moved.
    pub must_gate: bool,
    /// The hooks have accepted `commit`, and must also accept what Brain writes to settle a conflict.
    pub has_passed_hooks: bool,
    /// The task as the user wrote it.
    pub task: String,
    /// Land it even if it passes only with its own versions of the checks.
    pub checks_accepted: bool,
    /// Land it on its branch even if the checkout has moved to another.
    pub follows_branch: bool,
    /// Refuse it unless its branch is still as a person saw it.
    pub reviewed: Option<Reviewed>,
}

pub async fn land(context: &RunContext, target: &LandingTarget, change: &Change) -> Landed {
    let _turn = match lock_checkout(context, &intent::reference(target)).await {
        Ok(turn) => turn,
        Err(error) => return Landed::refused(error),
    };
    let mut landed = Landed::refused(Error::conflict(
        "the checkout kept changing while the result was checked against it",
    ));
    let _gate = merging::lock_gate(context).await;
    for _ in 0..MAX_TRIES {
        if let Some(outcome) = try_landing(context, target, change, &mut landed).await.transpose() {
            if let (Ok(landing), false) = (&outcome, target.settings.pr) {
                landed.found.notes.extend(reinstall_note(context, landing).await);
            }
            return Landed { outcome, ..landed };
        }
    }
    landed
}

/// The landing has happened, so nothing here may fail it.
pub(super) async fn reinstall_note(context: &RunContext, landing: &Landing) -> Option<String> {
    match context.note_landed_dependencies(&landing.before, &landing.after).await {
        Ok(commands) if commands.is_empty() => None,
        Ok(commands) => {
            let commands = text::list(commands.iter().map(|command| format!("`{command}`")), 8);
            Some(format!("Dependencies changed. Reinstall them in your checkout with {commands}."))
        }
        Err(error) => Some(format!("Brain could not tell whether dependencies changed: {error}")),
    }
}

/// `None` if the checkout changed while the gate ran.
async fn try_landing(
    context: &RunContext,
    target: &LandingTarget,
    change: &Change,
    landed: &mut Landed,
) -> Result<Option<Landing>> {
    let (git, committed) = (&context.git, !target.origin.uncommitted);
    let find =
        || Destination::find(context, target.origin.branch.as_deref(), committed, change.follows_branch);
    let mut destination = find().await.inspect_err(|_| landed.lacks_destination = true)?;
    let now = destination.tip(context).await?;
    let begun = git.resolve(&intent::reference(target)).await?;
    let tree = match &begun {
        Some(after) if destination.has(git, &now, after).await? => git.tree_of(&now).await?,
        _ => {
            // The request made this test too, but another landing may have had the checkout since.
            if let Some(seen) = &change.reviewed {
                reviewed::refuse_moved_target(reviewed::place(git, &target.origin).await?, seen)?;
            }
            merge(context, target, change, &now, landed).await?
        }
    };
    let is_there = tree == git.tree_of(&now).await?;
    if let Some(after) = begun.filter(|_| is_there) {
        let landing;
        (landing, landed.found) = intent::read(context, target, after).await?;
        landed.found.notes.extend(destination.note(context, "It landed"));
        return Ok(Some(landing));
    }
    if change.must_gate || tree != git.tree_of(&change.commit).await? {
        let passed = gate_again(context, target, change, &tree, &now, landed).await;
        if !is_there {
            passed?;
            if change.has_passed_hooks && !landed.found.settled.is_empty() {
                hooks::try_merge(context, target, &now, &tree, landed).await?;
            }
            destination = find().await.inspect_err(|_| landed.lacks_destination = true)?;
            let later = destination.tip(context).await?;
            if later != now && (committed || git.tree_of(&later).await? != git.tree_of(&now).await?) {
                return Ok(None);
            }
        }
    }
    let mut landing = Landing { before: now.clone(), after: now.clone(), committed };
    if !is_there {
        if context.is_cancelled() {
            return Err(cancelled_error());
        }
        let note;
        (landing.after, note) = change.commits.write(git, &destination, target, &now, &tree).await?;
        let mut found = landed.found.clone();
        found.notes.extend(note);
        intent::write(context, target, &landing, &found).await?;
        destination.advance(context, &now, &landing.after, format!("land {}", target.id)).await?;
        landed.found = found;
    }
    landed.found.notes.extend(destination.note(context, "It landed"));
    Ok(Some(landing))
}

/// The tree of `now` with the change.
async fn merge(
    context: &RunContext,
    target: &LandingTarget,
    change: &Change,
    now: &CommitId,
    landed: &mut Landed,
) -> Result<TreeId> {
    if *now == target.origin.base {
        return context.git.tree_of(&change.commit).await;
    }
    let sides = Sides::of_change(&context.git, now, &target.origin.base, &change.commit).await?;
    let rules = Rules { base: Some(now.clone()), ..target::rules(target, &change.task) };
    match target::merger(context, target, rules).merge(sides).await? {
        Outcome::Merged { tree, settled } => {
            landed.found.settled = settled;
            Ok(tree)
        }
        Outcome::Conflict(unsettled) => {
            landed.obstacle = Some(Obstacle { tip: now.clone(), conflicts: unsettled.files.clone() });
            Err(Error::conflict(format!("it conflicts with what changed meanwhile in {unsettled}")))
        }
    }
}

async fn gate_again(
    context: &RunContext,
    target: &LandingTarget,
    change: &Change,
    tree: &TreeId,
    parent: &CommitId,
    landed: &mut Landed,
) -> Result<()> {
    let (started_at, mut rules) = (Timestamp::now(), target::rules(target, &change.task));
    // Errors that the user's own new commits brought are not the run's.
    rules.base = Some(parent.clone());
    let found = &mut landed.found;
    found.verified = Some(false);
    let commit =
        context.git.commit(tree, &[parent], "Agents", "The result on what changed meanwhile").await?;
    let gate_result = target::check_runner(context, target).await?.evaluate(&commit, &rules).await?;
    let report = gate_result.report(&commit, gate_result.errors(), started_at);
    let first_error = report
        .errors
        .first()
        .map(|error| format!("{}: {}", error.place(), text::headline(&error.message, 200)));
    found.gates.extend(Some(report).filter(|report| !report.checks.is_empty()));
    found.verified = Some(gate_result.verified());
    if let Some(error) = first_error {
        landed.obstacle =
            gate_result.fatal.is_none().then(|| Obstacle { tip: parent.clone(), conflicts: Vec::new() });
        return Err(Error::conflict(format!(
            "together with what changed meanwhile it fails the gate: {error}"
        )));
    }
    found.notes = gate_result.notes;
    match &found.weakening.insert(gate_result.weakening).changed_checks {
        Some(changed) if !change.checks_accepted => Err(Error::conflict(format!(
            "it passes only with its own version of {}",
            text::list(&changed.files, 8)
        ))),
        _ => Ok(()),
    }
}
