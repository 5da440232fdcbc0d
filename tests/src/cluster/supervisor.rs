//! Starts and ends the cluster's processes, through `scripts/supervise.sh`.

use super::relay::Network;
use crate::{real_tools, repository};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

pub struct Supervisor {
    pub folder: PathBuf,
    pub tools: PathBuf,
    network: Arc<File>,
    script: Child,
}

impl Supervisor {
    /// Returns once both nodes take pods.
    pub fn start() -> Supervisor {
        assert!(
            brain_proto::paths::user_id() == 0,
            "the test cluster needs root, to give its user namespace a range of ids"
        );
        let tools = real_tools().canonicalize().unwrap();
        for tool in ["kubernetes", "containers", "images"].map(|name| tools.join(name)) {
            assert!(
                tool.join(".installed").exists(),
                "{} is missing; run .ci/install-cluster",
                tool.display()
            );
        }
        // Not under TMPDIR, which the cluster's user may be unable to enter. The script removes it.
        let folder = tempfile::Builder::new().prefix("brain-cluster-").tempdir_in("/tmp").unwrap().keep();
        fs::create_dir(folder.join("logs")).unwrap();
        // Until the cluster is ready, so that a failure leaves its logs.
        keep(&folder);

        let mut script = system_command("bash")
            .arg(repository().join("tests/src/cluster/scripts/supervise.sh"))
            .arg(&tools)
            .current_dir(&folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(folder.join("logs/cluster.log")).unwrap())
            // A signal to the test's process group must leave the script to clean up.
            .process_group(0)
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(script.stdout.take().unwrap()).lines().map_while(Result::ok);
        let (Some(pid), Some("ready")) = (lines.next(), lines.next().as_deref()) else {
            script.wait().unwrap();
            let log = fs::read_to_string(folder.join("logs/cluster.log")).unwrap();
            panic!("the cluster did not start; its logs are in {}/logs\n{log}", folder.display());
        };
        fs::remove_file(folder.join("keep")).unwrap();
        let network = Arc::new(File::open(format!("/proc/{pid}/ns/net")).unwrap());
        Supervisor { folder, tools, network, script }
    }

    /// The control plane's network.
    pub fn network(&self) -> Network {
        Network::Private(self.network.clone())
    }

    pub fn keep_logs_if_failing(&self) {
        if std::thread::panicking() {
            keep(&self.folder);
            eprintln!("the cluster's logs are in {}/logs", self.folder.display());
        }
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.keep_logs_if_failing();
        // This closes the script's stdin first, which ends the cluster.
        let _ = self.script.wait();
    }
}

fn keep(folder: &Path) {
    let _ = File::create(folder.join("keep"));
}

/// A command that gets nothing of this process's environment.
pub fn system_command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
    command
}
