//! Agents: their names, their status, and what is freed when they are gone.

use super::identity::check_name;
use super::{Caller, Write};
use crate::store::{Tx, View};
use brain_proto::Result;
use brain_proto::ops::{AgentStatus, Register, Registered};
use serde_json::json;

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
    tx.execute(
        "UPDATE agents SET gone = 0, status = 'working', progress = NULL, last_seen = ? WHERE id = ?",
        (tx.now, id),
    )?;
    Ok(())
}

/// Records that an agent's process or shim has ended, and frees its claims and tasks.
pub fn mark_gone(tx: &mut Tx, id: &str, status: Option<AgentStatus>) -> Result<()> {
    tx.execute("UPDATE agents SET gone = 1, status = coalesce(?, status) WHERE id = ?", (status, id))?;
    Ok(())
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

impl Write for Register {
    fn run(self, tx: &mut Tx, caller: &Caller) -> Result<Registered> {
        check_name(&self.name)?;
        tx.execute("UPDATE agents SET name = ? WHERE id = ?", (&self.name, &caller.id))?;
        let room_label = brain_proto::room::label(&caller.room).to_owned();
        Ok(Registered {
            session_id: caller.id.clone(),
            name: self.name,
            room: caller.room.clone(),
            room_label,
        })
    }
}
