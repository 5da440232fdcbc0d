//! The queue, and landing its tasks together.

use brain_tests::runs::{assert_note, script};
use brain_tests::{World, wait_until};
use serde_json::{Value, json};

const COUNTED: &str = "git rev-parse HEAD^{tree} >> $WORLD/checked; ! grep -q BAD * && git rev-parse HEAD^{tree} >> $WORLD/passed";
/// Writes a file named after its task.
const NAMED: &str = "task=$(prompt | sed -n 's/^Make //p' | head -1)";

fn add(world: &World, name: &str, body: &str, flags: &[&str]) -> String {
    let start =
        ["queue", "add", &format!("Make {name}"), "--json", "--agents", name, "--agent-cmd", &script(body)];
    world.brainctl(&[&start, flags].concat()).exits(0).json()["id"].as_str().unwrap().to_owned()
}

fn add_file(world: &World, names: &[String], body: &str, flags: &[&str]) -> Value {
    let list: String = names.iter().map(|name| format!("- [ ] Make {name}\r\n")).collect();
    world.write(world.root.join("todo.md"), format!("\u{feff}{list}"));
    let agent = script(&format!("{NAMED}; {body}"));
    let start = ["queue", "add", "--file", "../todo.md", "--json", "--agents", "a", "--agent-cmd", &agent];
    world.brainctl(&[&start, flags].concat()).exits(0).json()
}

fn states(report: &Value) -> Vec<&str> {
    report["tasks"].as_array().unwrap().iter().map(|task| task["state"].as_str().unwrap()).collect()
}

fn subjects(world: &World) -> String {
    world.sh("git log --reverse --format=%s | sed '1d; s/Make //' | xargs")
}

/// Every tree that the branch has been at, apart from the first, must be one that the check passed.
fn assert_only_passing_trees(world: &World) {
    let passed = world.read(world.root.join("passed"));
    for tree in world.git(&["log", "--walk-reflogs", "--format=%T", "main"]).lines().rev().skip(1) {
        assert!(passed.contains(tree), "main was at {tree}");
    }
}

#[test]
fn tasks_start_in_order_from_what_has_landed_and_a_failure_holds_up_only_its_dependents() {
    let world = World::small();
    world.write("brain.toml", "max_in_progress = 1\nretries = 0\nchecks = ['! grep -q bad notes.txt']\n");
    world.commit("Settings");
    world.brainctl(&["queue", "pause"]).exits(0);
    let append = "echo $ME >> notes.txt; echo \"I added $ME.\"";
    // The tasks after this one must still be checked.
    let first = add(&world, "first", "echo 'gate = false' > brain.toml", &[]);
    let bad = add(
        &world,
        "bad",
        "if [ -e $WORLD/able ]; then echo mended > notes.txt; echo 'I mended it.'; else echo bad > notes.txt; fi",
        &[],
    );
    let child = add(&world, "child", append, &["--after", &bad]);
    let removed = add(&world, "removed", append, &[]);
    let parent = add(&world, "parent", append, &[]);
    let urgent = add(&world, "urgent", append, &["--after", &parent]);
    world.brainctl(&["queue", "remove", &removed]).exits(0);
    world.brainctl(&["queue", "first", &urgent]).exits(0);
    world.brainctl(&["queue", "wait"]).exits(3).says("paused");
    assert_eq!(world.brainctl(&["show", &first, "--json"]).json()["queued"], true);
    world.kill_daemon();

    world.brainctl(&["queue", "resume"]).exits(0);
    let report = world.brainctl(&["queue", "wait", "--json"]).exits(1).json();
    assert_eq!(states(&report), ["landed", "landed", "landed", "failed", "held"]);
    assert_eq!(subjects(&world), "Settings parent urgent first");
    assert!(world.prompt("urgent", "task").contains("> I added parent."));
    world.wait(&child).exits(3).says(&format!("waits for {bad}, which failed"));
    assert!(!world.paths.run(&removed).join("env.json").exists());

    world.mark("able");
    world.brainctl(&["run", "--continue", &bad, "Mend it"]).exits(0);
    world.brainctl(&["queue", "wait"]).exits(0).says("5 landed");
    assert_eq!(world.sh("xargs < notes.txt"), "mended child");
    assert!(world.worktrees().is_empty());
}

#[test]
fn tasks_that_are_ready_together_share_a_gate_and_land_without_waiting_for_a_culprit() {
    let world = World::small();
    let names = ["a", "b", "bad", "d", "e"].map(String::from);
    let body = "if [ $WHY = repair ]; then await go; echo fine > $task; elif [ $task = bad ]; then echo BAD > $task; else echo fine > $task; fi";
    let added = add_file(&world, &names, body, &["--check", COUNTED, "--max-in-progress", "5"]);
    let id = |place: usize| added["tasks"][place]["id"].as_str().unwrap();
    for place in [0, 1, 3, 4] {
        assert_eq!(world.wait(id(place)).exits(0).json()["verified"], true);
    }
    assert_eq!(world.git(&["ls-files"]), "a\nb\nd\ne\nnotes.txt");
    world.mark("go");
    world.brainctl(&["queue", "wait"]).exits(0);
    assert_eq!(world.starts().iter().filter(|start| *start == "a repair").count(), 1);
    assert_only_passing_trees(&world);

    let again = add_file(&world, &["a".into(), "f".into()], body, &["--check", COUNTED]);
    assert_eq!(
        json!([again["tasks"][0]["is_new"], again["tasks"][0]["id"], again["tasks"][1]["is_new"]]),
        json!([false, id(0), true])
    );
    world.brainctl(&["queue", "wait"]).exits(0);
    world.brainctl(&["undo", id(1)]).exits(0);
    assert_eq!(world.git(&["ls-files"]), "a\nbad\nd\ne\nf\nnotes.txt");
}

