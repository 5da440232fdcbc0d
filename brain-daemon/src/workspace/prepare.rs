//! Gives the worktree of an agent or an evaluator its dependencies and runs the set-up commands in
//! it. What those make or rewrite is nobody's work, and is kept out of every commit.

use super::RunContext;
use super::dependencies::{
    Dependencies, Doubt, FAILS_AT_BASE, NO_NETWORK, SETUP_TIMEOUT, SetupFailure, write_log,
};
use super::ignored_files::Stamps;
use brain_checks::{Check, Diagnostic, Install, TreeEnvironment, Verdict, is_network_failure, languages};
use brain_git::{Ignores, Pool, Worktree};
use brain_process::{End, Keeper, Purpose, Spec};
use brain_proto::text::fingerprint;
use brain_proto::{Context, Environment, Result};
use brain_support::{blocking, files};
use serde::{Deserialize, Serialize};
use std::io::Write;
use std::path::{Path, PathBuf};

/// What a worktree was last prepared for.
#[derive(Default, Serialize, Deserialize)]
struct Prepared {
    installs: Vec<String>,
    setup: String,
}

impl RunContext {
    /// Makes a worktree hold `commit` and all that it needs to build. Save its contents first.
    /// After a failure the worktree is as ready as it can be, so that an agent can fix the cause.
    /// `may_overlay` is as for [`RunContext::add_packages`].
    pub async fn prepare(
        &self,
        worktree: &Worktree,
        commit: &str,
        may_overlay: bool,
    ) -> Result<Option<SetupFailure>> {
        self.refuse_sibling_name(&worktree.path().file_name().unwrap_or_default().to_string_lossy())?;
        let is_new = !worktree.exists();
        worktree.check_out(commit, Some(&Pool::of(&self.app.paths))).await?;
        let installs = self.installs(commit).await?;
        let commands = self.setup_commands(&installs);
        if self.copied_paths.is_empty() && installs.is_empty() && commands.is_empty() {
            return Ok(None);
        }
        let marker = worktree.state().join("prepared.json");
        let mut before: Option<Prepared> = brain_proto::files::read_json(&marker).ok();
        if self.remove_overlays(worktree, |overlay| !may_overlay || !overlay.lower.is_dir()).await? {
            before = Some(Prepared::default());
        }
        let tree = worktree.path();
        let untracked_before = if is_new { Stamps::default() } else { self.stamps(worktree).await? };
        let mut now = Prepared::default();
        let mut failed = None;
        let mut not_installed = None;
        let (copied, into) = (self.other_copied_files(&installs).await?, tree.to_owned());
        if before.is_none() || copied.paths.iter().any(|(_, path)| !tree.join(path).exists()) {
            super::cluster::users_files::record(worktree, copied.targets())?;
            blocking(move || copied.copy_into(&into)).await?;
        }
        for install in &installs {
            if before.as_ref().is_some_and(|before| before.installs.contains(&install.key)) {
                now.installs.push(install.key.clone());
                continue;
            }
            let (source, replaced) = match self.dependencies(commit, install).await? {
                Dependencies::Doubtful(source, Doubt::InstallFailed(failure)) if source.paths.is_empty() => {
                    not_installed =
                        Some(SetupFailure { excuse: failure.excuse.or(Some(FAILS_AT_BASE)), ..failure });
                    continue;
                }
                Dependencies::Ready(source) | Dependencies::Doubtful(source, _) => {
                    now.installs.push(install.key.clone());
                    let replaced = source.targets();
                    (source, replaced)
                }
                Dependencies::Failed(failure) => {
                    failed = Some(failure);
                    if before.is_some() {
                        continue;
                    }
                    (self.users_install(install).await?, Vec::new())
                }
            };
            self.never_commit(&source.targets())?;
            let tree = tree.to_owned();
            blocking(move || replaced.iter().try_for_each(|path| files::remove(&tree.join(path)))).await?;
            self.add_packages(worktree, source, may_overlay).await?;
        }
        if !commands.is_empty() && failed.is_none() {
            let manifests = self.inspect(commit, |tree| tree.fingerprint_of(languages::is_manifest)).await?;
            now.setup = fingerprint(format!("{manifests} {:?} {commands:?}", now.installs));
            if before.is_none_or(|before| before.setup != now.setup) || self.is_torn_down(tree) {
                failed = self.set_up(worktree, &installs).await?;
                self.never_commit(&worktree.new_paths().await?)?;
                if failed.is_some() {
                    now.setup.clear();
                    // A build cannot work without its dependencies, so that is the failure to show.
                    failed = not_installed.or(failed);
                }
            }
        }
        // This undoes what `setup` did to tracked files, and makes the agent's git ignore what it made.
        worktree.check_out(commit, None).await?;
        self.record_provided(worktree, &untracked_before).await?;
        brain_proto::files::write_json(&marker, &now).context("mark the worktree as ready")?;
        Ok(failed)
    }

