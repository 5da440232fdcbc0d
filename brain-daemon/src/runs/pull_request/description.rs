//! The text of a pull request, and of the comment that reports on a later run.

use crate::runs::state::prompt::markdown::{bullets, code, lines, paragraphs, quote, section};
use crate::runs::state::pull_request::LinkedIssue;
use brain_proto::ops::{AgentOutcome, AgentReport, CheckReport, RunReport};
use brain_proto::text::{clip, count, headline, list, strip_control};
use brain_support::pattern;

/// GitHub takes 65,536 characters.
const MAX_BYTES: usize = 60_000;
const MAX_TASK_BYTES: usize = 12_000;
/// For all the agents together.
const MAX_SUMMARY_BYTES: usize = 24_000;
const MAX_LISTED: usize = 30;

/// `earlier` are the runs whose unlanded work it carries, the oldest first.
pub fn body(earlier: &[RunReport], last: &RunReport, issue: Option<&LinkedIssue>) -> String {
    let all: Vec<&RunReport> = earlier.iter().chain([last]).collect();
    // An issue's own text is one click away, and could close other issues from here.
    let tasks = all.iter().skip(usize::from(issue.is_some()));
    let tasks = tasks.map(|report| quoted(&report.task, MAX_TASK_BYTES / all.len()));
    let closes = issue.map(|issue| format!("Closes #{}", issue.number));
    let text = paragraphs([
        section("Task", &paragraphs(closes.into_iter().chain(tasks))),
        section("What the agents say", &summaries(&all)),
        section("Checks", &checks(last)),
        section("Tests", &tests(last)),
        section("Review", &review(last)),
        section("Cost", &cost(&all)),
    ]);
    format!("{}\n\nOpened by Brain, run `{}`.", clip(&text, MAX_BYTES), last.id)
}

/// What a later run did. `pushed` is its commit, if it changed anything.
pub fn update(report: &RunReport, pushed: Option<&str>) -> String {
    let (id, reason) = (&report.id, report.reason.as_deref().unwrap_or("it did not finish"));
    let (opening, evidence) = match (pushed, report.reason.is_some()) {
        (Some(commit), _) => {
            (format!("Brain pushed {commit}."), paragraphs([checks(report), tests(report), review(report)]))
        }
        (None, false) => ("Brain changed nothing.".to_owned(), String::new()),
        (None, true) => (format!("Brain pushed nothing:\n{}", quoted(reason, 2000)), String::new()),
    };
    let text = paragraphs([opening, summaries(&[report]), evidence]);
    format!("{}\n\nRun `{id}`. {}", clip(&text, MAX_BYTES), cost(&[report]))
}

/// Others' text must not notify people, close issues or hide what follows it.
pub fn inert(text: &str) -> String {
    let text = strip_control(text).replace("<!--", "&lt;!--");
    let text = pattern!(r"(^|[^\w`])@(\w)").replace_all(&text, "$1@\u{2060}$2");
    let closing =
        pattern!(r"(?i)\b(close[sd]?|fix(?:e[sd])?|resolve[sd]?):?(\s+)((?:[\w.-]+/[\w.-]+)?#\d|https?://)");
    closing.replace_all(&text, "$1${2}issue $3").into_owned()
}

fn quoted(text: &str, max_bytes: usize) -> String {
    if text.trim().is_empty() { String::new() } else { quote(&clip(&inert(text.trim()), max_bytes)) }
}

fn name(text: &str) -> String {
    code(&headline(&strip_control(text), 200))
}

