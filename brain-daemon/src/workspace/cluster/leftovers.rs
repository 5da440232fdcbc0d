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
use std::path::PathBuf;

/// In the folder of a run that may have something in a cluster: where.
pub(super) const RECORD: &str = "cluster.json";

pub(super) fn run_of(context: &RunContext) -> String {
    context.folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

impl RunContext {
    /// Returns once the run has nothing in the cluster. Call it when none of its processes is running.
    pub async fn leave_cluster(&self) -> Result<()> {
        let record = self.folder.join(RECORD);
        let Ok(destination) = read_json(&record) else { return Ok(()) };
        if attempts(&self.folder).any(|keeper| Record::read(&keeper).is_stranded()) {
            return Err(Error::unavailable("an agent's pod still has work to fetch"));
        }
        let (kubectl, run) = (Kubectl { destination, env: self.env.clone() }, run_of(self));
        let owner = jobs::owner(&self.app.paths)?;
        blocking(move || kubectl.delete_run(&owner, &run)).await?;
        files::remove(&record)
    }
}

/// For `gc`: deletes this daemon's Jobs and pods that no stand-in follows and no live run will adopt. The
/// work of a stranded agent is fetched first.
pub fn collect(paths: &Paths, env: &Environment, live: &[RunId], collected: &mut Collected) -> Result<()> {
    let is_live = |path: &PathBuf| live.iter().any(|run| path.starts_with(paths.run(run)));
    let mut records: BTreeMap<Destination, Vec<PathBuf>> = BTreeMap::new();
    for record in files::children(&paths.state.join("runs")).iter().map(|run| run.join(RECORD)) {
        if let Ok(destination) = read_json(&record) {
            records.entry(destination).or_default().push(record);
        }
    }
    for (destination, records) in records {
        let kubectl = Kubectl { destination, env: env.clone() };
        let is_wanted = |folder: &PathBuf| {
            let keeper = Keeper::at(folder);
            keeper.is_alive() || (keeper.exit().is_none() && is_live(folder))
        };
        let removed = kubectl.list(&jobs::owner(paths)?).and_then(|all| {
            let (left, keepers): (Vec<String>, Vec<PathBuf>) =
                all.into_iter().filter(|(_, keeper)| !is_wanted(keeper)).unzip();
            if collected.dry_run {
                return Ok(left);
            }
            for keeper in keepers.into_iter().map(Keeper::at) {
                if Record::read(&keeper).is_stranded() {
                    brain_kubernetes::rescue(&keeper, env)?;
                }
            }
            kubectl.delete(&left)?;
            records.iter().filter(|record| !is_live(record)).try_for_each(|record| files::remove(record))?;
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
