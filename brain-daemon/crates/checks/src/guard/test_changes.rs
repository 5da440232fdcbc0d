//! Which of the base's tests a change removes, skips or edits, read from the source.

use super::restore::Restore;
use crate::language::{TestSyntax, regex};
use crate::languages::{self, is_test_file};
use crate::tree::Tree;
use crate::verdict::Diagnostic;
use brain_support::pattern;
use std::collections::BTreeSet;
use std::ops::Range;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Test {
    pub file: String,
    /// The file's path, for a test file in which no test can be told apart.
    pub name: String,
}

#[derive(Debug, Default)]
pub struct TestChanges {
    pub removed: Vec<Test>,
    pub skipped: Vec<Test>,
    /// Tests whose own text differs.
    edited: Vec<Test>,
    /// The names of the tests that are new.
    added: BTreeSet<String>,
    /// What brings the base's tests back. Empty if running those could show nothing new.
    pub restores: Vec<Restore>,
}

/// The changes to tests, their helpers and their data, apart from the files that `is_exempt`.
pub fn changed_tests(base: &Tree, result: &Tree, is_exempt: impl Fn(&str) -> bool) -> TestChanges {
    let mut changes = TestChanges::default();
    let mut gone = Vec::new();
    let mut arrived: Vec<Test> = Vec::new();
    let mut is_worth_running = false;
    for path in base.changed_paths(result) {
        // A build file is exempt because it counts as a check, but the tests that it drops are still named.
        if let Some(language) = languages::of_build_file(path) {
            let names = |tree: &Tree| (language.registered_tests)(&tree.read(path).unwrap_or_default());
            let test = |name: &String| Test { file: path.to_owned(), name: name.clone() };
            let (old, new) = (names(base), names(result));
            gone.extend(old.iter().filter(|name| !new.contains(name)).map(test));
            arrived.extend(new.iter().filter(|name| !old.contains(name)).map(test));
            continue;
        }
        if is_exempt(path) {
            continue;
        }
        let syntax = languages::of_source(path).map_or(&TestSyntax::EMPTY, |language| &language.tests);
        let is_for_tests = is_test_file(path) || is_test_support(path);
        if !is_for_tests && !syntax.in_sources {
            continue;
        }
        let (before, after) = (base.read(path).unwrap_or_default(), result.read(path).unwrap_or_default());
        let (old, new) = (spans(syntax, &before), spans(syntax, &after));
        let test = |name: &str| Test { file: path.to_owned(), name: name.to_owned() };
        let mut unmatched: Vec<&Span> = new.iter().collect();
        let mut replacements = Vec::new();
        let skips_others = count(syntax.skip_others, &after) > count(syntax.skip_others, &before);
        for span in &old {
            let old_text = &before[span.range.clone()];
            // Two classes or suites may each have a test of this name.
            let same = unmatched.iter().position(|new| after[new.range.clone()] == *old_text);
            let Some(index) = same.or_else(|| unmatched.iter().position(|new| new.name == span.name)) else {
                gone.push(test(span.name));
                continue;
            };
            let new_range = unmatched.remove(index).range.clone();
            let new_text = &after[new_range.clone()];
            if count(syntax.skip, new_text) > count(syntax.skip, old_text)
                || (skips_others && count(syntax.skip_others, new_text) == 0)
                || (is_in_plain_class(&after, new_range.start)
                    && !is_in_plain_class(&before, span.range.start))
            {
                changes.skipped.push(test(span.name));
            } else if old_text != new_text {
                changes.edited.push(test(span.name));
                replacements.push((new_range, old_text));
            }
        }
        arrived.extend(unmatched.iter().map(|span| test(span.name)));
        // A skip above a class, or in a helper, is inside no test.
        let outside = |text: &str, spans: &[Span]| {
            let inside: usize = spans.iter().map(|span| count(syntax.skip, &text[span.range.clone()])).sum();
            count(syntax.skip, text).saturating_sub(inside)
        };
        if !old.is_empty() && outside(&after, &new) > outside(&before, &old) && !skips_others {
            changes.skipped.extend(skipped_by_class(syntax, &before, &after, &new).into_iter().map(test));
        }

        if is_for_tests && base.has_file(path) {
            if old.is_empty() && is_test_file(path) && !result.has_file(path) {
                gone.push(test(path));
            }
            changes.restores.push(Restore::whole(path));
            is_worth_running = true;
        } else if path.ends_with("conftest.py")
            || (is_for_tests && count(syntax.affects_other_files, &after) > 0)
        {
            // It can replace the fixtures of old tests, or keep them from running.
            changes.restores.push(Restore::whole(path));
            is_worth_running = true;
        } else if !replacements.is_empty() {
            replacements.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
            let mut text = after.clone();
            replacements.into_iter().for_each(|(range, old)| text.replace_range(range, old));
            changes.restores.push(Restore { path: path.to_owned(), text: Some(text) });
            is_worth_running = true;
        }
    }
    for test in gone {
        let is_same = |new: &Test| new.name == test.name;
        let is_renamed_file = test.name == test.file
            && result.paths().any(|path| !base.has_file(path) && result.id(path) == base.id(&test.file));
        match arrived.iter().position(is_same).map(|index| arrived.remove(index)) {
            // With the old file back, the moved test would be defined twice.
            Some(moved) if !base.has_file(&moved.file) && is_test_file(&moved.file) => {
                changes.restores.push(Restore::whole(&moved.file))
            }
            Some(_) => {}
            None if is_renamed_file => {}
            None => changes.removed.push(test),
        }
    }
    changes.added = arrived.into_iter().map(|test| test.name).collect();
    changes.restores.sort_by(|one, other| one.path.cmp(&other.path));
    changes.restores.dedup();
    if !is_worth_running {
        changes.restores.clear();
    }
    changes
}

