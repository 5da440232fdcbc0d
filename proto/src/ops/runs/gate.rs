//! The gate as a tool, for any agent.

use crate::Environment;
use crate::ops::Mismatch;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Run the project's compilers and tests on your tree, check contracts, and message each error's owner.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Gate {
    pub notify: Option<bool>,
    /// Message nobody.
    pub dry_run: bool,
    /// From a reply with status `running`, to wait on.
    pub handle: Option<String>,
    pub env: Option<Environment>,
}

/// Gate, and again each time the errors' owners pulse `done`, until it passes.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AutoGate {
    pub max_retries: Option<u32>,
    /// For the owners, per round.
    pub wait_seconds: Option<f64>,
    /// From a reply with status `running`, to wait on.
    pub handle: Option<String>,
    pub env: Option<Environment>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Gated {
    pub passed: bool,
    /// At least one check ran, and all were clean.
    pub verified: bool,
    /// `running` or `done`.
    pub status: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handle: Option<String>,
    /// The compilers and named checks of every language, under brain-mcp's name for them.
    pub tsc: CompilerResult,
    pub contracts: ContractResult,
    pub tests: TestResult,
    pub checks: Vec<super::CheckReport>,
    pub routed: Vec<Routed>,
    pub summary: String,
    pub duration_ms: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempts: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct CompilerResult {
    pub passed: bool,
    pub error_count: usize,
    pub errors: Vec<CompilerError>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CompilerError {
    pub file: Option<String>,
    pub line: Option<u32>,
    pub column: Option<u32>,
    pub code: Option<String>,
    pub message: String,
    pub severity: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ContractResult {
    pub passed: bool,
    pub mismatch_count: usize,
    pub mismatches: Vec<Mismatch>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct TestResult {
    /// Null if no test ran.
    pub passed: Option<bool>,
    pub result: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Routed {
    pub agent_id: String,
    pub agent_name: String,
    pub errors: Vec<String>,
}
