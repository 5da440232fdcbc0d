//! Runs on the test cluster, whose nodes share this machine's processors with the daemon.

use crate::figures::{header, median, row, time};
use crate::runs::project;
use brain_tests::cluster::Cluster;
use brain_tests::pods::Site;
use brain_tests::{process, wait_until};
use serde_json::Value;
use std::fs;
use std::time::Duration;

const EDIT: &str = "echo edited >> work/$BRAIN_SESSION_NAME.txt";
/// How long the pods are watched while their agents only wait.
const WATCHED: Duration = Duration::from_secs(20);

pub fn measure(files: usize, repeats: usize, pods: usize) {
    let (cluster, one) = (Cluster::start(), ["one".to_owned()]);
    header(&["One agent", "First run, s", "Agent alone, s", "Overhead, s", "With a check, s"]);
    let mut local = None;
    for (label, on, has_programs) in [
        ("This machine", "local", true),
        ("Pods, with Brain in the image and a cache volume", "kubernetes", true),
        ("Pods, with neither", "kubernetes", false),
    ] {
        let site = if has_programs { Site::new } else { Site::bare }(&cluster, project(files, &one));
        let seconds = |gate: &[&str]| {
            let start = ["run", "Edit", "--agents", "one", "--agent-cmd", EDIT, "--on", on];
            time(|| drop(site.world.brainctl(&[&start, gate].concat()).exits(0))) / 1e3
        };
        let first = seconds(&["--no-gate"]);
        let [alone, checked] = [&["--no-gate"][..], &["--check", "true"]]
            .map(|gate| median((0..repeats).map(|_| seconds(gate))));
        assert_eq!(site.world.read("work/one.txt").matches("edited").count(), 1 + 2 * repeats);
        row(label, [first, alone, alone - *local.get_or_insert(alone), checked]);
    }
    let names: Vec<String> = (0..pods).map(|number| format!("agent-{number}")).collect();
    many(&Site::new(&cluster, project(files, &names)), &names);
}

fn many(site: &Site, names: &[String]) {
    let world = &site.world;
    let agent = format!(
        "{EDIT}; touch /brain/cache/up-$BRAIN_SESSION_NAME; until [ -e /brain/cache/go ]; do sleep 2; done"
    );
    let mut arguments =
        vec!["run", "Edit", "--agent-cmd", &agent, "--no-gate", "--detach", "--json", "--agents"];
    arguments.extend(names.iter().map(String::as_str));
    let run = world.brainctl(&arguments).exits(0).json()["id"].as_str().unwrap().to_owned();
    let requests = || site.namespace.api_requests().len() as f64;
    let before = requests();
    let start = time(|| names.iter().for_each(|name| drop(site.await_mark(&format!("up-{name}")))));

    let stand_in = |name: &String| {
        let started = world.read(world.paths.run(&run).join("agents").join(name).join("1/started"));
        serde_json::from_str::<Value>(&started).unwrap()["keeper"]["pid"].as_u64().unwrap() as u32
    };
    let stand_ins: Vec<u32> = names.iter().map(stand_in).collect();
    let kubectl = |pid: &u32| {
        fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap().trim().parse().unwrap()
    };
    let groups = [
        vec![world.daemon_pid().unwrap() as u32],
        stand_ins.clone(),
        stand_ins.iter().map(kubectl).collect(),
    ];
    let busy =
        || groups.each_ref().map(|pids| pids.iter().copied().map(process::cpu_milliseconds).sum::<f64>());
    let (started, busy_before) = (requests(), busy());
    std::thread::sleep(WATCHED);
    let (waited, busy_after) = (requests(), busy());

    println!();
    header(&[&format!("{} pods", names.len()), "Memory, MB", "Processor while agents work, % of one core"]);
    for (index, label) in ["The daemon", "All stand-ins", "All `kubectl exec`"].into_iter().enumerate() {
        let share = (busy_after[index] - busy_before[index]) / WATCHED.as_millis() as f64 * 100.0;
        row(label, [groups[index].iter().copied().map(shared_megabytes).sum(), share]);
    }
    site.mark("go");
    let end = time(|| drop(world.wait(&run).exits(0)));
    assert_eq!(world.git(&["grep", "-h", "edited", "main", "--", "work"]).lines().count(), names.len());
    wait_until("an empty namespace", || site.namespace.contents().is_empty());

    println!();
    header(&[&format!("{} pods", names.len()), "Seconds", "API calls", "For each pod"]);
    for (label, milliseconds, calls) in [
        ("Until all agents work", start, started - before),
        ("While they work", WATCHED.as_millis() as f64, waited - started),
        ("From their end to the landing", end, requests() - waited),
    ] {
        row(label, [milliseconds / 1e3, calls, calls / names.len() as f64]);
    }
}

/// Proportional memory, in which the code that many processes share counts once.
fn shared_megabytes(pid: u32) -> f64 {
    let rollup = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).unwrap();
    let kilobytes = rollup
        .lines()
        .find_map(|line| line.strip_prefix("Pss:")?.trim().strip_suffix(" kB")?.parse::<f64>().ok());
    kilobytes.unwrap() / 1024.0
}
