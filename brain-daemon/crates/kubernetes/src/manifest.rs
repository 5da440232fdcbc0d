//! The Job and the Secret of one process, as pure functions.
//!
//! A pod is made of three layers: Brain's defaults, the user's template and settings, and what Brain
//! cannot do without.

use crate::settings::Settings;
use brain_proto::{Environment, Error, Result, Seconds, document, text};
use serde_json::{Value, json};
use std::path::Path;

pub const CONTAINER: &str = "brain";
pub const OWNER_LABEL: &str = "brain/owner";
pub const RUN_LABEL: &str = "brain/run";
const PURPOSE_LABEL: &str = "brain/purpose";
pub const KEEPER_ANNOTATION: &str = "brain/keeper";
/// The user that pods run as, unless the template names another.
const USER: u32 = 1000;
const KEPT_AFTER_END_SECONDS: u32 = 600;

pub struct Job<'a> {
    pub settings: &'a Settings,
    /// From [`read_template`].
    pub template: &'a Value,
    /// Tells this daemon's Jobs from others' in the same namespace.
    pub owner: &'a str,
    pub run: &'a str,
    /// `agent`, `check` and so on.
    pub purpose: &'a str,
    /// For people, such as the agent's name.
    pub title: &'a str,
    /// Makes the name unique.
    pub id: &'a str,
    /// The keeper's folder, by which `gc` knows whether the Job is still wanted.
    pub keeper: &'a Path,
    /// The daemon's state folder, which holds every path that the process is given.
    pub state: &'a Path,
    pub has_secret: bool,
    /// After this the cluster ends the pod, whatever has become of the daemon.
    pub deadline: Option<Seconds>,
}

/// `text` as far as it can be part of a name or a label.
pub fn slug(text: &str, max: usize) -> String {
    let plain = text.chars().map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' });
    plain.take(max).collect::<String>().trim_matches('-').to_owned()
}

