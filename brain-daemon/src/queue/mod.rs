//! Each project's queue of tasks. A task is a run, which the scheduler starts when it gets its place.
//! Landing tasks together is part of a run's landing, in `runs/effects/landing/`.
//!
//! | File | Job |
//! |---|---|
//! | `add`, `backlog` | `queue add`, and reading a checklist or a YAML file |
//! | `issues` | Tasks from the forge's tracker |
//! | `schedule` | The rules: which tasks start now, and what each of the others waits for |
//! | `store` | Loads a queue for those rules |
//! | `scheduler` | Starts the tasks |
//! | `control` | The other operations |

pub mod add;
mod backlog;
mod control;
mod issues;
mod schedule;
pub mod scheduler;
mod store;

use crate::handler::{Caller, Kind};
use brain_proto::{Error, Result};

/// Tasks that add tasks would be a loop that spends tokens without a cap.
fn refuse_agent(caller: &Caller) -> Result<()> {
    if caller.kind == Kind::Spawned {
        return Err(Error::forbidden("only the user can change the queue").hint("Tell the user by `dm`."));
    }
    Ok(())
}
