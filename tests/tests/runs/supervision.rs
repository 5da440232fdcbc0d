use brain_tests::World;
use brain_tests::runs::{agent, script};
use serde_json::json;

use rustix::process::{Pid, Signal, kill_process};
use std::process::Stdio;

/// Leaves a grandchild outside its own process group, where there is `setsid`, then waits.
const SPRAWL: &str = "echo draft > draft.txt; $(command -v setsid) sh -c 'trap \"\" TERM; echo $$ > $WORLD/pid; mv $WORLD/pid $WORLD/grandchild; exec sleep 300' & await grandchild; mark started; await go";

fn signal(pid: &str, signal: Signal) {
    kill_process(Pid::from_raw(pid.trim().parse().unwrap()).unwrap(), signal).unwrap();
}

#[test]
fn a_crashed_agent_is_replaced_once_with_its_task_its_work_and_its_checkpoint() {
    let world = World::small();
    let checkpoint = "brainctl checkpoint Parsing 'Half of the lexer' --files-touched half --decisions 'No regex' --next-steps 'The rest'";
    let body =
        format!("if [ $WHY = task ]; then echo half > half; {checkpoint}; kill -9 $$; fi; cp half whole");
    let report = world.run(json!([agent("a", &body)]), &[]).exits(0).json();
    assert_eq!(json!([report["agents"][0]["starts"], report["files"]]), json!([2, ["half", "whole"]]));
    let prompt = world.prompt("a", "recover");
    assert!(
        ["Do the work", "half", "Half of the lexer"].iter().all(|part| prompt.contains(part)),
        "{prompt}"
    );
}

#[test]
fn attempts_of_an_agent_that_always_dies_stop_at_a_cap_that_survives_a_restart() {
    let world = World::small();
    let run = world.detach(
        json!([
            agent("a", "[ $WHY = task ] || { mark second; await go; }; exit 9"),
            agent("b", "echo kept > b")
        ]),
        &["--check", "true"],
    );
    world.await_mark("second");
    world.kill_daemon();
    world.mark("go");
    let report = world.wait(&run).exits(1).says("crashed twice").json();
    assert_eq!(world.starts(), ["a recover", "a task", "b task"]);
    assert!(report["verified"] == false && world.is_in_git("kept"));
}

#[test]
fn after_kill_9_agents_keep_working_and_the_next_daemon_finishes_without_starting_any_twice() {
    let world = World::small();
    let check = "touch $WORLD/checking; until [ -e $WORLD/pass ]; do sleep 0.05; done";
    let run = world.detach(
        json!([
            agent("a", "mark a; await go; echo $TOKEN > a; mark a-done"),
            agent("b", "mark b; await a-done; brainctl pulse working; touch b")
        ]),
        &["--check", check],
    );
    ["a", "b"].iter().for_each(|name| world.await_mark(name));
    world.kill_daemon();
    // The daemon that carries on is started by an agent, and must outlive it.
    world.mark("go");
    world.await_mark("checking");
    world.kill_daemon();
    world.mark("pass");
    assert_eq!(world.wait(&run).exits(0).json()["verified"], true);
    assert_eq!(world.starts(), ["a task", "b task"]);
}

#[test]
fn a_timeout_ends_the_whole_tree_and_no_other_process() {
    let world = World::small();
    let mut stranger = world.command("sleep").arg("300").spawn().unwrap();
    world.run(json!([agent("a", SPRAWL)]), &["--timeout", "4"]).exits(1).says("timed out");
    assert!(!world.is_alive("grandchild") && world.is_in_git("draft"));
    assert!(stranger.try_wait().unwrap().is_none());
    stranger.kill().unwrap();
    stranger.wait().unwrap();
}

#[test]
fn ctrl_c_cancels_and_keeps_the_work_but_a_closed_terminal_does_not_cancel() {
    // Under `nohup`, a child would inherit that the signal is ignored. It inherits no handler.
    let handle_hangup =
        async { tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup()).map(drop) };
    tokio::runtime::Runtime::new().unwrap().block_on(handle_hangup).unwrap();
    for (pressed, status) in [(Signal::INT, "cancelled"), (Signal::HUP, "passed")] {
        let world = World::small();
        let arguments = ["run", "Draft", "--agents", "a", "--agent-cmd", &script(SPRAWL)];
        let mut client = world
            .command("brainctl")
            .args(arguments)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        world.await_mark("started");
        signal(&client.id().to_string(), pressed);
        assert_eq!(client.wait().unwrap().code(), (pressed == Signal::INT).then_some(1));
        world.mark("go");
        let report = world.wait("last").json();
        assert_eq!(report["status"], status);
        assert_eq!(
            world.git(&["show", &format!("{}:draft.txt", report["branch"].as_str().unwrap())]),
            "draft"
        );
        assert!(!world.is_alive("grandchild") && world.worktrees().is_empty());
    }
}

