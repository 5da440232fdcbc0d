//! Tournament requests. `id` is an id or a unique part of one, and defaults to the room's newest
//! tournament.

use super::{BoardChannel, Direction};
use crate::Environment;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The terms of a tournament, fixed when it is created.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct Terms {
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help = "What every agent attempts")]
    pub task: String,
    #[arg(long, value_name = "N", help = "How many agents compete [default: 3]")]
    pub agents: Option<usize>,
    /// A command that prints the metric.
    #[arg(long, value_name = "SHELL")]
    pub eval: Option<String>,
    #[arg(long, value_name = "NAME", help = "The metric's name, or its dotted path in JSON")]
    pub metric: Option<String>,
    #[arg(long, value_name = "lower|higher", help = "Which way is better")]
    pub direction: Option<Direction>,
    #[arg(long, help = "Let a model rank the entries; with --eval, those within 10% of the best")]
    #[serde(default)]
    pub judge: bool,
    /// optimizer, refactorer, test-writer or bug-fixer.
    #[arg(long, value_name = "NAME")]
    pub template: Option<String>,
    /// Globs that entries may not change.
    #[arg(long, value_name = "GLOB")]
    #[serde(default)]
    pub protect: Vec<String>,
    /// Globs that entries may change.
    #[arg(long, value_name = "GLOB", help = "A file of the evaluator or the checks that entries may change")]
    #[serde(default)]
    pub editable: Vec<String>,
    #[arg(long, value_name = "SHELL", help = "A command that must pass, in place of the detected checks")]
    #[serde(default)]
    pub check: Vec<String>,
    #[arg(long, value_name = "N", help = "Start each round from the last winner, while that helps")]
    pub rounds: Option<usize>,
    #[arg(long, value_name = "NAME", help = "The runner, as for `run`")]
    pub cli: Option<String>,
    #[arg(long, value_name = "ID", help = "The model. Without it, the CLI's own default applies")]
    pub model: Option<String>,
    /// Use this shell command as the agent. It gets the prompt on stdin.
    #[arg(long, value_name = "SHELL", conflicts_with = "cli")]
    #[schemars(extend("x-unlisted" = true))]
    pub agent_cmd: Option<String>,
    /// The next entry's own runner: CLI, CLI:MODEL, :MODEL or cmd:SHELL. Can be repeated.
    #[arg(long, value_name = "RUNNER")]
    #[serde(default)]
    #[schemars(extend("x-unlisted" = true))]
    pub entry: Vec<String>,
    /// The judge's own runner, written as for --entry. It implies --judge.
    #[arg(long, value_name = "RUNNER")]
    #[schemars(extend("x-unlisted" = true))]
    pub judge_with: Option<String>,
    /// Seconds per agent attempt; 0 for no limit [default: 1800].
    #[arg(long, value_name = "SECONDS")]
    #[schemars(extend("x-unlisted" = true))]
    pub timeout: Option<f64>,
    /// Seconds per evaluation; 0 for no limit [default: 900].
    #[arg(long, value_name = "SECONDS")]
    #[schemars(extend("x-unlisted" = true))]
    pub eval_timeout: Option<f64>,
    /// Repair rounds for an entry that fails the gate [default: 1].
    #[arg(long, value_name = "N")]
    #[schemars(extend("x-unlisted" = true))]
    pub retries: Option<u32>,
    /// Stop an attempt at this spend: dollars (5) or tokens (200k).
    #[arg(long, value_name = "AMOUNT")]
    #[schemars(extend("x-unlisted" = true))]
    pub budget: Option<String>,
    /// A command that agents may run besides the gate's and the evaluator. Can be repeated.
    #[arg(long, value_name = "COMMAND")]
    #[serde(default)]
    #[schemars(extend("x-unlisted" = true))]
    pub allow: Vec<String>,
    /// Let agents run any command without asking.
    #[arg(long)]
    #[serde(default)]
    #[schemars(extend("x-unlisted" = true))]
    pub yolo: bool,
    /// Check nothing. The entries are unverified.
    #[arg(long, conflicts_with = "check")]
    #[serde(default)]
    #[schemars(extend("x-unlisted" = true))]
    pub no_gate: bool,
    /// Run the detected compilers but not the tests.
    #[arg(long)]
    #[serde(default)]
    #[schemars(extend("x-unlisted" = true))]
    pub no_tests: bool,
    /// Leave out the detected linters.
    #[arg(long)]
    #[serde(default)]
    #[schemars(extend("x-unlisted" = true))]
    pub no_lint: bool,
    /// Do not install dependencies for the gate.
    #[arg(long)]
    #[serde(default)]
    #[schemars(extend("x-unlisted" = true))]
    pub no_install: bool,
    /// Refuse to merge a winner that conflicts with what changed meanwhile.
    #[arg(long)]
    #[serde(default)]
    #[schemars(extend("x-unlisted" = true))]
    pub no_auto_merge: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub confinement: crate::ops::SandboxOptions,
}

