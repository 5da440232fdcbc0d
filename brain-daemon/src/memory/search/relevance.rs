//! Decides whether a memory shares enough with a prompt to be injected into it unasked.
//!
//! Ranking only orders memories, and something always comes first. This measure is absolute: the
//! shared subject words, counted in units of a word that only one memory has, over the square root
//! of the prompt's own count. A long prompt must share more words than a short one, but a smaller
//! part of them.

use super::index::Posting;
use super::terms::Terms;
use super::words::{self, Kind, Term};
use crate::memory::workspace::Slot;

/// The bar rises with the number of memories, since more of them give more matches by chance.
const BAR_PER_LOG: f32 = 0.07;
const LOWEST_BAR: f32 = 0.4;
const HIGHEST_BAR: f32 = 0.7;
/// Added to a prompt's count, so that one shared word cannot carry a prompt of one word.
const PADDING: f32 = 2.0;
/// A small workspace cannot show which words are common, so it is taken to have this many more
/// memories.
const UNSEEN_MEMORIES: f32 = 20.0;
/// A subject that keeps coming up is still a subject.
const LOWEST_RARITY: f32 = 0.25;
/// In a memory of more words than this, a word that occurs once counts for less.
const SHORT_MEMORY: f32 = 40.0;

/// A note's key and first words name its topic, so a prompt that shares one of them needs less else.
pub const TOPIC_BONUS: f32 = 1.35;
const TOPIC_WORDS: usize = 3;
/// More than one subject word, of which the second may be one such as "test".
const SEVERAL_WORDS: f32 = 1.3;
/// The most that a note scores if it does not cover the prompt.
pub const UNCOVERED: f32 = 0.9;

/// The memories that a match competes with: the notes, or else all of them.
#[derive(Clone, Copy)]
pub struct Pool {
    size: f32,
    /// The prompt's subject words, by their rarity in this pool.
    asked: f32,
}

impl Pool {
    pub fn new(memories: usize) -> Pool {
        Pool { size: memories as f32 + UNSEEN_MEMORIES, asked: 0.0 }
    }

    /// Counts one of the prompt's words, which `holders` memories have. Returns what sharing it is
    /// worth.
    pub fn ask(&mut self, subject: f32, holders: usize) -> f32 {
        let rarity = (self.size / (holders.max(1) as f32 + 0.5)).ln() / (self.size / 1.5).ln();
        let worth = subject * rarity.max(LOWEST_RARITY);
        self.asked += worth;
        worth
    }

    /// At least 1 if `shared` is enough. A short note can apply to one corner of a long task, so
    /// `note_words` may stand in for the prompt's count.
    pub fn relevance(&self, shared: f32, note_words: Option<u16>) -> f32 {
        let size = note_words.map_or(self.asked, |words| self.asked.min(f32::from(words)));
        shared / (size + PADDING).sqrt() / (BAR_PER_LOG * self.size.ln()).clamp(LOWEST_BAR, HIGHEST_BAR)
    }
}

/// How much a memory is about a word that it has: 1 for one use in a short text, and at most 1.5.
pub fn prominence(posting: &Posting) -> f32 {
    let count = f32::from(posting.count);
    let length = (f32::from(posting.length) / SHORT_MEMORY).max(1.0);
    1.5 * count / (count + 0.125 + 0.375 * length)
}

/// Whether a note has several of the prompt's subject words, or more of them than it lacks. Among a
/// few notes every word is rare, so rarity cannot show that "Friday" in "pasta for Friday" is chance.
pub fn covers_prompt(note: Slot, terms: &Terms) -> bool {
    let mut lacking: f32 = terms.subjects().filter(|it| it.is_specific).map(|it| it.in_notes).sum();
    let mut shared = 0.0;
    for term in &terms.held {
        if term.postings.binary_search_by_key(&note, |posting| posting.slot).is_ok() {
            shared += term.subject.in_notes;
            lacking -= if term.subject.is_specific { term.subject.in_notes } else { 0.0 };
        }
    }
    shared >= SEVERAL_WORDS || shared > lacking
}

/// The terms of a note's key and of its first words.
pub fn topic(key: &str, opening: &str) -> Vec<Term> {
    let mut terms = Vec::new();
    let mut count = 0;
    words::scan(opening, |token| {
        if count < TOPIC_WORDS && !words::is_filler(token.term) {
            terms.push(token.term);
            count += usize::from(matches!(token.kind, Kind::Word | Kind::Name | Kind::Pair));
        }
    });
    words::scan(key, |token| terms.push(token.term));
    terms
}
