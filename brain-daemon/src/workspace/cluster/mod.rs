//! Has a run's context start its processes on Kubernetes.
//!
//! The worktrees here stay the truth. Each process gets a copy of its worktree in a pod of its own, and
//! what it changes comes back, so an install, a set-up and a check follow one another as they do here.

mod executor;
pub mod image;
pub mod jobs;
pub mod leftovers;
pub(super) mod users_files;

use super::RunContext;
use crate::config::run_options::RunSettings;
use brain_checks::languages;
use brain_process::{End, Exit, Keeper, Spec};
use brain_proto::{Error, Result, text};
use brain_remote::Record;
use std::convert::Infallible;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

/// How many pods one check or command may lose.
const MAX_PODS: u32 = 3;

/// The hidden subcommands of `brained` for processes in pods.
#[derive(clap::Subcommand)]
pub enum Helper {
    /// Stand in for the keeper of a process that runs as a Job.
    #[command(hide = true)]
    KeepPod { folder: PathBuf },
    /// In a pod: run one process, and stay until its work has been copied.
    #[command(hide = true)]
    Supervise,
    /// In a pod: join stdin and stdout to the supervisor.
    #[command(hide = true)]
    Attach,
}

impl Helper {
    pub fn run(self) -> ExitCode {
        match self {
            Helper::KeepPod { folder } => brain_kubernetes::keep_pod(&folder),
            Helper::Supervise => brain_remote::supervise(brain_checks::leftovers::is_leftover),
            Helper::Attach => brain_remote::attach(),
        }
    }
}

impl RunContext {
    pub(super) fn use_cluster(&mut self, settings: &RunSettings) {
        self.sent_files = settings.is_remote().then(|| settings.copy.clone());
        if settings.is_remote() {
            self.executor = Arc::new(executor::PodExecutor::new(self, settings));
        }
    }

    /// Whether agents and checks run in pods.
    pub fn is_remote(&self) -> bool {
        self.sent_files.is_some()
    }

    /// Whether a worktree may have this untracked file of the user's. Such files hold keys, so only
    /// those that `copy` names go to a cluster.
    pub fn may_copy(&self, path: &str) -> bool {
        self.sent_files.as_ref().is_none_or(|copy| users_files::is_named(copy, path))
    }

    /// The files of the user's that git ignores and pods do not get. A folder ends in a slash, and those
    /// that tools make are left out.
    pub async fn unsent_files(&self) -> Result<Vec<String>> {
        if !self.is_remote() {
            return Ok(Vec::new());
        }
        let ignored = self.ignored_in_checkout().await?.into_iter();
        let is_made = |path: &str| path.ends_with('/') && path.split('/').any(languages::is_generated);
        Ok(ignored.filter(|path| !is_made(path) && !self.may_copy(path.trim_end_matches('/'))).collect())
    }

    /// What the user should know about what pods will lack.
    pub fn cluster_notes(&self, settings: &RunSettings) -> Vec<String> {
        if !self.is_remote() {
            return Vec::new();
        }
        let is_installed = |path: &str| path.split('/').any(languages::is_dependency_or_cache);
        let files = self.copied_paths.iter().filter(|path| !self.may_copy(path) && !is_installed(path));
        let absent =
            settings.kubernetes.variables().iter().filter(|name| self.process_env.get(name).is_none());
        let keys = if self.process_env.key_names().is_empty() { self.env.key_names() } else { Vec::new() };
        let links = self.sibling_links();
        let beside = links.iter().filter_map(|link| Some(format!("../{}", link.file_name()?.to_str()?)));
        let lists = [
            (text::list(files, 8), "Not sent to the cluster, since `copy` in brain.toml does not name them"),
            (text::list(absent, 8), "Named in `variables` but not sent, being unset or the forge's token"),
            (
                text::list(keys, 8),
                "Not sent to the cluster, since `variables` under [kubernetes] does not name them",
            ),
            (text::list(beside, 8), "Pods do not have these folders beside the project"),
        ];
        let lacks_lfs =
            self.git.common_dir().join("lfs/objects").is_dir() && self.process_env.which("git-lfs").is_none();
        let others = [
            (
                !settings.install,
                "Installing is off, and pods do not get what you have installed. They have only the image's packages.",
            ),
            (
                lacks_lfs,
                "This project uses LFS and the image lacks git-lfs, so git may fail for agents and checks.",
            ),
        ];
        let lists =
            lists.iter().filter(|(list, _)| !list.is_empty()).map(|(list, what)| format!("{what}: {list}."));
        lists.chain(others.iter().filter(|(holds, _)| *holds).map(|(_, note)| note.to_string())).collect()
    }

    /// Runs a check or a command to its end. Nothing comes back from a pod that is lost, so another can
    /// take over. What the cluster could not run is an error, which no caller can take for an agent's fault.
    pub(super) async fn run_to_end(&self, keeper: &Keeper, spec: &Spec) -> Result<Exit> {
        let mut pods = 0;
        loop {
            let exit = tokio::select! {
                biased;
                exit = self.executor.run(keeper, spec) => exit?,
                never = self.report_waiting(keeper), if self.is_remote() => match never {},
            };
            if !keeper.is_remote() || self.is_cancelled() {
                return Ok(exit);
            }
            let trouble = Record::read(keeper).trouble;
            if trouble.is_none() && exit.end != End::Lost {
                return Ok(exit);
            }
            let error = trouble.unwrap_or_else(|| Error::unavailable("its keeper in the pod was killed"));
            pods += 1;
            if exit.end != End::Lost || pods == MAX_PODS {
                let command = text::headline(spec.argv.last().map_or("", String::as_str), 80);
                let message =
                    format!("`{command}` could not run, and no agent is to blame: {}", error.message);
                return Err(Error { message, ..error });
            }
            tracing::warn!("trying another pod: {}", error.message);
            self.clear(keeper).await?;
            if self.is_cancelled() {
                return Err(super::cancelled_error());
            }
        }
    }

    /// An agent's status says what its pod waits for. A check has none, so the log says each reason, and a note the first.
    async fn report_waiting(&self, keeper: &Keeper) -> Infallible {
        let mut logged = None;
        loop {
            tokio::time::sleep(Duration::from_secs(5)).await;
            let waiting = Record::read(keeper).waiting;
            if let Some(why) = waiting.as_ref().filter(|_| waiting != logged) {
                tracing::warn!("a check or a command is waiting: {why}");
                let opening = "A check or a command has had to wait for its pod: ";
                self.app.run_drivers.note_once(&leftovers::run_of(self).into(), opening, why.clone());
            }
            logged = waiting;
        }
    }
}
