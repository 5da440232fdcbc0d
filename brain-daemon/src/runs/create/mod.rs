//! Turns a request into a stored run. Everything that can be validated is validated here, before any
//! agent starts.

pub mod caps;
mod earlier_work;
mod follow_up;
mod pull_request;
pub mod queued;

use super::effects::{planner, review, run_branch};
use super::runner_choice::RunnerResolver;
use super::state::plan_approval::PlanApproval;
use super::state::pull_request::LinkedIssue;
use super::state::settings_edits::SettingsHistory;
use super::state::{Goal, LandingTarget, Run, RunSettings, RunnerRequest, members};
use super::{driver, reconfigure, report, store, target, tmux, user_settings};
use crate::app::App;
use crate::config::flags::RunRequest;
use crate::config::project;
use crate::config::run_options::RunOptions;
use crate::forge::RoundKind;
use crate::handler::{Caller, Task};
use crate::workspace::{self, RunContext, environment, sandbox};
use brain_git::CommitId;
use brain_git::SourceCheckout;
use brain_proto::AgentId;
use brain_proto::RunId;
use brain_proto::ops::{Budget, Pipeline, RunReport, StartRun};
use brain_proto::{Context, Environment, Error, Result, Timestamp, document};
use brain_runners::Runner;
use brain_support::files;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

/// Options that only the daemon's own code can set.
#[derive(Debug, Default)]
pub struct InternalRunOptions {
    /// Start from this state of the checkout instead of its present one.
    pub origin: Option<SourceCheckout>,
    /// A descendant of the origin's base for the agents to start from.
    pub start: Option<CommitId>,
    pub branch: Option<String>,
    pub tournament: Option<String>,
    /// Use these in place of the settings files, so that all of a tournament's entries get one gate.
    pub file_options: Option<RunOptions>,
    /// The agents only read, and the result is what they answer.
    pub read_only: bool,
    pub changes_optional: bool,
    /// Spawn depth; 0 if a user started it.
    pub depth: u32,
    /// The agent to notify when the run ends.
    pub started_by: Option<AgentId>,
    /// A stored plan whose tasks are the run's agents.
    pub plan_id: Option<String>,
    /// A fixed id, so that repeating the request after a crash does not start a second run.
    pub id: Option<RunId>,
    /// The tracker's issue that the task quotes.
    pub issue: Option<LinkedIssue>,
    /// It is a round of a pull request, of this kind and with this budget.
    pub round: Option<(RoundKind, Budget)>,
    /// The user asked for it earlier, so their checkout may be in the middle of other work by now.
    pub is_unattended: bool,
    /// Cancelled when nobody waits for the run to start any more.
    pub caller_left: CancellationToken,
}

impl Task for StartRun {
    async fn run(mut self, app: &Arc<App>, caller: Caller) -> Result<RunReport> {
        let env = environment::of_client(self.env.take()).await;
        let depth = caps::admit(app, &caller, self.agents.len().max(1)).await?;
        let internal = InternalRunOptions { depth, ..InternalRunOptions::default() };
        let run = begin(app, &caller, self, env, internal).await?;
        app.store.read(move |view| report::report(view, &run)).await
    }
}

/// Stores the run and starts its driver. This finishes even if the caller disconnects.
pub async fn begin(
    app: &Arc<App>,
    caller: &Caller,
    options: StartRun,
    env: Environment,
    internal: InternalRunOptions,
) -> Result<Run> {
    let (app, caller) = (app.clone(), caller.clone());
    let _waiting = internal.caller_left.clone().drop_guard();
    let begun = tokio::spawn(async move {
        let id = internal.id.clone().unwrap_or_else(|| workspace::new_id().into());
        if let Ok(run) = super::load(&app, &id).await {
            return Ok(run);
        }
        let stored = store(&app, &caller, &id, options, env, internal).await;
        stored.inspect_err(|_| drop(files::remove(&app.paths.run(&id))))
    });
    begun.await.context("start the run")?
}

