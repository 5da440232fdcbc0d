//! Resolves an existing run's options again, from the settings files as they are now.

use super::effects::review;
use super::ignore_list::IgnoreList;
use super::runner_choice::{RunnerAndModel, RunnerResolver};
use super::state::{self, LandingTarget, Run, RunAgent, RunSettings, RunnerRequest};
use super::{target, user_settings};
use crate::app::App;
use crate::config::run_options::RunOptions;
use crate::workspace::{RunContext, sandbox};
use brain_checks::Check;
use brain_proto::ops::Budget;
use brain_proto::{Environment, Result, text};
use brain_runners::Runner;
use std::sync::Arc;

/// The options that a run was given by flag or pipeline.
pub fn given_options(run: &Run) -> RunOptions {
    run.given.clone().unwrap_or_else(|| options_of_released_run(run))
}

/// 0.1.0 did not record where a value came from, so everything that it had set counts as given.
fn options_of_released_run(run: &Run) -> RunOptions {
    let settings = run.settings.clone();
    let runner = settings.runner.map(|runner| RunnerRequest::exactly(&runner, None)).unwrap_or_default();
    let named_checks = run.checks.iter().map(|check| check.command.clone());
    RunOptions {
        checks: (!settings.detect).then(|| named_checks.collect()),
        gate: Some(settings.gate),
        tests: Some(settings.tests),
        // It ran no linters, and its work was not written to pass any.
        lint: Some(false),
        check_timeout: Some(settings.check_timeout.into()),
        blame_time: Some(settings.blame_time.into()),
        setup: settings.setup,
        cli: runner.cli,
        agent_cmd: runner.command,
        model: settings.model,
        allow: Some(settings.allow),
        retries: Some(settings.retries),
        timeout: Some(settings.timeout.into()),
        budget: settings.budget.map(|budget| budget.to_string()),
        max_parallel: settings.max_parallel,
        strict: settings.strict.then_some(true),
        squash: settings.squash.then_some(true),
        memory: Some(settings.memory),
        notify: settings.notify,
        yolo: Some(settings.yolo),
        shared: Some(settings.shared),
        layout: settings.layout,
        message: settings.message,
        ..RunOptions::default()
    }
}

/// A run's new settings. Working them out needs git and the disk, but applying them does not, so the
/// driver can do that.
pub struct Reconfiguration {
    given: RunOptions,
    target: LandingTarget,
    runners: Vec<(RunnerRequest, RunnerAndModel)>,
    /// `None` leaves the reviewer as it is.
    reviewers: Option<Vec<RunnerAndModel>>,
    notes: Vec<String>,
}

impl Reconfiguration {
    /// Stacks `flags` on what the run was given and on the files. This changes nothing. It also
    /// returns a context for the new settings, and the ignore list to save before that is used.
    pub async fn new(
        app: &Arc<App>,
        run: &Run,
        flags: RunOptions,
        env: Environment,
    ) -> Result<(Reconfiguration, RunContext, IgnoreList)> {
        let kept_budget = budget_of_round(run, &flags);
        let given = flags.over(given_options(run));
        let from_files = user_settings::read(app, run, &env).await?;
        let old = &run.settings;
        let mut target = run.target();
        target.settings = RunSettings {
            // These describe how the run was set up, which cannot change now.
            shared: old.shared,
            layout: old.layout,
            changes_optional: old.changes_optional,
            runner: old.runner.clone(),
            // A change to a settings file does not redirect work that has begun.
            pr: given.pr.unwrap_or(old.pr),
            ..RunSettings::resolve(given.clone().over(from_files.options), &run.origin.folder)?
        };
        target.settings.budget = kept_budget.or(target.settings.budget);
        keep_cluster(&mut target.settings, old);
        let why_no_sandbox = sandbox::choose_backend(&mut target.settings, &env, &app.paths).await?;
        let mut context = target::open_context(app, &target, env)?;
        // Unfinished agents are about to be given the runner that the settings name.
        let runners = [run.runners(), Vec::from_iter(target.settings.cli.clone().map(Runner::Cli))].concat();
        let note = context.settle_sandbox(&mut target.settings, &runners, &why_no_sandbox)?;
        let copy = [target.settings.copy.as_slice(), &target.copied_paths].concat();
        let ignore_list = IgnoreList::prepare(&mut context, &copy).await?;
        target.copied_paths = context.copied_paths.clone();
        target::choose_checks(&mut target, &mut context).await?;
        let notes = from_files.note.into_iter().chain(note).collect();
        let reconfiguration = Reconfiguration { given, target, runners: Vec::new(), reviewers: None, notes };
        Ok((reconfiguration, context, ignore_list))
    }

    /// Also gives unfinished agents the runner and model that the new settings call for.
    pub fn choose_runners(&mut self, run: &Run, context: &RunContext) -> Result<()> {
        let mut resolver = RunnerResolver::new(&self.target.settings, &context.env, &context.app.paths);
        for member in run.members.iter().filter(|member| may_change_runner(member)) {
            let request = member.runner_request();
            let choice = resolver.resolve(&request)?;
            self.runners.push((request, choice));
        }
        let reconfigured = Run { settings: self.target.settings.clone(), ..run.clone() };
        self.reviewers = Some(review::choose_runners(context, &reconfigured)?);
        Ok(())
    }

