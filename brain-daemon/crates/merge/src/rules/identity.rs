//! What an item of a list is about, so that it is found again after an edit, and so that two
//! additions about one thing are noticed.

use super::{code_names, text_names};
use crate::format::Format;
use crate::tree::{Item, Node, Style, Tree};

#[derive(Debug, Default)]
pub struct Identity {
    /// Items with one key are versions of one item.
    pub key: Option<String>,
    /// What it defines or sets. Two different additions with a name in common disagree.
    pub names: Vec<String>,
    /// Like a name, but only in a list where no version has it twice, such as an enum's number.
    pub hint: Option<String>,
    /// Values that no other object in its array has. Unlike names, they do not make the array a set.
    pub unique_values: Vec<String>,
    /// Two additions with this key may be joined into one, as two tables of one name may.
    pub is_open: bool,
    /// It means the same anywhere in its list, as a function or a key does.
    pub is_loose: bool,
    /// It assigns to a local variable, which a function may well do twice.
    pub is_reassignment: bool,
}

impl Identity {
    pub fn of(tree: &Tree, list: &Node, item: &Item) -> Identity {
        let node = &item.node;
        match (tree.format, list.style) {
            (_, Style::Words) => Identity::default(),
            _ if node.is_comment() => Identity::default(),
            (Format::Entries(entries), _) => text_names::entry(entries, tree, list, node),
            (_, Style::Lines) => text_names::prose(tree, list, node),
            _ => code_names::identity(tree, list, node),
        }
    }

    pub(super) fn named(name: impl Into<String>) -> Identity {
        let name = name.into();
        Identity { key: Some(name.clone()), names: vec![name], ..Identity::default() }
    }

    pub(super) fn hinted(hint: Option<String>) -> Identity {
        Identity { hint, ..Identity::default() }
    }

    pub(super) fn open(self) -> Identity {
        Identity { is_open: true, ..self }
    }

    pub(super) fn loose(self) -> Identity {
        Identity { is_loose: true, ..self }
    }
}
