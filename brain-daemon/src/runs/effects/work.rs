//! One attempt of one agent, from starting or adopting its process to saving its work.

use super::prepare::{self, works_in_place};
use super::{heartbeat, pod};
use crate::agents;
use crate::agents::sockets::{OpenSocket, SocketOwner};
use crate::runs::spending::{self, BudgetAnswer};
use crate::runs::state::attempt::AttemptResult;
use crate::runs::state::{AgentState, Assignment, Run, RunAgent, closing};
use crate::workspace::activity::Kind;
use crate::workspace::{RunContext, cancelled_error};
use brain_git::{CommitId, FileChange};
use brain_process::{End, Purpose, Spec};
use brain_proto::ops::Reason;
use brain_proto::{Error, Result, text};
use brain_runners::{AttemptSpec, Outcome, Progress, Reader, Usage};
use brain_support::blocking;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use tokio::sync::mpsc;

/// How often a running agent's output is read for its progress and its spend.
const READ_EVERY: Duration = Duration::from_millis(400);
/// The same under a budget. A CLI without hooks must be stopped between one model call and the next.
const READ_EVERY_ON_BUDGET: Duration = Duration::from_millis(10);

pub async fn work(
    context: &RunContext,
    run: &Run,
    index: usize,
    report: impl Fn(Progress, Option<BudgetAnswer>),
) -> Result<AttemptResult> {
    let (app, member) = (&context.app, &run.members[index]);
    let AgentState::Running(assignment) = &member.state else {
        return Err(Error::internal("the agent has no assignment"));
    };
    let mut attempt = prepare::describe(context, run, member, assignment);
    let checks = app.budget_checks.listen(&member.id);

    let mut socket = None;
    let is_adopted = context.executor.has_started(&attempt.keeper);
    let (permit, running) = if is_adopted {
        attempt.allowance = spending::allowance(app, run).await?;
        if attempt.keeper.runs_remotely() || (attempt.keeper.is_alive() && attempt.keeper.is_sandboxed()) {
            // The agent is at work, and can finish without its tools.
            socket = open_socket(context, run, member, &attempt)
                .inspect_err(|error| tracing::warn!("{error}"))
                .ok();
        }
        (app.agent_limit.take(), context.activity().enter(Kind::Agent))
    } else {
        let limit = app.settings().await.max_parallel;
        let permit = tokio::select! {
            biased;
            () = context.cancelled() => return Err(cancelled_error()),
            permit = app.agent_limit.wait_for_one(limit) => permit,
        };
        attempt.allowance = spending::allowance(app, run).await?;
        brain_git::interruptible(prepare::prepare(context, run, index, assignment, &mut attempt)).await?;
        if attempt.permissions.sandboxed {
            socket = Some(open_socket(context, run, member, &attempt)?);
        }
        let running = context.enter(Kind::Agent).await?;
        launch(context, run, member, &attempt).await?;
        (permit, running)
    };
    let (end, outcome, progress) = tokio::select! {
        followed = follow(context, attempt.clone(), checks, report) => followed?,
        never = heartbeat::run(context, member, &attempt.keeper, is_adopted) => match never {},
    };
    drop((permit, running, socket));
    let lost_pod = pod::conclude(context, member, &attempt.keeper, &end).await?;

    let SavedWork { from, saved, changes } = if works_in_place(run, member) {
        save_folder(context, run, member, &attempt).await?
    } else {
        let own_message = closing::read(&progress.answer, &member.runner).commit_message;
        let message = own_message.unwrap_or_else(|| commit_message(member, assignment));
        save_worktree(context, run, member, assignment, &attempt, &message).await?
    };

    let resolution = super::resolution::inspect(&context.git, run, member, assignment, &saved).await?;
    let changed_settings = attempt.keeper.changed_settings();
    Ok(AttemptResult { end, outcome, progress, saved, from, changes, resolution, changed_settings, lost_pod })
}

fn open_socket(
    context: &RunContext,
    run: &Run,
    member: &RunAgent,
    attempt: &AttemptSpec,
) -> Result<OpenSocket> {
    context.app.agent_sockets.open(SocketOwner {
        id: member.id.clone(),
        name: member.name.clone(),
        room: run.room.clone(),
        folder: attempt.cwd.clone(),
        keeper: attempt.keeper.clone(),
        may_start_agents: run.settings.sandboxes_everything(),
    })
}

async fn launch(context: &RunContext, run: &Run, member: &RunAgent, attempt: &AttemptSpec) -> Result<()> {
    let described = attempt.clone();
    let launch = blocking(move || brain_runners::launch(&described)).await?;
    let id = member.id.clone();
    context.app.store.write(move |tx| agents::mark_started(tx, &id)).await?;
    if context.is_cancelled() {
        return Err(cancelled_error());
    }
    let mut writable = [vec![attempt.cwd.clone(), context.cache_of(&attempt.cwd)], launch.writable].concat();
    let mut readable = [context.repository_paths(), attempt.readable.clone()].concat();
    if context.is_remote() {
        writable.extend(attempt.env.get("HOME").map(PathBuf::from));
        readable = pod::logs_in_prompt(attempt);
    }
    if member.read_only && member.runner.is_supported() {
        readable.push(writable.remove(0));
    }
    let spec = Spec {
        purpose: Purpose::Agent,
        argv: launch.argv,
        cwd: attempt.cwd.clone(),
        state: member.runner.state(if context.is_remote() { &attempt.env } else { &context.env }),
        env: launch.env,
        stdin: launch.stdin,
        timeout: run.settings.timeout.limit(),
        writable,
        readable,
        overlays: Vec::new(),
        leaves_services: false,
        sandboxed: attempt.permissions.sandboxed,
    };
    context.executor.start(&attempt.keeper, &context.with_overlays(&spec)).await?;
    crate::runs::tmux::show(context, run, member).await;
    Ok(())
}

