//! Notices that the files which a memory is about have been removed or rewritten since.
//!
//! When a memory is stored, a sample of each such file's lines is hashed and kept with it. Recall
//! looks for those lines in the file as it is then. This needs no git, and sees uncommitted changes.
//! Work that a worktree holds, and the main checkout does not yet, is looked for in both.

use super::search::words::hash;
use super::store::Stored;
use super::{TOPIC, paths};
use crate::app::App;
use crate::store::{Json, Tx, View};
use brain_proto::Result;
use brain_proto::text::list;
use brain_support::{blocking, files, lock};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

const MAX_FILES: usize = 12;
const MAX_PATHS_TRIED: usize = 50;
/// A larger file is only checked for being there.
const MAX_FILE_BYTES: u64 = 512 << 10;
const SAMPLED_LINES: usize = 16;
/// What is left of a memory's score when all its files are stale.
const LOWEST_DISCOUNT: f32 = 0.5;
const BATCH: u32 = 200;
const MAX_WORKTREES: usize = 64;
/// The cache holds about 8 MB: this many hashes, with each file counted as `FILE_COST` more.
const MAX_CACHED_LINES: usize = 2 << 20;
const FILE_COST: usize = 64;

/// A file's size, and the seconds and nanoseconds of its last change.
type Stamp = (u64, i64, i64);

/// A file as it was when a memory was stored.
#[derive(Serialize, Deserialize)]
struct Subject {
    path: String,
    /// While this stays the same, the file need not be read.
    stamp: Stamp,
    lines: Vec<u32>,
    /// Set if only this worktree had the file in that form.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    worktree: Option<String>,
}

#[derive(PartialEq)]
enum State {
    Intact,
    Rewritten,
    Removed,
}

impl Subject {
    fn state_in(&self, checkout: &Path, cache: &LineCache) -> State {
        let Some(stamp) = stamp(checkout, &self.path) else { return State::Removed };
        if stamp == self.stamp || self.lines.is_empty() {
            return State::Intact;
        }
        let Some(lines) = cache.lines(checkout, &self.path, stamp) else { return State::Intact };
        let kept = self.lines.iter().filter(|line| lines.binary_search(line).is_ok()).count();
        if kept * 2 < self.lines.len() { State::Rewritten } else { State::Intact }
    }
}

/// The hashed lines of the files that were read lately, so that each is read once for each change.
#[derive(Default)]
pub struct LineCache(Mutex<Cached>);

#[derive(Default)]
struct Cached {
    files: HashMap<PathBuf, (Stamp, Arc<[u32]>)>,
    size: usize,
}

impl LineCache {
    /// Sorted. `None` if the file is too large, cannot be read, or is a link out of the checkout.
    fn lines(&self, checkout: &Path, path: &str, stamp: Stamp) -> Option<Arc<[u32]>> {
        let file = checkout.join(path);
        if let Some((_, lines)) = lock(&self.0).files.get(&file).filter(|(known, _)| *known == stamp) {
            return Some(lines.clone());
        }
        if stamp.0 > MAX_FILE_BYTES || !is_inside(checkout, path) {
            return None;
        }
        let lines: Arc<[u32]> = hashed_lines(&std::fs::read(&file).ok()?).into_iter().collect();
        let mut cached = lock(&self.0);
        if cached.size > MAX_CACHED_LINES {
            *cached = Cached::default();
        }
        cached.size += lines.len() + FILE_COST;
        cached.files.insert(file, (stamp, lines.clone()));
        Some(lines)
    }
}

#[derive(Debug)]
pub struct Staleness {
    removed: Vec<String>,
    rewritten: Vec<String>,
    files: usize,
}

impl Staleness {
    pub fn discount(&self) -> f32 {
        1.0 - (1.0 - LOWEST_DISCOUNT) * (self.removed.len() + self.rewritten.len()) as f32 / self.files as f32
    }
}

impl std::fmt::Display for Staleness {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let changes = [(&self.removed, "removed"), (&self.rewritten, "rewritten")];
        let parts = changes.into_iter().filter(|(files, _)| !files.is_empty()).map(|(files, how)| {
            format!("{} {} since been {how}", list(files, 3), if files.len() == 1 { "has" } else { "have" })
        });
        formatter.write_str(&parts.collect::<Vec<_>>().join(", and "))
    }
}

