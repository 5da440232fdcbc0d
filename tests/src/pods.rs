//! A world whose runs go to a namespace of the test cluster. Scripted agents and checks there have `$ME`,
//! `$WHY`, `$NODE`, `mark` and `await` as in [`crate::runs`], by way of the cache volume.

use crate::cluster::{Cluster, Namespace, SMALL_IMAGE};
use crate::{Output, World, program, wait_for, wait_until};
use serde_json::{Value, json};
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, LazyLock};

const PROGRAMS: [&str; 3] = ["brained", "brainctl", "brain-mcp-shim"];
const PRELUDE: &str = r#"set -e
ME=$BRAIN_SESSION_NAME WHY=$BRAIN_REASON
mark() { echo "${2:-}" > "/brain/cache/$1.new"; mv "/brain/cache/$1.new" "/brain/cache/$1"; }
await() { until [ -e "/brain/cache/$1" ]; do sleep 0.1; done; }
[ -z "$ME" ] || echo "$ME $WHY" >> /brain/cache/starts
"#;

/// Brain's programs without their symbols, which are half of a debug build.
static STRIPPED: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = program("stripped");
    fs::create_dir_all(&folder).unwrap();
    for name in PROGRAMS {
        Output::of(Command::new("strip").arg("-o").arg(folder.join(name)).arg(program(name))).exits(0);
    }
    folder
});

/// The world is dropped first, so that its runs are cancelled while the namespace exists.
pub struct Site {
    pub world: World,
    pub namespace: Namespace,
    settings: Value,
    template: Value,
}

/// A shell command for a pod.
pub fn script(body: &str) -> String {
    format!("{PRELUDE}{body}")
}

/// An agent's entry in a pipeline file.
pub fn agent(name: &str, body: &str) -> Value {
    json!({ "name": name, "cmd": script(body) })
}

impl Site {
    /// With an image that lacks Brain's programs, and no cache volume.
    pub fn bare(cluster: &Arc<Cluster>, world: World) -> Site {
        let namespace = cluster.namespace();
        namespace.log_in(&world);
        let node = json!({ "name": "NODE", "valueFrom": { "fieldRef": { "fieldPath": "spec.nodeName" } } });
        let template = json!({ "spec": { "containers": [{ "name": "brain", "env": [node] }] } });
        let settings =
            json!({ "image": SMALL_IMAGE, "programs": *STRIPPED, "template": world.root.join("pod.json") });
        let site = Site { world, namespace, settings, template };
        site.write_settings();
        site
    }

    /// With a cache volume, and with Brain's programs on the pods' PATH as if the image had them.
    pub fn new(cluster: &Arc<Cluster>, world: World) -> Site {
        let mut site = Site::bare(cluster, world);
        site.settings["cache_volume"] = site.namespace.cache_claim().into();
        let folder = site.namespace.cache_folder().join("programs");
        fs::create_dir(&folder).unwrap();
        Output::of(Command::new("cp").args(PROGRAMS.map(|name| STRIPPED.join(name))).arg(folder)).exits(0);
        site.template["spec"]["containers"][0]["volumeMounts"] = json!([{ "name": "brain-cache", "subPath": "programs", "mountPath": "/usr/local/bin", "readOnly": true }]);
        site.write_settings();
        site
    }

    /// Sets a key of `[kubernetes]`, or removes it with null.
    pub fn set(&mut self, key: &str, value: Value) -> &mut Site {
        self.settings[key] = value;
        self.settings.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        self.write_settings();
        self
    }

    pub fn change_template(&mut self, change: impl FnOnce(&mut Value)) {
        change(&mut self.template);
        self.write_settings();
    }

    fn write_settings(&self) {
        self.world.write(self.world.root.join("pod.json"), self.template.to_string());
        let file = json!({ "run": { "on": "kubernetes", "kubernetes": self.settings } });
        self.world.write(self.world.paths.config(), toml::to_string(&file).unwrap());
    }

    pub fn mark(&self, name: &str) {
        fs::write(self.namespace.cache_folder().join(name), "").unwrap();
    }

    /// Returns the text that the mark was made with.
    #[track_caller]
    pub fn await_mark(&self, name: &str) -> String {
        wait_for(name, || fs::read_to_string(self.namespace.cache_folder().join(name)).ok()).trim().to_owned()
    }

    /// Each attempt so far as `name reason`, sorted.
    pub fn starts(&self) -> Vec<String> {
        let mut starts: Vec<String> = self.await_mark("starts").lines().map(str::to_owned).collect();
        starts.sort();
        starts
    }

    /// Waits until a working agent's file has been copied home.
    #[track_caller]
    pub fn await_copy(&self, run: &str, agent: &str, file: &str) {
        let path = self.world.paths.state.join("worktrees").join(run).join(agent).join(file);
        wait_until("the file to come home", || path.exists());
    }

    #[track_caller]
    pub fn admin(&self, arguments: &[&str]) -> String {
        Output::of(self.namespace.admin().args(arguments)).exits(0).stdout
    }

    /// No Job and no pod may be there now, and in the end nothing but the test's own ConfigMaps. The cluster deletes a Job's Secret a moment after the Job.
    #[track_caller]
    pub fn assert_empty(&self) {
        assert_eq!(self.admin(&["get", "jobs,pods", "--output", "name"]), "");
        wait_until("an empty namespace", || {
            self.namespace.contents().iter().all(|object| object.starts_with("configmap/"))
        });
    }
}
