//! Hermes prints no events, so its usage and tool calls are read from its own `state.db`.

use crate::cli::{Records, home_of};
use crate::event::{Event, ToolEnd, items, string};
use crate::{AttemptSpec, ModelCall, Prices, Usage, path_text};
use brain_proto::files::read_json;
use brain_proto::{Environment, Result, lenient_json, text};
use rusqlite::{Connection, OpenFlags};
use serde_json::Value;
use std::path::PathBuf;

const LAST_MESSAGE: &str = "hermes-last-message.json";

pub struct State {
    database: PathBuf,
    /// Kept between reads, which are frequent under a budget.
    connection: Option<Connection>,
    stderr: PathBuf,
    prices: Prices,
    source: String,
    resumed: String,
    /// The newest message that has been read, or that was there before this attempt.
    message: i64,
}

/// The folder of Hermes's active profile.
pub fn home(env: &Environment) -> PathBuf {
    let root = home_of(env, "HERMES_HOME", ".hermes");
    let profile = std::fs::read_to_string(root.join("active_profile")).unwrap_or_default();
    let of_profile = root.join("profiles").join(profile.trim());
    if !profile.trim().is_empty() && of_profile.is_dir() { of_profile } else { root }
}

/// The tag that Hermes stores with this agent's conversations. Brain uses it to find them while Hermes runs.
pub fn source(attempt: &AttemptSpec) -> String {
    format!("brain-{}", text::fingerprint(path_text(&attempt.agent_folder)))
}

pub fn mark_beginning(attempt: &AttemptSpec) -> Result<()> {
    if attempt.keeper.has_begun() {
        return Ok(());
    }
    let state = State::new(attempt);
    let before = state.open().and_then(|database| {
        let message: i64 =
            database.query_row("SELECT coalesce(max(id), 0) FROM messages", [], |row| row.get(0))?;
        Ok((state.usage(&database)?, message))
    });
    let (usage, message) = before.unwrap_or_default();
    attempt.write(LAST_MESSAGE, message.to_string())?;
    attempt.record_spent_before(usage)
}

impl State {
    pub fn new(attempt: &AttemptSpec) -> State {
        State {
            database: home(&attempt.env).join("state.db"),
            connection: None,
            stderr: attempt.keeper.stderr(),
            prices: attempt.prices(),
            source: source(attempt),
            resumed: attempt.conversation.clone().unwrap_or_default(),
            message: read_json(&attempt.keeper.folder.join(LAST_MESSAGE)).unwrap_or(0),
        }
    }

    fn open(&self) -> rusqlite::Result<Connection> {
        let database = Connection::open_with_flags(&self.database, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        database.busy_timeout(std::time::Duration::from_secs(1))?;
        Ok(database)
    }

    fn usage(&self, database: &Connection) -> rusqlite::Result<Usage> {
        let mut query = database.prepare(
            "SELECT model, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens,
                nullif(coalesce(actual_cost_usd, estimated_cost_usd), 0)
            FROM sessions WHERE source = ? OR id = ?",
        )?;
        let sessions = query.query_map((&self.source, &self.resumed), |row| {
            let [input, output, cache_read, cache_write] =
                [1, 2, 3, 4].map(|column| row.get(column).map_or(0, i64::unsigned_abs));
            let (model, cost_usd) = (row.get(0).unwrap_or_default(), row.get(5)?);
            Ok(self.prices.usage_of_many(&ModelCall {
                model,
                input,
                output,
                cache_read,
                cache_write,
                cost_usd,
            }))
        })?;
        sessions.sum()
    }

    fn read(&mut self, events: &mut Vec<Event>) -> rusqlite::Result<()> {
        let database = self.connection.take().map_or_else(|| self.open(), Ok)?;
        self.read_from(&database, events)?;
        self.connection = Some(database);
        Ok(())
    }

    fn read_from(&mut self, database: &Connection, events: &mut Vec<Event>) -> rusqlite::Result<()> {
        events.push(Event::RunningTotal(self.usage(database)?));
        let mut query = database.prepare(
            "SELECT id, session_id, role, content, tool_calls, tool_call_id, tool_name FROM messages
            WHERE id > ? AND session_id IN (SELECT id FROM sessions WHERE source = ? OR id = ?) ORDER BY id",
        )?;
        let mut rows = query.query((self.message, &self.source, &self.resumed))?;
        while let Some(row) = rows.next()? {
            self.message = row.get(0)?;
            let bytes = |index| row.get_ref(index).ok().and_then(|value| value.as_bytes().ok());
            let column = |index| String::from_utf8_lossy(bytes(index).unwrap_or_default()).into_owned();
            events.push(Event::Conversation(column(1)));
            match column(2).as_str() {
                "assistant" => events.extend(assistant(column(3), &column(4))),
                "tool" => events.extend(tool_result(column(5), &column(6), &column(3))),
                _ => {}
            }
        }
        Ok(())
    }
}

impl Records for State {
    fn new_events(&mut self, _: Option<&str>) -> Vec<Event> {
        let mut events = Vec::new();
        // If the database is missing or has another schema, the usage simply stays unknown.
        let _ = self.read(&mut events);
        let stderr = brain_support::files::tail(&self.stderr, 4096);
        let printed = stderr.lines().rev().find_map(|line| line.strip_prefix("session_id: "));
        events.extend(printed.map(|id| Event::Conversation(id.trim().to_owned())));
        events
    }
}

fn assistant(content: String, tool_calls: &str) -> Vec<Event> {
    let calls: Value = lenient_json::parse(tool_calls).unwrap_or_default();
    let call = |call: &Value| {
        let arguments = lenient_json::parse(string(&call["function"]["arguments"])).unwrap_or_default();
        Event::tool(&call["id"], &string(&call["function"]["name"]), &arguments)
    };
    [Event::Said(content)].into_iter().chain(items(&calls).map(call)).collect()
}

fn tool_result(id: String, tool: &str, content: &str) -> Vec<Event> {
    let result: Value = lenient_json::parse(content).unwrap_or_default();
    let output = if result.is_object() { result.clone() } else { content.into() };
    let Some(error) = result["error"].as_str() else {
        return vec![Event::ToolEnded { id, end: ToolEnd::Done, output }];
    };
    let denied = ["write_file", "patch"].contains(&tool) && error.contains(" denied: ");
    let denial = denied.then(|| Event::Denied { id: id.clone(), what: error.to_owned() });
    denial.into_iter().chain([Event::ToolEnded { id, end: ToolEnd::Failed, output }]).collect()
}
