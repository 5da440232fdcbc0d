//! Inserts and deletes memories. All such writes go through this file, which keeps the index, the
//! counts and the file records consistent, and redacts secrets first.

use super::files::pages;
use super::search::words::{self, Term, TermCounts};
use super::search::{index, layout, rank};
use super::{BRAIN, DOCUMENT, RUN, TOPIC, staleness, transcripts, workspace};
use crate::store::{Json, Tx, View};
use brain_proto::{Result, Timestamp};
use brain_support::redact::{mask, mask_label};
use serde::{Deserialize, Serialize};

/// A memory with its provenance.
#[derive(Clone, Copy, Default)]
pub struct Note<'a> {
    pub room: &'a str,
    pub key: &'a str,
    pub content: &'a str,
    pub category: &'a str,
    pub author_id: &'a str,
    pub author_name: &'a str,
    pub access_count: u32,
    pub updated_at: Timestamp,
    /// Set for a rule: the globs that it is limited to.
    pub pinned: Option<&'a [String]>,
    pub touched: Option<&'a Touched>,
}

/// What a turn edited. It is searched as part of the message.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Touched {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub identifiers: Vec<String>,
}

impl Touched {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.identifiers.is_empty()
    }
}

/// The conversation and file that a memory belongs to. The default is for a note.
#[derive(Clone, Copy, Default)]
pub struct MessagePosition<'a> {
    pub session: i64,
    pub role: &'a str,
    /// Set if the memory was read from this file.
    pub file: Option<i64>,
}

pub struct Stored {
    pub seq: i64,
    pub id: String,
    pub room: String,
    pub key: String,
    pub session: i64,
    pub position: i64,
    pub file: i64,
    pub category: String,
    pub role: String,
    pub author_id: String,
    pub author_name: String,
    pub access_count: u32,
    pub updated_at: Timestamp,
    pub content: String,
    pub pinned: Option<Vec<String>>,
    pub touched: Touched,
}

impl Stored {
    pub fn at(view: &View, seq: i64) -> Result<Option<Stored>> {
        view.one(
            "SELECT seq, id, room, key, session, position, file, category, role, created_by, created_by_name,
                    access_count, updated_at, content, pinned, touched FROM memories WHERE seq = ?",
            [seq],
            |row| {
                let pinned = row.get::<_, Option<Json<_>>>(14)?.map(|Json(globs)| globs);
                let touched =
                    row.get::<_, Option<Json<_>>>(15)?.map(|Json(touched)| touched).unwrap_or_default();
                record!(Stored {
                    seq, id, room, key, session, position, file, category, role, author_id, author_name,
                    access_count, updated_at, content; pinned, touched
                })(row)
            },
        )
    }

    pub fn find(view: &View, room: &str, key: &str, session: i64) -> Result<Option<Stored>> {
        let sql = "SELECT seq FROM memories WHERE room = ? AND key = ? AND session = ?";
        view.value(sql, (room, key, session))?.map_or(Ok(None), |seq| Stored::at(view, seq))
    }

    pub fn note(&self) -> Note<'_> {
        Note {
            room: &self.room,
            key: &self.key,
            content: &self.content,
            category: &self.category,
            author_id: &self.author_id,
            author_name: &self.author_name,
            access_count: self.access_count,
            updated_at: self.updated_at,
            pinned: self.pinned.as_deref(),
            touched: Some(&self.touched),
        }
    }
}

/// Stores a note from another tool, unless a rule or a newer note has its key. Returns whether it was stored.
pub fn import_note(tx: &mut Tx, note: &Note) -> Result<bool> {
    let old = Stored::find(tx, note.room, &mask_label(note.key), 0)?;
    if old.is_some_and(|old| old.updated_at > note.updated_at || old.pinned.is_some()) {
        return Ok(false);
    }
    put_note(tx, note).map(|_| true)
}

/// Stores a note unless its key is taken. Returns whether it was stored.
pub fn add_note(tx: &mut Tx, note: &Note) -> Result<bool> {
    match Stored::find(tx, note.room, &mask_label(note.key), 0)? {
        Some(_) => Ok(false),
        None => put_note(tx, note).map(|_| true),
    }
}

pub fn count_written_by(view: &View, agent_ids: &[String]) -> Result<usize> {
    let sql =
        "SELECT count(*) FROM memories WHERE +session = 0 AND created_by IN (SELECT value FROM json_each(?))";
    Ok(view.value::<u32>(sql, [Json(agent_ids)])?.unwrap_or(0) as usize)
}

pub fn put_note(tx: &mut Tx, note: &Note) -> Result<String> {
    put(tx, note, MessagePosition::default())
}

