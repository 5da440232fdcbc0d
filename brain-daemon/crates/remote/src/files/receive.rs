//! Takes in one copy. It is gathered in a scratch folder and applied only when it is whole, so a
//! stream that breaks leaves the files as the copy before had them.

use crate::plan::{Place, Returns};
use crate::protocol::{Entry, Kind, Name};
use brain_support::files::{self, is_real_folder};
use std::fs::{self, File, Permissions};
use std::io::{self, Seek, SeekFrom, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

pub const MAX_BYTES: u64 = 8 << 30;
const MAX_ENTRIES: usize = 1_000_000;
const MAX_PATH_BYTES: usize = 4096;
/// Of all the paths in one copy, which are held in memory.
const MAX_NAME_BYTES: usize = 256 << 20;

pub struct Incoming {
    scratch: PathBuf,
    /// `None` accepts any path, from a sender that is trusted.
    places: Option<Vec<Place>>,
    /// Each with the folder above it that is known to be safe.
    entries: Vec<(Entry, PathBuf)>,
    /// A checkout on the host, and the folder that takes its files.
    diversion: Option<(PathBuf, PathBuf)>,
    /// Takes the data of the latest entry.
    file: Option<Box<dyn Write>>,
    name_bytes: usize,
    pub bytes: u64,
}

/// The sender has broken the rules, so asking again is of no use.
fn refusal(why: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, why)
}

impl Incoming {
    /// `scratch` must be on the same disk as the places.
    pub fn new(scratch: PathBuf, places: Option<Vec<Place>>) -> Incoming {
        Incoming {
            scratch,
            places,
            entries: Vec::new(),
            diversion: None,
            file: None,
            name_bytes: 0,
            bytes: 0,
        }
    }

    /// Takes only the files of `checkout`, without git's own, and puts them in `folder`.
    pub fn diverted(scratch: PathBuf, checkout: &Path, folder: &Path) -> Incoming {
        let place = Place { root: folder.to_owned(), returns: Returns::Work };
        let mut incoming = Incoming::new(scratch, Some(vec![place]));
        incoming.diversion = Some((checkout.to_owned(), folder.to_owned()));
        incoming
    }

    pub fn add(&mut self, mut entry: Entry) -> io::Result<()> {
        if let Some((checkout, folder)) = &self.diversion {
            let path = entry.path.to_path();
            let is_wanted = |inside: &&Path| inside.iter().all(|part| part != ".git");
            let Some(inside) = path.strip_prefix(checkout).ok().filter(is_wanted) else {
                self.file = Some(Box::new(io::sink()));
                return Ok(());
            };
            entry.path = Name::of(&folder.join(inside));
        }
        let path = entry.path.to_path();
        let link = if let Kind::Link(target) = &entry.kind { target.to_path() } else { PathBuf::new() };
        let longest = path.as_os_str().len().max(link.as_os_str().len());
        self.name_bytes += longest;
        if self.entries.len() >= MAX_ENTRIES || self.name_bytes > MAX_NAME_BYTES || longest > MAX_PATH_BYTES {
            return Err(refusal(format!("over {MAX_ENTRIES} files at once, or names that are too long")));
        }
        let root = match &self.places {
            Some(places) => safe_folder(places, &path, &entry.kind)
                .ok_or_else(|| refusal(format!("a file that it may not write, {path:?}")))?,
            None => PathBuf::from("/"),
        };
        self.file = None;
        if matches!(entry.kind, Kind::File { .. }) {
            fs::create_dir_all(&self.scratch)?;
            self.file = Some(Box::new(File::create(self.staged(self.entries.len()))?));
        }
        self.entries.push((entry, root));
        Ok(())
    }

    pub fn add_data(&mut self, data: &[u8]) -> io::Result<()> {
        self.bytes += data.len() as u64;
        if self.places.is_some() && self.bytes > MAX_BYTES {
            return Err(refusal(format!("over {} GiB of files at once", MAX_BYTES >> 30)));
        }
        self.file.as_mut().ok_or_else(|| refusal("data for no file".into()))?.write_all(data)
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        self.entries.iter().map(|(entry, _)| entry.path.to_path()).collect()
    }

