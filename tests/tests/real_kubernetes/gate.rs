//! Checks, blame trials, installs and set-up commands in pods.

use brain_tests::World;
use brain_tests::cluster::{Cluster, NODES};
use brain_tests::pods::{Site, agent, script};
use serde_json::json;
use std::collections::BTreeSet;

#[test]
fn checks_run_side_by_side_on_both_nodes_whatever_this_machine_allows() {
    let site = Site::new(&Cluster::shared(), World::small());
    let config = site.world.read(site.world.paths.config());
    site.world.write(site.world.paths.config(), format!("{config}\n[daemon]\nmax_checks = 1\n"));
    // Each passes only while the other is running.
    let [left, right] = [("left", "right"), ("right", "left")]
        .map(|(own, other)| script(&format!("mark {own} $NODE; await {other}")));
    let report = site.world.run(
        json!([agent("a", "touch a")]),
        &["--check", &left, "--check", &right, "--check-timeout", "120"],
    );
    assert_eq!(report.exits(0).json()["verified"], true);
    assert!(BTreeSet::from(["left", "right"].map(|mark| site.await_mark(mark))).iter().eq(NODES));
}

#[test]
#[ignore = "long form"]
fn blame_trials_run_side_by_side() {
    let site = Site::new(&Cluster::shared(), World::small());
    // A trial with one agent's file ends only once the trial with the other's has begun.
    let check = script(
        r#"if [ -e a -a ! -e b ]; then mark only-a; await only-b; elif [ -e b -a ! -e a ]; then mark only-b; await only-a; fi
        ! grep -qs bad b || { echo 'notes.txt:1: error: no'; exit 1; }"#,
    );
    let agents =
        json!([agent("a", "touch a"), agent("b", r#"[ "$WHY" = repair ] && echo good > b || echo bad > b"#)]);
    let report = site.world.run(agents, &["--check", &check, "--check-timeout", "120"]).exits(0).json();
    assert_eq!(report["gates"][0]["errors"][0]["agents"], json!(["b"]));
    site.assert_empty();
}

#[test]
#[ignore = "long form"]
fn a_check_that_rewrites_a_file_or_reports_a_failure_in_xml_is_seen_and_so_are_hooks() {
    let site =
        Site::new(&Cluster::shared(), World::with_files(&[("notes.txt", "one\n"), (".gitignore", "out\n")]));
    let report = r#"<testsuite><testcase classname="a" name="adds"><failure message="one is not two"/></testcase></testsuite>"#;
    let check = format!(
        "mkdir out; echo '{report}' > out/TEST-a.xml; [ ! -e a ] || {{ echo fixed > notes.txt; exit 1; }}"
    );
    let failed = site.world.run(json!([agent("a", "touch a")]), &["--check", &check, "--retries", "0"]);
    failed.exits(1).says("changes this file, so make that change yourself").says("one is not two");

    site.world.write(".git/hooks/commit-msg", "#!/bin/sh\necho \"Seen-on: $NODE\" >> \"$1\"\n");
    site.world.sh("chmod +x .git/hooks/commit-msg");
    site.world.run(json!([agent("b", "touch b")]), &["--check", "true", "--hooks"]).exits(0);
    assert!(site.world.git(&["log", "-1", "--format=%B"]).contains("Seen-on: node"));
}

#[test]
#[ignore = "long form"]
fn dependencies_are_installed_once_in_the_cluster_and_reach_agents_and_detected_checks() {
    let test = "require('node:test')('uses it', () => require('node:assert').equal(require('dep'), require('../built.json')));";
    let package = json!({ "name": "app", "scripts": { "test": "node --test" }, "dependencies": { "dep": "file:dep.tgz" } });
    let world = World::with_files(&[
        ("package.json", &package.to_string()),
        ("test/a.test.js", test),
        (".gitignore", "node_modules\nbuilt.json\ndata.txt\n"),
        ("brain.toml", "setup = 'npm install --offline && cp data.txt built.json'\ncopy = ['data.txt']\n"),
        ("../package/package.json", r#"{ "name": "dep", "version": "1.0.0" }"#),
        ("../package/index.js", "module.exports = 7;"),
    ]);
    world.sh("tar -C .. -czf dep.tgz package; echo 7 > data.txt; mkdir -p node_modules/dep");
    world.write("node_modules/dep/index.js", "throw new Error('this install is for another platform');");
    world.commit("Add the dependency");
    let cluster = Cluster::shared();
    let mut site = Site::new(&cluster, world);
    site.set("image", cluster.agent_image().into());

    let report =
        site.world.run(json!([agent("a", r#"node -p "require('dep')" > seen.txt"#)]), &[]).exits(0).json();
    assert_eq!(
        json!([report["verified"], report["agents"][0]["files"]]),
        json!([true, ["seen.txt"]]),
        "{report}"
    );
    assert_eq!(site.world.read("seen.txt"), "7\n");
    let cached = site.namespace.cache_folder().join("files");
    assert!(!site.world.sh(&format!("grep -rl 'module.exports = 7' {}", cached.display())).is_empty());
    site.assert_empty();
}

#[test]
#[ignore = "long form"]
fn submodules_odd_names_links_and_uncommitted_changes_make_the_round_trip() {
    let world = World::small();
    world.sh(
        "git init -q ../library; (cd ../library; echo lib > lib.txt; git add .; git commit -qm Library)
        git -c protocol.file.allow=always submodule -q add ../library library
        printf '*.bat text eol=crlf\\n' > .gitattributes; printf 'a\\r\\n' > run.bat; ln -s notes.txt link
        echo odd > \"$(printf 'caf\\351 \\n.txt')\"; git add .; git commit -qm More; echo uncommitted >> notes.txt",
    );
    let site = Site::new(&Cluster::shared(), world);
    let work = r#"[ -z "$(git status --porcelain)" ]; git -C library log --format=%s > log.txt
        cat library/lib.txt link caf* > all.txt; rm run.bat; echo 'exit 0' > tool; chmod +x tool; ln -s tool alias"#;
    site.world
        .run(json!([agent("a", work)]), &["--check", "./alias && test ! -e run.bat -a -s library/lib.txt"])
        .exits(0);
    assert_eq!(site.world.sh("cat log.txt all.txt | xargs"), "Library lib one two three uncommitted odd");
}

#[test]
#[ignore = "long form"]
fn a_hook_has_its_folders_even_in_a_second_pod() {
    let site = Site::new(&Cluster::shared(), World::small());
    let part = script(
        r#"[ -e /brain/cache/hooked ] || { mark hooked; await never; }; echo "Seen-on: $NODE" >> "$1""#,
    );
    site.world
        .write(".git/hooks/commit-msg", "#!/bin/sh\nfor part in \"$0\".d/*; do sh \"$part\" \"$1\"; done\n");
    site.world.write(".git/hooks/commit-msg.d/sign", part);
    site.world.sh("chmod +x .git/hooks/commit-msg");
    let run = site.world.detach(json!([agent("a", "touch a")]), &["--check", "true", "--hooks"]);
    site.await_mark("hooked");
    site.admin(&["delete", "pods", "--selector", "brain/purpose=check", "--wait=false"]);
    site.world.wait(&run).exits(0);
    assert!(site.world.git(&["log", "-1", "--format=%B"]).contains("Seen-on: node"));
}

#[test]
#[ignore = "long form"]
fn nobody_is_blamed_for_a_file_or_an_install_that_pods_lack() {
    let world = World::with_files(&[(".gitignore", ".env\nnode_modules\nsecrets/\n")]);
    world.write(".env", "A=1\n");
    world.write("secrets/test.json", "{}");
    world.write("draft", "");
    let cluster = Cluster::shared();
    let mut site = Site::new(&cluster, world);
    let work = json!([agent("a", "touch new")]);
    site.world
        .run(work.clone(), &["--check", "cat .env"])
        .exits(1)
        .says("names .env, which stays on this machine")
        .says("since git does not ignore them: draft.");
    site.world
        .run(work.clone(), &["--check", "cat secrets/test.json"])
        .exits(1)
        .says("names secrets/test.json, which stays on this machine");

    site.set("image", cluster.agent_image().into());
    site.world.write("package.json", r#"{ "name": "app", "dependencies": { "dep": "file:missing.tgz" } }"#);
    site.world.commit("Add a dependency");
    site.world
        .run(work, &["--check", "node -e \"require('dep')\""])
        .exits(1)
        .says("cannot be set up, and no agent is to blame");
    assert_eq!(site.starts(), ["a task"; 3]);
    site.assert_empty();
}

#[test]
#[ignore = "long form"]
fn work_that_an_agent_made_unreadable_comes_home() {
    let site = Site::new(&Cluster::shared(), World::small());
    let work = "mkdir closed; echo 1 > closed/a; echo 2 > b; chmod 000 b closed";
    site.world.run(json!([agent("a", work)]), &["--no-gate"]).exits(0);
    assert_eq!(site.world.sh("cat closed/a b"), "1\n2");
}
