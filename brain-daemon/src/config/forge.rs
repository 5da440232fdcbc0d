//! `[forge]`: where a project's pull requests go, and how far Brain follows them.

use super::validate;
use brain_forge::{Kind, MergeMethod};
use brain_proto::ops::Budget;
use brain_proto::{Error, Result};
use brain_support::pattern;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::ops::RangeInclusive;
use std::time::Duration;

const POLL_SECONDS: RangeInclusive<f64> = 0.1..=86_400.0;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ForgeSettings {
    /// Needed unless the host's name shows it.
    pub kind: Option<Kind>,
    pub remote: String,
    /// The API's address, where the remote's URL does not give it.
    pub api: Option<String>,
    /// The branch that pull requests are for; by default, the one that the checkout's branch tracks.
    pub base: Option<String>,
    pub poll_seconds: f64,
    /// How often agents are started again for one pull request.
    pub rounds: u32,
    /// What those rounds may spend together.
    pub budget: Option<String>,
    /// True merges a pull request once it is verified and the forge has nothing against it.
    pub auto_merge: bool,
    /// By default, the repository's own.
    pub merge_method: Option<MergeMethod>,
}

impl Default for ForgeSettings {
    fn default() -> ForgeSettings {
        ForgeSettings {
            kind: None,
            remote: "origin".into(),
            api: None,
            base: None,
            poll_seconds: 60.0,
            rounds: 5,
            budget: None,
            auto_merge: false,
            merge_method: None,
        }
    }
}

impl ForgeSettings {
    pub fn validated(_: &str, settings: ForgeSettings) -> Result<ForgeSettings> {
        for (key, name) in [("remote", Some(&settings.remote)), ("base", settings.base.as_ref())] {
            if name.is_some_and(|name| !pattern!(r"^[^-\s\x00:*][^\s\x00:*]*$").is_match(name)) {
                return Err(Error::invalid(format!("`forge.{key}` is not a name that git takes"))
                    .hint("Give the name alone, such as \"origin\" or \"main\"."));
            }
        }
        if !POLL_SECONDS.contains(&settings.poll_seconds) {
            let (least, most) = POLL_SECONDS.into_inner();
            return Err(Error::invalid(format!("`forge.poll_seconds` is not between {least} and {most}"))
                .hint("Leave it out to poll once a minute."));
        }
        validate::retries("forge.rounds", settings.rounds)?;
        settings.budget.as_deref().map(str::parse::<Budget>).transpose()?;
        Ok(settings)
    }

    pub fn poll_interval(&self) -> Duration {
        Duration::from_secs_f64(self.poll_seconds)
    }

    pub fn budget(&self) -> Option<Budget> {
        self.budget.as_ref()?.parse().ok()
    }
}
