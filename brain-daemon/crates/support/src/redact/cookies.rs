//! Finds the values of cookies. Any of them may be a session's, whatever its name.

use super::named::is_placeholder;
use crate::pattern;
use std::ops::Range;

/// A shorter value is a preference, such as `theme=dark`.
const MIN_VALUE_BYTES: usize = 6;

pub fn find(text: &str) -> Vec<Range<usize>> {
    let header = pattern!(r#"(?i-u:(set-)?cookie)(?:\\?["'`]\]?)?(?:[ \t]*[:=][ \t]*| +)(?:\\?["'`])?"#);
    let pair = pattern!(r#"^[A-Za-z0-9_.%-]+="?([^\s;"'`\\]*)"?(; *)?"#);
    let mut secrets = Vec::new();
    let mut from = 0;
    while let Some(found) = header.captures_at(text, from) {
        from = found.get_match().end();
        while let Some(cookie) = pair.captures(&text[from..]) {
            let values = cookie.get(1).into_iter();
            let secret = values.filter(|it| it.len() >= MIN_VALUE_BYTES && !is_placeholder(it.as_str()));
            secrets.extend(secret.map(|value| from + value.start()..from + value.end()));
            from += cookie.get_match().end();
            // `Set-Cookie` has one cookie, and then its attributes.
            if found.get(1).is_some() || cookie.get(2).is_none() {
                break;
            }
        }
    }
    secrets
}
