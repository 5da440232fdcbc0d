use brain_daemon::maintenance::doctor;
use brain_daemon::serve;
use clap::{Parser, Subcommand};
use std::path::PathBuf;
use std::process::ExitCode;

/// The Brain daemon, in the foreground. `brainctl` and the shim start it when they need it.
#[derive(Parser)]
#[command(name = "brained", version)]
struct Arguments {
    /// Serve this database instead of the one in BRAIN_HOME.
    #[arg(long, value_name = "FILE")]
    db_path: Option<PathBuf>,
    /// Leave the caller's session and terminal.
    #[arg(long, hide = true)]
    detached: bool,
    /// Exit 0 in place of 2. A refused database stays refused, and launchd restarts after any failure.
    #[arg(long, hide = true)]
    launchd: bool,
    #[command(subcommand)]
    helper: Option<Helper>,
}

/// What the daemon starts copies of itself for.
#[derive(Subcommand)]
enum Helper {
    /// Own one child process and record how it ends.
    #[command(hide = true)]
    Keep { folder: PathBuf },
    /// Complete a sandbox, and become the process that a keeper's folder describes.
    #[command(hide = true)]
    Confined { folder: PathBuf },
    /// Print, as JSON, the state of git, the project's checks and the runners.
    #[command(hide = true, alias = "examine")]
    Doctor,
    /// Change a checkout completely or not at all, even if the daemon dies meanwhile.
    #[command(hide = true)]
    UpdateCheckout,
    #[command(flatten)]
    Runner(brain_runners::Helper),
    #[command(flatten)]
    Cluster(brain_daemon::workspace::cluster::Helper),
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    match arguments.helper {
        Some(Helper::Keep { folder }) => brain_process::keep(&folder),
        Some(Helper::Confined { folder }) => brain_process::confined(&folder),
        Some(Helper::Doctor) => serve::run_helper(doctor::run()),
        Some(Helper::UpdateCheckout) => serve::run_helper(brain_git::run_update_helper()),
        Some(Helper::Runner(helper)) => serve::run_helper(helper.run()),
        Some(Helper::Cluster(helper)) => helper.run(),
        None => match serve::main(arguments.db_path.as_deref(), arguments.detached) {
            refused if arguments.launchd && refused == ExitCode::from(2) => ExitCode::SUCCESS,
            code => code,
        },
    }
}
