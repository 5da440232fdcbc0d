//! The process's environment and home folder on the host.

use crate::{CACHE, PROGRAMS, SECRETS};
use brain_proto::Environment;
use brain_support::files::children;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

/// `state` is as in the plan.
pub fn of_process(sent: Environment, state: &[PathBuf]) -> io::Result<Environment> {
    let mut own = Environment::of_this_process();
    // Names that begin with a dot are the volume's own.
    for file in children(Path::new(SECRETS)) {
        if let Some(name) = file.file_name().and_then(|name| name.to_str()).filter(|it| !it.starts_with('.'))
        {
            own.set(name, fs::read_to_string(&file)?);
        }
    }
    if Path::new(CACHE).is_dir() {
        for (name, folder) in [("XDG_CACHE_HOME", "tools"), ("npm_config_cache", "npm"), ("GOMODCACHE", "go")]
        {
            // Tools make their folders writable only for their own user.
            own.0
                .entry(name.into())
                .or_insert_with(|| format!("{CACHE}/user-{}/{folder}", brain_proto::paths::user_id()));
        }
    }
    if let Some(home) = sent.get("HOME").map(Path::new) {
        fs::create_dir_all(home)?;
        // A user that the image does not know gets the root folder.
        if let Some(original) = own.get("HOME").filter(|original| *original != "/") {
            furnish(home, Path::new(original), state)?;
        }
    }
    Ok(combine(own, sent))
}

/// Brain's variables win. A list of folders to search continues with the host's own.
fn combine(mut own: Environment, sent: Environment) -> Environment {
    let path: Vec<&str> = [PROGRAMS].into_iter().chain(own.get("PATH")).collect();
    own.set("PATH", path.join(":"));
    for (name, value) in sent.0 {
        let rest = own.get(&name).filter(|_| ["PATH", "PYTHONPATH"].contains(&name.as_str()));
        let value = rest.map_or(value.clone(), |rest| format!("{value}:{rest}"));
        own.set(&name, value);
    }
    own
}

/// Gives a new home folder what the image has in its own, such as toolchains and the settings of agent
/// CLIs: as links, or as copies where the process will write. What came from an earlier attempt stays.
fn furnish(home: &Path, original: &Path, state: &[PathBuf]) -> io::Result<()> {
    for source in children(original) {
        let target = home.join(source.file_name().unwrap_or_default());
        let is_written = state.iter().any(|folder| folder.starts_with(&target) || target.starts_with(folder));
        // The new home may lie inside the original.
        if home.starts_with(&source) && !is_written {
            continue;
        }
        if is_written && source.is_dir() && !source.is_symlink() {
            fs::create_dir_all(&target)?;
            furnish(&target, &source, state)?;
        } else if target.symlink_metadata().is_err() {
            if is_written && source.is_file() {
                // One that the process's user may not read is of no use to it.
                let _ = fs::read(&source).and_then(|contents| fs::write(&target, contents));
            } else if !target.ends_with(".cache") && !target.ends_with(".npm") {
                std::os::unix::fs::symlink(&source, &target)?;
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn search_paths_continue_with_the_images() {
        let of = |pairs: &[(&str, &str)]| {
            Environment(pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect())
        };
        let env = combine(
            of(&[("PATH", "/bin"), ("HOME", "/home/node"), ("LANG", "C")]),
            of(&[("PATH", "/tree/.venv/bin"), ("HOME", "/own")]),
        );
        assert_eq!(
            env.0,
            of(&[("PATH", "/tree/.venv/bin:/brain/bin:/bin"), ("HOME", "/own"), ("LANG", "C")]).0
        );
    }

    #[test]
    fn a_home_gets_the_images_tools_as_links_and_a_clis_settings_as_copies() {
        let scratch = tempfile::tempdir().unwrap();
        let [original, home] = ["original", "home"].map(|name| scratch.path().join(name));
        for (root, path) in [
            (&original, ".rustup/x"),
            (&original, ".cli/settings"),
            (&original, ".cli/log"),
            (&home, ".cli/log"),
        ] {
            fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            fs::write(root.join(path), root.file_name().unwrap().as_encoded_bytes()).unwrap();
        }
        furnish(&home, &original, &[home.join(".cli")]).unwrap();
        assert!(home.join(".rustup").is_symlink() && !home.join(".cli/settings").is_symlink());
        let read = |path: &str| fs::read_to_string(home.join(path)).unwrap();
        assert_eq!([read(".cli/settings"), read(".cli/log")], ["original", "home"]);
    }
}
