//! Keeps agents from weakening the gate. A commit that has passed is checked again with the base's
//! check scripts and settings, and once more with the base's tests as well. The first decides
//! whether it is verified; the second only names tests, since changing those is often the task.

use super::new_errors::{describe, errors_of, subtract};
use super::{CheckRunner, GateResult, Rules};
use brain_checks::guard::{self, Restore, Test, TestChanges};
use brain_checks::{Check, Kind};
use brain_git::{CommitId, FileChange, Git};
use brain_proto::ops::{ChangedChecks, CheckOutcome};
use brain_proto::{Result, text};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

const MAX_DIFF_BYTES: usize = 16 << 10;

#[derive(Default)]
pub(super) struct Changes {
    /// The changes to check scripts and settings that the user has not allowed.
    checks: Vec<Restore>,
    /// Those among them that cannot be the code under test.
    sure_checks: Vec<Restore>,
    /// The commit with all of `checks` taken back; itself, if there are none.
    pub with_base_checks: CommitId,
    pub has_editable: bool,
    tests: TestChanges,
    notes: Vec<String>,
}

impl CheckRunner<'_> {
    /// Whether the gate would have anything to say about what the commit does to the base's checks or tests.
    pub async fn changes_checks_or_tests(&self, commit: &CommitId, rules: &Rules) -> Result<bool> {
        let Changes { checks, notes, tests, .. } = self.changes_to_checks(commit, rules).await?;
        let counts =
            [checks.len(), notes.len(), tests.removed.len(), tests.skipped.len(), tests.restores.len()];
        Ok(counts.iter().any(|count| *count > 0))
    }

    pub(super) async fn changes_to_checks(&self, commit: &CommitId, rules: &Rules) -> Result<Changes> {
        let Some(base) = &rules.base else {
            return Ok(Changes { with_base_checks: commit.clone(), ..Changes::default() });
        };
        let (commands, task, is_editable) =
            (rules.checks.clone(), rules.task.clone(), guard::matcher(&rules.editable)?);
        let setup = self.context.setup.as_deref().map(Check::named);
        let find = move |base: &_, result: &_| {
            let all = guard::changed_checks(base, result, &commands, &task);
            let tests = guard::changed_tests(base, result, |path| {
                is_editable(path) || all.iter().any(|restore| restore.path == path)
            });
            let verb = |path: &str| match (base.has_file(path), result.has_file(path)) {
                (false, _) => "added",
                (_, false) => "deleted",
                _ => "edited",
            };
            // Brain's own settings are read from the user's checkout, but later runs will read these.
            let own =
                base.changed_paths(result).into_iter().filter(|path| *path == crate::config::project::FILE);
            let configured = all.iter().map(|restore| restore.path.as_str()).chain(own);
            let mut notes: Vec<String> =
                configured.map(|path| format!("Check configuration was {}: {path}.", verb(path))).collect();
            notes.extend(
                guard::silenced_files(base, result)
                    .iter()
                    .map(|path| format!("Checking was switched off for {path}.")),
            );
            for path in guard::edited_programs(base, result, &commands) {
                if all.iter().all(|restore| restore.path != path) {
                    notes.push(format!(
                        "A check runs {path}, which was {}. It was taken for the code under test.",
                        verb(&path)
                    ));
                }
            }
            for path in guard::edited_programs(base, result, setup.as_slice()) {
                notes.push(format!("The `setup` command runs {path}, which was {}.", verb(&path)));
            }
            let (allowed, checks): (Vec<_>, Vec<_>) =
                all.into_iter().partition(|restore| is_editable(&restore.path));
            let sure_checks = match &checks[..] {
                [] | [_] => checks.clone(),
                _ => guard::without_possible_products(base, &commands, &task, &checks),
            };
            Changes {
                checks,
                sure_checks,
                has_editable: !allowed.is_empty(),
                tests,
                notes,
                ..Changes::default()
            }
        };
        let mut changes = self.context.compare(base, commit, find).await?;
        changes.with_base_checks = restored(&self.context.git, base, commit, &changes.checks).await?;
        Ok(changes)
    }

    /// `gate` is the result for `commit` itself. Unless that has passed, nothing more is run.
    pub(super) async fn compare_with_base_versions(
        &mut self,
        commit: &CommitId,
        rules: &Rules,
        changes: Changes,
        gate: &mut GateResult,
    ) -> Result<()> {
        let Some(base) = &rules.base else { return Ok(()) };
        gate.weakening.notes = changes.notes;
        report_tests(gate, &changes.tests.removed, "deleted from");
        report_tests(gate, &changes.tests.skipped, "newly skipped in");
        if !gate.passed() {
            return Ok(());
        }
        let mut checks = rules.checks.clone();
        if rules.detect {
            // As detected with the base's settings, since a command may list the tree's projects.
            let detected =
                self.context.inspect(&changes.with_base_checks, brain_checks::detect).await?.checks;
            let current = |old: &Check| {
                if old.kind == Kind::Lint && !changes.has_editable {
                    return Some(old.clone());
                }
                detected.iter().chain(&gate.checks).find(|check| check.is_same_as(old)).cloned()
            };
            checks = checks.iter().filter_map(current).collect();
        }
        checks.retain(|check| rules.includes(check));
        if !changes.checks.is_empty() {
            let as_before = self.run_checks(&changes.with_base_checks, rules, checks.clone()).await?;
            let mut failure = weakness(gate, &as_before, &changes.checks);
            if failure.is_none() && (1..changes.checks.len()).contains(&changes.sure_checks.len()) {
                let with_sure_checks =
                    restored(&self.context.git, base, commit, &changes.sure_checks).await?;
                let result = self.run_checks(&with_sure_checks, rules, checks.clone()).await?;
                failure = weakness(gate, &result, &changes.sure_checks);
            }
            match failure {
                Some((failure, log)) => {
                    let files: Vec<String> =
                        changes.checks.iter().map(|restore| restore.path.clone()).collect();
                    let diff = self.context.git.patch(base, commit, 3, &files).await?;
                    gate.weakening.changed_checks =
                        Some(ChangedChecks { files, failure, log, diff: text::clip(&diff, MAX_DIFF_BYTES) });
                }
                None => adopt_missing_checks(gate, as_before),
            }
        }

        let mut edited = Vec::new();
        if !changes.tests.restores.is_empty() && gate.weakening.changed_checks.is_none() {
            let with_old_tests =
                restored(&self.context.git, base, &changes.with_base_checks, &changes.tests.restores).await?;
            for check in checks.iter().filter(|check| matches!(check.kind, Kind::Tests | Kind::Named)) {
                let mut errors = errors_of(&self.run(&with_old_tests, check, 0).await?);
                if !errors.is_empty() && errors_of(&self.run(&with_old_tests, check, 1).await?).is_empty() {
                    errors.clear();
                }
                let still_failing = errors_of(&self.run(commit, check, 0).await?);
                let errors = subtract(errors, &still_failing);
                edited.extend(changes.tests.passing_only_as_edited(&errors));
                if let Some(error) = errors.first() {
                    let files = text::list(changes.tests.restores.iter().map(|restore| &restore.path), 5);
                    gate.weakening.old_test_failure.get_or_insert(format!(
                        "without its changes to {files}, it fails the gate: {}",
                        describe(error)
                    ));
                }
            }
        }
        report_tests(gate, &edited, "passing only as edited in");
        Ok(())
    }
}

