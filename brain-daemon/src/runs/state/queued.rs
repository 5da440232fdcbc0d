//! What a run has because it is a task of the queue. Until it gets its place, it has no agents and no driver.

use super::{Goal, Run, RunStage, review};
use crate::config::run_options::RunOptions;
use brain_proto::RunId;
use brain_proto::ops::Pipeline;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Queued {
    /// Tasks start and land in order of this.
    pub position: i64,
    /// The runs that must land first.
    pub after: Vec<RunId>,
    /// Those of them that landed elsewhere, and whose work the user has brought to this one's branch.
    pub brought_over: Vec<RunId>,
    /// What they all did. It is filled in when the task starts.
    pub parents: Vec<Parent>,
    /// How many tasks could be in progress when it started.
    pub places: usize,
    pub request: QueuedRequest,
    /// Set while it cannot start until a person sees to a run that it comes after.
    pub held: Option<Held>,
    pub gate: SharedGate,
}

/// What it was asked to do, beside its task and flags. It is emptied when the task starts.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct QueuedRequest {
    pub agents: Vec<String>,
    pub pipeline: Option<Pipeline>,
    /// The settings files as the user last handed them over. An earlier task may edit `brain.toml`, and
    /// that must not change how this one is checked.
    pub from_files: RunOptions,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Held {
    pub why: String,
    pub command: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Parent {
    pub task: String,
    pub files: Vec<String>,
    /// Its agents' own words.
    pub summary: String,
}

/// Whether its work is gated for the first time in the batch that it lands with.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SharedGate {
    #[default]
    Possible,
    /// Its agents' work is accepted, but no check has seen it.
    Awaited,
    /// It made a batch fail, and has yet to be gated alone.
    Failed,
    /// It has a gate of its own.
    Over,
}

impl Run {
    pub fn is_unstarted(&self) -> bool {
        self.stage == RunStage::Queued
    }

    pub fn held(&self) -> Option<&Held> {
        self.queued.as_ref()?.held.as_ref().filter(|_| self.is_unstarted() && !self.has_ended())
    }

    pub fn shared_gate(&self) -> SharedGate {
        self.queued.as_ref().map_or(SharedGate::Over, |queued| queued.gate)
    }

    pub fn set_shared_gate(&mut self, gate: SharedGate) {
        self.queued.iter_mut().for_each(|queued| queued.gate = gate);
    }

    pub fn awaits_shared_gate(&self) -> bool {
        self.shared_gate() == SharedGate::Awaited
    }

    /// Whether nothing between the gate and the landing needs the gate's verdict.
    pub fn may_share_gate(&self) -> bool {
        self.shared_gate() == SharedGate::Possible
            && self.goal == Goal::Land
            // Each pull request has a branch of its own.
            && !self.settings.pr
            && !review::is_wanted(self)
            && !self.settings.strict
            && !self.edited_by_hand
            && !(0..self.members.len()).any(|index| self.waits(index))
    }
}
