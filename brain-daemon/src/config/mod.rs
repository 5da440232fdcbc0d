//! The daemon's settings, and a run's options from flags, pipelines and files.

pub mod daemon;
pub mod flags;
pub mod forge;
pub mod last_good;
pub mod placement;
pub mod project;
pub mod run_options;
pub mod sandboxing;
pub mod validate;
