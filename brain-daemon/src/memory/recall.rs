//! The `recall` operation.
//!
//! Recall only reads, so it never waits for the database writer. Use counts are kept in memory and
//! written later.

use super::files::sync;
use super::models::embed;
use super::search::results::{self, RecallRequest};
use crate::app::App;
use crate::handler::limits::{self, given};
use crate::handler::{Caller, Task};
use brain_proto::Result;
use brain_proto::ops::{Recall, Recalled};
use brain_support::lock;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::sync::Notify;

const COUNT_AFTER: Duration = Duration::from_secs(5);

/// Recall counts that have not yet been written to the database.
#[derive(Default)]
pub struct Uses {
    counts: Mutex<HashMap<i64, u32>>,
    signal: Notify,
}

pub async fn look_up(app: &Arc<App>, request: RecallRequest) -> Result<Recalled> {
    Ok(look_up_marked(app, request).await?.0)
}

/// Also returns the marks by which the request's listener will be known to have these memories.
pub async fn look_up_marked(app: &Arc<App>, mut request: RecallRequest) -> Result<(Recalled, Vec<String>)> {
    sync::catch_up(app).await;
    request.line_cache = app.memory_lines.clone();
    if let Some(query) = &request.query {
        request.embedding = embed::embed_query(app, query).await;
    }
    let found = app.store.read(move |view| {
        Ok((results::explained(view, &request)?, results::categories(view, &request.room)?))
    });
    let ((mut hits, explanation), categories) = found.await?;
    let uses = &app.memory_uses;
    let mut counts = lock(&uses.counts);
    for hit in &mut hits {
        let count = counts.entry(hit.seq).or_default();
        hit.memory.access_count = hit.memory.access_count.saturating_add(*count);
        *count += 1;
    }
    uses.signal.notify_one();
    let marks = hits.iter_mut().filter_map(|hit| hit.mark.take()).collect();
    let memories: Vec<_> = hits.into_iter().map(|hit| hit.memory).collect();
    Ok((Recalled { count: memories.len(), categories, memories, explanation }, marks))
}

pub async fn usage_flush_loop(app: Arc<App>) {
    let uses = &app.memory_uses;
    loop {
        uses.signal.notified().await;
        tokio::time::sleep(COUNT_AFTER).await;
        if let Err(error) = count_uses(&app).await {
            tracing::debug!("memory: cannot count uses: {error}");
        }
    }
}

pub async fn count_uses(app: &App) -> Result<()> {
    let counts = std::mem::take(&mut *lock(&app.memory_uses.counts));
    if counts.is_empty() { Ok(()) } else { app.store.write(move |tx| results::count_uses(tx, &counts)).await }
}

impl Task for Recall {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<Recalled> {
        let request = RecallRequest {
            room: caller.room.into(),
            query: given(&self.query).map(str::to_owned),
            category: given(&self.category).map(str::to_owned),
            limit: limits::rows(self.limit, 20) as usize,
            budget: bytes(self.budget),
            explain: self.explain == Some(true),
            ..RecallRequest::default()
        };
        look_up(app, request).await
    }
}

pub fn bytes(budget: Option<u32>) -> Option<usize> {
    budget.filter(|budget| *budget > 0).map(|budget| budget as usize)
}
