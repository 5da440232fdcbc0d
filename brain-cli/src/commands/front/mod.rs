use crate::context::Context;
use brain_proto::Result;
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub async fn run(self, _context: &Context) -> Result<ExitCode> {
        match self {}
    }
}
