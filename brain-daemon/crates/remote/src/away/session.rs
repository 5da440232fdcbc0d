//! Serves one stream on the host. A new stream ends the one before, and goes on from what home has.

use super::delivery::Delivery;
use super::{Process, Supervisor, environment};
use crate::files::changes::{CLOCK_STEP, Watched};
use crate::files::receive::Incoming;
use crate::plan::Returns;
use crate::protocol::{self, ALIVE_EVERY, Message, Sender, Start, VERSION};
use brain_process::Keeper;
use brain_proto::paths::REMOTE_SOCKET;
use brain_proto::{Context, Error, Result, text};
use brain_support::lock;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

const LOOK_EVERY: Duration = Duration::from_millis(25);
/// How long a call of a tool waits for a stream, and a reply for its reader.
const TOOL_PATIENCE: Duration = Duration::from_secs(10);

pub struct Session {
    stream: UnixStream,
    sender: Sender,
    keeper: Keeper,
    /// The bytes of stdout and of stderr that have been sent.
    output: Mutex<[u64; 2]>,
    tools: Mutex<HashMap<u64, UnixStream>>,
}

pub fn serve(supervisor: &Arc<Supervisor>, stream: UnixStream) -> io::Result<()> {
    let mut reader = BufReader::new(stream.try_clone()?);
    let (Message::Attach { keeper, output, .. }, _) = protocol::read(&mut reader)? else { return Ok(()) };
    let sender = Sender::new(stream.try_clone()?);
    let (keeper, output) = (Keeper::at(keeper), Mutex::new(output));
    let session = Arc::new(Session { stream, sender, keeper, output, tools: Mutex::default() });
    if let Some(old) = lock(&supervisor.session).take() {
        let _ = old.stream.shutdown(Shutdown::Both);
    }
    let mut watched = lock(&supervisor.watched);
    let has_begun = supervisor.process.get().is_some();
    session.sender.send(&Message::Attached { version: VERSION, has_begun })?;
    *lock(&supervisor.session) = Some(session.clone());
    let reporter = (supervisor.clone(), session.clone());
    std::thread::spawn(move || reporter.1.report(&reporter.0));

    let served = session.answer(supervisor, &mut watched, &mut reader);
    lock(&supervisor.session).take_if(|current| Arc::ptr_eq(current, &session));
    for stream in lock(&session.tools).values().chain([&session.stream]) {
        let _ = stream.shutdown(Shutdown::Both);
    }
    served
}

impl Session {
    fn answer(
        &self,
        supervisor: &Arc<Supervisor>,
        watched: &mut Vec<Watched>,
        reader: &mut impl Read,
    ) -> io::Result<()> {
        let mut delivery = Delivery::default();
        let mut incoming: Option<Incoming> = None;
        // Home goes on sending, and hears of it when it asks for the files to be applied.
        let mut failure = Ok(());
        loop {
            let (message, data) = protocol::read(reader)?;
            *lock(&supervisor.last_heard) = Instant::now();
            let outcome = match message {
                Message::Offer(offers) => {
                    delivery.offers.extend(offers);
                    continue;
                }
                Message::Offered { repositories } => {
                    delivery.take_what_is_here(&repositories).map(Message::Lacks).context("write the files")
                }
                Message::Entry(entry) => {
                    let scratch = || self.keeper.folder.join("incoming");
                    let incoming = incoming.get_or_insert_with(|| Incoming::new(scratch(), None));
                    failure = failure.and_then(|()| incoming.add(entry));
                    continue;
                }
                Message::Data => {
                    failure =
                        failure.and_then(|()| incoming.as_mut().map_or(Ok(()), |it| it.add_data(&data)));
                    continue;
                }
                Message::Apply { if_unchanged } => {
                    let (received, incoming) = (std::mem::replace(&mut failure, Ok(())), incoming.take());
                    let applied = received.context("write the files").and_then(|()| {
                        incoming.map_or(Ok(()), |incoming| apply(incoming, watched, if_unchanged))
                    });
                    delivery.fill_cache();
                    applied.map(|()| Message::Done)
                }
                Message::Start(start) => {
                    begin(supervisor, &self.keeper, watched, *start).map(|()| Message::Done)
                }
                Message::Copy { has_previous } => {
                    let mut left_out = Vec::new();
                    let has_ended = supervisor.process.get().is_some_and(|process| process.exit().is_some());
                    for place in watched.iter_mut() {
                        if has_ended {
                            place.open_up();
                        }
                        left_out.extend(place.send_changes(&self.sender, has_previous)?);
                    }
                    Ok(Message::Copied { left_out })
                }
                Message::Stop => {
                    supervisor.process.get().inspect(|process| process.stop());
                    continue;
                }
                Message::Release => std::process::exit(0),
                Message::Tool(id) => {
                    lock(&self.tools).retain(|known, tool| *known != id || tool.write_all(&data).is_ok());
                    continue;
                }
                Message::ToolClosed(id) => {
                    lock(&self.tools).remove(&id).map(|tool| tool.shutdown(Shutdown::Both));
                    continue;
                }
                other => Err(Error::internal(format!("home sent {other:?}"))),
            };
            self.sender.send(&outcome.unwrap_or_else(Message::Failed))?;
        }
    }

