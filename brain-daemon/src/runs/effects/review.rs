//! Chooses the reviewer, shows it the change, and finds the author of each of its findings.

use crate::memory::rules::Work;
use crate::runs::runner_choice::RunnerAndModel;
use crate::runs::state::prompt::{self, Diff};
use crate::runs::state::{Run, RunnerRequest, ownership, review, verdict};
use crate::workspace::RunContext;
use brain_git::Git;
use brain_proto::ops::{Finding, ReviewReport};
use brain_proto::{Error, Result, text};
use brain_runners::{Runner, choose, clis};
use brain_support::pattern;
use std::collections::BTreeSet;

const CONTEXT_LINES: u32 = 5;

/// The runner that `review_with` names. Without that, an installed one that writes none of the code,
/// and after it the authors' own.
pub fn choose_runners(context: &RunContext, run: &Run) -> Result<Vec<RunnerAndModel>> {
    let authors = run.members.iter().filter(|member| !member.is_reviewer);
    let Some(author) = authors.clone().next_back().filter(|_| review::is_wanted(run)) else {
        return Ok(Vec::new());
    };
    let of_cli = |cli: Option<&str>, model: Option<&str>| {
        choose(cli, model, &context.process_env, &context.app.paths)
            .map(|choice| (choice.runner, choice.model))
    };
    let own = (author.runner.clone(), author.model.clone());
    let Some(spec) = &run.settings.review_with else {
        let unused = clis::ALL.iter().filter(|cli| authors.clone().all(|it| it.runner.name() != cli.name));
        let mut installed = unused.filter(|cli| (cli.is_installed)(&context.process_env));
        return Ok(installed
            .find_map(|cli| of_cli(Some(cli.name), None).ok())
            .into_iter()
            .chain([own])
            .collect());
    };
    let mut usual = RunnerRequest::exactly(&own.0, own.1);
    if usual.command.is_some() {
        usual.model = None;
    }
    let chosen = match RunnerRequest::parse(spec.trim(), usual) {
        RunnerRequest { command: Some(command), model, .. } => (Runner::Command(command), model),
        RunnerRequest { cli, model, .. } => of_cli(cli.as_deref(), model.as_deref())
            .map_err(|error| Error { message: format!("`review_with`: {}", error.message), ..error })?,
    };
    Ok(vec![chosen])
}

/// What decides which rules the reviewer is given.
pub async fn work(git: &Git, run: &Run) -> Result<Work> {
    let files = git.changed_paths(&run.origin.base, &run.head).await?;
    Ok(Work { text: run.task.clone(), files, ..Work::default() })
}

/// The reviewer reads all that would land, including the work of earlier runs that has not.
pub async fn prompt(git: &Git, run: &Run, rules: Option<String>) -> Result<String> {
    let base = &run.origin.base;
    let (patch, files) =
        tokio::try_join!(git.patch(base, &run.head, CONTEXT_LINES, &[]), git.changed_paths(base, &run.head))?;
    Ok(prompt::review(run, &Diff { patch, ranges: vec![(base.clone(), run.head.clone())] }, &files, rules))
}

/// The review, and the index of each finding's author.
pub async fn read(context: &RunContext, run: &Run) -> Result<(ReviewReport, Vec<usize>)> {
    let reviewer = review::reviewer(run).map(|index| &run.members[index]);
    let reviewer = reviewer.ok_or_else(|| Error::internal("the run has no reviewer"))?;
    let mut review = match reviewer.is_done() {
        true => verdict::read(&reviewer.answer),
        false => {
            let failure = Some(text::headline(reviewer.note.as_deref().unwrap_or("failed"), 300));
            ReviewReport { failure, ..ReviewReport::default() }
        }
    };
    review.commit = run.head.to_string();
    let changed = context.git.changed_paths(&run.origin.base, &run.head).await?;
    let folder = context.worktree(&reviewer.key).path().to_string_lossy().into_owned();
    let mut authors = Vec::new();
    for finding in &mut review.findings {
        finding.file = finding.file.as_deref().map(|file| project_path(file, &folder, &changed));
        let author = author(&context.git, run, finding).await?;
        finding.agent = run.members[author].name.clone();
        authors.push(author);
    }
    Ok((review, authors))
}

