//! A queued task is a run from the moment when it is added. It is assembled, as any other is, once it
//! gets its place.

use super::{InternalRunOptions, assemble};
use crate::app::App;
use crate::config::flags::RunRequest;
use crate::config::run_options::RunOptions;
use crate::handler::{Caller, Kind};
use crate::runs::control::lock_run;
use crate::runs::state::queued::{Parent, Queued, QueuedRequest};
use crate::runs::state::{Goal, Run, RunSettings, reopen};
use crate::runs::{completion, driver, notify, store};
use crate::workspace::{RunContext, environment};
use brain_git::{SourceCheckout, short_branch};
use brain_proto::ops::RunStatus;
use brain_proto::tools::Toolset;
use brain_proto::{Code, Environment, Error, Result, RunId, Timestamp};
use std::sync::Arc;

/// Fails as the task would if it started now, and leaves nothing but its folder behind.
pub async fn rehearse(app: &Arc<App>, waiting: &Run, env: Environment) -> Result<()> {
    let (context, _) = assemble_on_tip(app, waiting, env).await?;
    context.remove_trees_folder();
    Ok(())
}

/// Starts the task, or ends it as failed. Does nothing if it no longer waits.
pub async fn start(app: &Arc<App>, id: &RunId, parents: Vec<Parent>, places: usize) -> Result<()> {
    let (_lock, mut waiting) = lock_run(app, id).await?;
    let Some(queued) = waiting.queued.clone().filter(|_| waiting.is_unstarted() && !waiting.has_ended())
    else {
        return Ok(());
    };
    let assembled = match environment::kept(&app.paths.run(id)) {
        Some(env) => assemble_on_tip(app, &waiting, env).await,
        None => Err(Error::conflict("its environment is gone")),
    };
    match assembled {
        Ok((context, mut run)) => {
            run.queued =
                Some(Queued { parents, places, request: QueuedRequest::default(), held: None, ..queued });
            let stored = run.clone();
            app.store
                .write(move |tx| store::enrol(tx, &stored, 0).and_then(|()| store::save(tx, &stored)))
                .await?;
            driver::spawn(context, run, "started from the queue");
        }
        Err(error) => {
            // The remote cannot be reached, and every other task would fail in the same way.
            waiting.has_account_problem = waiting.settings.pr
                && matches!(error.code, Code::Unavailable | Code::Unauthorized | Code::Forbidden);
            let message = format!("it could not start: {}", error.message);
            let next = format!("`brainctl resume {id}` queues it again.");
            let hint = Some(error.hint.as_ref().map_or(next.clone(), |hint| format!("{hint} {next}")));
            waiting.end(RunStatus::Failed, Some(Error { message, hint, ..error }));
            let notifier = notify::Notifier::without_context(app, &waiting.target()).await;
            let failed = completion::store(app, waiting).await;
            tokio::spawn(async move { notifier.of_run(failed).await });
        }
    }
    Ok(())
}

async fn assemble_on_tip(app: &Arc<App>, waiting: &Run, env: Environment) -> Result<(RunContext, Run)> {
    let branch = waiting.origin.branch.as_deref().unwrap_or("HEAD");
    let tip = waiting.origin.git(&env)?.resolve(branch).await?;
    let base =
        tip.ok_or_else(|| Error::conflict(format!("the branch {} no longer exists", short_branch(branch))))?;
    let QueuedRequest { agents, pipeline, from_files } = waiting.queued.clone().unwrap_or_default().request;
    let request = RunRequest {
        task: Some(waiting.task.clone()),
        agents,
        config: None,
        pipeline,
        continued: None,
        no_land: waiting.goal == Goal::Keep,
        dry_run: false,
        flags: waiting.given.clone().unwrap_or_default(),
    };
    let internal = InternalRunOptions {
        origin: Some(SourceCheckout { base, ..waiting.origin.clone() }),
        file_options: Some(from_files),
        issue: waiting.issue.clone(),
        is_unattended: true,
        ..InternalRunOptions::default()
    };
    let user = Caller {
        id: Default::default(),
        name: "user".into(),
        room: waiting.room.clone(),
        run: Default::default(),
        scope: String::new(),
        kind: Kind::Person,
        toolset: Toolset::Full,
        cwd: waiting.origin.folder.clone(),
        session: None,
    };
    assemble(app, &user, &waiting.id, request, env, internal).await
}

/// Gives a waiting task these options, and checks them.
pub fn configure(waiting: &mut Run, given: RunOptions, from_files: RunOptions) -> Result<()> {
    waiting.settings = RunSettings::resolve(given.clone().over(from_files.clone()), &waiting.origin.folder)?;
    waiting.given = Some(given);
    waiting.queued.get_or_insert_default().request.from_files = from_files;
    Ok(())
}

/// Cancels the run if it still waits in the queue, and says whether it did.
pub async fn cancel(app: &App, id: &RunId) -> Result<bool> {
    let waits = |run: &Run| run.is_unstarted() && !run.has_ended();
    if !waits(&crate::runs::load(app, id).await?) {
        return Ok(false);
    }
    let (_lock, mut run) = lock_run(app, id).await?;
    if !waits(&run) {
        return Ok(false);
    }
    let hint = format!("`brainctl resume {id}` queues it again.");
    run.end(RunStatus::Cancelled, Some(Error::conflict("it was cancelled before it started").hint(hint)));
    completion::store(app, run).await;
    Ok(true)
}

/// For `resume` of a task that has not started: it waits again, with these flags and this environment.
/// If its branch is gone, it takes the one that is checked out.
pub async fn requeue(app: &App, id: &RunId, flags: RunOptions, env: Environment) -> Result<()> {
    let (_lock, mut run) = lock_run(app, id).await?;
    if !run.is_unstarted() {
        return Ok(());
    }
    if let Some(held) = run.held() {
        return Err(
            Error::conflict(format!("run {id} {}", held.why)).hint(format!("Run `{}` first.", held.command))
        );
    }
    let given = flags.over(run.given.clone().unwrap_or_default());
    let from_files = crate::config::project::read(&run.origin.folder, &app.paths)?;
    configure(&mut run, given, from_files)?;
    let git = run.origin.git(&env)?;
    if git.resolve(run.origin.branch.as_deref().unwrap_or("HEAD")).await?.is_none()
        && let Some(branch) = git.branch().await?
    {
        run.origin.branch = Some(branch);
    }
    run.queued.get_or_insert_default().held = None;
    reopen::reopen(&mut run);
    run.started_at = Timestamp::now();
    environment::keep(&app.paths.run(id), &env)?;
    app.store.write(move |tx| store::save(tx, &run)).await
}
