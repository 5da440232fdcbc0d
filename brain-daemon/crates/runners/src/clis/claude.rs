//! Claude Code: `claude -p` with stream-json events.

use crate::cli::{Cli, Records, home_of, require_installed};
use crate::event::{Event, count, edited_files, items, note, string, sum};
use crate::failure::{Cause, Failure};
use crate::lines::Lines;
use crate::settings::RunnerSettings;
use crate::shim::Shim;
use crate::state::StateFolder;
use crate::{AttemptSpec, Launch, ModelCall, Usage, allowed, hook};
use brain_proto::paths::user_id;
use brain_proto::{Context, Environment, Result, Timestamp};
use brain_sandbox::policy::Rule;
use brain_support::files::children;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::path::PathBuf;

pub const CLI: Cli = Cli {
    name: "claude",
    title: "Claude Code",
    install: "npm install -g @anthropic-ai/claude-code",
    log_in: "Run `claude` and /login, or set ANTHROPIC_API_KEY",
    allow_edits: "Look for a `deny` or `ask` rule in Claude Code's /permissions",
    lost_conversation: Some("No conversation found with session ID"),
    is_installed: |env| env.which("claude").is_some(),
    prepare: require_installed,
    launch,
    events: Some(events),
    records: Some(|attempt| Box::new(Subagents::new(attempt))),
    state,
};

