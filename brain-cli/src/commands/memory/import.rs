//! `brainctl import claude` and `import codex`. Transcripts are read here and sent in small batches,
//! so neither this process nor the daemon holds more than a few megabytes of them.

use super::transcript::Transcript;
use crate::commands::setup::Client as Cli;
use crate::context::Context;
use crate::render::{self, style};
use brain_proto::ops::{ImportTranscript, Turn};
use brain_proto::text::{count, list, strip_control};
use brain_proto::{Context as _, Environment, Error, Result, Timestamp, paths, room};
use serde::Serialize;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

const BATCH_MESSAGES: usize = 100;
const BATCH_BYTES: usize = 512 << 10;
const PROGRESS_EVERY: Duration = Duration::from_secs(2);
/// Every first prompt that Brain writes for an agent that edits has this. Its other agents always
/// work in its own folders.
const BRAINS_PROMPT: &str = "`, a coding agent run by Brain.";

#[derive(clap::Subcommand)]
pub enum Import {
    /// Read Claude Code's past conversations into the memory of their projects. Safe to repeat.
    Claude {
        /// A folder of transcripts, or one of them [default: ~/.claude, or CLAUDE_CONFIG_DIR].
        dir: Option<PathBuf>,
    },
    /// Read Codex's past conversations into the memory of their projects. Safe to repeat.
    Codex {
        /// A folder of transcripts, or one of them [default: ~/.codex, or CODEX_HOME].
        dir: Option<PathBuf>,
    },
}

#[derive(Default, Serialize)]
struct Report {
    transcripts: usize,
    /// How many were stored.
    messages: usize,
    already_present: usize,
    /// How many were stored in each room.
    rooms: BTreeMap<String, usize>,
    /// The transcripts that began in each folder that no longer exists.
    missing_folders: BTreeMap<String, Vec<String>>,
    /// The transcripts of subagents and of Brain's own agents, which are left out.
    agents_transcripts: usize,
    damaged_lines: usize,
    /// What could not be read, and why.
    skipped: Vec<String>,
}

struct Source {
    created: SystemTime,
    modified: SystemTime,
    path: PathBuf,
    bytes: u64,
}

impl Import {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (cli, dir, subfolders): (_, _, &[&str]) = match self {
            Import::Claude { dir } => (Cli::Claude, dir, &["projects"]),
            Import::Codex { dir } => (Cli::Codex, dir, &["sessions", "archived_sessions"]),
        };
        let root = dir.map_or_else(|| cli.folder(&Environment::of_this_process()), Ok)?;
        let mut report = Report::default();
        let sources = sources(&root, subfolders, &mut report.skipped)?;
        let total = sources.iter().map(|source| source.bytes).sum();
        render::note(&format!("Reading {} ({})", count(sources.len(), "transcript"), megabytes(total)));
        let mut importer = Importer { context, report, total, done: 0, shown: Instant::now() };
        for source in &sources {
            match importer.import(source).await {
                Err(Failure::File(error)) => {
                    importer.report.skipped.push(format!("{}: {error}", source.path.display()))
                }
                Err(Failure::Daemon(error)) => return Err(error),
                Ok(()) => {}
            }
            importer.done += source.bytes;
        }
        context.print(&importer.report, describe)
    }
}

/// The transcripts at or under `root`, oldest first, so that a conversation comes before its forks.
fn sources(root: &Path, subfolders: &[&str], skipped: &mut Vec<String>) -> Result<Vec<Source>> {
    let hint = "Name the folder that holds the transcripts, which are .jsonl files.";
    if !root.exists() {
        return Err(Error::not_found(format!("{} does not exist", root.display())).hint(hint));
    }
    let mut waiting: Vec<PathBuf> =
        subfolders.iter().map(|name| root.join(name)).filter(|path| path.is_dir()).collect();
    if waiting.is_empty() {
        waiting.push(root.to_owned());
    }
    let mut visited = std::collections::HashSet::new();
    let mut sources = Vec::new();
    while let Some(path) = waiting.pop() {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let mut visit = || -> std::io::Result<()> {
            let found = path.metadata()?;
            if found.is_dir() && visited.insert(path.canonicalize()?) {
                waiting.extend(std::fs::read_dir(&path)?.flatten().map(|entry| entry.path()));
            } else if found.is_file() && name.ends_with(".jsonl") {
                let modified = found.modified()?;
                // A copy of a file is created later than it was modified.
                let created = found.created().map_or(modified, |created| created.min(modified));
                sources.push(Source { created, modified, path: path.clone(), bytes: found.len() });
            } else if name.ends_with(".jsonl.zst") || name.ends_with(".jsonl.gz") {
                return Err(std::io::Error::other("only plain .jsonl files are read; decompress it first"));
            }
            Ok(())
        };
        skipped.extend(visit().err().map(|error| format!("{}: {error}", path.display())));
    }
    if sources.is_empty() && skipped.is_empty() {
        return Err(Error::not_found(format!("{} holds no transcripts", root.display())).hint(hint));
    }
    sources.sort_by(|a, b| (a.created, &a.path).cmp(&(b.created, &b.path)));
    Ok(sources)
}

enum Failure {
    /// The other transcripts can still be imported.
    File(Error),
    Daemon(Error),
}

struct Importer<'a> {
    context: &'a Context,
    report: Report,
    /// The bytes of all the transcripts, and of the finished ones.
    total: u64,
    done: u64,
    shown: Instant,
}