pub fn of(view: &View, stored: &Stored, cache: &LineCache) -> Result<Option<Staleness>> {
    let sql = "SELECT files FROM memory_subjects WHERE seq = ? AND files IS NOT NULL";
    let Some(Json(subjects)) = view.value::<Json<Vec<Subject>>>(sql, [stored.seq])? else { return Ok(None) };
    let root = Path::new(&stored.room);
    // A project that has moved, or is on a disk that is not mounted, says nothing about its files.
    if !root.is_dir() {
        return Ok(None);
    }
    let mut staleness = Staleness { removed: Vec::new(), rewritten: Vec::new(), files: subjects.len() };
    for then in subjects {
        let state = then.state_in(root, cache);
        let in_worktree = then.worktree.as_ref().filter(|_| state != State::Intact);
        match (state, in_worktree.map(|worktree| then.state_in(Path::new(worktree), cache))) {
            (State::Intact, _) | (_, Some(State::Intact)) => {}
            (State::Rewritten, _) | (_, Some(State::Rewritten)) => staleness.rewritten.push(then.path),
            (State::Removed, _) => staleness.removed.push(then.path),
        }
    }
    Ok((staleness.discount() < 1.0).then_some(staleness))
}

/// `None` unless it is a plain file.
fn stamp(checkout: &Path, path: &str) -> Option<Stamp> {
    let found = checkout.join(path).metadata().ok().filter(|found| found.is_file())?;
    Some((found.len(), found.mtime(), found.mtime_nsec()))
}

fn is_inside(checkout: &Path, path: &str) -> bool {
    checkout.join(path).canonicalize().is_ok_and(|file| file.starts_with(checkout))
}

/// Spacing is ignored, since formatting is not rewriting.
fn hashed_lines(content: &[u8]) -> BTreeSet<u32> {
    let text = String::from_utf8_lossy(content);
    let telling = text.lines().filter(|line| line.contains(char::is_alphanumeric));
    telling.map(|line| hash(&[&line.split_whitespace().collect::<String>()]) as u32).collect()
}

/// The project's linked worktrees, from git's pointer files. A bare repository has no `.git`.
fn worktrees(root: &Path) -> Vec<PathBuf> {
    let records =
        [".git/worktrees", "worktrees"].into_iter().flat_map(|folder| files::children(&root.join(folder)));
    let worktree = |record: PathBuf| {
        let pointer = std::fs::read_to_string(record.join("gitdir")).ok()?;
        record.join(pointer.trim_end()).parent()?.canonicalize().ok()
    };
    records.filter_map(worktree).take(MAX_WORKTREES).collect()
}

fn subjects(stored: &Stored, worktrees: &[PathBuf], cache: &LineCache) -> Vec<Subject> {
    let root = Path::new(&stored.room);
    let edited = &stored.touched.files;
    let named = paths::words(&stored.content).filter(|word| paths::is_path(word)).take(10 * MAX_PATHS_TRIED);
    let mut seen = BTreeSet::new();
    let all =
        edited.iter().cloned().chain(named.filter_map(|word| paths::in_any_checkout(&stored.room, word)));
    let subject = |path: String| {
        let was_edited = edited.contains(&path);
        // An edit was made in whichever checkout has the newest copy.
        let others = if was_edited || stamp(root, &path).is_none() { worktrees } else { &[] };
        let copies = others.iter().map(PathBuf::as_path).chain([root]);
        let copies = copies.filter_map(|checkout| Some((checkout, stamp(checkout, &path)?)));
        let newest = copies.max_by_key(|(_, stamp)| (stamp.1, stamp.2));
        let Some((checkout, stamp)) = newest.filter(|(checkout, _)| is_inside(checkout, &path)) else {
            // A word may only look like a path, but a file that was edited did exist.
            return was_edited.then(|| Subject { path, stamp: (0, 0, 0), lines: Vec::new(), worktree: None });
        };
        let lines = cache.lines(checkout, &path, stamp).unwrap_or_default();
        let lines = lines.iter().copied().take(SAMPLED_LINES).collect();
        let subject = Subject { path, stamp, lines, worktree: None };
        let is_only_there = subject.state_in(root, cache) != State::Intact;
        Some(Subject { worktree: is_only_there.then(|| checkout.to_string_lossy().into_owned()), ..subject })
    };
    all.filter(|path| seen.insert(path.clone()))
        .take(MAX_PATHS_TRIED)
        .filter_map(subject)
        .take(MAX_FILES)
        .collect()
}

