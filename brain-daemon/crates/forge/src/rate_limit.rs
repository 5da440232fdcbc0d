//! How long a forge wants to be left alone, by GitHub's rules, which cover a plain `Retry-After` too.

use brain_proto::Timestamp;
use reqwest::header::HeaderMap;
use std::time::Duration;

/// For a secondary limit that names no time. It doubles while the refusals go on.
const UNSPECIFIED_WAIT: Duration = Duration::from_secs(60);
const SHORTEST_WAIT: Duration = Duration::from_secs(1);
/// The primary limit is renewed every hour.
const LONGEST_WAIT: Duration = Duration::from_secs(3660);

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

/// Whether a request was refused for coming too soon, and so had no effect.
pub fn is_refusal(status: u16, headers: &HeaderMap, message: &str) -> bool {
    let is_limit = named_wait(headers).is_some() || message.to_lowercase().contains("rate limit");
    status == 429 || (status == 403 && is_limit)
}

/// The wait after a refusal, which follows `earlier` others in a row.
pub fn after_refusal(headers: &HeaderMap, earlier: u32) -> Duration {
    named_wait(headers).unwrap_or((UNSPECIFIED_WAIT * (1 << earlier.min(6))).min(LONGEST_WAIT))
}

/// The wait that any reply can ask for. The last request within the limit is answered, and says so.
pub fn named_wait(headers: &HeaderMap) -> Option<Duration> {
    let date = |text: &str| {
        Some(jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?.as_millisecond() / 1000)
    };
    // Times are by the forge's clock, which may differ from this machine's.
    let now = header(headers, "date").and_then(date).unwrap_or_else(|| Timestamp::now().0 / 1000);
    let retry_after = header(headers, "retry-after")
        .and_then(|text| text.parse::<i64>().ok().or_else(|| Some(date(text)? - now)));
    let reset = match header(headers, "x-ratelimit-remaining") {
        Some("0") => header(headers, "x-ratelimit-reset").and_then(|text| text.parse::<i64>().ok()),
        _ => None,
    };
    let seconds = retry_after.max(reset.map(|reset| reset.saturating_sub(now)))?;
    Some(Duration::from_secs(seconds.max(0) as u64).clamp(SHORTEST_WAIT, LONGEST_WAIT))
}

#[test]
fn each_kind_of_limit_gives_its_wait() {
    let wait = |status: u16, lines: &[(&'static str, &str)], message: &str, earlier: u32| {
        let mut headers = HeaderMap::new();
        headers.insert("date", "Thu, 01 Jan 1970 00:16:40 GMT".parse().unwrap());
        for (name, value) in lines {
            headers.insert(*name, value.parse().unwrap());
        }
        is_refusal(status, &headers, message).then(|| after_refusal(&headers, earlier).as_secs())
    };
    let spent = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1300")];
    assert_eq!(wait(403, &spent, "", 0), Some(300));
    assert_eq!(wait(429, &[("retry-after", "7")], "", 3), Some(7));
    assert_eq!(wait(429, &[("retry-after", "Thu, 01 Jan 1970 00:17:00 GMT")], "", 0), Some(20));
    assert_eq!(wait(429, &[("retry-after", "99999999999")], "", 0), Some(3660));
    assert_eq!(wait(403, &[], "You have exceeded a secondary rate limit", 2), Some(240));
    assert_eq!(wait(403, &[("x-ratelimit-remaining", "9"), spent[1]], "Not accessible", 0), None);
}
