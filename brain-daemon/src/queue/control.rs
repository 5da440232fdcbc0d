//! The queue's operations, apart from `add`.

use super::schedule::{Next, Queue, Task as QueueTask};
use super::{refuse_agent, store};
use crate::app::App;
use crate::config::project;
use crate::forge::Record;
use crate::handler::{Caller, Task};
use crate::runs::state::{Goal, waiting};
use crate::runs::{self, control, create};
use brain_proto::ops::{
    QueueFirst, QueueList, QueueMove, QueuePause, QueueRelease, QueueRemove, QueueReport, QueueResume,
    QueueWait, QueuedTask, QueuedTaskState as State,
};
use brain_proto::{Context, Error, MAX_WAIT_SECONDS, Result, Room, RunId, text};
use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::Arc;

pub async fn report(app: &App, room: &Room) -> Result<QueueReport> {
    let queue = store::load(app, room).await?;
    let schedule = queue.schedule();
    let tasks: Vec<QueuedTask> =
        queue.tasks.iter().map(|task| describe(task, schedule.get(&task.run.id))).collect();
    let goes_on = queue.tasks.iter().any(QueueTask::is_in_progress)
        || schedule.values().any(|next| matches!(next, Next::Start(_) | Next::Wait(_)))
        // The scheduler is about to record why it is held.
        || queue.tasks.iter().any(|task| matches!(schedule.get(&task.run.id), Some(Next::Held(held)) if task.run.held() != Some(held)));
    let spent = queue.tasks.iter().fold(brain_runners::Usage::default(), |sum, task| sum + task.spent);
    Ok(QueueReport {
        tasks,
        paused: queue.is_paused,
        stopped_by: queue.stop(),
        settled: !goes_on,
        tokens: spent.tokens,
        cost_usd: spent.cost_usd,
    })
}

fn describe(task: &QueueTask, next: Option<&Next>) -> QueuedTask {
    let (run, mut state) = (task.latest(), task.state());
    let error = run.ending.as_ref().and_then(|ending| ending.error.as_ref()).filter(|_| run.has_ended());
    let pull_request = task.pull_request.as_ref();
    let need = waiting::list(run).into_iter().next().or_else(|| pull_request?.waiting());
    let (waits_for, command) = match (next, need) {
        (Some(Next::Held(held)), _) => {
            state = State::Held;
            (Some(held.why.clone()), Some(held.command.clone()))
        }
        (Some(Next::Wait(why) | Next::Stopped(why)), _) => (Some(why.clone()), None),
        (Some(Next::Start(_)), _) => (Some("is about to start".into()), None),
        (None, Some(item)) => (Some(text::headline(&item.text, 300)), Some(item.command)),
        (None, None) if let Some(record) = pull_request.filter(|_| run.landing.is_some()) => {
            (Some(format!("{} is {}", record.url, record.state)), None)
        }
        (None, None) => match state {
            State::Failed | State::Cancelled => (
                error.map(|error| text::headline(&error.message, 300)),
                Some(format!("brainctl show {}", run.id)),
            ),
            State::Kept if run.goal == Goal::Land => (Some("landed, and was undone".into()), None),
            State::Kept | State::NeedsPerson => {
                (Some(format!("is on {}", run.branch())), Some(format!("brainctl land {}", run.id)))
            }
            _ => (run.resumes_at().map(|_| "waits out a limit or an outage".into()), None),
        },
    };
    QueuedTask {
        id: task.run.id.to_string(),
        task: task.run.title(),
        state,
        after: task.after().iter().map(RunId::to_string).collect(),
        waits_for,
        command,
        verified: runs::report::summary(run).verified,
        commit: run
            .landing
            .as_ref()
            .filter(|landing| landing.committed && run.pull_request.is_none())
            .map(|landing| landing.after.to_string()),
        pull_request: pull_request.map(Record::report),
        tokens: task.spent.tokens,
        cost_usd: task.spent.cost_usd,
    }
}

impl Task for QueueList {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<QueueReport> {
        report(app, &caller.room).await
    }
}

