//! Weighs a query's terms against one workspace's index, and scores them with BM25.

use super::index::{Posting, Reader};
use super::query::{Query, Strength, Subject};
use super::words::{self, Term};
use crate::memory::workspace::Workspace;
use brain_proto::Result;

/// BM25's term saturation and length penalty. The penalty is low because a long message usually
/// holds more information.
const K1: f32 = 1.0;
const B: f32 = 0.4;
/// The weight of common words and word fragments, relative to a subject word.
const WEAK: f32 = 0.6;
/// The weight of a speaker's name in a message's text, where it is usually just a form of address.
const ADDRESSED: f32 = 0.1;
/// Terms are read rarest and most stressed first, up to this many postings. This bounds the time of any query.
const MAX_POSTINGS: usize = 60_000;
const MAX_TERMS: usize = 1000;
const ALWAYS_READ: usize = 3;

pub struct WeightedTerm {
    pub term: Term,
    pub weight: f32,
    /// Its weight in a conversation's score, apart from its rarity.
    pub emphasis: f32,
    pub subject: Subject,
    pub postings: Vec<Posting>,
    strength: Strength,
    count: usize,
}

impl WeightedTerm {
    /// How much evidence of relevance this match gives. A total of 2 is enough.
    pub fn clues(&self, posting: &Posting) -> u8 {
        let is_its_subject = u16::from(posting.count) * 5 >= posting.length;
        match self.strength {
            Strength::Weak => 0,
            Strength::Plain if !is_its_subject => 1,
            Strength::Plain | Strength::Strong => 2,
        }
    }
}

#[derive(Default)]
pub struct Terms {
    /// The query terms that occur in the workspace.
    pub held: Vec<WeightedTerm>,
    /// The total weight of the query's terms, including those that do not occur.
    pub whole: f32,
    /// The query terms that name a speaker in this workspace.
    pub speakers: Vec<Term>,
    /// Whether the query has anything besides common words, speakers' names and a date.
    pub has_subject: bool,
    /// The query terms that do not occur, and how much each says about the subject.
    pub unknown: Vec<Term>,
    pub unknown_subjects: Vec<Subject>,
    average_length: f32,
}

impl Terms {
    /// Every term that [`Terms::weigh`] may look up.
    pub fn needed(query: &Query) -> Vec<Term> {
        let own = query.terms.iter().flat_map(|wanted| wanted.prefixes.iter().copied().chain([wanted.term]));
        let names = if query.is_question { &query.terms[..] } else { &[] }.iter();
        own.chain(names.map(|wanted| words::speaker_term(wanted.term))).collect()
    }

    pub fn weigh(reader: &Reader, workspace: &Workspace, query: &Query) -> Result<Terms> {
        // Treat a word that no memory contains as if one memory did.
        let rarity =
            |count: usize| ((workspace.memories as f32 + 1.0) / (count.max(1) as f32 + 0.5)).ln().max(0.01);
        let average_length = (workspace.words as f32 / workspace.memories.max(1) as f32).max(1.0);
        let mut terms = Terms { average_length, ..Terms::default() };
        let mut hold =
            |term: Term, strength: Strength, share: f32, emphasis: f32, subject: Subject| -> Result<usize> {
                let count = reader.count(term)?;
                let weight = share * rarity(count);
                terms.held.extend((count > 0).then_some(WeightedTerm {
                    term,
                    weight,
                    emphasis: share * emphasis,
                    subject,
                    postings: Vec::new(),
                    strength,
                    count,
                }));
                Ok(count)
            };
        for wanted in &query.terms {
            let is_speaker = query.is_question && reader.count(words::speaker_term(wanted.term))? > 0;
            let (strength, share) = match wanted.strength {
                _ if is_speaker => (Strength::Weak, ADDRESSED),
                Strength::Weak => (Strength::Weak, WEAK),
                other => (other, 1.0),
            };
            let subject = if is_speaker { Subject::default() } else { query.subject(wanted) };
            let mut count = hold(wanted.term, strength, share, wanted.emphasis(), subject)?;
            if query.is_question && !is_speaker {
                for prefix in &wanted.prefixes {
                    if count == 0 {
                        count = hold(*prefix, Strength::Weak, WEAK, wanted.emphasis(), subject.scaled(0.5))?;
                    }
                }
            }
            if count == 0 && !is_speaker {
                terms.unknown.push(wanted.term);
                terms.unknown_subjects.push(subject.scaled(if wanted.is_guess { 0.5 } else { 1.0 }));
            }
            terms.whole += if count == 0 && wanted.is_guess { 0.0 } else { share * rarity(count) };
            terms.has_subject |= strength > Strength::Weak;
            terms.speakers.extend(is_speaker.then_some(wanted.term));
        }
        // A query with only a speaker's name matches everything that they said.
        if !terms.has_subject {
            for name in &terms.speakers {
                hold(
                    words::speaker_term(*name),
                    Strength::Strong,
                    1.0,
                    1.0,
                    Subject { in_messages: 1.0, in_notes: 0.0, is_specific: true },
                )?;
            }
        }
        terms.read_rarest(reader).map(|()| terms)
    }

    fn read_rarest(&mut self, reader: &Reader) -> Result<()> {
        let cost = |term: &WeightedTerm| term.count as f32 / term.emphasis.max(1.0);
        self.held.sort_by(|a, b| cost(a).total_cmp(&cost(b)).then(b.strength.cmp(&a.strength)));
        let mut read = 0;
        let affordable = self.held.iter().take_while(|term| {
            read += term.count;
            read <= MAX_POSTINGS
        });
        self.held.truncate(affordable.count().clamp(ALWAYS_READ, MAX_TERMS));
        for term in &mut self.held {
            term.postings = reader.postings(term.term)?;
        }
        Ok(())
    }

    /// The subject of each of the query's terms, whether or not it occurs.
    pub fn subjects(&self) -> impl Iterator<Item = Subject> {
        self.held.iter().map(|term| term.subject).chain(self.unknown_subjects.iter().copied())
    }

    /// BM25.
    pub fn score(&self, term: &WeightedTerm, posting: &Posting) -> f32 {
        let count = f32::from(posting.count);
        let length = f32::from(posting.length) / self.average_length;
        term.weight * count * (K1 + 1.0) / (count + K1 * (1.0 - B + B * length))
    }
}
