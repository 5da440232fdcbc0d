//! Pull requests on a real Gitea, and on a stand-in that is held to GitHub's OpenAPI description.
#![cfg(feature = "real")]

mod description;
mod gitea;
mod gitea_server;
mod github;
mod held_back;
