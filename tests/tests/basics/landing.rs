use brain_tests::runs::{agent, assert_note};
use brain_tests::{Output, World};
use serde_json::json;

/// Starts a run whose agent edits line 1 and adds a file, lets `meanwhile` happen, and waits.
fn run_during(world: &World, meanwhile: &str, flags: &[&str]) -> Output {
    let run = world.detach(json!([agent("a", "mark started; await go; printf 'ONE\\ntwo\\nthree\\n' > notes.txt; echo agent > new.log; git add -f new.log")]), flags);
    world.await_mark("started");
    assert_eq!(world.sh("ls"), "notes.txt");
    world.sh(meanwhile);
    world.mark("go");
    world.wait(&run)
}

#[test]
fn a_branch_that_moved_is_gated_again_and_the_users_work_stays() {
    let world = World::small();
    let report = run_during(
        &world,
        "echo four >> notes.txt; git commit -qam four; echo draft > draft.txt",
        &["--check", "cat notes.txt >> $WORLD/checked"],
    )
    .exits(0)
    .json();
    assert_eq!(world.sh("cat notes.txt draft.txt | xargs"), "ONE two three four draft");
    assert!(world.read(world.root.join("checked")).ends_with("ONE\ntwo\nthree\nfour\n"));
    assert_eq!(json!([report["verified"], report["gates"].as_array().unwrap().len()]), json!([true, 2]));
}

#[test]
fn what_cannot_land_exits_3_says_why_and_changes_nothing() {
    for (meanwhile, why) in [
        ("echo mine > notes.txt", "notes.txt"),
        ("echo mine > notes.txt; git commit -qam mine", "conflicts"),
        ("echo mine > new.log", "new.log"),
        ("echo '*.log' > .git/info/exclude; echo mine > new.log", "new.log"),
        ("touch poison; git add .; git commit -qm poison", "fails the gate"),
        ("git checkout -qb elsewhere", "has left main"),
        ("touch .git/index.lock", "index.lock"),
        ("touch .git/refs/heads/main.lock", "main.lock"),
    ] {
        let world = World::small();
        let state = "git rev-parse HEAD; tail -n 9 *";
        let output = run_during(
            &world,
            &format!("{meanwhile}; ({state}) > $WORLD/state"),
            &["--check", "test ! -e poison", "--retries", "0"],
        )
        .exits(3)
        .says(why);
        assert_eq!(world.sh(state), world.read(world.root.join("state")).trim_end(), "{meanwhile}");
        let report = output.json();
        assert_eq!(json!([report["status"], report["landed"]]), json!(["passed", false]));
        assert_eq!(world.git(&["show", &format!("{}:new.log", report["branch"].as_str().unwrap())]), "agent");
    }
}

#[test]
fn an_uncommitted_result_merges_with_edits_made_meanwhile_or_stays_out() {
    let world = World::small();
    world.sh("echo four >> notes.txt");
    run_during(&world, "echo five >> notes.txt", &["--no-auto-merge"]).exits(3).says("conflicts");
    assert_eq!(world.sh("ls; xargs < notes.txt"), "notes.txt\none two three four five");

    let world = World::small();
    world.sh("chmod +x notes.txt");
    run_during(&world, "echo four >> notes.txt", &[]).exits(0);
    assert_eq!(world.sh("xargs < notes.txt"), "ONE two three four");
}

#[test]
fn land_brings_in_a_kept_run_with_the_users_identity_signature_and_message() {
    let world = World::small();
    world.script("sign", r#"cat > /dev/null; printf '\n[GNUPG:] SIG_CREATED \n' >&2; printf -- '-----BEGIN PGP SIGNATURE-----\nscripted\n-----END PGP SIGNATURE-----\n'"#);
    world.sh("git config commit.gpgSign true; git config gpg.program sign");
    let report = world
        .run(json!([agent("a", "touch a"), agent("b", "touch b")]), &["--no-land", "--check", "true"])
        .exits(0)
        .json();
    assert_eq!((&report["landed"], world.sh("ls")), (&json!(false), "notes.txt".into()));

    let report = world
        .brainctl(&["land", "last", "--squash", "--message", "--Add $(a) and b", "--json"])
        .exits(0)
        .json();
    assert_eq!(
        json!([report["landed"], report["verified"], report["commit"]]),
        json!([true, true, world.git(&["rev-parse", "HEAD"])])
    );
    assert_eq!(
        world.git(&["log", "--format=%an %cn %s"]),
        "Test User Test User --Add $(a) and b\nTest User Test User Start"
    );
    assert!(world.git(&["cat-file", "commit", "HEAD"]).contains("gpgsig"));
}

#[test]
fn commits_added_to_the_runs_branch_are_gated_and_land_with_it() {
    let world = World::small();
    let report = world
        .run(json!([agent("a", "touch a fault")]), &["--check", "test ! -e fault", "--retries", "0"])
        .exits(1)
        .json();
    world.brainctl(&["land", "last"]).exits(2).says("has not passed");
    world.sh(&format!(
        "git checkout -q {}; git rm -q fault; git commit -qm fix; git checkout -q main",
        report["branch"].as_str().unwrap()
    ));
    assert_eq!(world.brainctl(&["resume", "last", "--json"]).exits(0).json()["verified"], true);
    assert_eq!((world.sh("ls"), world.starts().len()), ("a\nnotes.txt".into(), 1));
}

#[test]
fn land_passing_takes_the_largest_set_that_passes() {
    let world = World::small();
    let agents =
        json!([agent("needy", "touch needy"), agent("bad", "touch fault"), agent("base", "touch base")]);
    world
        .run(
            agents,
            &["--check", "test ! -e fault && { test ! -e needy || test -e base; }", "--retries", "0"],
        )
        .exits(1);
    let report = world.brainctl(&["land", "last", "--passing", "--json"]).exits(0).json();
    assert_note(&report, "Left out: bad");
    assert_eq!(world.git(&["ls-files"]), "base\nneedy\nnotes.txt");
    assert!(!world.git(&["log", "--all", "--format=%h", "--", "fault"]).is_empty());
}

#[test]
fn undo_reverts_a_run_and_keeps_what_the_user_did_since() {
    let world = World::small();
    run_during(&world, "true", &[]).exits(0);
    world.sh("echo four >> notes.txt; git commit -qam four; echo draft > draft.txt");
    assert_eq!(world.brainctl(&["undo", "last", "--json"]).exits(0).json()["landed"], false);
    assert_eq!(world.sh("ls | xargs; xargs < notes.txt"), "draft.txt notes.txt\none two three four");
    world.brainctl(&["undo", "last"]).exits(3).says("has not landed");

    world.brainctl(&["land", "last"]).exits(0);
    world.sh("echo mine > new.log; git commit -qam mine");
    world.brainctl(&["undo", "last"]).exits(3).says("new.log");
    assert_eq!(world.sh("head -1 notes.txt; cat new.log"), "ONE\nmine");
}
