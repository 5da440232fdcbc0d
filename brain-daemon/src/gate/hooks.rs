//! Runs one of the user's git hooks in the gate's checkout, with a change staged as for `git commit`.

use super::CheckRunner;
use crate::workspace::dependencies::write_log;
use brain_git::{CommitId, TreeId};
use brain_process::{End, Keeper, Purpose, Spec};
use brain_proto::paths::create_private_dir;
use brain_proto::{Context, Error, Result, text};
use brain_support::files;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

const MAX_OUTPUT_BYTES: u64 = 3000;
const MAX_MESSAGE_BYTES: u64 = 1 << 20;
/// Of a folder of hooks that goes to a pod.
const MAX_HOOKS_BYTES: u64 = 64 << 20;
/// Git's own place for it, since a hook may look there without being told.
const MESSAGE_FILE: &str = ".git/COMMIT_EDITMSG";
/// The arguments are in variables, so that none is read as shell code.
const STAGE: &str = r#"git reset --quiet --soft "$BRAIN_HOOK_PARENT" && GIT_INDEX_FILE=.git/index git -c core.hooksPath="$BRAIN_HOOKS" hook run"#;

pub struct HookFailure {
    pub end: End,
    /// False if it was stopped or lacks a program, which no change to the work would mend.
    pub has_run: bool,
    pub output: String,
    pub log: PathBuf,
}

impl CheckRunner<'_> {
    /// Returns the files as the hook left them staged. `hooks` is the user's folder of hooks.
    pub async fn run_pre_commit(
        &mut self,
        hooks: &Path,
        parent: &CommitId,
        commit: &CommitId,
    ) -> Result<Result<TreeId, HookFailure>> {
        if let Some(failure) = self.run_hook("pre-commit", hooks, parent, commit, None).await? {
            return Ok(Err(failure));
        }
        let (git, worktree) = (&self.context.git, &self.checkout.worktree);
        let rewritten = worktree.rewritten_files(commit).await?;
        if rewritten.is_empty() {
            return git.tree_of(commit).await.map(Ok);
        }
        // What it leaves untracked, such as a cache, would be in no commit of the user's either.
        let changes =
            git.changes(commit, &worktree.snapshot(commit, self.context.private().await?).await?).await?;
        git.with_changes(commit, &changes.iter().filter(|change| !change.is_added()).collect::<Vec<_>>())
            .await
            .map(Ok)
    }

    /// Returns the message as the hook left it.
    pub async fn run_commit_msg(
        &mut self,
        hooks: &Path,
        parent: &CommitId,
        commit: &CommitId,
        message: &str,
    ) -> Result<Result<String, HookFailure>> {
        if let Some(failure) = self.run_hook("commit-msg", hooks, parent, commit, Some(message)).await? {
            return Ok(Err(failure));
        }
        let file = self.checkout.path().join(MESSAGE_FILE);
        // A sandboxed hook could have left a link to a file that it may not read.
        let is_plain =
            [self.checkout.path().join(".git"), file.clone()].iter().all(|path| !path.is_symlink());
        let edited = if is_plain { files::tail(&file, MAX_MESSAGE_BYTES) } else { String::new() };
        Ok(Ok(if edited.trim().is_empty() { message.to_owned() } else { edited }))
    }

    async fn run_hook(
        &mut self,
        name: &str,
        hooks: &Path,
        parent: &CommitId,
        commit: &CommitId,
        message: Option<&str>,
    ) -> Result<Option<HookFailure>> {
        let (context, keeper) = (self.context, Keeper::at(self.folder.join("hook")));
        context.clear(&keeper).await?;
        create_private_dir(&self.folder)?;
        self.checkout.prepare(commit).await?.map_err(|failure| failure.into_error())?;
        self.checkout.touch();
        let tree = self.checkout.path();
        let mut command = format!("{STAGE} {name}");
        if let Some(message) = message {
            std::fs::write(tree.join(MESSAGE_FILE), format!("{}\n", message.trim_end()))
                .context("write the commit message")?;
            command += &format!(" -- {MESSAGE_FILE}");
        }
        let mut env = context.environment_in(tree, &context.installs(commit).await?, &context.process_env)?;
        // Brain sets this to 0 for installs, and husky then passes every hook without running it.
        env.0.remove("HUSKY");
        env.set("BRAIN_HOOK_PARENT", parent.as_str());
        let (hooks, readable) = if context.is_remote() {
            // Not in the keeper's folder, which is cleared before a lost pod is replaced.
            let copy = self.folder.join("hooks");
            (copy_hooks(hooks, &copy)?, copy)
        } else {
            (hooks.to_owned(), hooks.to_owned())
        };
        env.set("BRAIN_HOOKS", hooks);
        let spec = Spec {
            writable: vec![tree.to_owned(), context.cache_of(tree)],
            readable: [context.repository_paths(), vec![readable]].concat(),
            sandboxed: false,
            ..Spec::shell(Purpose::Check, &command, tree, env, self.timeout.limit())
        };
        let end = context.run(&keeper, &spec).await?.end;
        if end == End::Exited(0) {
            return Ok(None);
        }
        let output =
            [keeper.stdout(), keeper.stderr()].map(|path| files::tail(&path, MAX_OUTPUT_BYTES)).join("\n");
        let log = context.folder.join("checks").join(format!("{name}-{}.log", &commit[..12]));
        write_log(&keeper, name, &end, &log)?;
        let has_run = matches!(end, End::Exited(code) if !matches!(code, 126 | 127));
        Ok(Some(HookFailure { end, has_run, output: text::strip_control(output.trim()).to_string(), log }))
    }
}

