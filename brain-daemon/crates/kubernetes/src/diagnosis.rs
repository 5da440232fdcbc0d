//! What a pod's status means for its process.

use crate::manifest::CONTAINER;
use brain_proto::{Error, text};
use brain_remote::Failure;
use serde_json::Value;

#[derive(Debug, PartialEq)]
pub enum State {
    Running,
    /// On a node, and being made.
    Starting,
    /// No node will take it, for this reason. One may yet.
    Unscheduled(String),
    /// Brain's container runs, and this other one has yet to pass its probes.
    Unready(String),
    /// The kubelet keeps trying, and seldom succeeds.
    Stuck(Error),
    Ended(Failure),
}

const PULL_FAILURES: [&str; 5] =
    ["ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "ImageInspectError"];
const CREATE_FAILURES: [&str; 3] =
    ["CreateContainerConfigError", "CreateContainerError", "RunContainerError"];

fn items(list: &Value) -> impl Iterator<Item = &Value> + Clone {
    list.as_array().into_iter().flatten()
}

/// The `reason` and the `message` of a status, a condition or an event.
pub fn account(of: &Value) -> String {
    let parts =
        [&of["reason"], &of["message"]].into_iter().filter_map(Value::as_str).filter(|it| !it.is_empty());
    text::headline(&parts.collect::<Vec<_>>().join(": ").replace('\n', " "), 500)
}

/// What holds a Job or a pod up, given its events. A failure that something else has followed is over.
pub fn present_failure(events: &Value) -> Option<String> {
    let is_failure =
        |event: &&Value| event["reason"].as_str().is_some_and(|reason| reason.starts_with("Failed"));
    let telling = items(&events["items"]).filter(|event| event["type"] == "Normal" || is_failure(event));
    telling.max_by_key(|event| event["lastTimestamp"].as_str()).filter(is_failure).map(account)
}

/// `pod` is null if it no longer exists. `has_run` says that it was seen running before.
pub fn state(pod: &Value, has_run: bool) -> State {
    let lost = |why: String| State::Ended(Failure::Lost(Error::unavailable(why)));
    if pod.is_null() {
        return lost("its pod was deleted".into());
    }
    let status = &pod["status"];
    let containers = items(&status["containerStatuses"]).chain(items(&status["initContainerStatuses"]));
    let own = containers.clone().find(|it| it["name"] == CONTAINER).map_or(&Value::Null, |it| &it["state"]);
    let condition = |kind: &str, value: &str| {
        items(&status["conditions"]).find(|it| it["type"] == kind && it["status"] == value)
    };
    let has_ended =
        status["phase"] == "Failed" || status["phase"] == "Succeeded" || own["terminated"].is_object();
    let is_deleted = pod["metadata"]["deletionTimestamp"].is_string();
    // A pod that is being deleted can be reached until its grace period ends.
    let is_running = own["running"].is_object() && !has_ended;
    if is_running && has_run {
        return State::Running;
    }
    if has_ended || is_deleted {
        let failed = containers
            .clone()
            .map(|it| &it["state"]["terminated"])
            .find(|it| it["exitCode"].as_i64() > Some(0));
        return match (condition("DisruptionTarget", "True"), failed) {
            _ if status["reason"].is_string() => lost(format!("its pod was ended ({})", account(status))),
            (Some(disruption), _) => lost(format!("its pod was evicted ({})", account(disruption))),
            _ if is_deleted => lost("its pod was deleted".into()),
            (_, Some(end)) if end["reason"] == "OOMKilled" => State::Ended(Failure::Lost(
                Error::unavailable("its pod ran out of memory").hint("Raise `resources` under [kubernetes]."),
            )),
            (_, Some(end)) if !has_run => State::Ended(Failure::Refused(
                Error::invalid(format!("the pod ended as it started ({})", account(end)))
                    .hint("The image needs /bin/sh, and must be built for the node's architecture."),
            )),
            (_, end) => lost(format!("its pod ended ({})", end.map_or("with no reason".into(), account))),
        };
    }
    for container in containers.clone() {
        let (waiting, image) =
            (&container["state"]["waiting"], container["image"].as_str().unwrap_or_default());
        let reason = waiting["reason"].as_str().unwrap_or_default();
        if PULL_FAILURES.contains(&reason) {
            let error = Error::invalid(format!("the image {image} cannot be pulled ({})", account(waiting)));
            return State::Stuck(
                error.hint("Check `image` under [kubernetes], and `imagePullSecrets` in the pod template."),
            );
        }
        if CREATE_FAILURES.contains(&reason) {
            let error = Error::invalid(format!("the pod's container cannot be made ({})", account(waiting)));
            return State::Stuck(error.hint("Check the image and the pod template."));
        }
    }
    if is_running {
        return beside_sidecars(containers.filter(|it| it["name"] != CONTAINER));
    }
    condition("PodScheduled", "False").map_or(State::Starting, |it| State::Unscheduled(account(it)))
}

/// A check that began without its database would fail, and an agent would be blamed.
fn beside_sidecars<'a>(others: impl Iterator<Item = &'a Value> + Clone) -> State {
    let name = |container: &Value| container["name"].as_str().unwrap_or_default().to_owned();
    let exit_code = |container: &Value| container["state"]["terminated"]["exitCode"].as_i64();
    let mut unready = others.filter(|it| it["ready"] != true && exit_code(it) != Some(0));
    if let Some(ended) = unready.clone().find(|it| exit_code(it).is_some()) {
        let why = account(&ended["state"]["terminated"]);
        let error =
            Error::invalid(format!("the pod's container {} ended as it started ({why})", name(ended)));
        return State::Ended(Failure::Refused(error.hint("Check its entry in the pod template.")));
    }
    match unready.next() {
        Some(container) if container["state"]["waiting"]["reason"] == "ContainerCreating" => State::Starting,
        Some(container) => State::Unready(name(container)),
        None => State::Running,
    }
}

