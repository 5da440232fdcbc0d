//! What the stand-in does over one stream.

use super::control::{Listener, Request};
use super::link::{self, Link};
use super::tools::Tools;
use super::{Failure, Record, TICK, programs, shipment};
use crate::files::receive::Incoming;
use crate::files::{kind_of, send};
use crate::plan::{Plan, VARIABLES};
use crate::protocol::{Entry, Frame, Kind, Message, Name, Sender, Start, VERSION};
use brain_process::{End, Exit, Keeper};
use brain_proto::{Code, Error, Timestamp, text};
use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

/// An agent's files are copied this often, or less often if that would take over a tenth of the time.
const COPY_EVERY: Duration = Duration::from_secs(1);
const RAREST_COPY: Duration = Duration::from_secs(30);
const OFFERS_PER_FRAME: usize = 500;
const MAX_OUTPUT_BYTES: u64 = 1 << 30;
/// Of all the copies over one stream.
const MAX_COPIED_BYTES: u64 = 64 << 30;
/// Of tool calls that wait for a copy.
const MAX_WAITING_BYTES: usize = 64 << 20;
const MAX_LEFT_OUT: usize = 20;
/// How long a process may outlast a request to stop, or its time limit, before its host is given up.
const OVERTIME: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub enum Aim<'a> {
    Follow(&'a Listener),
    /// See [`super::rescue`].
    Rescue,
}

struct Session<'a> {
    keeper: &'a Keeper,
    plan: &'a Plan,
    sender: Sender,
    frames: Receiver<io::Result<Frame>>,
    output: [File; 2],
    tools: Tools,
    /// Tool frames that have not been forwarded yet, and their size.
    calls: (Vec<Frame>, usize),
    exit: Option<Exit>,
    aim: Aim<'a>,
    has_copied: bool,
    copied_bytes: u64,
}

/// Returns once the process has ended and its files are home.
pub fn run(keeper: &Keeper, plan: &Plan, link: &mut Link, aim: Aim) -> Result<Exit, Failure> {
    programs::provide(link, &plan.programs, plan.is_agent)?;
    let (sender, frames) = link.frames()?;
    let append = |path| File::options().create(true).append(true).open(path);
    let mut session = Session {
        keeper,
        plan,
        tools: Tools::new(keeper, sender.clone()),
        sender,
        frames,
        output: [append(keeper.stdout())?, append(keeper.stderr())?],
        calls: Default::default(),
        exit: None,
        aim,
        has_copied: false,
        copied_bytes: 0,
    };
    session.attach()?;
    link.has_worked = true;
    session.follow()
}

fn broke_the_rules(what: &str) -> Failure {
    io::Error::new(io::ErrorKind::InvalidData, what).into()
}

