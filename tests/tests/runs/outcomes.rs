//! An agent's word can stop a landing, and a person then decides.

use brain_tests::World;
use brain_tests::runs::{agent, agent_with, assert_note};
use serde_json::json;

const BLOCKED: &str = "printf 'There is no key.\\nOUTCOME: blocked\\n'";

#[test]
fn blocked_work_is_gated_and_kept_and_only_its_dependents_wait() {
    let world = World::small();
    let pay = format!("if prompt | grep -q 'Use the fake'; then touch paid; else touch draft; {BLOCKED}; fi");
    let agents = json!([
        agent("pay", &pay),
        agent_with("receipt", "ls paid; touch receipt", json!({ "depends_on": ["pay"] })),
        agent("cart", "touch cart; printf 'Made the cart.\\nCOMMIT: feat: add a cart\\nOUTCOME: done'"),
        agent_with("badge", "test ! -e draft; touch badge", json!({ "depends_on": ["cart"] })),
        agent("idle", "true"),
    ]);
    let report = world.run(agents, &["--check", "true"]).exits(3).json();
    assert_eq!(world.starts(), ["badge task", "cart task", "idle task", "pay task"]);
    let (pay, branch) = (&report["agents"][0], report["branch"].as_str().unwrap());
    assert_eq!(
        [&pay["outcome"], &pay["answer"], &report["status"]],
        ["blocked", "There is no key.", "paused"]
    );
    assert_eq!([&report["landed"], &report["verified"], &report["gates"][1]["passed"]], [false, false, true]);
    assert_eq!(world.git(&["ls-tree", "--name-only", branch]), "badge\ncart\ndraft\nnotes.txt");
    assert_note(&report, "idle had a task and changed nothing");
    world.brainctl(&["show", "last"]).says("There is no key.").says("Made the cart.");
    world.brainctl(&["todo"]).says("There is no key.").says("brainctl answer");

    world.brainctl(&["answer", "last", "Use the fake"]).exits(0);
    assert_eq!(world.wait("last").exits(0).json()["verified"], true);
    assert!(world.project.join("receipt").exists());
    assert!(world.git(&["log", "--format=%s"]).lines().any(|subject| subject == "feat: add a cart"));
    world.brainctl(&["todo"]).says("Nothing waits");
}

#[test]
fn a_repair_does_not_finish_partial_work_and_land_takes_it_as_it_is() {
    let world = World::small();
    let half = "if [ $WHY = task ]; then touch half bad; echo 'OUTCOME: partial'; else rm bad; echo 'OUTCOME: done'; fi";
    let agents = json!([agent("a", half), agent_with("b", "touch b", json!({ "depends_on": ["a"] }))]);
    let report = world.run(agents, &["--check", "test ! -e bad"]).exits(3).json();
    assert_eq!(report["agents"][0]["outcome"], "partial");

    let report = world.brainctl(&["land", "last", "--json"]).exits(0).json();
    assert_eq!((&report["verified"], &report["agents"][1]["status"]), (&json!(true), &json!("skipped")));
    assert_note(&report, "had not finished: a");
    assert_eq!(world.starts(), ["a repair", "a task"]);
    assert!(world.project.join("half").exists());
}

#[test]
fn a_repairer_that_blames_the_environment_is_not_sent_back_and_cannot_be_landed() {
    let world = World::small();
    let body = "if [ $WHY = task ]; then touch made; echo Made it.; else printf 'The database is down.\\nOUTCOME: blocked'; fi";
    let flags = ["--check", "test ! -e made || test -e $WORLD/database", "--retries", "1"];
    let report = world.run(json!([agent("a", body)]), &flags).exits(3).json();
    assert_eq!(report["agents"][0]["answer"], "Made it.\n\nAfter its last repair: The database is down.");
    assert_eq!(report["verified"], false);
    world.brainctl(&["land", "last"]).exits(2).says("has not passed the gate");

    world.mark("database");
    assert_eq!(world.brainctl(&["resume", "last", "--json"]).exits(0).json()["verified"], true);
    assert_eq!(world.starts(), ["a repair", "a task"]);
}

