//! Copies untracked files into a worktree. They are real copies (clones, where the file system has
//! them), so nothing done to them reaches the original. Links and scripts that named the checkout
//! that they came from are made to name the worktree.

pub mod overlays;
pub mod spares;

use super::RunContext;
use brain_checks::languages;
use brain_git::Worktree;
use brain_proto::paths::resolve;
use brain_proto::{Context, Result};
use brain_support::{files, pattern};
use rayon::prelude::*;
use std::ffi::OsStr;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

/// A folder of packages with no more entries than this is simply copied each time.
const LARGE_FOLDER_ENTRIES: usize = 1000;
/// Bundlers and test runners keep what they made from the user's own code in these top folders.
const CACHES: [&str; 5] = [".cache", ".vite", ".vite-temp", ".vitest", ".tmp"];
const MAX_REWRITTEN_BYTES: u64 = 256 << 10;
/// Linux once cut a `#!` line at 127 bytes.
const MAX_SHEBANG_BYTES: usize = 127;

#[derive(Debug, Clone, Default)]
pub struct Source {
    /// The checkout that the files were made in, and whose path they may hold.
    pub checkout: PathBuf,
    /// Where each file or folder is now, and where in a worktree it belongs.
    pub paths: Vec<(PathBuf, String)>,
    /// Whether they were moved out of that checkout, so that their relative links lead nowhere now.
    pub is_moved: bool,
}

impl Source {
    /// Those of `paths` that the checkout has.
    pub fn in_checkout<'a>(checkout: &Path, paths: impl IntoIterator<Item = &'a String>) -> Source {
        let paths = paths.into_iter().map(|path| (checkout.join(path), path.clone()));
        Source {
            checkout: checkout.to_owned(),
            paths: paths.filter(|(place, _)| place.exists()).collect(),
            is_moved: false,
        }
    }

    pub fn targets(&self) -> Vec<String> {
        self.paths.iter().map(|(_, target)| target.clone()).collect()
    }

    /// What is there already stays.
    pub fn copy_into(&self, tree: &Path) -> Result<()> {
        for (place, path) in &self.paths {
            let Some(copy) = self.copy_of(place, path, tree) else { continue };
            let (source, target) = &copy.moves[0];
            let made = fs::create_dir_all(target.parent().unwrap_or(tree)).and_then(|()| {
                match self.link_within(place, source, path, tree) {
                    Some(link) if copy.is_new() => std::os::unix::fs::symlink(link, target),
                    _ => copy.entry(source, target, 0),
                }
            });
            made.context(format_args!("copy {path} into the worktree"))?;
        }
        Ok(())
    }

    fn copies(&self, tree: &Path) -> impl Iterator<Item = Copy> {
        self.paths.iter().filter_map(move |(place, path)| self.copy_of(place, path, tree))
    }

    fn copy_of(&self, place: &Path, path: &str, tree: &Path) -> Option<Copy> {
        // A link at the top is followed, or the worktree would write through it.
        let (source, target) = (place.canonicalize().ok()?, tree.join(path));
        // A commit may have put a link where the checkout has a folder.
        if target.ancestors().skip(1).take_while(|folder| *folder != tree).any(Path::is_symlink) {
            return None;
        }
        Some(Copy {
            holds_packages: source.is_dir()
                && languages::dependency_folders().any(|folder| target.ends_with(folder)),
            made_in: if self.is_moved { self.checkout.join(path) } else { source.clone() },
            moves: [(source, target), (self.checkout.clone(), tree.to_owned())],
        })
    }

    /// If `place` is a link to something that the worktree has too: the link to make at `path`. An
    /// edit through it is then an edit of that file.
    fn link_within(&self, place: &Path, source: &Path, path: &str, tree: &Path) -> Option<PathBuf> {
        let inside = source.strip_prefix(&self.checkout).ok()?;
        let is_installed = languages::dependency_folders().any(|folder| Path::new(path).ends_with(folder));
        let up = "../".repeat(path.matches('/').count());
        (place.is_symlink() && !is_installed && tree.join(inside).exists())
            .then(|| Path::new(&up).join(".").join(inside))
    }
}

