//! Whether a merge of one file keeps both sides' tests. The gate cannot tell: a test that is lost,
//! hidden by a namesake or given the other side's decorator just stops failing.

use super::test_changes::{indentation, spans};
use crate::language::TestSyntax;
use crate::languages;
use brain_support::pattern;
use std::collections::BTreeMap;

/// The lines of each test, by its name and those of the classes or suites around it.
type Tests<'a> = BTreeMap<Vec<&'a str>, Vec<Vec<&'a str>>>;

/// A test that one side added, edited or removed must be just as that side left it. One that both
/// edited must still be there, and two that were added under one name cannot both be kept.
/// For a file that still has conflicts, `merges` has it resolved each way, and any of them may keep a test.
pub fn keeps_tests(path: &str, [base, ours, theirs]: [&str; 3], merges: &[&str]) -> bool {
    let Some(language) = languages::of_source(path) else { return true };
    if !languages::is_test_file(path) && !language.tests.in_sources {
        return true;
    }
    let sides = [base, ours, theirs].map(|text| tests(&language.tests, text));
    let merges: Vec<Tests> = merges.iter().map(|text| tests(&language.tests, text)).collect();
    sides.iter().chain(&merges).flat_map(Tests::keys).all(|name| {
        let [base, ours, theirs] = sides.each_ref().map(|it| it.get(name).map_or(&[][..], Vec::as_slice));
        merges.iter().map(|it| it.get(name).map_or(&[][..], Vec::as_slice)).any(|merged| {
            if ours == base {
                merged == theirs
            } else if theirs == base || theirs == ours {
                merged == ours
            } else {
                [ours, theirs, merged].iter().all(|tests| tests.len() == base.len())
            }
        })
    })
}

fn tests<'a>(syntax: &TestSyntax, text: &'a str) -> Tests<'a> {
    let opens_scope =
        pattern!(r#"(?m)^[ \t]*(?:pub )?((?:class|def|mod) \w+|describe[\w.]*\(\s*["'`][^"'`\n]*)"#);
    let scopes: Vec<(usize, usize, &str)> = opens_scope
        .captures_iter(text)
        .filter_map(|found| Some((found.get(0)?.start(), indentation(&found[0]), found.get(1)?.as_str())))
        .collect();
    let mut tests = Tests::new();
    for span in spans(syntax, text) {
        let body = &text[span.range.clone()];
        let (mut name, mut depth) = (vec![span.name], indentation(body));
        for (_, indent, scope) in
            scopes[..scopes.partition_point(|(at, ..)| *at < span.range.start)].iter().rev()
        {
            if *indent < depth {
                name.push(scope);
                depth = *indent;
            }
        }
        let lines = body.lines().map(str::trim_end).filter(|line| !line.is_empty());
        tests.entry(name).or_default().push(lines.collect());
    }
    tests
}

#[test]
fn a_test_that_is_lost_shadowed_moved_or_changed_is_noticed() {
    let base = "class TestA:\n    def test_old(self):\n        old()\n";
    let (one, two) = ("    def test_one(self):\n        one()\n", "    def test_two(self):\n        two()\n");
    let (skip, more, class) = ("    @skip\n", "        more()\n", "class Helper:\n    pass\n");
    let namesake = "    def test_one(self):\n        other()\n";
    type Tests<'a> = &'a [&'a str];
    let cases: [(Tests, Tests, Tests, bool); 10] = [
        (&[one], &[two], &[one, "\n", two], true),
        (&[one], &[one], &[one], true),
        (&[one], &[class, namesake], &[one, class, namesake], true),
        (&[one], &[more], &[more, one], true),
        (&[one], &[more], &[one, more], false),
        (&[one], &[two], &[one], false),
        (&[one], &[namesake], &[one, namesake], false),
        (&[one], &[class], &[class, one], false),
        (&[skip, one], &[two], &[skip, two, one], false),
        (&[more], &["        also()\n"], &[more, "        also()\n"], true),
    ];
    for (ours, theirs, merged, is_kept) in cases {
        let [ours, theirs, merged] = [ours, theirs, merged].map(|parts| base.to_owned() + &parts.concat());
        assert_eq!(keeps_tests("test_a.py", [base, &ours, &theirs], &[&merged]), is_kept, "{merged}");
    }
}