impl Task for QueueWait {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<QueueReport> {
        let look = async || {
            let report = report(app, &caller.room).await?;
            Ok(if report.settled { ControlFlow::Break(report) } else { ControlFlow::Continue(report) })
        };
        app.wait_for(runs::store::AT_REST, self.wait_seconds.unwrap_or(MAX_WAIT_SECONDS), look).await
    }
}

impl Task for QueuePause {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<QueueReport> {
        refuse_agent(&caller)?;
        let room = caller.room.clone();
        app.store.write(move |tx| store::set_paused(tx, &room, true)).await?;
        report(app, &caller.room).await
    }
}

impl Task for QueueResume {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<QueueReport> {
        refuse_agent(&caller)?;
        app.check_settings().await?;
        let queue = store::load(app, &caller.room).await?;
        let folders: BTreeSet<_> = queue
            .tasks
            .iter()
            .filter(|task| task.state() == State::Waiting)
            .map(|task| task.run.origin.folder.clone())
            .collect();
        let read =
            |folder: std::path::PathBuf| project::read(&folder, &app.paths).map(|options| (folder, options));
        let files: Vec<_> = folders.into_iter().map(read).collect::<Result<_>>()?;
        let room = caller.room.clone();
        let resumed = app.store.write(move |tx| {
            for mut run in store::tasks(tx, &room)?
                .tasks
                .into_iter()
                .filter(|task| task.state() == State::Waiting)
                .map(|task| task.run)
            {
                if let Some((_, from_files)) = files.iter().find(|(folder, _)| *folder == run.origin.folder) {
                    let given = run.given.clone().unwrap_or_default();
                    create::queued::configure(&mut run, given, from_files.clone())?;
                    runs::store::save(tx, &run)?;
                }
            }
            store::set_paused(tx, &room, false)
        });
        resumed.await?;
        report(app, &caller.room).await
    }
}

async fn find_task(app: &App, caller: &Caller, given: &str) -> Result<RunId> {
    refuse_agent(caller)?;
    let run = runs::find(app, &caller.room, given).await?;
    if run.queued.is_none() || run.room != caller.room {
        return Err(Error::invalid(format!("run {} is not a task of this project's queue", run.id))
            .hint("`brainctl queue list` shows those."));
    }
    Ok(run.id)
}

impl Task for QueueRemove {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<QueueReport> {
        refuse_agent(&caller)?;
        if self.unstarted {
            let turn = app.queue_locks.lock(caller.room.clone()).await;
            let (app, queue) = (app.clone(), store::load(app, &caller.room).await?);
            let removed = tokio::spawn(async move {
                let _turn = turn;
                for task in queue.tasks.iter().rev().filter(|task| task.run.is_unstarted()) {
                    if create::queued::cancel(&app, &task.run.id).await? || task.run.has_ended() {
                        unlist(&app, &task.run.id).await?;
                    }
                }
                Ok::<_, Error>(())
            });
            removed.await.context("remove the tasks")??;
        }
        if !self.unstarted || self.id.is_some() {
            let id = find_task(app, &caller, &self.id.unwrap_or_default()).await?;
            unlist(app, &id).await?;
            control::cancel(app, &id).await?;
            control::wait_for_end(app, &id, MAX_WAIT_SECONDS - 5.0).await?;
        }
        report(app, &caller.room).await
    }
}

async fn unlist(app: &App, id: &RunId) -> Result<()> {
    let id = id.clone();
    app.store.write(move |tx| store::unlist(tx, &id)).await
}

impl Task for QueueRelease {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<QueueReport> {
        let (id, room) = (find_task(app, &caller, &self.id).await?, caller.room.clone());
        let released = app.store.write(move |tx| {
            let (queue, mut run) = (store::tasks(tx, &room)?, runs::store::load(tx, &id)?);
            let schedule = queue.schedule();
            let is_held = |id: &RunId| matches!(schedule.get(id), Some(Next::Held(_)));
            if !is_held(&id) {
                return Err(
                    Error::conflict(format!("task {id} is not held")).hint("See `brainctl queue list`.")
                );
            }
            let holds_up = |parent: &RunId| {
                let pair = queue.find(parent).zip(queue.find(&id));
                is_held(parent) || pair.is_some_and(|(parent, task)| queue.held_by(parent, task).is_some())
            };
            // The agents still get the summaries of those that have landed.
            let has_landed =
                |parent: &RunId| queue.find(parent).is_some_and(|it| it.state() == State::Landed);
            let queued = run.queued.get_or_insert_default();
            queued.after.retain(|parent| has_landed(parent) || !holds_up(parent));
            queued.brought_over.extend(queued.after.iter().filter(|parent| holds_up(parent)).cloned());
            queued.held = None;
            runs::store::save(tx, &run)
        });
        released.await?;
        report(app, &caller.room).await
    }
}