pub fn may_name_files(content: &str) -> bool {
    content.contains(['.', '/']) && paths::words(content).any(paths::is_path)
}

/// Queues a new memory to have its files looked at, if it may be about any.
pub fn enqueue(tx: &mut Tx, seq: i64, content: &str, edited: &[String]) -> Result<()> {
    if !edited.is_empty() || may_name_files(content) {
        tx.execute("INSERT INTO memory_subjects VALUES (?, NULL)", [seq])?;
    }
    Ok(())
}

/// Looks at the files of the newest queued memories, of one room or of any. Returns whether there
/// were any.
async fn look(app: &App, room: Option<String>) -> Result<bool> {
    let waiting = app.store.read(move |view| {
        let sql = "SELECT seq FROM memory_subjects WHERE files IS NULL
                   AND (?1 IS NULL OR seq >> 32 = (SELECT id FROM memory_spaces WHERE room = ?1))
                   ORDER BY seq DESC LIMIT ?2";
        let seqs: Vec<i64> = view.column(sql, (room, BATCH))?;
        seqs.into_iter().map(|seq| Ok((seq, Stored::at(view, seq)?))).collect::<Result<Vec<_>>>()
    });
    let waiting = waiting.await?;
    if waiting.is_empty() {
        return Ok(false);
    }
    let cache = app.memory_lines.clone();
    let mut known: HashMap<String, Vec<PathBuf>> = HashMap::new();
    let with_subjects = move |(seq, stored): (i64, Option<Stored>)| {
        let in_project =
            stored.filter(|stored| stored.room.starts_with('/') && Path::new(&stored.room).is_dir());
        let Some(stored) = in_project else { return (seq, Vec::new()) };
        let worktrees =
            known.entry(stored.room.clone()).or_insert_with(|| worktrees(Path::new(&stored.room)));
        (seq, subjects(&stored, worktrees, &cache))
    };
    let seen = blocking(move || Ok(waiting.into_iter().map(with_subjects).collect::<Vec<_>>())).await?;
    let save = move |tx: &mut Tx| {
        for (seq, subjects) in seen {
            if subjects.is_empty() {
                tx.execute("DELETE FROM memory_subjects WHERE seq = ? AND files IS NULL", [seq])?;
            } else {
                let sql = "UPDATE memory_subjects SET files = ? WHERE seq = ? AND files IS NULL";
                tx.execute(sql, (Json(subjects), seq))?;
            }
        }
        Ok(true)
    };
    app.store.write(save).await
}

/// Looks at a room's queued memories now, since the caller may change their files next. The memories
/// are stored by then, so a failure is left to [`look_loop`].
pub async fn look_before_reply(app: &App, room: Option<String>) {
    if room.is_some() {
        let _ = look(app, room).await;
    }
}

pub async fn look_loop(app: Arc<App>) {
    let mut changes = app.store.subscribe(TOPIC);
    loop {
        if !app.memory_problems.note("", "project files", look(&app, None).await).unwrap_or(false) {
            changes.changed().await;
        }
    }
}

#[test]
fn a_file_is_read_once_for_each_change() {
    let folder = tempfile::tempdir().unwrap();
    let (root, cache) = (folder.path().canonicalize().unwrap(), LineCache::default());
    let lines_after = |text: &str| {
        std::fs::write(root.join("a"), text).unwrap();
        (stamp(&root, "a").unwrap(), cache.lines(&root, "a", stamp(&root, "a").unwrap()).unwrap().len())
    };
    assert_eq!(lines_after("one\n").1, 1);
    let (stamp, count) = lines_after("one\ntwo\n");
    std::fs::remove_file(root.join("a")).unwrap();
    assert_eq!([count, cache.lines(&root, "a", stamp).unwrap().len()], [2, 2]);
}
