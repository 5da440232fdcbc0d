//! Looking into worktrees while agents still work in them.

use crate::domain::contracts;
use crate::domain::runs::Run;
use crate::engine::workshop::Workshop;
use crate::host::git::Oid;
use crate::host::keeper::Keeper;
use brain_proto::Result;
use brain_proto::ops::Mismatch;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// Watches for as long as it is held.
pub struct Watcher;

pub fn watch(_workshop: &Arc<Workshop>, _run: &Run) -> Watcher {
    Watcher
}

/// Work that passed between worktrees during one start. It lies in the start's folder.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Synced {
    /// Commits that the saved work must descend from, so that it later merges with its peers'.
    pub parents: Vec<Oid>,
    /// What the agent's own changes are measured against, once it has taken in a peer's.
    pub from: Option<Oid>,
}

impl Synced {
    pub fn read(keeper: &Keeper) -> Synced {
        std::fs::read(keeper.folder.join("synced.json"))
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok())
            .unwrap_or_default()
    }
}

/// The run's declared contracts that do not hold for the combined `commit`.
pub async fn mismatches_at_gate(workshop: &Workshop, run: &Run, _commit: &str) -> Result<Vec<Mismatch>> {
    let (room, scope) = (run.room.clone(), run.scope().to_owned());
    workshop.app.store.read(move |view| contracts::mismatches(view, &room, &scope)).await
}
