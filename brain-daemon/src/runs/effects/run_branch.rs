//! Moves a run's branch. People can commit on it or check it out at any time, and then it is theirs:
//! Brain merges what they added, or else leaves the branch alone and goes on under another name.

use crate::runs::state::Run;
use brain_git::{BRAIN_EMAIL, CommitId, Git};
use brain_proto::{Error, Result};

const MAX_NAMES: u32 = 20;

/// The name to use in place of `brain/…`, which git cannot have beside a branch called `brain`.
pub async fn name_beside_brain(git: &Git, usual: &str) -> Result<Option<String>> {
    let Some(rest) = usual.strip_prefix("brain/") else { return Ok(None) };
    Ok(git.resolve("refs/heads/brain").await?.map(|_| format!("brain-{rest}")))
}

/// The tip of the run's branch, if a person has added commits to it that `commit` should take in.
pub async fn additions(git: &Git, run: &Run, commit: &str) -> Result<Option<CommitId>> {
    // A shared run must gate the folder as it is, and an entry is judged on its agent's work alone.
    if run.result.is_none() || run.settings.shared || run.tournament.is_some() {
        return Ok(None);
    }
    match git.resolve(&format!("refs/heads/{}", run.branch())).await? {
        Some(tip) if would_drop_additions(git, run, &tip, commit).await? => Ok(Some(tip)),
        _ => Ok(None),
    }
}

/// Puts `commit` on the run's branch, or on a new one if that must not move. Returns the name.
pub async fn publish(git: &Git, run: &Run, commit: &str) -> Result<String> {
    let usual = run.branch();
    match publish_as(git, run, &usual, commit).await {
        Err(error) => match name_beside_brain(git, &usual).await? {
            Some(other) => publish_as(git, run, &other, commit).await,
            None => Err(error),
        },
        published => published,
    }
}

async fn publish_as(git: &Git, run: &Run, first_name: &str, commit: &str) -> Result<String> {
    let stem = first_name.split('.').next().unwrap_or(first_name);
    let others = (2..=MAX_NAMES).map(|number| format!("{stem}.{number}"));
    for name in [first_name.to_owned()].into_iter().chain(others) {
        let reference = format!("refs/heads/{name}");
        let tip = git.resolve(&reference).await?;
        if let Some(tip) = &tip {
            if tip == commit {
                return Ok(name);
            }
            if would_drop_additions(git, run, tip, commit).await?
                || git.branches_in_use().await?.contains(&reference)
            {
                continue;
            }
        }
        match git.move_ref(&reference, tip.as_deref(), commit, "merge the agents' work").await {
            Err(_) if git.resolve(&reference).await? != tip => {}
            moved => return moved.map(|()| name),
        }
    }
    Err(Error::conflict(format!("{stem} and the branches named after it are all in use"))
        .hint("Rename or delete some of them."))
}

/// Whether moving the branch from `tip` to `commit` would leave behind a commit that is neither
/// Brain's nor an agent's.
async fn would_drop_additions(git: &Git, run: &Run, tip: &CommitId, commit: &str) -> Result<bool> {
    if run.result.as_ref() == Some(tip) && !run.edited_by_hand {
        return Ok(false);
    }
    let attempts = format!("--glob=refs/brain/{}/*", run.id);
    let committers = git
        .run(["rev-list", "--no-commit-header", "--format=<%ce>", tip, "--not", commit, &attempts])
        .await?;
    Ok(committers.lines().any(|committer| committer != format!("<{BRAIN_EMAIL}>")))
}

/// A note for the user if the branch has gained commits since the last gate.
pub async fn late_additions_note(git: &Git, run: &Run) -> Option<String> {
    let tip = git.resolve(&format!("refs/heads/{}", run.branch())).await.ok()??;
    (run.result.as_ref()? != &tip).then(|| {
        format!("Commits added to {} after the last gate did not land, and stay there.", run.branch())
    })
}