#[test]
fn an_attempt_cancelled_before_a_restart_cannot_report_success_after_it() {
    let world = World::small();
    let run = world.detach(json!([agent("a", "trap 'mark stopping; await go; touch late; exit 0' TERM; mark started; while :; do sleep 0.05 || true; done")]), &[]);
    world.await_mark("started");
    let mut cancel = world.connect();
    cancel
        .send(&format!("POST /v1/cancel?room={}", world.room()), "", &json!({ "run": run }).to_string())
        .unwrap();
    world.await_mark("stopping");
    world.kill_daemon();
    world.mark("go");
    assert_eq!(world.wait(&run).exits(1).json()["status"], "cancelled");
    assert!(!world.project.join("late").exists());
}

#[test]
fn a_stopped_agent_keeps_its_claim_and_is_the_only_attempt_when_continued() {
    let world = World::small();
    let run = world.detach(
        json!([agent(
            "a",
            "brainctl claim notes.txt; echo $$ > $WORLD/pid; mark started; await go; touch a"
        )]),
        &["--shared"],
    );
    world.await_mark("started");
    signal(&world.read(world.root.join("pid")), Signal::STOP);
    // Ten minutes of silence, as the database sees it.
    let restart_later = || {
        world.brainctl(&["daemon", "stop"]).exits(0);
        let database = rusqlite::Connection::open(&world.paths.database).unwrap();
        database.execute("UPDATE agents SET last_seen = last_seen - 600000", []).unwrap();
    };
    restart_later();
    world.wait_for_report(&run, "the agent to show as stale", |report| report["agents"][0]["stale"] == true);
    assert_eq!(world.call("other", "claim", json!({ "resource": "notes.txt" }))["claimed"], false);
    assert_eq!(world.call("", "agents", json!({}))["stale"], 1);

    // It has no hooks and makes no call, but its process runs.
    signal(&world.read(world.root.join("pid")), Signal::CONT);
    restart_later();
    world.wait_for_report(&run, "the agent to show as working", |report| {
        report["agents"][0]["stale"] == false
    });
    assert!(
        world
            .brainctl(&["agents"])
            .stdout
            .lines()
            .any(|line| line.contains("/a ") && !line.contains("stale"))
    );
    world.mark("go");
    world.wait(&run).exits(0);
    assert_eq!(world.starts(), ["a task"]);
}

#[test]
fn when_a_keeper_is_killed_its_agent_is_ended_before_another_starts() {
    let world = World::small();
    let body = "if [ $WHY = task ]; then echo half > half; echo $$ > $WORLD/first; (setsid sleep 600 & echo $! > $WORLD/stray); echo $PPID > $WORLD/keeper; mark started; await never; fi; mark second; await go";
    let run = world.detach(json!([agent("a", body)]), &[]);
    world.await_mark("started");
    signal(&world.read(world.root.join("keeper")), Signal::KILL);
    world.await_mark("second");
    // The stray has neither the keeper's session nor a parent under it, as on a Mac.
    assert!(!world.is_alive("first") && !world.is_alive("stray"));
    world.mark("go");
    assert_eq!(world.wait(&run).exits(0).json()["files"], json!(["half"]));
}

#[test]
fn the_clients_keys_are_in_one_private_file_while_the_run_lasts_and_nowhere_after() {
    let mut world = World::small();
    world.set_env("API_KEY", "sk-scripted-0123456789");
    let run = world.detach(
        json!([agent("a", "test -n \"$API_KEY\"; mark started; await go; touch a")]),
        &["--check", "test -n \"$API_KEY\""],
    );
    world.await_mark("started");
    let holders = || world.sh("grep -rlF \"$API_KEY\" $BRAIN_HOME .git | xargs -I@ ls -l @ | cut -c1-10");
    assert_eq!(holders(), "-rw-------");
    world.mark("go");
    world.wait(&run).exits(0);
    assert_eq!(holders(), "");
}
