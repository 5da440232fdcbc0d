//! Whether two trees fail in the same way, and so whether a candidate's failure is the merge's doing.

use super::draft::Side;
use super::{Draft, Merger, Sides};
use crate::gate::GateResult;
use brain_checks::blame::Failure;
use brain_checks::{Diagnostic, Kind};
use brain_git::TreeId;
use brain_proto::Result;
use std::collections::BTreeSet;

/// The failures of a candidate that each side has by itself, each as its [`failure_key`].
#[derive(Debug, Default)]
pub struct OwnFailures {
    pub ours: BTreeSet<String>,
    pub theirs: BTreeSet<String>,
}

/// Stands for a gate that could not run.
const FATAL: &str = "fatal";

/// Recognises a failure on another tree. All of a check's unreadable failures have one key.
pub fn failure_key(failure: &Failure) -> String {
    let identity = if failure.diagnostic.opaque { String::new() } else { failure.diagnostic.identity() };
    format!("{}\0{identity}", failure.check)
}

/// Like [`failure_key`], but output that could not be read must be the same too.
pub(super) fn identity(failure: &Failure) -> String {
    format!("{}\0{}", failure.check, failure.diagnostic.identity())
}

pub(super) fn identities(failures: &[Failure]) -> BTreeSet<String> {
    failures.iter().map(identity).collect()
}

pub(super) fn keys_of(gate: &GateResult) -> BTreeSet<String> {
    gate.failures.iter().map(failure_key).chain(gate.fatal.as_ref().map(|_| FATAL.to_owned())).collect()
}

/// Whether two failures say the same. A check that printed nothing may have failed for any reason.
fn are_same(one: &Failure, other: &Failure) -> bool {
    // The message of an unreadable failure begins with the check's command.
    let is_silent =
        one.diagnostic.opaque && one.diagnostic.message.lines().count() <= one.check.lines().count();
    let said = |failure: &Failure| Diagnostic { test: None, ..failure.diagnostic.clone() }.identity();
    !is_silent && identity(one) == identity(other) && said(one) == said(other)
}

/// The keys of those of a candidate's failures that `other` is seen to have too.
fn shared_keys(candidate: &GateResult, other: &GateResult) -> BTreeSet<String> {
    let is_shared = |failure: &&Failure| other.failures.iter().any(|it| are_same(failure, it));
    let fatal = candidate.fatal.as_ref().and(other.fatal.as_ref()).map(|_| FATAL.to_owned());
    candidate.failures.iter().filter(is_shared).map(failure_key).chain(fatal).collect()
}

impl Merger<'_> {
    /// Whether `tree`, whose gate is `failed`, fails in all those ways whichever side's version of the
    /// merged files it has. A failure with only one version may be for want of the other.
    pub(super) async fn fails_anyway(
        &mut self,
        draft: &Draft,
        tree: &TreeId,
        failed: &GateResult,
    ) -> Result<bool> {
        let merged = draft.conflicted_paths();
        for side in Side::BOTH {
            let control =
                self.with_files_of(draft.sides.get(side), tree, |path| merged.contains(path)).await?;
            let control = self.gate(&self.commit(&control).await?).await?;
            // Checks seldom read prose, so for it even an unreadable failure is taken to be the same one.
            let shared = if draft.is_prose() { keys_of(&control) } else { shared_keys(failed, &control) };
            if !keys_of(failed).is_subset(&shared) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Gives each of a candidate's failures to the side that has it alone. `None` if one of them may be
    /// the merge's: neither side is seen to have it, or one side had fixed it.
    pub(super) async fn own_failures(
        &mut self,
        sides: &Sides,
        failed: &GateResult,
    ) -> Result<Option<OwnFailures>> {
        let ours = shared_keys(failed, &self.gate(&sides.ours).await?);
        let theirs = shared_keys(failed, &self.gate(&sides.theirs).await?);
        let keys = keys_of(failed);
        if !keys.is_subset(&(&ours | &theirs)) {
            return Ok(None);
        }
        let base = self.gate(&sides.base).await?;
        // A script that stops at its first error may fail on each tree for another reason.
        let is_precise = |old: &Failure| {
            let is_detected = base.checks.iter().any(|it| it.name == old.check && it.kind != Kind::Named);
            old.diagnostic.test.is_some() || (is_detected && !old.diagnostic.opaque)
        };
        let mut own = OwnFailures::default();
        for key in keys {
            let old = base.failures.iter().find(|old| failure_key(old) == key);
            if old.is_some_and(|old| !(is_precise(old) && ours.contains(&key) && theirs.contains(&key))) {
                return Ok(None);
            }
            if theirs.contains(&key) && old.is_none() {
                own.theirs.insert(key.clone());
            }
            if ours.contains(&key) {
                own.ours.insert(key);
            }
        }
        Ok(Some(own))
    }
}

#[test]
fn two_failures_are_one_only_if_they_say_the_same() {
    let failure = |test: Option<&str>, message: &str| Failure {
        check: "make".into(),
        diagnostic: Diagnostic {
            test: test.map(String::from),
            message: message.into(),
            opaque: test.is_none(),
            ..Diagnostic::default()
        },
    };
    for (test, one, other, expected) in [
        (None, "`make` exited with 1\nno port in 0.5s", "`make` exited with 1\nno port in 2s", true),
        (None, "`make` exited with 1\nno port", "`make` exited with 1\nno host", false),
        (None, "`make` exited with 1", "`make` exited with 1", false),
        (Some("test_a"), "1 != 2\nin a.py", "1 != 2\nin b.py", true),
        (Some("test_a"), "1 != 2", "No module named b", false),
    ] {
        assert_eq!(are_same(&failure(test, one), &failure(test, other)), expected, "{one}");
    }
}
