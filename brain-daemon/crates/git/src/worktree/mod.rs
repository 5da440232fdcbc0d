//! The checkouts in which agents and checks work.
//!
//! Each holds a private repository, `.git`, that borrows the user's objects, so nothing done with
//! git there reaches the user or a peer. Whatever runs in the worktree controls that repository,
//! including its configuration and hooks, so the daemon never runs git with it. The daemon uses the
//! user's repository, with the worktree as its work tree and an index of its own, and keeps that
//! index and its records in the folder `<worktree>.state`.

mod agent_repository;
mod exact;
mod export;
mod history;
mod left_work;
mod linked;
mod merge;
mod other_submodules;
mod pool;
mod read;
mod save;
mod save_submodules;
mod secrets;
mod staged;
mod submodules;
mod sync;
mod template;

pub use export::Export;
pub use pool::Pool;
pub use save::{SaveOptions, Saved};
pub use secrets::{Private, Secret};
pub use template::GLOBAL_CONFIG;
pub(crate) use template::quoted;

use super::snapshot::copy_index;
use super::{CommitId, Git, Ignores};
use agent_repository::OwnRefs;
use brain_proto::files::{read_json, write_json};
use brain_proto::paths::create_private_dir;
use brain_proto::{Context, Result};
use brain_support::files::is_real_folder;
use brain_support::trash::Trash;
use brain_support::{blocking, files};
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use submodules::Submodule;

const RECORD: &str = "record.json";

/// What the worktrees of one run share.
pub struct Worktrees {
    ignores: Ignores,
    trash: Trash,
    /// Given a worktree and a path in it that `ignores` matches: whether it is source all the same.
    is_source: fn(&Path, &Path) -> bool,
    templates: template::Cache,
    submodules: submodules::Cache,
}

impl Worktrees {
    pub fn new(ignores: Ignores, trash: Trash, is_source: fn(&Path, &Path) -> bool) -> Arc<Worktrees> {
        let (templates, submodules) = Default::default();
        Arc::new(Worktrees { ignores, trash, is_source, templates, submodules })
    }

    /// The worktree at `path` of the checkout `source`. It need not exist yet.
    pub fn at(self: &Arc<Self>, source: &Git, path: &Path) -> Worktree {
        self.with_state(source, path, path.with_added_extension("state"))
    }

    fn with_state(self: &Arc<Self>, source: &Git, path: &Path, state: PathBuf) -> Worktree {
        let git = source.on_worktree(path, &state.join("index"));
        Worktree { git, source: source.clone(), state, shared: self.clone() }
    }
}

#[derive(Clone)]
pub struct Worktree {
    /// The user's repository with this work tree and Brain's index. `HEAD` is the user's.
    pub git: Git,
    source: Git,
    state: PathBuf,
    shared: Arc<Worktrees>,
}

/// What Brain knows about a worktree. Its absence means that the worktree has never held work.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Record {
    /// The commit that was checked out. Empty while a checkout is under way.
    given: CommitId,
    /// The commit that the last save since then returned.
    saved: Option<CommitId>,
    /// The private repository's HEAD at that save.
    saved_head: Option<CommitId>,
    submodules: Vec<Submodule>,
    /// The agent's own branches and stashes, which its next attempt gets back.
    own: OwnRefs,
    /// Those as they were when it was checked out.
    given_own: OwnRefs,
    /// Identifies the private index as Brain wrote it.
    index_stamp: String,
    /// Git's own record, for a linked worktree that version 0.1 made.
    linked: Option<PathBuf>,
}

/// Whether what runs in a worktree may leave work there.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Agent,
    Check,
}

impl Worktree {
    pub fn path(&self) -> &Path {
        &self.git.folder
    }

    /// A folder for Brain's records about the worktree. Nothing that runs there may write to it.
    pub fn state(&self) -> &Path {
        &self.state
    }

    pub fn exists(&self) -> bool {
        is_real_folder(self.path()) && (self.state.join(RECORD).exists() || self.linked_record().is_some())
    }

    /// Whether the folder is absent, or one that Brain had not finished making.
    pub fn is_unused(&self) -> bool {
        self.path().symlink_metadata().is_err() || (self.state.exists() && !self.state.join(RECORD).exists())
    }

    /// [`Worktree::git`], once it is sure that its index exists.
    pub async fn into_git(self) -> Result<Git> {
        self.record().await?;
        Ok(self.git)
    }

    async fn record(&self) -> Result<Record> {
        self.adopt_linked().await?;
        read_json(&self.state.join(RECORD))
            .context(format_args!("read {}", self.state.join(RECORD).display()))
    }

    fn store(&self, record: &Record) -> Result<()> {
        write_json(&self.state.join(RECORD), record).context("record the worktree's state")
    }

