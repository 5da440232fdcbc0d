//! Where one run, tournament or gate does its work: a repository, an environment, worktrees that
//! are ready to build in, and a way to run a program and to cancel it.

pub mod activity;
mod build_folders;
pub mod cluster;
pub mod copied_files;
pub mod copy;
pub mod deadline;
pub mod dependencies;
pub mod environment;
mod ignored_files;
mod instruction_files;
pub mod limiter;
mod lock_files;
pub mod outdated;
mod prepare;
mod private_files;
pub mod sandbox;
pub mod save;
pub mod siblings;
mod teardown;
mod trees;

use crate::app::App;
use crate::config::run_options::RunSettings;
use brain_checks::{languages, leftovers};
use brain_git::CommitId;
use brain_git::{Git, Ignores, Pool, Private, SourceCheckout, Worktree, Worktrees};
use brain_process::{Executor, Exit, Keeper, Spec};
use brain_proto::paths::create_private_dir;
use brain_proto::{Environment, Error, Result};
use brain_support::files;
use brain_support::trash::Trash;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

pub struct RunContext {
    pub app: Arc<App>,
    /// Git in the user's checkout.
    pub git: Git,
    /// For the programs that Brain starts on this machine. It has no token of Brain's for a forge.
    pub env: Environment,
    /// For agents, checks and the project's commands. It is the same, unless they run in pods.
    pub process_env: Environment,
    /// As the client sent it, for reaching the forge and for surviving a restart.
    pub client_env: Environment,
    /// For logs and other small files that are kept.
    pub folder: PathBuf,
    /// For worktrees and build caches, which are not.
    pub trees: PathBuf,
    pub ignores: Ignores,
    pub copied_paths: Vec<String>,
    /// The commit whose manifests the user's installed dependencies are taken to fit.
    pub base: CommitId,
    /// That commit, where the work starts from another.
    pub installed_for: Option<CommitId>,
    pub setup: Option<String>,
    pub teardown: Option<String>,
    /// Whether Brain may install dependencies.
    pub install: bool,
    /// Gitignore patterns for what the gate keeps from one check to the next.
    pub caches: Vec<String>,
    /// Starts every agent, check and user command.
    pub executor: Arc<dyn Executor>,
    /// Whether the checks and installs that Brain detected are sandboxed.
    pub sandboxes_checks: bool,
    /// Whether each check has a loopback of its own.
    pub isolates_checks: bool,
    cancellation: CancellationToken,
    worktrees: Arc<Worktrees>,
    overlay_plans: copy::overlays::Plans,
    sandboxes_everything: bool,
    /// Whether every process of the gate is sandboxed.
    pub sandboxes_gate: bool,
    /// Set if processes run in pods: the patterns of the untracked files that may go there.
    sent_files: Option<Vec<String>>,
    private: OnceCell<Private>,
    ignored_paths: OnceCell<Vec<PathBuf>>,
    instruction_files: OnceCell<Vec<String>>,
    /// Set once a ref keeps the base from `git gc`.
    kept_base: OnceCell<()>,
    recent_subjects: OnceCell<String>,
    tree_size: OnceCell<u64>,
    tree_cache: trees::TreeCache,
}

impl RunContext {
    /// `id` names its folder, and `root_run_id` that of its worktrees.
    pub fn new(
        app: &Arc<App>,
        origin: &SourceCheckout,
        env: Environment,
        id: &str,
        root_run_id: &str,
    ) -> Result<RunContext> {
        let folder = app.paths.run(id);
        let (env, client_env) = (brain_forge::token::withheld(&env, false), env);
        let (git, ignores) = (origin.git(&env)?, ignores_of(&folder));
        let executor = sandbox::executor(&RunSettings::default(), &env, &git.folder, &app.paths);
        Ok(RunContext {
            app: app.clone(),
            tree_cache: trees::TreeCache::new(&git),
            git,
            process_env: env.clone(),
            env,
            client_env,
            installed_for: None,
            worktrees: Worktrees::new(ignores.clone(), Trash::of(&app.paths), leftovers::is_source),
            overlay_plans: Default::default(),
            sandboxes_everything: false,
            sandboxes_gate: false,
            sent_files: None,
            private: OnceCell::new(),
            ignored_paths: OnceCell::new(),
            instruction_files: OnceCell::new(),
            kept_base: OnceCell::new(),
            ignores,
            folder,
            trees: siblings::innermost(trees_of(app, root_run_id)),
            copied_paths: Vec::new(),
            base: origin.base.clone(),
            setup: None,
            teardown: None,
            install: true,
            caches: Vec::new(),
            executor,
            sandboxes_checks: false,
            isolates_checks: false,
            cancellation: CancellationToken::new(),
            recent_subjects: OnceCell::new(),
            tree_size: OnceCell::new(),
        })
    }

