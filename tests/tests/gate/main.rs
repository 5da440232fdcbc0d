//! "Verified" means that a fresh clone passes the base's checks. These tests need only `sh` and git;
//! `real_dependencies` has those with real package managers.

mod dependencies;
mod exact_tree;
mod keys;
mod new_tests;
mod weakening;

use brain_tests::runs::{agent, assert_note};
use brain_tests::{Output, World};
use serde_json::{Value, json};

/// A run of one scripted agent.
fn solo(world: &World, body: &str, flags: &[&str]) -> Output {
    world.run(json!([agent("a", body)]), flags)
}

#[track_caller]
fn assert_verified(output: Output) -> Value {
    let report = output.exits(0).json();
    assert_eq!(report["verified"], true, "{report:#}");
    report
}

/// The first error of the first gate, which must have gone to this agent.
#[track_caller]
fn first_error<'a>(report: &'a Value, agent: &str) -> &'a str {
    let error = &report["gates"][0]["errors"][0];
    assert_eq!(error["agents"], json!([agent]), "{report:#}");
    error["message"].as_str().unwrap()
}
