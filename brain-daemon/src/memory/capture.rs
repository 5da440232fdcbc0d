//! The `capture` operation, which stores a conversation's messages in order. Repeating a request
//! id, or an unchanged message with the same id, stores nothing.

use super::store::{self, MessagePosition, Note, Stored, Touched};
use super::{CONVERSATION, announce, machine_text, new_key, paths, staleness};
use crate::app::App;
use crate::handler::limits::{LABEL_BYTES, TEXT_BYTES, check_count, check_label, given};
use crate::handler::{Caller, Task};
use crate::store::Tx;
use brain_proto::ops::{Capture, Captured, Turn};
use brain_proto::{Error, Result, Timestamp};
use brain_support::blocking;
use brain_support::redact::{mask, mask_label};
use std::borrow::Cow;
use std::sync::Arc;

const MAX_MESSAGES: usize = 10_000;
/// Of a turn's files, and of its identifiers, only this many are kept.
const MAX_TOUCHED: usize = 50;

impl Task for Capture {
    async fn run(mut self, app: &Arc<App>, caller: Caller) -> Result<Captured> {
        if self.messages.iter().any(|turn| turn.files.is_some()) {
            check(&self.session_id, &self.messages)?;
            let room = caller.room.to_string();
            self = blocking(move || Ok(with_files_from_root(self, &room))).await?;
        }
        let has_files = |turn: &Turn| turn.files.is_some() || staleness::may_name_files(&turn.content);
        let room = self.messages.last().is_some_and(has_files).then(|| caller.room.to_string());
        let captured = app.store.write(move |tx| capture(tx, &caller.room, &self)).await?;
        staleness::look_before_reply(app, room).await;
        Ok(captured)
    }
}

/// A turn may have edited its files in a worktree. Finding that out reads the disk, so it is done
/// before the write.
fn with_files_from_root(mut request: Capture, room: &str) -> Capture {
    for files in request.messages.iter_mut().filter_map(|turn| turn.files.as_mut()) {
        let short = files.iter().filter(|file| file.len() <= LABEL_BYTES).take(MAX_TOUCHED);
        *files = short.filter_map(|file| paths::in_any_checkout(room, file)).collect();
    }
    request
}

pub fn capture(tx: &mut Tx, room: &str, request: &Capture) -> Result<Captured> {
    check(&request.session_id, &request.messages)?;
    Error::check_size("request_id", given(&request.request_id).unwrap_or_default(), LABEL_BYTES)?;
    let session = session_named(tx, room, request.session_id.trim())?;
    if let Some(id) = given(&request.request_id)
        && tx.execute("INSERT OR IGNORE INTO memory_requests VALUES (?, ?)", (session, mask_label(id)))? == 0
    {
        return Ok(Captured { duplicate: true, ..Captured::default() });
    }
    let mut captured = Captured::default();
    let mut at = tx.now;
    for turn in &request.messages {
        let Some(content) = own_words(turn) else { continue };
        let key = given(&turn.id).map_or_else(new_key, |id| mask_label(id).into_owned());
        // A message without a timestamp inherits the previous message's.
        at = turn.at.unwrap_or(at);
        if Stored::find(tx, room, &key, session)?.is_none_or(|old| old.content != mask(&content)) {
            store_turn(tx, room, session, &key, &content, turn, at)?;
            captured.stored += 1;
        }
        captured.keys.push(key);
    }
    announce(tx, room)?;
    Ok(captured)
}

/// What is worth storing of a turn, if anything.
pub fn own_words(turn: &Turn) -> Option<Cow<'_, str>> {
    let is_prompt = turn.role.trim().eq_ignore_ascii_case("user");
    let content = if is_prompt { machine_text::strip(&turn.content) } else { turn.content.as_str().into() };
    (!content.trim().is_empty()).then_some(content)
}

pub fn store_turn(
    tx: &mut Tx,
    room: &str,
    session: i64,
    key: &str,
    content: &str,
    turn: &Turn,
    at: Timestamp,
) -> Result<()> {
    let role = mask_label(turn.role.trim()).to_lowercase();
    let is_plain = |name: &&String| name.len() <= LABEL_BYTES && mask(name) == name.as_str();
    let files = turn.files.iter().flatten().filter(is_plain).filter_map(|file| paths::within(room, file));
    let touched = Touched {
        files: files.take(MAX_TOUCHED).collect(),
        identifiers: turn.identifiers.iter().flatten().filter(is_plain).take(MAX_TOUCHED).cloned().collect(),
    };
    let note = Note {
        room,
        key,
        content,
        category: CONVERSATION,
        author_name: given(&turn.name).unwrap_or(&role),
        updated_at: at,
        touched: Some(&touched),
        ..Note::default()
    };
    store::put(tx, &note, MessagePosition { session, role: &role, file: None }).map(drop)
}

pub fn check(session_id: &str, messages: &[Turn]) -> Result<()> {
    check_label("session_id", session_id)?;
    check_count("messages", messages.len(), MAX_MESSAGES)?;
    for (index, turn) in messages.iter().enumerate() {
        let field = |name: &str| format!("messages[{index}].{name}");
        check_label(&field("role"), &turn.role)?;
        Error::check_size(&field("id"), given(&turn.id).unwrap_or_default(), LABEL_BYTES)?;
        Error::check_size(&field("name"), given(&turn.name).unwrap_or_default(), LABEL_BYTES)?;
        Error::check_size(&field("content"), &turn.content, TEXT_BYTES)?;
    }
    Ok(())
}

/// Returns the conversation's row id, creating the conversation if it is new.
pub fn session_named(tx: &mut Tx, room: &str, name: &str) -> Result<i64> {
    let name = &mask_label(name);
    match tx.value("SELECT id FROM memory_sessions WHERE room = ? AND name = ?", (room, name))? {
        Some(id) => Ok(id),
        None => tx.insert("INSERT INTO memory_sessions (room, name) VALUES (?, ?)", (room, name)),
    }
}
