//! Turns an attempt's output into the entries of a conversation, for people to read.

use super::event::{Event, ToolEnd};
use super::report::Report;
use super::{Runner, reader};
use brain_process::Keeper;
use brain_proto::ops::{LogEntry, LogEntryKind};
use brain_support::secrets::Secrets;
use serde_json::Value;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

/// `None` for a line that is plain output.
pub fn log_entries(runner: &Runner, line: &str) -> Option<Vec<LogEntry>> {
    let events = reader::events(runner.cli(), line)?;
    // A report's own entry says more than its note.
    let has_own_entry = events.iter().any(|event| matches!(event, Event::Logged(_)));
    let shown = events.into_iter().filter(|event| !has_own_entry || matches!(event, Event::Logged(_)));
    Some(shown.filter_map(entry).collect())
}

fn entry(event: Event) -> Option<LogEntry> {
    match event {
        Event::Logged(entry) => Some(entry),
        Event::Tool { id, note, input, .. } if !note.is_empty() => Some(tool(id, note, &input)),
        Event::ToolEnded { id, end, output } if !id.is_empty() => {
            Some(result(id, end != ToolEnd::Done, &output))
        }
        Event::Said(words) if !words.trim().is_empty() => Some(words_of(LogEntryKind::Said, words)),
        Event::Denied { what, .. } => Some(words_of(LogEntryKind::Error, format!("Denied: {what}"))),
        Event::Failed(failure) | Event::Stalled(failure) => {
            Some(words_of(LogEntryKind::Error, failure.message))
        }
        Event::Restarted => Some(words_of(LogEntryKind::Note, reader::RESTARTED.into())),
        _ => None,
    }
}

pub fn words_of(kind: LogEntryKind, text: String) -> LogEntry {
    LogEntry { kind, text, ..LogEntry::default() }
}

pub fn tool(id: String, title: String, input: &Value) -> LogEntry {
    LogEntry { id, title, ..words_of(LogEntryKind::Tool, readable(input)) }
}

pub fn result(id: String, failed: bool, output: &Value) -> LogEntry {
    LogEntry { id, failed, ..words_of(LogEntryKind::Result, readable(output)) }
}

/// Arguments or a result with their strings unescaped. Blocks of text, in which MCP and ACP wrap results,
/// are unwrapped.
fn readable(value: &Value) -> String {
    let field = |(name, value): (&String, &Value)| match readable(value) {
        text if text.contains('\n') => format!("{name}:\n{text}"),
        text => format!("{name}: {text}"),
    };
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(readable).collect::<Vec<_>>().join("\n"),
        _ if value["type"] == "text" => readable(&value["text"]),
        _ if value["type"] == "content" || value["content"].is_array() => readable(&value["content"]),
        Value::Object(fields) => fields.iter().map(field).collect::<Vec<_>>().join("\n"),
        other => other.to_string(),
    }
}

/// Holds the conversation of a CLI that prints no events.
pub fn records_file(keeper: &Keeper) -> PathBuf {
    keeper.folder.join("records")
}

/// Writes [`records_file`]. A daemon that adopts an attempt reads the CLI's records from their start,
/// and so writes the file anew.
pub struct RecordsWriter {
    path: PathBuf,
    file: Option<File>,
}

impl RecordsWriter {
    pub fn new(keeper: &Keeper) -> RecordsWriter {
        RecordsWriter { path: records_file(keeper), file: None }
    }

    /// A failure only shortens what people can read, so it must not fail the attempt.
    pub fn append(&mut self, event: &Event, secrets: &Secrets) {
        let Some(entry) = entry(event.clone()) else { return };
        self.file = self.file.take().or_else(|| File::create(&self.path).ok());
        if let Some(file) = &mut self.file {
            let _ = file.write_all(Report::logging(entry, secrets).line().as_bytes());
        }
    }
}

#[test]
fn each_format_gives_a_call_with_its_arguments_and_its_result() {
    let formats = [
        (
            "claude",
            r#"{"type":"assistant","message":{"content":[{"type":"tool_use","id":"1","name":"Bash","input":{"command":"ls"}}]}}
            {"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"1","content":[{"type":"text","text":"a.txt"}]}]}}"#,
        ),
        (
            "codex",
            r#"{"type":"item.started","item":{"id":"1","type":"command_execution","command":"ls","aggregated_output":""}}
            {"type":"item.completed","item":{"id":"1","type":"command_execution","aggregated_output":"a.txt","status":"completed"}}"#,
        ),
        (
            "opencode",
            r#"{"type":"tool_use","part":{"callID":"1","tool":"bash","state":{"status":"completed","input":{"command":"ls"},"output":"a.txt"}}}"#,
        ),
        (
            "pi",
            r#"{"type":"tool_execution_start","toolCallId":"1","toolName":"bash","args":{"command":"ls"}}
            {"type":"tool_execution_end","toolCallId":"1","result":{"content":[{"type":"text","text":"a.txt"}]}}"#,
        ),
    ];
    for (cli, log) in formats {
        let entries = log.lines().flat_map(|line| log_entries(&Runner::Cli(cli.into()), line).unwrap());
        let seen: Vec<String> =
            entries.map(|it| format!("{} {} {} {}", it.kind, it.id, it.text, it.failed)).collect();
        assert_eq!(seen, ["tool 1 command: ls false", "result 1 a.txt false"], "{cli}");
    }
}