#[test]
fn a_pod_runs_only_once_its_other_containers_are_ready() {
    use serde_json::json;
    for (other, is_ready, has_run, meaning) in [
        (json!({ "running": {} }), true, false, "Running"),
        (json!({ "terminated": { "exitCode": 0 } }), false, false, "Running"),
        (json!({ "running": {} }), false, true, "Running"),
        (json!({ "running": {} }), false, false, "Unready(\"db"),
        (json!({ "waiting": { "reason": "ContainerCreating" } }), false, false, "Starting"),
        (json!({ "waiting": { "reason": "ErrImagePull" } }), false, false, "db:1 cannot be pulled"),
        (json!({ "terminated": { "exitCode": 1 } }), false, false, "db ended as it started"),
    ] {
        let own = json!({ "name": CONTAINER, "state": { "running": {} } });
        let other = json!({ "name": "db", "image": "db:1", "ready": is_ready, "state": other });
        let found =
            format!("{:?}", state(&json!({ "status": { "containerStatuses": [own, other] } }), has_run));
        assert!(found.contains(meaning), "{meaning}: {found}");
    }
}

#[test]
fn each_status_has_its_meaning() {
    use serde_json::json;
    let own = |state: Value| json!({ "containerStatuses": [{ "name": CONTAINER, "image": "x:1", "state": state }] });
    let ended = |reason: &str| own(json!({ "terminated": { "reason": reason, "exitCode": 137 } }));
    let unscheduled =
        json!({ "conditions": [{ "type": "PodScheduled", "status": "False", "message": "0/2 nodes" }] });
    for (status, is_deleted, has_run, meaning) in [
        (json!({}), false, false, "Starting"),
        (unscheduled, false, false, "Unscheduled(\"0/2 nodes"),
        (own(json!({ "waiting": { "reason": "ImagePullBackOff" } })), false, false, "x:1 cannot be pulled"),
        (own(json!({ "running": {} })), true, true, "Running"),
        (own(json!({ "running": {} })), true, false, "was deleted"),
        (ended("StartError"), false, false, "Refused"),
        (ended("Error"), false, true, "Lost"),
        (ended("OOMKilled"), false, true, "ran out of memory"),
        (
            json!({ "phase": "Failed", "reason": "Evicted", "message": "low on disk" }),
            false,
            false,
            "Evicted: low on disk",
        ),
    ] {
        let pod =
            json!({ "metadata": { "deletionTimestamp": is_deleted.then_some("now") }, "status": status });
        let found = format!("{:?}", state(&pod, has_run));
        assert!(found.contains(meaning), "{meaning}: {found}");
    }
}

#[test]
fn a_slow_pull_after_a_failed_mount_is_no_failure() {
    use serde_json::json;
    let event =
        |kind: &str, reason: &str, at: &str| json!({ "type": kind, "reason": reason, "lastTimestamp": at });
    let mut events = vec![event("Warning", "FailedMount", "1"), event("Warning", "MissingClusterDNS", "3")];
    assert_eq!(present_failure(&json!({ "items": events })).as_deref(), Some("FailedMount"));
    events.push(event("Normal", "Pulling", "2"));
    assert_eq!(present_failure(&json!({ "items": events })), None);
}
