//! Turns a request into a stored tournament. Everything that can be validated is validated here.

use super::evaluator::freeze::{self, Project};
use super::state::{Evaluator, Round, Tournament};
use super::{driver, store, templates};
use crate::app::App;
use crate::config::flags::RunRequest;
use crate::config::run_options::{RunOptions, RunSettings, anchor_patterns};
use crate::config::{project, validate};
use crate::handler::{Caller, Kind, limits};
use crate::runs::create::{self, caps};
use crate::runs::runner_choice::RunnerResolver;
use crate::runs::state::{LandingTarget, RunnerRequest, add_note};
use crate::runs::target;
use crate::workspace::{environment, sandbox};
use brain_checks::Tree;
use brain_checks::guard::matcher;
use brain_git::Git;
use brain_proto::ops::{GateOptions, LimitOptions, RunnerOptions, StartRun, Terms};
use brain_proto::paths::{create_private_dir, resolve};
use brain_proto::{Context, Environment, Error, Result, Seconds, Timestamp};
use brain_runners::Runner;
use brain_support::files;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const DEFAULT_AGENTS: usize = 3;
const MAX_AGENTS: usize = 64;
const MAX_ROUNDS: usize = 20;
const DEFAULT_RETRIES: u32 = 1;
const DEFAULT_EVAL_TIMEOUT: Seconds = Seconds::new(900);

/// How far a tournament proceeds without further requests.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Reach {
    Baseline,
    Ranking,
    Merge,
}

/// Returns the new tournament's id. This finishes even if the caller disconnects.
pub async fn create(
    app: &Arc<App>,
    caller: Caller,
    request: Terms,
    env: Environment,
    reach: Reach,
) -> Result<String> {
    let app = app.clone();
    let created = tokio::spawn(async move {
        let mut tournament = from_request(&app, &caller, &request, &env).await?;
        tournament.starts_by_itself = reach >= Reach::Ranking;
        tournament.merges_by_itself = reach == Reach::Merge;
        let id = reserve_id(&app, &tournament.target.origin.git(&env)?).await?;
        let stored = async {
            tournament.id = id.clone();
            tournament.target.id = id.as_str().into();
            tournament.target.root_run_id = id.as_str().into();
            inspect_checkout(&app, &mut tournament, &request, create::folder_of(&caller), env.clone())
                .await?;
            environment::keep(&app.paths.run(&id), &env)?;
            app.store.write(move |tx| store::save(tx, &Tournament { busy: true, ..tournament })).await
        };
        stored.await.inspect_err(|_| drop(files::remove(&app.paths.run(&id))))?;
        driver::update_and_start(&app, &id, env, |_, _| Ok(())).await.map(|_| id)
    });
    created.await.context("create the tournament")?
}

/// Builds the part of the tournament that depends only on the request and the settings.
async fn from_request(
    app: &Arc<App>,
    caller: &Caller,
    request: &Terms,
    env: &Environment,
) -> Result<Tournament> {
    app.check_settings().await?;
    limits::check_text("task", &request.task)?;
    validate::patterns("protect", request.protect.clone())?;
    let usual_count = if request.entry.is_empty() { DEFAULT_AGENTS } else { request.entry.len() };
    let agents = within("agents", request.agents.unwrap_or(usual_count), MAX_AGENTS)?;
    if request.entry.len() > agents {
        return Err(Error::invalid(format!(
            "--entry is given {} times, for {agents} agents",
            request.entry.len()
        ))
        .hint("Leave --agents out, or raise it."));
    }
    let evaluator = evaluator(request)?;
    let origin = crate::workspace::find_checkout(app, &create::folder_of(caller), env).await?;
    let from_files = project::read(&origin.folder, &app.paths)?;
    let mut options = entry_options(request);
    options.limits.retries = options.limits.retries.or(from_files.retries).or(Some(DEFAULT_RETRIES));
    let resolve = |flags: RunOptions| RunSettings::resolve(flags.over(from_files.clone()), &origin.folder);
    // The winner always lands as a merge, which keeps its branch in the history.
    let mut settings = RunSettings { squash: false, ..resolve(RunRequest::from(options.clone()).flags)? };
    if settings.is_remote() {
        // The runners are chosen from those that the image has.
        sandbox::choose_backend(&mut settings, env, &app.paths).await?;
    }

    let mut notes = Vec::new();
    let mut choose_runner = |spec: Option<&String>| {
        let wanted = runner_options(request, spec.map_or("", |spec| spec.trim()));
        let own =
            RunSettings { on: settings.on, pods: settings.pods.clone(), ..resolve(wanted.clone().into())? };
        let mut resolver = RunnerResolver::new(&own, env, &app.paths);
        let (runner, model) = resolver.resolve(&Default::default())?;
        resolver.notes.iter().for_each(|note| add_note(&mut notes, note));
        Result::Ok(match runner {
            Runner::Command(command) => {
                RunnerOptions { cli: None, agent_cmd: Some(command), model, ..wanted }
            }
            named => RunnerOptions { cli: Some(named.name().to_owned()), agent_cmd: None, model, ..wanted },
        })
    };
    let runners =
        (0..agents).map(|agent| choose_runner(request.entry.get(agent))).collect::<Result<Vec<_>>>()?;
    let judge = match &request.judge_with {
        Some(spec) => choose_runner(Some(spec))?,
        None => runners.get(request.entry.len()).unwrap_or(&runners[0]).clone(),
    };
    Ok(Tournament {
        room: caller.room.clone(),
        task: request.task.clone(),
        created_at: Timestamp::now(),
        target: LandingTarget { origin, settings, ..LandingTarget::default() },
        notes,
        options,
        file_options: Some(from_files),
        runners,
        judge,
        is_judged: request.judge || request.judge_with.is_some() || evaluator.is_none(),
        evaluator,
        eval_timeout: request
            .eval_timeout
            .map_or(Ok(DEFAULT_EVAL_TIMEOUT), |seconds| Seconds::parse("eval_timeout", seconds))?,
        template: request
            .template
            .as_ref()
            .map(|name| templates::find(name, &app.paths))
            .transpose()?
            .unwrap_or_default(),
        max_rounds: within("rounds", request.rounds.unwrap_or(1), MAX_ROUNDS)?,
        depth: caps::admit(app, caller, agents).await?,
        started_by: (caller.kind != Kind::Person).then(|| caller.id.clone()),
        ..Tournament::default()
    })
}

