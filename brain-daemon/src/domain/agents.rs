//! An agent's life: joining, reporting, and what is freed when it is gone.

use super::limits::NOTE_BYTES;
use super::{Caller, Write, claims, messages, plans};
use crate::store::{Cost, Tx, View};
use brain_proto::ops::{AgentStatus, Pulse, PulseStatus, Pulsed};
use brain_proto::text::clip;
use brain_proto::{Result, Timestamp};
use serde_json::json;

/// Silence for this long shows an agent as stale, and has no other effect.
pub const STALE_SECONDS: f64 = 60.0;

#[derive(Debug, Clone)]
pub struct Presence {
    pub status: AgentStatus,
    pub progress: Option<String>,
    pub last_seen: Timestamp,
    pub gone: bool,
}

pub fn insert(tx: &mut Tx, agent: &Caller, pid: Option<u32>) -> Result<()> {
    tx.execute(
        "INSERT OR IGNORE INTO agents (id, room, run, scope, name, kind, toolset, pid, cwd, created_at, last_seen)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?10)",
        (&agent.id, &agent.room, &agent.run, &agent.scope, &agent.name, agent.kind, agent.toolset, pid, agent.cwd.to_string_lossy(), tx.now),
    )?;
    tx.emit(&agent.room, "agent.joined", json!({ "id": agent.id, "name": agent.name }))
}

/// Records that a run's agent has a process again.
pub fn mark_started(tx: &mut Tx, id: &str) -> Result<()> {
    let sql = "UPDATE agents SET gone = 0, retired = 0, status = 'working', progress = NULL, last_seen = ? WHERE id = ?";
    tx.execute(sql, (tx.now, id))?;
    report(tx, id, "agent.status")
}

/// Records that an agent's process or shim has ended, and frees its claims and tasks.
pub fn mark_gone(tx: &mut Tx, id: &str, status: Option<AgentStatus>) -> Result<()> {
    tx.execute(
        "UPDATE agents SET gone = 1, pid = NULL,
         status = coalesce(?, iif(kind = 'outside' AND status = 'working', 'idle', status)) WHERE id = ?",
        (status, id),
    )?;
    claims::release_all(tx, id)?;
    plans::requeue(tx, id)?;
    report(tx, id, "agent.gone")
}

/// Sets what is shown of an agent. `None` keeps its progress note.
pub fn set_status(tx: &mut Tx, id: &str, status: AgentStatus, progress: Option<&str>) -> Result<()> {
    let progress = progress.map(|note| clip(note, NOTE_BYTES));
    let sql = "SELECT status, progress, run FROM agents WHERE id = ?";
    let before = tx.one(sql, [id], |row| <(AgentStatus, Option<String>, String)>::try_from(row))?;
    let Some((old_status, old_progress, run)) = before else { return Ok(()) };
    let progress = progress.or_else(|| old_progress.clone());
    if status == old_status && progress == old_progress {
        return Ok(());
    }
    tx.execute("UPDATE agents SET status = ?, progress = ? WHERE id = ?", (status, progress, id))?;
    // An outside agent's notes are routine; those of a run's agent are being watched.
    if status != old_status || !run.is_empty() { report(tx, id, "agent.status") } else { Ok(()) }
}

pub fn presence(view: &View, id: &str) -> Result<Option<Presence>> {
    let sql = "SELECT status, progress, last_seen, gone FROM agents WHERE id = ?";
    view.one(sql, [id], record!(Presence { status, progress, last_seen, gone }))
}

/// Records that a run has ended: its agents can no longer be resumed, and give up their bare names.
pub fn retire_run(tx: &mut Tx, run: &str) -> Result<()> {
    for id in tx.column::<String>("SELECT id FROM agents WHERE run = ? AND run <> '' AND NOT gone", [run])? {
        mark_gone(tx, &id, None)?;
    }
    tx.execute("UPDATE agents SET retired = 1 WHERE run = ? AND run <> ''", [run]).map(drop)
}

pub fn reopen_run(tx: &mut Tx, run: &str) -> Result<()> {
    tx.execute("UPDATE agents SET retired = 0 WHERE run = ? AND run <> ''", [run]).map(drop)
}

/// Tells a run's engine that one of its agents has news.
pub(super) fn wake_run(tx: &mut Tx, run: &str) {
    if !run.is_empty() {
        tx.wake(format!("run:{run}"));
    }
}

fn report(tx: &mut Tx, id: &str, kind: &str) -> Result<()> {
    let sql = "SELECT room, name, run, status FROM agents WHERE id = ?";
    let found = tx.one(sql, [id], |row| <(String, String, String, AgentStatus)>::try_from(row))?;
    let Some((room, name, run, status)) = found else { return Ok(()) };
    if kind == "agent.gone" {
        tx.wake(finished_topic(&room));
    }
    tx.emit(&room, kind, json!({ "id": id, "name": name, "run": run, "status": status }))
}

/// A shim has ended. An outside agent with no other shim is gone.
pub fn end_session(tx: &mut Tx, token: &str) -> Result<()> {
    let Some(id) = tx.value::<String>("DELETE FROM sessions WHERE token = ? RETURNING agent_id", [token])?
    else {
        return Ok(());
    };
    let sql = "SELECT 1 FROM agents WHERE id = ? AND kind = 'outside' AND NOT EXISTS (SELECT 1 FROM sessions WHERE agent_id = id)";
    if tx.value::<bool>(sql, [&id])?.is_some() {
        mark_gone(tx, &id, None)?;
    }
    Ok(())
}

pub fn session_tokens(view: &View) -> Result<Vec<String>> {
    view.column("SELECT token FROM sessions", [])
}

impl Write for Pulse {
    const COST: Cost = Cost::Brief;

    fn run(self, tx: &mut Tx, caller: &Caller) -> Result<Pulsed> {
        let status = match self.status {
            PulseStatus::Working => AgentStatus::Working,
            PulseStatus::Done => AgentStatus::Done,
            PulseStatus::Failed => AgentStatus::Failed,
        };
        let progress = self.progress.map(|note| clip(&note, NOTE_BYTES));
        set_status(tx, &caller.id, status, progress.as_deref())?;
        wake_run(tx, &caller.run);
        if status != AgentStatus::Working {
            tx.wake(finished_topic(&caller.room));
        }
        let pending_messages = messages::take_unread_page(tx, &caller.id)?;
        Ok(Pulsed { ok: true, status: self.status, progress, pending_messages })
    }
}

/// Woken when an agent of the room reports done or failed, or is gone.
pub fn finished_topic(room: &str) -> String {
    format!("finished:{room}")
}
