//! Long-term memory. The memories of one room form its workspace.

mod conversations;
mod explanation;
mod workspace;

pub use conversations::*;
pub use explanation::*;
pub use workspace::*;

use crate::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[macro_export]
macro_rules! memory_table {
    ($then:ident) => {
        $then! {
            task "remember" Remember => Remembered [worker];
            task "recall" Recall => Recalled [worker, read_only, positional(&["query"])];
            task "forget" Forget => Forgotten [destructive];
            task "capture" Capture => Captured [];
            task "memory_context" MemoryContext => Briefing [person, read_only, command("memory context")];
            task "memory_rules" MemoryRules => Rules [person, read_only, command("memory rules")];
            task "memory_conversation" MemoryConversation => ConversationRoom [person, own_command];
            task "import_transcript" ImportTranscript => TranscriptImport [person, own_command];
            task "memory_status" MemoryStatus => Workspace [person, command("memory status")];
            task "memory_folder" MemoryFolder => Workspace [person, command("memory folder")];
            task "memory_erase" MemoryErase => Erased [person, destructive, command("memory erase")];
            task "memory_serve" MemoryServe => Served [person, command("memory serve")];
            task "import_reme" ImportReme => RemeImport [person, command("import reme")];
        }
    };
}

/// Save knowledge for later sessions.
///
/// Saving with an existing key overwrites that memory. The default category is `general`.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Remember {
    pub key: String,
    pub content: String,
    pub category: Option<String>,
    /// Make it a rule for every prompt.
    pub pin: Option<bool>,
    /// Limit the rule to these globs.
    pub path: Option<Vec<String>>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Remembered {
    pub ok: bool,
    pub id: String,
    /// Whether it is a rule. A rule stays one until it is saved with `pin` false.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pinned: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// Search saved knowledge.
///
/// The best matches come first; without a query, the newest.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Recall {
    pub query: Option<String>,
    pub category: Option<String>,
    pub limit: Option<u32>,
    /// Max bytes of text.
    pub budget: Option<u32>,
    /// Say why each was chosen or left out.
    pub explain: Option<bool>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Recalled {
    pub count: usize,
    pub categories: Vec<Category>,
    pub memories: Vec<Memory>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Explanation>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Category {
    pub category: String,
    pub count: u32,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Memory {
    pub id: String,
    pub key: String,
    /// The whole text, or the part of it that matches best, with `…` where it was cut.
    pub content: String,
    pub category: String,
    pub access_count: u32,
    pub created_by: String,
    pub updated_at: Timestamp,
    /// Its Markdown file, within the workspace's folder.
    pub source: String,
    /// The conversation of a captured message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    /// Comparable only within one reply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score: Option<f32>,
    /// Set for a rule: the globs that it is limited to, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pinned: Option<Vec<String>>,
    /// Says which of the files that it is about have since been removed or rewritten.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stale: Option<String>,
}

/// List the pinned rules, which are added to every prompt that they apply to.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct MemoryRules {}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Rules {
    pub rules: Vec<Rule>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Rule {
    pub key: String,
    pub content: String,
    /// The globs that it is limited to. With none, it applies everywhere.
    pub paths: Vec<String>,
    /// Its Markdown file, within the workspace's folder.
    pub source: String,
}

/// Delete a memory.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Forget {
    pub key: String,
    pub session_id: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Forgotten {
    pub removed: bool,
    pub key: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// Store conversation turns for `recall`.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Capture {
    pub session_id: String,
    pub messages: Vec<Turn>,
    /// Makes a retry idempotent.
    pub request_id: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Turn {
    pub id: Option<String>,
    pub name: Option<String>,
    pub role: String,
    pub content: String,
    pub at: Option<Timestamp>,
    /// What the turn edited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub identifiers: Option<Vec<String>>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Captured {
    /// How many messages were new or changed. Blank ones and machine-made notifications are left out.
    pub stored: usize,
    /// Whether this request had been stored before.
    pub duplicate: bool,
    pub keys: Vec<String>,
}

/// Return the rules and memories relevant to a prompt, as text for a model's context.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct MemoryContext {
    pub query: String,
    /// Maximum number of memories (default 5).
    pub limit: Option<u32>,
    /// Maximum bytes of memories (default 4000). Rules have up to 4000 more.
    pub budget: Option<u32>,
    /// The current conversation. What it said itself, or has already been given, is left out.
    pub session_id: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Briefing {
    /// Empty if nothing is relevant.
    pub text: String,
    pub count: usize,
}
