//! What Brain knows about projects' checks: which there are, what they need installed, the
//! environment that they run in, what their output means, and which files decide what they do.
//! Nothing here starts a process. All that is particular to one language is in `languages`.
//!
//! The modules form three layers, and none imports from a later one:
//!
//! 1. What a language is written with: `verdict`, `tree`, `check`, `install`, `tree_environment`,
//!    `diagnostics`, `outline`, `xml` and `language`.
//! 2. The languages and their table: `languages`.
//! 3. What works from that table: `environment`, `detection`, `output`, `outside_paths`, `guard`,
//!    `blame`, `new_tests`, `leftovers`, `pins`, `regeneration`, `shared_files` and `load_tree`.

pub mod blame;
mod check;
mod detection;
mod diagnostics;
mod environment;
pub mod guard;
mod install;
mod language;
pub mod languages;
pub mod leftovers;
mod load_tree;
pub mod new_tests;
mod outline;
mod output;
mod outside_paths;
pub mod pins;
mod regeneration;
mod shared_files;
mod tree;
mod tree_environment;
mod verdict;
mod xml;

pub use check::{Check, Kind};
pub use detection::{Detection, detect, installs};
pub use diagnostics::{failure_excerpt, looks_like_failure};
pub use install::{Install, SetupCommand, is_network_failure};
pub use language::Language;
pub use languages::is_test_file;
pub use output::shows_tests;
pub use outside_paths::outside_paths;
pub use regeneration::Regeneration;
pub use shared_files::SharedFiles;
pub use tree::Tree;
pub use tree_environment::TreeEnvironment;
pub use verdict::{Diagnostic, Verdict};
