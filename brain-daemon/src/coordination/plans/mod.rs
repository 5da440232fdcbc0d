//! Plans: graphs of tasks that agents share out among themselves.
//!
//! Unless an agent has reported a task's status, it is derived from the task's parents: skipped if
//! any of them failed or was skipped, ready if all are done, and pending otherwise.

mod graph;
#[cfg(test)]
mod tests;

use crate::agents::address;
use crate::handler::limits::{self, NOTE_BYTES, TEXT_BYTES, check_count, check_label, given};
use crate::handler::{Caller, Read, Wait, WaitAttempt, Write};
use crate::store::{Json, Tx, View};
use brain_proto::ops::{
    NewTask, NextTasks, Plan, PlanNext, PlanReport, PlanStatus, PlanSummary, PlanTask, PlanUpdate, Planned,
    Progress, ReadyTask, TaskStatus, TaskUpdated,
};
use brain_proto::text::{clip, count, list};
use brain_proto::{Error, Result};
use serde_json::json;

const MAX_TASKS: usize = 50_000;
const MAX_DEPENDENCIES: usize = 500_000;
const READY_SHOWN: u32 = 200;
const READY: &str =
    "SELECT id, name, description, agent_name FROM plan_tasks WHERE plan_id = ?1 AND status = 'ready'";
const PARENTS: &str = "FROM plan_edges JOIN plan_tasks ON id = parent_id WHERE task_id = ?";

/// Checks and stores a plan. `ids` are those of its tasks.
pub fn insert(tx: &mut Tx, room: &str, plan_id: &str, tasks: &[NewTask], ids: &[String]) -> Result<()> {
    if tasks.is_empty() {
        return Err(
            Error::invalid("the plan has no tasks").hint("Give `tasks`: [{name, description, depends_on}].")
        );
    }
    check_count("tasks", tasks.len(), MAX_TASKS)?;
    check_count("depends_on", tasks.iter().map(|task| task.depends_on.len()).sum(), MAX_DEPENDENCIES)?;
    for task in tasks {
        task.depends_on.iter().try_for_each(|parent| check_label("depends_on", parent))?;
        given(&task.agent_name).map_or(Ok(()), |name| check_label("agent_name", name))?;
        check_label("name", &task.name)?;
        Error::check_size("description", &task.description, TEXT_BYTES)?;
    }
    let parents = graph::parents(tasks)?;
    let sql = "INSERT INTO plans (id, room, created_at, updated_at) VALUES (?1, ?2, ?3, ?3)";
    tx.execute(sql, (plan_id, room, tx.now))?;
    for (position, ((task, id), parents)) in (0_u32..).zip(tasks.iter().zip(ids).zip(parents)) {
        let status = if parents.is_empty() { TaskStatus::Ready } else { TaskStatus::Pending };
        tx.execute(
            "INSERT INTO plan_tasks (id, plan_id, position, name, status, assignee, agent_name, description)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6, ?7)",
            (id, plan_id, position, task.name.trim(), status, given(&task.agent_name), &task.description),
        )?;
        for parent in parents {
            tx.execute("INSERT INTO plan_edges (task_id, parent_id) VALUES (?, ?)", (id, &ids[parent]))?;
        }
    }
    tx.emit(room, "plan.created", json!({ "plan_id": plan_id, "tasks": tasks.len() }))
}

/// Makes the tasks that an agent was working on available again.
pub(super) fn requeue(tx: &mut Tx, agent_id: &str) -> Result<()> {
    let sql = "SELECT id FROM plan_tasks WHERE agent_id = ? AND status = 'running'";
    for id in tx.column::<String>(sql, [agent_id])? {
        set_status(tx, &id, TaskStatus::Ready, None)?;
    }
    Ok(())
}

/// Sets a task's status and holder `(id, name)`, and updates its descendants. `Ready` and `Pending`
/// mean that the status is derived from the parents again. Returns the resulting status.
pub fn set_status(
    tx: &mut Tx,
    id: &str,
    status: TaskStatus,
    holder: Option<(&str, &str)>,
) -> Result<TaskStatus> {
    let reported = !matches!(status, TaskStatus::Ready | TaskStatus::Pending);
    let status = if reported { status } else { derived_status(tx, id, true)? };
    let plan_id: Option<String> = tx.value(
        "UPDATE plan_tasks SET status = ?2, reported = ?3, agent_id = iif(?3, coalesce(?4, agent_id), NULL),
         agent_name = iif(?3, coalesce(?5, agent_name), assignee) WHERE id = ?1 RETURNING plan_id",
        (id, status, reported, holder.map(|holder| holder.0), holder.map(|holder| holder.1)),
    )?;
    let mut changed = vec![(id.to_owned(), status)];
    while let Some((parent, parent_status)) = changed.pop() {
        let sql = "SELECT id, status FROM plan_edges JOIN plan_tasks ON id = task_id WHERE parent_id = ? AND NOT reported";
        for (child, old) in tx.all(sql, [&parent], |row| <(String, TaskStatus)>::try_from(row))? {
            let new = match parent_status {
                TaskStatus::Failed | TaskStatus::Skipped => TaskStatus::Skipped,
                _ => derived_status(tx, &child, old == TaskStatus::Skipped)?,
            };
            if new != old {
                tx.execute("UPDATE plan_tasks SET status = ? WHERE id = ?", (new, &child))?;
                changed.push((child, new));
            }
        }
    }
    let sql = "UPDATE plans SET updated_at = ? WHERE id = ? RETURNING room";
    if let Some(room) = tx.value::<String>(sql, (tx.now, &plan_id))? {
        tx.wake(topic(&room));
        tx.emit(&room, "plan.updated", json!({ "plan_id": plan_id, "task_id": id, "status": status }))?;
    }
    Ok(status)
}

