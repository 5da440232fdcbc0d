//! A run's changes, file by file and line by line.

use crate::word_enum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// List the files that a run changes, with their authors and line counts.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListChanges {
    /// The run's id, or `last`.
    pub run: String,
    /// Only this agent's own changes.
    pub agent: Option<String>,
}

word_enum! {
    ChangesKind {
        /// What arrived in the checkout.
        Landed = "landed",
        /// What is on the run's branch, and would land.
        Result = "result",
        /// The finished attempts of a run that is still going.
        SoFar = "so_far",
        /// A tournament's entry as it was scored, from the tournament's base.
        Entry = "entry",
        Agent = "agent",
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Changes {
    pub kind: ChangesKind,
    /// The commit that holds them, if one does.
    pub commit: Option<String>,
    pub files: Vec<ChangedFile>,
    /// What these changes do not show.
    pub notes: Vec<String>,
}

word_enum! {
    FileStatus { Added = "added", Deleted = "deleted", Modified = "modified", Renamed = "renamed" }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ChangedFile {
    pub path: String,
    /// Set if it was renamed.
    pub old_path: Option<String>,
    pub status: FileStatus,
    /// Git's mode, such as `100755`. Null where the file does not exist, as is its object.
    pub old_mode: Option<String>,
    pub new_mode: Option<String>,
    pub old: Option<String>,
    pub new: Option<String>,
    /// Null for a binary file.
    pub added: Option<u32>,
    pub removed: Option<u32>,
    /// The size of its larger version.
    pub bytes: u64,
    /// Empty if no agent changed it.
    pub authors: Vec<String>,
    /// Brain settled a conflict in it.
    pub auto_merged: bool,
    pub is_test: bool,
    /// The result passes only with this version of it.
    pub changes_check: bool,
}

/// Compare two versions of a file that `changes` lists.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct DiffFile {
    /// The run's id, or `last`.
    pub run: String,
    /// Chooses the syntax.
    pub path: String,
    /// The objects to compare.
    pub old: Option<String>,
    pub new: Option<String>,
    /// Every unchanged line, not only three around each change.
    #[serde(default)]
    pub whole: bool,
    /// Skip this many lines of the reply.
    pub offset: Option<u32>,
    /// At most this many lines [default: 20000].
    pub limit: Option<u32>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct FileDiff {
    /// At most 20,000 of `total`.
    pub lines: Vec<DiffLine>,
    pub total: usize,
    /// The length of the new version.
    pub new_lines: usize,
    /// What the lines do not show.
    pub notes: Vec<String>,
}

/// A line with only `old` was removed, and one with only `new` was added.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DiffLine {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new: Option<u32>,
    pub parts: Vec<LinePart>,
    /// It ends the file without a line break.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub no_newline: bool,
}

word_enum! {
    Syntax { Keyword = "keyword", String = "string", Comment = "comment", Number = "number", Type = "type", Function = "function" }
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LinePart {
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub syntax: Option<Syntax>,
    /// These words differ from the line's other version.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub changed: bool,
}