impl Session<'_> {
    fn attach(&mut self) -> Result<(), Failure> {
        let output = [self.output[0].metadata()?.len(), self.output[1].metadata()?.len()];
        let attach = Message::Attach { version: VERSION, keeper: self.keeper.folder.clone(), output };
        let Message::Attached { version, has_begun } = self.ask(&attach)? else {
            return Err(broke_the_rules("no greeting"));
        };
        if version != VERSION {
            let message =
                format!("Brain in the pod speaks version {version} of the protocol, and not {VERSION}");
            let error = Error::new(Code::VersionMismatch, message)
                .hint("Rebuild the image with this version of Brain.");
            return Err(if has_begun { Failure::Lost(error) } else { Failure::Refused(error) });
        }
        if !has_begun {
            self.start()?;
        }
        Ok(Record::change(self.keeper, |record| {
            record.waiting = None;
            record.has_begun = true;
            record.late_files = self.plan.is_agent.then(|| self.plan.late_files.clone());
            record.copied_at.get_or_insert_with(Timestamp::now);
        })?)
    }

    fn start(&mut self) -> Result<(), Failure> {
        let (plan, lost) = (self.plan, |why: &str| Failure::Lost(Error::unavailable(why)));
        if Record::read(self.keeper).has_begun {
            return Err(lost("its pod was started anew"));
        }
        // They are never written down, so only the first stand-in has them.
        let env = std::env::var(VARIABLES).ok().and_then(|variables| serde_json::from_str(&variables).ok());
        let env = env.ok_or_else(|| lost("its start was interrupted"))?;
        let lists = shipment::list(plan).map_err(Failure::Refused)?;
        for (parcels, repositories) in lists.iter().zip([Vec::new(), plan.repositories.clone()]) {
            for some in parcels.chunks(OFFERS_PER_FRAME) {
                self.sender.send(&Message::Offer(some.iter().map(|(offer, _)| offer.clone()).collect()))?;
            }
            let Message::Lacks(positions) = self.ask(&Message::Offered { repositories })? else {
                return Err(broke_the_rules("no list of what it lacks"));
            };
            for (offer, source) in positions.into_iter().filter_map(|position| parcels.get(position)) {
                if self.keeper.was_asked_to_stop() {
                    return Err(Failure::Stopped);
                }
                send(&self.sender, offer.entry.clone(), || shipment::open(plan, source))??;
            }
            self.ask(&Message::Apply { if_unchanged: false })?;
        }
        if self.keeper.was_asked_to_stop() {
            return Err(Failure::Stopped);
        }
        let start = Start {
            program: plan.program.clone(),
            env,
            places: plan.places.clone(),
            repositories: plan.repositories.clone(),
            state: plan.state.clone(),
            has_tools: plan.is_agent,
            linger: plan.linger,
        };
        self.ask(&Message::Start(Box::new(start))).map(drop)
    }

    fn follow(&mut self) -> Result<Exit, Failure> {
        let mut next_copy = Instant::now() + COPY_EVERY;
        // The host enforces the time limit, but nothing that it does can be relied on.
        let mut deadline =
            self.plan.program.timeout.limit().and_then(|limit| Instant::now().checked_add(limit));
        let mut is_stopping = false;
        loop {
            if let Some(exit) = self.exit.clone() {
                if self.plan.is_agent || exit.end != End::Stopped {
                    self.copy()?;
                }
                // If it does not arrive, deleting the host ends it.
                let _ = self.sender.send(&Message::Release);
                let _ = self.frames.recv_timeout(Duration::from_secs(1));
                return Ok(exit);
            }
            if !is_stopping && (self.keeper.was_asked_to_stop() || matches!(self.aim, Aim::Rescue)) {
                (is_stopping, deadline) = (true, Some(Instant::now()));
                self.sender.send(&Message::Stop)?;
            }
            if deadline.is_some_and(|deadline| deadline.elapsed() > OVERTIME) {
                let end = if is_stopping { End::Stopped } else { End::TimedOut };
                self.exit = Some(Exit { end, seconds: 0.0, at: Timestamp::now() });
                continue;
            }
            // A call is forwarded only after a copy. So whatever an agent did before it told a peer of it,
            // or called `sync`, is in its worktree by then.
            let (calls, _) = std::mem::take(&mut self.calls);
            let has_call = calls.iter().any(|(call, _)| matches!(call, Message::Tool(_)));
            if self.plan.is_agent && (has_call || Instant::now() >= next_copy) {
                let began = Instant::now();
                self.copy()?;
                next_copy = Instant::now() + (10 * began.elapsed()).clamp(COPY_EVERY, RAREST_COPY);
            }
            for (call, data) in calls {
                match call {
                    Message::Tool(id) => self.tools.forward(id, &data),
                    Message::ToolClosed(id) => self.tools.close(id),
                    _ => {}
                }
            }
            if let Aim::Follow(control) = self.aim
                && let Some(request) = control.waiting()
            {
                self.serve(request)?;
            }
            let is_idle = self.calls.0.is_empty() && self.exit.is_none();
            if self.take_in(if is_idle { TICK } else { Duration::ZERO })?.is_some() {
                return Err(broke_the_rules("an answer to no question"));
            }
        }
    }

    fn copy(&mut self) -> Result<(), Failure> {
        let (began, scratch) = (Timestamp::now(), self.keeper.remote_folder().join("incoming"));
        self.sender.send(&Message::Copy { has_previous: std::mem::take(&mut self.has_copied) })?;
        let mut incoming = match self.aim {
            Aim::Follow(_) => Incoming::new(scratch, Some(self.plan.places.clone())),
            Aim::Rescue => Incoming::diverted(scratch, &self.plan.program.cwd, &self.plan.late_files),
        };
        let mut left_out = loop {
            match self.answer()? {
                (Message::Entry(entry), _) => incoming.add(entry)?,
                (Message::Data, data) => incoming.add_data(&data)?,
                (Message::Copied { left_out }, _) => break left_out,
                _ => return Err(broke_the_rules("something else in place of its files")),
            }
        };
        self.copied_bytes += incoming.bytes;
        if self.copied_bytes > MAX_COPIED_BYTES {
            return Err(broke_the_rules(&format!("over {} GiB of files in all", MAX_COPIED_BYTES >> 30)));
        }
        if let Aim::Rescue = self.aim {
            self.list_beside_late_files("removed.txt", incoming.removed())?;
        }
        let failures = incoming.apply();
        // Otherwise the host sends all of this copy again.
        self.has_copied = failures.is_empty();
        for (path, error) in failures {
            if matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded) {
                return Err(error.into());
            }
            left_out.push(format!("{} ({error})", path.display()));
        }
        left_out.sort();
        let left_out: Vec<String> =
            left_out.iter().take(MAX_LEFT_OUT).map(|path| text::headline(path, 300)).collect();
        // The record stays that of the copy which the run ended with.
        if let Aim::Rescue = self.aim {
            self.list_beside_late_files("left-out.txt", left_out.iter().map(PathBuf::from))?;
            let failure = || Failure::Broken(format!("cannot write {}", text::list(&left_out, 3)));
            return if self.has_copied { Ok(()) } else { Err(failure()) };
        }
        // A verdict must not rest on a part of what a check or an install left.
        if !self.has_copied && !self.plan.is_agent {
            return Err(Failure::Lost(Error::unavailable(format!(
                "cannot write {}",
                text::list(left_out, 3)
            ))));
        }
        Ok(Record::change(self.keeper, |record| {
            record.copied_at = Some(began);
            record.left_out = left_out;
        })?)
    }

    fn list_beside_late_files(
        &self,
        ending: &str,
        mut paths: impl Iterator<Item = PathBuf>,
    ) -> io::Result<()> {
        let folder = &self.plan.late_files;
        paths.try_for_each(|path| {
            let mut list = File::options().create(true).append(true).open(folder.with_extension(ending))?;
            writeln!(list, "{}", path.strip_prefix(folder).unwrap_or(&path).display())
        })
    }

    fn serve(&mut self, mut request: Request) -> Result<(), Failure> {
        self.copy()?;
        request.answer(&Ok(()));
        while let Some(paths) = request.paths() {
            let outcome = match self.send_paths(paths) {
                Err(Failure::Refused(error)) => Err(error),
                sent => Ok(sent?),
            };
            request.answer(&outcome);
        }
        Ok(())
    }

    fn send_paths(&mut self, paths: Vec<PathBuf>) -> Result<(), Failure> {
        let entry = |path: PathBuf| {
            // The agent may have put a link in the place of a folder.
            let root = self.plan.places.iter().find(|place| path.starts_with(&place.root))?;
            let mut above = path.ancestors().skip(1).take_while(|folder| folder.starts_with(&root.root));
            let found = path.symlink_metadata().ok().filter(|_| !above.any(|folder| folder.is_symlink()));
            let kind = found.and_then(|found| kind_of(&path, &found)).unwrap_or(Kind::Removed);
            Some((Entry { path: Name::of(&path), kind }, path))
        };
        let mut entries: Vec<(Entry, PathBuf)> = paths.into_iter().filter_map(entry).collect();
        entries.sort_by_key(|(entry, _)| entry.kind != Kind::Removed);
        for (entry, path) in entries {
            send(&self.sender, entry, || shipment::open(self.plan, &path))??;
        }
        self.ask(&Message::Apply { if_unchanged: true }).map(drop)
    }

    fn ask(&mut self, message: &Message) -> Result<Message, Failure> {
        self.sender.send(message)?;
        match self.answer()?.0 {
            Message::Failed(error) => {
                let message = format!("in the pod: {}", text::headline(&error.message, 500));
                Err(Failure::Refused(Error::new(error.code, message)))
            }
            answer => Ok(answer),
        }
    }

    fn answer(&mut self) -> Result<Frame, Failure> {
        let mut stopping_since = None;
        loop {
            if let Some(answer) = self.take_in(TICK)? {
                return Ok(answer);
            }
            if self.keeper.was_asked_to_stop()
                && stopping_since.get_or_insert_with(Instant::now).elapsed() > OVERTIME
            {
                return Err(broke_the_rules("no answer"));
            }
        }
    }

    /// Handles the next frame if it needs no question, and otherwise returns it.
    fn take_in(&mut self, patience: Duration) -> Result<Option<Frame>, Failure> {
        let (message, data) = match self.frames.recv_timeout(patience) {
            Ok(frame) => frame?,
            Err(RecvTimeoutError::Timeout) => return Ok(None),
            Err(RecvTimeoutError::Disconnected) => return Err(link::ended().into()),
        };
        match message {
            Message::Output(index @ 0..2) => {
                if self.output[index].metadata()?.len() > MAX_OUTPUT_BYTES {
                    return Err(broke_the_rules(&format!("over {} GiB of output", MAX_OUTPUT_BYTES >> 30)));
                }
                self.output[index].write_all(&data)?;
            }
            Message::Ended(Exit { end, seconds, at }) => {
                let end = if let End::NotStarted(why) = end {
                    End::NotStarted(text::headline(&why, 500))
                } else {
                    end
                };
                self.exit = Some(Exit { end, seconds: seconds.clamp(0.0, 1e9), at });
            }
            Message::Tool(_) | Message::ToolClosed(_) if self.plan.is_agent => {
                self.calls.1 += data.len() + size_of::<Frame>();
                if self.calls.1 > MAX_WAITING_BYTES {
                    return Err(broke_the_rules("too many calls at once"));
                }
                self.calls.0.push((message, data));
            }
            answer => return Ok(Some((answer, data))),
        }
        Ok(None)
    }
}
