//! Direct messages, including those that Brain itself sends.
//!
//! A message stays unread until it is delivered to its recipient, or reported to its sender as
//! undelivered.

use super::channels;
use crate::agents;
use crate::agents::address::{self, Address};
use crate::agents::identity::{PERSON, person_id};
use crate::handler::limits::{self, TEXT_BYTES, Window, check_text};
use crate::handler::{Caller, Read, Wait, WaitAttempt};
use crate::store::{Cost, Tx, View};
use brain_proto::ops::{Delivery, DirectMessage, Dm, DmSent, Dms, Inbox, Post};
use brain_proto::text::clip;
use brain_proto::{Error, Result};
use rusqlite::{Params, Row};
use serde_json::json;

/// The sender id and name of Brain's own messages.
pub const BRAIN: &str = "brain";
pub(super) const SELECT: &str =
    "SELECT id, from_id, from_name, to_id, to_name, content, state, created_at FROM direct_messages";
const UNREAD: &str = "INDEXED BY direct_messages_unread WHERE to_id = ? AND state = 'unread'";
const PULSE_ROWS: u32 = 50;

/// Sends an agent a message from Brain.
pub fn notify(tx: &mut Tx, to_agent_id: &str, text: &str) -> Result<()> {
    let to = match address::by_id(tx, to_agent_id)? {
        Some(agent) => agent,
        // The user has no row until their first write.
        None if to_agent_id.starts_with(PERSON) => Address { id: to_agent_id.into(), ..Address::person("") },
        None => return Ok(()),
    };
    send(tx, (BRAIN, BRAIN), &to, &clip(text, TEXT_BYTES)).map(drop)
}

/// Returns the message's id.
pub fn send_as_user(tx: &mut Tx, to_agent_id: &str, text: &str) -> Result<i64> {
    let to = address::by_id(tx, to_agent_id)?.ok_or_else(|| Error::internal("the agent is not enrolled"))?;
    send(tx, (&person_id(&to.room), PERSON), &to, text)
}

/// Marks a message as read, so that no tool delivers it. Returns false if one already has.
pub fn take(tx: &mut Tx, id: i64) -> Result<bool> {
    Ok(tx.execute("UPDATE direct_messages SET state = 'read' WHERE id = ? AND state <> 'read'", [id])? > 0)
}

/// Posts to a channel as Brain.
pub fn announce(tx: &mut Tx, room: &str, channel: &str, text: &str) -> Result<()> {
    let post = Post { content: clip(text, TEXT_BYTES), channel: Some(channel.into()), reply_to: None };
    channels::append(tx, room, (BRAIN, BRAIN), &post).map(drop)
}

/// Whether this agent has an unread message from the user or another agent.
pub fn has_unread_from_others(view: &View, agent_id: &str) -> Result<bool> {
    let sql = format!("SELECT 1 FROM direct_messages {UNREAD} AND from_id NOT IN (?, to_id) LIMIT 1");
    Ok(view.value::<bool>(&sql, (agent_id, BRAIN))?.is_some())
}

/// Every unread message, oldest first, now marked read.
pub fn take_unread(tx: &mut Tx, agent_id: &str) -> Result<Vec<DirectMessage>> {
    settle_unread(tx, agent_id, Delivery::Read)
}

/// As many unread messages as fit a reply, now marked read.
pub fn take_unread_page(tx: &mut Tx, agent_id: &str) -> Result<Vec<DirectMessage>> {
    let unread = page(tx, &format!("{SELECT} {UNREAD} ORDER BY id LIMIT {PULSE_ROWS}"), [agent_id])?;
    mark_read(tx, agent_id, &unread)?;
    Ok(unread)
}

/// Marks an agent's unread messages as undelivered, tells their senders, and returns the messages.
/// Those from Brain are dropped without notice.
pub fn bounce_unread(tx: &mut Tx, agent_id: &str) -> Result<Vec<DirectMessage>> {
    let mut bounced = settle_unread(tx, agent_id, Delivery::Undelivered)?;
    bounced.retain(|message| message.from_id != BRAIN && message.from_id != agent_id);
    for message in &bounced {
        let text = format!(
            "Your message {} to {} was not delivered: that agent has finished. It read: {}",
            message.id,
            message.to_name,
            clip(&message.content, 500)
        );
        notify(tx, &message.from_id, &text)?;
    }
    Ok(bounced)
}

fn settle_unread(tx: &mut Tx, agent_id: &str, state: Delivery) -> Result<Vec<DirectMessage>> {
    let unread = tx.all(&format!("{SELECT} {UNREAD} ORDER BY id"), [agent_id], message)?;
    tx.execute(
        "UPDATE direct_messages SET state = ? WHERE to_id = ? AND state = 'unread'",
        (state, agent_id),
    )?;
    Ok(unread)
}

