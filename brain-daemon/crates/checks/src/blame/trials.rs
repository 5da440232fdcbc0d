//! Runs and caches trials, and tells whether a trial reproduced a given failure.
//!
//! A subset is never tried twice with the same check, and no trial starts once time has run out.

use super::{Failure, Trial, TrialRunner};
use crate::verdict::Diagnostic;
use brain_proto::Error;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

/// Indexes of changes.
pub type Set = BTreeSet<usize>;

pub fn with(set: &Set, more: &[usize]) -> Set {
    set.iter().chain(more).copied().collect()
}

pub fn without(set: &Set, less: &[usize]) -> Set {
    set.iter().filter(|change| !less.contains(change)).copied().collect()
}

pub enum Stop {
    OutOfTime,
    Broken(Error),
}

pub type Step<T> = Result<T, Stop>;

/// A failure seen with all changes applied, which the trials try to reproduce.
pub struct Symptom<'a> {
    pub check: &'a str,
    pub diagnostic: &'a Diagnostic,
    identity: String,
    /// How many earlier failures have the same identity.
    pub rank: usize,
}

impl<'a> Symptom<'a> {
    pub fn of_each(failures: &'a [Failure]) -> Vec<Symptom<'a>> {
        let mut counts: HashMap<(&str, String), usize> = HashMap::new();
        let symptom = |Failure { check, diagnostic }: &'a Failure| {
            let identity = diagnostic.identity();
            let count = counts.entry((check, identity.clone())).or_default();
            *count += 1;
            Symptom { check, diagnostic, identity, rank: *count - 1 }
        };
        failures.iter().map(symptom).collect()
    }

    /// Whether the same symptom could have a different cause. A compiler error says what is wrong,
    /// but a test name or an exit status only says that something is.
    pub fn is_ambiguous(&self) -> bool {
        self.diagnostic.opaque || self.diagnostic.test.is_some()
    }
}

/// What one trial showed.
pub struct Outcome {
    is_merged: bool,
    failures: HashMap<String, Vec<Diagnostic>>,
}

impl Outcome {
    fn of<'a>(failures: impl IntoIterator<Item = &'a Failure>) -> Outcome {
        let mut by_identity: HashMap<String, Vec<Diagnostic>> = HashMap::new();
        for Failure { diagnostic, .. } in failures {
            by_identity.entry(diagnostic.identity()).or_default().push(diagnostic.clone());
        }
        Outcome { is_merged: true, failures: by_identity }
    }

    pub fn passes(&self) -> bool {
        self.is_merged && self.failures.is_empty()
    }

    /// The occurrences of the symptom in this trial. The output of an opaque (unparsed) check may
    /// depend on anything in the tree, so any opaque failure matches an opaque symptom.
    pub fn occurrences(&self, symptom: &Symptom) -> &[Diagnostic] {
        let any_opaque = || self.failures.values().find(|found| symptom.diagnostic.opaque && found[0].opaque);
        self.failures.get(&symptom.identity).or_else(any_opaque).map_or(&[], Vec::as_slice)
    }

    pub fn shows(&self, symptom: &Symptom) -> bool {
        !self.occurrences(symptom).is_empty()
    }

    /// Whether the symptom is gone and no new failure, absent from `before`, could be hiding it.
    pub fn is_fixed(&self, symptom: &Symptom, before: &Outcome) -> bool {
        self.is_merged
            && !self.shows(symptom)
            && self.failures.keys().all(|it| before.failures.contains_key(it))
    }
}

pub struct Trials<'a, L> {
    runner: &'a mut L,
    pub all_changes: Set,
    /// Cached outcomes by check name. The key `None` means all checks.
    known: HashMap<Option<String>, BTreeMap<Set, Arc<Outcome>>>,
    foreseen: BTreeSet<(String, Set)>,
    is_out_of_time: bool,
}

impl<'a, L: TrialRunner> Trials<'a, L> {
    pub fn new(runner: &'a mut L, count: usize) -> Self {
        let (known, foreseen) = Default::default();
        Trials { runner, all_changes: (0..count).collect(), known, foreseen, is_out_of_time: false }
    }

    pub fn record_full_tree(&mut self, failures: &[Failure]) {
        for check in failures.iter().map(|failure| &failure.check).collect::<BTreeSet<_>>() {
            let outcome = Outcome::of(failures.iter().filter(|failure| failure.check == *check));
            self.known
                .entry(Some(check.clone()))
                .or_default()
                .insert(self.all_changes.clone(), outcome.into());
        }
    }

    /// Tells the runner which trials are likely to follow the first of `sets`, if that one has yet to be run.
    pub async fn foresee(&mut self, sets: Vec<Set>, check: &str) -> Step<()> {
        let (known, mut new) = (self.known.entry(Some(check.to_owned())).or_default(), Vec::new());
        for set in sets {
            if !known.contains_key(&set) && self.foreseen.insert((check.to_owned(), set.clone())) {
                new.push(set.into_iter().collect());
            } else if new.is_empty() {
                return Ok(());
            }
        }
        self.runner.foresee(&new, check).await.map_err(Stop::Broken)
    }

    pub async fn run(&mut self, set: &Set, check: Option<&str>) -> Step<Arc<Outcome>> {
        let check = check.map(str::to_owned);
        let known = self.known.entry(check.clone()).or_default();
        if let Some(outcome) = known.get(set) {
            return Ok(outcome.clone());
        }
        if self.is_out_of_time {
            return Err(Stop::OutOfTime);
        }
        let subset: Vec<usize> = set.iter().copied().collect();
        let outcome = match self.runner.trial(&subset, check.as_slice()).await.map_err(Stop::Broken)? {
            Trial::Failures(failures) => Outcome::of(&failures),
            Trial::Unmergeable => Outcome { is_merged: false, failures: HashMap::new() },
            Trial::OutOfTime => {
                self.is_out_of_time = true;
                return Err(Stop::OutOfTime);
            }
        };
        Ok(known.entry(set.clone()).or_insert(outcome.into()).clone())
    }

    pub fn so_far(&self, check: Option<&str>) -> impl Iterator<Item = (&Set, &Arc<Outcome>)> + use<'_, L> {
        self.known.get(&check.map(str::to_owned)).into_iter().flatten()
    }

    pub fn largest_passing(&self) -> Set {
        let passing = self.so_far(None).filter(|(_, outcome)| outcome.passes()).map(|(set, _)| set);
        passing.min_by_key(|set| std::cmp::Reverse(set.len())).cloned().unwrap_or_default()
    }
}
