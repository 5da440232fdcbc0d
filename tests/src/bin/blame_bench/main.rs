//! Measures routing: generates broken combinations of scripted agents' work, gives each to the
//! real `brainctl run` with the real compilers, and compares who is blamed with who is at fault.

mod cases;
mod languages;

use brain_tests::World;
use cases::{Breakage, Case};
use clap::Parser;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::process::ExitCode;

#[derive(Parser)]
struct Arguments {
    /// Every 24 in a row cover each breakage in each language.
    #[arg(long, default_value_t = 120)]
    cases: usize,
    /// The number of the first case.
    #[arg(long, default_value_t = 0)]
    from: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Throw the checks' output away, so that only their exit status is known.
    #[arg(long)]
    silent: bool,
}

#[derive(Default, Clone, Copy)]
struct Score {
    /// Somebody was blamed, and nobody but culprits.
    right: usize,
    /// Somebody was blamed who has no part in the failure.
    bystander: usize,
}

impl Score {
    fn add(&mut self, case: &Case, blamed: &BTreeSet<usize>) {
        self.right += usize::from(!blamed.is_empty() && blamed.is_subset(&case.culprits));
        self.bystander += usize::from(!blamed.is_subset(&(&case.culprits | &case.victims)));
    }
}

#[derive(Default)]
struct Row {
    cases: usize,
    experiment: Score,
    owner: Score,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let mut rows: BTreeMap<Option<Breakage>, Row> = BTreeMap::new();
    for number in arguments.from..arguments.from + arguments.cases {
        let case = Case::generate(arguments.seed, number);
        let errors = first_gate_errors(&case, arguments.silent);
        let agents = errors.iter().flat_map(|error| error["agents"].as_array().unwrap());
        let blamed: BTreeSet<usize> =
            agents.map(|name| name.as_str().unwrap()[1..].parse().unwrap()).collect();
        let owners =
            errors.iter().flat_map(|error| case.owners(error["file"].as_str().unwrap_or_default())).collect();
        eprintln!(
            "case {number}: {:?}, {:?}, {} agents: culprits {:?}, blamed {blamed:?}, owners {owners:?}",
            case.language,
            case.breakage,
            case.work.len(),
            case.culprits
        );
        for key in [Some(case.breakage), None] {
            let row = rows.entry(key).or_default();
            row.cases += 1;
            row.experiment.add(&case, &blamed);
            row.owner.add(&case, &owners);
        }
    }
    println!(
        "| Breakage | Cases | Experiment: right | to a bystander | File owner: right | to a bystander |"
    );
    println!("|---|---|---|---|---|---|");
    for (breakage, Row { cases, experiment, owner }) in rows.iter().skip(1).chain(rows.first_key_value()) {
        let name = breakage.map_or("All", Breakage::title);
        println!(
            "| {name} | {cases} | {} | {} | {} | {} |",
            experiment.right, experiment.bystander, owner.right, owner.bystander
        );
    }
    let meets_target =
        |all: &Row| all.experiment.right * 100 >= all.cases * 98 && all.experiment.bystander == 0;
    ExitCode::from(u8::from(!rows.get(&None).is_some_and(meets_target)))
}

fn first_gate_errors(case: &Case, is_silent: bool) -> Vec<Value> {
    let base: Vec<(&str, &str)> =
        case.base.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
    let mut world = World::with_files(&base).with_real_tools();
    // Go would otherwise compile its standard library for every case.
    world.set_env("GOCACHE", std::env::current_exe().unwrap().with_file_name("go-cache"));
    for (agent, files) in case.work.iter().enumerate() {
        files
            .iter()
            .for_each(|(path, text)| world.write(world.root.join(format!("work/a{agent}/{path}")), text));
    }
    let agent = |agent| json!({ "name": format!("a{agent}"), "cmd": r#"cp -R "$WORLD/work/$BRAIN_SESSION_NAME/." ."# });
    let agents: Vec<Value> = (0..case.work.len()).map(agent).collect();
    let pipeline = world.root.join("pipeline.json");
    world.write(&pipeline, json!({ "task": "Scripted work", "phases": [{ "agents": agents }] }).to_string());
    let mut arguments = vec!["run", "--config", pipeline.to_str().unwrap(), "--retries", "0", "--json"];
    let needs_tests = case.breakage == Breakage::Behaviour;
    let silent_check = format!("{} >/dev/null 2>&1", case.language.command(needs_tests));
    if is_silent {
        arguments.extend(["--check", &silent_check]);
    } else if !needs_tests {
        arguments.push("--no-tests");
    }
    let report = world.brainctl(&arguments).exits(1).json();
    report["gates"][0]["errors"].as_array().unwrap_or_else(|| panic!("no gate ran: {report}")).clone()
}