/// Copies the hooks and all that is beside them into `copy`, for a pod. Returns their new folder.
fn copy_hooks(hooks: &Path, copy: &Path) -> Result<PathBuf> {
    let new = copy.join("_");
    // Husky's hooks are in `.husky/_`, and run the scripts in the folder above.
    let of_husky = hooks.parent().filter(|_| hooks.ends_with("_"));
    let (from, to) = of_husky.map_or((hooks, new.as_path()), |above| (above, copy));
    files::remove(copy)?;
    create_private_dir(&new)?;
    let mut bytes = 0;
    // A hook is often a link to a script elsewhere, which the pod would lack.
    for entry in ignore::WalkBuilder::new(from).standard_filters(false).follow_links(true).build() {
        let path = match entry {
            // A link that leads nowhere runs nothing here either.
            Err(error) if error.io_error().is_some_and(|it| it.kind() == ErrorKind::NotFound) => continue,
            entry => entry.map_err(std::io::Error::other).context("copy the hooks")?.into_path(),
        };
        let target =
            to.join(path.strip_prefix(from).map_err(std::io::Error::other).context("copy the hooks")?);
        if path.is_dir() {
            create_private_dir(&target)?;
        } else if path.is_file() {
            bytes += std::fs::copy(&path, target).context("copy the hooks")?;
        }
        if bytes > MAX_HOOKS_BYTES {
            let message = format!("the hooks in {} are over {} MiB", from.display(), MAX_HOOKS_BYTES >> 20);
            return Err(Error::invalid(message).hint("Give them a folder of their own, or pass --on local."));
        }
    }
    Ok(new)
}

#[test]
fn hooks_are_copied_with_their_folders_and_what_they_link_to() {
    let scratch = tempfile::tempdir().unwrap();
    let (root, copy) = (scratch.path(), scratch.path().join("copy"));
    for file in ["hooks/pre-commit.d/lint", "scripts/test", ".husky/_/husky.sh", ".husky/lib/shared"] {
        create_private_dir(root.join(file).parent().unwrap()).unwrap();
        std::fs::write(root.join(file), file).unwrap();
    }
    for (target, link) in [("../../scripts/test", "hooks/pre-commit.d/test"), ("gone", "hooks/old")] {
        std::os::unix::fs::symlink(target, root.join(link)).unwrap();
    }
    let read = |path: PathBuf| std::fs::read_to_string(path).unwrap();
    let new = copy_hooks(&root.join("hooks"), &copy).unwrap();
    assert_eq!(read(new.join("pre-commit.d/lint")), "hooks/pre-commit.d/lint");
    assert_eq!(read(new.join("pre-commit.d/test")), "scripts/test");

    let new = copy_hooks(&root.join(".husky/_"), &copy).unwrap();
    assert_eq!(read(new.join("husky.sh")), ".husky/_/husky.sh");
    assert_eq!(read(new.join("../lib/shared")), ".husky/lib/shared");
    assert!(!new.join("pre-commit.d").exists());
}