#[test]
fn neither_a_peers_message_nor_a_follow_up_for_another_agent_lifts_the_hold() {
    let world = World::small();
    let stuck = format!(
        "if [ $WHY = task ] && ! prompt | grep -q 'Go on'; then touch draft; {BLOCKED}; fi; date +%N >> draft"
    );
    let peer =
        "if prompt | grep -q 'Polish'; then touch polished; else brainctl dm stuck hello; touch peer; fi";
    let first =
        world.run(json!([agent("stuck", &stuck), agent("peer", peer)]), &["--check", "true"]).exits(3).json();
    assert_eq!((&first["agents"][0]["starts"], &first["verified"]), (&json!(2), &json!(true)));

    let second = world
        .brainctl(&["run", "--continue", "last", "Polish", "--agents", "peer", "--json"])
        .exits(3)
        .json();
    let todo = world.brainctl(&["todo", "--json"]).json();
    assert_eq!(
        (todo.as_array().unwrap().len(), &todo[0]["run"], &todo[0]["agent"]),
        (1, &second["id"], &json!("stuck"))
    );
    world.brainctl(&["answer", first["id"].as_str().unwrap(), "Late"]).exits(2).says("followed up");

    world.brainctl(&["run", "--continue", "last", "Go on"]).exits(0);
    assert!(world.prompt("stuck", "task").contains("There is no key."));
    assert_eq!(world.sh("ls draft peer polished | xargs"), "draft peer polished");
}

#[test]
fn an_agent_that_is_blocked_before_any_change_waits_until_it_is_cancelled() {
    let world = World::small();
    world.run(json!([agent("a", BLOCKED)]), &["--check", "true"]).exits(3).says("There is no key");
    world.brainctl(&["land", "last"]).exits(2).says("nothing to land");
    world.brainctl(&["resume", "last"]).exits(3);
    assert_eq!(world.starts(), ["a message", "a task"]);
    world.brainctl(&["cancel", "last"]).exits(0);
    world.brainctl(&["todo"]).says("Nothing waits");
}

#[test]
fn a_follow_up_that_is_still_blocked_lands_the_earlier_work_when_asked_to() {
    let world = World::small();
    world.run(json!([agent("a", &format!("touch draft; {BLOCKED}"))]), &["--check", "ls draft"]).exits(3);
    world.brainctl(&["run", "--continue", "last", "Go on"]).exits(3);
    assert_eq!(world.brainctl(&["land", "last", "--json"]).exits(0).json()["verified"], true);
    assert!(world.project.join("draft").exists());
}

#[test]
fn resume_does_not_take_back_the_word_of_a_repairer_that_passed_the_gate() {
    let world = World::small();
    let body = "if [ $WHY = task ]; then touch made bad; else rm -f bad; echo 'OUTCOME: partial'; fi";
    world.run(json!([agent("a", body)]), &["--check", "test ! -e bad"]).exits(3);
    world.brainctl(&["resume", "last"]).exits(3);
    assert_eq!(world.starts(), ["a message", "a repair", "a task"]);
}

#[test]
fn a_blocked_entry_cannot_win_a_tournament() {
    let world = World::with_files(&[("ms.txt", "100"), ("bench.sh", "echo ms: $(cat ms.txt)")]);
    let entrant = brain_tests::runs::script(&format!(
        "case $ME in *1) echo 1 > ms.txt; {BLOCKED};; *) echo 50 > ms.txt;; esac"
    ));
    let scoring =
        ["--eval", "sh bench.sh", "--metric", "ms", "--direction", "lower", "--agents", "2", "--json"];
    let report = world
        .brainctl(&[&["hub", "run", "--task", "Be quick", "--agent-cmd", &entrant], &scoring[..]].concat())
        .exits(0)
        .json();
    assert_eq!(report["winner"], "agent-2");
    assert!(report["ranking"][1]["reason"].as_str().unwrap().contains("There is no key"));
    world.brainctl(&["todo"]).says("brainctl hub merge");
}
