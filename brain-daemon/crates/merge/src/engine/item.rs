//! Writes one item of a merged list, with the comments and decorators that belong to it.

use super::list::{Entry, Graft, List};
use super::output::Shifts;
use super::{Engine, Nodes};
use crate::rules::values;
use crate::tree::{Item, Node, Style};
use crate::{BASE, OURS, THEIRS, pick};

impl<'a> Engine<'a> {
    pub(super) fn write_entry(&mut self, list: &List, entry: &Entry, separator: &str, shifts: &Shifts<'a>) {
        let items = [BASE, OURS, THEIRS].map(|side| entry.at[side].map(|index| list.item(side, index)));
        let (side, index) = entry.first();
        let item = list.item(side, index);
        if let [base, Some(ours), Some(theirs)] = items {
            let outer = (self.is_joining, self.is_in_set);
            if base.is_none() {
                self.is_joining = true;
                let is_set = list.identities[side][index].key.as_deref().map(values::is_set);
                self.is_in_set = match list.node.style {
                    Style::Fixed => self.is_in_set || (list.has_base && item.node.kind == "block_sequence"),
                    _ => is_set.unwrap_or(self.is_in_set),
                };
            }
            let depth = self.keys.len();
            if list.node.style != Style::Fixed {
                self.keys.push(list.identities[side][index].key.clone().unwrap_or_default());
            }
            self.write_above(base, [ours, theirs], shifts);
            self.node(
                Nodes { base: base.map(|base| &base.node), ours: &ours.node, theirs: &theirs.node },
                shifts,
            );
            self.output.text += separator;
            self.write_remark(items, shifts);
            (self.is_joining, self.is_in_set) = outer;
            self.keys.truncate(depth);
            return;
        }
        let shift = if self.output.is_at_line_start() {
            self.shift_here(side, item.start())
        } else {
            shifts[side].clone()
        };
        if !entry.omits_comment {
            self.copy(side, item.start()..item.node.range.start, &shift);
        }
        match &entry.graft {
            Some((inner, graft)) => {
                let start = self.output.text.len();
                self.graft(side, &item.node, inner, shifts, |engine| engine.write_graft(inner, graft));
                self.record(&item.node, start);
            }
            None => self.copy_node(side, &item.node, shifts),
        }
        self.output.text += separator;
        self.copy(side, item.code_end()..item.end(), &shift);
    }

    fn write_graft(&mut self, inner: &Node, graft: &Graft) {
        match graft {
            Graft::Statements(views) => {
                let shifts = [BASE, OURS, THEIRS].map(|side| self.shift_here(side, views[side].range.start));
                self.list(inner, views.clone().map(Some), &shifts);
            }
            Graft::Merged(nodes) => self.node_here(*nodes),
            Graft::Copied(side, node) => {
                let shift = self.shift_here(*side, node.range.start);
                self.copy(*side, node.range.clone(), &shift);
            }
        }
    }

    fn write_above(&mut self, base: Option<&Item>, [ours, theirs]: [&Item; 2], shifts: &Shifts<'a>) {
        let Some((side, item, above)) = [(OURS, ours), (THEIRS, theirs)]
            .into_iter()
            .find_map(|(side, item)| Some((side, item, item.above.as_deref()?)))
        else {
            return;
        };
        let none = [base.unwrap_or(ours), ours, theirs].map(|item| Node {
            items: Vec::new(),
            range: item.start()..item.start(),
            hash: 0,
            ..*above
        });
        let nodes = Nodes {
            base: base.map(|base| base.above.as_deref().unwrap_or(&none[BASE])),
            ours: ours.above.as_deref().unwrap_or(&none[OURS]),
            theirs: theirs.above.as_deref().unwrap_or(&none[THEIRS]),
        };
        let shift = self.shift_for(side, above, &shifts[side]);
        let start = self.output.text.len();
        self.node(nodes, shifts);
        if self.output.text.len() > start {
            self.copy(side, above.range.end..item.node.range.start, &shift);
        }
    }

    fn write_remark(&mut self, items: [Option<&Item>; 3], shifts: &Shifts<'a>) {
        let remarks = items.map(|item| item?.remark.as_deref());
        let hashes = remarks.map(|remark| remark.map(|remark| remark.hash));
        let is_changed_by_both =
            hashes[BASE] != hashes[OURS] && hashes[BASE] != hashes[THEIRS] && hashes[OURS] != hashes[THEIRS];
        let with_space = |side: usize| items[side].map_or(0..0, |item| item.code_end()..item.end());
        let mut texts = [BASE, OURS, THEIRS].map(|side| &self.trees[side].source[with_space(side)]);
        match (remarks, is_changed_by_both) {
            ([Some(base), Some(ours), Some(theirs)], true) => {
                self.copy(OURS, with_space(OURS).start..ours.range.start, &shifts[OURS]);
                self.node(Nodes { base: Some(base), ours, theirs }, shifts);
            }
            (_, true) => {
                self.output.disputes += 1;
                self.output.text += texts[self.shown];
            }
            _ => {
                // A side that only aligned the comment gives way to one that changed it.
                if hashes[OURS] == hashes[BASE] && hashes[THEIRS] != hashes[BASE] {
                    texts[OURS] = texts[BASE];
                }
                self.output.text += pick(texts);
            }
        }
    }
}