/// The options of each entry's run, apart from its runner.
fn entry_options(request: &Terms) -> StartRun {
    // No `..`, so that a new field does not compile until it is passed on or marked as handled elsewhere.
    let Terms {
        check,
        no_gate,
        no_tests,
        no_lint,
        no_install,
        no_auto_merge,
        editable,
        retries,
        timeout,
        budget,
        confinement,
        // Used by `runner_options`.
        cli: _,
        model: _,
        agent_cmd: _,
        allow: _,
        yolo: _,
        // Used by the tournament itself.
        task: _,
        agents: _,
        eval: _,
        metric: _,
        direction: _,
        judge: _,
        template: _,
        protect: _,
        rounds: _,
        entry: _,
        judge_with: _,
        eval_timeout: _,
    } = request.clone();
    StartRun {
        limits: LimitOptions { retries, timeout, budget, ..LimitOptions::default() },
        gate: GateOptions {
            check,
            no_gate,
            no_tests,
            no_lint,
            no_install,
            no_auto_merge,
            editable,
            check_timeout: None,
        },
        confinement,
        no_land: true,
        ..StartRun::default()
    }
}

fn within(field: &str, count: usize, max: usize) -> Result<usize> {
    match count {
        1.. if count <= max => Ok(count),
        _ => Err(Error::invalid(format!("`{field}` is {count}")).hint(format!("Give 1 to {max}."))),
    }
}

fn evaluator(request: &Terms) -> Result<Option<Evaluator>> {
    match (&request.eval, limits::given(&request.metric), request.direction) {
        (None, None, None) => Ok(None),
        (Some(command), Some(metric), Some(direction)) => {
            validate::command("eval", command)?;
            Error::check_size("metric", metric, 500)?;
            Ok(Some(Evaluator {
                command: command.clone(),
                metric: metric.to_owned(),
                direction,
                first: None,
            }))
        }
        (command, metric, _) => {
            let missing = if command.is_none() { "eval" } else { metric.map_or("metric", |_| "direction") };
            Err(Error::invalid(format!("`{missing}` is missing")).hint(
                "Give all of --eval SHELL --metric NAME --direction lower|higher, or none to have a judge decide.",
            ))
        }
    }
}

/// `spec` is `CLI`, `CLI:MODEL`, `:MODEL` or `cmd:SHELL`; what it leaves out comes from the request.
fn runner_options(request: &Terms, spec: &str) -> RunnerOptions {
    let (cli, command, model) = (request.cli.clone(), request.agent_cmd.clone(), request.model.clone());
    let RunnerRequest { cli, command, model } =
        RunnerRequest::parse(spec, RunnerRequest { cli, command, model });
    RunnerOptions { cli, agent_cmd: command, model, allow: request.allow.clone(), yolo: request.yolo }
}

