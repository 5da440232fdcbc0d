//! `brainctl run` and its relatives, with scripted agents. The `basics` suite has the main path.

mod agents_settings;
mod auto_merge;
mod branches;
mod checkouts;
mod daemon;
mod early_warning;
mod gate_tools;
mod history;
mod hung_git;
mod landing_faults;
mod moved_branch;
mod options;
mod outcomes;
mod ports;
mod pull_requests;
mod questions;
mod queue;
mod review;
mod services;
mod shared_edits;
mod spawning;
mod spend;
mod steering;
mod supervision;
mod unsaved_work;
