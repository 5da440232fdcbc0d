//! Runs the trees that `brain_checks::new_tests` asks for, within a limit of time. This is evidence
//! for people and reviewers: whatever happens here, the gate's verdict stands.

use super::check_runner::CheckResult;
use super::new_errors::errors_of;
use super::{CheckRunner, GateResult, Rules, alone, restored};
use crate::workspace::cancelled_error;
use crate::workspace::dependencies::MAX_LOG_BYTES;
use brain_checks::new_tests::{Output, Search, Suite, TreeRunner, TrialTree};
use brain_checks::{Check, Verdict};
use brain_git::{CommitId, FileChange};
use brain_proto::ops::{CheckOutcome, TestEvidence};
use brain_proto::{Result, Seconds, text};
use brain_support::{blocking, catch_panic, files};
use std::time::{Duration, Instant};

const MAX_RUNS: usize = 100;
/// A test may hang without the change, so a trial gets this many times what its check took in the gate.
const SLOWDOWN: f64 = 10.0;
const LEAST_TIMEOUT: Duration = Duration::from_secs(60);
const OUT_OF_TIME: &str = "`new_tests_seconds` left no time";

impl CheckRunner<'_> {
    /// `gate` is the result for `commit`, which has passed. The only error is that the run was cancelled.
    pub async fn try_new_tests(
        self,
        commit: &CommitId,
        rules: &Rules,
        gate: &GateResult,
        limit: Seconds,
    ) -> Result<TestEvidence> {
        let (context, Some(base), false) = (self.context, &rules.base, limit.0.is_zero()) else {
            return Ok(TestEvidence::default());
        };
        let evidence =
            catch_panic("trying the new tests", self.search(base, commit, rules, gate, limit.0)).await;
        if context.is_cancelled() {
            return Err(cancelled_error());
        }
        Ok(evidence
            .inspect_err(|error| tracing::warn!("cannot find the new tests: {error}"))
            .unwrap_or_default())
    }

    /// What can be said without running a check. `None` if the commit adds tests.
    pub async fn evidence_if_no_new_tests(
        &self,
        base: &CommitId,
        commit: &CommitId,
        rules: &Rules,
    ) -> Result<Option<TestEvidence>> {
        let (checks, task) = (rules.checks.clone(), rules.task.clone());
        let suite = self
            .context
            .compare(base, commit, move |base: &_, result: &_| Suite::find(base, result, &checks, &task))
            .await?;
        let tests = Search::new(&suite).finish();
        Ok(tests.is_empty().then_some(TestEvidence {
            tests,
            untested_sources: suite.changed_sources,
            edited_tests: suite.edited_tests,
        }))
    }

    async fn search(
        mut self,
        base: &CommitId,
        commit: &CommitId,
        rules: &Rules,
        gate: &GateResult,
        limit: Duration,
    ) -> Result<TestEvidence> {
        let (checks, task) = (gate.checks.clone(), rules.task.clone());
        let find = move |base: &_, result: &_| Suite::find(base, result, &checks, &task);
        let suite = self.context.compare(base, commit, find).await?;
        let mut search = Search::new(&suite);
        let mut usable = Vec::new();
        for (check, report) in gate.checks.iter().zip(&gate.reports) {
            match report.outcome {
                CheckOutcome::Clean => usable.push((check, report.seconds, Vec::new())),
                CheckOutcome::FailedBefore => {
                    usable.push((check, report.seconds, errors_of(&self.run(commit, check, 0).await?)))
                }
                CheckOutcome::Flaky => search.rule_out(check, "its check is flaky"),
                _ => {}
            }
        }
        // Named checks may be linters too, which would only use up the time.
        usable.sort_by_key(|(check, ..)| !check.command.contains("test"));
        let check_timeout = self.timeout.limit().unwrap_or(Duration::MAX);
        let mut trials = Trials {
            runner: self.with_own_results("new-tests"),
            base,
            commit,
            began: Instant::now(),
            limit,
            check_timeout,
            usual: Duration::ZERO,
            runs: 0,
        };
        for (check, seconds, old_errors) in usable {
            trials.usual = Duration::try_from_secs_f64(seconds).unwrap_or_default();
            search.try_check(&mut trials, check, &old_errors).await;
        }
        let tests = search.finish();
        let untested_sources = if tests.is_empty() { suite.changed_sources } else { Vec::new() };
        Ok(TestEvidence { tests, untested_sources, edited_tests: suite.edited_tests })
    }
}

