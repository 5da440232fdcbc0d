//! Chooses which of the ranked memories to return, and records why each was chosen or left out.

use super::candidates::{Found, Ranked};
use super::layout::Kind;
use super::query::Query;
use super::results::RecallRequest;
use super::{resolution, words};
use crate::memory::given::Audience;
use crate::memory::machine_text;
use crate::memory::staleness::{self, Staleness};
use crate::memory::store::Stored;
use crate::store::View;
use brain_proto::Result;
use std::collections::{HashMap, HashSet};

/// An injected memory must reach this fraction of the best one's score.
const AUTOMATIC_FLOOR: f32 = 0.5;
/// A long prompt has one or two precedents, and each needs room for its cause and its fix.
const MAX_PRECEDENTS: usize = 3;
const MAX_RUN_NOTES: usize = 2;
/// Only this many conversations are searched for their resolution.
const MAX_RESOLVED: usize = 10;
/// How many more than were asked for are read, since stale ones change places.
const SPARE: usize = 10;
/// The search for usable hits ends after this many others have been read.
const MAX_RULED_OUT: usize = 300;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Verdict {
    Chosen,
    Resolution,
    NoMatch,
    NotRelevant,
    FarBehind,
    Rule,
    InContext,
    AlreadyGiven,
    Restatement,
    Duplicate,
    MachineMade,
    SaysNothing,
    OutsidePeriod,
    NoRoom,
}

impl Verdict {
    pub fn is_chosen(self) -> bool {
        matches!(self, Verdict::Chosen | Verdict::Resolution)
    }

    pub fn reason(self) -> &'static str {
        match self {
            Verdict::Chosen => "it is among the best matches",
            Verdict::Resolution => "it gives the cause or the fix in a conversation that matches",
            Verdict::NoMatch => "the words that it shares with the query may be chance",
            Verdict::NotRelevant => "it shares too little of the query's subject",
            Verdict::FarBehind => "it scores far below the best match",
            Verdict::Rule => "it is a rule, which is added wherever it applies",
            Verdict::InContext => "this conversation said it",
            Verdict::AlreadyGiven => "this conversation has been given it",
            Verdict::Restatement => "it only restates the query",
            Verdict::Duplicate => "a better match has the same text",
            Verdict::MachineMade => "it is a machine-made notification",
            Verdict::SaysNothing => "it is only an acknowledgement",
            Verdict::OutsidePeriod => "it is outside the dates that were asked for",
            Verdict::NoRoom => "others fill the limit or the budget",
        }
    }
}

pub struct Choice {
    pub stored: Stored,
    pub ranked: Ranked,
    pub staleness: Option<Staleness>,
    pub verdict: Verdict,
}

pub struct Selection<'a> {
    pub view: &'a View<'a>,
    pub request: &'a RecallRequest,
    pub query: &'a Query,
    pub found: &'a Found,
    /// Whether the results are to be injected into a prompt.
    pub is_automatic: bool,
    pub audience: &'a Audience,
}

