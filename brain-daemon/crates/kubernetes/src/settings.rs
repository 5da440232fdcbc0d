//! `[kubernetes]`: where a run's pods go, and what they are made of.

use brain_proto::{Error, Result, Seconds, text};
use brain_support::pattern;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Each field is optional, so that a project can give some and the user the rest.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// It supplies the toolchain, git and the agent CLIs.
    pub image: Option<String>,
    /// By default, the context's when the run begins.
    pub namespace: Option<String>,
    /// By default, kubectl's current one when the run begins.
    pub context: Option<String>,
    /// The only variables that go to the cluster.
    pub variables: Option<Vec<String>>,
    pub resources: Option<Resources>,
    pub node_selector: Option<BTreeMap<String, String>>,
    /// The name of a PersistentVolumeClaim that all pods share as a cache.
    pub cache_volume: Option<String>,
    /// A YAML or JSON file with the rest of the pod.
    pub template: Option<String>,
    /// A folder of Brain's programs for the pods' platform; by default, the daemon's own.
    pub programs: Option<String>,
    /// How long a pod may wait for a node and for its image.
    pub start_seconds: Option<f64>,
    /// How long a pod may be out of reach, while the API server answers, before it is replaced.
    pub lost_seconds: Option<f64>,
}

/// As in a container's `resources`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Resources {
    pub requests: BTreeMap<String, String>,
    pub limits: BTreeMap<String, String>,
}

impl Settings {
    /// Takes each field that is unset here from `weaker`.
    pub fn or(self, weaker: Settings) -> Settings {
        Settings {
            image: self.image.or(weaker.image),
            namespace: self.namespace.or(weaker.namespace),
            context: self.context.or(weaker.context),
            variables: self.variables.or(weaker.variables),
            resources: self.resources.or(weaker.resources),
            node_selector: self.node_selector.or(weaker.node_selector),
            cache_volume: self.cache_volume.or(weaker.cache_volume),
            template: self.template.or(weaker.template),
            programs: self.programs.or(weaker.programs),
            start_seconds: self.start_seconds.or(weaker.start_seconds),
            lost_seconds: self.lost_seconds.or(weaker.lost_seconds),
        }
    }

    pub fn validated(_: &str, settings: Settings) -> Result<Settings> {
        let name = pattern!(r"^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$");
        for (key, value, form, example) in [
            ("image", &settings.image, pattern!(r"^[!-~]{1,1000}$"), "registry.example.com/team/agents:1"),
            ("namespace", &settings.namespace, name, "brain"),
            ("cache_volume", &settings.cache_volume, name, "brain-cache"),
            ("context", &settings.context, pattern!(r"^[^\x00-\x1f]{1,1000}$"), "staging"),
        ] {
            if let Some(value) = value.as_ref().filter(|value| !form.is_match(value)) {
                let message = format!("`kubernetes.{key}` cannot be {:?}", text::clip(value, 80));
                return Err(Error::invalid(message).hint(format!("Give one such as \"{example}\".")));
            }
        }
        for variable in settings.variables() {
            // What follows an `=` may be a key, and must not be shown.
            let shown = text::clip(variable.split('=').next().unwrap_or_default(), 80);
            let hint = if !pattern!(r"^[A-Za-z_][A-Za-z0-9_]{0,200}$").is_match(variable) {
                "Give only the names. Their values come from your environment."
            } else if variable.starts_with("BRAIN_") || ["PATH", "HOME"].contains(&variable.as_str()) {
                "PATH and HOME are the pod's own, and Brain's variables and token stay on this machine."
            } else {
                continue;
            };
            return Err(Error::invalid(format!("`kubernetes.variables` cannot have {shown:?}")).hint(hint));
        }
        let amounts = settings.resources.iter().flat_map(|it| it.requests.iter().chain(&it.limits));
        for (name, amount) in amounts {
            if !pattern!(r"^\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?$").is_match(amount) {
                let (name, amount) = (text::clip(name, 80), text::clip(amount, 80));
                return Err(Error::invalid(format!(
                    "`kubernetes.resources` cannot have {amount:?} of {name:?}"
                ))
                .hint("Write it as Kubernetes does, such as \"4Gi\", \"2\" or \"500m\"."));
            }
        }
        for (key, seconds) in
            [("start_seconds", settings.start_seconds), ("lost_seconds", settings.lost_seconds)]
        {
            if seconds.is_some_and(|seconds| !(1.0..=86_400.0).contains(&seconds)) {
                return Err(Error::invalid(format!("`kubernetes.{key}` is not between 1 and 86400"))
                    .hint("Give a number of seconds, or leave it out."));
            }
        }
        Ok(settings)
    }

    pub fn variables(&self) -> &[String] {
        self.variables.as_deref().unwrap_or_default()
    }

    pub fn start_limit(&self) -> Seconds {
        self.start_seconds.unwrap_or(1800.0).into()
    }

    pub fn lost_limit(&self) -> Seconds {
        self.lost_seconds.unwrap_or(120.0).into()
    }
}

#[test]
fn a_bad_setting_is_refused_by_name_and_no_value_of_a_variable_is_shown() {
    use serde_json::{from_value, json};
    for (key, value) in [
        ("image", json!("")),
        ("namespace", json!("--all")),
        ("cache_volume", json!("My Cache")),
        ("variables", json!(["API_KEY=sk-secret"])),
        ("variables", json!(["BRAIN_FORGE_TOKEN"])),
        ("variables", json!(["PATH"])),
        ("lost_seconds", json!(0)),
        ("resources", json!({ "limits": { "memory": "4GB" } })),
    ] {
        let error = Settings::validated("", from_value(json!({ key: value })).unwrap()).unwrap_err();
        assert!(error.message.contains(key) && !error.to_string().contains("sk-secret"), "{error}");
    }
}