impl RunContext {
    /// Gives a worktree installed packages, as quickly as this machine allows. What is there already stays.
    /// Set `may_overlay` only if all that will run there is sandboxed: an overlay needs a user
    /// namespace, in which an unconfined command could not use `sudo`.
    pub async fn add_packages(&self, worktree: &Worktree, source: Source, may_overlay: bool) -> Result<()> {
        for path in &source.paths {
            let target = resolve(worktree.path()).join(&path.1);
            self.remove_overlays(worktree, |overlay| overlay.upper == target).await?;
            let one = Source { paths: vec![path.clone()], checkout: source.checkout.clone(), ..source };
            if !(may_overlay && !self.is_remote() && self.add_overlay(worktree, &one).await?) {
                self.add_copy(worktree, one).await?;
            }
        }
        Ok(())
    }
}

#[derive(Clone)]
struct Copy {
    /// The folder being copied and then its checkout, each with its new place.
    moves: [(PathBuf, PathBuf); 2],
    /// Where the folder was when its relative links were made.
    made_in: PathBuf,
    holds_packages: bool,
}

impl Copy {
    fn is_new(&self) -> bool {
        self.moves[0].1.symlink_metadata().is_err()
    }

    fn is_cache(&self, name: &OsStr) -> bool {
        self.holds_packages && CACHES.iter().any(|cache| name == *cache)
    }

    fn entry(&self, source: &Path, target: &Path, depth: usize) -> io::Result<()> {
        let found = source.symlink_metadata()?;
        let exists = match target.symlink_metadata() {
            // An agent may have left it there, so nothing is copied through it.
            Ok(present) if present.is_symlink() => return Ok(()),
            present => present.is_ok(),
        };
        if found.is_dir() {
            // Another tool's worktree is a whole second checkout, with its own secrets and work.
            if files::is_linked_worktree(source) {
                return Ok(());
            }
            if !exists {
                fs::create_dir(target)?;
            }
            files::children(source).par_iter().try_for_each(|child| {
                let name = child.file_name().unwrap_or_default();
                if depth == 0 && self.is_cache(name) {
                    return Ok(());
                }
                self.entry(child, &target.join(name), depth + 1)
            })?;
        } else if found.is_symlink() && !exists {
            std::os::unix::fs::symlink(self.moved_link(source, target)?, target)?;
        } else if found.is_file() && !exists {
            match self.moved_text(source) {
                Some(text) => {
                    fs::write(target, text).and_then(|()| fs::set_permissions(target, found.permissions()))?
                }
                None => drop(fs::copy(source, target)?),
            }
            // Build tools and Python's bytecode go by the time.
            fs::File::open(target)?.set_modified(found.modified()?)?;
        }
        Ok(())
    }

    fn moved_link(&self, source: &Path, target: &Path) -> io::Result<PathBuf> {
        let link = fs::read_link(source)?;
        let (folder, _) = &self.moves[0];
        let below = source.strip_prefix(folder).unwrap_or(source);
        let reached = normalize(&self.made_in.join(below).with_file_name(&link));
        let inside = |path: &Path| {
            self.moves.iter().find_map(|(from, to)| Some(to.join(path.strip_prefix(from).ok()?)))
        };
        // An absolute link may spell the checkout's path through another link.
        let by_real_parent = || inside(&reached.parent()?.canonicalize().ok()?.join(reached.file_name()?));
        let wanted = inside(&reached).or_else(by_real_parent).unwrap_or(reached);
        let as_it_is = normalize(&target.with_file_name(&link));
        Ok(if as_it_is == wanted { link } else { wanted })
    }

    /// The text of a script or an editable install, if it names a place that has moved.
    fn moved_text(&self, file: &Path) -> Option<String> {
        if !may_name_a_place(file)
            || !file.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_REWRITTEN_BYTES)
        {
            return None;
        }
        let text = fs::read_to_string(file).ok()?;
        let moves = self.moves.each_ref().map(|(from, to)| (from.to_string_lossy(), to.to_string_lossy()));
        let mut moved = String::new();
        let mut rest = text.as_str();
        while let Some((at, (from, to))) =
            moves.iter().filter_map(|pair| Some((rest.find(&*pair.0)?, pair))).min_by_key(|(at, _)| *at)
        {
            let after = &rest[at + from.len()..];
            let is_whole =
                after.is_empty() || after.starts_with(['/', '"', '\'', ':', ' ', '\t', '\r', '\n']);
            moved.extend([&rest[..at], if is_whole { to } else { from }]);
            rest = after;
        }
        moved += rest;
        (moved != text).then(|| with_working_shebang(moved, &moves[0].1))
    }
}

