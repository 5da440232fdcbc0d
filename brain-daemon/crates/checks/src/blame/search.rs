//! Finds the smallest set of changes that causes one failure.
//!
//! Bisection is enough for a compiler error. An ambiguous failure, such as a failing test, can look
//! the same for different reasons, so its cause is confirmed by further trials.

use super::choice::{choose, is_test_author};
use super::passing::{combinations, grow};
use super::trials::{Outcome, Set, Step, Symptom, Trials, with, without};
use super::{Change, TrialRunner};
use crate::languages::is_test_file;
use crate::verdict::Diagnostic;
use std::sync::Arc;

/// How many causes of earlier failures to try before searching from scratch.
const MAX_SUSPECTS: usize = 3;
/// How many bisection results may fail confirmation before falling back to `by_removal`.
const MAX_BISECTIONS: usize = 2;

pub struct Search<'a, 'runner, L> {
    pub trials: &'a mut Trials<'runner, L>,
    pub changes: &'a [Change],
    pub symptom: &'a Symptom<'a>,
}

/// What a set must do to count as a cause.
#[derive(Clone, Copy)]
enum Goal {
    Shows,
    /// The set shows the symptom with the same message.
    ShowsSameMessage,
    /// The set shows the symptom, but not when this change is left out.
    DependsOn(usize),
}

impl<L: TrialRunner> Search<'_, '_, L> {
    /// Returns the cause and its repairer, or `None` if the base is at fault.
    pub async fn run(mut self, suspects: &[&[usize]]) -> Step<Option<(Vec<usize>, usize)>> {
        self.trials.foresee(first_trials(self.changes.len()), self.symptom.check).await?;
        let cause = match (self.meets(&Set::new(), Goal::Shows).await?, self.symptom.is_ambiguous()) {
            (true, false) => None,
            // The base fails too, but one change may have fixed it and another broken it again.
            (true, true) => self.by_removal().await?,
            (false, false) => Some(self.by_bisection(suspects).await?),
            (false, true) => Some(self.by_confirmed_bisection(suspects).await?),
        };
        let Some(cause) = cause else { return Ok(None) };
        let repairer = choose(self.trials, self.changes, self.symptom, &cause).await?;
        Ok(repairer.map(|repairer| (cause.into_iter().collect(), repairer)))
    }

    async fn outcome(&mut self, set: &Set) -> Step<Arc<Outcome>> {
        self.trials.run(set, Some(self.symptom.check)).await
    }

    async fn meets(&mut self, set: &Set, goal: Goal) -> Step<bool> {
        let outcome = self.outcome(set).await?;
        Ok(match goal {
            Goal::Shows => outcome.shows(self.symptom),
            Goal::ShowsSameMessage => outcome
                .occurrences(self.symptom)
                .iter()
                .any(|seen| stable_message(seen) == stable_message(self.symptom.diagnostic)),
            Goal::DependsOn(change) => {
                outcome.shows(self.symptom)
                    && !self.outcome(&without(set, &[change])).await?.shows(self.symptom)
            }
        })
    }

    async fn is_fixed(&mut self, set: &Set) -> Step<bool> {
        let whole = self.outcome(&self.trials.all_changes.clone()).await?;
        Ok(self.outcome(set).await?.is_fixed(self.symptom, &whole))
    }

    async fn by_bisection(&mut self, suspects: &[&[usize]]) -> Step<Set> {
        for suspect in suspects.iter().take(MAX_SUSPECTS) {
            if self.meets(&suspect.iter().copied().collect(), Goal::Shows).await? {
                break;
            }
        }
        let showing = self.trials.so_far(Some(self.symptom.check)).filter(|(_, it)| it.shows(self.symptom));
        let start = showing
            .map(|(set, _)| set)
            .min_by_key(|set| set.len())
            .unwrap_or(&self.trials.all_changes)
            .clone();
        let cause = self.shrink(Set::new(), &start, Goal::Shows).await?;
        // Two identical errors in one file may come from two different agents.
        if self.outcome(&cause).await?.occurrences(self.symptom).len() <= self.symptom.rank {
            let others = &self.trials.all_changes - &cause;
            if self.meets(&others, Goal::Shows).await? {
                return self.shrink(Set::new(), &others, Goal::Shows).await;
            }
        }
        Ok(cause)
    }

