//! The samples are what the real tools printed, with `$TREE` for the folder that they ran in.

use crate::mutate::{for_mutants, samples};
use brain_checks::{Check, Diagnostic, Verdict};
use brain_process::{End, Keeper};
use brain_proto::text::strip_control;
use tempfile::TempDir;

fn tree() -> TempDir {
    let tree = tempfile::tempdir().unwrap();
    std::fs::create_dir(tree.path().join("src")).unwrap();
    for file in ["src/lib.rs", "a.go", "a_test.go", "a.ts", "a.test.js", "test_a.py"] {
        std::fs::write(tree.path().join(file), "").unwrap();
    }
    tree
}

#[track_caller]
fn failures(tree: &TempDir, output: &[u8]) -> Vec<Diagnostic> {
    let (tree, keeper) = (tree.path(), Keeper::at(tree.path()));
    let marker = regex::bytes::Regex::new(r"\$TREE").unwrap();
    std::fs::write(keeper.stdout(), marker.replace_all(output, tree.to_str().unwrap().as_bytes())).unwrap();
    match Check::named("make").read(tree, &keeper, &End::Exited(1), &[]) {
        Verdict::Failed(found) => found,
        other => panic!("a check that failed counts as {other:?}"),
    }
}

#[test]
fn each_samples_errors_have_a_place() {
    let tree = tree();
    for sample in samples("checks") {
        let found = failures(&tree, &sample.bytes);
        assert!(found.iter().all(|error| error.line.is_some()), "{}: {found:?}", sample.name);
    }
}

#[test]
fn a_conftest_that_cannot_be_imported_is_one_error_at_its_cause() {
    let output = "ImportError while loading conftest '$TREE/conftest.py'.\nconftest.py:7: in <module>\n    import test_a\n\
        test_a.py:29: in <module>\n    from b import c\nE   ImportError: cannot import name 'c' from 'b'\n";
    let found = failures(&tree(), output.as_bytes());
    let seen: Vec<_> = found.iter().map(|it| (it.file.as_deref(), it.line, it.message.as_str())).collect();
    assert_eq!(seen, [(Some("test_a.py"), Some(29), "ImportError: cannot import name 'c' from 'b'")]);
}

#[test]
fn the_tree_itself_is_no_file() {
    assert_eq!(failures(&tree(), b"$TREE\n  3:1  error  Bad  rule")[0].file, None);
}

#[test]
fn a_failure_stays_one_and_its_errors_are_plain_and_inside_the_tree() {
    let tree = tree();
    for_mutants(&samples("checks"), 600, |_, output| {
        let found = failures(&tree, output);
        assert!(!found.is_empty());
        for error in found {
            assert!(!error.identity().is_empty() && error.message.len() < 5000);
            assert!(!error.message.is_empty() && strip_control(&error.message) == error.message, "{error:?}");
            let is_inside = |file: &String| file.split('/').all(|part| !matches!(part, "" | "." | ".."));
            assert!(error.file.iter().all(is_inside), "{error:?}");
        }
    });
}