/// How the commit does worse with the base's versions of the checks, if it does.
fn weakness(
    gate: &GateResult,
    as_before: &GateResult,
    restored: &[Restore],
) -> Option<(String, Option<PathBuf>)> {
    let is_lint =
        |name: &String| as_before.checks.iter().any(|check| check.name == *name && check.kind == Kind::Lint);
    // A manifest that Brain has put together again may not be formatted to the project's taste.
    let is_brains_own = |error: &brain_proto::ops::GateError| {
        is_lint(&error.check)
            && restored
                .iter()
                .any(|restore| restore.text.is_some() && error.file.as_ref() == Some(&restore.path))
    };
    if let Some(error) = as_before.errors().into_iter().find(|error| !is_brains_own(error)) {
        let report = as_before.reports.iter().find(|report| report.name == error.check);
        let failure = format!("{}: {}", text::headline(&error.place(), 200), text::clip(&error.message, 600));
        return Some((failure, report.and_then(|report| report.log.clone())));
    }
    if let Some(error) = &as_before.fatal {
        return Some((error.message.clone(), None));
    }
    let hides_old_errors = |(check, report): &(&Check, &brain_proto::ops::CheckReport)| {
        report.outcome == CheckOutcome::FailedBefore
            && gate.outcome_of(check) != Some(CheckOutcome::FailedBefore)
    };
    let (check, report) = as_before.checks.iter().zip(&as_before.reports).find(hides_old_errors)?;
    Some((format!("`{}` still reports errors that it did before the run", check.name), report.log.clone()))
}

/// A check that only the base's settings have counts like any other.
fn adopt_missing_checks(gate: &mut GateResult, as_before: GateResult) {
    for (check, report) in as_before.checks.iter().zip(as_before.reports) {
        if report.outcome == CheckOutcome::Flaky {
            gate.is_unverifiable = true;
            gate.notes.push(format!(
                "`{}` is flaky with the base's settings, so the result is not verified.",
                check.name
            ));
        } else if gate.outcome_of(check).is_none() && report.outcome == CheckOutcome::Clean {
            gate.add(check, report.outcome, report.seconds, report.log);
        }
    }
}

fn report_tests(gate: &mut GateResult, tests: &[Test], what: &str) {
    let mut by_file: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for test in tests {
        by_file.entry(&test.file).or_default().insert(&test.name);
        if !gate.weakening.changed_tests.contains(&test.name) {
            gate.weakening.changed_tests.push(test.name.clone());
        }
    }
    for (file, names) in by_file {
        let file = if file.is_empty() { "the project" } else { file };
        gate.weakening.notes.push(format!(
            "{} {what} {file}: {}.",
            text::count(names.len(), "test"),
            text::list(&names, 25)
        ));
    }
}

/// A child of `commit` in which these files are as `base` has them; `commit` itself if there are none.
pub async fn restored(git: &Git, base: &str, commit: &CommitId, restores: &[Restore]) -> Result<CommitId> {
    if restores.is_empty() {
        return Ok(commit.clone());
    }
    let mut undoing = Vec::new();
    for change in git.changes(base, commit).await? {
        match restores.iter().find(|restore| restore.path == change.path) {
            Some(Restore { text: Some(text), .. }) => {
                undoing.push(FileChange { new: git.write_blob(text.clone()).await?, ..change })
            }
            Some(_) => undoing.push(change.reversed()),
            None => {}
        }
    }
    // Removals first, since a folder may have taken a file's place.
    undoing.sort_by_key(FileChange::is_added);
    let tree = git.with_changes(commit, &undoing.iter().collect::<Vec<_>>()).await?;
    git.commit(&tree, &[commit], "Brain", "Restore the base's versions of the checks").await
}
