//! The lines of Codex's transcripts, `sessions/YEAR/MONTH/DAY/rollout-….jsonl`.

use super::{Entry, string, text_of};
use regex::Regex;
use serde_json::Value;
use std::sync::LazyLock;

pub(super) fn read(line: &Value) -> Option<Entry> {
    // The first versions wrote items with no wrapper.
    let item = line.get("payload").unwrap_or(line);
    let said = |role, text| Entry { id: string(&item["id"]), said: Some((role, text)), ..Entry::default() };
    Some(match item["type"].as_str().or(line["type"].as_str())? {
        "session_meta" => Entry {
            session: string(&item["id"]),
            origin: string(&item["forked_from_id"]).or_else(|| string(&item["id"])),
            cwd: string(&item["cwd"]),
            is_subagent: item["source"].get("subagent").is_some(),
            ..Entry::default()
        },
        "turn_context" => Entry { cwd: string(&item["cwd"]), ..Entry::default() },
        "message" if item["role"] == "user" => {
            let text = text_of(&item["content"], &["input_text"]);
            Entry { cwd: folder_in(&text), ..said("user", text) }
        }
        "message" if item["role"] == "assistant" => {
            said("assistant", text_of(&item["content"], &["output_text"]))
        }
        "user_message" => said("user", string(&item["message"])?),
        "agent_message" => said("assistant", string(&item["message"])?),
        "function_call" | "custom_tool_call" => {
            let call = item["arguments"].as_str().or(item["input"].as_str())?;
            Entry { edits: patched(call), ..Entry::default() }
        }
        _ => return None,
    })
}

fn folder_in(text: &str) -> Option<String> {
    let (_, rest) = text.strip_prefix("<environment_context>")?.split_once("<cwd>")?;
    Some(rest.split_once("</cwd>")?.0.to_owned())
}

/// The files of an `apply_patch`, which may be inside a shell command, JSON or JavaScript.
fn patched(call: &str) -> Vec<(String, String)> {
    static HEADER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\*\*\* (?:Add|Update) File: ([^\n\r\\]+)").expect("the pattern is valid")
    });
    let files = HEADER.captures_iter(call).map(|found| found[1].trim().to_owned());
    files.zip(HEADER.split(call).skip(1).map(|code| code.replace("\\n", "\n"))).collect()
}
