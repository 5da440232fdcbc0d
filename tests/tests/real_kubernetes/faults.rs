//! What goes wrong during a run: the daemon, a stand-in, the API server, a pod or a node.

use brain_tests::cluster::Cluster;
use brain_tests::pods::{Site, agent, script};
use brain_tests::runs::assert_note;
use brain_tests::{World, wait_until};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use std::path::PathBuf;

/// Its second start finishes what the first began.
const INTERRUPTED: &str = r#"if [ "$WHY" = recover ]; then cp begun.txt finished.txt; exit; fi
    echo begun > begun.txt; mark working "$NODE"; await never"#;

fn kill_stand_in(site: &Site, run: &str, agent: &str) {
    let started = site.world.read(site.world.paths.run(run).join("agents").join(agent).join("1/started"));
    let pid = serde_json::from_str::<Value>(&started).unwrap()["keeper"]["pid"].as_i64().unwrap();
    kill_process(Pid::from_raw(pid as i32).unwrap(), Signal::KILL).unwrap();
}

#[test]
fn agents_go_on_without_the_daemon_and_the_api_server_and_none_starts_twice() {
    let site = Site::new(&Cluster::shared(), World::small());
    let finishes_alone =
        agent("alone", "echo before; mark alone; await away; echo after; echo 1 > alone.txt; mark finished");
    let calls_later = agent(
        "later",
        "mark later; await back; until brainctl claim later.txt; do sleep 0.2; done; echo 2 > later.txt",
    );
    let run = site
        .world
        .detach(json!([finishes_alone, calls_later]), &["--check", "test -e alone.txt -a -e later.txt"]);
    site.await_mark("alone");
    site.await_mark("later");
    let log = site.world.paths.run(&run).join("agents/alone/1/stdout");
    wait_until("the first output", || site.world.read(&log) == "before\n");

    site.world.sh("kubectl config set-context --current --namespace elsewhere");
    // As after a reboot, nothing of Brain's is left on this machine for one of them.
    site.world.kill_daemon();
    kill_stand_in(&site, &run, "alone");
    site.namespace.cut_off_api();
    site.mark("away");
    site.await_mark("finished");
    site.world.brainctl(&["daemon", "start"]).exits(0);
    site.world.wait_for_report(&run, "a word on the cluster", |report| {
        report.to_string().contains("the cluster does not answer")
    });
    site.world.brainctl(&["show", &run]).says("waits for its pod: the cluster does not answer");
    site.namespace.reconnect_api();
    site.mark("back");

    assert_eq!(site.world.wait(&run).exits(0).json()["verified"], true);
    assert_eq!(site.starts(), ["alone task", "later task"]);
    assert_eq!(site.world.read(&log), "before\nafter\n");
    site.assert_empty();
}

#[test]
fn a_deleted_pod_gives_up_its_work_and_a_check_that_loses_its_pod_runs_again() {
    let site = Site::new(&Cluster::shared(), World::small());
    let check = script(
        "test -e finished.txt; [ ! -e /brain/cache/checking ] || exit 0; trap 'exit 0' TERM; mark checking; await never",
    );
    let run = site.world.detach(json!([agent("a", INTERRUPTED)]), &["--check", &check]);
    site.await_mark("working");
    site.admin(&["delete", "pods", "--selector", "brain/purpose=agent", "--wait=false"]);
    site.await_mark("checking");
    site.admin(&["delete", "pods", "--selector", "brain/purpose=check", "--wait=false"]);

    let report = site.world.wait(&run).exits(0).json();
    assert_note(
        &report,
        "a was replaced, because its pod was evicted or deleted. The last copy of its work was",
    );
    assert_eq!(json!([report["verified"], report["gates"].as_array().unwrap().len()]), json!([true, 1]));
    assert_eq!(site.world.read("finished.txt"), "begun\n");
    // The first check exited with 0 as it was ended, and that must not have counted.
    let jobs =
        site.namespace.api_requests().into_iter().filter(|request| request.starts_with("create /apis/batch"));
    assert_eq!(jobs.count(), 5, "the trial, two agents and two checks");
    site.assert_empty();
}

fn run_on_a_node_that_is_cut_off(lost_seconds: u32) -> (Site, String) {
    let cluster = Cluster::start();
    let mut site = Site::new(&cluster, World::small());
    site.set("lost_seconds", json!(lost_seconds));
    let run = site.world.detach(json!([agent("a", INTERRUPTED)]), &["--no-gate"]);
    let node = site.await_mark("working");
    site.await_copy(&run, "a", "begun.txt");
    cluster.cut_off(&node);
    (site, run)
}

