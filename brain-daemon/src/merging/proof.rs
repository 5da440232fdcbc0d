//! The experiments that decide about a candidate:
//!
//! 1. The gate passes on it, and no failure is back that a side had fixed.
//! 2. Some check fails if a merged file is broken, unless that file is prose or a manifest.
//! 3. The tests also pass with each side's own version of the test files that both changed.

use super::failures::{failure_key, identities, identity, keys_of};
use super::{Draft, Merger, Sides};
use crate::gate::{GateResult, Rules, restored};
use brain_checks::blame::Failure;
use brain_checks::guard::changed_tests;
use brain_checks::{Check, Diagnostic, Kind, Tree};
use brain_git::{CommitId, TreeId};
use brain_proto::ops::CheckOutcome;
use brain_proto::{Result, text};
use std::collections::BTreeSet;

pub(super) enum Verdict {
    Proved,
    /// With the first error in words.
    FailsGate(Box<GateResult>, String),
    FailsOwnTests(String),
    /// It passes, but would do so whatever these files held.
    Unexercised(Vec<String>),
}

/// One author's work among those that are merged.
struct Author<'a> {
    commit: &'a CommitId,
    /// The files that it and a later or earlier author both changed.
    shared: BTreeSet<String>,
    /// The work that it was merged with, each after its base.
    others: Vec<[&'a CommitId; 2]>,
}

fn describe(Failure { check, diagnostic }: &Failure) -> String {
    let place = diagnostic.test.as_ref().or(diagnostic.file.as_ref()).unwrap_or(check);
    format!("{place}: {}", text::clip(&diagnostic.message, 600))
}

/// A replacement for the file that fails as soon as it is run, compiled or type-checked. Where it can,
/// it still parses, so that a check of syntax or style alone does not count.
fn broken(path: &str) -> &'static str {
    match path.rsplit('.').next().unwrap_or_default() {
        "py" | "pyi" => "BROKEN: int = \"on purpose\"\nraise RuntimeError(BROKEN)\n",
        "js" | "jsx" | "mjs" | "cjs" => "throw new Error(\"broken on purpose\");\n",
        "ts" | "tsx" | "mts" | "cts" => {
            "const broken: number = \"on purpose\";\nthrow new Error(String(broken));\n"
        }
        "rs" => "compile_error!(\"broken on purpose\");\n",
        _ => ")]} \"broken: on: purpose\n",
    }
}