struct Trials<'a, 'b> {
    runner: CheckRunner<'b>,
    base: &'a CommitId,
    commit: &'a CommitId,
    began: Instant,
    limit: Duration,
    check_timeout: Duration,
    /// How long the present check took in the gate.
    usual: Duration,
    runs: usize,
}

impl TreeRunner for Trials<'_, '_> {
    async fn run(&mut self, tree: TrialTree, check: &Check) -> Result<Output, String> {
        let left = self.limit.saturating_sub(self.began.elapsed());
        if left <= self.usual {
            return Err(OUT_OF_TIME.into());
        }
        self.runs += 1;
        if self.runs > MAX_RUNS {
            return Err(format!("{MAX_RUNS} runs of the checks were not enough"));
        }
        let timeout = self.usual.mul_f64(SLOWDOWN).max(LEAST_TIMEOUT).min(self.check_timeout);
        self.runner.timeout = Seconds(timeout.min(left));
        let could_not_run = |why: &str| format!("the check could not run: {}", text::headline(why, 200));
        let (result, printed) =
            self.execute(tree, check).await.map_err(|error| could_not_run(&error.message))?;
        match &result.verdict {
            _ if result.timed_out && left < timeout => Err(OUT_OF_TIME.into()),
            _ if result.timed_out => Err("the check timed out".into()),
            Some(Verdict::CouldNotRun(why)) if !result.lacks_tool => Err(could_not_run(why)),
            // A test script may well call a program that only the change brings.
            Some(Verdict::CouldNotRun(why)) => {
                let error =
                    brain_checks::Diagnostic { message: why.clone(), opaque: true, ..Default::default() };
                Ok(Output { errors: vec![error], printed })
            }
            None => Err("the base does not have its project".into()),
            Some(_) => Ok(Output { errors: errors_of(&result), printed }),
        }
    }
}

impl Trials<'_, '_> {
    async fn execute(&mut self, tree: TrialTree, check: &Check) -> Result<(CheckResult, String)> {
        let commit = self.commit_of(tree).await?;
        // These trees are meant to fail. Only a first attempt waits to be tried alone, so it is kept for a clash.
        let result = self.runner.run(&commit, check, 1).await?;
        let printed = read_log(&result).await?;
        if errors_of(&result).is_empty() || !alone::shows_clash(&printed) {
            return Ok((result, printed));
        }
        let result = self.runner.run(&commit, check, 0).await?;
        let printed = read_log(&result).await?;
        Ok((result, printed))
    }

    async fn commit_of(&self, tree: TrialTree) -> Result<CommitId> {
        let git = &self.runner.context.git;
        let commit = restored(git, self.base, self.commit, &tree.restores).await?;
        let mut changes = Vec::new();
        for file in tree.written {
            let mode = if file.is_executable { "100755" } else { "100644" };
            let blob = git.write_blob(file.text).await?;
            changes.push(FileChange {
                path: file.path,
                old_mode: mode.into(),
                new_mode: mode.into(),
                old: blob.clone(),
                new: blob,
            });
        }
        if changes.is_empty() {
            return Ok(commit);
        }
        let tree = git.with_changes(&commit, &changes.iter().collect::<Vec<_>>()).await?;
        git.commit(&tree, &[&commit], "Brain", "Try the new tests").await
    }
}

async fn read_log(result: &CheckResult) -> Result<String> {
    let log = result.log.clone();
    blocking(move || Ok(log.map(|log| files::tail(&log, 3 * MAX_LOG_BYTES)).unwrap_or_default())).await
}
