//! The machine outside the database: git, processes, agent CLIs, checkers, models and source code.

pub mod blame;
pub mod checkers;
pub mod config;
pub mod keeper;
pub mod model;
pub mod planning;
pub mod runners;
pub mod signatures;
