//! The daemon's own settings and operations.

use super::{App, Task};
use crate::domain::Caller;
use crate::host::config;
use brain_proto::ops::{BackedUp, Backup, Budget, DONE, Done, Shutdown};
use brain_proto::{Context, Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use std::sync::Arc;

/// `[daemon]` in `config.toml`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// Wait for the disk on every commit, so that a power cut loses nothing.
    pub full_sync: bool,
    /// How many checks run at once; by default, half the cores and at least two.
    pub max_checks: Option<usize>,
    /// How many agents run at once, over all runs.
    pub max_parallel: Option<usize>,
    /// What all runs together may spend in 24 hours.
    pub budget: Option<String>,
}

impl Settings {
    pub fn read(app: &App) -> Result<Settings> {
        config::section(&app.paths, "daemon")
    }

    pub fn budget(&self) -> Result<Option<Budget>> {
        self.budget.as_deref().map(str::parse).transpose()
    }
}

/// A broken `config.toml` must not keep the daemon down; the commands that need it report it.
pub fn apply_settings(app: &App) {
    let apply = |settings: Settings| if settings.full_sync { app.store.sync_every_commit() } else { Ok(()) };
    if let Err(error) = Settings::read(app).and_then(apply) {
        tracing::warn!("{error}");
    }
}

impl Task for Shutdown {
    async fn run(self, app: &Arc<App>, _: Caller) -> Result<Done> {
        app.stop();
        Ok(DONE)
    }
}

impl Task for Backup {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<BackedUp> {
        let file = caller.path(&self.file)?;
        let shown = file.display().to_string();
        let refuse = move |error: std::io::Error| {
            Error::invalid(format!("cannot write {shown}: {error}"))
                .hint("Name a new file in a folder that exists.")
        };
        app.store
            .read(move |view| {
                // Made under another name, so that a file with the final name is always whole.
                let partial =
                    tempfile::NamedTempFile::new_in(file.parent().unwrap_or(&file)).map_err(&refuse)?;
                crate::store::copy(view.connection, partial.path())?;
                let copy = partial.persist_noclobber(&file).map_err(|failure| refuse(failure.error))?;
                copy.sync_all().context("flush the backup")?;
                Ok(BackedUp { bytes: copy.metadata().context("measure the backup")?.len(), file })
            })
            .await
    }
}