#[test]
#[ignore = "long form, with a cluster of its own"]
fn an_agent_on_a_node_that_is_cut_off_is_replaced_from_its_last_copy() {
    let (site, run) = run_on_a_node_that_is_cut_off(1);

    let report = site.world.wait(&run).exits(0).json();
    let notes = report["notes"].to_string();
    let age =
        brain_support::pattern!(r"a was replaced, because its pod .* last copy of its work was (\d+) s old");
    let age: u64 = age.captures(&notes).unwrap_or_else(|| panic!("{notes}"))[1].parse().unwrap();
    assert!(age >= 20, "it takes 20 s of silence to notice: {notes}");
    assert_eq!(site.world.read("finished.txt"), "begun\n");
    site.assert_empty();
}

#[test]
#[ignore = "long form, with a cluster of its own"]
fn a_cancelled_agent_on_a_node_that_stays_away_is_given_up() {
    let (site, run) = run_on_a_node_that_is_cut_off(30);
    site.world.brainctl(&["cancel", &run]);

    assert_note(&site.world.wait(&run).exits(1).json(), "When a was stopped, its pod could not be reached");
    assert!(site.world.is_in_git("begun"));
    wait_until("the pod to go", || site.admin(&["get", "jobs,pods", "--output", "name"]).is_empty());
}

#[test]
fn cancel_and_a_timeout_save_the_work_and_delete_the_pod() {
    let mut site = Site::new(&Cluster::shared(), World::small());
    site.world.set_env("KEY", "value");
    site.set("variables", json!(["KEY"]));
    // The last of its work is done as it is stopped, so no earlier copy can have it.
    let work = |text: &str| {
        json!([agent(
            "a",
            &format!("trap 'echo {text} > last.txt; exit' TERM; set +e; mark {text}; await never")
        )])
    };
    let run = site.world.detach(work("before-the-cancel"), &["--no-gate"]);
    site.await_mark("before-the-cancel");
    assert_eq!(
        site.admin(&[
            "get",
            "secrets",
            "--selector",
            "brain/purpose=agent",
            "--output",
            "jsonpath={.items[*].data}"
        ]),
        r#"{"KEY":"dmFsdWU="}"#
    );
    site.world.brainctl(&["cancel", &run]);
    assert_eq!(site.world.wait(&run).exits(1).json()["status"], "cancelled");
    assert!(site.world.is_in_git("before-the-cancel"));
    site.assert_empty();

    site.world.run(work("before-the-timeout"), &["--no-gate", "--timeout", "2"]).exits(1).says("timed out");
    assert!(site.world.is_in_git("before-the-timeout"));
    site.assert_empty();
}

const WORKS_ON: &str =
    "echo begun > begun.txt; await away; rm begun.txt; echo late > late.txt; mark late; await never";

/// For an agent `a` that [`WORKS_ON`]. Returns where the file that did not come home should arrive.
fn cancel_while_the_api_server_is_away(site: &Site, run: &str) -> PathBuf {
    site.await_copy(run, "a", "begun.txt");
    site.namespace.cut_off_api();
    site.mark("away");
    site.await_mark("late");
    site.world.brainctl(&["cancel", run]);
    let report = site.world.wait(run).exits(1).json();
    let folder = site.world.paths.run(run).join("ignored/from.pods/a/1");
    assert_note(&report, "When a was stopped, its pod could not be reached");
    assert_note(&report, &folder.to_string_lossy());
    assert!(site.world.is_in_git("begun"));
    folder.join("late.txt")
}

#[test]
#[ignore = "long form"]
fn an_agent_that_a_cancel_could_not_reach_is_stopped_later_and_gives_up_its_work() {
    let site = Site::new(&Cluster::shared(), World::small());
    let run = site.world.detach(json!([agent("a", WORKS_ON)]), &["--no-gate"]);
    let late = cancel_while_the_api_server_is_away(&site, &run);
    site.world.kill_daemon();
    site.world.brainctl(&["daemon", "start"]).exits(0);
    site.namespace.reconnect_api();
    wait_until("the pod to go", || site.admin(&["get", "jobs,pods", "--output", "name"]).is_empty());
    assert_eq!(site.world.read(&late), "late\n");
    assert_eq!(site.world.read(late.parent().unwrap().with_extension("removed.txt")), "begun.txt\n");
    site.assert_empty();
}

