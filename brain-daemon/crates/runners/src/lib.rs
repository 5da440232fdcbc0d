//! Starts each kind of agent, and interprets its output. An attempt is one launch of an agent's process.

mod acp;
mod allowed;
mod builtin;
pub mod choose;
mod cli;
pub mod clis;
pub mod config;
mod conversation;
mod event;
mod failure;
mod guard;
mod hook;
mod lines;
mod prices;
mod reader;
mod report;
mod restart;
mod settings;
mod shim;
mod state;
mod tally;
mod usage;

pub use choose::choose;
pub use cli::Cli;
pub use conversation::{log_entries, records_file};
pub use failure::Cause;
pub use prices::Prices;
pub use reader::{Reader, readable_line};
pub use state::cli_settings;
pub use usage::{Allowance, ModelCall, Usage};

use brain_process::Keeper;
use brain_proto::files::read_json;
use brain_proto::paths::Paths;
use brain_proto::{Context, Environment, Result, Timestamp};
use brain_sandbox::policy::{Access, Rule};
use clis::custom;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const SPENT_BEFORE: &str = "spent-before.json";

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

    /// Whether it is one of the supported CLIs or the built-in agent, whose needs Brain knows.
    pub fn is_supported(&self) -> bool {
        self.cli().is_some()
    }

    /// The folders that it keeps its state in.
    pub fn state(&self, env: &Environment) -> Vec<Rule> {
        let rules = self.cli().map(|cli| (cli.state)(env)).unwrap_or_default();
        rules.into_iter().filter(|rule| rule.access == Access::Write).collect()
    }

    fn cli(&self) -> Option<&'static Cli> {
        clis::find(self.name())
    }
}

#[derive(Debug)]
pub struct Choice {
    pub runner: Runner,
    /// The model that was requested, or a default if the runner needs one.
    pub model: Option<String>,
    /// Notes for the user, such as which CLI was picked.
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Permissions {
    pub yolo: bool,
    /// Set for a planner or a judge, which only returns an answer.
    pub read_only: bool,
    /// Whether the agent runs in Brain's sandbox.
    pub sandboxed: bool,
    /// The shell commands that the agent may run, with any extra arguments.
    pub commands: Vec<String>,
}

impl Permissions {
    pub fn runs_any_command(&self) -> bool {
        (self.yolo || self.sandboxed) && !self.read_only
    }
}

/// Describes one attempt of one agent. A daemon that adopts the attempt rebuilds the same value.
#[derive(Debug, Clone)]
pub struct AttemptSpec {
    pub runner: Runner,
    pub model: Option<String>,
    pub permissions: Permissions,
    pub paths: Paths,
    /// The run's environment, with this agent's `BRAIN_*` variables set.
    pub env: Environment,
    pub cwd: PathBuf,
    /// Where its tools keep their caches for that folder.
    pub cache: PathBuf,
    /// Whether other agents edit the same folder.
    pub shared_folder: bool,
    /// The prompt, already written. It is in the keeper's folder, where the runner may add files for
    /// this attempt.
    pub prompt_file: PathBuf,
    pub keeper: Keeper,
    /// An existing folder that all of this agent's attempts share.
    pub agent_folder: PathBuf,
    /// Other folders that the prompt points to, which the agent must be able to read.
    pub readable: Vec<PathBuf>,
    /// The conversation to resume.
    pub conversation: Option<String>,
    /// That conversation's usage in earlier attempts, for CLIs that report running totals.
    pub spent_before: Usage,
    pub allowance: Allowance,
    /// The folder of Brain's programs, if the agent runs on another machine.
    pub programs: Option<PathBuf>,
}

impl AttemptSpec {
    /// The path of one of Brain's programs, where the agent runs.
    fn program(&self, name: &str) -> Result<String> {
        let path = match &self.programs {
            Some(folder) => folder.join(name),
            None => brain_proto::launch::sibling(name)?,
        };
        Ok(path_text(&path))
    }

    /// A CLI's records from before this belong to earlier attempts.
    fn began(&self) -> Timestamp {
        let written = self.prompt_file.metadata().and_then(|file| file.modified()).ok();
        let since_epoch = written.and_then(|at| at.duration_since(std::time::UNIX_EPOCH).ok());
        Timestamp(since_epoch.unwrap_or_default().as_millis() as i64)
    }

    /// The prompt's rules, if it has any.
    pub fn rules_file(&self) -> PathBuf {
        self.keeper.folder.join("rules.md")
    }

    fn prices(&self) -> Prices {
        Prices::in_force(&self.paths, self.model.as_deref())
    }

    /// Writes a file in this attempt's folder and returns its path.
    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<String> {
        let path = self.keeper.folder.join(name);
        std::fs::write(&path, contents).context(format!("write {}", path.display()))?;
        Ok(path_text(&path))
    }

