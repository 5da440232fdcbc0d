//! Merges the work of a batch's agents: first all that git can merge, and then what needs trials, so
//! that each trial sees as much of the work as possible.

use super::run_branch;
use crate::merging::{Merger, Outcome, Settled, Sides, Unsettled};
use crate::runs::state::{Batch, Run};
use brain_git::CommitId;
use brain_proto::{Result, text};
use std::collections::{BTreeMap, VecDeque};

#[derive(Default)]
pub struct Combined {
    pub commit: CommitId,
    pub merged: BTreeMap<usize, CommitId>,
    /// Whether `commit` newly includes commits that a person added to the run's branch.
    pub has_additions: bool,
    pub settled: Vec<Settled>,
    /// The agents whose work does not merge with `commit`.
    pub unmerged: Vec<(usize, Unsettled)>,
}

/// An agent and its commit.
type Work<'a> = (usize, &'a CommitId);

pub async fn combine(merger: &mut Merger<'_>, run: &Run, batch: &Batch) -> Result<Combined> {
    let mut combined =
        Combined { commit: batch.commit.clone(), merged: batch.merged.clone(), ..Combined::default() };
    let conflicting = merge_clean(merger, run, batch, &mut combined).await?;
    merge_additions(merger, run, &mut combined).await?;
    settle(merger, run, conflicting, &mut combined).await?;
    Ok(combined)
}

/// Takes in what a person has committed on the run's branch, unless that has a conflict for which an
/// agent would be needed.
async fn merge_additions(merger: &mut Merger<'_>, run: &Run, combined: &mut Combined) -> Result<()> {
    let git = &merger.context.git;
    let Some(tip) = run_branch::additions(git, run, &combined.commit).await? else { return Ok(()) };
    // The person's side is the first, so that none of their pins moves.
    let sides = Sides::of(git, &tip, &combined.commit).await?;
    if sides.base == sides.theirs {
        combined.commit = tip;
    } else {
        let Outcome::Merged { tree, settled } = merger.merge(sides).await? else { return Ok(()) };
        let message = format!("Merge {}", run.branch());
        combined.commit = git.commit(&tree, &[&combined.commit, &tip], "Agents", &message).await?;
        combined.settled.extend(settled);
    }
    combined.has_additions = true;
    Ok(())
}

fn message(run: &Run, index: usize) -> String {
    format!("Merge {}", run.members[index].name)
}

/// Returns the work that is left.
async fn merge_clean<'a>(
    merger: &Merger<'_>,
    run: &'a Run,
    batch: &Batch,
    combined: &mut Combined,
) -> Result<Vec<Work<'a>>> {
    let git = &merger.context.git;
    let tips = batch.members.iter().filter_map(|index| Some((*index, run.members[*index].tip.as_ref()?)));
    let (idle, pending): (Vec<_>, Vec<_>) = tips
        .filter(|(index, tip)| batch.merged.get(index) != Some(tip))
        .partition(|(index, _)| run.members[*index].deltas.is_empty());
    combined.merged.extend(idle.into_iter().map(|(index, tip)| (index, tip.clone())));

    let straight_from_here = |(index, tip): &(usize, &CommitId)| {
        run.members[*index].deltas.last().filter(|delta| delta.from == batch.commit && delta.to == **tip)
    };
    if let Some(deltas) =
        pending.iter().map(straight_from_here).collect::<Option<Vec<_>>>().filter(|deltas| deltas.len() > 1)
        && let Some(tree) = git
            .overlay(&batch.commit, &deltas.iter().flat_map(|delta| &delta.changes).collect::<Vec<_>>())
            .await?
    {
        let parents: Vec<&str> = pending.iter().map(|(_, tip)| tip.as_str()).collect();
        let message = format!("Merge {}", text::list(run.names(pending.iter().map(|(index, _)| *index)), 6));
        combined.commit = git.commit(&tree, &parents, "Agents", &message).await?;
        combined.merged.extend(pending.into_iter().map(|(index, tip)| (index, tip.clone())));
        return Ok(Vec::new());
    }
    // A resolution goes first: it was made against exactly this commit.
    let (resolved, others): (Vec<_>, Vec<_>) = pending
        .into_iter()
        .partition(|member| straight_from_here(member).is_some_and(|delta| delta.resolves));
    let mut conflicting = Vec::new();
    for (index, tip) in resolved.into_iter().chain(others) {
        let sides = Sides::of(git, &combined.commit, tip).await?;
        if sides.base == sides.ours {
            combined.commit = tip.clone();
        } else if sides.base != sides.theirs {
            let draft = merger.draft(sides).await?;
            if !draft.is_clean() {
                conflicting.push((index, tip));
                continue;
            }
            combined.commit =
                git.commit(&draft.tree, &[&combined.commit, tip], "Agents", &message(run, index)).await?;
        }
        combined.merged.insert(index, tip.clone());
    }
    Ok(conflicting)
}

async fn settle(
    merger: &mut Merger<'_>,
    run: &Run,
    mut work: Vec<Work<'_>>,
    combined: &mut Combined,
) -> Result<()> {
    let git = &merger.context.git;
    let tips: Vec<_> = work.iter().map(|(index, tip)| (*tip, message(run, *index))).collect();
    if tips.len() > 1
        && let Some((commit, places, settled)) = merger.merge_together(&combined.commit, &tips).await?
    {
        combined.commit = commit;
        combined.settled.extend(settled);
        for place in places.into_iter().rev() {
            let (index, tip) = work.remove(place);
            combined.merged.insert(index, tip.clone());
        }
    }
    let mut queue = VecDeque::from(work);
    while let Some((index, tip)) = queue.pop_front() {
        match merger.merge(Sides::of(git, &combined.commit, tip).await?).await? {
            Outcome::Conflict(unsettled) => combined.unmerged.push((index, *unsettled)),
            Outcome::Merged { tree, settled } => {
                combined.commit =
                    git.commit(&tree, &[&combined.commit, tip], "Agents", &message(run, index)).await?;
                combined.merged.insert(index, tip.clone());
                combined.settled.extend(settled);
                // Those were conflicts with the commit before this one.
                let outdated = combined.unmerged.drain(..);
                queue.extend(
                    outdated.filter_map(|(index, _)| Some((index, run.members[index].tip.as_ref()?))),
                );
            }
        }
    }
    combined.unmerged.sort_by_key(|(index, _)| *index);
    Ok(())
}
