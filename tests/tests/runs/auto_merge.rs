//! Conflicts that Brain settles by itself. `cargo test` has no interpreter but the shell, so the code
//! is a Python file whose lines a script reads; `real_merges` runs real ones.

mod unproved;

use brain_tests::World;
use brain_tests::runs::{agent, assert_note};
use serde_json::{Value, json};

const APP: &str = "import base\n\n\ndef limit():\n    return 10\n";
/// Reads the file as a compiler would, and fails on a file called `fault`.
const READS_APP: &str = "! ls | grep -x fault && grep -q 'def limit' app.py";

fn project() -> World {
    World::with_files(&[("app.py", APP), ("CHANGES.md", "- first\n")])
}

/// Adds an import and a line of the changelog in the name of `who`.
fn add(who: &str) -> String {
    format!(
        "sed -i.bak \"s/^import base/&\\nimport {who}/\" app.py; rm app.py.bak; echo \"- {who}\" >> CHANGES.md"
    )
}

fn adder(name: &str, more: &str, later: &str) -> Value {
    agent(name, &format!("if [ $WHY = task ]; then {}; {more}; else {later}; fi", add(name)))
}

fn adders(names: &[&str]) -> Value {
    names.iter().map(|name| adder(name, ":", ":")).collect()
}

fn imports(world: &World) -> String {
    world.sh("sed -n 's/^import //p' app.py | xargs")
}

fn gates(report: &Value) -> Vec<(bool, bool)> {
    report["gates"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| (it["passed"] == true, it["conflict"] == true))
        .collect()
}

#[test]
fn many_additions_are_settled_by_one_trial_even_if_the_check_needs_them_all() {
    let world = project();
    let check = "echo >> $WORLD/checked; test $(grep -c ^import app.py) = 4";
    let report =
        world.run(adders(&["ant", "bee", "cat"]), &["--check", check, "--retries", "0"]).exits(0).json();
    assert_eq!((imports(&world).as_str(), gates(&report)), ("base ant bee cat", vec![(true, false)]));
    assert_eq!(json!([report["verified"], report["auto_merged"]]), json!([true, ["CHANGES.md", "app.py"]]));
    assert_eq!(world.read(world.root.join("checked")).len(), 2, "the trial, and the broken file");
    world.brainctl(&["show", "last"]).says("settled without an agent: CHANGES.md, app.py");
    world.brainctl(&["diff", "last", "--auto-merged"]).exits(0).says("-<<<<<<< ours\n import ant\n-|||||||");
    assert!(world.worktrees().is_empty());
}

#[test]
fn a_candidate_that_fails_leaves_no_trace_and_the_next_one_lands() {
    let world = project();
    let check = format!("{READS_APP} && ! xargs < app.py | grep -q 'ant import bee'");
    let report = world.run(adders(&["ant", "bee"]), &["--check", &check, "--retries", "0"]).exits(0).json();
    assert_eq!((imports(&world).as_str(), gates(&report)), ("base bee ant", vec![(true, false)]));
}

#[test]
fn code_goes_to_an_agent_unless_a_check_proves_it_and_prose_is_settled_all_the_same() {
    let one_import_only = "test $(grep -c ^import app.py) -lt 3";
    for (flags, why, settled) in [
        (&["--no-gate"][..], "no check exercises app.py", json!(["CHANGES.md"])),
        (&["--check", "test -f app.py"], "no check exercises app.py", json!(["CHANGES.md"])),
        (&["--check", one_import_only], "no merge that Brain tried passes", json!(["CHANGES.md"])),
        (&["--check", READS_APP, "--no-auto-merge"], "merged later", json!([])),
    ] {
        let report =
            project().run(adders(&["ant", "bee"]), &[flags, &["--retries", "0"]].concat()).exits(1).json();
        assert_eq!((gates(&report), &report["auto_merged"]), (vec![(false, true)], &settled), "{flags:?}");
        assert!(report["gates"][0]["errors"][0]["why"].as_str().unwrap().contains(why), "{report:#}");
    }
}

#[test]
fn a_trial_ends_with_its_time_and_survives_a_killed_daemon() {
    let world = project();
    let check = format!("{READS_APP} && touch $WORLD/trying && until [ -e $WORLD/go ]; do sleep 0.05; done");
    world.write("brain.toml", "merge_seconds = 0.3");
    world.run(adders(&["ant", "bee"]), &["--check", &check, "--retries", "0"]).exits(1).says("merge_seconds");

    world.sh("rm -f brain.toml $WORLD/trying");
    let run = world.detach(adders(&["ant", "bee"]), &["--check", &check]);
    world.await_mark("trying");
    world.brainctl(&["cancel", &run]).says("Cancelled");
    world.sh("rm $WORLD/trying");
    world.brainctl(&["resume", &run, "--detach"]).exits(0);
    world.await_mark("trying");
    world.kill_daemon();
    world.mark("go");
    assert_eq!(gates(&world.wait(&run).exits(0).json()), [(true, false)]);
    assert!(imports(&world) == "base ant bee" && world.starts().iter().all(|start| start.ends_with("task")));
}

