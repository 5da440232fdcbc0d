//! Works out which of the offered files the host lacks. It takes the rest from git's objects and from
//! the shared cache. Any process may have written to that cache, so a file counts only by its digest.

use crate::CACHE;
use crate::files::changes::git;
use crate::files::digest;
use crate::files::receive::{put, set_details};
use crate::protocol::{Kind, Offer};
use brain_support::files::children;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, SystemTime};

/// A cached file that nothing has used for this long is deleted.
const MAX_AGE: Duration = Duration::from_secs(14 * 86_400);

pub struct Delivery {
    pub offers: Vec<Offer>,
    cache: PathBuf,
    /// The offers to put in the cache once they have arrived.
    uncached: Vec<Offer>,
}

impl Default for Delivery {
    fn default() -> Delivery {
        Delivery::with_cache(CACHE.into())
    }
}

impl Delivery {
    pub fn with_cache(cache: PathBuf) -> Delivery {
        Delivery { offers: Vec::new(), cache, uncached: Vec::new() }
    }

    /// Makes all that it can of the offers, and returns the positions of the rest.
    pub fn take_what_is_here(&mut self, repositories: &[PathBuf]) -> io::Result<Vec<usize>> {
        let offers = std::mem::take(&mut self.offers);
        repositories.iter().try_for_each(|checkout| check_out(checkout, &offers))?;
        let mut lacking = Vec::new();
        for (position, offer) in offers.into_iter().enumerate() {
            let Kind::File { mode, modified, .. } = offer.entry.kind else {
                put(&offer.entry, Path::new("/"), Path::new(""))?;
                continue;
            };
            let path = offer.entry.path.to_path();
            let open_if_right = || {
                let file = path.symlink_metadata().ok()?.is_file().then(|| File::open(&path).ok())??;
                (digest(&file).ok()? == offer.digest).then_some(file)
            };
            match open_if_right().or_else(|| self.copy_from_cache(&offer).ok().and_then(|()| open_if_right()))
            {
                Some(file) => set_details(&file, mode, modified)?,
                None => {
                    lacking.push(position);
                    self.uncached.extend(self.cached(&offer).map(|_| offer));
                }
            }
        }
        Ok(lacking)
    }

    fn cached(&self, offer: &Offer) -> Option<PathBuf> {
        let shard = offer.digest.get(..2).filter(|_| offer.may_cache && self.cache.is_dir())?;
        Some(self.cache.join("files").join(shard).join(&offer.digest))
    }

    fn copy_from_cache(&self, offer: &Offer) -> io::Result<()> {
        // Reading a pipe or a device would never end.
        let is_file = |cached: &PathBuf| cached.symlink_metadata().is_ok_and(|found| found.is_file());
        let mut cached = File::open(self.cached(offer).filter(is_file).ok_or(io::ErrorKind::NotFound)?)?;
        let path = offer.entry.path.to_path();
        let _ = fs::remove_file(&path);
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        io::copy(&mut cached, &mut File::create_new(&path)?)?;
        let _ = cached.set_modified(SystemTime::now());
        Ok(())
    }

    /// A cache that is full or read-only only makes the next start slower.
    pub fn fill_cache(&mut self) {
        let mut last_shard = None;
        for offer in std::mem::take(&mut self.uncached) {
            let Some(cached) = self.cached(&offer) else { continue };
            let shard = cached.parent().unwrap_or(&cached).to_owned();
            let store = || {
                fs::create_dir_all(&shard)?;
                let mut staged = tempfile::NamedTempFile::new_in(&shard)?;
                io::copy(&mut File::open(offer.entry.path.to_path())?, &mut staged)?;
                staged.as_file().set_permissions(fs::Permissions::from_mode(0o664))?;
                staged.persist(&cached).map_err(io::Error::from)
            };
            if store().is_err() {
                return;
            }
            last_shard = Some(shard);
        }
        // Digests are random, so over time this reaches every folder of a cache that grows.
        for file in last_shard.iter().flat_map(|shard| children(shard)) {
            let age = file.symlink_metadata().and_then(|found| found.modified()).map(|at| at.elapsed());
            if matches!(age, Ok(Ok(age)) if age > MAX_AGE) {
                let _ = fs::remove_file(file);
            }
        }
    }
}

/// Writes those of the offered files that the checkout's index has. Any that git cannot write, or writes
/// otherwise than home has it, is found by its digest.
fn check_out(checkout: &Path, offers: &[Offer]) -> io::Result<()> {
    let mut names = Vec::new();
    for offer in offers.iter().filter(|offer| matches!(offer.entry.kind, Kind::File { .. })) {
        if let Ok(inside) = offer.entry.path.to_path().strip_prefix(checkout) {
            names.extend(inside.as_os_str().as_bytes().iter().chain(b"\0"));
        }
    }
    let mut command = git(checkout);
    command.args(["checkout-index", "--force", "--quiet", "-z", "--stdin"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?;
    let _ = child.stdin.take().map(|mut input| input.write_all(&names));
    child.wait().map(drop)
}

/// The index has the file times of another machine, so `git diff-index` would find every file changed.
pub fn refresh_index(checkout: &Path) {
    let _ =
        git(checkout).args(["update-index", "-q", "--unmerged", "--refresh"]).stdout(Stdio::null()).status();
}

#[test]
fn a_cached_file_is_used_only_if_it_is_what_was_offered() {
    use crate::protocol::{Entry, Name};
    let scratch = tempfile::tempdir().unwrap();
    let [cache, package, key] = ["cache", "package.js", "key"].map(|name| scratch.path().join(name));
    fs::create_dir(&cache).unwrap();
    let offer = |path: &Path, text: &str, may_cache| Offer {
        entry: Entry { path: Name::of(path), kind: Kind::File { mode: 0o644, modified: MAX_AGE, from: 0 } },
        digest: digest(text.as_bytes()).unwrap(),
        may_cache,
    };
    let mut delivery = Delivery::with_cache(cache);
    let offers = vec![offer(&package, "real", true), offer(&key, "secret", false)];
    let on_a_new_host = |delivery: &mut Delivery| {
        [&package, &key].iter().for_each(|path| drop(fs::remove_file(path)));
        delivery.offers = offers.clone();
        delivery.take_what_is_here(&[]).unwrap()
    };

    assert_eq!(on_a_new_host(&mut delivery), [0, 1]);
    fs::write(&package, "real").unwrap();
    fs::write(&key, "secret").unwrap();
    delivery.fill_cache();
    assert_eq!(on_a_new_host(&mut delivery), [1]);
    assert_eq!(fs::read_to_string(&package).unwrap(), "real");

    fs::write(delivery.cached(&offers[0]).unwrap(), "planted").unwrap();
    assert_eq!(on_a_new_host(&mut delivery), [0, 1]);
}
