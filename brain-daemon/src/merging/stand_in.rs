//! Tries Brain's part of a merge that still has conflicts. No check can run on markers, so each side's
//! version of those conflicts stands in for the agent's resolution in turn.

use super::draft::{Side, is_prose, needs_check};
use super::failures::{identities, identity, keys_of};
use super::handover::Part;
use super::markers::{has_markers, take_side};
use super::{Draft, Merger};
use crate::gate::GateResult;
use brain_checks::{Regeneration, is_test_file, languages};
use brain_git::{CommitId, TreeId};
use brain_proto::Result;
use std::collections::BTreeSet;

pub(super) enum Trial {
    Passed,
    Failed,
    /// It passes, but would do so whatever these files held.
    Unexercised(Vec<String>),
}

impl Merger<'_> {
    pub(super) async fn try_part(&mut self, draft: &Draft, part: &Part) -> Result<Trial> {
        if part.merged.is_empty() {
            return Ok(Trial::Passed);
        }
        let is_only_prose = part.merged.iter().all(|path| is_prose(path));
        let mut tried: Vec<(CommitId, GateResult)> = Vec::new();
        for side in Side::BOTH {
            let commit = self.with_own_tests(draft, &part.tree, &part.remaining, side).await?;
            let gate = self.gate(&commit).await?;
            if !gate.passed() {
                // The side may have a bug, or its hunks may not fit the rest of the other's work.
                let control =
                    self.with_own_tests(draft, &draft.tree, &draft.conflicted_paths(), side).await?;
                if !keys_of(&gate).is_subset(&keys_of(&self.gate(&control).await?)) {
                    return Ok(Trial::Failed);
                }
            } else if is_only_prose {
                return Ok(Trial::Passed);
            }
            tried.push((commit, gate));
        }
        let may_hide_more = |(_, gate): &(CommitId, GateResult)| {
            gate.fatal.is_some() || gate.failures.iter().any(|failure| failure.diagnostic.opaque)
        };
        if !is_only_prose && tried.iter().all(may_hide_more) {
            return Ok(Trial::Failed);
        }
        let mut unexercised: Vec<String> =
            part.merged.iter().filter(|path| needs_check(path)).cloned().collect();
        for (commit, gate) in &tried {
            unexercised = self.unexercised(commit, gate, unexercised).await?;
        }
        if !unexercised.is_empty() {
            return Ok(Trial::Unexercised(unexercised));
        }
        let known = tried.iter().flat_map(|(_, gate)| identities(&gate.failures)).collect();
        let has_tests = part.merged.iter().any(|path| is_test_file(path));
        Ok(if has_tests && self.merged_tests_fail(draft, part, &known).await? {
            Trial::Failed
        } else {
            Trial::Passed
        })
    }

    /// One side's tests may well fail with the other's hunks, so only a failure with both counts.
    async fn merged_tests_fail(
        &mut self,
        draft: &Draft,
        part: &Part,
        known: &BTreeSet<String>,
    ) -> Result<bool> {
        let mut with_both: Option<BTreeSet<String>> = None;
        for side in Side::BOTH {
            let tree = self.stand_in(draft, &part.tree, &part.remaining, side).await?;
            let gate = self.gate(&self.commit(&tree).await?).await?;
            let is_left =
                |it: &String| !known.contains(it) && with_both.as_ref().is_none_or(|both| both.contains(it));
            let failures: BTreeSet<String> = gate.failures.iter().map(identity).filter(is_left).collect();
            if failures.is_empty() {
                return Ok(false);
            }
            with_both = Some(failures);
        }
        Ok(true)
    }

    /// The stand-in for `side`, with just that side's test files.
    async fn with_own_tests(
        &self,
        draft: &Draft,
        tree: &TreeId,
        remaining: &BTreeSet<String>,
        side: Side,
    ) -> Result<CommitId> {
        let tree = self.stand_in(draft, tree, remaining, side).await?;
        self.commit(&self.with_files_of(draft.sides.get(side), &tree, is_test_file).await?).await
    }

    /// `tree` with the conflicts in the `remaining` files as `side` has them.
    async fn stand_in(
        &self,
        draft: &Draft,
        tree: &TreeId,
        remaining: &BTreeSet<String>,
        side: Side,
    ) -> Result<TreeId> {
        let git = &self.context.git;
        // One side's lock file installs only with that side's manifests.
        let lacks_lock_file = remaining.iter().any(|path| Regeneration::is_lock_file(path));
        let goes_with_lock_file = |path: &str| lacks_lock_file && languages::is_manifest(path);
        let mut blobs = Vec::new();
        for path in remaining {
            let is_taken_whole = Regeneration::is_lock_file(path) || goes_with_lock_file(path);
            if let Some(text) =
                git.file(tree, path).await?.filter(|text| !is_taken_whole && has_markers(text))
            {
                blobs.push((path.clone(), git.write_blob(take_side(&text, side)).await?));
            }
        }
        let is_whole = |path: &str| remaining.contains(path) || goes_with_lock_file(path);
        git.with_blobs(&self.with_files_of(draft.sides.get(side), tree, is_whole).await?, &blobs).await
    }
}