/// Create a tournament and measure its baseline.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct HubInit {
    #[command(flatten)]
    #[serde(flatten)]
    pub terms: Terms,
    #[arg(skip)]
    pub env: Option<Environment>,
}

/// Have agents compete on one task, and rank their work.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct HubRun {
    #[command(flatten)]
    #[serde(flatten)]
    pub terms: Terms,
    /// Merge the winner without asking.
    #[arg(long, short)]
    #[serde(default)]
    pub yes: bool,
    #[arg(skip)]
    pub env: Option<Environment>,
}

/// Start a tournament's agents, or new attempts.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct HubSpawn {
    #[arg(help = ID_HELP)]
    pub id: Option<String>,
    #[arg(long, value_name = "NAME", help = "Give only this entry a new attempt")]
    pub agent: Option<String>,
    #[arg(skip)]
    pub env: Option<Environment>,
}

/// Report on a tournament; by default the newest.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct HubStatus {
    pub id: Option<String>,
    /// Wait while it is busy.
    pub wait_seconds: Option<f64>,
    /// Leave out the commit graph and the frontier, which take calls to git.
    #[schemars(extend("x-unlisted" = true))]
    pub brief: bool,
}

/// Wait for the ranking; call again while `busy`.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct HubEval {
    #[arg(help = ID_HELP)]
    pub id: Option<String>,
    /// Score afresh.
    #[arg(long)]
    pub again: bool,
    #[arg(long, help = "Ask the judge, even if the tournament was created without one")]
    pub judge: bool,
    #[arg(skip)]
    pub env: Option<Environment>,
}

/// Merge the winner, or `agent`, and archive the rest.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct HubMerge {
    #[arg(help = ID_HELP)]
    pub id: Option<String>,
    #[arg(long, value_name = "NAME", help = "Merge this entry instead of the winner")]
    pub agent: Option<String>,
    #[arg(skip)]
    #[schemars(extend("x-unlisted" = true))]
    pub reviewed: Option<crate::ops::Reviewed>,
    #[arg(skip)]
    pub env: Option<Environment>,
}

/// Archive a tournament, or stop one agent. Work is kept.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct HubCancel {
    #[arg(help = ID_HELP)]
    pub id: Option<String>,
    #[arg(long, value_name = "NAME", help = "Stop only this entry; the others are scored without it")]
    pub agent: Option<String>,
    #[arg(skip)]
    pub env: Option<Environment>,
}

/// Read a tournament's board, or post to it.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct HubBoard {
    #[arg(help = ID_HELP)]
    pub id: Option<String>,
    #[arg(long, value_name = "NAME", help = "dispatch, progress or results")]
    pub channel: Option<BoardChannel>,
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help = "Post this instead of reading")]
    pub post: Option<String>,
    #[arg(long, value_name = "POST", requires = "post", help = "The id of the post that this answers")]
    pub reply_to: Option<i64>,
    /// Read only the posts after this one.
    #[arg(long, value_name = "POST")]
    #[schemars(extend("x-unlisted" = true))]
    pub since_id: Option<i64>,
}

/// List tournaments, the newest first.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct HubList {
    /// Those of every project.
    #[arg(long)]
    pub all_rooms: bool,
    /// At most this many [default: 50].
    #[arg(long, value_name = "N")]
    pub limit: Option<u32>,
}

const ID_HELP: &str = "The tournament [default: this project's newest]";
