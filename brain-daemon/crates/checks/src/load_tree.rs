//! Makes a [`Tree`] from a commit's listing, from a folder or from memory.

use crate::environment::has_program;
use crate::guard::without_check_settings;
use crate::language::regex;
use crate::languages::{self, LANGUAGES};
use crate::tree::{AllLanguages, FOREIGN, Tree};
use brain_proto::{Environment, document};
use brain_support::tree_path::{folder_of, name_of};
use std::collections::BTreeMap;
use std::path::Path;

/// A home folder is no project, and walking one would take minutes.
const MAX_FILES_ON_DISK: usize = 200_000;
const MAX_FILE_BYTES: u64 = 16 << 20;

static ALL_LANGUAGES: AllLanguages = AllLanguages {
    is_manifest: languages::is_manifest,
    is_test_file: languages::is_test_file,
    dependency_folders: || languages::dependency_folders().collect(),
    has_project_besides,
    has_program: |tree, program, folder| has_program(program, &tree.checkout, folder, &tree.env),
    without_check_settings,
};

impl Tree {
    pub fn new(
        ids: BTreeMap<String, String>,
        read: impl Fn(&str, &str) -> Option<String> + Send + Sync + 'static,
        checkout: &Path,
        env: &Environment,
    ) -> Tree {
        let is_own = |file: &&String| !folder_of(file).split('/').any(is_foreign);
        let files = ids.keys().filter(is_own).cloned().collect();
        Tree {
            ids,
            files,
            read: Box::new(read),
            checkout: checkout.to_owned(),
            env: env.clone(),
            is_for_pod: false,
            languages: &ALL_LANGUAGES,
        }
    }

    /// The files of a folder, less those that it tells git to ignore.
    pub fn on_disk(folder: &Path, env: &Environment) -> Tree {
        let is_skipped = |name: &str| name == ".git" || languages::is_dependency_or_cache(name);
        let walk = ignore::WalkBuilder::new(folder)
            .hidden(false)
            .require_git(false)
            .filter_entry(move |entry| !is_skipped(&entry.file_name().to_string_lossy()))
            .build();
        let ids = walk
            .flatten()
            .filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()))
            .filter_map(|entry| Some(entry.path().strip_prefix(folder).ok()?.to_str()?.to_owned()))
            .take(MAX_FILES_ON_DISK)
            .map(|path| (path, String::new()));
        let root = folder.to_owned();
        let read = move |path: &str, _: &str| {
            let file = root.join(path);
            if !file.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_FILE_BYTES) {
                return None;
            }
            Some(document::decode_lossy(&std::fs::read(file).ok()?))
        };
        Tree::new(ids.collect(), read, folder, env)
    }

    /// A tree in memory, on a machine with nothing installed.
    pub fn of(files: &[(&str, &str)]) -> Tree {
        let texts: BTreeMap<String, String> =
            files.iter().map(|(path, text)| ((*path).to_owned(), (*text).to_owned())).collect();
        Tree::new(
            texts,
            |_, text| document::decode(text.as_bytes()).ok(),
            Path::new("/nowhere"),
            &Environment::default(),
        )
    }
}

fn is_foreign(folder: &str) -> bool {
    folder.starts_with('.')
        || folder.contains("{{")
        || FOREIGN.contains(&folder.to_lowercase().as_str())
        || languages::is_dependency_or_cache(folder)
}

fn has_project_besides(tree: &Tree, name: &str) -> bool {
    LANGUAGES.iter().filter(|language| language.name != name).any(|other| {
        let manifests = regex(other.manifests);
        tree.files.iter().any(|file| manifests.is_match(name_of(file))) && !(other.detect)(tree).is_empty()
    })
}