async fn store(
    app: &Arc<App>,
    caller: &Caller,
    id: &RunId,
    options: StartRun,
    env: Environment,
    internal: InternalRunOptions,
) -> Result<Run> {
    let (context, run) = assemble(app, caller, id, options.into(), env, internal).await?;
    environment::keep(&context.folder, &context.client_env)?;
    let stored = run.clone();
    let saved = app.store.write(move |tx| {
        store::refuse_live_relative(tx, &stored)?;
        if let Some(earlier) = stored.continues.as_ref().filter(|_| stored.goal != Goal::Plan) {
            store::set_aside(tx, earlier)?;
        }
        store::enrol(tx, &stored, 0).and_then(|()| store::save(tx, &stored))
    });
    saved.await?;
    driver::spawn(context, run.clone(), "started");
    Ok(run)
}

/// The caller's working folder, or the room's root if the caller is outside the room.
pub fn folder_of(caller: &Caller) -> PathBuf {
    let is_in_room =
        caller.cwd.is_absolute() && brain_proto::room::locate(&caller.cwd).room == Path::new(&caller.room);
    if is_in_room { caller.cwd.clone() } else { PathBuf::from(&caller.room) }
}

async fn assemble(
    app: &Arc<App>,
    caller: &Caller,
    id: &RunId,
    request: RunRequest,
    env: Environment,
    internal: InternalRunOptions,
) -> Result<(RunContext, Run)> {
    // An entry or a judge is part of work that has already begun.
    if internal.tournament.is_none() {
        app.check_settings().await?;
    }
    let pipeline = read_pipeline(caller, &request)?;
    members::check_count(&pipeline, &request.agents)?;
    let task = request.task.clone().or(pipeline.task.clone()).unwrap_or_default();
    let flags = request.flags.clone().over(pipeline.clone().into());
    let earlier = match &request.continued {
        Some(given) => Some(follow_up::earlier_run(app, caller, given, request.dry_run, &env).await?),
        None => None,
    };
    if task.trim().is_empty() && members::phases(&pipeline).is_empty() {
        return Err(Error::invalid("there is no task").hint("Give one: brainctl run \"what to do\"."));
    }
    // A follow-up to work that has not landed starts from that work, not from the checkout.
    let unlanded = earlier.as_ref().filter(|earlier| follow_up::is_unlanded(earlier));
    let fixed_origin = internal.origin.clone().or(unlanded.map(|earlier| earlier.origin.clone()));
    let origin = match (&fixed_origin, &earlier) {
        (Some(origin), _) => origin.clone(),
        (None, Some(earlier)) => workspace::find_checkout(app, &earlier.origin.folder, &env).await?,
        (None, None) => workspace::find_checkout(app, &folder_of(caller), &env).await?,
    };
    let mut notes = Vec::new();
    let (given, from_files) = match (&earlier, &internal.file_options) {
        (Some(earlier), _) => {
            follow_up::check_request(earlier, &flags, &pipeline)?;
            let from_files = user_settings::read(app, earlier, &env).await?;
            notes.extend(from_files.note.into_iter().chain(follow_up::inherited_flags_note(earlier, &flags)));
            (follow_up::given_options(earlier, flags.clone()), from_files.options)
        }
        (None, Some(from_files)) => (flags.clone(), from_files.clone()),
        (None, None) => (flags.clone(), project::read(&origin.folder, &app.paths)?),
    };
    let mut settings = RunSettings {
        runner: earlier.as_ref().and_then(|earlier| earlier.settings.runner.clone()),
        changes_optional: internal.changes_optional
            || earlier
                .as_ref()
                .is_some_and(|earlier| earlier.settings.changes_optional && earlier.round().is_none()),
        ..RunSettings::resolve(given.clone().over(from_files), &origin.folder)?
    };
    let why_no_sandbox = sandbox::choose_backend(&mut settings, &env, &app.paths).await?;
    let goal = goal(&request, &settings, &internal);
    settings.pr = pull_request::is_wanted(&settings, &given, earlier.as_ref(), goal, &internal);
    pull_request::refuse_local_follow_up(app, earlier.as_ref(), &settings, goal).await?;
    let mut on_forge =
        pull_request::start(app, id, &origin, &settings, &env, earlier.as_ref(), &internal).await?;
    notes.extend(on_forge.iter().flat_map(|start| start.notes.clone()));
    let origin = on_forge.as_ref().map_or(origin, |start| start.origin.clone());

    let root_run_id = match &earlier {
        // A dry run gets a root of its own, so that it cannot touch the earlier run's worktrees.
        Some(earlier) if goal != Goal::Plan => earlier.root_run_id.clone(),
        _ => id.clone(),
    };
    let mut target =
        LandingTarget { id: id.clone(), root_run_id, origin, settings, ..LandingTarget::default() };
    target.gate_base = earlier.as_ref().and_then(follow_up::gate_base);
    target.checked_out = on_forge.as_ref().and_then(|start| start.target.checked_out.clone());
    let mut context = target::open_context(app, &target, env)?;
    context.find_copied_files(&target.settings.copy).await?;
    target.copied_paths = context.copied_paths.clone();
    if fixed_origin.is_none() && on_forge.is_none() {
        capture(&mut target.origin, &context, &internal.caller_left).await?;
    }
    context.base = target.origin.base.clone();
    if goal != Goal::Answer {
        target::choose_checks(&mut target, &mut context).await?;
    }

    let start = unlanded.and_then(|earlier| earlier.result.clone()).or(internal.start.clone());
    let start = start.or(on_forge.as_mut().and_then(|start| start.commit.take()));
    let start = start.unwrap_or_else(|| target.origin.base.clone());
    let LandingTarget { id, root_run_id, origin, gate_base, settings, checks, copied_paths, epoch, .. } =
        target.clone();
    let mut run = Run {
        id,
        root_run_id,
        origin,
        gate_base,
        settings,
        checks,
        copied_paths,
        epoch,
        room: earlier.as_ref().map_or(&caller.room, |earlier| &earlier.room).clone(),
        task,
        tournament: internal.tournament,
        named_branch: internal.branch,
        started_by: internal.started_by,
        plan_id: internal.plan_id,
        issue: internal.issue.or(unlanded.and_then(|earlier| earlier.issue.clone())),
        continues: earlier.as_ref().map(|earlier| earlier.id.clone()),
        goal,
        given: Some(given),
        head: start.clone(),
        start,
        started_at: Timestamp::now(),
        ..Run::default()
    };
    if run.settings.shared {
        run.settings_history = Some(SettingsHistory::default());
        run.record_users_settings(user_settings::in_shared_folder(&run).await);
    }
    if let Some(earlier) = &earlier {
        notes.extend(reconfigure::changed_checks_note(&earlier.checks, &run.checks));
    }
    if run.named_branch.is_none() {
        run.named_branch = run_branch::name_beside_brain(&context.git, &run.branch()).await?;
    }
    if let Some(start) = on_forge {
        pull_request::attach(&mut run, start.target, internal.round);
    }
    let mut resolver = RunnerResolver::new(&run.settings, &context.env, &app.paths);
    match &earlier {
        Some(earlier) => {
            follow_up::add_agents(&mut run, &context.git, earlier, &request.agents, &flags, &mut resolver)
                .await?
        }
        None => add_agents(&mut run, &context, &request, pipeline, &mut resolver).await?,
    }
    notes.iter().chain(&resolver.notes).for_each(|note| run.note(note));
    if internal.round.is_some_and(|(kind, _)| kind == RoundKind::Update) {
        pull_request::carry_whole_branch(&context.git, &mut run).await?;
    }
    for member in &mut run.members {
        member.depth = internal.depth;
        member.read_only |= internal.read_only;
    }
    run.reviews.runners =
        review::choose_runners(&context, &run).inspect_err(|_| context.remove_trees_folder())?;
    let is_users_own = run.continues.is_none() && run.tournament.is_none() && internal.depth == 0;
    if run.settings.approve_plan && is_users_own && goal != Goal::Plan {
        run.plan_approval = PlanApproval::Awaited;
    }
    let runners = run.runners();
    let settled = context.settle_sandbox(&mut run.settings, &runners, &why_no_sandbox);
    settled.inspect_err(|_| context.remove_trees_folder())?.iter().for_each(|note| run.note(note));
    if goal != Goal::Plan {
        let refused = match run.members.iter().try_for_each(|member| context.refuse_sibling_name(&member.key))
        {
            Ok(()) => target::require_tools(&target, &context).await,
            refused => refused,
        };
        refused.inspect_err(|_| context.remove_trees_folder())?;
    } else if !run.has_planner {
        run.plan = Some(members::as_pipeline(&run));
    }

    tmux::check(&mut run, &context.env, tmux::is_installed(&context.env));
    if !run.settings.shared {
        target::worktree_notes(&target, &context, goal == Goal::Land)
            .await?
            .iter()
            .for_each(|note| run.note(note));
    } else if let Some(flag) = flag_needing_worktrees(&request) {
        run.note(format!("{flag} has no effect with --shared, since agents change your folder directly."));
    }
    Ok((context, run))
}

