//! All terminal output. Text from the daemon goes through `text::strip_control` first. Styles are
//! dropped for pipes and under `NO_COLOR`.

mod coordination;
pub mod generic;
pub mod live;
mod memory;
pub mod person;
pub mod queue;
pub mod run;
pub mod style;
pub mod table;
mod test_evidence;
pub mod tournaments;

use brain_proto::{Error, text};
use serde_json::Value;
use std::io::{IsTerminal, Write};
use std::process::ExitCode;

/// Writes a result to stdout. A closed pipe is ignored.
pub fn out(result: &str) {
    if !result.is_empty() {
        let _ = writeln!(anstream::stdout(), "{}", result.trim_end_matches('\n'));
    }
}

/// Writes progress to stderr.
pub fn note(line: &str) {
    let _ = writeln!(anstream::stderr(), "{line}");
}

/// Prints an error and returns its exit code.
pub fn fail(error: &Error, json: bool) -> ExitCode {
    if json {
        out(&error.to_json());
    }
    note(&format!("{} {}", style::bad("error:"), text::strip_control(&error.message)));
    if let Some(hint) = &error.hint {
        note(&text::strip_control(hint));
    }
    ExitCode::from(if error.code.is_callers_fault() { 2 } else { 1 })
}

/// Formats a reply for a person, with its subject's renderer or else the generic one.
pub fn reply(operation: &str, reply: &Value) -> String {
    // A patch that goes to a file or a program must arrive byte for byte.
    if operation == "diff"
        && !std::io::stdout().is_terminal()
        && let Some(patch) = reply["diff"].as_str()
    {
        let _ = std::io::stdout().write_all(patch.as_bytes());
        return String::new();
    }
    let reply = &generic::sanitised(reply);
    let renderers = [coordination::reply, memory::reply, person::reply, run::reply];
    let special = renderers.iter().find_map(|render| render(operation, reply));
    special.unwrap_or_else(|| generic::value(reply))
}

/// A refusal, such as a denied claim, is a normal reply. It exits 1 so that scripts can test for it.
pub fn exit_code(operation: &str, reply: &Value) -> ExitCode {
    let left_work_unsaved =
        operation == "gc" && reply["kept"].as_array().is_some_and(|kept| !kept.is_empty());
    if left_work_unsaved || coordination::is_refusal(operation, reply) {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    }
}
