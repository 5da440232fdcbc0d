//! Where checked work lands. Runs and tournaments both have one.

use crate::config::run_options::RunSettings;
use brain_checks::Check;
use brain_git::{CommitId, SourceCheckout};
use brain_proto::RunId;
use serde::{Deserialize, Serialize};

/// A user's checkout, and the gate that work must pass to land in it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LandingTarget {
    /// The id of the run or tournament, which names its folder and its refs.
    pub id: RunId,
    /// Names the folder of its worktrees.
    #[serde(rename = "lineage")]
    pub root_run_id: RunId,
    pub origin: SourceCheckout,
    /// The commit whose checks the work is held to, where that is not the origin's base.
    pub gate_base: Option<CommitId>,
    pub settings: RunSettings,
    /// The checks that the user named, or else those detected at the base.
    pub checks: Vec<Check>,
    /// Untracked paths that are copied into each worktree and never committed.
    #[serde(rename = "provided")]
    pub copied_paths: Vec<String>,
    /// Increases whenever the environment or the settings may have changed, which invalidates cached check results.
    pub epoch: u32,
    /// The commit of the user's checkout, where the work starts from the remote's.
    #[serde(skip)]
    pub checked_out: Option<CommitId>,
    /// Whether the task is text from a forge.
    #[serde(skip)]
    pub is_task_quoted: bool,
}

impl LandingTarget {
    pub fn gate_base(&self) -> &CommitId {
        self.gate_base.as_ref().unwrap_or(&self.origin.base)
    }
}
