//! Compares two texts by line, and the lines that replace each other by word.

use brain_proto::ops::{DiffLine, LinePart, Syntax};
use brain_support::pattern;
use imara_diff::{Algorithm, Diff, InternedInput, Interner};
use std::ops::Range;

const CONTEXT_LINES: usize = 3;
/// A longer replacement is a rewrite, in which marked words would be noise.
const MAX_WORD_DIFF_BYTES: usize = 16 << 10;

/// A line's index in the old text and in the new.
type Row = (Option<usize>, Option<usize>);

struct Side<'a> {
    text: &'a str,
    /// Where each line begins, and then where the text ends.
    starts: Vec<usize>,
    /// For each byte.
    syntax: Vec<Option<Syntax>>,
    changed: Vec<bool>,
}

impl<'a> Side<'a> {
    fn new(text: &'a str, syntax: Vec<Option<Syntax>>) -> Side<'a> {
        let ends = text.split_inclusive('\n').scan(0, |end, line| {
            *end += line.len();
            Some(*end)
        });
        Side { text, starts: [0].into_iter().chain(ends).collect(), syntax, changed: vec![false; text.len()] }
    }

    fn bytes(&self, lines: Range<usize>) -> Range<usize> {
        self.starts[lines.start]..self.starts[lines.end]
    }

    fn words(&self, bytes: &Range<usize>) -> Vec<Range<usize>> {
        let found = pattern!(r"(?s)\w+|[ \t]+|.").find_iter(&self.text[bytes.clone()]);
        found.map(|word| bytes.start + word.start()..bytes.start + word.end()).collect()
    }

    fn parts(&self, index: usize, shows_return: bool) -> Vec<LinePart> {
        let bytes = self.bytes(index..index + 1);
        let line = &self.text[bytes.clone()];
        let hidden = line.strip_suffix("\r\n").filter(|_| !shows_return);
        let line = hidden.or(line.strip_suffix('\n')).unwrap_or(line);
        let mut parts: Vec<LinePart> = Vec::new();
        for (offset, character) in line.char_indices() {
            let (syntax, changed) = (self.syntax[bytes.start + offset], self.changed[bytes.start + offset]);
            match parts.last_mut() {
                Some(part) if (part.syntax, part.changed) == (syntax, changed) => part.text.push(character),
                _ => parts.push(LinePart { text: character.into(), syntax, changed }),
            }
        }
        parts
    }
}

pub struct Comparison<'a> {
    old: Side<'a>,
    new: Side<'a>,
    rows: Vec<Row>,
    /// Every line of both texts ends with CRLF, so a carriage return is no news.
    is_all_crlf: bool,
}

impl<'a> Comparison<'a> {
    /// `colour` gives the syntax of each byte of a text.
    pub fn new(old: &'a str, new: &'a str, colour: impl Fn(&str) -> Vec<Option<Syntax>>) -> Comparison<'a> {
        let is_crlf =
            |text: &str| text.contains('\n') && text.matches('\n').count() == text.matches("\r\n").count();
        let is_all_crlf = is_crlf(old) && is_crlf(new);
        let input = intern(old.split_inclusive('\n'), new.split_inclusive('\n'));
        // Git's own algorithm, so that the lines agree with its counts.
        let mut diff = Diff::compute(Algorithm::Myers, &input);
        diff.postprocess_lines(&input);
        let (mut old, mut new) = (Side::new(old, colour(old)), Side::new(new, colour(new)));
        let (mut rows, mut next) = (Vec::new(), (0, 0));
        let unchanged =
            |(old, new): (usize, usize), until: usize| (old..until).map(Some).zip((new..).map(Some));
        for hunk in diff.hunks() {
            let [removed, added] = [hunk.before, hunk.after].map(|it| it.start as usize..it.end as usize);
            rows.extend(unchanged(next, removed.start));
            rows.extend(removed.clone().map(|index| (Some(index), None)));
            rows.extend(added.clone().map(|index| (None, Some(index))));
            next = (removed.end, added.end);
            if removed.len() == added.len() {
                for (before, after) in removed.zip(added) {
                    mark_words(&mut old, before..before + 1, &mut new, after..after + 1);
                }
            } else if !removed.is_empty() && !added.is_empty() {
                mark_words(&mut old, removed, &mut new, added);
            }
        }
        rows.extend(unchanged(next, input.before.len()));
        Comparison { old, new, rows, is_all_crlf }
    }

    /// Every line if `whole`, else the changed ones and those around them.
    pub fn rows(&self, whole: bool) -> Vec<Row> {
        let is_shown = |index: &usize| {
            let near = index.saturating_sub(CONTEXT_LINES)..self.rows.len().min(index + CONTEXT_LINES + 1);
            whole || self.rows[near].iter().any(|(old, new)| old.is_none() || new.is_none())
        };
        (0..self.rows.len()).filter(is_shown).map(|index| self.rows[index]).collect()
    }

    pub fn line(&self, (old, new): Row) -> DiffLine {
        let (side, index) = new.map_or((&self.old, old.unwrap_or(0)), |index| (&self.new, index));
        let number = |index: Option<usize>| index.map(|index| index as u32 + 1);
        DiffLine {
            old: number(old),
            new: number(new),
            parts: side.parts(index, !self.is_all_crlf && (old.is_none() || new.is_none())),
            no_newline: !side.text[side.bytes(index..index + 1)].ends_with('\n'),
        }
    }
}

fn intern<'a>(
    old: impl Iterator<Item = &'a str>,
    new: impl Iterator<Item = &'a str>,
) -> InternedInput<&'a str> {
    let mut input = InternedInput { before: Vec::new(), after: Vec::new(), interner: Interner::new(0) };
    input.update_before(old);
    input.update_after(new);
    input
}

/// Marks the words that differ, unless the two runs of lines have little in common.
fn mark_words(old: &mut Side, removed: Range<usize>, new: &mut Side, added: Range<usize>) {
    let (removed, added) = (old.bytes(removed), new.bytes(added));
    if removed.len().max(added.len()) > MAX_WORD_DIFF_BYTES {
        return;
    }
    let (before, after, old_text, new_text) = (old.words(&removed), new.words(&added), old.text, new.text);
    let input = intern(
        before.iter().map(|word| &old_text[word.clone()]),
        after.iter().map(|word| &new_text[word.clone()]),
    );
    let diff = Diff::compute(Algorithm::Myers, &input);
    let kept = (0..).zip(&before).filter(|(index, _)| !diff.is_removed(*index));
    let common: usize = kept.map(|(_, word)| old_text[word.clone()].trim().len()).sum();
    let shorter = old_text[removed].trim().len().min(new_text[added].trim().len());
    if 4 * common < shorter {
        return;
    }
    for (index, word) in (0..).zip(before) {
        old.changed[word].fill(diff.is_removed(index));
    }
    for (index, word) in (0..).zip(after) {
        new.changed[word].fill(diff.is_added(index));
    }
}
