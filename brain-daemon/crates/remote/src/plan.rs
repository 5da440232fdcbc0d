//! What the daemon asks a stand-in to do. It is a file in the keeper's folder, and holds no variable's value.

use brain_process::{Keeper, Program};
use brain_proto::files::{read_json, write_json};
use brain_proto::{Context, Result, Seconds};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// In a stand-in's environment: the process's variables as JSON, beyond those that the host supplies.
pub const VARIABLES: &str = "BRAIN_REMOTE_VARIABLES";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    pub program: Program,
    /// Sent whole, apart from `omitted`.
    pub places: Vec<Place>,
    pub omitted: Vec<PathBuf>,
    /// Files to send under another path: where each is here, and where it goes.
    pub moved: Vec<(PathBuf, PathBuf)>,
    /// Checkouts in which the host can write the tracked files from git's objects.
    pub repositories: Vec<PathBuf>,
    /// A file may be kept in the host's shared cache only if a folder above it has one of these names.
    pub cached_folders: Vec<String>,
    /// The folders under `HOME` that the process writes, and that must therefore be its own.
    pub state: Vec<PathBuf>,
    /// An agent's work comes home as it goes, and it has Brain's tools.
    pub is_agent: bool,
    /// The folder of Brain's programs for a host that lacks them.
    pub programs: PathBuf,
    /// How long a host that still exists may be out of reach before the process counts as lost.
    pub patience: Seconds,
    /// How long the host keeps a finished process's work for a stand-in that is away.
    pub linger: Seconds,
    /// The folder for what a [stranded](crate::rescue()) agent changed after its last copy.
    pub late_files: PathBuf,
}

/// A file or a folder that is at the same path on both machines.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Place {
    pub root: PathBuf,
    pub returns: Returns,
}

/// Which of the process's changes to a place come home.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Returns {
    Nothing,
    Everything,
    /// All but what git ignores and is a dependency, a cache or very large.
    Work,
    /// Changes to tracked files, XML reports, and a commit's message.
    Results,
    /// All but links, caches and these paths.
    Conversation {
        except: Vec<PathBuf>,
    },
}

impl Plan {
    pub fn write(&self, keeper: &Keeper) -> Result<()> {
        write_json(&keeper.remote_folder().join("plan.json"), self).context("describe the process")
    }

    pub fn read(keeper: &Keeper) -> Result<Plan> {
        read_json(&keeper.remote_folder().join("plan.json")).context("read the process's description")
    }
}
