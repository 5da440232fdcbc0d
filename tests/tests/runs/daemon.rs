//! How runs fare when the daemon's settings break, it restarts, or it serves several projects.

use brain_tests::runs::{agent, assert_note};
use brain_tests::{World, wait_until};
use serde_json::json;
use std::process::Stdio;

fn database(world: &World) -> rusqlite::Connection {
    rusqlite::Connection::open(&world.paths.database).unwrap()
}

fn daemon_log(world: &World) -> String {
    world.brainctl(&["daemon", "logs"]).exits(0).stdout
}

#[test]
fn a_mistake_in_config_toml_keeps_the_last_good_budget_even_across_a_restart() {
    let world = World::small();
    world.write(world.paths.config(), "[daemon]\nbudget = '500 tokens'\n");
    let body = r#"mark started; await broken; echo '{"brain": {"tokens": 600}}'; await never"#;
    let run = world.detach(json!([agent("a", body)]), &[]);
    world.await_mark("started");
    world.write(world.paths.config(), "[daemon]\nbudget = '500 tokens'\n[memroy]\n");
    world.kill_daemon();
    world.mark("broken");
    assert_note(&world.wait(&run).exits(3).says("daemon's budget").json(), "keeps its last good");
    assert_eq!(daemon_log(&world).matches("memroy").count(), 1);
}

#[test]
fn a_mistake_in_config_toml_fails_no_live_run_and_refuses_new_work() {
    let good = "[runners.mine]\ncommand = 'touch $BRAIN_SESSION_NAME $WORLD/started; until [ -e $WORLD/go ]; do sleep 0.05; done'\n";
    // The mistake is made while an agent is queued, or while the planner works.
    for (mistake, flags) in [
        ("[memroy]", &["--agents", "a", "b", "--max-parallel", "1"][..]),
        ("[runners.other]\ncommand = ['sh', 'x.sh']", &[]),
        ("[run]\nretrys = 1", &["--agents", "a"]),
    ] {
        let world = World::small();
        world.write(world.paths.config(), good);
        world
            .brainctl(&[&["run", "Work", "--cli", "mine", "--detach", "--no-land"], flags].concat())
            .exits(0);
        world.await_mark("started");
        // A file that is written in place is empty for a moment, and that is a valid file.
        brain_proto::files::write_atomic(&world.paths.config(), format!("{good}{mistake}")).unwrap();
        world.mark("go");
        assert_note(&world.wait("last").exits(0).json(), "config.toml had a mistake");
        world.brainctl(&["run", "Work", "--cli", "mine"]).exits(2).says("config.toml");
        world.brainctl(&["resume", "last"]).exits(2).says("config.toml");
        world.brainctl(&["land", "last"]).exits(0);
    }
}

#[test]
fn a_run_that_cannot_be_adopted_pauses_and_can_be_cancelled_and_resumed() {
    let world = World::with_files(&[("brain.toml", "notify = ': > $WORLD/$BRAIN_STATUS'")]);
    let body = "[ -e draft ] && exit; echo kept > draft; echo $$ > $WORLD/pid; mark started; await never";
    let run = world.detach(json!([agent("a", body)]), &[]);
    world.await_mark("started");
    world.restart_without_git(&run);
    world.wait(&run).exits(3).says("git is not on PATH");
    world.await_mark("paused");
    assert!(!world.is_alive("pid") && !world.paths.run(&run).join("env.json").exists());
    assert_eq!(world.brainctl(&["cancel", &run, "--json"]).exits(0).json()["status"], "cancelled");
    world.brainctl(&["resume", &run]).exits(0);
    assert_eq!((world.read("draft"), world.starts().len()), ("kept\n".into(), 2));
}

