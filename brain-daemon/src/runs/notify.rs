//! Runs the user's `notify` command when a run or a tournament ends or pauses, and when an agent asks or
//! messages the user.

use super::report;
use super::state::questions::Subject;
use super::state::{Goal, LandingTarget, Run};
use crate::app::App;
use crate::workspace::{self, RunContext, environment};
use brain_process::{End, Executor, Keeper, Purpose, Spec};
use brain_proto::paths::create_private_dir;
use brain_proto::{Context, Environment, Error, Result, text};
use futures_util::future::join_all;
use serde_json::Value;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_TEXT_BYTES: usize = 1000;

/// A question or a message to the user.
pub struct News {
    /// Unique in its run.
    pub name: String,
    event: &'static str,
    text: String,
}

pub fn news(run: &Run) -> impl Iterator<Item = News> {
    let asked =
        run.questions.iter().filter(|stored| stored.subject == Subject::Asked).map(|stored| &stored.question);
    let questions = asked.map(|it| ("question", it.id, &it.agent, &it.text));
    let messages = run.messages.iter().map(|it| ("message", it.id, &it.agent, &it.text));
    questions.chain(messages).map(|(event, id, agent, said)| News {
        name: format!("{event}-{id}"),
        event,
        text: format!("{agent}: {}", text::clip(said, MAX_TEXT_BYTES)),
    })
}

pub async fn of_news(context: &RunContext, run: Run, news: Vec<News>) {
    let Some(command) = run.settings.notify.clone() else { return };
    let (notifier, run) = (Notifier::new(context), Arc::new(run));
    join_all(news.iter().map(|news| notifier.of_news(run.clone(), &command, news))).await;
}

pub async fn of_run(context: &RunContext, run: Run) {
    Notifier::new(context).of_run(run).await;
}

/// Where the command runs.
pub struct Notifier {
    pub app: Arc<App>,
    executor: Arc<dyn Executor>,
    env: Environment,
    /// The run's own folder.
    folder: PathBuf,
    cwd: PathBuf,
}

impl Notifier {
    pub fn new(context: &RunContext) -> Notifier {
        Notifier {
            app: context.app.clone(),
            executor: context.executor.clone(),
            env: context.env.clone(),
            folder: context.folder.clone(),
            cwd: context.git.folder.clone(),
        }
    }

    /// For when git or the project's folder is missing. Call it before the saved environment is deleted.
    pub async fn without_context(app: &Arc<App>, target: &LandingTarget) -> Notifier {
        let (folder, project) = (app.paths.run(&target.id), &target.origin.folder);
        let env = environment::of_client(environment::kept(&folder)).await;
        let env = brain_forge::token::withheld(&env, target.settings.pr);
        Notifier {
            app: app.clone(),
            executor: workspace::sandbox::executor(&target.settings, &env, project, &app.paths),
            env,
            cwd: if project.is_dir() { project.clone() } else { folder.clone() },
            folder,
        }
    }

    pub async fn of_run(&self, run: Run) {
        let should_notify = run.tournament.is_none() && run.goal != Goal::Plan;
        if should_notify && let Some(command) = run.settings.notify.clone() {
            let report =
                self.app.store.read(move |view| Ok(serde_json::to_value(report::report(view, &run)?)?));
            self.tell(&command, report.await, "status").await;
        }
    }

    /// Tells the user why the run's pull request needs them.
    pub async fn of_pull_request(&self, run: Run, why: &str) {
        let Some(command) = run.settings.notify.clone() else { return };
        let keeper = Keeper::at(self.folder.join("notify").join(workspace::new_id()));
        let report = self.app.store.read(move |view| Ok(serde_json::to_value(report::report(view, &run)?)?));
        let variables = [("BRAIN_EVENT", "pull_request"), ("BRAIN_TEXT", why)];
        self.run_command(keeper, &command, report.await, "status", &variables).await;
    }

    /// Tells the user of a question or a message. Its name is its keeper's folder, so that neither a
    /// restart nor `resume` tells of it twice.
    async fn of_news(&self, run: Arc<Run>, command: &str, news: &News) {
        let keeper = Keeper::at(self.folder.join("notify").join(&news.name));
        if !self.executor.has_started(&keeper) {
            let report =
                self.app.store.read(move |view| Ok(serde_json::to_value(report::report(view, &run)?)?));
            let variables = [("BRAIN_EVENT", news.event), ("BRAIN_TEXT", &news.text)];
            self.run_command(keeper, command, report.await, "status", &variables).await;
        }
    }

    /// The command gets the report on stdin. `status` names the report field to pass as `BRAIN_STATUS`.
    pub async fn tell(&self, command: &str, report: Result<Value>, status: &str) {
        let keeper = Keeper::at(self.folder.join("notify").join(workspace::new_id()));
        let reason =
            report.as_ref().ok().and_then(|report| report["reason"].as_str()).unwrap_or_default().to_owned();
        self.run_command(
            keeper,
            command,
            report,
            status,
            &[("BRAIN_EVENT", "status"), ("BRAIN_TEXT", &reason)],
        )
        .await;
    }

    async fn run_command(
        &self,
        keeper: Keeper,
        command: &str,
        report: Result<Value>,
        status: &str,
        variables: &[(&str, &str)],
    ) {
        let told = async {
            let (report, mut env) = (report?, self.env.clone());
            for (name, field) in [("BRAIN_RUN", "id"), ("BRAIN_STATUS", status), ("BRAIN_ROOM", "room")] {
                env.set(name, report[field].as_str().unwrap_or_default());
            }
            for (name, value) in variables {
                env.set(name, text::strip_control(&text::clip(value, MAX_TEXT_BYTES)));
            }
            let input = keeper.folder.join("report.json");
            create_private_dir(&keeper.folder)?;
            std::fs::write(&input, report.to_string()).context("write the report")?;
            let spec = Spec {
                stdin: Some(input),
                writable: Vec::new(),
                readable: vec![self.cwd.clone()],
                ..Spec::shell(Purpose::Notify, command, &self.cwd, env, Some(TIMEOUT))
            };
            match self.executor.run(&keeper, &spec).await?.end {
                End::Exited(0) => Ok(()),
                end => Err(Error::invalid(format!("the notify command for {} {end}", report["id"]))),
            }
        };
        if let Err(error) = told.await {
            tracing::warn!("{error}");
        }
    }
}
