//! Decides whether some work concerns the paths that a rule is limited to. A missed rule costs more
//! than a needless one, so a doubt counts as yes.

use super::paths;
use super::rules::Work;
use brain_support::glob::{Pattern, has_wildcard};
use brain_support::tree_path::{self, is_within, name_of};
use globset::{GlobBuilder, GlobMatcher};
use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::Path;

/// How much of a folder is searched for a file that a rule covers.
const MAX_FILES_SEARCHED: usize = 5000;
/// Of the absolute paths in a prompt, only this many are looked up on disk.
const MAX_ABSOLUTE_PATHS: usize = 500;
/// Of the globs in a prompt, only this many are compared with the rules', and only short ones.
const MAX_NAMED_GLOBS: usize = 20;
const MAX_NAMED_GLOB_BYTES: usize = 200;

/// The parts of a project that some work may touch. Paths are from the project's root.
pub struct Reach<'a> {
    root: &'a Path,
    /// Every word of the work that may be a path.
    named: Vec<String>,
    /// Its scopes, and the globs in its text.
    globs: Vec<String>,
    files_in_named_folders: OnceCell<Vec<String>>,
}

impl<'a> Reach<'a> {
    pub fn of(room: &'a str, work: &Work) -> Reach<'a> {
        let root = Path::new(room);
        let mut named: Vec<String> =
            work.files.iter().filter_map(|file| paths::in_any_checkout(room, file)).collect();
        named.extend((!work.folder.is_empty()).then(|| format!("{}/", work.folder)));
        let mut globs = Vec::new();
        let mut seen = HashSet::new();
        let mut absolute = 0;
        for word in paths::words(&work.text).map(|word| word.trim_start_matches('@')) {
            // Markdown's emphasis is not a wildcard.
            let word =
                if word.starts_with('*') && word.ends_with('*') { word.trim_matches('*') } else { word };
            if !seen.insert(word) {
                continue;
            }
            absolute += usize::from(word.starts_with('/'));
            let locate = if absolute <= MAX_ABSOLUTE_PATHS { paths::in_any_checkout } else { paths::within };
            let here = (!work.folder.is_empty() && paths::is_path(word))
                .then(|| tree_path::join(&work.folder, word));
            for path in locate(room, word).into_iter().chain(here.flatten()) {
                let is_glob =
                    has_wildcard(&path) && paths::is_path(word) && path.len() <= MAX_NAMED_GLOB_BYTES;
                if is_glob && globs.len() < MAX_NAMED_GLOBS {
                    globs.extend(spellings(root, &path));
                }
                named.push(if word.ends_with('/') { path + "/" } else { path });
            }
        }
        for scope in work.scopes.iter().map(|scope| scope.trim()) {
            // As in `.gitignore`, a leading slash may stand for the project's root.
            let inside = paths::in_any_checkout(room, scope)
                .or_else(|| tree_path::join("", scope.trim_start_matches('/')));
            globs.extend(inside.iter().flat_map(|scope| spellings(root, scope)));
        }
        Reach { root, named, globs, files_in_named_folders: OnceCell::new() }
    }

    pub fn includes(&self, glob: &str) -> bool {
        // `remember` refuses both, but an edit of the rule's file can leave them.
        let (Ok(matcher), false) = (matcher(glob), glob.starts_with('!')) else { return true };
        let covers = |path: &str| {
            is_within(path, glob)
                || tree_path::ancestors(path).any(|above| !above.is_empty() && matcher.is_match(above))
        };
        let folder = fixed_part(glob);
        // A folder above the glob's counts, as does the bare name of its folder.
        let is_concerned = |path: &String| {
            let own = fixed_part(path);
            covers(path.trim_end_matches('/'))
                || (!folder.is_empty() && (own == folder || path.trim_end_matches('/') == name_of(folder)))
                || (!own.is_empty() && path.contains('/') && is_within(folder, own))
                || (is_folder(path) && !folder.is_empty() && glob.contains("**") && is_within(own, folder))
                || (is_folder(path) && matcher.is_match(format!("{own}/file")))
        };
        self.named.iter().any(is_concerned)
            || self.overlaps(glob)
            || (self.root.is_absolute()
                && (self.files_in_named_folders().iter().any(|file| covers(file))
                    || self.files_named_in_part(folder).iter().any(|file| covers(file))))
    }

    /// Whether some file, which need not exist yet, would match both.
    fn overlaps(&self, glob: &str) -> bool {
        spellings(self.root, glob).iter().any(|own| {
            let own = Pattern::new(own);
            self.globs.iter().any(|other| own.overlaps(&Pattern::new(other)))
        })
    }

    fn files_in_named_folders(&self) -> &[String] {
        self.files_in_named_folders.get_or_init(|| {
            let folders = self.named.iter().filter(|path| is_folder(path) && self.root.join(path).is_dir());
            folders.flat_map(|folder| self.walk(folder)).take(MAX_FILES_SEARCHED).collect()
        })
    }

    /// The files in `folder` that the work names without their leading folders.
    fn files_named_in_part(&self, folder: &str) -> Vec<String> {
        let is_loose = |path: &&String| paths::is_path(path) && !self.root.join(path).exists();
        let loose: HashSet<&str> = self.named.iter().filter(is_loose).map(String::as_str).collect();
        if loose.is_empty() {
            return Vec::new();
        }
        let is_named = |file: &String| file.match_indices('/').any(|(at, _)| loose.contains(&file[at + 1..]));
        self.walk(folder).take(MAX_FILES_SEARCHED).filter(is_named).collect()
    }

    fn walk(&self, folder: &str) -> impl Iterator<Item = String> + use<'a> {
        let root = self.root;
        let entries = ignore::Walk::new(root.join(folder)).flatten();
        entries.filter_map(move |entry| {
            Some(entry.path().strip_prefix(root).ok()?.to_string_lossy().into_owned())
        })
    }
}

