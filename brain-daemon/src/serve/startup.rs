//! Starts the background work of every subject.

use crate::app::App;
use crate::coordination::leases;
use crate::memory::background;
use crate::{maintenance, pull_requests, runs, tournaments};
use brain_proto::Result;
use std::sync::Arc;

/// Adopts the previous daemon's live runs and tournaments, and starts the background tasks.
pub async fn start(app: &Arc<App>) -> Result<()> {
    if app.settings().await.full_sync
        && let Err(error) = app.store.sync_every_commit()
    {
        tracing::warn!("{error}");
    }
    brain_git::wait_for_orphans(&app.paths).await;
    leases::start_grace(app).await?;
    maintenance::start(app);
    background::start(app);
    runs::adopt::adopt_all(app).await?;
    crate::queue::scheduler::start(app);
    pull_requests::follower::start(app);
    tournaments::driver::adopt_all(app).await
}
