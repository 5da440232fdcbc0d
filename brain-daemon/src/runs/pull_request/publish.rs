//! Lands a run on its pull request's branch, pushes that, and opens the pull request.
//!
//! Every step can be repeated. The landing is written down before the push, so that the next daemon can
//! find it on the remote, and the forge is asked for the branch's pull request before one is opened.

use super::{description, record_of, start};
use crate::forge::sessions::{self, Session};
use crate::forge::{self, Push, Record, Remote};
use crate::runs::effects::landing::{self, Findings, Landed};
use crate::runs::state::pull_request::PullRequestTarget;
use crate::runs::state::{Landing, Run, RunAgent};
use crate::runs::{report, store};
use crate::workspace::RunContext;
use brain_forge::NewPullRequest;
use brain_git::CommitId;
use brain_proto::files::{read_json, write_json};
use brain_proto::ops::{PullRequestState, RunReport};
use brain_proto::{Code, Context, Error, Result, Timestamp, text};
use std::time::Duration;

/// How often the landing starts again because someone pushed meanwhile.
const MAX_LANDINGS: u32 = 4;
/// The waits after each failure of the network or the forge, beside those for a rate limit.
const WAIT_SECONDS: [u64; 5] = [1, 2, 4, 8, 16];
const MAX_TITLE_BYTES: usize = 200;

struct Publisher<'a> {
    context: &'a RunContext,
    run: &'a Run,
    target: &'a PullRequestTarget,
    remote: Remote,
    record: Option<Record>,
}

pub async fn publish(context: &RunContext, run: &Run, target: &PullRequestTarget) -> Landed {
    let published = async {
        let remote =
            Remote::find(&context.app, &run.origin, &run.settings.forge, &context.client_env).await?;
        target.check_address(&remote.forge.address)?;
        let record = record_of(&context.app, run).await?;
        record.iter().try_for_each(|record| record.check_address(&remote.forge.address))?;
        let publisher = Publisher { context, run, target, remote, record };
        let publishing = Box::pin(publisher.publish());
        tokio::pin!(publishing);
        tokio::select! {
            landed = &mut publishing => return landed,
            () = context.cancelled() => publisher.remote.cancel(),
        }
        publishing.await
    };
    published.await.unwrap_or_else(|error| Landed::from(Err(with_hint_inline(error))))
}

/// The report's hint says how to land again, so what to fix first must be in the reason.
fn with_hint_inline(error: Error) -> Error {
    Error::new(error.code, error.to_string())
}

