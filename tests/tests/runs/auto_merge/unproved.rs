//! Merges that look right and are not, and the places where no proof can be had.

use super::{APP, READS_APP, add, adder, adders, gates, imports, project};
use brain_tests::World;
use brain_tests::runs::{agent, assert_note};
use serde_json::{Value, json};

fn conflicted_files(report: &Value) -> Value {
    assert_eq!(gates(report), [(false, true)], "{report:#}");
    report["gates"][0]["errors"].as_array().unwrap().iter().map(|error| error["file"].clone()).collect()
}

#[test]
fn a_bad_candidate_is_not_taken_for_the_unreadable_failure_of_a_side() {
    let check = |alone: &str, merged: &str| {
        format!("if grep -q bee app.py; then grep -q ant app.py && {merged} || {alone}; false; fi")
    };
    for check in [check("echo needs more", "echo bad merge"), check(":", ":")] {
        let report = project().run(adders(&["ant", "bee"]), &["--check", &check, "--retries", "0"]).json();
        assert_eq!(conflicted_files(&report), json!(["app.py"]));
    }
    // Where the two cannot be told apart, a repair that does not help is followed by the conflict.
    let world = project();
    let agents = json!([
        adder("ant", ":", ":"),
        adder("bee", ":", "[ $WHY = repair ] || git checkout HEAD -- app.py")
    ]);
    world.run(agents, &["--check", &check("echo no", "echo no")]).exits(0);
    assert_eq!(world.starts(), ["ant task", "bee conflict", "bee repair", "bee task"]);
}

#[test]
fn a_bad_manifest_is_not_excused_by_failures_for_want_of_either_side() {
    let world = World::with_files(&[("requirements.txt", "base\n"), ("uses/base", "")]);
    let member = |name| agent(name, "echo $ME >> requirements.txt; touch uses/$ME");
    let check = "! ls uses | grep -vxf requirements.txt && test $(wc -l < requirements.txt) -lt 3";
    let flags = ["--check", check, "--retries", "0", "--no-install"];
    let report = world.run(["ant", "bee"].map(member).into(), &flags).json();
    assert_eq!(conflicted_files(&report), json!(["requirements.txt"]));
}

#[test]
fn what_is_merged_beside_an_agents_conflict_is_proved_too() {
    let needs_bees_test = "! grep -q bee app.py || grep -q for_bee test_app.py";
    for (rule, left, merged) in [
        ("! xargs < app.py | grep -q 'ant import bee'", json!(["size.py"]), Some("base bee ant")),
        (needs_bees_test, json!(["app.py", "size.py"]), None),
    ] {
        let world =
            World::with_files(&[("app.py", APP), ("test_app.py", "import app\n"), ("size.py", "A = 1\n")]);
        let script = "rm CHANGES.md; echo \"import for_$ME\" >> test_app.py; echo \"A = '$ME'\" > size.py";
        let agents: Value = ["ant", "bee"].map(|name| adder(name, script, ":")).into();
        let check = format!("{READS_APP} && grep -q app test_app.py && ({rule})");
        let report = world.run(agents, &["--check", &check, "--retries", "0"]).json();
        assert_eq!(conflicted_files(&report), left);
        let given = "git show $(git for-each-ref --format='%(refname)' | grep files$):app.py";
        let given = world.sh(&format!("{given} | grep -E '^(import|<<<)' | sed 's/import //' | xargs"));
        assert!(merged.map_or(given.contains("<<<<<<<"), |merged| given == merged), "{given}");
    }
}

#[test]
fn the_first_of_several_sides_has_its_own_tests_run_too() {
    let world = World::with_files(&[("app.py", APP), ("test_app.py", "import app\n")]);
    let script = "rm CHANGES.md; [ $ME = bee ] || echo \"import for_$ME\" >> test_app.py";
    let agents: Value = ["ant", "bee", "cat"].map(|name| adder(name, script, ":")).into();
    let check = format!(
        "{READS_APP} && grep -q app test_app.py && (! grep -q cat app.py || grep -q for_cat test_app.py)"
    );
    let report = world.run(agents, &["--check", &check, "--retries", "0"]).json();
    assert_eq!(conflicted_files(&report), json!(["app.py", "test_app.py"]));
}

