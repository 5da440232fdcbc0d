//! Keeps the user's untracked files out of pods when a worktree already has them, as one does that a local
//! run has used. They are recorded as they are copied, since `setup` may make a file of the same name.

use brain_checks::guard;
use brain_git::Worktree;
use brain_proto::files::{read_json, write_json};
use brain_proto::{Context, Result};
use std::collections::BTreeSet;
use std::path::PathBuf;

const RECORD: &str = "users-files.json";

/// Whether the patterns of `copy` name this file or folder.
pub fn is_named(copy: &[String], path: &str) -> bool {
    guard::matcher(copy).is_ok_and(|matches| matches(path) || matches(&format!("{path}/.")))
}

/// Call it before these paths are copied from the user's checkout.
pub fn record(worktree: &Worktree, paths: impl IntoIterator<Item = String>) -> Result<()> {
    let mut all = recorded(worktree)?;
    let before = all.len();
    all.extend(paths);
    if all.len() == before {
        return Ok(());
    }
    write_json(&worktree.state().join(RECORD), &all).context("record the copied files")
}

/// Those in the worktree that `copy` does not name.
pub fn withheld(worktree: &Worktree, copy: &[String]) -> Result<Vec<PathBuf>> {
    let unnamed = recorded(worktree)?.into_iter().filter(|path| !is_named(copy, path));
    Ok(unnamed.map(|path| worktree.path().join(path)).collect())
}

fn recorded(worktree: &Worktree) -> Result<BTreeSet<String>> {
    let file = worktree.state().join(RECORD);
    if file.exists() {
        read_json(&file).context("read the list of copied files")
    } else {
        Ok(BTreeSet::new())
    }
}