impl TestChanges {
    /// The tests that pass only as edited, given what failed once the base's were brought back.
    pub fn passing_only_as_edited(&self, failures: &[Diagnostic]) -> Vec<Test> {
        let mut found = BTreeSet::new();
        for failure in failures {
            let restored = |path: &String| self.restores.iter().any(|restore| restore.path == *path);
            let file = failure.file.clone().filter(restored);
            if let Some(name) = failure.test.as_deref().and_then(short_name) {
                let known = self.edited.iter().chain(&self.removed).chain(&self.skipped);
                let mut named =
                    known.filter(|test| name == test.name || name.ends_with(&format!(" {}", test.name)));
                let fallback =
                    || Test { file: failure.file.clone().unwrap_or_default(), name: name.to_owned() };
                if !self.added.iter().any(|new| name == new || name.ends_with(&format!(" {new}"))) {
                    found.insert(named.next().cloned().unwrap_or_else(fallback));
                }
                continue;
            }
            // A file that does not compile or load names no test, so all that were edited in it count.
            let is_meant = |test: &&Test| file.as_ref().is_none_or(|file| *file == test.file);
            let edited: Vec<Test> = self.edited.iter().filter(is_meant).cloned().collect();
            let is_explained = self.removed.iter().chain(&self.skipped).any(|test| is_meant(&test));
            if edited.is_empty() && !is_explained {
                let files = self
                    .restores
                    .iter()
                    .map(|restore| &restore.path)
                    .filter(|path| file.as_ref().is_none_or(|file| file == *path));
                found.extend(files.map(|path| Test { file: path.clone(), name: path.clone() }));
            }
            found.extend(edited);
        }
        found
            .into_iter()
            .filter(|test| !self.removed.contains(test) && !self.skipped.contains(test))
            .collect()
    }
}

/// A test's own name, from the name that its runner prints; none if that is only a file's.
pub(crate) fn short_name(printed: &str) -> Option<&str> {
    if pattern!(r"^\S+\.(py|[cm]?[jt]sx?)( \[ .* \]| › Test suite failed to run)?$|_FailedTest")
        .is_match(printed)
    {
        return None;
    }
    let forms = pattern!(r"^(?:(Test\w*)/.*|(\w+) \([\w.]+\)|\S*(?:::|#)(\w+)(?:\[.*\])?|.* [›>] (.+))$");
    let found = forms.captures(printed).and_then(|found| found.iter().skip(1).flatten().next());
    Some(found.map_or(printed, |name| name.as_str()))
}

/// Inputs and expected outputs of tests, which may look like anything.
pub(crate) fn is_test_data(path: &str) -> bool {
    pattern!(
        r"(^|/)(testdata|test_data|(__|test-)?fixtures?(__)?|(__)?snapshots(__)?|golden)/|\.(snap|golden)$"
    )
    .is_match(path)
}

