//! On the host: finds what the process has changed in one place, and sends it.

use super::{digest, kind_of, send, walk};
use crate::plan::{Place, Returns};
use crate::protocol::{Entry, Kind, Name, Sender};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::{File, Metadata, Permissions};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, UNIX_EPOCH};

/// A file or folder that git ignores stays on the host once more of it than this has changed.
const MAX_IGNORED_BYTES: u64 = 64 << 20;
/// File times come from a coarse clock, so a file this new could change again and look the same.
pub const CLOCK_STEP: Duration = Duration::from_millis(20);
/// What package managers keep in a home folder.
#[rustfmt::skip]
const HOME_CACHES: [&str; 12] = [
    ".cache", ".npm", ".yarn", ".bun", ".cargo", ".rustup", ".m2", ".gradle", "go", ".local/lib",
    ".local/share/pnpm", ".local/share/uv",
];

/// Given a checkout and a path in it: whether that is installed packages or a tool's cache.
pub type IsLeftover = fn(&Path, &Path) -> bool;

#[derive(Clone, Copy, PartialEq)]
enum Stamp {
    Folder,
    Other {
        inode: u64,
        size: u64,
        changed: Duration,
    },
    /// Home may have anything at this path, so it is sent again.
    Unknown,
}

impl Stamp {
    fn of(found: &Metadata) -> Stamp {
        if found.is_dir() {
            return Stamp::Folder;
        }
        let changed = Duration::new(found.ctime().unsigned_abs(), found.ctime_nsec() as u32);
        Stamp::Other { inode: found.ino(), size: found.len(), changed }
    }
}

pub struct Watched {
    place: Place,
    is_leftover: IsLeftover,
    /// When the process began, since 1970.
    began: Duration,
    /// What home has.
    known: BTreeMap<PathBuf, Stamp>,
    /// The paths of the latest copy.
    unconfirmed: Vec<PathBuf>,
    /// The length and digest that home has of each transcript, so that only its new lines are sent.
    logs: HashMap<PathBuf, (u64, String)>,
    /// Left as home has them.
    skipped: HashSet<PathBuf>,
    /// Those that are skipped only for their size, or cannot be read.
    left_out: HashMap<PathBuf, String>,
    /// For [`Returns::Results`].
    tracked: HashSet<PathBuf>,
}

impl Watched {
    /// Call it while the place is as home has it.
    pub fn new(place: Place, is_leftover: IsLeftover) -> io::Result<Watched> {
        let (mut skipped, mut tracked) = (HashSet::new(), HashSet::new());
        match &place.returns {
            Returns::Conversation { except } => {
                skipped.extend(HOME_CACHES.iter().map(|name| place.root.join(name)).chain(except.clone()));
            }
            Returns::Results => {
                tracked.extend(list_files(&place.root, &[])?.iter().map(|path| place.root.join(path)));
                tracked.insert(place.root.join(".git/COMMIT_EDITMSG"));
            }
            _ => {}
        }
        let (known, unconfirmed, logs, left_out) = Default::default();
        let began = UNIX_EPOCH.elapsed().unwrap_or_default();
        let mut watched =
            Watched { place, is_leftover, began, known, unconfirmed, logs, skipped, left_out, tracked };
        watched.find_ignored();
        watched.known = watched.scan().into_iter().map(|(path, found)| (path, Stamp::of(&found))).collect();
        Ok(watched)
    }

    pub fn holds(&self, path: &Path) -> bool {
        path.starts_with(&self.place.root)
    }

    /// Whether the process has changed this path since the latest copy.
    pub fn has_changed(&self, path: &Path) -> bool {
        let now = path.symlink_metadata().ok().map(|found| Stamp::of(&found));
        now != self.known.get(path).copied()
    }

    /// Has the next copy send this path as it then is, or its removal.
    pub fn forget(&mut self, path: PathBuf) {
        self.logs.remove(&path);
        self.known.insert(path, Stamp::Unknown);
    }

    /// Makes readable whatever the process closed to its own user. Call it only once that has ended.
    pub fn open_up(&self) {
        walk(&self.place.root, &mut |path, found| {
            let needed = if found.is_dir() { 0o500 } else { 0o400 };
            if !found.is_symlink() && found.mode() & needed != needed {
                let _ = std::fs::set_permissions(path, Permissions::from_mode(found.mode() | needed));
            }
            !self.skipped.contains(path)
        });
    }

    /// Returns the paths that had to be left out, each with the cause.
    pub fn send_changes(&mut self, sender: &Sender, has_previous: bool) -> io::Result<Vec<String>> {
        for path in std::mem::take(&mut self.unconfirmed).into_iter().filter(|_| !has_previous) {
            self.forget(path);
        }
        let mut now = self.scan();
        let is_new = |(path, found): (&PathBuf, &Metadata)| self.known.get(path) != Some(&Stamp::of(found));
        if now.iter().any(is_new) {
            if self.find_ignored() {
                now = self.scan();
            }
            // Files are read after this, so any change that the copy misses gives another stamp.
            std::thread::sleep(CLOCK_STEP);
        }
        let is_gone = |path: &&PathBuf| {
            // What is in a folder that cannot be read is only out of sight.
            let is_closed =
                |part: &Path| now.get(part).is_some_and(|it| it.is_dir() && it.mode() & 0o500 != 0o500);
            !now.contains_key(*path)
                && !path.ancestors().any(|part| self.skipped.contains(part) || is_closed(part))
        };
        for path in self.known.keys().filter(is_gone).cloned().collect::<Vec<_>>() {
            self.known.remove(&path);
            self.logs.remove(&path);
            self.unconfirmed.push(path.clone());
            // Home keeps the place itself.
            if path != self.place.root {
                send(sender, Entry { path: Name::of(&path), kind: Kind::Removed }, || File::open(&path))??;
            }
        }
        for (path, found) in now {
            if self.known.get(&path) != Some(&Stamp::of(&found)) {
                self.send_one(sender, path, &found)?;
            }
        }
        let describe = |(path, why): (&PathBuf, &String)| {
            format!("{} ({why})", path.strip_prefix(&self.place.root).unwrap_or(path).display())
        };
        Ok(self.left_out.iter().map(describe).collect())
    }

