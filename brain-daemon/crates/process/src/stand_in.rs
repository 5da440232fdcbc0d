//! A stand-in takes the keeper's place for a process on another machine. It holds the same lock and
//! leaves the same files, so whatever reads a keeper's folder need not know where the process is.

use crate::processes::ProcessId;
use crate::{Exit, Keeper, Started};
use brain_proto::files::write_json;
use brain_proto::{Context, Environment, Result};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

impl Keeper {
    /// Holds a stand-in's own records. It must not exist beside a real keeper.
    pub fn remote_folder(&self) -> PathBuf {
        self.folder.join("remote")
    }

    pub fn is_remote(&self) -> bool {
        self.remote_folder().is_dir()
    }

    /// Whether it is a process elsewhere that has not been seen to end. That goes on even without a stand-in.
    pub fn runs_remotely(&self) -> bool {
        self.is_remote() && self.exit().is_none()
    }

    /// Starts `brained SUBCOMMAND FOLDER` as the stand-in, unless there is one or the process has ended.
    pub fn launch_stand_in(&self, subcommand: &str, env: &Environment) -> Result<()> {
        let lock = File::create(self.folder.join("lock")).context("create the process lock")?;
        // Whoever waits for a stand-in holds the lock for a moment once that has gone.
        for _ in 0..20 {
            if lock.try_lock().is_ok() {
                return if self.exit().is_some() { Ok(()) } else { self.spawn(subcommand, lock, env) };
            }
            if self.is_alive() {
                break;
            }
            std::thread::yield_now();
        }
        Ok(())
    }
}

/// The main function of a stand-in. `follow` returns once the process has ended.
pub fn stand_in(folder: &Path, follow: impl FnOnce(&Keeper) -> Exit) -> ExitCode {
    let _ = rustix::process::setsid();
    let started = Started { keeper: ProcessId::of(std::process::id()), child: None };
    let keeper = Keeper::at(folder);
    let followed = write_json(&folder.join("started"), &started).and_then(|()| {
        let exit = follow(&keeper);
        keeper.remove_sandbox_folder();
        write_json(&folder.join("exit.json"), &exit)
    });
    followed.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
