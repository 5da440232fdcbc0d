//! What came of a landing, and how a run records it.

use crate::gate::Weakening;
use crate::merging::{self, Settled};
use crate::runs::effects::trials;
use crate::runs::state::send_back::{self, SendBack};
use crate::runs::state::{Ending, Landing, Run};
use brain_git::CommitId;
use brain_proto::ops::{GateReport, RunStatus};
use brain_proto::{Error, Result, text};
use serde::{Deserialize, Serialize};

pub struct Landed {
    pub outcome: Result<Landing>,
    pub found: Findings,
    /// Set if it failed because of what changed meanwhile.
    pub(super) obstacle: Option<Obstacle>,
    /// Set if the run goes on, and so `outcome` does not end it.
    pub(super) send_back: Option<SendBack>,
    /// It failed because its branch cannot be reached.
    pub(super) lacks_destination: bool,
}

/// What a landing has learnt on the way.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Findings {
    pub(super) gates: Vec<GateReport>,
    /// What the last of those gates found, if there was one.
    pub verified: Option<bool>,
    pub(super) weakening: Option<Weakening>,
    /// The conflicts with what changed meanwhile that were settled.
    pub(super) settled: Vec<Settled>,
    /// For the user: what that gate had to say, and what to do after the landing.
    pub notes: Vec<String>,
}

/// A state of the destination that the work conflicts with, or fails the gate with.
pub(super) struct Obstacle {
    pub tip: CommitId,
    /// Empty if they merge.
    pub conflicts: Vec<String>,
}

impl From<Result<Landing>> for Landed {
    fn from(outcome: Result<Landing>) -> Landed {
        Landed {
            outcome,
            found: Findings::default(),
            obstacle: None,
            send_back: None,
            lacks_destination: false,
        }
    }
}

impl Landed {
    pub(super) fn refused(error: Error) -> Landed {
        Landed::from(Err(error))
    }

    /// For a report that has no `auto_merged`.
    pub fn settled_note(&self) -> Option<String> {
        let paths = text::list(merging::paths(&self.found.settled), 10);
        (self.outcome.is_ok() && !paths.is_empty())
            .then(|| format!("Brain settled conflicts with what changed meanwhile in {paths}."))
    }

    pub fn record(self, run: &mut Run) {
        let Findings { gates, verified, weakening, settled, notes } = self.found;
        run.gates.extend(gates);
        if let Some(work) = self.send_back {
            // A run that is being cancelled keeps the result that it had.
            if run.ending.is_none() {
                merging::add(&mut run.auto_merged, settled);
                send_back::record(run, work);
            }
            return;
        }
        notes.iter().for_each(|note| run.note(note));
        if let Some(weakening) = weakening {
            run.weakening = weakening;
            run.verified &= run.weakening.changed_checks.is_none();
        }
        let status = trials::final_status(run);
        match self.outcome {
            Ok(landing) => {
                // Even if it was cancelled meanwhile: the report must say what happened.
                run.landing = Some(landing);
                merging::add(&mut run.auto_merged, settled);
                run.ending = Some(Ending { status, error: None });
                run.verified = verified.unwrap_or(run.verified);
            }
            Err(_) if let Some(waiting) = run.unaccepted_check_changes() => run.end(status, Some(waiting)),
            // "Passed" would be untrue.
            Err(error) if run.awaits_shared_gate() => run.end_resumable(RunStatus::Failed, error),
            Err(error) => {
                let (branch, id) = (run.branch(), &run.id);
                let next = if self.obstacle.is_some() && send_back::is_out_of_rounds(run) {
                    format!(
                        "`brainctl resume {id} --retries N` gives its agents more tries, or fix that and run `brainctl land {id}`."
                    )
                } else if self.obstacle.is_some() && run.reviewed.is_some() {
                    format!("`brainctl resume {id}` sends that to its agents, or fix it and land again.")
                } else {
                    format!("Once that is fixed, run `brainctl land {id}`.")
                };
                let onto = if self.lacks_destination {
                    " With `--onto BRANCH` it lands on another branch."
                } else {
                    ""
                };
                let hint = Some(format!("The work is on the branch {branch}. {next}{onto}"));
                run.end(
                    status,
                    Some(Error { message: format!("it cannot land: {}", error.message), hint, ..error }),
                );
            }
        }
    }
}
