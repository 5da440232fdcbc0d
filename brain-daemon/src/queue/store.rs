//! Loads a room's queue, and keeps the list of its tasks.

use super::schedule::{Queue, Task};
use crate::app::App;
use crate::runs::state::{Goal, Run};
use crate::runs::{self, spending};
use crate::store::{Tx, View};
use brain_proto::ops::{PullRequestState, QueuedTaskState as State};
use brain_proto::{Result, Room, RunId, Timestamp};
use brain_runners::Usage;
use std::collections::{BTreeSet, HashMap};

/// How long a task that has landed stays in the list, once more are added.
const LANDED_SECONDS: f64 = 86_400.0;

pub async fn load(app: &App, room: &Room) -> Result<Queue> {
    let (loaded, room) = (app.daemon_settings.load(&app.paths).await, room.clone());
    app.store
        .read(move |view| {
            let mut queue = tasks(view, &room)?;
            queue.max_agents = loaded.settings.max_parallel;
            queue.obstacle = loaded.error.map(|error| error.message);
            if let Some(budget) = loaded.settings.budget()
                && spending::is_daemon_budget_spent(view, budget, &RunId::default(), Usage::default())?
            {
                queue.obstacle = Some(format!("the daemon's budget of {budget} in 24 hours is spent"));
            }
            Ok(queue)
        })
        .await
}

/// The queue without what the daemon's settings add.
pub fn tasks(view: &View, room: &Room) -> Result<Queue> {
    // A task that was removed and then resumed holds a place like any other.
    let sql = "SELECT run FROM queue_tasks JOIN runs ON id = run WHERE queue_tasks.room = ? AND (is_listed OR ended_at IS NULL)";
    let listed: BTreeSet<RunId> = view.column(sql, [room])?.into_iter().collect();
    // One damaged row must not stop the others; `show` says what is wrong with it.
    let mut tasks: Vec<Task> = listed.iter().filter_map(|id| task(view, id).ok()).collect();
    tasks.sort_by_key(|task| task.run.queued.as_ref().map(|queued| queued.position));
    let loaded: BTreeSet<&RunId> = tasks.iter().map(|task| &task.run.id).collect();
    let waiting = tasks.iter().filter(|task| task.run.is_unstarted());
    let parents: BTreeSet<&RunId> = waiting.flat_map(Task::after).filter(|id| !loaded.contains(id)).collect();
    let outside =
        parents.into_iter().map(|id| task(view, id).unwrap_or_else(|_| unreadable(view, id))).collect();
    let state =
        view.one("SELECT is_paused, resumed_at FROM queues WHERE room = ?", [room], |row| row.try_into())?;
    let (is_paused, resumed_at) = state.unwrap_or_default();
    Ok(Queue { tasks, outside, is_paused, resumed_at, ..Queue::default() })
}

pub fn task(view: &View, id: &RunId) -> Result<Task> {
    let run = runs::store::load(view, id)?;
    let (mut spent, mut follow_up) = (run.spent(), None);
    let lineage =
        if run.is_unstarted() { Vec::new() } else { runs::store::ids_with_root(view, &run.root_run_id)? };
    for later in lineage.iter().skip_while(|other| *other != id).skip(1) {
        let later = runs::store::load(view, later)?;
        spent = spent + later.spent();
        if later.goal != Goal::Plan
            && weight(view, &later)? > weight(view, follow_up.as_ref().unwrap_or(&run))?
        {
            follow_up = Some(later);
        }
    }
    let pull_request = runs::pull_request::record_in(view, follow_up.as_ref().unwrap_or(&run))?;
    Ok(Task { run, follow_up, spent, pull_request })
}

/// A run that has landed counts first, then one that is live, then the one that ended last. Work in a
/// pull request that was closed has not landed.
fn weight(view: &View, run: &Run) -> Result<(bool, bool, Option<Timestamp>)> {
    let record = runs::pull_request::record_in(view, run)?;
    let has_landed = run.has_landed_whole() && record.is_none_or(|it| it.state != PullRequestState::Closed);
    Ok((has_landed, !run.has_ended(), run.ended_at.filter(|_| !has_landed)))
}

fn unreadable(view: &View, id: &RunId) -> Task {
    Task {
        run: runs::store::unreadable(view, id),
        follow_up: None,
        spent: Usage::default(),
        pull_request: None,
    }
}

pub fn rooms_with_waiting_tasks(view: &View) -> Result<Vec<Room>> {
    let sql =
        format!("SELECT DISTINCT room FROM runs WHERE ended_at IS NULL AND NOT {}", runs::store::IS_LIVE);
    view.column(&sql, [])
}

pub fn insert(tx: &mut Tx, run: &Run, source: Option<&str>) -> Result<()> {
    runs::store::save(tx, run)?;
    tx.execute("INSERT INTO queue_tasks (run, room, source) VALUES (?, ?, ?)", (&run.id, &run.room, source))
        .map(drop)
}

/// For each source, the newest task that came from it, and whether that is in the list.
pub fn sources(view: &View, room: &Room) -> Result<HashMap<String, (RunId, bool)>> {
    let sql =
        "SELECT source, run, is_listed FROM queue_tasks WHERE room = ? AND source IS NOT NULL ORDER BY rowid";
    Ok(view.all(sql, [room], |row| Ok((row.get(0)?, (row.get(1)?, row.get(2)?))))?.into_iter().collect())
}

pub fn unlist(tx: &mut Tx, id: &RunId) -> Result<()> {
    tx.wake(runs::store::AT_REST.to_owned());
    tx.execute("UPDATE queue_tasks SET is_listed = FALSE WHERE run = ?", [id]).map(drop)
}

/// Takes each key off the list, and has the tasks that waited for it wait for its value.
pub fn replace(tx: &mut Tx, room: &Room, successors: &HashMap<RunId, RunId>) -> Result<()> {
    if successors.is_empty() {
        return Ok(());
    }
    let sql =
        "SELECT runs.id, value FROM runs, json_each(iif(json_valid(state), state, '{}'), '$.queued.after')
               WHERE room = ? AND state ->> '$.stage' = 'queued'";
    let waits: Vec<(RunId, RunId)> = tx.all(sql, [room], |row| row.try_into())?;
    for (id, old) in waits {
        let Some(new) = successors.get(&old) else { continue };
        let mut run = runs::store::load(tx, &id)?;
        let after = run.queued.iter_mut().flat_map(|queued| &mut queued.after);
        after.filter(|id| **id == old).for_each(|id| *id = new.clone());
        runs::store::save(tx, &run)?;
    }
    successors.keys().try_for_each(|old| unlist(tx, old))
}

pub fn unlist_long_landed(tx: &mut Tx, queue: &Queue) -> Result<()> {
    let cutoff = tx.now.plus_seconds(-LANDED_SECONDS);
    let is_old = |task: &&Task| {
        task.state().is_done()
            && task.state() != State::PullRequest
            && task.latest().ended_at.is_some_and(|ended_at| ended_at < cutoff)
    };
    queue.tasks.iter().filter(is_old).try_for_each(|task| unlist(tx, &task.run.id))
}

pub fn set_paused(tx: &mut Tx, room: &Room, is_paused: bool) -> Result<()> {
    tx.execute(
        "REPLACE INTO queues (room, is_paused, resumed_at) VALUES (?, ?, ?)",
        (room, is_paused, tx.now),
    )?;
    tx.wake(runs::store::AT_REST.to_owned());
    tx.emit(room, "queue.changed", serde_json::json!({ "paused": is_paused }))
}
