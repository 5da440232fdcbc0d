//! Runs. `create` validates a request and stores the run. One `driver` per live run then asks the pure
//! rules in `state` what to do next, and performs it with the code in `effects`.

pub mod adopt;
mod completion;
pub mod control;
pub mod create;
pub(crate) mod driver;
mod early_warning;
pub mod effects;
pub mod followed_up;
mod ignore_list;
mod logs;
mod mail;
pub mod notify;
pub mod own_changes;
pub mod plan_file;
mod progress;
pub mod pull_request;
mod questions;
mod reconfigure;
pub mod report;
pub mod reviewed;
pub mod runner_choice;
mod shared_edits;
mod spawning;
pub(crate) mod spending;
pub mod state;
pub mod store;
pub mod summary_note;
pub mod target;
mod tmux;
pub mod unsaved_work;
mod user_settings;

use crate::app::App;
use crate::workspace::{RunContext, environment};
use brain_process::Keeper;
use brain_proto::Room;
use brain_proto::RunId;
use brain_proto::{Environment, Result};
use state::{Run, RunAgent};
use std::path::PathBuf;
use std::sync::Arc;

pub async fn load(app: &App, id: &RunId) -> Result<Run> {
    let id = id.to_owned();
    app.store.read(move |view| store::load(view, &id)).await
}

/// Finds the run that a user means by `given`.
pub async fn find(app: &App, room: &Room, given: &str) -> Result<Run> {
    let (room, given) = (room.to_owned(), given.to_owned());
    app.store.read(move |view| store::find(view, &room, &given)).await
}

/// Like [`find`], for a command that acts on a run's work, so that `last` skips finished dry runs.
pub async fn find_work(app: &App, room: &Room, given: &str) -> Result<Run> {
    let (room, given) = (room.to_owned(), given.to_owned());
    app.store.read(move |view| store::find_work(view, &room, &given)).await
}

pub fn context_of(app: &Arc<App>, run: &Run, env: Environment) -> Result<RunContext> {
    target::open_context(app, &run.target(), env)
}

/// A context separate from the driver's, with the run's saved environment.
pub async fn live_context(app: &Arc<App>, run: &Run) -> Result<RunContext> {
    context_of(app, run, environment::of_client(environment::kept(&app.paths.run(&run.id))).await)
}

/// The keeper folder of one of an agent's attempts, counted from 1.
pub fn keeper_of(app: &App, run: &Run, member: &RunAgent, attempt: usize) -> Keeper {
    Keeper::at(app.paths.run(&run.id).join("agents").join(&member.key).join(attempt.to_string()))
}

/// The folder in which an agent's runner stores its conversation.
fn conversation_folder(app: &App, run: &Run, member: &RunAgent) -> PathBuf {
    app.paths.run(&run.root_run_id).join("conversations").join(&member.key)
}
