//! `brainctl demo`: a whole run in a scratch project. The agents are scripts; the shim, the daemon,
//! git and the compiler are real.

mod agent;
mod project;

use super::follow::{self, Interrupt};
use crate::context::Context;
use crate::render::{self, style};
use brain_proto::client::{Client, Endpoint, Identity};
use brain_proto::ops::{Phase, Pipeline, PipelineAgent, RunsOn, StartRun};
use brain_proto::{Context as _, Environment, Error, Result};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Demo {
    /// Make the project in this new folder, and keep it.
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
    /// Seconds that the scripted agents spend on each step.
    #[arg(long, value_name = "SECONDS", default_value_t = 0.5)]
    pace: f64,
    /// Run as one of the scripted agents.
    #[arg(long, hide = true)]
    scripted_agent: bool,
}

impl Demo {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        if self.scripted_agent {
            return agent::act(self.pace).map(|()| ExitCode::SUCCESS);
        }
        let env = Environment::of_this_process();
        for (tool, remedy) in [
            ("git", "Install git."),
            ("cargo", "The demo's project is in Rust; install it from https://rustup.rs."),
        ] {
            env.which(tool).ok_or_else(|| {
                Error::missing_tool(format!("the demo needs `{tool}` on PATH")).hint(remedy)
            })?;
        }
        let scratch =
            tempfile::Builder::new().prefix("brain-demo-").tempdir().context("make a scratch folder")?;
        let folder =
            brain_proto::paths::resolve(&self.keep.clone().unwrap_or_else(|| scratch.path().join("shop")));
        super::scratch_project::create(&folder, &project::FILES, &env)?;
        render::note(&style::faint(project::STORY));
        render::note(&style::faint(&format!("The project is in {}.\n", folder.display())));

        // The room is the demo's project, whatever the working folder is.
        let identity = Identity { room: Some(folder.display().to_string()), ..Identity::default() };
        let client = Client::new(Endpoint::Local(context.paths.clone()), &identity);
        let context = Context { client, paths: context.paths.clone(), json: context.json, names_room: true };
        let interrupt = Interrupt::cancels()?;
        let started = context.client.call(&self.request(env)?).await?;
        let report = follow::live(&context, started, interrupt).await?;
        render::note("");
        let code = super::runs::print(&context, &report, report.exit_code())?;
        render::note(&style::faint("\nNow in a project of your own: brainctl run \"what to do\""));
        Ok(code)
    }

    fn request(&self, env: Environment) -> Result<StartRun> {
        let program = std::env::current_exe().context("find brainctl")?;
        let quote = |path: &Path| {
            shlex::try_quote(&path.to_string_lossy())
                .map(|quoted| quoted.into_owned())
                .context("quote a path")
        };
        let command = format!("{} demo --scripted-agent --pace {}", quote(&program)?, self.pace);
        let agent = |part: &project::Part| PipelineAgent {
            name: part.agent.into(),
            task: Some(part.task.into()),
            role: Some("A scripted agent: no model is called.".into()),
            files: vec![part.work.0.into(), project::CHANGELOG.into()],
            cmd: Some(command.clone()),
            ..PipelineAgent::default()
        };
        let phases = vec![Phase { agents: project::PARTS.iter().map(agent).collect(), ..Phase::default() }];
        let pipeline = Pipeline {
            task: Some("Add discounts and receipts (a demo with scripted agents)".into()),
            gate: Some(true),
            phases,
            ..Pipeline::default()
        };
        // Its agents are this program, so they cannot run in a pod.
        let pipeline = Pipeline { on: Some(RunsOn::Local), ..pipeline };
        Ok(StartRun { pipeline: Some(pipeline), env: Some(env), ..StartRun::default() })
    }
}
