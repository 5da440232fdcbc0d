use brain_tests::World;
use brain_tests::runs::{agent, assert_note};
use serde_json::json;

/// A check that reports each line holding BAD as a compiler would.
const LINT: &str =
    "! grep -rn BAD --include='*.c' . | sed 's|^\\./||; s|: *BAD.*|: error: bad line|' | grep .";

#[test]
fn an_error_goes_to_its_exited_author_on_the_combined_tree_and_to_no_bystander() {
    let world = World::small();
    let author = "if [ $WHY = task ]; then brainctl claim a.c; echo BAD > a.c; brainctl release a.c; else test -f b.c; echo good > a.c; fi";
    let report = world
        .run(
            json!([agent("a", author), agent("b", "echo fine > b.c"), agent("c", "echo fine > c.c")]),
            &["--check", LINT],
        )
        .exits(0)
        .json();
    let error = &report["gates"][0]["errors"][0];
    assert_eq!(
        json!([error["file"], error["line"], error["agents"], report["verified"]]),
        json!(["a.c", 1, ["a"], true])
    );
    assert_eq!(world.starts(), ["a repair", "a task", "b task", "c task"]);
    let prompt = world.prompt("a", "repair");
    let log = prompt.lines().find_map(|line| line.strip_prefix("Full log: ")).unwrap();
    assert!(prompt.contains("a.c:1") && world.read(log).contains("bad line"), "{prompt}");
}

#[test]
fn in_an_interaction_the_changer_repairs_and_is_shown_the_others_diff() {
    let world = World::with_files(&[("lib.sh", "greet() { echo hi; }\n")]);
    let changer = "if [ $WHY = task ]; then echo 'hello() { echo hi; }' > lib.sh; else sed -i.bak s/greet/hello/ use.sh; rm use.sh.bak; fi";
    let agents = json!([
        agent("caller", "echo '. ./lib.sh; greet' > use.sh"),
        agent("bystander", "touch x"),
        agent("changer", changer)
    ]);
    let report =
        world.run(agents, &["--check", "test ! -e use.sh || sh use.sh >/dev/null 2>&1"]).exits(0).json();
    assert_eq!(report["gates"][0]["errors"][0]["cause"], json!(["caller", "changer"]));
    assert_eq!(world.starts(), ["bystander task", "caller task", "changer repair", "changer task"]);
    let prompt = world.prompt("changer", "repair");
    assert!(prompt.contains("`caller`") && prompt.contains("+. ./lib.sh; greet"), "{prompt}");
}

#[test]
fn a_repair_shows_the_peers_code_beside_its_test_and_the_next_says_what_was_tried() {
    let world = World::with_files(&[("rate", "1\n")]);
    let peer = "echo 'total() { echo $((2 * $(cat rate))); }' > total.sh; echo '. ./total.sh; [ $(total) = 2 ]' > test_total.sh";
    let changer = "if [ $WHY = task ]; then echo 5 > rate; elif prompt | grep -q 'repair 2'; then echo 1 > rate; touch done; \
                   else echo 4 > rate; echo I lowered it; fi";
    let check =
        "test ! -e test_total.sh || sh test_total.sh || { echo test_total.sh:1: error: wrong; false; }";
    world.run(json!([agent("peer", peer), agent("changer", changer)]), &["--check", check]).exits(0);
    let prompt = world.prompt("changer", "repair");
    let rerun = format!("Rerun it from the top of your folder: `{check}`");
    for part in
        [&rerun, "[still fails] test_total.sh:1", "> I lowered it", "-5\n+4", "+total() {", "+. ./total.sh"]
    {
        assert!(prompt.contains(part), "no {part:?} in {prompt}");
    }
}

#[test]
fn work_that_needs_a_peers_is_not_blamed_and_one_culprit_costs_few_checks() {
    let world = World::small();
    let mut agents = vec![agent("needy", "touch needs-base"), agent("base", "touch base")];
    agents.extend((0..13).map(|number| agent(&format!("idle-{number}"), "touch $ME")));
    agents.push(agent("culprit", "if [ $WHY = task ]; then touch fault; else rm fault; fi"));
    let check = "echo >> $WORLD/checks; test ! -e fault && { test ! -e needs-base || test -e base; }";
    world.run(json!(agents), &["--check", check]).exits(0);
    assert_eq!(
        world.starts().into_iter().filter(|start| !start.ends_with("task")).collect::<Vec<_>>(),
        ["culprit repair"]
    );
    assert!(world.read(world.root.join("checks")).len() <= 24);
}

#[test]
fn with_no_time_for_experiments_ownership_decides_and_the_report_says_so() {
    let world = World::with_files(&[("brain.toml", "blame_seconds = 0\n")]);
    let report = world
        .run(
            json!([agent("a", "echo fine > a.c"), agent("b", "echo BAD > b.c")]),
            &["--check", LINT, "--retries", "0"],
        )
        .exits(1)
        .json();
    assert_eq!(report["gates"][0]["errors"][0]["agents"], json!(["b"]));
    assert_note(&report, "Blame ran out of time");
}

#[test]
fn a_named_check_must_pass_outright_and_its_ownerless_error_reaches_someone() {
    let world = World::with_files(&[("old.c", "BAD\n")]);
    let body = "if [ $WHY = task ]; then touch $ME; else echo good > old.c; fi";
    let report = world.run(json!([agent("a", body), agent("b", body)]), &["--check", LINT]).exits(0).json();
    assert_eq!(report["gates"][0]["errors"][0]["agents"].as_array().unwrap().len(), 1);
    assert_eq!(world.starts().len(), 3);
}

