//! Whether a call's time, and the daemon's memory, depend on how much is stored.

use crate::figures::{compared, header, median, time};
use brain_tests::{World, process};
use serde_json::{Value, json};

/// Of each kind of row in the smaller database.
const SMALL: usize = 1000;

pub fn measure() {
    header(&["Work, median ms", "10 times the size", "Usual size", "Ratio"]);
    let [large, small] = [10 * SMALL, SMALL].map(figures);
    for ((label, large), (_, small)) in large.into_iter().zip(small) {
        compared(label, &[large, small]);
    }
}

/// With `size` plan tasks, three times as many agents, and ten times as many claims and messages.
fn figures(size: usize) -> Vec<(&'static str, f64)> {
    let world = World::small();
    let mut connection = world.connect();
    let mut call = |agent: &str, operation: &str, arguments: Value| {
        connection.expect(world.room(), agent, operation, &arguments)
    };
    for number in 0..10 * size {
        let agent = format!("known-{}", number % (3 * size));
        call(
            &agent,
            "claim",
            json!({ "resource": format!("src/{}/{number}.ts", number % 100), "ttl": 3600 }),
        );
        call(&agent, "post", json!({ "content": format!("message {number}") }));
        call(&agent, "dm", json!({ "to": format!("known-{}", number / 10), "content": "hello" }));
    }
    let task = |number: usize| {
        let parents: Vec<String> =
            number.checked_sub(500).map(|parent| format!("task-{parent}")).into_iter().collect();
        json!({ "name": format!("task-{number}"), "description": "work", "depends_on": parents })
    };
    let (tasks, mut plan) = ((0..size).map(task).collect::<Vec<_>>(), Value::Null);
    let mut figures =
        vec![("plan, storing all tasks", time(|| plan = call("me", "plan", json!({ "tasks": tasks }))))];

    let calls: [(&str, &dyn Fn(usize) -> Value); 10] = [
        ("status", &|_| json!({})),
        ("pulse", &|number| json!({ "status": "working", "progress": number.to_string() })),
        ("claim", &|number| json!({ "resource": format!("src/{}/mine-{number}.ts", number % 100) })),
        ("release", &|number| json!({ "resource": format!("src/{}/mine-{number}.ts", number % 100) })),
        ("post", &|_| json!({ "content": "hello" })),
        ("read", &|_| json!({})),
        ("dm", &|number| json!({ "to": format!("known-{number}"), "content": "hello" })),
        ("inbox", &|_| json!({})),
        ("plan_next", &|_| json!({ "plan_id": plan["plan_id"], "take": true })),
        ("plan_update", &|number| json!({ "task_id": plan["tasks"][number]["id"], "status": "done" })),
    ];
    for (operation, arguments) in calls {
        figures.push((
            operation,
            median((0..200).map(|number| time(|| drop(call("me", operation, arguments(number)))))),
        ));
    }
    figures.push(("Daemon, MB", process::megabytes(world.daemon_pid().unwrap() as u32)));
    figures
}