    /// A change can show an ambiguous symptom merely because it needs another agent's work. So an
    /// agent is blamed only if the symptom goes away when its change alone is left out.
    async fn by_confirmed_bisection(&mut self, suspects: &[&[usize]]) -> Step<Set> {
        let all_changes = self.trials.all_changes.clone();
        let first = self.by_bisection(suspects).await?;
        let mut cause = first.clone();
        let mut others = all_changes.clone();
        for turn in 1..=MAX_BISECTIONS {
            let Some(repairer) = choose(self.trials, self.changes, self.symptom, &cause).await? else {
                break;
            };
            if !self.meets(&without(&all_changes, &[repairer]), Goal::Shows).await? {
                return self.find_test_breaker(cause).await;
            }
            others.remove(&repairer);
            if turn == MAX_BISECTIONS || !self.meets(&others, Goal::Shows).await? {
                break;
            }
            cause = self.shrink(Set::new(), &others, Goal::Shows).await?;
        }
        if let Some(cause) = self.by_removal().await? {
            return Ok(cause);
        }
        Ok(self.by_growth().await?.unwrap_or(first))
    }

    /// Looks for another change that breaks the test. Leaving out a new test always removes its
    /// failure, so that alone is no evidence against the test's author.
    async fn find_test_breaker(&mut self, cause: Set) -> Step<Set> {
        let all_changes = self.trials.all_changes.clone();
        let mut to_try =
            Vec::from_iter(self.trials.so_far(Some(self.symptom.check)).map(|(set, _)| set.clone()));
        to_try.retain(|set| set.is_superset(&cause));
        let outcome = self.outcome(&cause).await?;
        let is_same =
            outcome.occurrences(self.symptom).iter().any(|it| it.message == self.symptom.diagnostic.message);
        let has_tests =
            cause.iter().any(|change| self.changes[*change].files.iter().any(|file| is_test_file(file)));
        let may_have_other_cause = if self.symptom.diagnostic.opaque { has_tests } else { !is_same };
        if may_have_other_cause {
            // Split the other changes by each bit of their index. For any two of them, some set
            // then contains the first but not the second.
            let others: Vec<usize> = all_changes.difference(&cause).copied().collect();
            for bit in 0..others.len().next_power_of_two().ilog2() {
                let half = |side| {
                    others.iter().enumerate().filter(move |(at, _)| at >> bit & 1 == side).map(|(_, it)| *it)
                };
                to_try.extend([0, 1].map(|side| cause.iter().copied().chain(half(side)).collect::<Set>()));
            }
        }
        for good in to_try {
            if self.is_fixed(&good).await? {
                let rest: Vec<usize> = all_changes.difference(&good).copied().collect();
                let last = self.bisect(&good, &rest, Goal::Shows).await?;
                return self.minimal_cause_with(rest[last], &with(&good, &rest[..last])).await;
            }
        }
        if self.symptom.diagnostic.opaque || self.meets(&cause, Goal::ShowsSameMessage).await? {
            return Ok(cause);
        }
        // The test fails with one message when the code under test is missing, and with another
        // when it is present. Find the changes that give the observed message.
        self.shrink(cause, &all_changes, Goal::ShowsSameMessage).await
    }

    /// Leaves out one change at a time, the likeliest culprits first.
    async fn by_removal(&mut self) -> Step<Option<Set>> {
        let all_changes = self.trials.all_changes.clone();
        let mut order: Vec<usize> = all_changes.iter().copied().collect();
        order.sort_by_key(|at| (is_test_author(&self.changes[*at]), self.changes[*at].rewritten.is_empty()));
        for change in order {
            let others = without(&all_changes, &[change]);
            if self.is_fixed(&others).await? {
                return self.minimal_cause_with(change, &others).await.map(Some);
            }
        }
        Ok(None)
    }

