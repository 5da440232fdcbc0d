//! Commands that do more than make one call.

mod daemon;
mod memory;
mod service;
mod setup;

use crate::context::Context;
use brain_proto::Result;
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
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
            Command::Daemon(command) => command.run(context).await,
            Command::Setup(command) => command.run(context).await,
            Command::Memory(command) => command.run(context).await,
        }
    }
}
