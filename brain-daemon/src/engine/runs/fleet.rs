//! Agents that start agents.

use crate::domain::{Caller, Kind};
use crate::engine::App;
use brain_proto::{Error, Result};

/// How long a chain of agents that start agents may be.
const MAX_DEPTH: u32 = 2;

/// The depth of the agents that `caller` would start.
pub async fn depth_below(app: &App, caller: &Caller) -> Result<u32> {
    if caller.kind != Kind::Spawned {
        return Ok(0);
    }
    let run = super::load(app, &caller.run).await?;
    match run.members[run.member_named(&caller.name)?].depth + 1 {
        depth if depth > MAX_DEPTH => {
            Err(Error::forbidden(format!("agents may be nested only {MAX_DEPTH} deep"))
                .hint("Do this part yourself."))
        }
        depth => Ok(depth),
    }
}