/// Stores a memory, replacing any with the same key. Returns its id, which a replacement keeps.
pub fn put(tx: &mut Tx, note: &Note, place: MessagePosition) -> Result<String> {
    let content = mask(note.content);
    let [key, category, author_name] = [note.key, note.category, note.author_name].map(mask_label);
    let note =
        &Note { content: &content, key: &key, category: &category, author_name: &author_name, ..*note };
    let touched = note.touched.filter(|touched| !touched.is_empty());
    let old = Stored::find(tx, note.room, note.key, place.session)?;
    if let Some(old) = &old {
        delete_rows(tx, old)?;
        if place.file != Some(old.file) {
            pages::touch(tx, old.file)?;
        }
    }
    let file = match place.file {
        Some(file) => file,
        None => pages::assign(
            tx,
            note.room,
            note.updated_at,
            note.content.len(),
            place.session,
            old.as_ref().map(|old| old.file),
        )?,
    };
    let position = match &old {
        Some(old) => old.position,
        None if place.session == 0 => 0,
        None => {
            tx.execute("UPDATE memory_sessions SET length = length + 1 WHERE id = ?", [place.session])?;
            tx.value("SELECT length FROM memory_sessions WHERE id = ?", [place.session])?.unwrap_or(0)
        }
    };
    let term_counts = term_counts(note, place.session);
    let new_words = count_new_words(tx, note.room, &term_counts)?;
    let seq = workspace::allocate_slot(tx, note.room, term_counts.length)?;
    let (id, uses) = old.map_or_else(
        || (uuid::Uuid::new_v4().to_string(), note.access_count),
        |old| (old.id, old.access_count),
    );
    tx.execute(
        "INSERT INTO memories (seq, id, room, key, session, position, file, category, role, created_by,
             created_by_name, traits, access_count, updated_at, content, pinned, touched)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        rusqlite::params![
            seq,
            id,
            note.room,
            note.key,
            place.session,
            position,
            file,
            note.category,
            place.role,
            note.author_id,
            note.author_name,
            rank::traits(note.content, &term_counts, new_words),
            uses,
            note.updated_at,
            note.content,
            note.pinned.map(Json),
            touched.map(Json)
        ],
    )?;
    tx.execute(
        "INSERT INTO memory_categories VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET count = count + 1",
        (note.room, note.category),
    )?;
    index::add(tx, seq, &term_counts)?;
    layout::add(tx, seq, kind_of(note, place.session), place.session, position, note.content.len())?;
    staleness::enqueue(tx, seq, note.content, touched.map_or(&[], |touched| &touched.files))?;
    tx.wake(TOPIC);
    Ok(id)
}

/// Deletes a memory. Returns the id of its file, which still has to be rewritten.
pub fn remove(tx: &mut Tx, seq: i64) -> Result<Option<i64>> {
    let Some(stored) = Stored::at(tx, seq)? else { return Ok(None) };
    delete_rows(tx, &stored)?;
    pages::touch(tx, stored.file)?;
    Ok(Some(stored.file))
}

/// Deletes a memory without marking its file for rewriting.
pub fn delete_rows(tx: &mut Tx, stored: &Stored) -> Result<()> {
    let term_counts = term_counts(&stored.note(), stored.session);
    index::remove(tx, stored.seq, &term_counts)?;
    tx.execute("DELETE FROM memories WHERE seq = ?", [stored.seq])?;
    layout::remove(tx, stored.seq)?;
    if stored.session != 0 {
        transcripts::note_deletion(tx, stored)?;
    }
    tx.execute("DELETE FROM memory_subjects WHERE seq = ?", [stored.seq])?;
    tx.execute("DELETE FROM memory_vectors WHERE seq = ?", [stored.seq])?;
    let sql = "UPDATE memory_spaces SET memories = memories - 1, words = words - ? WHERE room = ?";
    tx.execute(sql, (term_counts.length, &stored.room))?;
    let category = (&stored.room, &stored.category);
    tx.execute("UPDATE memory_categories SET count = count - 1 WHERE room = ? AND category = ?", category)?;
    tx.execute("DELETE FROM memory_categories WHERE room = ? AND category = ? AND count <= 0", category)?;
    tx.wake(TOPIC);
    Ok(())
}

/// How many of its terms, other than common words, occur in no other memory of the room.
fn count_new_words(view: &View, room: &str, term_counts: &TermCounts) -> Result<u8> {
    let Some(workspace) = workspace::Workspace::find(view, room)? else { return Ok(0) };
    let terms: Vec<Term> =
        term_counts.counts.keys().copied().filter(|term| !words::is_everyday(*term)).collect();
    let reader = index::Reader::new(view, &workspace, terms.clone())?;
    let is_new = |term: &&Term| reader.count(**term).is_ok_and(|count| count == 0);
    Ok(terms.iter().filter(is_new).take(rank::MAX_NEW_WORDS).count() as u8)
}

fn kind_of(note: &Note, session: i64) -> layout::Kind {
    match (session, note.category, note.author_id) {
        (0, RUN, BRAIN) => layout::Kind::RunNote,
        (0, _, _) => layout::Kind::Note,
        _ => layout::Kind::Message,
    }
}

pub fn term_counts(note: &Note, session: i64) -> TermCounts {
    let mut term_counts = TermCounts::default();
    term_counts.add(note.content);
    if let Some(touched) = note.touched {
        touched.files.iter().chain(&touched.identifiers).for_each(|name| term_counts.add(name));
    }
    if session != 0 {
        term_counts.counts.extend(
            words::name_words(note.author_name).into_iter().map(|word| (words::speaker_term(word), 1)),
        );
    } else if note.category == DOCUMENT {
        // A document's file name describes all of its passages, so index it with each.
        let name = note.key.rsplit('/').next().unwrap_or_default();
        term_counts.add(name.split_once(".md#").map_or(name, |(name, _)| name));
    } else {
        // A key is a title, so it counts double.
        (0..2).for_each(|_| term_counts.add(note.key));
    }
    term_counts.counts.insert(words::category_term(note.category), 1);
    term_counts
}
