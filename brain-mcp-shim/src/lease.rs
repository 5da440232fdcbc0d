//! The lease is an open connection: when this process ends, however it ends, the daemon knows at
//! once that its agent is gone.

use brain_proto::Result;
use brain_proto::client::Client;
use std::time::Duration;
use tokio::sync::Mutex;

/// Well inside the grace that a restarted daemon gives.
const RECONNECT_EVERY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Lease {
    kept: Mutex<bool>,
}

impl Lease {
    /// Takes the lease on first use, starting the daemon if need be, and keeps it from then on.
    pub async fn ensure(&self, client: &Client) -> Result<()> {
        let mut kept = self.kept.lock().await;
        if *kept {
            return Ok(());
        }
        // Boxed, so that every later call does not carry this future's size.
        let mut stream = Some(Box::pin(client.stream("lease")).await?);
        *kept = true;
        // A daemon that someone stopped stays stopped until the next tool call needs it.
        let patient = client.without_starting();
        tokio::spawn(async move {
            loop {
                if let Some(open) = &mut stream {
                    while open.next().await.is_some() {}
                }
                tokio::time::sleep(RECONNECT_EVERY).await;
                stream = patient.stream("lease").await.ok();
            }
        });
        Ok(())
    }
}
