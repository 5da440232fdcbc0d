//! Finds and ends the processes that belong to one keeper, and no others.

use brain_proto::env::KEEPER_VARIABLE;
use rustix::process::{Pid, Signal, WaitOptions, kill_process};
use serde::{Deserialize, Serialize};
use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};
use sysinfo::{Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

/// The time between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(3);
/// A process stuck in the kernel cannot be killed; the keeper does not wait for it for ever.
const GIVE_UP: Duration = Duration::from_secs(10);
/// Pids that are reused during a walk up the parents could form a loop.
const MAX_DEPTH: usize = 256;

/// A pid with its start time, since the number alone is reused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProcessId {
    pid: u32,
    start_time: u64,
}

impl ProcessId {
    pub fn of(pid: u32) -> ProcessId {
        let wanted = sysinfo::Pid::from_u32(pid);
        let system = scan(ProcessesToUpdate::Some(&[wanted]));
        system
            .as_ref()
            .and_then(|system| system.process(wanted))
            .map_or(ProcessId { pid, start_time: 0 }, ProcessId::from)
    }

    /// The value of [`KEEPER_VARIABLE`] for the processes under this keeper.
    pub fn mark(self) -> String {
        format!("{}-{}", self.pid, self.start_time)
    }

    /// Whether it has been stopped, as by SIGSTOP.
    pub fn is_suspended(self) -> bool {
        let pid = sysinfo::Pid::from_u32(self.pid);
        let status =
            scan(ProcessesToUpdate::Some(&[pid])).and_then(|system| Some(system.process(pid)?.status()));
        status == Some(ProcessStatus::Stop)
    }

    /// Whether the number now belongs to some other process.
    fn is_reused(self) -> bool {
        let current = ProcessId::of(self.pid).start_time;
        current != 0 && current != self.start_time
    }

    fn signal(self, signal: Signal) {
        if let Some(pid) = Pid::from_raw(self.pid as i32) {
            let _ = kill_process(pid, signal);
        }
    }
}

impl From<&Process> for ProcessId {
    fn from(process: &Process) -> Self {
        // Counted from boot on Linux, where the absolute time moves whenever the clock is set.
        let boot = if cfg!(target_os = "linux") { System::boot_time().unwrap_or(0) } else { 0 };
        ProcessId {
            pid: process.pid().as_u32(),
            start_time: process.start_time().saturating_sub(boot).max(1),
        }
    }
}

/// On Linux, makes descendants whose parent has ended children of this process instead of init.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
}

/// Only for a keeper that holds its lock, which proves that the pid is still its own.
pub fn ask_keeper_to_stop(keeper: ProcessId) {
    keeper.signal(Signal::TERM);
    keeper.signal(Signal::CONT);
}

pub fn descends_from(pid: u32, ancestor: ProcessId) -> bool {
    let parent_of = |pid: &u32| {
        let wanted = sysinfo::Pid::from_u32(*pid);
        Some(scan(ProcessesToUpdate::Some(&[wanted]))?.process(wanted)?.parent()?.as_u32())
    };
    let mut lineage = std::iter::successors(Some(pid), parent_of).take(MAX_DEPTH);
    lineage.any(|pid| pid == ancestor.pid) && !ancestor.is_reused()
}

/// Ends whatever is left of this keeper's child. An unconfined child's shim may have started the
/// daemon, and `spares_daemon` then leaves that and its keepers alone.
pub fn end_descendants(keeper: ProcessId, child: u32, spares_daemon: bool) {
    let reap_all = || loop {
        match rustix::process::wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            Ok(None) => return false,
            Err(_) => return true,
        }
    };
    // Usually no child and no member of the group remains, and the process scan can be skipped. Only
    // Linux makes a stray a child of the keeper, so elsewhere that proves nothing.
    let group_is_empty = Pid::from_raw(child as i32)
        .is_none_or(|group| rustix::process::test_kill_process_group(group).is_err());
    if !(reap_all() && group_is_empty && cfg!(target_os = "linux")) {
        end_session(keeper, spares_daemon);
        reap_all();
    }
}

/// Ends what a keeper left behind when it was killed.
pub fn end_orphans(keeper: ProcessId, child: Option<ProcessId>, spares_daemon: bool) {
    // After a reboot the session id may have been reused, so act only if the original child is alive.
    let child_lives = child.is_some_and(|child| ProcessId::of(child.pid) == child);
    if child_lives && !keeper.is_reused() {
        end_session(keeper, spares_daemon);
    }
}

/// Ends the members of a keeper's session, the processes with its mark, and all their descendants:
/// TERM, then KILL.
fn end_session(keeper: ProcessId, spares_daemon: bool) {
    let began = Instant::now();
    let mut known = HashSet::new();
    loop {
        let members = members(keeper, &known, spares_daemon);
        if members.is_empty() || began.elapsed() > GIVE_UP {
            return;
        }
        for member in members {
            if began.elapsed() > GRACE {
                member.signal(Signal::KILL);
            } else if known.insert(member) {
                member.signal(Signal::TERM);
                member.signal(Signal::CONT);
            }
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// `known` lists processes found earlier, which may have lost their link to the session when their parent ended.
fn members(keeper: ProcessId, known: &HashSet<ProcessId>, spares_daemon: bool) -> Vec<ProcessId> {
    let (mark, keeper) = (format!("{KEEPER_VARIABLE}={}", keeper.mark()), keeper.pid);
    let details = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
    let Some(system) = scan_for(ProcessesToUpdate::All, details) else { return Vec::new() };
    let session = |process: &Process| process.session_id().map(sysinfo::Pid::as_u32);
    let mut children: HashMap<u32, Vec<&Process>> = HashMap::new();
    let mut pending = Vec::new();
    for process in system.processes().values() {
        children.entry(process.parent().map_or(0, sysinfo::Pid::as_u32)).or_default().push(process);
        let is_marked = process.environ().iter().any(|variable| variable == mark.as_str());
        if session(process) == Some(keeper) || is_marked || known.contains(&process.into()) {
            pending.push(process);
        }
    }
    let (mut seen, mut members) = (HashSet::new(), Vec::new());
    while let Some(process) = pending.pop() {
        let pid = process.pid().as_u32();
        let is_daemon = pid != keeper && process.name() == "brained" && session(process) == Some(pid);
        if (is_daemon && spares_daemon) || !seen.insert(pid) {
            continue;
        }
        pending.extend(children.get(&pid).into_iter().flatten());
        if pid != keeper && process.status() != ProcessStatus::Zombie {
            members.push(process);
        }
    }
    // Parents come first. One that saw its child end before its own signal came would go on as if nothing were wrong.
    let ancestors =
        |process| std::iter::successors(Some(process), |it: &&Process| system.process(it.parent()?));
    members.sort_by_cached_key(|process| ancestors(*process).take(MAX_DEPTH).count());
    members.into_iter().map(ProcessId::from).collect()
}

fn scan(which: ProcessesToUpdate) -> Option<System> {
    scan_for(which, ProcessRefreshKind::nothing())
}

fn scan_for(which: ProcessesToUpdate, details: ProcessRefreshKind) -> Option<System> {
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(which, true, details.without_tasks());
    Some(system)
}
