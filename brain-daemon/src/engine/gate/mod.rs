//! The gate: `bench` runs one check on one tree, and `judge` decides what a tree's checks add up to.

mod bench;
mod judge;
pub mod on_request;
mod tools;
mod verdict;

pub use bench::Bench;
pub use judge::{Judgement, Rules, checks_at};
