//! What passes between a run and the person: questions, answers, and the list of what waits.

use super::Pipeline;
use crate::{Environment, Timestamp, word_enum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Ask the person. If `answer` is null, end your turn: you are resumed with it.
///
/// It returns at once, unless `wait_seconds` (at most 25) is given. Asking the same again is one question.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Ask {
    pub question: String,
    pub wait_seconds: Option<f64>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Asked {
    pub id: i64,
    pub answer: Option<String>,
    /// What to do now.
    pub message: String,
}

/// Answer an agent's question, an agent that did not finish, open review findings, or a plan.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct AnswerRun {
    /// The run's id, or `last`.
    pub run: String,
    #[serde(default)]
    pub text: String,
    /// The question's id [default: the oldest open one].
    pub question: Option<i64>,
    /// The agent to answer, if several wait.
    pub agent: Option<String>,
    /// A plan to start in place of the one that waits for approval.
    pub plan: Option<Pipeline>,
    pub env: Option<Environment>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Answered {
    pub run: String,
    /// What the text answered. Open findings give one for each author.
    pub answered: Vec<Question>,
    /// What follows from it.
    pub message: String,
    /// What else waits for the person in this run.
    pub waiting_for: Vec<Waiting>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    /// Counted from 1 in each run.
    pub id: i64,
    pub agent: String,
    pub text: String,
    pub answer: Option<String>,
    pub asked_at: Timestamp,
}

/// A `dm` from one of a run's agents to `user`. The run does not wait for a reply.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct MessageToUser {
    pub id: i64,
    pub agent: String,
    pub text: String,
    pub sent_at: Timestamp,
}

word_enum! {
    WaitingKind {
        Question = "question",
        /// An agent's outcome is `blocked` or `partial`.
        Unfinished = "unfinished",
        Plan = "plan",
        Review = "review",
        /// The work passed, and could not land or changed its checks.
        Landing = "landing",
        /// A budget is spent, or the run stopped for another cause that `resume` continues from.
        Paused = "paused",
        Tournament = "tournament",
        Message = "message",
    }
}

/// One thing that waits for the person.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Waiting {
    pub kind: WaitingKind,
    pub agent: Option<String>,
    /// The id of the question, if it is one.
    pub question: Option<i64>,
    pub text: String,
    /// The command that settles it. A word in capitals is for the person to fill in.
    pub command: String,
    /// Whether that command is `answer`.
    #[serde(default)]
    pub takes_answer: bool,
}

impl Waiting {
    /// One that is about no single agent, and that a command other than `answer` settles.
    pub fn new(kind: WaitingKind, text: String, command: String) -> Waiting {
        Waiting { kind, agent: None, question: None, text, command, takes_answer: false }
    }
}

/// List everything that waits for you, in all projects, with the command that settles it.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Todo {}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TodoItem {
    pub room: String,
    /// The id of the run or tournament, if it belongs to one.
    pub run: Option<String>,
    pub task: Option<String>,
    pub since: Timestamp,
    #[serde(flatten)]
    pub waiting: Waiting,
}