    /// Finds the files that worktrees must be given, and keeps them out of every commit.
    pub async fn find_copied_files(&mut self, copy: &[String]) -> Result<()> {
        create_private_dir(&self.folder)?;
        self.copied_paths = copied_files::find(&self.git, copy, &self.env).await?;
        let own_files = self
            .app
            .paths
            .home
            .strip_prefix(&self.git.folder)
            .ok()
            .map(|path| path.to_string_lossy().into_owned());
        self.copied_paths
            .retain(|path| own_files.as_ref().is_none_or(|home| !Path::new(path).starts_with(home)));
        let database =
            self.app.paths.database.strip_prefix(&self.git.folder).ok().map(|path| path.to_string_lossy());
        let database = database
            .iter()
            .flat_map(|path| ["", "-wal", "-shm", ".lock"].map(|suffix| format!("{path}{suffix}")));
        let ignored: Vec<String> =
            self.copied_paths.iter().cloned().chain(own_files).chain(database).collect();
        let config_home = self
            .env
            .get("XDG_CONFIG_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(Path::new(self.env.get("HOME")?).join(".config")));
        let leftovers: Vec<&str> = languages::leftover_patterns()
            .chain(private_files::NEVER_COMMITTED)
            .chain(instruction_files::PERSONAL)
            .collect();
        self.ignores.write(&self.git, config_home.as_deref(), &leftovers, &ignored).await
    }

    pub fn worktree(&self, name: &str) -> Worktree {
        self.worktrees.at(&self.git, &self.trees.join(name))
    }

    /// For a gate on an agent's folder as it is: `git` then reads that folder in place of the user's.
    pub async fn take_worktree_as_checkout(&mut self, folder: &Path) -> Result<()> {
        self.git = self.worktrees.at(&self.git, folder).into_git().await?;
        Ok(())
    }

    /// Worktrees borrow the base's objects, and git does not know of them. Without a ref, `git gc`
    /// in the user's checkout could remove a base that holds their uncommitted changes.
    pub async fn keep_base(&self, reference: &str) -> Result<()> {
        let keep = async || self.git.set_refs(&[(reference, &self.base)]).await;
        self.kept_base.get_or_try_init(keep).await.map(drop)
    }

    /// The subjects of the latest commits that people made, a line for each.
    pub async fn recent_subjects(&self) -> Result<&str> {
        let read = async || {
            let log = [
                "log",
                "--max-count=50",
                "--no-merges",
                "--no-show-signature",
                "--format=%ce %s",
                &self.base,
            ];
            let log = self.git.run(log).await?;
            let commits = log.lines().filter_map(|line| line.split_once(' '));
            let by_people = commits.filter(|(committer, _)| *committer != brain_git::BRAIN_EMAIL);
            Ok(by_people.map(|(_, subject)| subject).take(6).collect::<Vec<_>>().join("\n"))
        };
        self.recent_subjects.get_or_try_init(read).await.map(String::as_str)
    }

    /// The caches and installs of all of the run's worktrees. No agent's worktree can have this name.
    pub fn cache(&self) -> PathBuf {
        self.trees.join("gate.cache")
    }

    /// Frees a worktree that holds no unsaved work, and completes a removal that a crash interrupted.
    pub async fn discard(&self, worktree: &Worktree) -> Result<()> {
        if let Err(error) = self.keep_spare_packages(worktree) {
            tracing::warn!("{error}");
        }
        Pool::of(&self.app.paths).retire(worktree, &self.tree_size).await
    }

    /// What a process in a worktree reads outside it: the user's checkout, its git directory and its neighbours.
    pub fn repository_paths(&self) -> Vec<PathBuf> {
        let own = vec![self.git.folder.clone(), self.git.folder.join(".git"), self.git.common_dir()];
        [own, self.sibling_links()].concat()
    }

    /// What git ignores in the user's checkout. A folder ends in a slash, and stands for all that it holds.
    pub async fn ignored_in_checkout(&self) -> Result<Vec<String>> {
        self.git
            .entries(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])
            .await
    }

