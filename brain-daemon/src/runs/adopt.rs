//! Takes over the live runs that the previous daemon left, and pauses any run that cannot be driven.

use super::state::{Run, attempt};
use super::{completion, driver, keeper_of, live_context, load, notify, store, user_settings};
use crate::app::App;
use crate::store::until_stored;
use crate::workspace::cluster::leftovers;
use crate::workspace::copy::spares;
use crate::workspace::{attempts, environment};
use brain_git::Pool;
use brain_process::{Executor, Keeper, LocalExecutor};
use brain_proto::ops::RunStatus;
use brain_proto::{Environment, Error, Result, RunId, Timestamp};
use brain_support::trash::Trash;
use futures_util::future::join_all;
use std::sync::Arc;
use std::time::Duration;
use tracing::Instrument;

/// How long start-up waits for half-changed checkouts to be put right. A landing waits for its own.
const RECOVERY_PATIENCE: Duration = Duration::from_secs(5);

pub async fn adopt_all(app: &Arc<App>) -> Result<()> {
    if brain_git::has_interrupted_updates(&app.paths) {
        let paths = app.paths.clone();
        let recovered = tokio::spawn(async move {
            brain_git::recover_checkouts(&paths, &environment::of_client(None).await).await
        });
        let _ = tokio::time::timeout(RECOVERY_PATIENCE, recovered).await;
    }
    for id in app.store.read(store::live).await? {
        if let Err(error) = adopt(app, &id).await {
            let span = driver::span(&id);
            let message = format!("the daemon could not take it over after a restart: {}", error.message);
            tokio::spawn(give_up(app.clone(), id, Error { message, ..error }).instrument(span));
        }
    }
    Trash::of(&app.paths).empty_later();
    let paths = app.paths.clone();
    tokio::task::spawn_blocking(move || {
        Pool::of(&paths).remove_expired().and(spares::remove_expired(&paths))
    });
    Ok(())
}

async fn adopt(app: &Arc<App>, id: &RunId) -> Result<()> {
    let run = load(app, id).await?;
    driver::spawn(live_context(app, &run).await?, run, "adopted after a restart");
    Ok(())
}

/// Ends a run that cannot be driven. Its worktrees are left as they are, for `unsaved_work` to save.
pub(super) async fn give_up(app: Arc<App>, id: RunId, error: Error) {
    tracing::error!("cannot drive the run: {error}");
    app.conflict_turns.release(&id);
    stop_agents(&app, &id).await;
    match load(&app, &id).await {
        Ok(run) if run.has_ended() => {}
        Ok(mut run) => {
            run.record_agents_settings(user_settings::in_shared_folder(&run).await, Timestamp::now());
            let notifier = notify::Notifier::without_context(&app, &run.target()).await;
            let run = completion::store(&app, pause(&app, run, error)).await;
            notifier.of_run(run).await;
        }
        Err(_) => {
            until_stored(|| async {
                environment::forget(&app.paths.run(&id))?;
                let id = id.clone();
                app.store.write(move |tx| store::end_unreadable(tx, &id)).await
            })
            .await;
        }
    }
}

/// Without a driver, nothing would hold them to the budget.
async fn stop_agents(app: &App, id: &RunId) {
    let may_run = |keeper: &Keeper| keeper.is_alive() || keeper.runs_remotely();
    let running: Vec<Keeper> = attempts(&app.paths.run(id)).filter(may_run).collect();
    running.iter().for_each(|keeper| LocalExecutor::default().stop(keeper));
    let env = environment::kept(&app.paths.run(id)).unwrap_or_else(Environment::of_this_process);
    // This waits for either kind. For a pod without a stand-in it starts one, which brings the work here.
    join_all(running.iter().map(|keeper| brain_kubernetes::wait(keeper, &env))).await;
    if leftovers::may_have_jobs(&app.paths.run(id)) {
        app.left_in_cluster.send_replace(Some(env));
    }
}

fn pause(app: &App, mut run: Run, cause: Error) -> Run {
    if run.ending.is_some() {
        run.note_ending(format!("Its worktrees were not freed, because {}", cause.message));
    }
    run.has_unsaved_work = true;
    run.end_resumable(RunStatus::Paused, cause);
    for index in 0..run.members.len() {
        let member = &run.members[index];
        let has_started =
            LocalExecutor::default().has_started(&keeper_of(app, &run, member, member.attempts.len()));
        attempt::abandon(&mut run, index, has_started, "was stopped with the run".into());
    }
    run
}

#[cfg(test)]
#[tokio::test]
async fn a_run_whose_driver_panics_is_paused() {
    use super::state::{AgentState, Assignment, members};
    use brain_proto::ops::Reason;

    let home = tempfile::tempdir().unwrap();
    let paths = brain_proto::paths::Paths::new(home.path(), None, None);
    let app = App::new(paths.clone(), crate::store::Store::open(&paths.database).unwrap());
    let mut run = members::scripted(serde_json::json!({ "agents": [{ "name": "a" }] })).unwrap();
    run.origin.folder = home.path().to_owned();
    let tomorrow = Timestamp::now().plus_seconds(86_400.0);
    run.members[0].state = AgentState::Queued(Assignment::new(Reason::Task, &run.head, ""), tomorrow);
    let mut env = brain_proto::Environment::default();
    env.set("PATH", std::env::var("PATH").unwrap());
    environment::keep(&paths.run(&run.id), &env).unwrap();
    driver::spawn(super::context_of(&app, &run, env).unwrap(), run.clone(), "started");

    driver::edit(&app, &run.id, |_| panic!("on purpose")).await.unwrap_err();
    let report = super::control::wait_for_end(&app, &run.id, 25.0).await.unwrap();
    assert_eq!((report.status, report.reason.as_deref()), (RunStatus::Paused, Some("its driver crashed")));
}
