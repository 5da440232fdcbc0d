//! Normalises resource names. A path becomes relative to the project's root, whichever worktree or
//! subfolder the caller is in, and a folder ends in a slash.

use crate::handler::Caller;
use brain_proto::{paths, room};
use brain_support::glob::has_wildcard;
use std::path::{Path, PathBuf};

/// Drops empty and `.` parts and resolves `..`, without looking at the disk. The root is `./`.
pub fn tidy(given: &str) -> String {
    let given = given.trim();
    if given.contains("://") {
        return given.to_owned();
    }
    let mut parts: Vec<&str> = Vec::new();
    for part in given.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    let is_folder = matches!(given.rsplit('/').next(), Some("" | "." | ".."));
    match (given.starts_with('/'), parts.join("/")) {
        (true, path) if path.is_empty() => "/".into(),
        (false, path) if path.is_empty() => "./".into(),
        (absolute, path) => {
            format!("{}{path}{}", if absolute { "/" } else { "" }, if is_folder { "/" } else { "" })
        }
    }
}

/// The checkout that a caller works in.
pub struct Checkout<'a> {
    room: &'a Path,
    root: PathBuf,
    /// The caller's folder, relative to `root`.
    inside: PathBuf,
}

impl<'a> Checkout<'a> {
    pub fn of(caller: &'a Caller) -> Checkout<'a> {
        let room = Path::new(&caller.room);
        if caller.cwd == room || !caller.cwd.is_absolute() {
            return Checkout { room, root: room.into(), inside: PathBuf::new() };
        }
        let cwd = paths::resolve(&caller.cwd);
        let place = room::locate(&caller.cwd);
        // If the room is just a name and not a path, the caller's own checkout is the project.
        let root = match place.tree {
            Some(tree) if place.room == room || !room.is_absolute() => tree,
            None if !room.is_absolute() => cwd.clone(),
            _ => room.into(),
        };
        Checkout { room, inside: cwd.strip_prefix(&root).map(Into::into).unwrap_or_default(), root }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn normalise(&self, given: &str) -> String {
        let path = tidy(given);
        if path.contains("://") {
            return path;
        }
        let from_cwd = self.is_relative_to_cwd(given.trim(), &path);
        let path = if from_cwd { tidy(&format!("{}/{path}", self.inside.display())) } else { path };
        if !self.root.is_absolute() && !path.starts_with('/') {
            return path;
        }
        let full = self.root.join(&path);
        let (is_linked, is_folder) = self.inspect(&path);
        let is_outside = path.starts_with('/') || path.starts_with("../");
        let real = (is_linked || is_outside).then(|| paths::resolve(&full));
        let slash = path.ends_with('/') || real.as_ref().map_or(is_folder, |real| real.is_dir());
        let path = match real.as_ref().map(|real| (self.relative(real), real)) {
            Some((Some(relative), _)) => relative.to_string_lossy().into_owned(),
            Some((None, real)) if is_outside => real.to_string_lossy().into_owned(),
            _ => path,
        };
        tidy(&if slash && !path.is_empty() { path + "/" } else { path })
    }

    /// In a subfolder, a path is relative to that subfolder, unless it is a bare word or exists
    /// only relative to the root.
    fn is_relative_to_cwd(&self, given: &str, path: &str) -> bool {
        if self.inside.as_os_str().is_empty() || path.starts_with('/') {
            return false;
        }
        let first = path.split('/').next().unwrap_or_default();
        given.starts_with("./")
            || self.root.join(&self.inside).join(first).exists()
            || (!self.root.join(first).exists() && (path.contains(['.', '/']) || has_wildcard(path)))
    }

    /// Returns whether `path` passes through a symbolic link, and whether it is a folder.
    fn inspect(&self, path: &str) -> (bool, bool) {
        let mut walked = self.root.clone();
        for part in Path::new(path) {
            walked.push(part);
            match walked.symlink_metadata() {
                Ok(entry) if entry.is_dir() => {}
                entry => return (entry.is_ok_and(|entry| entry.is_symlink()), false),
            }
        }
        (false, true)
    }

    fn relative<'p>(&self, real: &'p Path) -> Option<&'p Path> {
        let place = room::locate(real);
        let worktree = if place.room == self.room { place.tree } else { None };
        [worktree.as_deref(), Some(&self.root), Some(self.room)]
            .into_iter()
            .find_map(|root| real.strip_prefix(root?).ok())
    }
}
