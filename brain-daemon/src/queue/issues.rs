//! `queue add --issue` and `--label`.

use super::add::{NewTask, Source};
use super::{refuse_agent, store};
use crate::app::App;
use crate::config::project;
use crate::config::run_options::RunSettings;
use crate::forge::Remote;
use crate::handler::Caller;
use crate::pull_requests::issues::{IssueTask, Tracker};
use crate::runs::create;
use crate::workspace;
use brain_proto::ops::StartRun;
use brain_proto::{Environment, Result};

/// A task for each issue of these numbers or with this label. `request` has their flags.
pub async fn tasks(
    app: &App,
    caller: &Caller,
    env: &Environment,
    mut request: StartRun,
    (numbers, label): (&[u64], Option<&str>),
    notes: &mut Vec<String>,
) -> Result<Vec<NewTask>> {
    refuse_agent(caller)?;
    let checkout = workspace::find_checkout(app, &create::folder_of(caller), env).await?;
    let settings = RunSettings::resolve(project::read(&checkout.folder, &app.paths)?, &checkout.folder)?;
    let remote = Remote::find(app, &checkout, &settings.forge, env).await?;
    let room = caller.room.clone();
    let taken = app.store.read(move |view| store::sources(view, &room)).await?.into_keys().collect();
    let mut tracker = Tracker::new(&remote, &taken);
    let found = tracker.tasks(numbers, label).await?;
    notes.append(&mut tracker.notes);

    request.pull_request.pr = !request.pull_request.no_pr;
    let task = |IssueTask { key, issue, task }| NewTask {
        request: StartRun { task: Some(task), ..request.clone() },
        // A command that runs every hour would spend tokens on a failing issue for ever.
        source: Some(Source { key, is_retried: false }),
        issue: Some(issue),
        ..NewTask::default()
    };
    Ok(found.into_iter().map(task).collect())
}
