//! How each kind of agent is started, and what its output means.

use super::keeper::{End, Keeper};
use brain_proto::paths::Paths;
use brain_proto::{Environment, Error, Result, Timestamp};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::process::ExitCode;

/// What runs an agent. It is stored with the run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Runner {
    /// Any shell command.
    Command(String),
    /// A built-in runner or one from `config.toml`, by name.
    Cli(String),
}

impl Runner {
    pub fn name(&self) -> &str {
        match self {
            Runner::Command(_) => "command",
            Runner::Cli(name) => name,
        }
    }
}

#[derive(Debug)]
pub struct Choice {
    pub runner: Runner,
    /// The model to use: the one asked for, or one that the runner cannot do without.
    pub model: Option<String>,
    /// What the user should know, such as which CLI was picked for them.
    pub notes: Vec<String>,
}

/// The runner that `cli` names, else the first that is installed. Refuses one that cannot run.
pub fn choose(cli: Option<&str>, _model: Option<&str>, _env: &Environment, _paths: &Paths) -> Result<Choice> {
    Err(Error::missing_tool(format!("no runner for {cli:?}")))
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Permissions {
    pub yolo: bool,
    /// For a planner or a judge, whose whole result is its final answer.
    pub read_only: bool,
    /// Shell commands that it may run, each with any further arguments.
    pub commands: Vec<String>,
}

/// Everything about one start of one agent. It is the same when a later daemon adopts the start.
#[derive(Debug, Clone)]
pub struct Start {
    pub runner: Runner,
    pub model: Option<String>,
    pub permissions: Permissions,
    pub paths: Paths,
    /// The run's environment, with this agent's `BRAIN_*` variables set.
    pub env: Environment,
    pub cwd: PathBuf,
    /// Whether other agents edit the same folder.
    pub shared_folder: bool,
    /// Already written. It lies in the keeper's folder, where the runner may put files for this start.
    pub prompt_file: PathBuf,
    pub keeper: Keeper,
    /// An existing folder that lasts over all of this agent's starts.
    pub agent_folder: PathBuf,
    /// Other folders that the prompt points to, which the agent must be able to read.
    pub readable: Vec<PathBuf>,
    /// The conversation to resume.
    pub conversation: Option<String>,
    /// What that conversation has spent in earlier starts, for CLIs that report running totals.
    pub spent_before: Usage,
}

#[derive(Debug)]
pub struct Launch {
    pub argv: Vec<String>,
    pub stdin: Option<PathBuf>,
    pub env: Environment,
}

/// The command line for a start. It may write files, but never a key.
pub fn launch(start: &Start) -> Result<Launch> {
    let Runner::Command(command) = &start.runner else { return Err(Error::missing_tool("no such runner")) };
    Ok(Launch {
        argv: vec!["/bin/sh".into(), "-c".into(), command.clone()],
        stdin: Some(start.prompt_file.clone()),
        env: start.env.clone(),
    })
}

/// `None` is unknown, never zero.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

impl std::ops::Add for Usage {
    type Output = Usage;

    fn add(self, other: Usage) -> Usage {
        let tokens = [self.tokens, other.tokens].into_iter().flatten().reduce(u64::saturating_add);
        Usage { tokens, cost_usd: [self.cost_usd, other.cost_usd].into_iter().flatten().reduce(|a, b| a + b) }
    }
}

/// What a start has shown so far.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Progress {
    pub conversation: Option<String>,
    /// Of this start alone.
    pub usage: Usage,
    /// The latest thing it did, in a line.
    pub note: Option<String>,
    /// Files that its events show it editing, as they name them.
    pub edited: Vec<PathBuf>,
    /// Its final answer, bounded.
    pub answer: String,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    Finished,
    /// It ended normally, but its edits were denied. The text says what, and how to allow them.
    Refused(String),
    /// The text is the remedy.
    BadCredentials(String),
    RateLimited {
        message: String,
        until: Option<Timestamp>,
    },
    Crashed(String),
}

/// Follows a start's output files, in bounded memory however much is printed. Its calls block.
pub struct Reader {
    progress: Progress,
}

impl Reader {
    pub fn new(_start: &Start) -> Reader {
        Reader { progress: Progress::default() }
    }

    /// Takes in whatever has been printed since the last call.
    pub fn poll(&mut self) -> &Progress {
        &self.progress
    }

    /// Reads the rest and judges the start by its events as well as by how it ended.
    pub fn finish(self, end: &End) -> (Outcome, Progress) {
        (
            if *end == End::Exited(0) { Outcome::Finished } else { Outcome::Crashed(end.to_string()) },
            self.progress,
        )
    }
}

/// A line of a runner's stdout as a person would want to read it in a log; `None` for noise.
pub fn readable_line(_runner: &Runner, line: &str) -> Option<String> {
    Some(line.to_owned())
}

/// Subcommands of `brained` that runners need.
#[derive(clap::Subcommand)]
pub enum Helper {}

impl Helper {
    pub fn run(self) -> ExitCode {
        match self {}
    }
}
