use brain_tests::runs::{agent, agent_with, assert_note, script};
use brain_tests::{Output, World};
use serde_json::json;

#[test]
fn with_no_names_two_agents_get_the_task_and_their_work_lands() {
    let world = World::small();
    let body = script(
        r#"cat > "$WORLD/stdin-$ME"; echo "$BRAIN_RUN $BRAIN_ROOM $FROM_CLIENT" > "$ME.txt"; test -S "$BRAIN_SOCKET""#,
    );
    world.brainctl(&["daemon", "start"]).exits(0);
    let mut run = world.command("brainctl");
    run.args([
        "run",
        "Write your file",
        "--agent-cmd",
        &body,
        "--check",
        "test -f agent-1.txt -a -f agent-2.txt",
        "--json",
    ]);
    let report = Output::of(run.env("FROM_CLIENT", "client-value")).exits(0).json();

    let id = report["id"].as_str().unwrap();
    assert_eq!(
        [&report["status"], &report["verified"], &report["landed"], &report["branch"]],
        [&json!("passed"), &json!(true), &json!(true), &json!(format!("brain/{id}"))]
    );
    let first = &report["agents"][0];
    assert_eq!(
        json!([
            first["name"],
            first["status"],
            first["starts"],
            first["files"],
            first["tokens"],
            first["cost_usd"]
        ]),
        json!(["agent-1", "done", 1, ["agent-1.txt"], null, null])
    );
    assert_eq!(world.read("agent-2.txt"), format!("{id} {} client-value\n", world.room()));
    let prompt = world.read(world.root.join("stdin-agent-1"));
    assert!(
        ["Write your file", "agent-2", "contract_get", "claim", "pulse"]
            .iter()
            .all(|part| prompt.contains(part)),
        "{prompt}"
    );
    assert_eq!(world.git(&["status", "--porcelain"]), "");
    assert!(world.worktrees().is_empty());
    assert_eq!(world.brainctl(&["show", id, "--json"]).json(), world.wait("last").exits(0).json());
    world.brainctl(&["runs"]).says(id).says("verified, landed");
    world.brainctl(&["diff", id]).says("+++ b/agent-1.txt");
    assert_eq!(world.brainctl(&["metrics", "--json"]).json()["summary"][0]["successes"], 1);
}

#[test]
fn phases_run_in_order_with_a_gate_after_each_and_a_serial_one_builds_on_itself() {
    let world = World::small();
    let serial = json!([
        agent("b", "test -f a.txt; echo b > b.txt"),
        agent_with("c", "cat b.txt > c.txt", json!({ "role": "Copier", "files": ["c.txt"] }))
    ]);
    let pipeline = json!({
        "task": "Build", "gate": true, "timeout": 900, "max_gate_retries": 2, "mode": "pi-core", "thinkingLevel": "low", "cwd": "/elsewhere",
        "phases": [{ "name": "one", "agents": [agent("a", "echo a > a.txt; echo Wrote the base")] }, { "name": "two", "parallel": false, "agents": serial }],
    });
    let report = world.run(pipeline, &["--check", "true"]).exits(0).json();
    assert_eq!(report["gates"].as_array().unwrap().len(), 2);
    assert_eq!(world.read("c.txt"), "b\n");
    assert_eq!(report["agents"][2]["files"], json!(["c.txt"]));
    assert!(world.prompt("c", "task").contains("Copier"));
}

#[test]
fn a_child_starts_with_its_parents_work_and_summary_while_an_unrelated_agent_still_works() {
    let world = World::small();
    let child =
        agent_with("child", "cp parent.txt child.txt; mark child-ran", json!({ "depends_on": ["parent"] }));
    let agents = json!([
        agent("parent", "echo p > parent.txt; echo The answer is 42"),
        agent("slow", "await child-ran; echo s > slow.txt"),
        child
    ]);
    world.run(agents, &["--check", "true"]).exits(0);
    assert_eq!(world.sh("cat child.txt slow.txt"), "p\ns");
    assert!(world.prompt("child", "task").contains("The answer is 42"));
}

#[test]
fn saying_done_while_a_test_fails_starts_no_dependent() {
    let world = World::small();
    let agents = json!([
        agent("liar", "touch broken; brainctl pulse done"),
        agent_with("child", "touch c", json!({ "depends_on": ["liar"] }))
    ]);
    let report = world.run(agents, &["--check", "test ! -e broken", "--retries", "1"]).exits(1).json();
    assert_eq!(world.starts(), ["liar repair", "liar task"]);
    assert_eq!(report["agents"][1]["status"], "skipped");
}

