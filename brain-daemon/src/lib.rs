//! The Brain daemon. Each folder is one subject; `docs/architecture.md` says which may import which.

#[macro_use]
pub mod store;

pub mod agents;
pub mod api;
pub mod app;
pub mod config;
pub mod coordination;
pub mod forge;
pub mod gate;
pub mod gate_requests;
pub mod handler;
pub mod maintenance;
pub mod memory;
pub mod merging;
pub mod planning;
pub mod pull_requests;
pub mod queue;
pub mod runs;
pub mod serve;
#[cfg(test)]
mod tests;
mod todo;
pub mod tournaments;
mod views;
pub mod workspace;
