//! The ledger, checkpoints, memory and metrics.

use crate::each;
use brain_tests::World;
use serde_json::json;

#[test]
fn a_checkpoint_is_its_agents_own() {
    let world = World::plain();
    for agent in ["api", "ui"] {
        world.call(
            agent,
            "checkpoint",
            json!({ "current_task": agent, "progress_summary": "half", "next_steps": "[\"rest\"]" }),
        );
    }
    let restored = world.call("api", "checkpoint_restore", json!({}));
    assert_eq!(
        (&restored["state"]["current_task"], &restored["state"]["next_steps"]),
        (&json!("api"), &json!(["rest"]))
    );
    assert_eq!(world.call("db", "checkpoint_restore", json!({}))["found"], false);
    assert_eq!(world.call("db", "checkpoint_restore", json!({ "session_id": "ui" }))["agent"], "ui");
}

#[test]
fn the_ledger_is_filtered_and_its_summary_bounded() {
    let world = World::plain();
    for number in 0..100 {
        let entry = json!({ "entry_type": "file_change", "summary": "x".repeat(5000), "file_path": format!("./f{number}") });
        world.call("api", "context_push", entry);
    }
    world.call("ui", "context_push", json!({ "entry_type": "Decision", "summary": "use cents" }));
    let count = |filter| world.call("db", "context_get", filter)["count"].clone();
    for filter in [
        json!({ "entry_type": "decision" }),
        json!({ "file_path": "f7" }),
        json!({ "session_id": "ui" }),
        json!({ "since_id": 100 }),
    ] {
        assert_eq!(count(filter), 1);
    }
    let summary = world.call("db", "context_summary", json!({}));
    assert_eq!(summary["by_type"], json!({ "decision": 1, "file_change": 100 }));
    assert!(summary.to_string().len() < 6000);
}

#[test]
fn recall_matches_words_and_their_stems() {
    let world = World::plain();
    for (key, content) in [
        ("jwt", "JWT tokens expire after an hour"),
        ("blog", "The author writes tokens of thanks"),
        ("缓存", "购物车缓存五分钟后过期"),
    ] {
        world.call("a", "remember", json!({ "key": key, "content": content }));
    }
    let recall = |query: &str| {
        each(&world.call("b", "recall", json!({ "query": query }))["memories"], "key").join(" ")
    };
    assert!(recall("token expiry jwt").starts_with("jwt"));
    assert_eq!([recall("auth"), recall("过期"), recall("\"NEAR(* -")], ["", "缓存", ""]);
    world.call("a", "remember", json!({ "key": "blog", "content": "Second person" }));
    assert_eq!(world.call("a", "forget", json!({ "key": "jwt" }))["removed"], true);
    assert_eq!(recall("tokens"), "");
}

#[test]
fn metrics_add_up_by_agent_and_model_and_guide_the_route() {
    let world = World::plain();
    let route =
        || world.call("a", "route", json!({ "task": "Add a page", "available_models": ["poor", "good"] }));
    assert!(route()["reasoning"].as_str().unwrap().starts_with("No data"));
    for (outcome, model, cost) in
        [("success", "good", json!(0.5)), ("success", "good", json!("0.25")), ("failed", "poor", json!(null))]
    {
        world.call("a", "metric_record", json!({ "agent_name": "api", "outcome": outcome, "model": model, "cost_usd": cost, "tokens": 10 }));
    }
    let report = world.call("a", "metrics", json!({}));
    assert_eq!(
        (&report["summary"][0]["success_rate"], &report["summary"][0]["tokens"]),
        (&json!(0.667), &json!(30))
    );
    assert_eq!(
        (&report["by_model"][0]["cost_usd"], &report["by_model"][1]["cost_usd"]),
        (&json!(0.75), &json!(null))
    );
    assert_eq!(
        each(&world.call("a", "brain_metrics", json!({ "agent": "api" }))["metrics"], "model"),
        ["poor", "good", "good"]
    );
    assert_eq!((&route()["model"], &route()["based_on_samples"]), (&json!("good"), &json!(2)));
    assert!(route()["reasoning"].as_str().unwrap().contains("too few"));
    world.brainctl(&["metrics"]).exits(0).says("0.667");
}
