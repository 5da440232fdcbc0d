//! The identity of a block of prose, of a decorator, and of an entry in a line-based file.

use super::identity::Identity;
use crate::format::Entries;
use crate::tree::{Node, Style, Tree, words};

/// A line needs this many words before a different number in it counts as a different value.
const MIN_SENTENCE_WORDS: usize = 4;

pub fn prose(tree: &Tree, list: &Node, node: &Node) -> Identity {
    let text = tree.text(node);
    let first_line = text.lines().next().unwrap_or_default().trim_end();
    match node.kind {
        "decorator" | "attribute_item" => Identity { key: None, ..Identity::named(decorator(text)) }.loose(),
        "section" => Identity::named(format!("section {}", title(tree, node))).open().loose(),
        "heading" => Identity::named("heading"),
        "entry" => {
            let label = |end: &str| first_line[1..].split_once(end).map(|(label, _)| label.trim().to_owned());
            match first_line.as_bytes()[0] {
                b':' => label(":").map(Identity::named).unwrap_or_default().loose(),
                b'[' => label("]:").map(Identity::named).unwrap_or_default().loose(),
                b'|' => Identity::hinted(label("|")).loose(),
                _ => Identity::hinted(first_line.split_once(' ').and_then(|(_, rest)| setting(rest, &['='])))
                    .loose(),
            }
        }
        // Such as `Args:` in a docstring.
        "paragraph" if first_line.ends_with(':') && !first_line.contains(' ') && node.items.len() > 1 => {
            Identity { key: Some(first_line.to_owned()), ..Identity::default() }.open()
        }
        // Headings and examples differ in a number for good reasons.
        "line" if matches!(list.kind, "heading" | "fence") => Identity::hinted(setting(text, &['='])),
        "paragraph" | "line" => {
            Identity::hinted(setting(text, &['=', ':']).or_else(|| without_numbers(text)))
        }
        _ => Identity::default(),
    }
}

/// The digits with which an item of a numbered list begins.
pub fn item_number(text: &str) -> Option<&str> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    Some(&text[..text.len() - rest.len()]).filter(|digits| !digits.is_empty() && rest.starts_with(['.', ')']))
}

/// A decorator up to its first value, so that two `timeout` decorators are about one thing.
fn decorator(text: &str) -> &str {
    let number =
        text.match_indices('(').find(|(at, _)| text[at + 1..].starts_with(|c: char| c.is_ascii_digit()));
    let text = number.map_or(text, |(at, _)| &text[..at]);
    let is_repeatable = ["#[derive", "#[allow", "#[cfg", "#[doc"].iter().any(|name| text.starts_with(name));
    if is_repeatable {
        text
    } else {
        text.split([',', '=']).next().unwrap_or(text).trim_end_matches([')', ']', ' '])
    }
}

/// A section's title, or only the version number in it, since a release's date may change.
fn title<'a>(tree: &Tree<'a>, section: &Node) -> &'a str {
    let heading = section.first().map_or("", |heading| tree.text(heading));
    let line = heading.lines().find(|line| words(line).next().is_some()).unwrap_or(heading).trim();
    version(line).unwrap_or(line)
}

/// The version number that a changelog's heading begins with.
pub fn version(heading: &str) -> Option<&str> {
    let rest = heading.trim_start_matches(['#', '[', ' ']);
    let rest = rest.strip_prefix("Version ").unwrap_or(rest).trim_start_matches('v');
    let number = rest.split([' ', ']', ',', '\n']).next()?;
    (number.starts_with(|c: char| c.is_ascii_digit()) && number.trim_end_matches('.').contains('.'))
        .then_some(number)
}

/// The name in a line such as `timeout: 30`.
fn setting(line: &str, signs: &[char]) -> Option<String> {
    let (name, value) = line.split_once(signs)?;
    let is_word = |text: &str| text.split_whitespace().count() == 1;
    (is_word(name) && is_word(value) && !value.starts_with("//")).then(|| name.trim().to_owned())
}

/// The words of a sentence with a number in it, apart from the numbers.
fn without_numbers(text: &str) -> Option<String> {
    let (numbers, others): (Vec<&str>, Vec<&str>) =
        words(text).partition(|word| word.starts_with(|c: char| c.is_ascii_digit()));
    (!numbers.is_empty() && others.len() >= MIN_SENTENCE_WORDS).then(|| others.join(" "))
}

/// The package that a Python requirement asks for, with its environment marker.
pub fn requirement(text: &str) -> Option<String> {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).unwrap_or(text.len());
    let (name, rest) = text.split_at(end);
    let rest = rest.trim_start();
    let is_valid = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && (rest.is_empty() || rest.starts_with(['<', '>', '=', '!', '~', ';', '@', '[', '(', '#', '\\']));
    let marker =
        rest.split(['#', '\\']).next().and_then(|rest| rest.split_once(';')).map_or("", |(_, marker)| marker);
    is_valid.then(|| name.to_ascii_lowercase().replace(['_', '.'], "-") + marker.trim_end())
}

pub fn entry(format: Entries, tree: &Tree, list: &Node, node: &Node) -> Identity {
    let first_word = |node: &Node| tree.text(node).split_whitespace().next().unwrap_or_default();
    let text = tree.text(node);
    let identity = match (format, node.kind) {
        _ if list.style == Style::Fixed => return Identity::default(),
        (Entries::Patterns, _) => Identity::hinted(Some(text.trim_start_matches('!').to_owned())),
        (Entries::Requirements, _) if text.starts_with("--index-url") => Identity::named("--index-url"),
        (Entries::Requirements, _) => Identity::named(requirement(text).unwrap_or_else(|| text.to_owned())),
        (Entries::Settings, "group") => {
            Identity::named(node.first().map_or("", |header| tree.text(header))).open()
        }
        (Entries::Settings, _) if list.style == Style::Elements => Identity::hinted(requirement(text)),
        (Entries::Settings, _) => {
            Identity::named(text.split(['=', ':']).next().unwrap_or(text).trim_end()).open()
        }
        (Entries::GoModule, "directive") => {
            let verb = node.first().map_or("", first_word);
            if matches!(verb, "module" | "go" | "toolchain") {
                Identity::named(verb)
            } else {
                let mut names = Vec::new();
                node.walk(&mut |entry| {
                    names.extend((entry.kind == "entry").then(|| format!("{verb} {}", first_word(entry))));
                    true
                });
                let is_group = node.last().is_some_and(|last| last.kind == "group");
                let is_indirect = text.matches("// indirect").count() == names.len().max(1);
                let key = is_group.then(|| format!("{verb} {is_indirect}"));
                Identity { key, names, ..Identity::default() }.open()
            }
        }
        (Entries::Rules | Entries::GoModule, _) => Identity::named(first_word(node)),
    };
    identity.loose()
}
