//! Codex: `codex exec --json`. Brain sets no hooks, because that would mean disabling the user's trust check.

use super::codex_rollout::Rollout;
use crate::cli::{Cli, Records, home_of, is_checkout_trusted, require_installed};
use crate::event::{Event, ToolEnd, items, note, string, sum};
use crate::failure::{Cause, Failure};
use crate::settings::RunnerSettings;
use crate::shim::Shim;
use crate::state::StateFolder;
use crate::{AttemptSpec, Launch, Usage};
use brain_proto::{Context, Environment, Result, document};
use brain_sandbox::policy::Rule;
use serde_json::{Value, json};

pub const CLI: Cli = Cli {
    name: "codex",
    title: "Codex",
    install: "npm install -g @openai/codex",
    log_in: "Run `codex login`, or set your provider's key",
    allow_edits: "Check that Codex's `workspace-write` sandbox works on this machine",
    lost_conversation: Some("no rollout found"),
    is_installed: |env| env.which("codex").is_some(),
    prepare: require_installed,
    launch,
    events: Some(events),
    records: Some(|attempt| Box::new(Rollout::new(attempt))),
    state,
};

fn state(env: &Environment) -> Vec<Rule> {
    let folder = StateFolder {
        hooks: &["config.toml", "hooks.json", "rules/"],
        rare_hooks: &[".env", "hooks/"],
        settings: &["AGENTS.md", "AGENTS.override.md", "prompts/", "skills/", "plugins/", "packages/"],
        private: &["shell_snapshots/", "tmp/"],
    };
    folder.at(&home_of(env, "CODEX_HOME", ".codex"))
}

fn launch(attempt: &AttemptSpec, settings: &RunnerSettings) -> Result<Launch> {
    let mut launch = Launch::new(attempt, &["codex", "exec", "--json", "--skip-git-repo-check"]);
    launch.option("-m", &attempt.model);
    match (attempt.permissions.read_only, attempt.permissions.yolo) {
        (false, true) => launch.push(&["--dangerously-bypass-approvals-and-sandbox"]),
        (read_only, _) => {
            let sandbox = match read_only {
                // Codex's own sandbox cannot start in every back end, and would close the network.
                _ if attempt.permissions.sandboxed => "danger-full-access",
                true => "read-only",
                false => "workspace-write",
            };
            launch.push(&["-s", sandbox, "-c", "approval_policy=\"never\""]);
            if sandbox == "workspace-write" {
                allow_builds_and_tests(&mut launch, attempt)?;
            }
        }
    }
    let config = home_of(&attempt.env, "CODEX_HOME", ".codex").join("config.toml");
    let config = document::read_value(&config).ok().flatten().unwrap_or_default();
    if is_checkout_trusted(attempt, |folder| {
        Some(config["projects"][folder]["trust_level"].as_str()? == "trusted")
    }) {
        let projects = json!({ crate::path_text(&attempt.cwd): { "trust_level": "trusted" } });
        let projects = toml::Value::try_from(projects).context("describe the worktree to Codex")?;
        launch.push(&["-c", &format!("projects={projects}")]);
    }
    if let Some(shim) = Shim::of(attempt)? {
        let server = json!({
            "command": shim.command, "args": [], "env": shim.env, "enabled": true, "required": true,
            "default_tools_approval_mode": "approve",
        });
        let server = toml::Value::try_from(server).context("describe the shim to Codex")?;
        launch.push(&["-c", &format!("mcp_servers.brain={server}")]);
    }
    launch.argv.extend(settings.args.iter().cloned());
    launch.option("resume", &attempt.conversation);
    launch.push(&["-"]);
    if let Some(Event::RunningTotal(usage)) =
        Rollout::new(attempt).new_events(attempt.conversation.as_deref()).pop()
    {
        attempt.record_spent_before(usage)?;
    }
    Ok(launch)
}

/// Opens what Brain's own sandbox does. Otherwise compilers cannot write their caches, and tests cannot
/// listen on loopback.
fn allow_builds_and_tests(launch: &mut Launch, attempt: &AttemptSpec) -> Result<()> {
    launch.push(&["-c", "sandbox_workspace_write.network_access=true"]);
    brain_proto::paths::create_private_dir(&attempt.cache)?;
    for folder in brain_sandbox::policy::places::cache_folders(&attempt.env).iter().chain([&attempt.cache]) {
        launch.push(&["--add-dir", &crate::path_text(folder)]);
    }
    Ok(())
}

fn events(line: &Value) -> Vec<Event> {
    let (item, kind) = (&line["item"], line["type"].as_str().unwrap_or_default());
    let id = string(&item["id"]);
    match (kind, item["type"].as_str().unwrap_or_default()) {
        ("thread.started", _) => Vec::from_iter(Event::conversation(&line["thread_id"])),
        ("item.started", "command_execution") => {
            vec![Event::tool(&item["id"], "shell", &serde_json::json!({ "command": item["command"] }))]
        }
        ("item.completed", "command_execution") => {
            vec![Event::tool_ended(&item["id"], item["status"] != "completed", &item["aggregated_output"])]
        }
        ("item.completed", "mcp_tool_call") => {
            let output = if item["error"].is_null() { &item["result"] } else { &item["error"] };
            vec![Event::tool_ended(&item["id"], item["status"] != "completed", output)]
        }
        ("item.started", "mcp_tool_call") => {
            vec![Event::Tool {
                id,
                note: note(&string(&item["tool"]), &item["arguments"]),
                edits: Vec::new(),
                input: item["arguments"].clone(),
            }]
        }
        ("item.completed", "agent_message") => vec![Event::Said(string(&item["text"]))],
        ("item.completed", "file_change") => {
            let note = note("edit", &item["changes"][0]);
            let edits = items(&item["changes"]).map(|change| string(&change["path"]).into()).collect();
            let end = match item["status"] == "completed" {
                true => Event::ToolEnded { id: id.clone(), end: ToolEnd::Done, output: Value::Null },
                false => Event::Denied { id: id.clone(), what: note.clone() },
            };
            vec![Event::Tool { id, note, edits, input: item["changes"].clone() }, end]
        }
        ("turn.completed", _) => {
            let total = Usage::new(sum(&line["usage"], &["input_tokens", "output_tokens"]), None);
            vec![Event::Recovered, Event::RunningTotal(total), Event::Completed]
        }
        ("error", _) if string(&line["message"]).contains("waiting for network") => {
            vec![Event::Stalled(Failure::new(Cause::Outage, &string(&line["message"])))]
        }
        // Any other `error` event is ignored, since it may be only a retry or a warning.
        ("turn.failed", _) => vec![Event::Failed(Failure::of(None, &string(&line["error"]["message"])))],
        _ => Vec::new(),
    }
}
