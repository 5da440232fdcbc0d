//! Chooses the commit that a run for a pull request starts from, and refuses a set-up that cannot work.
//!
//! The start is always the remote's, so that the gate sees what the team will see, and so that no
//! commit of the user's is published unasked.

use super::record_of;
use crate::app::App;
use crate::config::forge::ForgeSettings;
use crate::forge::{Record, Remote};
use crate::runs::state::pull_request::{Closed, PullRequestTarget};
use crate::runs::state::{Run, RunSettings};
use backon::{ExponentialBuilder, Retryable};
use brain_git::{CommitId, Git, SourceCheckout, short_branch};
use brain_proto::ops::PullRequestState;
use brain_proto::{Code, Environment, Error, Result, RunId, text};

pub struct Start {
    pub target: PullRequestTarget,
    pub origin: SourceCheckout,
    /// Where the agents start, if not at the origin's base.
    pub commit: Option<CommitId>,
    pub notes: Vec<String>,
}

pub struct Request<'a> {
    pub id: &'a RunId,
    pub checkout: &'a SourceCheckout,
    pub settings: &'a RunSettings,
    pub env: &'a Environment,
    /// The run that it follows up, or that it is, if it is being reopened.
    pub earlier: Option<&'a Run>,
    /// It merges the base into the pull request's branch.
    pub is_update: bool,
    pub is_round: bool,
    /// Nobody is at the terminal, so the checkout may be in the middle of other work.
    pub is_unattended: bool,
}

pub async fn choose(app: &App, request: Request<'_>) -> Result<Start> {
    let Request { id, checkout, settings, env, earlier, .. } = request;
    if settings.shared {
        return Err(Error::invalid("a pull request needs worktrees, and --shared works in your folder")
            .hint("Leave out --shared, or add --no-pr."));
    }
    let (remote, git) = (Remote::find(app, checkout, &settings.forge, env).await?, checkout.git(env)?);
    let unlanded = earlier.filter(|earlier| earlier.landing.is_none() && !earlier.settings.shared);
    if let Some(target) = unlanded.and_then(|unlanded| unlanded.pull_request.as_ref()) {
        target.check_address(&remote.forge.address)?;
    }
    // A queued task has the branch that was checked out when it was added.
    let branch = checkout.branch.clone().or(git.branch().await?);
    let record = match earlier {
        Some(earlier) => record_of(app, earlier).await?,
        None => None,
    };
    let record = as_it_is_now(record, &remote).await?;
    let is_over = record.as_ref().is_some_and(|record| !record.is_open());
    if is_over && request.is_round {
        return Err(Error::conflict("the pull request is no longer open"));
    }
    let mut start = Start {
        target: PullRequestTarget::default(),
        origin: SourceCheckout { branch, uncommitted: false, ..checkout.clone() },
        commit: None,
        notes: Vec::new(),
    };
    match (record, unlanded) {
        (Some(record), None) if !is_over => {
            on_its_branch(&mut start, &request, &remote, &git, record).await?
        }
        (record, Some(unlanded)) => {
            with_earlier_work(&mut start, &request, &remote, unlanded, is_over).await?;
            if let Some(Record { state: PullRequestState::Closed, url, run, .. }) = record {
                start.notes.push(format!(
                    "{url} was closed, so a new pull request gets only the work that was not pushed there. `brainctl run --continue {run}` has agents bring back the rest."
                ));
            }
        }
        (record, None) => {
            if !request.is_unattended {
                refuse_uncommitted(&git).await?;
            }
            let base = match earlier.and_then(|earlier| earlier.pull_request.as_ref()) {
                Some(before) => before.base.clone(),
                None => base_branch(&git, &start.origin, &settings.forge).await?,
            };
            match remote.forge.check_access().await {
                // A rate limit need not keep a queued task from its work.
                Err(error) if request.is_unattended && error.code == Code::Unavailable => {}
                checked => checked?,
            }
            let is_worth_repeating = |error: &Error| request.is_unattended && error.code == Code::Unavailable;
            let fetching = (|| fetch(&remote, &base, id, "base")).retry(ExponentialBuilder::new());
            start.origin.base = fetching.when(is_worth_repeating).await?;
            start.notes = left_out(&git, &start.origin.base, &format!("{}/{base}", remote.name)).await?;
            start.target = PullRequestTarget { first_run: id.clone(), base, ..Default::default() };
            if let Some(Record { state: PullRequestState::Closed, url, pushed, run, .. }) = record {
                start.notes.push(format!(
                    "{url} was closed, so agents start without its work, and are told to bring back from {pushed} what is still wanted."
                ));
                let issue = crate::runs::load(app, &run).await?.issue_to_close().cloned();
                start.target.replaces = Some(Closed { commit: pushed, issue });
            }
        }
    }
    start.target.address = Some(remote.forge.address.clone());
    start.target.checked_out = git.resolve("HEAD").await?;
    if remote.shows_password {
        start.notes.push(format!(
            "The URL of {} has a password, which agents can read. Brain pushes with the token, so you can remove it.",
            remote.name
        ));
    }
    Ok(start)
}

/// Asks the forge, since the last poll may be old.
async fn as_it_is_now(record: Option<Record>, remote: &Remote) -> Result<Option<Record>> {
    let record = match record {
        Some(record) if record.state != PullRequestState::Merged => record,
        other => return Ok(other),
    };
    record.check_address(&remote.forge.address)?;
    let now = remote.forge.pull_request(record.number).await?;
    Ok(Some(Record { state: now.state, base: now.base, ..record }))
}

