//! Compares what the two sides added anywhere in one list. Two additions about one thing become
//! one if they are equal or can be joined, and are otherwise a disagreement.

use super::Engine;
use super::align::unique;
use super::list::{Entry, List};
use super::output::Shifts;
use crate::rules::identity::Identity;
use crate::rules::mentions;
use crate::tree::{Item, Node, Style};
use crate::{BASE, OURS, THEIRS, other};
use std::collections::{HashMap, HashSet};

/// A word no longer than this, such as "and" or "the", may well be added twice.
const MAX_LINKING_WORD: usize = 3;

/// The positions among the entries, and the indices in their side, of the items that only it added.
fn added_by(side: usize, entries: &[Entry]) -> Vec<(usize, usize)> {
    let is_added =
        |entry: &Entry| !entry.is_disputed && entry.graft.is_none() && entry.versions().count() == 1;
    let added = entries.iter().enumerate().filter(|(_, entry)| is_added(entry));
    added.filter_map(|(position, entry)| Some((position, entry.at[side]?))).collect()
}

impl<'a> Engine<'a> {
    pub(super) fn compare_additions(&mut self, list: &List, entries: &mut Vec<Entry>, shifts: &Shifts<'a>) {
        if list.node.style == Style::Words {
            return self.compare_enumerations(list, entries);
        }
        self.join_additions(list, entries, shifts);
        omit_repeated_comments(list, entries);
        let claims = [OURS, THEIRS].map(|side| claims(list, side, entries));
        for (name, ours) in &claims[0] {
            let Some(theirs) = claims[1].get(name).filter(|theirs| *theirs != ours) else { continue };
            let are_both_edits = [ours, theirs].iter().all(|position| entries[**position].at[BASE].is_some());
            if !are_both_edits
                && !self.is_repeat(list, [&entries[*ours], &entries[*theirs]])
                && !self.are_temporaries(list, entries, [*ours, *theirs], name)
            {
                entries[*ours].is_disputed = true;
                entries[*theirs].is_disputed = true;
            }
        }
    }

    /// Whether two entries are one item of an ordered list, which each side's addition needs.
    fn is_repeat(&self, list: &List, entries: [&Entry; 2]) -> bool {
        let [ours, theirs] = entries.map(Entry::first);
        let identity = &list.identities[ours.0][ours.1];
        // A flag that is given twice has two values.
        let is_label = list.node.style == Style::Elements && !identity.is_loose && identity.hint.is_some();
        list.item(ours.0, ours.1).node.hash == list.item(theirs.0, theirs.1).node.hash
            && !self.is_member(list, ours.0, ours.1)
            && !identity.is_reassignment
            && !is_label
    }

    /// Disputes a word that both sides added to an enumeration, in different places.
    fn compare_enumerations(&self, list: &List, entries: &mut [Entry]) {
        let [ours, theirs] = [OURS, THEIRS].map(|side| -> HashMap<&str, usize> {
            let word = |index: usize| {
                list.views[side].items.get(index).map(|item| self.trees[side].text(&item.node))
            };
            let added = added_by(side, entries).into_iter();
            let listed = added.filter(|(_, index)| {
                word(index + 1) == Some(",") || index.checked_sub(1).and_then(word) == Some(",")
            });
            listed.filter_map(|(position, index)| Some((word(index)?, position))).collect()
        });
        for (word, position) in ours {
            if let Some(twin) = theirs.get(word).filter(|_| word.len() > MAX_LINKING_WORD) {
                entries[position].is_disputed = true;
                entries[*twin].is_disputed = true;
            }
        }
    }

    /// Makes one entry, at the earlier place, of each two additions that can be one.
    fn join_additions(&mut self, list: &List, entries: &mut Vec<Entry>, shifts: &Shifts<'a>) {
        let added = [OURS, THEIRS].map(|side| added_by(side, entries));
        let contents = [OURS, THEIRS].map(|side| -> HashMap<usize, u64> {
            let indices: HashSet<usize> = added[side - OURS].iter().map(|(_, index)| *index).collect();
            let is_single = |index: &&usize| {
                let is_whole_addition =
                    !indices.contains(&(**index + 1)) && !indices.contains(&index.wrapping_sub(1));
                self.is_member(list, side, **index)
                    || (is_whole_addition && list.identities[side][**index].is_loose)
            };
            indices
                .iter()
                .filter(is_single)
                .map(|index| (*index, list.item(side, *index).node.hash))
                .collect()
        });
        let content = |side: usize, index: usize| contents[side - OURS].get(&index).copied();
        // A file that imports each name of one module on a line of its own goes on doing so.
        let single_keys = [BASE, OURS, THEIRS].map(|side| list.single_keys(side));
        let key = |side: usize, index: usize| {
            let identity = &list.identities[side][index];
            identity.key.as_deref().filter(|key| identity.is_open && single_keys[side].contains_key(key))
        };
        let by_content = unique(
            added[1].iter().filter_map(|(position, index)| Some((*position, content(THEIRS, *index)?))),
        );
        let by_key =
            unique(added[1].iter().filter_map(|(position, index)| Some((*position, key(THEIRS, *index)?))));
        let mut joined = HashSet::new();
        let mut dropped = HashSet::new();
        for (position, ours) in added[0].iter().copied() {
            let equal = content(OURS, ours).and_then(|hash| by_content.get(&hash));
            let Some(twin) =
                equal.or_else(|| by_key.get(key(OURS, ours)?)).filter(|twin| !joined.contains(*twin))
            else {
                continue;
            };
            let entry = Entry::at([None, Some(ours), entries[*twin].at[THEIRS]]);
            if self.can_join(list, &entry, shifts) {
                entries[position.min(*twin)] = entry;
                joined.insert(*twin);
                dropped.insert(position.max(*twin));
            }
        }
        let mut positions = 0..;
        entries.retain(|_| positions.next().is_some_and(|position| !dropped.contains(&position)));
    }

