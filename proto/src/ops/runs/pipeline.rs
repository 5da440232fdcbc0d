//! The pipeline file: brain-mcp's format, with a few additions.

use crate::{Result, document};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::path::Path;

/// Phases that run in order, with a gate after each.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Pipeline {
    /// The goal, and the task of each agent that has none of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    /// The model of each agent that names none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The runner of each agent that names none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cli: Option<String>,
    /// A shell command that stands in for a runner.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cmd: Option<String>,
    /// False turns the gate off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gate: Option<bool>,
    /// Commands that replace the detected checks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<String>,
    /// False leaves out the detected linters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lint: Option<bool>,
    /// False stops the gate from installing dependencies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub install: Option<bool>,
    /// False sends every conflict to an agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auto_merge: Option<bool>,
    /// Check scripts and configuration that the task may change, as gitignore patterns.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub editable: Vec<String>,
    /// True sandboxes every agent and command, and false none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<bool>,
    /// Paths that sandboxed processes may write.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub writable: Vec<String>,
    /// Hidden paths that sandboxed processes may read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub readable: Vec<String>,
    /// `none` gives each check a loopback of its own and no other network.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check_network: Option<super::CheckNetwork>,
    /// Where agents and checks run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on: Option<super::RunsOn>,
    /// Seconds per attempt of an agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<f64>,
    /// Repair rounds per gate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_gate_retries: Option<u32>,
    /// Questions that each agent may ask.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_questions: Option<u32>,
    /// True has a read-only agent review the result before it lands.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<bool>,
    /// The reviewer's runner: CLI, CLI:MODEL, :MODEL or cmd:SHELL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review_with: Option<String>,
    /// How often a review's findings go back to their authors.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review_rounds: Option<u32>,
    /// True starts the agents only once the plan is approved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approve_plan: Option<bool>,
    /// What lands: a `merge`, or one commit for the `task` or for each `agent`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<super::History>,
    /// True runs the project's `pre-commit` and `commit-msg` hooks on what lands.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hooks: Option<bool>,
    /// True pushes the result and opens a pull request, in place of landing in the checkout.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pr: Option<bool>,
    pub phases: Vec<Phase>,
    /// Short for a single phase.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub agents: Vec<PipelineAgent>,
    #[serde(flatten)]
    pub unused: Unused,
}

impl Pipeline {
    pub fn read(path: &Path) -> Result<Pipeline> {
        document::settings(path, document::parse_file(path, &document::read_named(path, "--config")?)?)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Phase {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// False runs the agents one after another, each on the work of those before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parallel: Option<bool>,
    /// What the phase is for; its agents are told.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub objective: Option<String>,
    /// A remark for the file's readers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    pub agents: Vec<PipelineAgent>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PipelineAgent {
    pub name: String,
    /// What it is to do, if not the pipeline's task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    /// Who it is to be; this goes into its prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    /// Its scope: files, folders and globs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    /// Agents whose work must pass the gate before this one starts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<String>,
    /// What must hold when it is done.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub acceptance: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cli: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cmd: Option<String>,
    /// Seconds to wait before its first attempt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delay: Option<f64>,
    #[serde(flatten)]
    pub unused: UnusedByAgent,
}

macro_rules! unused_fields {
    ($name:ident: $($field:ident),+) => {
        /// Fields that brain-mcp's files may hold. They are accepted and have no effect.
        #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        pub struct $name {
            $(#[serde(skip_serializing_if = "Option::is_none")] pub $field: Option<Value>),+
        }
    };
}
unused_fields!(Unused: name, description, cwd, mode, thinking_level, thinking_budgets);
unused_fields!(UnusedByAgent: phase, workspace, isolation, thinking_level, thinking_budgets, model_confidence, model_reasoning);
