//! Tries a draft's candidates in order, and accepts the first that is proved.

use super::draft::needs_check;
use super::proof::Verdict;
use super::regenerate::Made;
use super::{Draft, OwnFailures, Settled, Sides, lock_gate};
use crate::config::run_options::RunSettings;
use crate::gate::{CheckRunner, GateResult, Rules};
use crate::workspace::{RunContext, deadline};
use brain_git::{CommitId, TreeId};
use brain_proto::{Result, text};
use std::fmt;
use std::time::{Duration, Instant};
use tokio::sync::OwnedMutexGuard;

/// Its trials share one time budget. They use the gate's checkout, so the caller holds [`lock_gate`].
pub struct Merger<'a> {
    pub context: &'a RunContext,
    pub(super) settings: RunSettings,
    pub(super) rules: Rules,
    epoch: u32,
    runner: Option<CheckRunner<'a>>,
    /// Set by the first trial, or by [`Merger::hurry`].
    deadline: Option<Instant>,
    has_waiting_agent: bool,
    turn: Option<OwnedMutexGuard<()>>,
}

#[derive(Debug)]
pub enum Outcome {
    Merged { tree: TreeId, settled: Vec<Settled> },
    Conflict(Box<Unsettled>),
}

/// A merge that Brain could not finish. It displays as its files, and the reason if there is one.
#[derive(Debug)]
pub struct Unsettled {
    /// The files that stand in the way.
    pub files: Vec<String>,
    /// Why no candidate was accepted, as a clause. `None` if there was none to try.
    pub why: Option<String>,
    /// The first error of the likeliest candidate, if the checks rejected them all.
    pub failed_trial: Option<String>,
    /// Set if a candidate failed only as the sides do by themselves. It may pass once they are repaired.
    pub own_failures: Option<OwnFailures>,
    pub draft: Draft,
}

impl fmt::Display for Unsettled {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&text::list(&self.files, 10))?;
        self.why.iter().try_for_each(|why| write!(formatter, ", and {why}"))
    }
}

impl Draft {
    fn unsettled(&self, files: Vec<String>, why: Option<String>) -> Unsettled {
        Unsettled { files, why, failed_trial: None, own_failures: None, draft: self.clone() }
    }

    /// The files whose candidates count only if a check exercises them.
    pub(super) fn code_files(&self) -> Vec<String> {
        self.files.iter().map(|file| file.path.clone()).filter(|path| needs_check(path)).collect()
    }

    /// The files to hand over if no candidate passes. Prose is suspected only if there is nothing else.
    fn suspects(&self) -> Vec<String> {
        let (code, all) = (self.code_files(), self.files.iter().map(|file| file.path.clone()));
        let generated = self.generated.iter().map(|file| file.path.clone());
        if code.is_empty() { all.chain(generated).collect() } else { code }
    }
}

impl<'a> Merger<'a> {
    pub fn new(context: &'a RunContext, settings: RunSettings, rules: Rules, epoch: u32) -> Merger<'a> {
        Merger {
            context,
            settings,
            rules,
            epoch,
            runner: None,
            deadline: None,
            has_waiting_agent: false,
            turn: None,
        }
    }

    /// For an agent that is waiting for the answer. Trials end within `time` from now, and the merger
    /// takes [`lock_gate`] by itself if it comes to any.
    pub fn hurry(&mut self, time: Duration) {
        self.deadline = Some(Instant::now() + time);
        self.has_waiting_agent = true;
    }

    /// Starts the clock unless it is running. Trials run [`deadline::within`] what this returns.
    pub(super) async fn start_trials(&mut self) -> Result<Option<Instant>> {
        if self.has_waiting_agent && self.turn.is_none() {
            self.turn = Some(self.context.unless_cancelled(lock_gate(self.context)).await?);
        }
        let budget = self.settings.merge_time.limit().and_then(|time| Instant::now().checked_add(time));
        self.deadline = self.deadline.into_iter().chain(budget).min();
        Ok(self.deadline)
    }

    pub(super) async fn runner(&mut self) -> Result<&mut CheckRunner<'a>> {
        let runner = match self.runner.take() {
            Some(runner) => runner,
            None => {
                let mut runner =
                    CheckRunner::open(self.context, self.epoch, self.settings.check_timeout).await?;
                runner.has_waiting_agent = self.has_waiting_agent;
                // A trial beside working agents may fail by clashing with them, which the gate must not remember.
                if self.has_waiting_agent { runner.with_own_results("sync") } else { runner }
            }
        };
        Ok(self.runner.insert(runner))
    }