/// Reviewers also give absolute paths, paths as a diff prints them, and bare file names.
fn project_path(given: &str, folder: &str, changed: &[String]) -> String {
    let path = given
        .strip_prefix(folder)
        .map_or(given, |rest| rest.trim_start_matches('/'))
        .trim_start_matches("./");
    let ends_with =
        |long: &str, short: &str| long.strip_suffix(short).is_some_and(|rest| rest.ends_with('/'));
    let is_in_diff = |file: &str| path.strip_prefix("a/").or(path.strip_prefix("b/")) == Some(file);
    let near: Vec<&String> =
        changed.iter().filter(|file| ends_with(file, path) || is_in_diff(file)).collect();
    match near[..] {
        [only] if !changed.iter().any(|file| file == path) => only.clone(),
        _ => path.to_owned(),
    }
}

async fn author(git: &Git, run: &Run, finding: &Finding) -> Result<usize> {
    let writers: BTreeSet<usize> = (0..run.members.len())
        .filter(|index| !run.members[*index].read_only && run.members[*index].is_done())
        .collect();
    let Some(file) = finding.file.as_deref() else { return Ok(ownership::owner(run, &writers, None, &[]).0) };
    let changed_it: Vec<usize> =
        writers.iter().copied().filter(|index| run.members[*index].files.contains(file)).collect();
    if let (Some(line), [_, _, ..]) = (finding.line, &changed_it[..])
        && let Some(commit) = nearest_change(git, run, file, line).await
        && let Some(author) = first_to_hold(git, run, &changed_it, &commit).await?
    {
        return Ok(author);
    }
    let changed_it_earlier = |index: &&usize| {
        changed_it.is_empty()
            && run.members[**index].earlier.as_ref().is_some_and(|earlier| earlier.files.contains(file))
    };
    Ok(writers
        .iter()
        .find(changed_it_earlier)
        .copied()
        .unwrap_or_else(|| ownership::owner(run, &writers, Some(file), &[]).0))
}

/// The run's commit that wrote this line or the nearest one. `None` if git cannot blame the file.
async fn nearest_change(git: &Git, run: &Run, file: &str, line: u32) -> Option<String> {
    let range = format!("{}..{}", run.start, run.head);
    let arguments = ["blame", "--incremental", "--no-textconv", "--no-ignore-revs-file", &range, "--", file];
    let (blamed, own) = tokio::try_join!(git.run(arguments), git.run(["rev-list", &range])).ok()?;
    let blocks =
        pattern!(r"(?m)^([0-9a-f]{40,64}) \d+ (\d+) (\d+)$").captures_iter(&blamed).filter_map(|found| {
            let (first, count): (u32, u32) = (found[2].parse().ok()?, found[3].parse().ok()?);
            let distance = first.saturating_sub(line).max(line.saturating_sub(first + count - 1));
            own.contains(&found[1]).then(|| (distance, found[1].to_owned()))
        });
    blocks.min().map(|(_, commit)| commit)
}

/// Agents can give their commits any author, so a commit belongs to the first attempt that held it.
async fn first_to_hold(git: &Git, run: &Run, agents: &[usize], commit: &str) -> Result<Option<usize>> {
    let mut attempts: Vec<_> = agents
        .iter()
        .flat_map(|index| {
            run.members[*index].attempts.iter().map(|attempt| (attempt.ended_at, &attempt.commit, *index))
        })
        .collect();
    attempts.sort();
    for (_, saved, index) in attempts {
        if let Some(saved) = saved
            && git.is_ancestor(commit, saved).await?
        {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

#[test]
fn a_findings_path_is_taken_from_the_projects_root() {
    let changed = ["src/app.py", "b/app.rs", "app.rs", "x/mod.rs", "y/mod.rs"].map(String::from);
    for (given, meant) in [
        ("/trees/reviewer/src/app.py", "src/app.py"),
        ("./src/app.py", "src/app.py"),
        ("b/src/app.py", "src/app.py"),
        ("app.py", "src/app.py"),
        ("b/app.rs", "b/app.rs"),
        ("mod.rs", "mod.rs"),
    ] {
        assert_eq!(project_path(given, "/trees/reviewer", &changed), meant);
    }
}
