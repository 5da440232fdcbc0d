//! Everything that takes time: waits, runs, gates, tournaments and upkeep.

mod app;
pub mod coordination;
mod daemon;
pub mod environment;
pub mod gate;
pub mod hub;
pub mod leases;
pub mod memory;
mod notify;
pub mod overview;
pub mod runs;
mod slots;
pub mod workshop;

pub use app::App;

use crate::domain::Caller;
use brain_proto::{Operation, Result};
use std::sync::Arc;

/// The handler of a `task` row of the operation table. It is dropped if its caller hangs up, so
/// work that must not stop halfway is spawned.
pub trait Task: Operation {
    fn run(self, app: &Arc<App>, caller: Caller) -> impl Future<Output = Result<Self::Reply>> + Send;
}

/// Picks up where the last daemon left off, and starts the upkeep.
pub async fn start(app: &Arc<App>) -> Result<()> {
    daemon::apply_settings(app);
    crate::host::git::wait_for_strays(&app.paths).await;
    leases::start_grace(app).await?;
    coordination::start(app);
    memory::start(app);
    runs::adopt_all(app).await?;
    hub::adopt_all(app).await
}