    /// What a clone runs after its installs: the projects' own build steps, then the user's `setup`.
    pub fn setup_commands(&self, installs: &[Install]) -> Vec<String> {
        let setup = if installs.iter().any(|install| self.setup_is_install(install)) {
            None
        } else {
            self.setup.clone()
        };
        // A `setup` of the user's says all that is needed.
        let mut commands: Vec<String> = if setup.is_some() || !self.install {
            Vec::from_iter(setup)
        } else {
            installs.iter().flat_map(|install| install.build.clone()).collect()
        };
        // Each teardown follows a set-up, even if that has nothing to do.
        if commands.is_empty() && self.teardown.is_some() {
            commands.push("true".into());
        }
        commands
    }

    /// Runs the set-up commands in a worktree, up to the first that fails.
    pub async fn set_up(&self, worktree: &Worktree, installs: &[Install]) -> Result<Option<SetupFailure>> {
        let (tree, name) = (worktree.path(), worktree.path().file_name().unwrap_or_default());
        let keeper = Keeper::at(self.folder.join("setup").join(name));
        self.owe_teardown(tree, installs).await?;
        // A nested project that could not be installed cannot be built, and no check may need it.
        let can_build = |install: &&Install| {
            install.folder.is_empty()
                || install.command.is_none()
                || install.paths.iter().any(|path| tree.join(path).exists())
        };
        let to_build: Vec<Install> = installs.iter().filter(can_build).cloned().collect();
        for command in self.setup_commands(&to_build) {
            self.clear(&keeper).await?;
            let env = self.environment_in(tree, installs, &self.process_env)?;
            let spec = Spec::shell(Purpose::Setup, &command, tree, env, Some(SETUP_TIMEOUT));
            let spec = Spec {
                writable: vec![tree.to_owned(), self.cache_of(tree)],
                readable: self.repository_paths(),
                // Only a `teardown` would ever stop them, and it cannot reach into a sandbox.
                leaves_services: self.teardown.is_some()
                    && self.setup.as_ref() == Some(&command)
                    && !self.sandboxes_everything,
                sandboxed: self.sandboxes_checks && self.setup.as_ref() != Some(&command),
                ..spec
            };
            let end = self.run(&keeper, &spec).await?.end;
            if end != End::Exited(0) {
                let log = self.folder.join("checks").join(format!("setup-{}.log", super::new_id()));
                let tree = tree.to_owned();
                return blocking(move || setup_failure(&command, &tree, &keeper, &end, log).map(Some)).await;
            }
        }
        Ok(None)
    }

    /// `env` as an agent or a set-up command in `tree` gets it.
    pub fn environment_in(
        &self,
        tree: &Path,
        installs: &[Install],
        env: &Environment,
    ) -> Result<Environment> {
        let folders: Vec<String> = installs.iter().map(|install| install.folder.clone()).collect();
        self.environment_for(tree, &folders, env)
    }

    /// The same, given the folders of the projects.
    pub(super) fn environment_for(
        &self,
        tree: &Path,
        folders: &[String],
        env: &Environment,
    ) -> Result<Environment> {
        let cache = self.cache_of(tree);
        let places = TreeEnvironment {
            root: tree,
            checkout: &self.git.folder,
            cache: &cache,
            hides_user_installs: false,
            is_for_pod: self.is_remote(),
        };
        let mut env = places.for_projects(folders, env)?;
        if tree != self.git.folder {
            // If its `.git` is deleted, git must not find a repository that Brain's folder lies in.
            env.set("GIT_CEILING_DIRECTORIES", &self.trees);
        }
        Ok(env)
    }

    /// Restores an agent's variables that name the user's checkout itself, apart from search paths. A
    /// script that is told where the checkout is must not edit the worktree in its place, since that lands.
    pub fn keep_names_of_checkout(&self, env: &mut Environment) {
        for (name, value) in &self.process_env.0 {
            if Path::new(value) == self.git.folder && !name.ends_with("PATH") {
                env.set(name, value);
            }
        }
    }

    /// Where tools keep their caches for one checkout.
    pub fn cache_of(&self, tree: &Path) -> PathBuf {
        self.cache().join("tools").join(fingerprint(tree.as_os_str().as_encoded_bytes()))
    }

    fn never_commit(&self, paths: &[String]) -> Result<()> {
        let new: Vec<String> =
            paths.iter().filter(|path| !self.copied_paths.contains(path)).cloned().collect();
        std::fs::File::options()
            .append(true)
            .open(&self.ignores.0)
            .and_then(|mut ignores| ignores.write_all(Ignores::anchored(&new).as_bytes()))
            .context("extend the run's ignore list")
    }
}

fn setup_failure(
    command: &str,
    tree: &Path,
    keeper: &Keeper,
    end: &End,
    log: PathBuf,
) -> Result<SetupFailure> {
    write_log(keeper, command, end, &log)?;
    let check = Check::named(command);
    let errors = match check.read(tree, keeper, end, &[]) {
        Verdict::Failed(errors) => errors,
        _ => {
            vec![Diagnostic { message: format!("`{command}` {end}"), opaque: true, ..Diagnostic::default() }]
        }
    };
    let excuse = is_network_failure(&files::tail(&log, 64 << 10)).then_some(NO_NETWORK);
    Ok(SetupFailure { errors, log, excuse })
}