#[test]
fn an_undo_that_waits_blocks_neither_gc_nor_a_landing_in_another_project() {
    let world = World::small();
    let other = world.root.join("other");
    world.git(&["clone", "--quiet", ".", other.to_str().unwrap()]);
    world.sh("cd $WORLD/other; brainctl run Work --agents c --agent-cmd 'touch c' --no-land");
    let first =
        world.run(json!([agent("a", "touch a")]), &[]).exits(0).json()["id"].as_str().unwrap().to_owned();

    // This landing holds the checkout while its check waits.
    let check = "[ -e moved ] || exit 0; touch $WORLD/checking; until [ -e $WORLD/go ]; do sleep 0.05; done";
    world.run(json!([agent("b", "touch b")]), &["--no-land", "--check", check]).exits(0);
    world.write("moved", "");
    world.commit("Move on");
    let mut blocked = world
        .command("brainctl")
        .args(["land", "last"])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    world.await_mark("checking");

    // An undo writes this file just before it waits for the checkout.
    let ignore_list = world.paths.run(&first).join("ignore");
    std::fs::remove_file(&ignore_list).unwrap();
    let mut undo = world
        .command("brainctl")
        .args(["undo", &first])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until("the undo to begin", || ignore_list.exists());
    let mut land = world
        .command("brainctl")
        .args(["land", "last"])
        .current_dir(&other)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until("the other project's landing", || other.join("c").exists());
    let mut gc = world.command("brainctl").arg("gc").stdout(Stdio::null()).spawn().unwrap();
    wait_until("gc to end", || gc.try_wait().unwrap().is_some());
    world.mark("go");
    for command in [&mut blocked, &mut land, &mut undo, &mut gc] {
        assert!(command.wait().unwrap().success());
    }
}

#[test]
fn a_progress_note_is_shown_without_rewriting_the_run() {
    let world = World::small();
    let body =
        r#"mark started; await go; echo '{"brain": {"note": "halfway", "tokens": 7}}'; await end; touch a"#;
    let run = world.detach(json!([agent("a", body)]), &["--check", "true"]);
    world.await_mark("started");
    let count_rewrites = "CREATE TABLE rewrites (id); CREATE TRIGGER counted AFTER UPDATE ON runs BEGIN INSERT INTO rewrites VALUES (1); END";
    database(&world).execute_batch(count_rewrites).unwrap();
    world.mark("go");
    world.wait_for_report(&run, "the note", |report| {
        report["agents"][0]["progress"] == "halfway" && report["tokens"] == 7
    });
    let count = |sql: &str| database(&world).query_row(sql, [], |row| row.get::<_, u32>(0)).unwrap();
    assert_eq!(count("SELECT count(*) FROM rewrites"), 0);

    world.mark("end");
    let report = world.wait(&run).exits(0).json();
    assert_eq!((&report["tokens"], &report["gates"][0]["passed"]), (&json!(7), &json!(true)));
    assert_eq!(count("SELECT count(*) FROM runs WHERE state -> '$.gates' IS NOT NULL"), 0);
}

#[test]
fn the_log_has_one_line_for_each_stage() {
    let world = World::small();
    let body = "[ $WHY = task ] || touch fixed; touch a";
    let run = world.detach(json!([agent("a", body)]), &["--check", "test -e fixed"]);
    world.wait(&run).exits(0);
    wait_until("the last line", || daemon_log(&world).contains("stage=ended"));
    let log = daemon_log(&world);
    let own_lines = log.lines().filter(|line| line.contains(&format!("run{{id={run}}}")));
    let stages: Vec<&str> =
        own_lines.filter_map(|line| line.split_once("stage=")?.1.split(' ').next()).collect();
    assert_eq!(stages, ["working", "gating", "repairing", "gating", "landing", "ended"]);
    assert!(log.contains("attempt{agent=a number=2}"), "{log}");
    assert!(log.contains(&format!("started room={}", world.room())), "{log}");

    world.run(json!([agent("b", "touch b")]), &["--no-land"]).exits(0);
    world.run(json!([agent("c", "true")]), &[]).exits(1);
    wait_until("the reason", || daemon_log(&world).contains("reason=\"no agent changed anything\""));
    assert_eq!(daemon_log(&world).matches("stage=landing").count(), 1);
}

#[test]
fn every_process_is_started_with_its_purpose_and_paths() {
    let world = World::with_files(&[("brain.toml", "setup = 'true'\nnotify = 'touch $WORLD/notified'\n")]);
    let run = world.detach(json!([agent("a", "touch a")]), &["--check", "true"]);
    world.await_mark("notified");
    let mut purposes = std::collections::BTreeSet::new();
    for file in
        brain_support::files::walk(&world.paths.run(&run)).filter(|file| file.file_name() == "program.json")
    {
        let program: serde_json::Value = serde_json::from_str(&world.read(file.path())).unwrap();
        assert_eq!(program["writable"][0] == program["cwd"], program["purpose"] != "notify");
        purposes.insert(program["purpose"].as_str().unwrap().to_owned());
    }
    assert_eq!(Vec::from_iter(purposes), ["agent", "check", "notify", "setup"]);
}
