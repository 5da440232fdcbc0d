//! Keeps the user's text when an agent of a run replaces or forgets it. The agent's call still takes
//! effect on the key, since programs rely on reading back what they wrote.

use super::store::{self, Note, Stored};
use super::{DOCUMENT, GENERAL};
use crate::agents::identity::{PERSON, person_id};
use crate::handler::{Caller, Kind};
use crate::store::Tx;
use brain_proto::{Error, Result};
use brain_support::pattern;

/// Whether an agent that works unattended is about to change what the user wrote.
pub fn is_needed(caller: &Caller, old: &Stored) -> bool {
    caller.kind == Kind::Spawned && (person_id(&old.room) == old.author_id || old.role == "user")
}

/// Copies `old` to a note under a free key. Returns what to tell the agent.
pub fn keep(tx: &mut Tx, old: &Stored) -> Result<String> {
    if pattern!(r"~kept(?:-\d+)?$").is_match(&old.key) {
        return Err(Error::forbidden("an agent of a run cannot change the kept copy of the user's text")
            .hint("Save a note under another key, or tell `user` by `dm` that it is out of date."));
    }
    let mut key = format!("{}~kept", old.key);
    let author_id = person_id(&old.room);
    for number in 2_u32.. {
        let taken = Stored::find(tx, &old.room, &key, 0)?;
        if taken.is_none_or(|taken| taken.content == old.content && author_id == taken.author_id) {
            break;
        }
        key = format!("{}~kept-{number}", old.key);
    }
    let is_note = old.session == 0 && old.category != DOCUMENT;
    let category = if is_note { &old.category } else { GENERAL };
    let copy = Note { key: &key, category, author_id: &author_id, author_name: PERSON, ..old.note() };
    store::put_note(tx, &copy)?;
    Ok(format!(
        "The user wrote `{}`, so their text is kept as `{key}` and is still recalled. \
         If it is wrong, tell `user` by `dm`.",
        old.key
    ))
}
