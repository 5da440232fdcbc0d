//! Finds each item of the base in one side's version of a list: by its key, then by its content,
//! then by similarity or by its head.

use super::Engine;
use super::list::List;
use crate::rules::head;
use crate::tree::{Node, Style};
use crate::{BASE, diff};
use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::ops::Range;

/// How alike two items must be for one to be an edit of the other.
const EDITED: f32 = 0.5;
/// The same for a definition with a new name, which must also have this many words.
const RENAMED: (f32, usize) = (0.8, 10);
/// In a rewritten stretch with more pairs of items than this, only keys are matched.
const MAX_PAIRS: usize = 40_000;

/// Both have an element for each item of the base, with its index in the side.
pub struct Alignment {
    /// Items that are still in their order.
    pub kept: Vec<Option<usize>>,
    pub moved: Vec<Option<usize>>,
}

/// The index of each value that occurs exactly once.
pub fn unique<T: Hash + Eq>(values: impl Iterator<Item = (usize, T)>) -> HashMap<T, usize> {
    let mut indices = HashMap::new();
    for (index, value) in values {
        indices.entry(value).and_modify(|known| *known = None).or_insert(Some(index));
    }
    indices.into_iter().filter_map(|(value, index)| Some((value, index?))).collect()
}

#[derive(PartialEq, Eq, Hash, Clone, Copy)]
enum Symbol<'k> {
    Key(&'k str),
    Content(u64),
}

impl Engine<'_> {
    pub(super) fn align(&self, list: &List, side: usize) -> Alignment {
        let keys = [BASE, side].map(|version| list.single_keys(version));
        let [before, after] = [BASE, side].map(|version| -> Vec<Symbol> {
            let symbol = |index: usize| match list.identities[version][index].key.as_deref() {
                Some(key) if keys.iter().all(|keys| keys.contains_key(key)) => Symbol::Key(key),
                _ => Symbol::Content(list.item(version, index).node.hash),
            };
            (0..list.len(version)).map(symbol).collect()
        });
        let mut kept = if self.fuel.is_empty() {
            vec![None; before.len()]
        } else {
            diff::kept(before.iter(), after.iter())
        };
        // A diff takes time for each item that differs, and more in a long list.
        self.fuel.burn(
            (before.len() + after.len() - 2 * kept.iter().flatten().count()) * 4 * before.len().isqrt(),
        );
        let mut moved = vec![None; before.len()];
        if list.node.style == Style::Words {
            return Alignment { kept, moved };
        }
        if !matches!(list.node.style, Style::Fixed | Style::Chain) {
            let [before, after] = [&before, &after].map(|symbols| unique(symbols.iter().enumerate()));
            for (symbol, index) in before.into_iter().filter(|(_, index)| kept[*index].is_none()) {
                moved[index] = after.get(symbol).copied();
            }
        }
        let arrivals: HashSet<usize> = moved.iter().flatten().copied().collect();
        for [old, new] in changes(&kept, 0..before.len(), 0..after.len()) {
            let old: Vec<usize> = old.filter(|index| moved[*index].is_none()).collect();
            let new: Vec<usize> = new.filter(|index| !arrivals.contains(index)).collect();
            if (1..=MAX_PAIRS).contains(&(old.len() * new.len())) && !self.fuel.is_empty() {
                for (row, column) in best_pairs(&self.scores(list, side, &old, &new)) {
                    kept[old[row]] = Some(new[column]);
                }
            }
        }
        Alignment { kept, moved }
    }

    /// For each old item, how likely each new item is an edit of it. Zero means that it is not.
    fn scores(&self, list: &List, side: usize, old: &[usize], new: &[usize]) -> Vec<Vec<f32>> {
        let new_words: Vec<_> =
            new.iter().map(|index| self.words(side, &list.item(side, *index).node)).collect();
        let is_token = |version: usize, node: &Node| self.trees[version].text(node) == node.kind;
        let mut blocks = Vec::new();
        for index in new.iter().filter(|_| list.node.style.is_block()) {
            list.item(side, *index).node.walk(&mut |node| {
                blocks.extend(node.style.is_block().then_some(node));
                !node.style.is_block()
            });
        }
        let is_data = self.trees[side].format.is_data();
        let heads = [(BASE, old), (side, new)].map(|(version, indices)| {
            let head =
                |index: &usize| Some((*index, head(&self.trees[version], &list.item(version, *index).node)?));
            unique(indices.iter().filter(|_| list.node.style == Style::Statements).filter_map(head))
        });
        let row = |index: &usize| {
            let (node, identity) = (&list.item(BASE, *index).node, &list.identities[BASE][*index]);
            let words = self.words(BASE, node);
            let wrapped = self.best_inside(node, side, &blocks);
            let has_same_head = |new: usize| {
                let head = head(&self.trees[BASE], node);
                head.is_some_and(|head| heads[0].contains_key(head) && heads[1].get(head) == Some(&new))
            };
            let score = |(index, new_words)| {
                let (new_node, new_identity) = (&list.item(side, index).node, &list.identities[side][index]);
                let similarity = self.similarity(&words, new_words);
                let is_same_kind = node.kind == new_node.kind;
                let is_contained = || {
                    is_same_kind
                        && 10 * self.common_words(&words, new_words) >= 9 * words.len()
                        && (words.len() > 0 || node.style != Style::Leaf)
                };
                match (&identity.key, &new_identity.key) {
                    (Some(key), Some(new_key)) if key == new_key => 1.0 + similarity,
                    // Such as an import from another module, or a match arm with one more pattern.
                    _ if identity.names.first().is_some_and(|name| new_identity.names.contains(name)) => {
                        EDITED + similarity
                    }
                    _ if is_same_kind
                        && node.kind.ends_with("_clause")
                        && list.node.style == Style::Fixed
                        && similarity >= EDITED =>
                    {
                        similarity
                    }
                    (Some(_), Some(_)) => {
                        let may_rename = list.node.style.is_block() && !is_data && words.len() >= RENAMED.1;
                        if may_rename && similarity >= RENAMED.0 { similarity } else { 0.0 }
                    }
                    _ if node.is_comment() != new_node.is_comment() || wrapped > similarity => 0.0,
                    _ if list.node.style == Style::Fixed => {
                        let is_token = is_token(BASE, node) || is_token(side, new_node);
                        if is_token { 0.0 } else { 0.1 + similarity + f32::from(is_same_kind) }
                    }
                    _ if similarity >= EDITED && !is_same_kind => similarity / 2.0,
                    _ if similarity >= EDITED => similarity,
                    _ if is_contained() || has_same_head(index) => EDITED,
                    _ => 0.0,
                }
            };
            new.iter().copied().zip(&new_words).map(score).collect()
        };
        old.iter().map(row).collect()
    }

    /// How like `statement` the likeliest statement in one of a side's blocks is.
    fn best_inside(&self, statement: &Node, side: usize, blocks: &[&Node]) -> f32 {
        let found = blocks.iter().filter_map(|block| {
            self.look_alikes((BASE, statement), (side, block)).first().map(|best| best.0)
        });
        found.fold(0.0, f32::max)
    }
}

