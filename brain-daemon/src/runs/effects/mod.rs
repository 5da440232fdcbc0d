//! The effects that a run's driver performs: one file for each kind of work.

mod assign_errors;
mod combine;
mod conflicts;
pub mod destination;
pub mod finish;
mod heartbeat;
pub mod integrate;
pub mod landing;
mod own_failures;
pub mod planner;
mod pod;
pub mod prepare;
mod repair_instructions;
mod resolution;
pub mod review;
pub mod run_branch;
pub mod trials;
pub mod undo;
pub mod work;
