//! Where a landing or an undo arrives: a checkout, or a branch that is not checked out.

use crate::workspace::RunContext;
use brain_git::{CheckoutUpdate, CommitId, Git, short_branch};
use brain_proto::{Error, Result};

pub struct Destination {
    /// As a full ref. `None` is a detached HEAD.
    branch: Option<String>,
    /// `None` if no checkout has the branch.
    checkout: Option<Git>,
    /// Whether changes arrive as commits.
    pub committed: bool,
}

impl Destination {
    /// The run's own checkout, whichever branch it is on.
    pub async fn checkout(context: &RunContext, committed: bool) -> Result<Destination> {
        context.git.settle_checkout(&context.app.paths).await?;
        Ok(Destination {
            branch: context.git.branch().await?,
            checkout: Some(context.git.clone()),
            committed,
        })
    }

    /// Finds `branch`, once any move of it that outlived an earlier daemon has ended. Unless
    /// `may_be_elsewhere`, the run's own checkout must still be on it.
    pub async fn find(
        context: &RunContext,
        branch: Option<&str>,
        committed: bool,
        may_be_elsewhere: bool,
    ) -> Result<Destination> {
        let (git, own) = (&context.git, Destination::checkout(context, committed).await?);
        if own.branch.as_deref() == branch {
            return Ok(own);
        }
        let (Some(branch), true) = (branch, committed && may_be_elsewhere) else {
            let name = branch.map_or("a detached HEAD", short_branch);
            return Err(Error::conflict(format!("the checkout has left {name}, where the run began")));
        };
        let name = short_branch(branch);
        if git.resolve(branch).await?.is_none() {
            return Err(Error::conflict(format!("the branch {name} no longer exists")));
        }
        if git.borrowed_branches().iter().any(|borrowed| borrowed == branch) {
            return Err(Error::conflict(format!("{name} is being rebased or bisected")));
        }
        let mut checkouts = git.checkouts().await?.into_iter();
        let holder = checkouts.find(|other| other.branch.as_deref() == Some(branch) && other.folder.exists());
        let checkout = holder.map(|holder| git.within(&holder.folder));
        if let Some(checkout) = &checkout {
            checkout.settle_checkout(&context.app.paths).await?;
        }
        Ok(Destination { branch: Some(branch.to_owned()), checkout, committed })
    }

    fn reference(&self) -> &str {
        self.branch.as_deref().unwrap_or("HEAD")
    }

    /// The commit to build on: the branch's tip, or one of Brain's that holds the files as they are.
    pub async fn tip(&self, context: &RunContext) -> Result<CommitId> {
        let git = &context.git;
        if self.committed {
            let tip = git.resolve(self.reference()).await?;
            return tip.ok_or_else(|| Error::conflict("the checkout has no commit any more"));
        }
        git.commit(&git.snapshot(&context.ignores).await?, &[], "Brain", "The checkout").await
    }

    /// Whether it has advanced to `after`, given that its tip is `now`.
    pub async fn has(&self, git: &Git, now: &str, after: &str) -> Result<bool> {
        if self.committed {
            return git.is_ancestor(after, now).await;
        }
        Ok(git.tree_of(now).await? == git.tree_of(after).await?)
    }

    /// Makes the commit that it will advance to. Only one that goes on a branch is in the user's name.
    pub async fn commit(&self, git: &Git, tree: &str, parents: &[&str], message: &str) -> Result<CommitId> {
        if self.committed {
            brain_git::interruptible(git.commit_as_user(tree, parents, message)).await
        } else {
            git.commit(tree, parents, "Agents", message).await
        }
    }

    /// Fails, and changes nothing, if it is no longer at `from`.
    pub async fn advance(&self, context: &RunContext, from: &str, to: &str, reason: String) -> Result<()> {
        let git = &context.git;
        let Some(checkout) = &self.checkout else {
            if git.branches_in_use().await?.iter().any(|used| used == self.reference()) {
                let name = short_branch(self.reference());
                return Err(Error::conflict(format!("{name} was checked out meanwhile")));
            }
            return git.move_ref(self.reference(), Some(from), to, &reason).await;
        };
        let reference = self.committed.then(|| self.reference().to_owned());
        let update = CheckoutUpdate { from: from.into(), to: to.into(), reference, reason };
        checkout.update_checkout(&context.app.paths, update).await
    }

    /// Tells the user where to look, if that is not the run's own checkout.
    pub fn note(&self, context: &RunContext, what_happened: &str) -> Option<String> {
        let place = match &self.checkout {
            Some(checkout) if checkout.folder == context.git.folder => return None,
            Some(checkout) => format!("is checked out in {}", checkout.folder.display()),
            // The ref that a pull request is pushed from is Brain's own.
            None if !self.reference().starts_with("refs/heads/") => return None,
            None => "is not checked out".to_owned(),
        };
        Some(format!("{what_happened} on {}, which {place}.", short_branch(self.reference())))
    }
}

/// The full ref that `land --onto` names, or `HEAD` for a detached one.
pub async fn resolve_onto(git: &Git, given: &str, own_branch: &str) -> Result<String> {
    let reference = match given {
        "HEAD" => git.branch().await?.unwrap_or_else(|| "HEAD".into()),
        _ => {
            let wanted = format!("refs/heads/{}", short_branch(given));
            let found = git.list_refs(&[&wanted]).await?.into_iter().any(|(name, _)| name == wanted);
            if !found {
                return Err(Error::invalid(format!("there is no branch {given:?}"))
                    .hint("Give --onto a local branch, or HEAD for what is checked out."));
            }
            wanted
        }
    };
    if short_branch(&reference) == own_branch {
        return Err(Error::invalid(format!(
            "{own_branch} is the run's own branch, and has its work already"
        ))
        .hint("Name the branch that the work should reach."));
    }
    Ok(reference)
}