impl Publisher<'_> {
    async fn publish(&self) -> Result<Landed> {
        let file = self.context.folder.join(format!("push.{}.json", self.run.epoch));
        for _ in 0..MAX_LANDINGS {
            let reference = format!("refs/brain/{}/pull-request.branch", self.run.id);
            let tip = self.patiently(|| self.remote.fetch(&self.target.branch, &reference)).await?;
            if let (Some(tip), Ok((landing, found))) = (&tip, read_json::<(Landing, Findings)>(&file))
                && self.context.git.is_ancestor(&landing.after, tip).await?
            {
                return self.announce(landing, found).await;
            }
            self.refuse_if_over(tip.as_ref()).await?;
            let landed = self.land(tip.as_ref()).await?;
            let Ok(landing) = landed.outcome.clone() else { return Ok(landed) };
            let (mut found, landing) = (landed.found, self.join_with_branch(landing).await?);
            if landing.before == landing.after && tip.is_none() {
                found.notes.push(format!(
                    "{} has these changes already, so there is no pull request.",
                    self.target.base
                ));
                return Ok(arrived(landing, found));
            }
            write_json(&file, &(&landing, &found)).context("record the push")?;
            let push = || self.remote.push(&landing.after, &self.target.branch);
            if landing.before == landing.after || self.patiently(push).await? == Push::Done {
                return self.announce(landing, found).await;
            }
        }
        Err(Error::conflict(format!("people kept pushing to {}", self.target.branch)))
    }

    /// A push to the branch of a pull request that is over would reach nobody.
    async fn refuse_if_over(&self, tip: Option<&CommitId>) -> Result<()> {
        let Some(record) = &self.record else { return Ok(()) };
        let state = self.patiently(|| self.remote.forge.pull_request(record.number)).await?.state;
        let why = match (state, &self.target.updates) {
            (PullRequestState::Open, _) if tip.is_none() => format!("{} is gone", record.branch),
            (PullRequestState::Open, Some(expected)) if Some(expected) != tip => {
                format!("someone pushed to {} while {} was merged into it", record.branch, record.base)
            }
            (PullRequestState::Open, _) => return Ok(()),
            (state, _) => format!("{} was {state} meanwhile", record.url),
        };
        Err(Error::conflict(why))
    }

    /// Lands on the remote's newest state: the branch, or the base for a new branch and for an update.
    async fn land(&self, tip: Option<&CommitId>) -> Result<Landed> {
        let (run, base) = (self.run, &self.target.base);
        let onto = match tip.filter(|_| self.target.updates.is_none()) {
            Some(tip) => tip.clone(),
            None => self.patiently(|| start::fetch(&self.remote, base, &run.id, "base")).await?,
        };
        if !run.has_changes() {
            let unchanged = Landing { before: onto.clone(), after: onto, committed: true };
            return Ok(Landed::from(Ok(unchanged)));
        }
        self.context.git.set_refs(&[(&run.pull_request_ref(), &onto)]).await?;
        Ok(landing::land_run(self.context, run).await)
    }

    /// An update has landed on the base. The same tree as a merge of the base needs no forced push.
    async fn join_with_branch(&self, landing: Landing) -> Result<Landing> {
        let (git, Some(tip)) = (&self.context.git, &self.target.updates) else { return Ok(landing) };
        let message = match landing.before == landing.after {
            true => self.target.merge_message(),
            false => git.run(["log", "-1", "--no-show-signature", "--format=%B", &landing.after]).await?,
        };
        let (tree, parents) = (git.tree_of(&landing.after).await?, [tip.as_str(), &landing.before]);
        let after = brain_git::interruptible(git.commit_as_user(&tree, &parents, &message)).await?;
        git.set_refs(&[(&self.run.pull_request_ref(), &after)]).await?;
        Ok(Landing { before: tip.clone(), after, committed: true })
    }

    /// Opens the pull request if there is none, and hands it to its follower.
    async fn announce(&self, landing: Landing, found: Findings) -> Result<Landed> {
        let (app, run) = (&self.context.app, self.run);
        let mut ended = Run { ended_at: Some(Timestamp::now()), ..run.clone() };
        arrived(landing.clone(), found.clone()).record(&mut ended);
        let is_complete = !run.is_salvaged() && !run.members.iter().any(RunAgent::is_unfinished);
        let (earlier, report) = app.store.read(move |view| reports_up_to(view, &ended)).await?;
        let is_finished = is_complete && report.reviews.last().is_none_or(|it| it.approved);
        let is_verified = report.verified;
        let opened = match &self.record {
            Some(record) => record.clone(),
            None => {
                let new = NewPullRequest {
                    branch: self.target.branch.clone(),
                    base: self.target.base.clone(),
                    title: self.title(&landing, earlier.first().unwrap_or(&report)).await?,
                    body: description::body(&earlier, &report, run.issue_to_close()),
                    is_draft: !(is_verified && is_finished),
                };
                self.open(new, is_finished).await.map_err(|error| {
                    let message = format!(
                        "{} is pushed, but has no pull request: {}",
                        self.target.branch, error.message
                    );
                    Error { message, ..error }
                })?
            }
        };
        // Not with this remote, whose git ends with the run.
        let later = Record { settings: run.settings.forge.clone(), ..opened.clone() };
        sessions::keep(app, &opened.run, Session::open(app, &later, self.context.client_env.clone()).await?);
        let (pushed, has_changes) = (landing.after.clone(), run.has_changes());
        let settings = run.round().is_none().then(|| run.settings.forge.clone());
        let target = self.target.clone();
        let save = move |tx: &mut crate::store::Tx| {
            let mut record = forge::store::load(tx, &opened.run)?.unwrap_or(opened);
            if has_changes {
                record.pushed = pushed;
                record.pushed_at = tx.now;
                record.is_verified = is_verified;
                record.is_finished = target.leaves_finished(record.is_finished, is_finished);
            }
            // The user's own run says how they want it followed from now on.
            if let Some(settings) = settings {
                record.settings = settings;
                record.following.is_stopped = false;
                record.following.problem = None;
            }
            tx.wake(forge::store::topic(&record.run));
            forge::store::save(tx, &record)
        };
        app.store.write(save).await?;
        if let Err(error) = self.move_local_branch(&landing.after).await {
            tracing::warn!("{error}");
        }
        Ok(arrived(landing, found))
    }

    async fn open(&self, new: NewPullRequest, is_finished: bool) -> Result<Record> {
        let pull = self.patiently(|| self.remote.forge.open(&new)).await?;
        Ok(Record {
            run: self.target.first_run.clone(),
            room: self.run.room.clone(),
            checkout: self.run.origin.clone(),
            settings: self.run.settings.forge.clone(),
            address: self.remote.forge.address.clone(),
            number: pull.number,
            url: pull.url,
            title: new.title,
            state: pull.state,
            is_draft: pull.is_draft,
            branch: new.branch,
            base: pull.base,
            pushed: pull.head.into(),
            pushed_at: Timestamp::now(),
            is_verified: false,
            is_finished,
            following: Default::default(),
        })
    }

    /// The subject of its only commit, unless that is just the task of an issue.
    async fn title(&self, landing: &Landing, first: &RunReport) -> Result<String> {
        let range = format!("{}..{}", landing.before, landing.after);
        let log = ["log", "--first-parent", "--no-show-signature", "--format=%s", &range];
        let subjects = self.context.git.run(log).await?;
        let task = text::headline(&first.task, MAX_TITLE_BYTES);
        let title = match (&subjects.lines().collect::<Vec<_>>()[..], &self.run.issue) {
            ([only], _) if !task.starts_with(only.trim_end_matches('…')) => only,
            (_, Some(issue)) => issue.title.as_str(),
            _ if task.is_empty() => &self.target.branch,
            _ => &task,
        };
        Ok(text::headline(&description::inert(title), MAX_TITLE_BYTES))
    }

    /// The local branch of the same name should not show a different history.
    async fn move_local_branch(&self, pushed: &CommitId) -> Result<()> {
        let (git, run) = (&self.context.git, self.run);
        let local = format!("refs/heads/{}", self.target.branch);
        let Some(result) = run.result.as_ref().filter(|_| run.branch() == self.target.branch) else {
            return Ok(());
        };
        if git.resolve(&local).await?.as_ref() != Some(result)
            || git.branches_in_use().await?.contains(&local)
        {
            return Ok(());
        }
        git.set_refs(&[(&format!("refs/brain/{}/pull-request.work", run.id), result)]).await?;
        git.move_ref(&local, Some(result), pushed, "open a pull request").await
    }

    /// Waits out a short outage, and any rate limit.
    async fn patiently<T, F: Future<Output = Result<T>>>(&self, attempt: impl Fn() -> F) -> Result<T> {
        for seconds in WAIT_SECONDS {
            match attempt().await {
                Err(error) if error.code == Code::Unavailable => tracing::info!("trying again: {error}"),
                outcome => return outcome,
            }
            let wait = Duration::from_secs(seconds).max(self.remote.forge.paused_for());
            self.context.unless_cancelled(tokio::time::sleep(wait)).await?;
        }
        attempt().await
    }
}

fn arrived(landing: Landing, found: Findings) -> Landed {
    let mut landed = Landed::from(Ok(landing));
    landed.found = found;
    landed
}

/// The reports of the earlier runs for the same pull request, and that of `last`.
fn reports_up_to(view: &crate::store::View, last: &Run) -> Result<(Vec<RunReport>, RunReport)> {
    let first_run = |run: &Run| run.pull_request.as_ref().map(|target| target.first_run.clone());
    let relatives = store::with_root(view, &last.root_run_id)?;
    let earlier = relatives.iter().filter(|run| run.id != last.id && first_run(run) == first_run(last));
    Ok((earlier.map(|run| report::report(view, run)).collect::<Result<_>>()?, report::report(view, last)?))
}
