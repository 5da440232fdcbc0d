//! Finds the memories worth ranking: those whose own words match best, and their neighbours.

use super::index::{Posting, Reader};
use super::rank::{self, Candidate, Evidence};
use super::space::{self, Slot, Space};
use crate::host::memory::query::{Query, Strength, Wanted};
use crate::host::memory::words::{self, Term};
use crate::store::View;
use brain_proto::{Result, Timestamp};
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

/// BM25's saturation, and its length penalty, which is low because a long message says more.
const K1: f32 = 1.0;
const B: f32 = 0.4;
/// Everyday words and fragments count, though less than a word that names the subject.
const FAINT: f32 = 0.6;
/// A speaker's name in a text is mostly someone else addressing them.
const ADDRESSED: f32 = 0.1;
/// Terms are read rarest first until this many postings are, which bounds the time of any query.
const MAX_POSTINGS: usize = 150_000;
const ALWAYS_READ_TERMS: usize = 3;
const SEEDS: usize = 40;
/// Only a question, not a document, is searched for speakers' names.
const MAX_QUESTION_TERMS: usize = 32;
const MAX_IN_PERIOD: u32 = 2000;

pub struct Search<'a> {
    pub room: &'a str,
    pub query: &'a Query,
    pub category: Option<&'a str>,
    pub limit: usize,
    /// The slots that are close in meaning, and how close, up to 1.
    pub similar: &'a HashMap<Slot, f32>,
}

#[derive(Default)]
pub struct Found {
    /// Each memory's `seq` and score, the best first.
    pub hits: Vec<(i64, f32)>,
    pub weights: HashMap<Term, f32>,
}

struct Weighed {
    wanted: Wanted,
    count: usize,
    weight: f32,
    postings: Vec<Posting>,
}

/// What one memory's own words have in common with the query.
#[derive(Clone, Copy, Default)]
struct Tally {
    score: f32,
    /// The weight of the terms that it holds.
    covered: f32,
    /// Reaches 2 once the match is unlikely to be chance.
    clues: u8,
}

pub fn search(view: &View, space: &Space, search: &Search) -> Result<Found> {
    let query = search.query;
    let is_question = query.terms.len() <= MAX_QUESTION_TERMS;
    let names = query.terms.iter().filter(|_| is_question).map(|wanted| words::speaker_term(wanted.term));
    let category = search.category.map(words::category_term);
    let all = query.terms.iter().map(|wanted| wanted.term).chain(names).chain(category);
    let reader = Reader::new(view, space, all.collect())?;
    let (terms, speaker, whole) = weigh(&reader, space, query, is_question)?;

    let average = (space.words as f32 / space.memories.max(1) as f32).max(1.0);
    let score = |term: &Weighed, posting: &Posting| {
        let count = f32::from(posting.count);
        term.weight * count * (K1 + 1.0) / (count + K1 * (1.0 - B + B * f32::from(posting.length) / average))
    };
    let mut tallies = vec![Tally::default(); space.last_slot as usize + 1];
    let mut touched = Vec::new();
    for (term, posting) in
        terms.iter().flat_map(|term| term.postings.iter().map(move |posting| (term, posting)))
    {
        let Some(tally) = tallies.get_mut(posting.slot as usize) else { continue };
        touched.extend((tally.covered == 0.0).then_some(posting.slot));
        tally.score += score(term, posting);
        tally.covered += term.weight;
        tally.clues = tally.clues.saturating_add(clues(term, posting));
    }
    let members = category.map(|term| reader.postings(term)).transpose()?;
    let is_allowed = |slot: &Slot| {
        members
            .as_ref()
            .is_none_or(|members| members.binary_search_by_key(slot, |posting| posting.slot).is_ok())
    };
    touched.retain(is_allowed);
    // One shared word is chance, unless it is a good part of what was asked.
    let is_relevant =
        |slot: &Slot| tallies[*slot as usize].clues >= 2 || tallies[*slot as usize].covered >= whole / 4.0;
    if !touched.iter().any(is_relevant) {
        touched.clear();
    }
    let best_of = |slots: Vec<Slot>, count: usize| {
        best(slots, count, |slot| tallies.get(slot as usize).map_or(0.0, |tally| tally.score))
    };
    let has_matches = !touched.is_empty();
    let mut seeds = best_of(touched, SEEDS.max(search.limit));
    // "What did we do yesterday?" has no subject, and asks for the period itself.
    let has_subject =
        query.terms.iter().any(|wanted| wanted.strength > Strength::Faint && Some(wanted.term) != speaker);
    if let Some(period) = query.period.as_ref().filter(|_| has_matches || !has_subject) {
        seeds.extend(best_of(slots_in(view, search.room, &period.times)?, (SEEDS / 2).max(search.limit)));
    }
    seeds.extend(search.similar.keys());
    seeds.retain(is_allowed);

    let mut candidates = with_neighbours(view, space, &seeds, search, speaker)?;
    candidates.retain(|candidate| is_allowed(&candidate.slot));
    let mut places = vec![0_u32; tallies.len()];
    for (place, candidate) in (1..).zip(&candidates) {
        places[candidate.slot as usize] = place;
    }
    for (number, term) in terms.iter().enumerate().filter(|_| has_matches) {
        for posting in &term.postings {
            if let Some(place) = places.get(posting.slot as usize).and_then(|place| place.checked_sub(1)) {
                candidates[place as usize].terms.push(Evidence { term: number, score: score(term, posting) });
            }
        }
    }
    let ranked = rank::rank(&candidates, terms.len(), query.asks_when);
    Ok(Found {
        hits: ranked.into_iter().map(|(slot, score)| (space.seq(slot), score)).collect(),
        weights: terms.iter().map(|term| (term.wanted.term, term.weight)).collect(),
    })
}

