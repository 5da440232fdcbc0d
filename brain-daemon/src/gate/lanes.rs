//! Runs checks side by side, where each has a machine of its own. The gate and blame still ask for one
//! result after another, and find them ready.

use super::CheckRunner;
use brain_checks::Check;
use brain_git::CommitId;
use brain_proto::Result;
use futures_util::future::join_all;

/// Each lane is a checkout with its dependencies on this machine.
const LANES: usize = 8;

/// The checkouts beside the gate's own. No agent's worktree can have these names.
pub(super) fn names() -> impl Iterator<Item = String> {
    (2..=LANES).map(|number| format!("gate.lane-{number}"))
}

impl CheckRunner<'_> {
    /// Whether [`CheckRunner::run_ahead`] does anything.
    pub fn has_lanes(&self) -> bool {
        self.context.is_remote()
    }

    /// Works out the results of checks that will probably be asked for.
    pub async fn run_ahead(&mut self, mut wanted: Vec<(CommitId, Check)>) -> Result<()> {
        wanted.retain(|(commit, _)| !self.is_in_place(commit));
        if !self.has_lanes() || wanted.len() < 2 {
            return Ok(());
        }
        let mut others: Vec<CheckRunner> = names().map(|name| self.in_checkout(&name)).collect();
        let (mut lanes, wanted) = (Vec::new(), &wanted);
        for (first, lane) in std::iter::once(self).chain(&mut others).enumerate() {
            lanes.push(async move {
                for position in (first..wanted.len()).step_by(LANES) {
                    let (commit, check) = &wanted[position];
                    lane.run(commit, &Check::setup(), 0).await?;
                    lane.run(commit, check, 0).await?;
                }
                Ok(())
            });
        }
        // All of them, even after an error, so that none leaves its pod behind.
        join_all(lanes).await.into_iter().collect()
    }
}
