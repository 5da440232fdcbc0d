//! When the branch has moved against a run's work, prepares the merge that its agents go on from.

use super::result::{Landed, Obstacle};
use crate::gate::Rules;
use crate::merging::{self, Outcome, Sides};
use crate::runs::effects::conflicts;
use crate::runs::state::send_back::{self, NewBase, SendBack};
use crate::runs::state::{AgentState, Delta, Run};
use crate::runs::target;
use crate::workspace::RunContext;
use brain_git::{CommitId, Git, interruptible};
use brain_proto::{Result, RunId, text};
use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use tokio::sync::watch;

const MERGE_MESSAGE: &str = "Merge with the branch's new commits";
const MAX_COMMITS_SHOWN: &str = "--max-count=20";

/// The conflicted files that each run's agent is resolving. Runs that conflict in one file take turns,
/// since each resolution that lands would send all the others back to their agents again.
#[derive(Default)]
pub struct ConflictTurns(watch::Sender<HashMap<RunId, BTreeSet<PathBuf>>>);

impl ConflictTurns {
    pub fn release(&self, run: &RunId) {
        self.0.send_if_modified(|turns| turns.remove(run).is_some());
    }

    fn try_take(&self, run: &RunId, files: &BTreeSet<PathBuf>) -> bool {
        self.0.send_if_modified(|turns| {
            let is_free = turns.values().all(|taken| taken.is_disjoint(files));
            if is_free {
                turns.insert(run.clone(), files.clone());
            }
            is_free
        })
    }

    async fn wait_until_free(&self, files: &BTreeSet<PathBuf>) {
        let _ =
            self.0.subscribe().wait_for(|turns| turns.values().all(|taken| taken.is_disjoint(files))).await;
    }
}

/// Turns an obstacle into work for the run's agents. `None` if it waited for its turn, after which the
/// landing must be tried again.
pub async fn if_possible(context: &RunContext, run: &Run, mut landed: Landed) -> Option<Landed> {
    let turns = &context.app.conflict_turns;
    turns.release(&run.id);
    let Some(obstacle) =
        landed.obstacle.as_ref().filter(|_| landed.outcome.is_err() && send_back::is_possible(run))
    else {
        return Some(landed);
    };
    match is_from_commits(context, run, obstacle).await {
        Ok(true) => {}
        Ok(false) => return Some(Landed { obstacle: None, ..landed }),
        Err(error) => return Some(Landed::refused(error)),
    }
    let files = obstacle.conflicts.iter().map(|file| context.git.folder.join(file)).collect();
    if !turns.try_take(&run.id, &files) {
        return context.unless_cancelled(turns.wait_until_free(&files)).await.err().map(Landed::refused);
    }
    let tip = obstacle.tip.clone();
    // The run's own gate is about to report the same failure, with the agent that it goes to.
    landed.found = Default::default();
    Some(match interruptible(prepare(context, run, &tip, &mut landed)).await {
        Ok(work) => Landed { send_back: Some(work), ..landed },
        Err(error) => Landed::refused(error),
    })
}

/// Agents work around commits, but never around what the user has not committed.
async fn is_from_commits(context: &RunContext, run: &Run, obstacle: &Obstacle) -> Result<bool> {
    let git = &context.git;
    if !run.origin.uncommitted {
        return Ok(obstacle.tip != run.origin.base);
    }
    let Some(head) = git.resolve("HEAD").await? else { return Ok(false) };
    let uncommitted = git.changed_paths(&head, &obstacle.tip).await?;
    let changed = git.changed_paths(&run.origin.base, &obstacle.tip).await?;
    let involved = if obstacle.conflicts.is_empty() { &changed } else { &obstacle.conflicts };
    Ok(!involved.is_empty() && involved.iter().all(|file| !uncommitted.contains(file)))
}

pub(super) async fn prepare(
    context: &RunContext,
    run: &Run,
    tip: &CommitId,
    landed: &mut Landed,
) -> Result<SendBack> {
    let git = &context.git;
    let base = new_base(git, run, tip).await?;
    let _turn = merging::lock_gate(context).await;
    let rules = Rules { base: Some(base.commit.clone()), ..target::rules(&run.target(), &run.task) };
    let mut merger = target::merger(context, &run.target(), rules);
    match merger.merge(Sides::of(git, &base.commit, &run.head).await?).await? {
        Outcome::Merged { tree, settled } => {
            let commit = commit_merge(git, run, &base, &tree).await?;
            landed.found.settled = settled;
            Ok(SendBack::Gate { base, commit })
        }
        Outcome::Conflict(unsettled) => {
            let (conflict, report, settled) = conflicts::with_branch(&mut merger, run, &unsettled).await?;
            landed.found.gates.push(report);
            landed.found.settled = settled;
            Ok(SendBack::Conflict { base, conflict })
        }
    }
}

