//! Names the work that would land and the place where it would, so that a request to land can be
//! refused if either has moved since a person looked.

use super::state::Run;
use brain_git::{CommitId, Git, SourceCheckout, short_branch};
use brain_proto::ops::{LandingPlace, Reviewed};
use brain_proto::{Error, Result};

/// The commit that holds a run's work, with whatever a person has added to its branch since it ended.
pub async fn work_of(git: &Git, run: &Run) -> Result<CommitId> {
    let is_open = run.result.is_some() && run.has_ended() && run.landing.is_none();
    let tip = if is_open { git.resolve(&format!("refs/heads/{}", run.branch())).await? } else { None };
    Ok(tip.filter(|tip| Some(tip) != run.result.as_ref()).unwrap_or_else(|| own_work(run).clone()))
}

/// The commit that the run knows as its work. After `land --passing`, its branch also has what was left out.
pub fn own_work(run: &Run) -> &CommitId {
    run.result.as_ref().filter(|_| !run.is_salvaged()).unwrap_or(&run.head)
}

pub async fn place(git: &Git, origin: &SourceCheckout) -> Result<LandingPlace> {
    let tip = git.resolve(origin.branch.as_deref().unwrap_or("HEAD")).await?;
    let new_commits = match &tip {
        Some(tip) => git.run(["rev-list", "--count", tip, "--not", &origin.base]).await?.trim().parse(),
        None => Ok(0),
    };
    Ok(LandingPlace {
        folder: origin.folder.display().to_string(),
        branch: origin.branch.as_deref().map(|branch| short_branch(branch).to_owned()),
        pull_request: false,
        tip: tip.map(String::from),
        uncommitted: origin.uncommitted,
        new_commits: new_commits.unwrap_or(0),
    })
}

/// Where `land` takes a run, with `onto` as it has resolved it.
pub async fn place_of_run(git: &Git, run: &Run, onto: Option<String>) -> Result<LandingPlace> {
    let Some(target) = run.pull_request.as_ref().filter(|_| onto.is_none()) else {
        return place(git, &Run { onto, pull_request: None, ..run.clone() }.target().origin).await;
    };
    Ok(LandingPlace {
        folder: run.origin.folder.display().to_string(),
        branch: Some(target.base.clone()),
        pull_request: true,
        tip: None,
        uncommitted: false,
        new_commits: 0,
    })
}

pub fn refuse_moved_target(place: LandingPlace, reviewed: &Reviewed) -> Result<()> {
    let LandingPlace { branch, tip, .. } = place;
    let name = |branch: &Option<String>| branch.clone().unwrap_or_else(|| "HEAD".into());
    if branch != reviewed.branch {
        return Err(moved(format!("it would land on {}, not on {}", name(&branch), name(&reviewed.branch))));
    }
    if tip != reviewed.tip {
        let (from, to) = (short(reviewed.tip.as_deref()), short(tip.as_deref()));
        return Err(moved(format!("{} has moved from {from} to {to} since you looked", name(&branch))));
    }
    Ok(())
}

pub fn refuse_moved_work(commit: Option<&str>, reviewed: &Reviewed) -> Result<()> {
    if commit == Some(&reviewed.commit) {
        return Ok(());
    }
    let (from, to) = (short(Some(&reviewed.commit)), short(commit));
    Err(moved(format!("the work has moved from {from} to {to} since you reviewed it")))
}

fn short(commit: Option<&str>) -> String {
    commit.map_or_else(|| "nothing".into(), |commit| commit.chars().take(8).collect())
}

fn moved(message: String) -> Error {
    Error::conflict(message).hint("Nothing was landed. Look at it again, and repeat the request.")
}
