//! Operations that manage a workspace: forget, erase, status and moving its folder.

use super::files::{folder, pages, sync};
use super::models::settings::ModelSettings;
use super::models::{distil_rules, queue, vectors};
use super::workspace;
use crate::app::App;
use crate::handler::limits::given;
use crate::handler::{Caller, Task};
use brain_proto::ops::{Erased, Forget, Forgotten, MemoryErase, MemoryFolder, MemoryStatus, Workspace};
use brain_proto::paths::{create_private_dir, resolve};
use brain_proto::{Error, Result};
use std::path::Path;
use std::sync::Arc;

impl Task for Forget {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<Forgotten> {
        sync::catch_up(app).await;
        let key = self.key.clone();
        let (file, warnings) = app.store.write(move |tx| super::forget(tx, &caller, &self)).await?;
        if let Some(file) = file {
            scrub(app, vec![file]).await?;
        }
        Ok(Forgotten { removed: file.is_some(), key, warnings })
    }
}

impl Task for MemoryErase {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<Erased> {
        let session = given(&self.session_id).map(str::to_owned);
        if self.confirm != Some(true) {
            let to_delete = if session.is_some() {
                "that conversation".into()
            } else {
                format!("all memory of {}", caller.room)
            };
            return Err(
                Error::invalid(format!("this would permanently delete {to_delete}")).hint("Add --confirm.")
            );
        }
        sync::catch_up(app).await;
        let mut files = Vec::new();
        loop {
            let room = caller.room.clone();
            let session = session.clone();
            match app.store.write(move |tx| super::erase_some(tx, &room, session.as_deref())).await? {
                some if some.is_empty() => break,
                some => files.extend(some),
            }
        }
        let removed = files.len();
        files.dedup();
        scrub(app, files).await.map(|()| Erased { removed })
    }
}

/// Removes the remaining copies of deleted memories from these files and the write-ahead log.
async fn scrub(app: &Arc<App>, files: Vec<i64>) -> Result<()> {
    let written = sync::write(app, Some(files)).await;
    app.store.empty_log().await?;
    written.map_err(|error| {
        Error::unavailable(format!(
            "the memory was deleted from the database, but not from its file: {}",
            error.message
        ))
        .hint("Fix that, then run `brainctl memory status`.")
    })
}

impl Task for MemoryStatus {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<Workspace> {
        let room = caller.room;
        app.memory_watch.mark_edited(&room, "");
        queue::nudge(app);
        // Do not exceed the time limit of a call. The background loop writes whatever remains.
        let time_limit = std::time::Duration::from_secs_f64(brain_proto::MAX_WAIT_SECONDS - 5.0);
        tokio::time::timeout(time_limit, sync::write(app, None)).await.unwrap_or(Ok(()))?;
        let mut problems = app.memory_problems.of(&room);
        let ModelSettings { model, embedding_model, .. } = ModelSettings::read(&app.paths)
            .inspect_err(|error| problems = vec![error.to_string()])
            .unwrap_or_default();
        let paths = app.paths.clone();
        let status = move |view: &crate::store::View| {
            let chosen = workspace::folders(view)?
                .into_iter()
                .find(|(of, _)| *of == room)
                .and_then(|(_, folder)| folder);
            Ok(Workspace {
                folder: folder::of(&paths, &room, chosen),
                memories: workspace::Workspace::find(view, &room)?.map_or(0, |workspace| workspace.memories),
                files: pages::count(view, &room)?,
                to_distil: model.as_ref().map(|_| distil_rules::waiting(view, &room)).transpose()?,
                to_embed: embedding_model
                    .as_ref()
                    .map(|model| vectors::waiting(view, &room, model))
                    .transpose()?,
                model,
                embedding_model,
                problems,
                room: room.into(),
            })
        };
        app.store.read(status).await
    }
}

impl Task for MemoryFolder {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<Workspace> {
        let room = caller.room.clone();
        let target = resolve(&caller.path(&self.folder)?);
        let chosen = folder::stored_form(&app.paths, &target);
        let moved = sync::with_file_lock(app, move |file_sync| {
            let overlaps = |root: &Path| root.starts_with(&target) || target.starts_with(root);
            let former = file_sync.roots.get(room.as_str()).cloned();
            if former.as_ref() == Some(&target) {
                return Ok(());
            }
            if let Some((other, _)) = file_sync.roots.iter().find(|(_, root)| overlaps(root)) {
                return Err(Error::conflict(format!("{} overlaps the memory of {other}", target.display()))
                    .hint("Choose a folder outside that one."));
            }
            match former {
                Some(former) => std::fs::rename(&former, &target).map_err(|error| {
                    Error::invalid(format!(
                        "cannot move {} to {}: {error}",
                        former.display(),
                        target.display()
                    ))
                    .hint("Name a new or empty folder on the same disk.")
                })?,
                None => create_private_dir(&target)?,
            }
            file_sync.change(move |tx| workspace::set_folder(tx, &room, &chosen))
        });
        moved.await?;
        MemoryStatus {}.run(app, caller).await
    }
}
