use brain_tests::{World, wait_until};
use serde_json::json;

fn crate_with_a_fault() -> World {
    let world = World::with_files(&[
        ("Cargo.toml", "[package]\nname = \"p\"\nversion = \"0.1.0\"\n"),
        ("src/lib.rs", "pub mod a;\n"),
        ("src/a.rs", ""),
    ]);
    world.write("src/a.rs", "pub fn f() -> u8 { \"\" }\n");
    world
}

#[test]
fn the_gate_checks_an_outside_agents_tree_and_messages_the_owner() {
    let world = crate_with_a_fault();
    let (mut owner, mut checker) = (world.shim("owner"), world.shim("checker"));
    owner.call("claim", json!({ "resource": "src/a.rs" }));
    owner.call("release", json!({ "resource": "src/a.rs" }));
    let mut gate = |arguments| {
        let mut reply = checker.call("gate", arguments);
        while reply["status"] == "running" {
            reply = checker.call("gate", json!({ "handle": reply["handle"] }));
        }
        reply
    };
    assert_eq!(gate(json!({ "dry_run": true }))["passed"], false);
    assert_eq!(owner.call("inbox", json!({})), json!([]));

    let gated = gate(json!({}));
    assert_eq!(
        json!([
            gated["tsc"]["errors"][0]["file"],
            gated["tsc"]["errors"][0]["line"],
            gated["routed"][0]["agent_name"]
        ]),
        json!(["src/a.rs", 1, "owner"])
    );
    assert!(owner.call("inbox", json!({})).to_string().contains("src/a.rs:1"));
    assert!(
        owner.call("read", json!({ "channel": "alerts" }))[0]["content"]
            .as_str()
            .unwrap()
            .starts_with("GATE FAILED")
    );
    world.brainctl(&["gate", "--dry-run"]).exits(1).says("src/a.rs:1");
    world.write("src/a.rs", "pub fn f() -> u8 { 1 }\n");
    assert_eq!(gate(json!({}))["verified"], true);
}

#[test]
fn auto_gate_runs_again_when_the_owner_reports_done() {
    let world = World::with_files(&[(
        "brain.toml",
        "checks = [\"test ! -e a.c || { echo 'a.c:1: error: no'; false; }\"]\n",
    )]);
    world.write("a.c", "");
    let mut owner = world.shim("owner");
    owner.call("claim", json!({ "resource": "a.c" }));
    owner.call("pulse", json!({ "status": "done" }));
    std::thread::scope(|scope| {
        let gated = scope.spawn(|| world.brainctl(&["auto_gate", "--wait-seconds", "170", "--json"]));
        wait_until("the error", || {
            owner.call("inbox", json!({ "wait_seconds": 20 })).to_string().contains("a.c:1")
        });
        world.sh("rm a.c");
        owner.call("pulse", json!({ "status": "done" }));
        assert_eq!(gated.join().unwrap().exits(0).json()["attempts"], 2);
    });
}

#[test]
fn contracts_are_checked_and_nothing_to_check_is_not_verified() {
    let world = World::plain();
    assert_eq!(
        json!(["passed", "verified"].map(|field| world.call("a", "gate", json!({}))[field].clone())),
        json!([true, false])
    );
    world.call(
        "a",
        "contract_set",
        json!({ "module": "api.ts", "name": "get", "kind": "expects", "signature": "() => void" }),
    );
    let gated = world.call("b", "gate", json!({}));
    assert_eq!(
        json!([gated["passed"], gated["contracts"]["mismatch_count"], gated["routed"][0]["agent_name"]]),
        json!([false, 1, "a"])
    );
}

#[test]
fn requests_that_arrive_during_a_gate_share_one_run_after_it() {
    let world = World::with_files(&[(
        "brain.toml",
        "checks = ['echo >> $WORLD/runs; until [ -e $WORLD/go ]; do sleep 0.05; done']\n",
    )]);
    let ask = |name: &str| {
        let mut connection = world.connect();
        connection.send(&format!("POST /v1/gate?room={}&agent={name}", world.room()), "", "{}").unwrap();
        wait_until("the request to arrive", || {
            world.call("", "agents", json!({})).to_string().contains(name)
        });
        connection
    };
    let mut waiting = vec![ask("first")];
    world.await_mark("runs");
    waiting.extend(["second", "third", "fourth", "fifth"].map(ask));
    world.call("first", "pulse", json!({ "status": "working" }));
    world.mark("go");
    waiting.iter_mut().for_each(|connection| assert!(connection.line().unwrap().contains("200")));
    assert_eq!(world.read(world.root.join("runs")), "\n\n");
}
