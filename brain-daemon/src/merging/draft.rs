//! Git's merge of two commits, with each file that needs more sorted by what can be done for it.

use super::markers::{has_markers, take_side};
use super::regenerate::{Generated, Generators};
use super::settled::conflict_key;
use crate::config::run_options::RunSettings;
use crate::workspace::RunContext;
use brain_checks::guard::keeps_tests;
use brain_checks::{Regeneration, Tree, is_test_file};
use brain_git::{CommitId, FileChange, Git, ObjectId, TextConflict, TreeId};
use brain_merge::{Conflict, Kind, Labels};
use brain_proto::Result;
use brain_support::blocking;
use std::collections::BTreeSet;

/// A merge with more conflicted files than this goes to an agent as git left it.
const MAX_FILES: usize = 100;
const MAX_TRIALS: usize = 6;
/// As the agent that is given the remaining conflicts sees the sides.
const LABELS: Labels = Labels { ours: "HEAD", base: "base", theirs: "yours" };

#[derive(Debug, Clone)]
pub struct Sides {
    pub base: CommitId,
    /// The work that was there first.
    pub ours: CommitId,
    pub theirs: CommitId,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Side {
    Ours,
    Theirs,
}

impl Side {
    pub const BOTH: [Side; 2] = [Side::Ours, Side::Theirs];
}

impl Sides {
    pub(super) fn get(&self, side: Side) -> &CommitId {
        match side {
            Side::Ours => &self.ours,
            Side::Theirs => &self.theirs,
        }
    }

    /// Two commits with a history in common.
    pub async fn of(git: &Git, ours: &CommitId, theirs: &CommitId) -> Result<Sides> {
        let base = git.command(["merge-base", ours, theirs]).id().await?;
        Ok(Sides { base, ours: ours.clone(), theirs: theirs.clone() })
    }

    /// For applying the change `from`..`to` to `onto`, as a cherry-pick would. Each may be a tree.
    pub async fn of_change(git: &Git, onto: &str, from: &str, to: &str) -> Result<Sides> {
        let [base, ours, theirs] = git.as_siblings(onto, from, to).await?;
        Ok(Sides { base, ours, theirs })
    }
}

#[derive(Debug, Clone)]
pub struct Draft {
    pub sides: Sides,
    /// What git made of it, with markers where it found conflicts.
    pub tree: TreeId,
    pub(super) files: Vec<MergedFile>,
    pub(super) generated: Vec<Generated>,
    /// The files that only an agent can merge.
    pub(super) left: Vec<LeftFile>,
    /// The generated files, among all of those, in which git found no conflict.
    pub(super) merged_as_text: Vec<String>,
}

/// A conflicted file that has candidates.
#[derive(Debug, Clone)]
pub(super) struct MergedFile {
    pub path: String,
    pub key: String,
    /// Never empty. The likeliest is first.
    pub candidates: Vec<ObjectId>,
}

#[derive(Debug, Clone)]
pub(super) struct LeftFile {
    pub path: String,
    /// The file with some of its conflicts settled.
    pub partial: Option<ObjectId>,
}

/// Whether a merge of this file counts only if a check exercises it.
pub(super) fn needs_check(path: &str) -> bool {
    !Kind::of(path).is_safe_unchecked()
}

pub(super) fn is_prose(path: &str) -> bool {
    Kind::of(path) == Kind::Prose
}

impl Draft {
    pub async fn new(context: &RunContext, settings: &RunSettings, sides: Sides) -> Result<Draft> {
        let (git, generators) = (&context.git, Generators::of(settings)?);
        let merged = git.merge(&sides.ours, &sides.theirs).await?;
        let may_settle = settings.auto_merge && merged.conflicts.len() <= MAX_FILES;
        let mut draft = Draft {
            sides,
            tree: merged.tree,
            files: Vec::new(),
            generated: Vec::new(),
            left: Vec::new(),
            merged_as_text: Vec::new(),
        };
        let is_generated =
            |path: &str| Regeneration::is_lock_file(path) || generators.command(path).is_some();
        for (ours, theirs) in draft.changed_by_both(git, is_generated).await? {
            let is_conflicted = merged.conflicts.contains(&ours.path);
            let found =
                Generated::new(context, &generators, &draft.sides, [ours, theirs], is_conflicted).await?;
            draft.generated.extend(found);
        }
        let can_be_made = |file: &Generated| may_settle && file.command.is_some();
        let unmade = draft.generated.iter().filter(|file| !can_be_made(file) && file.must_be_made());
        draft.left = unmade.map(|file| LeftFile { path: file.path.clone(), partial: None }).collect();
        let known: Vec<String> = draft.generated.iter().map(|file| file.path.clone()).collect();
        draft.merged_as_text =
            known.iter().filter(|path| !merged.conflicts.contains(path)).cloned().collect();
        draft.generated.retain(can_be_made);

        for path in merged.conflicts.into_iter().filter(|path| !known.contains(path)) {
            match merged.text_conflicts.iter().find(|conflict| conflict.path == path) {
                Some(conflict) if may_settle && !is_generated(&path) => draft.add(context, conflict).await?,
                _ => draft.left.push(LeftFile { path, partial: None }),
            }
        }
        Ok(draft)
    }

