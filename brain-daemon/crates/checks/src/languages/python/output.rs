//! pytest, unittest, and a script's uncaught exception.

use crate::check::Check;
use crate::diagnostics::{Place, below, captured, excerpt, failed_test, matches};
use crate::verdict::Diagnostic;
use brain_support::pattern;
use regex::Captures;

pub fn pytest(lines: &[String], place: &Place) -> Vec<Diagnostic> {
    let summary = pattern!(
        r"^(?:FAILED|ERROR) (?<id>(?<file>[^\s:][^:]*?\.py)(?:::(?<name>[^\s\[]+(?:\[.*?\])?))?)(?: - (?<said>.*))?$"
    );
    let heading = pattern!(r"^_+ (?:ERROR (?:collecting|at \w+ of) )?(.*[^_ ].*?) _+$");
    let frame = pattern!(r"^(?<file>[^\s:][^:]*\.py):(?<line>\d+):");
    let mut sections: Vec<_> = matches(lines, heading).collect();
    let read = |(_, found): (usize, Captures)| {
        let title =
            found.name("name").map_or(found["file"].to_owned(), |name| name.as_str().replace("::", "."));
        // Tests of one name in different files are reported in the order of the summary.
        let section =
            sections.iter().position(|(_, heading)| heading[1] == title).map(|at| sections.remove(at).0);
        let said = section.map_or(&[][..], |index| {
            below(lines, index, |line| heading.is_match(line) || line.starts_with("==="))
        });
        let raised: Vec<String> =
            said.iter().filter_map(|line| Some(line.strip_prefix("E  ")?.to_owned())).collect();
        let short = found.name("said").map_or("", |said| said.as_str());
        let details = if raised.is_empty() { short.to_owned() } else { excerpt(&raised) };
        let own = said.iter().filter_map(|line| frame.captures(line)).find(|it| place.owns(&it["file"]));
        let id = found["id"].to_owned();
        failed_test(&id, own.or(Some(found)), &details)
    };
    matches(lines, summary).map(read).collect()
}

/// If `conftest.py` cannot be imported, pytest prints a short traceback and no summary.
pub fn pytest_start_failure(lines: &[String], place: &Place) -> Vec<Diagnostic> {
    let frame = pattern!(r"^(?<file>[^\s:][^:]*\.py):(?<line>\d+): in ");
    let read = |(index, _): (usize, Captures)| {
        let said = below(lines, index, |line| line.starts_with("==="));
        let own =
            said.iter().rev().filter_map(|line| frame.captures(line)).find(|it| place.owns(&it["file"]))?;
        let raised: Vec<String> =
            said.iter().filter_map(|line| Some(line.strip_prefix("E   ")?.to_owned())).collect();
        Some(Diagnostic { message: excerpt(&raised), ..captured(&own) })
    };
    matches(lines, pattern!(r"^\w+ while loading conftest ")).filter_map(read).collect()
}

/// pytest usually ends with a summary, or under `-qq` with its progress at 100%. Only a command that is
/// nothing but pytest can be held to that.
pub fn pytest_exited_early(check: &Check, lines: &[String], _: &Place) -> Vec<Diagnostic> {
    let is_plain = check.tool.as_deref() == Some("pytest")
        || pattern!(r"^([\w./=-]+ )*[\w./]*pytest( [^|<>;&\n]*)?$").is_match(check.command.trim());
    let prints_no_summary = pattern!(r" (--version|--help|-h|--co|--collect-only|--fixtures|no:terminal)\b");
    let ending = pattern!(r"\d (passed|skipped|deselected|xfailed|xpassed)|no tests ran|100%");
    if !is_plain || prints_no_summary.is_match(&check.command) || matches(lines, ending).next().is_some() {
        return Vec::new();
    }
    let message =
        "pytest exited with 0 before it had run the tests. Does some code exit when it is imported?";
    vec![Diagnostic { message: message.into(), ..Diagnostic::default() }]
}

pub fn unittest(lines: &[String], place: &Place) -> Vec<Diagnostic> {
    let read = |(index, found): (usize, Captures)| {
        let said = below(lines, index, |line| line.starts_with("=====") || line.starts_with("Ran "));
        let (location, raised) = exception(said, place);
        failed_test(&found[1], location, &raised)
    };
    matches(lines, pattern!(r"^(?:FAIL|ERROR): (\S+ \([\w.]+\))")).map(read).collect()
}

pub fn unittest_skipped_all(lines: &[String]) -> bool {
    let total = |counts: &regex::Regex| -> u64 {
        matches(lines, counts).filter_map(|(_, found)| found[1].parse::<u32>().ok()).map(u64::from).sum()
    };
    let ran = total(pattern!(r"^Ran (\d+) tests? in "));
    let has_other_runner = matches(lines, pattern!(r"\b[1-9]\d* passed\b")).next().is_some();
    ran > 0 && total(pattern!(r"^OK \(skipped=(\d+)\)$")) == ran && !has_other_runner
}

pub fn traceback(lines: &[String], place: &Place) -> Vec<Diagnostic> {
    let start = lines.iter().rposition(|line| line.starts_with("Traceback (most recent call last)"));
    let (location, message) = exception(&lines[start.unwrap_or(0)..], place);
    if message.is_empty() {
        return Vec::new();
    }
    location.map(|location| Diagnostic { message, ..captured(&location) }).into_iter().collect()
}

/// A traceback's innermost frame in the project, and what was raised.
fn exception<'a>(lines: &'a [String], place: &Place) -> (Option<Captures<'a>>, String) {
    let frame = pattern!(r#"^\s+File "(?<file>.+)", line (?<line>\d+)"#);
    let after = lines.iter().rposition(|line| frame.is_match(line)).unwrap_or(lines.len());
    let raised = lines[after..].iter().skip_while(|line| line.starts_with(' '));
    let location =
        lines.iter().rev().filter_map(|line| frame.captures(line)).find(|it| place.owns(&it["file"]));
    (location, excerpt(raised.take_while(|line| !line.is_empty() && !line.starts_with("-----"))))
}
