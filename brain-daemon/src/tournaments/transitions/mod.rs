//! Records the driver's results, and moves a tournament to its next stage.

mod requests;

use super::state::judging::{JudgeSession, MAX_REQUESTS, Opinion};
use super::state::measurements::{BASELINE, STEADY_RUNS};
use super::state::{AttemptRecord, Round, Tournament, Work, prompt, ranking};
use crate::coordination::messages;
use crate::runs::state::Landing;
use crate::store::Tx;
use crate::tournaments::board::NewPost;
use crate::tournaments::evaluator::metric::Reading;
use crate::tournaments::report;
use brain_proto::ops::{BoardChannel, EntryVerdict, HubProblem, HubStage};
use brain_proto::{Error, Result};

impl Tournament {
    pub fn record_baseline(&mut self, tx: &mut Tx, measured: Result<Reading, String>) -> Result<()> {
        if let Some(evaluator) = &mut self.evaluator {
            match measured
                .and_then(|reading| reading.beside(evaluator.first.get_or_insert_with(|| reading.clone())))
            {
                Ok(value) => self.round_mut().earlier.push(value),
                Err(why) => {
                    let error = Error::invalid(format!("the baseline cannot be measured: {why}"));
                    self.fail(error.hint("No agent was started. Fix --eval or --metric, and start again."));
                }
            }
        }
        self.leave_baseline(tx)
    }

    /// Moves to the next stage once the baseline has enough samples.
    pub fn leave_baseline(&mut self, tx: &mut Tx) -> Result<()> {
        if self.is_cancelled {
            self.stage = HubStage::Closing;
        }
        if self.stage != HubStage::Baseline
            || (self.evaluator.is_some() && self.round().earlier.len() < STEADY_RUNS)
        {
            return Ok(());
        }
        self.stage = HubStage::Ready;
        if self.starts_by_itself { self.dispatch(tx, 0..self.runners.len()) } else { Ok(()) }
    }

    /// Gives each of these agents a new attempt in the current round.
    pub fn dispatch(&mut self, tx: &mut Tx, agents: impl IntoIterator<Item = usize>) -> Result<()> {
        for agent in agents {
            let number = 1 + self.attempts.iter().filter(|attempt| attempt.agent == agent).count();
            let attempt =
                AttemptRecord { agent, number, round: self.rounds.len() - 1, ..AttemptRecord::default() };
            let name = attempt.name();
            let content = format!("# {name}, attempt {number}\n\n{}", prompt::assignment(self, &attempt));
            NewPost { audience: Some(&name), ..NewPost::new(BoardChannel::Dispatch, &content) }
                .post(tx, &self.id)?;
            self.attempts.push(attempt);
        }
        self.begin_measuring();
        self.enter(HubStage::Working);
        Ok(())
    }

    pub fn record_start(&mut self, tx: &mut Tx, index: usize) -> Result<()> {
        self.attempts[index].has_begun = true;
        self.report_progress(tx, index, "has begun")
    }

    /// `answer` is the agent's final message.
    pub fn record_work(&mut self, tx: &mut Tx, index: usize, work: Work, answer: &str) -> Result<()> {
        let name = self.attempts[index].name();
        if !answer.trim().is_empty() {
            let draft = NewPost::new(BoardChannel::Results, answer.trim());
            NewPost { author: &name, audience: Some(&name), ..draft }.post(tx, &self.id)?;
        }
        let news = work.failure.as_ref().map_or("has ended".into(), |why| format!("has failed: {why}"));
        self.attempts[index].work = Some(work);
        self.report_progress(tx, index, &news)
    }

    fn report_progress(&self, tx: &mut Tx, index: usize, news: &str) -> Result<()> {
        let (name, number) = (self.attempts[index].name(), self.attempts[index].number);
        let content = format!("Attempt {number} of {name} {news}");
        NewPost { audience: Some(&name), ..NewPost::new(BoardChannel::Progress, &content) }
            .post(tx, &self.id)
            .map(drop)
    }

    /// Moves on to scoring, unless an attempt was added meanwhile.
    pub fn leave_work(&mut self) {
        if self.attempts.iter().all(|attempt| attempt.work.is_some()) {
            self.begin_measuring();
            self.stage = HubStage::Scoring;
        }
    }

    pub fn leave_scoring(&mut self, tx: &mut Tx) -> Result<()> {
        let mut shown = ranking::shortlist(self);
        if shown.is_empty() {
            return self.decide(tx);
        }
        fastrand::shuffle(&mut shown);
        self.round_mut().judge_session = Some(JudgeSession { shown, ..JudgeSession::default() });
        self.judges += 1;
        self.stage = HubStage::Judging;
        Ok(())
    }

    /// `answer` is the judge's reply, or the reason that there is none.
    pub fn record_judge_answer(&mut self, tx: &mut Tx, answer: Result<String, String>) -> Result<()> {
        let Some(session) = &mut self.round_mut().judge_session else { return self.decide(tx) };
        session.requests += 1;
        let may_ask_again = answer.is_ok() && session.requests < MAX_REQUESTS;
        let opinions: Result<Vec<Opinion>, String> = answer.and_then(|answer| session.read(&answer));
        session.failure = opinions.clone().err();
        session.opinions = opinions.unwrap_or_default();
        if session.failure.is_some() && may_ask_again {
            self.judges += 1;
            return Ok(());
        }
        self.decide(tx)
    }

