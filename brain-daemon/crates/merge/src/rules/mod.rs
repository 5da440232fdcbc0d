//! What the merge needs to know about each language: what an item names, where it may stand, and
//! which changes are two values for one thing.

pub mod calls;
mod code_names;
pub mod identity;
pub mod rank;
pub mod rows;
pub mod sentences;
pub mod sets;
mod text_names;
pub mod values;

pub use code_names::mentions;
pub use text_names::item_number;

use crate::tree::{Node, Tree};

/// What a statement is still known by when most of it has changed: the condition of an `if`, or the
/// function that it calls, with its opening bracket.
pub fn head<'a>(tree: &Tree<'a>, statement: &Node) -> Option<&'a str> {
    let node = expression(statement);
    match node.kind {
        "if_statement" | "if_expression" => Some(tree.text(node.field("condition")?)),
        "call" | "call_expression" | "chain" => {
            Some(&tree.source[node.range.start..arguments(node)?.range.start])
        }
        _ => None,
    }
}

fn is_string(node: &Node) -> bool {
    node.kind.contains("string") || node.kind.ends_with("_scalar")
}

fn is_number(node: &Node) -> bool {
    matches!(node.kind, "integer" | "float" | "number" | "integer_literal" | "float_literal" | "int_literal")
}

fn is_boolean(node: &Node) -> bool {
    matches!(node.kind, "true" | "false" | "boolean")
}

fn is_literal(node: &Node) -> bool {
    is_string(node) || is_number(node) || is_boolean(node)
}

/// The expression of a statement such as `work();`, or else the node.
fn expression(node: &Node) -> &Node {
    node.first().filter(|_| node.kind == "expression_statement").unwrap_or(node)
}

/// The list of arguments of a call, or of the last call in a chain.
fn arguments(node: &Node) -> Option<&Node> {
    let call = if node.kind == "chain" { node.last()? } else { node };
    call.field("arguments")?.list().filter(|list| list.style == crate::tree::Style::Arguments)
}
