//! The executor for `--on kubernetes`. It works out which files a process needs, and which come back.

use super::jobs::{self, Jobs};
use crate::config::run_options::RunSettings;
use crate::workspace::RunContext;
use brain_checks::languages;
use brain_git::{GLOBAL_CONFIG, Git, Worktree, Worktrees};
use brain_process::{Executor, Exit, HeldFiles, Keeper, Purpose, Spec};
use brain_proto::files::{write_atomic, write_json};
use brain_proto::paths::create_private_dir;
use brain_proto::{Context, Result};
use brain_remote::{Place, Plan, Returns};
use brain_sandbox::policy::Access;
use brain_support::files;
use futures_util::future::BoxFuture;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// In a pod, the folder of objects for the user's history. Unlike a run's own, those may be cached.
const HISTORY: &str = "brain-history";
const OWN_OBJECTS: &str = "objects";

pub struct PodExecutor {
    jobs: Jobs,
    /// For the `notify` command, which is the user's own and belongs on their machine.
    local: Arc<dyn Executor>,
    git: Git,
    worktrees: Arc<Worktrees>,
    /// The run's folder, and that of its tools' caches.
    folder: PathBuf,
    cache: PathBuf,
    /// Holds each attempt's [`Plan::late_files`].
    late_files: PathBuf,
}

impl PodExecutor {
    pub fn new(context: &RunContext, settings: &RunSettings) -> PodExecutor {
        PodExecutor {
            jobs: Jobs {
                settings: settings.clone(),
                paths: context.app.paths.clone(),
                env: context.env.clone(),
                run: super::leftovers::run_of(context),
            },
            local: context.executor.clone(),
            git: context.git.clone(),
            worktrees: context.worktrees.clone(),
            folder: context.folder.clone(),
            cache: context.cache(),
            // No agent can have this name.
            late_files: context.kept_folder("from.pods"),
        }
    }

    async fn start_pod(&self, keeper: &Keeper, spec: &Spec) -> Result<()> {
        files::remove(&keeper.remote_folder())?;
        let mut plan = jobs::plan(&self.jobs.settings, spec)?;
        let state = &self.jobs.paths.state;
        // The outermost, since a record further in would be inside a worktree.
        let trees = spec.cwd.ancestors().take_while(|folder| folder.starts_with(state));
        let worktree = trees.map(|tree| self.worktrees.at(&self.git, tree)).filter(Worktree::exists).last();
        let tree = worktree.as_ref().map_or(&*spec.cwd, Worktree::path);
        plan.places = self.places(keeper, spec, tree)?;
        plan.cached_folders = languages::dependency_folders().chain([HISTORY]).map(str::to_owned).collect();
        if let Ok(attempt) = keeper.folder.strip_prefix(self.folder.join("agents")) {
            plan.late_files = self.late_files.join(attempt);
        }
        create_private_dir(&keeper.remote_folder())?;
        if let Some(worktree) = &worktree {
            plan.omitted = super::users_files::withheld(worktree, &self.jobs.settings.copy)?;
            self.add_repositories(&mut plan, keeper, worktree).await?;
        }
        let order = self.jobs.order(keeper, spec, &plan)?;
        write_json(&self.folder.join(super::leftovers::RECORD), &order.destination)
            .context("record the namespace")?;
        self.jobs.launch(keeper, spec, &order, &plan)
    }