impl Importer<'_> {
    async fn import(&mut self, source: &Source) -> Result<(), Failure> {
        let file = File::open(&source.path).context("open it").map_err(Failure::File)?;
        let mut transcript = Transcript::new(BufReader::new(file));
        let seconds =
            source.modified.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs_f64();
        let mut at = Timestamp(0).plus_seconds(seconds);
        let mut request = ImportTranscript::default();
        let mut bytes = 0;
        loop {
            let turn = transcript.next_turn().context("read it").map_err(Failure::File)?;
            self.show_progress(transcript.bytes_read);
            let is_brains = transcript.cwd.as_ref().is_some_and(|cwd| self.is_brains_folder(cwd))
                || turn.as_ref().is_some_and(|turn| request.after.is_none() && is_brains_prompt(turn));
            if transcript.is_subagent || is_brains {
                self.report.agents_transcripts += 1;
                return Ok(());
            }
            let is_last = turn.is_none();
            if let Some(turn) = turn {
                at = turn.at.unwrap_or(at);
                bytes += turn.content.len();
                request.messages.push(Turn { at: Some(at), ..turn });
            }
            let is_due = is_last || request.messages.len() == BATCH_MESSAGES || bytes >= BATCH_BYTES;
            if is_due && !request.messages.is_empty() {
                let file_name = || source.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
                request.session_id = transcript.session.get_or_insert_with(file_name).clone();
                request.forked_from.clone_from(&transcript.forked_from);
                self.send(transcript.cwd.as_deref(), &mut request).await?;
                bytes = 0;
            }
            if is_last {
                self.report.transcripts += usize::from(request.after.is_some());
                self.report.damaged_lines += transcript.damaged_lines;
                let room = self.room_of(transcript.cwd.as_deref()).filter(|_| request.after.is_some());
                if let Some(room) = room.filter(|room| !Path::new(room).exists()) {
                    self.report
                        .missing_folders
                        .entry(room)
                        .or_default()
                        .push(source.path.display().to_string());
                }
                return Ok(());
            }
        }
    }

    fn is_brains_folder(&self, cwd: &str) -> bool {
        let cwd = Path::new(cwd);
        cwd.is_absolute() && paths::resolve(cwd).starts_with(&self.context.paths.home)
    }

    /// A transcript goes to the project that it began in. With `--room`, or if it names no folder, it
    /// goes to this command's room.
    fn room_of(&self, cwd: Option<&str>) -> Option<String> {
        let folder = cwd.map(Path::new).filter(|cwd| cwd.is_absolute() && !self.context.names_room)?;
        Some(room::locate(folder).room.to_string_lossy().into_owned())
    }

    async fn send(&mut self, cwd: Option<&str>, request: &mut ImportTranscript) -> Result<(), Failure> {
        let client = self.room_of(cwd).map(|room| self.context.client.in_room(&room));
        let reply = client.as_ref().unwrap_or(&self.context.client).call(request).await.map_err(|error| {
            let is_about_file =
                matches!(error.code, brain_proto::Code::Invalid | brain_proto::Code::TooLarge);
            if is_about_file { Failure::File(error) } else { Failure::Daemon(error) }
        })?;
        request.messages.clear();
        request.after = Some(reply.position);
        self.report.messages += reply.stored;
        self.report.already_present += reply.already_present;
        *self.report.rooms.entry(reply.room).or_default() += reply.stored;
        Ok(())
    }

    fn show_progress(&mut self, in_file: u64) {
        if self.shown.elapsed() >= PROGRESS_EVERY {
            self.shown = Instant::now();
            let (done, stored) = (megabytes(self.done + in_file), count(self.report.messages, "message"));
            render::note(&style::faint(&format!("{done} of {}, {stored} stored", megabytes(self.total))));
        }
    }
}

fn is_brains_prompt(turn: &Turn) -> bool {
    let first_line = turn.content.lines().next().unwrap_or_default();
    turn.role == "user" && first_line.starts_with("You are `") && first_line.contains(BRAINS_PROMPT)
}

fn megabytes(bytes: u64) -> String {
    format!("{:.1} MB", bytes as f64 / 1e6)
}

fn describe(report: &Report) -> String {
    let mut lines = vec![format!(
        "imported {} from {}; {} were there already",
        count(report.messages, "message"),
        count(report.transcripts, "transcript"),
        report.already_present
    )];
    let rooms = report.rooms.iter().filter(|(_, stored)| **stored > 0);
    lines.extend(rooms.map(|(room, stored)| format!("{stored:>8}  {}", strip_control(room))));
    let gone = list(report.missing_folders.keys().map(|room| strip_control(room)), 5);
    if !gone.is_empty() {
        lines.push(style::warning(&format!(
            "no project recalls those of folders that no longer exist: {gone}. --json lists their transcripts; to give one to a project, import that file alone with --room PROJECT"
        )));
    }
    if report.agents_transcripts > 0 {
        lines.push(format!(
            "left out {} of subagents and of Brain's runs",
            count(report.agents_transcripts, "transcript")
        ));
    }
    if report.damaged_lines > 0 {
        lines.push(style::warning(&format!(
            "skipped {}",
            count(report.damaged_lines, "damaged or oversized line")
        )));
    }
    lines.extend(report.skipped.iter().map(|line| style::warning(&strip_control(line))));
    lines.join("\n")
}