fn mark_read(tx: &mut Tx, agent_id: &str, shown: &[DirectMessage]) -> Result<()> {
    for message in
        shown.iter().filter(|message| message.to_id == agent_id && message.state == Delivery::Unread)
    {
        tx.execute("UPDATE direct_messages SET state = 'read' WHERE id = ?", [message.id])?;
    }
    Ok(())
}

pub(super) fn message(row: &Row) -> rusqlite::Result<DirectMessage> {
    record!(DirectMessage { id, from_id, from_name, to_id, to_name, content, state, created_at })(row)
}

fn page(view: &View, sql: &str, params: impl Params) -> Result<Vec<DirectMessage>> {
    limits::page(view, sql, params, message, |message| message.content.len())
}

pub fn inbox_topic(agent_id: &str) -> String {
    format!("inbox:{agent_id}")
}

fn send(tx: &mut Tx, from: (&str, &str), to: &Address, content: &str) -> Result<i64> {
    let state = if to.retired { Delivery::Undelivered } else { Delivery::Unread };
    let id = tx.insert(
        "INSERT INTO direct_messages (room, from_id, from_name, to_id, to_name, state, created_at, content)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (&to.room, from.0, from.1, &to.id, &to.name, state, tx.now, content),
    )?;
    tx.wake(inbox_topic(&to.id));
    agents::wake_run(tx, &to.run);
    tx.emit(&to.room, "dm.sent", json!({ "id": id, "from": from.1, "to": to.name, "run": to.run }))?;
    Ok(id)
}

/// Sends a message from the caller, and also returns its recipient.
pub fn send_direct(tx: &mut Tx, caller: &Caller, dm: &Dm) -> Result<(DmSent, Address)> {
    check_text("content", &dm.content)?;
    let to = address::resolve(tx, caller, &dm.to)?;
    // Qualify the sender's name, since an agent in the recipient's run may have the same one.
    let from = match caller.run.is_empty() || to.run.is_empty() || caller.run == to.run {
        true => caller.name.clone(),
        false => format!("{}/{}", caller.run, caller.name),
    };
    let message_id = send(tx, (&caller.id, &from), &to, &dm.content)?;
    if to.name == PERSON {
        // The sender's run shows the message, and notifies the user.
        agents::wake_run(tx, &caller.run);
    }
    let reason = if to.retired {
        Some(format!("{} will not read it: run {} has ended.", to.name, to.run))
    } else {
        (to.gone && to.run.is_empty())
            .then(|| format!("{} has left; it will get this message if it returns.", to.name))
    };
    let state = Some(if to.retired { Delivery::Undelivered } else { Delivery::Unread });
    let (ok, to_name) = (!to.retired, to.name.clone());
    Ok((DmSent { ok, to: to.id.to_string(), message_id, delivered: ok, state, to_name, reason }, to))
}

impl Wait for Inbox {
    const COST: Cost = Cost::Brief;

    fn wait_seconds(&self) -> Option<f64> {
        self.wait_seconds
    }

    fn attempt(&self, tx: &mut Tx, caller: &Caller) -> Result<WaitAttempt<Vec<DirectMessage>>> {
        let topic = inbox_topic(&caller.id);
        if self.since_id.is_none() && self.wait_seconds.is_some_and(|seconds| seconds > 0.0) {
            let unread = take_unread_page(tx, &caller.id)?;
            return Ok(WaitAttempt::blocked_if(unread.is_empty(), topic, unread));
        }
        let window = Window::new(self.since_id, self.before_id, self.limit);
        let side = |column| format!("{SELECT} WHERE id > ?1 AND id < ?2 AND {column} = ?4");
        let sql =
            format!("{} UNION ALL {} AND to_id <> ?4 {}", side("to_id"), side("from_id"), window.order());
        let shown =
            window.oldest_first(page(tx, &sql, (window.after, window.before, window.rows, &caller.id))?);
        mark_read(tx, &caller.id, &shown)?;
        let sql = "SELECT 1 FROM direct_messages WHERE to_id = ? AND id > ? LIMIT 1";
        let received = tx.value::<bool>(sql, (&caller.id, window.after))?;
        Ok(WaitAttempt::blocked_if(received.is_none(), topic, shown))
    }
}

impl Read for Dms {
    fn run(self, view: &View, caller: &Caller) -> Result<Vec<DirectMessage>> {
        let window = Window::new(self.since_id, self.before_id, self.limit);
        let sql = format!("{SELECT} WHERE id > ?1 AND id < ?2 AND room = ?4 {}", window.order());
        Ok(window.oldest_first(page(view, &sql, (window.after, window.before, window.rows, &caller.room))?))
    }
}
