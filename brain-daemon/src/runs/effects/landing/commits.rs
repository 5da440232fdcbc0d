//! Plans the commits that a run lands as, and writes them on the destination's tip.

use super::leftovers;
use crate::runs::effects::destination::Destination;
use crate::runs::state::{LandingTarget, Run, RunAgent, commit_message};
use brain_git::{BRAIN_EMAIL, CommitId, FileChange, Git, TreeId};
use brain_proto::ops::History;
use brain_proto::{Result, text};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone)]
pub struct Commits {
    /// Never empty. The last one takes whatever the others leave.
    pub(super) planned: Vec<Planned>,
    /// The agents' own history, if that becomes a second parent.
    merged: Option<CommitId>,
}

#[derive(Clone, Default)]
pub(super) struct Planned {
    pub message: String,
    /// The agent to ask for another message. `None` if the user wrote this one.
    pub author: Option<usize>,
    /// The files that no later commit changes.
    finished_files: BTreeSet<String>,
    /// The agent's changes, if a later commit changes some of the same files.
    shared_changes: Vec<(CommitId, CommitId)>,
}

/// The message of a run that lands as one commit.
pub fn message(run: &Run) -> String {
    commit_message::of_run(run, &run.authors())
}

pub async fn plan(git: &Git, run: &Run) -> Result<Commits> {
    let (history, authors) = (run.history(), run.authors());
    let mut run = run.clone();
    if history != History::Merge {
        for index in &authors {
            add_own_messages(git, &mut run.members[*index]).await?;
        }
    }
    let users_message = commit_message::of_user(&run);
    if history != History::Agent || authors.len() < 2 || users_message.is_some() {
        let author = commit_message::main_author(&run, &authors).filter(|_| users_message.is_none());
        let whole = Planned { message: commit_message::of_run(&run, &authors), author, ..Planned::default() };
        return Ok(Commits { planned: vec![whole], merged: (history == History::Merge).then_some(run.head) });
    }
    let last_author: BTreeMap<&String, usize> =
        authors.iter().flat_map(|index| run.members[*index].all_files().map(|file| (file, *index))).collect();
    let of_agent = |index: &usize| {
        let member = &run.members[*index];
        let (finished, shared): (Vec<_>, Vec<_>) =
            member.all_files().partition(|file| last_author[file] == *index);
        let changes = member.passed.iter().filter(|work| !work.resolves && !shared.is_empty());
        Planned {
            message: commit_message::of_agent(&run, *index),
            author: Some(*index),
            finished_files: finished.into_iter().cloned().collect(),
            shared_changes: changes.map(|work| (work.from.clone(), work.to.clone())).collect(),
        }
    };
    Ok(Commits { planned: authors.iter().map(of_agent).collect(), merged: None })
}

/// On a straight line an agent's own git commits do not land, so their messages must.
async fn add_own_messages(git: &Git, member: &mut RunAgent) -> Result<()> {
    let Some(work) = member.passed.first().filter(|_| !member.has_reworded) else { return Ok(()) };
    let range = format!("{}..{}", work.from, work.to);
    let log = [
        "log",
        "-z",
        "--reverse",
        "--first-parent",
        "--no-merges",
        "--no-show-signature",
        "--format=%ce%n%B",
        &range,
    ];
    let commits = git.entries(log).await?;
    let own = commits
        .iter()
        .filter_map(|commit| commit.split_once('\n'))
        .filter(|(committer, _)| *committer != BRAIN_EMAIL);
    own.for_each(|(_, message)| commit_message::add(&mut member.commit_messages, message));
    Ok(())
}

impl Commits {
    /// One merge commit, with `work` as its second parent.
    pub fn merge_of(work: &CommitId, message: String) -> Commits {
        Commits { planned: vec![Planned { message, ..Planned::default() }], merged: Some(work.clone()) }
    }

    /// Returns the last commit, which has `tree`, and perhaps a note for the user.
    pub(super) async fn write(
        &self,
        git: &Git,
        destination: &Destination,
        target: &LandingTarget,
        tip: &CommitId,
        tree: &TreeId,
    ) -> Result<(CommitId, Option<String>)> {
        let (mut second_parent, mut note) = (None, None);
        if let Some(work) = &self.merged
            && destination.committed
            && git.is_ancestor(&target.origin.base, tip).await?
        {
            let large = leftovers::large_leftovers(git, tip, work, tree).await?;
            second_parent = large.is_empty().then_some(work.as_str());
            note = (!large.is_empty()).then(|| format!(
                "It landed as one commit, to keep out of your history large files that agents committed and then removed or replaced: {}.",
                text::list(large, 5)
            ));
        }
        let (mut commit, mut written) = (tip.clone(), None);
        for (place, planned) in self.planned.iter().enumerate() {
            let is_last = place + 1 == self.planned.len();
            let next = if is_last { tree.clone() } else { planned.tree(git, &commit, tree).await? };
            if self.planned.len() == 1 || next != written.clone().unwrap_or(git.tree_of(tip).await?) {
                let parents: Vec<&str> = [commit.as_str()].into_iter().chain(second_parent).collect();
                commit = destination.commit(git, &next, &parents, &planned.message).await?;
                written = Some(next);
            }
        }
        Ok((commit, note))
    }
}

impl Planned {
    /// `parent` with this commit's part of the way to `last`.
    async fn tree(&self, git: &Git, parent: &CommitId, last: &TreeId) -> Result<TreeId> {
        let mut tree = git.tree_of(parent).await?;
        for (from, to) in &self.shared_changes {
            let applied = git.apply(&tree, from, to).await?;
            if applied.conflicts.is_empty() {
                tree = applied.tree;
            }
        }
        let changes = git.changes(&tree, last).await?;
        // A name that is not UTF-8 was corrupted when it was read, and is left to the last commit.
        let is_finished = |change: &&FileChange| {
            self.finished_files.contains(&change.path) && !change.path.contains(char::REPLACEMENT_CHARACTER)
        };
        git.with_changes(&tree, &changes.iter().filter(is_finished).collect::<Vec<_>>()).await
    }
}
