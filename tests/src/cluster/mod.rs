//! A real Kubernetes cluster of two nodes, in private namespaces with no route out. It needs root, and
//! the tools of `.ci/install-cluster`. The scripts that run it are in `scripts/`.
//!
//! Each node has room for 110 pods, and offers the scheduler all of this machine's processors and
//! memory. Limits are not enforced, and there are no Services or DNS.

mod namespace;
mod relay;
mod supervisor;

pub use namespace::Namespace;

use crate::Output;
use relay::{Endpoint, Network, Relay};
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, LazyLock, Mutex, Once};
use supervisor::{Supervisor, system_command};

pub const NODES: [&str; 2] = ["node1", "node2"];

/// Has busybox, bash, git, and the libraries that Brain's programs need. It names no user.
pub const SMALL_IMAGE: &str = "brain.test/small:1";

/// The control plane's address, which pods can reach.
const CONTROL_PLANE: Ipv4Addr = Ipv4Addr::new(10, 77, 0, 1);

pub struct Cluster {
    admin_relay: Relay,
    pod_relays: Mutex<Vec<Relay>>,
    agent_image: Once,
    supervisor: Supervisor,
}

impl Cluster {
    /// A cluster for one test. It ends when it and its namespaces are dropped, or with this process.
    pub fn start() -> Arc<Cluster> {
        let supervisor = Supervisor::start();
        let cluster = Cluster {
            admin_relay: api_relay(&supervisor),
            pod_relays: Mutex::default(),
            agent_image: Once::new(),
            supervisor,
        };
        cluster.add_identity("admin", "system:masters", &cluster.admin_relay, "default");
        Arc::new(cluster)
    }

    /// The cluster that the tests of this process share. It ends with the process.
    pub fn shared() -> Arc<Cluster> {
        static SHARED: LazyLock<Arc<Cluster>> = LazyLock::new(Cluster::start);
        SHARED.clone()
    }

    /// `kubectl` with every permission.
    pub fn admin(&self) -> Command {
        self.kubectl_as("admin")
    }

    /// The name of an image that adds node, npm and Codex to [`SMALL_IMAGE`]. The first call loads it.
    pub fn agent_image(&self) -> &'static str {
        self.agent_image.call_once(|| {
            std::thread::scope(|threads| {
                for node in NODES {
                    threads.spawn(move || self.load_agent_image(node));
                }
            });
        });
        "brain.test/agent:1"
    }

    /// The address at which pods reach `port` on this machine's loopback, until the cluster ends.
    pub fn expose(&self, port: u16) -> SocketAddr {
        let relay = Relay::start(
            Endpoint { network: self.supervisor.network(), address: SocketAddrV4::new(CONTROL_PLANE, 0) },
            Endpoint { network: Network::Machine, address: SocketAddrV4::new(Ipv4Addr::LOCALHOST, port) },
        );
        let address = relay.address();
        self.pod_relays.lock().unwrap().push(relay);
        address
    }

    /// Silently drops the traffic of a node and its pods, which keep running. About 10 s later the node
    /// is not ready, and 2 s after that its pods are deleted. They stay `Terminating`.
    ///
    /// This affects every namespace, so use a cluster from [`Cluster::start`].
    pub fn cut_off(&self, node: &str) {
        assert!(NODES.contains(&node), "{node:?} is not one of {NODES:?}");
        let mut ip = system_command("ip");
        ip.args(["link", "set", node, "nomaster"]);
        self.supervisor.network().enter(|| Output::of(&mut ip)).exits(0);
    }

    /// Has a log for each of the cluster's programs. It is kept if a test fails.
    pub fn logs(&self) -> PathBuf {
        self.folder().join("logs")
    }

    fn folder(&self) -> &Path {
        &self.supervisor.folder
    }

    fn kubectl_program(&self) -> PathBuf {
        self.supervisor.tools.join("kubernetes/bin/kubectl")
    }

    fn identity_folder(&self, user: &str) -> PathBuf {
        self.folder().join("users").join(user)
    }

    fn add_identity(&self, user: &str, group: &str, server: &Relay, namespace: &str) {
        let mut script = system_command("bash");
        script.current_dir(self.folder()).arg("scripts/identity.sh").arg(self.identity_folder(user));
        script.args([&format!("/O={group}/CN={user}"), &server.address().to_string(), namespace]);
        Output::of(&mut script).exits(0);
    }

    fn kubectl_as(&self, user: &str) -> Command {
        let home = self.identity_folder(user);
        let mut kubectl = system_command(self.kubectl_program());
        kubectl.env("KUBECONFIG", home.join("kubeconfig")).env("HOME", home).stdin(Stdio::null());
        kubectl
    }

    fn load_agent_image(&self, node: &str) {
        let tools = &self.supervisor.tools;
        let ctr = || {
            let mut ctr = system_command(tools.join("containers/usr/bin/ctr"));
            ctr.args(["--namespace", "k8s.io", "--address"]).arg(self.folder().join(format!("{node}.sock")));
            ctr
        };
        Output::of(ctr().args(["images", "import"]).arg(tools.join("images/agent.tar"))).exits(0);
        // A node's files are in memory, and it needs only the unpacked copy of the layer.
        let layer = std::fs::read_to_string(tools.join("images/agent.digest")).unwrap();
        Output::of(ctr().args(["content", "delete", layer.trim()])).exits(0);
    }
}

/// Serves the API on a new port of this machine's loopback.
fn api_relay(supervisor: &Supervisor) -> Relay {
    Relay::start(
        Endpoint { network: Network::Machine, address: SocketAddrV4::new(Ipv4Addr::LOCALHOST, 0) },
        Endpoint { network: supervisor.network(), address: SocketAddrV4::new(CONTROL_PLANE, 6443) },
    )
}
