//! Checks' logs, and agents' logs as conversations.

use crate::word_enum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Print the whole log of one check.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ReadCheckLog {
    /// The run's id, or `last`.
    pub run: String,
    /// An index into the report's `gates`.
    pub gate: u32,
    /// An index into that gate's `checks`.
    pub check: u32,
    /// In place of that check, the one that failed with the original versions of the changed checks.
    #[serde(default)]
    pub original: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct CheckLog {
    pub text: String,
    /// The first line that looks like a failure, counted from 1. Null if the check passed.
    pub first_error: Option<usize>,
}

word_enum! {
    #[derive(Default)]
    LogStream {
        #[default]
        Stdout = "stdout",
        Stderr = "stderr",
        /// What Brain read from the records of a CLI that prints no events.
        Records = "records",
        Prompt = "prompt",
    }
}

/// Read about 1 MiB of one attempt's log, as a conversation.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ReadConversation {
    /// The run's id, or `last`.
    pub run: String,
    pub agent: String,
    /// Counted from 1.
    pub attempt: u32,
    pub stream: Option<LogStream>,
    /// Read forwards from this byte: the `end` of an earlier reply.
    pub from: Option<u64>,
    /// Without `from`, read what comes before this byte [default: the end].
    pub until: Option<u64>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ConversationPage {
    pub entries: Vec<LogEntry>,
    /// The bytes that the entries come from.
    pub start: u64,
    pub end: u64,
    /// More can be read from `end` now.
    pub more: bool,
    /// A last line that is still being printed.
    pub unfinished: String,
    /// The attempt has ended, and its logs have since been removed.
    pub removed: bool,
}

word_enum! {
    #[derive(Default)]
    LogEntryKind {
        /// Text that is in no CLI's format.
        #[default]
        Output = "output",
        Said = "said",
        /// A tool call, with its arguments as `text`.
        Tool = "tool",
        /// The result of the latest tool call with the same `id`.
        Result = "result",
        Error = "error",
        /// Brain's own remark.
        Note = "note",
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LogEntry {
    pub kind: LogEntryKind,
    pub id: String,
    /// A tool call in one line.
    pub title: String,
    pub text: String,
    pub failed: bool,
}
