//! Decides whether agents' commits are fit to become part of the user's history.

use brain_git::Git;
use brain_proto::Result;
use std::cmp::Reverse;
use std::collections::HashSet;

const LARGE_BYTES: u64 = 1 << 20;

/// The files, largest first, that the commits in `tip..work` hold and the tree `landed` does not, if
/// together they are large. Every clone would carry them for ever.
pub async fn large_leftovers(git: &Git, tip: &str, work: &str, landed: &str) -> Result<Vec<String>> {
    let tip_tree = format!("{tip}^{{tree}}");
    let list =
        git.command(["rev-list", "--objects", "--filter=object:type=blob", work, "--not", tip, &tip_tree]);
    let (listed, changes) = tokio::try_join!(list.text(), git.changes(tip, landed))?;
    let landed_blobs: HashSet<&str> = changes.iter().map(|change| change.new.as_str()).collect();
    let dropped: String = listed
        .lines()
        .filter(|line| line.split_once(' ').is_some_and(|(id, _)| !landed_blobs.contains(id)))
        .flat_map(|line| [line, "\n"])
        .collect();
    if dropped.is_empty() {
        return Ok(Vec::new());
    }
    let sizes =
        git.command(["cat-file", "--batch-check=%(objectsize) %(rest)"]).input(dropped).text().await?;
    let sized = sizes.lines().filter_map(|line| {
        let (size, path) = line.split_once(' ')?;
        Some((size.parse().ok()?, path))
    });
    let kept = changes.iter().filter(|change| !change.reversed().is_added());
    Ok(if_large(sized.collect(), &kept.map(|change| change.path.as_str()).collect()))
}

/// Small earlier versions of a file that lands are ordinary history, and do not count.
fn if_large(mut dropped: Vec<(u64, &str)>, landed_paths: &HashSet<&str>) -> Vec<String> {
    dropped.retain(|(size, path)| *size >= LARGE_BYTES || !landed_paths.contains(path));
    if dropped.iter().map(|(size, _)| size).sum::<u64>() < LARGE_BYTES {
        return Vec::new();
    }
    dropped.sort_by_key(|(size, _)| Reverse(*size));
    let mut seen = HashSet::new();
    dropped.into_iter().filter(|(_, path)| seen.insert(*path)).map(|(_, path)| path.to_owned()).collect()
}

#[test]
fn one_large_file_or_many_small_ones_count_but_drafts_of_a_landed_file_do_not() {
    let (half, landed) = (LARGE_BYTES / 2, HashSet::from(["lock"]));
    assert_eq!(if_large(vec![(9, "note"), (LARGE_BYTES, "lock")], &landed), ["lock", "note"]);
    assert_eq!(if_large(vec![(half, "dep/a"), (half, "dep/b")], &landed), ["dep/a", "dep/b"]);
    assert!(if_large(vec![(half, "lock"), (half, "lock"), (half, "scratch")], &landed).is_empty());
}
