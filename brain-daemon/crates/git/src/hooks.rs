//! Finds the user's hooks. Brain's own git commands never run any.

use super::Git;
use brain_proto::Result;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

impl Git {
    pub async fn hooks_folder(&self) -> Result<PathBuf> {
        let mut values = self.entries(["config", "-z", "--type=path", "--get-all", "core.hooksPath"]).await?;
        // The last one is the setting with which Brain turns hooks off.
        values.pop();
        Ok(values.pop().map_or_else(|| self.common_dir().join("hooks"), |path| self.folder.join(path)))
    }
}

/// Git ignores a hook that is not executable.
pub fn has_hook(folder: &Path, name: &str) -> bool {
    folder.join(name).metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}
