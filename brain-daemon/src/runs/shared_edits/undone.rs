//! Decides, from a shared folder's log, which edits were lost. The log says only who was working at
//! each step, so an edit counts as lost unless one agent alone must have both made and undone it.

use super::Step;
use brain_git::FileChange;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

type Lines = HashSet<Vec<u8>>;

/// The steps that undid an edit which is still missing at the end, each with the files.
/// `has_one_editor` says whether just one agent was seen to edit a file with its tools.
pub fn find(
    steps: &[Step],
    read: impl Fn(&str) -> Option<Vec<u8>>,
    has_one_editor: impl Fn(&str) -> bool,
) -> BTreeMap<usize, BTreeSet<String>> {
    let mut histories: BTreeMap<&str, Vec<(usize, &FileChange)>> = BTreeMap::new();
    for (number, step) in steps.iter().enumerate() {
        for change in
            step.changes.iter().filter(|change| !change.is_submodule() && !change.reversed().is_submodule())
        {
            histories.entry(&change.path).or_default().push((number, change));
        }
    }
    let lines = |id: &str| -> Lines {
        let text = if is_absent(id) { Vec::new() } else { read(id).unwrap_or_else(|| id.into()) };
        let lines = text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
        lines.filter(|line| !line.is_empty()).map(<[u8]>::to_vec).collect()
    };
    let mut undone: BTreeMap<usize, BTreeSet<String>> = BTreeMap::new();
    let mut lines_by_id: HashMap<&str, Lines> = HashMap::new();
    for (path, history) in histories.iter().filter(|(_, history)| history.len() > 1) {
        let last = history[history.len() - 1].1;
        let (final_lines, mut versions) = (lines(&last.new), HashSet::new());
        for (index, (made_in, change)) in history.iter().enumerate() {
            versions.insert(&change.old);
            // A return to an earlier version is the undoing, not an edit.
            if versions.contains(&change.new) || change.new == last.new {
                continue;
            }
            let edit = Edit::new(change, lines);
            if !edit.is_missing_from(&last.new, &final_lines) {
                continue;
            }
            let later = history[index + 1..].iter().rev();
            let undoing = later.take_while(|(_, later)| edit.is_missing_from(&later.new, &lines(&later.new)));
            let Some((undone_in, undoing)) = undoing.last() else { continue };
            let (authors, suspects) = (&steps[*made_in].agents, &steps[*undone_in].agents);
            let is_own_doing = suspects.is_empty()
                || (suspects.len() == 1 && suspects == authors)
                || (!versions.contains(&undoing.new) && has_one_editor(path));
            // Git and editors remove a file for a moment when they replace it. A real revert of a
            // removal brings back the version from before the run.
            let was_replaced = is_absent(&change.new) && undoing.new != history[0].1.old;
            // A snapshot takes a moment, so it may see only one end of a move, and the next the other.
            let written_since = |first: usize| {
                let changes = steps.iter().take(undone_in + 2).skip(first).flat_map(|step| &step.changes);
                changes.filter(|other| other.path != *path && !is_absent(&other.new))
            };
            // The file may also have grown between the last look at it and the move.
            let mut was_moved = || {
                let last_seen = lines(&undoing.old);
                written_since(*made_in).any(|other| other.new == undoing.old)
                    || written_since(undone_in - 1).any(|other| {
                        let theirs = lines_by_id.entry(&other.new).or_insert_with(|| lines(&other.new));
                        !last_seen.is_empty() && last_seen.is_subset(theirs)
                    })
            };
            if !(is_own_doing || was_replaced || (is_absent(&undoing.new) && was_moved())) {
                undone.entry(*undone_in).or_default().insert((*path).to_owned());
            }
        }
    }
    undone
}

fn is_absent(id: &str) -> bool {
    id.bytes().all(|digit| digit == b'0')
}

struct Edit<'a> {
    change: &'a FileChange,
    added: Lines,
    removed: Lines,
    /// A file is often empty for a moment while it is written.
    leaves_empty: bool,
}

