//! A project's files at one commit or in one folder, which is all that detection looks at.

use brain_proto::Environment;
use brain_proto::document::Format;
use brain_support::tree_path::{ancestors, folder_of, is_within, join, name_of};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// Folders of other people's code, or of code that is not meant to compile.
pub(crate) const FOREIGN: [&str; 13] = [
    "__fixtures__",
    "_vendor",
    "bower_components",
    "fixture",
    "fixtures",
    "template",
    "templates",
    "test-fixtures",
    "test_data",
    "testdata",
    "third_party",
    "vendor",
    "vendored",
];

/// Folders whose projects show or describe the real one. They often need an install of their own.
pub(crate) const EXAMPLES: [&str; 12] = [
    "demo",
    "demos",
    "doc",
    "docs",
    "documentation",
    "example",
    "examples",
    "playground",
    "playgrounds",
    "sample",
    "samples",
    "website",
];

/// Gives a file's text from its path and its id.
type Reader = Box<dyn Fn(&str, &str) -> Option<String> + Send + Sync>;

pub struct Tree {
    /// Every file, with something that changes when its content does.
    pub(crate) ids: BTreeMap<String, String>,
    /// The files that are the project's own.
    pub(crate) files: BTreeSet<String>,
    pub(crate) read: Reader,
    /// The user's checkout, which shows what they have installed.
    pub(crate) checkout: PathBuf,
    pub(crate) env: Environment,
    /// Its commands run in a pod, which has the programs on `env`'s PATH by name, and no path of this machine.
    pub is_for_pod: bool,
    pub(crate) languages: &'static AllLanguages,
}

/// What one language's code may ask about all of them. It cannot import the table of languages, which
/// imports it, so each tree carries these functions. `load_tree` fills them in.
pub(crate) struct AllLanguages {
    pub is_manifest: fn(&str) -> bool,
    pub is_test_file: fn(&str) -> bool,
    pub dependency_folders: fn() -> Vec<&'static str>,
    /// Whether the tree has a project with checks in any language but the one named.
    pub has_project_besides: fn(&Tree, &str) -> bool,
    /// Whether the user can run a program in a folder of their checkout.
    pub has_program: fn(&Tree, &str, &str) -> bool,
    /// The part of a manifest that says what is installed; none for any other file.
    pub without_check_settings: fn(&Tree, &str) -> Option<String>,
}

impl Tree {
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.ids.keys().map(String::as_str)
    }

    pub fn has_file(&self, path: &str) -> bool {
        self.ids.contains_key(path)
    }

    /// Whether the path is a file or a folder of the tree.
    pub fn has(&self, path: &str) -> bool {
        self.has_file(path) || self.below(path).next().is_some()
    }

    /// The files below a folder.
    pub(crate) fn below(&self, folder: &str) -> impl Iterator<Item = &str> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        self.ids
            .range(prefix.clone()..)
            .map(|(path, _)| path.as_str())
            .take_while(move |path| path.starts_with(&prefix))
    }

    pub(crate) fn has_in(&self, folder: &str, name: &str) -> bool {
        join(folder, name).is_some_and(|path| self.has_file(&path))
    }

    pub(crate) fn id(&self, path: &str) -> Option<&str> {
        self.ids.get(path).map(String::as_str)
    }

    /// The paths that were added, changed or removed between this tree and `other`.
    pub fn changed_paths<'a>(&'a self, other: &'a Tree) -> BTreeSet<&'a str> {
        self.paths().chain(other.paths()).filter(|path| self.id(path) != other.id(path)).collect()
    }

    /// Changes whenever a file that `is_counted` does.
    pub fn fingerprint_of(&self, is_counted: fn(&str) -> bool) -> String {
        let counted = self.ids.iter().filter(|(path, _)| is_counted(path));
        brain_proto::text::fingerprint(counted.flat_map(|(path, id)| [path.as_str(), id]).collect::<String>())
    }

    pub fn read(&self, path: &str) -> Option<String> {
        (self.read)(path, self.id(path)?)
    }

    pub(crate) fn text(&self, folder: &str, name: &str) -> Option<String> {
        self.read(&join(folder, name)?)
    }

    /// Null for a manifest that cannot be read: its tool will say why.
    pub(crate) fn data(&self, folder: &str, name: &str) -> Value {
        let parse = |text: String| Format::of(Path::new(name), &text).parse(&text).ok();
        self.text(folder, name).and_then(parse).unwrap_or_default()
    }

    /// The folders that hold a file with one of these names, less those of examples and documentation.
    pub(crate) fn folders_with(&self, names: &[&str]) -> BTreeSet<&str> {
        let named = self.files.iter().filter(|file| names.contains(&name_of(file)));
        named.map(|file| folder_of(file)).filter(|folder| !is_example(folder)).collect()
    }

    /// The folders, of examples and documentation too, that have such a file and in which the user
    /// has installed something. A check that they name may run there.
    pub(crate) fn installed_folders(&self, names: &[&str], installed: &str) -> BTreeSet<&str> {
        let folders = self.paths().filter(|file| names.contains(&name_of(file))).map(folder_of);
        let is_installed = |folder: &&str| {
            self.checkout.join(folder).join(installed).is_dir()
                && join(folder, installed).is_some_and(|path| !self.has(&path))
        };
        folders.filter(is_installed).collect()
    }

    /// The files with one of these endings whose nearest project is `folder`.
    pub(crate) fn own_files(
        &self,
        folder: &str,
        projects: &BTreeSet<&str>,
        endings: &[&str],
    ) -> impl Iterator<Item = &str> {
        let files = self.files.iter().map(String::as_str).filter(move |file| is_within(file, folder));
        files.filter(|file| endings.iter().any(|ending| file.ends_with(ending))).filter(move |file| {
            ancestors(folder_of(file)).find(|level| projects.contains(level)) == Some(folder)
        })
    }

    /// Whether the user can run the program in that folder of their checkout.
    pub(crate) fn has_program(&self, program: &str, folder: &str) -> bool {
        (self.languages.has_program)(self, program, folder)
    }
}

pub(crate) fn is_example(folder: &str) -> bool {
    folder.split('/').any(|part| EXAMPLES.contains(&part.to_lowercase().as_str()))
}

pub(crate) fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// Whether one of a workspace's patterns, which are relative to `root`, names `folder`.
pub(crate) fn lists(patterns: &Value, root: &str, folder: &str) -> bool {
    strings(patterns).filter_map(|pattern| join(&globset::escape(root), pattern)).any(|pattern| {
        let glob = globset::GlobBuilder::new(&pattern).literal_separator(true).build();
        glob.is_ok_and(|glob| glob.compile_matcher().is_match(folder))
    })
}

pub(crate) fn quote(word: &str) -> String {
    shlex::try_quote(&word.replace('\0', "")).unwrap_or_default().into_owned()
}
