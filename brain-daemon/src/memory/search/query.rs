//! Parses text into search terms. There is no query syntax, so any text is a valid query.

use super::lexicon::is_chinese_stop_word;
use super::period::Period;
use super::words::{self, Kind, Term};
use brain_proto::Timestamp;
use brain_support::pattern;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

/// A prompt of more than twice this is a pasted log or file, with the request at its start or end.
const END_BYTES: usize = 128 << 10;
/// Each term costs a look-up. Of a query with more, the most stressed are kept, and then names.
const MAX_TERMS: usize = 2000;
/// An earlier prompt is compared with the query only this far.
const COMPARED_BYTES: usize = 8 << 10;
/// A query of up to the first number of terms is a question, which one message answers. From the
/// second, it is a task or a report, which a whole conversation matches.
const QUESTION_TERMS: f32 = 8.0;
const TASK_TERMS: f32 = 20.0;
/// Longer text is not treated as a question: its dates and names are probably from logs or
/// documents.
const MAX_QUESTION_BYTES: usize = 500;
/// The shortest prefix to try. Shorter ones match unrelated words, such as `auth` for `author`.
const MIN_PREFIX: usize = 5;
const ASKS_WHEN: [&str; 9] = [
    "when ",
    "how long ",
    "what date",
    "what day",
    "what month",
    "what year",
    "which day",
    "which month",
    "which year",
];

/// How strongly a shared term suggests a shared subject.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// An everyday word, or a fragment of a word.
    Weak,
    Plain,
    /// A name or an identifier.
    Strong,
}

#[derive(Debug, Clone)]
pub struct QueryTerm {
    pub term: Term,
    pub strength: Strength,
    /// A character pair that may not be a real word, so its absence from a memory means nothing.
    pub is_guess: bool,
    /// Prefixes to try, longest first, if no memory has the word: `mentor` for `mentorship`.
    pub prefixes: Vec<Term>,
    /// As first written.
    pub text: String,
    uses: u32,
    /// Whether it is in the first line of several, which usually sums up the rest.
    is_in_title: bool,
    /// Whether it occurs only as a part of identifiers or words.
    is_fragment: bool,
}

/// How much a term says about a query's subject, from 0 for "thanks" to 1 for "invoice", and more
/// if the query repeats it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Subject {
    pub in_messages: f32,
    /// A note on "the tests" was written to be used, whereas every conversation mentions them.
    pub in_notes: f32,
    /// False for a word that any programming task may have.
    pub is_specific: bool,
}

impl Subject {
    pub fn scaled(self, factor: f32) -> Subject {
        Subject { in_messages: self.in_messages * factor, in_notes: self.in_notes * factor, ..self }
    }
}

impl QueryTerm {
    fn repeats(&self) -> f32 {
        1.0 + (self.uses as f32).ln()
    }

    /// How much the query stresses it.
    pub fn emphasis(&self) -> f32 {
        self.repeats() * if self.is_in_title { 2.0 } else { 1.0 }
    }

    fn is_trivial(&self) -> bool {
        let is_small_number = self.text.len() < 4 && self.text.bytes().all(|byte| byte.is_ascii_digit());
        self.text.len() < 2 || is_small_number || words::is_filler(self.term)
    }
}

pub struct Query {
    /// In the order of their first use, unless there were too many.
    pub terms: Vec<QueryTerm>,
    /// Every term, including those that are not looked up.
    all: HashSet<Term>,
    pub period: Option<Period>,
    pub asks_when: bool,
    /// Whether the query is short. Speaker names and prefixes are matched only in short queries.
    pub is_question: bool,
    /// Whether it is short and phrased as a question.
    pub asks: bool,
    is_negated: bool,
}

impl Query {
    pub fn read(text: &str, now: Timestamp) -> Query {
        let is_question = text.len() <= MAX_QUESTION_BYTES;
        let period = is_question.then(|| Period::named_in(text, now)).flatten();
        let mut terms: Vec<QueryTerm> = Vec::new();
        let mut places = HashMap::new();
        let head = text.floor_char_boundary(END_BYTES);
        let tail = text.floor_char_boundary(text.len().saturating_sub(END_BYTES));
        let pieces = if tail <= head { [text, ""] } else { [&text[..head], &text[tail..]] };
        let title_end = text.trim_end().find('\n').unwrap_or(0);
        for (piece, title_end) in pieces.into_iter().zip([title_end, 0]) {
            words::scan(piece, |token| {
                let is_date = period.as_ref().is_some_and(|period| period.words.contains(&token.at));
                let Some(strength) = strength(&token).map(|own| if is_date { Strength::Weak } else { own })
                else {
                    return;
                };
                let place = *places.entry(token.term).or_insert(terms.len());
                let is_fragment = matches!(token.kind, Kind::Part | Kind::Character(2..))
                    || (token.kind == Kind::Pair && strength == Strength::Weak);
                match terms.get_mut(place) {
                    Some(known) => {
                        known.strength = known.strength.max(strength);
                        known.uses += 1;
                        known.is_fragment &= is_fragment;
                    }
                    None => terms.push(QueryTerm {
                        term: token.term,
                        strength,
                        is_guess: token.kind == Kind::Pair,
                        prefixes: if is_question { prefixes(&token) } else { Vec::new() },
                        text: token.text.to_owned(),
                        uses: 1,
                        is_in_title: token.at < title_end,
                        is_fragment,
                    }),
                }
            });
        }
        if terms.len() > MAX_TERMS {
            terms.sort_by_key(|wanted| Reverse((wanted.is_in_title, wanted.uses.min(3), wanted.strength)));
            terms.truncate(MAX_TERMS);
        }
        let opening = text.trim_start().chars().take(16).collect::<String>().to_lowercase();
        Query {
            terms,
            all: places.into_keys().collect(),
            period,
            is_question,
            asks_when: ASKS_WHEN.iter().any(|words| opening.starts_with(words)),
            asks: is_question && is_asking(text),
            is_negated: is_negated(text),
        }
    }

