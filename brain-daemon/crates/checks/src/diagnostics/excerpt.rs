//! What to show of output in which no error could be read.

use brain_proto::text::clip;
use std::collections::BTreeSet;

pub fn looks_like_failure(line: &str) -> bool {
    let failure = brain_support::pattern!(
        r"(?i)\b(fail(ed|ure|ing|s)?|errors?|fatal|panic(ked)?|assert\w*|exception|abort(ed)?|not ok|segmentation fault)\b|\bERR_\w+|\w(?-i:Error|Exception)\b|[✗✖×]|undefined reference"
    );
    let harmless = brain_support::pattern!(
        r"(?i)\b(0|no) (errors?|fail\w*)|\b(errors?|fail\w*)[:=] ?0\b|\b(pass(ed)?|ok)\W*$|^\W*(ok|pass(ed)?)\b|^\s*[✓✔]|^-- |^\[INFO\]|^\s*Start +\d+: |\.\.\. +Passed |^\[ *RUN *\]|^\[ *\d+%\] (Buil|Link)"
    );
    failure.is_match(line) && !harmless.is_match(line)
}

/// The lines of some output that look like a failure, each with the next two, and its last lines.
pub fn failure_excerpt(output: &str) -> String {
    let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    let found = (0..lines.len()).filter(|index| looks_like_failure(lines[*index]));
    let mut shown: BTreeSet<usize> =
        found.take(4).flat_map(|index| index..lines.len().min(index + 3)).collect();
    shown.extend(lines.len().saturating_sub(if shown.is_empty() { 10 } else { 3 })..lines.len());
    let gap = |index: usize| {
        if index > 0 && !shown.contains(&(index - 1)) && shown.first() != Some(&index) { "...\n" } else { "" }
    };
    shown
        .iter()
        .map(|index| format!("{}{}", gap(*index), clip(lines[*index], 200)))
        .collect::<Vec<_>>()
        .join("\n")
}
