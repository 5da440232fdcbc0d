//! Commits as [`Tree`]s, so that detection needs no checkout and sees all of a sparse one.

use super::RunContext;
use brain_checks::{Install, SetupCommand, Tree, guard};
use brain_git::{BlobReader, Git};
use brain_proto::{Environment, Result, document};
use brain_support::secrets::Secrets;
use brain_support::{blocking, lock};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

/// The base, the commit under test, and the few variants of it that one gate compares.
const MAX_KEPT: usize = 6;

pub(super) struct TreeCache {
    blobs: Arc<BlobReader>,
    /// The most recently used last.
    recent: tokio::sync::Mutex<VecDeque<(String, Arc<Entry>)>>,
}

struct Entry {
    tree: Tree,
    installs: Mutex<Option<Vec<Install>>>,
}

impl TreeCache {
    pub fn new(git: &Git) -> TreeCache {
        TreeCache { blobs: Arc::new(BlobReader::new(git)), recent: Default::default() }
    }
}

impl RunContext {
    /// Runs `look` on a commit's files, off the threads that serve requests.
    pub async fn inspect<T: Send + 'static>(
        &self,
        commit: &str,
        look: impl FnOnce(&Tree) -> T + Send + 'static,
    ) -> Result<T> {
        self.compare(commit, commit, |tree, _| look(tree)).await
    }

    pub async fn compare<T: Send + 'static>(
        &self,
        before: &str,
        after: &str,
        look: impl FnOnce(&Tree, &Tree) -> T + Send + 'static,
    ) -> Result<T> {
        let (before, after) = (self.entry(before).await?, self.entry(after).await?);
        let seen = blocking(move || Ok(look(&before.tree, &after.tree))).await?;
        self.tree_cache.blobs.check().map(|()| seen)
    }

    /// The keys to hide in a command's output. A development password may be the project's own name, and
    /// hiding that would spoil the paths by which errors are blamed.
    pub async fn secrets(&self, env: &Environment) -> Result<Secrets> {
        let (all, checkout) = (Secrets::of(env), self.git.folder.to_string_lossy().into_owned());
        if all.is_empty() {
            return Ok(all);
        }
        let outside_paths = move |tree: &Tree| {
            all.except(|value| checkout.contains(value) || tree.paths().any(|path| path.contains(value)))
        };
        self.inspect(&self.base, outside_paths).await
    }

    /// What a commit needs installed, once the user's `setup` command is taken into account.
    pub async fn installs(&self, commit: &str) -> Result<Vec<Install>> {
        let (base, entry) = (self.entry(&self.base).await?, self.entry(commit).await?);
        let may_install = self.install;
        let find = move || {
            let detect = || {
                let mut installs = brain_checks::installs(&entry.tree);
                for install in &mut installs {
                    if may_install && guard::imports_undeclared(&base.tree, &entry.tree, install) {
                        // No longer the base's key, so the user's install is not borrowed.
                        install.add_to_key("declared only");
                    }
                }
                installs
            };
            Ok(lock(&entry.installs).get_or_insert_with(detect).clone())
        };
        let mut installs = blocking(find).await?;
        self.tree_cache.blobs.check()?;
        for install in &mut installs {
            if self.is_remote() {
                // What is installed on this machine is for another platform, or may be.
                install.add_to_key("in a pod");
                install.can_borrow = false;
            }
            if self.setup_is_install(install) {
                install.command.clone_from(&self.setup);
                install.add_to_key(self.setup.as_deref().unwrap_or_default());
                install.can_borrow = false;
            }
        }
        Ok(installs)
    }

    /// A `setup` that only installs takes the place of the detected command, and so runs once for each set.
    pub(super) fn setup_is_install(&self, install: &Install) -> bool {
        let only_installs = |setup: &str| SetupCommand(setup).only_installs_with(install.manager);
        self.install && install.folder.is_empty() && self.setup.as_deref().is_some_and(only_installs)
    }

    async fn entry(&self, commit: &str) -> Result<Arc<Entry>> {
        let mut recent = self.tree_cache.recent.lock().await;
        let known = recent.iter().position(|(id, _)| id == commit).and_then(|index| recent.remove(index));
        let entry = match known {
            Some((_, entry)) => entry,
            None => {
                let (listing, blobs) = (self.git.listing(commit).await?, self.tree_cache.blobs.clone());
                let (checkout, env) = (self.git.folder.clone(), self.process_env.clone());
                let read = move |id: &str| {
                    // A submodule's commit is not in this repository.
                    let (_, object) = id.split_once(' ').filter(|(mode, _)| *mode != "160000")?;
                    // One Latin-1 letter in a build file must not hide the rest of it.
                    Some(document::decode_lossy(&blobs.read(object)?))
                };
                let mut tree =
                    blocking(move || Ok(Tree::new(listing, move |_, id| read(id), &checkout, &env))).await?;
                tree.is_for_pod = self.is_remote();
                Arc::new(Entry { tree, installs: Mutex::default() })
            }
        };
        recent.push_back((commit.to_owned(), entry.clone()));
        if recent.len() > MAX_KEPT {
            recent.pop_front();
        }
        Ok(entry)
    }
}