    /// Whether git's merge is the result.
    pub fn is_clean(&self) -> bool {
        self.files.is_empty() && self.generated.is_empty() && self.left.is_empty()
    }

    /// Every file for which git's merge is not the result.
    pub(super) fn conflicted_paths(&self) -> BTreeSet<String> {
        let (files, left) = (self.files.iter().map(|it| &it.path), self.left.iter().map(|it| &it.path));
        files.chain(left).chain(self.generated.iter().map(|it| &it.path)).cloned().collect()
    }

    pub(super) fn is_prose(&self) -> bool {
        self.generated.is_empty() && self.conflicted_paths().iter().all(|path| is_prose(path))
    }

    /// Each side's change to the files that are `wanted`, that both have, and that they changed differently.
    pub(super) async fn changed_by_both(
        &self,
        git: &Git,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<(FileChange, FileChange)>> {
        let mut theirs = git.changes(&self.sides.base, &self.sides.theirs).await?;
        theirs.retain(|change| !change.is_removed() && wanted(&change.path));
        if theirs.is_empty() {
            return Ok(Vec::new());
        }
        let with_theirs = |ours: FileChange| {
            let theirs = theirs.iter().find(|theirs| theirs.path == ours.path && theirs.new != ours.new)?;
            (!ours.is_removed()).then(|| (ours, theirs.clone()))
        };
        let ours = git.changes(&self.sides.base, &self.sides.ours).await?;
        Ok(ours.into_iter().filter_map(with_theirs).collect())
    }

    async fn add(&mut self, context: &RunContext, conflict: &TextConflict) -> Result<()> {
        let (git, path) = (&context.git, conflict.path.clone());
        let (mut candidates, mut partial) = (Vec::new(), None);
        if self.may_merge(context, conflict).await? {
            let base = match &conflict.base {
                Some(base) => git.read_blob(base).await?,
                None => Vec::new(),
            };
            let (ours, theirs) =
                tokio::try_join!(git.read_blob(&conflict.ours), git.read_blob(&conflict.theirs))?;
            let name = path.clone();
            let (texts, partial_text) =
                blocking(move || Ok(make_candidates(&name, [&base, &ours, &theirs]))).await?;
            for text in texts {
                candidates.push(git.write_blob(text).await?);
            }
            if let Some(text) = partial_text {
                partial = Some(git.write_blob(text).await?);
            }
        }
        if candidates.is_empty() {
            self.left.push(LeftFile { path, partial });
        } else {
            let key = conflict_key(&path, &conflict.ours, &conflict.theirs);
            self.files.push(MergedFile { path, key, candidates });
        }
        Ok(())
    }

    async fn may_merge(&self, context: &RunContext, conflict: &TextConflict) -> Result<bool> {
        // Two documents of one name are rivals, and no check would notice that both were kept.
        if conflict.base.is_none() && is_prose(&conflict.path) {
            return Ok(false);
        }
        // A merge driver that fails without writing markers has declined to merge the file.
        if !context.git.file(&self.tree, &conflict.path).await?.is_some_and(|text| has_markers(&text)) {
            return Ok(false);
        }
        let path = conflict.path.clone();
        context.inspect(&self.sides.ours, move |tree: &Tree| Regeneration::of(tree, &path).is_none()).await
    }

    /// The choices to try, in order. Each gives every one of `files` a rank among its candidates.
    pub(super) fn choices(&self) -> Vec<Vec<usize>> {
        // The order of two tests or two sentences seldom decides whether a check passes.
        let files = self.files.iter();
        choices(
            &files
                .map(|it| (it.candidates.len(), needs_check(&it.path) && !is_test_file(&it.path)))
                .collect::<Vec<_>>(),
        )
    }

    pub(super) fn blobs(&self, choice: &[usize]) -> Vec<(String, ObjectId)> {
        self.files
            .iter()
            .zip(choice)
            .map(|(file, rank)| (file.path.clone(), file.candidates[*rank].clone()))
            .collect()
    }

    pub(super) fn likeliest(&self) -> Vec<usize> {
        vec![0; self.files.len()]
    }
}

/// The candidates, or else the partly merged file, that keep both sides' tests.
fn make_candidates(path: &str, [base, ours, theirs]: [&[u8]; 3]) -> (Vec<String>, Option<String>) {
    let settlement = brain_merge::settle(Conflict { path, base, ours, theirs }, LABELS);
    let versions = [base, ours, theirs].map(String::from_utf8_lossy);
    let keeps = |merges: &[&str]| keeps_tests(path, versions.each_ref().map(|it| it.as_ref()), merges);
    let candidates = settlement.candidates.into_iter().map(|candidate| candidate.text);
    let partial = settlement.partial.map(|partial| partial.text);
    (
        candidates.filter(|text| keeps(&[text.as_str()])).collect(),
        partial.filter(|text| {
            keeps(&Side::BOTH.map(|side| take_side(text, side)).each_ref().map(String::as_str))
        }),
    )
}

/// Each file is its number of candidates, and whether its choice is likely to matter. Those move
/// together first, since what is right for one file is often right for the next.
fn choices(files: &[(usize, bool)]) -> Vec<Vec<usize>> {
    let moving = |rank: usize, moves: &dyn Fn(usize) -> bool| -> Vec<usize> {
        (0..files.len()).map(|at| if moves(at) { rank.min(files[at].0 - 1) } else { 0 }).collect()
    };
    let ranks = || 0..brain_merge::MAX_CANDIDATES;
    let together = ranks().map(|rank| moving(rank, &|at| files[at].1));
    let singly = (0..files.len()).filter(|at| files[*at].1).map(|one| moving(1, &|at| at == one));
    let others = ranks().flat_map(|rank| [moving(rank, &|at| !files[at].1), moving(rank, &|_| true)]);
    let mut choices = Vec::new();
    for choice in together.chain(singly).chain(others) {
        if choices.len() < MAX_TRIALS && !choices.contains(&choice) {
            choices.push(choice);
        }
    }
    choices
}

#[test]
fn sources_are_varied_before_tests_and_trials_are_few() {
    assert_eq!(choices(&[]), [[0; 0]]);
    assert_eq!(choices(&[(2, true), (2, false)]), [[0, 0], [1, 0], [0, 1], [1, 1]]);
    assert_eq!(
        choices(&[(2, true), (1, true), (3, true)])[..4],
        [[0, 0, 0], [1, 0, 1], [1, 0, 2], [1, 0, 0]]
    );
    assert_eq!(choices(&[(4, true); 50]).len(), MAX_TRIALS);
}

#[test]
fn a_partly_merged_file_must_keep_the_tests_too() {
    let partial = |ours: &str, theirs: &str| {
        let file = |limit: u32, imports: &str, body: &str| {
            format!(
                "import a\n{imports}\n\ndef test_limit():\n    assert a == {limit}\n\n\ndef test_old():\n    one()\n    two()\n    three()\n    four()\n{body}"
            )
        };
        let versions = [file(1, "", ""), file(2, "import b\n", ours), file(3, "import c\n", theirs)];
        make_candidates("test_a.py", versions.each_ref().map(String::as_bytes)).1
    };
    let class = |test: &str| format!("\n\nclass TestNew:\n    def {test}(self):\n        pass\n");
    assert!(partial(&class("test_b"), &class("test_c")).is_some());
    // Joined, the two would be one test that neither side wrote.
    let described = |text: &str| class("test_b").replace("pass", &format!("# {text}\n        pass"));
    assert_eq!(partial(&described("For b."), &described("For c.")), None);
}
