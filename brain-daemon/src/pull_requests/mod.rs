//! Follows each open pull request until it is merged or closed, and takes tasks from the tracker.
//!
//! A follower polls. `poll` gathers what is new, `rules` decides without any I/O, and `rounds` starts
//! the follow-up run. Whatever must happen once is stored before it is done, or is looked for first.

pub mod follower;
pub mod issues;
mod poll;
mod prompt;
mod replies;
mod rounds;
mod rules;
