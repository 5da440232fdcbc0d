//! Configures a CLI to start the shim. Several CLIs filter their MCP servers' environment, so the
//! shim's variables are always passed explicitly.

use super::AttemptSpec;
use brain_proto::Result;
use brain_proto::env::SHIM_VARIABLES;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeMap;

#[derive(Debug, Serialize, Deserialize)]
pub struct Shim {
    pub command: String,
    pub env: BTreeMap<String, String>,
}

impl Shim {
    /// `None` for a read-only agent, which gets none of Brain's tools.
    pub fn of(attempt: &AttemptSpec) -> Result<Option<Shim>> {
        if attempt.permissions.read_only {
            return Ok(None);
        }
        let env = SHIM_VARIABLES
            .iter()
            .filter_map(|name| Some(((*name).to_owned(), attempt.env.get(name)?.to_owned())));
        Ok(Some(Shim { command: attempt.program("brain-mcp-shim")?, env: env.collect() }))
    }

    /// Writes the `mcpServers` file that most clients read, and returns its path.
    pub fn write_config(&self, attempt: &AttemptSpec) -> Result<String> {
        // Without `alwaysLoad`, Claude Code shows the model only the tools' names.
        let server: Value =
            json!({ "command": self.command, "args": [], "env": self.env, "alwaysLoad": true });
        attempt.write("mcp.json", json!({ "mcpServers": { "brain": server } }).to_string())
    }
}
