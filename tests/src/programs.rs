//! Where the programs under test, and the real outside tools, are.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Cargo does not build one member's programs for another's tests, so the first use does.
/// `BRAIN_TEST_BIN` names a folder of finished programs to use instead.
pub static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    if let Some(folder) = std::env::var_os("BRAIN_TEST_BIN") {
        return folder.into();
    }
    let this_test = std::env::current_exe().unwrap();
    let folder = this_test.ancestors().find(|folder| folder.join("deps").is_dir()).unwrap();
    let mut build = Command::new(env!("CARGO"));
    build.args(["build", "--quiet", "--workspace", "--bins"]).current_dir(repository());
    if folder.ends_with("release") {
        build.arg("--release");
    }
    // Cargo sets these for the test, and build scripts that watch them would run again.
    for (name, _) in std::env::vars()
        .filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
    {
        build.env_remove(name);
    }
    assert!(build.status().unwrap().success(), "the programs do not build");
    folder.to_owned()
});

pub fn program(name: &str) -> PathBuf {
    FOLDER.join(name)
}

/// The folder that `.ci/install-tools` fills.
pub fn real_tools() -> PathBuf {
    let usual = || std::env::home_dir().unwrap().join(".cache/brain-test-tools");
    let folder = std::env::var_os("BRAIN_TEST_TOOLS").map_or_else(usual, PathBuf::from);
    assert!(folder.join("bin").is_dir(), "{} has no tools; run .ci/install-tools", folder.display());
    folder
}
