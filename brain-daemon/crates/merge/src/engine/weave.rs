//! Puts together what both sides added in one place.

use super::Engine;
use super::list::{Entry, List};
use crate::format::Format;
use crate::rules::rank::{self, Rank, SortKey, Sorting};
use crate::rules::{sentences, values};
use crate::tree::{Node, Style, words};
use crate::{OURS, THEIRS, diff, other};
use std::cell::OnceCell;

/// A shorter list of code may be in order by chance.
const MIN_SORTED_ITEMS: usize = 3;

/// The indices of our new items and of theirs.
type Runs<'r> = [&'r [usize]; 2];
const SIDES: [usize; 2] = [OURS, THEIRS];

pub struct Weaver<'w, 'n> {
    engine: &'w Engine<'w>,
    list: &'w List<'n>,
    sorting: OnceCell<Option<Sorting>>,
}

impl<'w, 'n> Weaver<'w, 'n> {
    pub fn new(engine: &'w Engine<'w>, list: &'w List<'n>) -> Weaver<'w, 'n> {
        Weaver { engine, list, sorting: OnceCell::new() }
    }

    fn node(&self, side: usize, index: usize) -> &'n Node {
        &self.list.item(side, index).node
    }

    fn text(&self, side: usize, index: usize) -> &'w str {
        self.engine.trees[side].text(self.node(side, index))
    }

    /// A comment that stands alone has the rank of what follows it.
    fn rank(&self, side: usize, index: usize) -> Rank {
        let following = self.list.views[side].items[index..].iter().take(4).map(|item| &item.node);
        let rank = |node| rank::of(&self.engine.trees[side], self.list.node, node);
        let node = self.node(side, index);
        match following.clone().find(|node| !node.is_comment()) {
            Some(code) if node.is_comment() => rank(code).min(Rank::Late),
            _ => rank(node),
        }
    }

    pub fn is_last(&self, side: usize, index: usize) -> bool {
        self.rank(side, index) == Rank::Last
    }

    /// `None` if the additions disagree. `first` is the side that comes first, if the base says so.
    /// `is_one_edit` says that they are two versions of one thing, such as what replaces one statement.
    pub fn weave(
        &self,
        [ours, theirs]: &[Vec<usize>; 2],
        first: Option<usize>,
        is_one_edit: bool,
    ) -> Option<Vec<Entry<'n>>> {
        let mut entries = Vec::new();
        let mut from = (0, 0);
        for to in self.shared([ours, theirs], is_one_edit).into_iter().chain([(ours.len(), theirs.len())]) {
            entries.extend(self.interleave([&ours[from.0..to.0], &theirs[from.1..to.1]], first)?);
            if to.0 < ours.len() {
                entries.push(Entry::at([None, Some(ours[to.0]), Some(theirs[to.1])]));
            }
            from = (to.0 + 1, to.1 + 1);
        }
        Some(entries)
    }

    /// The positions in the two runs of the items that both added, and that are to be written once.
    /// In an ordered list, each addition keeps its own copy unless it is the start of the other.
    fn shared(&self, [ours, theirs]: Runs, is_one_edit: bool) -> Vec<(usize, usize)> {
        let hashes = |side: usize, run: &[usize]| {
            run.iter().map(|index| self.node(side, *index).hash).collect::<Vec<_>>()
        };
        let (our_hashes, their_hashes) = (hashes(OURS, ours), hashes(THEIRS, theirs));
        let style = self.list.node.style;
        let shorter = ours.len().min(theirs.len());
        if our_hashes[..shorter] == their_hashes[..shorter]
            && (style != Style::Words || ours.len() == theirs.len())
        {
            return (0..shorter).map(|at| (at, at)).collect();
        }
        if style == Style::Words {
            return Vec::new();
        }
        let kept = diff::kept(our_hashes.into_iter(), their_hashes.into_iter());
        let pairs: Vec<(usize, usize)> =
            kept.iter().enumerate().filter_map(|(at, kept)| Some((at, (*kept)?))).collect();
        let shares_repeats = is_one_edit || self.engine.choices.assumes_sets;
        let is_text = style == Style::Lines && self.list.node.kind != "fence";
        // A passage that is whole within the other side's is not worth saying twice.
        let is_quoted = is_text && pairs.windows(2).all(|pair| pair[1] == (pair[0].0 + 1, pair[0].1 + 1));
        if pairs.len() == shorter && (shares_repeats || is_quoted) {
            return pairs;
        }
        let opening = pairs.iter().enumerate().take_while(|(at, pair)| **pair == (*at, *at)).count();
        let is_shared = |(at, _): &(usize, usize)| {
            let index = ours[*at];
            let has_words = is_text && words(self.text(OURS, index)).next().is_some();
            // A statement that follows two different ones, such as a check for an error, is needed twice.
            let is_opening = *at < opening && shares_repeats && (style.is_block() || has_words);
            self.engine.is_member(self.list, OURS, index) || self.is_last(OURS, index) || is_opening
        };
        pairs.into_iter().filter(is_shared).collect()
    }

    fn interleave(&self, runs: Runs, first: Option<usize>) -> Option<Vec<Entry<'n>>> {
        let has_both = runs.iter().all(|run| !run.is_empty());
        if has_both && first.is_none() && !self.may_follow_each_other(runs) {
            return None;
        }
        let (first, sorting) = if has_both { self.order(runs, first) } else { (OURS, None) };
        let mut rest = [&[], runs[0], runs[1]];
        let mut entries = Vec::new();
        while let (Some(a), Some(b)) = (rest[first].first(), rest[other(first)].first()) {
            let heads = [(first, *a), (other(first), *b)];
            let ranks = heads.map(|(side, index)| self.rank(side, index));
            let keys = heads.map(|(side, index)| sorting.map(|sorting| self.sort_key(sorting, side, index)));
            let is_overtaken = (ranks[1], &keys[1]) < (ranks[0], &keys[0]);
            let has_one_key = self.list.identities[first][*a].key.is_some()
                && self.list.identities[first][*a].key == self.list.identities[other(first)][*b].key;
            // Parameters keep the order that the file's arguments were given.
            if (ranks == [Rank::Last; 2] && !has_one_key)
                || (is_overtaken && self.list.node.style == Style::Parameters && ranks[0] != Rank::Last)
            {
                return None;
            }
            let (side, index) = heads[usize::from(is_overtaken)];
            entries.push(Entry::only(side, index));
            rest[side] = &rest[side][1..];
        }
        entries.extend(
            SIDES.into_iter().flat_map(|side| rest[side].iter().map(move |index| Entry::only(side, *index))),
        );
        Some(entries)
    }

    /// Whether this list can take both additions, one after the other.
    fn may_follow_each_other(&self, runs: Runs) -> bool {
        let all = |holds: &dyn Fn(usize, usize) -> bool| {
            SIDES.into_iter().zip(runs).all(|(side, run)| run.iter().all(|index| holds(side, *index)))
        };
        let both_have = |marks: &[&str]| {
            SIDES
                .into_iter()
                .zip(runs)
                .all(|(side, run)| run.iter().any(|index| marks.contains(&self.text(side, *index))))
        };
        let (ours, theirs) = (runs[0][0], runs[1][0]);
        match self.list.node.style {
            Style::Words | Style::Lines if self.have_rival_sentences(runs) => false,
            Style::Fixed => all(&|side, index| {
                self.list.identities[side][index].key.is_some() || self.node(side, index).is_comment()
            }),
            Style::Chain if self.list.node.kind == "chain" => {
                all(&|side, index| values::is_builder_step(self.node(side, index)))
            }
            Style::Chain => ours > 0 && theirs > 0,
            // Two sentences, or two more items of an enumeration.
            Style::Words => {
                let [our_words, their_words] = [0, 1].map(|at| {
                    let words = runs[at].iter().map(|index| self.text(SIDES[at], *index));
                    words.filter(|word| !word.starts_with(|c: char| c.is_ascii_digit())).collect::<Vec<_>>()
                });
                // In a comment or docstring, two phrases that read awkwardly are not worth an agent.
                let is_phrase = self.engine.trees[OURS].format != Format::Prose
                    && our_words.len().max(their_words.len()) > 1;
                ((both_have(&[".", "!", "?", "。"]) || is_phrase) && our_words != their_words)
                    || both_have(&[","])
            }
            Style::Arguments => {
                let previous = ours.checked_sub(1).map(|index| self.node(OURS, index));
                !values::are_rival_arguments(previous, self.node(OURS, ours), self.node(THEIRS, theirs))
                    || self.engine.calls.is_grown(&self.engine.trees[OURS], self.list.node)
            }
            _ => true,
        }
    }

    /// Whether the sides added nearly the same sentence to one paragraph.
    fn have_rival_sentences(&self, runs: Runs) -> bool {
        let is_running_text = |at: usize| {
            let mut kinds = runs[at].iter().map(|index| self.node(SIDES[at], *index).kind);
            self.list.node.kind != "fence" && kinds.all(|kind| matches!(kind, "word" | "line"))
        };
        if !is_running_text(0) || !is_running_text(1) {
            return false;
        }
        let [ours, theirs] = [0, 1].map(|at| {
            let [first, last] = [0, runs[at].len() - 1].map(|end| &self.node(SIDES[at], runs[at][end]).range);
            sentences::split(&self.engine.trees[SIDES[at]].source[first.start..last.end])
        });
        self.engine.fuel.burn(ours.iter().map(Vec::len).sum::<usize>() * theirs.len());
        let has_rival =
            |a: &Vec<String>| !theirs.contains(a) && theirs.iter().any(|b| sentences::are_rivals(a, b));
        self.engine.fuel.is_empty() || ours.iter().any(has_rival)
    }

    /// The side whose addition comes first, and the sorting that overrules it.
    fn order(&self, runs: Runs, given: Option<usize>) -> (usize, Option<Sorting>) {
        let choices = self.engine.choices;
        if self.list.node.style.is_positional() {
            return (given.unwrap_or(if choices.swaps_positions { THEIRS } else { OURS }), None);
        }
        let sorting = self.sorting(runs);
        let (ours, theirs) = (runs[0][0], runs[1][0]);
        let is_theirs_first = match sorting {
            Some(sorting) => self.sort_key(sorting, THEIRS, theirs) < self.sort_key(sorting, OURS, ours),
            // An addition that continues what is above it comes before one that starts after a blank line.
            None => {
                self.starts_group(OURS, ours)
                    && !self.starts_group(THEIRS, theirs)
                    && theirs > 0
                    && self.rank(OURS, ours) == self.rank(THEIRS, theirs)
            }
        };
        let first = given.unwrap_or(if is_theirs_first != choices.swaps_order { THEIRS } else { OURS });
        let is_member = |side: usize, index: usize| {
            self.engine.is_member(self.list, side, index) || self.node(side, index).is_comment()
        };
        let may_mingle = choices.assumes_sets
            || self.list.is_set
            || SIDES.into_iter().zip(runs).all(|(side, run)| run.iter().all(|index| is_member(side, *index)));
        (first, sorting.filter(|_| may_mingle && !choices.swaps_order))
    }

    fn starts_group(&self, side: usize, index: usize) -> bool {
        index > 0
            && self.engine.trees[side].source[self.list.views[side].gap(index)].matches('\n').count() > 1
    }

    fn sort_key(&self, sorting: Sorting, side: usize, index: usize) -> SortKey {
        sorting.key(&self.engine.trees[side], self.node(side, index))
    }

    /// The order that the additions should keep, if the list has one.
    fn sorting(&self, runs: Runs) -> Option<Sorting> {
        let trees = self.engine.trees;
        let all = |holds: &dyn Fn(usize, &Node) -> bool| {
            SIDES
                .into_iter()
                .zip(runs)
                .all(|(side, run)| run.iter().all(|index| holds(side, self.node(side, *index))))
        };

        if all(&|side, node| rank::is_release(&trees[side], node)) {
            return Some(Sorting::NewestRelease);
        }
        if all(&|_, node| rank::is_import(node)) || self.list.node.kind == "import_spec_list" {
            let is_one_group = self.starts_group(OURS, runs[0][0]) == self.starts_group(THEIRS, runs[1][0]);
            return is_one_group.then_some(Sorting::IgnoringCase);
        }
        *self.sorting.get_or_init(|| {
            let is_list_of_names =
                matches!(self.list.node.kind, "use_list" | "named_imports" | "import_from_statement");
            let least = if trees[OURS].format.is_data() || is_list_of_names { 1 } else { MIN_SORTED_ITEMS };
            let is_sorted = |sorting: &Sorting| {
                SIDES.into_iter().all(|side| {
                    let nodes = self.list.views[side].items.iter().map(|item| &item.node);
                    let nodes = nodes.filter(|node| !node.is_comment() && node.kind != "header");
                    self.list.len(side) >= least
                        && nodes.map(|node| sorting.key(&trees[side], node)).is_sorted()
                })
            };
            let may_be_sorted = matches!(self.list.node.style, Style::Members | Style::Elements);
            [Sorting::IgnoringCase, Sorting::ByBytes].into_iter().filter(|_| may_be_sorted).find(is_sorted)
        })
    }
}