    pub fn apply(self, run: &mut Run) {
        if run.has_passed() && gate_differs(&run.target(), &self.target) {
            run.gate_changed = true;
        }
        for note in self.notes.into_iter().chain(changed_checks_note(&run.checks, &self.target.checks)) {
            run.note(note);
        }
        for member in run.members.iter_mut().filter(|member| may_change_runner(member)) {
            let request = member.runner_request();
            if let Some((_, (runner, model))) = self.runners.iter().find(|(known, _)| *known == request) {
                member.set_runner(runner.clone(), model.clone());
            }
        }
        if let Some(reviewers) = self.reviewers {
            state::review::set_runners(run, reviewers);
        }
        run.given = Some(self.given);
        run.settings = self.target.settings;
        run.checks = self.target.checks;
        run.copied_paths = self.target.copied_paths;
    }
}

/// A round's budget is what its pull request had left. No file or earlier flag says that, so only a new
/// `--budget` replaces it.
fn budget_of_round(run: &Run, flags: &RunOptions) -> Option<Budget> {
    if run.round().is_some() && flags.budget.is_none() { run.settings.budget } else { None }
}

/// kubectl's current context and namespace may have changed since the run began, so only named ones move it.
fn keep_cluster(new: &mut RunSettings, old: &RunSettings) {
    new.kubernetes.context = new.kubernetes.context.take().or_else(|| old.kubernetes.context.clone());
    if new.kubernetes.context == old.kubernetes.context {
        new.kubernetes.namespace =
            new.kubernetes.namespace.take().or_else(|| old.kubernetes.namespace.clone());
    }
}

fn may_change_runner(member: &RunAgent) -> bool {
    !member.accepted && !member.is_running()
}

/// Tells the user that a run will be held to other checks than before, if it will.
pub fn changed_checks_note(old: &[Check], new: &[Check]) -> Option<String> {
    let describe = |checks: &[Check]| match checks {
        [] => "none".to_owned(),
        _ => text::list(checks.iter().map(|check| format!("`{}`", text::headline(&check.name, 80))), 5),
    };
    let is_same = old.iter().map(|check| &check.name).eq(new.iter().map(|check| &check.name));
    (!is_same).then(|| format!("The checks changed from {} to {}.", describe(old), describe(new)))
}

/// Whether the same tree could get a different verdict.
fn gate_differs(old: &LandingTarget, new: &LandingTarget) -> bool {
    let rules = |target: &LandingTarget| {
        let RunSettings {
            gate, tests, lint, install, editable, setup, check_network, on, kubernetes, ..
        } = target.settings.clone();
        let commands: Vec<String> = target.checks.iter().map(|check| check.command.clone()).collect();
        let image = kubernetes.image.filter(|_| target.settings.is_remote());
        (commands, gate, tests, lint, install, editable, setup, check_network, on, image)
    };
    rules(old) != rules(new)
}

#[test]
fn a_run_stored_by_0_1_0_keeps_its_values_and_takes_the_rest_from_the_files() {
    use serde_json::{from_value, json};

    let stored =
        json!({ "settings": { "retries": 7, "detect": true, "setup": null, "budget": { "tokens": 500 } } });
    let run: Run = from_value(stored).unwrap();
    let files =
        from_value(json!({ "retries": 1, "budget": "9k", "setup": "make", "checks": ["true"] })).unwrap();
    let settings = RunSettings::resolve(given_options(&run).over(files), &run.origin.folder).unwrap();
    assert_eq!((settings.retries, settings.budget), (7, run.settings.budget));
    assert_eq!((settings.setup.as_deref(), settings.detect, settings.install), (Some("make"), false, true));
    assert!(!settings.lint);
}

#[test]
fn a_round_keeps_its_budget_unless_it_is_given_another() {
    let mut run = Run::default();
    run.settings.budget = Some(Budget::Tokens(500));
    let (plain, raised) =
        (RunOptions::default(), RunOptions { budget: Some("9k".into()), ..RunOptions::default() });
    assert_eq!(budget_of_round(&run, &plain), None);
    run.pull_request.get_or_insert_default().round = Some(brain_proto::ops::Reason::Message);
    assert_eq!(budget_of_round(&run, &plain), Some(Budget::Tokens(500)));
    assert_eq!(budget_of_round(&run, &raised), None);
}

#[test]
fn a_run_stays_on_its_cluster_unless_another_is_named() {
    let mut old = Run::default().settings;
    old.kubernetes.context = Some("first".into());
    old.kubernetes.namespace = Some("team".into());
    for (named, context, namespace) in [(None, "first", Some("team")), (Some("other"), "other", None)] {
        let mut new = Run::default().settings;
        new.kubernetes.context = named.map(str::to_owned);
        keep_cluster(&mut new, &old);
        assert_eq!(new.kubernetes.context.as_deref(), Some(context));
        assert_eq!(new.kubernetes.namespace.as_deref(), namespace);
    }
}
