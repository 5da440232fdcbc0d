//! `brainctl run`, and the commands that act on a run and then follow it.

use super::follow::{self, Interrupt};
use crate::context::Context;
use crate::render::{self, style};
use brain_proto::document::Format;
use brain_proto::ops::{
    CancelRun, LandRun, ListRuns, Pipeline, ResumeRun, RunLogs, RunReport, ShowRun, StartRun, UndoRun,
};
use brain_proto::{Code, Context as _, Error, Result, text};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

const UNDO_NOTICE_AFTER: Duration = Duration::from_secs(10);

const RUN_EXAMPLES: &str = "Examples:
  brainctl run \"Add rate limiting to the API\"
  brainctl run \"Add dark mode\" --agents styles settings --cli claude --budget 5
  brainctl run --config pipeline.yaml --check 'make test'
  brainctl run \"Split the parser\" --dry-run --save plan.json
  brainctl run \"Add refunds\" --approve-plan --review
  brainctl run \"Add coupons\" --pr
  brainctl run --continue last \"Now document it\"

Exit: 0 passed; 1 failed or cancelled; 2 bad input or a missing tool; 3 needs a person.";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Have parallel agents do a task, then check and land the result.
    #[command(after_help = RUN_EXAMPLES)]
    Run {
        #[command(flatten)]
        request: Box<StartRun>,
        /// Return at once; the run continues in the daemon.
        #[arg(long)]
        detach: bool,
        /// With --dry-run, write the plan as a pipeline file.
        #[arg(long, value_name = "FILE", requires = "dry_run")]
        save: Option<PathBuf>,
    },
    Show(ShowRun),
    /// Follow a run live. Ctrl-C leaves it running.
    Attach(ShowRun),
    /// Wait for a run to end, and report on it.
    Wait(ShowRun),
    /// Print the output of a run's agents.
    Logs {
        /// The run's id, or `last`.
        run: String,
        /// Show only this agent's output.
        agent: Option<String>,
        /// Keep printing until the run ends.
        #[arg(long, short, conflicts_with = "json")]
        follow: bool,
        /// Print the agent CLI's raw events instead of their readable form.
        #[arg(long)]
        raw: bool,
    },
    Cancel(CancelRun),
    /// Resume a paused, failed or cancelled run, keeping the work that passed.
    Resume {
        #[command(flatten)]
        request: ResumeRun,
        /// Return at once; the run continues in the daemon.
        #[arg(long)]
        detach: bool,
    },
    Land(LandRun),
    Undo(UndoRun),
}

/// Adds this shell's environment, or for a remote daemon the pipeline file that it cannot read.
pub fn for_daemon(context: &Context, mut request: StartRun) -> Result<StartRun> {
    request.env = context.environment();
    if let Some(path) = request.config.take_if(|_| !context.client.is_local()) {
        request.pipeline = Some(Pipeline::read(&path)?);
        // The planner never extends a pipeline from a file.
        request.no_plan = true;
    }
    Ok(request)
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let (client, env) = (&context.client, context.environment());
        let report = match self {
            Command::Run { request, detach, save } => {
                let request = for_daemon(context, *request)?;
                let is_follow_up = request.continued.is_some();
                let report = start(context, None, client.call(&request), detach).await?;
                if let (Some(path), Some(plan)) = (save, &report.plan) {
                    save_plan(&path, plan)?;
                    render::note(&if is_follow_up {
                        "Saved. To start this follow-up, repeat the command without --dry-run and --save. The file starts a new run, without the earlier conversations or unlanded work.".to_owned()
                    } else {
                        format!("Saved. Start it with: brainctl run --config {}", path.display())
                    });
                }
                report
            }
            Command::Resume { request, detach } => {
                let earlier = before_reopening(context, &request.run).await;
                start(context, earlier, client.call(&ResumeRun { env, ..request }), detach).await?
            }
            Command::Attach(run) => {
                follow::live(context, client.call(&run).await?, Interrupt::Leaves).await?
            }
            Command::Wait(run) => follow::quietly(context, client.call(&run).await?).await?,
            Command::Land(request) => {
                let earlier = before_reopening(context, &request.run).await;
                let report = client.call(&LandRun { env, ..request }).await?;
                let report = follow::live_since(context, earlier, report, Interrupt::Leaves).await?;
                return print(context, &report, if report.landed { 0 } else { report.exit_code() });
            }
            Command::Show(run) => {
                let printed = context.print(&client.call(&run).await?, render::run::whole_summary);
                return printed.map(|()| ExitCode::SUCCESS);
            }
            Command::Cancel(run) => {
                return print(context, &follow::quietly(context, client.call(&run).await?).await?, 0);
            }
            Command::Undo(request) => {
                let known =
                    before_reopening(context, &request.run).await.map(|run| run.notes).unwrap_or_default();
                return match undo(context, UndoRun { env, ..request }).await {
                    Ok(report) => context
                        .print(&report, |report| render::run::undone(report, &known))
                        .map(|()| ExitCode::SUCCESS),
                    Err(error) if error.code == Code::Conflict => {
                        render::fail(&error, context.json);
                        Ok(ExitCode::from(3))
                    }
                    Err(error) => Err(error),
                };
            }
            Command::Logs { run, agent, follow, raw } => {
                return logs(context, RunLogs { run, agent, raw, cursor: None }, follow).await;
            }
        };
        // Only `--detach` leaves a run before it has ended.
        if !report.has_ended() {
            return context.print(&report, render::run::detached).map(|()| ExitCode::SUCCESS);
        }
        print(context, &report, report.exit_code())
    }
}

