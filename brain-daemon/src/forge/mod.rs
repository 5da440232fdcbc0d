//! A project's forge: reaching it, fetching and pushing, and the record of each pull request.

mod remote;
pub mod sessions;
pub mod store;

pub use remote::{Push, Remote};
pub use store::{Answer, Problem, Record, Round, RoundKind};
