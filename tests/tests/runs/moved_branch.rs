//! A branch that gains commits against a run's work sends the run back to its agents.

use brain_tests::runs::{agent, assert_note};
use brain_tests::{Output, World};
use serde_json::{Value, json};

const THEIRS: &str = "sed -i.bak s/one/theirs/ notes.txt; rm notes.txt.bak; git commit -qam 'Say theirs'";

fn editor(on_conflict: &str) -> Value {
    let task = "mark started; await go; printf 'mine\\ntwo\\nthree\\n' > notes.txt";
    json!([agent("a", &format!("if [ $WHY = task ]; then {task}; else {on_conflict}; fi"))])
}

fn run_during(world: &World, agents: Value, meanwhile: &str, flags: &[&str]) -> Output {
    let run = world.detach(agents, flags);
    world.await_mark("started");
    world.sh(meanwhile);
    world.mark("go");
    world.wait(&run)
}

#[test]
fn a_conflict_with_new_commits_is_resolved_on_the_new_tip() {
    let resolve = "grep -q '^<<<<<<<' notes.txt; printf 'both\\ntwo\\nthree\\n' > notes.txt";
    for (before, meanwhile) in [
        ("true", THEIRS.to_owned()),
        ("true", format!("{THEIRS} --amend")),
        ("touch draft", THEIRS.to_owned()),
    ] {
        let world = World::small();
        world.sh(before);
        let report = run_during(&world, editor(resolve), &meanwhile, &["--check", "true"]).exits(0).json();
        assert_eq!(world.sh("xargs < notes.txt"), "both two three", "{meanwhile}");
        assert_eq!(json!([report["verified"], report["files"]]), json!([true, ["notes.txt"]]));
        assert_eq!(world.starts(), ["a conflict", "a task"]);
        assert!(world.prompt("a", "conflict").contains("Say theirs"));
        assert_note(&report, "main gained commits that conflict");
        world.brainctl(&["undo", "last"]).exits(0);
        assert_eq!(world.sh("xargs < notes.txt"), "theirs two three");
    }
}

#[test]
fn an_unresolved_conflict_uses_the_retries_keeps_the_work_and_can_be_resumed() {
    let world = World::small();
    let agents = editor("[ ! -e $WORLD/able ] || echo both > notes.txt");
    let report = run_during(&world, agents, THEIRS, &["--retries", "2"]).exits(3).says("--retries").json();
    assert_eq!(world.starts(), ["a conflict", "a conflict", "a task"]);
    let on_branch = world.git(&["show", &format!("{}:notes.txt", report["branch"].as_str().unwrap())]);
    assert_eq!((on_branch, world.sh("head -1 notes.txt")), ("mine\ntwo\nthree".into(), "theirs".into()));
    world.mark("able");
    world.brainctl(&["land", "last"]).exits(0);
    assert_eq!(world.read("notes.txt"), "both\n");
}

#[test]
fn a_failure_with_new_commits_goes_to_the_agent_whose_change_causes_it() {
    let world = World::small();
    let agents = json!([
        agent("bystander", "touch b1 b2 b3"),
        agent(
            "culprit",
            "if [ $WHY = task ]; then mark started; await go; touch oil; else test -e water; mv oil soap; fi"
        ),
    ]);
    let check = ["--check", "test ! -e oil || test ! -e water"];
    let report = run_during(&world, agents, "touch water; git add .; git commit -qm 'Add water'", &check)
        .exits(0)
        .json();
    assert_eq!(world.starts(), ["bystander task", "culprit repair", "culprit task"]);
    assert_eq!(world.git(&["ls-files"]), "b1\nb2\nb3\nnotes.txt\nsoap\nwater");
    assert_eq!(json!([report["verified"], report["files"]]), json!([true, ["b1", "b2", "b3", "soap"]]));
    assert!(world.prompt("culprit", "repair").contains("Add water"));
}

#[test]
fn runs_that_all_change_one_line_each_resolve_it_once() {
    let world = World::small();
    let body = "await go; if [ $WHY = task ]; then echo $ME > notes.txt; else echo $(git show HEAD:notes.txt) $ME > notes.txt; fi";
    let runs = ["a", "b", "c", "d"]
        .map(|name| world.detach(json!([agent(name, body)]), &["--retries", "1", "--no-auto-merge"]));
    world.mark("go");
    runs.iter().for_each(|run| drop(world.wait(run).exits(0)));
    assert_eq!(world.sh("xargs -n1 < notes.txt | sort | xargs"), "a b c d");
}

#[test]
fn a_resolution_that_undoes_what_had_merged_cleanly_is_refused() {
    for undo in ["git rm -qf users", "git merge --abort"] {
        let world = World::small();
        let body = format!(
            "if [ $WHY = task ]; then mark started; await go; echo mine > notes.txt; touch own
            else prompt | grep -q 'was refused' || {undo}; echo both > notes.txt; fi"
        );
        let meanwhile = format!("touch users; git add .; {THEIRS}");
        let report = run_during(&world, json!([agent("a", &body)]), &meanwhile, &[]).exits(0).json();
        assert_note(&report, "undid changes that had merged cleanly");
        assert_eq!(world.git(&["ls-files"]), "notes.txt\nown\nusers");
    }
}

#[test]
fn an_agent_that_waited_for_a_person_gets_the_commits_made_meanwhile() {
    let ask = "brainctl ask 'Which schema?'";
    for (stop, go_on) in
        [("echo 'OUTCOME: blocked'", &["resume", "last"][..]), (ask, &["answer", "last", "See main"])]
    {
        let world = World::small();
        let body = format!(
            "if [ $WHY = task ]; then touch draft; {stop}; else cp schema copy; echo 'OUTCOME: done'; fi"
        );
        world.run(json!([agent("a", &body)]), &["--check", "true"]).exits(3);
        world.write("schema", "");
        world.commit("Add the schema");
        world.brainctl(go_on).exits(0);
        assert_eq!(world.wait("last").exits(0).json()["files"], json!(["copy", "draft"]));
        assert!(world.prompt("a", "message").contains("Add the schema"));
    }
}
