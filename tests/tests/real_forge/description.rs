//! Validates the stand-in's traffic against GitHub's published description.

use brain_tests::github::GitHub;
use brain_tests::{Output, World, real_tools, repository};
use serde_json::{Value, json};

pub const PUBLIC: &str = "api.github.com.json";
pub const ENTERPRISE: &str = "ghes-3.19.json";

fn validate(world: &World, description: &str, exchanges: &Value) -> Output {
    let (modules, file) = (real_tools().join("github/node_modules"), world.root.join("exchanges.json"));
    world.write(&file, exchanges.to_string());
    let mut node = world.command(real_tools().join("bin/node"));
    node.env("NODE_PATH", &modules).arg(repository().join("tests/tests/real_forge/validate.cjs"));
    Output::of(node.arg(modules.join("@octokit/openapi/generated").join(description)).arg(file))
}

#[track_caller]
pub fn assert_described(world: &World, github: &GitHub, description: &str) {
    let exchanges = github.state().exchanges.clone();
    assert!(!exchanges.is_empty());
    validate(world, description, &exchanges.into()).exits(0).says("exchanges checked");
}

#[test]
fn the_validator_finds_each_kind_of_mistake() {
    let exchange = |method: &str, path: &str, query: Value, body: Value, status: u16| {
        let path = format!("/repos/o/r/{path}");
        json!({ "method": method, "path": path, "query": query, "body": body, "status": status, "reply": {} })
    };
    let wrong = json!([
        exchange("GET", "pull/1", json!({}), Value::Null, 200),
        exchange("GET", "pulls", json!({ "limit": "5", "state": "merged" }), Value::Null, 418),
        exchange("POST", "pulls", json!({}), json!({ "head": "a", "wip": true }), 201),
    ]);
    let output = validate(&World::plain(), PUBLIC, &wrong).exits(1);
    let output = output.says("no such operation").says("unknown parameter limit").says("allowed values");
    output
        .says("418 is not described")
        .says("property 'base'")
        .says("unknown field wip")
        .says("property '_links'");
}
