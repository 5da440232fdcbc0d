//! `queue add`. Either all of a request's tasks are queued, or none.

use super::{backlog, issues, refuse_agent, store};
use crate::app::App;
use crate::config::flags::RunRequest;
use crate::config::project;
use crate::config::run_options::RunOptions;
use crate::handler::{Caller, Task};
use crate::runs::state::pull_request::LinkedIssue;
use crate::runs::state::queued::{Queued, QueuedRequest};
use crate::runs::state::{Goal, Run, RunStage, members};
use crate::runs::{self, create};
use crate::store::{Tx, View};
use crate::workspace::{self, environment};
use brain_git::SourceCheckout;
use brain_proto::ops::{AddedTask, QueueAdd, QueueAdded, StartRun};
use brain_proto::{Code, Context, Environment, Error, Result, Room, RunId, Timestamp, document, text};
use brain_support::{blocking, files};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

pub const MAX_TASKS: usize = 2000;
/// Tasks with the same runner and agents fail alike, so only this many kinds are tried beforehand.
const MAX_REHEARSALS: usize = 8;

#[derive(Default)]
pub struct NewTask {
    pub request: StartRun,
    /// Runs that exist already, as the user named them.
    pub after: Vec<String>,
    /// The places of earlier tasks in the same list.
    pub after_places: Vec<usize>,
    pub max_in_progress: Option<usize>,
    pub source: Option<Source>,
    pub issue: Option<LinkedIssue>,
}

/// Where a task came from. It is skipped if an earlier request queued a task with the same key.
pub struct Source {
    pub key: String,
    /// Whether it is queued again all the same if that task has failed, was cancelled, or was removed
    /// before it was done.
    pub is_retried: bool,
}

impl Task for QueueAdd {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<QueueAdded> {
        let QueueAdd { mut request, after, file, file_text, issue, label, max_in_progress } = self;
        let env = environment::of_client(request.env.take()).await;
        let mut notes = Vec::new();
        let mut tasks = match file {
            _ if !issue.is_empty() || label.is_some() => {
                if request.task.is_some() || file.is_some() {
                    return Err(Error::invalid("--issue and --label cannot be given with a task or --file")
                        .hint("Add them one after the other."));
                }
                issues::tasks(app, &caller, &env, request, (&issue, label.as_deref()), &mut notes).await?
            }
            Some(_) if request.task.is_some() => {
                return Err(Error::invalid("a task and --file cannot be given together")
                    .hint("Add them one after the other."));
            }
            Some(file) => {
                let path = caller.path(&file)?;
                let read = move || {
                    let text = file_text.map_or_else(|| document::read_named(&path, "--file"), Ok)?;
                    backlog::read(&path, &text, &request)
                };
                blocking(read).await?
            }
            None => vec![NewTask { request, ..NewTask::default() }],
        };
        for task in &mut tasks {
            task.after.extend(after.iter().cloned());
            task.max_in_progress = max_in_progress;
        }
        let added = add(app, &caller, tasks, env).await?;
        Ok(QueueAdded { notes: [notes, added.notes].concat(), ..added })
    }
}

/// This finishes even if the caller disconnects.
pub async fn add(
    app: &Arc<App>,
    caller: &Caller,
    tasks: Vec<NewTask>,
    env: Environment,
) -> Result<QueueAdded> {
    refuse_agent(caller)?;
    let (app, caller) = (app.clone(), caller.clone());
    let added = tokio::spawn(async move {
        let ids = new_ids(&app, tasks.len());
        let added = store_all(&app, &caller, &ids, tasks, &env).await;
        let kept: HashSet<&str> =
            added.iter().flat_map(|added| &added.tasks).map(|task| task.id.as_str()).collect();
        ids.iter()
            .filter(|id| !kept.contains(id.as_str()))
            .for_each(|id| drop(files::remove(&app.paths.run(id))));
        added
    });
    added.await.context("add to the queue")?
}

fn new_ids(app: &App, count: usize) -> Vec<RunId> {
    let mut ids = BTreeSet::new();
    while ids.len() < count {
        ids.extend(Some(RunId::from(workspace::new_id())).filter(|id| !app.paths.run(id).exists()));
    }
    ids.into_iter().collect()
}

