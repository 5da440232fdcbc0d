//! Redacts keys, tokens and passwords, recognised by their format or by the name before them.

mod cookies;
mod named;
mod plain_words;
#[cfg(test)]
mod tests;

use brain_proto::text::fingerprint;
use regex::bytes::Regex;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

pub(crate) const HIDDEN: &str = "[hidden]";

/// Known secret formats. The text that each capture group matches is redacted.
const SHAPES: &[&str] = &[
    r"(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:(?s:.*?)-----END [A-Z ]*-----|[\sA-Za-z0-9+/=\\]*))",
    r"\b((?:sk|rk|xai|gsk)[-_](?:[\w-]*[0-9A-Z][\w-]{12,}|[\w-]{12,}[0-9A-Z][\w-]*|[a-z]{20,}))",
    r"\b((?:gh[pousr]_|github_pat_|gl(?:pat|rt|dt|ptt)-|xox[abeprs]-|xapp-|whsec_|pypi-AgE|ya29\.|AIza|LTAI)[\w-]{16,})",
    r"\b((?:GOCSPX-|dckr_pat_|do[opr]_v1_|shp(?:at|ca|pa|ss)_|lin_api_|sntry[su]_|glsa_|hv[sb]\.|pplx-|tskey-|ATATT3|PMAK-|AGE-SECRET-KEY-1)[\w=-]{20,})",
    r"\b((?:hf|npm|sbp|ntn|r8|rubygems)_[A-Za-z0-9]{30,}|dapi[0-9a-f]{32}|(?:AKIA|ASIA)[A-Z0-9]{16})",
    r"\b(SG\.[\w-]{16,}\.[\w-]{16,}|\d{8,10}:AA[\w-]{30,})",
    r"\b(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
    // A password with a slash, which a port and a path must not be taken for.
    r#"://[^\s/:@\[]*:(\d*[^\s\d/?#"'<>,][^\s/"'<>,]*(?:/[^\s/"'<>,]+)+)@"#,
    r"://[^\s/:@]*:([^\s/]+)@",
    // SQL. In lower case, "identified by" is prose unless a statement leads to it.
    r#"\b(?:IDENTIFIED|(?i:(?:create +user|alter +user|grant)(?:\s+\S+){1,8}?\s+identified))(?i:(?:\s+with\s+\S+)?\s+(?:by|as)(?:\s+password)?)\s+(?:'((?:[^'\\\n]|''|\\.)+)'|"([^"\n]+)"|([\w$#]*\d[\w$#]*)|([\w$#]+);)"#,
    r"\bPASSWORD(?: +[EN]?|\(| +FOR +\S+ *= *)'((?:[^'\\\n]|''|\\.)+)'",
    r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/([\w/-]+)",
    r"/reme/([0-9a-f]{32,})",
    r"(?i:authorization:? *(?:basic|bearer|token)) +([\w.~+/=-]{12,})",
];

pub fn mask(text: &str) -> Cow<'_, str> {
    let mut masked = String::new();
    let mut kept_from = 0;
    for secret in find(text) {
        masked.extend([&text[kept_from..secret.start], HIDDEN]);
        kept_from = secret.end;
    }
    if kept_from == 0 { text.into() } else { (masked + &text[kept_from..]).into() }
}

/// Masks a key or a name. Two that differ only in their secret stay apart, by a hash that is too
/// short to reveal it.
pub fn mask_label(label: &str) -> Cow<'_, str> {
    match mask(label) {
        Cow::Owned(masked) => format!("{masked}~{}", &fingerprint(label)[..4]).into(),
        unchanged => unchanged,
    }
}

/// The values that [`mask`] would hide. A key of a known format is also given without what
/// surrounds it.
pub fn secrets(text: &str) -> Vec<&str> {
    all(text).map(|range| &text[range]).collect()
}

/// In order, with those that overlap joined.
fn find(text: &str) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> = all(text).collect();
    found.sort_by_key(|range| range.start);
    found.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    found
}

fn all(text: &str) -> impl Iterator<Item = Range<usize>> {
    by_shape(text).chain(named::find(text)).chain(cookies::find(text))
}

fn by_shape(text: &str) -> impl Iterator<Item = Range<usize>> {
    static PATTERN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!("(?-u){}", SHAPES.join("|"))).expect("the pattern is valid"));
    PATTERN.captures_iter(text.as_bytes()).filter_map(|found| {
        let value = found.iter().skip(1).flatten().next()?;
        // The patterns match whole characters, so this range is on boundaries.
        let secret = text[value.range()].trim_end_matches('.');
        (!named::is_placeholder(secret)).then(|| value.start()..value.start() + secret.len())
    })
}
