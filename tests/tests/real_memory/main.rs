//! Automatic memory in the real Hermes, Claude Code and Codex, against the scripted model.
#![cfg(feature = "real")]

use brain_tests::model::{Model, Step};
use brain_tests::{Output, World, real_tools, repository};
use serde_json::json;
use std::path::Path;

const FACT: &str = "The Juniper review is in room 4417.";
const QUESTION: &str = "Where is the Juniper review?";

fn set_up(cli: &str) -> (World, Model) {
    let (mut world, model) = (World::with_files(&[("a.txt", "")]).with_real_tools(), Model::start());
    model.configure(&mut world, cli);
    world.brainctl(&["setup", cli, "--memory"]).exits(0);
    (world, model)
}

fn hermes(world: &World, arguments: &[&str]) -> Output {
    Output::of(world.command("hermes").args(arguments)).exits(0)
}

/// `settings` gives a profile's config.json from its name.
fn hermes_remembers_within_a_profile(settings: impl Fn(&World, &str) -> serde_json::Value) -> World {
    let (world, model) = set_up("hermes");
    let (first, other) = (world.home.join(".hermes"), world.home.join(".hermes/profiles/other"));
    world.write(other.join("config.yaml"), world.read(first.join("config.yaml")));
    Output::of(world.command("brainctl").args(["setup", "hermes", "--memory"]).env("HERMES_HOME", &other))
        .exits(0);
    world.write(first.join("brain/config.json"), settings(&world, "first").to_string());
    world.write(other.join("brain/config.json"), settings(&world, "other").to_string());

    hermes(&world, &["chat", "-Q", "-q", FACT]);
    hermes(&world, &["-z", QUESTION]);
    let asked = model.conversation(QUESTION);
    assert!(asked.holds("<memory-context>") && asked.holds("room 4417"));
    assert!(!asked.offers("recall") && !asked.offers("capture"));
    hermes(&world, &["-p", "other", "chat", "-Q", "-q", "Once more: where is the Juniper review?"]);
    assert!(!model.conversation("Once more").holds("4417"));
    hermes(&world, &["memory", "status"]).says("daemon: healthy").says("memories: 4").says("available ✓");
    world
}

#[test]
fn hermes_remembers_through_the_service() {
    let world = hermes_remembers_within_a_profile(|_, _| json!({ "recall_timeout": 7.5 }));
    world.brainctl(&["--room", "hermes:other", "recall", "Juniper"]).says("Once more");
    world.brainctl(&["setup", "hermes", "--memory", "--remove"]).exits(0);
    assert!(!world.home.join(".hermes/plugins/brain").exists());
}

#[test]
fn hermes_remembers_when_embedded() {
    let world = hermes_remembers_within_a_profile(
        |world, profile| json!({ "mode": "embedded", "workspace_dir": world.root.join(profile), "recall_timeout": 7.5 }),
    );
    assert!(world.sh("cat ../first/daily/*/*.md").contains(FACT));
    assert!(!world.paths.database.exists() && !world.root.join("first/.brain/brain.sock").exists());
}

#[test]
fn hermes_gets_the_rules() {
    let (world, model) = set_up("hermes");
    world
        .brainctl(&["--room", "hermes:default", "remember", "style", "Write British English", "--pin"])
        .exits(0);
    hermes(&world, &["-z", QUESTION]);
    assert!(model.conversation(QUESTION).holds("British English"));
}

#[test]
fn the_plugins_folder_installs_by_itself() {
    let (mut world, model) = (World::with_files(&[("a.txt", "")]).with_real_tools(), Model::start());
    model.configure(&mut world, "hermes");
    Output::of(world.command("cp").arg("-R").arg(repository().join("brain-cli/hermes")).arg(".")).exits(0);
    world.commit("Add the plugin");
    hermes(&world, &["plugins", "install", &format!("file://{}#hermes/brain", world.room()), "--no-enable"]);
    hermes(&world, &["memory", "setup", "brain"]);
    hermes(&world, &["memory", "status"]).says("daemon: healthy").says("workspace: hermes:default");
}

#[test]
fn the_provider_keeps_its_contract() {
    let (world, _model) = set_up("hermes");
    let mut python = world.command(real_tools().join("hermes/bin/python"));
    python.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/real_memory/provider.py"));
    Output::of(&mut python).exits(0).says("\nOK");
}

fn remembers_through_hooks(cli: &str, arguments: &[&str]) {
    let (world, model) = set_up(cli);
    let ask = |text: &str| Output::of(world.command(cli).args(arguments).arg(text)).exits(0);
    ask(FACT);
    world.brainctl(&["recall"]).says(FACT).says("Done.");
    world.brainctl(&["remember", "style", "Write British English", "--pin"]).exits(0);
    ask(QUESTION);
    let asked = model.conversation(QUESTION);
    assert!(asked.holds("room 4417") && asked.holds("British English"));

    world.brainctl(&["import", cli]).exits(0).says("imported 0 messages from 2 transcripts; 4 were there");
    world.brainctl(&["memory", "erase", "--confirm"]).exits(0);
    world.brainctl(&["import", cli]).exits(0).says("imported 4 messages");
    world.brainctl(&["recall", QUESTION]).says(FACT);
}

#[test]
fn claude_code_remembers() {
    remembers_through_hooks("claude", &["-p"]);
}

#[test]
fn codex_remembers() {
    // The flag stands in for the user, who trusts a hook once in Codex's own interface.
    remembers_through_hooks("codex", &["exec", "--dangerously-bypass-hook-trust"]);
}

#[test]
fn claude_code_has_its_rules_after_compacting_in_mid_turn() {
    let task = "Rename the Juniper helper";
    for command in [
        &["claude", "-p", task][..],
        &["brainctl", "run", task, "--agents", "a", "--cli", "claude", "--no-gate"],
    ] {
        let (world, model) = set_up("claude");
        world.brainctl(&["remember", "style", "Write British English", "--pin"]).exits(0);
        let overflow = Step::Fail(400, "prompt is too long: 1250000 tokens > 1000000 maximum".into());
        model.script("", [Step::shell("ls"), Step::shell("ls -a"), Step::shell("pwd"), overflow]);
        let output = Output::of(world.command(command[0]).args(&command[1..]));
        let compacted = model.conversation("continued from a previous conversation");
        assert!(compacted.holds("British English") && !compacted.holds(task), "{output:?}");
    }
}

#[test]
fn a_fork_by_codex_is_imported_once() {
    let (mut world, model) = (World::with_files(&[("a.txt", "")]).with_real_tools(), Model::start());
    model.configure(&mut world, "codex");
    let events = Output::of(world.command("codex").args(["exec", "--json", FACT])).exits(0).stdout;
    let started: serde_json::Value = serde_json::from_str(events.lines().next().unwrap()).unwrap();
    let parent = started["thread_id"].as_str().unwrap();
    Output::of(world.command("codex").args(["exec", "fork", parent, QUESTION])).exits(0);
    world.brainctl(&["import", "codex"]).exits(0).says("from 2 transcripts");
    let stored = world.brainctl(&["recall"]).exits(0).stdout;
    assert_eq!([FACT, QUESTION].map(|text| stored.matches(text).count()), [1, 1], "{stored}");
}
