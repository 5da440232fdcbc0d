//! `brained doctor`: checks git, the sandbox, the settings, the project's checks, the runners and the cluster.

use super::cluster_doctor;
use super::retention::Retention;
use crate::config::run_options::RunSettings;
use crate::config::sandboxing::INSTALL_BUBBLEWRAP;
use crate::config::{last_good, project};
use crate::memory::models::settings::ModelSettings;
use crate::runs::state::LandingTarget;
use crate::runs::target;
use brain_checks::Tree;
use brain_checks::{Check, detect};
use brain_git::{Git, check_version};
use brain_proto::ops::{RunnerOptions, RunsOn, SandboxOptions, StartRun};
use brain_proto::paths::Paths;
use brain_proto::{Context, Environment, Error, Result, room, text};
use brain_runners::choose;
use brain_runners::{Cli, clis};
use brain_sandbox::Backend;
use brain_support::config::ConfigFile;
use futures_util::future::join_all;
use serde::Serialize;
use std::path::Path;
use std::process::{ExitCode, Stdio};
use std::time::Duration;

const VERSION_TIMEOUT: Duration = Duration::from_secs(30);

/// `brainctl doctor` reads this as JSON.
#[derive(Serialize)]
struct Finding {
    name: String,
    status: Status,
    detail: String,
    #[serde(rename = "remedy")]
    hint: Option<String>,
    /// For a runner that could start: the options that a run in this project would give it.
    options: Option<StartRun>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Ok,
    Absent,
    Warning,
    Problem,
}

pub async fn run() -> Result<ExitCode> {
    let (env, paths) = (Environment::of_this_process(), Paths::from_env(None)?);
    let place = room::locate(&std::env::current_dir().context("find the working folder")?);
    let tree = place.tree.unwrap_or(place.room);
    let mut findings = vec![finding("git", Status::Problem, git(&tree, &env).await)];
    findings.extend(config_mistakes(&paths).map(|error| finding("config.toml", Status::Problem, Err(error))));
    let settings = project::read(&tree, &paths).and_then(|options| RunSettings::resolve(options, &tree));
    let project = settings.unwrap_or_else(|error| {
        findings.push(finding("settings", Status::Problem, Err(error)));
        RunSettings::default()
    });
    let mut in_pods = RunSettings { on: RunsOn::Kubernetes, ..project.clone() };
    if project.is_remote() || project.kubernetes.image.is_some() {
        // Unless it is the default, a cluster that is away does not keep runs from working.
        let status = if project.is_remote() { Status::Problem } else { Status::Warning };
        findings.push(finding("kubernetes", status, cluster_doctor::access(&mut in_pods, &env).await));
        let image = cluster_doctor::image(&mut in_pods, &env, &paths).await;
        let has_image = image.is_ok();
        findings.push(finding("image", status, image));
        if has_image {
            findings.extend(tools_in_image(&tree, &in_pods, &env, &paths, status));
        }
    }
    if project.is_remote() {
        println!("{}", serde_json::to_string(&findings)?);
        return Ok(ExitCode::SUCCESS);
    }
    findings.push(sandbox(&project, &env));
    findings.extend(checks(&tree, &project, &env));
    let mut runners = join_all(clis::ALL.iter().map(|cli| runner(cli, &env, &paths))).await;
    runners.extend(custom_runners(&env, &paths));
    let default_runner = default_runner(&project, &env, &paths);
    for runner in runners.iter_mut().filter(|runner| matches!(runner.status, Status::Ok)) {
        let is_default = default_runner.as_ref().is_ok_and(|name| *name == runner.name);
        runner.options = Some(options_for(&runner.name, is_default, &project));
    }
    findings.extend(runners);
    findings.push(finding(
        "default runner",
        if project.cli.is_some() { Status::Problem } else { Status::Warning },
        default_runner,
    ));
    println!("{}", serde_json::to_string(&findings)?);
    Ok(ExitCode::SUCCESS)
}

fn default_runner(settings: &RunSettings, env: &Environment, paths: &Paths) -> Result<String> {
    let chosen = || choose(settings.cli.as_deref(), settings.model.as_deref(), env, paths);
    settings.agent_cmd.clone().map_or_else(|| Ok(chosen()?.runner.name().to_owned()), Ok)
}

/// The checks and the runner, as a pod would find them.
fn tools_in_image(
    tree: &Path,
    settings: &RunSettings,
    env: &Environment,
    paths: &Paths,
    status: Status,
) -> Vec<Finding> {
    let env = settings.process_env(env);
    let mut findings = checks(tree, settings, &env);
    for check in &mut findings {
        check.name += " in the image";
        if matches!(check.status, Status::Problem) {
            check.status = status;
        }
    }
    let runner = default_runner(settings, &env, paths);
    let status = if settings.cli.is_some() { status } else { Status::Warning };
    findings.push(finding(
        "runner in the image",
        status,
        runner.map_err(|error| settings.locate_missing(error)),
    ));
    findings
}

fn finding(name: &str, status_if_wrong: Status, found: Result<String>) -> Finding {
    let name = name.to_owned();
    match found {
        Ok(detail) => Finding { name, status: Status::Ok, detail, hint: None, options: None },
        Err(error) => {
            Finding { name, status: status_if_wrong, detail: error.message, hint: error.hint, options: None }
        }
    }
}