/// Whether the project surely has no file or folder that the glob matches.
pub fn matches_nothing(room: &str, glob: &str) -> bool {
    let root = Path::new(room);
    let Ok(matcher) = matcher(glob) else { return false };
    if !root.is_absolute() || root.join(glob).exists() {
        return false;
    }
    let mut walk = ignore::WalkBuilder::new(root.join(fixed_part(glob)));
    let entries = walk.hidden(false).filter_entry(|entry| entry.file_name() != ".git").build().flatten();
    entries.enumerate().all(|(seen, entry)| {
        seen < MAX_FILES_SEARCHED && !entry.path().strip_prefix(root).is_ok_and(|path| matcher.is_match(path))
    })
}

fn is_folder(path: &str) -> bool {
    path.contains('/') && !name_of(path).contains('.')
}

/// As in `.gitignore`, a glob with a wildcard and no slash matches at any depth.
fn at_any_depth(glob: &str) -> String {
    if !glob.contains('/') && glob.contains('*') { format!("**/{glob}") } else { glob.to_owned() }
}

pub fn matcher(glob: &str) -> Result<GlobMatcher, globset::Error> {
    Ok(GlobBuilder::new(&at_any_depth(glob)).literal_separator(true).build()?.compile_matcher())
}

/// A path or a glob as patterns of files: itself, and all below it if it may be a folder. The empty
/// path is the whole project.
fn spellings(root: &Path, glob: &str) -> Vec<String> {
    if glob.is_empty() {
        return vec!["**".into()];
    }
    let place = root.join(glob);
    let may_be_folder = place.is_dir() || !(name_of(glob).contains('.') || place.is_file());
    let glob = at_any_depth(glob);
    may_be_folder.then(|| format!("{glob}/")).into_iter().chain([glob]).collect()
}

/// The folders before a glob's first wildcard.
fn fixed_part(glob: &str) -> &str {
    glob.find(['*', '?', '[', '{']).map_or(glob, |at| tree_path::folder_of(&glob[..at])).trim_end_matches('/')
}

#[test]
fn a_rule_applies_where_a_prompt_names_its_paths() {
    let applies = |glob: &str, text: &str, folder: &str| {
        let work = Work { text: text.into(), folder: folder.into(), ..Work::default() };
        Reach::of("/shop", &work).includes(glob)
    };
    for (glob, text) in [
        ("packages/prompts/**", "Fix the spinner in `packages/prompts`."),
        ("packages/prompts/**", "Fix the prompts package"),
        ("packages/prompts", "See /shop/packages/prompts/src/a.ts:12"),
        ("packages/*/src/**", "Tidy **./packages/core/src**"),
        ("packages/prompts/**", "Tidy packages/**"),
        ("*.sql", "Add db/007.sql"),
        ("*.sql", "Tidy db/**"),
        ("packages/prompts/**", "Tidy packages/"),
        ("{api,ui}/**", "修改ui/a的按钮"),
        ("Cargo.toml", "Sort @Cargo.toml"),
    ] {
        assert!(applies(glob, text, ""), "{glob}: {text}");
    }
    for text in [
        "Round ui/api.css",
        "Fix packages/core",
        "Fix packages/prompts-old/a",
        "Update the packages",
        "**ok**",
    ] {
        assert!(!applies("packages/prompts/**", text, "") && !applies("api/**", text, ""), "{text}");
    }
    assert!(applies("api/**", "Go on", "api/src") && applies("api/**", "Edit ../api/a", "ui"));
    assert!(!applies("api/**", "Go on", "ui") && applies("!api/**", "Go on", "ui"));
}

#[test]
fn a_rule_applies_to_a_scope_that_could_share_a_file_with_it() {
    let applies = |glob: &str, scope: &str| {
        Reach::of("/shop", &Work { scopes: vec![scope.into()], ..Work::default() }).includes(glob)
    };
    for (a, b, overlap) in [
        ("db/**", "*.sql", true),
        ("packages", "packages/prompts/**", true),
        ("packages/*/src", "packages/{core,ui}/**/*.ts", true),
        ("**/migrations/**", "db", true),
        ("ui/*.css", "*.sql", false),
        ("*.css", "*.sql", false),
        ("packages/core", "packages/prompts/**", false),
        ("README.md", "*.sql", false),
    ] {
        assert_eq!([applies(a, b), applies(b, a)], [overlap; 2], "{a} and {b}");
    }
    assert!(["./", ".", "/api", "/shop/api/", "./api/a.rs"].iter().all(|scope| applies("api/**", scope)));
}
