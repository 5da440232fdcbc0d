//! The test cluster itself, used as Brain uses it.

use brain_tests::cluster::{Cluster, NODES, SMALL_IMAGE};
use brain_tests::{Output, World, wait_until};
use serde_json::{Value, json};
use std::io::Write;
use std::net::TcpListener;

/// A Job that meets the `restricted` standard, is named after its node, and only waits.
fn idle_job(node: &str) -> Value {
    let container = json!({
        "name": "main", "image": SMALL_IMAGE,
        "securityContext": { "allowPrivilegeEscalation": false, "capabilities": { "drop": ["ALL"] } },
    });
    let pod = json!({
        "containers": [container], "restartPolicy": "Never", "terminationGracePeriodSeconds": 1,
        "nodeSelector": { "kubernetes.io/hostname": node },
        "securityContext": {
            "runAsNonRoot": true, "runAsUser": 123456, "seccompProfile": { "type": "RuntimeDefault" },
        },
    });
    json!({
        "apiVersion": "batch/v1", "kind": "Job", "metadata": { "name": node },
        "spec": { "template": { "spec": pod } },
    })
}

#[test]
fn the_user_runs_jobs_on_both_nodes_and_only_in_its_namespace() {
    let namespace = Cluster::shared().namespace();
    let world = World::plain();
    namespace.log_in(&world);

    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = namespace.cluster.expose(server.local_addr().unwrap().port());
    std::thread::spawn(move || server.incoming().try_for_each(|client| client?.write_all(b"hello")));
    let mut random = fastrand::Rng::with_seed(1);
    world.write("sent", (0..1 << 20).map(|_| random.u8(..)).collect::<Vec<u8>>());

    for node in NODES {
        world.write("job.json", idle_job(node).to_string());
        world.sh("kubectl create --filename job.json");
    }
    for node in NODES {
        let running = format!(
            "kubectl get pods --selector job-name={node} --field-selector status.phase=Running \
             --output 'jsonpath={{.items[*].spec.nodeName}}'"
        );
        wait_until("the pod to run", || world.sh(&running) == node);
        let pod = world.sh(&format!("kubectl get pods --selector job-name={node} --output name"));
        let exec = format!("kubectl exec --stdin {pod} --");
        assert_eq!(world.sh(&format!("{exec} id -u")), "123456");
        world.sh(&format!("{exec} cat <sent >returned; cmp sent returned"));
        assert_eq!(world.sh(&format!("{exec} nc {} {}", address.ip(), address.port())), "hello");
    }

    let refused = |arguments: &[&str]| Output::of(world.command("kubectl").args(arguments)).exits(1);
    refused(&["create", "--filename", "job.json", "--namespace", "default"]).says("forbidden");
    refused(&["get", "nodes"]).says("forbidden");
}
