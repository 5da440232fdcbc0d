//! `brainctl hub`.

mod board;
mod follow;

use super::follow::Interrupt;
use crate::context::Context;
use crate::render::{self, tournaments};
use brain_proto::ops::{
    HubBoard, HubCancel, HubEval, HubInit, HubList, HubMerge, HubReport, HubRun, HubSpawn, HubStage,
    HubStatus,
};
use brain_proto::{Result, text};
use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

const EXAMPLES: &str = "Examples:
  brainctl hub run --task \"Speed up the parser\" --template optimizer \\
      --eval 'python bench.py' --metric p50_ms --direction lower
  brainctl hub run --task \"Make the README's opening clearer\" --judge
  brainctl hub run --task \"Fix the flaky login test\" --entry claude --entry codex

Exit: 0 merged, ranked, or no winner; 1 nothing could be scored, or cancelled;
2 bad input or no baseline; 3 the winner could not be merged.";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Have agents compete on one task, and merge the best.
    #[command(subcommand, after_help = EXAMPLES)]
    Hub(Hub),
}

#[derive(clap::Subcommand)]
pub enum Hub {
    /// Run a whole tournament: baseline, attempts, ranking and merge.
    #[command(after_help = EXAMPLES)]
    Run {
        #[command(flatten)]
        request: Box<HubRun>,
        /// Return at once; the tournament continues in the daemon.
        #[arg(long)]
        detach: bool,
    },
    Init(Box<HubInit>),
    Spawn(HubSpawn),
    /// Show progress, the ranking, the commit graph and the frontier.
    Status {
        /// The tournament [default: this project's newest].
        id: Option<String>,
    },
    /// Wait for the agents and the scoring, and show the ranking.
    Eval(HubEval),
    /// Merge the winner, and archive the rest.
    Merge(HubMerge),
    /// Read a tournament's board, post to it, or export it.
    Board {
        #[command(flatten)]
        request: HubBoard,
        /// Write the posts as AgentHub's Markdown files.
        #[arg(long, value_name = "DIR", num_args = 0..=1, default_missing_value = ".agenthub/board", conflicts_with = "post")]
        export: Option<PathBuf>,
    },
    Cancel(HubCancel),
    List(HubList),
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let (Command::Hub(command), client, env) = (self, &context.client, context.environment());
        let report = match command {
            Hub::Run { request, detach: true } => client.call(&HubRun { env, ..*request }).await?,
            Hub::Run { request, .. } => return run(context, HubRun { env, ..*request }).await,
            Hub::Init(request) => {
                follow::quietly(context, client.call(&HubInit { env, ..*request }).await?).await?
            }
            Hub::Spawn(request) => client.call(&HubSpawn { env, ..request }).await?,
            Hub::Status { id } => {
                return print(context, &client.call(&HubStatus { id, ..HubStatus::default() }).await?, 0);
            }
            Hub::Eval(request) => {
                follow::live(context, client.call(&HubEval { env, ..request }).await?, Interrupt::Leaves)
                    .await?
            }
            Hub::Merge(request) => merge(context, HubMerge { env, ..request }).await?,
            Hub::Cancel(request) => {
                let is_whole = request.agent.is_none();
                let report = client.call(&HubCancel { env, ..request }).await?;
                return print(
                    context,
                    &if is_whole { follow::quietly(context, report).await? } else { report },
                    0,
                );
            }
            Hub::Board { request, export } => return board::run(context, request, export).await,
            Hub::List(request) => {
                return context
                    .print(&client.call(&request).await?, |all| tournaments::list(all))
                    .map(|()| ExitCode::SUCCESS);
            }
        };
        print(context, &report, report.exit_code())
    }
}

async fn run(context: &Context, request: HubRun) -> Result<ExitCode> {
    // Catch Ctrl-C before sending the request, or an early one would leave the agents running unnoticed.
    let interrupt = Interrupt::cancels()?;
    let report = follow::live(context, context.client.call(&request).await?, interrupt).await?;
    let can_ask = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
    let is_open = report.stage == HubStage::Decided && report.problem.is_none();
    let winner = match &report.winner {
        Some(winner) if can_ask && is_open => winner,
        _ => return print(context, &report, report.exit_code()),
    };
    render::note(&tournaments::ranking(&report));
    report.notes.iter().for_each(|note| render::note(&text::strip_control(note)));
    let Some(agent) = ask(&report, winner).await? else { return print(context, &report, 0) };
    let shown = report.notes;
    let report = merge(
        context,
        HubMerge { id: Some(report.id), agent: Some(agent), env: request.env, reviewed: None },
    )
    .await?;
    context
        .print(&report, |report| tournaments::outcome(report, &shown))
        .map(|()| ExitCode::from(report.exit_code()))
}

/// Asks which entry to merge. `None` if the user declines.
async fn ask(report: &HubReport, winner: &str) -> Result<Option<String>> {
    let mut interrupt = Interrupt::cancels()?;
    loop {
        eprint!("Merge {winner}? [y/N, or another agent's name] ");
        let line = tokio::task::spawn_blocking(|| std::io::stdin().lines().next()?.ok());
        let answer = tokio::select! {
            line = line => line.ok().flatten().unwrap_or_default().trim().to_lowercase(),
            () = interrupt.pressed() => String::new(),
        };
        let named =
            report.ranking.iter().find(|entry| [&answer, &format!("agent-{answer}")].contains(&&entry.agent));
        match (answer.as_str(), named) {
            ("y" | "yes", _) => return Ok(Some(winner.to_owned())),
            ("" | "n" | "no", _) => return Ok(None),
            (_, Some(entry)) => return Ok(Some(entry.agent.clone())),
            (_, None) => {}
        }
    }
}

async fn merge(context: &Context, request: HubMerge) -> Result<HubReport> {
    follow::quietly(context, context.client.call(&request).await?).await
}

fn print(context: &Context, report: &HubReport, code: u8) -> Result<ExitCode> {
    if context.json && code != 0 {
        report.reason.iter().chain(&report.hint).for_each(|line| render::note(&text::strip_control(line)));
    }
    context.print(report, tournaments::summary).map(|()| ExitCode::from(code))
}
