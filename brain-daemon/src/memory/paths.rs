//! Finds the project's paths in a text.

use brain_proto::room;
use brain_support::{pattern, tree_path};
use std::path::Path;

/// Each word of `text`, with the characters that paths and globs have.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let found = pattern!(r"[[\w./@*+~-]&&[^\u{2e80}-\u{d7af}]]+").find_iter(text);
    found.map(|word| word.as_str().trim_end_matches('.')).filter(|word| !word.is_empty())
}

/// Whether a word has a folder or an extension.
pub fn is_path(word: &str) -> bool {
    pattern!(r"\w/|/\w|[\w-]{2}\.[A-Za-z][A-Za-z0-9]{0,9}$|^\w\.[a-z]{1,2}$").is_match(word)
        && !["e.g", "i.e"].contains(&word)
}

/// `path` from the project's root. `None` if it is outside the project.
pub fn within(root: &str, path: &str) -> Option<String> {
    let relative = path.strip_prefix(root).and_then(|rest| rest.strip_prefix('/')).unwrap_or(path);
    tree_path::join("", relative).filter(|path| !path.is_empty())
}

/// As [`within`], but an absolute path may also lead through a link or into one of the project's
/// worktrees. For such a path it reads the disk.
pub fn in_any_checkout(root: &str, path: &str) -> Option<String> {
    // What `words` leaves of a URL begins with two slashes.
    if !path.starts_with('/') || path.starts_with("//") || !root.starts_with('/') {
        return within(root, path);
    }
    let resolved = brain_proto::paths::resolve(Path::new(path));
    let place = room::locate(&resolved);
    let tree = place.tree.filter(|tree| place.room == Path::new(root) && tree != Path::new(root));
    match tree {
        Some(tree) => within(&tree.to_string_lossy(), &resolved.to_string_lossy()),
        None => within(root, path).or_else(|| within(root, &resolved.to_string_lossy())),
    }
}
