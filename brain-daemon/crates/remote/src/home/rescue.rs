//! An agent that is stopped while nothing can tell of its host, as when this machine is offline, is
//! *stranded*. Its run ends with the last copy, but the host stays until the agent has been stopped and
//! its later changes fetched. The worktree may be gone or in use by then, so they go to a folder of their own.

use super::control::Listener;
use super::link::Link;
use super::{Failure, Host, LONGEST_PAUSE, Presence, Record, TICK, programs, session};
use crate::plan::Plan;
use brain_process::Keeper;
use brain_proto::Timestamp;
use std::fs::{self, File};
use std::io;

/// Tries until the host would have given up waiting.
pub fn keep_trying(keeper: &Keeper, plan: &Plan, host: &mut dyn Host) {
    let (until, mut pause) = (Timestamp::now().plus_seconds(plan.linger.0.as_secs_f64()), TICK);
    while Timestamp::now() < until && try_once(keeper, plan, host).is_err() {
        pause = (2 * pause).min(LONGEST_PAUSE);
        std::thread::sleep(pause);
    }
}

/// Succeeds if the agent is not stranded, or no longer.
pub fn try_once(keeper: &Keeper, plan: &Plan, host: &mut dyn Host) -> io::Result<()> {
    let is_stranded = || Record::read(keeper).is_stranded();
    if !is_stranded() {
        return Ok(());
    }
    // The stand-in and `gc` may both be trying.
    let turn = File::create(keeper.remote_folder().join("rescue.lock"))?;
    turn.lock()?;
    if !is_stranded() {
        return Ok(());
    }
    fs::create_dir_all(&plan.late_files)?;
    let mut link = Link::open(host.command(&programs::command_line()))?;
    let fetched = session::run(keeper, plan, &mut link, &Listener::open(keeper, false));
    // This fails if it holds anything.
    let _ = fs::remove_dir(&plan.late_files);
    if let Err(Failure::Broken(cause)) = fetched {
        match host.presence(&link.close().1) {
            Presence::Ended(_) => {}
            Presence::Unknown(why) => return Err(io::Error::other(why)),
            Presence::There => return Err(io::Error::other(cause)),
        }
    }
    Record::change(keeper, |record| record.is_rescued = true)?;
    host.release(false);
    Ok(())
}
