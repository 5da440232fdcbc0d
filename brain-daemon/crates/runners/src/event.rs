//! The events that every runner's output is translated into.

use super::failure::Failure;
use super::{ModelCall, Usage};
use brain_proto::text;
use serde_json::Value;
use std::path::PathBuf;

/// The prefix of every reason that Brain gives for blocking a tool call. It is a marker in a protocol:
/// the reason passes through the agent's CLI as plain text, and this is how Brain recognises it in the
/// output.
pub const BLOCKED_MARKER: &str = "Brain stopped this call: ";
const MAX_NOTE_BYTES: usize = 160;

#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    Conversation(String),
    /// One model call. A later event with the same non-empty id completes it.
    Call {
        id: String,
        call: ModelCall,
    },
    /// The same, from the CLI's own files. It may be read after the total that includes it.
    RecordedCall {
        id: String,
        call: ModelCall,
    },
    /// For each model, the exact sum of the calls since the last such event.
    Settled(Vec<ModelCall>),
    /// The usage of this attempt so far.
    Total(Usage),
    /// The usage of the conversation so far, including earlier attempts.
    RunningTotal(Usage),
    /// A tool call begins. Its files count as edited once it succeeds.
    Tool {
        id: String,
        note: String,
        edits: Vec<PathBuf>,
        input: Value,
    },
    ToolEnded {
        id: String,
        end: ToolEnd,
        output: Value,
    },
    /// Only for people who read the log.
    Logged(brain_proto::ops::LogEntry),
    /// The CLI's permissions denied the edit of this tool call.
    Denied {
        id: String,
        what: String,
    },
    Said(String),
    /// The final answer, from a CLI that has already sent the same text as `Said`.
    Answered(String),
    Failed(Failure),
    /// The same, from a CLI that does not give up by itself.
    Stalled(Failure),
    /// The model answered, so any earlier failure no longer applies.
    Recovered,
    Completed,
    /// The conversation was lost, and what follows is a new one.
    Restarted,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ToolEnd {
    Done,
    Failed,
    /// Blocked by Brain's hook, as opposed to the CLI's own permissions.
    Blocked,
}

impl Event {
    /// A call of a tool with these arguments.
    pub fn tool(id: &Value, name: &str, arguments: &Value) -> Event {
        let (note, edits) = (note(name, arguments), edited_files(name, arguments));
        Event::Tool { id: string(id), note, edits, input: arguments.clone() }
    }

    pub fn tool_ended(id: &Value, failed: bool, result: &Value) -> Event {
        let end = match failed {
            false => ToolEnd::Done,
            true if result.to_string().contains(BLOCKED_MARKER) => ToolEnd::Blocked,
            true => ToolEnd::Failed,
        };
        Event::ToolEnded { id: string(id), end, output: result.clone() }
    }

    pub fn conversation(id: &Value) -> Option<Event> {
        id.as_str().map(|id| Event::Conversation(id.to_owned()))
    }
}

pub fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The sum of the named fields. `None` if all are absent.
pub fn sum(object: &Value, fields: &[&str]) -> Option<u64> {
    fields.iter().filter_map(|field| object[field].as_u64()).reduce(u64::saturating_add)
}

pub fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

/// Several CLIs report a cost of zero for a model whose price they do not know.
pub fn known_cost(cost: &Value) -> Option<f64> {
    cost.as_f64().filter(|cost| *cost > 0.0)
}

/// The name of a Brain tool without the prefix that a CLI adds. `None` for other tools.
pub fn brain_tool(name: &str) -> Option<&str> {
    ["mcp__brain__", "mcp_brain_", "brain_"].iter().find_map(|prefix| name.strip_prefix(prefix))
}

/// Describes a tool call in one line, such as `Edit api.rs` or `Bash cargo check`.
pub fn note(name: &str, arguments: &Value) -> String {
    let file = file_argument(arguments).map(|path| path.rsplit('/').next().unwrap_or(path));
    let fields = ["progress", "command", "pattern", "resource", "to", "query", "description"];
    let subject = fields.iter().find_map(|field| arguments[field].as_str()).or(file).unwrap_or_default();
    one_line(&format!("{} {}", brain_tool(name).unwrap_or(name), subject.trim_start()))
}

pub fn one_line(words: &str) -> String {
    text::strip_control(&text::headline(words, MAX_NOTE_BYTES))
}

fn file_argument(arguments: &Value) -> Option<&str> {
    ["file_path", "filePath", "path", "notebook_path"].iter().find_map(|field| arguments[field].as_str())
}

/// The files that a call would change, if the tool is one of the CLIs' editing tools.
pub fn edited_files(name: &str, arguments: &Value) -> Vec<PathBuf> {
    let editors =
        ["write", "edit", "multiedit", "notebookedit", "write_file", "edit_file", "patch", "apply_patch"];
    if !editors.contains(&name.to_lowercase().as_str()) {
        return Vec::new();
    }
    let patch = ["patchText", "patch"].iter().find_map(|field| arguments[field].as_str()).unwrap_or_default();
    let headers = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];
    let patched =
        patch.lines().filter_map(|line| headers.iter().find_map(|header| line.strip_prefix(header)));
    file_argument(arguments).into_iter().chain(patched).map(PathBuf::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_call_is_described_in_one_short_line() {
        assert_eq!(note("Edit", &json!({ "file_path": "/w/src/api.rs" })), "Edit api.rs");
        assert_eq!(note("Bash", &json!({ "command": "cargo \x1b[2Jcheck\nls" })), "Bash cargo check");
        assert_eq!(note("mcp__brain__claims", &json!({})), "claims");
    }

    #[test]
    fn a_patch_names_every_file_and_a_read_names_none() {
        let patch = json!({ "patchText": "*** Add File: a.rs\n+x\n*** Update File: b.rs\n" });
        assert_eq!(edited_files("apply_patch", &patch), ["a.rs", "b.rs"].map(PathBuf::from));
        assert!(edited_files("Read", &json!({ "file_path": "a.rs" })).is_empty());
    }
}
