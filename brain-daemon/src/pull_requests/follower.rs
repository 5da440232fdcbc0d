//! One task for each followed pull request, which polls it and records why it needs a person.

use super::poll::{Poller, Stuck};
use crate::app::App;
use crate::forge::sessions::{self, Session};
use crate::forge::{self, Problem, Record};
use crate::runs::{self, notify};
use brain_proto::{Code, Result, RunId, Timestamp};
use brain_support::catch_panic;
use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;
use tokio::task::JoinSet;
use tracing::Instrument;

/// An outage is the user's business only once this many polls in a row have failed.
const PATIENT_POLLS: u32 = 5;
const LONGEST_BACKOFF: Duration = Duration::from_secs(900);

/// Starts a follower for each pull request that is followed, now and from now on.
pub fn start(app: &Arc<App>) {
    let app = app.clone();
    tokio::spawn(async move {
        let mut changes = app.store.subscribe(forge::store::TOPIC_OF_ALL);
        let (mut followers, mut ids) = (JoinSet::new(), HashSet::new());
        loop {
            let followed = app.store.read(forge::store::followed).await;
            for record in followed.inspect_err(|error| tracing::warn!("{error}")).unwrap_or_default() {
                if ids.insert(record.run.clone()) {
                    let span = tracing::info_span!("pull_request", run = %record.run, number = record.number);
                    followers.spawn(follow(app.clone(), record).instrument(span));
                }
            }
            tokio::select! {
                () = changes.changed() => {}
                Some(Ok(id)) = followers.join_next() => { ids.remove(&id); }
                () = app.stopped() => return,
            }
        }
    });
}

async fn follow(app: Arc<App>, mut record: Record) -> RunId {
    let id = record.run.clone();
    let mut wakeups = app.store.subscribe(&forge::store::topic(&id));
    let (mut poller, mut failures) = (Poller::default(), 0);
    while record.is_followed() {
        let session = sessions::find(&app, &record).await;
        let polled = match &session {
            Ok(session) => catch_panic("its follower", poller.poll(&app, session, &record)).await,
            Err(error) => Err(error.clone()),
        };
        let pause = session.as_ref().map(|it| it.remote.forge.paused_for()).unwrap_or_default();
        // A rate limit ends by itself, at a known time.
        failures = if polled.is_ok() || !pause.is_zero() { 0 } else { failures + 1 };
        let noted = match polled {
            Ok(stuck) => note(&app, &id, stuck, session.as_ref().ok()).await,
            Err(error) if error.code == Code::Unavailable && failures < PATIENT_POLLS => {
                tracing::info!("{error}");
                Ok(())
            }
            Err(error) => {
                let text = format!("it cannot be followed: {error}");
                let stuck = Stuck { text, command: format!("brainctl resume {id}"), is_cap: false };
                note(&app, &id, Some(stuck), session.as_ref().ok()).await
            }
        };
        if let Err(error) = noted {
            tracing::warn!("{error}");
        }
        if session.is_err() {
            wakeups.changed().await;
        } else if !poller.has_finished {
            let interval = record.settings.poll_interval();
            let backoff = (interval * (1 << failures.min(10))).min(LONGEST_BACKOFF.max(interval));
            tokio::select! {
                () = tokio::time::sleep(backoff.max(pause)) => {}
                () = wakeups.changed() => {}
                () = poller.run_ended(&app) => {}
            }
        }
        let wanted = id.clone();
        if let Ok(Some(stored)) = app.store.read(move |view| forge::store::load(view, &wanted)).await {
            record = stored;
        }
    }
    tracing::info!(state = %record.state, "no longer followed");
    sessions::forget(&app, &id);
    id
}

/// Stores why it needs a person, or that it no longer does, and runs `notify` for a new reason.
async fn note(app: &Arc<App>, id: &RunId, stuck: Option<Stuck>, session: Option<&Session>) -> Result<()> {
    let (now, own_id) = (Timestamp::now(), id.clone());
    let change = move |record: &mut Record| {
        let old = record.following.problem.take();
        record.following.problem = stuck.map(|Stuck { text, command, is_cap }| {
            let same = old.filter(|old| (&old.command, old.is_cap) == (&command, is_cap));
            Problem { text, command, is_cap, since: same.map_or(now, |old| old.since) }
        });
    };
    let record = app.store.write(move |tx| forge::store::edit(tx, &own_id, change)).await?;
    let Some(problem) = record.following.problem.filter(|problem| problem.since == now) else {
        return Ok(());
    };
    tracing::warn!("{}", problem.text);
    let run = runs::load(app, id).await?;
    let notifier = match session {
        Some(session) => notify::Notifier::new(&runs::context_of(app, &run, session.env.clone())?),
        None => notify::Notifier::without_context(app, &run.target()).await,
    };
    notifier.of_pull_request(run, &format!("{}: {}", record.url, problem.text)).await;
    Ok(())
}
