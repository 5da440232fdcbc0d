//! Settings that cannot work are refused with their cause, and blame no agent.

use brain_tests::World;
use brain_tests::cluster::{Cluster, SMALL_IMAGE};
use brain_tests::pods::{Site, agent};
use serde_json::{Value, json};

#[track_caller]
fn assert_refused(site: &Site, cause: &str) {
    site.world.run(json!([agent("a", "touch a")]), &["--check", "true"]).exits(2).says(cause);
}

fn findings(site: &Site, name: &str) -> Value {
    let all = site.world.command("brained").arg("doctor").output().unwrap();
    let all: Vec<Value> = serde_json::from_slice(&all.stdout).unwrap();
    let named = all.iter().filter(|finding| finding["name"].as_str().unwrap().contains(name));
    named.map(|finding| format!("{}: {}", finding["status"], finding["detail"]).replace('"', "")).collect()
}

#[test]
fn an_image_that_cannot_be_pulled_or_a_pod_that_cannot_be_scheduled_starts_no_agent() {
    let mut site = Site::bare(&Cluster::shared(), World::small());
    assert_refused(
        site.set("image", json!("brain.test/missing:1")),
        "the image brain.test/missing:1 cannot be pulled",
    );
    site.set("image", json!(SMALL_IMAGE)).set("start_seconds", json!(12));
    assert_refused(
        site.set("node_selector", json!({ "disk": "none" })),
        "didn't match Pod's node affinity/selector",
    );
    assert_eq!(site.world.call("", "runs", json!({})), json!([]));
    brain_tests::wait_until("an empty namespace", || site.namespace.contents().is_empty());
}

#[test]
#[ignore = "long form"]
fn a_check_or_an_agent_that_the_cluster_will_not_run_blames_nobody_and_can_be_resumed() {
    let mut site = Site::new(&Cluster::shared(), World::small());
    site.set("start_seconds", json!(15)).set("resources", json!({ "requests": { "cpu": 1000 } }));
    let report =
        site.world.run(json!([agent("a", "touch a; mark working; await closed")]), &["--check", "true"]);
    let report = report.exits(1).says("a could not start").says("Insufficient cpu").json();
    assert_eq!(report["agents"][0]["starts"], 0);

    let run = report["id"].as_str().unwrap();
    site.set("resources", Value::Null).world.brainctl(&["resume", run, "--detach"]).exits(0);
    site.await_mark("working");
    site.admin(&["create", "quota", "closed", "--hard=pods=0"]);
    site.mark("closed");
    let report = site.world.wait(run).exits(1).says("no agent is to blame").says("quota").json();
    assert_eq!(json!([report["verified"], report["landed"]]), json!([false, false]));

    site.admin(&["delete", "quota", "closed"]);
    assert_eq!(site.world.brainctl(&["resume", run, "--json"]).exits(0).json()["verified"], true);
    assert_eq!(site.starts(), ["a task"]);
    site.assert_empty();
}

#[test]
#[ignore = "long form"]
fn a_check_waits_for_a_sidecar_and_one_that_cannot_start_starts_no_agent() {
    let mut site = Site::new(&Cluster::shared(), World::small());
    let with_sidecar = |site: &mut Site, image: &str, script: &str| {
        let sidecar = json!({
            "name": "database", "image": image, "command": ["sh", "-c", script],
            "securityContext": { "allowPrivilegeEscalation": false, "capabilities": { "drop": ["ALL"] } },
            "readinessProbe": { "exec": { "command": ["test", "-e", "/dev/shm/up"] }, "periodSeconds": 1 },
        });
        site.change_template(|pod| {
            pod["spec"]["containers"] = json!([pod["spec"]["containers"][0], sidecar])
        });
    };
    with_sidecar(&mut site, "brain.test/missing:1", ":");
    assert_refused(&site, "the image brain.test/missing:1 cannot be pulled");
    with_sidecar(&mut site, SMALL_IMAGE, "exit 1");
    assert_refused(&site, "container database ended as it started");
    // The sleep stands for a database's slow start. The containers of a pod share /dev/shm.
    with_sidecar(&mut site, SMALL_IMAGE, "trap exit TERM; sleep 4; touch /dev/shm/up; sleep 600 & wait");
    site.world.run(json!([agent("a", "touch a")]), &["--check", "test -e /dev/shm/up"]).exits(0);
    assert_eq!(site.starts(), ["a task"]);
}

#[test]
#[ignore = "long form"]
fn wrong_programs_templates_and_tools_are_named() {
    let mut site = Site::bare(&Cluster::shared(), World::small());
    site.world.brainctl(&["run", "Work", "--cli", "claude"]).exits(2).says("is not on PATH (in the image");
    site.world.run(json!([agent("a", ":")]), &["--check", "cargo test"]).exits(2).says("needs `cargo`");

    site.change_template(|pod| pod["spec"]["tolerashuns"] = json!([]));
    assert_refused(&site, "tolerashuns");
    site.change_template(|pod| *pod = json!({ "spec": { "hostNetwork": true } }));
    assert_refused(&site, "violates PodSecurity");
    site.change_template(|pod| *pod = json!({ "spec": {} }));

    let folder = site.world.root.join("other");
    site.world.write(folder.join("brained"), b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x03\0\xf3\0");
    assert_refused(site.set("programs", json!(folder)), "is for Linux riscv64, while the pod is Linux");
    // A real program for this platform, which gives another version.
    std::fs::copy("/usr/bin/git", folder.join("brained")).unwrap();
    assert_refused(&site, "the pod needs the programs of brained");
    assert_refused(site.set("context", json!("gone")), "gone");
}

#[test]
#[ignore = "long form"]
fn doctor_checks_the_access_and_the_image() {
    let site = Site::bare(&Cluster::shared(), World::small());
    assert_eq!(
        findings(&site, "kubernetes"),
        json!([format!("ok: may run Jobs in the namespace {} of the context test", site.namespace.name)])
    );
    site.world.brainctl(&["doctor"]).says(&format!("{SMALL_IMAGE} runs Brain's programs on Linux"));

    site.admin(&[
        "patch",
        "role",
        "brain",
        "--type=json",
        r#"--patch=[{"op": "remove", "path": "/rules/2"}]"#,
    ]);
    assert!(
        findings(&site, "kubernetes").to_string().contains("you may not: create pods/exec, get pods/exec")
    );
    site.world
        .run(json!([agent("a", ":")]), &["--no-gate"])
        .exits(1)
        .says("you lack a permission in the cluster");
}

#[test]
#[ignore = "long form"]
fn ctrl_c_is_answered_while_the_trial_pod_waits() {
    use rustix::process::{Pid, Signal, kill_process};
    use std::io::{BufRead, BufReader};

    let mut site = Site::bare(&Cluster::shared(), World::small());
    site.set("node_selector", json!({ "disk": "none" }));
    let mut command = site.world.command("brainctl");
    command.args(["run", "Edit", "--agents", "a", "--agent-cmd", "true", "--no-gate"]);
    let mut client = command.stderr(std::process::Stdio::piped()).spawn().unwrap();
    brain_tests::wait_until("the trial pod", || !site.admin(&["get", "pods", "--output", "name"]).is_empty());
    let mut said = BufReader::new(client.stderr.take().unwrap()).lines().map_while(Result::ok);
    for answer in ["is still starting", "may still start"] {
        kill_process(Pid::from_child(&client), Signal::INT).unwrap();
        assert!(said.any(|line| line.contains(answer)), "{answer}");
    }
    assert_eq!(client.wait().unwrap().code(), Some(1));
}