const TOKENS: [&str; 4] =
    ["input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];

fn state(env: &Environment) -> Vec<Rule> {
    let folder = StateFolder {
        hooks: &["settings.json", "agents/", "commands/", "skills/"],
        rare_hooks: &[
            ".config.json",
            "hooks/",
            "scripts/",
            "plugins/installed_plugins.json",
            "plugins/cache/",
        ],
        settings: &[
            ".claude.json",
            "settings.local.json",
            "CLAUDE.md",
            "rules/",
            "output-styles/",
            "local/",
            "plugins/",
        ],
        private: &["shell-snapshots/", "session-env/"],
    };
    folder.at(&home_of(env, "CLAUDE_CONFIG_DIR", ".claude"))
}

fn launch(attempt: &AttemptSpec, settings: &RunnerSettings) -> Result<Launch> {
    let mut launch = Launch::new(attempt, &["claude", "-p", "--output-format", "stream-json", "--verbose"]);
    launch.option("--model", &attempt.model);
    launch.option("--resume", &attempt.conversation);
    // Claude Code counts by list prices, which the user's own would contradict.
    let dollars = attempt.allowance.dollars.filter(|_| !attempt.prices().has_own_for_claude());
    launch.option("--max-budget-usd", &dollars.map(|left| format!("{:.6}", left.max(1e-6))));
    if attempt.allowance.is_limited() {
        // Only these events have a call's output tokens.
        launch.push(&["--include-partial-messages"]);
    }
    let mut tools: Vec<String> =
        attempt.readable.iter().map(|folder| format!("Read(/{}/**)", folder.display())).collect();
    for command in allowed::prefixes(&attempt.permissions.commands) {
        tools.extend([format!("Bash({command})"), format!("Bash({command} *)")]);
    }
    if let Some(shim) = Shim::of(attempt)? {
        launch.push(&["--mcp-config", &shim.write_config(attempt)?, "--settings", &write_hooks(attempt)?]);
        tools.insert(0, "mcp__brain".into());
    }
    if attempt.permissions.read_only {
        launch.push(&["--permission-mode", "dontAsk", "--disallowedTools", "Edit", "Write", "NotebookEdit"]);
    } else if attempt.permissions.yolo && user_id() != 0 {
        launch.push(&["--dangerously-skip-permissions"]);
    } else {
        launch.push(&["--permission-mode", "acceptEdits"]);
        // Claude Code does not let root skip permissions, so for root each tool is allowed by name.
        if attempt.permissions.yolo {
            tools.extend(["Bash", "Read", "Edit", "Write", "WebFetch", "WebSearch"].map(String::from));
        } else if attempt.permissions.sandboxed {
            tools.extend(["Bash", "Read"].map(String::from));
        }
    }
    launch.argv.extend(settings.args.iter().cloned());
    if !tools.is_empty() {
        launch.push(&["--allowedTools"]);
        launch.argv.extend(tools);
    }
    // The run may have been started from inside Claude Code. Its agents must not look like nested sessions.
    launch.env.0.retain(|name, _| !["CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT"].contains(&name.as_str()));
    // By default Claude Code retries even a bad key for three minutes.
    launch.env.0.entry("CLAUDE_CODE_MAX_RETRIES".into()).or_insert_with(|| "4".into());
    Ok(launch)
}

fn write_hooks(attempt: &AttemptSpec) -> Result<String> {
    let argv = hook::command(attempt, false)?;
    let command = shlex::try_join(argv.iter().map(String::as_str)).context("quote the hook's command")?;
    let on =
        |tools: &str| json!([{ "matcher": tools, "hooks": [{ "type": "command", "command": command }] }]);
    let mut hooks = json!({ "PostToolUse": on("*") });
    if attempt.allowance.is_limited() {
        hooks["PostToolUseFailure"] = on("*");
    }
    if attempt.shared_folder {
        hooks["PreToolUse"] = on("Edit|Write|MultiEdit|NotebookEdit");
    }
    // A compaction replaces the prompt with a summary. What this hook prints is added after it.
    if attempt.rules_file().exists() {
        let print =
            shlex::try_join(["cat", &*attempt.rules_file().to_string_lossy()]).context("quote a path")?;
        hooks["SessionStart"] =
            json!([{ "matcher": "compact", "hooks": [{ "type": "command", "command": print }] }]);
    }
    attempt.write("claude-settings.json", json!({ "hooks": hooks }).to_string())
}

/// Whether JSON that some command printed is one of Claude Code's events.
pub fn is_event(line: &Value) -> bool {
    match line["type"].as_str() {
        Some("assistant" | "user") => line["message"].is_object(),
        Some("system") => line["session_id"].is_string(),
        Some("result") => line["is_error"].is_boolean() || line["total_cost_usd"].is_number(),
        Some("stream_event") => line["event"].is_object(),
        other => other == Some("rate_limit_event"),
    }
}

pub fn events(line: &Value) -> Vec<Event> {
    let blocks = items(&line["message"]["content"]);
    match line["type"].as_str().unwrap_or_default() {
        "system" if line["subtype"] == "init" => Vec::from_iter(Event::conversation(&line["session_id"])),
        // An error message generated by Claude Code itself. The result event repeats it.
        "assistant" if line["message"]["model"] == "<synthetic>" => Vec::new(),
        "assistant" => {
            let message = &line["message"];
            let content = blocks.filter_map(|block| match block["type"].as_str()? {
                "tool_use" => Some(Event::tool(&block["id"], block["name"].as_str()?, &block["input"])),
                "text" => Some(Event::Said(string(&block["text"]))),
                _ => None,
            });
            content.chain([call(&message["id"], message)]).collect()
        }
        "stream_event" => match (line["event"]["type"].as_str(), &line["event"]["message"]) {
            (Some("message_start"), message) => vec![call(&message["id"], message)],
            (Some("message_delta"), _) if line["api_message_id"].is_string() => {
                vec![call(&line["api_message_id"], &line["event"])]
            }
            _ => Vec::new(),
        },
        "user" => blocks
            .filter(|block| block["type"] == "tool_result")
            .map(|block| {
                Event::tool_ended(&block["tool_use_id"], block["is_error"] == true, &block["content"])
            })
            .collect(),
        // With paid extra usage, it goes on past the limit.
        "rate_limit_event" if line["rate_limit_info"]["isUsingOverage"] == true => Vec::new(),
        "rate_limit_event" if line["rate_limit_info"]["status"] == "rejected" => {
            let until =
                line["rate_limit_info"]["resetsAt"].as_i64().map(|at| Timestamp(at.saturating_mul(1000)));
            let cause = Cause::RateLimit;
            vec![Event::Failed(Failure { cause, message: cause.summary().into(), until })]
        }
        "result" => result(line),
        _ => Vec::new(),
    }
}

fn call(id: &Value, message: &Value) -> Event {
    Event::Call { id: string(id), call: tokens_of(message) }
}

fn tokens_of(message: &Value) -> ModelCall {
    let [input, output, cache_write, cache_read] = TOKENS.map(|field| count(&message["usage"][field]));
    ModelCall { model: string(&message["model"]), input, output, cache_read, cache_write, cost_usd: None }
}

fn result(line: &Value) -> Vec<Event> {
    let mut events = Vec::from_iter(Event::conversation(&line["session_id"]));
    match line["model_usage_since_last_result"].as_object() {
        Some(models) => {
            let fields = ["inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"];
            let calls = |(model, used): (&String, &Value)| {
                let [input, output, cache_read, cache_write] = fields.map(|field| count(&used[field]));
                // For a model that it does not know, Claude Code guesses a price.
                let cost_usd = used["costUSD"].as_f64().filter(|_| used["costBasis"] != "unknown");
                ModelCall { model: model.clone(), input, output, cache_read, cache_write, cost_usd }
            };
            events.push(Event::Settled(models.iter().map(calls).collect()));
        }
        None => events.extend([
            Event::Total(Usage::new(sum(&line["usage"], &TOKENS), None)),
            Event::RunningTotal(Usage::new(None, line["total_cost_usd"].as_f64())),
        ]),
    }
    for denial in items(&line["permission_denials"]) {
        let (tool, input) = (denial["tool_name"].as_str().unwrap_or_default(), &denial["tool_input"]);
        if !edited_files(tool, input).is_empty() {
            events.push(Event::Denied { id: string(&denial["tool_use_id"]), what: note(tool, input) });
        }
    }
    let words = [&line["result"], &line["errors"][0], &line["subtype"]].into_iter().find_map(Value::as_str);
    let words = words.unwrap_or_default();
    // `subtype` is "success" even for a 401, and older versions report a usage limit as a one-line answer.
    let failure = if line["subtype"] == "error_max_budget_usd" {
        Some(Failure::new(Cause::Budget, words))
    } else if line["stop_reason"] == "refusal" {
        Some(Failure::new(Cause::Refusal, words))
    } else if line["is_error"] == true {
        Some(Failure::of(line["api_error_status"].as_u64(), words))
    } else if words.lines().count() == 1 {
        Failure::announced(words, false)
    } else {
        None
    };
    match failure {
        Some(failure) => events.push(Event::Failed(failure)),
        None => events.extend([Event::Recovered, Event::Answered(string(&line["result"])), Event::Completed]),
    }
    events
}

/// The transcripts of Claude Code's subagents. Until the attempt ends, only they have those calls' output tokens.
struct Subagents {
    projects: PathBuf,
    began: Timestamp,
    /// The conversation's project, once it is known.
    project: Option<PathBuf>,
    files: HashMap<PathBuf, Lines>,
}

impl Subagents {
    fn new(attempt: &AttemptSpec) -> Subagents {
        let projects = home_of(&attempt.env, "CLAUDE_CONFIG_DIR", ".claude").join("projects");
        Subagents { projects, began: attempt.began(), project: None, files: HashMap::new() }
    }
}

impl Records for Subagents {
    fn new_events(&mut self, conversation: Option<&str>) -> Vec<Event> {
        let Some(id) = conversation else { return Vec::new() };
        let has_it = |project: &PathBuf| project.join(format!("{id}.jsonl")).exists();
        self.project = self.project.take().or_else(|| children(&self.projects).into_iter().find(has_it));
        let files = self.project.iter().flat_map(|project| children(&project.join(id).join("subagents")));
        let mut events = Vec::new();
        for file in
            files.filter(|file| file.is_file() && file.extension().is_some_and(|ending| ending == "jsonl"))
        {
            self.files.entry(file.clone()).or_insert_with(|| Lines::new(file)).read(u64::MAX, |line| {
                let Ok(line) = brain_proto::lenient_json::parse::<Value>(line) else { return };
                if line["type"] == "assistant"
                    && Timestamp::parse(&string(&line["timestamp"])) >= Some(self.began)
                {
                    events.push(Event::RecordedCall {
                        id: string(&line["message"]["id"]),
                        call: tokens_of(&line["message"]),
                    });
                }
            });
        }
        events
    }
}
