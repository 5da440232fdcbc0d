//! Shows agents in tmux.

use crate::domain::runs::{Member, Run};
use crate::engine::workshop::Workshop;

pub async fn show(_workshop: &Workshop, _run: &Run, _member: &Member) {}

pub async fn close(_workshop: &Workshop, _run: &Run) {}
