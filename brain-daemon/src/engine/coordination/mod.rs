//! The coordination tools that wait or read files, and their upkeep.

pub mod contracts;
pub mod waiting;

use super::App;
use std::sync::Arc;

pub fn start(_app: &Arc<App>) {}
