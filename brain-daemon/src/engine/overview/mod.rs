//! What the dashboard, `watch` and `init` need.

mod detect;
pub mod listener;
mod rooms;
