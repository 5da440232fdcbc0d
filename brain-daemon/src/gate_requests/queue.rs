//! The gate on a caller's own folder, as it is. One runs at a time in a folder, and requests that
//! arrive meanwhile share the one run after it.

use super::reply;
use crate::app::App;
use crate::config::project;
use crate::gate::{CheckRunner, GateResult, Rules};
use crate::handler::{Caller, Kind};
use crate::runs;
use crate::runs::create;
use crate::runs::effects::prepare::works_in_place;
use crate::runs::state::RunSettings;
use crate::runs::target;
use crate::workspace;
use crate::workspace::{RunContext, environment};
use brain_proto::Seconds;
use brain_proto::ops::Gated;
use brain_proto::{Environment, Result, text};
use brain_support::{files, lock};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Instant;

/// What the names of these gates' folders start with.
pub const FOLDER_PREFIX: &str = "gate-";

#[derive(Clone)]
pub struct Request {
    pub caller: Caller,
    pub env: Option<Environment>,
    pub notifies: bool,
}

/// A gate's result, and whether the owners of its errors have been notified.
type Checked = (GateResult, std::sync::atomic::AtomicBool);

#[derive(Default)]
struct Queue {
    running: Arc<tokio::sync::Mutex<()>>,
    next: Option<Shared<BoxFuture<'static, Result<Arc<Checked>>>>>,
}

#[derive(Default)]
pub struct Queues(Mutex<HashMap<PathBuf, Queue>>);

pub async fn gate(app: Arc<App>, request: Request) -> Result<Gated> {
    let (began, folder) = (Instant::now(), folder_to_check(&app, &request.caller).await?);
    let checked = match folder.is_absolute() && folder.is_dir() {
        true => join_queue(&app, folder, &request).await?,
        // A room need not exist on disk; then there are only contracts to check.
        false => Arc::default(),
    };
    let gated = app.store.write(move |tx| {
        let notifies = request.notifies && !checked.1.swap(true, std::sync::atomic::Ordering::Relaxed);
        reply::build(tx, &request.caller, &checked.0, notifies)
    });
    Ok(Gated { duration_ms: began.elapsed().as_millis() as u64, ..gated.await? })
}

/// An agent that Brain started gets its own folder, wherever it says that it is: the daemon must not
/// run git in a repository of that agent's choosing.
async fn folder_to_check(app: &Arc<App>, caller: &Caller) -> Result<PathBuf> {
    if caller.kind != Kind::Spawned {
        let folder = create::folder_of(caller);
        let tree = if folder.is_absolute() { brain_proto::room::locate(&folder).tree } else { None };
        return Ok(tree.unwrap_or(folder));
    }
    let run = runs::load(app, &caller.run).await?;
    let member = &run.members[run.member_named(&caller.name)?];
    if works_in_place(&run, member) {
        return Ok(run.origin.folder.clone());
    }
    Ok(runs::live_context(app, &run).await?.worktree(&member.key).path().to_owned())
}

fn join_queue(
    app: &Arc<App>,
    folder: PathBuf,
    request: &Request,
) -> Shared<BoxFuture<'static, Result<Arc<Checked>>>> {
    let queues = &app.gate_queues;
    let mut all = lock(&queues.0);
    let queue = all.entry(folder.clone()).or_default();
    let (app, request, running) = (app.clone(), request.clone(), queue.running.clone());
    let check = async move {
        let _turn = running.lock().await;
        // From here on the folder is being read, so a later request needs a later run.
        lock(&app.gate_queues.0).entry(folder.clone()).or_default().next = None;
        check(&app, folder, request).await.map(|gate_result| Arc::new((gate_result, false.into())))
    };
    queue.next.get_or_insert_with(|| check.boxed().shared()).clone()
}

async fn check(app: &Arc<App>, folder: PathBuf, request: Request) -> Result<GateResult> {
    let run = if request.caller.kind == Kind::Spawned {
        Some(runs::load(app, &request.caller.run).await?)
    } else {
        None
    };
    let env = match &run {
        Some(run) => runs::live_context(app, run).await?.env,
        None => environment::of_client(request.env).await,
    };
    let id = format!("{FOLDER_PREFIX}{}", text::fingerprint(folder.as_os_str().as_encoded_bytes()));
    let origin = match &run {
        Some(run) => run.origin.clone(),
        None => workspace::find_checkout(app, &folder, &env).await?,
    };
    let mut context = RunContext::new(app, &origin, env, &id, &id)?;
    if run.is_some() && folder != origin.folder {
        context.take_worktree_as_checkout(&folder).await?;
    }
    context.find_copied_files(&[]).await?;
    let (rules, timeout) = match &run {
        Some(run) => {
            context.base = run.origin.base.clone();
            // The agent has installed what it needs in its own folder.
            context.install = false;
            context.use_sandbox(&run.settings);
            (target::rules(&run.target(), &run.task), run.settings.check_timeout)
        }
        None => project_rules(&mut context, request.caller.kind).await?,
    };
    let commit = context
        .git
        .commit(&context.git.snapshot(&context.ignores).await?, &[], "Brain", "The folder at a gate")
        .await?;
    let mut check_runner = CheckRunner::open(&context, 0, timeout).await?;
    files::remove(&context.folder.join("checks"))?;
    check_runner.check_in_place(&commit);
    let gate_result = check_runner.evaluate(&commit, &rules).await;
    // The cache of a user's checkout stays warm for its next gate; a run's worktree will not last.
    if run.is_some() {
        CheckRunner::clean_up(&context).await?;
        files::remove(&context.trees)?;
    }
    gate_result
}

/// No error is excused as old here, since the agents may have committed it themselves.
async fn project_rules(context: &mut RunContext, caller: Kind) -> Result<(Rules, Seconds)> {
    let (root, paths) = (&context.git.folder, &context.app.paths);
    // An agent is held to the committed settings, so that it cannot weaken its own gate.
    let committed =
        if caller == Kind::Person { None } else { context.git.file("HEAD", project::FILE).await? };
    let project = match committed {
        Some(committed) => project::from_text(root, Some(&committed), paths)?,
        None => project::read(root, paths)?,
    };
    let mut settings = RunSettings::resolve(project, root)?;
    // The folder is the caller's own, and is checked in place.
    settings.shared = true;
    settings.on = brain_proto::ops::RunsOn::Local;
    workspace::sandbox::choose_backend(&mut settings, &context.env, &context.app.paths).await?;
    context.use_sandbox(&settings);
    let rules = Rules {
        detect: settings.detect,
        checks: settings.named_checks(),
        tests: settings.tests,
        lint: settings.lint,
        ..Rules::default()
    };
    Ok((rules, settings.check_timeout))
}