impl Selection<'_> {
    /// Every memory that was considered, best first.
    pub fn choose(&self) -> Result<Vec<Choice>> {
        let mut choices = self.screen()?;
        if self.is_automatic || self.query.is_task() {
            self.add_resolutions(&mut choices)?;
        }
        for choice in choices.iter_mut().filter(|choice| choice.verdict.is_chosen()) {
            choice.staleness = staleness::of(self.view, &choice.stored, &self.request.line_cache)?;
        }
        self.discount_stale(&mut choices);
        choices.sort_by(|a, b| b.ranked.score.total_cmp(&a.ranked.score));
        if self.is_automatic {
            self.allot_injection(&mut choices)?;
        } else {
            let beyond =
                choices.iter_mut().filter(|choice| choice.verdict.is_chosen()).skip(self.request.limit);
            beyond.for_each(|choice| choice.verdict = Verdict::NoRoom);
        }
        Ok(choices)
    }

    /// Lowers the scores of stale memories, but not below a memory that has at most half as much of
    /// the query: an outdated answer is of more use than a chance match.
    fn discount_stale(&self, choices: &mut [Choice]) {
        // A reply need not repeat its question's words, so a message counts as its conversation.
        let place = |choice: &Choice| {
            (choice.stored.session, if choice.stored.session == 0 { choice.stored.seq } else { 0 })
        };
        let mut covered = HashMap::new();
        for choice in &*choices {
            let most = covered.entry(place(choice)).or_insert(0.0_f32);
            *most = most.max(self.found.covered(choice.stored.seq));
        }
        let chosen = choices.iter().filter(|choice| choice.verdict.is_chosen());
        let others: Vec<(f32, f32)> =
            chosen.map(|choice| (covered[&place(choice)], choice.ranked.score)).collect();
        for choice in choices {
            let Some(discount) = choice.staleness.as_ref().map(Staleness::discount) else { continue };
            let (own, score) = (covered[&place(choice)], choice.ranked.score);
            let weak = others.iter().filter(|(other, _)| own > 0.0 && other * 2.0 <= own);
            let floor = weak.map(|(_, score)| score * 1.01).fold(0.0, f32::max);
            choice.ranked.score = (score * discount).max(floor.min(score));
        }
    }

    /// Reads the best hits, and rules out those that are of no use whatever else is chosen.
    fn screen(&self) -> Result<Vec<Choice>> {
        let enough = self.request.limit + SPARE;
        let mut choices = Vec::new();
        let mut texts = HashSet::new();
        let (mut usable, mut notes) = (0, 0);
        for ranked in &self.found.hits {
            // Notes have places of their own, however many messages rank above them.
            let is_reserved = self.is_automatic && ranked.kind == Kind::Note && notes < enough;
            let is_hopeless = self.is_automatic && ranked.relevance < 1.0;
            let is_shown = self.request.explain && choices.len() < enough;
            if !is_shown && (is_hopeless || (usable >= enough && !is_reserved)) {
                continue;
            }
            if choices.len() - usable >= MAX_RULED_OUT && !is_reserved {
                continue;
            }
            let Some(stored) = Stored::at(self.view, ranked.seq)? else { continue };
            let verdict = match self.objection(&stored, ranked) {
                Some(objection) => objection,
                None if self.is_automatic && !texts.insert(stored.content.trim().to_owned()) => {
                    Verdict::Duplicate
                }
                None => Verdict::Chosen,
            };
            usable += usize::from(verdict.is_chosen());
            notes += usize::from(verdict.is_chosen() && ranked.kind == Kind::Note);
            choices.push(Choice { stored, ranked: *ranked, staleness: None, verdict });
        }
        Ok(choices)
    }

    fn objection(&self, stored: &Stored, ranked: &Ranked) -> Option<Verdict> {
        let is_outside =
            self.request.within.as_ref().is_some_and(|times| !times.contains(&stored.updated_at));
        let is_message = ranked.kind == Kind::Message;
        let is_prompt = is_message && stored.role == "user";
        Some(match () {
            () if !ranked.is_match => Verdict::NoMatch,
            () if is_outside => Verdict::OutsidePeriod,
            () if !self.is_automatic => return None,
            () if stored.pinned.is_some() => Verdict::Rule,
            () if ranked.relevance < 1.0 => Verdict::NotRelevant,
            () if self.audience.said(stored) => Verdict::InContext,
            () if is_prompt && machine_text::strip(&stored.content).is_empty() => Verdict::MachineMade,
            () if is_prompt && self.query.is_restated_by(&stored.content) => Verdict::Restatement,
            () if is_message && words::is_acknowledgement(&stored.content) => Verdict::SaysNothing,
            () => return None,
        })
    }

    /// Puts each conversation's resolution in the place of its best match, which moves down.
    fn add_resolutions(&self, choices: &mut Vec<Choice>) -> Result<()> {
        let mut sessions = HashSet::new();
        for index in 0..choices.len() {
            let Choice { stored, ranked, verdict, .. } = &choices[index];
            let is_match = matches!(verdict, Verdict::Chosen | Verdict::Restatement);
            if !is_match
                || stored.session == 0
                || sessions.len() == MAX_RESOLVED
                || !sessions.insert(stored.session)
            {
                continue;
            }
            let Some(seq) = resolution::find(self.view, stored, |seq| self.found.word_score(seq))? else {
                continue;
            };
            let ranked = Ranked { seq, ..*ranked };
            let Some(stored) = Stored::at(self.view, seq)? else { continue };
            let is_copy = |other: &Choice| {
                other.verdict == Verdict::Resolution && other.stored.content == stored.content
            };
            if self.objection(&stored, &ranked).is_some()
                || (self.is_automatic && choices.iter().any(is_copy))
            {
                continue;
            }
            choices[index].ranked.score *= 0.99 / (1.0 + self.query.length());
            let resolution = Choice { stored, ranked, staleness: None, verdict: Verdict::Resolution };
            match choices.iter_mut().find(|choice| choice.stored.seq == seq) {
                Some(known) => *known = resolution,
                None => choices.push(resolution),
            }
        }
        Ok(())
    }

    /// Gives out the places in a prompt: first to notes, then to messages and runs' notes by score.
    fn allot_injection(&self, choices: &mut [Choice]) -> Result<()> {
        let mut open: Vec<&mut Choice> =
            choices.iter_mut().filter(|choice| choice.verdict.is_chosen()).collect();
        let is_note = |choice: &Choice| choice.ranked.kind == Kind::Note;
        let best = open.first().map_or(0.0, |choice| choice.ranked.score);
        let best_note = open.iter().find(|choice| is_note(choice)).map_or(0.0, |choice| choice.ranked.score);
        open.sort_by_key(|choice| !is_note(choice));
        let limit = self.request.limit;
        let (mut places, mut run_notes) = (0, 0);
        let mut precedents = HashSet::new();
        for choice in open {
            let has_room = match choice.ranked.kind {
                Kind::Note => true,
                Kind::RunNote => run_notes < MAX_RUN_NOTES,
                Kind::Message if !self.query.is_task() => true,
                Kind::Message => {
                    precedents.len() < MAX_PRECEDENTS || precedents.contains(&choice.stored.session)
                }
            };
            if choice.ranked.score < AUTOMATIC_FLOOR * if is_note(choice) { best_note / 2.0 } else { best } {
                choice.verdict = Verdict::FarBehind;
                continue;
            }
            if places == limit || !has_room {
                choice.verdict = Verdict::NoRoom;
                continue;
            }
            places += 1;
            run_notes += usize::from(choice.ranked.kind == Kind::RunNote);
            precedents.extend((choice.stored.session != 0).then_some(choice.stored.session));
            // It keeps its place, or else each repeat of a prompt would bring in worse matches.
            if self.audience.was_given(self.view, &choice.stored)? {
                choice.verdict = Verdict::AlreadyGiven;
            }
        }
        Ok(())
    }
}
