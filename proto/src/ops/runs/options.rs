//! What a run is asked to do. The same struct is the body of `POST /v1/run` and the flags of `brainctl run`.

use super::Pipeline;
use crate::{Environment, Error, Result, word_enum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// Take a task through parallel agents to checked, landed code.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct StartRun {
    /// What to do.
    pub task: Option<String>,
    /// The agents' names. Without names or a file, a planner splits the task.
    #[arg(long, num_args = 1.., value_name = "NAME")]
    pub agents: Vec<String>,
    /// A pipeline file in JSON, YAML or TOML.
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// A pipeline, in place of a file.
    #[arg(skip)]
    pub pipeline: Option<Pipeline>,
    /// Follow up a finished run, starting only the agents that the task concerns.
    #[arg(long = "continue", value_name = "RUN")]
    #[serde(rename = "continue")]
    pub continued: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub runner: RunnerOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub limits: LimitOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub gate: GateOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub commit: CommitOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub confinement: SandboxOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub reviewing: super::ReviewOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub pull_request: super::PullRequestOptions,
    /// Run every agent in the folder itself instead of in a worktree each.
    #[arg(long)]
    pub shared: bool,
    /// Leave the result on its branch.
    #[arg(long, conflicts_with = "pr")]
    pub no_land: bool,
    /// Refuse changes outside an agent's file scope.
    #[arg(long)]
    pub strict: bool,
    /// Skip the planner: agent-1 and agent-2 both get the task.
    #[arg(long)]
    pub no_plan: bool,
    /// Show the plan, and start its agents only once you have approved or edited it.
    #[arg(long, conflicts_with_all = ["dry_run", "continued"])]
    pub approve_plan: bool,
    /// Show the plan and stop.
    #[arg(long)]
    pub dry_run: bool,
    /// Show each agent in a tmux pane: horizontal, vertical, tiled or window.
    #[arg(long)]
    pub layout: Option<Layout>,
    /// The environment of agents and checks. Without it they get the daemon's.
    #[arg(skip)]
    pub env: Option<Environment>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct RunnerOptions {
    /// The runner: claude, hermes, codex, opencode, pi, gemini, builtin, or one from config.toml.
    #[arg(long, value_name = "NAME")]
    pub cli: Option<String>,
    /// The model. Without it, the CLI's own default applies.
    #[arg(long, value_name = "ID")]
    pub model: Option<String>,
    /// Use this shell command as the agent. It gets the prompt on stdin.
    #[arg(long, value_name = "SHELL", conflicts_with = "cli")]
    pub agent_cmd: Option<String>,
    /// A command that agents may run besides the gate's. Can be repeated.
    #[arg(long, value_name = "COMMAND")]
    pub allow: Vec<String>,
    /// Let agents run any command without asking.
    #[arg(long)]
    pub yolo: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct LimitOptions {
    /// Repair rounds per gate [default: 3].
    #[arg(long, value_name = "N")]
    pub retries: Option<u32>,
    /// Seconds per agent attempt; 0 for no limit [default: 1800].
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<f64>,
    /// Pause at this spend: dollars (5, '$2.50') or tokens (200k, 2m, '50000 tokens').
    #[arg(long, value_name = "AMOUNT")]
    pub budget: Option<String>,
    /// How many agents work at once.
    #[arg(long, value_name = "N")]
    pub max_parallel: Option<usize>,
    /// Questions that each agent may ask; with 0 it assumes, and lists its assumptions [default: 3].
    #[arg(long, value_name = "N")]
    pub max_questions: Option<u32>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct GateOptions {
    /// A command that must pass, in place of the detected checks. Can be repeated.
    #[arg(long, value_name = "SHELL")]
    pub check: Vec<String>,
    /// Check nothing. The result is unverified.
    #[arg(long, conflicts_with = "check")]
    pub no_gate: bool,
    /// Run the detected compilers but not the tests.
    #[arg(long)]
    pub no_tests: bool,
    /// Leave out the detected linters.
    #[arg(long)]
    pub no_lint: bool,
    /// Do not install dependencies for the gate.
    #[arg(long)]
    pub no_install: bool,
    /// Send every conflict to an agent.
    #[arg(long)]
    #[schemars(extend("x-unlisted" = true))]
    pub no_auto_merge: bool,
    /// A check script or configuration that the task may change, as in .gitignore. Can be repeated.
    #[arg(long, value_name = "GLOB")]
    pub editable: Vec<String>,
    /// Seconds per check [default: 900].
    #[arg(long, value_name = "SECONDS")]
    pub check_timeout: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct CommitOptions {
    /// Land one ordinary commit instead of a merge of the agents' commits.
    #[arg(long)]
    pub squash: bool,
    /// What lands: a merge of the agents' commits, or a straight line with one commit for the task or for each agent [default: merge; in the queue, task].
    #[arg(long, value_name = "merge|task|agent", conflicts_with = "squash")]
    #[schemars(extend("x-unlisted" = true))]
    pub history: Option<History>,
    /// Run the project's pre-commit and commit-msg hooks on what lands.
    #[arg(long)]
    #[schemars(extend("x-unlisted" = true))]
    pub hooks: bool,
    /// Skip those hooks.
    #[arg(long, conflicts_with = "hooks")]
    #[schemars(extend("x-unlisted" = true))]
    pub no_hooks: bool,
    /// The landed commit's message [default: the agents' own, else the task].
    #[arg(long, short = 'm', value_name = "TEXT", allow_hyphen_values = true)]
    pub message: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct SandboxOptions {
    /// Sandbox every agent and command, or refuse to run.
    #[arg(long)]
    #[schemars(extend("x-unlisted" = true))]
    pub sandbox: bool,
    /// Sandbox nothing.
    #[arg(long, conflicts_with = "sandbox")]
    #[schemars(extend("x-unlisted" = true))]
    pub no_sandbox: bool,
    /// A path that sandboxed processes may write. Can be repeated.
    #[arg(long, value_name = "PATH", value_parser = from_working_folder)]
    #[schemars(extend("x-unlisted" = true))]
    pub writable: Vec<String>,
    /// A hidden path that sandboxed processes may read, such as ~/.aws. Can be repeated.
    #[arg(long, value_name = "PATH", value_parser = from_working_folder)]
    #[schemars(extend("x-unlisted" = true))]
    pub readable: Vec<String>,
    /// `none` gives each check a loopback of its own and no other network [default: host].
    #[arg(long, value_name = "host|none")]
    #[schemars(extend("x-unlisted" = true))]
    pub check_network: Option<CheckNetwork>,
    /// Where agents and checks run. [kubernetes] in brain.toml names the image [default: local].
    #[arg(long, value_name = "local|kubernetes")]
    #[schemars(extend("x-unlisted" = true))]
    pub on: Option<RunsOn>,
}

/// The daemon would take a relative path from the project's root.
fn from_working_folder(path: &str) -> std::io::Result<String> {
    if path.starts_with('~') {
        return Ok(path.to_owned());
    }
    Ok(std::path::absolute(path)?.to_string_lossy().into_owned())
}

word_enum! {
    CheckNetwork { Host = "host", None = "none" }
}

word_enum! {
    RunsOn { Local = "local", Kubernetes = "kubernetes" }
}

word_enum! {
    History { Merge = "merge", Task = "task", Agent = "agent" }
}

word_enum! {
    Layout { Headless = "headless", Horizontal = "horizontal", Vertical = "vertical", Tiled = "tiled", Window = "window" }
}

/// A cap on spend.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Budget {
    Dollars(f64),
    Tokens(u64),
}

impl std::str::FromStr for Budget {
    type Err = Error;

    fn from_str(text: &str) -> Result<Budget> {
        let refuse = |why: &str| {
            Error::invalid(format!("the budget {text:?} {why}"))
                .hint("Write dollars as 5 or '$2.50', and tokens as 200k or '50000 tokens'.")
        };
        let squeezed = text.to_lowercase().replace([' ', '_'], "");
        let (in_dollars, amount) =
            squeezed.strip_prefix('$').map_or((false, squeezed.as_str()), |rest| (true, rest));
        let (digits, unit) = amount.split_at(
            amount.find(|c: char| !c.is_ascii_digit() && c != '.' && c != ',').unwrap_or(amount.len()),
        );
        // A comma that does not set off thousands may be a decimal mark.
        let grouped = digits
            .split('.')
            .next()
            .is_some_and(|whole| whole.split(',').skip(1).all(|group| group.len() == 3));
        let number = digits
            .replace(',', "")
            .parse::<f64>()
            .ok()
            .filter(|number| grouped && *number > 0.0 && number.is_finite());
        let number = number.ok_or_else(|| refuse("is not a positive amount"))?;
        let scale =
            ["tokens", "token", "tok", "t"].iter().find_map(|word| unit.strip_suffix(word)).unwrap_or(unit);
        match (in_dollars, unit, scale) {
            (false, "", _) if number >= 1000.0 => Err(refuse("could be dollars or tokens")),
            (_, "" | "$" | "usd" | "dollar" | "dollars", _) => Ok(Budget::Dollars(number)),
            (false, _, "") => Ok(Budget::Tokens(number as u64)),
            (false, _, "k") => Ok(Budget::Tokens((number * 1e3) as u64)),
            (false, _, "m") => Ok(Budget::Tokens((number * 1e6) as u64)),
            _ => Err(refuse("has an unknown unit")),
        }
    }
}

impl std::fmt::Display for Budget {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Budget::Dollars(dollars) if *dollars < 0.1 => write!(f, "${dollars}"),
            Budget::Dollars(dollars) => write!(f, "${dollars:.2}"),
            Budget::Tokens(tokens) => write!(f, "{tokens} tokens"),
        }
    }
}

#[test]
fn a_budget_is_dollars_or_tokens_and_never_a_guess() {
    let read = |text: &str| text.parse::<Budget>().ok();
    assert_eq!(
        [read("5"), read("$2.50"), read("$1,500"), read("3 USD")],
        [5.0, 2.5, 1500.0, 3.0].map(|d| Some(Budget::Dollars(d)))
    );
    assert_eq!(
        [read("200k"), read("1.5M tokens"), read("50,000 tokens")],
        [200_000, 1_500_000, 50_000].map(|t| Some(Budget::Tokens(t)))
    );
    assert_eq!([read("50000"), read("2,50"), read("-1"), read("0"), read("5 euros"), read("")], [None; 6]);
}
