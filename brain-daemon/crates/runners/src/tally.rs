//! Accumulates one attempt's events into its progress and usage.

use super::event::{Event, ToolEnd, one_line};
use super::failure::Failure;
use super::lines::end_of;
use super::{AttemptSpec, ModelCall, Prices, Progress, Usage};
use std::collections::VecDeque;
use std::path::PathBuf;

pub const MAX_ANSWER_BYTES: usize = 64 << 10;
const MAX_EDITED_FILES: usize = 5000;
/// How many concurrent model calls and tool calls are tracked by id.
const RECENT: usize = 256;

#[derive(Default)]
pub struct Tally {
    pub progress: Progress,
    pub failure: Option<Failure>,
    pub denied: Vec<String>,
    pub completed: bool,
    /// Whether a final answer came as an event, rather than as plain output.
    pub answered: bool,
    /// The baseline to subtract from running totals, and the CLI's own count of it if there is one.
    before: Usage,
    recorded: Option<Usage>,
    settled: Usage,
    /// Calls whose exact usage is not yet known: the sum of the older ones, and the recent ones by id.
    older_calls: Usage,
    calls: VecDeque<(String, ModelCall, Usage)>,
    prices: Prices,
    open_edits: VecDeque<(String, Vec<PathBuf>)>,
    blocked: VecDeque<String>,
}

impl Tally {
    pub fn new(attempt: &AttemptSpec) -> Tally {
        let recorded = attempt.recorded_spent_before();
        let told = attempt.conversation.as_ref().map(|_| attempt.spent_before);
        let before = recorded.or(told).unwrap_or_default();
        Tally { before, recorded, prices: attempt.prices(), ..Tally::default() }
    }

    pub fn take(&mut self, event: Event) {
        match event {
            Event::Conversation(id) if is_plausible_id(&id) => self.progress.conversation = Some(id),
            Event::Conversation(_) | Event::Logged(_) => {}
            Event::Call { id, call } => self.count(id, call),
            Event::RecordedCall { .. } if self.calls.is_empty() => {}
            Event::RecordedCall { id, call } => self.count(id, call),
            Event::Settled(models) => {
                self.settle(self.settled + models.iter().map(|calls| self.prices.usage_of_many(calls)).sum());
            }
            Event::Total(usage) => self.settle(usage),
            Event::RunningTotal(total) => {
                // A cost below the earlier one means that the CLI reset its count.
                let cost_usd = self.before.cost_usd.filter(|before| Some(*before) <= total.cost_usd);
                self.settle(total.less(Usage { cost_usd, ..self.before }));
            }
            Event::Tool { id, note, edits, .. } => {
                self.note(note);
                if !edits.is_empty() {
                    push_recent(&mut self.open_edits, (id, edits));
                }
            }
            Event::ToolEnded { id, end, .. } => self.end_tool(id, end),
            Event::Denied { id, what } => {
                let what = one_line(&what);
                if !self.blocked.contains(&id) && !self.denied.contains(&what) && self.denied.len() < RECENT {
                    self.denied.push(what);
                }
            }
            Event::Said(words) | Event::Answered(words) if words.trim().is_empty() => {}
            Event::Said(words) | Event::Answered(words) => {
                self.note(one_line(&words));
                self.progress.answer = end_of(&words, MAX_ANSWER_BYTES).to_owned();
                self.answered = true;
            }
            Event::Stalled(failure) => {
                self.progress.is_stalled = true;
                self.failure = Some(failure);
            }
            Event::Failed(mut failure) => {
                // The reset time of a limit can arrive in an earlier event.
                failure.until = self
                    .failure
                    .take()
                    .filter(|earlier| earlier.cause == failure.cause)
                    .and_then(|earlier| earlier.until)
                    .or(failure.until);
                self.failure = Some(failure);
            }
            Event::Recovered => {
                self.progress.is_stalled = false;
                self.failure = None;
            }
            Event::Completed => self.completed = true,
            Event::Restarted => {
                let prices = std::mem::take(&mut self.prices);
                *self = Tally { before: self.recorded.unwrap_or_default(), prices, ..Tally::default() }
            }
        }
    }

    fn note(&mut self, note: String) {
        if !note.is_empty() {
            self.progress.note = Some(note);
        }
    }

    fn count(&mut self, id: String, call: ModelCall) {
        let known = self.calls.iter().position(|(known, ..)| !id.is_empty() && *known == id);
        let call = match known.and_then(|index| self.calls.remove(index)) {
            Some((_, earlier, _)) => earlier.merged(call),
            None => call,
        };
        let usage = self.prices.usage(&call);
        if let Some((.., oldest)) = push_recent(&mut self.calls, (id, call, usage)) {
            self.older_calls = self.older_calls + oldest;
        }
        self.progress.usage =
            self.settled + self.older_calls + self.calls.iter().map(|(.., usage)| *usage).sum();
    }

    /// Replaces the estimate with an exact total. A value that `total` lacks is left unchanged.
    fn settle(&mut self, total: Usage) {
        let known = self.progress.usage;
        let tokens = total.tokens.or(known.tokens);
        self.settled = match [total, known].into_iter().find(|usage| usage.cost_usd.is_some()) {
            Some(priced) => Usage { tokens, ..priced },
            None => Usage::new(tokens, None),
        };
        self.progress.usage = self.settled;
        self.older_calls = Usage::default();
        self.calls.clear();
    }

    fn end_tool(&mut self, id: String, end: ToolEnd) {
        let open = self.open_edits.iter().position(|(known, _)| *known == id);
        let Some((_, files)) = open.and_then(|index| self.open_edits.remove(index)) else { return };
        match end {
            ToolEnd::Done => {
                let edited = &mut self.progress.edited;
                for file in files.into_iter().filter(|file| file.as_os_str().len() <= 4096) {
                    if edited.len() < MAX_EDITED_FILES && !edited.contains(&file) {
                        edited.push(file);
                    }
                }
            }
            ToolEnd::Blocked => drop(push_recent(&mut self.blocked, id)),
            ToolEnd::Failed => {}
        }
    }
}

/// Appends to a bounded queue. Returns the oldest item if it was evicted.
fn push_recent<T>(recent: &mut VecDeque<T>, item: T) -> Option<T> {
    recent.push_back(item);
    (recent.len() > RECENT).then(|| recent.pop_front()).flatten()
}

/// The id is passed back to the CLI as an argument, so it must not look like a flag.
fn is_plausible_id(id: &str) -> bool {
    (1..=1024).contains(&id.len()) && !id.starts_with('-') && !id.contains(char::is_control)
}
