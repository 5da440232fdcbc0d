//! Prepares an agent's attempt: its worktree, its prompt and its variables.

use super::{conflicts, review};
use crate::coordination::context;
use crate::memory::briefing;
use crate::memory::rules::Work;
use crate::runs::state::prompt::{self, Background};
use crate::runs::state::{Assignment, Run, RunAgent};
use crate::runs::store;
use crate::workspace::RunContext;
use crate::workspace::save::LeftOut;
use brain_git::{CommitId, GLOBAL_CONFIG, Worktree};
use brain_proto::ops::Reason;
use brain_proto::paths::{REMOTE_SOCKET, SANDBOX_SOCKET, create_private_dir, sandbox_folder};
use brain_proto::{Context, Result, Timestamp};
use brain_runners::{AttemptSpec, Permissions};

#[rustfmt::skip]
const READ_ONLY_GIT: [&str; 10] = [
    "git status", "git diff", "git log", "git show", "git blame", "git grep", "git ls-files", "git rev-parse",
    "git branch --list", "git branch --show-current",
];

/// Describes an agent's latest attempt. The result depends only on the run, so a daemon that adopts
/// the attempt after a restart gets the same one.
pub fn describe(context: &RunContext, run: &Run, member: &RunAgent, assignment: &Assignment) -> AttemptSpec {
    let app = &context.app;
    let keeper = crate::runs::keeper_of(app, run, member, member.attempts.len());
    let prompt_file = keeper.folder.join("prompt.md");
    let mut env = context.process_env.clone();
    app.paths.variables().into_iter().for_each(|(name, path)| env.set(name, path));
    let sandboxed = run.settings.sandboxes(&member.runner);
    let agent_folder = crate::runs::conversation_folder(app, run, member);
    if context.is_remote() {
        env.set("BRAIN_SOCKET", REMOTE_SOCKET);
        // CLIs keep their conversations there. It comes back here, and goes to the agent's next pod.
        env.set("HOME", agent_folder.join("home"));
    } else if sandboxed {
        env.set("BRAIN_SOCKET", sandbox_folder(&keeper.folder).join(SANDBOX_SOCKET));
    }
    env.set("BRAIN_PROMPT_FILE", &prompt_file);
    let reason = run.round().filter(|_| assignment.reason == Reason::Task).unwrap_or(assignment.reason);
    let toolset = store::toolset(run, &member.runner, member.read_only);
    for (name, value) in [
        ("BRAIN_RUN", run.id.as_str()),
        ("BRAIN_ROOM", &run.room),
        ("BRAIN_SESSION_ID", &member.id),
        ("BRAIN_SESSION_NAME", &member.name),
        ("BRAIN_REASON", reason.as_str()),
        ("BRAIN_TOOLS", toolset.as_str()),
    ] {
        env.set(name, value);
    }
    let gate_commands = run.checks.iter().flat_map(|check| check.agent_commands());
    let commands = if member.read_only {
        Vec::new()
    } else {
        gate_commands.chain(run.settings.allow.iter().cloned()).collect()
    };
    let cwd = if works_in_place(run, member) {
        run.origin.folder.clone()
    } else {
        context.worktree(&member.key).path().to_owned()
    };
    AttemptSpec {
        runner: member.runner.clone(),
        model: member.model.clone(),
        permissions: Permissions {
            yolo: run.settings.yolo && !member.read_only,
            read_only: member.read_only,
            sandboxed,
            commands,
        },
        paths: app.paths.clone(),
        env,
        cache: context.cache_of(&cwd),
        cwd,
        shared_folder: works_in_place(run, member),
        prompt_file,
        keeper,
        agent_folder,
        readable: vec![context.folder.join("checks")],
        conversation: member.conversation.clone(),
        spent_before: member.conversation_spent,
        allowance: Default::default(),
        programs: context.is_remote().then(|| brain_remote::PROGRAMS.into()),
    }
}

/// A read-only agent has a worktree even in a shared run, so that a stray edit reaches nobody.
pub fn works_in_place(run: &Run, member: &RunAgent) -> bool {
    run.settings.shared && !member.read_only
}

