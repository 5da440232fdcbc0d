//! Pull requests, checks and issues on GitHub, Gitea and Forgejo, behind one type: [`Forge`].
//!
//! Gitea's API follows GitHub's, so `forge` has the requests that they share, and `github` and `gitea`
//! have the rest. An error with the code `Unavailable` may go away by itself, and any other needs a person.

mod address;
mod forge;
mod gitea;
mod github;
mod http;
mod logs;
mod rate_limit;
pub mod token;
mod types;
mod wire;

pub use address::{Address, Kind};
pub use forge::Forge;
pub use token::Token;
pub use types::{
    Check, CheckState, Comment, Discussion, Issue, MergeMethod, NewPullRequest, PullRequest, Readiness,
};
