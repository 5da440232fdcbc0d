//! A backlog of independent tasks. Each scripted agent writes one file, and the check takes 2 s. It
//! prints nothing, so only experiments can find a bad task.

use crate::figures::{header, row, time};
use brain_tests::World;
use std::sync::Mutex;

const CHECK: &str = "echo >> $WORLD/checks; sleep 2; ! grep -qr BAD work";
const AGENT: &str = r#"task=$(sed -n 's/^Make //p' | head -1)
case $BRAIN_REASON$task in task*bad) echo BAD;; *) echo fine;; esac > work/$task"#;
const FLAGS: [&str; 6] = ["--agents", "a", "--agent-cmd", AGENT, "--check", CHECK];

pub fn measure(tasks: usize, at_once: usize, bad_counts: &[usize], queue_only: bool) {
    let titles =
        ["Bad tasks", "Check runs", "Seconds", "One at a time: check runs", "One at a time: seconds"];
    header(&titles[..if queue_only { 3 } else { 5 }]);
    for &bad in bad_counts {
        // Spread evenly, so that each spoils a batch of its own.
        let is_bad = |number: usize| (0..bad).any(|nth| (2 * nth + 1) * tasks / (2 * bad) == number);
        let name = |number| format!("Make t{number}{}", if is_bad(number) { "-bad" } else { "" });
        let backlog: Vec<String> = (0..tasks).map(name).collect();
        let mut values = landing(tasks, |world| queued(world, &backlog, at_once)).to_vec();
        if !queue_only {
            values.extend(landing(tasks, |world| as_runs(world, &backlog, at_once)));
        }
        row(&bad.to_string(), values);
    }
}

/// The check runs and the seconds that `land` takes, which must land every task.
fn landing(tasks: usize, land: impl Fn(&World)) -> [f64; 2] {
    let world = World::with_files(&[("work/start", "fine\n")]);
    let seconds = time(|| land(&world)) / 1e3;
    assert_eq!(world.git(&["grep", "-l", "fine", "main"]).lines().count(), tasks + 1);
    [world.read(world.root.join("checks")).lines().count() as f64, seconds]
}

fn queued(world: &World, backlog: &[String], at_once: usize) {
    let file = world.root.join("backlog.md");
    world.write(&file, backlog.iter().map(|task| format!("- [ ] {task}\n")).collect::<String>());
    let add = ["queue", "add", "--file", file.to_str().unwrap(), "--max-in-progress", &at_once.to_string()];
    world.brainctl(&[&add[..], &FLAGS].concat()).exits(0);
    world.brainctl(&["queue", "wait"]).exits(0);
}

fn as_runs(world: &World, backlog: &[String], at_once: usize) {
    let left = Mutex::new(backlog.iter());
    let next = || left.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..at_once {
            scope.spawn(|| {
                while let Some(task) = next() {
                    world.brainctl(&[&["run", task, "--squash"][..], &FLAGS].concat()).exits(0);
                }
            });
        }
    });
}
