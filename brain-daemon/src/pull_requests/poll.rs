//! One look at a pull request, and the one step that follows from it.

use super::replies::Replies;
use super::{prompt, rounds, rules};
use crate::app::App;
use crate::forge::sessions::Session;
use crate::forge::{self, Record, Round, RoundKind};
use crate::runs::pull_request::is_abandoned;
use crate::runs::pull_request::start::fetch;
use crate::runs::state::{Goal, Run};
use crate::runs::{self, control};
use crate::store::Tx;
use crate::workspace;
use brain_forge::{Check, CheckState, Comment, Discussion, Forge, PullRequest, Readiness};
use brain_proto::ops::{Reason, RunStatus};
use brain_proto::{Code, Error, Result, RunId, Timestamp, text};
use std::collections::HashMap;
use std::sync::Arc;

/// How long it is remembered that someone has no write access. That someone has it is never remembered.
const OUTSIDER_SECONDS: f64 = 600.0;

/// Why only a person can take the pull request further.
pub struct Stuck {
    pub text: String,
    pub command: String,
    pub is_cap: bool,
}

/// What one follower keeps between polls. None of it is needed after a restart.
#[derive(Default)]
pub struct Poller {
    pub has_finished: bool,
    live_run: Option<RunId>,
    outsiders: HashMap<String, Timestamp>,
    /// The last branch and base that were compared, as their update's key.
    compared: Option<(String, Standing)>,
}

/// How a branch stands to its base.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    UpToDate,
    Behind,
    InConflict,
}

/// What one poll has found.
struct Look<'a> {
    replies: Replies<'a>,
    session: &'a Session,
    runs: &'a [Run],
    /// The run that a round would follow up.
    last: &'a Run,
}

impl Poller {
    pub async fn poll(
        &mut self,
        app: &Arc<App>,
        session: &Session,
        record: &Record,
    ) -> Result<Option<Stuck>> {
        let forge = &session.remote.forge;
        self.live_run = None;
        self.has_finished = false;
        let pull = forge.pull_request(record.number).await?;
        let record = &refresh(app, record, &pull).await?;
        let runs = rounds::runs_of(app, record).await?;
        let live = runs.iter().find(|run| !run.has_ended());
        self.has_finished = !record.is_followed();
        if self.has_finished {
            // Nobody will read what a round does now, or answer one that waits.
            for round in runs.iter().filter(|run| run.round().is_some() && run.landing.is_none()) {
                let why = format!("Brain cancelled this round, because {} is {}.", record.url, record.state);
                match record.is_open() {
                    true => control::cancel(app, &round.id).await?,
                    false => control::cancel_because(app, &round.id, why).await?,
                }
            }
            return Ok(None);
        }
        if let Some(round) = &record.following.starting
            && live.is_none_or(|live| live.id == round.id)
        {
            return self.start(app, session, record, round).await;
        }
        if let Some(live) = live {
            self.live_run = Some(live.id.clone());
            return Ok(None);
        }
        // The forge is about to close it if its branch was deleted, so this counts as an outage.
        let gone = || Error::unavailable(format!("the branch {} is gone", record.branch));
        // The forge brings a pull request up to date a while after each push.
        if forge.branch_tip(&record.branch).await?.ok_or_else(gone)? != pull.head {
            return Ok(None);
        }
        let discussion = forge.discussion(pull.number).await?;
        let replies = Replies { app, forge, record, pull: &pull, comments: &discussion.comments };
        let is_outdated = |run: &Run| rounds::is_outdated(run, &pull.head);
        // Nobody waits for word of a round that was only to merge the base.
        let is_moot = |run: &&Run| is_outdated(run) && run.round() == Some(Reason::Conflict);
        let reported: Vec<Run> = runs.iter().filter(|run| !is_moot(run)).cloned().collect();
        replies.report_on(&reported).await?;
        if let Some(run) = runs.iter().find(|run| is_outdated(run) && !is_abandoned(run)) {
            if run.round().is_none() {
                return Ok(Some(of_outdated_run(run, record)));
            }
            // The next poll finds unanswered whatever it was started for.
            return control::cancel(app, &run.id).await.map(|()| None);
        }
        let last = runs.iter().rfind(|run| !is_abandoned(run));
        let last = last.ok_or_else(|| Error::not_found(format!("run {} cannot be read", record.run)))?;
        self.step(app, Look { replies, session, runs: &runs, last }, &discussion).await
    }

