//! `brainctl run` and its relatives, with scripted agents.

mod checkouts;
mod conflicts;
mod fleet;
mod foresight;
mod gate;
mod gate_tools;
mod landing;
mod pipelines;
mod spend;
mod steering;
mod supervision;
mod work;
