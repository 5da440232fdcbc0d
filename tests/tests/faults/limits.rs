//! Each limit of docs/limits.md from both sides, on a daemon whose memory and processor time are capped.

use crate::start_daemon_after;
use brain_tests::World;
use serde_json::{Value, json};

fn capped_world() -> World {
    let world = World::small();
    start_daemon_after(&world, "ulimit -d 1000000 || true; ulimit -t 150");
    world
}

fn text(bytes: usize) -> String {
    "x".repeat(bytes)
}

fn list(count: usize, item: impl Fn(usize) -> Value) -> Value {
    (0..count).map(item).collect()
}

type Limit<'a> = (&'a str, usize, &'a dyn Fn(usize) -> Value);

#[track_caller]
fn assert_hold(caller: &str, limits: &[Limit]) {
    let world = capped_world();
    for (operation, limit, arguments) in limits {
        let error = world.try_call(caller, operation, arguments(limit + 1)).map(drop).expect_err(operation);
        let is_explained =
            error["message"].as_str().unwrap().contains(&limit.to_string()) && error["hint"].is_string();
        assert!(is_explained, "{operation} past {limit}: {error}");
        world.call(caller, operation, arguments(*limit));
    }
}

#[test]
fn sizes_of_text() {
    let contract = |size| json!({ "module": "m", "name": "n", "kind": "provides", "signature": text(size) });
    assert_hold(
        "a",
        &[
            ("post", 1 << 20, &|size| json!({ "content": text(size) })),
            ("dm", 1 << 20, &|size| json!({ "to": "user", "content": text(size) })),
            ("set", 1 << 20, &|size| json!({ "key": "k", "value": text(size) })),
            ("set", 4096, &|size| json!({ "key": text(size), "value": "v" })),
            ("post", 4096, &|size| json!({ "channel": text(size), "content": "c" })),
            ("claim", 4096, &|size| json!({ "resource": text(size) })),
            ("claim", 512, &|size| json!({ "resource": format!("*{}", text(size - 1)) })),
            ("contract_set", 64 << 10, &contract),
            ("workflow_compile", 256 << 10, &|size| json!({ "goal": text(size) })),
            ("register", 200, &|size| json!({ "name": text(size) })),
        ],
    );
}

#[test]
fn numbers_of_things() {
    let contract = |number| json!({ "module": "m", "name": format!("n{number}"), "kind": "provides", "signature": "()" });
    let task = |number| json!({ "name": format!("t{number}"), "description": "d" });
    assert_hold(
        "a",
        &[
            (
                "claim",
                1000,
                &|count| json!({ "resources": list(count, |number| json!(format!("f{number}"))) }),
            ),
            ("contract_set", 10_000, &|count| json!({ "entries": list(count, contract) })),
            ("plan", 50_000, &|count| json!({ "tasks": list(count, task) })),
        ],
    );
}

#[test]
fn the_size_of_a_run() {
    let run = |fields: Value| {
        let mut run = json!({ "task": "t", "agent_cmd": "true", "dry_run": true });
        run.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        run
    };
    assert_hold(
        "user",
        &[
            ("run", 1000, &|count| {
                run(json!({ "agents": list(count, |number| json!(format!("a{number}"))) }))
            }),
            ("run", 4 << 20, &|size| run(json!({ "task": text(size) }))),
            ("run", 100_000, &|size| run(json!({ "check": [format!("true {}", text(size - 5))] }))),
            ("run", 100, &|count| run(json!({ "retries": count }))),
        ],
    );
}

#[test]
fn the_size_and_nesting_of_a_request() {
    let world = capped_world();
    let send =
        |body: String| world.connect().request("POST /v1/set", "", &body).map_or(413, |reply| reply.status);
    let padded = |size: usize| format!(r#"{{"key":"k","value":"v"{}}}"#, " ".repeat(size - 23));
    assert_eq!([16 << 20, (16 << 20) + 1].map(padded).map(send), [200, 413]);
    let nested =
        |depth: usize| format!(r#"{{"key":"k","value":{}{}}}"#, "[".repeat(depth - 1), "]".repeat(depth - 1));
    assert_eq!([127, 128, 1_000_000].map(nested).map(send), [200, 400, 400]);
}

#[test]
fn the_size_and_nesting_of_a_file() {
    let world = capped_world();
    let start = |name: &str, text: String| {
        world.write(world.root.join(name), text);
        world.brainctl(&["run", "--dry-run", "--agent-cmd", "true", "--config", &format!("../{name}")])
    };
    let padded = |size: usize| format!(r#"{{"task":"t"{}}}"#, " ".repeat(size - 12));
    start("large.json", padded(8 << 20)).exits(0);
    start("large.json", padded((8 << 20) + 1)).exits(2).says("8 MiB");
    let deep = "[".repeat(100_000);
    for (name, text) in [
        ("deep.json", deep.clone()),
        ("deep.yaml", format!("task: {deep}")),
        ("deep.toml", format!("task = {deep}")),
    ] {
        start(name, text).exits(2).says(name);
    }
    let doubling: String =
        (1..40).map(|level| format!("_{level}: &a{level} [*a{0}, *a{0}]\n", level - 1)).collect();
    start("aliases.yaml", format!("task: t\n_0: &a0 [x]\n{doubling}")).exits(2).says("aliases.yaml");
}

#[test]
fn globs_that_are_costly_to_compare_are_answered() {
    let world = capped_world();
    for (agent, glob) in [("a", "*a".repeat(256)), ("b", "{a,b}".repeat(100)), ("c", "**/?".repeat(128))] {
        assert!(world.call(agent, "claim", json!({ "resource": glob }))["claimed"].is_boolean());
    }
    assert_eq!(world.call("d", "claim", json!({ "resource": "a".repeat(4096) }))["owner"], "a");
}
