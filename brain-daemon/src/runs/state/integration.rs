//! Applies the result of merging and gating a batch to the run.

use super::queued::SharedGate;
use super::{Assignment, EarlierWork, Repair, Run, RunStage, waiting};
use crate::gate::Weakening;
use crate::merging::{self, Settled};
use brain_git::CommitId;
use brain_proto::ops::{GateReport, Reason, RunStatus};
use brain_proto::{Error, text};
use std::collections::{BTreeMap, BTreeSet};

const MAX_STALLED_ROUNDS: u32 = 2;

#[derive(Debug, Clone)]
pub struct IntegrationResult {
    /// Everything that could be merged.
    pub commit: CommitId,
    /// The branch that `commit` is on.
    pub branch: String,
    /// Whether `commit` newly includes commits that a person added to the run's branch.
    pub has_additions: bool,
    /// The commit of each agent that `commit` includes.
    pub merged: BTreeMap<usize, CommitId>,
    /// The conflicts that were settled without an agent.
    pub settled: Vec<Settled>,
    /// The files that differ from the base.
    pub files: Vec<String>,
    /// In a shared folder, the files that can be attributed to each agent.
    pub attributed: Option<Vec<BTreeSet<String>>>,
    pub gate: Option<GateReport>,
    pub notes: Vec<String>,
    /// `None` if the gate did not run.
    pub weakening: Option<Weakening>,
    /// Empty unless the last of the work has passed.
    pub test_evidence: brain_proto::ops::TestEvidence,
    pub verdict: IntegrationOutcome,
}

/// An agent's work that does not merge with the rest, and the instructions for resolving that.
#[derive(Debug, Clone)]
pub struct MergeConflict {
    pub member: usize,
    pub files: Vec<String>,
    pub text: String,
}

#[derive(Debug, Clone)]
pub enum IntegrationOutcome {
    Passed {
        verified: bool,
    },
    /// No check has run. The work is gated with other queued tasks' when it lands.
    Deferred,
    /// These can be resolved at the same time.
    Conflicts(Vec<MergeConflict>),
    /// The instructions for each agent that must repair, and a fingerprint of every failure.
    Failed {
        repairs: BTreeMap<usize, (String, Repair)>,
        failures: Vec<String>,
    },
    /// No agent could fix it.
    Fatal(Error),
}

pub fn record(run: &mut Run, integrated: IntegrationResult) {
    if integrated.has_additions {
        run.record_additions();
    }
    run.continue_on_branch(integrated.branch);
    integrated.notes.iter().for_each(|note| run.note(note));
    if let Some(weakening) = integrated.weakening {
        run.weakening = weakening;
        run.checks_accepted = false;
    }
    run.test_evidence = integrated.test_evidence;
    run.gates.extend(integrated.gate);
    merging::add(&mut run.auto_merged, integrated.settled);
    run.members
        .iter_mut()
        .zip(integrated.attributed.into_iter().flatten())
        .for_each(|(member, files)| member.files = files);
    run.result = Some(integrated.commit.clone());
    run.files = integrated.files;
    run.verified = false;
    let Some(batch) = &mut run.batch else { return };
    batch.commit = integrated.commit;
    batch.merged = integrated.merged;
    run.stage = RunStage::Working;
    let is_deferred = matches!(integrated.verdict, IntegrationOutcome::Deferred);
    run.set_shared_gate(if is_deferred { SharedGate::Awaited } else { SharedGate::Over });
    match integrated.verdict {
        IntegrationOutcome::Deferred => accept(run),
        IntegrationOutcome::Passed { verified } => {
            run.verified = verified;
            accept(run);
        }
        IntegrationOutcome::Conflicts(conflicts) => send_conflicts(run, conflicts),
        IntegrationOutcome::Failed { repairs, failures } => send_repairs(run, repairs, failures),
        IntegrationOutcome::Fatal(error) => run.end_resumable(RunStatus::Failed, error),
    }
}

pub fn accept(run: &mut Run) {
    let Some(batch) = run.batch.take() else { return };
    run.head = batch.commit;
    run.stage = RunStage::Working;
    if let Some(sent_back) = run.sent_back.as_mut().filter(|sent_back| sent_back.is_counting) {
        sent_back.rounds = batch.rounds;
    }
    run.last_passed = None;
    let has_passed = !run.awaits_shared_gate();
    for (index, member) in run.members.iter_mut().enumerate() {
        let mut deltas = member.earlier.iter().flat_map(|work| work.deltas.clone()).collect::<Vec<_>>();
        member.earlier.iter_mut().for_each(EarlierWork::mark_passed);
        if batch.members.contains(&index) {
            member.accepted = true;
            member.repairs.clear();
            deltas.append(&mut member.deltas);
        }
        if has_passed {
            deltas.iter_mut().for_each(|delta| delta.changes.clear());
        }
        member.passed.append(&mut deltas);
    }
}

