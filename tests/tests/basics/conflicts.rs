use brain_tests::World;
use brain_tests::runs::{agent, agent_with, assert_note};
use serde_json::json;

/// Inserts its name at line 2, and on a conflict does `resolve`.
fn inserter(name: &str, resolve: &str) -> serde_json::Value {
    let body = format!(
        "if [ $WHY = task ]; then printf 'one\\n%s\\ntwo\\nthree\\n' $ME > notes.txt; else {resolve}; fi"
    );
    agent_with(name, &body, json!({ "task": format!("Insert the word {name}") }))
}

/// Brain would settle two insertions into prose by itself.
fn without_auto_merge() -> World {
    World::with_files(&[("notes.txt", "one\ntwo\nthree\n"), ("brain.toml", "auto_merge = false\n")])
}

const KEEP_BOTH: &str = "grep -v '^[<|=>]' notes.txt > kept; mv kept notes.txt";

#[test]
fn insertions_at_one_line_all_survive_however_many_there_are() {
    let world = without_auto_merge();
    let names = ["ant", "bee", "cat", "dog", "eel"];
    let report = world
        .run(
            names.map(|name| inserter(name, KEEP_BOTH)).into_iter().collect(),
            &["--check", "true", "--retries", "1"],
        )
        .exits(0)
        .json();
    assert_eq!(world.sh("sort notes.txt | xargs"), "ant bee cat dog eel one three two");
    assert_eq!(
        json!([report["gates"][0]["passed"], report["gates"][0]["errors"][0]["file"], report["verified"]]),
        json!([false, "notes.txt", true])
    );
    assert_eq!(report["gates"][0]["conflict"], true);
    let prompt = world.prompt("bee", "conflict");
    assert!(prompt.contains("Insert the word ant") && prompt.contains("Insert the word bee"), "{prompt}");
}

#[test]
fn a_resolution_that_leaves_markers_is_refused_and_both_sides_are_kept() {
    let world = without_auto_merge();
    let report = world
        .run(json!([inserter("ant", "true"), inserter("bee", "true")]), &["--retries", "2"])
        .exits(1)
        .says("conflicts")
        .json();
    assert_note(&report, "left conflict markers");
    assert_eq!(report["agents"][1]["starts"], 3);
    assert!(world.is_in_git("ant") && world.is_in_git("bee") && !world.read("notes.txt").contains("ant"));
    assert!(
        !world.git(&["show", &format!("{}:notes.txt", report["branch"].as_str().unwrap())]).contains("<<<")
    );
}

#[test]
fn a_resolution_that_drops_the_other_side_is_flagged() {
    let agents = json!([inserter("ant", "true"), inserter("bee", "git checkout --theirs notes.txt")]);
    assert_note(&without_auto_merge().run(agents, &[]).exits(0).json(), "dropping one side");
}

#[test]
fn blame_still_finds_the_culprit_after_a_conflict_was_resolved() {
    let world = without_auto_merge();
    let culprit = agent("culprit", "if [ $WHY = task ]; then touch fault; else rm fault; fi");
    world
        .run(
            json!([inserter("ant", KEEP_BOTH), culprit, inserter("bee", KEEP_BOTH)]),
            &["--check", "test ! -e fault"],
        )
        .exits(0);
    assert_eq!(world.starts(), ["ant task", "bee conflict", "bee task", "culprit repair", "culprit task"]);
}

#[test]
fn a_generated_file_is_made_anew_as_the_prompt_says_and_a_deleted_one_is_named() {
    let world = World::with_files(&[
        (".gitattributes", "index linguist-generated\n"),
        ("package.json", r#"{"scripts": {"generate": "ls *.txt > index"}}"#),
        ("index", "notes.txt\n"),
        ("notes.txt", "one\n"),
        ("old", "old\n"),
    ]);
    world.script("npm", "ls *.txt > index");
    let follow = r"prompt | sed -n 's/^- index: run `\([^`]*\)`[^`]*`\([^`]*\)`.*/\1 \&\& \2/p' | sh";
    let body = |edit: &str| format!("if [ $WHY = task ]; then touch $ME.txt; npm; {edit}; else {follow}; fi");
    let agents =
        json!([agent("ant", &body("rm old; echo I removed it")), agent("bee", &body("echo new > old"))]);
    world.run(agents, &["--no-gate"]).exits(0);
    assert_eq!(world.read("index"), "ant.txt\nbee.txt\nnotes.txt\n");
    let prompt = world.prompt("bee", "conflict");
    for part in ["- old: you changed it, and the other side deleted", "> I removed it", "\n-old\n"] {
        assert!(prompt.contains(part), "no {part:?} in {prompt}");
    }
}
