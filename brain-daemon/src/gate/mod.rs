//! The gate. A commit is verified only if a fresh, full clone of it, with dependencies installed
//! from its own manifests and lock files, passes the checks as they stood at the base.
//!
//! | File | Its part in that |
//! |---|---|
//! | `checkout`, `layer` | Before every check, a folder holds the commit, its dependencies and nothing else |
//! | `check_runner` | Runs one check on one commit, and remembers the result |
//! | `alone` | Waits until a check that failed beside other work can be tried without it |
//! | `lanes` | Runs checks side by side, on a cluster |
//! | `evaluate` | Runs all of a commit's checks |
//! | `new_errors` | Tells the errors that the agents caused from those of the base |
//! | `base_versions` | Runs the checks again with the base's scripts, settings and tests |
//! | `trial` | What candidate merges need besides: a deadline, and running a generator |
//! | `hooks` | Runs the user's git hooks in the same checkout |
//! | `result` | What it all adds up to |
//! | `new_tests` | Afterwards, and with no say in the verdict, runs the new tests without the change |

mod alone;
mod base_versions;
mod check_runner;
mod checkout;
mod evaluate;
mod hooks;
mod lanes;
mod layer;
mod new_errors;
mod new_tests;
mod result;
mod trial;

pub use base_versions::restored;
pub use check_runner::{CheckRunner, Rechecks};
pub use hooks::HookFailure;
pub use result::{GateResult, Rules, Weakening};
