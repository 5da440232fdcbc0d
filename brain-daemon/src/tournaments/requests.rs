//! The operations that start and control a tournament.

use super::create::{Reach, create};
use super::state::Tournament;
use super::{driver, find, status};
use crate::app::App;
use crate::handler::{Caller, Task};
use crate::runs::create::caps;
use crate::runs::reviewed;
use crate::store::Tx;
use crate::workspace::environment;
use brain_proto::ops::{HubCancel, HubEval, HubInit, HubMerge, HubReport, HubRun, HubSpawn};
use brain_proto::{Environment, Result};
use std::sync::Arc;

/// Less than the longest that a call may block, since some work comes before the wait.
const WAIT_SECONDS: f64 = 20.0;

/// Applies a request, and reports once the tournament is idle or `seconds` have passed.
async fn ask(
    app: &Arc<App>,
    (caller, id, env): (&Caller, Option<String>, Option<Environment>),
    seconds: f64,
    change: impl FnOnce(&mut Tournament, &mut Tx) -> Result<()> + Send + 'static,
) -> Result<HubReport> {
    let id = find(app, caller, id).await?;
    driver::update_and_start(app, &id, environment::for_agents_of(caller, env).await, change).await?;
    status::wait(app, &id, seconds).await
}

impl Task for HubInit {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<HubReport> {
        let env = environment::for_agents_of(&caller, self.env).await;
        status::wait(app, &create(app, caller, self.terms, env, Reach::Baseline).await?, 0.0).await
    }
}

impl Task for HubRun {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<HubReport> {
        let env = environment::for_agents_of(&caller, self.env).await;
        let reach = if self.yes { Reach::Merge } else { Reach::Ranking };
        status::wait(app, &create(app, caller, self.terms, env, reach).await?, 0.0).await
    }
}

impl Task for HubSpawn {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<HubReport> {
        let id = find(app, &caller, self.id).await?;
        let count = if self.agent.is_some() { 1 } else { super::load(app, &id).await?.runners.len() };
        let depth = caps::admit(app, &caller, count).await?;
        let spawn = move |tournament: &mut Tournament, tx: &mut Tx| {
            tournament.depth = depth;
            tournament.spawn(tx, self.agent.as_deref())
        };
        ask(app, (&caller, Some(id), self.env), 0.0, spawn).await
    }
}

impl Task for HubEval {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<HubReport> {
        ask(app, (&caller, self.id, self.env), WAIT_SECONDS, move |tournament, _| {
            tournament.evaluate(self.again, self.judge)
        })
        .await
    }
}

impl Task for HubMerge {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<HubReport> {
        let id = find(app, &caller, self.id).await?;
        if let Some(seen) = &self.reviewed
            && let tournament = super::load(app, &id).await?
            && !tournament.is_merged()
        {
            let (origin, env) =
                (&tournament.target.origin, environment::for_agents_of(&caller, self.env.clone()).await);
            reviewed::refuse_moved_target(reviewed::place(&origin.git(&env)?, origin).await?, seen)?;
        }
        ask(app, (&caller, Some(id), self.env), WAIT_SECONDS, move |tournament, _| {
            tournament.merge(self.agent.as_deref())?;
            let chosen = tournament.chosen_commit().map(|commit| commit.as_str());
            self.reviewed.as_ref().map_or(Ok(()), |seen| reviewed::refuse_moved_work(chosen, seen))?;
            tournament.reviewed = self.reviewed;
            Ok(())
        })
        .await
    }
}

impl Task for HubCancel {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<HubReport> {
        let seconds = if self.agent.is_some() { 0.0 } else { WAIT_SECONDS };
        ask(app, (&caller, self.id, self.env), seconds, move |tournament, _| {
            tournament.cancel(self.agent.as_deref())
        })
        .await
    }
}
