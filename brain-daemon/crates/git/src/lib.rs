//! The real `git`. Merges and snapshots happen in the object store, so they disturb no checkout.

mod blobs;
mod checkout;
mod command;
mod deadline;
mod filters;
mod hooks;
mod ids;
mod index;
mod merge;
mod objects;
mod orphans;
mod refs;
mod snapshot;
mod submodules;
mod update;
mod worktree;

pub use blobs::BlobReader;
pub use checkout::{SourceCheckout, check_version};
pub use command::{BRAIN_EMAIL, Git, REPOSITORY_VARIABLES};
pub use deadline::interruptible;
pub use hooks::has_hook;
pub use ids::{CommitId, ObjectId, TreeId};
pub use merge::{Merged, TextConflict};
pub use objects::FileChange;
pub use orphans::wait_for_orphans;
pub use refs::{ListedCheckout, short_branch};
pub use snapshot::Ignores;
pub use update::{CheckoutUpdate, has_interrupted_updates, recover_checkouts, run_update_helper};
pub use worktree::{Export, GLOBAL_CONFIG, Pool, Private, SaveOptions, Saved, Secret, Worktree, Worktrees};
