//! Collects the Jobs that runs could not delete: for `gc`, and unasked, since a stranded agent may still be spending.

use crate::app::App;
use crate::runs::store;
use crate::workspace::cluster::{jobs, leftovers};
use crate::workspace::environment;
use brain_proto::ops::Collected;
use brain_proto::{Environment, Result};
use brain_support::{blocking, lock_path};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// Tries at the start and whenever a run leaves something, until nothing is kept. Old runs are left to `gc`,
/// so that a cluster which is gone is not asked for ever.
pub async fn collect_loop(app: Arc<App>) {
    let (mut left, mut pause, mut logged) = (app.left_in_cluster.subscribe(), FIRST_PAUSE, Vec::new());
    loop {
        let env = left.borrow_and_update().clone();
        let runs = runs_in_clusters(&app, leftovers::is_recent).await;
        let collected = collect_from(&app, env, false, runs.clone()).await;
        let kept = collected.map_or_else(|error| vec![error.message], |collected| collected.kept);
        kept.iter()
            .filter(|why| !logged.contains(*why))
            .for_each(|why| tracing::warn!("left in a cluster for now: {why}"));
        let is_done = kept.is_empty() && !has_stranded(runs).await;
        logged = kept;
        pause = tokio::select! {
            () = app.stopped() => return,
            _ = left.changed() => FIRST_PAUSE,
            () = tokio::time::sleep(pause), if !is_done => (2 * pause).min(LONGEST_PAUSE),
        };
    }
}

/// One is passed over, and not counted as kept, for as long as its run may yet adopt it.
async fn has_stranded(runs: Vec<PathBuf>) -> bool {
    blocking(move || Ok(runs.iter().any(|run| leftovers::stranded(run).next().is_some())))
        .await
        .unwrap_or(true)
}

pub async fn collect(app: &App, env: &Environment, dry_run: bool) -> Result<Collected> {
    collect_from(app, Some(env.clone()), dry_run, runs_in_clusters(app, |_| true).await).await
}

async fn runs_in_clusters(app: &App, is_chosen: fn(&Path) -> bool) -> Vec<PathBuf> {
    let paths = app.paths.clone();
    let list =
        move || Ok(leftovers::runs_in_clusters(&paths).into_iter().filter(|run| is_chosen(run)).collect());
    blocking(list).await.unwrap_or_default()
}

async fn collect_from(
    app: &App,
    env: Option<Environment>,
    dry_run: bool,
    runs: Vec<PathBuf>,
) -> Result<Collected> {
    let (paths, mut collected) = (app.paths.clone(), Collected { dry_run, ..Collected::default() });
    if runs.is_empty() {
        return Ok(collected);
    }
    let _turn = lock_path(&jobs::folder(&paths)).await;
    // After `runs` were listed, so that one which began meanwhile is not taken for ended.
    let live = app.store.read(store::live).await?;
    let env = environment::of_client(env).await;
    blocking(move || leftovers::collect(&paths, &env, runs, &live, &mut collected).map(|()| collected)).await
}
