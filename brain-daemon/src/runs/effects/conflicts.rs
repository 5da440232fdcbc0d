//! Describes the conflicts that Brain could not settle, for the run's report and for the agents that
//! must resolve them.

use crate::gate::GateResult;
use crate::merging::{self, Generators, Handover, Merger, Sides, Unsettled};
use crate::runs::state::integration::{IntegrationOutcome, IntegrationResult, MergeConflict};
use crate::runs::state::prompt::{self, Conflict, Diff, RESTORE_COMMAND, Resolution};
use crate::runs::state::{Run, RunAgent};
use crate::workspace::RunContext;
use brain_checks::{Install, Regeneration, Tree};
use brain_git::{CommitId, FileChange, Git};
use brain_proto::ops::{GateError, GateReport};
use brain_proto::{Result, Timestamp, text};

/// Each is read from git, and a prompt names fewer than this anyway.
const MAX_FILES_EXAMINED: usize = 100;
const CONTEXT_LINES: u32 = 3;

/// Makes the result of the integration those of the conflicts that can be resolved at the same time.
/// The rest wait for the next round, since these resolutions may change them.
pub async fn report(
    merger: &mut Merger<'_>,
    run: &Run,
    unmerged: &[(usize, Unsettled)],
    started_at: Timestamp,
    integrated: &mut IntegrationResult,
) -> Result<()> {
    let context = merger.context;
    let (mut conflicts, mut errors): (Vec<MergeConflict>, _) = (Vec::new(), Vec::new());
    let needs_agent = |unsettled: &Unsettled| unsettled.own_failures.is_none();
    let has_certain = unmerged.iter().any(|(_, unsettled)| needs_agent(unsettled));
    for (index, unsettled) in unmerged {
        if (has_certain && !needs_agent(unsettled))
            || !is_independent(context, run, *index, unsettled, &conflicts).await?
        {
            continue;
        }
        let (member, handover) = (&run.members[*index], merger.hand_over(unsettled).await?);
        context.git.set_refs(&[(&prepared_ref(run, member), &handover.commit)]).await?;
        let others = authors(run, *index, &handover.files, integrated);
        errors.extend(handover.files.iter().map(|file| error(run, *index, &others, file, unsettled)));

        let was_sent = run.batch.as_ref().is_some_and(|batch| batch.conflicts.contains_key(index));
        let own = member.tip.as_ref().unwrap_or(&integrated.commit);
        let conflict = Conflict {
            others: others.iter().map(|other| &run.members[*other]).collect(),
            was_refused: was_sent && member.last_saved() != member.tip.as_deref(),
            failed_trial: unsettled.failed_trial.clone(),
            ..examine(context, run, &integrated.commit, own, &handover).await?
        };
        conflicts.push(MergeConflict {
            member: *index,
            text: prompt::conflict(&conflict),
            files: handover.files,
        });
        integrated.settled.extend(handover.settled);
    }
    let report = GateResult::default().report(&integrated.commit, errors, started_at);
    integrated.gate = Some(GateReport { conflict: true, ..report });
    integrated.verdict = IntegrationOutcome::Conflicts(conflicts);
    Ok(())
}

/// The conflict of a run's whole result with its branch, for the agent that changed most of its files.
pub async fn with_branch(
    merger: &mut Merger<'_>,
    run: &Run,
    unsettled: &Unsettled,
) -> Result<(MergeConflict, GateReport, Vec<merging::Settled>)> {
    let (context, started_at, handover) =
        (merger.context, Timestamp::now(), merger.hand_over(unsettled).await?);
    let share =
        |index: &usize| run.members[*index].all_files().filter(|file| handover.files.contains(file)).count();
    let index = run.authors().into_iter().max_by_key(share).unwrap_or_default();
    let (member, tip) = (&run.members[index], &unsettled.draft.sides.ours);
    context.git.set_refs(&[(&prepared_ref(run, member), &handover.commit)]).await?;
    let conflict = Conflict {
        was_refused: member.had_resolution_refused(),
        failed_trial: unsettled.failed_trial.clone(),
        ..examine(context, run, tip, &run.head, &handover).await?
    };
    let errors = handover.files.iter().map(|file| GateError {
        message: "merge conflict with the commits that the branch has gained".into(),
        why: "it changed the file".into(),
        ..error(run, index, &[], file, unsettled)
    });
    let report =
        GateReport { conflict: true, ..GateResult::default().report(tip, errors.collect(), started_at) };
    Ok((
        MergeConflict { member: index, text: prompt::conflict(&conflict), files: handover.files },
        report,
        handover.settled,
    ))
}

