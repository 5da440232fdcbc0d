//! The machine outside the database: git, processes, agent CLIs, checkers, models and source code.

pub mod blame;
pub mod checkers;
pub mod config;
pub mod embedded;
pub mod files;
pub mod git;
pub mod hub;
pub mod keeper;
pub mod memory;
pub mod model;
pub mod planning;
pub mod project;
pub mod provision;
pub mod runners;
pub mod signatures;