#[test]
fn a_pipeline_means_the_same_in_every_format_and_a_flag_overrides_it() {
    let world = World::small();
    let utf16: Vec<u8> = "\u{feff}Task = \"from file\"\r\ncmd = \"false\"\r\n[[phases]]\r\n[[phases.agents]]\r\nname = \"api\"\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [(&str, &[u8]); 3] = [
        ("p.JSON", b"\xEF\xBB\xBF{ // remark\r\n \"task\": \"from file\", \"cmd\": \"false\", \"phases\": [{\"agents\": [{\"name\": \"api\"},]}], }"),
        ("p.yml", b"task: from file  # remark\ncmd: 'false'\nphases:\n  - agents:\n      - name: api\n"),
        ("p.toml", &utf16),
    ];
    for (name, bytes) in files {
        world.write(world.root.join(name), bytes);
        let report = world
            .brainctl(&[
                "run",
                "from flag",
                "--config",
                &format!("../{name}"),
                "--agent-cmd",
                "true",
                "--dry-run",
                "--json",
            ])
            .exits(0)
            .json();
        assert_eq!(
            report["plan"],
            json!({ "task": "from flag", "phases": [{ "name": "main", "agents": [{ "name": "api", "cmd": "true" }] }] }),
            "{name}"
        );
    }
    assert_eq!(world.git(&["for-each-ref", "--format=%(refname)"]), "refs/heads/main");
}

#[test]
fn a_saved_plan_starts_the_same_run() {
    let world = World::small();
    for file in ["../plan.json", "../plan.yaml", "../plan.toml"] {
        world
            .brainctl(&[
                "run",
                "Count",
                "--agents",
                "solo",
                "--agent-cmd",
                "echo x >> count",
                "--dry-run",
                "--save",
                file,
            ])
            .exits(0)
            .says("solo: Count");
        world.brainctl(&["run", "--config", file]).exits(0);
    }
    assert_eq!(world.read("count"), "x\nx\nx\n");
}

#[test]
fn mistakes_are_refused_with_their_place_before_anything_starts() {
    let world = World::small();
    let with = |fields| json!([agent_with("a", "touch a", fields)]);
    world.run(with(json!({ "dependson": ["a"] })), &[]).exits(2).says("cycle");
    world.run(with(json!({ "filez": [] })), &[]).exits(2).says("phases[0].agents[0].filez").says("`files`");
    world
        .run(json!({ "task": "t", "timeout": "soon", "agents": with(json!({})) }), &[])
        .exits(2)
        .says("`timeout`");
    world.run(with(json!({})), &["--budget", "lots"]).exits(2).says("budget");
    world.run(with(json!({})), &["--check", "no-such-checker --strict"]).exits(2).says("no-such-checker");
    world.write("../bad.json", "{\n  \"task\": \"t\",\n  \"phases\": [}\n");
    world.brainctl(&["run", "--config", "../bad.json"]).exits(2).says("line 3");
    world.brainctl(&["run", "--config", "absent.json"]).exits(2).says("absent.json");
    world.brainctl(&["run"]).exits(2).says("no task");
    world.brainctl(&["run", "task"]).exits(2);
    world.write("brain.toml", "retrys = 2\n");
    world.run(with(json!({})), &[]).exits(2).says("brain.toml").says("`retries`");
    assert!(world.starts().is_empty());
    assert_eq!(world.brainctl(&["runs", "--json"]).json(), json!([]));
}

#[test]
fn a_huge_hostile_task_and_odd_names_stay_text() {
    let world = World::small();
    let task = format!("'\"$(touch {0}/ran)` 修复 \x1b[31m\n", world.root.display()).repeat(4000);
    let agents = json!([
        agent("a b;$(x)", "echo 1 > one"),
        agent("前端", "echo 2 > two"),
        agent("-p..lock", "echo 3 > three")
    ]);
    let output = world.run(json!({ "task": task, "agents": agents }), &[]).exits(0);
    assert!(task.len() > 200_000 && world.prompt("abx", "task").contains(&task));
    assert!(!world.root.join("ran").exists() && !output.stderr.contains('\x1b'));
    assert_eq!(world.sh("cat one two three"), "1\n2\n3");
}

#[test]
fn changes_outside_a_scope_are_reported_and_in_strict_mode_refused() {
    let body = "if [ $WHY = task ]; then echo x > mine.txt; echo stray >> notes.txt; else git checkout main -- notes.txt; fi";
    let agents = || json!([agent_with("a", body, json!({ "files": ["mine.txt"] }))]);
    assert_note(
        &World::small().run(agents(), &[]).exits(0).json(),
        "a changed files outside its scope: notes.txt",
    );

    let world = World::small();
    let report = world.run(agents(), &["--strict"]).exits(0).json();
    assert_eq!(report["gates"][0]["errors"][0]["file"], "notes.txt");
    assert_eq!(world.sh("cat mine.txt; grep -c stray notes.txt || true"), "x\n0");
}

#[test]
fn the_demo_finds_an_interaction_and_has_its_cause_repair_it() {
    let world = World::plain();
    let report = world.brainctl(&["demo", "--pace", "0", "--json"]).exits(0).says("scripted").json();
    let error = &report["gates"][0]["errors"][0];
    assert_eq!(
        json!([error["file"], error["agents"], error["cause"]]),
        json!(["src/receipt.rs", ["pricing"], ["pricing", "receipts"]])
    );
    assert_eq!(
        json!([report["verified"], report["landed"], report["contracts"], report["agents"][1]["starts"]]),
        json!([true, true, 2, 1])
    );
    assert_eq!(report["auto_merged"], json!(["CHANGELOG.md"]));
}
