//! Merges a batch on the run's branch and takes it through the gate.

use super::combine::{Combined, combine};
use super::{assign_errors, conflicts, own_failures, repair_instructions, run_branch};
use crate::coordination::claims::{self, Held};
use crate::gate::{GateResult, Rechecks};
use crate::merging::{self, failure_key};
use crate::runs::state::integration::{IntegrationOutcome, IntegrationResult};
use crate::runs::state::queued::SharedGate;
use crate::runs::state::{Batch, Run, RunSettings, follow_up, ownership};
use crate::runs::target;
use crate::workspace::RunContext;
use brain_git::{CommitId, Git};
use brain_proto::ops::TestEvidence;
use brain_proto::{Error, Result, Timestamp, text};
use std::collections::BTreeSet;

pub async fn integrate(context: &RunContext, run: &Run) -> Result<IntegrationResult> {
    let (git, started_at) = (&context.git, Timestamp::now());
    let batch = run.batch.as_ref().ok_or_else(|| Error::internal("there is nothing to gate"))?;
    let (room, scope, since) = (run.room.clone(), run.scope().to_owned(), run.started_at);
    let held = context.app.store.read(move |view| claims::ever_held(view, &room, &scope, since)).await?;
    let _turn = merging::lock_gate(context).await;
    let mut merger = target::merger(context, &run.target(), target::rules(&run.target(), &run.task));
    let mut run = run.clone();
    let combined = if run.settings.shared {
        ownership::attribute_shared(&mut run, &held);
        let commit = git
            .commit(
                &git.snapshot(&context.ignores).await?,
                &[&run.head],
                "Agents",
                &text::headline(&run.task, 72),
            )
            .await?;
        Combined { commit, ..Combined::default() }
    } else {
        Box::pin(combine(&mut merger, &run, batch)).await?
    };
    let run = &run;
    let Combined { commit, merged, has_additions, settled, unmerged } = combined;
    let branch = run_branch::publish(git, run, &commit).await?;

    let files = git.changed_paths(&run.start, &commit).await?;
    let attributed =
        run.settings.shared.then(|| run.members.iter().map(|member| member.files.clone()).collect());
    let verdict = IntegrationOutcome::Passed { verified: false };
    let mut integrated = IntegrationResult {
        commit,
        branch,
        has_additions,
        merged,
        settled,
        files,
        attributed,
        gate: None,
        weakening: None,
        test_evidence: Default::default(),
        notes: scope_violations(run, batch, &held),
        verdict,
    };
    merger.release_checkout();
    if !unmerged.is_empty() {
        if !Box::pin(own_failures::report(context, run, &unmerged, &held, started_at, &mut integrated))
            .await?
        {
            conflicts::report(&mut merger, run, &unmerged, started_at, &mut integrated).await?;
        }
    } else if integrated.files.is_empty()
        && is_last(run, batch)
        && !(may_be_idle(run) && run.carries_earlier_work())
    {
        if run.settings.changes_optional {
            integrated.notes.push("No agent changed anything.".into());
        } else if !may_be_idle(run) {
            integrated.verdict = IntegrationOutcome::Fatal(
                Error::conflict("no agent changed anything")
                    .hint(format!("`brainctl logs {}` shows what they said.", run.id)),
            );
        }
    } else if let Some(evidence) = evidence_if_gate_can_wait(context, run, batch, &integrated.commit).await? {
        integrated.test_evidence = evidence;
        integrated.verdict = IntegrationOutcome::Deferred;
    } else {
        gate(context, run, batch, &held, started_at, None, &mut integrated).await?;
    }
    Ok(integrated)
}

/// A queued run leaves its gate to the batch that it lands in, unless there is something to say about
/// this run's work in particular.
async fn evidence_if_gate_can_wait(
    context: &RunContext,
    run: &Run,
    batch: &Batch,
    commit: &CommitId,
) -> Result<Option<TestEvidence>> {
    if !run.may_share_gate()
        || !is_last(run, batch)
        || !crate::runs::early_warning::mismatches_at_gate(context, run, commit, false).await?.is_empty()
    {
        return Ok(None);
    }
    let rules = target::rules(&run.target(), &run.task);
    let runner = target::check_runner(context, &run.target()).await?;
    if runner.changes_checks_or_tests(commit, &rules).await? {
        return Ok(None);
    }
    if !run.settings.gate || run.settings.new_tests_time.0.is_zero() {
        return Ok(Some(TestEvidence::default()));
    }
    runner.evidence_if_no_new_tests(&run.origin.base, commit, &rules).await
}

