//! `wait`, `cancel`, `resume`, `land` and `undo`.

use super::create::queued;
use super::effects::{destination, landing, undo};
use super::ignore_list::IgnoreList;
use super::reconfigure::Reconfiguration;
use super::runner_choice::RunnerResolver;
use super::state::{AgentState, Goal, Run, RunStage, budget, plan_approval, reopen, review, waiting};
use super::{
    context_of, driver, find, find_work, followed_up, pull_request, report, store, unsaved_work,
    user_settings,
};
use crate::agents;
use crate::app::App;
use crate::config::run_options::RunOptions;
use crate::handler::{Caller, Kind, Task};
use crate::workspace::environment;
use brain_proto::RunId;
use brain_proto::ops::{CancelRun, LandRun, Pipeline, ResumeRun, RunReport, RunStatus, UndoRun, WaitForRun};
use brain_proto::{Context, Environment, Error, MAX_WAIT_SECONDS, Result, Timestamp};
use std::ops::ControlFlow;
use std::sync::Arc;
use tokio::sync::OwnedMutexGuard;

/// Locks an ended run against other requests, and loads it. Follow-ups share worktrees, so they share a lock.
pub async fn lock_run(app: &App, id: &RunId) -> Result<(OwnedMutexGuard<()>, Run)> {
    let guard = app.run_locks.lock(super::load(app, id).await?.root_run_id).await;
    Ok((guard, super::load(app, id).await?))
}