async fn store_all(
    app: &Arc<App>,
    caller: &Caller,
    ids: &[RunId],
    tasks: Vec<NewTask>,
    env: &Environment,
) -> Result<QueueAdded> {
    app.check_settings().await?;
    let (origin, mut notes) = branch_of(app, caller, env).await?;
    let from_files = project::read(&origin.folder, &app.paths)?;
    let (count, now) = (tasks.len(), Timestamp::now());
    let (mut prepared, mut rehearsed) = (Vec::new(), HashSet::new());
    for (place, NewTask { request, after, after_places, max_in_progress, source, issue }) in
        tasks.into_iter().enumerate()
    {
        let title = text::headline(request.task.as_deref().unwrap_or_default(), 60);
        let in_task = |error: Error| match count {
            1 => error,
            _ => Error { message: format!("task {} ({title}): {}", place + 1, error.message), ..error },
        };
        let mut run = Run {
            id: ids[place].clone(),
            root_run_id: ids[place].clone(),
            room: caller.room.clone(),
            origin: origin.clone(),
            start: origin.base.clone(),
            head: origin.base.clone(),
            stage: RunStage::Queued,
            issue,
            // They must differ, so that `last` is the last of the list.
            started_at: now.plus_seconds((place + 1) as f64 / 1000.0 - count as f64 / 1000.0),
            ..Run::default()
        };
        let mut request = RunRequest::from(request);
        request.flags.max_in_progress = max_in_progress;
        describe(&mut run, caller, request, &from_files).map_err(in_task)?;
        for given in after {
            let parent = find_parent(app, &caller.room, &given).await.map_err(in_task)?;
            run.queued.get_or_insert_default().after.push(parent);
        }
        let kind = serde_json::json!([
            run.settings.cli,
            run.settings.review_with,
            run.settings.pr,
            run.queued.as_ref().map(|it| &it.request.agents)
        ]);
        if rehearsed.len() < MAX_REHEARSALS && rehearsed.insert(kind.to_string()) {
            create::queued::rehearse(app, &run, env.clone()).await.map_err(in_task)?;
        }
        prepared.push((run, after_places, source));
    }
    let (paths, folders, kept) = (app.paths.clone(), ids.to_vec(), env.clone());
    blocking(move || folders.iter().try_for_each(|id| environment::keep(&paths.run(id), &kept))).await?;
    let room = caller.room.clone();
    let mut added = app.store.write(move |tx| insert(tx, &room, prepared)).await?;
    notes.append(&mut added.notes);
    Ok(QueueAdded { notes, ..added })
}

/// The checkout with its branch's tip as the base, and notes about it.
async fn branch_of(app: &App, caller: &Caller, env: &Environment) -> Result<(SourceCheckout, Vec<String>)> {
    let mut origin = workspace::find_checkout(app, &create::folder_of(caller), env).await?;
    let git = origin.git(env)?;
    let (branch, tip) = tokio::try_join!(git.branch(), git.resolve("HEAD"))?;
    let (Some(_), Some(tip), None) = (&branch, tip, &origin.external_git_dir) else {
        return Err(Error::invalid("queued tasks land as commits, so they need a git branch that has one")
            .hint("Commit your files, or check out a branch. `brainctl run` works without."));
    };
    origin.branch = branch;
    origin.base = tip;
    let is_dirty = !git.run(["status", "--porcelain"]).await?.is_empty();
    let note = "Tasks start from the branch's commits, and do not see your uncommitted changes.";
    Ok((origin, is_dirty.then(|| note.to_owned()).into_iter().collect()))
}

