//! A run from its start to its landing.

use brain_tests::World;
use brain_tests::cluster::{Cluster, NODES};
use brain_tests::pods::{Site, agent, script};
use brain_tests::runs::assert_note;
use serde_json::json;
use std::collections::BTreeSet;

#[test]
fn agents_on_both_nodes_talk_fail_the_gate_are_blamed_repair_and_land() {
    let mut world =
        World::with_files(&[("api.txt", "old\n"), ("web.txt", "old\n"), (".gitignore", ".env\n")]);
    world.write(".env", "PASSWORD=from-a-private-file\n");
    world.git(&["remote", "add", "origin", "https://user:token-in-the-remote@forge.invalid/app"]);
    world.git(&["tag", "v1"]);
    world.set_env("NAMED", "named-value").set_env("UNNAMED", "unnamed-value");
    let mut site = Site::new(&Cluster::shared(), world);
    site.set("variables", json!(["NAMED"]));

    // The error names the file of `web`, and the change that causes it is that of `api`.
    let check = "! grep -q bad api.txt || { echo 'web.txt:1: error: the api has changed'; exit 1; }";
    let api = agent(
        "api",
        r#"if [ "$WHY" = repair ]; then
            grep -q 'the api has changed' "$BRAIN_PROMPT_FILE"
            grep -q 'the api has changed' "$(grep -o '/[^ `]*check\.log' "$BRAIN_PROMPT_FILE" | head -1)"
            [ "$(cat "$HOME/notes")" = remembered ]; echo good > api.txt; exit
        fi
        mark api-node "$NODE"; echo remembered > "$HOME/notes"
        echo bad > api.txt; git commit -qam 'Change the api'; echo drafted > draft.txt
        await web-node; brainctl dm web 'The draft is ready'; await synced"#,
    );
    let web = agent(
        "web",
        r#"mark web-node "$NODE"
        until brainctl inbox | grep -q 'The draft is ready'; do sleep 0.2; done
        brainctl sync api; cp draft.txt web.txt
        ! brainctl runs 2>/tmp/refusal || exit 1
        mark seen "$(cat /tmp/refusal; id -u; git describe --tags; env; ls -A . /var/run/secrets 2>&1; cat .git/*config)"
        mark synced"#,
    );
    let report = site.world.run(json!([api, web]), &["--check", check]).exits(0).json();

    assert_eq!(json!([report["verified"], report["landed"], report["sandbox"]]), json!([true, true, "pod"]));
    assert_eq!(report["gates"][0]["errors"][0]["agents"], json!(["api"]), "{report}");
    assert_eq!(site.starts(), ["api repair", "api task", "web task"]);
    assert_eq!(site.world.sh("cat api.txt web.txt | xargs"), "good drafted");
    assert!(site.world.git(&["log", "--all", "--format=%s"]).contains("Change the api"));
    let nodes = BTreeSet::from(["api-node", "web-node"].map(|mark| site.await_mark(mark)));
    assert!(nodes.iter().eq(NODES), "{nodes:?}");

    let seen = site.await_mark("seen");
    for expected in
        ["not among a sandboxed agent's tools", "\n1000\nv1\n", "NAMED=named-value", "secrets: No such"]
    {
        assert!(seen.contains(expected), "no {expected:?} in {seen}");
    }
    for private in ["unnamed-value", "token-in-the-remote", "\n.env\n"] {
        assert!(!seen.contains(private), "{private:?} in {seen}");
    }
    assert_note(&report, "`copy` in brain.toml does not name them: .env");
    assert_eq!(site.world.sh("grep -rl named-value $BRAIN_HOME || true"), "");
    site.assert_empty();
    assert!(site.world.worktrees().is_empty());
}

