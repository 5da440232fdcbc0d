//! Finds where a conversation says what caused a problem and what fixed it. The message that
//! matches a query best is usually the one that reported the problem, which helps nobody.

use super::words::{self, Term};
use crate::memory::store::Stored;
use crate::store::View;
use brain_proto::Result;
use brain_proto::text::clip;
use brain_support::pattern;
use std::collections::HashMap;

/// How many messages after the match are looked at.
const REACH: i64 = 60;
/// After the user has spoken again, a message must match this well, relative to the first match, to
/// be on the same subject.
const SAME_SUBJECT: f32 = 0.3;
/// Anything shorter announces a fix, and does not describe it.
const MIN_BYTES: usize = 40;
/// How much of one reply, and of all those in reach, is searched.
const READ_BYTES: usize = 16 << 10;
const TOTAL_BYTES: usize = 128 << 10;

fn names_cause(text: &str) -> bool {
    pattern!(r"(?i-u:\b(?:caused?|because|culprit|due to|turn(?:s|ed) out|(?:bug|issue|problem|reason) (?:was|is))\b)|原因")
        .is_match(text)
}

fn names_fix(text: &str) -> bool {
    pattern!(r"(?i-u:\b(?:fixed|(?:the|this|to) fix|solution|solved|resolved|workaround|changed|changes made|replaced)\b|(?m:^[ #*-]*fix\b))|修复|解决")
        .is_match(text)
}

/// The assistant's message, at or after `matched`, that best explains the outcome. `word_score`
/// says how well a message's own words match the query.
pub fn find(view: &View, matched: &Stored, word_score: impl Fn(i64) -> f32) -> Result<Option<i64>> {
    let mut left = TOTAL_BYTES;
    let messages: Vec<(i64, bool, f32)> = view.all(
        "SELECT seq, iif(role = 'assistant', content, NULL) FROM memories
         WHERE session = ? AND position BETWEEN ? AND ? ORDER BY position",
        (matched.session, matched.position, matched.position + REACH),
        |row| {
            let reply = row.get_ref(1)?.as_str_or_null()?;
            let text = reply.filter(|text| text.len() >= MIN_BYTES).unwrap_or_default();
            let text = &text[..text.floor_char_boundary(READ_BYTES.min(left))];
            left -= text.len();
            Ok((row.get(0)?, reply.is_some(), f32::from(names_cause(text)) + f32::from(names_fix(text))))
        },
    )?;
    let scale = word_score(matched.seq).max(f32::MIN_POSITIVE);
    let mut is_later_turn = false;
    let mut best = (0.0, None);
    for (index, &(seq, is_reply, cues)) in messages.iter().enumerate() {
        is_later_turn |= index > 0 && !is_reply;
        let similarity = (word_score(seq) / scale).min(1.0);
        if cues == 0.0 || (is_later_turn && similarity < SAME_SUBJECT) {
            continue;
        }
        // A turn's last message sums it up, and earlier ones may be guesses.
        let ends_turn = messages.get(index + 1).is_none_or(|(_, is_reply, _)| !is_reply);
        let value = cues + 1.5 * f32::from(ends_turn) + similarity;
        if value >= best.0 {
            best = (value, Some(seq));
        }
    }
    Ok(best.1)
}

/// At most `max` bytes of such a message: the paragraphs on the cause and the fix, then those
/// closest to the query, in their own order.
pub fn excerpt(text: &str, weights: &HashMap<Term, f32>, max: usize) -> String {
    if text.len() <= max {
        return text.to_owned();
    }
    let paragraphs: Vec<&str> = pattern!(r"\n\s*\n").split(text).map(str::trim).collect();
    let heading = pattern!(r"^(?:#+ |\*\*[^*\n]+\*\*:?\s*(?:\n|$))");
    let is_telling = pattern!(r"(?i-u:cause|problem|issue|bug|fix|solution|change)|原因|修复|解决");
    let mut under_telling_heading = false;
    let mut ranked = Vec::new();
    for (index, paragraph) in paragraphs.iter().enumerate() {
        let mut body = *paragraph;
        if heading.is_match(paragraph) {
            let title = paragraph.lines().next().unwrap_or_default();
            under_telling_heading = is_telling.is_match(title);
            body = &paragraph[title.len()..];
        }
        let mut matched: HashMap<Term, f32> = HashMap::new();
        words::scan(body, |token| matched.extend(weights.get_key_value(&token.term)));
        let weight: f32 = matched.into_values().sum();
        let cues = u8::from(under_telling_heading) + u8::from(names_cause(body)) + u8::from(names_fix(body));
        ranked.extend((!body.is_empty()).then_some((cues, weight, index)));
    }
    ranked.sort_by(|a, b| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)));
    const GAP: &str = "\n…\n";
    let mut left = max;
    let mut kept = Vec::new();
    for (_, _, index) in ranked {
        // No paragraph takes more than half, so that there is room for both the cause and the fix.
        let room = left.saturating_sub(GAP.len()).min(if paragraphs.len() > 1 { max / 2 } else { max });
        if paragraphs[index].len() <= room || room >= max / 4 {
            let part = sentences(paragraphs[index], weights, room);
            left = left.saturating_sub(part.len() + GAP.len());
            kept.push((index, part));
        }
    }
    kept.sort_unstable();
    let mut excerpt = String::new();
    for (place, (index, part)) in kept.iter().enumerate() {
        if place > 0 {
            excerpt += if kept[place - 1].0 + 1 == *index { "\n\n" } else { GAP };
        }
        excerpt += part;
    }
    if excerpt.is_empty() { clip(text, max) } else { clip(&excerpt, max) }
}

/// Cuts a paragraph to its sentences on the cause and the fix, or else to where the query matches.
fn sentences(paragraph: &str, weights: &HashMap<Term, f32>, max: usize) -> String {
    if paragraph.len() <= max {
        return paragraph.to_owned();
    }
    let all = pattern!(r"(?s).+?(?:[.!?]\s|\n|。|$)").find_iter(paragraph).map(|found| found.as_str().trim());
    let telling: Vec<&str> = all.filter(|sentence| names_cause(sentence) || names_fix(sentence)).collect();
    match telling.join(" … ") {
        // A list under "The fix:" has its substance outside such sentences.
        joined if joined.len() < 2 * MIN_BYTES => super::excerpt::best(paragraph, weights, max),
        joined => clip(&joined, max),
    }
}
