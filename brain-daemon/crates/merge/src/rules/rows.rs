//! The fields that tell apart the objects of an array, such as an error's `code`.

use super::identity::Identity;
use super::{is_literal, sets};
use crate::BASE;
use crate::tree::{Item, Node, Style, Tree};
use std::collections::{HashMap, HashSet};

/// Fields that are meant to identify, which therefore need less evidence.
const ID_FIELDS: [&str; 7] = ["id", "name", "key", "code", "slug", "uid", "uuid"];

/// The array that a field is in, if one list holds several, and the field's name.
type Field<'a> = (&'a str, &'a str);

/// Gives each object the values of the fields that no version of its array has twice.
pub fn identify(trees: &[Tree; 3], list: &Node, versions: [&[Item]; 3], identities: &mut [Vec<Identity>; 3]) {
    let rows = [0, 1, 2].map(|side| -> Vec<_> {
        versions[side].iter().map(|item| fields(&trees[side], list, &item.node)).collect()
    });
    let mut repeated = HashSet::new();
    for version in &rows {
        let mut seen = HashSet::new();
        repeated.extend(version.iter().flatten().filter(|pair| !seen.insert(*pair)).map(|(field, _)| *field));
    }
    let mut in_base: HashMap<Field, usize> = HashMap::new();
    rows[BASE].iter().flatten().for_each(|(field, _)| *in_base.entry(*field).or_default() += 1);
    let is_data = trees[BASE].format.is_data();
    for (row, identity) in
        rows.iter().zip(identities).flat_map(|(rows, identities)| rows.iter().zip(identities))
    {
        for (position, (field, value)) in row.iter().enumerate() {
            let is_id = ID_FIELDS.iter().any(|name| name.eq_ignore_ascii_case(field.1));
            let count = in_base.get(field).copied().unwrap_or(0);
            // A table in code is often one of test cases, whose values differ by chance.
            let is_evident =
                if is_data { is_id || count > usize::from(position > 0) } else { is_id && count > 1 };
            if is_evident && !repeated.contains(field) {
                let values = if is_id { &mut identity.names } else { &mut identity.unique_values };
                values.push(format!("{} {} = {value}", field.0, field.1));
            }
        }
    }
}

/// An object's fields whose values are strings or numbers. Anything else has none.
fn fields<'a>(tree: &Tree<'a>, list: &Node, node: &Node) -> Vec<(Field<'a>, &'a str)> {
    let text = |node: &Node| tree.text(node).trim_matches(['"', '\'']);
    let array = match node.kind {
        "table_array_element" => node.children().nth(1).map_or("", text),
        _ if list.style == Style::Elements => "",
        _ => return Vec::new(),
    };
    let members = sets::value(node).list().into_iter().flat_map(Node::children);
    let pairs = members.filter(|pair| pair.kind.ends_with("pair") || pair.kind == "keyed_element");
    let field = |pair: &Node| {
        let value = text(pair.last().filter(|value| is_literal(value))?);
        let is_boolean = ["true", "false"].iter().any(|word| word.eq_ignore_ascii_case(value));
        (!is_boolean).then_some(((array, text(pair.first()?)), value))
    };
    pairs.filter_map(field).collect()
}
