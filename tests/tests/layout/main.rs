//! Enforces who may import whom, between crates and between the daemon's subjects.
//!
//! If a test here fails, first try to move the code to a subject that may already use what it needs.
//! Extend a table only for a new crate or subject, or for a dependency on an earlier row.

mod architecture_page;
mod crates;
mod paths;
mod subjects;

use std::path::Path;

/// Each row is a name and what it may use. A row may name only rows above it, which rules out cycles.
type Table<'a> = &'a [(&'a str, &'a [&'a str])];

const CRATES: Table = &[
    ("proto", &[]),
    ("support", &["proto"]),
    ("git", &["proto", "support"]),
    ("sandbox", &["proto", "support"]),
    ("process", &["proto", "support", "sandbox"]),
    ("remote", &["proto", "support", "process"]),
    ("kubernetes", &["proto", "support", "process", "remote"]),
    ("llm", &["proto", "support"]),
    ("forge", &["proto", "support"]),
    ("signatures", &["proto", "support"]),
    ("merge", &[]),
    ("checks", &["proto", "support", "process"]),
    ("runners", &["proto", "support", "sandbox", "process", "llm"]),
    (
        "daemon",
        &[
            "proto",
            "support",
            "git",
            "sandbox",
            "process",
            "remote",
            "kubernetes",
            "llm",
            "forge",
            "signatures",
            "merge",
            "checks",
            "runners",
        ],
    ),
    ("cli", &["proto"]),
    ("mcp-shim", &["proto"]),
];

/// The modules of brain-daemon/src. `app` is not listed: see [`subjects::EXEMPT`].
#[rustfmt::skip]
const SUBJECTS: Table = &[
    ("store", &[]),
    ("handler", &["store"]),
    ("config", &[]),
    ("agents", &["store", "handler"]),
    ("coordination", &["store", "handler", "agents"]),
    ("planning", &["store", "handler", "coordination"]),
    ("workspace", &["handler", "config"]),
    ("gate", &["config", "workspace"]),
    ("merging", &["config", "workspace", "gate"]),
    ("memory", &["store", "handler", "agents"]),
    ("forge", &["store", "config", "workspace"]),
    ("runs", &[
        "store", "handler", "config", "agents", "coordination", "planning", "workspace", "gate", "merging", "memory",
        "forge",
    ]),
    ("pull_requests", &["store", "agents", "workspace", "forge", "runs"]),
    ("gate_requests", &["store", "handler", "config", "agents", "coordination", "workspace", "gate", "runs"]),
    ("tournaments", &["store", "handler", "config", "agents", "coordination", "workspace", "gate", "runs"]),
    ("queue", &["store", "handler", "config", "workspace", "forge", "runs", "pull_requests"]),
    ("todo", &["store", "handler", "coordination", "forge", "runs", "tournaments"]),
    ("views", &["store", "handler", "workspace", "merging", "runs", "tournaments"]),
    ("maintenance", &[
        "store", "handler", "config", "agents", "coordination", "workspace", "memory", "runs", "gate_requests",
        "tournaments",
    ]),
    ("api", &["store", "handler", "config", "agents", "coordination", "memory", "runs"]),
    ("serve", &[
        "store", "config", "coordination", "memory", "runs", "pull_requests", "tournaments", "queue", "maintenance",
        "api",
    ]),
];

/// The modules of the `checks` crate.
#[rustfmt::skip]
const CHECKS_MODULES: Table = &[
    ("verdict", &[]),
    ("xml", &[]),
    ("tree", &[]),
    ("check", &["tree"]),
    ("install", &["tree", "check"]),
    ("outline", &["tree"]),
    ("tree_environment", &["check"]),
    ("diagnostics", &["verdict"]),
    ("language", &["verdict", "tree", "check", "install", "outline", "tree_environment", "diagnostics"]),
    ("languages", &[
        "verdict", "xml", "tree", "check", "install", "outline", "tree_environment", "diagnostics", "language",
    ]),
    ("environment", &["check", "tree_environment", "languages"]),
    ("detection", &["tree", "check", "install", "language", "languages", "environment"]),
    ("output", &["verdict", "xml", "check", "diagnostics", "languages"]),
    ("outside_paths", &["tree", "languages"]),
    ("guard", &["verdict", "tree", "check", "install", "outline", "language", "languages"]),
    ("new_tests", &["verdict", "tree", "check", "language", "languages", "guard"]),
    ("leftovers", &["languages", "guard"]),
    ("blame", &["verdict", "languages"]),
    ("pins", &[]),
    ("regeneration", &["tree", "check", "languages"]),
    ("shared_files", &["tree", "language", "languages", "regeneration"]),
    ("load_tree", &["tree", "language", "languages", "environment", "guard"]),
];

fn allowed<'a>(table: Table<'a>, name: &str) -> Option<&'a [&'a str]> {
    table.iter().find(|(row, _)| *row == name).map(|(_, allowed)| *allowed)
}

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A scratch folder with the given files, for testing the checkers themselves.
fn sample(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

#[test]
fn crates_depend_only_on_what_the_table_allows() {
    let problems = crates::check(repository(), CRATES);
    assert!(problems.is_empty(), "see CRATES in {}:\n{}", file!(), problems.join("\n"));
}

#[test]
fn subjects_import_only_what_the_table_allows() {
    let problems = subjects::check(&repository().join("brain-daemon/src"), SUBJECTS);
    assert!(problems.is_empty(), "see SUBJECTS in {}:\n{}", file!(), problems.join("\n"));
}

#[test]
fn the_modules_of_checks_import_only_what_the_table_allows() {
    let problems = subjects::check(&repository().join("brain-daemon/crates/checks/src"), CHECKS_MODULES);
    assert!(problems.is_empty(), "see CHECKS_MODULES in {}:\n{}", file!(), problems.join("\n"));
}

#[test]
fn the_tables_allow_no_cycle() {
    for table in [CRATES, SUBJECTS, CHECKS_MODULES] {
        for (index, (name, uses)) in table.iter().enumerate() {
            for used in *uses {
                assert!(allowed(&table[..index], used).is_some(), "`{used}` must come before `{name}`");
            }
        }
    }
}