/// For a queued run whose work cannot share a gate after all. That is on the newest tip, if it merges.
pub(super) async fn own_gate(context: &RunContext, run: &Run, has_failed: bool) -> Result<SendBack> {
    let (git, target) = (&context.git, run.target());
    if let Some(tip) = git
        .resolve(target.origin.branch.as_deref().unwrap_or("HEAD"))
        .await?
        .filter(|tip| *tip != run.origin.base)
    {
        let base = new_base(git, run, &tip).await?;
        let sides = Sides::of(git, &base.commit, &run.head).await?;
        let draft = target::merger(context, &target, Rules::default()).draft(sides).await?;
        if draft.is_clean() && draft.tree != git.tree_of(&tip).await? {
            let commit = commit_merge(git, run, &base, &draft.tree).await?;
            return Ok(SendBack::OwnGate { base, commit, has_failed });
        }
    }
    let base = new_base(git, run, &run.origin.base).await?;
    Ok(SendBack::OwnGate { base, commit: run.head.clone(), has_failed })
}

/// The user may have committed just what a waiting agent needs. If that does not merge cleanly with
/// all the work, it is left for the landing.
pub async fn catch_up(context: &RunContext, run: &mut Run) -> Result<()> {
    let (git, target) = (&context.git, run.target());
    let has_worktrees = !run.settings.shared && !run.origin.uncommitted && run.last_passed.is_none();
    let is_waiting =
        run.stopped_for_person && run.batch.is_none() && (0..run.members.len()).any(|index| run.waits(index));
    let is_at_rest = run.members.iter().all(|member| member.is_done() || member.state == AgentState::Waiting);
    let Some(branch) = target.origin.branch.as_deref().filter(|_| has_worktrees && is_waiting && is_at_rest)
    else {
        return Ok(());
    };
    let Some(tip) = git.resolve(branch).await?.filter(|tip| *tip != run.origin.base) else { return Ok(()) };
    let (base, merger) =
        (new_base(git, run, &tip).await?, target::merger(context, &target, Rules::default()));
    let merge = async |work: &CommitId| -> Result<Option<CommitId>> {
        let draft = merger.draft(Sides::of(git, &base.commit, work).await?).await?;
        if !draft.is_clean() {
            return Ok(None);
        }
        if git.is_ancestor(work, &base.commit).await? {
            return Ok(Some(base.commit.clone()));
        }
        git.commit(&draft.tree, &[work, &base.commit], "Agents", MERGE_MESSAGE).await.map(Some)
    };
    let Some(head) = merge(&run.head).await? else { return Ok(()) };
    let mut tips = Vec::new();
    for (index, member) in run.members.iter().enumerate().filter(|(_, member)| !member.accepted) {
        let Some(tip) = &member.tip else { continue };
        let Some(tip) = merge(tip).await? else { return Ok(()) };
        git.set_refs(&[(&run.attempt_ref(member, format!("merged.{}", run.epoch)), &tip)]).await?;
        tips.push((index, tip));
    }
    git.set_refs(&[(&format!("refs/brain/{}/merged.{}", run.id, run.epoch), &head)]).await?;
    send_back::catch_up(run, base, head, tips);
    Ok(())
}

async fn commit_merge(git: &Git, run: &Run, base: &NewBase, tree: &str) -> Result<CommitId> {
    let commit = git.commit(tree, &[&base.commit, &run.head], "Agents", MERGE_MESSAGE).await?;
    git.set_refs(&[(&format!("refs/brain/{}/merged.{}", run.id, run.epoch), &commit)]).await?;
    Ok(commit)
}

async fn new_base(git: &Git, run: &Run, tip: &CommitId) -> Result<NewBase> {
    let old = &run.origin.base;
    // A snapshot, or a branch that was rewritten, lacks the base. Git would then merge from further back.
    let commit = match git.is_ancestor(old, tip).await? {
        true => tip.clone(),
        false => git.commit(&git.tree_of(tip).await?, &[old], "Brain", "What changed meanwhile").await?,
    };
    git.set_refs(&[(&format!("refs/brain/{}/base.moved", run.id), &commit)]).await?;
    let range = format!("{old}..{}", if run.origin.uncommitted { "HEAD" } else { tip });
    let log = git
        .run(["log", MAX_COMMITS_SHOWN, "--first-parent", "--no-show-signature", "--format=%h %s", &range])
        .await?;
    let mut changes = Vec::new();
    for member in &run.members {
        let mut deltas = Vec::new();
        for work in &member.passed {
            deltas.push(Delta { changes: git.changes(&work.from, &work.to).await?, ..work.clone() });
        }
        changes.push(deltas);
    }
    Ok(NewBase { commit, log: text::clip(&log, 3000), changes })
}
