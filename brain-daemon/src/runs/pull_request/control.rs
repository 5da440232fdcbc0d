//! What `resume`, `land` and `cancel` mean for a run with a pull request.

use super::{is_dropped, record_of, runs_in, start};
use crate::app::App;
use crate::config::project;
use crate::config::run_options::{RunOptions, RunSettings};
use crate::forge::sessions::{self, Session};
use crate::forge::{self, Record};
use crate::runs::state::Run;
use crate::runs::summary_note;
use crate::store::Tx;
use brain_proto::ops::PullRequestState;
use brain_proto::{Environment, Error, Result, RunId};

/// Refuses to put into the checkout a run that builds on a pull request's branch.
pub async fn refuse_leaving(app: &App, run: &Run) -> Result<()> {
    match record_of(app, run).await?.filter(Record::is_open) {
        Some(record) => {
            Err(Error::conflict(format!("run {} belongs to {}, which is open", run.id, record.url))
                .hint("Merge or close that first, or start a new run."))
        }
        None => Ok(()),
    }
}

/// Points a run that is being reopened at where its settings now send its work.
pub async fn aim(app: &App, run: &mut Run, env: &Environment) -> Result<()> {
    if !run.settings.pr {
        refuse_leaving(app, run).await?;
        run.pull_request = None;
        return Ok(());
    }
    let request = start::Request {
        id: &run.id,
        checkout: &run.origin,
        settings: &run.settings,
        env,
        earlier: Some(run),
        is_update: false,
        is_round: false,
        is_unattended: false,
    };
    let mut target = start::choose(app, request).await?.target;
    target.round = run.round();
    if target.branch.is_empty() {
        target.branch = run.branch();
    }
    run.pull_request = Some(target);
    Ok(())
}

/// Follows the pull request again, with this environment and the present `[forge]`. Caps that are
/// used up are renewed, and what cancelled rounds left unanswered is taken up. The project's other pull
/// requests get the environment too if they lack one.
pub async fn resume(app: &App, mut record: Record, flags: RunOptions, env: Environment) -> Result<()> {
    if record.state == PullRequestState::Merged {
        return Err(Error::conflict(format!("{} has been merged", record.url))
            .hint(format!("`brainctl run --continue {} \"more\"` opens another.", record.run)));
    }
    let folder = &record.checkout.folder;
    let budget = RunSettings::resolve(flags, folder)?.budget;
    record.settings = RunSettings::resolve(project::read(folder, &app.paths)?, folder)?.forge;
    let session = Session::open(app, &record, env.clone()).await?;
    let state = session.remote.forge.pull_request(record.number).await?.state;
    sessions::keep(app, &record.run, session);

    let mut supplied = Vec::new();
    for other in app.store.read(forge::store::followed).await? {
        if (&other.room, &other.address) == (&record.room, &record.address)
            && sessions::find(app, &other).await.is_err()
            && let Ok(session) = Session::open(app, &other, env.clone()).await
        {
            sessions::keep(app, &other.run, session);
            supplied.push(other.run);
        }
    }
    let renew = move |tx: &mut Tx| {
        for id in &supplied {
            forge::store::edit(tx, id, |other| other.following.problem = None)?;
            tx.wake(forge::store::topic(id));
        }
        tx.wake(forge::store::topic(&record.run));
        let runs = runs_in(tx, &record.run)?;
        forge::store::edit(tx, &record.run, |stored| {
            stored.state = state;
            stored.settings = record.settings;
            let following = &mut stored.following;
            following.is_stopped = false;
            following
                .answers
                .retain(|it| !runs.iter().any(|run| run.id == it.round && is_dropped(run, &runs)));
            if following.problem.take().is_some_and(|problem| problem.is_cap) || budget.is_some() {
                following.uncounted_rounds = following.rounds.len();
                following.renewed_budget = budget.or(following.renewed_budget);
            }
        })?;
        if state == record.state { Ok(()) } else { summary_note::record_pull_request(tx, &record.run) }
    };
    app.store.write(renew).await
}

/// Stops following the pull request, and leaves it open. Returns its latest round, which may be live.
pub async fn stop_following(app: &App, record: Record) -> Result<Option<RunId>> {
    let stop = move |tx: &mut Tx| {
        tx.wake(forge::store::topic(&record.run));
        forge::store::edit(tx, &record.run, |stored| stored.following.is_stopped = true)
    };
    Ok(app.store.write(stop).await?.following.rounds.pop())
}
