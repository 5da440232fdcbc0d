//! A whole run, from the command to the landed commit: each scripted agent edits one file, and the
//! check is `true`. A first run includes starting the daemon.

use crate::figures::{header, median, row, time};
use brain_tests::{Output, World, process};
use serde_json::json;

pub fn measure(peer: Option<&str>, files: usize, fleets: &[usize], repeats: usize) {
    let titles = [
        "Agents",
        "First, s",
        "Repeat, s",
        "Daemon, MB",
        "Peer first, s",
        "Peer repeat, s",
        "First ratio",
        "Repeat ratio",
    ];
    header(&titles[..if peer.is_some() { 8 } else { 4 }]);
    for &agents in fleets {
        let names: Vec<String> = (0..agents).map(|number| format!("agent-{number}")).collect();
        let sample = |_| {
            let theirs = peer.into_iter().flat_map(|peer| sigbound(peer, &project(files, &names), &names));
            brain(&project(files, &names), &names).into_iter().chain(theirs).collect::<Vec<_>>()
        };
        let samples: Vec<Vec<f64>> = (0..repeats).map(sample).collect();
        let mut values: Vec<f64> =
            (0..samples[0].len()).map(|column| median(samples.iter().map(|sample| sample[column]))).collect();
        if let [first, repeat, _, peer_first, peer_repeat] = values[..] {
            values.extend([first / peer_first, repeat / peer_repeat]);
        }
        row(&agents.to_string(), values);
    }
}

pub fn project(files: usize, names: &[String]) -> World {
    let world = World::small();
    for number in 0..files {
        let lines: String = (0..40).map(|line| format!("value_{number}_{line} = {line}\n")).collect();
        world.write(format!("src/part-{}/file-{number}.txt", number / 50), lines);
    }
    names.iter().for_each(|name| world.write(format!("work/{name}.txt"), "start\n"));
    world.git(&["config", "gc.auto", "0"]);
    world.commit("The project");
    // As in a clone that has lain for a while: objects are packed, and git trusts the files' times.
    world.sh("git gc --quiet; sleep 1; git status; sync");
    world
}

/// The seconds of a first and a second run, both of which must have landed every edit.
fn twice(world: &World, agents: usize, run: impl Fn() -> Output) -> [f64; 2] {
    let seconds = [(); 2].map(|()| time(|| drop(run().exits(0))) / 1e3);
    assert_eq!(world.git(&["grep", "-h", "edited", "main", "--", "work"]).lines().count(), 2 * agents);
    seconds
}

fn brain(world: &World, names: &[String]) -> [f64; 3] {
    let agent = "echo edited >> work/$BRAIN_SESSION_NAME.txt";
    let mut arguments = vec!["run", "Edit", "--agent-cmd", agent, "--check", "true", "--agents"];
    arguments.extend(names.iter().map(String::as_str));
    let [first, repeat] = twice(world, names.len(), || world.brainctl(&arguments));
    [first, repeat, process::megabytes(world.daemon_pid().unwrap() as u32)]
}

fn sigbound(program: &str, world: &World, names: &[String]) -> [f64; 2] {
    let round = std::cell::Cell::new(0);
    twice(world, names.len(), || {
        // A task's id names its branch, so the second run needs new ones.
        let round = round.replace(round.get() + 1);
        let task = |name| json!({ "id": format!("{name}-{round}"), "prompt": name, "files": [format!("work/{name}.txt")] });
        let tasks = world.root.join("tasks.json");
        world.write(&tasks, json!(names.iter().map(task).collect::<Vec<_>>()).to_string());
        let mut command = world.command(program);
        command.args([
            "run",
            "-repo",
            ".",
            "-verify",
            "true",
            "-agent",
            "echo edited >> work/$SIGBOUND_TASK.txt",
            "-tasks",
        ]);
        Output::of(command.arg(tasks))
    })
}