/// With `only`, failures that have other keys are left out.
pub(super) async fn gate(
    context: &RunContext,
    run: &Run,
    batch: &Batch,
    held: &[Held],
    started_at: Timestamp,
    only: Option<&BTreeSet<String>>,
    integrated: &mut IntegrationResult,
) -> Result<()> {
    let mut check_runner = target::check_runner(context, &run.target()).await?;
    if run.shared_gate() == SharedGate::Failed {
        check_runner.rechecks = Rechecks::OnlyAlone;
    }
    let mut gate_result =
        check_runner.evaluate(&integrated.commit, &target::rules(&run.target(), &run.task)).await?;
    gate_result.failures.retain(|failure| only.is_none_or(|keys| keys.contains(&failure_key(failure))));
    let is_last = is_last(run, batch);
    let whole = follow_up::with_earlier_work(run);
    let mut routed = assign_errors::route(&mut check_runner, &whole, &gate_result, held).await?;
    routed.add_scope_errors(run, batch, &context.git.changed_paths(&run.head, &integrated.commit).await?);
    if run.settings.gate {
        routed
            .add_contract_errors(
                context,
                run,
                batch,
                &integrated.commit,
                gate_result.compiler_passed(),
                is_last,
            )
            .await?;
    }

    if !gate_result.reports.is_empty() || !routed.errors.is_empty() {
        integrated.gate = Some(gate_result.report(&integrated.commit, routed.errors.clone(), started_at));
    }
    integrated.notes.extend(routed.notes.iter().chain(&gate_result.notes).cloned());
    integrated.notes.extend(crate::workspace::sandbox::denial_notes(&gate_result.reports));
    integrated.weakening = Some(gate_result.weakening.clone());
    integrated.verdict = match gate_result.fatal.clone() {
        Some(error) => IntegrationOutcome::Fatal(error),
        None if routed.errors.is_empty() => {
            if is_last {
                integrated.notes.extend(unchecked(run, &gate_result));
                integrated.test_evidence =
                    target::try_new_tests(check_runner, run, &integrated.commit, &gate_result).await?;
            }
            IntegrationOutcome::Passed { verified: gate_result.verified() }
        }
        None => IntegrationOutcome::Failed {
            repairs: repair_instructions::for_each(&context.git, &whole, &routed, &gate_result).await?,
            failures: routed.identities,
        },
    };
    Ok(())
}

/// Whether it is no failure that nothing has changed.
fn may_be_idle(run: &Run) -> bool {
    run.settings.changes_optional || (0..run.members.len()).any(|index| run.waits(index))
}

/// Whether no work is left beyond this batch, so that its tree is the final one.
fn is_last(run: &Run, batch: &Batch) -> bool {
    run.members.iter().enumerate().all(|(index, member)| member.accepted || batch.members.contains(&index))
}

fn unchecked(run: &Run, gate_result: &GateResult) -> Option<String> {
    gate_result.reports.is_empty().then(|| nothing_checked(&run.settings))
}

pub fn nothing_checked(settings: &RunSettings) -> String {
    if !settings.gate {
        return "The gate is off, so the result is not verified.".into();
    }
    "There was nothing to check, so the result is not verified. Name a check with --check, or in brain.toml."
        .into()
}

fn scope_violations(run: &Run, batch: &Batch, held: &[Held]) -> Vec<String> {
    if run.settings.shared {
        let seen = batch.members.iter().flat_map(|index| ownership::scope_violations(run, *index, held));
        return seen.chain(ownership::doubtful_in_shared(run, held)).collect();
    }
    // A repair may have to edit a peer's files, so a scope is checked only at the agent's first merge.
    let first_time = batch
        .members
        .iter()
        .filter(|index| !batch.merged.contains_key(index) && !batch.conflicts.contains_key(index));
    first_time.flat_map(|index| ownership::scope_violations(run, *index, held)).collect()
}

/// The commit that holds both as git alone merges them, or the files in which they conflict.
pub async fn merge(git: &Git, ours: &str, theirs: &str, name: &str) -> Result<Result<CommitId, Vec<String>>> {
    match git.run_optional(["merge-base", ours, theirs]).await? {
        Some(base) if base == ours => return Ok(Ok(theirs.into())),
        Some(base) if base == theirs => return Ok(Ok(ours.into())),
        _ => {}
    }
    let merged = git.merge(ours, theirs).await?;
    if !merged.conflicts.is_empty() {
        return Ok(Err(merged.conflicts));
    }
    git.commit(&merged.tree, &[ours, theirs], "Agents", &format!("Merge {name}")).await.map(Ok)
}
