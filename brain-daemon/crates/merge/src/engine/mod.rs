//! Merges three trees into text.
//!
//! A node that only one side changed is copied from that side. One that both changed is merged by
//! its children: [`align`] finds each child of the base in the sides, [`plan`] decides which to keep,
//! [`weave`] orders two additions in one place, [`additions`] looks for rivals among them, and
//! [`layout`] and [`item`] write them. [`moved`] follows code that one side put inside something new,
//! and [`handover`] joins two additions to what a function returns.

mod additions;
mod align;
mod handover;
mod item;
mod layout;
mod list;
mod moved;
mod output;
mod plan;
mod similarity;
mod weave;

pub use output::Output;

use crate::rules::calls::Calls;
use crate::rules::values;
use crate::tree::{Item, Node, Style, Tree};
use crate::{BASE, OURS, THEIRS, other};
use list::View;
use output::Shifts;
use std::cell::Cell;

/// The guesses that tell one candidate from another.
#[derive(Debug, Clone, Copy)]
pub struct Choices {
    /// Reverses the usual order of two additions in one place.
    pub swaps_order: bool,
    /// Puts their parameters and arguments before ours. It is one choice for the whole file, so that
    /// a function and its calls agree.
    pub swaps_positions: bool,
    /// Treats ordered lists as sets: what both sides added is kept once, and additions are sorted.
    pub assumes_sets: bool,
}

impl Choices {
    pub fn is_mixed(self) -> bool {
        self.swaps_order != self.swaps_positions
    }
}

/// A count of the work that is left, which unlike a deadline gives the same result every time.
pub struct Fuel(Cell<usize>);

impl Fuel {
    pub fn new(amount: usize) -> Fuel {
        Fuel(Cell::new(amount))
    }

    fn burn(&self, amount: usize) {
        self.0.set(self.0.get().saturating_sub(amount));
    }

    pub fn is_empty(&self) -> bool {
        self.0.get() == 0
    }
}

/// The versions of one node. There is no base if both sides added it.
#[derive(Clone, Copy)]
struct Nodes<'n> {
    base: Option<&'n Node>,
    ours: &'n Node,
    theirs: &'n Node,
}

impl<'n> Nodes<'n> {
    fn all(self) -> [Option<&'n Node>; 3] {
        [self.base, Some(self.ours), Some(self.theirs)]
    }

    fn are_alike(self) -> bool {
        self.all().iter().flatten().all(|node| (node.kind, node.style) == (self.ours.kind, self.ours.style))
    }
}

pub struct Engine<'a> {
    trees: &'a [Tree<'a>; 3],
    calls: &'a Calls<'a>,
    fuel: &'a Fuel,
    choices: Choices,
    /// The version whose text is written where the sides disagree.
    shown: usize,
    /// Whether two additions with one key are being joined.
    is_joining: bool,
    /// Whether the arrays that are being joined are sets.
    is_in_set: bool,
    /// The keys of the items that are being merged, the innermost last. Empty for one with no key.
    keys: Vec<String>,
    output: Output,
}

/// The result means nothing if the fuel ran out.
pub fn merge(trees: &[Tree; 3], calls: &Calls, fuel: &Fuel, choices: Choices, shown: usize) -> Output {
    let output = Output::default();
    let mut engine = Engine {
        trees,
        calls,
        fuel,
        choices,
        shown,
        is_joining: false,
        is_in_set: false,
        keys: Vec::new(),
        output,
    };
    let [base, ours, theirs] = trees.each_ref().map(|tree| &tree.root);
    let base = Some(base).filter(|base| !base.items.is_empty());
    engine.node(Nodes { base, ours, theirs }, &Shifts::default());
    engine.output
}

impl<'a> Engine<'a> {
    fn node(&mut self, nodes: Nodes, shifts: &Shifts<'a>) {
        let Nodes { base, ours, theirs } = nodes;
        let texts =
            [BASE, OURS, THEIRS].map(|side| nodes.all()[side].map(|node| self.trees[side].text(node)));
        if texts[THEIRS] == texts[BASE] || texts[THEIRS] == texts[OURS] {
            return self.copy_node(OURS, ours, shifts);
        }
        if texts[OURS] == texts[BASE] {
            return self.copy_node(THEIRS, theirs, shifts);
        }
        if ours.hash == theirs.hash || self.fuel.is_empty() {
            return self.copy_node(OURS, ours, shifts);
        }
        let start = self.output.text.len();
        let shifts = &[BASE, OURS, THEIRS].map(|side| match nodes.all()[side] {
            Some(node) => self.shift_for(side, node, &shifts[side]),
            None => shifts[side].clone(),
        });
        match base {
            Some(base) if base.hash == theirs.hash => self.reformatted(nodes, (OURS, ours), shifts),
            Some(base) if base.hash == ours.hash => self.reformatted(nodes, (THEIRS, theirs), shifts),
            Some(base) => self.changed_by_both(base, nodes, shifts),
            None => self.added_by_both(nodes, shifts),
        }
        self.record(ours, start);
    }

