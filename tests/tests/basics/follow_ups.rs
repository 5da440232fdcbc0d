//! Whom `run --continue` starts, and who gets the errors of the run before it.

use brain_tests::World;
use brain_tests::runs::{agent, assert_note};
use serde_json::{Value, json};

/// Runs a follow-up that must pass. Returns its report and the attempts that it started.
fn follow_up(world: &World, request: &str, flags: &[&str]) -> (Value, Vec<String>) {
    world.write(world.root.join("starts"), "");
    let output = world.brainctl(&[&["run", "--json", "--continue", "last", request], flags].concat());
    (output.exits(0).json(), world.starts())
}

#[test]
fn only_the_agents_concerned_start_and_the_others_are_there_for_the_next() {
    let world = World::small();
    let agents = ["api", "web"].map(|name| agent(name, "echo more >> $ME.txt"));
    world.run(json!(agents), &["--no-land"]).exits(0);

    let (report, starts) = follow_up(&world, "Shorten web.txt", &[]);
    assert_eq!((starts, report["agents"].as_array().unwrap().len()), (vec!["web task".into()], 1));
    assert_note(&report, "goes only to web (it changed web.txt)");
    assert!(world.prompt("web", "task").contains("passed but has not landed"));

    assert_eq!(follow_up(&world, "Now api.txt", &[]).1, ["api task"]);
    let prompt = world.prompt("api", "task");
    assert!(prompt.contains("work has landed") && !prompt.contains("contract_get"), "{prompt}");
    assert_eq!([world.read("api.txt"), world.read("web.txt")], ["more\nmore\n"; 2]);
}

#[test]
fn an_error_of_the_earlier_run_goes_to_its_author_and_a_new_one_to_whoever_made_it() {
    let fixes = "if [ -e $WORLD/again ]; then rm fault; else touch fault; fi";
    let bystander = "echo more >> web.txt; if prompt | grep -q Break && [ $WHY = task ]; then touch slip; else rm -f slip; fi";
    let checks = ["--check", "test ! -e fault", "--check", "test ! -e slip", "--retries", "0"];
    for (request, flags, expected) in [
        (
            "Break it",
            &["--agents", "web", "--retries", "1"][..],
            &["api repair", "web repair", "web task"][..],
        ),
        ("Fix it", &[], &["api task"]),
    ] {
        let world = World::small();
        world.run(json!([agent("api", fixes), agent("web", bystander)]), &checks).exits(1);
        world.mark("again");
        let (report, starts) = follow_up(&world, request, flags);
        assert_eq!(starts, expected);
        assert_eq!(report["verified"], true);
        let prompt = world.prompt("api", expected[0].trim_start_matches("api "));
        assert!(
            prompt.contains("`test ! -e fault` exited with 1") && !prompt.contains("slip` exited"),
            "{prompt}"
        );
    }
}

#[test]
fn an_agent_whose_work_did_not_merge_is_told_where_it_is() {
    let world = World::small();
    let body = "if prompt | grep -q 'not in your folder'; then prompt | grep -o 'git diff [0-9a-f ]*' | sh > found; else echo $ME > notes.txt; fi";
    world.run(json!([agent("ant", body), agent("bee", body)]), &["--retries", "0"]).exits(1);
    assert_eq!(follow_up(&world, "Finish it", &[]).1, ["bee task"]);
    assert!(world.read("found").contains("+bee"));
}

#[test]
fn a_run_has_landed_with_its_follow_up_only_if_that_took_all_of_it_to_the_same_branch() {
    let world = World::small();
    let chain = |name: &str| {
        let first = world.detach(json!([agent(name, "echo more >> $ME")]), &["--no-land"]);
        world.wait(&first).exits(0);
        let second =
            world.brainctl(&["run", "--continue", &first, "More", "--no-land", "--json"]).exits(0).json();
        (first, second["id"].as_str().unwrap().to_owned())
    };
    let land = |id: &str| world.brainctl(&["land", id, "--json"]).exits(0).json()["id"].clone();

    let (first, second) = chain("a");
    land(&second);
    assert_eq!((land(&first), world.read("a")), (json!(second), "more\nmore\n".into()));

    let (first, second) = chain("b");
    world.git(&["branch", "other"]);
    world.brainctl(&["land", &second, "--onto", "other"]).exits(0);
    assert_eq!((land(&first), world.read("b")), (json!(first), "more\n".into()));
}