    fn places(&self, keeper: &Keeper, spec: &Spec, tree: &Path) -> Result<Vec<Place>> {
        let of_tree = match spec.purpose {
            // No pod may change the user's checkout.
            _ if !spec.writable.iter().any(|path| path == tree) || tree == self.git.folder => {
                Returns::Nothing
            }
            Purpose::Agent | Purpose::Evaluator => Returns::Work,
            Purpose::Check => Returns::Results,
            Purpose::Install | Purpose::Setup | Purpose::Notify => Returns::Everything,
        };
        let mut places = vec![Place { root: tree.to_owned(), returns: of_tree }];
        // A CLI's snapshot of its shell has the variables' values.
        let private = brain_runners::cli_settings(&spec.env)
            .into_iter()
            .filter(|rule| rule.access == Access::Temporary);
        let except: Vec<PathBuf> = private.map(|rule| rule.path).collect();
        for root in spec.writable.iter().filter(|path| *path != tree).cloned() {
            if !root.exists() {
                create_private_dir(&root)?;
            }
            let is_conversation = spec.purpose == Purpose::Agent && !root.starts_with(&self.cache);
            let returns = if is_conversation {
                Returns::Conversation { except: except.clone() }
            } else {
                Returns::Nothing
            };
            places.push(Place { root, returns });
        }
        // The other readable paths are the user's checkout and its neighbours, which stay here.
        let runs = self.jobs.paths.state.join("runs");
        let logs = spec.readable.iter().filter(|path| path.starts_with(&runs)).cloned();
        let given = files::children(&keeper.folder).into_iter().chain(logs);
        places.extend(given.map(|root| Place { root, returns: Returns::Nothing }));
        Ok(places)
    }

    /// Replaces what ties the worktree's repositories to this machine.
    async fn add_repositories(&self, plan: &mut Plan, keeper: &Keeper, worktree: &Worktree) -> Result<()> {
        let store = jobs::folder(&self.jobs.paths).join("history");
        let (out, borrowed) =
            (keeper.remote_folder().join("out"), [HISTORY, OWN_OBJECTS].map(|name| keeper.folder.join(name)));
        let alternates: String = borrowed.iter().map(|folder| format!("{}\n", folder.display())).collect();
        let mut write = |there: PathBuf, contents: &[u8]| {
            let here = out.join(plan.moved.len().to_string());
            write_atomic(&here, contents).context("prepare the repository for the pod")?;
            plan.omitted.push(there.clone());
            plan.moved.push((here, there));
            Result::<()>::Ok(())
        };
        let exports = worktree.export(&store, &out).await?;
        // Git complains of a borrowed folder that does not exist.
        borrowed.iter().try_for_each(|folder| write(folder.join("info/packs"), b""))?;
        for export in &exports {
            write(export.checkout.join(".git/config"), &export.config)?;
            write(export.checkout.join(GLOBAL_CONFIG), &export.global_config)?;
            write(export.checkout.join(".git/objects/info/alternates"), alternates.as_bytes())?;
        }
        for export in exports {
            for (files, folder) in [export.history, export.own].into_iter().zip(&borrowed) {
                let there = |file: &PathBuf| folder.join("pack").join(file.file_name().unwrap_or_default());
                plan.moved.extend(files.iter().map(|file| (file.clone(), there(file))));
            }
            // The one holds keys, and the other runs programs of this machine.
            plan.omitted.extend([".git/git-crypt", ".git/hooks"].map(|part| export.checkout.join(part)));
            plan.repositories.push(export.checkout);
        }
        Ok(())
    }
}

impl Executor for PodExecutor {
    fn start<'a>(&'a self, process: &'a Keeper, spec: &'a Spec) -> BoxFuture<'a, Result<()>> {
        match spec.purpose {
            Purpose::Notify => self.local.start(process, spec),
            _ => Box::pin(self.start_pod(process, spec)),
        }
    }

    fn has_started(&self, process: &Keeper) -> bool {
        process.has_begun()
    }

    fn wait<'a>(&'a self, process: &'a Keeper) -> BoxFuture<'a, Result<Exit>> {
        Box::pin(brain_kubernetes::wait(process, &self.jobs.env))
    }

    fn stop(&self, process: &Keeper) {
        self.local.stop(process);
    }

    fn hold_files<'a>(&'a self, process: &'a Keeper) -> BoxFuture<'a, Result<Option<Box<dyn HeldFiles>>>> {
        Box::pin(async move {
            if process.is_remote() { brain_remote::hold_files(process).await.map(Some) } else { Ok(None) }
        })
    }
}