    fn send_one(&mut self, sender: &Sender, path: PathBuf, found: &Metadata) -> io::Result<()> {
        let Some(mut kind) = kind_of(&path, found) else { return Ok(()) };
        self.unconfirmed.push(path.clone());
        let start = |length: u64| File::open(&path).and_then(|file| digest(file.take(length))).ok();
        let is_log = matches!(self.place.returns, Returns::Conversation { .. })
            && path.extension().is_some_and(|ending| ending == "jsonl");
        let (mut log, earlier) = (None, self.logs.remove(&path));
        if is_log && let Kind::File { from, .. } = &mut kind {
            log = start(found.len()).map(|digest| (found.len(), digest));
            *from = earlier.filter(|(length, old)| start(*length).as_ref() == Some(old)).map_or(0, |it| it.0);
        }
        match send(sender, Entry { path: Name::of(&path), kind }, || File::open(&path))? {
            Ok(()) => {
                self.left_out.remove(&path);
                self.logs.extend(log.map(|log| (path.clone(), log)));
                self.known.insert(path, Stamp::of(found));
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => drop(self.left_out.insert(path, error.to_string())),
        }
        Ok(())
    }

    /// All that would come home if it changed.
    fn scan(&self) -> BTreeMap<PathBuf, Metadata> {
        let (root, mut all) = (&self.place.root, BTreeMap::new());
        walk(root, &mut |path, found| {
            let has_ending = |wanted: &str| path.extension().is_some_and(|ending| ending == wanted);
            let inside = path.strip_prefix(root).unwrap_or(path);
            let is_wanted = match self.place.returns {
                _ if path == root => found.is_file(),
                _ if self.skipped.contains(path) => return false,
                // A lock of git's would outlive the command that held it.
                _ if has_ending("lock") && inside.starts_with(".git") => false,
                Returns::Results => self.tracked.contains(path) || (found.is_file() && has_ending("xml")),
                Returns::Conversation { .. } if found.is_dir() && (self.is_leftover)(root, inside) => {
                    return false;
                }
                Returns::Conversation { .. } => !found.is_symlink(),
                _ => true,
            };
            if is_wanted && (found.is_dir() || found.is_file() || found.is_symlink()) {
                all.insert(path.to_owned(), found.clone());
            }
            true
        });
        all
    }

    /// Decides anew which of the paths that git ignores are skipped, and says whether that has changed.
    fn find_ignored(&mut self) -> bool {
        let root = &self.place.root;
        let arguments = ["--others", "--ignored", "--exclude-standard", "--directory"];
        // If the process has broken its repository, the earlier answer stands.
        let Some(ignored) =
            (self.place.returns == Returns::Work).then(|| list_files(root, &arguments).ok()).flatten()
        else {
            return false;
        };
        let mut skipped = HashSet::new();
        for path in ignored {
            let place = root.join(&path);
            if self.skipped.contains(&place) || (self.is_leftover)(root, &path) {
                skipped.insert(place);
            } else if has_changed_too_much(&place, self.began) {
                self.left_out.insert(
                    place.clone(),
                    format!("ignored by git, and over {} MiB", MAX_IGNORED_BYTES >> 20),
                );
                skipped.insert(place);
            }
        }
        self.left_out.retain(|path, _| path.symlink_metadata().is_ok());
        std::mem::replace(&mut self.skipped, skipped) != self.skipped
    }
}

fn has_changed_too_much(path: &Path, since: Duration) -> bool {
    let mut bytes = 0;
    walk(path, &mut |_, found| {
        if let Stamp::Other { size, changed, .. } = Stamp::of(found)
            && changed > since
        {
            bytes += size;
        }
        bytes <= MAX_IGNORED_BYTES
    });
    bytes > MAX_IGNORED_BYTES
}

pub fn git(checkout: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(checkout).args(["-c", "core.fsmonitor=false", "-c", "safe.directory=*"]);
    git.env("GIT_DIR", checkout.join(".git")).env("GIT_WORK_TREE", checkout).env("GIT_LFS_SKIP_SMUDGE", "1");
    git.stdin(Stdio::null()).stderr(Stdio::null());
    git
}

fn list_files(checkout: &Path, arguments: &[&str]) -> io::Result<Vec<PathBuf>> {
    let output = git(checkout).args(["ls-files", "-z"]).args(arguments).output()?;
    if !output.status.success() {
        return Err(io::Error::other(format!("`git ls-files` failed with {}", output.status)));
    }
    let names = output.stdout.split(|byte| *byte == 0).filter(|name| !name.is_empty());
    Ok(names.map(|name| Path::new(OsStr::from_bytes(name)).components().collect()).collect())
}