pub async fn wait_for_end(app: &App, id: &RunId, seconds: f64) -> Result<RunReport> {
    let has_ended = || {
        let id = id.to_owned();
        app.store.read(move |view| {
            Ok(if store::has_ended(view, &id)? { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })
    };
    app.wait_for(&store::topic(id), seconds, has_ended).await?;
    let id = id.to_owned();
    app.store.read(move |view| report::report(view, &store::load(view, &id)?)).await
}

/// Which options a run has once it is reopened.
pub enum Reopening {
    /// The same as before. Only a user's request may change them.
    Unchanged,
    /// These flags, over the run's earlier ones and the present settings files.
    ToLand(RunOptions),
    /// As for `ToLand`, and unfinished agents also get their runners again.
    ToResume(RunOptions),
    /// As for `ToResume`, with the user's own plan in place of the one that waits for approval.
    WithPlan(Box<Pipeline>),
}

/// Applies `change` to an ended run and restarts its driver.
pub async fn reopen_run(
    app: &Arc<App>,
    id: &RunId,
    env: Environment,
    reopening: Reopening,
    change: impl FnOnce(&mut Run) -> Result<()> + Send + 'static,
) -> Result<()> {
    let (app, id) = (app.clone(), id.to_owned());
    let reopened = tokio::spawn(async move {
        let (_lock, mut run) = lock_run(&app, &id).await?;
        if run.is_unstarted() {
            return Err(
                Error::conflict(format!("run {id} has not started")).hint("See `brainctl queue list`.")
            );
        }
        if !run.has_ended() {
            return Err(Error::conflict(format!("run {id} is still running"))
                .hint(format!("`brainctl wait {id}` waits for it.")));
        }
        // Its own unsaved work stays in the worktrees, where its agents continue from it.
        unsaved_work::save_all(&app, &run.root_run_id, Some(&id), &env).await?;
        let flags = match &reopening {
            Reopening::Unchanged => None,
            Reopening::ToLand(flags) | Reopening::ToResume(flags) => Some(flags.clone()),
            Reopening::WithPlan(plan) => {
                let settings = run.settings.clone();
                let mut resolver = RunnerResolver::new(&settings, &env, &app.paths);
                plan_approval::replace(&mut run, plan, |agent| resolver.resolve(&agent.into()))?;
                Some(RunOptions::default())
            }
        };
        let (context, ignore_list) = match flags {
            None => {
                let mut context = context_of(&app, &run, env)?;
                let ignore_list = IgnoreList::prepare(&mut context, &run.copied_paths).await?;
                (context, ignore_list)
            }
            Some(flags) => {
                let (mut reconfiguration, context, ignore_list) =
                    Reconfiguration::new(&app, &run, flags, env).await?;
                if !matches!(reopening, Reopening::ToLand(_)) {
                    reconfiguration.choose_runners(&run, &context)?;
                }
                reconfiguration.apply(&mut run);
                (context, ignore_list)
            }
        };
        unsaved_work::adopt_branch_edits(&context, &mut run).await?;
        if matches!(reopening, Reopening::ToResume(_)) && !run.settings.pr {
            landing::catch_up(&context, &mut run).await?;
        }
        change(&mut run)?;
        if !matches!(reopening, Reopening::Unchanged) {
            pull_request::control::aim(&app, &mut run, &context.client_env).await?;
        }
        run.record_users_settings(user_settings::in_shared_folder(&run).await);
        run.stops.extend(run.ended_at.map(|ended_at| (ended_at, Timestamp::now())));
        reopen::reopen(&mut run);
        ignore_list.save().await?;
        environment::keep(&context.folder, &context.client_env)?;
        let stored = run.clone();
        let saved = app.store.write(move |tx| {
            store::refuse_live_relative(tx, &stored)?;
            store::enrol_again(tx, &stored)?;
            agents::reopen_run(tx, &stored.id).and_then(|()| store::save(tx, &stored))
        });
        saved.await.inspect_err(|_| drop(environment::forget(&context.folder)))?;
        driver::spawn(context, run, "reopened");
        Ok(())
    });
    reopened.await.context("reopen the run")?
}

impl Task for WaitForRun {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<RunReport> {
        wait_for_end(
            app,
            &find(app, &caller.room, &self.run).await?.id,
            self.wait_seconds.unwrap_or(MAX_WAIT_SECONDS),
        )
        .await
    }
}

/// Stops a run's agents and keeps their work. Of runs that have ended, only a paused one changes its
/// status, and the others leave `todo`.
pub async fn cancel(app: &Arc<App>, id: &RunId) -> Result<()> {
    if queued::cancel(app, id).await? {
        return Ok(());
    }
    let cancelled = driver::edit(app, id, |run| {
        run.cancel();
        Ok(())
    });
    let was_live = cancelled.await.is_ok();
    driver::cancel_git(app, id);
    if was_live {
        return Ok(());
    }
    let id = id.to_owned();
    let give_up_pause = app.store.write(move |tx| {
        let mut run = store::load(tx, &id)?;
        let Some(ending) =
            run.ending.as_mut().filter(|ending| ending.status == RunStatus::Paused && run.ended_at.is_some())
        else {
            return store::set_aside(tx, &id);
        };
        ending.status = RunStatus::Cancelled;
        if run.stopped_for_person {
            run.replace_hint(format!("The work is kept; `brainctl resume {id}` takes it up again."));
        }
        store::save(tx, &run)
    });
    give_up_pause.await
}

/// For a run that Brain cancels by itself. If it is live, its report then says `why`.
pub async fn cancel_because(app: &Arc<App>, id: &RunId, why: String) -> Result<()> {
    let explain = |run: &mut Run| {
        run.note(why);
        Ok(())
    };
    driver::edit(app, id, explain).await.ok();
    cancel(app, id).await
}

impl Task for CancelRun {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<RunReport> {
        let run = find_work(app, &caller.room, &self.run).await?;
        let id = run.id.clone();
        driver::span(&id).in_scope(|| tracing::info!("asked to cancel"));
        if let Some(record) = pull_request::record_once_pushed(app, &run).await?
            && let Some(round) = pull_request::control::stop_following(app, record).await?
        {
            cancel(app, &round).await?;
            wait_for_end(app, &round, MAX_WAIT_SECONDS).await?;
        }
        cancel(app, &id).await?;
        let report = wait_for_end(app, &id, MAX_WAIT_SECONDS).await?;
        if report.status != RunStatus::Paused {
            return Ok(report);
        }
        // It was freeing its worktrees for a pause, when it had no driver and had not yet ended.
        cancel(app, &id).await?;
        wait_for_end(app, &id, 0.0).await
    }
}

impl Task for ResumeRun {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<RunReport> {
        let ResumeRun { run, limits, gate, confinement, reviewing, commit, pull_request, env } = self;
        let run = find_work(app, &caller.room, &run).await?;
        refuse_agent(&caller, &run)?;
        app.check_settings().await?;
        let flags =
            RunOptions::from(limits).over(gate.into()).over(confinement.into()).over(reviewing.into());
        let flags = flags.over(commit.into()).over(pull_request.into());
        let env = environment::of_client(env).await;
        if run.is_unstarted() {
            queued::requeue(app, &run.id, flags, env).await?;
        } else if let Some(record) = pull_request::record_once_pushed(app, &run).await? {
            // It would renew the caps on its own spend.
            if caller.kind == Kind::Spawned {
                return Err(Error::forbidden(format!("{} is for the user to decide on", record.url)));
            }
            pull_request::control::resume(app, record, flags, env).await?;
        } else if run.status() == RunStatus::Paused && !run.has_ended() {
            resume_live_run(app, &run, flags, env).await?;
        } else {
            let resume = |run: &mut Run| refuse_finished(run).and_then(|()| retry_within_budget(run));
            reopen_run(app, &run.id, env, Reopening::ToResume(flags), resume).await?;
        }
        wait_for_end(app, &run.id, 0.0).await
    }
}

/// For a run whose agents are all waiting for a rate or usage limit.
async fn resume_live_run(app: &Arc<App>, run: &Run, flags: RunOptions, env: Environment) -> Result<()> {
    if flags.pr.is_some_and(|pr| pr != run.settings.pr) {
        return Err(Error::conflict(format!("run {} is live, so where its work goes cannot change", run.id))
            .hint("Cancel it, and then resume it with that flag."));
    }
    let (mut reconfiguration, context, ignore_list) = Reconfiguration::new(app, run, flags, env).await?;
    reconfiguration.choose_runners(run, &context)?;
    ignore_list.save().await?;
    let settings_file = user_settings::in_shared_folder(run).await;
    let attempts = count_attempts(run);
    let resume = move |run: &mut Run| {
        // An agent that has started since may have edited the settings that were just read.
        if run.settings.shared && count_attempts(run) != attempts {
            return Err(Error::conflict(format!("run {} has just continued by itself", run.id))
                .hint(format!("`brainctl attach {}` follows it.", run.id)));
        }
        reconfiguration.apply(run);
        run.record_users_settings(settings_file);
        run.epoch += 1;
        stop_waiting(run);
        Ok(())
    };
    driver::edit_with_context(app, &run.id, Some(context), resume).await?;
    driver::span(&run.id).in_scope(|| tracing::info!("resumed"));
    Ok(())
}

fn count_attempts(run: &Run) -> usize {
    run.members.iter().map(|member| member.attempts.len()).sum()
}

fn stop_waiting(run: &mut Run) {
    for member in &mut run.members {
        if let AgentState::Paused(_, until) = &mut member.state {
            *until = Timestamp::default();
        }
    }
}

/// An agent with a shell has every command, but may not take a decision that waits for the user.
fn refuse_agent(caller: &Caller, run: &Run) -> Result<()> {
    if caller.kind == Kind::Spawned && (run.stopped_for_person || review::is_wanted(run)) {
        return Err(Error::forbidden(format!("run {} is for the user to decide on", run.id))
            .hint("Tell the user by `dm`."));
    }
    Ok(())
}

pub fn refuse_finished(run: &Run) -> Result<()> {
    let has_error = run.ending.as_ref().is_some_and(|ending| ending.error.is_some());
    if run.landing.is_some() || run.is_salvaged() || (run.status() == RunStatus::Passed && !has_error) {
        return Err(Error::conflict(format!("run {} has nothing left to do", run.id))
            .hint(format!("`brainctl run --continue {} \"more\"` gives its agents another task.", run.id)));
    }
    Ok(())
}

fn retry_within_budget(run: &mut Run) -> Result<()> {
    waiting::try_again(run);
    reopen::retry(run);
    match run.settings.budget.filter(|budget| {
        budget::is_spent(*budget, run.spent()) && run.members.iter().any(|member| !member.is_done())
    }) {
        Some(budget) => Err(Error::conflict(format!("the budget of {budget} is spent"))
            .hint("Give a higher one with --budget; it counts what the run has spent so far.")),
        None => Ok(()),
    }
}

impl Task for LandRun {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<RunReport> {
        let LandRun { run, passing, onto, commit, mut pull_request, reviewed, env } = self;
        pull_request.no_pr |= onto.is_some();
        let run = find_work(app, &caller.room, &run).await?;
        refuse_agent(&caller, &run)?;
        if run.landing.is_none() {
            let env = environment::of_client(env).await;
            if run.is_set_aside
                && onto.is_none()
                && !pull_request.pr
                && let Some(later) = followed_up::landed_with(app, &run.origin.git(&env)?, &run).await?
            {
                return wait_for_end(app, &later, 0.0).await;
            }
            let onto = match onto {
                Some(onto) => {
                    Some(destination::resolve_onto(&run.origin.git(&env)?, &onto, &run.branch()).await?)
                }
                None => None,
            };
            if let Some(reviewed) = &reviewed {
                let place = super::reviewed::place_of_run(&run.origin.git(&env)?, &run, onto.clone()).await?;
                super::reviewed::refuse_moved_target(place, reviewed)?;
            }
            let aim = move |run: &mut Run| {
                if let Some(reviewed) = &reviewed {
                    super::reviewed::refuse_moved_work(Some(super::reviewed::own_work(run)), reviewed)?;
                }
                run.reviewed = reviewed;
                run.onto = onto;
                aim_to_land(run, passing)
            };
            reopen_run(
                app,
                &run.id,
                env,
                Reopening::ToLand(RunOptions::from(commit).over(pull_request.into())),
                aim,
            )
            .await?;
        }
        wait_for_end(app, &run.id, 0.0).await
    }
}

pub fn aim_to_land(run: &mut Run, passing_part: bool) -> Result<()> {
    let can_land_as_is = waiting::can_land_as_is(run);
    let has_passed = run.has_passed() || can_land_as_is;
    let id = run.id.clone();
    let refuse = |why: &str, hint: String| Err(Error::conflict(format!("run {id} {why}")).hint(hint));
    if run.goal == Goal::Plan {
        return refuse("was a dry run, so it has nothing to land", "Start it without --dry-run.".into());
    }
    if run.goal == Goal::Answer || run.tournament.is_some() {
        return refuse(
            "has nothing of its own to land",
            "A tournament lands with `brainctl hub merge`.".into(),
        );
    }
    if can_land_as_is && run.result.as_ref().is_none_or(|result| *result == run.origin.base) {
        return refuse(
            "changed nothing, so it has nothing to land",
            format!("Answer it, or `brainctl cancel {id}`."),
        );
    }
    run.checks_accepted = has_passed && run.weakening.changed_checks.is_some();
    if run.settings.shared && !run.checks_accepted && !can_land_as_is {
        return refuse("worked in the folder itself", "Its changes are there already.".into());
    }
    if plan_approval::open_question(run).is_some() {
        return refuse(
            "has not begun, since its plan waits for you",
            format!("`brainctl answer {id} yes` starts it."),
        );
    }
    if !has_passed && !passing_part {
        return refuse(
            "has not passed the gate",
            format!("`brainctl resume {}` continues it, and --passing lands the part that passes.", run.id),
        );
    }
    run.goal = Goal::Land;
    run.lands_as_is = has_passed;
    review::abandon(run);
    if !has_passed {
        run.stage = RunStage::Salvaging;
    }
    Ok(())
}

impl Task for UndoRun {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<RunReport> {
        let (app, id) = (app.clone(), find_work(app, &caller.room, &self.run).await?.id);
        let undone = tokio::spawn(async move {
            let (_lock, mut run) = lock_run(&app, &id).await?;
            let not_landed = || {
                Error::conflict(format!("run {id} has not landed, or was already undone"))
                    .hint("There is nothing to undo.")
            };
            if !run.has_ended() {
                return Err(not_landed());
            }
            if let Some(record) = pull_request::record_of(&app, &run).await? {
                return Err(Error::conflict(format!(
                    "run {id} went into a pull request, not into the checkout"
                ))
                .hint(format!("Close or revert {} on the forge.", record.url)));
            }
            if run.pull_request.is_some() {
                return Err(not_landed());
            }
            let landed = run.landing.take().ok_or_else(not_landed)?;
            let mut context = context_of(&app, &run, environment::of_client(self.env).await)?;
            IgnoreList::prepare(&mut context, &run.copied_paths).await?.save().await?;
            context.link_siblings(run.checks.iter().map(|check| check.command_from_root()).collect()).await?;
            let context = driver::make_cancellable(&id, context);
            undo::undo(&context, &mut run, &landed).await?;
            driver::span(&id).in_scope(|| tracing::info!("undone"));
            run.note_ending(format!("It landed and was undone. `brainctl land {id}` lands it again."));
            // The undo has happened, so nothing here may fail it.
            for command in
                context.note_landed_dependencies(&landed.after, &landed.before).await.unwrap_or_default()
            {
                run.note_ending(format!(
                    "The undo changed dependencies. Reinstall them in your checkout with `{command}`."
                ));
            }
            // A shared run's changes are no longer in the folder, so from now on it lands like any
            // other run.
            run.settings.shared = false;
            let save = move |tx: &mut crate::store::Tx| {
                store::save(tx, &run)?;
                crate::runs::summary_note::record_undo(tx, &run)?;
                report::report(tx, &run)
            };
            app.store.write(save).await
        });
        undone.await.context("undo the run")?
    }
}