    pub fn removed(&self) -> impl Iterator<Item = PathBuf> {
        self.entries
            .iter()
            .filter(|(entry, _)| entry.kind == Kind::Removed)
            .map(|(entry, _)| entry.path.to_path())
    }

    /// Applies every entry that it can, and returns those that it could not.
    pub fn apply(self) -> Vec<(PathBuf, io::Error)> {
        let failure = |(index, (entry, root)): (usize, &(Entry, PathBuf))| {
            put(entry, root, &self.staged(index)).err().map(|error| (entry.path.to_path(), error))
        };
        self.entries.iter().enumerate().filter_map(failure).collect()
    }

    fn staged(&self, index: usize) -> PathBuf {
        self.scratch.join(index.to_string())
    }
}

impl Drop for Incoming {
    fn drop(&mut self) {
        let _ = files::remove(&self.scratch);
    }
}

/// The folder from which no link may be followed on the way to `path`. `None` if the entry is not allowed.
fn safe_folder(places: &[Place], path: &Path, kind: &Kind) -> Option<PathBuf> {
    let place = places.iter().find(|place| path.starts_with(&place.root))?;
    let is_plain = path.components().all(|part| matches!(part, Component::RootDir | Component::Normal(_)));
    let is_allowed = match (&place.returns, kind) {
        (Returns::Nothing, _) => false,
        // The daemon reads a conversation's files, and does not expect links there.
        (Returns::Conversation { .. }, Kind::Link(_)) => false,
        (_, Kind::File { .. }) if path == place.root => path.symlink_metadata().is_ok_and(|it| it.is_file()),
        _ => path != place.root,
    };
    let folder = if path == place.root { path.parent()? } else { &place.root };
    (is_plain && is_allowed).then(|| folder.to_owned())
}

/// Makes one entry. A file's data is in `staged`, which is used up.
pub fn put(entry: &Entry, root: &Path, staged: &Path) -> io::Result<()> {
    let path = entry.path.to_path();
    let remove = |path: &Path| files::remove(path).map_err(io::Error::other);
    let above: Vec<&Path> = path.ancestors().skip(1).take_while(|folder| *folder != root).collect();
    for folder in above.into_iter().rev() {
        // A trusted sender's path may lead through the links of the system, such as /home.
        if is_real_folder(folder) || (root == Path::new("/") && folder.is_dir()) {
            continue;
        }
        if entry.kind == Kind::Removed {
            return Ok(());
        }
        remove(folder)?;
        fs::create_dir(folder)?;
    }
    match &entry.kind {
        Kind::Removed => remove(&path),
        Kind::Folder if is_real_folder(&path) => Ok(()),
        Kind::Folder => remove(&path).and_then(|()| fs::create_dir(&path)),
        Kind::Link(target) => {
            remove(&path).and_then(|()| std::os::unix::fs::symlink(target.to_path(), &path))
        }
        Kind::File { mode, modified, from: 0 } => {
            if is_real_folder(&path) {
                remove(&path)?;
            }
            set_details(&File::open(staged)?, *mode, *modified)?;
            fs::rename(staged, &path)
        }
        Kind::File { from, .. } => {
            if !path.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() >= *from) {
                return Err(io::Error::other("the start of the file is missing"));
            }
            let mut file = File::options().write(true).open(&path)?;
            file.seek(SeekFrom::Start(*from))?;
            let added = io::copy(&mut File::open(staged)?, &mut file)?;
            file.set_len(from + added)
        }
    }
}

pub fn set_details(file: &File, mode: u32, modified: Duration) -> io::Result<()> {
    // Never set-user-id, and never writable by others.
    file.set_permissions(Permissions::from_mode(mode & 0o755 | 0o600))?;
    // Build tools and Python's bytecode go by the time.
    UNIX_EPOCH.checked_add(modified).map_or(Ok(()), |at| file.set_modified(at))
}
