//! What the dashboard, `watch` and `init` need beyond the other subjects' operations.

use crate::{Environment, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[macro_export]
macro_rules! overview_table {
    ($then:ident) => {
        $then! {
            read "rooms" ListRooms => Vec<RoomSummary> [person, read_only];
            task "listen" Listen => Listening [person, own_command];
            task "unlisten" Unlisten => Done [person, own_command];
            task "detect" Detect => Detected [person, own_command, read_only, starts_programs];
        }
    };
}

/// List the projects that Brain has worked in, the latest first.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListRooms {}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct RoomSummary {
    pub room: String,
    pub label: String,
    /// False for a room that is only a name, or whose folder is gone.
    pub on_disk: bool,
    /// Runs that have not ended, and tournaments at work.
    pub live_runs: u32,
    /// The agents that are there now.
    pub agents: u32,
    pub active_at: Timestamp,
}

/// Open the loopback listener, if it is not open, and give its address.
///
/// It stays open, over restarts too, until `unlisten`.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Listen {
    /// Move it to this port.
    pub port: Option<u16>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Listening {
    /// The dashboard's address, with the token in it.
    pub url: String,
    pub port: u16,
    pub token: String,
}

/// Close the loopback listener and forget its token.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Unlisten {}

/// Say what a run in this project would check, and what its worktrees may need.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Detect {
    pub env: Option<Environment>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Detected {
    /// The folder that `brain.toml` belongs in.
    pub root: std::path::PathBuf,
    pub checks: Vec<DetectedCheck>,
    /// The command that installs what the project's lock file names.
    pub setup: Option<String>,
    /// Ignored files that a worktree would lack, such as `.env`.
    pub copy: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct DetectedCheck {
    pub name: String,
    /// A shell command that does much the same, from the root.
    pub command: String,
}
