//! Experiments: the gate on the work that has passed plus some of the agents' changes.

use crate::gate::Weakening;
use crate::gate::{CheckRunner, Rules};
use crate::merging::{self, Sides};
use crate::runs::state::{Delta, Run, RunStage};
use crate::runs::target;
use crate::workspace::RunContext;
use brain_checks::Check;
use brain_checks::blame::{self, Failure, Trial, TrialRunner};
use brain_git::{CommitId, TreeId};
use brain_proto::ops::{GateReport, RunStatus};
use brain_proto::{Error, Result, Timestamp, text};
use std::time::Instant;

pub struct Trials<'a, 'b> {
    check_runner: &'a mut CheckRunner<'b>,
    run: &'a Run,
    rules: Rules,
    /// The agents that subsets are drawn from.
    members: &'a [usize],
    checks: &'a [Check],
    began: Instant,
}

impl<'a, 'b> Trials<'a, 'b> {
    pub fn new(
        check_runner: &'a mut CheckRunner<'b>,
        run: &'a Run,
        members: &'a [usize],
        checks: &'a [Check],
    ) -> Self {
        Trials {
            check_runner,
            run,
            rules: target::rules(&run.target(), &run.task),
            members,
            checks,
            began: Instant::now(),
        }
    }
}

impl TrialRunner for Trials<'_, '_> {
    async fn foresee(&mut self, subsets: &[Vec<usize>], name: &str) -> Result<()> {
        let has_time = self.began.elapsed() < self.run.settings.blame_time.0;
        let check = self.checks.iter().find(|check| check.name == name);
        let Some(check) = check.filter(|_| has_time && self.check_runner.has_lanes()) else { return Ok(()) };
        let mut wanted = Vec::new();
        for subset in subsets {
            let members: Vec<usize> = subset.iter().map(|place| self.members[*place]).collect();
            let commit = commit_of(self.check_runner.context, self.run, &members).await?;
            wanted.extend(commit.map(|commit| (commit, check.clone())));
        }
        self.check_runner.run_ahead(wanted).await
    }

    async fn trial(&mut self, subset: &[usize], names: &[String]) -> Result<Trial> {
        // Choosing what to land is the user's own request, and has no time limit.
        if self.run.stage != RunStage::Salvaging && self.began.elapsed() >= self.run.settings.blame_time.0 {
            return Ok(Trial::OutOfTime);
        }
        let members: Vec<usize> = subset.iter().map(|place| self.members[*place]).collect();
        let Some(commit) = commit_of(self.check_runner.context, self.run, &members).await? else {
            return Ok(Trial::Unmergeable);
        };
        if names.is_empty() {
            let gate_result = self.check_runner.evaluate(&commit, &self.rules).await?;
            return Ok(if gate_result.fatal.is_some() {
                Trial::Unmergeable
            } else {
                Trial::Failures(gate_result.failures)
            });
        }
        let mut failures = Vec::new();
        for check in self.checks.iter().filter(|check| names.contains(&check.name)) {
            let Some(found) = self.check_runner.failures(&commit, &self.rules, check, 0).await? else {
                return Ok(Trial::Unmergeable);
            };
            failures.extend(
                found.into_iter().map(|diagnostic| Failure { check: check.name.clone(), diagnostic }),
            );
        }
        Ok(Trial::Failures(failures))
    }
}

/// The run's head with just these agents' changes; `None` if they do not apply without the rest.
async fn commit_of(context: &RunContext, run: &Run, members: &[usize]) -> Result<Option<CommitId>> {
    let git = &context.git;
    let mut deltas: Vec<(usize, &Delta)> = members
        .iter()
        .flat_map(|index| run.members[*index].deltas.iter().map(|delta| (*index, delta)))
        .collect();
    if deltas.is_empty() {
        return Ok(Some(run.head.clone()));
    }
    deltas.sort_by_key(|(index, delta)| (delta.at, *index));
    let mut tree = None;
    if deltas.iter().all(|(_, delta)| delta.from == run.head) {
        tree = git
            .overlay(&run.head, &deltas.iter().flat_map(|(_, delta)| &delta.changes).collect::<Vec<_>>())
            .await?;
    }
    if tree.is_none() {
        // Agents that resolved a conflict are applied last, as in the real merge.
        let had_conflict = |index: usize| run.members[index].deltas.iter().any(|delta| delta.resolves);
        let resolved_at = |index: usize| {
            run.members[index].deltas.iter().rev().find(|delta| delta.resolves).map(|delta| delta.at)
        };
        deltas.sort_by_key(|(index, delta)| {
            (delta.at.max(resolved_at(*index).unwrap_or_default()), had_conflict(*index))
        });
        tree = apply_in_turn(context, run, &deltas).await?;
    }
    let Some(tree) = tree else { return Ok(None) };
    let message = format!("The work of {}", text::list(run.names(members.iter().copied()), 10));
    git.commit(&tree, &[&run.head], "Agents", &message).await.map(Some)
}