    async fn step(
        &mut self,
        app: &Arc<App>,
        look: Look<'_>,
        discussion: &Discussion,
    ) -> Result<Option<Stuck>> {
        let Replies { forge, record, pull, .. } = look.replies;
        let keys = rounds::keys(&record.following.answers, look.runs, &pull.head);
        let is_new = |key: &String| !keys.answered.contains(key.as_str());
        let is_cancelled = |key: &str| keys.cancelled.contains(key);
        let comments = self.requests(forge, discussion.comments.iter().filter(|it| is_new(&it.key))).await?;
        // Only a person's word takes further a run that did not get through.
        if look.last.landing.is_none() && (comments.is_empty() || look.last.round().is_none()) {
            return Ok(of_failed_run(look.last).or_else(|| of_kept_run(look.last)));
        }
        let checks = forge.checks(&pull.head).await?;
        let failed: Vec<&Check> = checks.iter().filter(|check| check.state == CheckState::Failed).collect();
        let failures: Vec<&Check> =
            failed.iter().copied().filter(|check| is_new(&rules::failure_key(&pull.head, check))).collect();
        if !comments.is_empty() {
            if comments.iter().all(|comment| is_cancelled(&comment.key)) {
                return Ok(Some(of_cancelled_round("a comment", record)));
            }
            return self.answer(app, &look, &comments, &failures).await;
        }

        let (update_key, standing) = self.compare(&look).await?;
        let since_push = Timestamp::now().seconds_since(record.pushed_at);
        let may_merge = rules::may_merge(record, &pull.head, &checks, since_push)
            && !self.has_writer(forge, &discussion.objectors).await?;
        // Brain merges only a tree that it has checked, so the base comes in first.
        let needs_base = standing == Standing::InConflict
            || (standing == Standing::Behind && pull.readiness == Readiness::NeedsBase)
            || (standing == Standing::Behind && pull.readiness == Readiness::Ready && may_merge);
        if needs_base && is_new(&update_key) {
            if is_cancelled(&update_key) {
                return Ok(Some(of_cancelled_round("merging the base", record)));
            }
            let task = format!("Merge {} into pull request #{}", record.base, pull.number);
            return self.begin(app, &look, RoundKind::Update, task, vec![update_key]).await;
        }
        if !failures.is_empty() {
            if failures.iter().all(|check| is_cancelled(&rules::failure_key(&pull.head, check))) {
                return Ok(Some(of_cancelled_round("a failed check", record)));
            }
            return self.answer(app, &look, &[], &failures).await;
        }
        // The forge is asked afresh, since it would let an administrator's token break its rules.
        if may_merge
            && standing == Standing::UpToDate
            && pull.readiness == Readiness::Ready
            && forge.pull_request(pull.number).await?.readiness == Readiness::Ready
        {
            match forge.merge(pull.number, &pull.head, record.settings.merge_method).await {
                Err(error) if error.code == Code::Conflict => tracing::debug!("not merged: {error}"),
                merged => {
                    merged?;
                    let merged = forge.pull_request(pull.number).await?;
                    self.has_finished = !refresh(app, record, &merged).await?.is_followed();
                }
            }
        }
        let text = match text::list(failed.iter().map(|check| text::headline(&check.name, 80)), 5) {
            _ if standing == Standing::InConflict => format!("it still conflicts with {}", record.base),
            names if names.is_empty() => return Ok(of_stalled_checks(&checks, record)),
            names => format!("{} still failed after a round", text::strip_control(&names)),
        };
        let command = format!("brainctl run --continue {} \"TEXT\"", look.last.id);
        Ok(Some(Stuck { text, command, is_cap: false }))
    }

