//! The coordination tools that wait or read files, and their upkeep.

pub mod contracts;
mod import;
mod upkeep;
pub mod waiting;
pub mod workflow;

use super::App;
use std::sync::Arc;

pub fn start(app: &Arc<App>) {
    tokio::spawn(upkeep::keep_up(app.clone()));
}
