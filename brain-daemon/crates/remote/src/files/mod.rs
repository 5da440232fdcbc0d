//! Copying files over the stream, in either direction. Links are copied as links, and never followed.

pub mod changes;
pub mod receive;
#[cfg(test)]
mod tests;

use crate::protocol::{Entry, Kind, Message, Name, Sender};
use rustix::fs::{CWD, Mode, OFlags, openat};
use sha2::{Digest, Sha256};
use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path};
use std::time::UNIX_EPOCH;

/// Visits `root` and all that is under it, parents first. A folder is entered if `visit` says so.
pub fn walk(root: &Path, visit: &mut dyn FnMut(&Path, &Metadata) -> bool) {
    let mut pending = vec![root.to_owned()];
    while let Some(path) = pending.pop() {
        if path.symlink_metadata().is_ok_and(|found| visit(&path, &found) && found.is_dir()) {
            pending.extend(fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path()));
        }
    }
}

/// `None` for a socket, a pipe or a device.
pub fn kind_of(path: &Path, found: &Metadata) -> Option<Kind> {
    if found.is_dir() {
        Some(Kind::Folder)
    } else if found.is_file() {
        let modified = found.modified().ok().and_then(|at| at.duration_since(UNIX_EPOCH).ok());
        Some(Kind::File { mode: found.mode(), modified: modified.unwrap_or_default(), from: 0 })
    } else {
        fs::read_link(path).ok().map(|target| Kind::Link(Name::of(&target)))
    }
}

/// Opens the plain file `path`, following no link from `root` down. Whatever was seen there a moment
/// ago, a copy from a host may since have put a link in its place, or in that of a folder above it.
pub fn open_beneath(root: &Path, path: &Path) -> io::Result<File> {
    // Opening a pipe would otherwise wait for a writer.
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let mut opened = openat(CWD, root, flags, Mode::empty())?;
    for part in path.strip_prefix(root).map_err(io::Error::other)?.components() {
        let Component::Normal(name) = part else { return Err(io::Error::other("it is outside its folder")) };
        opened = openat(&opened, name, flags, Mode::empty())?;
    }
    let file = File::from(opened);
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is no longer a file")) }
}

pub fn digest(mut source: impl Read) -> io::Result<String> {
    let mut hasher = Sha256::new();
    io::copy(&mut source, &mut hasher)?;
    Ok(format!("{:x}", hasher.finalize()))
}

/// Sends an entry, and for a file the data that `open` gives. The inner error is that of a file that
/// cannot be opened, of which nothing has been sent.
pub fn send(
    sender: &Sender,
    entry: Entry,
    open: impl FnOnce() -> io::Result<File>,
) -> io::Result<io::Result<()>> {
    let Kind::File { from, .. } = entry.kind else { return sender.send(&Message::Entry(entry)).map(Ok) };
    let mut file = match open() {
        Ok(file) => file,
        Err(error) => return Ok(Err(error)),
    };
    // A file that keeps growing must not keep the copy from ending.
    let length = file.metadata()?.len().saturating_sub(from);
    file.seek(SeekFrom::Start(from))?;
    sender.send(&Message::Entry(entry))?;
    sender.send_all(&Message::Data, &mut file.take(length)).map(|_| Ok(()))
}
