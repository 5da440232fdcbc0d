//! What it means for a run's options that it runs on Kubernetes.

use super::run_options::RunSettings;
use brain_proto::ops::RunsOn;
use brain_proto::{Code, Environment, Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::path::PathBuf;

/// What was found out about the pods when the options were resolved.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Pods {
    /// The contents of `kubernetes.template`.
    pub template: Value,
    /// A folder here with a placeholder for each program on the image's PATH. It stands for that PATH,
    /// so whatever looks for a program finds the image's and not this machine's.
    pub programs: PathBuf,
}

impl RunSettings {
    pub fn is_remote(&self) -> bool {
        self.on == RunsOn::Kubernetes
    }

    /// Refuses the options that pods cannot honour.
    pub fn check_placement(&self) -> Result<()> {
        let refuse = |what: &str, hint: &str| Err(Error::invalid(what).hint(hint));
        if self.shared {
            return refuse(
                "--shared does not work on Kubernetes, since pods cannot edit your folder",
                "Leave out --shared, or pass --on local.",
            );
        }
        if self.isolates_checks() {
            return refuse(
                "--check-network none does not work on Kubernetes",
                "Pass --check-network host. Each check has its own loopback there, and a NetworkPolicy for the label brain/purpose=check closes the rest.",
            );
        }
        if self.kubernetes.image.is_none() {
            return refuse(
                "--on kubernetes needs an image",
                "Set `image` under [kubernetes] in brain.toml. It must have git, your toolchain and the agent's CLI.",
            );
        }
        Ok(())
    }

    /// The environment that agents and checks start from. In a pod, the image's own is added to it.
    pub fn process_env(&self, client: &Environment) -> Environment {
        if !self.is_remote() {
            return client.clone();
        }
        let mut env = brain_forge::token::withheld(client, true);
        env.0.retain(|name, _| self.kubernetes.variables().contains(name));
        env.set("PATH", &self.pods.programs);
        env.set("HOME", brain_remote::HOME);
        env
    }

    /// Says where a missing program or key was looked for, if that was not this machine.
    pub fn locate_missing(&self, error: Error) -> Error {
        let Some(image) = self.kubernetes.image.as_ref().filter(|_| self.is_remote()) else { return error };
        if error.code != Code::MissingTool {
            return error;
        }
        let hint = "A pod has only the image's programs and the `variables` named under [kubernetes]. After changing the image, run `brainctl doctor`.";
        let hint = error.hint.map_or(hint.to_owned(), |usual| format!("{usual} {hint}"));
        Error::missing_tool(format!("{} (in the image {image})", error.message)).hint(hint)
    }
}

#[test]
fn a_pod_gets_only_the_named_variables_and_never_the_forge_token() {
    use serde_json::{from_value, json};
    let settings: RunSettings = from_value(json!({
        "on": "kubernetes", "pods": { "programs": "/image" },
        "kubernetes": { "variables": ["API_KEY", "GH_TOKEN", "COPY", "UNSET"] },
    }))
    .unwrap();
    let client = json!({ "API_KEY": "k", "OTHER": "o", "GH_TOKEN": "forge-token", "COPY": "x:forge-token", "PATH": "/bin" });
    let env = settings.process_env(&from_value(client).unwrap());
    assert_eq!(json!(env), json!({ "API_KEY": "k", "HOME": "/brain/home", "PATH": "/image" }));
}

#[test]
fn a_project_and_a_user_each_give_a_part_of_the_settings() {
    use super::run_options::RunOptions;
    use serde_json::{from_value, json};
    let resolve = |project: Value| {
        let user = json!({ "on": "kubernetes", "kubernetes": { "context": "mine", "namespace": "user" } });
        let options = from_value::<RunOptions>(project).unwrap().over(from_value(user).unwrap());
        RunSettings::resolve(options, "/app".as_ref()).unwrap()
    };
    let pods = json!({ "image": "agents:1", "namespace": "team", "template": "pod.yaml" });
    let settings = resolve(json!({ "kubernetes": pods }));
    let brain_kubernetes::Settings { context, namespace, template, .. } = settings.kubernetes.clone();
    assert_eq!([context, namespace, template].map(Option::unwrap), ["mine", "team", "/app/pod.yaml"]);
    assert!(settings.check_placement().is_ok());
    for (project, cause) in [
        (json!({}), "needs an image"),
        (json!({ "kubernetes": pods, "shared": true }), "--shared"),
        (json!({ "kubernetes": pods, "check_network": "none" }), "--check-network"),
    ] {
        assert!(resolve(project).check_placement().unwrap_err().message.contains(cause));
    }
}
