use brain_tests::{Shim, World, wait_for};
use serde_json::json;

#[test]
fn tools_are_listed_with_the_daemon_down_and_a_call_starts_it() {
    let world = World::plain();
    let mut shim = world.shim("");
    let tools = shim.request("tools/list", json!({}));
    assert!(tools["result"]["tools"].as_array().unwrap().iter().any(|tool| tool["name"] == "register"));
    assert_eq!(world.daemon_pid(), None);
    assert_eq!(shim.call("brain_register", json!({ "name": "api" }))["room"], world.room());
}

#[test]
fn the_discover_handshake_needs_no_initialize() {
    let world = World::plain();
    let mut shim = Shim::spawn(world.command("brain-mcp-shim"));
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": { "name": "test", "version": "1" },
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let discovered = shim.request("server/discover", json!({ "_meta": meta }));
    assert!(discovered["result"]["capabilities"]["tools"].is_object(), "{discovered}");
    let called = shim
        .request("tools/call", json!({ "_meta": meta, "name": "register", "arguments": { "name": "api" } }));
    assert_eq!(called["result"]["isError"], false, "{called}");
}

#[test]
fn the_shim_keeps_its_agent_over_a_daemon_crash_and_exits_with_its_stdin() {
    let world = World::plain();
    let mut shim = world.shim("${BRAIN_SESSION_NAME}");
    let before = shim.call("register", json!({ "name": "api" }));
    world.kill_daemon();
    assert_eq!(
        wait_for("the shim to reconnect", || shim.try_call("register", json!({ "name": "api" })).ok()),
        before
    );

    drop(shim.process.stdin.take());
    assert!(wait_for("the shim to exit", || shim.process.try_wait().unwrap()).success());
}