#[test]
#[ignore = "long form"]
fn a_run_waits_while_the_login_has_expired() {
    let site = Site::new(&Cluster::shared(), World::small());
    let run =
        site.world.detach(json!([agent("a", "mark working; await expired; touch a")]), &["--check", "true"]);
    site.await_mark("working");
    let (file, login) = (site.world.home.join(".kube/config"), site.world.read(site.namespace.kubeconfig()));
    site.world.sh("user=$(kubectl config view --output 'jsonpath={.users[0].name}')
        kubectl config delete-user $user; kubectl config set-credentials $user --token expired");
    // A stream that is open outlasts the login.
    site.namespace.cut_off_api();
    site.namespace.reconnect_api();
    site.mark("expired");
    site.world.wait_for_report(&run, "a word on the login", |report| {
        report.to_string().contains("the cluster refuses your login")
    });
    site.world.write(file, login);
    assert_eq!(site.world.wait(&run).exits(0).json()["verified"], true);
    assert_eq!(site.starts(), ["a task"]);
    site.assert_empty();
}

#[test]
#[ignore = "long form"]
fn gc_deletes_what_was_left_while_the_api_server_was_away_and_nothing_that_is_wanted() {
    let site = Site::new(&Cluster::shared(), World::small());
    let left = site.world.detach(json!([agent("a", WORKS_ON)]), &["--no-gate"]);
    let live = site.world.detach(json!([agent("b", "mark live; await collected; touch b")]), &["--no-gate"]);
    site.await_mark("live");
    let late = cancel_while_the_api_server_is_away(&site, &left);
    site.world.brainctl(&["gc", "--days", "0"]).exits(1).says("Kept: any Jobs in");
    site.world.kill_daemon();
    // Without a login of its own, the daemon cannot collect anything unasked.
    site.world.sh("KUBECONFIG=/nonexistent brainctl daemon start");

    site.namespace.reconnect_api();
    let removed = |flags: &[&str]| {
        site.world.brainctl(&[&["gc", "--json"], flags].concat()).exits(0).json()["removed_from_cluster"]
            .clone()
    };
    let found = removed(&["--dry-run"]);
    assert!(found.as_array().unwrap().len() == 2 && !found.to_string().contains(&live), "{found}");
    assert_eq!(removed(&[])[0], found[0]);
    assert_eq!(site.world.read(late), "late\n");
    site.mark("collected");
    site.world.wait(&live).exits(0);
    assert_eq!(site.starts(), ["a task", "b task"]);
    site.assert_empty();
}

#[test]
#[ignore = "long form"]
fn a_pod_that_vanishes_while_nobody_follows_it_is_replaced_and_a_run_resumes_on_this_machine() {
    let site = Site::new(&Cluster::shared(), World::small());
    let body = format!(
        "[ -n \"$NODE\" ] || {{ cp begun.txt local.txt; exit; }}\n{}",
        script("echo begun > begun.txt; mark $WHY; await never")
    );
    let run = site.world.detach(json!([{ "name": "a", "cmd": body }]), &["--no-gate"]);
    site.await_copy(&run, "a", "begun.txt");
    site.world.kill_daemon();
    kill_stand_in(&site, &run, "a");
    site.admin(&["delete", "pods", "--all", "--force", "--grace-period=0"]);
    site.world.brainctl(&["daemon", "start"]).exits(0);
    site.await_mark("recover");

    site.world.brainctl(&["cancel", &run]);
    assert_note(&site.world.wait(&run).exits(1).json(), "a was replaced, because its pod was deleted");
    site.world.brainctl(&["resume", &run, "--on", "local"]).exits(0);
    assert_eq!(site.world.read("local.txt"), "begun\n");
    site.assert_empty();
}

#[test]
#[ignore = "long form"]
fn a_check_that_waits_says_why_and_gets_its_secret_again() {
    let mut site = Site::new(&Cluster::shared(), World::small());
    site.world.set_env("KEY", "value");
    site.set("variables", json!(["KEY"]));
    let run = site
        .world
        .detach(json!([agent("a", "mark working; await full; touch a")]), &["--check", "test $KEY = value"]);
    site.await_mark("working");
    site.admin(&["create", "quota", "full", "--hard", "pods=0"]);
    site.mark("full");
    site.world.wait_for_report(&run, "a word on the quota", |report| {
        report["notes"].to_string().contains("exceeded quota")
    });
    site.admin(&["delete", "secrets", "--selector", "brain/purpose=check"]);
    site.admin(&["delete", "quota", "full"]);
    assert_eq!(site.world.wait(&run).exits(0).json()["verified"], true);
    site.assert_empty();
}
