//! Finds a tree's checks, and reads what they print.

use super::keeper::{End, Keeper};
use brain_proto::{Environment, Error};
use serde::{Deserialize, Serialize};
use std::path::Path;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Given by the user.
    Named,
    Compiler,
    Tests,
}

/// The same check fits any checkout of the project, so it holds no absolute path.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Check {
    /// Unique in a gate, and what a person would type: `cargo check`, `tsc --noEmit (web)`.
    pub name: String,
    pub kind: Kind,
    /// For `/bin/sh -c`.
    pub command: String,
    /// Where it runs, relative to the tree; empty for the root.
    pub folder: String,
}

impl Check {
    pub fn named(command: &str) -> Check {
        Check {
            name: command.to_owned(),
            kind: Kind::Named,
            command: command.to_owned(),
            folder: String::new(),
        }
    }

    /// Commands that an agent must be allowed, so that it can try this check itself.
    pub fn agent_commands(&self) -> Vec<String> {
        vec![self.command.clone()]
    }

    /// Whether the check's project is in this tree at all.
    pub fn applies_to(&self, _tree: &Path) -> bool {
        true
    }

    /// The reason why this check cannot run, where that can be told without running it.
    pub fn missing_tool(&self, _tree: &Path, _env: &Environment) -> Option<Error> {
        None
    }

    /// The environment in which the check sees `tree` and no other checkout. `cache` is a folder
    /// that stays warm between rounds and belongs to this tree alone.
    pub fn environment(
        &self,
        _tree: &Path,
        _checkout: &Path,
        _cache: &Path,
        env: &Environment,
    ) -> Environment {
        env.clone()
    }

    /// Judges a finished run of the check from its keeper's output files, in bounded memory.
    pub fn read(&self, _tree: &Path, _keeper: &Keeper, end: &End) -> Verdict {
        match end {
            End::Exited(0) => Verdict::Clean,
            other => Verdict::Failed(vec![Diagnostic {
                message: format!("`{}` {other}", self.name),
                opaque: true,
                ..Diagnostic::default()
            }]),
        }
    }
}

/// The compilers, then the test runners, of every project among `files` (relative to `tree`).
pub fn detect(_tree: &Path, _files: &[String], _env: &Environment) -> Vec<Check> {
    Vec::new()
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Clean,
    /// A test runner that found nothing to run.
    NoTests,
    /// Never empty.
    Failed(Vec<Diagnostic>),
    /// The tool is missing or broken, which no agent can mend.
    CouldNotRun(String),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Diagnostic {
    /// Relative to the tree.
    pub file: Option<String>,
    pub line: Option<u32>,
    pub column: Option<u32>,
    pub code: Option<String>,
    /// The failing test's name.
    pub test: Option<String>,
    pub message: String,
    /// Nothing could be parsed, so the message is the end of the output.
    pub opaque: bool,
}

impl Diagnostic {
    /// What stays the same about a failure from tree to tree: not its line, its timing or its paths.
    pub fn identity(&self) -> String {
        format!("{:?} {}", self.file, self.test.as_deref().unwrap_or(&self.message))
    }
}
