//! Markdown, reStructuredText and plain text.

use super::{assert_disagree, assert_merges};

#[test]
fn a_changelog_takes_both_entries_under_one_heading() {
    assert_merges(
        "CHANGELOG.md",
        &[
            "- first\n«¦- loud\n¦- bang\n¦- loud\n- bang\n»",
            "# Log\n«¦\n- a\n¦\n- b\n¦\n- a\n- b\n»",
            "- first\n«¦- Fix bug 1\n  at length\n¦- Fix bug 2\n¦- Fix bug 1\n  at length\n- Fix bug 2\n»",
            "- a\n«¦- c\n¦  - b\n¦  - b\n- c\n»",
            "# Log\n\n«¦## Next\n\n### Added\n\n- a\n\n### Fixed\n\n- b\n\n¦## Next\n\n### Added\n\n- c\n\n¦## Next\n\n### Added\n\n- a\n- c\n\n### Fixed\n\n- b\n\n»## 1.0\n\n### Added\n\n- z\n",
            "## Next\n\n«- a\n¦## 1.1\n\n- a\n¦- b\n- a\n¦- b\n\n## 1.1\n\n- a\n»",
            "«¦## 1.0.1\n\n- a\n\n¦## 1.1.0\n\n- b\n\n¦## 1.1.0\n\n- b\n\n## 1.0.1\n\n- a\n\n»## 1.0.0\n",
            "«¦# Log\n\n- a\n¦# Log\n\n- b\n¦# Log\n\n- a\n- b\n»",
        ],
    );
    assert_merges(
        "CHANGES.rst",
        &[
            "«¦Version 2\n---------\n\n-   a\n\n¦Version 2\n---------\n\n-   b\n\n¦Version 2\n---------\n\n-   a\n-   b\n\n»Version 1\n---------\n",
        ],
    );
}

#[test]
fn sections_examples_rows_and_sentences_stay_whole() {
    let section = |name: &str| format!("\n## {name}\n\nRun:\n\n```sh\n# first\nmake {name}\n```\n");
    let (a, b) = (section("a"), section("b"));
    assert_merges(
        "README.md",
        &[
            &format!("# Tool\n{}«¦{a}¦{b}¦{a}{b}»", section("old")),
            &format!("# Tool\n«¦{a}¦\nMore.\n¦\nMore.\n{a}»"),
            "| Flag | Use |\n|---|---|\n«¦| `-a` | A |\n¦| `-b` | B |\n¦| `-a` | A |\n| `-b` | B |\n»",
            "The «quick¦fast¦quick¦fast» fox jumps over the «dog¦dog¦cat¦cat».\n",
            "It reads JSON«¦, TOML¦, YAML¦, TOML, YAML» and text.\n",
            "«One two three four\nfive six seven.¦One two\nthree four five six seven.¦One two three four\nfive six eight.¦One two\nthree four five six eight.»\n",
        ],
    );
    assert_merges("AUTHORS", &["Ada\n«¦Bo\n¦Cy\n¦Bo\nCy\n»"]);
}

#[test]
fn two_wordings_or_values_for_one_thing_disagree() {
    assert_disagree(
        "notes.txt",
        &[
            "«one¦two¦three»\n",
            "«¦one\n¦two\n»",
            "It waits «10 seconds¦20 seconds¦10 minutes» at most.\n",
            "It is «¦not ¦very »fast.\n",
            "Intro.\n«¦The limit is 10 files.\n¦The limit is 20 files.\n»",
            "Intro.\n«¦limit: 10\n¦limit: 20\n»",
            "| a | 1 |\n«¦| b | 2 |\n¦| b | 3 |\n»",
            "```toml\na = 1\n«¦b = 1\n¦b = 2\n»```\n",
            "[a]: x\n«¦[b]: y\n¦[b]: z\n»",
            "# Tool\n«¦\n## Use\n\nThis way.\n¦\n## Use\n\nThat way.\n»",
            "- a\n«- the old entry\n¦¦- the older entry\n»",
            "By Ada, «¦Grace, ¦»Bo, «¦¦Grace, »Cy.\n",
        ],
    );
}

#[test]
fn two_sentences_that_are_nearly_the_same_disagree() {
    assert_disagree(
        "README.md",
        &[
            "It is short.«¦ Retries are on by default.¦ Retries are off by default.»\n",
            "It is short.\n«¦Retries are on by default.\n¦Retries are not on by default.\n»",
            "One.«¦ See below. Always retry a failed call.¦ Never retry a failed call.» Two.\n",
        ],
    );
    assert_merges(
        "README.md",
        &[
            "One.«¦ Retries are on by default.¦ Logs are off by default.¦ Retries are on by default. Logs are off by default.»\n",
        ],
    );
}

#[test]
fn a_list_that_counts_up_is_renumbered() {
    assert_merges(
        "README.md",
        &[
            "1. One\n2. Two\n«¦3. Build\n¦3. Ship\n¦3. Build\n4. Ship\n»\nOr:\n\n1. Other\n",
            "1. One\n«¦2. Build\n¦2. Ship\n¦2. Build\n3. Ship\n»«2¦3¦3¦4». Tell the whole team\n",
            "1. One\n«¦2. Build\n3. Test\n¦2. Ship\n3. Test\n¦2. Build\n3. Test\n4. Ship\n5. Test\n»",
            "1. One\n«¦1. Build\n¦1. Ship\n¦1. Build\n1. Ship\n»",
            "8. One\n«¦9. Build\n¦9. Ship\n   - far\n¦9. Build\n10. Ship\n    - far\n»",
            "- a\n  1) One\n«¦  2) Build\n¦  2) Ship\n¦  2) Build\n  3) Ship\n»",
        ],
    );
}