    /// Saves the CLI's own usage count from before this attempt. Unlike `spent_before`, it stays exact
    /// if a conversation is lost.
    fn record_spent_before(&self, usage: Usage) -> Result<()> {
        if self.keeper.has_begun() {
            Ok(())
        } else {
            self.write(SPENT_BEFORE, serde_json::to_vec(&usage)?).map(drop)
        }
    }

    fn recorded_spent_before(&self) -> Option<Usage> {
        read_json(&self.keeper.folder.join(SPENT_BEFORE)).ok()
    }
}

fn path_text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

#[derive(Debug)]
pub struct Launch {
    pub argv: Vec<String>,
    pub stdin: Option<PathBuf>,
    pub env: Environment,
    /// What it writes in the agent's folder. The rest of that folder is the daemon's.
    pub writable: Vec<PathBuf>,
}

impl Launch {
    /// A program with the prompt on stdin.
    fn new(attempt: &AttemptSpec, argv: &[&str]) -> Launch {
        let argv = argv.iter().map(|word| (*word).to_owned()).collect();
        Launch {
            argv,
            stdin: Some(attempt.prompt_file.clone()),
            env: attempt.env.clone(),
            writable: Vec::new(),
        }
    }

    /// Launches one of `brained`'s helper subcommands, passing `spec` in a JSON file.
    fn helper(attempt: &AttemptSpec, name: &str, spec: &impl Serialize) -> Result<Launch> {
        let spec = attempt.write(&format!("{name}.json"), serde_json::to_vec(spec)?)?;
        Ok(Launch::new(attempt, &[&attempt.program("brained")?, name, &spec]))
    }

    fn push(&mut self, words: &[&str]) {
        self.argv.extend(words.iter().map(|word| (*word).to_owned()));
    }

    fn option(&mut self, flag: &str, value: &Option<String>) {
        if let Some(value) = value {
            self.push(&[flag, value]);
        }
    }
}

/// Builds the command line for an attempt. It may write files, but never writes a key to them.
pub fn launch(attempt: &AttemptSpec) -> Result<Launch> {
    let name = match &attempt.runner {
        Runner::Command(command) => return custom::shell(attempt, command),
        Runner::Cli(name) => name,
    };
    restart::save_task(attempt)?;
    let settings = config::of(&attempt.paths, name)?;
    match attempt.runner.cli() {
        Some(cli) => {
            restart::with_fallback(attempt, cli.lost_conversation, |attempt| (cli.launch)(attempt, &settings))
        }
        None => custom::launch(attempt, &settings),
    }
}

/// What an attempt's output has shown so far.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Progress {
    pub conversation: Option<String>,
    /// The usage of this attempt only.
    pub usage: Usage,
    /// The agent's latest action, in one line.
    pub note: Option<String>,
    /// The files that the agent edited, with paths as its events give them.
    pub edited: Vec<PathBuf>,
    /// The agent's final answer, truncated if it is long.
    pub answer: String,
    /// The CLI has lost the network, and would wait for it until the attempt timed out.
    pub is_stalled: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    Finished,
    /// The agent exited normally, but its edits were denied. The text says which, and how to allow them.
    Refused(String),
    /// It could not go on, for a cause that Brain knows.
    Blocked {
        cause: Cause,
        /// The CLI's or the provider's words.
        message: String,
        /// What the user can do about it, as a sentence.
        hint: Option<String>,
        until: Option<Timestamp>,
    },
    Crashed(String),
}

/// The hidden subcommands of `brained` that runners use. `spec` is a JSON file with the arguments.
#[derive(clap::Subcommand)]
pub enum Helper {
    /// Answer an agent CLI's hook.
    #[command(hide = true)]
    Hook { spec: PathBuf },
    /// Resume a conversation, or begin a new one if the CLI has lost it.
    #[command(hide = true)]
    Resume { spec: PathBuf },
    /// Drive one turn of an ACP agent.
    #[command(hide = true)]
    Acp { spec: PathBuf },
    /// Run the built-in agent.
    #[command(hide = true)]
    Agent { spec: PathBuf },
}

impl Helper {
    pub async fn run(self) -> Result<ExitCode> {
        match self {
            Helper::Hook { spec } => hook::answer(read_spec(&spec)?).await,
            Helper::Acp { spec } => acp::run(read_spec(&spec)?).await,
            Helper::Agent { spec } => builtin::run(read_spec(&spec)?).await,
            Helper::Resume { spec } => restart::resume(read_spec(&spec)?),
        }
    }
}

fn read_spec<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    read_json(path).context(format_args!("read {}", path.display()))
}
