//! Tracks an ACP agent's turn, and decides its permission requests.

use crate::event::{brain_tool, items, known_cost, string, sum};
use crate::failure::{Cause, Failure};
use crate::guard::Guard;
use crate::lines::end_of;
use crate::report::Report;
use crate::tally::MAX_ANSWER_BYTES;
use crate::{Usage, conversation};
use brain_proto::ops::LogEntryKind;
use serde_json::{Map, Value};
use std::collections::HashMap;
use std::path::PathBuf;

#[derive(Default)]
pub struct Turn {
    /// Tool calls in progress. An update or a request may contain only the fields that have changed.
    calls: HashMap<String, Map<String, Value>>,
    /// The agent's text since its last tool call.
    answer: String,
    usage: Usage,
    cost_before: f64,
}

impl Turn {
    pub fn new(cost_before: f64) -> Turn {
        Turn { cost_before, ..Turn::default() }
    }

    /// Merges these fields into a tool call, and returns the whole call.
    pub fn merge(&mut self, fields: &Value) -> Value {
        let call = self.calls.entry(string(&fields["toolCallId"])).or_default();
        call.extend(fields.as_object().cloned().into_iter().flatten().filter(|(_, value)| !value.is_null()));
        call.clone().into()
    }

    pub fn update(&mut self, update: &Value) {
        match update["sessionUpdate"].as_str().unwrap_or_default() {
            "agent_message_chunk" => {
                self.answer.push_str(update["content"]["text"].as_str().unwrap_or_default());
                if self.answer.len() > 2 * MAX_ANSWER_BYTES {
                    self.answer = end_of(&self.answer, MAX_ANSWER_BYTES).to_owned();
                }
            }
            kind @ ("tool_call" | "tool_call_update") => {
                let id = string(&update["toolCallId"]);
                if kind == "tool_call" {
                    let said = std::mem::take(&mut self.answer);
                    if !said.trim().is_empty() {
                        Report::log(conversation::words_of(LogEntryKind::Said, said));
                    }
                    Report::log(conversation::tool(
                        id.clone(),
                        string(&update["title"]),
                        &update["rawInput"],
                    ));
                }
                let call = self.merge(update);
                if call["status"] == "completed" {
                    edits(&call)
                        .into_iter()
                        .for_each(|file| Report { edited: Some(file), ..Report::default() }.print());
                }
                if call["status"] == "completed" || call["status"] == "failed" {
                    self.calls.remove(&id);
                    let output =
                        if items(&call["content"]).next().is_some() { "content" } else { "rawOutput" };
                    Report::log(conversation::result(id, call["status"] == "failed", &call[output]));
                }
            }
            // Estimate each model call's tokens as the context size. The exact total arrives when the
            // turn ends.
            "usage_update" => {
                self.usage = self.usage + Usage::new(update["used"].as_u64(), None);
                let in_dollars = update["cost"]["currency"] == "USD";
                let cost = if in_dollars { known_cost(&update["cost"]["amount"]) } else { None };
                let own = cost
                    .map(|total| if total >= self.cost_before { total - self.cost_before } else { total });
                self.usage.cost_usd = own.or(self.usage.cost_usd);
                Report::usage(self.usage).print();
            }
            _ => {}
        }
    }

    /// Ends the turn with the response to `session/prompt`, and returns the agent's answer.
    pub fn finish(self, reply: &Value) -> Result<String, Failure> {
        let usage = &reply["usage"];
        let tokens = usage["totalTokens"].as_u64().or(sum(usage, &["inputTokens", "outputTokens"]));
        if tokens.is_some() {
            Report::usage(Usage { tokens, ..self.usage }).print();
        }
        // Some agents give an API error as their answer, and then have no usage to report.
        let may_be_an_error = tokens.is_none() && self.answer.trim().lines().count() == 1;
        match (reply["stopReason"].as_str(), Failure::announced(&self.answer, may_be_an_error)) {
            (_, Some(failure)) => Err(failure),
            (Some("end_turn"), None) => Ok(self.answer),
            (Some("refusal"), None) => Err(Failure::new(Cause::Refusal, "its turn ended with `refusal`")),
            (reason, None) => {
                Err(Failure::other(&format!("its turn ended with `{}`", reason.unwrap_or("no reason"))))
            }
        }
    }
}

fn is_edit(call: &Value) -> bool {
    matches!(call["kind"].as_str(), Some("edit" | "delete" | "move"))
}

fn paths(call: &Value) -> Vec<PathBuf> {
    let named =
        items(&call["locations"]).chain(items(&call["content"])).filter_map(|entry| entry["path"].as_str());
    let mut paths: Vec<PathBuf> = named.map(PathBuf::from).collect();
    paths.dedup();
    paths
}

fn edits(call: &Value) -> Vec<PathBuf> {
    if is_edit(call) { paths(call) } else { Vec::new() }
}

fn is_brain_tool(call: &Value) -> bool {
    match call["_meta"]["gemini-cli"]["mcp"]["server_name"].as_str() {
        Some(server) => server == "brain",
        None => call["title"]
            .as_str()
            .and_then(brain_tool)
            .is_some_and(|name| brain_proto::tools::find(name).is_ok()),
    }
}

/// Whether a call that the agent asks about may go ahead.
pub async fn permits(guard: &Guard, call: &Value) -> bool {
    let (rules, files) = (&guard.rules, paths(call));
    if is_edit(call) {
        let inside = !files.is_empty() && files.iter().all(|file| rules.writable_file(file).is_ok());
        if !inside && !rules.unrestricted() {
            Report { refused: Some(string(&call["title"])), ..Report::default() }.print();
            return false;
        }
        for file in &files {
            if let Err(reason) = guard.claim(file).await {
                Report { note: Some(reason), ..Report::default() }.print();
                return false;
            }
        }
        return true;
    }
    match call["kind"].as_str() {
        _ if rules.unrestricted() => true,
        Some("execute" | "read" | "search") if rules.permissions.runs_any_command() => true,
        Some("execute") => {
            let command = call["rawInput"]["command"].as_str().or(call["title"].as_str());
            command.is_some_and(|command| rules.may_run(command).is_ok())
        }
        Some("read" | "search") => files.iter().all(|file| rules.readable_file(file).is_ok()),
        Some("think") => true,
        _ => is_brain_tool(call),
    }
}
