//! `changes`: the files that a run would land or has landed, and who wrote each.

use super::repository;
use crate::app::App;
use crate::handler::{Caller, Task};
use crate::runs::state::{Goal, Run};
use crate::runs::{self, own_changes, reviewed};
use crate::{merging, tournaments};
use brain_git::Git;
use brain_proto::ops::{ChangedFile, Changes, ChangesKind, FileStatus, ListChanges};
use brain_proto::{Error, Result, text};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

struct Range {
    kind: ChangesKind,
    from: String,
    to: String,
    notes: Vec<String>,
    /// Other runs whose agents wrote some of it.
    earlier: Vec<Run>,
}

impl Range {
    fn new(kind: ChangesKind, from: &str, to: &str) -> Range {
        Range { kind, from: from.into(), to: to.into(), notes: Vec::new(), earlier: Vec::new() }
    }
}

impl Task for ListChanges {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<Changes> {
        let run = runs::find(app, &caller.room, &self.run).await?;
        let agent = self.agent.map(|name| run.member_named(&name)).transpose()?;
        if run.goal == Goal::Plan || run.head.is_empty() {
            return Ok(Changes {
                kind: ChangesKind::Result,
                commit: None,
                files: Vec::new(),
                notes: Vec::new(),
            });
        }
        let git = repository(app, &run.id, &run.origin).await?;
        let Range { kind, from, to, notes, earlier } = match (entry(app, &run).await?, agent) {
            (Some(entry), _) => entry,
            (None, Some(index)) => {
                let (from, to) = own_changes::of(&git, &run, &run.members[index]).await?;
                Range::new(ChangesKind::Agent, &from, &to)
            }
            (None, None) => whole(&git, &run).await?,
        };
        let list = ["diff-tree", "-r", "-z", "-M", "--raw", "--numstat", &from, &to];
        let listing = git.command(list).checked().await?.stdout;
        let read = |decode: fn(&[u8]) -> String| {
            let fields: Vec<String> = listing.split(|byte| *byte == 0).map(decode).collect();
            parse(&fields).ok_or_else(|| Error::internal("git's list of changes is unreadable"))
        };
        let mut files = read(|field| String::from_utf8_lossy(field).into_owned())?;
        annotate(&mut files, &run, &earlier, kind);
        // The run knows its files by their lossy names, which need not differ.
        for (file, escaped) in files.iter_mut().zip(read(escape_invalid_bytes)?) {
            (file.path, file.old_path) = (escaped.path, escaped.old_path);
        }
        let objects: Vec<&String> = files.iter().flat_map(|file| file.old.iter().chain(&file.new)).collect();
        let sizes = git.sizes(&objects).await?;
        for file in &mut files {
            let versions = file.old.iter().chain(&file.new);
            file.bytes = versions.filter_map(|id| sizes.get(id).copied()).max().unwrap_or(0);
        }
        let commit = (!matches!(kind, ChangesKind::Agent | ChangesKind::SoFar)).then_some(to);
        Ok(Changes { kind, commit, files, notes })
    }
}

/// An entry that has ended. It includes earlier rounds' winners, and its frozen files are put back.
async fn entry(app: &App, run: &Run) -> Result<Option<Range>> {
    let Some(id) = &run.tournament else { return Ok(None) };
    let tournament = tournaments::load(app, id).await?;
    let attempt = tournament.attempts.iter().find(|attempt| tournament.run_of(attempt) == run.id);
    let mut earlier = Vec::new();
    let before = tournament.rounds.iter().take(attempt.map_or(0, |attempt| attempt.round));
    for winner in before.filter_map(|round| tournament.attempts.get(round.winner?)) {
        earlier.push(runs::load(app, &tournament.run_of(winner)).await?);
    }
    Ok(attempt.and_then(|attempt| {
        let work = attempt.work.as_ref()?;
        let mut range = Range::new(ChangesKind::Entry, &tournament.target.origin.base, work.commit.as_ref()?);
        range.earlier = earlier;
        if attempt.round > 0 {
            range.notes.push("This includes what the winners of the earlier rounds changed.".into());
        }
        if !work.tampered.is_empty() && work.failure.is_none() {
            let files = text::list(&work.tampered, work.tampered.len());
            range
                .notes
                .push(format!("Its edits to frozen files were put back, and are not merged: {files}."));
        }
        Some(range)
    }))
}

async fn whole(git: &Git, run: &Run) -> Result<Range> {
    let base = &run.origin.base;
    match &run.landing {
        // The two are equal if the checkout had the changes already.
        Some(landing) if landing.before != landing.after => {
            Ok(Range::new(ChangesKind::Landed, &landing.before, &landing.after))
        }
        Some(_) => Ok(Range::new(ChangesKind::Landed, base, &run.head)),
        None if run.has_ended() => {
            let mut range = Range::new(ChangesKind::Result, base, &reviewed::work_of(git, run).await?);
            if !run.is_salvaged() && run.result.as_ref().is_some_and(|result| **result != range.to) {
                range.notes.push(format!(
                    "This includes commits that were added to {} after the run ended. They are checked before they land.",
                    run.branch()
                ));
            }
            if run.carries_earlier_work() {
                range.notes.push(
                    "This includes the work of the run that it follows up, which lands with it.".into(),
                );
            }
            Ok(range)
        }
        None => so_far(git, run).await,
    }
}