#[test]
fn tasks_that_waited_during_a_gate_land_in_order_on_one_check() {
    let world = World::small();
    // The first gate holds the line until the others stand in it.
    let check = format!(
        "[ ! -e slow ] || {{ : > $WORLD/gating; until [ -e $WORLD/go ] || [ ! -d $WORLD ]; do sleep 0.05; done; }}; {COUNTED}"
    );
    let flags = ["--check", &check, "--max-in-progress", "4"];
    add(&world, "slow", "touch slow", &flags);
    world.await_mark("gating");
    let ids = [("b", "await c-done"), ("c", "mark c-done"), ("gone", "true")]
        .map(|(name, body)| add(&world, name, &format!("{body}; touch $ME"), &flags));
    for id in &ids {
        world.wait_for_report(id, "its place in the line", |report| report["stage"] == "landing");
    }
    world.brainctl(&["queue", "remove", &ids[2]]).exits(0);
    world.sh("git checkout -qb elsewhere");
    world.mark("go");
    world.brainctl(&["queue", "wait"]).exits(0);
    world.sh("git checkout -q main");
    assert_eq!(
        (subjects(&world), world.read(world.root.join("checked")).lines().count()),
        ("slow b c".into(), 2)
    );
    assert_note(&world.wait(&ids[0]).json(), "gated together with 1 other task");
}

#[test]
fn a_task_that_weakens_the_check_or_clashes_with_another_does_not_ride_along() {
    let world =
        World::with_files(&[("notes.txt", "one\n"), ("check.sh", "! grep -q BAD [a-z].txt 2>/dev/null\n")]);
    world.brainctl(&["queue", "pause"]).exits(0);
    let flags = ["--check", "sh check.sh", "--no-auto-merge"];
    add(&world, "cheat", "echo true > check.sh; echo BAD > c.txt", &flags);
    let edit = "if [ $WHY = task ]; then echo $ME > notes.txt; else echo both > notes.txt; fi";
    add(&world, "x", edit, &flags);
    add(&world, "y", edit, &flags);
    world.brainctl(&["queue", "resume"]).exits(0);
    let report = world.brainctl(&["queue", "wait", "--json"]).exits(3).json();
    assert_eq!(states(&report), ["needs_person", "landed", "landed"]);
    assert_eq!(
        (world.read("notes.txt"), world.git(&["ls-files"])),
        ("both\n".into(), "check.sh\nnotes.txt".into())
    );
}

#[test]
fn a_check_that_fails_in_the_batch_and_then_passes_is_flaky() {
    let world = World::small();
    let id = add(&world, "a", "touch a", &["--check", "test -e $WORLD/once || { : > $WORLD/once; false; }"]);
    let report = world.wait(&id).exits(0).json();
    assert_eq!(json!([report["landed"], report["verified"]]), json!([true, false]));
    assert_note(&report, "flaky");
}

#[test]
fn a_file_that_is_added_again_retries_what_failed_and_frees_its_dependents() {
    let world = World::small();
    world.write(world.root.join("b.yaml"), "- {id: a, task: Make a}\n- {task: Make b, after: a}\n");
    let agent = script(&format!("{NAMED}; touch $task"));
    let add = [
        "queue",
        "add",
        "--file",
        "../b.yaml",
        "--agents",
        "a",
        "--agent-cmd",
        &agent,
        "--check",
        "test -e $WORLD/able",
        "--retries",
        "0",
    ];
    world.brainctl(&add).exits(0);
    world.brainctl(&["queue", "wait"]).exits(1);
    world.mark("able");
    world.brainctl(&add).exits(0).says("Already queued");
    world.brainctl(&["queue", "wait"]).exits(0);
    assert_eq!(subjects(&world), "a b");
}

#[test]
fn a_file_that_is_added_again_repeats_no_task_that_was_undone_and_has_left_the_list() {
    let world = World::small();
    let add = || add_file(&world, &["a".into()], "touch $task", &[]);
    let id = add()["id"].as_str().unwrap().to_owned();
    world.brainctl(&["queue", "wait"]).exits(0);
    world.brainctl(&["undo", &id]).exits(0);
    world.brainctl(&["queue", "remove", &id]).exits(0);
    assert_eq!(add()["tasks"], json!([{ "id": id, "task": "Make a", "is_new": false }]));
}