    /// From 0 for a question to 1 for a task.
    pub fn length(&self) -> f32 {
        let words = self.terms.iter().filter(|wanted| !wanted.is_fragment);
        // Character pairs overlap, so there are about two for each word.
        let count: f32 = words.map(|wanted| if wanted.is_guess { 0.5 } else { 1.0 }).sum();
        ((count - QUESTION_TERMS) / (TASK_TERMS - QUESTION_TERMS)).clamp(0.0, 1.0)
    }

    pub fn is_task(&self) -> bool {
        self.length() >= 0.5
    }

    pub fn subject(&self, wanted: &QueryTerm) -> Subject {
        let is_specific =
            |wanted: &QueryTerm| !wanted.is_trivial() && !words::is_programming_word(wanted.term);
        let [in_messages, in_notes] = match () {
            () if wanted.is_trivial() => [0.0, 0.0],
            () if is_specific(wanted) => [if wanted.is_fragment { 0.5 } else { 1.0 }; 2],
            () if !self.asks => [0.0, 0.4],
            () if self.terms.iter().any(is_specific) => [0.4, 0.4],
            // "Which version do we use?" has nothing else to be about.
            () => [0.8, 0.8],
        };
        Subject { in_messages, in_notes, is_specific: is_specific(wanted) }.scaled(wanted.repeats())
    }

    pub fn has_subject(&self) -> bool {
        self.terms.iter().any(|wanted| self.subject(wanted).in_messages > 0.0)
    }

    /// Whether an earlier prompt says nothing that this one does not. In a statement, one new word
    /// may be the fact that is wanted. A question holds no such fact.
    pub fn is_restated_by(&self, prompt: &str) -> bool {
        let mut its = HashSet::new();
        words::scan(&prompt[..prompt.floor_char_boundary(COMPARED_BYTES)], |token| {
            its.extend(
                (strength(&token) > Some(Strength::Weak) && !words::is_filler(token.term))
                    .then_some(token.term),
            )
        });
        let new = its.difference(&self.all).count();
        // "The code is 4417, right?" ends as a question, yet states a fact.
        let opens_asking = pattern!(
            r"^\s*(?i-u:(?:wh(?:at|en|ere|ich|o|y)|how|can|could|do|does|did|is|are|should|remind)\b)"
        );
        let is_one_question = opens_asking.is_match(prompt)
            && is_asking(prompt)
            && !pattern!(r"[.!\n。]\s*\S.*\s").is_match(prompt.trim());
        if is_one_question {
            return new * 2 <= its.len();
        }
        new * 10 <= its.len() && (!is_negated(prompt) || self.is_negated)
    }
}

fn is_asking(text: &str) -> bool {
    pattern!(r"[?？]\s*$|^\s*(?i-u:(?:what|when|where|which|who|why|how) (?:do|does|did|is|are|was|were|can|should)\b)").is_match(text)
}

/// Negations are stop words, yet they turn a statement into its opposite.
fn is_negated(text: &str) -> bool {
    pattern!(r"(?i-u:\b(?:no|not|never|always|only)\b|n't\b)|n’t|不").is_match(text)
}

fn prefixes(token: &words::Token) -> Vec<Term> {
    let word = token.text.to_ascii_lowercase();
    let is_plain = token.kind == Kind::Word && word.bytes().all(|byte| byte.is_ascii_lowercase());
    if !is_plain {
        return Vec::new();
    }
    (MIN_PREFIX..word.len()).rev().map(|length| words::hash(&[&word[..length]])).collect()
}

fn strength(token: &words::Token) -> Option<Strength> {
    let stop_words = || token.text.chars().filter(|c| is_chinese_stop_word(*c)).count();
    match token.kind {
        Kind::Word | Kind::Name if words::is_everyday(token.term) => Some(Strength::Weak),
        Kind::Word | Kind::Character(1) => Some(Strength::Plain),
        Kind::Name => Some(Strength::Strong),
        Kind::Part => Some(Strength::Weak),
        Kind::Pair => [Strength::Plain, Strength::Weak].get(stop_words()).copied(),
        // A run of two characters is one word, and each character alone means something else.
        Kind::Character(length) => (length > 2 && stop_words() == 0).then_some(Strength::Weak),
    }
}