    /// Those of `comments` that ask for something, and that someone with write access made.
    async fn requests<'a>(
        &mut self,
        forge: &Forge,
        comments: impl Iterator<Item = &'a Comment>,
    ) -> Result<Vec<Comment>> {
        let mut requests: Vec<Comment> = Vec::new();
        for comment in comments.filter(|comment| rules::may_be_request(comment)).collect::<Vec<_>>() {
            let is_known = requests.iter().any(|earlier| earlier.author == comment.author);
            if requests.len() < prompt::MAX_COMMENTS
                && (is_known || self.can_write(forge, &comment.author).await?)
            {
                requests.push(comment.clone());
            }
        }
        Ok(requests)
    }

    async fn has_writer(&mut self, forge: &Forge, logins: &[String]) -> Result<bool> {
        for login in logins {
            if self.can_write(forge, login).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn can_write(&mut self, forge: &Forge, login: &str) -> Result<bool> {
        let now = Timestamp::now();
        self.outsiders.retain(|_, since| now.seconds_since(*since) < OUTSIDER_SECONDS);
        if self.outsiders.contains_key(login) {
            return Ok(false);
        }
        let can_write = forge.can_write(login).await?;
        if !can_write {
            tracing::info!(login, "ignoring someone without write access");
            self.outsiders.insert(login.to_owned(), now);
        }
        Ok(can_write)
    }

    /// With git, since Gitea says "not mergeable" of a draft and while it is still checking too.
    async fn compare(&mut self, look: &Look<'_>) -> Result<(String, Standing)> {
        let (Replies { forge, record, pull, .. }, remote) = (&look.replies, &look.session.remote);
        let base = forge.branch_tip(&record.base).await?.unwrap_or_default();
        let key = rules::update_key(&pull.head, &base);
        if let Some(compared) = self.compared.clone().filter(|(known, _)| *known == key) {
            return Ok(compared);
        }
        let git = record.checkout.git(&brain_forge::token::withheld(&look.session.env, true))?;
        let base = fetch(remote, &record.base, &record.run, "seen-base").await?;
        let head = fetch(remote, &record.branch, &record.run, "seen-branch").await?;
        let standing = if git.is_ancestor(&base, &head).await? {
            Standing::UpToDate
        } else if git.merge(&head, &base).await?.conflicts.is_empty() {
            Standing::Behind
        } else {
            Standing::InConflict
        };
        Ok(self.compared.insert((rules::update_key(&head, &base), standing)).clone())
    }

    async fn answer(
        &mut self,
        app: &Arc<App>,
        look: &Look<'_>,
        comments: &[Comment],
        failures: &[&Check],
    ) -> Result<Option<Stuck>> {
        let Replies { forge, record, pull, .. } = look.replies;
        let (mut logs, mut keys) = (Vec::new(), Vec::from_iter(comments.iter().map(|it| it.key.clone())));
        // Logs are large, so they are not fetched again and again for a round that cannot start.
        if rules::next_budget(record, &rounds::used(record, look.runs)).is_ok() {
            for check in failures.iter().take(prompt::MAX_FAILURES) {
                logs.push(((*check).clone(), forge.log(&pull.head, check).await?));
                keys.push(rules::failure_key(&pull.head, check));
            }
        }
        let kind = if comments.is_empty() { RoundKind::FailedChecks } else { RoundKind::Comments };
        let task = forge.token().hide_itself_in(&prompt::round(pull.number, comments, &logs));
        self.begin(app, look, kind, task, keys).await
    }

    async fn begin(
        &mut self,
        app: &Arc<App>,
        look: &Look<'_>,
        kind: RoundKind,
        task: String,
        keys: Vec<String>,
    ) -> Result<Option<Stuck>> {
        let record = look.replies.record;
        let budget = match rules::next_budget(record, &rounds::used(record, look.runs)) {
            Ok(budget) => budget,
            Err(cap) => {
                let command = format!("brainctl resume {}", record.run);
                let said =
                    format!("Brain has stopped working on this, because {cap}. `{command}` allows more.");
                look.replies.post(format!("cap.{}", record.following.rounds.len()), &said).await?;
                return Ok(Some(Stuck {
                    text: format!("it needs more work, but {cap}"),
                    command,
                    is_cap: true,
                }));
            }
        };
        let round =
            Round { id: workspace::new_id().into(), continues: look.last.id.clone(), kind, task, budget };
        rounds::decide(app, record, round.clone(), keys).await?;
        self.start(app, look.session, record, &round).await
    }

    async fn start(
        &mut self,
        app: &Arc<App>,
        session: &Session,
        record: &Record,
        round: &Round,
    ) -> Result<Option<Stuck>> {
        rounds::start(app, session, record, round).await?;
        self.live_run = Some(round.id.clone());
        Ok(None)
    }

    /// Returns when the run that was live at the last poll has ended, and never if none was.
    pub async fn run_ended(&self, app: &App) {
        let Some(id) = &self.live_run else { return std::future::pending().await };
        let mut changes = app.store.subscribe(&runs::store::topic(id));
        loop {
            let id = id.clone();
            if app.store.read(move |view| runs::store::has_ended(view, &id)).await == Ok(true) {
                return;
            }
            changes.changed().await;
        }
    }
}

/// Stores what the forge says now.
async fn refresh(app: &App, record: &Record, pull: &PullRequest) -> Result<Record> {
    let (id, pull, was) = (record.run.clone(), pull.clone(), record.state);
    let update = move |record: &mut Record| {
        record.state = pull.state;
        record.is_draft = pull.is_draft;
        record.base = pull.base;
    };
    let write = move |tx: &mut Tx| {
        let record = forge::store::edit(tx, &id, update)?;
        if record.state != was {
            runs::summary_note::record_pull_request(tx, &id)?;
        }
        // A queued task may come after it.
        if !record.is_open() {
            tx.wake(runs::store::AT_REST);
        }
        Ok(record)
    };
    app.store.write(write).await
}

/// `todo` lists a run that waits, but not one that has failed.
fn of_failed_run(run: &Run) -> Option<Stuck> {
    let cause =
        &run.ending.as_ref().filter(|ending| ending.status == RunStatus::Failed)?.error.as_ref()?.message;
    let text = format!("run {} pushed nothing: {}", run.id, text::headline(cause, 200));
    Some(Stuck { text, command: format!("brainctl resume {}", run.id), is_cap: false })
}

/// A round would publish its work, which the user has asked to keep back.
fn of_kept_run(run: &Run) -> Option<Stuck> {
    let id = &run.id;
    (run.goal == Goal::Keep && run.status() == RunStatus::Passed).then(|| Stuck {
        text: format!("its follow-up {id} is not pushed, and no round starts until you land or cancel that"),
        command: format!("brainctl land {id}"),
        is_cap: false,
    })
}

fn of_outdated_run(run: &Run, record: &Record) -> Stuck {
    let text = format!(
        "run {} cannot be pushed, since someone pushed to {} while it merged {}. Cancel it, which keeps its work on {}, and give its task again",
        run.id,
        record.branch,
        record.base,
        run.branch()
    );
    Stuck { text, command: format!("brainctl cancel {}", run.id), is_cap: false }
}

fn of_cancelled_round(purpose: &str, record: &Record) -> Stuck {
    let text = format!("the round for {purpose} was cancelled, and has pushed nothing");
    Stuck { text, command: format!("brainctl resume {}", record.run), is_cap: false }
}

fn of_stalled_checks(checks: &[Check], record: &Record) -> Option<Stuck> {
    let cause = |check: &Check| match check.state {
        CheckState::Stalled(why) => {
            Some(format!("{} {why}", text::headline(&text::strip_control(&check.name), 80)))
        }
        _ => None,
    };
    let causes = text::list(checks.iter().filter_map(cause), 5);
    (!causes.is_empty()).then(|| Stuck {
        text: format!("its checks cannot pass until this is settled: {causes}"),
        command: format!("brainctl resume {}", record.run),
        is_cap: false,
    })
}