/// A flag of the request that is about landing, which a shared run does not do.
fn flag_needing_worktrees(request: &RunRequest) -> Option<&'static str> {
    let flags = [
        ("--no-land", request.no_land),
        ("--squash", request.flags.squash.is_some()),
        ("--history", request.flags.history.is_some()),
        ("--hooks", request.flags.hooks == Some(true)),
        ("--message", request.flags.message.is_some()),
    ];
    flags.into_iter().find_map(|(flag, is_given)| is_given.then_some(flag))
}

/// There is no run to cancel yet, so a filter that hangs here is ended once the caller has left.
async fn capture(
    origin: &mut SourceCheckout,
    context: &RunContext,
    caller_left: &CancellationToken,
) -> Result<()> {
    let git = origin.git(&context.env)?;
    let captured = origin.capture(&git, &context.ignores);
    tokio::pin!(captured);
    tokio::select! {
        captured = &mut captured => return captured,
        () = caller_left.cancelled() => git.cancel(),
    }
    captured.await
}

fn goal(request: &RunRequest, settings: &RunSettings, internal: &InternalRunOptions) -> Goal {
    if internal.read_only {
        Goal::Answer
    } else if request.dry_run {
        Goal::Plan
    } else if request.no_land && !settings.shared {
        Goal::Keep
    } else {
        Goal::Land
    }
}

