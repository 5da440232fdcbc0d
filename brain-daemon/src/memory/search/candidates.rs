//! Selects the candidates for ranking: the memories and the conversations that best match the
//! query's words, and the messages around them.

use super::index::Reader;
use super::layout::{Kind, Layout};
use super::query::Query;
use super::rank::{self, Candidate, Evidence};
use super::relevance::{self, TOPIC_BONUS, UNCOVERED};
use super::tally::{ChapterTally, Tallies, Tally, tally};
use super::terms::Terms;
use super::words::{self, Term};
use crate::memory::workspace::{self, Slot, Workspace};
use crate::store::View;
use brain_proto::{Result, Timestamp};
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

const SEEDS: usize = 40;
const MAX_IN_PERIOD: u32 = 2000;

pub struct Search<'a> {
    pub room: &'a str,
    pub query: &'a Query,
    pub category: Option<&'a str>,
    pub limit: usize,
    /// The slots that are close in meaning, and how close, up to 1.
    pub similar: &'a HashMap<Slot, f32>,
    /// Keep what matches too weakly to be returned.
    pub explain: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Ranked {
    pub seq: i64,
    pub score: f32,
    pub kind: Kind,
    /// How well its conversation matches, as a share of the best one's score.
    pub conversation: f32,
    /// At least 1 if it may be injected into a prompt.
    pub relevance: f32,
    /// False if it is kept only to be explained.
    pub is_match: bool,
}

impl Ranked {
    pub fn unscored(seq: i64, kind: Kind) -> Ranked {
        Ranked { seq, score: 0.0, kind, conversation: 0.0, relevance: 1.0, is_match: true }
    }
}

#[derive(Default)]
pub struct Found {
    /// Best first.
    pub hits: Vec<Ranked>,
    pub weights: HashMap<Term, f32>,
    /// The query's terms that no memory has.
    pub unknown: Vec<Term>,
    tallies: Vec<Tally>,
}

impl Found {
    pub fn of(hits: Vec<Ranked>) -> Found {
        Found { hits, ..Found::default() }
    }

    /// How well a memory's own words match the query.
    pub fn word_score(&self, seq: i64) -> f32 {
        self.tallies.get(workspace::split(seq).1 as usize).map_or(0.0, |tally| tally.score)
    }

    /// The total weight of the query's terms that a memory has.
    pub fn covered(&self, seq: i64) -> f32 {
        self.tallies.get(workspace::split(seq).1 as usize).map_or(0.0, |tally| tally.covered)
    }
}

pub fn search(view: &View, workspace: &Workspace, search: &Search) -> Result<Found> {
    let query = search.query;
    let category = search.category.map(words::category_term);
    let reader = Reader::new(view, workspace, Terms::needed(query).into_iter().chain(category).collect())?;
    let mut terms = Terms::weigh(&reader, workspace, query)?;
    let members = category.map(|term| reader.postings(term)).transpose()?;
    let is_allowed = |slot: &Slot| {
        members
            .as_ref()
            .is_none_or(|members| members.binary_search_by_key(slot, |posting| posting.slot).is_ok())
    };

    let layout = Layout::read(view, workspace)?;
    let Tallies { memories: tallies, mut chapters, mut matching } = tally(workspace, &layout, &terms);
    matching.retain(is_allowed);
    credit_topics(view, workspace, &layout, &terms, &mut chapters)?;
    // A note that reaches the bar for injection is also an answer when it is asked for.
    let is_relevant_note =
        |slot: Slot| layout.kind(slot) == Kind::Note && chapters[layout.chapter(slot)].relevance >= 1.0;
    let has_match = matching
        .iter()
        .any(|slot| tallies[*slot as usize].is_match(&terms, query) || is_relevant_note(*slot));
    // "What did we do yesterday?" has no subject, so return memories from that period.
    let is_answerable = has_match || !terms.has_subject || !terms.speakers.is_empty();
    let period = query.period.as_ref().filter(|_| is_answerable);
    let only_explains = !has_match && search.explain && period.is_none() && search.similar.is_empty();
    if !has_match && !only_explains {
        matching.clear();
        terms.held.clear();
        chapters.fill(ChapterTally::default());
    }
    let word_score = |slot: Slot| tallies[slot as usize].score;
    let chapter_score = |slot: Slot| chapters[layout.chapter(slot)].score;
    let leaders: Vec<Slot> =
        chapters.iter().map(|chapter| chapter.best).filter(|slot| *slot != 0 && is_allowed(slot)).collect();
    let notes = leaders.iter().copied().filter(|slot| layout.kind(*slot) == Kind::Note).collect();
    let mut seeds = best(matching, SEEDS.max(search.limit), word_score);
    seeds.extend(best(notes, SEEDS / 2, word_score));
    if query.length() > 0.0 {
        seeds.extend(best(leaders, search.limit.max(SEEDS / 2), chapter_score));
    }
    for times in period.iter().flat_map(|period| &period.times) {
        seeds.extend(best(slots_in(view, search.room, times)?, (SEEDS / 2).max(search.limit), word_score));
    }
    seeds.extend(search.similar.keys());
    seeds.retain(is_allowed);

    let mut candidates = with_neighbours(view, workspace, &seeds, search, &terms.speakers)?;
    candidates.retain(|candidate| is_allowed(&candidate.slot));
    add_evidence(&mut candidates, workspace, &terms);
    let top =
        candidates.iter().map(|candidate| chapter_score(candidate.slot)).fold(f32::MIN_POSITIVE, f32::max);
    let asks_about_period = query.asks && !terms.has_subject;
    for session in candidates.chunk_by_mut(|a, b| a.session == b.session) {
        let by_words =
            session.iter().map(|this| chapters[layout.chapter(this.slot)].relevance).fold(0.0, f32::max);
        for this in session {
            let is_meant =
                (this.similarity > 0.0 && query.has_subject()) || (this.in_period && asks_about_period);
            this.conversation = chapter_score(this.slot) / top;
            this.is_note = layout.kind(this.slot) == Kind::Note;
            let is_chance = this.is_note && by_words >= 1.0 && !relevance::covers_prompt(this.slot, &terms);
            this.relevance = if is_chance { UNCOVERED } else { by_words }.max(f32::from(is_meant));
        }
    }
    let hit = |(candidate, score): (&Candidate, f32)| Ranked {
        seq: workspace.seq(candidate.slot),
        score,
        kind: layout.kind(candidate.slot),
        conversation: candidate.conversation,
        relevance: candidate.relevance,
        is_match: !only_explains,
    };
    Ok(Found {
        hits: rank::rank(&candidates, terms.held.len(), query).into_iter().map(hit).collect(),
        weights: terms.held.iter().map(|term| (term.term, term.weight)).collect(),
        unknown: terms.unknown,
        tallies,
    })
}

