//! Runs all of a commit's checks, and decides what each result means.

use super::check_runner::CheckResult;
use super::new_errors::{describe, errors_of, no_tests_left};
use super::{CheckRunner, GateResult, Rechecks, Rules, alone};
use crate::workspace::dependencies::FAILS_AT_BASE;
use brain_checks::blame::Failure;
use brain_checks::{Check, Detection, Diagnostic, Kind, Verdict};
use brain_git::CommitId;
use brain_proto::ops::CheckOutcome;
use brain_proto::{Error, Result, text};

impl CheckRunner<'_> {
    /// The whole gate.
    pub async fn evaluate(&mut self, commit: &CommitId, rules: &Rules) -> Result<GateResult> {
        let changes = self.changes_to_checks(commit, rules).await?;
        let (checks, notes) =
            self.choose_checks(commit, rules, &changes.with_base_checks, changes.has_editable).await?;
        let mut result = self.run_checks(commit, rules, checks).await?;
        result.notes.extend(notes);
        self.compare_with_base_versions(commit, rules, changes, &mut result).await?;
        self.require_published_submodules(commit, rules, &mut result).await?;
        if !self.context.caches.is_empty() && !result.reports.is_empty() {
            let caches = text::list(&self.context.caches, 8);
            result.notes.push(format!("Kept from one check to the next, as `caches` allows: {caches}."));
        }
        Ok(result)
    }

    /// A clone cannot fetch a submodule's commit that exists only on this machine.
    async fn require_published_submodules(
        &self,
        commit: &CommitId,
        rules: &Rules,
        gate: &mut GateResult,
    ) -> Result<()> {
        let Some(base) = &rules.base else { return Ok(()) };
        let git = &self.context.git;
        let before = git.submodules(base).await?;
        for (path, pinned) in git.submodules(commit).await?.iter().filter(|module| !before.contains(module)) {
            let Some(module) = git.submodule(path) else { continue };
            let holders =
                module.run(["for-each-ref", "--contains", pinned, "refs/remotes", "refs/tags"]).await;
            if holders.is_ok_and(|holders| holders.is_empty()) {
                gate.is_unverifiable = true;
                gate.notes.push(format!("No clone can fetch the new commit of the submodule {path}, so the result is not verified. Push that commit."));
            }
        }
        Ok(())
    }

    /// The checks that the commit has by its own settings, and those of the base that it cannot shed.
    /// One that only the base's settings bring back is left to the run with those.
    async fn choose_checks(
        &self,
        commit: &CommitId,
        rules: &Rules,
        with_base_checks: &CommitId,
        has_editable: bool,
    ) -> Result<(Vec<Check>, Vec<String>)> {
        if !rules.detect {
            return Ok((rules.checks.clone(), Vec::new()));
        }
        let detection = self.context.inspect(commit, brain_checks::detect).await?;
        let Detection { checks: restored, not_installed: removed } =
            self.context.inspect(with_base_checks, brain_checks::detect).await?;
        let (mut checks, mut not_installed) = (detection.checks, detection.not_installed);
        // A linter is also found through CI files and dependencies, which are not restored. So it runs
        // as at the base, unless its settings changed too: then the run with the base's decides.
        for old in rules.checks.iter().filter(|old| old.kind == Kind::Lint && !has_editable) {
            let is_among = |others: &[Check]| others.iter().any(|check| check.is_same_as(old));
            let is_replaced = is_among(&removed) && !is_among(&not_installed);
            if !restored.contains(old) && !is_replaced {
                checks.retain(|check| !check.is_same_as(old));
                not_installed.retain(|check| !check.is_same_as(old));
                checks.push(old.clone());
            }
        }
        let is_undetected = |old: &&Check| !checks.iter().chain(&restored).any(|check| check.is_same_as(old));
        // The user may have allowed the very change that removes a compiler. Tests are never let go so.
        let stays = |old: &&Check| old.kind == Kind::Tests || (old.kind == Kind::Compiler && !has_editable);
        let kept: Vec<Check> = rules.checks.iter().filter(is_undetected).filter(stays).cloned().collect();
        checks.extend(kept);
        checks.sort_by_key(|check| check.kind);
        let note =
            |check: &Check| format!("`{}` is configured but not installed, so it was not run.", check.name);
        Ok((checks, not_installed.iter().filter(|check| rules.includes(check)).map(note).collect()))
    }

    pub(super) async fn run_checks(
        &mut self,
        commit: &CommitId,
        rules: &Rules,
        mut checks: Vec<Check>,
    ) -> Result<GateResult> {
        let mut result = GateResult::default();
        checks.retain(|check| rules.includes(check));
        if checks.is_empty() {
            return Ok(result);
        }
        let setup = self.run_setup(commit).await?;
        if !errors_of(&setup).is_empty() {
            return self.failed_setup(setup, rules).await;
        }
        self.run_ahead(checks.iter().map(|check| (commit.clone(), check.clone())).collect()).await?;
        let mut compiles = true;
        for check in &checks {
            // On code that does not compile, linters and tests would only repeat the compiler.
            if compiles || check.kind <= Kind::Compiler {
                self.evaluate_check(commit, rules, check, &mut result).await?;
                compiles &= check.kind != Kind::Compiler || result.passed();
            }
        }
        if result.passed() {
            self.require_tests(rules, &checks, &mut result).await?;
        }
        if !setup.doubts.not_installed.is_empty() {
            result.is_unverifiable = true;
            let manifests = text::list(&setup.doubts.not_installed, 5);
            result.notes.push(format!("The dependencies of {manifests} changed and installing is off, so the result is not verified."));
        }
        let needing = |manifests: &[String]| -> Vec<Check> {
            checks.iter().filter(|check| manifests.iter().any(|it| check.may_need(it))).cloned().collect()
        };
        match setup.doubts.install_failed {
            Some(why) if result.verified() && !needing(&setup.doubts.unverifiable_manifests).is_empty() => {
                result.is_unverifiable = true;
                result.notes.push(format!("The checks passed with what you have installed, but the result is not verified, since {why}"));
            }
            Some(why) if result.verified() => {
                result.notes.push(format!("The checks passed with what you have installed, but {why}"));
            }
            // Whatever went wrong may be for want of those dependencies.
            Some(why) if !self.base_is_clean(rules, &needing(&setup.doubts.failed_manifests)).await? => {
                result.failures.clear();
                result.fatal = Some(self.setup_error(&why, FAILS_AT_BASE));
            }
            _ => {}
        }
        Ok(result)
    }

    async fn base_is_clean(&mut self, rules: &Rules, checks: &[Check]) -> Result<bool> {
        // A named check that fails at the base is usually the task. But a pod has no install of the user's to fall back on.
        let is_in_pod = self.context.is_remote();
        for check in checks.iter().filter(|check| check.kind != Kind::Named || is_in_pod) {
            if matches!(
                self.at_base(rules, check).await?.verdict,
                Some(Verdict::Failed(_) | Verdict::CouldNotRun(_))
            ) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    async fn failed_setup(&mut self, setup: CheckResult, rules: &Rules) -> Result<GateResult> {
        let (check, errors, mut result) = (Check::setup(), errors_of(&setup), GateResult::default());
        let mut excuse = setup.excuse;
        if let (None, Some(base), Some(_)) = (&excuse, &rules.base, &setup.log)
            && !errors_of(&self.run_setup(base).await?).is_empty()
        {
            excuse = Some(FAILS_AT_BASE.to_owned());
        }
        match excuse {
            Some(excuse) => {
                result.fatal = Some(self.setup_error(&describe(&errors[0]), &excuse));
                result.add(&check, CheckOutcome::CouldNotRun, setup.seconds, setup.log);
            }
            None => {
                result.failures = as_failures(&check, errors).collect();
                result.add(&check, CheckOutcome::Failed, setup.seconds, setup.log);
            }
        }
        Ok(result)
    }

    fn setup_error(&self, what: &str, excuse: &str) -> Error {
        let message =
            format!("the project cannot be set up, and no agent is to blame, since {excuse}: {what}");
        Error::unavailable(message).hint(if self.context.is_remote() {
            "Fix that, or change `setup` in brain.toml. A pod has only its image and the `variables` under [kubernetes]."
        } else {
            "Fix that, change `setup` in brain.toml, or pass --no-install to use what you have installed."
        })
    }

    async fn evaluate_check(
        &mut self,
        commit: &CommitId,
        rules: &Rules,
        check: &Check,
        gate: &mut GateResult,
    ) -> Result<()> {
        let (name, result) = (&check.name, self.run(commit, check, 0).await?);
        let Some(verdict) = &result.verdict else {
            gate.is_unverifiable = true;
            gate.notes.push(format!("`{name}` did not run, because its project has been removed."));
            return Ok(());
        };
        let new = self.new_errors(&result, rules, check).await?;
        let outcome = match (verdict, new) {
            (_, None) => {
                let why = if let Verdict::CouldNotRun(why) = verdict { why.as_str() } else { "" };
                gate.fatal = Some(Error::missing_tool(format!("`{name}` could not run: {why}")));
                CheckOutcome::CouldNotRun
            }
            (Verdict::Clean, Some(new)) if new.is_empty() => CheckOutcome::Clean,
            (Verdict::NoTests, Some(new)) if new.is_empty() => {
                gate.notes.push(format!("`{name}` found no tests, so it counts as no check."));
                CheckOutcome::NoTests
            }
            (_, Some(new)) if !new.is_empty() && self.is_flaky(commit, rules, check, &result).await? => {
                gate.notes.push(format!("`{name}` is flaky: it failed and then passed on the same tree, so the result is not verified."));
                CheckOutcome::Flaky
            }
            (_, Some(new))
                if let Some(error) = self.undeclared_at_base(commit, rules, check, &new).await? =>
            {
                gate.fatal = Some(error);
                CheckOutcome::CouldNotRun
            }
            (_, Some(new)) => match self.distrust_of_base(&result, rules, check).await? {
                Some(error) => {
                    gate.fatal = Some(error);
                    CheckOutcome::CouldNotRun
                }
                None if new.is_empty() => {
                    let old = errors_of(&result);
                    let first =
                        old.first().map(|error| text::headline(&error.message, 200)).unwrap_or_default();
                    gate.notes.push(format!(
                        "`{name}` reports {} that it did before the run too, so the result is not verified. The first: {first}",
                        text::count(old.len(), "error")
                    ));
                    CheckOutcome::FailedBefore
                }
                None => {
                    // Overlapping projects, such as two tsconfigs, report one error each.
                    let is_reported = |error: &Diagnostic| {
                        error.line.is_some()
                            && error.test.is_none()
                            && gate.failures.iter().any(|known| known.diagnostic == *error)
                    };
                    let unreported: Vec<Diagnostic> =
                        new.into_iter().filter(|error| !is_reported(error)).collect();
                    gate.failures.extend(as_failures(check, unreported));
                    CheckOutcome::Failed
                }
            },
        };
        gate.notes.extend(result.retry.map(|retry| retry.note(check)));
        gate.add(check, outcome, result.seconds, result.log);
        Ok(())
    }

    /// Whether a check that has just failed passes when it is run again.
    async fn is_flaky(
        &mut self,
        commit: &CommitId,
        rules: &Rules,
        check: &Check,
        result: &CheckResult,
    ) -> Result<bool> {
        if result.timed_out
            || self.rechecks != Rechecks::All
            || !alone::may_vary(check, result)
            || !self.new_rewrites(result, rules, check).await?.is_empty()
        {
            return Ok(false);
        }
        Ok(self.failures(commit, rules, check, 1).await?.is_some_and(|again| again.is_empty()))
    }

    /// Fails a commit on which no test runs of a language in which some ran at the base.
    async fn require_tests(&mut self, rules: &Rules, checks: &[Check], gate: &mut GateResult) -> Result<()> {
        let ran_tests = |gate: &GateResult, check: &Check| {
            gate.outcome_of(check).is_some_and(|outcome| outcome != CheckOutcome::NoTests)
        };
        let language = |check: &Check| check.language().map(|language| language.name);
        for check in checks.iter().filter(|check| matches!(check.kind, Kind::Tests | Kind::Named)) {
            let stands_in = |other: &&Check| {
                // A project that was removed whole may have been replaced by one in another language.
                other.kind == Kind::Tests
                    && (language(other) == language(check) || gate.outcome_of(check).is_none())
            };
            if ran_tests(gate, check) || checks.iter().filter(stands_in).any(|other| ran_tests(gate, other)) {
                continue;
            }
            if matches!(self.at_base(rules, check).await?.verdict, Some(Verdict::Clean | Verdict::Failed(_)))
            {
                gate.failures.extend(as_failures(check, vec![no_tests_left(check)]));
                match gate.checks.iter().position(|ran| ran == check) {
                    Some(index) => gate.reports[index].outcome = CheckOutcome::Failed,
                    None => gate.add(check, CheckOutcome::Failed, 0.0, None),
                }
                gate.notes.retain(|note| !note.starts_with(&format!("`{}` ", check.name)));
            }
        }
        Ok(())
    }
}

fn as_failures(check: &Check, errors: Vec<Diagnostic>) -> impl Iterator<Item = Failure> {
    errors.into_iter().map(|diagnostic| Failure { check: check.name.clone(), diagnostic })
}