/// The terms to score by, the first speaker that the query names, and the weight of all it asks.
fn weigh(
    reader: &Reader,
    space: &Space,
    query: &Query,
    is_question: bool,
) -> Result<(Vec<Weighed>, Option<Term>, f32)> {
    let rarity = |count: usize| ((space.memories as f32 + 1.0) / (count as f32 + 0.5)).ln().max(0.01);
    let (mut terms, mut speaker, mut whole) = (Vec::new(), None, 0.0);
    for &wanted in &query.terms {
        let is_speaker = is_question && reader.count(words::speaker_term(wanted.term))? > 0;
        let wanted =
            Wanted { strength: if is_speaker { Strength::Faint } else { wanted.strength }, ..wanted };
        let share = match wanted.strength {
            _ if is_speaker => ADDRESSED,
            Strength::Faint => FAINT,
            _ => 1.0,
        };
        let count = reader.count(wanted.term)?;
        // A word that no memory has is as rare as one that a single memory has.
        let weight = share * rarity(count.max(1));
        whole += if count == 0 && wanted.is_guess { 0.0 } else { weight };
        speaker = speaker.or(is_speaker.then_some(wanted.term));
        terms.extend((count > 0).then_some(Weighed { wanted, count, weight, postings: Vec::new() }));
    }
    // With no subject, a speaker's name asks for whatever they said.
    if let Some(name) =
        speaker.filter(|_| query.terms.iter().filter(|wanted| wanted.strength > Strength::Faint).count() == 1)
    {
        let wanted = Wanted { term: words::speaker_term(name), strength: Strength::Telling, is_guess: false };
        let count = reader.count(wanted.term)?;
        terms.push(Weighed { wanted, count, weight: rarity(count), postings: Vec::new() });
    }
    terms.sort_by_key(|term| term.count);
    let mut read = 0;
    let affordable = terms.iter().take_while(|term| {
        read += term.count;
        read <= MAX_POSTINGS
    });
    terms.truncate(affordable.count().max(ALWAYS_READ_TERMS));
    for term in &mut terms {
        term.postings = reader.postings(term.wanted.term)?;
    }
    Ok((terms, speaker, whole))
}

fn clues(term: &Weighed, posting: &Posting) -> u8 {
    let is_its_subject = u16::from(posting.count) * 5 >= posting.length;
    match term.wanted.strength {
        Strength::Faint => 0,
        Strength::Plain if !is_its_subject => 1,
        Strength::Plain | Strength::Telling => 2,
    }
}

/// The `count` highest, and the newest among equals.
fn best(mut slots: Vec<Slot>, count: usize, score: impl Fn(Slot) -> f32) -> Vec<Slot> {
    if slots.len() > count {
        slots.select_nth_unstable_by(count, |a, b| score(*b).total_cmp(&score(*a)).then(b.cmp(a)));
        slots.truncate(count);
    }
    slots
}

fn slots_in(view: &View, room: &str, times: &Range<Timestamp>) -> Result<Vec<Slot>> {
    let sql = "SELECT seq FROM memories WHERE room = ? AND updated_at >= ? AND updated_at < ? LIMIT ?";
    view.all(sql, (room, times.start, times.end, MAX_IN_PERIOD), |row| Ok(space::split(row.get(0)?).1))
}

/// The seeds and the messages around them, in the order of their conversations.
fn with_neighbours(
    view: &View,
    space: &Space,
    seeds: &[Slot],
    search: &Search,
    speaker: Option<Term>,
) -> Result<Vec<Candidate>> {
    let mut is_named: HashMap<String, bool> = HashMap::new();
    let mut read = |row: &rusqlite::Row, session: i64, session_length: u32| {
        let (slot, at) = (space::split(row.get(0)?).1, row.get(3)?);
        let name = row.get_ref(4)?.as_str()?;
        let by_speaker = speaker.is_some_and(|word| {
            *is_named.entry(name.to_owned()).or_insert_with(|| words::name_words(name).contains(&word))
        });
        Ok(Candidate {
            slot,
            session,
            session_length,
            position: row.get(1)?,
            traits: row.get(2)?,
            at,
            by_speaker,
            in_period: search.query.period.as_ref().is_some_and(|period| period.times.contains(&at)),
            similarity: search.similar.get(&slot).copied().unwrap_or(0.0),
            terms: Vec::new(),
        })
    };
    let mut candidates = Vec::new();
    let mut positions: BTreeMap<i64, Vec<i64>> = BTreeMap::new();
    for &slot in seeds {
        let sql =
            "SELECT seq, position, traits, updated_at, created_by_name, session FROM memories WHERE seq = ?";
        view.one(sql, [space.seq(slot)], |row| {
            match row.get(5)? {
                // A note is a conversation of its own.
                0 => candidates.push(read(row, -i64::from(slot), 1)?),
                session => positions.entry(session).or_default().push(row.get(1)?),
            }
            Ok(())
        })?;
    }
    candidates.sort_unstable_by_key(|note: &Candidate| note.session);
    candidates.dedup_by_key(|note| note.session);
    for (session, mut positions) in positions {
        let length = view.value("SELECT length FROM memory_sessions WHERE id = ?", [session])?.unwrap_or(1);
        positions.sort_unstable();
        for near in positions.chunk_by(|a, b| b - a <= 2 * rank::REACH) {
            candidates.extend(view.all(
                "SELECT seq, position, traits, updated_at, created_by_name FROM memories
                 WHERE session = ? AND session > 0 AND position BETWEEN ? AND ? ORDER BY position",
                (session, near[0] - rank::REACH, near[near.len() - 1] + rank::REACH),
                |row| read(row, session, length),
            )?);
        }
    }
    Ok(candidates)
}