impl<'a> Edit<'a> {
    fn new(change: &'a FileChange, lines: impl Fn(&str) -> Lines) -> Edit<'a> {
        let (old, new) = (lines(&change.old), lines(&change.new));
        let leaves_empty = new.is_empty() && !is_absent(&change.new);
        Edit { change, added: &new - &old, removed: &old - &new, leaves_empty }
    }

    /// Whether a version has none of the lines that the edit added, and all that it removed.
    fn is_missing_from(&self, id: &str, lines: &Lines) -> bool {
        let changes_lines = !self.added.is_empty() || !self.removed.is_empty();
        !self.leaves_empty
            && (self.change.old == *id
                || (changes_lines && self.added.is_disjoint(lines) && self.removed.is_subset(lines)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The steps that undo an edit, for files that go through these versions with these agents at work.
    /// `|` separates the files. A version's text serves as its id, and `0` is no file.
    fn undoing_steps<'a>(first: &'a str, later: &[(&str, &'a str)]) -> Vec<usize> {
        let mut before = first;
        let step = |(agents, after): &(&str, &'a str)| {
            let versions = std::mem::replace(&mut before, after).split('|').zip(after.split('|'));
            let change = |(file, (old, new)): (usize, (&str, &str))| {
                (old != new).then(|| FileChange {
                    path: file.to_string(),
                    old_mode: "100644".into(),
                    new_mode: "100644".into(),
                    old: old.into(),
                    new: new.into(),
                })
            };
            Step {
                before: "".into(),
                changes: versions.enumerate().filter_map(change).collect(),
                agents: agents.chars().map(String::from).collect(),
            }
        };
        let steps: Vec<Step> = later.iter().map(step).collect();
        find(&steps, |id| Some(id.replace(' ', "\n").into()), |_| false).into_keys().collect()
    }

    #[test]
    fn a_move_loses_nothing_whenever_the_snapshots_fall() {
        for later in [
            &["x A|0", "0|x A"][..],
            &["x A|0", "0|0", "0|x A"],
            &["x A|0", "x A|x A", "0|x A"],
            &["x A|0", "0|x A B"],
            // A temporary file, seen while it was being written.
            &["x|y", "y z|0"],
            &["x|y", "x|0", "y z|0"],
        ] {
            let later: Vec<(&str, &str)> = later.iter().map(|versions| ("ab", *versions)).collect();
            assert!(undoing_steps("x|0", &later).is_empty(), "{later:?}");
        }
        assert_eq!(undoing_steps("x|0", &[("ab", "x A|0"), ("ab", "0|x B")]), [1]);
        assert_eq!(undoing_steps("x|y", &[("ab", "x A|y A"), ("ab", "0|y A")]), [1]);
    }

    #[test]
    fn a_revert_a_stale_overwrite_and_a_deletion_are_found() {
        assert_eq!(undoing_steps("x", &[("ab", "x A"), ("ab", "x")]), [1]);
        assert_eq!(undoing_steps("x", &[("a", "x A"), ("b", "x B")]), [1]);
        assert_eq!(undoing_steps("x", &[("ab", "y"), ("ab", "z"), ("ab", "x"), ("ab", "x B")]), [2]);
        assert_eq!(undoing_steps("0", &[("ab", "A"), ("ab", "0")]), [1]);
        assert_eq!(undoing_steps("x", &[("ab", "0"), ("ab", "x")]), [1]);
    }

    #[test]
    fn further_work_a_stash_that_came_back_and_an_agents_own_revert_are_not() {
        for later in [
            &[("ab", "x A"), ("ab", "x A B")][..],
            &[("ab", "y"), ("ab", "z")],
            &[("ab", "x A"), ("ab", "x"), ("ab", "x A B")],
            &[("ab", " "), ("ab", "x")],
            &[("ab", "x A"), ("ab", "0"), ("ab", "x A")],
            &[("a", "x A"), ("a", "x")],
        ] {
            assert!(undoing_steps("x", later).is_empty(), "{later:?}");
        }
    }
}