#[test]
fn an_agents_own_bug_is_repaired_and_its_conflict_is_still_settled() {
    for culprit in ["ant", "bee", "cat"] {
        let world = project();
        let fault = format!("[ $ME != {culprit} ] || touch fault");
        let bystander =
            agent("cat", &format!("if [ $WHY = task ]; then touch cat; {fault}; else rm fault; fi"));
        let agents = json!([adder("ant", &fault, "rm fault"), adder("bee", &fault, "rm fault"), bystander]);
        let report = world.run(agents, &["--check", READS_APP, "--retries", "1"]).exits(0).json();
        let later: Vec<String> =
            world.starts().into_iter().filter(|start| !start.ends_with("task")).collect();
        assert_eq!(later, [format!("{culprit} repair")]);
        assert_eq!(
            (imports(&world).as_str(), gates(&report)),
            ("base ant bee", vec![(false, false), (true, false)])
        );
    }
}

#[test]
fn blame_sees_through_a_settled_changelog() {
    let world = project();
    let member = |name: &str| {
        agent(name, "if [ $WHY = task ]; then echo \"- $ME\" >> CHANGES.md; touch $ME; else rm $ME; fi")
    };
    let agents: Value = ["ant", "bee", "cat"].map(member).into();
    let report = world.run(agents, &["--check", "! test -e ant -a -e cat"]).exits(0).json();
    assert_eq!(report["gates"][0]["errors"][0]["cause"], json!(["ant", "cat"]));
    assert_eq!(gates(&report), [(false, false), (true, false)]);
}

#[test]
fn each_sides_tests_must_pass_as_that_side_wrote_them() {
    let world = World::with_files(&[("app.py", APP), ("test_app.py", "import app\n")]);
    let member = |name: &str| {
        agent(name, &format!("{}; rm CHANGES.md; echo \"import for_$ME\" >> test_app.py", add(name)))
    };
    // With both imports, ant's test passes only thanks to what bee added to the test file.
    let check = format!(
        "{READS_APP} && grep -q app test_app.py && (! grep -q bee app.py || grep -q for_bee test_app.py)"
    );
    let report =
        world.run(["ant", "bee"].map(member).into(), &["--check", &check, "--retries", "0"]).exits(1).json();
    assert_eq!(gates(&report), [(false, true)]);
}

#[test]
fn agents_get_only_what_remains_with_the_base_and_different_files_at_once() {
    let world =
        World::with_files(&[("app.py", APP), ("other.py", "SIZE = 1\n"), ("CHANGES.md", "- first\n")]);
    let limit = |value: u32| format!("sed -i.bak s/10/{value}/ app.py; rm app.py.bak");
    let resolve = |file: &str, peer: &str| {
        format!(
            "git status --short | grep ^UU > $WORLD/unmerged-$ME; mark $ME; await {peer}
            sed -i.bak '/^<<<<<<< HEAD/,/^=======/d; /^>>>>>>>/d' {file}; rm {file}.bak"
        )
    };
    let cat = format!(
        "if [ $WHY = task ]; then echo 'SIZE = 3' > other.py; echo '- cat' >> CHANGES.md; else {}; fi",
        resolve("other.py", "bee")
    );
    let agents = json!([
        adder("ant", &format!("{}; echo 'SIZE = 2' > other.py", limit(20)), "false"),
        adder("bee", &limit(30), &resolve("app.py", "cat")),
        agent("cat", &cat),
    ]);
    let report = world.run(agents, &["--check", READS_APP, "--retries", "1"]).exits(0).json();
    assert_eq!(gates(&report), [(false, true), (true, false)]);
    assert_eq!(world.sh("cat $WORLD/unmerged-* | xargs"), "UU app.py UU other.py");
    assert_eq!((imports(&world), world.sh("grep -c . CHANGES.md")), ("base ant bee".into(), "4".into()));
    let prompt = world.prompt("bee", "conflict");
    assert!(
        prompt.contains("    return 20\n||||||| base\n    return 10\n=======\n    return 30\n"),
        "{prompt}"
    );
    assert_eq!(prompt.matches("\n<<<<<<< HEAD").count(), 1, "{prompt}");
}

