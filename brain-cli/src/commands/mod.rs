//! Commands that do more than make one call.

mod answer;
mod completions;
mod daemon;
mod demo;
pub mod follow;
mod init;
mod instance;
mod memory;
mod queue;
mod runs;
mod scratch_project;
mod service;
mod setup;
mod tournaments;
mod ui;
mod watch;

use crate::context::Context;
use brain_proto::Result;
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(flatten)]
    Runs(runs::Command),
    /// Hand over a backlog: tasks start as places become free, and land in order.
    #[command(subcommand)]
    Queue(queue::Command),
    Answer(answer::Answer),
    /// Watch scripted agents build, break and repair a scratch project. It needs no key.
    Demo(demo::Demo),
    #[command(flatten)]
    Tournaments(tournaments::Command),
    /// Open the dashboard in a browser.
    Ui(ui::Ui),
    /// Follow all runs and their agents' logs in the terminal.
    #[command(after_help = watch::KEYS)]
    Watch,
    /// Write a commented brain.toml from what is detected in the project.
    Init(init::Init),
    #[command(flatten)]
    Completions(completions::Command),
    /// Start, stop, inspect or install the daemon.
    #[command(subcommand)]
    Daemon(daemon::Command),
    #[command(flatten)]
    Setup(setup::Command),
    #[command(flatten)]
    Memory(memory::Command),
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Command::Runs(command) => command.run(context).await,
            Command::Queue(command) => command.run(context).await,
            Command::Answer(command) => command.run(context).await,
            Command::Demo(command) => command.run(context).await,
            Command::Tournaments(command) => command.run(context).await,
            Command::Ui(command) => command.run(context).await.map(|()| ExitCode::SUCCESS),
            Command::Watch => watch::run(context).await.map(|()| ExitCode::SUCCESS),
            Command::Init(command) => command.run(context).await.map(|()| ExitCode::SUCCESS),
            Command::Completions(command) => command.run(context).map(|()| ExitCode::SUCCESS),
            Command::Daemon(command) => command.run(context).await,
            Command::Setup(command) => command.run(context).await,
            Command::Memory(command) => command.run(context).await,
        }
    }
}
