//! The daemon's wall clock jumps while its monotonic clock does not, as when a machine wakes from
//! sleep or has its time set.

use brain_tests::runs::agent;
use brain_tests::{World, real_tools, wait_until};
use serde_json::json;

#[test]
fn a_jump_in_either_direction_ends_no_agent_and_frees_no_live_claim() {
    let world = World::small().with_real_tools();
    let set_clock =
        |offset: &str| drop(world.sh(&format!("echo {offset} > $WORLD/next; mv $WORLD/next $WORLD/clock")));
    set_clock("+0");
    let library = real_tools().join("faketime/lib/faketime/libfaketimeMT.so.1");
    let settings =
        "FAKETIME_TIMESTAMP_FILE=$WORLD/clock FAKETIME_NO_CACHE=1 DONT_FAKE_MONOTONIC=1 NO_FAKE_STAT=1";
    let start = format!("exec env LD_PRELOAD={} {settings} brained 2> /dev/null", library.display());
    let mut daemon = world.command("sh").args(["-c", &start]).spawn().unwrap();
    wait_until("the daemon", || world.daemon_pid().is_some());

    let mut outside = world.shim("outside");
    outside.call("claim", json!({ "resource": "held" }));
    world.call("script", "claim", json!({ "resource": "lapsing", "ttl": 3600 }));
    let run = world.detach(json!([agent("a", "mark began; await end; touch a")]), &["--timeout", "600"]);
    world.await_mark("began");
    let claim =
        |resource: &str| world.call("other", "claim", json!({ "resource": resource }))["claimed"].clone();

    set_clock("+2d");
    assert_eq!([claim("held"), claim("lapsing")], [false, true]);
    assert_eq!(world.call("", "show", json!({ "run": run }))["agents"][0]["stale"], true);
    set_clock("-2d");
    assert_eq!(claim("held"), false);
    assert_eq!(outside.call("pulse", json!({ "status": "working" }))["ok"], true);

    world.mark("end");
    world.wait(&run).exits(0);
    assert_eq!(world.starts(), ["a task"]);
    world.brainctl(&["daemon", "stop"]).exits(0);
    assert!(daemon.wait().unwrap().success());
}
