//! The places that a language needs in order to adjust an environment, and helpers for variables
//! that are lists of paths. `environment` applies every language's adjustments.

use crate::check::Check;
use brain_proto::Environment;
use brain_proto::text::fingerprint;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy)]
pub struct TreeEnvironment<'a> {
    /// The checkout that the program runs in.
    pub root: &'a Path,
    /// The user's checkout.
    pub checkout: &'a Path,
    /// A folder for tools' caches that belongs to `root` alone.
    pub cache: &'a Path,
    /// Whether an environment that the user has activated is left even if the tree has none of its own.
    pub hides_user_installs: bool,
    /// Whether the program runs in a pod, whose image has files that this machine lacks.
    pub is_for_pod: bool,
}

impl TreeEnvironment<'_> {
    /// Two projects in one cache could be taken for each other.
    pub(crate) fn cache_of(&self, check: Option<&Check>) -> PathBuf {
        self.cache.join(fingerprint(check.map_or("", |check| &check.folder)))
    }
}

pub(crate) fn entries(env: &Environment, name: &str) -> Vec<PathBuf> {
    env.get(name).map(|list| std::env::split_paths(list).collect()).unwrap_or_default()
}

pub(crate) fn set_entries(env: &mut Environment, name: &str, list: impl IntoIterator<Item = PathBuf>) {
    if let Some(list) = std::env::join_paths(list).ok().filter(|list| !list.is_empty()) {
        env.set(name, list);
    }
}

pub(crate) fn prepend(env: &mut Environment, name: &str, first: impl IntoIterator<Item = PathBuf>) {
    let mut seen = std::collections::HashSet::new();
    let all = first.into_iter().chain(entries(env, name));
    set_entries(env, name, all.filter(|entry| seen.insert(entry.clone())));
}