/// A conflict resolution repeats its agent's earlier changes, so it is used only where those conflict.
async fn apply_in_turn(
    context: &RunContext,
    run: &Run,
    deltas: &[(usize, &Delta)],
) -> Result<Option<TreeId>> {
    let (mut tree, mut blocked) = (context.git.tree_of(&run.head).await?, Vec::new());
    // What is salvaged lands, so it may hold only merges that were proved.
    let may_guess = run.stage != RunStage::Salvaging;
    for (member, delta) in deltas {
        if delta.resolves != blocked.contains(member) {
            continue;
        }
        let sides = Sides::of_change(&context.git, &tree, &delta.from, &delta.to).await?;
        let merged = merging::replay(context, &run.settings, sides, &run.auto_merged, may_guess).await?;
        blocked.retain(|other| other != member);
        match merged {
            Some(merged) => tree = merged,
            None => blocked.push(*member),
        }
    }
    Ok(blocked.is_empty().then_some(tree))
}

/// The largest part of a failed run that passes.
pub struct Salvage {
    commit: CommitId,
    files: Vec<String>,
    left_out: Vec<String>,
    gate: GateReport,
    verified: bool,
    weakening: Weakening,
    test_evidence: brain_proto::ops::TestEvidence,
    notes: Vec<String>,
}

pub async fn salvage(context: &RunContext, run: &Run) -> Result<Salvage> {
    let started_at = Timestamp::now();
    let candidates: Vec<usize> = (0..run.members.len())
        .filter(|index| run.members[*index].is_done() && !run.members[*index].deltas.is_empty())
        .collect();
    let mut check_runner = target::check_runner(context, &run.target()).await?;
    let chosen =
        blame::largest_passing(candidates.len(), &mut Trials::new(&mut check_runner, run, &candidates, &[]))
            .await?;
    let chosen: Vec<usize> = chosen.into_iter().map(|place| candidates[place]).collect();
    let nothing = || Error::conflict("no part of the work passes the gate, so nothing was landed");
    let commit = commit_of(context, run, &chosen).await?.ok_or_else(nothing)?;
    let (files, gate_result) = (
        context.git.changed_paths(&run.start, &commit).await?,
        check_runner.evaluate(&commit, &target::rules(&run.target(), &run.task)).await?,
    );
    if files.is_empty() || !gate_result.passed() {
        return Err(nothing());
    }
    context.git.set_refs(&[(&format!("refs/brain/{}/passing.{}", run.id, run.epoch), &commit)]).await?;
    let left_out = run.names(
        (0..run.members.len()).filter(|index| !run.members[*index].accepted && !chosen.contains(index)),
    );
    Ok(Salvage {
        gate: gate_result.report(&commit, Vec::new(), started_at),
        verified: gate_result.verified(),
        test_evidence: target::try_new_tests(check_runner, run, &commit, &gate_result).await?,
        weakening: gate_result.weakening,
        notes: gate_result.notes,
        commit,
        files,
        left_out,
    })
}

impl Salvage {
    pub fn record(self, run: &mut Run) {
        run.note(format!(
            "Only the part that passes was taken. Left out: {}.",
            text::list(&self.left_out, 20)
        ));
        if run.batch.as_ref().is_some_and(|batch| batch.has_additions) {
            run.note(format!(
                "The commits that were added to {} were left out too, since they build on all the work.",
                run.branch()
            ));
        }
        self.notes.iter().for_each(|note| run.note(note));
        run.weakening = self.weakening;
        run.test_evidence = self.test_evidence;
        run.checks_accepted = false;
        run.gates.extend(Some(self.gate).filter(|gate| !gate.checks.is_empty()));
        run.left_out = self.left_out;
        run.head = self.commit;
        run.files = self.files;
        run.verified = self.verified;
        run.stage = RunStage::Salvaged;
    }
}

/// The status after a landing. A run still counts as failed if `land --passing` left some work out.
pub fn final_status(run: &Run) -> RunStatus {
    if run.is_salvaged() { RunStatus::Failed } else { RunStatus::Passed }
}
