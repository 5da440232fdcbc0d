//! Extracts the part of a long memory that best matches a query.

use super::query::Query;
use super::words::{self, Term};
use brain_proto::text::clip;
use std::collections::HashMap;

/// Splitting a text into terms is slow, so a longer one is first narrowed down by plain search.
const MAX_SCANNED_BYTES: usize = 16 << 10;
const WINDOW_BYTES: usize = 4 << 10;
const MAX_SEARCHED_WORDS: usize = 32;

/// The part of a long text in which [`best`] would find its `max` bytes. It is the whole text if none
/// of the query's weightiest words is there as written, give or take its ending.
pub fn narrow<'a>(text: &'a str, query: &Query, weights: &HashMap<Term, f32>, max: usize) -> &'a str {
    if text.len() <= MAX_SCANNED_BYTES || max > WINDOW_BYTES {
        return text;
    }
    let mut words: Vec<(&str, f32)> = query
        .terms
        .iter()
        .filter_map(|wanted| Some((wanted.text.as_str(), *weights.get(&wanted.term)?)))
        .collect();
    words.sort_by(|a, b| b.1.total_cmp(&a.1));
    let without_ending = |(word, weight): (&str, f32)| {
        (word[..word.ceil_char_boundary(word.len().saturating_sub(3).max(4))].to_ascii_lowercase(), weight)
    };
    let words: Vec<(String, f32)> = words.into_iter().take(MAX_SEARCHED_WORDS).map(without_ending).collect();
    let part =
        |start: usize, end: usize| &text[text.floor_char_boundary(start)..text.floor_char_boundary(end)];
    let mut best = (0.0, text);
    for start in (0..text.len()).step_by(WINDOW_BYTES) {
        let end = start + WINDOW_BYTES + max / 2;
        let window = part(start, end).to_ascii_lowercase();
        let weight: f32 =
            words.iter().filter(|(word, _)| window.contains(word)).map(|(_, weight)| weight).sum();
        if weight > best.0 {
            best = (weight, part(start.saturating_sub(max), end + max));
        }
    }
    best.1
}

/// At most `max` bytes of `text`, taken where the distinct query terms have the most weight.
pub fn best(text: &str, weights: &HashMap<Term, f32>, max: usize) -> String {
    if text.len() <= max {
        return text.to_owned();
    }
    let mut matches = Vec::new();
    words::scan(text, |token| {
        matches.extend(weights.contains_key(&token.term).then_some((token.at, token.term)))
    });
    matches.sort_unstable();
    let mut inside: HashMap<Term, u32> = HashMap::new();
    let mut first = 0;
    let mut weight = 0.0;
    let mut best = (0.0, 0);
    for &(at, term) in &matches {
        let count = inside.entry(term).or_default();
        *count += 1;
        weight += if *count == 1 { weights[&term] } else { 0.0 };
        while matches[first].0 + max / 2 < at {
            let count = inside.entry(matches[first].1).or_default();
            *count -= 1;
            weight -= if *count == 0 { weights[&matches[first].1] } else { 0.0 };
            first += 1;
        }
        // The margin absorbs rounding errors, so that the earliest of equal windows wins.
        if weight > best.0 + 0.001 {
            best = (weight, matches[first].0);
        }
    }
    let earliest = text.ceil_char_boundary(best.1.saturating_sub(max / 4));
    if earliest == 0 {
        return clip(text, max);
    }
    let lead = &text[earliest..best.1];
    let boundary = lead.find('\n').or_else(|| lead.find(". ")).or_else(|| lead.find(' '));
    clip(&format!("…{}", text[earliest + boundary.map_or(0, |at| at + 1)..].trim_start()), max)
}