/// The work that has been merged, plus each finished attempt that merges with it.
async fn so_far(git: &Git, run: &Run) -> Result<Range> {
    let merged = run.batch.as_ref().map(|batch| &batch.commit).filter(|commit| !commit.is_empty());
    let merged = merged.unwrap_or(&run.head);
    let mut range = Range::new(ChangesKind::SoFar, &run.origin.base, merged);
    for member in run.members.iter().filter(|member| !member.read_only) {
        for delta in &member.deltas {
            if git.is_ancestor(&delta.to, merged).await? {
                continue;
            }
            let applied = git.apply(&range.to, &delta.from, &delta.to).await?;
            if !applied.conflicts.is_empty() {
                range.notes.push(format!(
                    "The work of {} conflicts with the rest, so only its own page shows it for now.",
                    member.name
                ));
                break;
            }
            range.to = applied.tree.into();
        }
    }
    Ok(range)
}

fn escape_invalid_bytes(field: &[u8]) -> String {
    field
        .utf8_chunks()
        .flat_map(|chunk| [chunk.valid().into(), chunk.invalid().escape_ascii().to_string()])
        .collect()
}

/// Reads the fields of `diff-tree -z --raw --numstat`: every raw entry, then every count in the same order.
fn parse(listing: &[String]) -> Option<Vec<ChangedFile>> {
    let (mut fields, mut files) = (listing.iter().peekable(), Vec::new());
    while let Some(raw) = fields.next_if(|field| field.starts_with(':')) {
        let [old_mode, new_mode, old, new, letter] = raw[1..].split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let status = match letter.get(..1)? {
            "A" => FileStatus::Added,
            "D" => FileStatus::Deleted,
            "R" => FileStatus::Renamed,
            _ => FileStatus::Modified,
        };
        let old_path = if status == FileStatus::Renamed { Some(fields.next()?.clone()) } else { None };
        let present = |value: &str| value.contains(|digit| digit != '0').then(|| value.to_owned());
        files.push(ChangedFile {
            path: fields.next()?.clone(),
            old_path,
            status,
            old_mode: present(old_mode),
            new_mode: present(new_mode),
            old: present(old),
            new: present(new),
            added: None,
            removed: None,
            bytes: 0,
            authors: Vec::new(),
            auto_merged: false,
            is_test: false,
            changes_check: false,
        });
    }
    for file in &mut files {
        let mut counts = fields.next()?.split('\t').map(|count| count.parse().ok());
        file.added = counts.next()?;
        file.removed = counts.next()?;
        if file.old_path.is_some() {
            fields.nth(1)?;
        }
    }
    Some(files)
}

fn annotate(files: &mut [ChangedFile], run: &Run, earlier: &[Run], kind: ChangesKind) {
    let is_taken = |name: &String| kind == ChangesKind::Agent || !run.left_out.contains(name);
    let mut authors: BTreeMap<&String, BTreeSet<&String>> = BTreeMap::new();
    let members = earlier.iter().chain([run]).flat_map(|run| &run.members);
    for member in members.filter(|member| !member.read_only && is_taken(&member.name)) {
        for path in member.all_files() {
            authors.entry(path).or_default().insert(&member.name);
        }
    }
    let auto_merged = merging::paths(&run.auto_merged);
    let checks: Vec<&String> =
        run.weakening.changed_checks.iter().flat_map(|changed| &changed.files).collect();
    for file in files {
        let paths = || file.old_path.iter().chain([&file.path]);
        let names: BTreeSet<&String> =
            paths().filter_map(|path| authors.get(path)).flatten().copied().collect();
        let is_test = paths().any(|path| brain_checks::is_test_file(path));
        file.authors = names.into_iter().cloned().collect();
        file.is_test = is_test;
        file.auto_merged = auto_merged.contains(&file.path);
        file.changes_check = checks.contains(&&file.path);
    }
}

#[test]
fn a_rename_is_one_file_and_a_binary_has_no_counts() {
    let listing = [
        ":100644 100755 aa bb R090",
        ":old",
        "new",
        ":000000 100644 00 cc A",
        "logo.png",
        "2\t1\t",
        ":old",
        "new",
        "-\t-\tlogo.png",
    ];
    let files = parse(&listing.map(str::to_owned)).unwrap();
    let seen: Vec<_> = files
        .iter()
        .map(|it| (it.old_path.as_deref(), it.path.as_str(), it.old.as_deref(), it.added))
        .collect();
    assert_eq!(seen, [(Some(":old"), "new", Some("aa"), Some(2)), (None, "logo.png", None, None)]);
}
