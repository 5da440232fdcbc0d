//! Channels and direct messages.

use crate::{Timestamp, word_enum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Post to a channel (default general).
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Post {
    pub content: String,
    pub channel: Option<String>,
    /// Message id.
    pub reply_to: Option<i64>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Posted {
    pub ok: bool,
    pub message_id: i64,
}

/// Read a channel's newest posts, or those after since_id.
///
/// Posts are returned oldest first. If there are none, `wait_seconds` (at most 25) waits for the next one.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ReadChannel {
    pub channel: Option<String>,
    pub since_id: Option<i64>,
    /// Page backwards from this id.
    #[schemars(extend("x-full-only" = true))]
    pub before_id: Option<i64>,
    /// Only the replies to this post.
    #[schemars(extend("x-full-only" = true))]
    pub reply_to: Option<i64>,
    pub limit: Option<u32>,
    pub wait_seconds: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Message {
    pub id: i64,
    pub channel: String,
    pub room: String,
    pub sender_id: String,
    pub sender_name: String,
    pub content: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply_to: Option<i64>,
    pub created_at: Timestamp,
}

/// List the room's channels.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Channels {}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Channel {
    pub channel: String,
    pub messages: u32,
    pub last_id: i64,
}

/// Message an agent by name, or the person as `user`.
///
/// `to` may also be an id, or `RUN/NAME` for an agent of a run.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Dm {
    pub to: String,
    pub content: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DmSent {
    pub ok: bool,
    /// The recipient's id.
    pub to: String,
    pub message_id: i64,
    /// False if nobody is going to read it. True says only that it is in the recipient's inbox.
    pub delivered: bool,
    /// `unread` or `undelivered`. `dms` shows when it has been read.
    #[serde(default)]
    pub state: Option<Delivery>,
    /// The recipient's name.
    #[serde(default)]
    pub to_name: String,
    /// Why it was not delivered, or will not be read soon.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// Your direct messages; wait_seconds awaits a new one.
///
/// It lists sent messages too, and marks the received ones read. With `wait_seconds` (at most 25)
/// and no `since_id` it gives only unread ones.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Inbox {
    pub since_id: Option<i64>,
    /// Page backwards from this id.
    #[schemars(extend("x-full-only" = true))]
    pub before_id: Option<i64>,
    #[schemars(extend("x-full-only" = true))]
    pub limit: Option<u32>,
    pub wait_seconds: Option<f64>,
}

/// List the direct messages to everyone in the room, without marking any read.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Dms {
    pub since_id: Option<i64>,
    pub before_id: Option<i64>,
    pub limit: Option<u32>,
}

word_enum! {
    Delivery { Unread = "unread", Read = "read", Undelivered = "undelivered" }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct DirectMessage {
    pub id: i64,
    pub from_id: String,
    pub from_name: String,
    pub to_id: String,
    pub to_name: String,
    pub content: String,
    /// The state before this call.
    pub state: Delivery,
    pub created_at: Timestamp,
}
