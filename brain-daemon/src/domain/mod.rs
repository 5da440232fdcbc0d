//! The rules, one subject a file, as synchronous functions over the database.
//! Nothing here starts a process, and the time comes from the view.

/// A function that reads a row's columns, in order, into the named fields of a struct.
macro_rules! record {
    ($type:ident { $($field:ident),+ $(,)? $(; $($rest:tt)+)? }) => {
        |row: &rusqlite::Row| -> rusqlite::Result<$type> {
            let mut columns = 0..;
            Ok($type { $($field: row.get(columns.next().unwrap_or_default())?,)+ $($($rest)+)? })
        }
    };
}

pub mod address;
pub mod agents;
mod caller;
pub mod channels;
pub mod claims;
mod clear;
pub mod context;
pub mod contracts;
pub mod hub;
pub mod identity;
pub mod import;
pub mod limits;
pub mod memory;
pub mod messages;
pub mod metrics;
pub mod plans;
mod register;
pub mod retention;
mod roster;
pub mod runs;
pub mod state;

pub use caller::{Caller, Kind};

use crate::store::{Cost, Tx, View};
use brain_proto::{Operation, Result, Timestamp};

/// The handler of a `read` row of the operation table.
pub trait Read: Operation {
    const COST: Cost = Cost::Unbounded;

    fn run(self, view: &View, caller: &Caller) -> Result<Self::Reply>;
}

/// The handler of a `write` row of the operation table.
pub trait Write: Operation {
    const COST: Cost = Cost::Unbounded;

    fn run(self, tx: &mut Tx, caller: &Caller) -> Result<Self::Reply>;
}

/// The handler of a `wait` row: a write that is tried again, for as long as its caller allows,
/// whenever what blocked it may have changed. One that is not blocked costs no more than a write.
pub trait Wait: Operation + Sync {
    const COST: Cost = Cost::Unbounded;

    fn wait_seconds(&self) -> Option<f64>;
    fn attempt(&self, tx: &mut Tx, caller: &Caller) -> Result<Attempt<Self::Reply>>;
}

pub struct Attempt<T> {
    pub reply: T,
    pub blocked: Option<Blocked>,
}

pub struct Blocked {
    pub topic: String,
    /// When the obstacle ends by itself.
    pub until: Option<Timestamp>,
}

impl<T> Attempt<T> {
    fn done(reply: T) -> Self {
        Attempt { reply, blocked: None }
    }

    fn blocked_if(blocked: bool, topic: String, reply: T) -> Self {
        Attempt { reply, blocked: blocked.then_some(Blocked { topic, until: None }) }
    }
}

#[cfg(test)]
mod tests;