fn summaries(reports: &[&RunReport]) -> String {
    let agents: Vec<&AgentReport> = reports.iter().flat_map(|report| &report.agents).collect();
    let share = MAX_SUMMARY_BYTES / agents.len().clamp(1, MAX_LISTED);
    let summary = |agent: &&AgentReport| {
        let outcome = agent.outcome.filter(|outcome| *outcome != AgentOutcome::Done);
        let outcome = outcome.map(|outcome| format!(" (**{outcome}**)")).unwrap_or_default();
        let files = match list(agent.files.iter().map(|file| name(file)), 8).as_str() {
            "" => "no file".to_owned(),
            files => files.to_owned(),
        };
        lines([format!("{}{outcome} changed {files}.", name(&agent.name)), quoted(&agent.answer, share)])
    };
    let rest = (agents.len() > MAX_LISTED).then(|| format!("And {} more.", agents.len() - MAX_LISTED));
    paragraphs(agents.iter().take(MAX_LISTED).map(summary).chain(rest))
}

fn checks(report: &RunReport) -> String {
    let verdict = match report.verified {
        true => "**Verified:** these checks ran on exactly this tree, and all were clean.",
        false => "**Not verified:** no check ran on this tree, or not every check was clean.",
    };
    let last = report.gates.iter().rfind(|gate| !gate.conflict).map_or(&[][..], |gate| &gate.checks);
    let line =
        |check: &CheckReport| format!("{}: {}", name(&check.name), check.outcome.as_str().replace('_', " "));
    let weakened = report.changed_checks.as_ref().map_or(&[][..], |changed| &changed.files);
    paragraphs([
        verdict.to_owned(),
        bullets(last.iter().take(MAX_LISTED).map(line)),
        named("It passes only with its own version of", weakened),
        named("Conflicts that were settled without an agent", &report.auto_merged),
    ])
}

fn tests(report: &RunReport) -> String {
    use brain_proto::ops::NewTestOutcome::{NotTried, PassesEitherWay};
    let evidence = &report.test_evidence;
    let parts = [
        named("**Changed tests**, which were removed, skipped or pass only as edited", &report.changed_tests),
        named("New tests that fail without this change", &report.new_tests),
        named("New tests that pass without it too", &evidence.names(PassesEitherWay)),
        named("New tests that were not tried without it", &evidence.names(NotTried)),
        named("Edited tests", &evidence.edited_tests),
    ];
    match bullets(parts.iter().filter(|part| !part.is_empty())) {
        listed if listed.is_empty() => "Brain found no new or changed test.".into(),
        listed => listed,
    }
}

fn named(label: &str, names: &[String]) -> String {
    match list(names.iter().map(|it| name(it)), MAX_LISTED).as_str() {
        "" => String::new(),
        names => format!("{label}: {names}."),
    }
}

fn review(report: &RunReport) -> String {
    let Some(review) = report.reviews.last() else { return String::new() };
    let verdict = if review.approved { "approved" } else { "did **not** approve" };
    let findings = review.findings.iter().take(MAX_LISTED).map(|it| inert(&headline(&it.describe(), 300)));
    paragraphs([
        format!("A reviewing agent {verdict}, after {}.", count(report.reviews.len(), "reading")),
        quoted(&review.summary, 3000),
        bullets(findings),
    ])
}

fn cost(reports: &[&RunReport]) -> String {
    let dollars = reports.iter().filter_map(|report| report.cost_usd).reduce(|sum, cost| sum + cost);
    let tokens = reports.iter().filter_map(|report| report.tokens).reduce(|sum, tokens| sum + tokens);
    match (dollars, tokens) {
        (Some(dollars), Some(tokens)) => format!("${dollars:.2} for {tokens} tokens."),
        (Some(dollars), None) => format!("${dollars:.2}."),
        (None, Some(tokens)) => format!("{tokens} tokens, whose cost is not known."),
        (None, None) => "The cost was not reported.".into(),
    }
}

#[test]
fn an_agents_words_neither_notify_nor_close_nor_hide() {
    let said = "Fixes #3, closes: o/r#4. Ask @ann at a@b.test about `@dec` <!-- x";
    let shown = "Fixes issue #3, closes issue o/r#4. Ask @\u{2060}ann at a@b.test about `@dec` &lt;!-- x";
    assert_eq!(inert(said), shown);
}
