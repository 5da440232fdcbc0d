//! Renumbers the lists of a merged text that counted up on both sides.

use crate::format::Format;
use crate::rules::item_number;
use crate::tree::{Node, Tree};
use crate::{OURS, THEIRS};
use std::collections::HashSet;
use std::ops::Range;

struct Step<'a> {
    number: u64,
    digits: Range<usize>,
    /// With the blocks that are nested in it.
    range: Range<usize>,
    first_line: &'a str,
}

pub fn renumbered(trees: &[Tree; 3], text: &str) -> String {
    let Ok(merged) = Tree::parse(Format::Prose, text) else { return text.to_owned() };
    // Such as a list whose items are all "1.", or a list of years.
    let irregular =
        [OURS, THEIRS].into_iter().flat_map(|side| lists(&trees[side])).filter(|list| !counts_up(list));
    let irregular: HashSet<&str> = irregular.flatten().map(|step| step.first_line).collect();
    let mut edits: Vec<(Range<usize>, String)> = Vec::new();
    for list in lists(&merged) {
        if list.iter().any(|step| irregular.contains(step.first_line)) {
            continue;
        }
        for (step, number) in
            list.iter().zip(list[0].number..).filter(|(step, number)| step.number != *number)
        {
            let digits = format!(
                "{number:00$}",
                if text[step.digits.clone()].starts_with('0') { step.digits.len() } else { 1 }
            );
            // What is nested in an item must start where its text does.
            let padding = " ".repeat(digits.len().saturating_sub(step.digits.len()));
            let starts =
                text[step.range.clone()].match_indices("\n ").map(|(at, _)| step.range.start + at + 1);
            edits.extend(starts.map(|start| (start..start, padding.clone())));
            edits.push((step.digits.clone(), digits));
        }
    }
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let mut result = String::new();
    let mut from = 0;
    for (range, replacement) in &edits {
        result.extend([&text[from..range.start], replacement]);
        from = range.end;
    }
    result + &text[from..]
}

fn counts_up(list: &[Step]) -> bool {
    list.windows(2).all(|pair| pair[1].number == pair[0].number + 1)
}

/// The numbered lists. One goes on past another block, such as an example, unless it starts again or skips.
fn lists<'a>(tree: &Tree<'a>) -> Vec<Vec<Step<'a>>> {
    let mut lists: Vec<Vec<Step>> = Vec::new();
    tree.root.walk(&mut |parent| {
        let own = lists.len();
        let mut follows_step = false;
        for node in parent.children() {
            let Some(step) = step(tree, node) else {
                follows_step = false;
                continue;
            };
            let goes_on = |list: &&mut Vec<Step>| {
                follows_step
                    || (list[0].number + 1..=list[0].number + list.len() as u64).contains(&step.number)
            };
            match lists[own..].last_mut().filter(goes_on) {
                Some(list) => list.push(step),
                None => lists.push(vec![step]),
            }
            follows_step = true;
        }
        parent.kind != "line"
    });
    lists
}

fn step<'a>(tree: &Tree<'a>, node: &Node) -> Option<Step<'a>> {
    let first_line = tree.text(node.first().filter(|_| node.kind == "entry")?);
    let digits = item_number(first_line)?;
    let number = digits.parse::<u32>().ok()?.into();
    let range = node.range.clone();
    Some(Step { number, digits: range.start..range.start + digits.len(), range, first_line })
}
