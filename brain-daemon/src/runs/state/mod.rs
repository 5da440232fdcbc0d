//! A run's state and the pure rules that change it. `step` decides what to do next, and `attempt` and
//! `integration` apply the results. Nothing here touches a process or a repository.

mod agent;
pub mod attempt;
mod blocked;
pub mod budget;
pub mod closing;
pub mod commit_message;
mod fixes;
pub mod follow_up;
pub mod integration;
pub mod members;
pub mod ownership;
pub mod plan_approval;
pub mod prompt;
pub mod pull_request;
pub mod questions;
pub mod queued;
pub mod reopen;
pub mod review;
mod run;
pub mod send_back;
pub mod settings_edits;
pub mod step;
mod target;
pub mod verdict;
pub mod waiting;

pub use crate::config::run_options::RunSettings;
pub use agent::{AgentState, Assignment, Delta, Repair, RepairResult, RunAgent, RunnerRequest};
pub use follow_up::EarlierWork;
pub use run::{Batch, Ending, Goal, Landing, Run, RunStage, add_note};
pub use target::LandingTarget;
