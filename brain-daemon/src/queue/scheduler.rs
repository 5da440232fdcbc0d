//! Starts the tasks that have got their places. It keeps nothing in memory, so a restart loses nothing.

use super::schedule::{Next, Queue, Task};
use super::store;
use crate::app::App;
use crate::runs::state::queued::{Held, Parent};
use crate::runs::{self, create};
use brain_proto::{Result, Room, RunId};
use brain_support::catch_panic;
use futures_util::future::join_all;
use std::sync::Arc;
use std::time::Duration;

/// Nothing announces that the day's budget has room again, or that `config.toml` has been edited.
const LOOK_AGAIN: Duration = Duration::from_secs(20);

pub fn start(app: &Arc<App>) {
    let app = app.clone();
    tokio::spawn(async move {
        let mut changes = app.store.subscribe(runs::store::AT_REST);
        while !app.is_stopping() {
            let rooms = app.store.read(store::rooms_with_waiting_tasks).await;
            let is_idle = rooms.as_ref().is_ok_and(Vec::is_empty);
            let rooms = rooms.unwrap_or_default();
            let passes = rooms.iter().map(|room| catch_panic("the queue", advance(&app, room)));
            for error in join_all(passes).await.into_iter().filter_map(Result::err) {
                tracing::warn!("the queue cannot go on: {error}");
            }
            tokio::select! {
                () = changes.changed() => {}
                () = tokio::time::sleep(LOOK_AGAIN), if !is_idle => {}
                () = app.stopped() => {}
            }
        }
    });
}

async fn advance(app: &Arc<App>, room: &Room) -> Result<()> {
    let _turn = app.queue_locks.lock(room.clone()).await;
    let queue = store::load(app, room).await?;
    let (schedule, mut starts, mut holds) = (queue.schedule(), Vec::new(), Vec::new());
    for task in &queue.tasks {
        let Some(next) = schedule.get(&task.run.id) else { continue };
        let held = if let Next::Held(held) = next { Some(held) } else { None };
        if let Next::Start(places) = next {
            starts.push(create::queued::start(app, &task.run.id, parents(&queue, task), *places));
        } else if held != task.run.held() {
            holds.push((task.run.id.clone(), held.cloned()));
        }
    }
    if !holds.is_empty() {
        record_holds(app, holds).await?;
    }
    join_all(starts).await.into_iter().collect()
}

/// Puts the reason in each task's own report, so that `show`, `wait` and `todo` have it.
async fn record_holds(app: &App, holds: Vec<(RunId, Option<Held>)>) -> Result<()> {
    app.store
        .write(move |tx| {
            for (id, held) in holds {
                let mut run = runs::store::load(tx, &id)?;
                run.queued.get_or_insert_default().held = held;
                if run.is_unstarted() {
                    runs::store::save(tx, &run)?;
                }
            }
            Ok(())
        })
        .await
}

fn parents(queue: &Queue, task: &Task) -> Vec<Parent> {
    let describe = |parent: &Task| {
        let runs = || [&parent.run].into_iter().chain(&parent.follow_up);
        let authors = runs().flat_map(|run| &run.members).filter(|member| !member.read_only);
        let answers: Vec<&str> =
            authors.map(|member| member.answer.trim()).filter(|answer| !answer.is_empty()).collect();
        Parent {
            task: brain_proto::text::clip(&parent.run.task, 2000),
            files: runs().flat_map(|run| run.files.iter().take(100).cloned()).collect(),
            summary: brain_proto::text::clip(&answers.join("\n\n"), 8000),
        }
    };
    task.after().iter().filter_map(|id| queue.find(id)).map(describe).collect()
}
