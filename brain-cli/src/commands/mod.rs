//! Commands that do more than make one call.

mod daemon;
mod demo;
pub mod follow;
mod front;
mod hub;
mod memory;
mod runs;
mod service;
mod setup;

use crate::context::Context;
use brain_proto::Result;
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(flatten)]
    Runs(runs::Command),
    /// Watch scripted agents build, break and repair a scratch project. It needs no key.
    Demo(demo::Demo),
    #[command(flatten)]
    Hub(hub::Command),
    #[command(flatten)]
    Front(front::Command),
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
            Command::Demo(command) => command.run(context).await,
            Command::Hub(command) => command.run(context).await,
            Command::Front(command) => command.run(context).await,
            Command::Daemon(command) => command.run(context).await,
            Command::Setup(command) => command.run(context).await,
            Command::Memory(command) => command.run(context).await,
        }
    }
}
