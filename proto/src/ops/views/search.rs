//! Lists that are read a page at a time, each with its true length.

use crate::ops::{Category, Delivery};
use crate::{Timestamp, word_enum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Found{T}")]
pub struct Found<T> {
    /// The newest first. A page of long texts has fewer than `limit`.
    pub items: Vec<T>,
    /// How many match.
    pub total: usize,
}

word_enum! {
    RunFilter {
        NeedsPerson = "needs_person", Running = "running", Landed = "landed",
        /// It passed, has changes, and waits on its branch.
        Unlanded = "unlanded",
        Passed = "passed", Paused = "paused", Failed = "failed", Cancelled = "cancelled", DryRun = "dry_run",
    }
}

/// Search runs by their task, id, agents, models and files.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SearchRuns {
    /// Each of its words must occur, in any case.
    pub query: Option<String>,
    pub filter: Option<RunFilter>,
    /// Those of every project.
    pub all_rooms: bool,
    pub offset: Option<u32>,
    /// At most this many [default: 100].
    pub limit: Option<u32>,
}

/// List posts and direct messages together, without marking any read.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SearchMessages {
    /// Only this channel's posts.
    pub channel: Option<String>,
    /// Only direct messages.
    pub direct: bool,
    pub offset: Option<u32>,
    /// At most this many [default: 100].
    pub limit: Option<u32>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListedMessage {
    /// Posts and direct messages are numbered separately.
    pub id: i64,
    pub from: String,
    /// Set for a post.
    pub channel: Option<String>,
    /// Set for a direct message, as is `state`.
    pub to: Option<String>,
    pub state: Option<Delivery>,
    pub content: String,
    pub created_at: Timestamp,
    /// The author and text of the post that it answers.
    pub parent_from: Option<String>,
    pub parent_content: Option<String>,
}

/// List whole memories that contain some words, without counting that as a use.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SearchMemories {
    /// Each of its words, or that word's stem, must occur. Part of a word is enough.
    pub query: Option<String>,
    pub category: Option<String>,
    pub offset: Option<u32>,
    /// At most this many [default: 100].
    pub limit: Option<u32>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct FoundMemories {
    #[serde(flatten)]
    pub found: Found<ListedMemory>,
    /// How many of each category match the query.
    pub categories: Vec<Category>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListedMemory {
    pub id: String,
    pub key: String,
    pub content: String,
    pub category: String,
    pub created_by: String,
    pub updated_at: Timestamp,
    /// The conversation of a captured message.
    pub session_id: Option<String>,
    pub is_rule: bool,
}

/// Sum agents' usage by day and model. An agent counts on the day that its last attempt began.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ListSpend {
    /// This many days, ending today [default: 30].
    pub days: Option<u32>,
    /// Those of every project.
    pub all_rooms: bool,
    /// The time zone whose days these are, such as Europe/Oslo [default: the daemon's].
    pub time_zone: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SpendRow {
    /// As 2026-01-31.
    pub day: String,
    pub cli: String,
    /// Null if the runner chose it.
    pub model: Option<String>,
    pub agents: u32,
    /// How many of those reported no usage.
    pub unreported: u32,
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    /// The part of `tokens` whose price is unknown.
    pub unpriced_tokens: u64,
}
