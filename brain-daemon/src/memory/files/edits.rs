//! Applies a user's edits of a memory file to the database.
//!
//! The file is compared with its baseline (what it held when last synced), not with the database.
//! So an edit never undoes what Brain stored or deleted in the meantime.

use super::markdown::{self, Entry, Page, edit_hash};
use super::pages::{self, File};
use crate::agents::identity::{PERSON, person_id};
use crate::memory::store::{self, MessagePosition, Note, Stored};
use crate::memory::{CONVERSATION, DOCUMENT, GENERAL, announce, new_key, session_named};
use crate::store::Tx;
use brain_proto::{Result, Timestamp};
use brain_support::redact::mask;
use std::collections::HashSet;

/// A file as it was found on disk.
pub struct Read {
    pub stamp: String,
    pub text: String,
    /// The timestamp for text that has none of its own.
    pub written_at: Timestamp,
}

pub fn deleted(tx: &mut Tx, room: &str, path: &str) -> Result<()> {
    let Some(file) = File::at(tx, room, path)? else { return Ok(()) };
    remove_missing(tx, &file, &Page::default())?;
    file.gone(tx)?;
    announce(tx, room)
}

pub fn changed(tx: &mut Tx, room: &str, path: &str, read: &Read) -> Result<()> {
    let mut page = Page::parse(&read.text);
    let file = match File::at(tx, room, path)? {
        Some(file) => file,
        None => {
            let name = if page.is_written_by_brain() { page.session.as_deref() } else { None };
            let session = name.map(|name| session_named(tx, room, name)).transpose()?;
            pages::create(tx, room, path, session.unwrap_or(0), page.is_written_by_brain())?
        }
    };
    if !file.own {
        page = as_document(path, &read.text);
    }
    remove_missing(tx, &file, &page)?;
    let baseline = file.baseline(tx)?;
    let mut keys = HashSet::new();
    let mut needs_rewrite = false;
    for entry in &mut page.entries {
        let stored = Stored::find(tx, room, &entry.key, file.session)?;
        let was = baseline.get(&entry.key).map(|(hash, _)| hash);
        let is_first = keys.insert(entry.key.clone());
        let hash = edit_hash(&entry.content, entry.pin.as_deref());
        if (is_first && was == Some(&hash)) || (!is_first && !file.own) {
            continue;
        }
        needs_rewrite |= mask(&entry.content) != entry.content;
        match stored {
            Some(stored) if is_first && stored.file == file.id => {
                if edit_hash(&stored.content, stored.pinned.as_deref()) != hash {
                    let note = Note {
                        content: &entry.content,
                        author_id: &person_id(room),
                        author_name: if file.session == 0 { PERSON } else { &stored.author_name },
                        pinned: entry.pin.as_deref(),
                        ..stored.note()
                    };
                    // Its key changes if an earlier version left a secret in it.
                    if mask(&stored.key) != stored.key {
                        store::remove(tx, stored.seq)?;
                    }
                    store::put(
                        tx,
                        &note,
                        MessagePosition { session: file.session, role: &stored.role, file: Some(file.id) },
                    )?;
                }
            }
            taken => {
                // New text, a copy of a memory that is elsewhere, or a key with a secret in it.
                if entry.key.is_empty() || taken.is_some() || (file.own && mask(&entry.key) != entry.key) {
                    entry.key = new_key();
                    needs_rewrite = true;
                }
                adopt(tx, &file, entry, read.written_at)?;
            }
        }
    }
    // After a database restore, the file's revision may be ahead of the database's.
    let revision = file.revision.max(page.revision.unwrap_or(0));
    let sql = "UPDATE memory_files SET written = written + ?1 - revision, revision = ?1 WHERE id = ?2 AND revision < ?1";
    tx.execute(sql, (revision, file.id))?;
    File { revision, ..file.clone() }.seen(tx, &read.stamp, &page.entries)?;
    if file.own && needs_rewrite {
        pages::touch(tx, file.id)?;
    }
    announce(tx, room)
}

fn as_document(path: &str, text: &str) -> Page {
    let passage = |(key, range): (String, std::ops::Range<usize>)| Entry {
        key,
        category: DOCUMENT.into(),
        content: text[range].trim().to_owned(),
        ..Entry::default()
    };
    Page { entries: markdown::passages(path, text).into_iter().map(passage).collect(), ..Page::default() }
}

/// Deletes the memories that the user removed from the file.
fn remove_missing(tx: &mut Tx, file: &File, page: &Page) -> Result<()> {
    let present: HashSet<&str> = page.entries.iter().map(|entry| entry.key.as_str()).collect();
    for (key, (hash, since)) in file.baseline(tx)?.iter().filter(|(key, _)| !present.contains(key.as_str())) {
        let Some(stored) =
            Stored::find(tx, &file.room, key, file.session)?.filter(|stored| stored.file == file.id)
        else {
            continue;
        };
        // The user saved an older copy that never contained this memory, so did not delete it.
        let was_unseen = page.revision.is_some_and(|revision| revision < *since);
        let has_changed = file.own && edit_hash(&stored.content, stored.pinned.as_deref()) != *hash;
        if was_unseen || has_changed {
            pages::touch(tx, file.id)?;
        } else {
            store::delete_rows(tx, &stored)?;
        }
    }
    Ok(())
}

fn adopt(tx: &mut Tx, file: &File, entry: &Entry, written_at: Timestamp) -> Result<()> {
    let or = |given: &'_ str, usual: &'static str| {
        if given.is_empty() { usual.to_owned() } else { given.to_owned() }
    };
    let note = Note {
        room: &file.room,
        key: &entry.key,
        content: &entry.content,
        category: &or(&entry.category, if file.session == 0 { GENERAL } else { CONVERSATION }),
        author_id: &person_id(&file.room),
        author_name: &or(&entry.by, PERSON),
        access_count: 0,
        updated_at: if entry.at == Timestamp::default() { written_at } else { entry.at },
        pinned: entry.pin.as_deref(),
        touched: Some(&entry.touched),
    };
    store::put(tx, &note, MessagePosition { session: file.session, role: &entry.role, file: Some(file.id) })
        .map(drop)
}
