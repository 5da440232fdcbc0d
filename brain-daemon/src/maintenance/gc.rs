//! `gc`: removes the worktrees, caches and logs of ended runs, and any Jobs that they left in a cluster.
//! Branches and refs are kept unless `--refs` is given.

use crate::app::App;
use crate::gate_requests::queue;
use crate::handler::{Caller, Task};
use crate::runs::effects::finish;
use crate::runs::state::Run;
use crate::runs::{self, context_of, store, unsaved_work};
use crate::tournaments;
use crate::workspace::cluster::leftovers;
use crate::workspace::{self, RunContext, environment};
use brain_git::Pool;
use brain_proto::ops::{Collected, Gc};
use brain_proto::{Context, Environment, Result, Timestamp};
use brain_support::trash::Trash;
use brain_support::{blocking, files};
use std::path::PathBuf;
use std::sync::Arc;

const DEFAULT_DAYS: f64 = 30.0;

impl Task for Gc {
    async fn run(mut self, app: &Arc<App>, _: Caller) -> Result<Collected> {
        let (app, env) = (app.clone(), environment::of_client(self.env.take()).await);
        tokio::spawn(async move { collect(&app, self, env).await }).await.context("collect")?
    }
}

async fn collect(app: &Arc<App>, request: Gc, env: Environment) -> Result<Collected> {
    let mut collected = super::cluster_gc::collect(app, &env, request.dry_run).await?;
    let days_ago = |days: f64| Timestamp::now().plus_seconds(-86_400.0 * days);
    let cutoff = days_ago(request.days.unwrap_or(DEFAULT_DAYS));
    let mut old: Vec<PathBuf> = files::children(&Pool::of(&app.paths).folder);
    old.extend(files::children(&workspace::copy::spares::folder(&app.paths)));
    old.extend(leftovers::caches(&app.paths, &app.store.read(store::live).await?));
    let is_gate_cache = |folder: &PathBuf| {
        folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(queue::FOLDER_PREFIX))
    };
    old.extend(files::children(&workspace::trees_of(app, "")).into_iter().filter(is_gate_cache));
    for folder in files::children(&app.paths.state.join("runs")) {
        let id = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let name = id.clone();
        let tournament = app.store.read(move |view| Ok(tournaments::store::load(view, &name).ok())).await?;
        if tournament.is_some_and(|tournament| !tournament.busy && tournament.created_at < cutoff) {
            old.push(folder.join("checks"));
        }
        let Ok(run) = runs::load(app, &id.into()).await else { continue };
        // A run that is locked is in use, perhaps by an `undo` that waits for a slow landing.
        let Some(_lock) = app.run_locks.try_lock(run.root_run_id.clone()) else { continue };
        let run = runs::load(app, &run.id).await?;
        let related = run.clone();
        if !run.has_ended()
            || app.store.read(move |view| store::live_relative(view, &related)).await?.is_some()
        {
            continue;
        }
        let context = context_of(app, &run, env.clone())?;
        let left = files::children(&context.trees);
        if !left.is_empty() {
            let freed =
                if request.dry_run { could_save(&context, &run).await } else { free(&context, &run).await };
            match freed {
                Ok(()) => collected
                    .removed
                    .extend(left.into_iter().filter(|path| request.dry_run || !path.exists())),
                Err(error) => {
                    collected.kept.push(format!("run {}: {}", run.id, error.message));
                    continue;
                }
            }
        }
        // Its folder says where its Jobs are, and which of them have work to fetch.
        let cutoff =
            if leftovers::may_have_jobs(&folder) { cutoff.min(days_ago(DEFAULT_DAYS)) } else { cutoff };
        if run.ended_at.is_some_and(|ended| ended < cutoff) {
            // `ignored` holds ignored files kept from worktrees, which may be someone's work.
            let logs =
                files::children(&folder).into_iter().filter(|part| !part.ends_with("ignored")).collect();
            remove(logs, &mut collected).await?;
        }
    }
    remove(old, &mut collected).await?;
    Trash::of(&app.paths).empty().await?;
    if request.refs {
        super::landed_refs::remove(app, &env, cutoff, &mut collected).await?;
    }
    Ok(collected)
}

async fn remove(mut paths: Vec<PathBuf>, collected: &mut Collected) -> Result<()> {
    paths.retain(|path| path.exists());
    collected.removed.extend(paths.clone());
    if collected.dry_run {
        return Ok(());
    }
    blocking(move || paths.iter().try_for_each(|path| files::remove(path))).await
}

async fn free(context: &RunContext, run: &Run) -> Result<()> {
    unsaved_work::save_all(&context.app, &run.root_run_id, None, &context.env).await?;
    let mut run = runs::load(&context.app, &run.id).await?;
    let freed = finish::free_worktrees(context, &mut run).await;
    context.app.store.write(move |tx| store::save(tx, &run)).await.and(freed)
}

/// Checks that the work could be saved, without moving a ref.
async fn could_save(context: &RunContext, run: &Run) -> Result<()> {
    for member in &run.members {
        let worktree = context.worktree(&member.key);
        if !worktree.is_unused() {
            let tried = async {
                worktree.snapshot(&run.head, context.private().await?).await?;
                worktree.git.try_refs(&[(&run.attempt_ref(member, "left"), &run.head)]).await
            };
            tried.await.context(format_args!("save the work in {}", worktree.path().display()))?;
        }
    }
    Ok(())
}