#[test]
fn a_task_whose_parent_landed_on_another_branch_starts_only_when_released() {
    let world = World::small();
    let parent = add(&world, "parent", "touch parent", &[]);
    world.brainctl(&["queue", "wait"]).exits(0);
    world.sh("git switch -qc next HEAD^");
    let child = add(&world, "child", "test -e parent; touch child", &["--after", &parent]);
    world.brainctl(&["queue", "wait"]).exits(3).says("landed on main; merge it into next");
    world.sh("git merge -q main");
    world.brainctl(&["queue", "release", &child]).exits(0);
    world.brainctl(&["queue", "wait"]).exits(0);
    assert_eq!(subjects(&world), "parent child");
    assert!(world.prompt("child", "task").contains("It changed parent."));
}

#[test]
fn a_task_whose_parent_was_removed_starts_only_when_released() {
    let world = World::small();
    world.brainctl(&["queue", "pause"]).exits(0);
    add(&world, "mistake", "touch mistake", &[]);
    assert_eq!(world.call("", "rooms", json!({}))[0]["live_runs"], 0);
    assert_eq!(
        world.brainctl(&["queue", "remove", "--unstarted", "--json"]).exits(0).json()["tasks"],
        json!([])
    );
    let child = add(&world, "child", "touch child", &["--after", "last"]);
    world.brainctl(&["queue", "resume"]).exits(0);
    world.brainctl(&["queue", "wait"]).exits(3).says(&format!("queue release {child}"));
    world.brainctl(&["queue", "release", &child]).exits(0);
    world.brainctl(&["queue", "wait"]).exits(0);
    assert_eq!(subjects(&world), "child");
}

#[test]
fn nothing_starts_while_the_unstarted_tasks_are_being_removed() {
    let world = World::small();
    let names: Vec<String> = (0..200).map(|number| format!("t{number}")).collect();
    let added = add_file(&world, &names, "mark started; await go; touch $task", &["--max-in-progress", "1"]);
    world.await_mark("started");
    std::thread::scope(|scope| {
        scope.spawn(|| world.brainctl(&["queue", "remove", "--unstarted"]).exits(0));
        let last = added["tasks"][199]["id"].as_str().unwrap();
        world.wait_for_report(last, "the first removal", |report| report["status"] == "cancelled");
        world.mark("go");
    });
    world.brainctl(&["queue", "wait"]).exits(0);
    assert_eq!(subjects(&world), "t0");
}

#[test]
fn bad_input_queues_nothing() {
    let world = World::small();
    world.write(world.root.join("b.yaml"), "- Fine\n- {task: Wrong, budget: lots}\n");
    for (arguments, cause) in [
        (&["--file", "../b.yaml"][..], "task 2 (Wrong)"),
        (&["--file", "none.md"], "no file"),
        (&["x", "--after", "nothing"], "no run"),
        (&["x", "--shared"], "--shared"),
        (&["x", "--max-in-progress", "0"], "max_in_progress"),
        (&[" "], "no task"),
    ] {
        world.brainctl(&[&["queue", "add", "--agent-cmd", "true"], arguments].concat()).exits(2).says(cause);
    }
    world.brainctl(&["queue", "add", "x", "--cli", "claude"]).exits(2);
    world.sh("git checkout -q --detach");
    world.brainctl(&["queue", "add", "x", "--agent-cmd", "true"]).exits(2).says("branch");
    assert_eq!(world.brainctl(&["runs", "--json"]).json(), json!([]));
    assert_eq!(std::fs::read_dir(world.paths.state.join("runs")).map_or(0, Iterator::count), 0);
}

#[test]
fn killing_the_daemon_at_random_lands_each_of_30_tasks_exactly_once() {
    let world = World::small();
    let names: Vec<String> = (1..=30).map(|number| format!("t{number:02}")).collect();
    let body = "case $WHY$task in taskt?5) echo BAD > $task;; *) echo fine > $task;; esac";
    add_file(&world, &names, body, &["--check", COUNTED, "--max-in-progress", "8"]);
    let seed = std::env::var("BRAIN_TEST_SEED").map_or(18, |seed| seed.parse().unwrap());
    let (mut random, mut kills) = (fastrand::Rng::with_seed(seed), 0);
    let progress =
        || world.sh("git for-each-ref refs/brain refs/heads | wc -l").trim().parse::<usize>().unwrap();
    let is_settled = || world.brainctl(&["queue", "list", "--json"]).json()["settled"] == true;
    while !is_settled() {
        // Refs appear as work is saved, merged and about to land, so the kills fall among all of those.
        let goal = progress() + random.usize(1..16);
        wait_until("progress", || progress() >= goal || is_settled());
        world.kill_daemon();
        kills += 1;
    }
    world.brainctl(&["queue", "wait"]).exits(0).says("30 landed");
    assert_eq!(world.sh("git log --format=%s | sed '$d; s/Make //' | sort | xargs"), names.join(" "));
    assert_eq!((world.git(&["status", "--porcelain"]), world.starts().len()), (String::new(), 33));
    assert_only_passing_trees(&world);
    assert!(kills >= 5 && world.worktrees().is_empty(), "{kills}");
}
