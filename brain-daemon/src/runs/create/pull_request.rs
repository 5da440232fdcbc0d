//! What `--pr` changes about a new run.

use super::InternalRunOptions;
use crate::app::App;
use crate::config::run_options::RunOptions;
use crate::forge::RoundKind;
use crate::runs::pull_request::control::refuse_leaving;
use crate::runs::pull_request::start::{self, Request, Start};
use crate::runs::state::pull_request::PullRequestTarget;
use crate::runs::state::{Delta, Goal, Run, RunSettings};
use brain_git::{FileChange, Git, SourceCheckout};
use brain_proto::ops::{Budget, Reason};
use brain_proto::{Environment, Result, RunId};
use std::collections::HashMap;

/// A settings file's `pr` is for the user's own tasks, and a follow-up goes where its earlier run went.
pub fn is_wanted(
    settings: &RunSettings,
    given: &RunOptions,
    earlier: Option<&Run>,
    goal: Goal,
    internal: &InternalRunOptions,
) -> bool {
    let is_own_task =
        internal.tournament.is_none() && internal.started_by.is_none() && !internal.changes_optional;
    let by_default = earlier.map_or(settings.pr && is_own_task, |earlier| earlier.settings.pr);
    matches!(goal, Goal::Land | Goal::Keep) && given.pr.unwrap_or(by_default)
}

/// `None` for a run that is not for a pull request.
pub async fn start(
    app: &App,
    id: &RunId,
    checkout: &SourceCheckout,
    settings: &RunSettings,
    env: &Environment,
    earlier: Option<&Run>,
    internal: &InternalRunOptions,
) -> Result<Option<Start>> {
    if !settings.pr {
        return Ok(None);
    }
    let is_update = internal.round.is_some_and(|(kind, _)| kind == RoundKind::Update);
    let request = Request {
        id,
        checkout,
        settings,
        env,
        earlier,
        is_update,
        is_round: internal.round.is_some(),
        is_unattended: internal.is_unattended,
    };
    let chosen = Box::pin(start::choose(app, request));
    match internal.caller_left.run_until_cancelled(chosen).await {
        Some(start) => start.map(Some),
        None => Err(crate::workspace::cancelled_error()),
    }
}

pub async fn refuse_local_follow_up(
    app: &App,
    earlier: Option<&Run>,
    settings: &RunSettings,
    goal: Goal,
) -> Result<()> {
    match earlier {
        Some(earlier) if !settings.pr && goal != Goal::Plan => refuse_leaving(app, earlier).await,
        _ => Ok(()),
    }
}

pub fn attach(run: &mut Run, mut target: PullRequestTarget, round: Option<(RoundKind, Budget)>) {
    if target.branch.is_empty() {
        target.branch = run.branch();
    }
    if let Some((kind, budget)) = round {
        target.round = Some(match kind {
            RoundKind::FailedChecks => Reason::Repair,
            RoundKind::Comments => Reason::Message,
            RoundKind::Update => Reason::Conflict,
        });
        run.settings.budget = Some(budget);
        // An answer can be all that a comment needs.
        run.settings.changes_optional = true;
    }
    run.pull_request = Some(target);
}

/// For an update, whose agents all rest: makes the whole branch their work, so that the landing can
/// send them a conflict with the base or a failure on it.
pub async fn carry_whole_branch(git: &Git, run: &mut Run) -> Result<()> {
    let Some(message) = run.pull_request.as_ref().map(PullRequestTarget::merge_message) else {
        return Ok(());
    };
    run.members.iter_mut().flat_map(|member| &mut member.earlier).for_each(|work| work.is_carried = true);
    let from = run.origin.base.clone();
    let changes = git.changes(&from, &run.head).await?;
    let count = |index: &usize| run.members[*index].all_files().count();
    let main_author = (0..run.members.len()).rev().max_by_key(count).unwrap_or(0);
    // Each file is the work of the last agent that changed it. The main author takes those of people.
    let owners: HashMap<String, usize> = (0..run.members.len())
        .flat_map(|index| run.members[index].all_files().map(move |file| (file.clone(), index)))
        .collect();
    for (index, member) in run.members.iter_mut().enumerate() {
        let is_own = |change: &&FileChange| *owners.get(&change.path).unwrap_or(&main_author) == index;
        let own: Vec<&FileChange> = changes.iter().filter(is_own).collect();
        if own.is_empty() {
            continue;
        }
        let tree = git.with_changes(&git.tree_of(&from).await?, &own).await?;
        let to = git.commit(&tree, &[&from], &member.name, "Its part of the pull request").await?;
        git.set_refs(&[(&format!("refs/brain/{}/pull-request.part-{index}", run.id), &to)]).await?;
        let part = Delta { from: from.clone(), to, changes: Vec::new(), resolves: false, at: run.started_at };
        member.passed = vec![part];
        member.commit_messages = vec![message.clone()];
    }
    run.result = Some(run.head.clone());
    // People may have pushed what no gate has seen.
    run.gate_changed = true;
    // People are reviewing it already.
    run.settings.review = Some(false);
    Ok(())
}
