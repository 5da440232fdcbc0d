//! Decides which items a merged list has, and in what order.

use super::Engine;
use super::align::{Alignment, changes};
use super::list::{Entry, Graft, List, View, disputed};
use super::weave::Weaver;
use crate::rules::values;
use crate::tree::{Node, Style};
use crate::{BASE, OURS, THEIRS, other};
use std::collections::HashMap;
use std::ops::Range;

/// The items of each version between two that all three have.
pub type Chunk = [Range<usize>; 3];

/// A side's new items in place of some of the base's. Either may be none.
struct Edit {
    side: usize,
    old: Range<usize>,
    new: Range<usize>,
}

struct Planner<'p, 'n> {
    engine: &'p Engine<'p>,
    list: &'p List<'n>,
    weaver: Weaver<'p, 'n>,
    /// Indexed by side. The base's is empty.
    alignments: [Alignment; 3],
    /// For each side, the index in the base of each item that it moved.
    origins: [HashMap<usize, usize>; 3],
}

impl Engine<'_> {
    pub(super) fn plan<'n>(&self, list: &List<'n>) -> Vec<Entry<'n>> {
        let none = Alignment { kept: Vec::new(), moved: Vec::new() };
        let alignments = [none, self.align(list, OURS), self.align(list, THEIRS)];
        let origins = alignments.each_ref().map(|alignment| {
            alignment
                .moved
                .iter()
                .enumerate()
                .filter_map(|(origin, index)| Some(((*index)?, origin)))
                .collect()
        });
        let mut planner =
            Planner { engine: self, list, weaver: Weaver::new(self, list), alignments, origins };
        match planner.with_moves() {
            Some(entries) => entries,
            None => {
                // Read as a removal and an addition, a move cannot carry an edit out of the agent's sight.
                planner.alignments.iter_mut().for_each(|alignment| alignment.moved.fill(None));
                planner.origins = Default::default();
                planner.entries()
            }
        }
    }

    /// Plans a list that both sides added. Only members, definitions and the like are put together.
    pub(super) fn plan_without_base<'n>(&self, list: &List<'n>) -> Vec<Entry<'n>> {
        let whole = [BASE, OURS, THEIRS].map(|side| 0..list.len(side));
        let style = list.node.style;
        if style.is_positional() || matches!(style, Style::Fixed | Style::Chain) {
            if list.len(OURS) != list.len(THEIRS) {
                return disputed(&whole).collect();
            }
            return (0..list.len(OURS)).map(|index| Entry::at([None, Some(index), Some(index)])).collect();
        }
        let may_stand_with_others = |entry: &Entry| {
            let (side, index) = entry.first();
            let (node, identity) = (&list.item(side, index).node, &list.identities[side][index]);
            match style {
                _ if entry.versions().count() == 2 || node.is_comment() => true,
                Style::Elements => self.is_in_set,
                Style::Lines => {
                    identity.is_loose || matches!(list.node.kind, "docstring" | "paragraph" | "above")
                }
                _ => identity.is_loose,
            }
        };
        let runs = [OURS, THEIRS].map(|side| whole[side].clone().collect());
        let entries = Weaver::new(self, list).weave(&runs, None, style != Style::Elements);
        // One function with two sets of decorators, such as `cfg(unix)` and `cfg(windows)`, is two functions.
        let has_own_decorator = |entries: &[Entry], side: usize| {
            let mut own = entries
                .iter()
                .filter(|entry| entry.at[other(side)].is_none())
                .filter_map(|entry| entry.at[side]);
            list.node.kind == "above" && own.any(|index| !list.item(side, index).node.is_comment())
        };
        entries
            .filter(|entries| entries.iter().all(may_stand_with_others))
            .filter(|entries| !has_own_decorator(entries, OURS) || !has_own_decorator(entries, THEIRS))
            .unwrap_or_else(|| disputed(&whole).collect())
    }
}

