//! The secret paths under which workspaces answer as ReMe does. They are kept in one owner-only
//! file, and nowhere else.

use crate::domain::Caller;
use crate::engine::overview::listener;
use crate::engine::{App, Task};
use crate::host::memory::folder::Draft;
use brain_proto::Result;
use brain_proto::ops::{MemoryServe, Served};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Default)]
struct Changing(tokio::sync::Mutex<()>);

fn file(app: &App) -> PathBuf {
    app.paths.state.join("reme.json")
}

/// Each room's secret.
fn secrets(app: &App) -> BTreeMap<String, String> {
    std::fs::read(file(app)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

pub fn room_behind(app: &App, offered: &str) -> Option<String> {
    // Digests are compared, so that the time taken says nothing about a secret.
    let offered = Sha256::digest(offered);
    secrets(app).into_iter().find(|(_, secret)| Sha256::digest(secret) == offered).map(|(room, _)| room)
}

impl Task for MemoryServe {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<Served> {
        let changing = app.part::<Changing>();
        let _alone = changing.0.lock().await;
        let mut secrets = secrets(app);
        let endpoint = if self.revoke == Some(true) {
            secrets.remove(&caller.room);
            None
        } else {
            let port = listener::open(app, self.port).await?.port;
            let secret = secrets.entry(caller.room).or_insert_with(listener::new_token);
            Some(format!("http://127.0.0.1:{port}/reme/{secret}"))
        };
        Draft::beside(&file(app), &serde_json::to_string(&secrets)?)?.put(&file(app))?;
        Ok(Served { endpoint })
    }
}
