//! One test's Kubernetes namespace, and the user who may work in it.

use super::relay::Relay;
use super::{Cluster, api_relay};
use crate::{Output, World, repository};
use serde_json::{Value, json};
use std::fs::{self, Permissions};
use std::io::{Seek, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// `scripts/audit-policy.yaml` records this group's requests.
const USERS: &str = "namespace-users";
const CACHE_CLAIM: &str = "cache";
/// What Kubernetes and this harness put in a namespace.
const FIXTURES: [&str; 5] = [
    "serviceaccount/default",
    "configmap/kube-root-ca.crt",
    "role.rbac.authorization.k8s.io/brain",
    "rolebinding.rbac.authorization.k8s.io/brain",
    "persistentvolumeclaim/cache",
];

/// It enforces the `restricted` Pod Security Standard. Its user has the same name, and only the Role in
/// `deploy/kubernetes/role.yaml`. Dropping it deletes it.
pub struct Namespace {
    pub name: String,
    /// The user's own way to the API server, so that cutting it disturbs no other test.
    relay: Relay,
    pub cluster: Arc<Cluster>,
}

impl Cluster {
    pub fn namespace(self: &Arc<Cluster>) -> Namespace {
        static NEXT: AtomicUsize = AtomicUsize::new(1);
        let name = format!("test-{}", NEXT.fetch_add(1, Ordering::Relaxed));
        let labels = json!({ "pod-security.kubernetes.io/enforce": "restricted" });
        let namespace = Namespace { name, relay: api_relay(&self.supervisor), cluster: self.clone() };
        let name = &namespace.name;
        namespace.apply(
            &json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name, "labels": labels } }),
        );
        let role = repository().join("deploy/kubernetes/role.yaml");
        Output::of(namespace.admin().args(["create", "--filename"]).arg(role)).exits(0);
        namespace.as_admin(&["create", "rolebinding", "brain", "--role", "brain", "--user", name]);
        // No pod is admitted before a controller has made this.
        namespace.as_admin(&["wait", "--for", "create", "serviceaccount/default", "--timeout", "3m"]);

        self.add_identity(name, USERS, &namespace.relay, name);
        fs::create_dir(namespace.bin()).unwrap();
        symlink(self.kubectl_program(), namespace.bin().join("kubectl")).unwrap();
        namespace
    }
}

impl Namespace {
    /// A folder for PATH, with only the real `kubectl` in it.
    pub fn bin(&self) -> PathBuf {
        self.cluster.identity_folder(&self.name).join("bin")
    }

    /// The user's kubeconfig. It refers to no other file, and its context `test` names this namespace.
    pub fn kubeconfig(&self) -> PathBuf {
        self.cluster.identity_folder(&self.name).join("kubeconfig")
    }

    /// Puts `kubectl` on a world's PATH, and the user's kubeconfig in its `~/.kube/config`.
    pub fn log_in(&self, world: &World) {
        symlink(self.cluster.kubectl_program(), world.root.join("bin/kubectl")).unwrap();
        world.write(world.home.join(".kube/config"), fs::read(self.kubeconfig()).unwrap());
    }

    /// `kubectl` as the user.
    pub fn kubectl(&self) -> Command {
        self.cluster.kubectl_as(&self.name)
    }

    /// `kubectl` in this namespace, with every permission.
    pub fn admin(&self) -> Command {
        let mut kubectl = self.cluster.admin();
        kubectl.args(["--namespace", &self.name]);
        kubectl
    }

    /// Ends the user's connections to the API server, and refuses new ones. The admin and the nodes
    /// still reach it.
    pub fn cut_off_api(&self) {
        self.relay.close();
    }

    pub fn reconnect_api(&self) {
        self.relay.open();
    }

    /// Each request that the user has made, as its verb and path, from the API server's audit log.
    pub fn api_requests(&self) -> Vec<String> {
        let log = fs::read_to_string(self.cluster.logs().join("audit.log")).unwrap();
        // The last line may be half written.
        log.split_inclusive('\n')
            .filter(|line| line.ends_with('\n'))
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .filter(|event| event["user"]["username"] == self.name)
            .map(|event| {
                format!("{} {}", event["verb"].as_str().unwrap(), event["requestURI"].as_str().unwrap())
            })
            .collect()
    }

    /// Every object here as `kind/name`, except events and what the harness made.
    pub fn contents(&self) -> Vec<String> {
        let kinds = self.as_admin(&["api-resources", "--namespaced", "--verbs", "list", "--output", "name"]);
        let kinds: Vec<&str> = kinds.lines().filter(|kind| !kind.starts_with("events")).collect();
        let objects = self.as_admin(&["get", &kinds.join(","), "--output", "name"]);
        objects.lines().filter(|object| !FIXTURES.contains(object)).map(str::to_owned).collect()
    }

    /// Makes a PersistentVolumeClaim that both nodes can mount and any uid can write, and returns its name.
    pub fn cache_claim(&self) -> &'static str {
        let folder = self.cache_folder();
        fs::create_dir_all(&folder).unwrap();
        fs::set_permissions(&folder, Permissions::from_mode(0o777)).unwrap();
        let (size, modes) = (json!({ "storage": "10Gi" }), json!(["ReadWriteMany"]));
        self.apply(&json!({
            "apiVersion": "v1", "kind": "PersistentVolume", "metadata": { "name": self.name },
            "spec": { "capacity": size, "accessModes": modes, "hostPath": { "path": folder } },
        }));
        self.apply(&json!({
            "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": { "name": CACHE_CLAIM },
            "spec": { "volumeName": self.name, "accessModes": modes, "resources": { "requests": size } },
        }));
        self.as_admin(&[
            "wait",
            "--for",
            "jsonpath={.status.phase}=Bound",
            "pvc",
            CACHE_CLAIM,
            "--timeout",
            "3m",
        ]);
        CACHE_CLAIM
    }

    /// Where the files of [`Namespace::cache_claim`] are on this machine.
    pub fn cache_folder(&self) -> PathBuf {
        self.cluster.folder().join("volumes").join(&self.name)
    }

    /// Creates or updates an object, as the admin.
    #[track_caller]
    pub fn apply(&self, object: &Value) {
        let mut input = tempfile::tempfile().unwrap();
        input.write_all(object.to_string().as_bytes()).unwrap();
        input.rewind().unwrap();
        Output::of(self.admin().args(["apply", "--validate=false", "--filename", "-"]).stdin(input)).exits(0);
    }

    #[track_caller]
    fn as_admin(&self, arguments: &[&str]) -> String {
        Output::of(self.admin().args(arguments)).exits(0).stdout
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        self.cluster.supervisor.keep_logs_if_failing();
        if std::thread::panicking()
            && let Ok(listed) = self.admin().args(["get", "jobs,pods,events", "--output", "wide"]).output()
        {
            eprintln!("{} holds:\n{}", self.name, String::from_utf8_lossy(&listed.stdout));
        }
        let _ = self.admin().args(["delete", "namespace", &self.name, "--wait=false"]).output();
    }
}
