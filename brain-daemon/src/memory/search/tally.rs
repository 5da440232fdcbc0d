//! Adds up a query's postings, for each memory and for each conversation as a whole.

use super::layout::{Kind, Layout};
use super::query::Query;
use super::relevance::{self, Pool};
use super::terms::Terms;
use crate::memory::workspace::{Slot, Workspace};

/// Conversations are scored by TF-IDF. Rarity counts for more than in BM25, so that a few shared
/// identifiers outweigh many ordinary words.
const RARITY_POWER: f32 = 1.5;
/// Added to a chapter's size, so that a one-line note does not win by being short.
const PARAGRAPH_BYTES: usize = 400;

/// How well one memory's own words match the query.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub score: f32,
    /// The total weight of the query terms that it contains.
    pub covered: f32,
    /// The worth of the subject words that it shares; see [`relevance`].
    shared: f32,
    length: u16,
    clues: u8,
}

impl Tally {
    /// Whether an explicit recall has found anything. One shared word may be chance. It counts only
    /// if it is a large part of the query, or if the query also names a speaker or a date. Common
    /// words and word fragments must cover more.
    pub fn is_match(&self, terms: &Terms, query: &Query) -> bool {
        let has_speaker_or_date = !terms.speakers.is_empty() || query.period.is_some();
        match self.clues {
            0 => {
                self.covered
                    >= terms.whole / if terms.has_subject && !has_speaker_or_date { 2.0 } else { 4.0 }
            }
            1 => has_speaker_or_date || self.covered >= terms.whole / 4.0,
            _ => true,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct ChapterTally {
    pub score: f32,
    /// That of its most relevant memory.
    pub relevance: f32,
    /// Its best-matching memory, or 0 if none matches.
    pub best: Slot,
    shared: f32,
}

pub struct Tallies {
    /// By slot.
    pub memories: Vec<Tally>,
    pub chapters: Vec<ChapterTally>,
    /// The slots that contain any query term.
    pub matching: Vec<Slot>,
}

pub fn tally(workspace: &Workspace, layout: &Layout, terms: &Terms) -> Tallies {
    let mut memories = vec![Tally::default(); workspace.last_slot as usize + 1];
    let mut chapters = vec![ChapterTally::default(); layout.chapters.len()];
    let mut matching = Vec::new();
    let mut all = Pool::new(workspace.memories as usize);
    // Notes are weighed among themselves, so that no amount of chatter on a subject buries them.
    let note_count = layout.chapters.iter().filter(|chapter| chapter.kind == Kind::Note).count();
    let mut notes = Pool::new(note_count);
    for subject in &terms.unknown_subjects {
        all.ask(subject.in_messages, 0);
        notes.ask(subject.in_notes, 0);
    }
    let mut uses = vec![0_u32; chapters.len()];
    let mut holders = Vec::new();
    for term in &terms.held {
        let in_notes = term.postings.iter().filter(|posting| layout.kind(posting.slot) == Kind::Note);
        let worth = all.ask(term.subject.in_messages, term.postings.len());
        let worth_in_note =
            notes.ask(term.subject.in_notes, if note_count == 0 { 0 } else { in_notes.count() });
        for posting in &term.postings {
            let Some(tally) = memories.get_mut(posting.slot as usize) else { continue };
            if tally.covered == 0.0 {
                matching.push(posting.slot);
            }
            let chapter = layout.chapter(posting.slot);
            let is_note = layout.chapters[chapter].kind == Kind::Note;
            tally.score += terms.score(term, posting);
            tally.covered += term.weight;
            tally.shared += relevance::prominence(posting) * if is_note { worth_in_note } else { worth };
            tally.length = posting.length;
            tally.clues = tally.clues.saturating_add(term.clues(posting));
            if uses[chapter] == 0 {
                holders.push(chapter);
            }
            uses[chapter] += u32::from(posting.count);
        }
        let rarity = (chapters.len() as f32 / (holders.len() as f32 + 0.5)).ln().max(0.01);
        let weight = term.emphasis * rarity.powf(RARITY_POWER);
        for chapter in holders.drain(..) {
            chapters[chapter].score += weight * (1.0 + (std::mem::take(&mut uses[chapter]) as f32).ln());
        }
    }
    for &slot in &matching {
        let tally = &memories[slot as usize];
        let chapter = &mut chapters[layout.chapter(slot)];
        chapter.shared = chapter.shared.max(tally.shared);
        if tally.score >= memories[chapter.best as usize].score {
            chapter.best = slot;
        }
    }
    // To name a speaker is to name a subject, though their messages do not contain the name.
    let named = if terms.speakers.is_empty() { 0.0 } else { 0.5 };
    for (tally, chapter) in chapters.iter_mut().zip(&layout.chapters).filter(|(tally, _)| tally.best != 0) {
        let best = &memories[tally.best as usize];
        tally.score /= ((chapter.bytes + PARAGRAPH_BYTES) as f32).sqrt();
        tally.relevance = match chapter.kind {
            Kind::Note => notes.relevance(tally.shared, (best.clues >= 2).then_some(best.length)),
            Kind::Message | Kind::RunNote => all.relevance(tally.shared + named, None),
        };
    }
    Tallies { memories, chapters, matching }
}
