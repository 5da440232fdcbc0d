//! What a person can do with a run or a tournament, and with which runners work can start.

use crate::ops::Pipeline;
use crate::{Timestamp, word_enum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Show what can be done with a run now, and what its report leaves out.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ShowRunDetails {
    /// The run's id, or `last`.
    pub run: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct RunDetails {
    /// The whole task.
    pub task: String,
    pub dry_run: bool,
    pub tournament: Option<String>,
    /// The run that it follows up.
    pub continues: Option<String>,
    pub followed_by: Vec<String>,
    /// The follow-up that its work has landed with.
    pub landed_with: Option<String>,
    /// The agents whose work `land --passing` did not take.
    pub left_out: Vec<String>,
    /// Its budget, if that is spent. `resume` then needs a higher one.
    pub spent_budget: Option<String>,
    /// Its agents work in the checkout itself, as those of a follow-up would.
    pub shared: bool,
    /// The plan that waits for approval, if the user has edited its file.
    pub edited_plan: Option<Pipeline>,
    /// Each time that it ended and was reopened, from when until when.
    pub stops: Vec<(Timestamp, Timestamp)>,
    #[serde(flatten)]
    pub actions: Actions,
}

/// Show what can be done with a tournament now.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct HubActions {
    /// The tournament's id.
    pub id: String,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Actions {
    pub actions: Vec<Action>,
    /// Where work would land. Null if none can.
    pub target: Option<LandingPlace>,
}

word_enum! {
    ActionKind {
        Cancel = "cancel",
        /// `cancel` for a run that has ended: it leaves `todo`, and nothing else changes.
        Dismiss = "dismiss",
        /// `cancel` for a run that is pushed: its pull request stays open.
        StopFollowing = "stop_following",
        Resume = "resume",
        /// `queue_release`, for a task that is held.
        Release = "release",
        Land = "land",
        /// `land`, for work that is unfinished or not approved.
        LandAsItIs = "land_as_it_is",
        /// `land`, for work that passes only with its own version of the checks.
        AcceptChecks = "accept_checks",
        LandPassing = "land_passing",
        FollowUp = "follow_up",
        Spawn = "spawn",
        Merge = "merge",
        Archive = "archive",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Action {
    pub kind: ActionKind,
    /// The entry that `merge` takes.
    pub agent: Option<String>,
    /// The work that it would land.
    pub commit: Option<String>,
    /// What else it does, which a person should know before they agree.
    pub remarks: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct LandingPlace {
    pub folder: String,
    /// Null for a detached HEAD.
    pub branch: Option<String>,
    /// The work is pushed, for a pull request into that branch on the forge.
    pub pull_request: bool,
    /// Null if the branch is on the forge, is gone, or has no commit.
    pub tip: Option<String>,
    /// The work arrives as uncommitted changes.
    pub uncommitted: bool,
    /// How many of its commits the work has not been checked with.
    pub new_commits: u32,
}

/// What a person saw before asking to land. The request is refused if any of it has changed.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Reviewed {
    /// The work's full commit hash.
    pub commit: String,
    /// The branch that it lands on; null for a detached HEAD.
    pub branch: Option<String>,
    /// That branch's full commit hash.
    pub tip: Option<String>,
}

/// List the runners and keys that the daemon has, which work started from the dashboard gets.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListRunners {}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Runners {
    pub runners: Vec<ListedRunner>,
    /// The names of the model providers' keys in the daemon's environment.
    pub keys: Vec<String>,
    /// Those that the shell of the last `brainctl ui` had, and the daemon lacks.
    pub missing_keys: Vec<String>,
    /// The project that `brainctl ui` was last run in.
    pub project: Option<String>,
    pub project_is_repository: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListedRunner {
    pub name: String,
    /// Why it cannot start.
    pub problem: Option<String>,
}
