//! The real `git`. Merges and snapshots happen in the object store, so they disturb no checkout.

mod checkout;
mod command;
mod objects;
mod pool;
mod snapshot;
mod strays;
mod submodules;
mod worktree;

pub use checkout::{Origin, check_version};
pub use command::{Git, REPOSITORY_VARIABLES};
pub use objects::{FileChange, Merged};
pub use pool::Pool;
pub use snapshot::Ignores;
pub use strays::wait_for_strays;
pub use worktree::{Saved, Worktree};

/// An object's full name.
pub type Oid = String;
