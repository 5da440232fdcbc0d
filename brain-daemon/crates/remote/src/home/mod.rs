//! The stand-in: follows one process on a host from its start to its last copy, over as many streams
//! as that takes. All that it knows is in the keeper's folder, so another can take its place.

mod control;
mod link;
mod programs;
mod rescue;
mod session;
mod shipment;
mod tools;

pub use control::hold_files;
pub use rescue::rescue;

use crate::plan::Plan;
use brain_process::{End, Exit, Keeper};
use brain_proto::files::{read_json, write_json};
use brain_proto::{Error, Timestamp, text};
use link::Link;
use serde::{Deserialize, Serialize};
use session::Aim;
use std::io;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

/// After a request to stop, how long a host that is out of reach is tried for the last of its work.
const STOP_PATIENCE: Duration = Duration::from_secs(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// How often the request to stop is looked for.
const TICK: Duration = Duration::from_millis(100);

/// The machine, pod or container that one process runs on.
pub trait Host {
    /// Creates it unless it exists, and returns once it can be reached. It calls `waiting` often, with the
    /// reason if it knows one, and gives up with that function's error.
    fn provide(
        &mut self,
        waiting: &mut dyn FnMut(Option<String>) -> Result<(), Failure>,
    ) -> Result<(), Failure>;

    /// A command that runs `argv` there, with its stdin and stdout.
    fn command(&self, argv: &[&str]) -> Command;

    /// Asked when a stream has ended. `complaint` is what its command printed.
    fn presence(&mut self, complaint: &str) -> Presence;

    /// Deletes it. One that `is_lost` cannot confirm that.
    fn release(&mut self, is_lost: bool);
}

#[derive(Debug, PartialEq)]
pub enum Presence {
    There,
    /// Whatever could tell does not answer, for this reason.
    Unknown(String),
    Ended(Failure),
}

#[derive(Debug, PartialEq)]
pub enum Failure {
    /// The process cannot start, and would not on another host either.
    Refused(Error),
    /// The host is gone, or of no more use.
    Lost(Error),
    /// The run cannot wait for its last work. See [`rescue()`].
    Stranded(Error),
    /// The stream broke.
    Broken(String),
    Stopped,
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        match error.kind() {
            io::ErrorKind::InvalidData => Failure::Lost(Error::invalid(format!("its pod sent {error}"))),
            _ => Failure::Broken(error.to_string()),
        }
    }
}

/// What a stand-in has to tell beyond the keeper's files.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// Why the process has not begun yet, or cannot be reached.
    pub waiting: Option<String>,
    pub has_begun: bool,
    /// When the files at home were last like the host's.
    pub copied_at: Option<Timestamp>,
    /// Paths that did not come home.
    pub left_out: Vec<String>,
    /// What went wrong with the host, through no fault of the process.
    pub trouble: Option<Error>,
    /// [`Plan::late_files`], from an agent's start until its host is known to have no more work to give. So
    /// the host stays even if nothing more can be written here.
    pub late_files: Option<PathBuf>,
    is_rescued: bool,
    /// Since when a rescue has found the host there and out of reach.
    unreachable_since: Option<Timestamp>,
    /// Set when the run wants nothing more from the host.
    outcome: Option<(End, f64)>,
}

impl Record {
    /// Of a process that is no longer followed: whether its host must stay for [`rescue()`].
    pub fn is_stranded(&self) -> bool {
        self.late_files.is_some() && !self.is_rescued
    }

    pub fn read(keeper: &Keeper) -> Record {
        read_json(&keeper.remote_folder().join("record.json")).unwrap_or_default()
    }

    fn change(keeper: &Keeper, change: impl FnOnce(&mut Record)) -> io::Result<()> {
        let old = Record::read(keeper);
        let mut new = old.clone();
        change(&mut new);
        if new == old { Ok(()) } else { write_json(&keeper.remote_folder().join("record.json"), &new) }
    }
}

pub fn follow(keeper: &Keeper, plan: &Plan, host: &mut dyn Host) -> Exit {
    let (mut is_lost, mut is_stranded) = (false, false);
    let (end, seconds) = Record::read(keeper).outcome.unwrap_or_else(|| {
        let (outcome, trouble) = match stay_connected(keeper, plan, host) {
            Ok(exit) if exit.end != End::Stopped || keeper.was_asked_to_stop() => {
                ((exit.end, exit.seconds), None)
            }
            Ok(exit) => {
                ((End::Lost, exit.seconds), Some(Error::unavailable("its pod was evicted or deleted")))
            }
            Err(Failure::Refused(error)) => ((End::NotStarted(error.message.clone()), 0.0), Some(error)),
            Err(Failure::Stopped) => ((End::Stopped, 0.0), None),
            Err(Failure::Broken(why)) => {
                is_stranded = true;
                ((End::Lost, 0.0), Some(Error::unavailable(why)))
            }
            Err(Failure::Stranded(error)) => {
                is_stranded = true;
                ((End::Stopped, 0.0), Some(error))
            }
            Err(Failure::Lost(error)) => {
                is_lost = true;
                ((if keeper.was_asked_to_stop() { End::Stopped } else { End::Lost }, 0.0), Some(error))
            }
        };
        // Without this record, a stand-in that died now would take the missing host for a lost one.
        let _ = Record::change(keeper, |record| {
            record.outcome = Some(outcome.clone());
            record.trouble = trouble;
            record.late_files.take_if(|_| !is_stranded);
            record.waiting = None;
        });
        outcome
    });
    if !Record::read(keeper).is_stranded() {
        host.release(is_lost);
    }
    plan.moved.iter().for_each(|(copy, _)| drop(std::fs::remove_file(copy)));
    Exit { end, seconds, at: Timestamp::now() }
}

