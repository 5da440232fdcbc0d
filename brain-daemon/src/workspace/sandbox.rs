//! Finds a run's sandbox, and has its context start processes in it.

use super::RunContext;
use crate::config::run_options::RunSettings;
use brain_process::{Executor, Keeper, LocalExecutor, Sandbox};
use brain_proto::ops::{CheckOutcome, CheckReport};
use brain_proto::paths::Paths;
use brain_proto::{Environment, Error, Result};
use brain_runners::Runner;
use brain_sandbox::Backend;
use brain_sandbox::policy::{Access, Rule};
use brain_support::{blocking, files, pattern};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Sets `settings.backend`, or fails if the options need one that this machine lacks. Returns why
/// there is no better one. For a run on Kubernetes, it tries the cluster out instead.
pub async fn choose_backend(settings: &mut RunSettings, env: &Environment, paths: &Paths) -> Result<String> {
    if settings.is_remote() {
        return Box::pin(super::cluster::image::settle(settings, env, paths, false))
            .await
            .map(|_| String::new());
    }
    if !settings.may_use_sandbox() {
        return Ok(String::new());
    }
    let env = env.clone();
    let (backend, reasons) = blocking(move || Backend::find(&env)).await?;
    settings.backend = backend;
    let why = if reasons.is_empty() { "this is not Linux".to_owned() } else { reasons.join(", and ") };
    settings.check_backend(&why).map(|()| why)
}

/// The executor for this machine.
pub fn executor(settings: &RunSettings, env: &Environment, root: &Path, brain: &Paths) -> Arc<dyn Executor> {
    Arc::new(LocalExecutor::new(Sandbox {
        backend: settings.backend.clone(),
        confines_all: settings.sandboxes_everything() && !settings.is_remote(),
        isolates_checks: settings.isolates_checks(),
        opened: opened(settings, env, root),
        cli_settings: brain_runners::cli_settings,
        env: env.clone(),
        brain: brain.clone(),
    }))
}

fn opened(settings: &RunSettings, env: &Environment, root: &Path) -> Vec<Rule> {
    let place = |path: &String| match (Path::new(path).strip_prefix("~"), env.get("HOME")) {
        (Ok(rest), Some(home)) => Path::new(home).join(rest).components().collect(),
        _ => root.join(path),
    };
    let readable = settings.readable.iter().map(|path| Rule::new(place(path), Access::Read));
    readable.chain(settings.writable.iter().map(|path| Rule::new(place(path), Access::Write))).collect()
}

impl RunContext {
    pub fn use_sandbox(&mut self, settings: &RunSettings) {
        self.executor = executor(settings, &self.env, self.git.checkout(), &self.app.paths);
        self.sandboxes_checks = settings.sandboxes_checks;
        self.sandboxes_gate =
            settings.sandboxes_everything() || (settings.sandboxes_checks && settings.detect);
        self.sandboxes_everything = settings.sandboxes_everything();
        self.isolates_checks = settings.isolates_checks();
        self.process_env = settings.process_env(&self.env);
        self.use_cluster(settings);
    }

    /// Completes the settings once the agents' runners are known, and uses them. Returns a note if
    /// an agent goes without the sandbox that it should have, and `why` is the reason.
    pub fn settle_sandbox(
        &mut self,
        settings: &mut RunSettings,
        runners: &[Runner],
        why: &str,
    ) -> Result<Option<String>> {
        settings.sandboxes_checks = runners.iter().any(|runner| settings.sandboxes(runner));
        self.use_sandbox(settings);
        if settings.sandboxes_checks {
            let opened = opened(settings, &self.env, &self.git.folder);
            if let Some(rule) = opened.iter().find(|rule| rule.access == Access::Write && !rule.path.exists())
            {
                return Err(Error::invalid(format!(
                    "`writable` names {}, which does not exist",
                    rule.path.display()
                ))
                .hint("Create it first, or name its folder."));
            }
        } else if runners.iter().any(|runner| settings.wants_sandbox_for(runner)) {
            return Ok(Some(format!(
                "There is no sandbox, so agents run as you, with a list of allowed commands: {why}."
            )));
        }
        Ok(None)
    }

    /// The links that stand for the folders beside the user's checkout.
    pub(super) fn sibling_links(&self) -> Vec<PathBuf> {
        let all_runs = self.app.paths.state.join("worktrees");
        let levels = self.trees.ancestors().take_while(|level| *level != all_runs);
        levels.flat_map(files::children).filter(|entry| entry.is_symlink()).collect()
    }
}

/// A note for each failed check that seems to have run into its sandbox.
pub fn denial_notes(reports: &[CheckReport]) -> Vec<String> {
    let denial =
        pattern!(r"(?i)read-only file system|permission denied|operation not permitted|docker\.sock");
    let was_denied = |log: &PathBuf| {
        log.parent().is_some_and(|folder| Keeper::at(folder).is_sandboxed())
            && denial.is_match(&files::tail(log, 256 << 10))
    };
    let failed = reports.iter().filter(|report| report.outcome != CheckOutcome::Clean);
    let denied = failed.filter(|report| report.log.as_ref().is_some_and(was_denied));
    let note = |report: &CheckReport| {
        format!(
            "`{}` was denied something, perhaps by its sandbox. --writable PATH and --readable PATH open a path, and --no-sandbox opens all.",
            report.name
        )
    };
    denied.map(note).collect()
}
