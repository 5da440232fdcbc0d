//! Lists the files that a process needs, each with its digest, so that the host can say which it lacks.

use crate::files::{digest, kind_of, open_beneath, walk};
use crate::plan::Plan;
use crate::protocol::{Entry, Kind, Name, Offer};
use brain_proto::{Context, Result};
use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

/// Each offer with the file that it is of.
pub type Parcels = Vec<(Offer, PathBuf)>;

/// First git's own files, from which the host can write much of the second list.
pub fn list(plan: &Plan) -> Result<[Parcels; 2]> {
    let mut found: Vec<(PathBuf, PathBuf, Metadata)> = Vec::new();
    for place in &plan.places {
        walk(&place.root, &mut |path, details| {
            let is_sent = !plan.omitted.iter().any(|omitted| omitted == path);
            found.extend(is_sent.then(|| (path.to_owned(), path.to_owned(), details.clone())));
            is_sent
        });
    }
    for (here, there) in &plan.moved {
        let details = here.metadata().context(format_args!("read {}", here.display()))?;
        found.push((here.clone(), there.clone(), details));
    }
    let mut lists = [Vec::new(), Vec::new()];
    for (here, there, details) in found {
        let Some(kind) = kind_of(&here, &details) else { continue };
        let digest = match kind {
            Kind::File { .. } => open(plan, &here).and_then(digest),
            _ => Ok(String::new()),
        };
        let digest = digest.context(format_args!("read {}", here.display()))?;
        let is_gits = here != there || plan.repositories.iter().any(|it| there.starts_with(it.join(".git")));
        let offer = Offer {
            may_cache: may_cache(plan, &there),
            entry: Entry { path: Name::of(&there), kind },
            digest,
        };
        lists[usize::from(!is_gits)].push((offer, here));
    }
    Ok(lists)
}

/// The only way in which a file is opened for a host.
pub fn open(plan: &Plan, path: &Path) -> io::Result<File> {
    let roots = plan.places.iter().map(|place| &place.root).filter(|root| path.starts_with(root));
    match roots.min_by_key(|root| root.as_os_str().len()) {
        Some(outermost) => open_beneath(outermost, path),
        // No host can write outside the places.
        None if plan.moved.iter().any(|(here, _)| here == path) => File::open(path),
        None => Err(io::Error::other("it is not among the files to send")),
    }
}

/// The folders above a place do not count, since they are the user's to name.
fn may_cache(plan: &Plan, path: &Path) -> bool {
    let inside = plan.places.iter().find_map(|place| path.strip_prefix(&place.root).ok());
    let mut folders = inside.unwrap_or(path).parent().into_iter().flatten();
    folders.any(|folder| plan.cached_folders.iter().any(|name| folder == name.as_str()))
}
