//! No candidate can pass while one of its sides fails by itself. That side is then gated and repaired
//! alone, and the merge is tried again afterwards, so the conflict need not go to an agent.
//! But a side may also fail for want of the other's work, which no repair of it alone can fix. So if a
//! repair leaves the failure as it was, or no repair is left, the conflict goes to an agent after all.

use super::integrate;
use crate::coordination::claims::Held;
use crate::merging::{OwnFailures, Unsettled};
use crate::runs::state::integration::{IntegrationOutcome, IntegrationResult};
use crate::runs::state::{Batch, Run};
use crate::workspace::RunContext;
use brain_git::CommitId;
use brain_proto::{Result, Timestamp};
use std::collections::{BTreeMap, BTreeSet};

/// Makes the sides' own failures the result of the integration, if they are all that keeps the work
/// from being merged. Returns whether it did.
pub async fn report(
    context: &RunContext,
    run: &Run,
    unmerged: &[(usize, Unsettled)],
    held: &[Held],
    started_at: Timestamp,
    integrated: &mut IntegrationResult,
) -> Result<bool> {
    let own: Option<Vec<&OwnFailures>> = unmerged.iter().map(|(_, it)| it.own_failures.as_ref()).collect();
    let Some(own) = own else { return Ok(false) };
    // A failure that some unmerged work fixes is not the merged work's to repair.
    let of_merged =
        own.iter().map(|own| own.ours.clone()).reduce(|all, more| &all & &more).unwrap_or_default();
    let mut sides = vec![(integrated.commit.clone(), integrated.merged.clone(), of_merged)];
    for ((index, unsettled), own) in unmerged.iter().zip(own) {
        let tip = unsettled.draft.sides.theirs.clone();
        sides.push((tip.clone(), [(*index, tip)].into(), own.theirs.clone()));
    }

    let (before, mut has_failed) = (integrated.clone(), false);
    for (commit, members, keys) in sides {
        if keys.is_empty() || members.is_empty() {
            continue;
        }
        let (run, batch) = only(run, &members);
        let mut alone = IntegrationResult { commit, ..before.clone() };
        integrate::gate(context, &run, &batch, held, started_at, Some(&keys), &mut alone).await?;
        has_failed |= add(integrated, alone);
    }
    if let (IntegrationOutcome::Failed { failures, .. }, Some(batch)) = (&integrated.verdict, &run.batch)
        && batch.rounds > 0
        && (batch.rounds >= run.settings.retries || failures.iter().any(|it| batch.failures.contains(it)))
    {
        *integrated = before;
        return Ok(false);
    }
    Ok(has_failed)
}

/// The run as if its batch held just these agents' work, each up to the given commit.
fn only(run: &Run, members: &BTreeMap<usize, CommitId>) -> (Run, Batch) {
    let mut run = run.clone();
    for (index, commit) in members {
        let deltas = &mut run.members[*index].deltas;
        deltas
            .truncate(deltas.iter().rposition(|delta| delta.to == *commit).map_or(deltas.len(), |at| at + 1));
    }
    let members: BTreeSet<usize> = members.keys().copied().collect();
    let batch = Batch { members, ..run.batch.take().unwrap_or_default() };
    (Run { batch: Some(batch.clone()), ..run }, batch)
}

/// Adds one side's gate to the result, if it failed.
fn add(integrated: &mut IntegrationResult, alone: IntegrationResult) -> bool {
    use IntegrationOutcome::{Failed, Fatal};
    match (&mut integrated.verdict, alone.verdict) {
        (Fatal(_), _) => {}
        (Failed { repairs, failures }, Failed { repairs: more, failures: others }) => {
            repairs.extend(more);
            failures.extend(others);
            if let (Some(gate), Some(other)) = (&mut integrated.gate, alone.gate) {
                gate.error_count += other.error_count;
                gate.errors.extend(other.errors);
            }
        }
        (_, verdict @ (Failed { .. } | Fatal(_))) => {
            integrated.verdict = verdict;
            integrated.gate = alone.gate;
        }
        _ => return false,
    }
    true
}
