//! `import claude` and `import codex`. The `real_memory` suite imports what the real programs write.

use crate::hooks::{hook, prompt};
use crate::{files_holding, folder, found};
use brain_tests::World;
use serde_json::{Value, json};

fn claude_line(session: &str, cwd: &str, id: &str, role: &str, content: Value) -> String {
    let line = json!({
        "type": role, "sessionId": session, "cwd": cwd, "uuid": id, "timestamp": "2026-01-31T10:00:00.000Z",
        "message": { "role": role, "content": content },
    });
    format!("{line}\r\n")
}

#[test]
fn claude_codes_transcripts_go_to_their_projects_once() {
    let world = World::with_files(&[("src/tax.py", "")]);
    let (root, other) = (world.room(), world.root.join("gone"));
    let line = |id, role, content| claude_line("s", &format!("{root}/src"), id, role, content);
    let text =
        |text: &str| json!([{ "type": "thinking", "thinking": "unsaid" }, { "type": "text", "text": text }]);
    let edit = json!({ "file_path": format!("{root}/src/tax.py"), "new_string": "def round_levy(unsaid):" });
    let lines = [
        "\u{feff}".to_owned() + &line("1", "user", json!("Why is the total off?")),
        line("2", "assistant", text("Let me look.")),
        line("3", "assistant", json!([{ "type": "tool_use", "name": "Edit", "input": edit }])),
        line("4", "user", json!([{ "type": "tool_result", "content": "unsaid" }])),
        "{\"type\": \"user\", \"mess\n\u{0}\n[]\n".to_owned(),
        line("5", "assistant", text("It was truncated.")),
        line("6", "user", json!("<task-notification>unsaid</task-notification>")),
        line("7", "user", json!("Ship it")),
        line("8", "assistant", text("Shipped.")),
    ];
    let write =
        |name: &str, text: String| world.write(world.home.join(".claude/projects/p").join(name), text);
    write("a.jsonl", lines.concat().trim_end().to_owned());
    write("b.jsonl", lines[1].replace(r#""sessionId":"s""#, r#""sessionId":"fork""#));
    write("c.jsonl", claude_line("t", other.to_str().unwrap(), "1", "user", json!("Elsewhere")));
    write("d.jsonl", claude_line("u", world.paths.state.to_str().unwrap(), "1", "user", json!("unsaid")));
    write(
        "s/subagents/e.jsonl",
        line("9", "user", json!("unsaid")).replacen('{', r#"{"isSidechain":true,"#, 1),
    );
    hook(&world, prompt("s", "Why is the total off?\n"));
    hook(
        &world,
        json!({ "hook_event_name": "Stop", "session_id": "s", "last_assistant_message": "Shipped." }),
    );

    let report =
        world.brainctl(&["import", "claude", "--json"]).exits(0).says("Reading 5 transcripts").json();
    let figures =
        ["messages", "already_present", "damaged_lines", "agents_transcripts"].map(|name| &report[name]);
    assert_eq!(figures, [4, 3, 3, 1], "{report}");
    assert_eq!(report["rooms"][other.to_str().unwrap()], 1);
    let transcript = world.home.join(".claude/projects/p/c.jsonl");
    assert_eq!(report["missing_folders"], json!({ other.to_str().unwrap(): [transcript] }));
    let page = world.read(folder(&world).join("daily/2026-01-31/s.md"));
    assert!(page.find("Let me look") < page.find("truncated") && page.contains("Ship it"), "{page}");
    assert_eq!(files_holding(&world, "unsaid"), "");
    for touched in ["round_levy", "src/tax.py"] {
        assert_eq!(found(&world, touched, "content")[0], "It was truncated.");
    }

    world.brainctl(&["forget", "7"]).exits(0);
    world.brainctl(&["import", "claude"]).exits(0).says("imported 0 messages");
    world.brainctl(&["memory", "erase", "--confirm"]).exits(0);
    world
        .brainctl(&["import", "claude"])
        .exits(0)
        .says("imported 5 messages")
        .says(&format!("no longer exist: {}.", other.display()));
    world.brainctl(&["import", "codex"]).exits(2).says("does not exist");
}

#[test]
fn codexs_transcripts_give_each_message_once_and_a_runs_prompt_is_left_out() {
    let world = World::small();
    let line = |kind: &str, payload: Value| {
        json!({ "timestamp": "2026-01-31T10:00:00Z", "type": kind, "payload": payload }).to_string()
    };
    let message = |role: &str, kind: &str, text: &str| {
        line(
            "response_item",
            json!({ "type": "message", "role": role, "content": [{ "type": kind, "text": text }] }),
        )
    };
    let meta = |id: &str| line("session_meta", json!({ "id": id, "cwd": world.room() }));
    let patch = json!({ "cmd": "apply_patch <<P\n*** Update File: old/levy.py\n+x\nP" }).to_string();
    let lines = [
        meta("s"),
        message("developer", "input_text", "Sandbox rules"),
        message("user", "input_text", "<environment_context>\n</environment_context>"),
        message("user", "input_text", "Round the total"),
        line("event_msg", json!({ "type": "user_message", "message": "Round the total" })),
        line("response_item", json!({ "type": "function_call", "arguments": patch })),
        line("response_item", json!({ "type": "function_call_output", "output": "Success" })),
        line("event_msg", json!({ "type": "agent_message", "message": "It rounds now." })),
        message("assistant", "output_text", "It rounds now."),
    ];
    world.write("../old/a.jsonl", lines.join("\n"));
    world.write("brain.toml", "memory = false\n");
    world.run(json!([brain_tests::runs::agent("a", "")]), &["--shared", "--no-gate"]);
    world.write(
        "../old/b.jsonl",
        [meta("t"), message("user", "input_text", &world.prompt("a", "task"))].join("\n"),
    );
    world.brainctl(&["import", "codex", "../old"]).exits(0).says("imported 2 messages").says("left out 1");
    assert_eq!(found(&world, "", "content"), ["It rounds now.", "Round the total"]);
    world.brainctl(&["recall", "levy"]).says("old/levy.py has since been removed");
}

#[test]
fn an_import_does_not_bring_back_what_a_hook_captured_and_the_user_removed() {
    let world = World::small();
    let texts = ["The quokka plan", "The numbat plan", "The wombat plan", "The bilby plan"];
    texts.iter().for_each(|text| drop(hook(&world, prompt("s", text))));
    world.brainctl(&["forget", &found(&world, "quokka", "key")[0]]).exits(0);
    let page = folder(&world).join(&found(&world, "numbat", "source")[0]);
    world.write(&page, world.read(&page).replace("numbat", "other"));
    folder(&world);
    for session in ["fork", "s"] {
        let lines = texts.map(|text| claude_line(session, world.room(), text, "user", json!(text)));
        world.write(format!("../old/{session}.jsonl"), lines[..if session == "s" { 4 } else { 2 }].concat());
    }
    world.brainctl(&["import", "claude", "../old"]).exits(0).says("imported 0 messages");
    assert_eq!(found(&world, "", "content").len(), 3);
}

#[test]
fn a_fork_by_codex_adds_only_its_own_messages_whichever_is_read_first() {
    let world = World::small();
    let write = |day: u8, metas: &[Value], texts: &[&str]| {
        let line = |kind: &str, payload: &Value| {
            json!({ "timestamp": format!("2026-01-0{day}T10:00:00Z"), "type": kind, "payload": payload })
                .to_string()
        };
        let said =
            texts.iter().map(|text| line("event_msg", &json!({ "type": "user_message", "message": text })));
        let lines: Vec<String> = metas.iter().map(|meta| line("session_meta", meta)).chain(said).collect();
        world.write(format!("../old/{day}.jsonl"), lines.join("\n"));
    };
    write(1, &[json!({ "id": "a" })], &["one", "two", "three"]);
    write(2, &[json!({ "id": "b", "forked_from_id": "a" })], &["one", "two", "four"]);
    write(3, &[json!({ "id": "c" }), json!({ "id": "b" })], &["one", "two", "four", "five"]);
    write(4, &[json!({ "id": "unrelated" })], &["one"]);
    for order in [[1, 2, 3, 4], [4, 3, 2, 1]] {
        for day in order {
            world.brainctl(&["import", "codex", &format!("../old/{day}.jsonl")]).exits(0);
        }
        let mut stored = found(&world, "", "content");
        stored.sort();
        assert_eq!(stored, ["five", "four", "one", "one", "three", "two"], "{order:?}");
        world.brainctl(&["memory", "erase", "--confirm"]).exits(0);
    }
}
