//! Looking at the fleet, starting a project off, and what an installer needs.

mod init;
mod manual;
mod ui;
mod watch;

use crate::context::Context;
use brain_proto::Result;
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Open the dashboard in a browser.
    Ui(ui::Ui),
    /// Follow every run in the terminal, down to an agent's log.
    #[command(after_help = watch::KEYS)]
    Watch,
    /// Write a commented brain.toml from what is detected in the project.
    Init(init::Init),
    #[command(flatten)]
    Manual(manual::Command),
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Command::Ui(command) => command.run(context).await,
            Command::Watch => watch::run(context).await,
            Command::Init(command) => command.run(context).await,
            Command::Manual(command) => command.run(context),
        }
        .map(|()| ExitCode::SUCCESS)
    }
}
