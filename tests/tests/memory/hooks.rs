//! The memory hooks for Claude Code and Codex, and `setup --memory`.

use crate::found;
use brain_tests::{Output, World};
use serde_json::{Value, json};

pub fn hook(world: &World, event: impl ToString) -> Output {
    world.write("../event.json", event.to_string());
    Output::of(world.command("sh").args(["-c", "brainctl memory hook < ../event.json"])).exits(0)
}

pub fn prompt(session: &str, text: &str) -> Value {
    json!({ "hook_event_name": "UserPromptSubmit", "session_id": session, "prompt": text })
}

#[test]
fn a_hook_recalls_other_conversations_and_never_blocks_a_prompt() {
    let mut world = World::plain();
    assert_eq!(hook(&world, prompt("a", "The staging port is 8443")).stdout, "");
    hook(&world, json!({ "hook_event_name": "Stop", "session_id": "a", "last_assistant_message": "Noted." }));
    assert_eq!(
        hook(&world, prompt("a", "And the staging port again?")).stdout,
        "",
        "the model has that already"
    );
    hook(&world, prompt("b", "Which staging port?")).says("additionalContext").says("8443");
    let again = hook(&world, prompt("c", "Which staging port?")).says("8443");
    assert!(!again.stdout.contains("Which staging"), "{again:?}");
    hook(&world, "not JSON").says("cannot read");

    world.set_env("BRAIN_RUN", "r1");
    assert_eq!(hook(&world, prompt("d", "The staging port, in a run")).stdout, "");
    assert_eq!(found(&world, "", "key").len(), 5);
}

#[test]
fn a_conversation_keeps_its_project_in_a_subfolder_or_a_nested_repository() {
    let mut world = World::plain();
    world.sh("mkdir plain && git init -q nested");
    hook(&world, prompt("a", "We deploy the billing service on Tuesdays"));
    hook(&world, prompt("b", "hello"));
    let room = world.room().to_owned();
    let ask_in = |session: &str, folder: &str| {
        let mut event = prompt(session, "When do we deploy the billing service?");
        event["cwd"] = format!("{room}/{folder}").into();
        event
    };
    for folder in ["plain", "nested"] {
        hook(&world, ask_in("b", folder)).says("Tuesdays");
        assert_eq!(hook(&world, ask_in("b", folder)).stdout, "", "it has been given that");
    }
    assert_eq!(hook(&world, ask_in("c", "nested")).stdout, "", "it began in another project");
    world.set_env("CLAUDE_PROJECT_DIR", &room);
    hook(&world, ask_in("d", "nested")).says("Tuesdays");
}

#[test]
fn a_turn_that_is_compacted_gets_its_rules_back() {
    let world = World::small();
    world.brainctl(&["remember", "style", "Write British English", "--pin"]).exits(0);
    for folder in ["api", "db", "ui"] {
        world.brainctl(&["remember", folder, &format!("Mind {folder}"), "--pin", "--path", folder]).exits(0);
    }
    hook(&world, prompt("s", "Tidy the api"));
    let edit = json!({ "type": "tool_use", "name": "Write", "input": { "file_path": "db/a.sql" } });
    let lines = [("user", json!("Tidy the api")), ("assistant", json!([edit]))]
        .map(|(role, content)| json!({ "type": role, "message": { "content": content } }).to_string());
    world.write("../s.jsonl", lines.join("\n"));
    let start = |source: &str| {
        let event = json!({
            "hook_event_name": "SessionStart", "session_id": "s", "source": source, "cwd": world.room(),
            "transcript_path": world.root.join("s.jsonl"),
        });
        hook(&world, event)
    };
    assert_eq!(start("startup").stdout, "");
    let output = start("compact").says("British").says("Mind api").says("Mind db");
    assert!(!output.stdout.contains("Mind ui"), "{output:?}");
    assert_eq!(output.json()["hookSpecificOutput"]["hookEventName"], "SessionStart");
}

#[test]
fn set_up_twice_and_removed_leaves_the_users_settings_as_they_were() {
    let world = World::plain();
    let hooks = "{\n  \"hooks\": {\n    \"Stop\": [\n      { \"hooks\": [{ \"type\": \"command\", \"command\": \"mine\" }] }\n    ]\n  }\n}\n";
    for (client, file, before, mark) in [
        ("claude", ".claude/settings.json", hooks, "memory hook"),
        ("codex", ".codex/hooks.json", hooks, "memory hook"),
        ("hermes", ".hermes/config.yaml", "# mine\nmemory:\n  memory_enabled: true\n", "provider: \"brain\""),
    ] {
        let file = world.home.join(file);
        world.write(&file, before);
        world.brainctl(&["setup", client]).exits(0);
        assert!(!world.read(&file).contains(mark), "memory is opt-in");
        world.brainctl(&["setup", client, "--memory"]).exits(0);
        world.brainctl(&["setup", client, "--memory"]).exits(0).says("already");
        assert!(world.read(&file).contains(mark), "{}", world.read(&file));
        world.brainctl(&["setup", client, "--remove"]).exits(0);
        assert_eq!(world.read(&file), before);
    }
    assert!(!world.home.join(".hermes/plugins").exists());
    world.brainctl(&["setup", "gemini", "--memory"]).exits(2).says("no automatic memory");
}

#[test]
fn another_provider_is_never_displaced() {
    let world = World::plain();
    let (file, before) = (world.home.join(".hermes/config.yaml"), "memory:\n  provider: brainiac\n");
    world.write(&file, before);
    world.brainctl(&["setup", "hermes", "--memory"]).exits(2).says("brainiac").says("hermes memory off");
    world.brainctl(&["setup", "hermes", "--memory", "--remove"]).exits(0);
    assert!(world.read(&file) == before && !world.home.join(".hermes/plugins").exists());
}
