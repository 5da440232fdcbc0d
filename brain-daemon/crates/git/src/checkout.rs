//! The user's checkout, where a run starts from.

use super::{CommitId, Git, Ignores};
use brain_proto::paths::{Paths, create_private_dir};
use brain_proto::room::TRACKED_FOLDER_FILE;
use brain_proto::{Context, Environment, Error, Result, text};
use brain_support::lock_path;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

const MAX_FILES_OUTSIDE_GIT: usize = 100_000;
const OLDEST_GIT: [u32; 2] = [2, 38];

/// A checkout as it was when a run began.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SourceCheckout {
    pub folder: PathBuf,
    /// The git directory that Brain keeps for a folder outside git.
    #[serde(rename = "shadow")]
    pub external_git_dir: Option<PathBuf>,
    /// The branch that was checked out, as a full ref.
    pub branch: Option<String>,
    /// What the user saw: HEAD, or a commit of Brain's on top of it with the uncommitted changes.
    pub base: CommitId,
    /// Whether the result must land as uncommitted changes, because there is no clean commit to build on.
    pub uncommitted: bool,
}

impl SourceCheckout {
    /// Finds the checkout around `folder`, or gives a plain folder a git directory elsewhere.
    /// `is_generated` names the folders that do not count towards a plain folder's size.
    pub async fn find(
        folder: &Path,
        paths: &Paths,
        env: &Environment,
        is_generated: fn(&str) -> bool,
    ) -> Result<SourceCheckout> {
        if !folder.is_absolute() || !folder.is_dir() {
            return Err(Error::invalid(format!("{} is not a folder", folder.display()))
                .hint("Run from the project's folder, or name it with --room."));
        }
        let place = brain_proto::room::locate(folder);
        let mut origin =
            SourceCheckout { folder: place.tree.clone().unwrap_or(place.room), ..SourceCheckout::default() };
        let git = origin.git(env)?;
        let (version, bare) = tokio::join!(git.run(["version"]), bare_repository(&git, place.tree.is_some()));
        check_version(&version?)?;
        if let Some(bare) = bare {
            return Err(refusal_of_bare(&bare).await);
        }
        if place.tree.is_none() {
            let counted = origin.folder.clone();
            brain_support::blocking(move || refuse_huge_folder(&counted, is_generated)).await?;
            let external_git_dir = paths
                .state
                .join("folders")
                .join(text::fingerprint(origin.folder.as_os_str().as_encoded_bytes()));
            let _turn = lock_path(&external_git_dir).await;
            create_private_dir(&external_git_dir)?;
            git.within(&external_git_dir).run(["init", "--quiet", "--bare"]).await?;
            std::fs::write(
                external_git_dir.join(TRACKED_FOLDER_FILE),
                origin.folder.as_os_str().as_encoded_bytes(),
            )
            .context("track the folder")?;
            origin.external_git_dir = Some(external_git_dir);
        }
        Ok(origin)
    }

    pub fn git(&self, env: &Environment) -> Result<Git> {
        Git::new(&self.folder, self.external_git_dir.as_deref(), env)
    }

    /// Records the checkout's present state as the base.
    pub async fn capture(&mut self, git: &Git, ignores: &Ignores) -> Result<()> {
        let (head, branch, tree) =
            tokio::try_join!(git.resolve("HEAD"), git.branch(), git.snapshot(ignores))?;
        self.branch = branch;
        let (base, uncommitted) = match head {
            Some(head) if git.tree_of(&head).await? == tree => (head, false),
            head => (
                git.commit(
                    &tree,
                    &head.as_deref().into_iter().collect::<Vec<_>>(),
                    "Brain",
                    "Uncommitted changes",
                )
                .await?,
                true,
            ),
        };
        self.base = base;
        self.uncommitted = uncommitted;
        Ok(())
    }
}

/// Given the output of `git version`, fails if that git is too old for Brain.
pub fn check_version(said: &str) -> Result<()> {
    let numbers: Vec<u32> = said.split([' ', '.']).filter_map(|part| part.parse().ok()).take(2).collect();
    if numbers[..] < OLDEST_GIT[..] {
        return Err(Error::missing_tool(format!("{said} cannot merge without a checkout"))
            .hint("Install git 2.38 or later."));
    }
    Ok(())
}

/// The bare repository that `git`'s folder is in, or whose `.git` file it holds.
async fn bare_repository(git: &Git, has_git_entry: bool) -> Option<Git> {
    let is_git_dir =
        |folder: &&Path| ["HEAD", "objects", "refs"].iter().all(|name| folder.join(name).exists());
    let found =
        if has_git_entry { git.clone() } else { git.within(git.folder.ancestors().find(is_git_dir)?) };
    (found.run(["rev-parse", "--is-bare-repository"]).await.ok()? == "true").then_some(found)
}

async fn refusal_of_bare(bare: &Git) -> Error {
    let checkouts = bare.checkouts().await.unwrap_or_default();
    let on_branches = checkouts.iter().filter(|checkout| checkout.branch.is_some());
    let hint = match text::list(on_branches.map(|checkout| checkout.folder.display().to_string()), 5).as_str()
    {
        "" => "Make a checkout with `git worktree add FOLDER BRANCH`, and run from there.".to_owned(),
        folders => format!("Run from one of its worktrees: {folders}."),
    };
    Error::invalid(format!("{} is a bare repository, which has no files to work on", bare.folder.display()))
        .hint(hint)
}

/// A run begun by mistake in a home folder would otherwise copy all of it.
fn refuse_huge_folder(folder: &Path, is_generated: fn(&str) -> bool) -> Result<()> {
    let mut files = ignore::WalkBuilder::new(folder)
        .hidden(false)
        .require_git(false)
        .filter_entry(move |entry| !is_generated(&entry.file_name().to_string_lossy()))
        .build();
    if files.nth(MAX_FILES_OUTSIDE_GIT).is_some() {
        return Err(Error::invalid(format!(
            "{} is outside git and holds over {MAX_FILES_OUTSIDE_GIT} files",
            folder.display()
        ))
        .hint("Run from the project's own folder, or make it a git repository."));
    }
    Ok(())
}

impl Git {
    pub async fn branch(&self) -> Result<Option<String>> {
        self.run_optional(["symbolic-ref", "--quiet", "HEAD"]).await
    }

    /// A commit with the user's identity, signed if their configuration asks for it.
    pub async fn commit_as_user(&self, tree: &str, parents: &[&str], message: &str) -> Result<CommitId> {
        let (signs, identity) = tokio::join!(
            self.run_optional(["config", "--type=bool", "commit.gpgSign"]),
            self.run(["var", "GIT_COMMITTER_IDENT"])
        );
        let signing =
            if signs?.is_some_and(|value| value == "true") { "--gpg-sign" } else { "--no-gpg-sign" };
        let parents = parents.iter().flat_map(|parent| ["-p", parent]);
        let command = self.command(["commit-tree", signing, tree].into_iter().chain(parents));
        let command = if identity.is_ok() { command } else { command.by_brain("Agents") };
        command.input(message.replace('\0', "").trim_end().to_owned() + "\n").id().await
    }
}

#[test]
fn an_old_git_is_refused() {
    assert!(check_version("git version 2.34.1").is_err());
    assert!(
        check_version("git version 2.39.5 (Apple Git-154)").is_ok()
            && check_version("git version 3.0.0").is_ok()
    );
}
