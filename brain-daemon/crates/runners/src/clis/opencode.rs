//! opencode: `opencode run --format json`, set up through `OPENCODE_CONFIG_CONTENT` and a plugin.

use crate::cli::{Cli, home_of, require_installed, write_plugin};
use crate::event::{Event, count, edited_files, known_cost, note, string, sum};
use crate::failure::Failure;
use crate::settings::RunnerSettings;
use crate::shim::Shim;
use crate::state::StateFolder;
use crate::{AttemptSpec, Launch, ModelCall, allowed, hook, path_text};
use brain_proto::document::Format;
use brain_proto::{Environment, Error, Result, Timestamp};
use brain_sandbox::policy::Rule;
use serde_json::{Value, json};

pub const CLI: Cli = Cli {
    name: "opencode",
    title: "opencode",
    install: "npm install -g opencode-ai",
    log_in: "Run `opencode auth login`",
    allow_edits: "Set `permission.edit` to \"allow\" in opencode.json",
    lost_conversation: Some("Session not found"),
    is_installed: |env| env.which("opencode").is_some(),
    prepare: require_installed,
    launch,
    events: Some(events),
    records: None,
    state,
};

const CONFIG: &str = "OPENCODE_CONFIG_CONTENT";

fn state(env: &Environment) -> Vec<Rule> {
    let own = |variable: &str, usual: &str| home_of(env, variable, usual).join("opencode");
    let config = StateFolder {
        hooks: &["opencode.json", "plugin/", "plugins/", "tool/", "tools/"],
        rare_hooks: &["opencode.jsonc", "config.json"],
        settings: &[
            "package.json",
            "node_modules/",
            "AGENTS.md",
            "agent/",
            "agents/",
            "command/",
            "commands/",
            "skills/",
        ],
        private: &[],
    };
    let programs = StateFolder { settings: &["bin/"], ..StateFolder::default() };
    [
        config.at(&own("XDG_CONFIG_HOME", ".config")),
        programs.at(&own("XDG_DATA_HOME", ".local/share")),
        programs.at(&own("XDG_CACHE_HOME", ".cache")),
        StateFolder::default().at(&own("XDG_STATE_HOME", ".local/state")),
    ]
    .concat()
}

fn launch(attempt: &AttemptSpec, settings: &RunnerSettings) -> Result<Launch> {
    let mut launch =
        Launch::new(attempt, &["opencode", "run", "--format", "json", "--dir", &path_text(&attempt.cwd)]);
    launch.option("-m", &attempt.model);
    launch.option("-s", &attempt.conversation);
    let mut config = Format::Json
        .parse(attempt.env.get(CONFIG).unwrap_or("{}"))
        .ok()
        .filter(Value::is_object)
        .ok_or_else(|| {
            Error::invalid(format!("{CONFIG} is not a JSON object")).hint("Fix it or unset it.")
        })?;
    if let Some(shim) = Shim::of(attempt)? {
        section(&mut config, "mcp")["brain"] =
            json!({ "type": "local", "command": [shim.command], "environment": shim.env, "enabled": true });
        let mut plugins = config["plugin"].as_array().cloned().unwrap_or_default();
        let plugin =
            json!({ "hook": hook::command(attempt, false)?, "hasBudget": attempt.allowance.is_limited() });
        plugins.push(write_plugin(attempt, &plugin)?.into());
        config["plugin"] = plugins.into();
    }
    if attempt.permissions.yolo && !attempt.permissions.read_only {
        launch.push(&["--auto"]);
    } else {
        restrict(section(&mut config, "permission"), attempt);
    }
    launch.argv.extend(settings.args.iter().cloned());
    launch.env.set(CONFIG, config.to_string());
    Ok(launch)
}

/// A section of the configuration, as an object. opencode treats a bare string as the rule for `*`.
fn section<'a>(config: &'a mut Value, name: &str) -> &'a mut Value {
    match &config[name] {
        Value::Object(_) => {}
        Value::String(rule) => config[name] = json!({ "*": rule }),
        _ => config[name] = json!({}),
    }
    &mut config[name]
}

/// The last matching rule wins. The fallback is `deny`, not `ask`, because a question would end the
/// agent's turn.
fn restrict(permission: &mut Value, attempt: &AttemptSpec) {
    let only = |patterns: Vec<String>| {
        let allowed = patterns.into_iter().map(|pattern| (pattern, "allow"));
        Value::from_iter([("*".to_owned(), "deny")].into_iter().chain(allowed))
    };
    let commands = allowed::prefixes(&attempt.permissions.commands);
    permission["bash"] =
        only(commands.into_iter().flat_map(|command| [format!("{command} *"), command]).collect());
    permission["external_directory"] =
        only(attempt.readable.iter().map(|folder| format!("{}/*", folder.display())).collect());
    if attempt.permissions.runs_any_command() {
        // A command that names a path elsewhere needs the second permission too.
        permission["bash"] = json!({ "*": "allow" });
        permission["external_directory"] = json!({ "*": "allow" });
    }
    if attempt.permissions.read_only {
        permission["edit"] = "deny".into();
    }
}

fn events(line: &Value) -> Vec<Event> {
    let (part, mut events) = (&line["part"], Vec::from_iter(Event::conversation(&line["sessionID"])));
    match line["type"].as_str().unwrap_or_default() {
        "text" => events.push(Event::Said(string(&part["text"]))),
        "tool_use" => {
            let (id, tool, state) = (&part["callID"], string(&part["tool"]), &part["state"]);
            events.push(Event::tool(id, &tool, &state["input"]));
            let failed = state["status"] == "error";
            events.push(Event::tool_ended(id, failed, &state[if failed { "error" } else { "output" }]));
            let error = string(&state["error"]);
            let denied = error.contains("rejected permission") || error.contains("rule which prevents");
            if denied && !edited_files(&tool, &state["input"]).is_empty() {
                events.push(Event::Denied { id: string(id), what: note(&tool, &state["input"]) });
            }
        }
        "step_finish" => {
            let tokens = &part["tokens"];
            let call = ModelCall {
                model: String::new(),
                input: count(&tokens["input"]),
                output: sum(tokens, &["output", "reasoning"]).unwrap_or(0),
                cache_read: count(&tokens["cache"]["read"]),
                cache_write: count(&tokens["cache"]["write"]),
                cost_usd: known_cost(&part["cost"]),
            };
            let call = call.with_total(count(&tokens["total"]));
            events.extend([Event::Call { id: string(&part["id"]), call }, Event::Completed]);
        }
        "error" => {
            let (name, data) = (string(&line["error"]["name"]), &line["error"]["data"]);
            let status = data["statusCode"].as_u64().or((name == "ProviderAuthError").then_some(401));
            // The response's body has the provider's code, which the message may lack.
            let message = data["message"].as_str().unwrap_or(&name);
            let retry_after = string(&data["responseHeaders"]["retry-after"]).parse().ok();
            let retry_at = retry_after.map(|seconds| Timestamp::now().plus_seconds(seconds));
            let whole = format!("{message} {}", string(&data["responseBody"]));
            let Failure { cause, until, .. } = Failure::of_response(status, &whole, retry_at);
            events.push(Event::Failed(Failure { until, ..Failure::new(cause, message) }));
        }
        _ => {}
    }
    events
}