impl Job<'_> {
    /// At most 57 characters, so that the pod's name can begin with all of it.
    pub fn name(&self) -> String {
        let parts = ["brain".into(), slug(self.run, 20), slug(self.title, 16), slug(self.id, 12)];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-")
    }

    pub fn manifest(&self) -> Value {
        let labels = json!({
            "app.kubernetes.io/managed-by": "brain",
            OWNER_LABEL: self.owner,
            RUN_LABEL: slug(self.run, 63),
            PURPOSE_LABEL: self.purpose,
        });
        let mut metadata =
            json!({ "labels": labels, "annotations": { KEEPER_ANNOTATION: self.keeper.to_string_lossy() } });
        let mut pod = self.defaults();
        for layer in [self.template.clone(), self.chosen(), self.required(&metadata)] {
            merge(&mut pod, layer);
        }
        let mut spec =
            json!({ "backoffLimit": 0, "ttlSecondsAfterFinished": KEPT_AFTER_END_SECONDS, "template": pod });
        if let Some(deadline) = self.deadline {
            spec["activeDeadlineSeconds"] = deadline.0.as_secs().min(i32::MAX as u64).into();
        }
        metadata["name"] = self.name().into();
        json!({ "apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec })
    }

    /// These meet the `restricted` Pod Security Standard.
    fn defaults(&self) -> Value {
        let peers =
            json!({ OWNER_LABEL: self.owner, RUN_LABEL: slug(self.run, 63), PURPOSE_LABEL: self.purpose });
        json!({
            "metadata": { "annotations": {
                "cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "karpenter.sh/do-not-disrupt": "true",
            } },
            "spec": {
                "enableServiceLinks": false,
                "securityContext": {
                    "runAsNonRoot": true, "runAsUser": USER, "runAsGroup": USER, "fsGroup": USER,
                    "fsGroupChangePolicy": "OnRootMismatch", "seccompProfile": { "type": "RuntimeDefault" },
                },
                // Pods that request nothing would otherwise all go to one node.
                "topologySpreadConstraints": [{
                    "maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway",
                    "labelSelector": { "matchLabels": peers },
                }],
                "containers": [{ "name": CONTAINER, "securityContext": { "capabilities": { "drop": ["ALL"] } } }],
                "volumes": [
                    { "name": "brain", "emptyDir": {} },
                    { "name": "brain-state", "emptyDir": {} },
                    { "name": "brain-tmp", "emptyDir": {} },
                ],
            },
        })
    }

    fn chosen(&self) -> Value {
        let mut spec = json!({ "containers": [{ "name": CONTAINER, "image": self.settings.image }] });
        if let Some(resources) = &self.settings.resources {
            spec["containers"][0]["resources"] = json!(resources);
        }
        if let Some(selector) = &self.settings.node_selector {
            spec["nodeSelector"] = json!(selector);
        }
        json!({ "spec": spec })
    }

    fn required(&self, metadata: &Value) -> Value {
        // Images close /root to other users, and that would hide a volume below it.
        let state = if self.state.starts_with("/root") { Path::new("/root") } else { self.state };
        let mut mounts = vec![
            json!({ "name": "brain-tmp", "mountPath": "/tmp" }),
            json!({ "name": "brain", "mountPath": brain_remote::FOLDER }),
            json!({ "name": "brain-state", "mountPath": state.to_string_lossy() }),
        ];
        let mut volumes = Vec::new();
        if self.has_secret {
            // A volume, because the kubelet soon tries again if the Secret comes a moment after the pod.
            volumes.push(json!({ "name": "brain-secrets", "secret": { "secretName": self.name() } }));
            mounts.push(
                json!({ "name": "brain-secrets", "mountPath": brain_remote::SECRETS, "readOnly": true }),
            );
        }
        if let Some(claim) = &self.settings.cache_volume {
            volumes.push(json!({ "name": "brain-cache", "persistentVolumeClaim": { "claimName": claim } }));
        }
        let in_template = self.template["spec"]["volumes"].as_array().into_iter().flatten();
        if volumes.iter().chain(in_template).any(|volume| volume["name"] == "brain-cache") {
            mounts.push(json!({ "name": "brain-cache", "mountPath": brain_remote::CACHE }));
        }
        json!({
            "metadata": metadata,
            "spec": {
                "restartPolicy": "Never",
                "automountServiceAccountToken": false,
                "volumes": volumes,
                "containers": [{
                    "name": CONTAINER,
                    "command": ["/bin/sh", "-c", brain_remote::ENTRY_SCRIPT],
                    "args": null,
                    "terminationMessagePolicy": "FallbackToLogsOnError",
                    "securityContext": { "privileged": false, "allowPrivilegeEscalation": false },
                    "volumeMounts": mounts,
                }],
            },
        })
    }
}

/// The Job owns its Secret, so the cluster deletes the two together even if the daemon never returns.
pub fn secret(job: &Value, uid: &str, variables: &Environment) -> Value {
    let (name, labels) = (&job["metadata"]["name"], &job["metadata"]["labels"]);
    let owner = json!({ "apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": uid });
    json!({
        "apiVersion": "v1", "kind": "Secret", "immutable": true, "stringData": variables,
        "metadata": { "name": name, "labels": labels, "ownerReferences": [owner] },
    })
}

/// Objects merge, and null removes a field. The lists that Brain adds to merge by name; others are replaced.
fn merge(base: &mut Value, over: Value) {
    let Value::Object(fields) = over else { return };
    for (name, value) in fields {
        let key = match name.as_str() {
            "containers" | "volumes" => Some("name"),
            "volumeMounts" => Some("mountPath"),
            _ => None,
        };
        match (&mut base[&name], value, key) {
            (_, Value::Null, _) => drop(base.as_object_mut().map(|fields| fields.remove(&name))),
            (old @ Value::Object(_), new @ Value::Object(_), _) => merge(old, new),
            (Value::Array(old), Value::Array(new), Some(key)) => {
                for item in new {
                    match old.iter_mut().find(|known| known.is_object() && known[key] == item[key]) {
                        Some(known) if name == "containers" => merge(known, item),
                        Some(known) => *known = item,
                        None => old.push(item),
                    }
                }
            }
            (old, new, _) => *old = new,
        }
    }
}

/// Reads a Pod, a PodTemplate, or just the `metadata` and `spec` of one.
pub fn read_template(path: &Path) -> Result<Value> {
    let missing = || {
        Error::invalid(format!("`kubernetes.template` names {}, which does not exist", path.display()))
            .hint("Give the path from the project's root.")
    };
    template_of(document::read_value(path)?.ok_or_else(missing)?)
        .map_err(|error| document::in_file(path, error))
}

fn template_of(file: Value) -> Result<Value> {
    let pod = if file["kind"] == "PodTemplate" { &file["template"] } else { &file };
    let refuse = |what: String| {
        Err(Error::invalid(what).hint(format!(
            "Write a Pod's `metadata` and `spec`, in which the container named `{CONTAINER}` is Brain's."
        )))
    };
    let known = ["apiVersion", "kind", "metadata", "spec"];
    let Some(fields) = pod.as_object().filter(|_| pod["kind"].is_null() || pod["kind"] == "Pod") else {
        return refuse("this is not a Pod".into());
    };
    if let Some(field) = fields.keys().find(|field| !known.contains(&field.as_str())) {
        return refuse(format!("a Pod has no field `{}`", text::clip(field, 80)));
    }
    let (metadata, spec) = (&pod["metadata"], &pod["spec"]);
    let maps = [metadata, spec, &metadata["labels"], &metadata["annotations"]];
    if maps.iter().any(|part| !part.is_object() && !part.is_null()) {
        return refuse("`metadata`, its labels and annotations, and `spec` must be maps".into());
    }
    for list in ["containers", "volumes"].into_iter().filter(|list| spec.get(list).is_some()) {
        if !spec[list].as_array().is_some_and(|items| items.iter().all(|item| item["name"].is_string())) {
            return refuse(format!("`spec.{list}` must be a list, with a `name` for each"));
        }
    }
    let mut containers = spec["containers"].as_array().into_iter().flatten();
    if let Some(other) = containers.find(|it| it["name"] != CONTAINER && it["image"].is_null()) {
        return refuse(format!("the container {} has no image", other["name"]));
    }
    let part = |value: &Value| if value.is_null() { json!({}) } else { value.clone() };
    let metadata =
        json!({ "labels": part(&metadata["labels"]), "annotations": part(&metadata["annotations"]) });
    Ok(json!({ "metadata": metadata, "spec": part(spec) }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn manifest(settings: Value, template: Value, state: &str) -> Value {
        let job = Job {
            settings: &serde_json::from_value(settings).unwrap(),
            template: &template_of(template).unwrap(),
            owner: "0123",
            run: "1231-083000-beef",
            purpose: "agent",
            title: "Über_API agent with a long name",
            id: "0123456789abcdef",
            keeper: Path::new(state),
            state: Path::new(state),
            has_secret: true,
            deadline: Some(f64::MAX.into()),
        };
        job.manifest()
    }

    #[test]
    fn a_template_adds_to_the_pod_and_cannot_make_it_privileged() {
        let template = json!({
            "kind": "Pod",
            "metadata": { "name": "ignored", "labels": { "team": "web", "brain/owner": "other" } },
            "spec": {
                "automountServiceAccountToken": true, "restartPolicy": "Always",
                "securityContext": { "runAsUser": null },
                "volumes": [{ "name": "brain-cache", "nfs": {} }, { "name": "brain-state", "ephemeral": {} }],
                "containers": [
                    { "name": "db", "image": "postgres" },
                    { "name": "brain", "image": "other", "args": ["x"], "securityContext": { "privileged": true } },
                ],
            },
        });
        let settings = json!({ "image": "agents:1", "resources": { "limits": { "memory": "1Gi" } } });
        let job = manifest(settings, template, "/root/.local/state/brain");
        assert_eq!(job["metadata"]["name"], "brain-1231-083000-beef-ber-api-agent-w-0123456789ab");
        assert_eq!(job["spec"]["activeDeadlineSeconds"], i32::MAX);
        let (pod, own) = (&job["spec"]["template"], &job["spec"]["template"]["spec"]["containers"][0]);
        assert_eq!(
            [&pod["metadata"]["labels"]["team"], &pod["metadata"]["labels"][OWNER_LABEL]],
            ["web", "0123"]
        );
        assert_eq!([&own["image"], &own["resources"]["limits"]["memory"]], ["agents:1", "1Gi"]);
        assert_eq!(
            [&pod["spec"]["automountServiceAccountToken"], &own["securityContext"]["privileged"]],
            [false; 2]
        );
        assert_eq!([&pod["spec"]["restartPolicy"], &pod["spec"]["containers"][1]["name"]], ["Never", "db"]);
        assert!(own.get("args").is_none() && pod["spec"]["securityContext"].get("runAsUser").is_none());
        assert_eq!(pod["spec"]["volumes"][1], json!({ "name": "brain-state", "ephemeral": {} }));
        let mounts = own["volumeMounts"].as_array().unwrap().iter().map(|mount| &mount["mountPath"]);
        assert_eq!(mounts.collect::<Vec<_>>(), ["/tmp", "/brain", "/root", "/brain/secrets", "/brain/cache"]);
    }

    #[test]
    fn what_is_no_pod_is_refused() {
        for (template, why) in [
            (json!([]), "not a Pod"),
            (json!({ "kind": "Deployment" }), "not a Pod"),
            (json!({ "tolerations": [] }), "no field `tolerations`"),
            (json!({ "spec": "x" }), "must be maps"),
            (json!({ "spec": { "containers": null } }), "must be a list"),
            (json!({ "spec": { "containers": [{ "name": "main" }] } }), "\"main\" has no image"),
        ] {
            assert!(template_of(template).unwrap_err().message.contains(why), "{why}");
        }
    }
}