    /// Call this before another runner uses the gate's checkout, if the merger is used again afterwards.
    pub fn release_checkout(&mut self) {
        self.runner = None;
    }

    /// `None` in place of the error with which trials end when their time is up.
    pub(super) fn in_time<T>(&self, result: Result<T>) -> Result<Option<T>> {
        let is_out_of_time = self.deadline.is_some_and(|deadline| Instant::now() >= deadline);
        match result {
            Err(_) if is_out_of_time && !self.context.is_cancelled() => Ok(None),
            other => other.map(Some),
        }
    }

    /// A commit on no branch, for the checks to run on.
    pub(super) async fn commit(&self, tree: &str) -> Result<CommitId> {
        let parents: Vec<&str> = self.rules.base.iter().map(CommitId::as_str).collect();
        self.context.git.commit(tree, &parents, "Brain", "A candidate merge").await
    }

    /// `tree` with the files that are `wanted` as `source` has them, or lacks them.
    pub(super) async fn with_files_of(
        &self,
        source: &CommitId,
        tree: &TreeId,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<TreeId> {
        let mut changes = self.context.git.changes(tree, source).await?;
        changes.retain(|change| wanted(&change.path));
        self.context.git.with_changes(tree, &changes.iter().collect::<Vec<_>>()).await
    }

    pub async fn draft(&self, sides: Sides) -> Result<Draft> {
        Draft::new(self.context, &self.settings, sides).await
    }

    pub async fn merge(&mut self, sides: Sides) -> Result<Outcome> {
        let draft = self.draft(sides).await?;
        if draft.is_clean() {
            return Ok(Outcome::Merged { tree: draft.tree, settled: Vec::new() });
        }
        if !draft.left.is_empty() {
            let files = draft.left.iter().map(|file| file.path.clone()).collect();
            return Ok(Outcome::Conflict(Box::new(draft.unsettled(files, None))));
        }
        let (deadline, mut first_error) = (self.start_trials().await?, None);
        let chosen = deadline::within(deadline, Box::pin(self.choose(&draft, &mut first_error))).await;
        let tree = match self.in_time(chosen)? {
            Some(Ok(tree)) => tree,
            Some(Err(unsettled)) => return Ok(Outcome::Conflict(unsettled)),
            // Prose needs no evidence, as long as there is none against it.
            None if draft.is_prose() && first_error.is_none() => {
                self.context.git.with_blobs(&draft.tree, &draft.blobs(&draft.likeliest())).await?
            }
            None => {
                let unsettled = draft.unsettled(draft.suspects(), Some(OUT_OF_TIME.into()));
                return Ok(Outcome::Conflict(Box::new(Unsettled { failed_trial: first_error, ..unsettled })));
            }
        };
        Ok(Outcome::Merged { settled: draft.record(self.context, &tree, &[]).await?, tree })
    }

    async fn build(&mut self, draft: &Draft, choice: &[usize]) -> Result<Made> {
        let tree = self.context.git.with_blobs(&draft.tree, &draft.blobs(choice)).await?;
        self.regenerate(&tree, &draft.generated).await
    }

    /// Sets `first_error` as soon as a candidate fails.
    async fn choose(
        &mut self,
        draft: &Draft,
        first_error: &mut Option<String>,
    ) -> Result<Result<TreeId, Box<Unsettled>>> {
        let mut failed: Vec<(TreeId, Box<GateResult>)> = Vec::new();
        for choice in draft.choices() {
            let tree = match self.build(draft, &choice).await? {
                Ok(tree) => tree,
                Err(why) => {
                    let files = draft.generated.iter().map(|file| file.path.clone()).collect();
                    return Ok(Err(Box::new(draft.unsettled(files, Some(why)))));
                }
            };
            match self.prove(&tree, std::slice::from_ref(draft)).await? {
                Verdict::Proved => return Ok(Ok(tree)),
                Verdict::Unexercised(files) => {
                    let why = format!("no check exercises {}", text::list(&files, 3));
                    return Ok(Err(Box::new(draft.unsettled(files, Some(why)))));
                }
                Verdict::FailsGate(gate, error) => {
                    first_error.get_or_insert(error);
                    failed.push((tree, gate));
                }
                Verdict::FailsOwnTests(error) => drop(first_error.get_or_insert(error)),
            }
        }
        let why = "no merge that Brain tried passes both sides' checks".to_owned();
        let mut unsettled =
            Unsettled { failed_trial: first_error.clone(), ..draft.unsettled(draft.suspects(), Some(why)) };
        for (tree, gate) in failed {
            if draft.is_prose() && self.fails_anyway(draft, &tree, &gate).await? {
                return Ok(Ok(tree));
            }
            // For a manifest this comes first, since its merge can be proved once the side is repaired.
            if let Some(own) = self.own_failures(&draft.sides, &gate).await? {
                unsettled.why = Some("one side fails the checks by itself".into());
                unsettled.own_failures = Some(own);
                break;
            }
            let has_manifests = !draft.is_prose() && draft.code_files().is_empty();
            if has_manifests && self.fails_anyway(draft, &tree, &gate).await? {
                return Ok(Ok(tree));
            }
        }
        Ok(Err(Box::new(unsettled)))
    }

    /// Merges several commits into `onto` with the likeliest candidates, and proves only the result.
    /// That takes one trial, and works where the checks pass only with all of the work. Each of `tips`
    /// comes with a commit message. Returns the places of those that were merged, if the result holds.
    pub async fn merge_together(
        &mut self,
        onto: &CommitId,
        tips: &[(&CommitId, String)],
    ) -> Result<Option<(CommitId, Vec<usize>, Vec<Settled>)>> {
        let deadline = self.start_trials().await?;
        let together = deadline::within(deadline, Box::pin(self.try_together(onto, tips))).await;
        Ok(self.in_time(together)?.flatten())
    }

    async fn try_together(
        &mut self,
        onto: &CommitId,
        tips: &[(&CommitId, String)],
    ) -> Result<Option<(CommitId, Vec<usize>, Vec<Settled>)>> {
        let (git, mut commit) = (&self.context.git, onto.clone());
        let (mut places, mut drafts, mut trees) = (Vec::new(), Vec::new(), Vec::new());
        for (place, (tip, message)) in tips.iter().enumerate() {
            let draft = self.draft(Sides::of(git, &commit, tip).await?).await?;
            if draft.left.is_empty()
                && let Ok(tree) = self.build(&draft, &draft.likeliest()).await?
            {
                commit = git.commit(&tree, &[&commit, tip], "Agents", message).await?;
                places.push(place);
                drafts.push(draft);
                trees.push(tree);
            }
        }
        let [_, .., last] = &trees[..] else { return Ok(None) };
        if !matches!(self.prove(last, &drafts).await?, Verdict::Proved) {
            return Ok(None);
        }
        let mut settled = Vec::new();
        for (draft, tree) in drafts.iter().zip(&trees) {
            settled.extend(draft.record(self.context, tree, &[]).await?);
        }
        Ok(Some((commit, places, settled)))
    }
}

const OUT_OF_TIME: &str = "the time for trying merges (`merge_seconds`) ran out";
