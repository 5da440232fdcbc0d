//! Background work.

use super::App;
use std::sync::Arc;

pub fn start(_app: &Arc<App>) {}
