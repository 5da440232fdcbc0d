//! The rules, one subject a file, as synchronous functions over the database.
//! Nothing here starts a process, and the time comes from the view.

pub mod agents;
mod caller;
pub mod identity;
pub mod memory;
pub mod runs;

pub use caller::{Caller, Kind};

use crate::store::{Tx, View};
use brain_proto::{Operation, Result};

/// The handler of a `read` row of the operation table.
pub trait Read: Operation {
    fn run(self, view: &View, caller: &Caller) -> Result<Self::Reply>;
}

/// The handler of a `write` row of the operation table.
pub trait Write: Operation {
    fn run(self, tx: &mut Tx, caller: &Caller) -> Result<Self::Reply>;
}