fn options_for(name: &str, is_default: bool, project: &RunSettings) -> StartRun {
    let model = if is_default { project.model.clone() } else { None };
    StartRun {
        runner: RunnerOptions { cli: Some(name.to_owned()), model, ..RunnerOptions::default() },
        confinement: SandboxOptions {
            sandbox: project.sandbox == Some(true),
            no_sandbox: project.sandbox == Some(false),
            writable: project.writable.clone(),
            readable: project.readable.clone(),
            check_network: None,
            on: Some(RunsOn::Local),
        },
        ..StartRun::default()
    }
}

fn config_mistakes(paths: &Paths) -> impl Iterator<Item = Error> {
    let outcomes = match ConfigFile::read(paths) {
        Ok(file) => {
            let mut outcomes = Vec::from(last_good::validate(&file).map(|(_, outcome)| outcome));
            outcomes.push(ModelSettings::read(paths).map(drop));
            outcomes.push(file.section::<Retention>("retention").map(drop));
            outcomes
        }
        Err(error) => vec![Err(error)],
    };
    outcomes.into_iter().filter_map(Result::err)
}

async fn git(tree: &Path, env: &Environment) -> Result<String> {
    let version = Git::new(tree, None, env)?.run(["version"]).await?;
    check_version(&version).map(|()| version)
}

fn sandbox(project: &RunSettings, env: &Environment) -> Finding {
    let (backend, reasons) = match Backend::find(env) {
        Ok(found) => found,
        Err(error) => return finding("sandbox", Status::Problem, Err(error)),
    };
    let (why, hint) = (reasons.join(", and "), format!("{INSTALL_BUBBLEWRAP}."));
    if !backend.exists() {
        let none = Error::missing_tool(format!("none, so agents run as you: {why}")).hint(hint);
        return finding(
            "sandbox",
            if project.sandbox == Some(true) { Status::Problem } else { Status::Warning },
            Err(none),
        );
    }
    let detail = format!("{}. It cannot {}", backend.kind, backend.gaps().join("; or "));
    if reasons.is_empty() {
        return finding("sandbox", Status::Warning, Ok(detail));
    }
    finding("sandbox", Status::Warning, Err(Error::missing_tool(detail).hint(format!("{why}. {hint}"))))
}

fn checks(tree: &Path, settings: &RunSettings, env: &Environment) -> Vec<Finding> {
    let mut target = LandingTarget { settings: settings.clone(), ..LandingTarget::default() };
    let detected =
        if target::detects_checks(settings) { detect(&Tree::on_disk(tree, env)).checks } else { Vec::new() };
    target::set_checks(&mut target, detected);
    let checks = target.checks;
    if checks.is_empty() {
        let none = Error::not_found("none here, so a run would land unverified")
            .hint("Name checks with --check or in brain.toml.");
        return vec![finding("checks", Status::Absent, Err(none))];
    }
    let found = |check: &Check| check.missing_tool(tree, env).map_or_else(|| Ok(check.name.clone()), Err);
    checks.iter().map(|check| finding("check", Status::Problem, found(check))).collect()
}

async fn runner(cli: &Cli, env: &Environment, paths: &Paths) -> Finding {
    if !(cli.is_installed)(env) {
        let absent = Error::missing_tool("not found").hint(format!("To use it: {}", cli.install));
        return finding(cli.name, Status::Absent, Err(absent));
    }
    let found = match cli.name {
        "builtin" => choose(Some(cli.name), None, env, paths).map(|choice| choice.model.unwrap_or_default()),
        _ => version(cli).await,
    };
    finding(cli.name, Status::Problem, found)
}

async fn version(cli: &Cli) -> Result<String> {
    let mut command = tokio::process::Command::new(cli.name);
    let asked = command.arg("--version").stdin(Stdio::null()).kill_on_drop(true).output();
    let said = |bytes: &[u8]| text::headline(&String::from_utf8_lossy(bytes), 200);
    let cause = match tokio::time::timeout(VERSION_TIMEOUT, asked).await {
        Ok(Ok(output)) if output.status.success() => {
            return Ok(said(&[output.stdout, output.stderr].concat()));
        }
        Ok(Ok(output)) => format!("{}: {}", output.status, said(&output.stderr)),
        Ok(Err(error)) => error.to_string(),
        Err(_) => format!("no answer in {} s", VERSION_TIMEOUT.as_secs()),
    };
    Err(Error::missing_tool(format!("`{} --version` failed ({cause})", cli.name))
        .hint(format!("Reinstall it: {}", cli.install)))
}

fn custom_runners(env: &Environment, paths: &Paths) -> Vec<Finding> {
    let defined = brain_runners::config::all(paths).unwrap_or_default();
    let usable =
        |name: &String| choose(Some(name), None, env, paths).map(|_| "defined in config.toml".to_owned());
    defined
        .keys()
        .filter(|name| clis::find(name).is_none())
        .map(|name| finding(name, Status::Problem, usable(name)))
        .collect()
}