#[test]
fn a_moved_branch_an_undo_and_a_tournament_are_settled_too() {
    let world = project();
    world.run(adders(&["ant"]), &["--check", READS_APP, "--no-land"]).exits(0);
    world.sh(&format!("{}; git commit -qam mine", add("user")));
    let report = world.brainctl(&["land", "last", "--json"]).exits(0).json();
    assert_eq!(json!([report["verified"], report["auto_merged"]]), json!([true, ["CHANGES.md", "app.py"]]));
    assert_eq!(world.sh("sed -n 's/^import //p' app.py | sort | xargs"), "ant base user");

    world.sh("echo '- later' >> CHANGES.md; git commit -qam later");
    assert_note(&world.brainctl(&["undo", "last", "--json"]).exits(0).json(), "The undo settled");
    assert_eq!(
        (imports(&world), world.sh("xargs < CHANGES.md")),
        ("base user".into(), "- first - user - later".into())
    );
    assert!(world.worktrees().is_empty());

    let entrant = "echo '- entry' >> CHANGES.md; cd $WORLD/project; echo '- meanwhile' >> CHANGES.md; git commit -qam it";
    let terms = [
        "--agents",
        "1",
        "--eval",
        "echo lines=$(wc -l < CHANGES.md)",
        "--metric",
        "lines",
        "--direction",
        "higher",
    ];
    let run = [&["hub", "run", "--task", "Add", "--yes", "--agent-cmd", entrant], &terms[..]].concat();
    world.brainctl(&run).exits(0).says("settled conflicts with what changed meanwhile in CHANGES.md");
    assert_eq!(world.sh("tail -2 CHANGES.md | sort | xargs"), "- entry - meanwhile");
}

#[test]
fn sync_settles_and_an_early_warning_names_only_what_will_not_settle() {
    let world = project();
    let listen = "until grep -qs warning $WORLD/mail; do brainctl pulse working --json >> $WORLD/mail; sleep 0.1; done";
    let agents = json!([
        adder(
            "ant",
            "echo a > rival.txt; mark drafted; await warned; rm rival.txt; mark removed; await synced",
            ":"
        ),
        adder(
            "bee",
            &format!(
                "await drafted; echo b > rival.txt; {listen}; mark warned; await removed; brainctl sync ant --json > $WORLD/reply; mark synced"
            ),
            ":"
        ),
    ]);
    let report = world.run(agents, &["--check", READS_APP, "--retries", "0"]).exits(0).json();
    assert!(world.read(world.root.join("mail")).contains("`bee` to rival.txt will conflict"));
    assert!(world.read(world.root.join("reply")).contains(r#""auto_merged":["CHANGES.md","app.py"]"#));
    assert_eq!(report["auto_merged"], json!(["CHANGES.md", "app.py"]));
}

#[test]
fn lock_files_and_generated_files_are_made_anew_even_where_git_finds_no_conflict() {
    let world =
        World::with_files(&[("deps/m", ""), ("deps/n", ""), ("deps.lock", "m\nn\n"), ("index", "m n\n")]);
    world.script("lock", "ls deps > deps.lock; echo $PWD >> $WORLD/locked; touch stray");
    world.write("brain.toml", "[generated]\n'*.lock' = 'lock'\n'./index' = 'ls deps | xargs > index'\n");
    world.commit("Name the generators");
    let member = |name: &str| agent(name, "touch deps/$ME; ls deps > deps.lock; ls deps | xargs > index");
    let report = world.run(["a", "z"].map(member).into(), &["--retries", "0"]).exits(0).json();
    assert_eq!(report["auto_merged"], json!(["deps.lock", "index"]));
    assert_eq!(
        world.sh("cat deps.lock index $WORLD/locked | wc -l; cat index; ls | xargs"),
        "6\na m n z\nbrain.toml deps deps.lock index"
    );

    world.script("lock", "false");
    let report =
        world.run(["0", "zz"].map(member).into(), &["--retries", "0"]).exits(1).says("`lock` exited").json();
    assert_eq!(report["gates"][0]["errors"][0]["file"], "deps.lock");
}

#[test]
fn the_users_merge_driver_decides_first_and_an_agents_attributes_choose_none() {
    let world = project();
    world.sh("echo 'app.py merge=own' > .gitattributes; git config merge.own.driver 'cat %B >> %A'; git config merge.no.driver false");
    world.commit("Use a driver");
    let agents = || json!([adder("ant", "echo '* merge=no' > .gitattributes", ":"), adder("bee", ":", ":")]);
    let report = world.run(agents(), &["--no-land", "--retries", "0"]).exits(0).json();
    assert_eq!(report["auto_merged"], json!(["CHANGES.md"]));
    assert_eq!(
        world
            .git(&["show", &format!("{}:app.py", report["branch"].as_str().unwrap())])
            .matches("def")
            .count(),
        2
    );

    for refusal in ["merge=no", "-merge"] {
        world.write(".git/info/attributes", format!("CHANGES.md {refusal}\n"));
        world.run(agents(), &["--retries", "0"]).exits(1).says("conflicts with the others' in CHANGES.md");
    }
}