async fn follow(
    context: &RunContext,
    attempt: AttemptSpec,
    mut checks: mpsc::UnboundedReceiver<BudgetAnswer>,
    report: impl Fn(Progress, Option<BudgetAnswer>),
) -> Result<(End, Outcome, Progress)> {
    let spec = attempt.clone();
    let mut reader = blocking(move || Ok(Reader::new(&spec))).await?;
    let mut shown = Progress::default();
    let mut stopping = false;
    let mut last_read = Duration::ZERO;
    let ended = context.executor.wait(&attempt.keeper);
    tokio::pin!(ended);
    let end = loop {
        let is_spending = attempt.runner.is_supported() || shown.usage != Usage::default();
        let pause = match attempt.allowance.is_limited() && is_spending {
            // Records that are slow to read must not keep a processor busy.
            true => (10 * last_read).clamp(READ_EVERY_ON_BUDGET, READ_EVERY),
            false => READ_EVERY,
        };
        let answer = tokio::select! {
            exit = &mut ended => break exit?.end,
            () = context.cancelled(), if !stopping => None,
            Some(answer) = checks.recv() => Some(answer),
            () = tokio::time::sleep(pause) => None,
        };
        if !stopping && (context.is_cancelled() || shown.is_stalled) {
            stopping = true;
            context.executor.stop(&attempt.keeper);
        }
        let progress;
        let keeper = attempt.keeper.clone();
        let read = move || {
            let (began, mut progress) = (Instant::now(), reader.poll().clone());
            progress.note = pod::waiting(&keeper).or(progress.note);
            Ok((progress, reader, began.elapsed()))
        };
        (progress, reader, last_read) = blocking(read).await?;
        if answer.is_some() || (progress.usage, &progress.note) != (shown.usage, &shown.note) {
            report(progress.clone(), answer);
        }
        shown = progress;
    };
    // Treat a keeper that someone other than Brain stopped as lost.
    let end = if end == End::Stopped && !attempt.keeper.was_asked_to_stop() { End::Lost } else { end };
    blocking(move || {
        let (outcome, progress) = reader.finish(&end);
        Ok((end, outcome, progress))
    })
    .await
}

/// For an agent that gave none.
fn commit_message(member: &RunAgent, assignment: &Assignment) -> String {
    let subject = match assignment.reason {
        Reason::Repair if member.repairs.is_empty() => "Act on the review".into(),
        Reason::Message if !assignment.answers.is_empty() => "Act on the user's answer".into(),
        Reason::Task | Reason::Recover => text::headline(&member.task, 60),
        Reason::Repair => "Fix the failed checks".into(),
        Reason::Conflict => "Merge with the others' work".into(),
        Reason::Message => "Act on a message".into(),
    };
    format!("{}: {subject}", member.name)
}

struct SavedWork {
    from: CommitId,
    saved: CommitId,
    changes: Vec<FileChange>,
}

async fn save_worktree(
    context: &RunContext,
    run: &Run,
    member: &RunAgent,
    assignment: &Assignment,
    attempt: &AttemptSpec,
    message: &str,
) -> Result<SavedWork> {
    let synced = crate::runs::early_warning::snapshot::Synced::read(&attempt.keeper);
    let parents: Vec<&str> = [&assignment.at]
        .into_iter()
        .chain(assignment.merge.iter().map(|(commit, _)| commit))
        .chain(&synced.parents)
        .map(CommitId::as_str)
        .collect();
    let reference = run.attempt_ref(member, member.attempts.len());
    let saved = context.save(&member.key, &parents, &reference, &member.name, message).await?;
    let from = synced.from.clone().unwrap_or_else(|| assignment.from.clone());
    Ok(SavedWork { changes: context.git.changes(&from, &saved).await?, from, saved })
}

async fn save_folder(
    context: &RunContext,
    run: &Run,
    member: &RunAgent,
    attempt: &AttemptSpec,
) -> Result<SavedWork> {
    let git = &context.git;
    let before = tokio::fs::read_to_string(attempt.keeper.folder.join("tree-before"))
        .await
        .unwrap_or_else(|_| run.head.to_string());
    let message = format!("The shared folder when {} ended", member.name);
    let tree = crate::runs::shared_edits::snapshot(context, &run.id).await?;
    let saved = git.commit(&tree, &[&run.head], &member.name, &message).await?;
    git.set_refs(&[(&run.attempt_ref(member, member.attempts.len()), &saved)]).await?;
    Ok(SavedWork { changes: git.changes(&before, &saved).await?, from: run.head.clone(), saved })
}