pub async fn prepare(
    context: &RunContext,
    run: &Run,
    index: usize,
    assignment: &Assignment,
    attempt: &mut AttemptSpec,
) -> Result<()> {
    let member = &run.members[index];
    [&attempt.keeper.folder, &attempt.agent_folder]
        .into_iter()
        .chain(&attempt.readable)
        .try_for_each(|folder| create_private_dir(folder))?;
    if works_in_place(run, member) {
        let before = crate::runs::shared_edits::snapshot(context, &run.id).await?;
        std::fs::write(attempt.keeper.folder.join("tree-before"), before.as_str())
            .context("note the folder's state")?;
    } else {
        prepare_worktree(context, run, member, assignment).await?;
        attempt.env.set("GIT_CONFIG_GLOBAL", attempt.cwd.join(GLOBAL_CONFIG));
    }
    let installs = context.installs(&assignment.at).await?;
    attempt.env = context.environment_in(&attempt.cwd, &installs, &attempt.env)?;
    context.keep_names_of_checkout(&mut attempt.env);
    if member.is_reviewer {
        let rules = rules(context, run, attempt, review::work(&context.git, run).await?).await?;
        return std::fs::write(&attempt.prompt_file, review::prompt(&context.git, run, rules).await?)
            .context("write the prompt");
    }
    if !member.read_only && !attempt.permissions.runs_any_command() {
        let of_project = context.inspect(&assignment.at, brain_checks::languages::everyday_commands).await?;
        let everyday = READ_ONLY_GIT.into_iter().chain(of_project);
        attempt.permissions.commands.extend(everyday.map(str::to_owned));
        if let Some((own, files)) = &assignment.merge {
            attempt
                .permissions
                .commands
                .extend(conflicts::commands(context, run, &assignment.at, own, files).await?);
        }
    }
    let mut background = Background {
        allowed: (!attempt.permissions.runs_any_command()).then(|| attempt.permissions.commands.clone()),
        work_so_far: context.git.changed_paths(&assignment.from, &assignment.at).await?,
        withheld: LeftOut::read(&context.kept_folder(&member.key)).withheld,
        ..Background::default()
    };
    if !prompt::knows_its_task(member, assignment) && !member.read_only {
        background.log = context.recent_subjects().await?.to_owned();
    }
    if run.settings.memory && !prompt::knows_its_task(member, assignment) && !member.read_only {
        let task = format!("{}\n{}", member.task, member.scope.join(" "));
        background.memories = briefing::for_task(&context.app, &run.room, task).await;
    }
    // Without a scope, it may work on any part of the goal.
    let goal = if member.scope.is_empty() { run.task.as_str() } else { "" };
    let text = format!("{}\n{goal}\n{}", member.task, assignment.text);
    let in_earlier_runs = member.earlier.iter().flat_map(|work| &work.files);
    let files = background.work_so_far.iter().chain(&member.files).chain(in_earlier_runs).cloned().collect();
    let work = Work { text, files, scopes: member.scope.clone(), ..Work::default() };
    background.rules = rules(context, run, attempt, work).await?;
    if assignment.reason == Reason::Recover && !prompt::was_moved(member, assignment) {
        let id = member.id.clone();
        background.handover = context.app.store.read(move |view| context::handover(view, &id)).await?;
    }
    std::fs::write(&attempt.prompt_file, prompt::for_attempt(run, index, assignment, &background))
        .context("write the prompt")
}

/// The rules section of the prompt. It is also saved apart, for a runner to repeat after a compaction.
async fn rules(context: &RunContext, run: &Run, attempt: &AttemptSpec, work: Work) -> Result<Option<String>> {
    if !run.settings.memory {
        return Ok(None);
    }
    let rules = briefing::rules_for_task(&context.app, &run.room, work).await?;
    if let Some(rules) = &rules {
        std::fs::write(attempt.rules_file(), rules).context("write the rules")?;
    }
    Ok(rules)
}

async fn prepare_worktree(
    context: &RunContext,
    run: &Run,
    member: &RunAgent,
    assignment: &Assignment,
) -> Result<()> {
    let worktree = context.worktree(&member.key);
    if worktree.exists() && (member.attempts.len() > 1 || run.root_run_id != run.id) {
        // Work that could not be saved is still in the worktree, so the agent continues from it.
        if member.attempts.iter().rev().nth(1).is_some_and(|earlier| earlier.commit.is_none()) {
            return Ok(());
        }
        save_leftovers(context, run, member, &worktree).await?;
        let had = member.last_saved().unwrap_or(&run.head);
        let arriving = context.git.changed_paths(had, &assignment.at).await?;
        context.keep_ignored_files(&worktree, &member.key, &assignment.at, Some(arriving)).await?;
    }
    context.keep_base(&format!("refs/brain/{}/base.0", run.id)).await?;
    let settings = &run.settings;
    let is_all_sandboxed = settings.sandboxes_everything()
        || (settings.sandboxes(&member.runner) && settings.setup.is_none() && settings.teardown.is_none());
    // The agent may be here to fix a peer's change, or a build that is broken at the base.
    if let Some(failure) = context.prepare(&worktree, &assignment.at, is_all_sandboxed).await?
        && assignment.at == run.origin.base
        && (run.settings.setup.is_some() || failure.excuse.is_some())
    {
        return Err(failure.into_error());
    }
    context.add_instruction_files(&worktree).await?;
    match &assignment.merge {
        Some((commit, files)) => {
            let prepared = conflicts::prepared_files(&context.git, run, member).await?;
            worktree.begin_merge(commit, &prepared, files).await
        }
        None => Ok(()),
    }
}

/// Saves whatever a worktree holds beyond its last save. Returns that commit, if one was needed.
pub async fn save_leftovers(
    context: &RunContext,
    run: &Run,
    member: &RunAgent,
    worktree: &Worktree,
) -> Result<Option<CommitId>> {
    let known = member.last_saved().unwrap_or(&run.head);
    let saved_as = if worktree.exists() { worktree.saved_as().await? } else { None };
    if saved_as.is_some() {
        return Ok(saved_as.filter(|commit| commit.as_str() != known));
    }
    let reference = run.attempt_ref(member, format_args!("left-{}", Timestamp::now().0));
    let saved =
        context.save(&member.key, &[known], &reference, &member.name, "Work left in the worktree").await?;
    // An attempt that has no commit yet gets this one. Anything else is in no result.
    if saved.as_str() != known && member.attempts.last().is_none_or(|attempt| attempt.commit.is_some()) {
        let own = format!("{reference}-own");
        context.git.set_refs(&[(&own, &saved)]).await?;
        let folder = context.kept_folder(&member.key);
        let mut left_out = LeftOut::read(&folder);
        left_out.notes.push(format!(
            "{}'s folder changed while it was not working. That is kept as {own}.",
            member.name
        ));
        left_out.write(&folder)?;
    }
    Ok(Some(saved))
}
