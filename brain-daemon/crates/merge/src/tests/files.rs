//! Kinds of file, encodings, limits, and what a result says about itself.

use super::{settle_case, settle_texts, texts};
use crate::{Conflict, Kind, Labels, MAX_BYTES, Reason, settle};

#[test]
fn the_kind_comes_from_the_path() {
    let kinds = [
        (Kind::Code, "a.py src/a.c Makefile run.sh CMakeLists.txt docs/conf.py history.go"),
        (
            Kind::Manifest,
            "web/package.json Cargo.toml pyproject.toml go.mod requirements-dev.txt requirements/a.in",
        ),
        (
            Kind::Data,
            "tsconfig.json .github/ci.yml brain.toml tox.ini .env.example CODEOWNERS tests/golden/a.txt",
        ),
        (Kind::Prose, "README.md docs/a.rst CHANGES notes.txt .gitignore web/.dockerignore tests/README.md"),
    ];
    for (kind, paths) in kinds {
        paths.split(' ').for_each(|path| assert_eq!(Kind::of(path), kind, "{path}"));
    }
}

#[test]
fn lock_files_and_unknown_languages_get_nothing() {
    let locks = "package-lock.json npm-shrinkwrap.json pnpm-lock.yaml Cargo.lock go.sum uv.lock pylock.toml pylock.dev.toml";
    for path in locks.split(' ').chain(["a.c", "Makefile", "a.min.js", "VERSION", ""]) {
        let settlement = settle_case(path, "{«¦\"a\": 1¦\"b\": 2»}");
        assert_eq!((settlement.reason, settlement.partial), (Some(Reason::UnknownFormat), None), "{path}");
    }
}

#[test]
fn text_that_is_not_utf8_or_does_not_parse_is_refused() {
    for ours in [&b"- caf\xe9\n"[..], b"-\0 \0a\0"] {
        let conflict = Conflict { path: "a.md", base: b"", ours, theirs: b"- b\n" };
        assert_eq!(settle(conflict, Labels::default()).reason, Some(Reason::NotText));
    }
    for (path, case) in [
        ("a.py", "x = 1\n«¦y = (\n¦z = 1\n»"),
        ("a.rs", "fn f(«¦a: u8¦b u8») {}"),
        ("a.rs", "fn f() { «¦a()¦let b = 1 let c = 1;» }"),
        ("a.json", "[1«¦,,2¦,3»]"),
        ("a.json", "[1«¦ 2¦,3»]"),
        ("a.toml", "a = 1\n«¦a = 2\n¦b = 1\n»"),
    ] {
        assert_eq!(settle_case(path, case).reason, Some(Reason::DoesNotParse), "{case}");
    }
}

#[test]
fn a_file_is_saved_as_the_sides_saved_it() {
    let merged = |versions| texts(&settle_texts("a.py", versions))[0].to_owned();
    assert_eq!(
        merged(["\u{feff}a()\r\n", "\u{feff}a()\r\nb()\r\n", "\u{feff}a()\r\nc()\r\n"]),
        "\u{feff}a()\r\nb()\r\nc()\r\n"
    );
    assert_eq!(merged(["a()", "a()\nb()", "a()\nc()"]), "a()\nb()\nc()");
    assert_eq!(merged(["a()", "a()\nb()", "a()\nc()\n"]), "a()\nb()\nc()\n");
    assert_eq!(merged(["a()\n", "a()\nb()\n", "a()\r\nc()\r\n"]), "a()\r\nb()\r\nc()\r\n");
    assert_eq!(
        merged(["a()\r\nz()\r\n", "a()\r\nz()\r\nb()\n", "a()\r\nz()\r\nc()\r\n"]),
        "a()\r\nz()\r\nb()\nc()\r\n"
    );
}

