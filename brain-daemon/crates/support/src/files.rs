//! Listing, sizing and removing folders, and reading the ends of large files. Atomic writes are in
//! `brain_proto::files`, because the CLI needs them too.

use brain_proto::paths::create_private_dir;
use brain_proto::{Context, Result};
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// A folder's entries, sorted. Empty if the folder cannot be read.
pub fn children(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<PathBuf> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    entries.sort();
    entries
}

/// Whether `path` is a folder, and not a link to one.
pub fn is_real_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

/// Removes a file or a folder, if it is there. Links are not followed.
pub fn remove(path: &Path) -> Result<()> {
    let removed = match path.symlink_metadata() {
        Err(_) => Ok(()),
        Ok(found) if !found.is_dir() => fs::remove_file(path),
        // Some tools make their folders read-only, such as Go's module cache.
        Ok(_) => fs::remove_dir_all(path).or_else(|_| {
            for folder in walk(path).filter(|entry| entry.file_type().is_some_and(|kind| kind.is_dir())) {
                fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o700))?;
            }
            fs::remove_dir_all(path)
        }),
    };
    removed.context(format_args!("remove {}", path.display()))
}

/// Creates the owner-only folder `root/path`. A file or a link that is in the way is renamed, never followed.
pub fn create_folders_within(root: &Path, path: &Path) -> Result<()> {
    create_private_dir(root)?;
    let mut folder = root.to_owned();
    for part in path {
        folder.push(part);
        if folder.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
            fs::rename(&folder, free_name(&folder))
                .context(format_args!("move {} aside", folder.display()))?;
        }
        create_private_dir(&folder)?;
    }
    Ok(())
}

/// `path`, or if that is taken, `path.2` and so on.
pub fn free_name(path: &Path) -> PathBuf {
    let mut free = path.to_owned();
    let mut number = 1;
    while free.symlink_metadata().is_ok() {
        number += 1;
        free = path.with_added_extension(number.to_string());
    }
    free
}

/// Whether `folder` was made by `git worktree add`.
pub fn is_linked_worktree(folder: &Path) -> bool {
    let link = folder.join(".git");
    link.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() < 8192)
        && fs::read_to_string(link).is_ok_and(|text| {
            // Its repository may be gone, so this goes by the path alone.
            Path::new(text.trim_end()).parent().is_some_and(|records| records.ends_with("worktrees"))
        })
}

/// The disk space used under `path`. Counting stops once it exceeds `limit`.
pub fn size_up_to(path: &Path, limit: u64) -> u64 {
    let mut total = 0;
    for entry in walk(path) {
        total += entry.metadata().map_or(0, |file| file.blocks() * 512);
        if total > limit {
            break;
        }
    }
    total
}

/// `path` and everything under it, parents first.
pub fn walk(path: &Path) -> impl Iterator<Item = ignore::DirEntry> + use<> {
    ignore::WalkBuilder::new(path).standard_filters(false).build().flatten()
}

/// Reads from `offset` to the end, keeping only the last `max` bytes. Also returns the end offset.
pub fn read_from(path: &Path, offset: u64, max: u64) -> io::Result<(Vec<u8>, u64)> {
    let mut file = File::open(path)?;
    let start = offset.max(file.metadata()?.len().saturating_sub(max));
    file.seek(SeekFrom::Start(start))?;
    let mut bytes = Vec::new();
    let read = file.take(max).read_to_end(&mut bytes)?;
    Ok((bytes, start + read as u64))
}

/// Like [`tail`], with a first line that says how much was left out, if anything was.
pub fn marked_tail(path: &Path, max: u64) -> String {
    let (bytes, end) = read_from(path, 0, max).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    match end - bytes.len() as u64 {
        0 => text.into_owned(),
        cut => format!("[The first {cut} bytes are left out. Brain keeps the last {max}.]\n{text}"),
    }
}

/// The last `max` bytes of a file as text; empty if there is no such file.
pub fn tail(path: &Path, max: u64) -> String {
    read_from(path, 0, max).map(|(bytes, _)| String::from_utf8_lossy(&bytes).into_owned()).unwrap_or_default()
}