    fn can_join(&mut self, list: &List, entry: &Entry, shifts: &Shifts<'a>) -> bool {
        let [ours, theirs] =
            [OURS, THEIRS].map(|side| entry.at[side].map(|index| &list.identities[side][index].names));
        // The outermost join is being tried already, and fails if this one does.
        if self.is_joining && ours == theirs && ours.is_some_and(|names| !names.is_empty()) {
            return true;
        }
        let mark = self.output.mark();
        self.write_entry(list, entry, "", shifts);
        self.output.rewind(mark).disputes == 0
    }

    /// Whether each side assigns to a local variable only to use it at once, as two tests do.
    fn are_temporaries(&self, list: &List, entries: &[Entry], positions: [usize; 2], name: &str) -> bool {
        let identity = |entry: &Entry| -> &Identity {
            let (side, index) = entry.first();
            &list.identities[side][index]
        };
        let uses = |entry: &&Entry| {
            let (side, index) = entry.first();
            let node = &list.item(side, index).node;
            self.fuel.burn(node.range.len());
            mentions(self.trees[side].text(node), name)
        };
        self.fuel.burn(entries.len());
        let is_variable = name.chars().all(|c| c.is_alphanumeric() || "_,()".contains(c));
        let is_temporary = |(side, position): (usize, usize)| {
            let mut own = entries[position + 1..]
                .iter()
                .take_while(|entry| entry.at[side].is_some() && entry.at[other(side)].is_none());
            let mut shared = entries[position + 1..].iter().filter(|entry| entry.versions().count() > 1);
            identity(&entries[position]).is_reassignment
                && own.any(|entry| uses(&entry))
                && shared.find(uses).is_none_or(|next| identity(next).key.as_deref() == Some(name))
        };
        is_variable && !self.fuel.is_empty() && [OURS, THEIRS].into_iter().zip(positions).all(is_temporary)
    }
}

/// Where both sides added an item between a comment and what it was above, both items have the comment.
fn omit_repeated_comments(list: &List, entries: &mut [Entry]) {
    let comment = |item: &Item| {
        item.above.as_ref().filter(|above| above.children().all(Node::is_comment)).map(|above| above.hash)
    };
    let single = list.views.each_ref().map(|view| {
        unique(view.items.iter().enumerate().filter_map(|(index, item)| Some((index, comment(item)?))))
    });
    let mut written = HashSet::new();
    for entry in entries.iter_mut().filter(|entry| !entry.is_disputed && entry.versions().count() == 1) {
        let (side, index) = entry.first();
        if let Some(hash) = comment(list.item(side, index))
            .filter(|hash| single.iter().all(|single| single.contains_key(hash)))
        {
            entry.omits_comment = !written.insert(hash);
        }
    }
}

/// The names to which a side gave a value, each with the position of the entry that does so.
fn claims<'l>(list: &'l List, side: usize, entries: &[Entry]) -> HashMap<&'l str, usize> {
    let hints = |version: usize| {
        let identities = list.identities[version].iter().enumerate();
        unique(identities.filter_map(|(index, identity)| Some((index, identity.hint.as_deref()?))))
    };
    let single_hints = hints(side);
    let mut claims = HashMap::new();
    for (position, entry) in entries.iter().enumerate().filter(|(_, entry)| !entry.is_disputed) {
        let Some(index) = entry.at[side] else { continue };
        let identity = &list.identities[side][index];
        let hint = identity.hint.as_deref().filter(|hint| single_hints.contains_key(hint));
        let names = identity.names.iter().chain(&identity.unique_values).map(String::as_str).chain(hint);
        match entry.at[BASE] {
            None if entry.at[other(side)].is_none() => claims.extend(names.map(|name| (name, position))),
            Some(old) if list.item(BASE, old).node.hash != list.item(side, index).node.hash => {
                let old = &list.identities[BASE][old];
                let old_names: HashSet<&str> =
                    old.names.iter().chain(&old.unique_values).chain(&old.hint).map(String::as_str).collect();
                let is_set = |name: &&str| identity.key.as_deref() == Some(name) || !old_names.contains(name);
                claims.extend(names.filter(is_set).map(|name| (name, position)));
            }
            _ => {}
        }
    }
    claims
}
