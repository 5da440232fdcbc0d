//! Prepares a [`LandingTarget`] for a run or a tournament: its context, its checks, and notes about its checkout.

use super::state::{LandingTarget, Run, RunSettings};
use crate::app::App;
use crate::gate::{CheckRunner, GateResult, Rules};
use crate::merging::Merger;
use crate::workspace::RunContext;
use brain_checks::{Check, Install};
use brain_git::CommitId;
use brain_proto::ops::TestEvidence;
use brain_proto::{Environment, Result, text};
use brain_support::tree_path::is_within;
use std::sync::Arc;

pub fn open_context(app: &Arc<App>, target: &LandingTarget, env: Environment) -> Result<RunContext> {
    let for_programs = brain_forge::token::withheld(&env, target.settings.pr);
    let mut context = RunContext::new(app, &target.origin, for_programs, &target.id, &target.root_run_id)?;
    context.client_env = env;
    context.installed_for = target.checked_out.clone();
    context.copied_paths = target.copied_paths.clone();
    context.setup = target.settings.setup.clone();
    context.teardown = target.settings.teardown.clone();
    context.install = target.settings.install;
    context.caches = target.settings.caches.clone();
    context.use_sandbox(&target.settings);
    Ok(context)
}

/// Sets `target.checks` to the named checks, or else to those detected at the base, and links the
/// folders beside the project that they need. Call it once the base is known.
pub async fn choose_checks(target: &mut LandingTarget, context: &mut RunContext) -> Result<()> {
    context.base = target.origin.base.clone();
    let detected = if detects_checks(&target.settings) {
        context.inspect(target.gate_base(), brain_checks::detect).await?.checks
    } else {
        Vec::new()
    };
    set_checks(target, detected);
    context.link_siblings(target.checks.iter().map(Check::command_from_root).collect()).await
}

pub fn detects_checks(settings: &RunSettings) -> bool {
    settings.gate && settings.detect
}

/// Sets `target.checks` to those of the named or `detected` checks that its settings turn on.
pub fn set_checks(target: &mut LandingTarget, detected: Vec<Check>) {
    target.checks = if target.settings.detect { detected } else { target.settings.named_checks() };
    let rules = rules(target, "");
    target.checks = rules.checks.iter().filter(|check| rules.includes(check)).cloned().collect();
}

/// What the gate must do for work on `task`.
pub fn rules(target: &LandingTarget, task: &str) -> Rules {
    let settings = &target.settings;
    Rules {
        checks: if settings.gate { target.checks.clone() } else { Vec::new() },
        detect: detects_checks(settings),
        tests: settings.tests,
        lint: settings.lint,
        base: Some(target.gate_base().clone()),
        editable: settings.editable.clone(),
        // The gate lets a task name files as its own, and only the user's words may do that.
        task: if target.is_task_quoted { String::new() } else { task.to_owned() },
    }
}

pub async fn check_runner<'a>(context: &'a RunContext, target: &LandingTarget) -> Result<CheckRunner<'a>> {
    CheckRunner::open(context, target.epoch, target.settings.check_timeout).await
}

/// What the tests that `commit` adds show about the run's change. `gate` is its result, which has passed.
pub async fn try_new_tests(
    runner: CheckRunner<'_>,
    run: &Run,
    commit: &CommitId,
    gate: &GateResult,
) -> Result<TestEvidence> {
    // A tournament ranks its entries by its own measure.
    if run.tournament.is_some() || !run.settings.gate {
        return Ok(TestEvidence::default());
    }
    runner.try_new_tests(commit, &rules(&run.target(), &run.task), gate, run.settings.new_tests_time).await
}

/// Merges for `target`, and tries candidates by `rules`.
pub fn merger<'a>(context: &'a RunContext, target: &LandingTarget, rules: Rules) -> Merger<'a> {
    Merger::new(context, target.settings.clone(), rules, target.epoch)
}

/// Fails if a check needs a tool that is not installed, and that nothing is going to install.
pub async fn require_tools(target: &LandingTarget, context: &RunContext) -> Result<()> {
    if target.settings.setup.is_some() {
        return Ok(());
    }
    for check in &target.checks {
        let Some(missing) = check.missing_tool(&target.origin.folder, &context.process_env) else { continue };
        let installs = context.installs(&target.origin.base).await?;
        let may_bring_it = |install: &Install| {
            let will_run = target.settings.install
                && (install.is_needed_if_absent || context.is_remote())
                && install.command.is_some();
            let is_absent = context.is_remote()
                || !install.paths.iter().any(|path| target.origin.folder.join(path).exists());
            is_within(&check.folder, &install.folder)
                && is_absent
                && (install.locate.is_some() || will_run)
                // Python brings its own pip into a new environment.
                && (install.manager == "pip" || context.process_env.which(install.manager).is_some())
        };
        if !installs.iter().any(may_bring_it) {
            return Err(target.settings.locate_missing(missing));
        }
    }
    Ok(())
}

/// What the user should know about the agents' worktrees before they start.
pub async fn worktree_notes(
    target: &LandingTarget,
    context: &RunContext,
    will_land: bool,
) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    if target.origin.uncommitted && will_land {
        notes.push(
            "Agents start from your files as they are, and the result arrives as uncommitted changes.".into(),
        );
    }
    let copied: Vec<&String> = target.copied_paths.iter().filter(|path| context.may_copy(path)).collect();
    if !copied.is_empty() {
        notes.push(format!("Copied into each worktree and never committed: {}.", text::list(copied, 8)));
    }
    notes.extend(context.cluster_notes(&target.settings));
    if context.is_remote()
        && target.origin.uncommitted
        && let Some(head) = context.git.resolve("HEAD").await?
    {
        let changes = context.git.changes(&head, &target.origin.base).await?;
        let new = text::list(changes.iter().filter(|file| file.is_added()).map(|file| &file.path), 8);
        notes.extend((!new.is_empty()).then(|| {
            format!(
                "Sent to the cluster with your uncommitted changes, since git does not ignore them: {new}."
            )
        }));
    }
    for (path, _) in context.git.submodules(&target.origin.base).await? {
        let Some(module) = context.git.submodule(&path) else {
            notes.push(format!("The submodule {path} is not checked out, so agents will not have it; `git submodule update --init` gets it."));
            continue;
        };
        if !module.run(["status", "--porcelain"]).await?.is_empty() {
            notes.push(format!("Agents will not see the uncommitted changes in the submodule {path}."));
        }
    }
    Ok(notes)
}