/// The stretches of the base and of a side that differ, within these bounds.
pub fn changes(kept: &[Option<usize>], base: Range<usize>, side: Range<usize>) -> Vec<[Range<usize>; 2]> {
    let common = base.clone().filter_map(|index| Some((index, kept[index]?)));
    let mut changes = Vec::new();
    let mut from = (base.start, side.start);
    for to in common.chain([(base.end, side.end)]) {
        if to != from {
            changes.push([from.0..to.0, from.1..to.1]);
        }
        from = (to.0 + 1, to.1 + 1);
    }
    changes
}

/// The pairs of a row and a column, both rising, with the highest sum of scores.
fn best_pairs(scores: &[Vec<f32>]) -> Vec<(usize, usize)> {
    let (rows, columns) = (scores.len(), scores[0].len());
    let mut best = vec![vec![0.0_f32; columns + 1]; rows + 1];
    for row in (0..rows).rev() {
        for column in (0..columns).rev() {
            let paired = scores[row][column] + best[row + 1][column + 1];
            best[row][column] = paired.max(best[row + 1][column]).max(best[row][column + 1]);
        }
    }
    let (mut row, mut column, mut pairs) = (0, 0, Vec::new());
    while row < rows && column < columns {
        if scores[row][column] > 0.0 && best[row][column] <= scores[row][column] + best[row + 1][column + 1] {
            pairs.push((row, column));
            (row, column) = (row + 1, column + 1);
        } else if best[row][column] <= best[row + 1][column] {
            row += 1;
        } else {
            column += 1;
        }
    }
    pairs
}
