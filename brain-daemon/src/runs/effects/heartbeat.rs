//! The heartbeat of an agent whose runner has no hooks. Nothing calls Brain while such an agent works, so
//! without this it would be shown as stale after a minute.

use crate::agents;
use crate::runs::state::RunAgent;
use crate::workspace::RunContext;
use brain_process::Keeper;
use brain_support::blocking;
use std::convert::Infallible;
use std::time::Duration;

const EVERY: Duration = Duration::from_secs(20);
/// Their hooks report each tool call, so their silence does mean something.
const RUNNERS_WITH_HOOKS: [&str; 3] = ["claude", "opencode", "pi"];

/// Marks the agent as seen for as long as its process runs. `is_adopted` says that it has had no
/// heartbeat while the daemon was down.
pub async fn run(context: &RunContext, member: &RunAgent, keeper: &Keeper, is_adopted: bool) -> Infallible {
    if RUNNERS_WITH_HOOKS.contains(&member.runner.name()) && !member.read_only {
        return std::future::pending().await;
    }
    if !is_adopted {
        tokio::time::sleep(EVERY).await;
    }
    loop {
        let (keeper, id) = (keeper.clone(), member.id.clone());
        let is_seen = move || Ok(!keeper.is_suspended() && super::pod::waiting(&keeper).is_none());
        if blocking(is_seen).await.unwrap_or(false) {
            // A lost heartbeat changes only what is shown.
            let _ = context.app.store.write(move |tx| agents::mark_seen(tx, &id)).await;
        }
        tokio::time::sleep(EVERY).await;
    }
}