/// Whether this agent's resolution is likely to merge with those of the conflicts already `chosen`.
async fn is_independent(
    context: &RunContext,
    run: &Run,
    index: usize,
    unsettled: &Unsettled,
    chosen: &[MergeConflict],
) -> Result<bool> {
    let member = &run.members[index];
    for conflict in chosen {
        let other = &run.members[conflict.member];
        // A resolution may rewrite any part of its files.
        if unsettled.files.iter().any(|file| conflict.files.contains(file)) {
            return Ok(false);
        }
        if let (Some(own), Some(theirs), false) =
            (&member.tip, &other.tip, member.files.is_disjoint(&other.files))
        {
            let sides = Sides::of(&context.git, theirs, own).await?;
            if !merging::forecast(context, &run.settings, &run.checks, sides).await?.is_empty() {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// The agents, other than `index`, whose merged work changed one of `files`.
fn authors(run: &Run, index: usize, files: &[String], integrated: &IntegrationResult) -> Vec<usize> {
    let is_merged = |other: &usize| {
        *other != index && (integrated.merged.contains_key(other) || run.members[*other].accepted)
    };
    let touched = |other: &usize| files.iter().any(|file| run.members[*other].files.contains(file));
    (0..run.members.len()).filter(is_merged).filter(touched).collect()
}

fn error(run: &Run, index: usize, others: &[usize], file: &str, unsettled: &Unsettled) -> GateError {
    let name = &run.members[index].name;
    let theirs = match others {
        [] => "the others".to_owned(),
        _ => text::list(run.names(others.iter().copied()), 5),
    };
    let why = unsettled.why.as_ref().map(|why| format!(", and {why}")).unwrap_or_default();
    GateError {
        file: Some(file.to_owned()),
        message: format!("merge conflict between the work of {name} and of {theirs}"),
        agents: vec![name.clone()],
        check: "merge".into(),
        cause: run.names(others.iter().copied().chain([index])),
        why: format!("its work is merged later{why}"),
        ..GateError::default()
    }
}

/// Holds the [`Handover::commit`] of an agent's latest conflict.
pub(super) fn prepared_ref(run: &Run, member: &RunAgent) -> String {
    format!("refs/brain/{}/merge.{}.files", run.id, member.key)
}

/// The files that Brain has merged further than git, for the conflict that `member` is to resolve.
pub async fn prepared_files(git: &Git, run: &Run, member: &RunAgent) -> Result<Vec<FileChange>> {
    match git.resolve(&prepared_ref(run, member)).await? {
        Some(commit) => git.changes(&format!("{commit}^"), &commit).await,
        None => Ok(Vec::new()),
    }
}

async fn examine(
    context: &RunContext,
    run: &Run,
    theirs: &CommitId,
    own: &CommitId,
    handover: &Handover,
) -> Result<Conflict<'static>> {
    let (git, paths) = (&context.git, handover.files.clone());
    let classify = move |theirs: &Tree, own: &Tree| {
        let of = |(at, path): (usize, String)| {
            let how =
                if at < MAX_FILES_EXAMINED { resolution(theirs, own, &path) } else { Resolution::ByHand };
            (path, how)
        };
        paths.into_iter().enumerate().map(of).collect::<Vec<_>>()
    };
    let mut files = context.compare(theirs, own, classify).await?;
    let (generators, mut marked) = (Generators::of(&run.settings)?, Vec::new());
    for (path, how) in files.iter_mut().take(MAX_FILES_EXAMINED) {
        if let (Some(command), Resolution::ByHand | Resolution::Regenerate(_)) =
            (generators.command(path), &how)
        {
            let (is_lock_file, command) = (Regeneration::is_lock_file(path), Some(command.to_owned()));
            *how = Resolution::Regenerate(Regeneration { is_lock_file, command, header: None });
        } else if *how == Resolution::ByHand {
            let text = git.file(&handover.commit, path).await?.unwrap_or_default();
            if merging::has_markers(&text) {
                marked.push((path.clone(), text.replace(&format!("<<<<<<< {theirs}"), "<<<<<<< HEAD")));
            } else {
                *how = Resolution::Choose(
                    "git left no markers in it, so compare `git show HEAD:FILE` with your version, `git show MERGE_HEAD:FILE`",
                );
            }
        }
    }
    let written =
        files.iter().take(MAX_FILES_EXAMINED).filter(|(_, how)| !matches!(how, Resolution::Regenerate(_)));
    let written: Vec<String> = written.map(|(path, _)| path.clone()).collect();
    let base: CommitId = git.run(["merge-base", theirs, own]).await?.into();
    let (added, lacking) = (reinstalls(context, &base, own).await?, reinstalls(context, theirs, own).await?);
    let reinstalls = added.into_iter().filter(|command| lacking.contains(command)).collect();
    let (mut their_change, mut own_patch) = (Diff::default(), String::new());
    if !written.is_empty() {
        own_patch = git.patch(&base, own, CONTEXT_LINES, &written).await?;
        their_change.patch = git.patch(&base, theirs, CONTEXT_LINES, &written).await?;
        their_change.ranges.push((base, theirs.clone()));
    }
    let untested = handover.untested.clone();
    Ok(Conflict { files, marked, untested, their_change, own_patch, reinstalls, ..Conflict::default() })
}

/// A worktree is prepared for the other side before the merge begins, so it lacks what `own` added.
async fn reinstalls(context: &RunContext, base: &CommitId, own: &CommitId) -> Result<Vec<String>> {
    let (before, after) = (context.installs(base).await?, context.installs(own).await?);
    let changed = after.iter().filter(|install| before.iter().all(|old| old.key != install.key));
    // A bare `pip` may be the system's, which an agent must not be told or allowed to install with.
    Ok(changed.filter(|install| install.manager != "pip").filter_map(Install::reinstall_from_root).collect())
}

fn resolution(theirs: &Tree, own: &Tree, path: &str) -> Resolution {
    let is_binary = |tree: &Tree| tree.read(path).is_none_or(|text| text.contains('\0'));
    let is_in_lfs =
        |tree: &Tree| tree.read(path).is_some_and(|text| text.starts_with("version https://git-lfs"));
    match (theirs.has_file(path), own.has_file(path)) {
        (false, false) => Resolution::Choose("the two sides moved it differently; see `git status`"),
        (false, true) => Resolution::Choose("you changed it, and the other side deleted or moved it"),
        (true, false) => Resolution::Choose("you deleted or moved it, and the other side changed it"),
        (true, true) => match Regeneration::of(theirs, path) {
            Some(how) => Resolution::Regenerate(how),
            None if is_binary(theirs) || is_binary(own) => Resolution::Choose(
                "it is not text, so your folder has the other side's version, and `MERGE_HEAD` has yours",
            ),
            None if is_in_lfs(theirs) => Resolution::Choose(
                "it is in LFS, so your folder has only a pointer; `git checkout HEAD -- FILE` gives the other side's version, and `git checkout MERGE_HEAD -- FILE` yours",
            ),
            None => Resolution::ByHand,
        },
    }
}

/// The commands that an agent without a sandbox must be allowed, so that it can do as its prompt says.
pub async fn commands(
    context: &RunContext,
    run: &Run,
    theirs: &CommitId,
    own: &CommitId,
    files: &[String],
) -> Result<Vec<String>> {
    let files: Vec<String> = files.iter().take(MAX_FILES_EXAMINED).cloned().collect();
    let generators = Generators::of(&run.settings)?;
    let named = files.iter().filter_map(|path| generators.command(path)).map(String::from).collect();
    let find =
        move |tree: &Tree| files.iter().filter_map(|path| Regeneration::of(tree, path)?.command).collect();
    let of_git = [RESTORE_COMMAND, "git checkout MERGE_HEAD --", "git rm"].map(String::from).to_vec();
    Ok([of_git, named, context.inspect(theirs, find).await?, reinstalls(context, theirs, own).await?]
        .concat())
}
