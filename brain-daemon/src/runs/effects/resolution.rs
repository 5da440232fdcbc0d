//! Checks what an agent made of a conflict, against both sides.

use super::conflicts::prepared_ref;
use crate::merging::count_markers;
use crate::runs::state::attempt::Resolution;
use crate::runs::state::{Assignment, Run, RunAgent};
use brain_git::Git;
use brain_proto::Result;
use std::collections::HashSet;

pub async fn inspect(
    git: &Git,
    run: &Run,
    member: &RunAgent,
    assignment: &Assignment,
    saved: &str,
) -> Result<Resolution> {
    let mut found = Resolution::default();
    let Some((own, files)) = &assignment.merge else { return Ok(found) };
    let base = git.run(["merge-base", &assignment.at, own]).await?;
    for file in files {
        let (base, theirs, own, merged) = tokio::try_join!(
            git.file(&base, file),
            git.file(&assignment.at, file),
            git.file(own, file),
            git.file(saved, file)
        )?;
        let given = git.file(&prepared_ref(run, member), file).await?;
        // A filter such as LFS stores a file with markers as a pointer that has none.
        let is_new_version = merged.is_some() && merged != theirs && merged != own;
        let as_written = if is_new_version { git.filtered_file(saved, file).await? } else { String::new() };
        let [base, theirs, own, merged] =
            [&base, &theirs, &own, &merged].map(|text| text.as_deref().unwrap_or_default());
        if count_markers(merged).max(count_markers(&as_written))
            > count_markers(theirs).max(count_markers(own))
        {
            found.unresolved.push(file.clone());
        } else if drops(base, theirs, own, given.as_deref(), merged)
            || drops(base, own, theirs, given.as_deref(), merged)
        {
            found.one_sided.push(file.clone());
        }
    }
    let merged = git.merge(&assignment.at, own).await?.tree;
    let changed_by_agent: HashSet<String> = git.changed_paths(&merged, saved).await?.into_iter().collect();
    // The files that had merged cleanly and that the agent changed, so that they have nothing of `side`.
    let lost = async |side: &str, other: &str| -> Result<Vec<String>> {
        let kept: HashSet<String> = git.changed_paths(other, saved).await?.into_iter().collect();
        let mut paths = git.changed_paths(&base, side).await?;
        paths.retain(|path| changed_by_agent.contains(path) && !kept.contains(path) && !files.contains(path));
        Ok(paths)
    };
    found.undone = lost(&assignment.at, own).await?;
    // Its own work may have become needless, so it may drop that if it does so again after a refusal.
    let own_lost = lost(own, &assignment.at).await?;
    if member.had_resolution_refused() {
        found.one_sided.extend(own_lost)
    } else {
        found.undone.extend(own_lost)
    }
    Ok(found)
}

/// Whether `merged` lost a line of `side` without gaining a new line that could replace it. `given` is
/// the file as the agent found it, in which Brain may have merged some lines already.
fn drops(base: &str, side: &str, other: &str, given: Option<&str>, merged: &str) -> bool {
    let [base, side, other, given, merged] = [base, side, other, given.unwrap_or(side), merged]
        .map(|text| text.lines().map(str::trim).collect::<HashSet<_>>());
    let lost_a_line =
        side.iter().any(|line| given.contains(line) && !base.contains(line) && !merged.contains(line));
    let rewrote = merged.iter().any(|line| [&side, &other, &given].iter().all(|known| !known.contains(line)));
    (lost_a_line && !rewrote) || (merged == other && side != other && !side.is_subset(&other))
}

#[test]
fn dropping_a_side_is_told_from_keeping_or_rewriting_both() {
    let dropped = |merged| drops("a\nz", "a\ntheirs\nz", "a\nmine\nz", None, merged);
    assert_eq!(
        ["a\nmine\nz", "a\ntheirs\nmine\nz", "a\ntheirs and mine\nz"].map(dropped),
        [true, false, false]
    );

    let beside_a_settled_line = |merged| drops("f()\n0", "f(a)\n7", "f(b)\n5", Some("f(a, b)\n7\n5"), merged);
    assert_eq!(["f(a, b)\n5", "f(a, b)\n7\n5"].map(beside_a_settled_line), [true, false]);
}