/// The id is the local time, or the next second that is not in use. Creating the folder reserves it.
async fn reserve_id(app: &App, git: &Git) -> Result<String> {
    let now = jiff::ZonedDateTime::now();
    let taken = git.run(["for-each-ref", "--format=%(refname)", "refs/heads/hub", "refs/tags/hub"]).await?;
    if let Some(name) =
        taken.lines().find(|name| ["refs/heads/hub", "refs/tags/hub", "refs/tags/hub/archive"].contains(name))
    {
        return Err(Error::conflict(format!("git cannot name branches and tags hub/… while {name} exists"))
            .hint("Rename it first, as with `git branch -m hub NAME`."));
    }
    for seconds in 0..86_400 {
        let id = (&now + std::time::Duration::from_secs(seconds)).strftime("%Y%m%d-%H%M%S").to_string();
        let (folder, wanted) = (app.paths.run(&id), id.clone());
        create_private_dir(folder.parent().unwrap_or(&folder))?;
        if taken.contains(&id) || app.store.read(move |view| store::is_busy(view, &wanted)).await?.is_some() {
            continue;
        }
        match std::fs::create_dir(&folder) {
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {}
            made => return made.context("make the tournament's folder").map(|()| id),
        }
    }
    Err(Error::conflict("there is no free name for a tournament"))
}

/// Fills in what depends on the checkout: the base, the checks and the frozen files.
async fn inspect_checkout(
    app: &Arc<App>,
    tournament: &mut Tournament,
    request: &Terms,
    here: PathBuf,
    env: Environment,
) -> Result<()> {
    let runner = |options: &RunnerOptions| match &options.cli {
        Some(name) => Runner::Cli(name.clone()),
        None => Runner::Command(options.agent_cmd.clone().unwrap_or_default()),
    };
    let runners: Vec<Runner> = tournament.runners.iter().map(runner).collect();
    let target = &mut tournament.target;
    target.settings.yolo = request.yolo;
    let why_no_sandbox = sandbox::choose_backend(&mut target.settings, &env, &app.paths).await?;
    let mut context = target::open_context(app, target, env)?;
    let unsandboxed = context.settle_sandbox(&mut target.settings, &runners, &why_no_sandbox)?;
    context.find_copied_files(&target.settings.copy).await?;
    target.copied_paths = context.copied_paths.clone();
    target.origin.capture(&context.git, &context.ignores).await?;
    target::choose_checks(target, &mut context).await?;
    target::require_tools(target, &context).await?;
    let base = target.origin.base.clone();
    for note in target::worktree_notes(target, &context, true).await?.into_iter().chain(unsandboxed) {
        tournament.note(note);
    }
    tournament.rounds =
        vec![Round { base_tree: context.git.tree_of(&base).await?, base, ..Round::default() }];

    let (mut updated, request) = (tournament.clone(), request.clone());
    *tournament = context
        .inspect(&context.base, move |tree| {
            freeze_evaluator(&mut updated, &request, tree, &here).map(|()| updated)
        })
        .await??;
    Ok(())
}

fn freeze_evaluator(tournament: &mut Tournament, request: &Terms, tree: &Tree, here: &Path) -> Result<()> {
    let root = tournament.target.origin.folder.clone();
    let project = Project {
        tree,
        task: &request.task,
        writes_tests: request.template.as_ref().is_some_and(|name| name.to_lowercase().starts_with("test"))
            || request.metric.as_ref().is_some_and(|metric| metric.to_lowercase().contains("cover")),
    };
    if let Some(mut evaluator) = tournament.evaluator.take() {
        let here = resolve(here);
        let folder = here.strip_prefix(&root).unwrap_or(Path::new("")).to_string_lossy();
        let command = project.as_from_the_root(&evaluator.command, &root.to_string_lossy(), &folder);
        if command != evaluator.command {
            tournament.note(format!("In each entry's checkout the evaluator runs as `{command}`."));
        }
        tournament.freeze = project.freeze(&command);
        let is_exempt = matcher(&tournament.target.settings.editable)?;
        let is_doubtful =
            |path: &&String| request.task.contains(*path) && !freeze::is_harness(path) && !is_exempt(path);
        for path in tournament.freeze.paths.clone().iter().filter(is_doubtful) {
            tournament.note(format!(
                "The task names {path}, which is frozen as part of the evaluator. If agents are to change it, start again with --editable {path}."
            ));
        }
        tournament.runners.iter_mut().for_each(|runner| runner.allow.push(command.clone()));
        evaluator.command = command;
        tournament.evaluator = Some(evaluator);
    }

    tournament.freeze.protect = anchor_patterns(&request.protect, &root);
    tournament.freeze.editable = tournament.target.settings.editable.clone();
    for glob in [tournament.freeze.protect.clone(), tournament.freeze.editable.clone()].concat() {
        let matches = matcher(std::slice::from_ref(&glob))?;
        if !tree.paths().any(matches) {
            tournament.note(format!("The pattern `{glob}` matches no file yet."));
        }
    }
    Ok(())
}
