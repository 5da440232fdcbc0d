//! A round is a follow-up of the pull request's last run. It is stored with its id before it starts,
//! so that a restart neither loses nor repeats it.

use super::rules::Used;
use crate::agents::identity;
use crate::app::App;
use crate::forge::sessions::Session;
use crate::forge::{self, Answer, Record, Round};
use crate::runs;
use crate::runs::create::{self, InternalRunOptions};
use crate::runs::pull_request::{is_dropped, runs_in};
use crate::runs::state::Run;
use brain_proto::Result;
use brain_proto::ops::{PullRequestOptions, StartRun};
use std::collections::HashSet;
use std::sync::Arc;

/// All the runs for a pull request, the oldest first.
pub async fn runs_of(app: &App, record: &Record) -> Result<Vec<Run>> {
    let id = record.run.clone();
    app.store.read(move |view| runs_in(view, &id)).await
}

/// Whether it tried to merge the base into a tip that `head` has since replaced. It can never be pushed.
pub fn is_outdated(run: &Run, head: &str) -> bool {
    let updates = run.pull_request.as_ref().and_then(|target| target.updates.as_ref());
    run.landing.is_none() && updates.is_some_and(|tip| tip.as_str() != head)
}

/// The keys of the comments, failures and conflicts that rounds were started for.
#[derive(Debug, Default, PartialEq)]
pub struct Keys<'a> {
    /// Their round was pushed, or may still be.
    pub answered: HashSet<&'a str>,
    /// The user cancelled their round, so they are unanswered, but start no other by themselves.
    pub cancelled: HashSet<&'a str>,
}

pub fn keys<'a>(answers: &'a [Answer], runs: &[Run], head: &str) -> Keys<'a> {
    let mut keys = Keys::default();
    for answer in answers {
        let own = answer.keys.iter().map(String::as_str);
        match runs.iter().find(|run| run.id == answer.round && is_dropped(run, runs)) {
            None => keys.answered.extend(own),
            Some(run) if is_outdated(run, head) => {}
            Some(_) => keys.cancelled.extend(own),
        }
    }
    keys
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
        record.following.answers.push(Answer { round: round.id.clone(), keys });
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

#[test]
fn a_key_is_answered_only_while_its_round_or_a_successor_can_be_pushed() {
    let id = |name: &str| brain_proto::RunId::from(name.to_owned());
    let run = |name: &str, continues: &str, is_set_aside: bool| Run {
        id: id(name),
        continues: Some(id(continues)),
        is_set_aside,
        ..Run::default()
    };
    let mut outdated = run("outdated", "first", true);
    outdated.pull_request.get_or_insert_default().updates = Some("old".to_owned().into());
    let runs = [
        run("continued", "first", true),
        run("live", "continued", false),
        run("continued-in-vain", "first", true),
        run("cancelled", "continued-in-vain", true),
        outdated,
    ];
    let names = ["continued", "live", "continued-in-vain", "cancelled", "outdated", "starting"];
    let answers = names.map(|name| Answer { round: id(name), keys: vec![name.to_owned()] });
    let expected = Keys {
        answered: HashSet::from(["continued", "live", "starting"]),
        cancelled: HashSet::from(["continued-in-vain", "cancelled"]),
    };
    assert_eq!(keys(&answers, &runs, "new"), expected);
}
