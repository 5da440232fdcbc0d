//! Follows an attempt's output, and decides the attempt's outcome once it has ended.

use super::cli::{Cli, Records};
use super::clis::claude;
use super::conversation::RecordsWriter;
use super::event::{Event, one_line};
use super::failure::{Cause, Failure};
use super::lines::{Lines, end_of};
use super::tally::{MAX_ANSWER_BYTES, Tally};
use super::{AttemptSpec, Outcome, Progress, Runner, config, report};
use brain_process::End;
use brain_proto::text;
use brain_support::secrets::Secrets;
use serde_json::Value;

/// Keeps one poll short however fast an agent prints.
const POLL_BYTES: u64 = 32 << 20;
const STDERR_BYTES: u64 = 16 << 10;
const MAX_SHOWN_BYTES: usize = 600;
pub(crate) const RESTARTED: &str = "The conversation could not be resumed, so a new one begins.";

/// Follows an attempt's output files in bounded memory. Its methods do blocking I/O.
pub struct Reader {
    stdout: Lines,
    records: Option<Box<dyn Records>>,
    observed: Observed,
}

struct Observed {
    attempt: AttemptSpec,
    can_resume: bool,
    tally: Tally,
    /// The tail of the output that was not events.
    plain: String,
    secrets: Secrets,
    records_writer: RecordsWriter,
}

impl Reader {
    pub fn new(attempt: &AttemptSpec) -> Reader {
        let cli = attempt.runner.cli();
        let can_resume = match &attempt.runner {
            Runner::Command(_) => false,
            Runner::Cli(name) => {
                cli.is_some() || config::of(&attempt.paths, name).is_ok_and(|own| own.can_resume())
            }
        };
        Reader {
            stdout: Lines::new(attempt.keeper.stdout()),
            records: cli.and_then(|cli| cli.records).map(|open| open(attempt)),
            observed: Observed {
                attempt: attempt.clone(),
                can_resume,
                tally: Tally::new(attempt),
                plain: String::new(),
                secrets: Secrets::of(&attempt.env),
                records_writer: RecordsWriter::new(&attempt.keeper),
            },
        }
    }

    /// Reads whatever has been printed since the last call.
    pub fn poll(&mut self) -> &Progress {
        self.stdout.read(POLL_BYTES, |line| self.observed.take_line(line));
        self.observed.take_records(&mut self.records);
        &self.observed.tally.progress
    }

    /// Reads the remaining output, and decides the outcome from the events and the exit status.
    pub fn finish(self, end: &End) -> (Outcome, Progress) {
        let Reader { stdout, mut records, mut observed } = self;
        stdout.finish(|line| observed.take_line(line));
        observed.take_records(&mut records);
        let stderr = brain_support::files::tail(&observed.attempt.keeper.stderr(), STDERR_BYTES);
        if !observed.tally.answered {
            observed.tally.progress.answer = end_of(observed.plain.trim(), MAX_ANSWER_BYTES).to_owned();
        }
        (observed.outcome(end, &observed.secrets.hide(&stderr)), observed.tally.progress)
    }
}

impl Observed {
    fn take_line(&mut self, line: &str) {
        let line = self.secrets.hide(line);
        match events(self.attempt.runner.cli(), &line) {
            Some(events) => events.into_iter().for_each(|event| self.take(event)),
            None => {
                self.plain.push_str(end_of(&line, MAX_ANSWER_BYTES));
                if self.plain.len() > 4 * MAX_ANSWER_BYTES {
                    self.plain = end_of(&self.plain, 2 * MAX_ANSWER_BYTES).to_owned();
                }
            }
        }
    }

    fn take(&mut self, event: Event) {
        if self.can_resume || !matches!(event, Event::Conversation(_)) {
            self.tally.take(event);
        }
    }

    fn take_records(&mut self, records: &mut Option<Box<dyn Records>>) {
        let Some(records) = records else { return };
        for event in records.new_events(self.tally.progress.conversation.as_deref()) {
            self.records_writer.append(&event, &self.secrets);
            self.take(match event {
                Event::Said(words) => Event::Said(self.secrets.hide(&words).into()),
                Event::Tool { id, note, edits, input } => {
                    Event::Tool { id, note: self.secrets.hide(&note).into(), edits, input }
                }
                other => other,
            });
        }
    }