    /// Merges a node that comes from other lines than the one that is being written.
    fn node_here(&mut self, nodes: Nodes) {
        let start = |side: usize| nodes.all()[side].map_or(0, |node| node.range.start);
        let shifts = [BASE, OURS, THEIRS].map(|side| self.shift_here(side, start(side)));
        self.node(nodes, &shifts);
    }

    /// One side changed only the layout, which is kept as far as it fits the other's change.
    fn reformatted(&mut self, nodes: Nodes, (side, changed): (usize, &Node), shifts: &Shifts<'a>) {
        if changed.style == Style::Leaf
            || !nodes.are_alike()
            || !self.attempt(|engine| engine.children(nodes, shifts))
        {
            self.copy_node(side, changed, shifts);
        }
    }

    fn changed_by_both(&mut self, base: &Node, nodes: Nodes, shifts: &Shifts<'a>) {
        let versions = [base, nodes.ours, nodes.theirs];
        if values::is_one_value(self.trees, versions) {
            return self.dispute(nodes, shifts);
        }
        if self.promoted(nodes, shifts) {
            return;
        }
        let wrappers = [OURS, THEIRS].map(|side| self.wraps(base, side, versions[side]));
        let is_settled = match wrappers {
            [false, false] if nodes.are_alike() && base.style != Style::Leaf => {
                return self.children(nodes, shifts);
            }
            _ if let Some(side) = [OURS, THEIRS].into_iter().find(|side| includes_other(nodes, *side)) => {
                return self.copy_node(side, versions[side], shifts);
            }
            [true, true] => false,
            [true, false] => self.followed(versions, OURS, shifts),
            [false, true] => self.followed(versions, THEIRS, shifts),
            [false, false] => {
                self.followed(versions, OURS, shifts) || self.followed(versions, THEIRS, shifts)
            }
        };
        if !is_settled {
            self.dispute(nodes, shifts);
        }
    }

    fn added_by_both(&mut self, nodes: Nodes, shifts: &Shifts<'a>) {
        if nodes.are_alike() && !matches!(nodes.ours.style, Style::Leaf | Style::Words) {
            self.children(nodes, shifts);
        } else if !self.promoted(nodes, shifts) {
            self.dispute(nodes, shifts);
        }
    }

    fn children(&mut self, nodes: Nodes, shifts: &Shifts<'a>) {
        let mark = self.output.mark();
        self.list(nodes.ours, nodes.all().map(|node| node.map(View::of)), shifts);
        let is_wrapped_text =
            nodes.ours.style == Style::Lines && matches!(nodes.ours.kind, "paragraph" | "entry");
        if let Some(base) = nodes.base.filter(|_| is_wrapped_text && self.output.has_disputes_since(mark)) {
            // A side may have broken the lines at other words.
            let by_lines = self.output.rewind(mark);
            let [base, ours, theirs] = &[base, nodes.ours, nodes.theirs].map(as_words);
            let views = [base, ours, theirs].map(|node| Some(View::of(node)));
            if !self.attempt(|engine| engine.list(ours, views, shifts)) {
                self.output.restore(by_lines);
            }
        }
    }

    /// Keeps what `merge` writes only if it meets no disagreement.
    fn attempt(&mut self, merge: impl FnOnce(&mut Self)) -> bool {
        let mark = self.output.mark();
        merge(self);
        let has_failed = self.output.has_disputes_since(mark);
        if has_failed {
            self.output.rewind(mark);
        }
        !has_failed
    }

    fn dispute(&mut self, nodes: Nodes, shifts: &Shifts<'a>) {
        self.output.disputes += 1;
        if let Some(node) = nodes.all()[self.shown] {
            self.copy_node(self.shown, node, shifts);
        }
    }
}

/// Whether `side` made the very change that the other made to a node's parts, and more besides.
fn includes_other(nodes: Nodes, side: usize) -> bool {
    let [Some(base), Some(own), Some(other)] = [BASE, side, other(side)].map(|side| nodes.all()[side]) else {
        return false;
    };
    let has_same_parts = |node: &Node| node.style == Style::Fixed && node.items.len() == base.items.len();
    let mut parts = base.items.iter().zip(&own.items).zip(&other.items);
    nodes.are_alike()
        && has_same_parts(own)
        && has_same_parts(other)
        && parts.all(|((base, own), other)| [base.hash(), own.hash()].contains(&other.hash()))
}

/// A paragraph with its words in place of its lines.
fn as_words(paragraph: &Node) -> Node {
    let words =
        |item: &Item| if item.node.kind == "line" { item.node.items.clone() } else { vec![item.clone()] };
    let items = paragraph.items.iter().flat_map(words).collect();
    Node { style: Style::Words, items, range: paragraph.range.clone(), ..*paragraph }
}
