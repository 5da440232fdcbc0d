//! A sample of the benchmark's breakages: each kind, and each language.

use brain_tests::Output;
use std::process::Command;

fn bench(arguments: &[&str]) -> Output {
    Output::of(Command::new(env!("CARGO_BIN_EXE_blame_bench")).args(arguments)).exits(0)
}

#[test]
fn every_kind_of_breakage_goes_to_its_culprit() {
    bench(&["--cases", "12"]).says("| All | 12 | 12 | 0 |");
}

#[test]
fn a_check_that_prints_nothing_is_routed_too() {
    bench(&["--silent", "--from", "2", "--cases", "3"]).says("| All | 3 | 3 | 0 |");
}
