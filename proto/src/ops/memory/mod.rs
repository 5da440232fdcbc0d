//! What outlasts a conversation.

use crate::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[macro_export]
macro_rules! memory_table {
    ($then:ident) => {
        $then! {
            write "remember" Remember => Remembered [worker];
            write "recall" Recall => Recalled [worker, read_only, positional(&["query"])];
            write "forget" Forget => Forgotten [destructive];
        }
    };
}

/// Save knowledge for later sessions.
///
/// The same key overwrites. The category is `general` unless given.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Remember {
    pub key: String,
    pub content: String,
    pub category: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Remembered {
    pub ok: bool,
    pub id: String,
}

/// Search saved knowledge.
///
/// The best matches come first; without a query, the newest.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Recall {
    pub query: Option<String>,
    pub category: Option<String>,
    pub limit: Option<u32>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Recalled {
    pub count: usize,
    pub categories: Vec<Category>,
    pub memories: Vec<Memory>,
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
    pub content: String,
    pub category: String,
    pub access_count: u32,
    pub created_by: String,
    pub updated_at: Timestamp,
}

/// Delete a memory.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Forget {
    pub key: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Forgotten {
    pub removed: bool,
    pub key: String,
}