    fn outcome(&self, end: &End, stderr: &str) -> Outcome {
        let (tally, cli) = (&self.tally, self.attempt.runner.cli());
        let failed = *end != End::Exited(0);
        let announced = || {
            // If the events and the exit status both show success, ignore whatever else was printed.
            if tally.completed && !failed {
                return None;
            }
            [self.plain.as_str(), stderr].into_iter().find_map(|output| Failure::announced(output, failed))
        };
        // An agent that Brain stopped was cut off in the middle of whatever it was printing.
        let was_stopped = matches!(end, End::Stopped | End::TimedOut);
        if let Some(failure) = tally.failure.clone().or_else(|| if was_stopped { None } else { announced() })
        {
            return self.explain(failure);
        }
        if failed {
            return self.crash(&end.to_string(), stderr);
        }
        let cut_short = tally.progress.conversation.is_some() && !tally.completed;
        if cut_short && cli.is_some_and(|cli| cli.events.is_some()) {
            return self.crash("exited in the middle of its turn", stderr);
        }
        if tally.denied.is_empty() || !tally.progress.edited.is_empty() || self.attempt.permissions.read_only
        {
            return Outcome::Finished;
        }
        let remedy = cli.map_or("Allow edits in the agent's own settings", |cli| cli.allow_edits);
        Outcome::Refused(format!(
            "its edits were denied ({}). {remedy}, or use --yolo.",
            text::list(&tally.denied, 5)
        ))
    }

    /// The cause may be on either stream, and the other may hold only a warning.
    fn crash(&self, how: &str, stderr: &str) -> Outcome {
        let last: Vec<String> = [&self.plain, stderr].into_iter().filter_map(last_lines).collect();
        Outcome::Crashed(if last.is_empty() {
            how.to_owned()
        } else {
            format!("{how}: {}", last.join(" / "))
        })
    }

    fn explain(&self, failure: Failure) -> Outcome {
        let message = text::strip_control(&text::clip(&failure.message, MAX_SHOWN_BYTES));
        let (allowance, usage) = (self.attempt.allowance, self.tally.progress.usage);
        // Claude Code guesses the price of an unknown model, and so may stop before Brain would.
        let is_brains_budget =
            allowance.is_used_by(usage) || (allowance.is_limited() && usage.unpriced_tokens > 0);
        let follow_up =
            format!("`brainctl run --continue {}", self.attempt.env.get("BRAIN_RUN").unwrap_or("RUN"));
        let hint = match failure.cause {
            Cause::Budget if !is_brains_budget => return Outcome::Crashed(format!("failed: {message}")),
            Cause::Failed => return Outcome::Crashed(format!("failed: {message}")),
            Cause::BadCredentials => {
                let log_in =
                    self.attempt.runner.cli().map_or("Check the agent's key or login", |cli| cli.log_in);
                Some(format!("{log_in}."))
            }
            Cause::NoCredit => Some("Add credit or raise the spending limit at the provider.".into()),
            Cause::UnknownModel => Some(format!(
                "{follow_up} 'Go on' --model ID` goes on with another. `model` in brain.toml or config.toml sets the usual one."
            )),
            Cause::Moderation | Cause::Refusal => Some(format!(
                "{follow_up} TASK` goes on with the task reworded, and --model with another model."
            )),
            Cause::RateLimit | Cause::Outage | Cause::Budget => None,
        };
        let until = failure.resets_at(&self.attempt.env);
        Outcome::Blocked { cause: failure.cause, message, hint, until }
    }
}

fn last_lines(output: &str) -> Option<String> {
    let is_informative = |line: &&str| !line.trim().is_empty() && !line.starts_with("session_id: ");
    let mut last: Vec<String> = output.lines().rev().filter(is_informative).take(3).map(one_line).collect();
    last.reverse();
    (!last.is_empty()).then(|| last.join(" / "))
}

/// `None` for a line that is plain output.
pub(crate) fn events(cli: Option<&Cli>, line: &str) -> Option<Vec<Event>> {
    let line = line.trim_start_matches('\u{feff}').trim();
    let line: Value = line.starts_with('{').then(|| brain_proto::lenient_json::parse(line).ok())??;
    report::events(&line).or_else(|| match cli {
        Some(cli) => cli.events.map(|events| events(&line)),
        None => claude::is_event(&line).then(|| claude::events(&line)),
    })
}

/// Formats a line of a runner's stdout for a log that people read. `None` if it is not worth showing.
pub fn readable_line(runner: &Runner, line: &str) -> Option<String> {
    let Some(events) = events(runner.cli(), line) else { return Some(line.to_owned()) };
    let words = |event| match event {
        Event::Tool { note, .. } if !note.is_empty() => Some(format!("→ {note}")),
        Event::Said(words) if !words.trim().is_empty() => Some(words),
        Event::Denied { what, .. } => Some(format!("denied: {what}")),
        Event::Failed(failure) | Event::Stalled(failure) => Some(format!("error: {}", failure.message)),
        Event::Restarted => Some(RESTARTED.into()),
        _ => None,
    };
    let shown: Vec<String> = events.into_iter().filter_map(words).collect();
    (!shown.is_empty()).then(|| shown.join("\n"))
}