#[test]
fn a_lock_command_and_a_set_up_end_with_the_time_for_trials() {
    let hangs_on_a_merge = "! test -e ant -a -e bee || sleep 600";
    for (settings, change) in [
        (format!("[generated]\n'deps.lock' = '{hangs_on_a_merge}'"), "echo $ME > deps.lock"),
        (format!("setup = '{hangs_on_a_merge}'"), ":"),
    ] {
        let world = project();
        world.write("brain.toml", format!("merge_seconds = 1\n{settings}\n"));
        world.write("deps.lock", "");
        world.commit("Set it up");
        let agents: Value =
            ["ant", "bee"].map(|name| adder(name, &format!("touch $ME; {change}"), ":")).into();
        world.run(agents, &["--check", READS_APP, "--retries", "0"]).exits(1).says("merge_seconds");
    }
}

#[test]
fn a_pin_that_the_user_added_meanwhile_does_not_drift() {
    let settings = "[generated]\n'gradle.lockfile' = 'grep -q mine gradle.lockfile || echo g:mine:9=c >> gradle.lockfile'";
    let world = World::with_files(&[("gradle.lockfile", "g:old:1=c\n"), ("brain.toml", settings)]);
    world
        .run(
            json!([agent("ant", "echo g:old:2=c > gradle.lockfile")]),
            &["--no-gate", "--no-land", "--retries", "0"],
        )
        .exits(0);
    world.sh("echo g:mine:1=c >> gradle.lockfile; git commit -qam mine");
    world.brainctl(&["land", "last"]).exits(3).says("would move the pin of g:mine");
}

#[test]
fn a_persons_commit_on_the_runs_branch_is_merged_like_any_other() {
    let world = project();
    world.write("brain.toml", "[generated]\n'deps.lock' = 'echo 0 a b c z made | xargs -n 1 > deps.lock'\n");
    world.write("deps.lock", "a\nb\nc\n");
    world.commit("Lock");
    let repair = format!("mark repairing; await committed; rm fault; echo z >> deps.lock; {}", add("late"));
    let run = world.detach(json!([adder("ant", "touch fault", &repair)]), &["--check", READS_APP]);
    world.await_mark("repairing");
    world.sh(&format!(
        "git checkout -q brain/{run}; {}; printf '0\\na\\nb\\nc\\n' > deps.lock; git commit -qam mine; git checkout -q -",
        add("user")
    ));
    world.mark("committed");
    let report = world.wait(&run).exits(0).json();
    assert_eq!(report["auto_merged"], json!(["CHANGES.md", "app.py", "deps.lock"]));
    assert_eq!(
        (imports(&world), world.sh("tail -1 deps.lock")),
        ("base late user ant".into(), "made".into())
    );
}

#[test]
fn a_failed_runs_branch_has_prose_settled_and_no_lock_file_merged_as_text() {
    let world = World::with_files(&[("CHANGES.md", "- first\n"), ("deps.lock", "a\nb\nc\n")]);
    let member =
        |name, more| agent(name, &format!("[ $WHY = task ]; echo \"- $ME\" >> CHANGES.md; {more}; false"));
    let agents = json!([
        member("ant", "echo z >> deps.lock"),
        member("bee", ":"),
        member("cat", "printf '0\\na\\nb\\nc\\n' > deps.lock"),
    ]);
    let report = world.run(agents, &["--no-gate", "--retries", "0"]).exits(1).json();
    assert_note(&report, "cat's work does not merge with the rest");
    let branch = report["branch"].as_str().unwrap();
    assert_eq!(
        world.sh(&format!("git show {branch}:CHANGES.md {branch}:deps.lock | xargs")),
        "- first - ant - bee a b c z"
    );
}
