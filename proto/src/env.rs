//! Environment variables: Brain's own, and the set that a client hands to the daemon.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// The variables that identify one agent. They must not be passed on to another.
pub const IDENTITY_VARIABLES: [&str; 7] = [
    "BRAIN_ROOM",
    "BRAIN_RUN",
    "BRAIN_SESSION_ID",
    "BRAIN_SESSION_NAME",
    "BRAIN_REASON",
    "BRAIN_PROMPT_FILE",
    "BRAIN_TOOLS",
];

/// The variables that the shim needs. A CLI that filters its MCP servers' environment must forward them.
pub const SHIM_VARIABLES: [&str; 8] = [
    "BRAIN_HOME",
    "BRAIN_DB_PATH",
    "BRAIN_SOCKET",
    "BRAIN_ROOM",
    "BRAIN_RUN",
    "BRAIN_SESSION_ID",
    "BRAIN_SESSION_NAME",
    "BRAIN_TOOLS",
];

/// What agents need to reach their models: keys, addresses, and where their CLIs keep their settings.
/// A client that filters its MCP servers' environment is asked to forward these too, for `wake`.
#[rustfmt::skip]
pub const AGENT_VARIABLES: &[&str] = &[
    "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "CLAUDE_CODE_OAUTH_TOKEN",
    "OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_API_BASE", "CODEX_API_KEY", "GEMINI_API_KEY",
    "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL", "OPENROUTER_API_KEY",
    "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "HERMES_HOME", "PI_CODING_AGENT_DIR", "XDG_CONFIG_HOME",
    "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy",
    "BRAIN_DEFAULT_CLI", "TMUX", "TMUX_PANE",
];

/// Marks every process under one keeper, so that it can be found after it has left the keeper's session.
pub const KEEPER_VARIABLE: &str = "BRAIN_KEEPER";

/// Whether a variable is only what a client left of a reference to one that is not set.
pub fn is_placeholder(name: &str, value: &str) -> bool {
    AGENT_VARIABLES.contains(&name) && !is_set(value)
}

/// A variable of this process, if it is set.
pub fn var(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| is_set(value))
}

/// Some MCP clients pass an unset `${NAME}` through as that literal text.
fn is_set(value: &str) -> bool {
    let unexpanded = value.starts_with("${") && value.ends_with('}');
    !value.is_empty() && !unexpanded
}

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// A client's environment, which the daemon gives to the programs that it starts for that client. It
/// can hold keys, so it is never stored in the database or shown by `Debug`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Environment(pub BTreeMap<String, String>);

impl Environment {
    pub fn of_this_process() -> Self {
        let text =
            |(name, value): (OsString, OsString)| Some((name.into_string().ok()?, value.into_string().ok()?));
        Environment(std::env::vars_os().filter_map(text).collect())
    }

    /// The names of the model providers' keys that are set.
    pub fn key_names(&self) -> Vec<String> {
        let is_key =
            |name: &str| ["_API_KEY", "_AUTH_TOKEN", "_OAUTH_TOKEN"].iter().any(|end| name.ends_with(end));
        self.0.keys().filter(|name| is_key(name) && self.get(name).is_some()).cloned().collect()
    }

    /// An empty value counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| is_set(value))
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.0.insert(name.to_owned(), value.as_ref().to_string_lossy().into_owned());
    }

    /// Finds `program` on this environment's PATH.
    pub fn which(&self, program: &str) -> Option<PathBuf> {
        which::which_in_global(program, self.get("PATH")).ok()?.next()
    }
}

impl std::fmt::Debug for Environment {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Environment({} variables)", self.0.len())
    }
}