fn send_conflicts(run: &mut Run, conflicts: Vec<MergeConflict>) {
    let Some(batch) = &mut run.batch else { return };
    // Counted per agent, since ten agents that each change one line need nine resolutions.
    let sent = |conflict: &MergeConflict| batch.conflicts.get(&conflict.member).copied().unwrap_or(0);
    if let Some(stuck) = conflicts.iter().find(|conflict| sent(conflict) >= run.settings.retries) {
        let (name, files) = (&run.members[stuck.member].name, text::list(&stuck.files, 10));
        return give_up(run, format!("{name}'s work conflicts with the others' in {files}"));
    }
    for MergeConflict { member, files, text } in conflicts {
        *batch.conflicts.entry(member).or_default() += 1;
        let member = &mut run.members[member];
        let merge = member.tip.clone().map(|tip| (tip, files));
        member.give(Assignment { merge, ..Assignment::new(Reason::Conflict, &batch.commit, text) });
    }
}

fn send_repairs(run: &mut Run, repairs: BTreeMap<usize, (String, Repair)>, failures: Vec<String>) {
    let Some(batch) = &mut run.batch else { return };
    let fixed_nothing = batch.rounds > 0
        && !batch.failures.is_empty()
        && failures.len() >= batch.failures.len()
        && batch.failures.iter().all(|old| failures.contains(old));
    batch.stalled = if fixed_nothing { batch.stalled + 1 } else { 0 };
    batch.failures = failures;
    let is_last_chance = batch.rounds >= run.settings.retries || batch.stalled >= MAX_STALLED_ROUNDS;
    let repairs = waiting::hold_repairs(run, repairs, is_last_chance);
    let Some(batch) = run.batch.as_mut().filter(|_| !repairs.is_empty()) else { return };
    if batch.rounds >= run.settings.retries {
        let why =
            format!("the gate still fails after {}", text::count(batch.rounds as usize, "repair round"));
        return give_up(run, why);
    }
    if batch.stalled >= MAX_STALLED_ROUNDS {
        return give_up(
            run,
            format!("the gate still fails, and {MAX_STALLED_ROUNDS} repairs in a row made no progress"),
        );
    }
    batch.rounds += 1;
    for (index, (text, repair)) in repairs {
        // Skip an agent that a message restarted during the gate. Its newer work is checked next round.
        if !batch.members.insert(index) || run.members[index].accepted {
            let member = &mut run.members[index];
            member.repairs.iter_mut().for_each(|earlier| earlier.errors.clear());
            member.repairs.push(repair);
            // Work that has yet to be merged is repaired by itself.
            let unmerged =
                member.tip.clone().filter(|tip| !member.accepted && batch.merged.get(&index) != Some(tip));
            member.give(Assignment::new(Reason::Repair, unmerged.as_ref().unwrap_or(&batch.commit), text));
        }
    }
}

fn give_up(run: &mut Run, why: String) {
    let hint = format!("`brainctl land {} --passing` lands the part that passes.", run.id);
    let error = Error::conflict(why);
    run.end_resumable(
        RunStatus::Failed,
        if run.settings.shared || run.members.len() < 2 { error } else { error.hint(hint) },
    );
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runs::state::members;
    use crate::runs::state::{AgentState, Batch};
    use serde_json::json;

    /// How many repairs are started when the gate fails in these ways, one after another.
    fn repairs_started(retries: u32, rounds: &[&[&str]]) -> usize {
        let mut run = members::scripted(json!({ "agents": [{ "name": "a" }] })).unwrap();
        run.settings.retries = retries;
        run.batch = Some(Batch::default());
        let starts_repair = |failures: &&&[&str]| {
            run.members[0].state = AgentState::Done;
            send_repairs(
                &mut run,
                [(0, Default::default())].into(),
                failures.iter().map(|failure| (*failure).to_owned()).collect(),
            );
            run.ending.is_none()
        };
        rounds.iter().take_while(starts_repair).count()
    }

    #[test]
    fn repairs_stop_at_the_cap_or_after_two_without_progress() {
        assert_eq!(repairs_started(0, &[&["a"]]), 0);
        assert_eq!(repairs_started(3, &[&["a"], &["b"], &["c"], &["d"], &["e"]]), 3);
        assert_eq!(repairs_started(9, &[&["a"], &["a"], &["a", "b"], &["a"]]), 2);
        assert_eq!(repairs_started(9, &[&["a", "b"], &["a", "b"], &["a"], &["a"], &["a"]]), 4);
    }
}
