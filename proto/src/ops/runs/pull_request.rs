//! A run's pull request.

use crate::word_enum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct PullRequestOptions {
    /// Push the result and open a pull request, in place of landing in the checkout.
    #[arg(long)]
    pub pr: bool,
    /// Land in the checkout, though a settings file or an earlier run asks for a pull request.
    #[arg(long, conflicts_with = "pr")]
    pub no_pr: bool,
}

word_enum! {
    PullRequestState { Open = "open", Merged = "merged", Closed = "closed" }
}

/// A pull request, as the daemon last saw it.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct PullRequestReport {
    pub number: u64,
    pub url: String,
    pub state: PullRequestState,
    pub draft: bool,
    pub branch: String,
    /// The branch that it is to be merged into.
    pub base: String,
    /// The commit that Brain last pushed.
    pub commit: String,
    /// The runs that Brain started for its checks, comments and conflicts, the oldest first.
    pub rounds: Vec<String>,
    /// Whether the daemon still polls it.
    pub followed: bool,
}
