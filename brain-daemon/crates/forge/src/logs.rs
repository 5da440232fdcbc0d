//! The part of a job's log that shows why it failed.

use brain_proto::text;
use brain_support::pattern;

const MAX_BYTES: usize = 12_000;
const MAX_LINE_BYTES: usize = 500;

/// The lines up to the last error, without their times. What follows that is the runner's clean-up.
pub fn excerpt(log: &str) -> String {
    let log = text::strip_control(log.trim_start_matches('\u{feff}'));
    let time = pattern!(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ?");
    let lines: Vec<&str> =
        log.lines().map(|line| &line[time.find(line).map_or(0, |it| it.end())..]).collect();
    let end = lines.iter().rposition(|line| line.starts_with("##[error]")).map_or(lines.len(), |at| at + 1);
    let mut bytes = 0;
    let clipped = lines[..end].iter().rev().map(|line| text::clip(line, MAX_LINE_BYTES));
    let mut kept: Vec<String> = clipped
        .take_while(|line| {
            bytes += line.len() + 1;
            bytes <= MAX_BYTES
        })
        .collect();
    kept.reverse();
    kept.join("\n")
}

#[test]
fn a_log_is_cut_after_its_last_error() {
    let at = "2026-01-02T03:04:05.1234567Z";
    let log = format!("\u{feff}{at} \x1b[31mFAILED a\x1b[0m\r\n{at} ##[error]Exit 1\r\n{at} Cleaning up\r\n");
    assert_eq!(excerpt(&log), "FAILED a\n##[error]Exit 1");
    let long = excerpt(&format!("{}last", "line\n".repeat(10_000)));
    assert!(long.len() <= MAX_BYTES && long.ends_with("line\nlast"));
}