    /// Runs a process to its end, or stops it and fails if the context is cancelled first.
    pub async fn run(&self, keeper: &Keeper, spec: &Spec) -> Result<Exit> {
        let _running = self.enter(activity::Kind::Command).await?;
        self.run_entered(keeper, spec).await
    }

    /// Counts a process that is about to start, once no check is running alone.
    pub async fn enter(&self, kind: activity::Kind) -> Result<activity::Running> {
        self.unless_cancelled(self.activity().enter_in_turn(kind)).await
    }

    /// What a process of this context shares its machine with. A pod has its ports and services to itself.
    pub fn activity(&self) -> activity::Activity {
        if self.is_remote() { activity::Activity::default() } else { self.app.activity.clone() }
    }

    pub async fn unless_cancelled<T>(&self, waiting: impl Future<Output = T>) -> Result<T> {
        tokio::select! {
            biased;
            () = self.cancelled() => Err(cancelled_error()),
            value = waiting => Ok(value),
        }
    }

    /// Like [`RunContext::run`], for a caller that has counted the process itself.
    pub async fn run_entered(&self, keeper: &Keeper, spec: &Spec) -> Result<Exit> {
        let secrets = self.secrets(&spec.env).await?;
        if self.is_cancelled() {
            return Err(cancelled_error());
        }
        let spec = Spec { timeout: deadline::shorten(spec.timeout)?, ..self.with_overlays(spec) };
        let running = async {
            let exit = self.run_to_end(keeper, &spec).await?;
            // From here, its output goes into reports, prompts and the database.
            let printed = [keeper.stdout(), keeper.stderr()];
            brain_support::blocking(move || printed.iter().try_for_each(|file| secrets.hide_in_file(file)))
                .await?;
            Result::Ok(exit)
        };
        tokio::pin!(running);
        tokio::select! {
            biased;
            exit = &mut running => return exit.and_then(|exit| deadline::refuse_cut_short(&exit.end).map(|()| exit)),
            () = self.cancelled() => self.executor.stop(keeper),
        }
        running.await.and(Err(cancelled_error()))
    }

    /// Empties a keeper's folder for reuse, first ending any process that an earlier daemon left there.
    pub async fn clear(&self, keeper: &Keeper) -> Result<()> {
        if self.executor.has_started(keeper) {
            self.executor.stop(keeper);
            self.executor.wait(keeper).await?;
        }
        files::remove(&keeper.folder)
    }

    pub fn cancel(&self) {
        self.cancellation.cancel();
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancellation.is_cancelled()
    }

    pub async fn cancelled(&self) {
        self.cancellation.cancelled().await;
    }
}

/// The checkout around `folder`.
pub async fn find_checkout(app: &App, folder: &Path, env: &Environment) -> Result<SourceCheckout> {
    SourceCheckout::find(folder, &app.paths, env, languages::is_generated).await
}

pub fn trees_of(app: &App, root_run_id: &str) -> PathBuf {
    app.paths.state.join("worktrees").join(root_run_id)
}

/// What a run never commits, given its folder.
pub fn ignores_of(run: &Path) -> Ignores {
    Ignores(run.join("ignore"))
}

/// The keeper of each attempt of each agent, given a run's folder.
pub fn attempts(run: &Path) -> impl Iterator<Item = Keeper> + use<> {
    files::children(&run.join("agents")).into_iter().flat_map(|agent| files::children(&agent)).map(Keeper::at)
}

pub fn cancelled_error() -> Error {
    Error::conflict("the work was cancelled")
}

/// A name that sorts by time within a year, is short enough to type, and is safe in paths and refs.
pub fn new_id() -> String {
    let now = jiff::ZonedDateTime::now();
    format!("{}-{:04x}", now.strftime("%m%d-%H%M%S"), fastrand::u16(..))
}