/// Raises the relevance of the notes that fall a little short of it, if the query names their topic.
fn credit_topics(
    view: &View,
    workspace: &Workspace,
    layout: &Layout,
    terms: &Terms,
    chapters: &mut [ChapterTally],
) -> Result<()> {
    let is_near = |chapter: &&ChapterTally| {
        (1.0 / TOPIC_BONUS..1.0).contains(&chapter.relevance) && layout.kind(chapter.best) == Kind::Note
    };
    let near = chapters.iter().filter(is_near).map(|chapter| chapter.best).collect();
    for slot in best(near, SEEDS / 2, |slot| chapters[layout.chapter(slot)].relevance) {
        let sql = "SELECT key, substr(content, 1, 200) FROM memories WHERE seq = ?";
        let note: Option<(String, String)> = view.one(sql, [workspace.seq(slot)], |row| row.try_into())?;
        let topic = note.map(|(key, opening)| relevance::topic(&key, &opening)).unwrap_or_default();
        if terms.held.iter().any(|term| term.subject.in_notes > 0.0 && topic.contains(&term.term)) {
            chapters[layout.chapter(slot)].relevance *= TOPIC_BONUS;
        }
    }
    Ok(())
}

fn add_evidence(candidates: &mut [Candidate], workspace: &Workspace, terms: &Terms) {
    let mut places = vec![0_u32; workspace.last_slot as usize + 1];
    for (place, candidate) in (1..).zip(&*candidates) {
        places[candidate.slot as usize] = place;
    }
    for (number, term) in terms.held.iter().enumerate() {
        for posting in &term.postings {
            if let Some(place) = places.get(posting.slot as usize).and_then(|place| place.checked_sub(1)) {
                candidates[place as usize].terms.push(Evidence {
                    term: number,
                    score: terms.score(term, posting),
                    is_first: posting.slot == term.postings[0].slot,
                });
            }
        }
    }
}

/// The `count` highest-scoring slots. Ties go to the newest.
fn best(slots: Vec<Slot>, count: usize, score: impl Fn(Slot) -> f32) -> Vec<Slot> {
    // Scores are never negative, so their bit patterns sort in the same order.
    let key = |slot: Slot| Reverse(u64::from(score(slot).to_bits()) << 32 | u64::from(slot));
    let mut keys: Vec<_> = slots.into_iter().map(key).collect();
    if keys.len() > count {
        keys.select_nth_unstable(count);
    }
    keys.into_iter().take(count).map(|Reverse(key)| key as Slot).collect()
}

fn slots_in(view: &View, room: &str, times: &Range<Timestamp>) -> Result<Vec<Slot>> {
    let sql = "SELECT seq FROM memories WHERE room = ? AND updated_at >= ? AND updated_at < ? LIMIT ?";
    view.all(sql, (room, times.start, times.end, MAX_IN_PERIOD), |row| Ok(workspace::split(row.get(0)?).1))
}

/// The seeds and the messages around them, in the order of their conversations.
fn with_neighbours(
    view: &View,
    workspace: &Workspace,
    seeds: &[Slot],
    search: &Search,
    speakers: &[Term],
) -> Result<Vec<Candidate>> {
    let mut places: HashMap<String, Option<usize>> = HashMap::new();
    let mut read = |row: &rusqlite::Row, session: i64, session_length: u32| {
        let slot = workspace::split(row.get(0)?).1;
        let at = row.get(3)?;
        let name = row.get_ref(4)?.as_str()?;
        let place = || speakers.iter().position(|word| words::name_words(name).contains(word));
        let speaker = speakers.first().and_then(|_| *places.entry(name.to_owned()).or_insert_with(place));
        Ok(Candidate {
            slot,
            session,
            session_length,
            position: row.get(1)?,
            traits: row.get(2)?,
            at,
            speaker,
            in_period: search
                .query
                .period
                .as_ref()
                .is_some_and(|period| period.times.iter().any(|times| times.contains(&at))),
            similarity: search.similar.get(&slot).copied().unwrap_or(0.0),
            ..Candidate::default()
        })
    };
    let mut candidates = Vec::new();
    let mut positions: BTreeMap<i64, Vec<i64>> = BTreeMap::new();
    for &slot in seeds {
        let sql =
            "SELECT seq, position, traits, updated_at, created_by_name, session FROM memories WHERE seq = ?";
        view.one(sql, [workspace.seq(slot)], |row| {
            match row.get(5)? {
                // Treat each note as a one-message conversation.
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
                 WHERE session = ? AND position BETWEEN ? AND ? ORDER BY position",
                (session, near[0] - rank::REACH, near[near.len() - 1] + rank::REACH),
                |row| read(row, session, length),
            )?);
        }
    }
    Ok(candidates)
}
