//! Tells the user that a run has ended or paused, through a command of their own.

use crate::domain::runs::{Goal, Run, report};
use crate::engine::workshop::{self, Workshop};
use crate::host::keeper::{End, Keeper, Program};
use brain_proto::paths::create_private_dir;
use brain_proto::{Context, Error, Result};

const NOTIFY_TIMEOUT_SECONDS: f64 = 60.0;

pub async fn notify(workshop: &Workshop, run: Run) {
    if let Err(error) = run_command(workshop, run).await {
        tracing::warn!("{error}");
    }
}

/// The command gets the report on its stdin.
async fn run_command(workshop: &Workshop, run: Run) -> Result<()> {
    let Some(command) =
        run.settings.notify.clone().filter(|_| run.tournament.is_none() && run.goal != Goal::Plan)
    else {
        return Ok(());
    };
    let (keeper, folder) =
        (Keeper::at(workshop.folder.join("notify").join(workshop::new_id())), run.origin.folder.clone());
    let report = workshop.app.store.read(move |view| report::report(view, &run)).await?;
    let mut env = workshop.env.clone();
    for (name, value) in [
        ("BRAIN_RUN", report.id.as_str()),
        ("BRAIN_STATUS", report.status.as_str()),
        ("BRAIN_ROOM", &report.room),
    ] {
        env.set(name, value);
    }
    let input = keeper.folder.join("report.json");
    create_private_dir(&keeper.folder)?;
    std::fs::write(&input, serde_json::to_vec(&report)?).context("write the report")?;
    match keeper
        .run(
            &Program { stdin: Some(input), ..Program::shell(&command, &folder, NOTIFY_TIMEOUT_SECONDS) },
            &env,
        )
        .await?
        .end
    {
        End::Exited(0) => Ok(()),
        end => Err(Error::invalid(format!("the notify command of run {} {end}", report.id))),
    }
}
