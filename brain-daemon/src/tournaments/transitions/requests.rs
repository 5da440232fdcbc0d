//! The requests that a user can make of a tournament, and the stages that allow them.

use crate::store::Tx;
use crate::tournaments::state::Tournament;
use brain_proto::ops::{EntryVerdict, HubProblem, HubStage};
use brain_proto::{Error, Result};

const MAX_ATTEMPTS: usize = 2000;

impl Tournament {
    pub fn spawn(&mut self, tx: &mut Tx, agent: Option<&str>) -> Result<()> {
        self.refuse_ended()?;
        let agent = agent.map(|name| self.agent_named(name)).transpose()?;
        let is_at_work =
            |agent| self.attempts.iter().any(|attempt| attempt.agent == agent && attempt.work.is_none());
        match (self.stage, agent) {
            _ if self.attempts.len() >= MAX_ATTEMPTS => {
                Err(self.refusal(&format!("has had {MAX_ATTEMPTS} attempts")).hint("Start a new one."))
            }
            (HubStage::Baseline, None) => {
                self.starts_by_itself = true;
                Ok(())
            }
            (HubStage::Working, Some(agent)) if is_at_work(agent) => Err(self
                .refusal(&format!("still has agent-{} at work", agent + 1))
                .hint(format!("`brainctl hub cancel {} --agent agent-{}` stops it.", self.id, agent + 1))),
            (HubStage::Working, Some(agent)) => self.dispatch(tx, [agent]),
            _ if !self.is_in_idle_stage() => Err(self.still_going()),
            (_, Some(agent)) => self.dispatch(tx, [agent]),
            (_, None) => self.dispatch(tx, 0..self.runners.len()),
        }
    }

    /// Scoring starts automatically, so this is needed only to score again or to add the judge.
    pub fn evaluate(&mut self, again: bool, with_judge: bool) -> Result<()> {
        let adds_judge = with_judge && !self.is_judged;
        if self.attempts.is_empty() && self.stage != HubStage::Closed && !self.starts_by_itself {
            return Err(self
                .refusal("has no entries yet")
                .hint(format!("`brainctl hub spawn {}` starts the agents.", self.id)));
        }
        if !again && !adds_judge {
            return Ok(());
        }
        self.refuse_ended()?;
        self.is_judged |= with_judge;
        match self.stage {
            HubStage::Baseline | HubStage::Working => {}
            _ if self.is_in_idle_stage() => self.enter(HubStage::Working),
            _ => return Err(self.still_going()),
        }
        Ok(())
    }

    pub fn merge(&mut self, agent: Option<&str>) -> Result<()> {
        let agent = agent.map(|name| self.agent_named(name)).transpose()?;
        // Repeating the same request is not an error.
        let chosen = if self.is_cancelled { None } else { self.chosen };
        if chosen.is_some_and(|chosen| agent.is_none_or(|agent| agent == self.attempts[chosen].agent)) {
            return Ok(());
        }
        self.refuse_ended()?;
        self.evaluate(false, false)?;
        if !self.is_in_idle_stage() {
            return Err(self.still_going());
        }
        let chosen = match agent {
            Some(agent) => self.picked(agent)?,
            None => self.deciding_round().winner.ok_or_else(|| {
                self.refusal("has no winner").hint(format!(
                    "Pick an entry with --agent, or archive it with `brainctl hub cancel {}`.",
                    self.id
                ))
            })?,
        };
        self.chosen = Some(chosen);
        self.enter(HubStage::Merging);
        Ok(())
    }

    fn picked(&self, agent: usize) -> Result<usize> {
        let ranking = &self.deciding_round().ranking;
        let found = self.attempts.iter().enumerate().filter(|(_, attempt)| attempt.agent == agent).find_map(
            |(index, attempt)| {
                let entry = ranking
                    .iter()
                    .find(|entry| entry.agent == attempt.name() && entry.attempt == attempt.number);
                Some((index, entry?))
            },
        );
        let Some((index, entry)) = found else {
            return Err(self
                .refusal(&format!("has not ranked agent-{}", agent + 1))
                .hint("See `brainctl hub status`."));
        };
        // An entry that only the evaluator or the judge failed on has passed the gate, so the user may
        // pick it.
        if self.candidate(index).is_none() || entry.verdict == EntryVerdict::Disqualified {
            return Err(Error::conflict(format!("{} cannot be merged: {}", entry.agent, entry.reason)).hint(
                format!("Whatever it did is on the branch {}.", self.branch_of(&self.attempts[index])),
            ));
        }
        Ok(index)
    }

    pub fn cancel(&mut self, agent: Option<&str>) -> Result<()> {
        let agent = agent.map(|name| self.agent_named(name)).transpose()?;
        let at_work = self.attempts.iter_mut().filter(|attempt| attempt.work.is_none());
        at_work
            .filter(|attempt| agent.is_none_or(|agent| agent == attempt.agent))
            .for_each(|attempt| attempt.must_stop = true);
        if agent.is_none() && !matches!(self.stage, HubStage::Closing | HubStage::Closed) {
            if self.stage == HubStage::Decided && !self.deciding_round().ranking.is_empty() {
                let won =
                    self.deciding_round().winner.map(|it| format!("{} had won", self.attempts[it].name()));
                self.archived_outcome = won.or_else(|| Some(self.error.as_ref()?.message.clone()));
            }
            self.is_cancelled = true;
            self.problem = None;
            self.error = None;
            if self.is_in_idle_stage() {
                let is_unfinished = self.attempts.iter().any(|attempt| attempt.work.is_none());
                self.stage = if is_unfinished { HubStage::Working } else { HubStage::Closing };
            }
        }
        Ok(())
    }

    /// A tournament that was archived only because it had no winner can still be continued.
    fn refuse_ended(&self) -> Result<()> {
        let why = match self.problem {
            _ if self.is_merged() => "has been merged",
            _ if self.is_cancelled => "was cancelled",
            Some(HubProblem::Refused) => "stopped at its baseline",
            _ => return Ok(()),
        };
        Err(self.refusal(why).hint("Start a new one with `brainctl hub run`."))
    }

    fn still_going(&self) -> Error {
        self.refusal("is still going").hint(format!("`brainctl hub eval {}` waits for its ranking.", self.id))
    }

    fn refusal(&self, why: &str) -> Error {
        Error::conflict(format!("tournament {} {why}", self.id))
    }
}