#[test]
#[ignore = "long form"]
fn a_conflict_is_resolved_in_a_pod_and_a_question_is_answered() {
    let site = Site::new(&Cluster::shared(), World::small());
    let writer = |name: &str, first: &str| {
        let resolve = "git diff --name-only --diff-filter=U | grep -q notes.txt; git show :1:notes.txt MERGE_HEAD; \
            echo both > notes.txt; git commit -qam Merge";
        agent(
            name,
            &format!(r#"if [ "$WHY" = conflict ]; then {resolve}; else {first} echo $ME > notes.txt; fi"#),
        )
    };
    let ask = "brainctl ask 'Which colour?' --wait-seconds 20 | grep -q blue || until brainctl inbox | grep -q blue; do sleep 0.2; done;";
    let run = site
        .world
        .detach(json!([writer("a", ask), writer("b", "")]), &["--check", "true", "--no-auto-merge"]);
    site.world
        .wait_for_report(&run, "the question", |report| report["questions"][0]["text"] == "Which colour?");
    site.world.brainctl(&["answer", &run, "blue"]).exits(0);
    site.world.wait(&run).exits(0);
    assert_eq!(site.world.read("notes.txt"), "both\n");
    assert_eq!(site.starts().len(), 3);
    site.assert_empty();
}

#[test]
#[ignore = "long form"]
fn early_warnings_and_logs_work_while_agents_do() {
    let site = Site::new(&Cluster::shared(), World::small());
    let first =
        agent("first", "echo mine > notes.txt; echo 'a line of output'; await done; git checkout notes.txt");
    let second = agent(
        "second",
        r#"echo ours > notes.txt; until brainctl inbox | grep -q 'will conflict'; do sleep 0.5; done
        mark warned; await read; mark done"#,
    );
    let run = site.world.detach(json!([first, second]), &["--check", "grep -q ours notes.txt"]);
    site.await_mark("warned");
    site.world.brainctl(&["logs", &run, "first"]).says("a line of output");
    site.mark("read");
    site.world.wait(&run).exits(0);
}

#[test]
#[ignore = "long form"]
fn follow_ups_queued_tasks_reviews_and_tournaments_run_in_pods() {
    let site = Site::new(&Cluster::shared(), World::with_files(&[("score", "9\n")]));
    let (world, in_pod) = (&site.world, r#"[ -n "$NODE" ]"#);
    let append = script(r#"echo "$NODE" >> "$ME.txt""#);
    let reviewer = r#"cmd:[ -n "$NODE" ] && echo '{"approve": true, "findings": []}'"#;
    let flags = ["--agent-cmd", &append, "--check", in_pod, "--json"];
    world
        .brainctl(&[&["run", "Write", "--agents", "a", "--review-with", reviewer], &flags[..]].concat())
        .exits(0);
    world.brainctl(&["run", "Again", "--continue", "last"]).exits(0);
    assert_eq!(world.read("a.txt").matches("node").count(), 2);

    world.brainctl(&[&["queue", "add", "Later", "--agents", "b"], &flags[..]].concat()).exits(0);
    world.brainctl(&["queue", "wait"]).exits(0);
    assert!(world.read("b.txt").starts_with("node"));

    let entrant = script(r#"echo "${ME#agent-}" > score"#);
    let evaluator = format!(r#"{in_pod} && echo "score: $(cat score)""#);
    let terms =
        ["hub", "run", "--task", "Lower it", "--agents", "2", "--metric", "score", "--direction", "lower"];
    let report = world.brainctl(
        &[&terms[..], &["--eval", &evaluator, "--agent-cmd", &entrant, "--yes", "--json"]].concat(),
    );
    assert_eq!(report.exits(0).json()["winner"], "agent-1");
    site.assert_empty();
}

#[test]
#[ignore = "long form"]
fn an_agent_that_an_agent_starts_gets_a_pod_and_its_parents_work() {
    let site = Site::new(&Cluster::shared(), World::small());
    let body = r#"if [ $ME = child ]; then echo "$(cat parent.txt) on $NODE" > child.txt; exit; fi
        [ -e parent.txt ] || { echo begun > parent.txt; brainctl wake Help --name child; }"#;
    site.world.run(json!([agent("parent", body)]), &["--no-gate"]).exits(0);
    assert!(site.world.read("child.txt").starts_with("begun on node"));
}

#[test]
#[ignore = "long form"]
fn a_local_run_that_is_resumed_in_pods_leaves_the_users_files_here() {
    let world = World::with_files(&[
        (".gitignore", ".env\n.mcp.json\nCLAUDE.md\ndata.txt\n"),
        ("brain.toml", "copy = ['data.txt']\n"),
    ]);
    world.sh("echo mine | tee .env .mcp.json CLAUDE.md data.txt");
    let site = Site::new(&Cluster::shared(), world);
    let work = r#"seen=$(for file in .env .mcp.json CLAUDE.md data.txt; do [ ! -e $file ] || echo $file; done)
        if [ -z "$NODE" ]; then echo $seen > here.txt; exit 1; fi; echo $seen > there.txt"#;
    let report = site.world.run(json!([{ "name": "a", "cmd": work }]), &["--check", "true", "--on", "local"]);
    let report = report.exits(1).json();
    site.world.brainctl(&["resume", report["id"].as_str().unwrap(), "--on", "kubernetes"]).exits(0);
    assert_eq!(site.world.read("here.txt"), ".env .mcp.json CLAUDE.md data.txt\n");
    assert_eq!(site.world.read("there.txt"), "CLAUDE.md data.txt\n");
}
