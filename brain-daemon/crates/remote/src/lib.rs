//! Runs one process on another machine, the *host*, through any command whose stdio reaches it.
//!
//! ```text
//! daemon -- stand-in -- command ==stream==> brained attach -- supervisor -- keeper -- process
//! ```
//!
//! The stand-in (`home/`) sends the process its files, copies its output into the keeper's folder and
//! its work into the worktree, and relays its calls of Brain's tools. The supervisor (`away/`) outlives
//! any stream, and stays until the stand-in has the last copy. Paths are the same on both sides.
//!
//! The host trusts home. Home trusts nothing that the host sends.

mod away;
mod files;
mod home;
mod plan;
mod protocol;

pub use away::{attach, supervise};
pub use home::{Failure, Host, Presence, Record, follow, hold_files, rescue};
pub use plan::{Place, Plan, Returns, VARIABLES};

/// Brain's own folder on the host. It must be empty at first, and private to this one process.
pub const FOLDER: &str = "/brain";
/// Where the host has Brain's programs.
pub const PROGRAMS: &str = "/brain/bin";
/// The home folder of a process that has no conversation to keep.
pub const HOME: &str = "/brain/home";
/// If the host has this folder, it is a cache that other processes share.
pub const CACHE: &str = "/brain/cache";
/// Each file in this folder of the host is a variable for the process.
pub const SECRETS: &str = "/brain/secrets";

/// The first process of a host, for `sh -c`. It waits about an hour for Brain's programs to arrive.
pub const ENTRY_SCRIPT: &str = "trap 'exit 1' TERM; n=0; until [ -e /brain/bin/ready ]; do \
    [ $((n += 1)) -lt 36000 ] || exit 1; sleep 0.1 || sleep 1; done; exec /brain/bin/brained supervise";
