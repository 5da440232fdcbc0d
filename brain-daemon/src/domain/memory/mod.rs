//! Long-term memory: notes under a key, found by their words. Nothing here expires.

use super::limits::{self, check_label, check_text, given};
use super::{Caller, Write};
use crate::store::{Json, Tx, View};
use brain_proto::ops::{Category, Forget, Forgotten, Memory, Recall, Recalled, Remember, Remembered};
use brain_proto::{Result, Timestamp};
use std::collections::BTreeSet;

const MAX_QUERY_WORDS: usize = 256;

/// A note with its provenance.
pub struct Note<'a> {
    pub room: &'a str,
    pub key: &'a str,
    pub content: &'a str,
    pub category: &'a str,
    pub author_id: &'a str,
    pub author_name: &'a str,
    pub access_count: u32,
    pub updated_at: Timestamp,
}

/// Stores a note from another tool, unless a newer one has its key. Returns whether it was stored.
pub fn import_note(tx: &mut Tx, note: &Note) -> Result<bool> {
    let sql = "SELECT updated_at FROM memories WHERE room = ? AND key = ?";
    if tx.value::<Timestamp>(sql, (note.room, note.key))?.is_some_and(|stored| stored > note.updated_at) {
        return Ok(false);
    }
    store(tx, note).map(|_| true)
}

pub fn count_written_by(view: &View, agent_ids: &[String]) -> Result<usize> {
    let sql = "SELECT count(*) FROM memories WHERE created_by IN (SELECT value FROM json_each(?))";
    Ok(view.value::<u32>(sql, [Json(agent_ids)])?.unwrap_or(0) as usize)
}

/// Returns the note's id, which an overwrite keeps.
fn store(tx: &mut Tx, note: &Note) -> Result<String> {
    let new_id = uuid::Uuid::new_v4().to_string();
    let stored = tx.one(
        "INSERT INTO memories (id, room, key, category, created_by, created_by_name, access_count, updated_at, content)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT (room, key) DO UPDATE
         SET category = ?4, created_by = ?5, created_by_name = ?6, updated_at = ?8, content = ?9 RETURNING seq, id",
        (
            &new_id,
            note.room,
            note.key,
            note.category,
            note.author_id,
            note.author_name,
            note.access_count,
            note.updated_at,
            note.content,
        ),
        |row| <(i64, String)>::try_from(row),
    )?;
    let (seq, id) = stored.unwrap_or((0, new_id));
    tx.execute(
        "INSERT OR REPLACE INTO memory_words (rowid, key, content) VALUES (?, ?, ?)",
        (seq, words(note.key).join(" "), words(note.content).join(" ")),
    )?;
    Ok(id)
}

/// Runs of letters and digits. Chinese and Japanese have no spaces, so there each two neighbours are a word.
fn words(text: &str) -> Vec<String> {
    let is_unspaced = |c: &char| matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}');
    let mut words = Vec::new();
    for run in text.split(|c: char| !c.is_alphanumeric()) {
        let letters: Vec<char> = run.chars().collect();
        for piece in letters.chunk_by(|a, b| is_unspaced(a) == is_unspaced(b)) {
            let length = if is_unspaced(&piece[0]) { piece.len().min(2) } else { piece.len() };
            words.extend(piece.windows(length).map(String::from_iter));
        }
    }
    words
}

impl Write for Remember {
    fn run(self, tx: &mut Tx, caller: &Caller) -> Result<Remembered> {
        let category = given(&self.category).unwrap_or("general");
        check_label("key", &self.key)?;
        check_label("category", category)?;
        check_text("content", &self.content)?;
        let note = Note {
            room: &caller.room,
            key: &self.key,
            content: &self.content,
            category,
            author_id: &caller.id,
            author_name: &caller.name,
            access_count: 0,
            updated_at: tx.now,
        };
        Ok(Remembered { ok: true, id: store(tx, &note)? })
    }
}

impl Write for Recall {
    fn run(self, tx: &mut Tx, caller: &Caller) -> Result<Recalled> {
        let wanted: BTreeSet<String> = words(given(&self.query).unwrap_or_default()).into_iter().collect();
        let quoted: Vec<String> =
            wanted.iter().take(MAX_QUERY_WORDS).map(|word| format!("\"{word}\"")).collect();
        let (source, condition, order) = match given(&self.query) {
            None => ("memories m", "?1 = ''", "updated_at DESC"),
            Some(_) if quoted.is_empty() => ("memories m", "?1 <> ''", "updated_at"),
            Some(_) => (
                "memory_words CROSS JOIN memories m ON seq = memory_words.rowid",
                "memory_words MATCH ?1",
                "bm25(memory_words, 2.0, 1.0), updated_at DESC",
            ),
        };
        let memories = limits::page(
            tx,
            &format!(
                "SELECT id, m.key, m.content, category, access_count, created_by_name, updated_at FROM {source}
                 WHERE {condition} AND room = ?2 AND (?3 IS NULL OR category = ?3) ORDER BY {order} LIMIT ?4"
            ),
            (quoted.join(" OR "), &caller.room, given(&self.category), limits::rows(self.limit, 20)),
            record!(Memory { id, key, content, category, access_count, created_by, updated_at }),
            |memory| memory.content.len(),
        )?;
        for memory in &memories {
            let sql = "UPDATE memories SET access_count = access_count + 1 WHERE room = ? AND key = ?";
            tx.execute(sql, (&caller.room, &memory.key))?;
        }
        let sql = "SELECT category, count(*) FROM memories WHERE room = ? GROUP BY category ORDER BY 2 DESC LIMIT 50";
        let categories = tx.all(sql, [&caller.room], record!(Category { category, count }))?;
        Ok(Recalled { count: memories.len(), categories, memories })
    }
}

impl Write for Forget {
    fn run(self, tx: &mut Tx, caller: &Caller) -> Result<Forgotten> {
        let sql = "DELETE FROM memories WHERE room = ? AND key = ? RETURNING seq";
        let seq = tx.value::<i64>(sql, (&caller.room, &self.key))?;
        tx.execute("DELETE FROM memory_words WHERE rowid = ?", [seq.unwrap_or(0)])?;
        Ok(Forgotten { removed: seq.is_some(), key: self.key })
    }
}