impl Merger<'_> {
    pub(super) async fn gate(&mut self, commit: &CommitId) -> Result<GateResult> {
        let rules = self.rules.clone();
        // Boxed, since every experiment would otherwise hold a whole gate's state.
        Box::pin(self.runner().await?.evaluate(commit, &rules)).await
    }

    /// `tree` is the result of `drafts`, each of which builds on the one before.
    pub(super) async fn prove(&mut self, tree: &TreeId, drafts: &[Draft]) -> Result<Verdict> {
        let commit = self.commit(tree).await?;
        let gate = self.gate(&commit).await?;
        if !gate.passed() {
            let error =
                gate.failures.first().map(describe).or(gate.fatal.as_ref().map(|it| it.message.clone()));
            return Ok(Verdict::FailsGate(Box::new(gate), error.unwrap_or_default()));
        }
        if let Some(failure) = self.lost_fix(&commit, &gate, drafts).await? {
            return Ok(Verdict::FailsOwnTests(describe(&failure)));
        }
        let code: BTreeSet<String> = drafts.iter().flat_map(Draft::code_files).collect();
        let unexercised = self.unexercised(&commit, &gate, code.into_iter().collect()).await?;
        if !unexercised.is_empty() {
            return Ok(Verdict::Unexercised(unexercised));
        }
        for author in &self.authors(drafts).await? {
            if let Some(failure) = self.failing_own_test(&commit, &gate.checks, author).await? {
                return Ok(Verdict::FailsOwnTests(describe(&failure)));
            }
        }
        Ok(Verdict::Proved)
    }

    /// A later draft's first side is an earlier one's result, which nobody wrote. So the tests in it are
    /// taken from those who did.
    async fn authors<'d>(&self, drafts: &'d [Draft]) -> Result<Vec<Author<'d>>> {
        let git = &self.context.git;
        // Each with the files that it changed.
        let mut authors: Vec<(Author, Vec<String>)> = Vec::new();
        for draft in drafts {
            let Sides { base, ours, theirs } = &draft.sides;
            let both = draft.changed_by_both(git, |_| true).await?.into_iter().map(|(change, _)| change.path);
            let renamed = draft.files.iter().map(|file| file.path.clone());
            let shared: BTreeSet<String> = both.chain(renamed).collect();
            for (earlier, changed) in &mut authors {
                earlier.shared.extend(changed.iter().filter(|path| shared.contains(*path)).cloned());
                earlier.others.push([base, theirs]);
            }
            let new = if authors.is_empty() { 2 } else { 1 };
            for [commit, other] in [[theirs, ours], [ours, theirs]].into_iter().take(new) {
                let author = Author { commit, shared: shared.clone(), others: vec![[base, other]] };
                authors.push((author, git.changed_paths(base, commit).await?));
            }
        }
        Ok(authors.into_iter().map(|(author, _)| author).collect())
    }

    /// The gate excuses a failure that the base has too. That must not hide one that a side had fixed.
    async fn lost_fix(
        &mut self,
        commit: &CommitId,
        gate: &GateResult,
        drafts: &[Draft],
    ) -> Result<Option<Failure>> {
        let outcomes = gate.checks.iter().zip(&gate.reports);
        let excused = outcomes.filter(|(_, report)| report.outcome == CheckOutcome::FailedBefore);
        let checks: Vec<Check> = excused.map(|(check, _)| check.clone()).collect();
        let failures = self.all_failures(commit, &checks).await?;
        for draft in drafts {
            let at_base = identities(&self.all_failures(&draft.sides.base, &checks).await?);
            for side in [&draft.sides.ours, &draft.sides.theirs] {
                let fixed = &at_base - &identities(&self.all_failures(side, &checks).await?);
                if let Some(failure) = failures.iter().find(|failure| fixed.contains(&identity(failure))) {
                    return Ok(Some(failure.clone()));
                }
            }
        }
        Ok(None)
    }

    /// Those of `paths` that can be broken with no check but a linter noticing. `gate` is the commit's.
    pub(super) async fn unexercised(
        &mut self,
        commit: &CommitId,
        gate: &GateResult,
        paths: Vec<String>,
    ) -> Result<Vec<String>> {
        let mut unexercised = Vec::new();
        for path in paths {
            if !self.exercises(commit, gate, &path).await? {
                unexercised.push(path);
            }
        }
        Ok(unexercised)
    }

    async fn exercises(&mut self, commit: &CommitId, gate: &GateResult, path: &str) -> Result<bool> {
        let checks: Vec<&Check> = gate.checks.iter().filter(|check| check.kind != Kind::Lint).collect();
        if checks.is_empty() {
            return Ok(false);
        }
        let (git, rules, known) = (&self.context.git, self.rules.clone(), keys_of(gate));
        let blob = git.write_blob(broken(path).to_owned()).await?;
        let probe = self.commit(&git.with_blobs(commit, &[(path.to_owned(), blob)]).await?).await?;
        // A build step counts too. As a second attempt, a failure is not tried again alone.
        let setup = Check::setup();
        for check in [vec![&setup], checks].concat() {
            let found = self.runner().await?.failures(&probe, &rules, check, 1).await?.unwrap_or_default();
            let key = |diagnostic| failure_key(&Failure { check: check.name.clone(), diagnostic });
            if found.into_iter().map(key).any(|key| !known.contains(&key)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A test that fails on the candidate as its author wrote it. One that another author has made
    /// obsolete does not count, nor does one that never passed.
    async fn failing_own_test(
        &mut self,
        candidate: &CommitId,
        checks: &[Check],
        Author { commit: own, shared, others }: &Author<'_>,
    ) -> Result<Option<Failure>> {
        let Some(as_written) = self.with_tests_of(own, candidate, shared).await? else { return Ok(None) };
        let mut checks = checks.to_vec();
        checks.retain(|check| matches!(check.kind, Kind::Tests | Kind::Named));
        let mut failures = self.all_failures(&as_written, &checks).await?;
        if failures.is_empty() {
            return Ok(None);
        }
        let mut with_old_tests = Vec::new();
        for [base, other] in others {
            // Only by changing or removing lines can another author have made an old test obsolete.
            let rewritten = self.context.git.rewritten_paths(base, other).await?;
            let rewritten = shared & &rewritten.into_iter().collect();
            with_old_tests.extend(self.with_tests_of(base, other, &rewritten).await?);
        }
        for commit in [candidate].into_iter().chain(&with_old_tests).chain([*own]) {
            if !failures.is_empty() {
                let excused = identities(&self.all_failures(commit, &checks).await?);
                failures.retain(|failure| !excused.contains(&identity(failure)));
            }
        }
        Ok(failures.into_iter().next())
    }

    /// `commit` with the tests in `paths` as `source` has them. `None` if that changes nothing.
    async fn with_tests_of(
        &self,
        source: &CommitId,
        commit: &CommitId,
        paths: &BTreeSet<String>,
    ) -> Result<Option<CommitId>> {
        let paths = paths.clone();
        let find = move |source: &Tree, result: &Tree| {
            let mut restores = changed_tests(source, result, |path| !paths.contains(path)).restores;
            restores.retain(|restore| paths.contains(&restore.path));
            restores
        };
        let restores = self.context.compare(source, commit, find).await?;
        if restores.is_empty() {
            return Ok(None);
        }
        restored(&self.context.git, source, commit, &restores).await.map(Some)
    }

    /// With none excused as old.
    async fn all_failures(&mut self, commit: &CommitId, checks: &[Check]) -> Result<Vec<Failure>> {
        let (rules, mut failures) = (Rules { base: None, ..self.rules.clone() }, Vec::new());
        for check in checks {
            let found = self.runner().await?.failures(commit, &rules, check, 0).await?;
            let could_not_run =
                || vec![Diagnostic { message: "it could not run".into(), ..Diagnostic::default() }];
            let found = found.unwrap_or_else(could_not_run).into_iter();
            failures.extend(found.map(|diagnostic| Failure { check: check.name.clone(), diagnostic }));
        }
        Ok(failures)
    }
}
