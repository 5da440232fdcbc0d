//! Seeded properties: of files made from named entries, where the right answer is known, and of
//! arbitrary edits, where only the invariants are.

use super::settle_texts;
use crate::format::Format;
use crate::tree::{Tree, words};
use crate::{MAX_CANDIDATES, Reason, Settlement};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use std::collections::{BTreeMap, HashSet};

/// A path, the text before the entries, an entry, the text between two, and the text after them.
type Shape = (&'static str, &'static str, &'static str, &'static str, &'static str);

const SHAPES: [Shape; 16] = [
    ("a.py", "import os\n\n\n", "@cache\ndef KEY():\n    run()\n    return VALUE", "\n\n\n", "\n"),
    ("a.py", "call(", "KEY=VALUE", ", ", ")\n"),
    ("a.py", "X = {\n", "    'KEY': VALUE", ",\n", "\n}\n"),
    ("a.rs", "struct S {\n", "    /// Doc.\n    KEY: VALUE,", "\n", "\n}\n"),
    ("a.rs", "fn f() {\n    match x {\n", "        KEY => VALUE,", "\n", "\n        _ => 0,\n    }\n}\n"),
    ("a.go", "package a\n\n", "// Doc.\nfunc KEY() int {\n\treturn VALUE\n}", "\n\n", "\n"),
    ("a.go", "package a\n\nvar c = C{\n", "\tKEY: VALUE,", "\n", "\n}\n"),
    ("a.ts", "interface A {\n", "  KEY: VALUE;", "\n", "\n}\n"),
    ("a.jsx", "const a = <A ", "KEY={VALUE}", " ", " />;\n"),
    ("a.json", "{\"a\": {\n", "  \"KEY\": \"VALUE\"", ",\n", "\n}}"),
    ("a.toml", "[a]\n", "KEY = \"VALUE\"", "\n", "\n\n[b]\n"),
    ("a.toml", "x = 1\n\n", "[KEY]\nx = \"VALUE\"", "\n\n", "\n"),
    ("a.yaml", "a:\n  first: 1\n", "  KEY: VALUE", "\n", "\nb: 1\n"),
    ("requirements.txt", "# Pins\n\n", "KEY==VALUE", "\n", "\n"),
    ("go.mod", "module m\n\nrequire (\n", "\tKEY VALUE", "\n", "\n)\n"),
    ("a.md", "# Title\n\n", "## KEY\n\nVALUE", "\n\n", "\n"),
];

/// Lists whose order matters, and whose items may repeat.
const SEQUENCES: [Shape; 10] = [
    ("a.py", "ARGS = [", "'VALUE'", ", ", "]\n"),
    ("a.py", "def f(out):\n", "    out.append('VALUE')", "\n", "\n    return out\n"),
    ("a.rs", "const A: &[u8] = &[", "VALUE", ", ", "];\n"),
    ("a.go", "package a\n\nfunc f() {\n", "\ttag(\"VALUE\", 1)", "\n", "\n}\n"),
    ("package.json", "{\"args\": [", "\"VALUE\"", ", ", "]}\n"),
    ("pyproject.toml", "[tool.x]\nargs = [\n", "  \"VALUE\",", "\n", "\n]\n"),
    ("a.toml", "", "[[step]]\nrun = \"VALUE\"", "\n\n", "\n"),
    ("a.yaml", "command:\n", "  - VALUE", "\n", "\n"),
    ("tox.ini", "[env]\ncommands =\n", "    VALUE", "\n", "\n"),
    ("a.md", "```sh\n", "VALUE", "\n", "\n```\n"),
];

/// Numbered keys with numbered values, in the order of the file.
type Entries = Vec<(u8, u8)>;

fn render((_, before, entry, between, after): Shape, entries: &Entries) -> String {
    let entry = |(key, value): &(u8, u8)| {
        entry.replace("KEY", &format!("key{key}")).replace("VALUE", &format!("v{key}x{value}"))
    };
    format!("{before}{}{after}", entries.iter().map(entry).collect::<Vec<_>>().join(between))
}

/// The keys and values in a text, in order.
fn read(text: &str) -> Entries {
    let keys: Vec<u8> = words(text).filter_map(|word| word.strip_prefix("key")?.parse().ok()).collect();
    let value = |word: &str| {
        let (key, value) = word.strip_prefix('v')?.split_once('x')?;
        Some((key.parse().ok()?, value.parse().ok()?))
    };
    let entries: Entries = words(text).filter_map(value).collect();
    assert_eq!(
        keys,
        entries.iter().map(|entry| entry.0).collect::<Vec<_>>(),
        "a value left its key in\n{text}"
    );
    entries
}

/// Each edit sets a key, at a position if it is new, or removes it if the value is zero.
fn edited(base: &Entries, edits: &[(u8, u8, Index)]) -> Entries {
    let mut entries = base.clone();
    for (key, value, position) in edits {
        match entries.iter().position(|entry| entry.0 == *key) {
            Some(index) if *value == 0 => drop(entries.remove(index)),
            Some(index) => entries[index].1 = *value,
            None => entries.insert(position.index(entries.len() + 1), (*key, *value)),
        }
    }
    entries
}

/// The merge by key, or `None` if a key has two values.
fn expected(versions: [&Entries; 3]) -> Option<BTreeMap<u8, u8>> {
    let mut merged = BTreeMap::new();
    for (key, _) in versions.into_iter().flatten() {
        let [base, ours, theirs] =
            versions.map(|entries| entries.iter().find(|entry| entry.0 == *key).copied());
        if base != ours && base != theirs && ours != theirs {
            return None;
        }
        merged.extend(if ours == base { theirs } else { ours });
    }
    Some(merged)
}

fn assert_invariants(path: &str, versions: [&str; 3], settlement: &Settlement) {
    assert_eq!(settlement.candidates.is_empty(), settlement.reason.is_some());
    assert!(settlement.candidates.len() <= MAX_CANDIDATES);
    assert_eq!(*settlement, settle_texts(path, versions), "the result is not repeatable");
    let [base, ours, theirs] = versions.map(|text| words(text).collect::<HashSet<_>>());
    let results = settlement.candidates.iter().map(|candidate| (&candidate.text, &candidate.places));
    for (text, places) in
        results.chain(settlement.partial.iter().map(|partial| (&partial.text, &partial.places)))
    {
        let result: HashSet<&str> = words(text).collect();
        assert!(
            ours.union(&theirs).all(|word| base.contains(word) || result.contains(word)),
            "lost words in\n{text}"
        );
        assert!(places.windows(2).all(|pair| pair[0].end <= pair[1].start));
        assert!(places.iter().all(|place| place.start >= 1 && place.end <= text.lines().count() + 1));
    }
    for candidate in &settlement.candidates {
        assert!(Tree::parse(Format::of(path).unwrap().0, &candidate.text).is_ok(), "{}", candidate.text);
    }
    for hunk in settlement.partial.iter().flat_map(|partial| &partial.remaining) {
        let lines: Vec<&str> = settlement.partial.as_ref().unwrap().text.lines().collect();
        assert_eq!((lines[hunk.start - 1], lines[hunk.end - 2]), ("<<<<<<< ours", ">>>>>>> theirs"));
    }
}

/// Replaces some of a text's tokens with others of its own, or with marks that parsers care about.
fn scrambled(text: &str, edits: &[(Index, usize, Index, usize)]) -> String {
    let mut tokens: Vec<&str> = text.split_inclusive([' ', '\n', '(', '{', ',']).collect();
    let mut spare = tokens.clone();
    spare.extend([
        "\n", ",", "é", "# c\n", "// c\n", "/**/", "\"\"\"", "```\n", "\t", "\r", "\u{a0}", "- ", ";",
    ]);
    for (at, removed, from, added) in edits {
        let (at, from) = (at.index(tokens.len() + 1), from.index(spare.len()));
        tokens.splice(at..tokens.len().min(at + removed), spare[from..].iter().take(*added).copied());
    }
    tokens.concat()
}

fn edits() -> impl Strategy<Value = Vec<(u8, u8, Index)>> {
    vec((0..12_u8, 0..3_u8, any::<Index>()), 1..4)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(17),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_candidate_is_the_merge_by_key_and_two_values_get_none(
        shape in select(&SHAPES[..]), length in 0..5_u8, ours in edits(), theirs in edits(),
    ) {
        let base: Entries = (0..length).map(|key| (key, 0)).collect();
        let versions = [&base, &edited(&base, &ours), &edited(&base, &theirs)];
        let texts = versions.map(|entries| render(shape, entries));
        let texts = texts.each_ref().map(String::as_str);
        let settlement = settle_texts(shape.0, texts);
        assert_invariants(shape.0, texts, &settlement);
        let expected = expected(versions).map(Vec::from_iter);
        for candidate in &settlement.candidates {
            let mut entries = read(&candidate.text);
            entries.sort_unstable();
            prop_assert_eq!(Some(entries), expected.clone(), "{:#?} gave\n{}", texts, candidate.text);
        }
        let removes = |edits: &[(u8, u8, Index)]| edits.iter().any(|edit| edit.1 == 0);
        if expected.is_some() && !(removes(&ours) && removes(&theirs)) {
            prop_assert_eq!(settlement.reason, None, "{:#?}", texts);
        }
    }

    #[test]
    fn each_insertion_in_an_ordered_list_stays_whole(
        shape in select(&SEQUENCES[..]),
        runs in [vec(1..5_u8, 2..5), vec(1..5_u8, 2..5)],
        places in [0..3_usize, 0..3_usize],
    ) {
        let with = |sides: &[usize]| {
            let mut values = Vec::new();
            for place in 0..3 {
                values.extend(sides.iter().filter(|side| places[**side] == place).flat_map(|side| &runs[*side]));
                values.extend([0, 9].get(place));
            }
            render(shape, &values.into_iter().map(|value: u8| (0, value)).collect())
        };
        let texts = [with(&[]), with(&[0]), with(&[1])];
        let texts = texts.each_ref().map(String::as_str);
        let settlement = settle_texts(shape.0, texts);
        assert_invariants(shape.0, texts, &settlement);
        let starts_with = |side: usize| places[0] == places[1] && runs[side].starts_with(&runs[1 - side]);
        let whole = match (0..2).find(|side| starts_with(*side)) {
            Some(longer) => vec![with(&[longer])],
            None => vec![with(&[0, 1]), with(&[1, 0])],
        };
        prop_assert_eq!(settlement.reason, None, "{:#?}", texts);
        let unproved = if settlement.kind.is_safe_unchecked() { MAX_CANDIDATES } else { 1 };
        for candidate in settlement.candidates.iter().take(unproved) {
            prop_assert!(whole.contains(&candidate.text), "{:#?} gave\n{}", texts, candidate.text);
        }
    }

    #[test]
    fn line_endings_and_a_byte_order_mark_change_nothing_else(
        shape in select(&SHAPES[..]), ours in edits(), theirs in edits(),
    ) {
        let base = vec![(0, 0), (1, 0)];
        let plain = [&base, &edited(&base, &ours), &edited(&base, &theirs)].map(|entries| render(shape, entries));
        let saved = |text: &String| format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let mut expected = settle_texts(shape.0, plain.each_ref().map(String::as_str));
        expected.candidates.iter_mut().for_each(|candidate| candidate.text = saved(&candidate.text));
        expected.partial.iter_mut().for_each(|partial| partial.text = saved(&partial.text));
        prop_assert_eq!(settle_texts(shape.0, plain.each_ref().map(saved).each_ref().map(String::as_str)), expected);
    }

    #[test]
    fn any_edits_keep_the_invariants(
        shape in select(&SHAPES[..]),
        edits in vec(vec((any::<Index>(), 0..3_usize, any::<Index>(), 0..4_usize), 1..3), 2),
    ) {
        let base = render(shape, &vec![(0, 0), (1, 0), (2, 0)]);
        let texts = [&*base, &scrambled(&base, &edits[0]), &scrambled(&base, &edits[1])];
        let settlement = settle_texts(shape.0, texts);
        assert_invariants(shape.0, texts, &settlement);
        prop_assert_ne!(settlement.reason, Some(Reason::TooLarge));
    }
}
