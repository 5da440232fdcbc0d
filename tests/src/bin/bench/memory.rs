//! Recall's time through the shim as one room's memory grows, with every message in conversations.

use crate::figures::{header, percentile, prose, rounded, row, time};
use brain_tests::{World, process, wait_until};
use serde_json::{Value, json};
use std::time::Duration;

const MESSAGES_IN_SESSION: usize = 50;
const QUERIES: usize = 300;

pub fn measure() {
    let world = World::plain();
    let (mut shim, mut random) = (world.shim("bench"), fastrand::Rng::with_seed(1));
    let mut sessions = 0..;
    header(&["Milliseconds", "Median", "95th percentile"]);
    for (size, added) in [("10,000", 10_000), ("100,000", 90_000)] {
        for session in sessions.by_ref().take(added / MESSAGES_IN_SESSION) {
            let at = brain_proto::Timestamp::now().plus_seconds(f64::from(session - 2000) * 4.0 * 3600.0);
            let turn = |_| json!({ "role": "user", "content": prose(&mut random, 30), "at": at });
            let messages = Value::from_iter((0..MESSAGES_IN_SESSION).map(turn));
            shim.call("capture", json!({ "session_id": format!("s{session}"), "messages": messages }));
        }
        world.call("", "memory_status", json!({}));
        let mut report = |label: String, tool: &str, arguments: &mut dyn FnMut() -> Value| {
            let requests: Vec<Value> = (0..QUERIES).map(|_| arguments()).collect();
            let times: Vec<f64> =
                requests.into_iter().map(|request| time(|| drop(shim.call(tool, request)))).collect();
            row(&format!("{label}, among {size}"), [50, 95].map(|percent| percentile(&times, percent)));
        };
        for (words, label) in [(3, "3"), (12, "12"), (200, "200"), (2000, "2,000"), (10_000, "10,000")] {
            report(
                format!("`recall` of {label} words"),
                "recall",
                &mut || json!({ "query": prose(&mut random, words) }),
            );
        }
        report(
            "`capture` of one message".into(),
            "capture",
            &mut || json!({ "session_id": "live", "messages": [{ "role": "user", "content": prose(&mut random, 30) }] }),
        );
    }
    drop(shim);
    idle(&world, "After all that");
    world.brainctl(&["daemon", "restart"]).exits(0);
    world.call("", "recall", json!({ "query": prose(&mut random, 12) }));
    idle(&world, "After a restart and one recall");
    let load = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
    println!("Load average: {}", load.split(' ').next().unwrap_or_default());
}

fn idle(world: &World, when: &str) {
    let pid = world.daemon_pid().unwrap() as u32;
    let used_in = |seconds: u64| {
        let before = process::cpu_milliseconds(pid);
        std::thread::sleep(Duration::from_secs(seconds));
        process::cpu_milliseconds(pid) - before
    };
    wait_until("the daemon to finish its writing", || used_in(6) == 0.0);
    let used = used_in(10);
    println!("\n{when}, idle: {} MB, and {used} ms of CPU in 10 s", rounded(process::megabytes(pid)));
}
