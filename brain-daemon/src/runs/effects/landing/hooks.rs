//! Runs the project's `pre-commit` hook on a run's whole change, and its `commit-msg` hook on each message.

use super::commits::Commits;
use super::result::{Landed, Obstacle};
use crate::gate::{CheckRunner, GateResult, HookFailure};
use crate::merging;
use crate::runs::state::send_back::{self, SendBack};
use crate::runs::state::{LandingTarget, Run, commit_message, prompt};
use crate::runs::target;
use crate::workspace::RunContext;
use brain_git::{CommitId, TreeId};
use brain_proto::ops::GateError;
use brain_proto::{Error, Result, Timestamp, text};
use brain_support::pattern;
use std::path::Path;

const PRE_COMMIT: &str = "pre-commit";
const COMMIT_MSG: &str = "commit-msg";

/// If the hooks accept the commits, returns a note. `commit-msg` may have edited their messages.
pub async fn run(
    context: &RunContext,
    run: &Run,
    commits: &mut Commits,
) -> Result<Result<Option<String>, Box<Landed>>> {
    let (git, started_at) = (&context.git, Timestamp::now());
    let folder = git.hooks_folder().await?;
    let names: Vec<&str> =
        [PRE_COMMIT, COMMIT_MSG].into_iter().filter(|name| brain_git::has_hook(&folder, name)).collect();
    if names.is_empty() {
        return Ok(Ok(None));
    }
    let _turn = merging::lock_gate(context).await;
    let mut runner = target::check_runner(context, &run.target()).await?;
    let (base, head) = (&run.origin.base, &run.head);
    if names.contains(&PRE_COMMIT) {
        match runner.run_pre_commit(&folder, base, head).await? {
            Ok(tree) if tree == git.tree_of(head).await? => {}
            Ok(tree) => {
                let files = text::list(git.changed_paths(head, &tree).await?, 8);
                let mut landed =
                    Landed::refused(Error::conflict(format!("the `{PRE_COMMIT}` hook changes {files}")));
                if send_back::is_possible(run) {
                    let commit =
                        git.commit(&tree, &[head], "Brain", "Apply the pre-commit hook's changes").await?;
                    git.set_refs(&[(&format!("refs/brain/{}/hook.{}", run.id, run.epoch), &commit)]).await?;
                    landed.send_back = Some(SendBack::HookEdits { commit, files });
                }
                return Ok(Err(Box::new(landed)));
            }
            Err(failure) if fails_without_work(&mut runner, &folder, base, &failure).await? => {
                let end = format!("{} even without this work", failure.end);
                let mut landed = rejection(run, None, None, &end, failure, started_at);
                // A newer commit may have mended that, so the run moves to it. Trees are compared, since on
                // a branch that was rewritten the run's base never becomes the tip itself.
                if !run.origin.uncommitted
                    && let Some(tip) =
                        git.resolve(run.target().origin.branch.as_deref().unwrap_or("HEAD")).await?
                    && git.tree_of(&tip).await? != git.tree_of(base).await?
                {
                    landed.obstacle = Some(Obstacle { tip, conflicts: Vec::new() });
                }
                return Ok(Err(landed));
            }
            Err(failure) => {
                let authors = run.authors();
                let is_named = |index: &usize| {
                    run.members[*index].all_files().any(|file| failure.output.contains(file.as_str()))
                };
                let author =
                    authors.iter().copied().find(is_named).or(commit_message::main_author(run, &authors));
                return Ok(Err(rejection(run, author, None, &failure.end.to_string(), failure, started_at)));
            }
        }
    }
    for planned in commits.planned.iter_mut().filter(|_| names.contains(&COMMIT_MSG)) {
        match runner.run_commit_msg(&folder, base, head, &planned.message).await? {
            Ok(message) => planned.message = message,
            Err(failure) => {
                let (end, message) = (failure.end.to_string(), Some(planned.message.as_str()));
                return Ok(Err(rejection(run, planned.author, message, &end, failure, started_at)));
            }
        }
    }
    Ok(Ok(Some(format!("The project's hooks passed: {}.", names.join(", ")))))
}

/// Fails unless `pre-commit` accepts `tree` as it is, on top of `tip`. The run then moves to that tip,
/// where [`run`] has the hook's edits applied or its failure repaired. The caller holds the gate.
pub(super) async fn try_merge(
    context: &RunContext,
    target: &LandingTarget,
    tip: &CommitId,
    tree: &TreeId,
    landed: &mut Landed,
) -> Result<()> {
    let folder = context.git.hooks_folder().await?;
    if !brain_git::has_hook(&folder, PRE_COMMIT) {
        return Ok(());
    }
    let commit = context.git.commit(tree, &[tip], "Agents", "The result on what changed meanwhile").await?;
    let why = match target::check_runner(context, target).await?.run_pre_commit(&folder, tip, &commit).await?
    {
        Ok(accepted) if accepted == *tree => return Ok(()),
        Ok(edited) => format!("changes {}", text::list(context.git.changed_paths(tree, &edited).await?, 8)),
        Err(failure) => format!("{}: {}", failure.end, text::headline(after_warnings(&failure.output), 200)),
    };
    landed.obstacle = Some(Obstacle { tip: tip.clone(), conflicts: Vec::new() });
    Err(Error::conflict(format!(
        "once it is merged with what changed meanwhile, the `{PRE_COMMIT}` hook {why}"
    )))
}

/// A hook that checks the whole project may fail for what was there already. Counts and line numbers aside,
/// it must say the same, or the work may have added a failure of its own.
async fn fails_without_work(
    runner: &mut CheckRunner<'_>,
    folder: &Path,
    base: &CommitId,
    failure: &HookFailure,
) -> Result<bool> {
    let words = |output: &str| output.replace(|c: char| c.is_ascii_digit(), "");
    Ok(failure.has_run
        && runner
            .run_pre_commit(folder, base, base)
            .await?
            .is_err_and(|old| words(&old.output) == words(&failure.output)))
}

/// A tool's warnings about its settings often come before its error.
fn after_warnings(output: &str) -> &str {
    let warnings = pattern!(r"^(?i:warning)\b.*\n(?:(?:(?i:warning)\b.*|[ \t].*)?\n)*");
    &output[warnings.find(output).map_or(0, |found| found.end())..]
}

/// `message` is set if that is what was refused.
fn rejection(
    run: &Run,
    author: Option<usize>,
    message: Option<&str>,
    end: &str,
    failure: HookFailure,
    started_at: Timestamp,
) -> Box<Landed> {
    let hook = if message.is_some() { COMMIT_MSG } else { PRE_COMMIT };
    let author = author.filter(|_| failure.has_run && send_back::is_possible(run));
    let said = text::headline(after_warnings(&failure.output), 200);
    let mut landed = Landed::refused(Error::conflict(format!(
        "the `{hook}` hook {end}: {said} (see {}; `land --no-hooks` skips the hooks)",
        failure.log.display()
    )));
    let error = GateError {
        message: text::clip(after_warnings(&failure.output), 2000),
        check: hook.into(),
        agents: run.names(author),
        why: "the hook refuses its commit".into(),
        ..GateError::default()
    };
    landed.found.gates.push(GateResult::default().report(&run.head, vec![error], started_at));
    landed.send_back = author.map(|member| SendBack::Hook {
        member,
        text: prompt::hook_failed(hook, message, &failure.output, &failure.log),
        needs_message: message.is_some(),
    });
    Box::new(landed)
}