impl Task for QueueFirst {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<QueueReport> {
        let (id, room) = (find_task(app, &caller, &self.id).await?, caller.room.clone());
        let moved = app.store.write(move |tx| {
            let queue = store::tasks(tx, &room)?;
            if queue.find(&id).is_none_or(|task| task.state() != State::Waiting) {
                return Err(Error::conflict(format!("task {id} no longer waits"))
                    .hint(format!("See `brainctl show {id}`.")));
            }
            let mut position = queue
                .tasks
                .iter()
                .filter_map(|task| task.run.queued.as_ref())
                .map(|queued| queued.position)
                .min()
                .unwrap_or(0);
            for task in with_ancestors_backwards(&queue, &id) {
                let mut run = task.run.clone();
                position -= 1;
                run.queued.get_or_insert_default().position = position;
                runs::store::save(tx, &run)?;
            }
            Ok(())
        });
        moved.await?;
        report(app, &caller.room).await
    }
}

impl Task for QueueMove {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<QueueReport> {
        let (id, room) = (find_task(app, &caller, &self.id).await?, caller.room.clone());
        let before = match &self.before {
            Some(before) => Some(find_task(app, &caller, before).await?),
            None => None,
        };
        let moved = app.store.write(move |tx| {
            let queue = store::tasks(tx, &room)?;
            let positions = queue.tasks.iter().filter_map(|task| Some(task.run.queued.as_ref()?.position));
            // Only its driver may save a task that has started, so the others get new places behind all.
            let first_free = positions.max().unwrap_or(0) + 1;
            for (position, task) in (first_free..).zip(reordered(&queue, &id, before.as_ref())?) {
                let mut run = task.run.clone();
                run.queued.get_or_insert_default().position = position;
                runs::store::save(tx, &run)?;
            }
            Ok(())
        });
        moved.await?;
        report(app, &caller.room).await
    }
}

/// The unstarted tasks in their new order.
fn reordered<'a>(queue: &'a Queue, id: &RunId, before: Option<&RunId>) -> Result<Vec<&'a QueueTask>> {
    let mut order: Vec<&QueueTask> = queue.tasks.iter().filter(|task| task.run.is_unstarted()).collect();
    let place = |id: &RunId| {
        order.iter().position(|task| task.run.id == *id && !task.run.has_ended()).ok_or_else(|| {
            Error::conflict(format!("task {id} no longer waits")).hint(format!("See `brainctl show {id}`."))
        })
    };
    let (from, to) = (place(id)?, before.map_or(Ok(order.len()), place)?);
    let task = order.remove(from);
    order.insert(to - usize::from(from < to), task);
    for (index, task) in order.iter().enumerate() {
        if let Some(parent) = order[index..].iter().find(|later| task.after().contains(&later.run.id)) {
            let (child, parent) = (&task.run.id, &parent.run.id);
            return Err(Error::conflict(format!(
                "task {child} depends on {parent}, so it must stay after it"
            ))
            .hint("Nothing was moved. Move the other task first."));
        }
    }
    Ok(order)
}

/// The task, and the unstarted ones before it that it depends on, the last first.
fn with_ancestors_backwards<'a>(queue: &'a Queue, id: &'a RunId) -> Vec<&'a QueueTask> {
    let (mut wanted, mut found) = (BTreeSet::from([id]), Vec::new());
    for task in queue.tasks.iter().rev() {
        if wanted.contains(&task.run.id) && task.run.is_unstarted() {
            wanted.extend(task.after());
            found.push(task);
        }
    }
    found
}
