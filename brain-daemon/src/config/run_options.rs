//! A run's options, each declared once.
//!
//! Every source of options (flags, a pipeline, `brain.toml`, `[run]` in `config.toml`) is read into a
//! [`RunOptions`]. [`RunOptions::over`] stacks them, and [`RunSettings::resolve`] validates the
//! result and fills in the defaults. New runs, `--continue`, `resume`, `land` and tournaments all go
//! through these two functions.
//!
//! To add an option, add a row to the table below, which makes it a key of both files. To make it a
//! flag or a pipeline field too, add that field in `brain-proto`; `flags.rs` then fails to compile
//! until it maps the field to the option.

use super::forge::ForgeSettings;
use super::placement::Pods;
use super::validate;
use brain_checks::Check;
use brain_kubernetes::Settings as KubernetesSettings;
use brain_proto::ops::{Budget, CheckNetwork, History, Layout, RunsOn};
use brain_proto::{Result, Seconds};
use brain_runners::Runner;
use brain_sandbox::Backend;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;

/// A row reads `name: type as given => type once resolved = default`, optionally followed by
/// `, validator`. Without a validator, the value is converted with `Into`.
macro_rules! run_options {
    (@resolve $name:ident, $value:ident) => { $value.into() };
    (@resolve $name:ident, $value:ident, $validate:path) => { $validate(stringify!($name), $value)?.into() };
    (@declare $(
        [$(#[$in_options:meta])?] $(#[$attribute:meta])*
        $name:ident: $given:ty => $resolved:ty = $default:expr $(, $validate:path)?;
    )+) => {
        /// What one source says, or several stacked. `None` leaves an option to weaker sources.
        #[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
        #[serde(default)]
        pub struct RunOptions {$(
            $(#[$attribute])* $(#[$in_options])?
            #[serde(skip_serializing_if = "Option::is_none")]
            pub $name: Option<$given>,
        )+}

        /// The value of every option for one run. It is stored with the run.
        #[derive(Debug, Clone, Serialize, Deserialize)]
        #[serde(default)]
        pub struct RunSettings {
            $($(#[$attribute])* pub $name: $resolved,)+
            /// Whether checks are detected, because `checks` names none.
            pub detect: bool,
            /// The runner that was chosen for agents that name none.
            pub runner: Option<Runner>,
            /// Whether the run may pass without changing a file, as when an agent is asked a question.
            pub changes_optional: bool,
            /// The sandbox that worked on this machine when the options were resolved.
            pub backend: Backend,
            /// Whether detected checks and installs are sandboxed, because an agent is.
            pub sandboxes_checks: bool,
            pub pods: Pods,
        }

        impl Default for RunSettings {
            fn default() -> RunSettings {
                RunSettings {
                    $($name: $default,)+
                    detect: true,
                    runner: None,
                    changes_optional: false,
                    backend: Backend::default(),
                    sandboxes_checks: false,
                    pods: Pods::default(),
                }
            }
        }

        impl RunOptions {
            /// Takes each option that is unset here from `weaker`.
            pub(super) fn or(self, weaker: RunOptions) -> RunOptions {
                RunOptions { $($name: self.$name.or(weaker.$name)),+ }
            }

            fn validated(self) -> Result<RunSettings> {
                let mut settings = RunSettings::default();
                $(if let Some(value) = self.$name {
                    settings.$name = run_options!(@resolve $name, value $(, $validate)?);
                })+
                Ok(settings)
            }
        }
    };
    (
        keys { $($(#[$a:meta])* $key:ident: $kg:ty => $kr:ty = $kd:expr $(, $kv:path)?;)+ }
        flags_only { $($(#[$b:meta])* $flag:ident: $fg:ty => $fr:ty = $fd:expr $(, $fv:path)?;)+ }
    ) => {
        // Settings files are checked against the schema, so they refuse a field that it skips.
        run_options! { @declare
            $([] $(#[$a])* $key: $kg => $kr = $kd $(, $kv)?;)+
            $([#[schemars(skip)]] $(#[$b])* $flag: $fg => $fr = $fd $(, $fv)?;)+
        }
    };
}

run_options! {
    keys {
        /// Commands that replace the detected checks.
        checks: Vec<String> => Vec<String> = Vec::new(), validate::commands;
        /// False turns the gate off.
        gate: bool => bool = true;
        /// False leaves out the detected test runners.
        tests: bool => bool = true;
        /// False leaves out the detected linters.
        lint: bool => bool = true;
        /// False stops the gate from installing dependencies.
        install: bool => bool = true;
        /// Check scripts and configuration that the task may change, as gitignore patterns.
        editable: Vec<String> => Vec<String> = Vec::new(), validate::patterns;
        /// Ignored folders that the gate keeps between checks.
        caches: Vec<String> => Vec<String> = Vec::new(), validate::folders;
        /// The time limit for each check.
        check_timeout: f64 => Seconds = Seconds::new(900), Seconds::parse;
        /// How long one gate may experiment to find the agents that caused a failure.
        #[serde(rename = "blame_seconds")]
        blame_time: f64 => Seconds = Seconds::new(600);
        /// How long a run may take to try its new tests without its change. 0 turns that off.
        #[serde(rename = "new_tests_seconds")]
        new_tests_time: f64 => Seconds = Seconds::new(600), validate::seconds_or_off;
        /// False sends every conflict to an agent.
        auto_merge: bool => bool = true;
        /// How long the checks may try candidate merges, each time that work is merged.
        #[serde(rename = "merge_seconds")]
        merge_time: f64 => Seconds = Seconds::new(600), validate::merge_time;
        /// Generated files as gitignore patterns, each with the command that writes them.
        generated: BTreeMap<String, String> => BTreeMap<String, String> = BTreeMap::new(), validate::generators;
        /// A command to run in each new worktree, such as `npm ci`.
        setup: String => Option<String> = None;
        /// A command that undoes `setup`, run in each checkout however the run ends.
        teardown: String => Option<String> = None;
        /// Untracked files that worktrees need, as gitignore patterns.
        copy: Vec<String> => Vec<String> = Vec::new();
        cli: String => Option<String> = None;
        model: String => Option<String> = None;
        /// A shell command to use as the agent, in place of `cli`.
        agent_cmd: String => Option<String> = None;
        /// Commands that agents may run besides the gate's.
        allow: Vec<String> => Vec<String> = Vec::new();
        /// True sandboxes every agent and command, and false none.
        sandbox: bool => Option<bool> = None;
        /// Paths that sandboxed processes may write.
        writable: Vec<String> => Vec<String> = Vec::new(), validate::paths;
        /// Hidden paths that sandboxed processes may read.
        readable: Vec<String> => Vec<String> = Vec::new(), validate::paths;
        /// `none` gives each check a loopback of its own and no other network.
        check_network: CheckNetwork => CheckNetwork = CheckNetwork::Host;
        /// Where agents and checks run.
        on: RunsOn => RunsOn = RunsOn::Local;
        /// The cluster and the pods for `on = "kubernetes"`.
        kubernetes: KubernetesSettings => KubernetesSettings = KubernetesSettings::default(), KubernetesSettings::validated;
        /// Repair rounds per gate.
        retries: u32 => u32 = 3, validate::retries;
        /// The time limit for each attempt of an agent.
        timeout: f64 => Seconds = Seconds::new(1800), Seconds::parse;
        budget: String => Option<Budget> = None, validate::budget;
        max_parallel: usize => Option<usize> = None, validate::max_parallel;
        /// How many of the project's queued tasks may be in progress at once.
        max_in_progress: usize => Option<usize> = None, validate::max_parallel;
        /// Questions that each agent may ask. With 0, agents assume and list their assumptions.
        max_questions: u32 => u32 = 3, validate::retries;
        /// Whether a read-only agent reviews the result before it lands.
        review: bool => Option<bool> = None;
        /// The reviewer's runner. It turns the review on, unless `review` is false.
        review_with: String => Option<String> = None, validate::runner;
        /// How often a review's findings go back to their authors.
        review_rounds: u32 => u32 = 2, validate::retries;
        /// Whether agents start only once a person has approved the plan.
        approve_plan: bool => bool = false;
        /// Whether a change outside an agent's files fails the gate.
        strict: bool => bool = false;
        /// Whether the result lands as a plain commit instead of a merge.
        squash: bool => bool = false;
        /// What lands: a `merge`, or one commit for the `task` or for each `agent`. It beats `squash`.
        history: History => Option<History> = None;
        /// Whether the project's `pre-commit` and `commit-msg` hooks must accept what lands.
        hooks: bool => Option<bool> = None;
        /// True pushes the result and opens a pull request, in place of landing in the checkout.
        pr: bool => bool = false;
        /// Where pull requests go, and how they are followed.
        forge: ForgeSettings => ForgeSettings = ForgeSettings::default(), ForgeSettings::validated;
        /// False keeps memories out of agents' prompts, and the run out of memory.
        memory: bool => bool = true;
        /// False skips the planner.
        plan: bool => bool = true;
        /// A command to run when a run ends or pauses, and when an agent asks or messages the user.
        notify: String => Option<String> = None;
    }
    flags_only {
        /// Whether agents may run any command without asking.
        yolo: bool => bool = false;
        /// Whether agents work in the user's folder instead of in worktrees.
        shared: bool => bool = false;
        /// The tmux layout, or `None` for headless.
        layout: Layout => Option<Layout> = None, validate::layout;
        /// The message of the commit that lands.
        message: String => Option<String> = None;
    }
}

impl RunOptions {
    /// Stacks these options on a weaker source's.
    pub fn over(mut self, mut weaker: RunOptions) -> RunOptions {
        // `cli` and `agent_cmd` are one choice, and a model belongs to the CLI that it was named with.
        if self.names_runner() {
            let is_same_cli =
                |cli: &String| self.cli.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(cli));
            if weaker.cli.as_ref().is_some_and(|cli| !is_same_cli(cli)) {
                weaker.model = None;
            }
            weaker.cli = None;
            weaker.agent_cmd = None;
        }
        // `squash` and `history` are one choice too.
        if self.squash.is_some() {
            weaker.history = None;
        }
        // A project names its image, and each user their context.
        if let (Some(own), Some(inherited)) = (&mut self.kubernetes, &weaker.kubernetes) {
            *own = own.clone().or(inherited.clone());
        }
        add_up(&mut self.allow, &weaker.allow);
        add_up(&mut self.writable, &weaker.writable);
        add_up(&mut self.readable, &weaker.readable);
        self.or(weaker)
    }

    pub fn names_runner(&self) -> bool {
        self.cli.is_some() || self.agent_cmd.is_some()
    }
}

fn add_up(own: &mut Option<Vec<String>>, inherited: &Option<Vec<String>>) {
    if let (Some(own), Some(inherited)) = (own, inherited) {
        own.retain(|entry| !inherited.contains(entry));
        own.splice(0..0, inherited.clone());
    }
}

impl RunSettings {
    /// Validates `options` and applies the defaults. `root` is the project's root folder.
    pub fn resolve(options: RunOptions, root: &Path) -> Result<RunSettings> {
        let mut settings = options.validated()?;
        settings.detect = settings.checks.is_empty();
        settings.editable = anchor_patterns(&settings.editable, root);
        for path in
            [&mut settings.kubernetes.template, &mut settings.kubernetes.programs].into_iter().flatten()
        {
            *path = root.join(brain_proto::paths::expand_tilde(path)).to_string_lossy().into_owned();
        }
        Ok(settings)
    }

    /// The checks that the user named.
    pub fn named_checks(&self) -> Vec<Check> {
        self.checks.iter().map(|command| Check::named(command)).collect()
    }
}

/// Rewrites `./PATH`, and absolute paths under `root`, as gitignore patterns anchored at the root.
pub fn anchor_patterns(patterns: &[String], root: &Path) -> Vec<String> {
    let root = format!("{}/", root.display());
    let anchor = |pattern: &String| match pattern.strip_prefix(&root).or(pattern.strip_prefix("./")) {
        Some(relative) => format!("/{relative}"),
        None => pattern.clone(),
    };
    patterns.iter().map(anchor).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    /// Resolves sources that are listed strongest first.
    fn resolve(sources: &[Value]) -> Result<RunSettings> {
        let sources =
            sources.iter().map(|source| serde_json::from_value::<RunOptions>(source.clone()).unwrap());
        RunSettings::resolve(sources.reduce(RunOptions::over).unwrap(), Path::new("/app"))
    }

    #[test]
    fn the_strongest_source_wins_and_allowed_commands_add_up() {
        let settings = resolve(&[
            json!({ "retries": 1, "allow": ["b", "a"], "editable": ["/app/ci.sh", "./x", "*.ini"] }),
            json!({ "retries": 2, "lint": false, "allow": ["a"], "editable": ["y"] }),
        ])
        .unwrap();
        assert_eq!((settings.retries, settings.lint, settings.install), (1, false, true));
        assert_eq!(settings.allow, ["a", "b"]);
        assert_eq!(settings.editable, ["/ci.sh", "/x", "*.ini"]);
    }

    #[test]
    fn a_model_does_not_carry_over_to_another_cli() {
        let model = |flags| resolve(&[flags, json!({ "cli": "claude", "model": "m" })]).unwrap().model;
        assert_eq!(model(json!({ "cli": "Claude" })).as_deref(), Some("m"));
        assert_eq!(model(json!({ "cli": "codex" })), None);
        assert_eq!(resolve(&[json!({ "cli": "pi" }), json!({ "agent_cmd": "x" })]).unwrap().agent_cmd, None);
    }

    #[test]
    fn an_invalid_value_is_refused_by_name() {
        for (name, value) in [
            ("editable", json!(["[z-a]"])),
            ("editable", json!([" "])),
            ("caches", json!(["../up"])),
            ("checks", json!([""])),
            ("writable", json!([""])),
            ("readable", json!(["~other/x"])),
            ("timeout", json!(-1)),
            ("retries", json!(101)),
            ("max_parallel", json!(0)),
        ] {
            let error = resolve(&[json!({ name: value })]).unwrap_err();
            assert!(error.message.contains(name), "{error}");
        }
    }

    #[test]
    fn stored_settings_get_the_defaults_of_newer_options() {
        let stored: RunSettings = serde_json::from_value(json!({ "timeout": 5.0, "detect": false })).unwrap();
        assert!(stored.install && stored.lint && !stored.detect);
    }
}
