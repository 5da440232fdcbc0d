//! The stale-agent sweeper. A shim's lease is an open connection, so its end is known at once and
//! nothing polls. Only after a restart is there a sweep: of the shims that did not come back.
//! It never signals a process.

use super::App;
use crate::domain::agents;
use crate::lock;
use brain_proto::Result;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// On a clock that stands still while the machine sleeps.
const GRACE: Duration = Duration::from_secs(10);

/// How many connections hold each session's lease.
#[derive(Default)]
struct Leases(Mutex<HashMap<String, usize>>);

pub struct Lease {
    app: Arc<App>,
    token: String,
}

impl Lease {
    pub fn take(app: &Arc<App>, token: String) -> Lease {
        *lock(&app.part::<Leases>().0).entry(token.clone()).or_default() += 1;
        Lease { app: app.clone(), token }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let leases = self.app.part::<Leases>();
        let mut held = lock(&leases.0);
        match held.get_mut(&self.token) {
            Some(count) if *count > 1 => *count -= 1,
            _ => {
                held.remove(&self.token);
                // When the daemon is what ends, the shims live on.
                if !self.app.is_stopping() {
                    tokio::spawn(end_unless_held(self.app.clone(), vec![std::mem::take(&mut self.token)]));
                }
            }
        }
    }
}

pub fn count(app: &App) -> usize {
    lock(&app.part::<Leases>().0).len()
}

pub async fn start_grace(app: &Arc<App>) -> Result<()> {
    let (app, tokens) = (app.clone(), app.store.read(agents::session_tokens).await?);
    tokio::spawn(async move {
        tokio::time::sleep(GRACE).await;
        end_unless_held(app, tokens).await;
    });
    Ok(())
}

async fn end_unless_held(app: Arc<App>, tokens: Vec<String>) {
    let leases = app.part::<Leases>();
    let ended = app.store.write(move |tx| {
        tokens
            .iter()
            .filter(|token| !lock(&leases.0).contains_key(*token))
            .try_for_each(|token| agents::end_session(tx, token))
    });
    if let Err(error) = ended.await {
        tracing::warn!("cannot free a departed agent: {error}");
    }
}