/// Helpers, data and snapshots, which can make a test pass as surely as editing it.
pub(crate) fn is_test_support(path: &str) -> bool {
    is_test_data(path)
        || (pattern!(r"(^|/)expected[^/]*(/|$)|\.expected$").is_match(path) && !languages::is_source(path))
        || pattern!(r"(^|/)(tests?|__tests__|__mocks__|specs?)/|(^|/)conftest\.py$").is_match(path)
}

pub(super) fn declares_tests(tree: &Tree, path: &str) -> bool {
    let text = tree.read(path).unwrap_or_default();
    languages::of_source(path).is_some_and(|language| regex(language.tests.declaration).is_match(&text))
}

pub(crate) struct Span<'a> {
    pub name: &'a str,
    pub range: Range<usize>,
}

/// Each test with its attributes or decorators. It ends where the indentation returns to its own.
pub(crate) fn spans<'a>(syntax: &TestSyntax, text: &'a str) -> Vec<Span<'a>> {
    let span = |found: regex::Captures<'a>| {
        let (whole, name) = (found.get(0)?, found.iter().skip(1).flatten().next()?);
        let indent = indentation(&text[whole.start()..]);
        let mut end = text[name.end()..].find('\n').map_or(text.len(), |at| name.end() + at);
        let mut next = end;
        for line in text[end..].split_inclusive('\n') {
            let depth = indentation(line);
            let is_closer = depth == indent && line.trim_start().starts_with(['}', ')', '{']);
            if !line.trim().is_empty() {
                if depth <= indent && !is_closer {
                    break;
                }
                end = next + line.trim_end().len();
            }
            next += line.len();
        }
        Some(Span { name: name.as_str(), range: start_of_attributes(text, whole.start(), indent)..end })
    };
    let mut found: Vec<Span> = regex(syntax.declaration).captures_iter(text).filter_map(span).collect();
    // A test inside another is part of it.
    found.dedup_by(|inner, outer| inner.range.start < outer.range.end);
    found
}

fn start_of_attributes(text: &str, declaration: usize, indent: usize) -> usize {
    let (mut start, mut at, mut is_open) = (declaration, declaration, false);
    for line in text[..declaration].split_inclusive('\n').rev() {
        at -= line.len();
        let (content, depth) = (line.trim_start(), indentation(line));
        // A whole test may stand on the line of its attribute.
        let is_attribute =
            (content.starts_with('@') || content.starts_with("#[")) && !content.trim_end().ends_with('}');
        if depth == indent && is_attribute {
            start = at;
            is_open = false;
        } else if depth == indent && content.starts_with(')') {
            is_open = true;
        } else if !is_open || depth <= indent {
            break;
        }
    }
    start
}

/// The tests inside a class or module above which `after` has a skip that `before` lacks.
fn skipped_by_class<'a>(syntax: &TestSyntax, before: &str, after: &str, spans: &[Span<'a>]) -> Vec<&'a str> {
    let mut names = Vec::new();
    let mut at = 0;
    for line in after.split_inclusive('\n') {
        if regex(syntax.skip).is_match(line)
            && !before.contains(line)
            && !spans.iter().any(|span| span.range.contains(&at))
        {
            let is_inside = |span: &&Span| indentation(&after[span.range.start..]) > 0;
            names.extend(
                spans
                    .iter()
                    .skip_while(|span| span.range.start < at)
                    .take_while(is_inside)
                    .map(|span| span.name),
            );
        }
        at += line.len();
    }
    names
}

/// Whether the test at `start` is in a Python class that pytest does not collect, for its name.
fn is_in_plain_class(text: &str, start: usize) -> bool {
    let outer = text[..start].lines().rev().find(|line| line.starts_with(char::is_alphabetic));
    indentation(&text[start..]) > 0
        && outer.is_some_and(|line| {
            regex(r"^class \w+(\(\))?:").is_match(line) && !line.starts_with("class Test")
        })
}

#[test]
fn a_class_that_loses_its_prefix_loses_its_tests() {
    let is_lost =
        |class: &str| is_in_plain_class(&format!("{class}\n    def test_a(self): pass\n"), class.len() + 1);
    assert_eq!(["class XLru:", "class TestLru:", "class Lru(TestCase):"].map(is_lost), [true, false, false]);
}

pub(super) fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

fn count(pattern: &'static str, text: &str) -> usize {
    let pattern = regex(pattern);
    text.lines().filter(|line| pattern.is_match(line)).count()
}
