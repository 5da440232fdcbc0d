//! Where a commit's dependencies come from: a copy of the user's install while the manifests are
//! the base's, and otherwise an install of Brain's own. That runs once for each distinct set, in a
//! checkout that nothing else uses, and is then copied like the user's. An agent's folder is never a source.

use super::RunContext;
use super::copy::Source;
use brain_checks::{Diagnostic, Install, SetupCommand, TreeEnvironment, is_network_failure, languages};
use brain_git::Ignores;
use brain_process::{End, Keeper, Purpose, Spec};
use brain_proto::Error;
use brain_proto::files::{read_json, write_json};
use brain_proto::paths::create_private_dir;
use brain_proto::{Context, Environment, Result, text};
use brain_support::tree_path::is_within;
use brain_support::{blocking, files, lock_path};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub const SETUP_TIMEOUT: Duration = Duration::from_secs(1800);
/// A name that no agent's worktree can have.
pub const INSTALL_WORKTREE: &str = "install.tree";
pub const MAX_LOG_BYTES: u64 = 8 << 20;

/// An install or a set-up command that failed.
#[derive(Debug, Clone)]
pub struct SetupFailure {
    /// Never empty.
    pub errors: Vec<Diagnostic>,
    pub log: PathBuf,
    /// Why it is no agent's fault, if that is known.
    pub excuse: Option<&'static str>,
}

impl SetupFailure {
    /// For a failure that no agent can have caused.
    pub fn into_error(self) -> Error {
        Error::invalid(format!("the set-up failed: {}", self.summary()))
            .hint(format!("Fix that, change the `setup` command in brain.toml, or pass --no-install. The whole output is in {}.", self.log.display()))
    }

    pub fn summary(&self) -> String {
        text::clip(self.errors.first().map_or("", |error| &error.message), 800)
    }
}

pub const NO_NETWORK: &str = "the network or the disk is at fault";
pub const FAILS_AT_BASE: &str = "it fails without the agents' changes too";

pub enum Dependencies {
    /// They fit the commit.
    Ready(Source),
    /// The user's install, if any, although it may not fit the commit.
    Doubtful(Source, Doubt),
    Failed(SetupFailure),
}

pub enum Doubt {
    /// The manifests have changed, and installing is switched off.
    NotInstalled,
    /// The manifests are the base's, but installing from them failed.
    InstallFailed(SetupFailure),
}

impl RunContext {
    /// `install` is one of those of `commit`.
    pub async fn dependencies(&self, commit: &str, install: &Install) -> Result<Dependencies> {
        let installed_for = self.installed_for.as_ref().unwrap_or(&self.base);
        let at_base =
            self.installs(installed_for).await?.into_iter().find(|old| old.is_for_same_project(install));
        let is_unchanged = at_base.as_ref().is_some_and(|old| old.key == install.key);
        if install.command.is_none() {
            // A project that has never declared any dependency relies on the user's install.
            let is_users = is_unchanged || at_base.is_none();
            let source = if is_users { self.users_install(install).await? } else { Source::default() };
            return Ok(Dependencies::Ready(source));
        }
        let users = self.users_install(install).await?;
        let is_left_to_setup = !self.setup_is_install(install)
            && self.setup.as_deref().is_some_and(|setup| SetupCommand(setup).installs(install));
        // Changed manifests are installed afresh even so, since `setup` may only add to what is there.
        if is_unchanged && (is_left_to_setup || !self.install || self.can_borrow(install, &users).await?) {
            return Ok(Dependencies::Ready(users));
        }
        if !self.install {
            return Ok(Dependencies::Doubtful(users, Doubt::NotInstalled));
        }
        let mut failure = match self.install_once(commit, install).await? {
            Ok(source) => return Ok(Dependencies::Ready(source)),
            Err(failure) => failure,
        };
        if is_unchanged && !self.setup_is_install(install) {
            return Ok(Dependencies::Doubtful(users, Doubt::InstallFailed(failure)));
        }
        if failure.excuse.is_none()
            && let Some(old) = at_base.filter(|old| old.command.is_some())
            && let Err(earlier) = self.install_once(installed_for, &old).await?
            // A stale lock file is refused before the network is tried.
            && earlier.excuse.is_none()
        {
            failure.excuse = Some(FAILS_AT_BASE);
        }
        if is_left_to_setup && failure.excuse.is_some() {
            // The project needs its own way of installing, which `setup` has.
            return Ok(Dependencies::Ready(users));
        }
        Ok(Dependencies::Failed(failure))
    }

