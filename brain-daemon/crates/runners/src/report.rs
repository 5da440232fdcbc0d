//! Brain's own event format: a line of JSON, `{"brain":{…}}`. Brain's helpers print it, and any agent may.

use super::event::{Event, ToolEnd, one_line};
use super::failure::{Cause, Failure};
use super::{ModelCall, Usage};
use brain_proto::Timestamp;
use brain_proto::ops::LogEntry;
use brain_support::secrets::Secrets;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    /// Totals of this attempt so far.
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    /// One more model call, in place of totals.
    pub call: Option<ModelCall>,
    pub conversation: Option<String>,
    pub note: Option<String>,
    pub edited: Option<PathBuf>,
    /// An edit that was denied.
    pub refused: Option<String>,
    pub answer: Option<String>,
    pub error: Option<Cause>,
    pub message: Option<String>,
    /// Seconds until a limit resets.
    pub retry_after: Option<f64>,
    pub restarted: Option<bool>,
    /// An entry of the conversation, for people who read the log.
    pub log: Option<LogEntry>,
}

impl Report {
    pub fn usage(usage: Usage) -> Report {
        Report { tokens: usage.tokens, cost_usd: usage.cost_usd, ..Report::default() }
    }

    pub fn logging(entry: LogEntry, secrets: &Secrets) -> Report {
        let (title, text) = (secrets.hide(&entry.title).into(), secrets.hide(&entry.text).into());
        Report { log: Some(LogEntry { title, text, ..entry }), ..Report::default() }
    }

    /// Prints an entry of a helper's conversation. A tool call is also its progress note.
    pub fn log(entry: LogEntry) {
        let report = Report::logging(entry, &Secrets::of(&brain_proto::Environment::of_this_process()));
        let note = report.log.as_ref().map(|entry| entry.title.clone()).filter(|title| !title.is_empty());
        Report { note, ..report }.print();
    }

    fn failure(failure: Failure) -> Report {
        let retry_after = failure.until.map(|until| until.remaining().as_secs_f64());
        Report {
            error: Some(failure.cause),
            message: Some(failure.message),
            retry_after,
            ..Report::default()
        }
    }

    /// Prints how a helper's turn ended.
    pub fn conclude(ended: Result<String, Failure>) -> ExitCode {
        let code = if ended.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
        ended
            .map_or_else(Report::failure, |answer| Report { answer: Some(answer), ..Report::default() })
            .print();
        code
    }

    pub fn line(&self) -> String {
        let mut fields = json!(self);
        if let Some(fields) = fields.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        format!("{}\n", json!({ "brain": fields }))
    }

    pub fn print(&self) {
        // A failed write, as on a full disk, must not stop the agent: its work in the folder still counts.
        let _ = std::io::stdout().write_all(self.line().as_bytes());
    }
}

/// The events of a line, if it is a report.
pub fn events(line: &Value) -> Option<Vec<Event>> {
    let report = Report::deserialize(line.get("brain").filter(|report| report.is_object())?).ok()?;
    let usage = Usage::new(report.tokens, report.cost_usd);
    let mut events = Vec::from_iter((report.restarted == Some(true)).then_some(Event::Restarted));
    events.extend(report.conversation.map(Event::Conversation));
    events.extend((usage != Usage::default()).then_some(Event::Total(usage)));
    events.extend(report.call.map(|call| Event::Call { id: String::new(), call }));
    if report.note.is_some() || report.edited.is_some() {
        let note = one_line(&report.note.unwrap_or_default());
        events.push(Event::Tool {
            id: String::new(),
            note,
            edits: Vec::from_iter(report.edited),
            input: Value::Null,
        });
        events.push(Event::ToolEnded { id: String::new(), end: ToolEnd::Done, output: Value::Null });
    }
    events.extend(report.refused.map(|what| Event::Denied { id: String::new(), what }));
    events.extend(report.log.map(Event::Logged));
    events.extend(report.answer.map(Event::Said));
    events.extend(report.error.map(|cause| {
        let message = report.message.unwrap_or_else(|| cause.summary().to_owned());
        let until = report.retry_after.map(|seconds| Timestamp::now().plus_seconds(seconds));
        Event::Failed(Failure { until, ..Failure::new(cause, &message) })
    }));
    Some(events)
}