/// The run that `resume` or `land` will act on, as it is now. If there is none, that request says so.
async fn before_reopening(context: &Context, run: &str) -> Option<RunReport> {
    let named = context.client.call(&ShowRun { run: run.to_owned() }).await.ok()?;
    if named.plan.is_none() {
        return Some(named);
    }
    // For those commands, `last` skips dry runs.
    let runs = context.client.call(&ListRuns { all_rooms: false, limit: None }).await.ok()?;
    context.client.call(&ShowRun { run: runs.into_iter().find(|run| !run.dry_run)?.id }).await.ok()
}

async fn start(
    context: &Context,
    earlier: Option<RunReport>,
    request: impl Future<Output = Result<RunReport>>,
    detach: bool,
) -> Result<RunReport> {
    if detach {
        return request.await;
    }
    // Catch Ctrl-C before sending the request, or an early one would leave the run going unnoticed.
    let mut interrupt = Interrupt::cancels()?;
    let report = interrupt.while_starting(request).await?;
    follow::live_since(context, earlier, report, interrupt).await
}

async fn undo(context: &Context, request: UndoRun) -> Result<RunReport> {
    let mut undone = std::pin::pin!(context.client.call(&request));
    if let Ok(outcome) = tokio::time::timeout(UNDO_NOTICE_AFTER, &mut undone).await {
        return outcome;
    }
    render::note("Still waiting. An undo starts only after any landing in this checkout has finished.");
    undone.await
}

pub fn print(context: &Context, report: &RunReport, code: u8) -> Result<ExitCode> {
    if context.json && code != 0 {
        report.reason.iter().chain(&report.hint).for_each(|line| render::note(&text::strip_control(line)));
    }
    context.print(report, render::run::summary).map(|()| ExitCode::from(code))
}

fn save_plan(path: &Path, plan: &Pipeline) -> Result<()> {
    let text = match Format::of(path, "{") {
        Format::Json => serde_json::to_string_pretty(plan)? + "\n",
        Format::Yaml => serde_saphyr::to_string(plan).context("write YAML")?,
        Format::Toml => toml::to_string_pretty(plan).context("write TOML")?,
    };
    let written = std::fs::File::create_new(path)
        .and_then(|mut file| std::io::Write::write_all(&mut file, text.as_bytes()));
    written.map_err(|error| {
        render::note(&text::strip_control(&text));
        Error::invalid(format!("cannot write {}: {error}", path.display()))
            .hint("The plan is printed above; --save needs a new file.")
    })
}

async fn logs(context: &Context, mut request: RunLogs, follow: bool) -> Result<ExitCode> {
    let mut last_shown = None;
    loop {
        let read = || context.client.call(&request);
        let reply = if follow { follow::with_retries(read).await? } else { read().await? };
        context.print(&reply, |reply| {
            let mut shown = String::new();
            for log in &reply.logs {
                if last_shown.replace(log.folder.clone()).as_ref() != Some(&log.folder) {
                    shown += &style::strong(&text::strip_control(&format!(
                        "== {}, attempt {} ({}): {}",
                        log.agent,
                        log.start,
                        log.reason,
                        log.folder.display()
                    )));
                    shown.push('\n');
                }
                shown.extend(text::strip_control(&log.text).lines().flat_map(|line| [line, "\n"]));
            }
            shown
        })?;
        if !follow || reply.ended {
            return Ok(ExitCode::SUCCESS);
        }
        request.cursor = Some(reply.cursor);
        tokio::time::sleep(Duration::from_millis(400)).await;
    }
}
