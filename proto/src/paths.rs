//! The locations of a daemon's files.

use crate::text::fingerprint;
use crate::{Error, Result, env};
use etcetera::BaseStrategy;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Component, Path, PathBuf};

/// macOS allows 103 bytes in a socket's path, Linux 107.
const MAX_SOCKET_PATH: usize = 103;
/// The name of a sandboxed agent's own socket, in its [`sandbox_folder`].
pub const SANDBOX_SOCKET: &str = "sandbox.sock";
/// Where an agent on another machine reaches that socket.
pub const REMOTE_SOCKET: &str = "/brain/sandbox.sock";

#[derive(Debug, Clone)]
pub struct Paths {
    /// `BRAIN_HOME`.
    pub home: PathBuf,
    pub database: PathBuf,
    /// Holds logs, runs and worktrees. It is `home`, or a subfolder of it for a non-default database.
    pub state: PathBuf,
    pub socket: PathBuf,
}

impl Paths {
    /// Reads the paths from the environment. A `database` argument overrides `BRAIN_DB_PATH`, and also
    /// `BRAIN_SOCKET`, since that socket may belong to another database's daemon.
    pub fn from_env(database: Option<&Path>) -> Result<Paths> {
        let home = env::var("BRAIN_HOME").map_or_else(default_home, |home| Ok(expand_tilde(&home)))?;
        let socket = match database {
            Some(_) => None,
            None => env::var("BRAIN_SOCKET").map(|path| expand_tilde(&path)),
        };
        let database = database
            .map(Path::to_owned)
            .or_else(|| env::var("BRAIN_DB_PATH").map(|path| expand_tilde(&path)));
        Ok(Paths::new(&home, database.as_deref(), socket.as_deref()))
    }

    pub fn new(home: &Path, database: Option<&Path>, socket: Option<&Path>) -> Paths {
        let home = resolve(home);
        let usual = resolve(&home.join("brain.db"));
        let database = database.map_or_else(|| usual.clone(), resolve);
        let id = fingerprint(database.as_os_str().as_encoded_bytes());
        let state = if database == usual { home.clone() } else { home.join("databases").join(&id) };
        let socket = match (socket, state.join("brain.sock")) {
            (Some(chosen), _) => resolve(chosen),
            (None, near) if near.as_os_str().len() <= MAX_SOCKET_PATH => near,
            (None, _) => short_socket_folder().join(format!("{id}.sock")),
        };
        Paths { home, database, state, socket }
    }

    pub fn config(&self) -> PathBuf {
        self.home.join("config.toml")
    }

    pub fn log(&self) -> PathBuf {
        self.state.join("logs").join("brained.log")
    }

    /// The lock file that ensures one daemon per database.
    pub fn instance_lock(&self) -> PathBuf {
        self.database.with_added_extension("lock")
    }

    pub fn run(&self, id: &str) -> PathBuf {
        self.state.join("runs").join(id)
    }

    /// The variables that point another Brain program at this daemon.
    pub fn variables(&self) -> [(&'static str, &Path); 3] {
        [("BRAIN_HOME", &self.home), ("BRAIN_DB_PATH", &self.database), ("BRAIN_SOCKET", &self.socket)]
    }

    /// Fails if the socket is in the shared temporary folder and another user owns or can access that folder.
    pub fn check_socket_folder(&self) -> Result<()> {
        if self.socket.starts_with(short_socket_folder()) {
            check_short_folder("Remove it, or set BRAIN_SOCKET to a short path of your own.")?;
        }
        Ok(())
    }

    /// Whether these are the paths that a sandboxed agent was given.
    pub fn is_sandboxed(&self) -> bool {
        self.socket == Path::new(REMOTE_SOCKET)
            || (self.socket.ends_with(SANDBOX_SOCKET)
                && self.socket.starts_with(resolve(&short_socket_folder())))
    }
}

fn check_short_folder(remedy: &str) -> Result<()> {
    let folder = short_socket_folder();
    match folder.symlink_metadata() {
        Ok(found) if found.uid() != user_id() || found.mode() & 0o077 != 0 => {
            Err(Error::forbidden(format!("{} is not private to you", folder.display())).hint(remedy))
        }
        _ => Ok(()),
    }
}

/// The folder for the socket and the temporary files of the sandboxed process that is recorded in
/// `keeper`. Its path is short, since tests make sockets in their temporary folder too.
pub fn sandbox_folder(keeper: &Path) -> PathBuf {
    resolve(&short_socket_folder()).join(fingerprint(keeper.as_os_str().as_encoded_bytes()))
}

pub fn create_sandbox_folder(keeper: &Path) -> Result<PathBuf> {
    let remedy = "Remove it, or pass --no-sandbox.";
    create_private_dir(&short_socket_folder()).map_err(|error| error.hint(remedy))?;
    check_short_folder(remedy)?;
    let folder = sandbox_folder(keeper);
    create_private_dir(&folder).map_err(|error| error.hint(remedy)).map(|()| folder)
}

pub fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}

fn short_socket_folder() -> PathBuf {
    PathBuf::from(format!("/tmp/brain-{}", user_id()))
}

fn default_home() -> Result<PathBuf> {
    let platform = etcetera::base_strategy::choose_native_strategy()
        .map_err(|_| Error::invalid("there is no home folder").hint("Set HOME or BRAIN_HOME."))?;
    Ok(platform.state_dir().unwrap_or_else(|| platform.data_dir()).join("brain"))
}

/// Expands a leading `~/`. Paths often come from MCP configuration files, where no shell does that.
pub fn expand_tilde(path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => PathBuf::from(path),
    }
}

/// Makes a path absolute, and resolves symlinks in the part of it that exists.
pub fn resolve(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let existing = path
        .ancestors()
        .find_map(|ancestor| Some((ancestor.canonicalize().ok()?, path.strip_prefix(ancestor).ok()?)));
    let Some((mut resolved, rest)) = existing else { return path };
    for part in rest.components() {
        match part {
            Component::ParentDir => drop(resolved.pop()),
            other => resolved.push(other),
        }
    }
    resolved
}

/// Creates a folder and any missing parents, accessible only to the owner.
pub fn create_private_dir(path: &Path) -> Result<()> {
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(|error| {
        Error::unavailable(format!("cannot create {}: {error}", path.display()))
            .hint("Free disk space, or set BRAIN_HOME to a folder that you can write.")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_linked_home_is_the_same_home() {
        let scratch = tempfile::tempdir().unwrap();
        std::fs::create_dir(scratch.path().join("real")).unwrap();
        std::os::unix::fs::symlink("real", scratch.path().join("link")).unwrap();
        let socket = |name: &str| Paths::new(&scratch.path().join(name).join("new"), None, None).socket;
        assert_eq!(socket("real"), socket("link"));
    }

    #[test]
    fn a_long_home_gets_a_short_socket_and_another_database_its_own() {
        let home = PathBuf::from(format!("/{}", "h".repeat(150)));
        let usual = Paths::new(&home, None, None);
        assert!(usual.socket.as_os_str().len() <= MAX_SOCKET_PATH);
        assert_ne!(usual.socket, Paths::new(&home, Some(Path::new("/other.db")), None).socket);
    }
}