/// The status derived from a task's parents. Looking for a failed parent scans all of them, so that
/// is done only if `may_be_skipped`.
fn derived_status(view: &View, id: &str, may_be_skipped: bool) -> Result<TaskStatus> {
    let any =
        |status: &str| view.value::<bool>(&format!("SELECT 1 {PARENTS} AND status {status} LIMIT 1"), [id]);
    Ok(if may_be_skipped && any("IN ('failed', 'skipped')")?.is_some() {
        TaskStatus::Skipped
    } else if any("<> 'done'")?.is_some() {
        TaskStatus::Pending
    } else {
        TaskStatus::Ready
    })
}

fn topic(room: &str) -> String {
    format!("plans:{room}")
}

fn check_plan(view: &View, room: &str, plan_id: &str) -> Result<()> {
    let found = view.value::<bool>("SELECT 1 FROM plans WHERE id = ? AND room = ?", (plan_id, room))?;
    found.map(drop).ok_or_else(|| {
        Error::not_found(format!("this room has no plan `{}`", clip(plan_id, 200)))
            .hint("`plan_status` without an id lists the plans.")
    })
}

fn ready_tasks(view: &View, plan_id: &str) -> Result<Vec<ReadyTask>> {
    let sql = format!("{READY} ORDER BY position LIMIT ?2");
    let read = record!(ReadyTask { id, name, description, agent_name });
    limits::page(view, &sql, (plan_id, READY_SHOWN), read, |task| task.description.len())
}

fn all_tasks(view: &View, plan_id: &str, whole: bool) -> Result<Vec<PlanTask>> {
    let sql = "SELECT id, name, status, agent_name, result, iif(?2, description, NULL),
               (SELECT json_group_array(parent_id) FROM plan_edges WHERE task_id = id) AS parents
               FROM plan_tasks WHERE plan_id = ?1 ORDER BY position";
    view.all(sql, (plan_id, whole), |row| {
        let Json(depends_on) = row.get("parents")?;
        let task = record!(PlanTask { id, name, status, agent_name, result, description; depends_on })(row)?;
        if whole {
            return Ok(task);
        }
        Ok(PlanTask { result: task.result.map(|result| clip(&result, 4 * NOTE_BYTES)), ..task })
    })
}

fn progress(view: &View, plan_id: &str) -> Result<Progress> {
    let mut progress = Progress::default();
    let sql = "SELECT status, count(*) FROM plan_tasks WHERE plan_id = ? GROUP BY status";
    for (status, count) in view.all(sql, [plan_id], |row| <(TaskStatus, u32)>::try_from(row))? {
        progress.total += count;
        *match status {
            TaskStatus::Pending => &mut progress.pending,
            TaskStatus::Ready => &mut progress.ready,
            TaskStatus::Running => &mut progress.running,
            TaskStatus::Done => &mut progress.done,
            TaskStatus::Failed => &mut progress.failed,
            TaskStatus::Skipped => &mut progress.skipped,
        } = count;
    }
    Ok(progress)
}

impl Write for Plan {
    fn run(self, tx: &mut Tx, caller: &Caller) -> Result<Planned> {
        let new_id = || uuid::Uuid::new_v4().to_string();
        let plan_id = new_id();
        let ids: Vec<_> = self.tasks.iter().map(|_| new_id()).collect();
        insert(tx, &caller.room, &plan_id, &self.tasks, &ids)?;
        Ok(Planned {
            total_tasks: ids.len(),
            ready_now: ready_tasks(tx, &plan_id)?,
            tasks: all_tasks(tx, &plan_id, false)?,
            message: format!("Planned {}. `plan_next` with `take` reserves one.", count(ids.len(), "task")),
            plan_id,
        })
    }
}

impl Wait for PlanNext {
    fn wait_seconds(&self) -> Option<f64> {
        self.wait_seconds
    }

