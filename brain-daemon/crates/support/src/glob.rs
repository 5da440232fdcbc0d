//! Glob patterns, and the test for whether two of them can match the same file.
//!
//! `*` and `?` match within one path component, `**` matches across components, `[a-z]` and `{a,b}`
//! are alternatives, and a trailing slash matches everything below. Glob crates only match a
//! pattern against a path, so here two patterns are walked together.

const MAX_ALTERNATIVES: usize = 256;
const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

/// One element of a pattern: a single item from a set, or any number of arbitrary items.
#[derive(Debug, Clone)]
enum Step<T> {
    One(T),
    Any,
}

/// Characters, as inclusive ranges.
type Chars = Vec<(u32, u32)>;
type Part = Vec<Step<Chars>>;
type Alternative = Vec<Step<Part>>;

#[derive(Debug)]
pub struct Pattern<'a> {
    text: &'a str,
    alternatives: Vec<Alternative>,
}

impl<'a> Pattern<'a> {
    /// `text` must be normalised: no empty, `.` or `..` components, unless it is exactly `./`.
    pub fn new(text: &'a str) -> Pattern<'a> {
        // If there are too many alternatives to expand, match everything below the stem. That may
        // report a false conflict, but never misses one.
        let choices = expand_braces(text).unwrap_or_else(|| vec![format!("{}**", stem(text))]);
        let mut alternatives: Vec<Alternative> = choices.iter().map(|choice| read(choice, true)).collect();
        // Web frameworks put brackets in file names, so also try them as literal characters.
        if text.contains(['[', '{']) {
            alternatives.push(read(text, false));
        }
        Pattern { text, alternatives }
    }

    pub fn overlaps(&self, other: &Pattern) -> bool {
        if self.text.starts_with('/') != other.text.starts_with('/') {
            return false;
        }
        is_within(self.text, other.text)
            || is_within(other.text, self.text)
            || self
                .alternatives
                .iter()
                .any(|own| other.alternatives.iter().any(|theirs| paths_intersect(own, theirs)))
    }

    /// Whether the pattern matches `path`, which is taken literally.
    pub fn matches(&self, path: &str) -> bool {
        let file: Alternative =
            parts(path).map(|part| Step::One(part.chars().map(exactly).collect())).collect();
        is_within(path, self.text)
            || self.alternatives.iter().any(|alternative| paths_intersect(alternative, &file))
    }
}

pub fn has_wildcard(text: &str) -> bool {
    text.contains(WILDCARDS)
}

/// The leading path components that have no wildcard, each followed by a slash.
pub fn stem(text: &str) -> String {
    let root = if text.starts_with('/') { "/" } else { "" };
    parts(text).take_while(|part| !has_wildcard(part)).fold(root.to_owned(), |stem, part| stem + part + "/")
}

/// Whether `inner` is `outer` or is below it. `outer` need not end in a slash to be a folder.
fn is_within(inner: &str, outer: &str) -> bool {
    let continues = |rest: &str| rest.is_empty() || (rest.starts_with('/') && !outer.contains(['*', '?']));
    inner.strip_prefix(outer).is_some_and(continues)
}

fn parts(text: &str) -> impl Iterator<Item = &str> {
    text.split('/').filter(|part| !matches!(*part, "" | "."))
}

fn expand_braces(text: &str) -> Option<Vec<String>> {
    let mut done = Vec::new();
    let mut open = vec![text.to_owned()];
    while let Some(text) = open.pop() {
        let innermost = text.match_indices('}').find_map(|(end, _)| {
            let start = text[..end].rfind('{')?;
            (text[start..end].contains(',') && !text[start..end].contains('}')).then_some((start, end))
        });
        match innermost {
            Some((start, end)) => open.extend(
                text[start + 1..end]
                    .split(',')
                    .map(|choice| format!("{}{choice}{}", &text[..start], &text[end + 1..])),
            ),
            None => done.push(text),
        }
        if done.len() + open.len() > MAX_ALTERNATIVES {
            return None;
        }
    }
    Some(done)
}

fn read(text: &str, classes: bool) -> Alternative {
    let mut alternative: Alternative = parts(text)
        .map(|part| if part == "**" { Step::Any } else { Step::One(read_part(part, classes)) })
        .collect();
    if text.ends_with('/') || matches!(alternative.last(), Some(Step::Any)) {
        alternative.extend([Step::One(vec![Step::Any]), Step::Any]);
    }
    alternative
}

fn read_part(part: &str, classes: bool) -> Part {
    let is_route = part.starts_with("[...") || part.starts_with("[[") || is_bracketed_word(part);
    let mut steps = Vec::new();
    let mut rest = part;
    while let Some(next) = rest.chars().next() {
        rest = &rest[next.len_utf8()..];
        steps.push(match (next, rest.split_once(']')) {
            ('*', _) => Step::Any,
            ('?', _) => Step::One(vec![(0, u32::MAX)]),
            ('[', Some((class, after))) if classes && !is_route && !class.is_empty() => {
                rest = after;
                Step::One(read_class(class))
            }
            _ => exactly(next),
        });
    }
    steps
}

/// Recognises a route parameter, such as the folder `[id]` or the file `[userId].tsx`, which is
/// unlikely to be a character class.
fn is_bracketed_word(part: &str) -> bool {
    let Some((word, rest)) = part.strip_prefix('[').and_then(|rest| rest.split_once(']')) else {
        return false;
    };
    word.chars().all(char::is_alphabetic) && (rest.is_empty() || (word.len() > 3 && !has_wildcard(rest)))
}

fn exactly(character: char) -> Step<Chars> {
    Step::One(vec![(character.into(), character.into())])
}

fn read_class(class: &str) -> Chars {
    let negated = class.strip_prefix(['!', '^']);
    let members: Vec<char> = negated.unwrap_or(class).chars().collect();
    let mut ranges = Chars::new();
    let mut rest = members.as_slice();
    while let [first, ..] = rest {
        let (last, length) = if let [_, '-', last, ..] = rest { (last, 3) } else { (first, 1) };
        ranges.push((u32::from(*first), u32::from(*last)));
        rest = &rest[length..];
    }
    ranges.retain(|(first, last)| first <= last);
    if negated.is_none() {
        return ranges;
    }
    ranges.sort_unstable();
    let mut gaps = Chars::new();
    let mut from = 0;
    for (first, last) in ranges {
        if first > from {
            gaps.push((from, first - 1));
        }
        from = from.max(last + 1);
    }
    gaps.push((from, u32::MAX));
    gaps
}

fn paths_intersect(a: &Alternative, b: &Alternative) -> bool {
    let chars_intersect = |a: &Chars, b: &Chars| a.iter().any(|a| b.iter().any(|b| a.0 <= b.1 && b.0 <= a.1));
    intersect(a, b, |a, b| intersect(a, b, chars_intersect))
}

/// Whether some sequence matches both `a` and `b`, by dynamic programming. In round `i`,
/// `reached[j]` is true if some sequence matches both `a[..i]` and `b[..j]`.
fn intersect<T>(a: &[Step<T>], b: &[Step<T>], items_intersect: impl Fn(&T, &T) -> bool) -> bool {
    let mut reached = vec![false; b.len() + 1];
    reached[0] = true;
    for i in 0..=a.len() {
        let mut next = vec![false; b.len() + 1];
        for j in 0..=b.len() {
            match (reached[j], a.get(i), b.get(j)) {
                (false, ..) => {}
                (_, None, None) => return true,
                (_, Some(Step::One(own)), Some(Step::One(theirs))) => {
                    next[j + 1] |= items_intersect(own, theirs)
                }
                (_, Some(Step::Any), theirs) | (_, _, theirs @ Some(Step::Any)) => {
                    next[j] = true;
                    if theirs.is_some() {
                        reached[j + 1] = true;
                    }
                }
                _ => {}
            }
        }
        if !next.contains(&true) {
            return false;
        }
        reached = next;
    }
    false
}
