//! Stores the messages that `import claude` and `import codex` read, each once and in its place.

use super::announce;
use super::capture::{self, session_named};
use super::files::markdown::content_hash;
use super::models::distil_rules;
use super::store::Stored;
use crate::app::App;
use crate::handler::limits::{LABEL_BYTES, given};
use crate::handler::{Caller, Task};
use crate::store::{Tx, View};
use brain_proto::ops::{ImportTranscript, TranscriptImport};
use brain_proto::text::fingerprint;
use brain_proto::{Error, Result};
use brain_support::redact::{mask, mask_label};
use std::sync::Arc;

impl Task for ImportTranscript {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<TranscriptImport> {
        capture::check(&self.session_id, &self.messages)?;
        Error::check_size("forked_from", given(&self.forked_from).unwrap_or_default(), LABEL_BYTES)?;
        if self.messages.iter().any(|turn| given(&turn.id).is_none()) {
            return Err(Error::invalid("a message has no `id`").hint("Give each one, or use `capture`."));
        }
        app.store.write(move |tx| import(tx, &caller.room, &self)).await
    }
}

fn import(tx: &mut Tx, room: &str, request: &ImportTranscript) -> Result<TranscriptImport> {
    let name = mask_label(request.session_id.trim());
    let session = session_named(tx, room, &name)?;
    let parent = given(&request.forked_from).map(mask_label);
    let mut report = TranscriptImport { room: room.into(), ..TranscriptImport::default() };
    let mut last = i64::from(request.after.unwrap_or(0));
    let mut captured = captured_by_hooks(tx, session, last)?;
    let mut at = tx.now;
    for turn in &request.messages {
        let Some(content) = capture::own_words(turn) else { continue };
        at = turn.at.unwrap_or(at);
        let key = mask_label(given(&turn.id).unwrap_or_default());
        let hash = hash_of(&content);
        // This mark leaves out the conversation, since a fork by Claude Code keeps its parent's ids.
        let mut is_new = add_mark(tx, room, &format!("{key} {hash}"), session)?;
        // A fork by Codex keeps only the text. Both mark the parent's name, so either may come first.
        for name in [&name].into_iter().chain(&parent) {
            let mark = format!("said in {name} {hash}");
            is_new &= add_mark(tx, room, &mark, session)? || marked_by(tx, room, &mark)? == Some(session);
        }
        is_new &= marked_by(tx, room, &format!("deleted {hash}"))?.is_none();
        let known = match Stored::find(tx, room, &key, session)? {
            Some(stored) => Some(stored),
            None => match captured.iter().position(|(_, other)| *other == hash) {
                Some(index) => Stored::at(tx, captured.remove(index).0)?,
                None => None,
            },
        };
        if known.is_some() || !is_new {
            last = last.max(known.map_or(0, |stored| stored.position));
            report.already_present += 1;
            continue;
        }
        capture::store_turn(tx, room, session, &key, &content, turn, at)?;
        last = move_after(tx, room, session, &key, last)?;
        report.stored += 1;
    }
    if report.stored > 0 {
        // Otherwise one import would spend the model's allowance for weeks.
        distil_rules::mark_distilled(tx, room, &name)?;
        announce(tx, room)?;
    }
    Ok(TranscriptImport { position: last as u32, ..report })
}

/// Returns whether the mark is new.
fn add_mark(tx: &mut Tx, room: &str, mark: &str, session: i64) -> Result<bool> {
    let sql = "INSERT OR IGNORE INTO memory_imports VALUES (?, ?, ?)";
    Ok(tx.execute(sql, (room, fingerprint(mark), session))? > 0)
}

fn marked_by(view: &View, room: &str, mark: &str) -> Result<Option<i64>> {
    view.value("SELECT session FROM memory_imports WHERE room = ? AND mark = ?", (room, fingerprint(mark)))
}

/// Keeps every import from bringing back the text of a message that is being deleted or rewritten.
pub fn note_deletion(tx: &mut Tx, message: &Stored) -> Result<()> {
    add_mark(tx, &message.room, &format!("deleted {}", hash_of(&message.content)), message.session).map(drop)
}

/// An earlier version may have masked less, and stripped nothing.
fn hash_of(stored: &str) -> String {
    content_hash(&mask(&super::machine_text::strip(stored)))
}

/// The `seq` and hash of the messages after a position that have keys of Brain's making. Hooks are
/// not told a message's id, so only its text identifies it.
fn captured_by_hooks(view: &View, session: i64, after: i64) -> Result<Vec<(i64, String)>> {
    view.all(
        "SELECT seq, content FROM memories WHERE session = ? AND position > ? AND length(key) = ? ORDER BY position",
        (session, after, super::NEW_KEY_LENGTH as i64),
        |row| Ok((row.get(0)?, hash_of(row.get_ref(1)?.as_str()?))),
    )
}

/// Moves the conversation's newest message, which has this key, to just after a position. Returns
/// its position.
fn move_after(tx: &mut Tx, room: &str, session: i64, key: &str, after: i64) -> Result<i64> {
    let length: i64 = tx.value("SELECT length FROM memory_sessions WHERE id = ?", [session])?.unwrap_or(0);
    if after + 1 >= length {
        return Ok(length);
    }
    tx.execute(
        "UPDATE memories SET position = position + 1 WHERE session = ? AND position > ?",
        (session, after),
    )?;
    let sql = "UPDATE memories SET position = ? WHERE room = ? AND key = ? AND session = ?";
    tx.execute(sql, (after + 1, room, key, session))?;
    Ok(after + 1)
}

/// Lets one conversation, or all of a room's, be imported again.
pub fn clear(tx: &mut Tx, room: &str, session: Option<&str>) -> Result<()> {
    let sql = "DELETE FROM memory_imports WHERE room = ?1
               AND (?2 IS NULL OR session = (SELECT id FROM memory_sessions WHERE room = ?1 AND name = ?2))";
    tx.execute(sql, (room, session)).map(drop)
}
