//! Long-term memory: notes stored under a key, and conversations stored in order. Each room has its
//! own workspace, and nothing in it expires.

pub mod background;
pub mod briefing;
pub mod capture;
pub mod files;
mod given;
mod kept;
mod machine_text;
mod manage;
pub(crate) mod models;
mod paths;
pub mod problems;
pub mod recall;
pub mod reme;
mod remember;
mod rule_paths;
pub mod rules;
pub mod search;
pub(crate) mod staleness;
pub mod store;
#[cfg(test)]
mod tests;
mod transcripts;
pub mod workspace;

pub use capture::{capture, session_named};
pub use store::{Note, add_note, count_written_by, import_note};

use crate::handler::Caller;
use crate::handler::limits::given;
use crate::store::Tx;
use brain_proto::ops::Forget;
use brain_proto::text::list;
use brain_proto::{Error, Result};
use brain_support::redact::mask_label;

/// The store topic that is notified of every change to any room's memory.
pub const TOPIC: &str = "memory";

const GENERAL: &str = "general";
const CONVERSATION: &str = "conversation";
/// The category of a passage from a Markdown file that a user or ReMe wrote.
pub const DOCUMENT: &str = "document";
/// The category and the author of the note that a run leaves.
pub const RUN: &str = "run";
pub const BRAIN: &str = "brain";
const NEW_KEY_LENGTH: usize = 12;

/// Deletes the note with this key, or else the only message with it. Returns the id of its file,
/// and warnings for the caller.
pub fn forget(tx: &mut Tx, caller: &Caller, request: &Forget) -> Result<(Option<i64>, Vec<String>)> {
    let room = caller.room.as_str();
    // An earlier version stored keys unmasked.
    let found = tx.all(
        "SELECT seq, name FROM memories m LEFT JOIN memory_sessions s ON s.id = session
         WHERE m.room = ?1 AND key IN (?2, ?4) AND (?3 IS NULL OR name IN (?3, ?5)) ORDER BY session",
        (
            room,
            &request.key,
            given(&request.session_id),
            mask_label(&request.key),
            given(&request.session_id).map(mask_label),
        ),
        |row| <(i64, Option<String>)>::try_from(row),
    )?;
    match found.as_slice() {
        [] => Ok((None, Vec::new())),
        [(seq, _)] | [(seq, None), ..] => {
            let old = store::Stored::at(tx, *seq)?;
            if old.as_ref().is_some_and(|old| old.pinned.is_some()) {
                remember::check_may_change_rules(caller)?;
            }
            let users = old.filter(|old| kept::is_needed(caller, old));
            let warning = users.map(|old| kept::keep(tx, &old)).transpose()?;
            announce(tx, room)?;
            Ok((store::remove(tx, *seq)?, Vec::from_iter(warning)))
        }
        _ => {
            let sessions = list(found.iter().filter_map(|(_, name)| name.as_ref()), 5);
            Err(Error::conflict(format!("messages in several conversations have that key: {sessions}"))
                .hint("Choose one with `session_id`. Nothing was deleted."))
        }
    }
}

/// Deletes one batch of a room's memories, or of one conversation's. Returns each one's file id.
pub fn erase_some(tx: &mut Tx, room: &str, session: Option<&str>) -> Result<Vec<i64>> {
    let to_delete: Vec<i64> = match session {
        None => tx.column("SELECT seq FROM memories WHERE room = ? LIMIT 200", [room])?,
        Some(name) => tx.column(
            "SELECT seq FROM memory_sessions s JOIN memories ON session = s.id
             WHERE s.room = ? AND name IN (?, ?) LIMIT 200",
            (room, name, mask_label(name)),
        )?,
    };
    if to_delete.is_empty() {
        let session = session.map(mask_label);
        given::clear(tx, room, session.as_deref())?;
        transcripts::clear(tx, room, session.as_deref())?;
    }
    announce(tx, room)?;
    to_delete.into_iter().filter_map(|seq| store::remove(tx, seq).transpose()).collect()
}

pub fn announce(tx: &mut Tx, room: &str) -> Result<()> {
    tx.emit(room, "memory.changed", serde_json::json!({}))
}

fn new_key() -> String {
    uuid::Uuid::new_v4().simple().to_string()[..NEW_KEY_LENGTH].to_owned()
}
