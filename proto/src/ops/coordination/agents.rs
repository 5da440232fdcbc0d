//! Who is in the room, and how they are doing.

use crate::word_enum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

word_enum! {
    AgentStatus { Idle = "idle", Queued = "queued", Working = "working", Done = "done", Failed = "failed" }
}

/// Take a name in this room. Returning under an old name brings its mail back.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Register {
    pub name: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Registered {
    pub session_id: String,
    pub name: String,
    pub room: String,
    pub room_label: String,
}
