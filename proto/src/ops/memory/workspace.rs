//! What a person does with a whole workspace.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// Bring this workspace's files up to date, and say where they are and what it holds.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct MemoryStatus {}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Workspace {
    pub room: String,
    pub folder: PathBuf,
    pub memories: u32,
    pub files: u32,
    /// The model that distils notes, if one is configured.
    pub model: Option<String>,
    /// The messages that it has yet to read.
    pub to_distil: Option<u32>,
    pub embedding_model: Option<String>,
    pub to_embed: Option<u32>,
    pub problems: Vec<String>,
}

/// Move this workspace's Markdown files to another folder.
///
/// Markdown that is already in its `daily` and `digest` folders becomes memory.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct MemoryFolder {
    pub folder: PathBuf,
}

/// Delete one conversation, or all of this workspace's memory, from the database and the files.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct MemoryErase {
    /// Only this conversation.
    pub session_id: Option<String>,
    /// It cannot be undone, so nothing is deleted without this.
    pub confirm: Option<bool>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Erased {
    pub removed: usize,
}

/// Give this workspace a secret loopback address that answers as a ReMe service does.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct MemoryServe {
    /// Move the loopback listener to this port.
    pub port: Option<u16>,
    /// Withdraw the address instead.
    pub revoke: Option<bool>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Served {
    /// Null once it is withdrawn.
    pub endpoint: Option<String>,
}

/// Copy a ReMe workspace's notes and transcripts into this room's memory. It can be repeated.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ImportReme {
    pub dir: PathBuf,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct RemeImport {
    pub room: String,
    /// Passages of notes.
    pub notes: usize,
    pub messages: usize,
    pub already_present: usize,
    /// What could not be read, and why.
    pub skipped: Vec<String>,
}
