//! What memory does beside the database: its files, its models, and those who read it unasked.

mod distil;
pub mod doors;
mod embed;
mod import;
mod queue;
mod recall;
mod scribe;
mod watch;
mod workspace;

pub use recall::{for_task, look_up};

use super::App;
use crate::lock;
use brain_proto::Result;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// What a stopping daemon spends on files. The next one writes the rest.
const LAST_WRITES: Duration = Duration::from_secs(2);

pub fn start(app: &Arc<App>) {
    tokio::spawn(scribe::keep_writing(app.clone()));
    tokio::spawn(scribe::keep_reading(app.clone()));
    tokio::spawn(recall::keep_counting(app.clone()));
    tokio::spawn(queue::keep_working::<distil::Distiller>(app.clone()));
    tokio::spawn(queue::keep_working::<embed::Embedding>(app.clone()));
}

pub async fn finish(app: &Arc<App>) {
    let work = async { recall::count_uses(app).await.and(scribe::write(app, None).await) };
    if let Ok(Err(error)) = tokio::time::timeout(LAST_WRITES, work).await {
        tracing::warn!("memory: {error}");
    }
}

/// What background work last failed at, by room and subject. The empty room stands for all.
#[derive(Default)]
struct Problems(Mutex<BTreeMap<(String, String), String>>);

impl Problems {
    /// Keeps a failure until the same work succeeds, and logs it once.
    fn note<T>(&self, room: &str, subject: &str, outcome: Result<T>) -> Result<T> {
        let (mut problems, key) = (lock(&self.0), (room.to_owned(), subject.to_owned()));
        match &outcome {
            Ok(_) => drop(problems.remove(&key)),
            Err(error) if problems.insert(key, error.to_string()).is_none() => {
                tracing::warn!("memory: {subject}: {error}")
            }
            Err(_) => {}
        }
        outcome
    }

    fn of(&self, room: &str) -> Vec<String> {
        let problems = lock(&self.0);
        let own = problems.iter().filter(|((of, _), _)| of.is_empty() || of == room);
        own.map(|((_, subject), problem)| format!("{subject}: {problem}")).take(20).collect()
    }
}
