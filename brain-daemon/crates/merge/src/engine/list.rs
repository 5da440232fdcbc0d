//! The versions of one list, and the entries of which its merge is made.

use super::align::unique;
use super::output::Shifts;
use super::{Engine, Nodes};
use crate::rules::identity::Identity;
use crate::rules::{rows, sets};
use crate::tree::{Item, Node};
use crate::{BASE, OURS, THEIRS};
use std::collections::HashMap;
use std::ops::Range;

/// The longest list that is merged if both sides changed it. A diff cannot be stopped once it has begun.
const MAX_ITEMS: usize = 20_000;

/// Some items of one version, with the stretch of its text that they and their white space fill.
#[derive(Clone, Default)]
pub struct View<'n> {
    pub items: &'n [Item],
    pub range: Range<usize>,
}

impl<'n> View<'n> {
    pub fn of(node: &'n Node) -> View<'n> {
        View { items: &node.items, range: node.range.clone() }
    }

    /// A view that begins and ends with its items, of which there must be one at least.
    pub fn around(items: &'n [Item]) -> View<'n> {
        View { items, range: items[0].start()..items[items.len() - 1].end() }
    }

    /// The white space before the item at `index`, or after the last.
    pub fn gap(&self, index: usize) -> Range<usize> {
        let start = index.checked_sub(1).map_or(self.range.start, |before| self.items[before].end());
        start..self.items.get(index).map_or(self.range.end, Item::start)
    }
}

pub struct List<'n> {
    /// One version of the list, for its kind and style.
    pub node: &'n Node,
    /// The base's is empty if both sides added the list.
    pub views: [View<'n>; 3],
    pub identities: [Vec<Identity>; 3],
    pub has_base: bool,
    /// It is an array that is known to be a set.
    pub is_set: bool,
}

impl<'n> List<'n> {
    pub fn item(&self, side: usize, index: usize) -> &'n Item {
        &self.views[side].items[index]
    }

    /// The index of each key that only one item of a version has.
    pub fn single_keys(&self, side: usize) -> HashMap<&str, usize> {
        let identities = self.identities[side].iter().enumerate();
        unique(identities.filter_map(|(index, identity)| Some((index, identity.key.as_deref()?))))
    }

    pub fn len(&self, side: usize) -> usize {
        self.views[side].items.len()
    }
}

/// One item of the merged list.
#[derive(Clone, Default)]
pub struct Entry<'n> {
    /// Its index in each version that has it.
    pub at: [Option<usize>; 3],
    /// It is one version's side of a disagreement.
    pub is_disputed: bool,
    /// The comment above it is written above an earlier entry.
    pub omits_comment: bool,
    /// A node inside the item, and what is written in its place.
    pub graft: Option<(&'n Node, Graft<'n>)>,
}

#[derive(Clone)]
pub enum Graft<'n> {
    /// Statements that one side put into a new block, and that the other changed.
    Statements([View<'n>; 3]),
    Merged(Nodes<'n>),
    /// A node of this side.
    Copied(usize, &'n Node),
}

impl<'n> Entry<'n> {
    pub fn only(side: usize, index: usize) -> Entry<'n> {
        let mut entry = Entry::default();
        entry.at[side] = Some(index);
        entry
    }

    pub fn at(at: [Option<usize>; 3]) -> Entry<'n> {
        Entry { at, ..Entry::default() }
    }

    /// The versions that have it, the sides before the base.
    pub fn versions(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let at = self.at;
        [OURS, THEIRS, BASE].into_iter().filter_map(move |side| Some((side, at[side]?)))
    }

    pub fn first(&self) -> (usize, usize) {
        self.versions().next().expect("an entry is in some version")
    }
}

/// Every item in these ranges, as a disagreement.
pub fn disputed<'n>(ranges: &[Range<usize>; 3]) -> impl Iterator<Item = Entry<'n>> {
    let entry = |side, index| Entry { is_disputed: true, ..Entry::only(side, index) };
    [BASE, OURS, THEIRS]
        .into_iter()
        .flat_map(move |side| ranges[side].clone().map(move |index| entry(side, index)))
}

impl<'a> Engine<'a> {
    /// Whether an item is needed only once, and means the same apart from its neighbours.
    pub(super) fn is_member(&self, list: &List, side: usize, index: usize) -> bool {
        let identity = &list.identities[side][index];
        (identity.is_loose && (list.is_set || self.choices.assumes_sets))
            || sets::is_member(&self.trees[side], list.node, &list.item(side, index).node, identity)
    }

    pub(super) fn list<'n>(&mut self, node: &'n Node, views: [Option<View<'n>>; 3], shifts: &Shifts<'a>) {
        let has_base = views[BASE].is_some();
        let views = views.map(Option::unwrap_or_default);
        if views.iter().any(|view| view.items.len() > MAX_ITEMS) {
            return self.fuel.burn(usize::MAX);
        }
        let mut identities = [BASE, OURS, THEIRS].map(|side| {
            self.fuel.burn(20 * views[side].items.len());
            views[side].items.iter().map(|item| Identity::of(&self.trees[side], node, item)).collect()
        });
        let versions = views.each_ref().map(|view| view.items);
        rows::identify(self.trees, node, versions, &mut identities);
        let is_set = sets::is_set(self.trees, &self.keys, node, versions);
        let list = List { node, views, identities, has_base, is_set };
        let mut entries = if has_base { self.plan(&list) } else { self.plan_without_base(&list) };
        self.compare_additions(&list, &mut entries, shifts);
        self.output.disputes += entries.iter().filter(|entry| entry.is_disputed).count();
        entries.retain(|entry| !entry.is_disputed || entry.at[self.shown].is_some());
        for entry in entries.iter_mut().filter(|entry| entry.is_disputed) {
            entry.at = [BASE, OURS, THEIRS].map(|side| entry.at[side].filter(|_| side == self.shown));
        }
        self.write_list(&list, &entries, shifts);
    }
}