    fn decide(&mut self, tx: &mut Tx) -> Result<()> {
        if self.is_cancelled {
            self.stage = HubStage::Closing;
            return Ok(());
        }
        let (ranking, winner) = ranking::rank(self);
        let round = self.round_mut();
        round.ranking = ranking;
        round.winner = winner;
        NewPost::new(BoardChannel::Results, &report::round_summary(self)).post(tx, &self.id)?;
        if self.rounds.len() < self.max_rounds
            && let Some((work, commit)) = winner.and_then(|winner| self.candidate(winner))
        {
            let earlier = self.round().ranking[0].samples.clone();
            self.rounds.push(Round {
                base: commit.clone(),
                base_tree: work.tree.clone(),
                earlier,
                ..Round::default()
            });
            return self.dispatch(tx, 0..self.runners.len());
        }
        self.chosen = if self.merges_by_itself { self.deciding_round().winner } else { None };
        self.stage = match self.chosen {
            Some(_) => HubStage::Merging,
            None if self.merges_by_itself => HubStage::Closing,
            None => HubStage::Decided,
        };
        if self.deciding_round().winner.is_none() {
            self.explain_no_winner();
        }
        Ok(())
    }

    fn explain_no_winner(&mut self) {
        let (id, round) = (&self.id, self.round());
        let again = format!("`brainctl hub eval {id} --again` scores them afresh.");
        let retry = format!("`brainctl hub spawn {id}` gives the agents new attempts.");
        let logs = self.attempts.last().map(|attempt| self.run_of(attempt)).unwrap_or_default();
        let is_unscored = round.ranking.iter().all(|entry| entry.verdict == EntryVerdict::Failed);
        let baseline = round.measurements.as_ref().and_then(|measurements| measurements.failure(BASELINE));
        let judge = round.judge_session.as_ref().and_then(|session| session.failure.as_ref());
        let (reason, hint) = match (baseline, judge) {
            (Some(why), _) => (format!("the baseline could not be measured again: {why}"), again),
            (_, Some(why)) => (format!("the judge gave no verdict: {why}"), again),
            _ if is_unscored => (
                "no entry could be scored".into(),
                format!(
                    "Each one's reason says why, and `brainctl logs {logs}` shows what an agent printed. {retry}"
                ),
            ),
            _ if round.judge_session.is_some() => ("the judge found no entry correct".into(), retry),
            _ if self.evaluator.is_none() => ("no entry changed anything".into(), retry),
            _ => (
                "no entry beat the baseline".into(),
                format!("{retry} `brainctl hub merge {id} --agent NAME` merges one anyway."),
            ),
        };
        self.problem =
            (is_unscored || baseline.or(judge.map(String::as_str)).is_some()).then_some(HubProblem::Unscored);
        self.error = Some(Error::conflict(reason).hint(hint));
    }

    pub fn record_landing(&mut self, outcome: Result<Landing>, verified: bool) {
        match outcome {
            Ok(landing) => {
                self.landing = Some(landing);
                self.verified = verified;
                // A cancellation that came too late must not hide the merge.
                self.is_cancelled = false;
                self.enter(HubStage::Closing);
            }
            Err(error) => self.fail(Error::conflict(error.message)),
        }
    }

    /// Records an error in the current stage, and moves to a stage from which the user can continue.
    pub fn fail(&mut self, mut error: Error) {
        let id = &self.id;
        let (problem, stage) = match self.stage {
            _ if self.is_cancelled && self.stage != HubStage::Closing => {
                self.stage = HubStage::Closing;
                return;
            }
            HubStage::Baseline | HubStage::Ready => (HubProblem::Refused, HubStage::Closed),
            HubStage::Merging => {
                self.reviewed = None;
                let (name, branch) = (self.chosen.take().map(|chosen| &self.attempts[chosen]))
                    .map(|attempt| (attempt.name(), self.branch_of(attempt)))
                    .unwrap_or_default();
                error.message = format!("{name} cannot be merged: {}", error.message);
                error.hint = Some(format!(
                    "Nothing was changed. Fix that and run `brainctl hub merge {id} --agent {name}`, or merge the branch {branch} yourself."
                ));
                (HubProblem::Blocked, HubStage::Decided)
            }
            HubStage::Closing | HubStage::Closed => {
                self.note(error.to_string());
                self.stage = HubStage::Closed;
                return;
            }
            _ => {
                error.hint.get_or_insert(format!(
                    "The work is kept; `brainctl hub eval {id} --again` continues it."
                ));
                (HubProblem::Unscored, HubStage::Decided)
            }
        };
        self.problem = Some(problem);
        self.error = Some(error);
        self.stage = stage;
    }

    pub fn record_closing(&mut self, tx: &mut Tx) -> Result<()> {
        self.stage = HubStage::Closed;
        if self.is_cancelled {
            let kept = format!("The work is kept: `git branch --list 'hub/{}/*'` lists it.", self.id);
            let error = Error::conflict(match &self.archived_outcome {
                Some(outcome) => format!("it was archived with nothing merged: {outcome}"),
                None => "it was cancelled".into(),
            });
            let error = if self.attempts.is_empty() { error } else { error.hint(kept) };
            self.problem = Some(HubProblem::Cancelled);
            self.error = Some(error);
        }
        NewPost::new(BoardChannel::Results, &report::closing_summary(self)).post(tx, &self.id).map(drop)
    }

    pub fn become_idle(&mut self, tx: &mut Tx) -> Result<()> {
        self.busy = false;
        self.merges_by_itself = false;
        match &self.started_by {
            Some(starter) if self.stage != HubStage::Ready => {
                messages::notify(tx, starter, &report::closing_summary(self))
            }
            _ => Ok(()),
        }
    }

    /// Moves to `stage` and clears any earlier error.
    pub(super) fn enter(&mut self, stage: HubStage) {
        self.stage = stage;
        self.problem = None;
        self.error = None;
    }
}
