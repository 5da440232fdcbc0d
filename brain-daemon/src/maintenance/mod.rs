//! Work that spans subjects: backups, retention, `gc`, importing brain-mcp, `doctor` and `init`.

mod backup;
mod cluster_doctor;
mod cluster_gc;
pub mod doctor;
mod gc;
mod import;
mod init;
mod landed_refs;
pub mod retention;
mod rooms;
mod shutdown;
mod upkeep;

use crate::app::App;
use std::sync::Arc;

pub fn start(app: &Arc<App>) {
    tokio::spawn(upkeep::upkeep_loop(app.clone()));
    tokio::spawn(cluster_gc::collect_loop(app.clone()));
}
