//! A run as data, and the rules that move it on. `step` says what is to be done next; `worked` and
//! `judged` take in the results. None of it touches a process or a repository.

pub mod judged;
mod member;
pub mod outcome;
pub mod ownership;
pub mod prompt;
pub mod reopen;
pub mod report;
pub mod roster;
mod run;
pub mod step;
pub mod table;
pub mod worked;

pub use member::{Delta, Job, Member, State};
pub use run::{Batch, Ending, Goal, Landing, Run, Settings};
pub use table::count_by_status;
