//! Removes what stand-ins could not. Each deletes its own Job, unless it dies or the API server is away.

use super::jobs;
use crate::workspace::{RunContext, attempts};
use brain_kubernetes::{Destination, Kubectl};
use brain_process::Keeper;
use brain_proto::files::read_json;
use brain_proto::ops::Collected;
use brain_proto::paths::Paths;
use brain_proto::{Environment, Error, Result, RunId};
use brain_remote::Record;
use brain_support::{blocking, files};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// In the folder of a run that may have something in a cluster: where.
pub(super) const RECORD: &str = "cluster.json";

pub(super) fn run_of(context: &RunContext) -> String {
    context.folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

impl RunContext {
    /// Deletes what the run has in the cluster, or has that done later. Call it when none of its processes is running.
    pub async fn leave_cluster(&self) {
        if let Err(error) = self.delete_jobs().await {
            tracing::warn!("its Jobs will be deleted later, since {}", error.message);
            self.collect_jobs_later();
        }
    }

    pub fn collect_jobs_later(&self) {
        self.app.left_in_cluster.send_replace(Some(self.env.clone()));
    }

    async fn delete_jobs(&self) -> Result<()> {
        let record = self.folder.join(RECORD);
        let Ok(destination) = read_json(&record) else { return Ok(()) };
        if stranded(&self.folder).next().is_some() {
            return Err(Error::unavailable("an agent's pod still has work to fetch"));
        }
        let (kubectl, run) = (Kubectl { destination, env: self.env.clone() }, run_of(self));
        let owner = jobs::owner(&self.app.paths)?;
        blocking(move || kubectl.delete_run(&owner, &run)).await?;
        files::remove(&record)
    }
}

/// Whether the run with this folder may still have something in a cluster.
pub fn may_have_jobs(run: &Path) -> bool {
    run.join(RECORD).exists()
}

/// The folders of all such runs.
pub fn runs_in_clusters(paths: &Paths) -> Vec<PathBuf> {
    files::children(&paths.state.join("runs")).into_iter().filter(|run| may_have_jobs(run)).collect()
}

/// The agents of a run whose pods have work that no stand-in is copying.
pub fn stranded(run: &Path) -> impl Iterator<Item = Keeper> + use<> {
    attempts(run).filter(|keeper| !keeper.is_alive() && Record::read(keeper).is_stranded())
}

fn last_pod_began(run: &Path) -> Option<SystemTime> {
    run.join(RECORD).metadata().and_then(|record| record.modified()).ok()
}

/// Whether a pod of this run may still be waiting to give up its work.
pub fn is_recent(run: &Path) -> bool {
    last_pod_began(run).is_some_and(|at| at.elapsed().unwrap_or_default() < jobs::AGENT_LINGER.0)
}

/// Deletes this daemon's Jobs and pods that no stand-in follows and no live run will adopt, wherever these
/// `runs` have been. The work of a stranded agent is fetched first.
pub fn collect(
    paths: &Paths,
    env: &Environment,
    runs: Vec<PathBuf>,
    live: &[RunId],
    collected: &mut Collected,
) -> Result<()> {
    let dry_run = collected.dry_run;
    let is_live = |path: &Path| live.iter().any(|run| path.starts_with(paths.run(run)));
    let is_followed =
        |keeper: &Keeper| keeper.is_alive() || (keeper.exit().is_none() && is_live(&keeper.folder));
    let mut by_destination: BTreeMap<Destination, Vec<_>> = BTreeMap::new();
    for run in &runs {
        if let Ok(destination) = read_json(&run.join(RECORD)) {
            by_destination.entry(destination).or_default().push((run, last_pod_began(run)));
        }
    }
    // Each knows its own destination, which is not its run's if that was resumed elsewhere.
    for keeper in runs.iter().flat_map(|run| stranded(run)).filter(|keeper| !dry_run && !is_followed(keeper))
    {
        match brain_kubernetes::rescue(&keeper, env) {
            Ok(job) => collected.removed_from_cluster.push(job),
            Err(error) => collected.kept.push(error.message),
        }
    }
    let owner = jobs::owner(paths)?;
    for (destination, runs) in by_destination {
        let kubectl = Kubectl { destination, env: env.clone() };
        let removed = kubectl.list(&owner).and_then(|all| {
            let is_wanted = |(_, keeper): &(String, Keeper)| {
                is_followed(keeper) || (!dry_run && Record::read(keeper).is_stranded())
            };
            let (wanted, left): (Vec<_>, Vec<_>) =
                all.into_iter().map(|(name, folder)| (name, Keeper::at(folder))).partition(is_wanted);
            let left: Vec<String> = left.into_iter().map(|(name, _)| name).collect();
            if dry_run {
                return Ok(left);
            }
            kubectl.delete(&left)?;
            for (run, began) in runs {
                // It may have been resumed meanwhile.
                let is_in_use = is_live(run)
                    || last_pod_began(run) != began
                    || wanted.iter().any(|(_, keeper)| keeper.folder.starts_with(run));
                if !is_in_use && stranded(run).next().is_none() {
                    files::remove(&run.join(RECORD))?;
                }
            }
            Ok(left)
        });
        match removed {
            Ok(names) => collected.removed_from_cluster.extend(names),
            Err(error) => {
                collected.kept.push(format!("any Jobs in {}: {}", kubectl.destination, error.message))
            }
        }
    }
    Ok(())
}

/// The folders here that `gc` may remove. The packed history is made again when it is needed.
pub fn caches(paths: &Paths, live: &[RunId]) -> Vec<PathBuf> {
    let trials = files::children(&jobs::folder(paths).join("trials")).into_iter();
    let mut old: Vec<PathBuf> =
        trials.filter(|trial| Keeper::at(trial).has_begun() && !Keeper::at(trial).is_alive()).collect();
    old.extend(live.is_empty().then(|| jobs::folder(paths).join("history")));
    old
}
