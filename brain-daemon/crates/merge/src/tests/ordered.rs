//! Ordered lists, in which each side's addition stays whole, and sets, which need an item once.

use super::{assert_merges, settle_case, texts};

#[test]
fn additions_that_share_an_item_stay_whole() {
    assert_merges(
        "a.py",
        &[
            "A = ['run'«¦, '--timeout', '30'¦, '--retries', '30'¦, '--timeout', '30', '--retries', '30'»]\n",
            "A = [«¦'-t', '30', ¦¦'-t', '30', »'run'«¦¦, '-r', '30'¦, '-r', '30'»]\n",
            "def f():\n«¦    ul()\n    a()\n    end()\n¦    ul()\n    b()\n    end()\n¦    ul()\n    a()\n    end()\n    ul()\n    b()\n    end()\n»    return\n",
        ],
    );
    // It is sorted only by chance.
    assert_merges("a.json", &[r#"["--a"«¦, "--b", "1"¦, "--c", "2"¦, "--b", "1", "--c", "2"»]"#]);
    assert_merges(
        "README.md",
        &["Intro.\n«¦\nRun:\n\nmake a\n¦\nRun:\n\nmake b\n¦\nRun:\n\nmake a\n\nRun:\n\nmake b\n»"],
    );
}

#[test]
fn one_copy_is_a_later_candidate_and_only_where_a_check_must_prove_it() {
    let case = "x = ['z'«¦, 'a', 'c'¦, 'b', 'c'»]\n";
    let whole = ["x = ['z', 'a', 'c', 'b', 'c']\n", "x = ['z', 'b', 'c', 'a', 'c']\n"];
    assert_eq!(texts(&settle_case("pyproject.toml", case)), whole);
    assert_eq!(texts(&settle_case("a.py", case))[..3], [whole[0], whole[1], "x = ['z', 'a', 'b', 'c']\n"]);
}

#[test]
fn a_set_keeps_one_copy() {
    let items = "['z'«¦, 'a', 'c'¦, 'b', 'c'¦, 'a', 'b', 'c'»]\n";
    assert_merges("a.py", &[&format!("__all__ = {items}"), "x = {z«¦, a, c¦, b, c¦, a, b, c»}\n"]);
    assert_merges(
        "pyproject.toml",
        &[
            &format!("[project]\ndependencies = {items}"),
            &format!("[project.optional-dependencies]\ndev = {items}"),
            "x = ['a', 'b', 'c', 'd'«¦, 'e', 'g'¦, 'f', 'g'¦, 'e', 'f', 'g'»]\n",
        ],
    );
    assert_merges("a.js", &["x = z«¦ && c¦ && b && c¦ && b && c»;\n"]);
    assert_merges("AUTHORS", &["Ada\n«¦Bo\nDi\n¦Cy\nDi\n¦Bo\nCy\nDi\n»"]);
    assert_merges("CHANGES.md", &["- z\n«¦- a\n- c\n¦- b\n- c\n¦- a\n- b\n- c\n»"]);
}