fn may_name_a_place(file: &Path) -> bool {
    pattern!(
        r"/\.?bin/[^/]+$|/site-packages/([^/]+\.(pth|egg-link)|_+editable[^/]*|[^/]+/direct_url\.json)$|/\.pnpm-workspace-state[^/]*$"
    )
    .is_match(&file.to_string_lossy())
}

/// The kernel ends a `#!` line's program at the first space, so such a Python script is started
/// through the shell instead, in a way that Python reads as a string.
fn with_working_shebang(script: String, folder: &str) -> String {
    let (line, body) = script.split_once('\n').unwrap_or((&script, ""));
    let Some(rest) = line.strip_prefix("#!").and_then(|line| line.trim_start().strip_prefix(folder)) else {
        return script;
    };
    if !folder.contains(char::is_whitespace) && line.len() <= MAX_SHEBANG_BYTES {
        return script;
    }
    let (program, flags) = rest.split_once(' ').unwrap_or((rest, ""));
    let program = format!("{folder}{program}").replace('\'', r#"'"'"'"#);
    format!("#!/bin/sh\n'''exec' '{program}' {flags} \"$0\" \"$@\"\n' '''\n{body}")
}

/// Resolves `..` without following links.
fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        if part == std::path::Component::ParentDir {
            normal.pop();
        } else {
            normal.push(part);
        }
    }
    normal
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::symlink;

    fn folders<const N: usize>(names: [&str; N]) -> (tempfile::TempDir, [PathBuf; N]) {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        (scratch, names.map(|name| root.join(name)))
    }

    #[test]
    fn a_copy_has_no_way_back_into_the_checkout() {
        let (_scratch, [from, to]) = folders(["project", "my tree"]);
        let packages = from.join(".venv/lib/site-packages");
        [&packages, &from.join(".venv/bin")].iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        fs::write(packages.join("app.pth"), format!("{0}/src\n{0}-other\n", from.display())).unwrap();
        fs::write(from.join(".venv/bin/tool"), format!("#!{}/.venv/bin/python -E\npass\n", from.display()))
            .unwrap();
        symlink(from.join("src"), packages.join("app")).unwrap();

        Source::in_checkout(&from, &[".venv".to_owned()]).copy_into(&to).unwrap();
        let read = |path: &str| fs::read_to_string(to.join(".venv").join(path)).unwrap();
        assert_eq!(
            read("lib/site-packages/app.pth"),
            format!("{}/src\n{}-other\n", to.display(), from.display())
        );
        assert_eq!(fs::read_link(to.join(".venv/lib/site-packages/app")).unwrap(), to.join("src"));
        let start = format!("#!/bin/sh\n'''exec' '{}/.venv/bin/python' -E \"$0\"", to.display());
        assert!(read("bin/tool").starts_with(&start), "{}", read("bin/tool"));
    }

    #[test]
    fn nothing_is_copied_through_a_link_in_the_worktree() {
        let (_scratch, [from, to, outside]) = folders(["project", "tree", "outside"]);
        [&from.join("data"), &to, &outside].iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        fs::write(from.join("data/file"), "").unwrap();
        symlink(&outside, to.join("data")).unwrap();
        Source::in_checkout(&from, &["data".to_owned()]).copy_into(&to).unwrap();
        assert!(!outside.join("file").exists());
    }

    #[test]
    fn links_in_a_linked_folder_lead_to_the_worktrees_own_packages() {
        let (_scratch, [from, store, to, library]) =
            folders(["project", "store/modules", "deep/er/tree", "library"]);
        [&from, &store].iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        symlink(&store, from.join("node_modules")).unwrap();
        for (link, name) in
            [("../../project/packages/ui", "ui"), ("ui", "alias"), ("../../library", "library")]
        {
            symlink(link, store.join(name)).unwrap();
        }
        Source::in_checkout(&from, &["node_modules".to_owned()]).copy_into(&to).unwrap();
        let links =
            ["ui", "alias", "library"].map(|name| fs::read_link(to.join("node_modules").join(name)).unwrap());
        assert_eq!(links, [to.join("packages/ui"), "ui".into(), library]);
    }
}