fn stay_connected(keeper: &Keeper, plan: &Plan, host: &mut dyn Host) -> Result<Exit, Failure> {
    let wait_because = |why: Option<String>| drop(Record::change(keeper, |record| record.waiting = why));
    host.provide(&mut |why| {
        wait_because(why);
        if keeper.was_asked_to_stop() { Err(Failure::Stopped) } else { Ok(()) }
    })?;
    let control = control::Listener::open(keeper, plan.is_agent);
    let (mut unreachable_since, mut stopping_since) = (None::<Instant>, None::<Instant>);
    let mut pause = Duration::ZERO;
    loop {
        let copied_before = Record::read(keeper).copied_at;
        let (mut link, opened) = (Link::open(host.command(&programs::command_line()))?, Instant::now());
        let cause = match session::run(keeper, plan, &mut link, Aim::Follow(&control)) {
            Err(Failure::Broken(cause)) => cause,
            ended => return ended,
        };
        let (has_worked, complaint) = link.close();
        let why = readable(if complaint.trim().is_empty() { &cause } else { &complaint });
        if has_worked {
            unreachable_since = None;
        }
        pause = next_pause(pause, opened.elapsed(), Record::read(keeper).copied_at != copied_before);
        if keeper.was_asked_to_stop() && !(plan.is_agent && Record::read(keeper).has_begun) {
            return Err(Failure::Stopped);
        }
        match host.presence(&complaint) {
            Presence::Ended(failure) => return Err(failure),
            // It may be this machine that is offline, and then the process is well.
            Presence::Unknown(why) => {
                unreachable_since = None;
                wait_because(Some(why));
            }
            Presence::There => {
                let waited = unreachable_since.get_or_insert_with(Instant::now).elapsed();
                if waited >= plan.patience.0 {
                    let message = format!("its pod could not be reached ({why})");
                    return Err(Failure::Lost(Error::unavailable(message)));
                }
                wait_because(Some(format!("its pod cannot be reached: {why}")));
            }
        }
        let paused = Instant::now();
        while paused.elapsed() < pause && !keeper.was_asked_to_stop() {
            std::thread::sleep(TICK);
        }
        if keeper.was_asked_to_stop() {
            if stopping_since.get_or_insert_with(Instant::now).elapsed() >= STOP_PATIENCE {
                let what =
                    if has_worked { "its work could not be copied" } else { "its pod could not be reached" };
                let error = Error::unavailable(format!("{what} ({why})"));
                return Err(Failure::Stranded(error));
            }
            std::thread::sleep(Duration::from_secs(1));
        }
    }
}

/// A command may quote an address whose query holds the whole script, and name the cause only after that.
fn readable(complaint: &str) -> String {
    text::headline(&brain_support::pattern!(r#"\?[^"\s]{80,}"#).replace_all(complaint, ""), 300)
}

/// Only a stream that lasted and brought files home starts the pauses anew. When this disk is full, each
/// stream connects well and may take long to fail.
fn next_pause(last: Duration, lasted: Duration, has_copied: bool) -> Duration {
    if has_copied && lasted > LONGEST_PAUSE { TICK } else { (2 * last).clamp(TICK, LONGEST_PAUSE) }
}

#[test]
fn streams_that_bring_nothing_home_are_opened_ever_more_seldom() {
    let long = Duration::from_secs(60);
    for (lasted, has_copied) in [(TICK, false), (long, false), (TICK, true)] {
        let pause = (0..8).fold(Duration::ZERO, |last, _| next_pause(last, lasted, has_copied));
        assert_eq!(pause, LONGEST_PAUSE);
    }
    assert_eq!(next_pause(LONGEST_PAUSE, long, true), TICK);
}

#[test]
fn the_cause_outlasts_a_long_address() {
    let complaint =
        format!(r#"Post "https://node/exec?command={}": no route to host"#, "set+-e%0A".repeat(99));
    assert_eq!(readable(&complaint), r#"Post "https://node/exec": no route to host"#);
}