fn describe(run: &mut Run, caller: &Caller, mut request: RunRequest, from_files: &RunOptions) -> Result<()> {
    let refused = [
        ("--shared", request.flags.shared.is_some(), "tasks that work at the same time need worktrees"),
        ("--dry-run", request.dry_run, "there would be nothing to land"),
        (
            "--continue",
            request.continued.is_some(),
            "each task has agents of its own; --after waits for a run",
        ),
    ];
    if let Some((flag, _, why)) = refused.into_iter().find(|(_, is_given, _)| *is_given) {
        return Err(Error::invalid(format!("a queued task cannot have {flag}, since {why}"))
            .hint(format!("Use `brainctl run` for {flag}.")));
    }
    let pipeline = create::read_pipeline(caller, &request)?;
    members::check_count(&pipeline, &request.agents)?;
    run.task = request.task.or(pipeline.task.clone()).unwrap_or_default();
    if run.task.trim().is_empty() && members::phases(&pipeline).is_empty() {
        return Err(Error::invalid("there is no task")
            .hint("Give one, or a file: brainctl queue add \"what to do\"."));
    }
    if request.config.is_some() {
        // The planner never extends a pipeline from a file.
        request.flags.plan = Some(false);
    }
    run.goal = if request.no_land { Goal::Keep } else { Goal::Land };
    let given = request.flags.over(pipeline.clone().into());
    let request =
        QueuedRequest { agents: request.agents, pipeline: Some(pipeline), ..QueuedRequest::default() };
    run.queued = Some(Queued { request, ..Queued::default() });
    create::queued::configure(run, given, from_files.clone())
}

async fn find_parent(app: &App, room: &Room, given: &str) -> Result<RunId> {
    let run = runs::find_work(app, room, given).await?;
    if run.room != *room || run.tournament.is_some() || !matches!(run.goal, Goal::Land | Goal::Keep) {
        return Err(Error::invalid(format!(
            "run {} never lands in this project, so no task can come after it",
            run.id
        ))
        .hint("`brainctl queue list` shows the tasks' ids."));
    }
    Ok(run.id)
}

fn insert(tx: &mut Tx, room: &Room, prepared: Vec<(Run, Vec<usize>, Option<Source>)>) -> Result<QueueAdded> {
    let queue = store::tasks(tx, room)?;
    store::unlist_long_landed(tx, &queue)?;
    let last = queue
        .tasks
        .iter()
        .chain(&queue.outside)
        .filter_map(|task| task.run.queued.as_ref())
        .map(|queued| queued.position)
        .max();
    // Later than any task that has left the list too, since `resume` can bring that back.
    let first = last.unwrap_or(0).max(tx.now.0) + 1;
    let (sources, mut tasks, mut successors) = (store::sources(tx, room)?, Vec::new(), HashMap::new());
    for (run, _, source) in &prepared {
        let earlier = match source.as_ref().and_then(|source| Some((source, sources.get(&source.key)?))) {
            Some((source, (id, is_listed))) if source.is_retried && is_given_up(tx, id, *is_listed) => {
                successors.insert(id.clone(), run.id.clone());
                None
            }
            known => known.map(|(_, (id, _))| id.clone()),
        };
        let id = earlier.as_ref().unwrap_or(&run.id).to_string();
        tasks.push(AddedTask { id, task: run.title(), is_new: earlier.is_none() });
    }
    store::replace(tx, room, &successors)?;
    let open = queue.tasks.iter().filter(|task| !task.run.has_ended()).count();
    if open + tasks.iter().filter(|task| task.is_new).count() > MAX_TASKS {
        return Err(Error::new(
            Code::TooLarge,
            format!("a queue holds at most {MAX_TASKS} tasks that have not ended"),
        )
        .hint("Add the rest later."));
    }
    for (place, (mut run, after_places, source)) in
        prepared.into_iter().enumerate().filter(|(place, _)| tasks[*place].is_new)
    {
        let queued = run.queued.get_or_insert_default();
        queued.position = first + place as i64;
        queued.after.extend(after_places.iter().map(|earlier| RunId::from(tasks[*earlier].id.as_str())));
        queued.after.sort();
        queued.after.dedup();
        store::insert(tx, &run, source.as_ref().map(|source| source.key.as_str()))?;
    }
    let notes =
        queue.stop().map(|why| format!("No task starts until `brainctl queue resume`, because {why}."));
    let id = tasks.iter().find(|task| task.is_new).or(tasks.first()).map(|task| task.id.clone());
    Ok(QueueAdded { id, tasks, notes: notes.into_iter().collect() })
}

fn is_given_up(view: &View, id: &RunId, is_listed: bool) -> bool {
    store::task(view, id).is_ok_and(|task| {
        let (state, run) = (task.state(), task.latest());
        // One that is done leaves the list by itself, so its absence is no wish to have it done again.
        state.has_failed() || (!is_listed && !state.is_done() && run.has_ended() && !run.has_landed_whole())
    })
}
