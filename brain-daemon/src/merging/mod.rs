//! Merges two commits, and settles by experiment what git cannot. Every merge that may land goes
//! through [`Merger::merge`]. A candidate is accepted only with proof, and one that fails leaves no
//! trace but its checks' logs. Nothing is stored before a merge is decided, and the checks' results
//! are kept by tree, so a merge that a restart interrupted is simply made again.
//!
//! | File | Its part in that |
//! |---|---|
//! | `draft` | Asks git to merge, and makes candidates for what conflicts. It starts no check |
//! | `merger` | Builds the candidate trees, tries them in order, and decides |
//! | `proof` | The experiments that a candidate must pass |
//! | `failures` | Whether a candidate's failure is the merge's doing |
//! | `regenerate` | Has lock files and generated files written anew |
//! | `handover` | Settles what it can of a merge that an agent must finish |
//! | `stand_in` | The experiments that such a part must pass |
//! | `guess` | Merges without trials, for early warnings, blame and a failed run's branch |
//! | `markers` | Reads conflict markers |
//! | `settled` | The record of what was settled |

mod draft;
mod failures;
mod guess;
mod handover;
mod markers;
mod merger;
mod proof;
mod regenerate;
mod settled;
mod stand_in;

pub use draft::{Draft, Sides};
pub use failures::{OwnFailures, failure_key};
pub use guess::{forecast, gather, replay};
pub use handover::Handover;
pub use markers::{count_markers, has_markers};
pub use merger::{Merger, Outcome, Unsettled};
pub use regenerate::Generators;
pub use settled::{Settled, add, patches, paths};

use crate::workspace::RunContext;
use tokio::sync::OwnedMutexGuard;

/// Gives one user at a time the checkout in which a run's checks run. `sync` can try candidates there
/// while the run itself is gating or ending.
pub async fn lock_gate(context: &RunContext) -> OwnedMutexGuard<()> {
    brain_support::lock_path(&context.folder.join("checks")).await
}
