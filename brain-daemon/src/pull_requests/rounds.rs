//! A round is a follow-up of the pull request's last run. It is stored with its id before it starts,
//! so that a restart neither loses nor repeats it.

use super::rules::Used;
use crate::agents::identity;
use crate::app::App;
use crate::forge::sessions::Session;
use crate::forge::{self, Record, Round};
use crate::runs::create::{self, InternalRunOptions};
use crate::runs::state::Run;
use crate::runs::{self, store};
use brain_proto::Result;
use brain_proto::ops::{PullRequestOptions, StartRun};
use std::sync::Arc;

/// All the runs for a pull request, the oldest first.
pub async fn runs_of(app: &App, record: &Record) -> Result<Vec<Run>> {
    let id = record.run.clone();
    let read = app.store.read(move |view| {
        let mut runs = store::with_root(view, &store::load(view, &id)?.root_run_id)?;
        runs.retain(|run| run.pull_request.as_ref().is_some_and(|target| target.first_run == id));
        Ok(runs)
    });
    read.await
}

pub fn used(record: &Record, runs: &[Run]) -> Used {
    let mut used = Used::default();
    let counted = record.following.rounds.get(record.following.uncounted_rounds..).unwrap_or_default();
    for run in runs {
        if run.id == record.run {
            used.by_first_run = run.spent();
            used.first_budget = run.settings.budget;
        } else if counted.contains(&run.id) {
            used.by_rounds = used.by_rounds + run.spent();
            if run.members.iter().any(|member| !member.attempts.is_empty()) {
                used.rounds_with_agents += 1;
            } else {
                used.rounds_without_agents += 1;
            }
        }
    }
    used
}

/// `keys` name what the round answers.
pub async fn decide(app: &App, record: &Record, round: Round, keys: Vec<String>) -> Result<()> {
    let id = record.run.clone();
    let store = move |record: &mut Record| {
        record.following.handled.extend(keys);
        record.following.starting = Some(round);
    };
    app.store.write(move |tx| forge::store::edit(tx, &id, store)).await.map(drop)
}

/// Starts the round that was decided, unless it has been started.
pub async fn start(app: &Arc<App>, session: &Session, record: &Record, round: &Round) -> Result<()> {
    let request = StartRun {
        task: Some(round.task.clone()),
        continued: Some(round.continues.to_string()),
        pull_request: PullRequestOptions { pr: true, no_pr: false },
        ..StartRun::default()
    };
    let internal = InternalRunOptions {
        id: Some(round.id.clone()),
        round: Some((round.kind, round.budget)),
        is_unattended: true,
        ..InternalRunOptions::default()
    };
    let caller = identity::person_in(&record.room);
    let started = create::begin(app, &caller, request, session.env.clone(), internal).await?.id;
    tracing::info!(round = %started, kind = ?round.kind, "started a round");
    let (id, own) = (record.run.clone(), started.clone());
    let store = move |record: &mut Record| {
        record.following.starting = None;
        record.following.rounds.push(own);
    };
    // `cancel` may have come while the round was being started.
    if !app.store.write(move |tx| forge::store::edit(tx, &id, store)).await?.is_followed() {
        runs::control::cancel(app, &started).await?;
    }
    Ok(())
}
