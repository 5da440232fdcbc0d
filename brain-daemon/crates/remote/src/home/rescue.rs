//! An agent whose run ends before its last work could be copied, as when this machine is offline or its
//! disk is full, is *stranded*. Its host stays until the agent has been stopped and that work fetched. The
//! worktree may be gone or in use by then, so the files go to a folder of their own.

use super::link::Link;
use super::session::{self, Aim};
use super::{Failure, Host, Presence, Record, programs};
use crate::plan::Plan;
use brain_process::Keeper;
use brain_proto::Timestamp;
use std::fs;
use std::io;

/// Tries once. After a success the host has nothing more to give, and may be deleted.
pub fn rescue(keeper: &Keeper, plan: &Plan, host: &mut dyn Host) -> io::Result<()> {
    fs::create_dir_all(&plan.late_files)?;
    let mut link = Link::open(host.command(&programs::command_line()))?;
    let fetched = session::run(keeper, plan, &mut link, Aim::Rescue);
    // This fails if it holds anything.
    let _ = fs::remove_dir(&plan.late_files);
    if let Err(failure) = fetched {
        let (has_worked, complaint) = link.close();
        let now = Timestamp::now();
        let (why, unreachable_since) = match (host.presence(&complaint), failure) {
            (Presence::Ended(_), _) => (None, None),
            (Presence::Unknown(why), _) => (Some(why), None),
            (Presence::There, Failure::Broken(why)) if has_worked => (Some(why), None),
            // As for an agent at work, a host that exists and stays out of reach is lost.
            (Presence::There, _) => {
                let since = Record::read(keeper).unreachable_since.unwrap_or(now);
                let is_lost = now.seconds_since(since) >= plan.patience.0.as_secs_f64();
                ((!is_lost).then(|| "its pod cannot be reached".to_owned()), Some(since))
            }
        };
        Record::change(keeper, |record| record.unreachable_since = unreachable_since)?;
        why.map_or(Ok(()), |why| Err(io::Error::other(why)))?;
    }
    Record::change(keeper, |record| record.is_rescued = true)
}