#[test]
fn repairs_end_at_the_cap_or_when_two_bring_no_progress() {
    let world = World::small();
    let report = world
        .run(json!([agent("a", "echo BAD > a.c")]), &["--check", LINT, "--retries", "9"])
        .exits(1)
        .says("no progress")
        .json();
    assert_eq!(
        json!([report["status"], report["verified"], report["landed"], report["agents"][0]["starts"]]),
        json!(["failed", false, false, 3])
    );
    assert_eq!(world.git(&["show", &format!("{}:a.c", report["branch"].as_str().unwrap())]), "BAD");
    assert!(!world.project.join("a.c").exists());

    let moves_the_error = "rm -f *.c; echo BAD > $(wc -l < $WORLD/starts | tr -d ' ').c";
    assert_eq!(
        world.run(json!([agent("b", moves_the_error)]), &["--check", LINT]).exits(1).json()["agents"][0]["starts"],
        4
    );
}

#[test]
fn a_flaky_check_is_reported_and_starts_nobody() {
    let world = World::small();
    let report = world
        .run(
            json!([agent("a", "touch a")]),
            &["--check", "test -e $WORLD/ran || { touch $WORLD/ran; false; }"],
        )
        .exits(0)
        .json();
    assert_eq!(
        json!([
            report["gates"][0]["checks"][0]["outcome"],
            report["verified"],
            report["agents"][0]["starts"]
        ]),
        json!(["flaky", false, 1])
    );
}

#[test]
fn a_check_that_hangs_or_cannot_be_read_is_no_pass() {
    let world = World::small();
    let hangs = "sleep 300 & echo $! > $WORLD/sleeper; wait";
    world
        .run(json!([agent("a", "touch a")]), &["--check", hangs, "--check-timeout", "2", "--retries", "0"])
        .exits(1)
        .says("timed out");
    assert!(!world.is_alive("sleeper"));
    world
        .run(json!([agent("a", "touch a")]), &["--check", "echo gibberish; exit 3", "--retries", "0"])
        .exits(1)
        .says("gibberish");
}

#[test]
fn nothing_to_check_passes_unverified_but_no_change_fails() {
    let world = World::small();
    let report = world.run(json!([agent("a", "touch a")]), &[]).exits(0).json();
    assert_eq!(json!([report["verified"], report["landed"], report["gates"]]), json!([false, true, []]));
    assert_note(&report, "nothing to check");
    world.write("brain.toml", "checks = ['false']\n");
    assert_eq!(world.run(json!([agent("a", "touch b")]), &["--no-gate"]).exits(0).json()["verified"], false);
    world
        .run(json!([agent("a", "echo All done!")]), &["--check", "true"])
        .exits(1)
        .says("no agent changed anything");
}

#[test]
fn the_gates_configuration_comes_from_the_base() {
    let world = World::with_files(&[("brain.toml", "check = 'test ! -e bad, -a ! -e bad'\n")]);
    let report = world
        .run(json!([agent("a", "touch bad; echo \"checks = ['true']\" > brain.toml")]), &["--retries", "0"])
        .exits(1)
        .json();
    assert_note(&report, "brain.toml");
}

#[test]
fn a_new_project_is_detected_and_old_errors_blame_nobody_but_leave_it_unverified() {
    let manifest =
        |name: &str| format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n");
    let world = World::with_files(&[
        ("old/Cargo.toml", &manifest("old")),
        ("old/src/lib.rs", "pub fn f() -> u8 { \"\" }\n"),
    ]);
    let body = format!(
        "if [ $WHY = task ]; then mkdir -p new/src; printf '%s' '{}' > new/Cargo.toml; echo 'pub fn g() {{ h() }}' > new/src/lib.rs; else echo 'pub fn g() {{}}' > new/src/lib.rs; fi",
        manifest("new")
    );
    let report = world.run(json!([agent("a", &body)]), &["--no-tests"]).exits(0).json();
    assert_eq!(
        report["gates"][0]["errors"]
            .as_array()
            .unwrap()
            .iter()
            .map(|error| &error["file"])
            .collect::<Vec<_>>(),
        ["new/src/lib.rs"]
    );
    assert_eq!(json!([report["verified"], report["landed"]]), json!([false, true]));
    assert_note(&report, "before the run too");
    assert_eq!(world.git(&["ls-files", "new"]), "new/Cargo.toml\nnew/src/lib.rs");
}

#[test]
fn a_declared_contract_fails_the_gate_unless_a_compiler_has_passed_the_tree() {
    let provider = agent(
        "api",
        "touch api.txt; brainctl contract_set provides api.txt get '(a: string, b: string) => User'",
    );
    let user = agent(
        "web",
        "touch web.txt; if [ $WHY = task ]; then s='(a: string)'; else s='(a: string, b: string)'; fi; brainctl contract_set expects api.txt get \"$s => User\"",
    );
    let report = World::small().run(json!([provider, user]), &["--check", "true"]).exits(0).json();
    assert_eq!(
        json!([report["gates"][0]["errors"][0]["check"], report["gates"][0]["errors"][0]["agents"]]),
        json!(["contracts", ["web"]])
    );

    let world = World::with_files(&[
        ("Cargo.toml", "[package]\nname = \"p\"\nversion = \"0.1.0\"\n"),
        ("src/lib.rs", ""),
    ]);
    let report = world.run(json!([provider, user]), &["--no-tests"]).exits(0).json();
    assert_note(&report, "stale declaration");
    assert_eq!((world.starts().len(), &report["verified"]), (2, &json!(true)));
}
