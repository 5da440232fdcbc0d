//! What the hooks and the importers of transcripts call. These are not MCP tools.

use super::Turn;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Find the room that holds a conversation's memory.
///
/// It is the room in which the conversation began, if the caller has since moved into a folder below it.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct MemoryConversation {
    pub session_id: String,
    /// The model has lost its context, so what it said and was given may be recalled again.
    pub compacted: Option<bool>,
    /// With `compacted`, the files that the current turn has edited so far.
    pub files: Option<Vec<String>>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ConversationRoom {
    pub room: String,
    /// With `compacted`, the rules for the work in hand, as text for the model's context.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub rules: String,
}

/// Store consecutive messages of a past conversation.
///
/// A message that was imported before, or that a hook captured, is left out.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ImportTranscript {
    pub session_id: String,
    /// Each needs an `id`.
    pub messages: Vec<Turn>,
    /// The `position` in the reply for the messages before these.
    pub after: Option<u32>,
    /// The conversation whose messages this one begins by repeating, under other ids.
    pub forked_from: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct TranscriptImport {
    pub room: String,
    pub stored: usize,
    pub already_present: usize,
    /// Where in the conversation the last of these messages is.
    pub position: u32,
}
