//! Blame by experiment: runs checks on subsets of the agents' changes to find what causes each
//! failure.
//!
//! Adding a change can hide a failure as well as cause one: compilers stop at the first error, and
//! one change may depend on another. The search therefore never infers a subset's result; it runs a
//! trial.

mod choice;
mod passing;
mod search;
#[cfg(test)]
mod tests;
mod trials;

use crate::verdict::Diagnostic;
use brain_proto::Result;
use search::Search;
use serde::{Deserialize, Serialize};
use trials::{Stop, Symptom, Trials};

#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    pub agent: String,
    pub files: Vec<String>,
    /// Files in which the agent changed or removed existing lines.
    pub rewritten: Vec<String>,
    /// Whether the agent changed the signature of an export, or removed one.
    pub changes_exports: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub check: String,
    pub diagnostic: Diagnostic,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Trial {
    /// Empty if the subset passes. Errors that the base already had are excluded.
    Failures(Vec<Failure>),
    Unmergeable,
    OutOfTime,
}

pub trait TrialRunner: Send {
    /// Runs `checks` (every check, if empty) on the base plus the changes in `subset`. `subset` is
    /// sorted and may be empty.
    fn trial(&mut self, subset: &[usize], checks: &[String]) -> impl Future<Output = Result<Trial>> + Send;

    /// The first of these subsets is about to be tried with `check`, and the others may follow. A runner
    /// with machines to spare can run them all at once.
    fn foresee(&mut self, _subsets: &[Vec<usize>], _check: &str) -> impl Future<Output = Result<()>> + Send {
        async { Ok(()) }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    /// Indexes into the failures.
    pub failures: Vec<usize>,
    /// The smallest set of changes found to cause them.
    pub cause: Vec<usize>,
    /// The change in `cause` whose author should repair the failures.
    pub repairer: Option<usize>,
    pub method: Method,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    Alone,
    Interaction,
    /// The check already fails on the base, and leaving out any one change does not fix it.
    AtBase,
    /// Time ran out.
    Undecided,
}

/// Finds the cause of each of `failures`, which were seen with all `changes` applied. Every failure
/// appears in exactly one finding.
pub async fn investigate(
    changes: &[Change],
    failures: &[Failure],
    runner: &mut impl TrialRunner,
) -> Result<Vec<Finding>> {
    let mut trials = Trials::new(runner, changes.len());
    trials.record_full_tree(failures);
    let mut findings: Vec<Finding> = Vec::new();
    for (index, symptom) in Symptom::of_each(failures).iter().enumerate() {
        let suspects: Vec<&[usize]> = findings.iter().rev().map(|finding| &finding.cause[..]).collect();
        let (cause, repairer, method) =
            match (Search { trials: &mut trials, changes, symptom }).run(&suspects).await {
                Ok(Some((cause, repairer))) => {
                    let method = if cause.len() == 1 { Method::Alone } else { Method::Interaction };
                    (cause, Some(repairer), method)
                }
                Ok(None) => (Vec::new(), None, Method::AtBase),
                Err(Stop::OutOfTime) => (Vec::new(), None, Method::Undecided),
                Err(Stop::Broken(error)) => return Err(error),
            };
        // Give each cause a single repairer, even if its errors point at different agents.
        // Otherwise two agents could each delete their copy of a duplicate definition, leaving
        // none.
        match findings.iter_mut().find(|it| (&it.cause, it.method) == (&cause, method)) {
            Some(finding) => finding.failures.push(index),
            None => findings.push(Finding { failures: vec![index], cause, repairer, method }),
        }
    }
    Ok(findings)
}

/// The largest subset of the changes that passed every check in a trial; empty if none did.
pub async fn largest_passing(count: usize, runner: &mut impl TrialRunner) -> Result<Vec<usize>> {
    let mut trials = Trials::new(runner, count);
    match passing::explore(&mut trials).await {
        Ok(()) | Err(Stop::OutOfTime) => Ok(trials.largest_passing().into_iter().collect()),
        Err(Stop::Broken(error)) => Err(error),
    }
}