    fn attempt(&self, tx: &mut Tx, caller: &Caller) -> Result<WaitAttempt<NextTasks>> {
        let plan_id = self.plan_id.trim();
        check_plan(tx, &caller.room, plan_id)?;
        let mut taken = None;
        let mut ready = Vec::new();
        if self.take {
            let sql = format!(
                "{READY} AND (assignee = ?2 OR assignee IS NULL) ORDER BY assignee IS NULL, position LIMIT 1"
            );
            let read = record!(ReadyTask { id, name, description; agent_name: Some(caller.name.clone()) });
            taken = tx.one(&sql, (plan_id, &caller.name), read)?;
        } else {
            ready = ready_tasks(tx, plan_id)?;
        }
        if let Some(task) = &taken {
            set_status(tx, &task.id, TaskStatus::Running, Some((&caller.id, &caller.name)))?;
        }
        let plan_progress = progress(tx, plan_id)?;
        let blocked =
            taken.is_none() && ready.is_empty() && plan_progress.pending + plan_progress.running > 0;
        Ok(WaitAttempt::blocked_if(
            blocked,
            topic(&caller.room),
            NextTasks { taken, ready_tasks: ready, plan_progress },
        ))
    }
}

struct TaskState {
    name: String,
    status: TaskStatus,
    agent_id: Option<String>,
    agent_name: Option<String>,
}

impl TaskState {
    /// Refuses to start a task that another agent holds, that is done, or whose parents are not
    /// done.
    fn check_start(&self, view: &View, update: &PlanUpdate, taker_id: &str) -> Result<()> {
        let name = &self.name;
        let holder = self.agent_name.as_deref().unwrap_or("another agent");
        let is_holder = self.agent_id.as_deref() == Some(taker_id)
            && given(&update.agent_name).is_none_or(|taker| taker == holder);
        match self.status {
            TaskStatus::Running if is_holder => return Ok(()),
            TaskStatus::Running => {
                return Err(Error::conflict(format!("task `{name}` is held by {holder}"))
                    .hint("Take another with `plan_next`."));
            }
            TaskStatus::Done => {
                return Err(Error::conflict(format!("task `{name}` was done by {holder}"))
                    .hint("To do it again, set it to `ready` first."));
            }
            _ => {}
        }
        let awaited: Vec<String> =
            view.column(&format!("SELECT name {PARENTS} AND status <> 'done'"), [update.task_id.trim()])?;
        if awaited.is_empty() {
            return Ok(());
        }
        Err(Error::conflict(format!("task `{name}` waits for: {}", list(awaited, 20)))
            .hint("`plan_next` lists what is ready."))
    }
}

impl Write for PlanUpdate {
    fn run(self, tx: &mut Tx, caller: &Caller) -> Result<TaskUpdated> {
        Error::check_size("result", self.result.as_deref().unwrap_or_default(), TEXT_BYTES)?;
        let id = self.task_id.trim();
        let sql =
            "SELECT name, status, agent_id, agent_name FROM plan_tasks task JOIN plans ON plans.id = plan_id
                   WHERE task.id = ? AND room = ?";
        let task =
            tx.one(sql, (id, &caller.room), record!(TaskState { name, status, agent_id, agent_name }))?;
        let task = task.ok_or_else(|| {
            Error::not_found(format!("this room has no task `{}`", clip(id, 200)))
                .hint("Give the task's id, not its name; `plan_status` lists them.")
        })?;
        let named = given(&self.agent_id).or(given(&self.agent_name));
        let known = named.map(|agent| address::find(tx, caller, agent)).transpose()?.flatten();
        let holder_id = known.as_ref().map_or(&caller.id, |agent| &agent.id);
        let holder_name =
            given(&self.agent_name).unwrap_or(known.as_ref().map_or(&caller.name, |agent| &agent.name));
        check_label("agent_name", holder_name)?;
        if self.status == TaskStatus::Running {
            task.check_start(tx, &self, holder_id)?;
        }
        // Reporting on another agent's task does not change its holder.
        let takes = self.status == TaskStatus::Running || named.is_some() || task.agent_name.is_none();
        let status = set_status(tx, id, self.status, takes.then_some((holder_id.as_str(), holder_name)))?;
        if self.result.is_some() || status != task.status {
            tx.execute("UPDATE plan_tasks SET result = ? WHERE id = ?", (&self.result, id))?;
        }
        Ok(TaskUpdated { ok: true, task_id: id.to_owned(), status, result: self.result })
    }
}

impl Read for PlanStatus {
    fn run(self, view: &View, caller: &Caller) -> Result<PlanReport> {
        if let Some(id) = given(&self.plan_id) {
            check_plan(view, &caller.room, id)?;
            return Ok(PlanReport::One {
                plan_id: id.into(),
                progress: progress(view, id)?,
                tasks: all_tasks(view, id, self.whole)?,
            });
        }
        let summary = |plan_id: String| {
            let Progress { total, done, failed, .. } = progress(view, &plan_id)?;
            Ok(PlanSummary { plan_id, task_count: total, done, failed })
        };
        let ids = view.column(
            "SELECT id FROM plans WHERE room = ? ORDER BY created_at DESC LIMIT ?",
            (&caller.room, if self.whole { 10_000 } else { 100 }),
        )?;
        Ok(PlanReport::All { plans: ids.into_iter().map(summary).collect::<Result<_>>()? })
    }
}