    /// Handles several simultaneous faults, where leaving out one change is never enough. Builds a
    /// large set without the symptom, then finds a change that brings it back.
    async fn by_growth(&mut self) -> Step<Option<Set>> {
        let good = grow(self.trials, Some(self.symptom)).await?;
        let left_out = &self.trials.all_changes - &good;
        for goal in [Goal::ShowsSameMessage, Goal::Shows] {
            for change in &left_out {
                if self.meets(&with(&good, &[*change]), goal).await? {
                    return self.minimal_cause_with(*change, &good).await.map(Some);
                }
            }
        }
        Ok(None)
    }

    /// Returns `change` plus the fewest changes from `good` that it needs to show the symptom.
    async fn minimal_cause_with(&mut self, change: usize, good: &Set) -> Step<Set> {
        self.shrink(Set::from([change]), good, Goal::DependsOn(change)).await
    }

    /// Returns `fixed` plus a minimal subset of `among` that meets `goal`. The union of the two
    /// must meet it. Each change in the result costs one bisection.
    async fn shrink(&mut self, fixed: Set, among: &Set, goal: Goal) -> Step<Set> {
        let mut candidates: Vec<usize> = among.difference(&fixed).copied().collect();
        let mut needed = fixed.clone();
        while !candidates.is_empty() && !self.meets(&needed, goal).await? {
            let last = self.bisect(&needed, &candidates, goal).await?;
            needed.insert(candidates[last]);
            candidates.truncate(last);
        }
        // Drop changes that were needed only to stop another change's error from hiding this one.
        // Two changes may do that for each other, so try pairs too.
        'pruning: loop {
            let found: Vec<usize> = needed.difference(&fixed).copied().collect();
            let pairs = if found.len() <= 6 { combinations(&found, 2) } else { Vec::new() };
            for spare in combinations(&found, 1).into_iter().chain(pairs) {
                let fewer = without(&needed, &spare);
                if self.meets(&fewer, goal).await? {
                    needed = fewer;
                    continue 'pruning;
                }
            }
            return Ok(needed);
        }
    }

    /// Bisects for an index `i` such that `floor` meets `goal` with `candidates[..=i]` but not with
    /// `candidates[..i]`. `floor` must meet it with all candidates, and not with none.
    async fn bisect(&mut self, floor: &Set, candidates: &[usize], goal: Goal) -> Step<usize> {
        let (mut too_few, mut enough) = (0, candidates.len());
        while enough - too_few > 1 {
            let likely = midpoints(too_few, enough).into_iter().map(|end| with(floor, &candidates[..end]));
            self.trials.foresee(likely.collect(), self.symptom.check).await?;
            let middle = too_few.midpoint(enough);
            if self.meets(&with(floor, &candidates[..middle]), goal).await? {
                enough = middle;
            } else {
                too_few = middle;
            }
        }
        Ok(too_few)
    }
}

/// What the next three steps of a bisection could try, beginning with what the first does.
fn midpoints(low: usize, high: usize) -> Vec<usize> {
    let (mut ranges, mut found) = (vec![(low, high)], Vec::new());
    for _ in 0..3 {
        for (low, high) in std::mem::take(&mut ranges).into_iter().filter(|(low, high)| high - low > 1) {
            let middle = low.midpoint(high);
            found.push(middle);
            ranges.extend([(low, middle), (middle, high)]);
        }
    }
    found
}

/// The eight trials that a search among `count` changes is likeliest to need, beginning with its first.
fn first_trials(count: usize) -> Vec<Set> {
    let all: Set = (0..count).collect();
    let mut sets: Vec<Set> =
        [0].into_iter().chain(midpoints(0, count)).map(|end| (0..end).collect()).collect();
    for set in (0..count).flat_map(|change| [Set::from([change]), without(&all, &[change])]) {
        if sets.len() < 8 && !sets.contains(&set) {
            sets.push(set);
        }
    }
    sets
}

/// The message without numbers and paths, which may differ between trials.
fn stable_message(diagnostic: &Diagnostic) -> String {
    let words = diagnostic.message.split_whitespace();
    words.filter(|word| !word.contains(|c: char| c.is_ascii_digit() || c == '/')).collect()
}
