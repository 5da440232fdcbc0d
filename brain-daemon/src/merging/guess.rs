//! Merges without trials, for callers that only look at the result or that gate it later.

use super::draft::{is_prose, needs_check};
use super::{Draft, Settled, Sides};
use crate::config::run_options::RunSettings;
use crate::workspace::RunContext;
use brain_checks::{Check, Kind};
use brain_git::TreeId;
use brain_proto::Result;
use brain_support::pattern;

/// The files that are likely to need an agent. Only a trial could tell whether `checks` exercise a
/// file, so any check is taken to, unless it is a linter or plainly does nothing.
pub async fn forecast(
    context: &RunContext,
    settings: &RunSettings,
    checks: &[Check],
    sides: Sides,
) -> Result<Vec<String>> {
    let draft = Draft::new(context, settings, sides).await?;
    let does_nothing = pattern!(r"^\s*(true|:|exit 0|echo\b[^;&|`$\n]*)\s*$");
    let has_checks =
        checks.iter().any(|check| check.kind != Kind::Lint && !does_nothing.is_match(&check.command));
    let unchecked = if settings.gate && has_checks { Vec::new() } else { draft.code_files() };
    Ok(draft.left.into_iter().map(|file| file.path).chain(unchecked).collect())
}

/// Merges with each conflict settled as `record` has it. A file that the record lacks gets its likeliest
/// candidate, or stays as git merged it; without `may_guess`, only prose and manifests do.
/// `None` if a conflict remains.
pub async fn replay(
    context: &RunContext,
    settings: &RunSettings,
    sides: Sides,
    record: &[Settled],
    may_guess: bool,
) -> Result<Option<TreeId>> {
    let draft = Draft::new(context, settings, sides).await?;
    let may_stay = |path: &str| may_guess && draft.merged_as_text.iter().any(|it| it == path);
    without_trials(context, &draft, record, |path| may_guess || !needs_check(path), may_stay).await
}

/// Merges work for a person to look at. Only conflicts in prose, and those in `record`, are settled.
/// `None` if another remains.
pub async fn gather(
    context: &RunContext,
    settings: &RunSettings,
    sides: Sides,
    record: &[Settled],
) -> Result<Option<(TreeId, Vec<Settled>)>> {
    let draft = Draft::new(context, settings, sides).await?;
    let Some(tree) = without_trials(context, &draft, record, is_prose, |_| false).await? else {
        return Ok(None);
    };
    let settled = draft.record(context, &tree, &[]).await?;
    Ok(Some((tree, settled)))
}

/// Of the files that `record` lacks, those that `may_guess` get their likeliest candidate, and those
/// that `may_stay` are left as git merged them.
async fn without_trials(
    context: &RunContext,
    draft: &Draft,
    record: &[Settled],
    may_guess: impl Fn(&str) -> bool,
    may_stay: impl Fn(&str) -> bool,
) -> Result<Option<TreeId>> {
    if !draft.left.iter().all(|file| may_stay(&file.path)) {
        return Ok(None);
    }
    let recorded = |key: &String| Some(&record.iter().find(|settled| settled.key == *key)?.result);
    let mut blobs = Vec::new();
    for file in &draft.files {
        let Some(blob) = recorded(&file.key).or(may_guess(&file.path).then(|| &file.candidates[0])) else {
            return Ok(None);
        };
        blobs.push((file.path.clone(), blob.clone()));
    }
    for file in &draft.generated {
        match recorded(&file.key) {
            Some(blob) => blobs.push((file.path.clone(), blob.clone())),
            None if may_stay(&file.path) => {}
            None => return Ok(None),
        }
    }
    context.git.with_blobs(&draft.tree, &blobs).await.map(Some)
}
