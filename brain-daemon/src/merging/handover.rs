//! Settles what it can of a merge that an agent must finish. Brain's part is installed only if it passes
//! the trials of `stand_in`. Otherwise a smaller part is tried, and in the end the agent gets it all.

use super::draft::{is_prose, needs_check};
use super::stand_in::Trial;
use super::{Draft, Merger, Settled, Unsettled};
use crate::workspace::deadline;
use brain_checks::{Regeneration, is_test_file, languages};
use brain_git::{CommitId, ObjectId, TreeId};
use brain_proto::Result;
use std::collections::{BTreeSet, VecDeque};

/// How many choices of candidates are tried for the whole of Brain's part.
const MAX_CHOICES: usize = 3;

pub struct Handover {
    /// The files as the agent should find them. Its parent holds git's merge.
    pub commit: CommitId,
    /// Those that it must resolve.
    pub files: Vec<String>,
    /// Those, other than prose, in which Brain merged something. No check has seen them with the rest.
    pub untested: Vec<String>,
    pub settled: Vec<Settled>,
}

/// Merged and partly merged files.
type Blobs = Vec<(String, ObjectId)>;

/// Git's merge with some of its conflicts settled by Brain.
pub(super) struct Part {
    pub tree: TreeId,
    /// The files in which Brain settled some or all conflicts.
    pub merged: Vec<String>,
    /// The files that the agent must resolve.
    pub remaining: BTreeSet<String>,
}

impl Merger<'_> {
    pub async fn hand_over(&mut self, unsettled: &Unsettled) -> Result<Handover> {
        let (git, draft) = (&self.context.git, &unsettled.draft);
        let mut offers = self.offers(unsettled).await?;
        let deadline = self.start_trials().await?;
        let proved = deadline::within(deadline, Box::pin(self.first_proved(unsettled, &mut offers))).await;
        let Part { tree, mut merged, remaining } = match self.in_time(proved)?.flatten() {
            Some(part) => part,
            None => {
                // If the time ran out first, the prose is still on offer, and needs no evidence.
                let prose = offers.into_iter().find(|blobs| blobs.iter().all(|(path, _)| is_prose(path)));
                self.part(draft, &prose.unwrap_or_default()).await?
            }
        };
        let files: Vec<String> = remaining.into_iter().collect();
        let tree = self.with_marked_lock_files(draft, &tree, &files).await?;
        merged.retain(|path| !is_prose(path));
        let by_git = git.commit(&draft.tree, &[], "Brain", "The merge as git left it").await?;
        let commit = git.commit(&tree, &[&by_git], "Brain", "The merge as the agent gets it").await?;
        let settled = draft.record(self.context, &tree, &files).await?;
        Ok(Handover { commit, files, untested: merged, settled })
    }

    /// What Brain could contribute, the most first.
    async fn offers(&self, unsettled: &Unsettled) -> Result<VecDeque<Blobs>> {
        let (draft, mut partials) = (&unsettled.draft, Blobs::new());
        for file in &draft.left {
            // A merge driver's own partial result is the one that the project chose.
            if let Some(partial) = &file.partial
                && !self.context.git.has_merge_driver(&file.path).await?
            {
                partials.push((file.path.clone(), partial.clone()));
            }
        }
        let offer = |choice: &[usize], is_wanted: fn(&str) -> bool| -> Blobs {
            let whole = draft.blobs(choice).into_iter().filter(|(path, _)| !unsettled.files.contains(path));
            whole.chain(partials.clone()).filter(|(path, _)| is_wanted(path)).collect()
        };
        let smaller: [fn(&str) -> bool; 3] =
            [|path| !needs_check(path) || is_test_file(path), |path| !needs_check(path), is_prose];
        let (choices, likeliest) = (draft.choices(), draft.likeliest());
        let all = choices.iter().take(MAX_CHOICES).map(|choice| offer(choice, |_| true));
        let mut offers = VecDeque::new();
        for blobs in all.chain(smaller.map(|is_wanted| offer(&likeliest, is_wanted))) {
            if !offers.contains(&blobs) {
                offers.push_back(blobs);
            }
        }
        Ok(offers)
    }

    /// Removes each offer that fails from `offers`.
    async fn first_proved(
        &mut self,
        unsettled: &Unsettled,
        offers: &mut VecDeque<Blobs>,
    ) -> Result<Option<Part>> {
        let draft = &unsettled.draft;
        while let Some(blobs) = offers.front() {
            let mut part = self.part(draft, blobs).await?;
            self.add_lock_files(unsettled, &mut part).await?;
            match self.try_part(draft, &part).await? {
                Trial::Passed => return Ok(Some(part)),
                Trial::Failed => drop(offers.pop_front()),
                Trial::Unexercised(paths) => {
                    offers.iter_mut().for_each(|blobs| blobs.retain(|(path, _)| !paths.contains(path)));
                }
            }
        }
        Ok(None)
    }

    async fn part(&self, draft: &Draft, blobs: &Blobs) -> Result<Part> {
        let merged: Vec<String> = blobs.iter().map(|(path, _)| path.clone()).collect();
        let mut remaining = draft.conflicted_paths();
        for file in draft.files.iter().filter(|file| merged.contains(&file.path)) {
            remaining.remove(&file.path);
        }
        Ok(Part { tree: self.context.git.with_blobs(&draft.tree, blobs).await?, merged, remaining })
    }

    /// Any file may be a generator's source, but a lock file depends on the manifests alone.
    async fn add_lock_files(&mut self, unsettled: &Unsettled, part: &mut Part) -> Result<()> {
        if part.remaining.iter().any(|path| languages::is_manifest(path) && !Regeneration::is_lock_file(path))
        {
            return Ok(());
        }
        let mut lock_files = unsettled.draft.generated.clone();
        lock_files.retain(|file| file.is_lock_file && !unsettled.files.contains(&file.path));
        if let Ok(made) = self.regenerate(&part.tree, &lock_files).await? {
            part.tree = made;
            part.remaining.retain(|path| lock_files.iter().all(|file| file.path != *path));
        }
        Ok(())
    }

    /// Where git merged a lock file's lines without a conflict, that must not pass for a resolution.
    async fn with_marked_lock_files(&self, draft: &Draft, tree: &TreeId, files: &[String]) -> Result<TreeId> {
        let (git, mut marked) = (&self.context.git, Blobs::new());
        for path in files {
            if Regeneration::is_lock_file(path) && draft.merged_as_text.contains(path) {
                let ours = git.file(&draft.sides.ours, path).await?.unwrap_or_default();
                let theirs = git.file(&draft.sides.theirs, path).await?.unwrap_or_default();
                let (ours, theirs) = (ours.trim_end(), theirs.trim_end());
                let text = format!("<<<<<<< HEAD\n{ours}\n=======\n{theirs}\n>>>>>>> yours\n");
                marked.push((path.clone(), git.write_blob(text).await?));
            }
        }
        git.with_blobs(tree, &marked).await
    }
}