#[test]
fn places_are_the_lines_that_git_could_not_merge() {
    let case =
        "A = «1¦2¦1»\n\nX = [«¦1¦'b'»]\n\nB = 1\n«¦C = 1\n¦D = 1\n»Z = 1\n«E = 1\nF = 1\n¦F = 1\n¦E = 1\n»";
    let candidate = &settle_case("a.py", case).candidates[0];
    assert_eq!(candidate.text, "A = 2\n\nX = [1, 'b']\n\nB = 1\nC = 1\nD = 1\nZ = 1\n");
    assert_eq!(candidate.places, [3..4, 6..8, 9..9]);
}

#[test]
fn a_partial_result_marks_only_the_disagreement_and_shows_its_base() {
    let case = "def f(x«¦, a=1¦, b=2»):\r\n    pass\r\nLIMIT = «10¦20¦30»\r\n«¦A = 1\r\n¦B = 1\r\n»";
    let settlement = settle_case("a.py", case);
    assert_eq!((settlement.reason, settlement.candidates.len()), (Some(Reason::Disagreement), 0));
    let partial = settlement.partial.unwrap();
    let lines = [
        "def f(x, a=1, b=2):",
        "    pass",
        "<<<<<<< ours",
        "LIMIT = 20",
        "||||||| base",
        "LIMIT = 10",
        "=======",
        "LIMIT = 30",
        ">>>>>>> theirs",
        "A = 1",
        "B = 1",
        "",
    ];
    assert_eq!(partial.text, lines.join("\r\n"));
    assert_eq!(partial.places, [1..2, 10..12]);
    assert_eq!((partial.remaining.len(), &partial.remaining[0]), (1, &(3..10)));
    assert_eq!(settle_case("a.py", "LIMIT = «10¦20¦30»\n").partial, None);
}

#[test]
fn a_marker_on_the_last_line_ends_in_a_newline() {
    let partial = settle_case("a.py", "f(«¦a=1¦b=2»)\npass\nX = «1¦2¦3»").partial.unwrap();
    assert!(partial.text.ends_with("X = 3\n>>>>>>> theirs\n"), "{}", partial.text);
}

#[test]
fn size_and_nesting_past_the_limits_are_refused() {
    let large = "- a\n".repeat(MAX_BYTES / 4 + 1);
    assert_eq!(settle_texts("a.md", ["", &large, "- b\n"]).reason, Some(Reason::TooLarge));
    let nested = |depth: usize| format!("{}«¦1¦2»{}\n", "[".repeat(depth), "]".repeat(depth));
    for path in ["a.json", "a.py", "a.ts", "a.yaml"] {
        assert_eq!(settle_case(path, &nested(5_000)).reason, Some(Reason::TooLarge), "{path}");
    }
    let indented: String = (0..400).map(|depth| format!("{}a:\n", " ".repeat(depth))).collect();
    assert_eq!(settle_case("a.yaml", &format!("{indented}«¦b: 1\n¦c: 1\n»")).reason, Some(Reason::TooLarge));
    assert_eq!(settle_case("a.md", &format!("{}«¦- b\n¦- c\n»", indented.replace("a:", "- a"))).reason, None);
}

#[test]
fn nesting_overflows_neither_a_small_stack_nor_a_grammar() {
    let nested = format!("{}«¦1¦2»{}\n", "[".repeat(190), "]".repeat(190));
    let thread = std::thread::Builder::new().stack_size(128 << 10);
    assert_eq!(thread.spawn(move || settle_case("a.json", &nested).reason).unwrap().join().unwrap(), None);
    for indentation in [" ", " \\\n"] {
        let mut blocks: String =
            (0..520).map(|depth| format!("{}if a:\n", indentation.repeat(depth))).collect();
        blocks += &format!("{}f('a'«¦, b¦, c»)\n", indentation.repeat(520));
        assert_eq!(settle_case("a.py", &blocks).reason, Some(Reason::TooLarge));
    }
}

#[test]
fn a_very_long_list_is_refused_only_if_both_sides_changed_it() {
    let line = "a ".repeat(20_001);
    assert_eq!(settle_case("a.md", &format!("{line}«¦B is.¦C is.»\n")).reason, Some(Reason::TooLarge));
    assert_eq!(settle_case("a.md", &format!("{line}\n\n- a\n«¦- b\n¦- c\n»")).reason, None);
}