    /// Sends the output, the end and signs of life, until the stream breaks.
    fn report(&self, supervisor: &Supervisor) -> io::Result<()> {
        let (mut last_sign, mut has_ended) = (Instant::now(), false);
        loop {
            if let Some(process) = supervisor.process.get().filter(|_| !has_ended) {
                let exit = process.exit();
                self.send_output(process)?;
                if let Some(exit) = exit {
                    has_ended = true;
                    self.sender.send(&Message::Ended(exit))?;
                }
            }
            if last_sign.elapsed() >= ALIVE_EVERY {
                last_sign = Instant::now();
                self.sender.send(&Message::Alive)?;
            }
            std::thread::sleep(LOOK_EVERY);
        }
    }

    fn send_output(&self, process: &Process) -> io::Result<()> {
        let mut sent = lock(&self.output);
        for (index, path) in [process.keeper.stdout(), process.keeper.stderr()].iter().enumerate() {
            let Ok(mut file) = File::open(path) else { continue };
            let new = file.metadata()?.len().saturating_sub(sent[index]);
            file.seek(SeekFrom::Start(sent[index]))?;
            sent[index] += self.sender.send_all(&Message::Output(index), &mut file.take(new))?;
        }
        Ok(())
    }
}

fn apply(incoming: Incoming, watched: &mut [Watched], if_unchanged: bool) -> Result<()> {
    let mut changed = Vec::new();
    for path in incoming.paths().into_iter().filter(|_| if_unchanged) {
        let Some(place) = watched.iter_mut().find(|place| place.holds(&path)) else { continue };
        if place.has_changed(&path) {
            changed.push(path.display().to_string());
        }
        // Whatever happens next, the next copy makes home's file like this one.
        place.forget(path);
    }
    if !changed.is_empty() {
        return Err(
            Error::conflict(format!("{} changed meanwhile", text::list(changed, 10))).hint("Try again.")
        );
    }
    let failure = incoming.apply().into_iter().next();
    failure.map_or(Ok(()), |(path, error)| Err(error).context(format_args!("write {}", path.display())))
}

fn begin(
    supervisor: &Arc<Supervisor>,
    keeper: &Keeper,
    watched: &mut Vec<Watched>,
    start: Start,
) -> Result<()> {
    if supervisor.process.get().is_some() {
        return Ok(());
    }
    let env = environment::of_process(start.env, &start.state).context("prepare the environment")?;
    start.repositories.iter().for_each(|checkout| super::delivery::refresh_index(checkout));
    let returning = start.places.into_iter().filter(|place| place.returns != Returns::Nothing);
    let places: io::Result<_> = returning.map(|place| Watched::new(place, supervisor.is_leftover)).collect();
    *watched = places.context("look at the files")?;
    std::thread::sleep(CLOCK_STEP);
    if start.has_tools {
        brain_support::files::remove(Path::new(REMOTE_SOCKET))?;
        let listener = UnixListener::bind(REMOTE_SOCKET).context("listen for Brain's tools")?;
        let supervisor = supervisor.clone();
        std::thread::spawn(move || {
            for (id, connection) in (0..).zip(listener.incoming().flatten()) {
                let supervisor = supervisor.clone();
                std::thread::spawn(move || relay(&supervisor, id, connection));
            }
        });
    }
    let _runtime = supervisor.runtime.enter();
    keeper.launch(&start.program, &env)?;
    supervisor.process.get_or_init(|| Process { keeper: keeper.clone(), linger: start.linger.0 });
    Ok(())
}

fn relay(supervisor: &Supervisor, id: u64, connection: UnixStream) -> io::Result<()> {
    let began = Instant::now();
    let session = loop {
        let current = lock(&supervisor.session).clone();
        match current {
            Some(session) => break session,
            None if began.elapsed() > TOOL_PATIENCE => return Ok(()),
            None => std::thread::sleep(LOOK_EVERY),
        }
    };
    connection.set_write_timeout(Some(TOOL_PATIENCE))?;
    lock(&session.tools).insert(id, connection.try_clone()?);
    // The daemon holds an agent to its budget by what it has printed when it calls.
    let send_output = || drop(supervisor.process.get().map(|process| session.send_output(process)));
    session.sender.relay(id, &connection, send_output);
    lock(&session.tools).remove(&id);
    Ok(())
}
