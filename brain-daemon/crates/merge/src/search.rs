//! Tries each set of choices, and keeps the results that pass every check.

use crate::encoding::Versions;
use crate::engine::{self, Choices, Fuel};
use crate::format::Format;
use crate::lines::Hunks;
use crate::numbering::renumbered;
use crate::rules::calls::Calls;
use crate::tree::Tree;
use crate::verify::Verifier;
use crate::{BASE, Candidate, Kind, Labels, MAX_CANDIDATES, OURS, Partial, Place, Reason, THEIRS};

/// About one unit for each word that is compared or written.
const FUEL: usize = 60_000_000;

/// The likeliest first.
const CHOICES: [Choices; 8] = [
    Choices { swaps_order: false, swaps_positions: false, assumes_sets: false },
    Choices { swaps_order: true, swaps_positions: true, assumes_sets: false },
    Choices { swaps_order: false, swaps_positions: false, assumes_sets: true },
    Choices { swaps_order: true, swaps_positions: true, assumes_sets: true },
    Choices { swaps_order: false, swaps_positions: true, assumes_sets: false },
    Choices { swaps_order: true, swaps_positions: false, assumes_sets: false },
    Choices { swaps_order: false, swaps_positions: true, assumes_sets: true },
    Choices { swaps_order: true, swaps_positions: false, assumes_sets: true },
];

pub enum Found {
    Candidates(Vec<Candidate>),
    Disagreement(Option<Partial>),
}

pub fn search(format: Format, kind: Kind, versions: &Versions, labels: Labels) -> Result<Found, Reason> {
    let trees = parse(format, &versions.texts)?;
    let calls = Calls::new(&trees);
    let hunks = Hunks::new(&versions.texts);
    let search = Search {
        kind,
        versions,
        hunks: &hunks,
        calls: &calls,
        verifier: Verifier::new(&trees, &calls),
        fuel: Fuel::new(FUEL),
    };
    let candidates = search.candidates(&trees);
    if !candidates.is_empty() {
        return Ok(Found::Candidates(candidates));
    }
    if search.fuel.is_empty() {
        return Err(Reason::TooLarge);
    }

    // The tree is stricter than git in places. With git's clean hunks applied, only its conflicts count.
    let narrowed = Some(hunks.narrowed()).filter(|texts| hunks.has_conflict() && *texts != versions.texts);
    let narrowed = narrowed.as_ref().and_then(|texts| parse(format, texts).ok());
    let candidates = narrowed.as_ref().map(|trees| search.candidates(trees)).unwrap_or_default();
    if !candidates.is_empty() {
        return Ok(Found::Candidates(candidates));
    }
    let partial = narrowed.iter().chain([&trees]).find_map(|trees| search.partial(trees, labels));
    if search.fuel.is_empty() {
        return Err(Reason::TooLarge);
    }
    Ok(Found::Disagreement(partial.filter(|partial| !partial.places.is_empty())))
}

fn parse(format: Format, [base, ours, theirs]: &[String; 3]) -> Result<[Tree<'_>; 3], Reason> {
    Ok([Tree::parse(format, base)?, Tree::parse(format, ours)?, Tree::parse(format, theirs)?])
}

struct Search<'a> {
    kind: Kind,
    versions: &'a Versions<'a>,
    hunks: &'a Hunks<'a>,
    calls: &'a Calls<'a>,
    verifier: Verifier<'a>,
    fuel: Fuel,
}

impl Search<'_> {
    /// Only a check can show that a list is a set, so a file that needs no check gets no such guess.
    fn choices(&self) -> impl Iterator<Item = Choices> {
        CHOICES.into_iter().filter(|choices| !choices.assumes_sets || !self.kind.is_safe_unchecked())
    }

    fn candidates(&self, trees: &[Tree; 3]) -> Vec<Candidate> {
        let mut tried: Vec<String> = Vec::new();
        let mut candidates = Vec::new();
        for choices in self.choices() {
            // The choices that swap only one order can end no disagreement that the others had.
            if candidates.len() == MAX_CANDIDATES || (choices.is_mixed() && tried.is_empty()) {
                break;
            }
            let output = engine::merge(trees, self.calls, &self.fuel, choices, OURS);
            if output.disputes > 0 || self.fuel.is_empty() || tried.contains(&output.text) {
                continue;
            }
            if self.verifier.accepts(&output) {
                let is_prose = (trees[OURS].format, self.kind) == (Format::Prose, Kind::Prose);
                let text = if is_prose { renumbered(trees, &output.text) } else { output.text.clone() };
                candidates
                    .push(Candidate { text: self.versions.encode(&text), places: self.hunks.places(&text) });
            }
            tried.push(output.text);
        }
        candidates
    }

    /// Merges three times, each time with one version's side of every disagreement. The results
    /// differ only where an agent is needed.
    fn partial(&self, trees: &[Tree; 3], labels: Labels) -> Option<Partial> {
        let merge = |choices, shown| engine::merge(trees, self.calls, &self.fuel, choices, shown);
        let tries = self
            .choices()
            .filter(|choices| !choices.is_mixed())
            .map(|choices| (choices, merge(choices, OURS)));
        let sound = tries.filter(|(_, output)| output.disputes > 0 && self.verifier.is_sound(output));
        let (choices, ours) = sound.min_by_key(|(_, output)| output.disputes)?;
        let texts = [merge(choices, BASE).text, ours.text, merge(choices, THEIRS).text];
        let (text, remaining) = Hunks::new(&texts).marked(labels);
        if remaining.is_empty() || !self.verifier.has_additions(&text) {
            return None;
        }
        let places =
            self.hunks.places(&text).into_iter().flat_map(|place| outside(place, &remaining)).collect();
        Some(Partial { text: self.versions.encode(&text), places, remaining })
    }
}

/// The parts of `place` that are in none of the `hunks`, which are in order.
fn outside(place: Place, hunks: &[Place]) -> Vec<Place> {
    let first = hunks.partition_point(|hunk| hunk.end < place.start);
    let mut touching = hunks[first..].iter().take_while(|hunk| hunk.start <= place.end).peekable();
    if touching.peek().is_none() {
        return vec![place];
    }
    let mut parts = Vec::new();
    let mut start = place.start;
    for hunk in touching {
        parts.push(start..hunk.start);
        start = hunk.end;
    }
    parts.push(start..place.end);
    parts.retain(|part| !part.is_empty());
    parts
}