impl<'n> Planner<'_, 'n> {
    fn entries(&self) -> Vec<Entry<'n>> {
        let [_, ours, theirs] = &self.alignments;
        let common = (0..self.list.len(BASE))
            .filter_map(|index| Some([index, ours.kept[index]?, theirs.kept[index]?]));
        let end = [BASE, OURS, THEIRS].map(|side| self.list.len(side));
        let mut entries = Vec::new();
        let mut from = [0; 3];
        for to in common.chain([end]) {
            let chunk = [BASE, OURS, THEIRS].map(|side| from[side]..to[side]);
            if to != from {
                entries.extend(self.chunk(&chunk).unwrap_or_else(|| disputed(&chunk).collect()));
            }
            if let Some(handover) = (to != end).then(|| self.engine.handover(self.list, to)).flatten() {
                entries.extend(handover);
                break;
            }
            if to != end {
                entries.push(Entry::at(to.map(Some)));
            }
            from = to.map(|index| index + 1);
        }
        entries
    }

    /// The entries, with each moved item joined to its other versions. `None` if there are both moves
    /// and disagreements.
    fn with_moves(&self) -> Option<Vec<Entry<'n>>> {
        let mut entries = self.entries();
        for entry in entries.iter_mut().filter(|entry| entry.at[BASE].is_none() && !entry.is_disputed) {
            let Some(origin) = entry.versions().find_map(|(side, index)| self.origins[side].get(&index))
            else {
                continue;
            };
            let mut at = [Some(*origin), None, None];
            for side in [OURS, THEIRS] {
                // Both sides moved it, to different places.
                if self.alignments[side].moved[*origin] != entry.at[side] {
                    return None;
                }
                at[side] = Some(entry.at[side].or(self.alignments[side].kept[*origin])?);
            }
            entry.at = at;
        }
        let has_moves = self.origins.iter().any(|origins| !origins.is_empty());
        (!has_moves || entries.iter().all(|entry| !entry.is_disputed)).then_some(entries)
    }

    fn chunk(&self, chunk: &Chunk) -> Option<Vec<Entry<'n>>> {
        let edits = [OURS, THEIRS].map(|side| -> Vec<Edit> {
            let changes = changes(&self.alignments[side].kept, chunk[BASE].clone(), chunk[side].clone());
            changes.into_iter().map(|[old, new]| Edit { side, old, new }).collect()
        });
        self.engine.fuel.burn(edits[0].len() * edits[1].len());
        let is_clear = !self.engine.fuel.is_empty()
            && edits.iter().flatten().all(|edit| self.removes_no_change(edit))
            && edits[0].iter().all(|ours| edits[1].iter().all(|theirs| self.are_compatible(ours, theirs)));
        if !is_clear {
            return edits.iter().flatten().find_map(|edit| self.wrapped(chunk, edit));
        }
        let is_one_edit = edits[0].iter().any(|ours| {
            edits[1]
                .iter()
                .any(|theirs| ours.old.start.max(theirs.old.start) < ours.old.end.min(theirs.old.end))
        });
        let mut edits: Vec<&Edit> = edits.iter().flatten().filter(|edit| !edit.new.is_empty()).collect();
        edits.sort_by_key(|edit| (edit.old.start, edit.old.end));
        let run =
            |side| edits.iter().filter(|edit| edit.side == side).flat_map(|edit| edit.new.clone()).collect();
        let is_interleaved = edits.windows(2).filter(|pair| pair[0].side != pair[1].side).count() > 1;
        let are_apart = |pair: &[&Edit]| pair[0].old.end <= pair[1].old.start && pair[0].old != pair[1].old;
        match edits.windows(2).find(|pair| pair[0].side != pair[1].side) {
            Some(pair) if !is_interleaved => self.weaver.weave(
                &[run(OURS), run(THEIRS)],
                are_apart(pair).then_some(pair[0].side),
                is_one_edit,
            ),
            Some(_) if !edits.windows(2).all(are_apart) => {
                self.weaver.weave(&[run(OURS), run(THEIRS)], None, is_one_edit)
            }
            _ => Some(
                edits
                    .iter()
                    .flat_map(|edit| edit.new.clone().map(|index| Entry::only(edit.side, index)))
                    .collect(),
            ),
        }
    }

    /// Whether the other side left alone every item that this edit removes.
    fn removes_no_change(&self, edit: &Edit) -> bool {
        let (own, other_side) = (&self.alignments[edit.side], other(edit.side));
        edit.old.clone().filter(|index| own.moved[*index].is_none()).all(|index| {
            let is_same =
                |kept| self.list.item(other_side, kept).hash() == self.list.item(BASE, index).hash();
            self.alignments[other_side].moved[index].is_none()
                && self.alignments[other_side].kept[index].is_none_or(is_same)
        })
    }

    fn are_compatible(&self, ours: &Edit, theirs: &Edit) -> bool {
        let style = self.list.node.style;
        let touch = ours.old.start <= theirs.old.end && theirs.old.start <= ours.old.end;
        let overlap = ours.old.start < theirs.old.end && theirs.old.start < ours.old.end;
        if !touch || (ours.old.is_empty() && theirs.old.is_empty()) {
            return true;
        }
        let hashes = |edit: &Edit| -> Vec<u64> {
            let added = edit.new.clone().filter(|index| !self.origins[edit.side].contains_key(index));
            added.map(|index| self.list.item(edit.side, index).node.hash).collect()
        };
        let is_loose = |side: usize, mut range: Range<usize>| {
            matches!(style, Style::Members | Style::Elements)
                || range.all(|index| {
                    self.list.identities[side][index].is_loose
                        || self.list.item(side, index).node.is_comment()
                })
        };
        let (our_items, their_items) = (hashes(ours), hashes(theirs));
        if style == Style::Words {
            // Neighbouring words depend on each other, as in "10 seconds".
            return our_items == their_items && ours.old == theirs.old;
        }
        if let Some((insertion, removal)) =
            [(ours, theirs), (theirs, ours)].into_iter().find(|(edit, _)| edit.old.is_empty())
        {
            let is_moved = |index: usize| self.alignments[removal.side].moved[index].is_some();
            let has_lost_its_place =
                overlap || (style == Style::Statements && removal.old.clone().any(is_moved));
            return !has_lost_its_place || is_loose(insertion.side, insertion.new.clone());
        }
        if !overlap {
            return true;
        }
        match (our_items.is_empty(), their_items.is_empty()) {
            (true, true) => true,
            (false, false) => {
                let old = &self.list.item(BASE, ours.old.start).node;
                let fills_placeholder = ours.old == theirs.old
                    && ours.old.len() == 1
                    && values::is_placeholder(self.engine.trees[BASE].text(old))
                    && matches!(style, Style::Definitions | Style::Lines)
                    && [ours, theirs].iter().all(|edit| is_loose(edit.side, edit.new.clone()));
                fills_placeholder
                    || is_within(&our_items, &their_items)
                    || is_within(&their_items, &our_items)
            }
            // One side removed what the other replaced, unless the new items are about something else.
            _ => [ours, theirs].iter().all(|edit| {
                edit.new.clone().all(|index| self.list.identities[edit.side][index].key.is_some())
                    && is_loose(edit.side, edit.new.clone())
            }),
        }
    }

    /// Plans a chunk in which `edit` put statements into a new block, and the other side changed them.
    fn wrapped(&self, chunk: &Chunk, edit: &Edit) -> Option<Vec<Entry<'n>>> {
        let (list, side, other_side) = (self.list, edit.side, other(edit.side));
        if !list.node.style.is_block() {
            return None;
        }
        let (wrapper, block, old): (usize, &Node, Range<usize>) =
            self.engine.new_block(list, side, &edit.old, &edit.new)?;
        let kept = &self.alignments[other_side].kept;
        let mut changed = kept[old.start]?..kept[old.end - 1]? + 1;
        // What now follows a former `return` is a part of what replaced it.
        if self.weaver.is_last(BASE, old.end - 1) && old.end == chunk[BASE].end {
            changed.end = chunk[other_side].end;
        }
        let mut ranges = [old, 0..0, 0..0];
        (ranges[side], ranges[other_side]) = (wrapper..wrapper + 1, changed);
        let mut views = [BASE, OURS, THEIRS]
            .map(|version| View::around(&list.views[version].items[ranges[version].clone()]));
        views[side] = View::of(block);

        let mut entries =
            self.chunk(&[BASE, OURS, THEIRS].map(|version| chunk[version].start..ranges[version].start))?;
        entries.push(Entry { graft: Some((block, Graft::Statements(views))), ..Entry::only(side, wrapper) });
        entries.extend(
            self.chunk(&[BASE, OURS, THEIRS].map(|version| ranges[version].end..chunk[version].end))?,
        );
        Some(entries)
    }
}

/// Whether `all` has every element of `part`, in the same order.
fn is_within(part: &[u64], all: &[u64]) -> bool {
    let mut all = all.iter();
    part.iter().all(|element| all.any(|candidate| candidate == element))
}
