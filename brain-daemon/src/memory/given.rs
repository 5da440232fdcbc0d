//! What a conversation already has in its context: what it said, and what was injected into it.
//! Neither is injected again until the context is compacted.

use super::briefing;
use super::files::markdown::content_hash;
use super::files::sync;
use super::rules::Work;
use super::store::Stored;
use crate::app::App;
use crate::handler::limits::{check_count, check_label};
use crate::handler::{Caller, Task};
use crate::store::{Tx, View};
use brain_proto::ops::{ConversationRoom, MemoryConversation};
use brain_proto::{Result, room};
use brain_support::blocking;
use brain_support::redact::mask_label;
use std::path::Path;
use std::sync::Arc;

/// Not every client reports a compaction, so a message this far back is taken to be lost.
const IN_CONTEXT: i64 = 200;
const MAX_FILES: usize = 1000;
const KEPT_SECONDS: f64 = 30.0 * 86_400.0;

/// The conversation that memories are injected into.
#[derive(Clone)]
pub struct Listener {
    pub session: String,
    /// Where it works, within the project. A move to another folder usually begins another piece of
    /// work, so what is relevant there is given once more.
    pub folder: String,
}

impl Listener {
    pub fn mark(&self, stored: &Stored) -> String {
        content_hash(&format!("{}\0{}", self.folder, stored.content))
    }
}

/// The default is a new conversation.
#[derive(Default)]
pub struct Audience {
    listener: Option<Listener>,
    /// Its row, and the position after which its messages are in context.
    own: Option<(i64, i64)>,
}

impl Audience {
    pub fn of(view: &View, room: &str, listener: Option<&Listener>) -> Result<Audience> {
        let sql = "SELECT id, max(compacted, length - ?) FROM memory_sessions WHERE room = ? AND name = ?";
        let name = listener.map(|listener| &listener.session);
        let own = view.one(sql, (IN_CONTEXT, room, name), |row| row.try_into())?;
        Ok(Audience { listener: listener.cloned(), own })
    }

    pub fn said(&self, stored: &Stored) -> bool {
        self.own.is_some_and(|(session, lost)| stored.session == session && stored.position > lost)
    }

    pub fn was_given(&self, view: &View, stored: &Stored) -> Result<bool> {
        let Some(listener) = &self.listener else { return Ok(false) };
        let sql = "SELECT 1 FROM memory_given WHERE room = ? AND session = ? AND mark = ?";
        Ok(view.value::<bool>(sql, (&stored.room, &listener.session, listener.mark(stored)))?.is_some())
    }
}

pub fn record(tx: &mut Tx, room: &str, session: &str, marks: &[String]) -> Result<()> {
    let now = tx.now;
    tx.execute("DELETE FROM memory_given WHERE at < ?", [now.plus_seconds(-KEPT_SECONDS)])?;
    let sql = "REPLACE INTO memory_given VALUES (?, ?, ?, ?)";
    marks.iter().try_for_each(|mark| tx.execute(sql, (room, session, mark, now)).map(drop))
}

/// Forgets what one conversation was given, or what all of a room's were.
pub fn clear(tx: &mut Tx, room: &str, session: Option<&str>) -> Result<()> {
    tx.execute("DELETE FROM memory_given WHERE room = ?1 AND coalesce(?2 = session, 1)", (room, session))
        .map(drop)
}

impl Task for MemoryConversation {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<ConversationRoom> {
        check_label("session_id", &self.session_id)?;
        let session = mask_label(self.session_id.trim()).into_owned();
        let room = room_of(app, &caller.room, &session).await?;
        if self.compacted != Some(true) {
            return Ok(ConversationRoom { room, rules: String::new() });
        }
        let files = self.files.unwrap_or_default();
        check_count("files", files.len(), MAX_FILES)?;
        let work = Work { files, folder: briefing::folder_of(&caller.cwd, &room), ..Work::default() };
        sync::catch_up(app).await;
        let (rules, _) = briefing::rules_for(app, &room, work, Some(session.clone())).await?;
        let own = room.clone();
        let reset = move |tx: &mut Tx| {
            let sql = "UPDATE memory_sessions SET compacted = length WHERE room = ? AND name = ?";
            tx.execute(sql, (&own, &session))?;
            clear(tx, &own, Some(&session))
        };
        briefing::beside_rules(app.store.write(reset).await, &rules)?;
        Ok(ConversationRoom { room, rules })
    }
}

/// The outermost room above `room` that holds this conversation, or else `room` itself.
async fn room_of(app: &App, room: &str, session: &str) -> Result<String> {
    let (own, session) = (room.to_owned(), session.to_owned());
    let above = blocking(move || {
        let folders = Path::new(&own).ancestors().skip(1).filter(|folder| folder.is_absolute());
        Ok(folders.map(|folder| room::normalise(&folder.to_string_lossy())).collect::<Vec<_>>())
    });
    let above = above.await?;
    let found = app.store.read(move |view| {
        for room in above.into_iter().rev() {
            let sql = "SELECT 1 FROM memory_sessions WHERE room = ? AND name = ?";
            if view.value::<bool>(sql, (&room, &session))?.is_some() {
                return Ok(Some(room));
            }
        }
        Ok(None)
    });
    Ok(found.await?.unwrap_or_else(|| room.to_owned()))
}
