//! `--pr`, as far as it is part of a run: where the run starts, and pushing its result. What happens
//! after the run has ended is the subject `pull_requests`.

pub mod control;
pub mod description;
pub mod publish;
pub mod start;

use super::state::Run;
use super::store;
use crate::app::App;
use crate::forge::{self, Record};
use crate::store::View;
use brain_proto::ops::RunStatus;
use brain_proto::{Result, RunId};

/// The run's pull request, once that has been opened.
pub fn record_in(view: &View, run: &Run) -> Result<Option<Record>> {
    run.pull_request.as_ref().map_or(Ok(None), |target| forge::store::load(view, &target.first_run))
}

/// The same, if the run's own work is in it, so that a command for the run is meant for the pull request.
pub async fn record_once_pushed(app: &App, run: &Run) -> Result<Option<Record>> {
    let is_pushed = |record: &Record| run.has_ended() && (run.landing.is_some() || record.run == run.id);
    Ok(record_of(app, run).await?.filter(is_pushed))
}

pub async fn record_of(app: &App, run: &Run) -> Result<Option<Record>> {
    let Some(id) = run.pull_request.as_ref().map(|target| target.first_run.clone()) else { return Ok(None) };
    app.store.read(move |view| forge::store::load(view, &id)).await
}

/// All the runs for the pull request that `first` opened, the oldest first.
pub fn runs_in(view: &View, first: &RunId) -> Result<Vec<Run>> {
    let mut runs = store::with_root(view, &store::load(view, first)?.root_run_id)?;
    runs.retain(|run| run.pull_request.as_ref().is_some_and(|target| target.first_run == *first));
    Ok(runs)
}

/// Whether it was cancelled before it pushed, or a later run has taken over its work.
pub fn is_abandoned(run: &Run) -> bool {
    run.landing.is_none() && (run.status() == RunStatus::Cancelled || run.is_set_aside)
}

/// Whether it is abandoned, along with every run that took over its work.
pub fn is_dropped(run: &Run, runs: &[Run]) -> bool {
    let mut successors = runs.iter().filter(|later| later.continues.as_ref() == Some(&run.id));
    is_abandoned(run) && successors.all(|later| is_dropped(later, runs))
}