    /// Makes the tracked files those of `commit`, and the private repository new. Changes to tracked
    /// files are lost, so save first. Ignored files stay.
    pub async fn check_out(&self, commit: &str, pool: Option<&Pool>) -> Result<()> {
        self.check_out_tree(commit, commit, pool).await
    }

    /// `head` becomes the private repository's HEAD.
    async fn check_out_tree(&self, head: &str, tree: &str, pool: Option<&Pool>) -> Result<()> {
        let mut record = self.read_tree(tree, pool).await?;
        self.write_repository(head, &mut record, Role::Agent).await?;
        for (module, commit) in self.users_submodules(&record) {
            Box::pin(module.check_out(&commit, None)).await?;
        }
        self.hide_submodules(&record.submodules, &self.git.index_file()).await?;
        self.store(&Record { given: head.into(), ..record })
    }

    /// Writes the files, and returns the record to store once the rest is done.
    async fn read_tree(&self, tree: &str, pool: Option<&Pool>) -> Result<Record> {
        let old = if self.exists() {
            let old = Record { given: CommitId::default(), ..self.record().await? };
            self.store(&old)?;
            old
        } else {
            self.create(pool).await?;
            Record::default()
        };
        files::remove(&self.state.join("index.lock"))?;
        let gitlinks = self.shared.submodules.of(&self.source, tree).await?;
        self.drop_submodules(&old.submodules, &gitlinks).await?;
        self.git.run(["read-tree", "--reset", "-u", tree]).await?;
        let submodules = self.describe_submodules(&gitlinks);
        Ok(Record {
            submodules,
            given_own: old.own.clone(),
            own: old.own,
            linked: old.linked,
            ..Record::default()
        })
    }

    async fn create(&self, pool: Option<&Pool>) -> Result<()> {
        let is_empty = fs::read_dir(self.path()).is_ok_and(|mut entries| entries.next().is_none());
        if !self.is_unused() && !is_empty {
            // The folder is not a worktree, so its contents may never have been saved.
            let aside = self.path().with_added_extension(format!("left-{}", brain_proto::Timestamp::now().0));
            fs::rename(self.path(), aside).context(format_args!("move {} aside", self.path().display()))?;
        }
        self.remove().await?;
        create_private_dir(self.state.parent().unwrap_or(&self.state))?;
        if let Some(pool) = pool
            && pool.fill(self)?
        {
            return Ok(());
        }
        create_private_dir(&self.state)?;
        fs::create_dir_all(self.path()).context(format_args!("create {}", self.path().display()))
    }

    /// Replaces the private repository. Writing into the old one could follow a link that was left there.
    async fn write_repository(&self, head: &str, record: &mut Record, role: Role) -> Result<()> {
        let template = self.shared.templates.of(&self.source).await?;
        if let Some(linked) = record.linked.take() {
            self.forget_linked(&linked).await?;
        }
        let keeps_modules = record.submodules.iter().any(|module| self.is_other_checkout(module));
        let (this, head, own) = (self.clone(), head.to_owned(), record.own.clone());
        let write = move || {
            let (new, place) = (this.state.join("next.git"), this.path().join(".git"));
            files::remove(&new)?;
            let excludes = if role == Role::Agent { fs::read(&this.shared.ignores.0).ok() } else { None };
            template.write(&new, &head, &own, &excludes.unwrap_or_default())?;
            copy_index(&this.git.index_file(), &new.join("index"))?;
            if role == Role::Agent {
                fs::copy(new.join("packed-refs"), this.state.join("given-refs"))
                    .context("record the refs")?;
            }
            if keeps_modules && is_real_folder(&place) && is_real_folder(&place.join("modules")) {
                fs::rename(place.join("modules"), new.join("modules")).context("keep the submodules")?;
            }
            files::remove(&place)?;
            fs::rename(new, &place).context(format_args!("create {}", place.display()))?;
            Ok(staged::stamp(&place.join("index")))
        };
        record.index_stamp = blocking(write).await?;
        Ok(())
    }

    /// Deletes the worktree with all that is in it, so save first. It also completes a removal that
    /// a crash interrupted.
    pub async fn remove(&self) -> Result<()> {
        // Version 0.1 moved a worktree to these places on its way out.
        let old_places = ["removed", "spare"].map(|ending| self.path().with_added_extension(ending));
        let was_linked = self.path().join(".git").is_file() || old_places.iter().any(|path| path.exists());
        if was_linked {
            self.forget_all_linked().await?;
        }
        // The files go first: without its state, a folder would be taken for someone else's.
        for path in [self.path(), &self.state].into_iter().chain(old_places.iter().map(PathBuf::as_path)) {
            self.shared.trash.put(path).await?;
        }
        Ok(())
    }
}

/// Whether `root/path` is a folder that is reached through no link.
fn is_folder_within(root: &Path, path: &Path) -> bool {
    path.ancestors().all(|part| part.as_os_str().is_empty() || is_real_folder(&root.join(part)))
}