pub fn read_pipeline(caller: &Caller, request: &RunRequest) -> Result<Pipeline> {
    let Some(path) = request.config.as_ref().map(|path| caller.path(path)).transpose()? else {
        return Ok(request.pipeline.clone().unwrap_or_default());
    };
    let pipeline = Pipeline::read(&path)?;
    if pipeline.task.is_none()
        && request.task.is_none()
        && pipeline.agents.is_empty()
        && pipeline.phases.is_empty()
    {
        let error = Error::invalid("it has neither `task` nor `phases`");
        return Err(document::in_file(&path, error.hint("Add them, or give the task on the command line.")));
    }
    Ok(pipeline)
}

/// Adds the agents named by `--agents`, else the pipeline's, else a planner, else two default agents.
async fn add_agents(
    run: &mut Run,
    context: &RunContext,
    request: &RunRequest,
    pipeline: Pipeline,
    resolver: &mut RunnerResolver<'_>,
) -> Result<()> {
    let mut pipeline =
        if request.agents.is_empty() { pipeline } else { members::pipeline_of(&request.agents) };
    if members::phases(&pipeline).is_empty() {
        let (runner, model) = resolver.resolve(&RunnerRequest::default())?;
        if matches!(runner, Runner::Cli(_)) && run.settings.plan && request.config.is_none() {
            run.settings.runner = Some(runner.clone());
            return planner::add(run, context, runner, model).await;
        }
        pipeline = members::pipeline_of(&["agent-1".into(), "agent-2".into()]);
    }
    // Runners are resolved first, so that a missing CLI is not reported as a mistake in the file.
    let mut default_runner = None;
    for agent in members::phases(&pipeline).iter().flat_map(|phase| &phase.agents) {
        let (runner, _) = resolver.resolve(&agent.into())?;
        if agent.cli.is_none() && agent.cmd.is_none() {
            default_runner = Some(runner);
        }
    }
    members::add_phases(run, &pipeline, |agent| resolver.resolve(&agent.into())).map_err(|error| {
        match &request.config {
            Some(path) => document::in_file(path, error),
            None => error,
        }
    })?;
    if default_runner.is_none() {
        // Every agent has its own runner, so agents that they start get the first one's.
        default_runner = Some(run.members[0].runner.clone());
        run.settings.model = run.settings.model.take().or(run.members[0].model.clone());
    }
    run.settings.runner = default_runner;
    Ok(())
}