    /// The copied paths that belong to no install, of this commit or of the base.
    pub async fn other_copied_files(&self, installs: &[Install]) -> Result<Source> {
        let at_base = self.installs(&self.base).await?;
        let is_installed =
            |path: &&String| installs.iter().chain(&at_base).any(|install| install.paths.contains(path));
        let others = self.copied_paths.iter().filter(|path| !is_installed(path) && self.may_copy(path));
        Ok(Source::in_checkout(&self.git.folder, others))
    }

    pub(super) async fn users_install(&self, install: &Install) -> Result<Source> {
        if self.is_remote() {
            return Ok(Source::default());
        }
        let mut source = Source::in_checkout(&self.git.folder, &install.paths);
        // A folder that merely has such a name may be source that the user has yet to commit.
        source.paths.retain(|(_, path)| {
            self.copied_paths.iter().any(|copied| is_within(path, copied))
                || path.starts_with('.')
                || path.contains("/.")
        });
        if let (true, Some(command), Some(path)) =
            (source.paths.is_empty(), &install.locate, install.paths.first())
        {
            let keeper = Keeper::at(self.folder.join("setup").join("locate.install"));
            let _turn = lock_path(&keeper.folder).await;
            self.clear(&keeper).await?;
            let folder = self.git.folder.join(&install.folder);
            let spec = Spec::shell(
                Purpose::Install,
                command,
                &folder,
                self.env.clone(),
                Some(Duration::from_secs(60)),
            );
            self.run(&keeper, &Spec { writable: Vec::new(), readable: self.repository_paths(), ..spec })
                .await?;
            let place = PathBuf::from(files::tail(&keeper.stdout(), 4096).trim());
            if place.is_absolute() && place.is_dir() {
                source.paths.push((place, path.clone()));
            }
        }
        Ok(source)
    }

    async fn can_borrow(&self, install: &Install, users: &Source) -> Result<bool> {
        if !install.can_borrow || self.is_outdated(install, users) {
            return Ok(false);
        }
        if users.paths.is_empty() {
            return Ok(!install.is_needed_if_absent);
        }
        // The user may have moved on since the run began, and installed something else.
        let now = self.git.snapshot(&self.ignores).await?;
        Ok(self.installs(&now).await?.iter().any(|present| present.key == install.key))
    }

    async fn install_once(&self, commit: &str, install: &Install) -> Result<Result<Source, SetupFailure>> {
        let worktree = self.worktree(INSTALL_WORKTREE);
        let _turn = lock_path(worktree.path()).await;
        let stored = self.cache().join("installs").join(&install.key);
        // A failure may come from any file, so it is remembered only for this tree.
        let log = format!("install-{}-{}.log", install.key, &self.git.tree_of(commit).await?[..12]);
        let (log, failed) = (self.folder.join("checks").join(&log), stored.with_file_name(log));
        if !stored.exists() && !failed.exists() {
            let keeper = Keeper::at(self.folder.join("setup").join(INSTALL_WORKTREE));
            self.clear(&keeper).await?;
            worktree.check_out_exactly(commit, &[], None).await?;
            let copied = self.other_copied_files(&self.installs(commit).await?).await?;
            let (not_installed, tree) = (Ignores::patterns(&copied.targets()), worktree.path().to_owned());
            blocking(move || copied.copy_into(&tree)).await?;

            let (command, tree) = (install.command.as_deref().unwrap_or_default(), worktree.path());
            let env = self.install_environment(tree, &install.folder)?;
            let spec =
                Spec::shell(Purpose::Install, command, &tree.join(&install.folder), env, Some(SETUP_TIMEOUT));
            let spec = Spec {
                writable: vec![tree.to_owned(), self.cache().join(INSTALL_WORKTREE)],
                readable: self.repository_paths(),
                sandboxed: self.sandboxes_checks,
                ..spec
            };
            let end = self.run(&keeper, &spec).await?.end;
            write_log(&keeper, command, &end, &log)?;
            create_private_dir(stored.parent().unwrap_or(&stored))?;
            if end == End::Exited(0) {
                let made = worktree.untracked_paths(&not_installed, true).await?;
                let mut paths = installed_paths(install, made);
                if keeper.is_sandboxed() || keeper.is_remote() {
                    // The daemon would follow a link to what the install itself could not reach.
                    let has_link = |path: &String| {
                        tree.join(path).ancestors().take_while(|part| *part != tree).any(Path::is_symlink)
                    };
                    paths.retain(|path| !has_link(path));
                }
                let (tree, stored) = (tree.to_owned(), stored.clone());
                blocking(move || store(&tree, paths, &stored)).await?;
            } else {
                write_json(&failed, &end).context("record the failed install")?;
            }
        }
        if stored.exists() {
            let paths: Vec<String> =
                read_json(&stored.join("paths.json")).context("read the stored install")?;
            let paths = paths.into_iter().map(|path| (stored.join("files").join(&path), path)).collect();
            return Ok(Ok(Source { checkout: worktree.path().to_owned(), paths, is_moved: true }));
        }
        let end: End = read_json(&failed).context("read the failed install")?;
        Ok(Err(install_failure(install, &end, log, worktree.path())))
    }

