//! Who is sandboxed, and which options a back end cannot honour.

use super::run_options::RunSettings;
use brain_proto::ops::{CheckNetwork, SandboxKind};
use brain_proto::{Error, Result};
use brain_runners::Runner;

pub const INSTALL_BUBBLEWRAP: &str = "On Linux, install bubblewrap and let it use user namespaces";

impl RunSettings {
    /// Whether an agent with this runner should be sandboxed if that is possible.
    pub fn wants_sandbox_for(&self, runner: &Runner) -> bool {
        self.sandbox.unwrap_or(runner.is_supported() && !self.yolo && !self.shared)
    }

    pub fn sandboxes(&self, runner: &Runner) -> bool {
        self.is_remote() || (self.backend.exists() && self.wants_sandbox_for(runner))
    }

    pub fn sandboxes_everything(&self) -> bool {
        self.sandbox == Some(true) || self.is_remote()
    }

    /// What confines those that are sandboxed.
    pub fn sandbox_kind(&self) -> SandboxKind {
        if self.is_remote() { SandboxKind::Pod } else { self.backend.kind }
    }

    pub fn isolates_checks(&self) -> bool {
        self.gate && self.check_network == CheckNetwork::None
    }

    /// Whether any process of the run could be sandboxed, whichever agents join it.
    pub fn may_use_sandbox(&self) -> bool {
        self.isolates_checks() || self.sandbox.unwrap_or(!self.yolo && !self.shared)
    }

    /// `why` says why there is no better back end.
    pub fn check_backend(&self, why: &str) -> Result<()> {
        let refuse = |what: &str, way_out: &str| {
            Err(Error::missing_tool(format!("{what}: {why}"))
                .hint(format!("{INSTALL_BUBBLEWRAP}; or {way_out}.")))
        };
        if self.sandboxes_everything() && !self.backend.exists() {
            return refuse("--sandbox needs a sandbox, and there is none", "pass --no-sandbox");
        }
        if self.isolates_checks() && !self.backend.has_private_network() {
            return refuse("--check-network none needs bubblewrap", "pass --check-network host");
        }
        if self.sandboxes_everything() && self.shared && !self.backend.protects_inside_writable() {
            return refuse("Landlock cannot protect .git in a --shared folder", "leave out --shared");
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn settings(backend: &str, mut options: Value) -> RunSettings {
        options["backend"] = json!({ "kind": backend, "program": "" });
        serde_json::from_value(options).unwrap()
    }

    #[test]
    fn supported_clis_are_sandboxed_by_default_and_everything_on_request() {
        let runners = [Runner::Cli("codex".into()), Runner::Cli("mine".into()), Runner::Command("x".into())];
        for (backend, options, sandboxed) in [
            ("landlock", json!({}), [true, false, false]),
            ("none", json!({}), [false; 3]),
            ("landlock", json!({ "yolo": true }), [false; 3]),
            ("landlock", json!({ "shared": true }), [false; 3]),
            ("bubblewrap", json!({ "sandbox": false, "check_network": "none" }), [false; 3]),
            ("bubblewrap", json!({ "sandbox": true, "yolo": true, "shared": true }), [true; 3]),
        ] {
            let settings = settings(backend, options.clone());
            assert_eq!(runners.each_ref().map(|runner| settings.sandboxes(runner)), sandboxed, "{options}");
        }
    }

    #[test]
    fn what_a_back_end_cannot_honour_is_refused() {
        for (backend, options, is_allowed) in [
            ("none", json!({}), true),
            ("none", json!({ "sandbox": true }), false),
            ("landlock", json!({ "sandbox": true }), true),
            ("landlock", json!({ "sandbox": true, "shared": true }), false),
            ("seatbelt", json!({ "sandbox": true, "shared": true }), true),
            ("seatbelt", json!({ "check_network": "none" }), false),
            ("none", json!({ "check_network": "none", "gate": false }), true),
        ] {
            assert_eq!(settings(backend, options.clone()).check_backend("").is_ok(), is_allowed, "{options}");
        }
    }
}
