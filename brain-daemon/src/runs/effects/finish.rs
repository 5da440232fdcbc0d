//! Finishes a run: saves its work to its branch and frees its worktrees. Only then is it reported as
//! ended.

use super::prepare;
use crate::gate::CheckRunner;
use crate::merging::{self, Sides};
use crate::runs::completion;
use crate::runs::state::plan_approval::PlanApproval;
use crate::runs::state::{AgentState, Ending, Goal, Run, RunAgent, waiting};
use crate::workspace::RunContext;
use brain_git::CommitId;
use brain_process::Keeper;
use brain_proto::ops::RunStatus;
use brain_proto::{Error, Result, text};
use futures_util::future::join_all;

pub async fn finish(context: &RunContext, mut run: Run) {
    context.app.conflict_turns.release(&run.id);
    if let Err(error) = free_worktrees(context, &mut run).await {
        run.has_unsaved_work = true;
        let status =
            run.ending.as_ref().map(|ending| ending.status).filter(|status| *status != RunStatus::Passed);
        match status {
            Some(_) => run.note_ending(error.to_string()),
            None => run.ending = Some(Ending { status: RunStatus::Failed, error: Some(error) }),
        }
    }
    if matches!(run.goal, Goal::Land | Goal::Keep)
        && let Err(error) = summarize(context, &mut run).await
    {
        run.has_unsaved_work = true;
        run.note_ending(format!("The summary is incomplete: {error}"));
    }
    if let Err(error) = crate::runs::plan_file::offer(&context.app, &mut run) {
        run.note_ending(format!("There is no file to edit the plan in: {error}"));
    }
    let run = completion::store(&context.app, run).await;
    crate::runs::notify::of_run(context, run).await;
}

/// Fails if a worktree holds work that cannot be saved. Such a worktree is left in place.
pub async fn free_worktrees(context: &RunContext, run: &mut Run) -> Result<()> {
    let _turn = merging::lock_gate(context).await;
    if let Err(error) = CheckRunner::tear_down(context).await {
        run.note(format!("The `teardown` command could not run: {}", error.message));
    }
    context.teardown_notes().iter().for_each(|note| run.note(note));
    let (freed, gate) = tokio::join!(
        join_all(run.members.iter().map(|member| free_worktree(context, run, member))),
        CheckRunner::clean_up(context)
    );
    let (mut kept, mut notes) = (Vec::new(), Vec::new());
    for (index, freed) in freed.into_iter().enumerate() {
        let member = &mut run.members[index];
        notes.extend(context.notes_on_left_out(&member.key, &member.name));
        match freed {
            Ok(None) => {}
            Ok(Some(commit)) => {
                if let Some(attempt) = member.attempts.last_mut().filter(|attempt| attempt.commit.is_none()) {
                    attempt.commit = Some(commit.to_string());
                    if let AgentState::Failed(assignment) = &member.state {
                        member.state = AgentState::Failed(assignment.clone().continuing_from(&commit));
                    }
                }
            }
            Err(error) => {
                kept.push(format!("{} ({})", context.worktree(&member.key).path().display(), error.message))
            }
        }
    }
    notes.iter().for_each(|note| run.note(note));
    if let Err(error) = gate {
        tracing::warn!("run {}: {error}", run.id);
    }
    context.remove_trees_folder();
    if kept.is_empty() {
        return Ok(());
    }
    Err(Error::conflict(format!("work that could not be saved stays in {}", text::list(kept, 5)))
        .hint("Fix the cause, then run `brainctl gc` to save the work and free the worktree."))
}

/// Returns the commit of any work that had not been saved.
async fn free_worktree(context: &RunContext, run: &Run, member: &RunAgent) -> Result<Option<CommitId>> {
    let worktree = context.worktree(&member.key);
    context.clear(&Keeper::at(context.folder.join("setup").join(&member.key))).await.ok();
    if worktree.is_unused() || (member.attempts.is_empty() && run.root_run_id == run.id) {
        return context.discard(&worktree).await.map(|()| None);
    }
    let saved = prepare::save_leftovers(context, run, member, &worktree).await?;
    context.keep_ignored_files(&worktree, &member.key, &run.head, None).await?;
    context.discard(&worktree).await.map(|()| saved)
}

async fn summarize(context: &RunContext, run: &mut Run) -> Result<()> {
    if !run.has_passed() && run.plan_approval == PlanApproval::NotNeeded {
        gather_unfinished(context, run).await?;
    }
    let on_landing = if run.landing.is_some() { waiting::notes_on_landing(run) } else { Vec::new() };
    waiting::idle_note(run).iter().chain(&on_landing).for_each(|note| run.note_ending(note));
    run.weakening.notes.clone().iter().for_each(|note| run.note(note));
    crate::runs::shared_edits::report_undone(context, run).await?;
    let beside = changed_in_checkout(context, run).await?;
    if !beside.is_empty() {
        run.note(format!(
            "You, or an agent writing outside its worktree, changed your checkout during the run. These changes were not checked: {}.",
            text::list(beside, 10)
        ));
    }
    Ok(())
}

/// Merges work that has not passed the gate into the run's branch where possible, so that it is easy to find.
pub async fn gather_unfinished(context: &RunContext, run: &mut Run) -> Result<()> {
    let git = &context.git;
    let mut commit = run.batch.as_ref().map_or(&run.head, |batch| &batch.commit).clone();
    let mut unmerged = Vec::new();
    if run.settings.shared {
        commit = git
            .commit(
                &git.snapshot(&context.ignores).await?,
                &[&run.head],
                "Agents",
                "The shared folder when the run ended",
            )
            .await?;
    }
    for member in
        run.members.iter().filter(|member| !member.accepted && !member.read_only && !run.settings.shared)
    {
        let saved = if member.was_merging() { member.tip.as_deref() } else { member.last_saved() };
        let Some(saved) = saved else { continue };
        let sides = Sides::of(git, &commit, &saved.into()).await?;
        if sides.base == sides.ours {
            commit = sides.theirs;
            continue;
        }
        if sides.base == sides.theirs {
            continue;
        }
        match merging::gather(context, &run.settings, sides, &run.auto_merged).await? {
            Some((tree, settled)) => {
                commit =
                    git.commit(&tree, &[&commit, saved], "Agents", &format!("Merge {}", member.name)).await?;
                merging::add(&mut run.auto_merged, settled);
            }
            None => unmerged.push(format!(
                "{}'s work does not merge with the rest; it is commit {}, under refs/brain/{}/{}/.",
                member.name,
                &saved[..12],
                run.id,
                member.key
            )),
        }
    }
    unmerged.into_iter().for_each(|note| run.note(note));
    let branch = super::run_branch::publish(git, run, &commit).await?;
    run.continue_on_branch(branch);
    run.files = git.changed_paths(&run.start, &commit).await?;
    run.result = Some(commit);
    Ok(())
}

async fn changed_in_checkout(context: &RunContext, run: &Run) -> Result<Vec<String>> {
    let git = &context.git;
    match &run.landing {
        // A queued task never saw the checkout, and other tasks land in it all the time.
        _ if run.settings.shared || run.epoch > 0 || run.queued.is_some() || run.settings.pr => {
            Ok(Vec::new())
        }
        // It was gated and committed without the user's untracked files.
        Some(landing) if landing.committed && run.origin.uncommitted => Ok(Vec::new()),
        Some(landing) if !landing.committed => git.changed_paths(&run.origin.base, &landing.before).await,
        _ => {
            git.changed_paths(
                if run.origin.uncommitted { &run.origin.base } else { "HEAD" },
                &git.snapshot(&context.ignores).await?,
            )
            .await
        }
    }
}
