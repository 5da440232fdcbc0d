//! Tells sets from ordered lists. An item that both sides added to a set is needed once. In an
//! ordered list it belongs with its neighbours, as a value does with its flag.

use super::identity::Identity;
use super::text_names::{item_number, requirement};
use crate::BASE;
use crate::tree::{Item, Node, Style, Tree, words};

/// The last words of the keys and variables that hold sets.
const SET_KEYS: &str = "all authors classifiers dependencies deps exclude extras features files ignore \
                        include keywords maintainers members packages require requirements requires \
                        select tags workspaces";
/// The last words of the tables in which every array is a set.
const SET_TABLES: &str = "dependencies extras features groups";
/// A shorter array may be in order by chance.
const MIN_SORTED_ITEMS: usize = 4;

/// Whether an array is known to be a set. `keys` lead to it, the innermost last.
pub fn is_set(trees: &[Tree; 3], keys: &[String], list: &Node, versions: [&[Item]; 3]) -> bool {
    if list.style != Style::Elements {
        return false;
    }
    let is_named = |depth: usize, names: &str| {
        let key = keys.iter().rev().nth(depth);
        let word = key.and_then(|key| key.rsplit(['-', '_', '.']).find(|word| !word.is_empty()));
        word.is_some_and(|word| names.split_whitespace().any(|name| name.eq_ignore_ascii_case(word)))
    };
    let texts = [0, 1, 2].map(|side| -> Vec<&str> {
        let nodes = versions[side].iter().map(|item| &item.node).filter(|node| !node.is_comment());
        nodes.map(|node| trees[side].text(value(node)).trim_matches(['"', '\''])).collect()
    });
    let all = || texts.iter().flatten();
    let is_pinned = |text: &&str| text.contains(['=', '<', '>']) && requirement(text).is_some();
    let is_sorted =
        texts[BASE].len() >= MIN_SORTED_ITEMS && texts.iter().all(|texts| texts.is_sorted_by(|a, b| a < b));
    let has_flags = all().any(|text| text.starts_with('-'));
    let looks_like_set =
        is_named(0, SET_KEYS) || is_named(1, SET_TABLES) || is_sorted || all().all(is_pinned);
    list.kind == "set" || (looks_like_set && !has_flags)
}

/// An element without the dash that YAML puts before it.
pub fn value(element: &Node) -> &Node {
    element.last().filter(|_| element.kind == "block_sequence_item").unwrap_or(element)
}

/// Whether an item is needed only once, wherever it stands in a list that may not be a set.
pub fn is_member(tree: &Tree, list: &Node, node: &Node, identity: &Identity) -> bool {
    if !identity.names.is_empty() {
        return !identity.is_reassignment;
    }
    match (list.style, node.kind) {
        (Style::Elements, _) => identity.key.is_some(),
        (Style::Chain, _) => matches!(list.kind, "&&" | "||" | "|" | "and" | "or"),
        (_, "table_array_element") => false,
        (Style::Lines, "entry") => item_number(tree.text(node)).is_none(),
        (Style::Lines, "line") => list.kind == "paragraph" && is_person(tree.text(node)),
        _ => identity.is_loose,
    }
}

/// Whether a line is a name in a list of people, with or without an address.
fn is_person(line: &str) -> bool {
    let name = line.split(['<', '(']).next().unwrap_or(line);
    name.contains(char::is_lowercase)
        && !line.ends_with(['.', ':', '!', '?'])
        && words(name).all(|word| word.starts_with(char::is_uppercase))
}