/// The branch may have commits that people have pushed, and the run builds on them.
async fn on_its_branch(
    start: &mut Start,
    request: &Request<'_>,
    remote: &Remote,
    git: &Git,
    record: Record,
) -> Result<()> {
    let tip = fetch(remote, &record.branch, request.id, "branch").await?;
    start.origin.base = tip.clone();
    if request.is_update {
        // To the landing, the whole branch is then a change that must reach a base which has moved.
        let base = fetch(remote, &record.base, request.id, "base").await?;
        let fork = git.run_optional(["merge-base", &tip, &base]).await?.ok_or_else(|| {
            Error::conflict(format!("{} and {} have no commit in common", record.branch, record.base))
                .hint("If this clone is shallow, run `git fetch --unshallow`.")
        })?;
        start.origin.base = fork.into();
        start.commit = Some(tip);
    }
    start.target = PullRequestTarget {
        first_run: record.run,
        branch: record.branch,
        base: record.base,
        updates: start.commit.clone(),
        ..Default::default()
    };
    Ok(())
}

/// The work keeps its base. The landing moves it to the remote's tip, as for any branch that has moved.
/// If its pull request `is_over`, it gets a new one.
async fn with_earlier_work(
    start: &mut Start,
    request: &Request<'_>,
    remote: &Remote,
    unlanded: &Run,
    is_over: bool,
) -> Result<()> {
    if unlanded.origin.uncommitted {
        return Err(Error::invalid(format!(
            "run {} began from uncommitted changes, so its work cannot become a pull request",
            unlanded.id
        ))
        .hint("Land it in the checkout, or commit and push those changes and start a new run."));
    }
    start.origin = unlanded.origin.clone();
    start.target = match &unlanded.pull_request {
        Some(target) if !is_over => PullRequestTarget { round: None, ..target.clone() },
        earlier => {
            let base = match earlier {
                Some(target) => target.base.clone(),
                None => {
                    base_branch(&unlanded.origin.git(request.env)?, &unlanded.origin, &request.settings.forge)
                        .await?
                }
            };
            remote.forge.check_access().await?;
            fetch(remote, &base, request.id, "base").await?;
            PullRequestTarget { first_run: request.id.clone(), base, ..Default::default() }
        }
    };
    Ok(())
}

pub async fn fetch(remote: &Remote, branch: &str, id: &RunId, role: &str) -> Result<CommitId> {
    remote.fetch(branch, &format!("refs/brain/{id}/pull-request.{role}")).await?.ok_or_else(|| {
        Error::invalid(format!("{} has no branch {branch}", remote.name))
            .hint("Push it first, or set `base` under [forge] in brain.toml.")
    })
}

async fn base_branch(git: &Git, checkout: &SourceCheckout, settings: &ForgeSettings) -> Result<String> {
    if let Some(base) = &settings.base {
        return Ok(short_branch(base).to_owned());
    }
    let own = checkout.branch.as_deref().ok_or_else(|| {
        Error::invalid("HEAD is detached, so it is not known which branch the pull request is for")
            .hint("Check out that branch, or set `base` under [forge] in brain.toml.")
    })?;
    let own = short_branch(own);
    let setting =
        |key: &str| git.run_optional(["config".to_owned(), "--get".into(), format!("branch.{own}.{key}")]);
    Ok(match tokio::try_join!(setting("remote"), setting("merge"))? {
        (Some(remote), Some(tracked)) if remote == settings.remote => short_branch(&tracked).to_owned(),
        _ => own.to_owned(),
    })
}

async fn refuse_uncommitted(git: &Git) -> Result<()> {
    let status =
        ["status", "--porcelain", "-z", "--untracked-files=no", "--no-renames", "--ignore-submodules=dirty"];
    let entries = git.entries(status).await?;
    // Brain reads its own file from the checkout, so a change there is not lost on the run.
    let paths = entries.iter().filter_map(|entry| entry.get(3..));
    match text::list(paths.filter(|path| *path != crate::config::project::FILE), 5).as_str() {
        "" => Ok(()),
        changed => Err(Error::invalid(format!(
            "a pull request starts from the remote, which lacks your uncommitted changes to {changed}"
        ))
        .hint("Commit and push them, or stash them, or land in the checkout with --no-pr.")),
    }
}

/// Tells the user what they see that the agents will not.
async fn left_out(git: &Git, base: &str, name: &str) -> Result<Vec<String>> {
    let Some(head) = git.resolve("HEAD").await? else { return Ok(Vec::new()) };
    let ahead: usize = git.run(["rev-list", "--count", &head, "--not", base]).await?.parse().unwrap_or(0);
    let untracked = git.entries(["ls-files", "-z", "--others", "--exclude-standard", "--directory"]).await?;
    let missing = [
        (ahead > 0).then(|| format!("{} that you have not pushed there", text::count(ahead, "commit"))),
        (!untracked.is_empty()).then(|| format!("the untracked {}", text::list(&untracked, 5))),
    ];
    Ok(missing
        .into_iter()
        .flatten()
        .map(|what| format!("Agents start from {name}, without {what}."))
        .collect())
}
