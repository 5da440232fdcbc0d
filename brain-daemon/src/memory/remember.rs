//! The `remember` operation, which stores a note or a rule.

use super::store::{self, Note, Stored};
use super::{GENERAL, announce, briefing, kept, rules, staleness};
use crate::app::App;
use crate::handler::limits::{check_label, check_text, given};
use crate::handler::{Caller, Kind, Task, Write};
use crate::store::Tx;
use brain_proto::ops::{Remember, Remembered, Rule};
use brain_proto::{Error, Result};
use brain_support::blocking;
use brain_support::redact::mask_label;
use std::sync::Arc;

const RULE: &str = "rule";

impl Task for Remember {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<Remembered> {
        let room = staleness::may_name_files(&self.content).then(|| caller.room.to_string());
        let globs = self.path.clone().unwrap_or_default();
        let (project, cwd) = (caller.room.to_string(), caller.cwd.clone());
        let mut remembered = app.store.write(move |tx| Write::run(self, tx, &caller)).await?;
        if !globs.is_empty() {
            let check = move || rules::path_warnings(&project, &briefing::folder_of(&cwd, &project), &globs);
            remembered.warnings.extend(blocking(check).await?);
        }
        staleness::look_before_reply(app, room).await;
        Ok(remembered)
    }
}

impl Write for Remember {
    fn run(self, tx: &mut Tx, caller: &Caller) -> Result<Remembered> {
        check_label("key", &self.key)?;
        check_text("content", &self.content)?;
        let room = caller.room.as_str();
        let old = Stored::find(tx, room, &mask_label(&self.key), 0)?;
        let was_pinned = old.as_ref().and_then(|old| old.pinned.clone());
        let globs = self.path.as_deref().filter(|globs| !globs.is_empty());
        if self.pin == Some(true) || was_pinned.is_some() {
            check_may_change_rules(caller)?;
        }
        let pinned = match (self.pin.unwrap_or(was_pinned.is_some()), globs) {
            (false, Some(_)) => {
                return Err(
                    Error::invalid("`path` limits a rule, and this note is not one").hint("Add --pin.")
                );
            }
            (false, None) => None,
            (true, Some(globs)) => Some(rules::checked_globs(room, globs)?),
            (true, None) if self.pin.is_some() => Some(Vec::new()),
            (true, None) => was_pinned,
        };
        if let Some(paths) = pinned.clone() {
            let rule =
                Rule { key: self.key.clone(), content: self.content.clone(), paths, source: String::new() };
            rules::check_size(tx, room, &rule)?;
        }
        let category = given(&self.category).unwrap_or(if pinned.is_some() { RULE } else { GENERAL });
        check_label("category", category)?;
        let mut note = Note {
            room,
            key: &self.key,
            content: &self.content,
            category,
            author_id: &caller.id,
            author_name: &caller.name,
            updated_at: tx.now,
            pinned: pinned.as_deref(),
            ..Note::default()
        };
        let mut warnings = Vec::new();
        match old.as_ref().filter(|old| kept::is_needed(caller, old)) {
            // To repeat the user's text does not make it the agent's.
            Some(old) if old.content == self.content => {
                note = Note { author_id: &old.author_id, author_name: &old.author_name, ..note };
            }
            Some(old) => warnings.push(kept::keep(tx, old)?),
            None => {}
        }
        let id = store::put_note(tx, &note)?;
        announce(tx, room)?;
        Ok(Remembered { ok: true, id, pinned: pinned.is_some(), warnings })
    }
}

/// Rules reach later agents as the user's instructions, so an agent that works unattended may not
/// write or delete one.
pub fn check_may_change_rules(caller: &Caller) -> Result<()> {
    if caller.kind == Kind::Spawned {
        return Err(Error::forbidden("an agent of a run cannot change the user's rules")
            .hint("Save a plain note under another key, or suggest the rule to `user` by `dm`."));
    }
    Ok(())
}