    pub(super) fn install_environment(&self, tree: &Path, folder: &str) -> Result<Environment> {
        let cache = self.cache().join(INSTALL_WORKTREE);
        let places = TreeEnvironment {
            root: tree,
            checkout: &self.git.folder,
            cache: &cache,
            hides_user_installs: true,
            is_for_pod: self.is_remote(),
        };
        let mut env = places.for_projects(&[folder.to_owned()], &self.process_env)?;
        // The package manager itself may be installed in the environment that was just left.
        env.set(
            "PATH",
            [env.get("PATH"), self.process_env.get("PATH")].map(Option::unwrap_or_default).join(":"),
        );
        keep_hooks_out_of_repository(&mut env, &cache)?;
        Ok(env)
    }
}

/// The install's checkout shares the user's git directory, where its scripts would set up hooks.
fn keep_hooks_out_of_repository(env: &mut Environment, scratch: &Path) -> Result<()> {
    create_private_dir(&scratch.join("hooks"))?;
    // Only the `git config` command reads this variable.
    env.set("GIT_CONFIG", scratch.join("gitconfig"));
    let count: usize = env.get("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
    env.set(&format!("GIT_CONFIG_KEY_{count}"), "core.hooksPath");
    env.set(&format!("GIT_CONFIG_VALUE_{count}"), scratch.join("hooks"));
    env.set("GIT_CONFIG_COUNT", (count + 1).to_string());
    env.set("SKIP_INSTALL_SIMPLE_GIT_HOOKS", "1");
    Ok(())
}

/// What to keep of all that an install made. What the project's own scripts built is made again for
/// each tree, and a lock file that the project does not commit is nobody's.
fn installed_paths(install: &Install, made: Vec<String>) -> Vec<String> {
    let is_other = |path: &String| {
        install.build.is_empty()
            && !languages::is_manifest(path)
            && !install.paths.iter().any(|known| is_within(known, path) || is_within(path, known))
    };
    install.paths.iter().cloned().chain(made.into_iter().filter(is_other)).collect()
}

/// Moves an install out of its checkout. The folder `stored` appears only once it is whole.
fn store(tree: &Path, mut paths: Vec<String>, stored: &Path) -> Result<()> {
    let partial = stored.with_added_extension("partial");
    files::remove(&partial)?;
    create_private_dir(&partial)?;
    paths.retain(|path| tree.join(path).exists());
    for path in &paths {
        let target = partial.join("files").join(path);
        create_private_dir(target.parent().unwrap_or(&partial))?;
        std::fs::rename(tree.join(path), target).context(format_args!("keep the installed {path}"))?;
    }
    write_json(&partial.join("paths.json"), &paths)
        .and_then(|()| std::fs::rename(partial, stored))
        .context("keep the installed dependencies")
}

pub fn write_log(keeper: &Keeper, command: &str, end: &End, log: &Path) -> Result<()> {
    let [stdout, stderr] = [keeper.stdout(), keeper.stderr()].map(|path| files::tail(&path, MAX_LOG_BYTES));
    create_private_dir(log.parent().unwrap_or(log))?;
    std::fs::write(log, format!("`{command}` {end}\n{stdout}{stderr}")).context("write the log")
}

fn install_failure(install: &Install, end: &End, log: PathBuf, tree: &Path) -> SetupFailure {
    let printed = text::strip_control(&files::tail(&log, MAX_LOG_BYTES));
    let printed = printed
        .split_once('\n')
        .map_or("", |(_, printed)| printed)
        .replace(&format!("{}/", tree.display()), "");
    let excuse = match end {
        End::Exited(126 | 127) if printed.lines().count() <= 1 => {
            Some("its package manager is not installed")
        }
        End::Exited(_) if !is_network_failure(&printed) => None,
        _ => Some(NO_NETWORK),
    };
    let message = format!(
        "{} cannot install the dependencies from the committed manifests and lock files\n`{}` {end}:\n{}",
        install.manager,
        text::clip(install.command.as_deref().unwrap_or_default(), 200),
        brain_checks::failure_excerpt(&printed),
    );
    let error = Diagnostic { file: Some(install.manifest.clone()), message, ..Diagnostic::default() };
    SetupFailure { errors: vec![error], log, excuse }
}
