//! Runs `teardown` once for each time that a checkout was set up. What is owed is written down before
//! `setup` starts, so a failed set-up, a cancel or a restart of the daemon does not skip it.

use super::RunContext;
use super::activity::Kind;
use super::dependencies::write_log;
use brain_checks::Install;
use brain_process::{End, Keeper, Purpose, Spec};
use brain_proto::files::{read_json, write_json};
use brain_proto::paths::create_private_dir;
use brain_proto::text::fingerprint;
use brain_proto::{Context, Result};
use brain_support::{files, lock_path};
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// A cancel does not end a teardown, so this is also how long one can hold up a cancel.
const TIMEOUT: Duration = Duration::from_secs(120);
const AT_ONCE: usize = 8;
const OWED_FILE: &str = "owed.json";

#[derive(Serialize, Deserialize)]
struct Owed {
    tree: PathBuf,
    command: String,
    /// The folders of the projects whose tools `setup` had on its PATH.
    projects: Vec<String>,
}

impl RunContext {
    fn teardowns(&self) -> PathBuf {
        self.folder.join("teardown")
    }

    fn teardown_of(&self, tree: &Path) -> PathBuf {
        self.teardowns().join(fingerprint(tree.as_os_str().as_encoded_bytes()))
    }

    /// Call it just before setting `tree` up. It first undoes the previous set-up there.
    pub(super) async fn owe_teardown(&self, tree: &Path, installs: &[Install]) -> Result<()> {
        self.tear_down(tree).await?;
        let Some(command) = self.teardown.clone() else { return Ok(()) };
        let folder = self.teardown_of(tree);
        files::remove(&folder)?;
        create_private_dir(&folder)?;
        let projects = installs.iter().map(|install| install.folder.clone()).collect();
        write_json(&folder.join(OWED_FILE), &Owed { tree: tree.to_owned(), command, projects })
            .context("record the set-up")
    }

    /// Whether `tree` must be set up again, whatever it was prepared for before.
    pub(super) fn is_torn_down(&self, tree: &Path) -> bool {
        self.teardown.is_some() && !self.teardown_of(tree).join(OWED_FILE).exists()
    }

    /// Does nothing unless a teardown is owed. One that fails is no error, and becomes a note.
    pub async fn tear_down(&self, tree: &Path) -> Result<()> {
        self.run_teardown(self.teardown_of(tree)).await
    }

    /// Only when no agent or check is running any more.
    pub async fn tear_down_all(&self) -> Result<()> {
        let teardowns =
            files::children(&self.teardowns()).into_iter().map(|folder| self.run_teardown(folder));
        let outcomes: Vec<Result<()>> =
            futures_util::stream::iter(teardowns).buffer_unordered(AT_ONCE).collect().await;
        outcomes.into_iter().collect()
    }

    /// What the user should know about the teardowns that failed.
    pub fn teardown_notes(&self) -> Vec<String> {
        let notes = files::children(&self.teardowns().join("failed"));
        notes.iter().filter_map(|note| std::fs::read_to_string(note).ok()).collect()
    }

    async fn run_teardown(&self, folder: PathBuf) -> Result<()> {
        let _turn = lock_path(&folder).await;
        let Ok(Owed { tree, command, projects }) = read_json(&folder.join(OWED_FILE)) else { return Ok(()) };
        let name = tree.file_name().unwrap_or_default();
        // An earlier daemon may have left the set-up running.
        let setup = Keeper::at(self.folder.join("setup").join(name));
        if setup.is_alive() {
            self.clear(&setup).await?;
        }
        // An agent can delete its folder, but not the database that was made for it.
        let was_missing = !tree.exists();
        if was_missing {
            create_private_dir(&tree)?;
        }
        let env = self.environment_for(&tree, &projects, &self.process_env)?;
        let shell = Spec::shell(Purpose::Setup, &command, &tree, env, Some(TIMEOUT));
        let (spec, keeper) = (
            Spec {
                writable: vec![tree.clone(), self.cache_of(&tree)],
                readable: self.repository_paths(),
                ..shell
            },
            Keeper::at(folder.join("process")),
        );
        let spec = self.with_overlays(&spec);
        let _running = self.activity().enter(Kind::Command);
        // This adopts a teardown that an earlier daemon started.
        let mut end = self.executor.run(&keeper, &spec).await?.end;
        if matches!(end, End::Lost | End::Stopped) {
            self.clear(&keeper).await?;
            end = self.executor.run(&keeper, &spec).await?.end;
        }
        if was_missing {
            files::remove(&tree)?;
        }
        if end != End::Exited(0) {
            let (id, failed) = (super::new_id(), self.teardowns().join("failed"));
            let log = self.folder.join("checks").join(format!("teardown-{id}.log"));
            write_log(&keeper, &command, &end, &log)?;
            let note = format!(
                "The `teardown` command {end} in the checkout {}, so what `setup` made may be left. See {}.",
                name.display(),
                log.display()
            );
            create_private_dir(&failed)?;
            std::fs::write(failed.join(id), note).context("record the failed teardown")?;
        }
        files::remove(&folder.join(OWED_FILE))?;
        files::remove(&folder)
    }
}
