//! The commits that land, their messages, and the project's hooks.

use brain_tests::World;
use brain_tests::runs::{agent, agent_with, assert_note};
use serde_json::json;

fn log(world: &World) -> String {
    world.git(&["log", "--format=%s|%an|%(trailers:key=Brain-Agents,valueonly,separator=%x2C)"])
}

fn hook(world: &World, path: &str, body: &str) {
    world.write(path, format!("#!/bin/sh\n{body}\n"));
    world.sh(&format!("chmod +x '{path}'"));
}

#[test]
fn a_straight_line_has_the_agents_own_messages_in_the_users_name() {
    let agents = json!([
        agent_with(
            "web",
            "echo web >> notes.txt; touch w; git add .; git commit -qm 'feat(web): show it' -m Why",
            json!({ "depends_on": ["api"] })
        ),
        agent("api", "echo api >> notes.txt; touch a1 a2; echo 'COMMIT: feat(api): serve it'"),
    ]);
    let world = World::small();
    world.run(agents.clone(), &["--history", "agent"]).exits(0);
    assert_eq!(
        log(&world),
        "feat(web): show it|Test User|web\nfeat(api): serve it|Test User|api\nStart|Test User|"
    );
    assert_eq!(
        world.sh("git diff --name-only HEAD~2 HEAD~1 | xargs; git show HEAD~1:notes.txt | tail -1"),
        "a1 a2 notes.txt\napi"
    );
    assert!(world.prompt("api", "task").contains("> Start"));
    world.brainctl(&["undo", "last"]).exits(0);
    assert_eq!(world.git(&["diff", "HEAD~3"]), "");

    let world = World::small();
    world.run(agents, &["--history", "task"]).exits(0);
    assert_eq!(log(&world), "feat(api): serve it|Test User|api, web\nStart|Test User|");
    assert!(world.git(&["log", "-1", "--format=%b"]).starts_with("- feat(web): show it\n"));
}

#[test]
fn squash_commits_beside_an_untracked_file_unless_the_work_needs_that() {
    for (work, check, status) in [
        ("touch a", "true", "?? draft"),
        ("touch a", "test -e draft", "?? a\n?? draft"),
        ("echo more > draft", "true", "?? draft"),
    ] {
        let world = World::small();
        world.sh("touch draft");
        let report = world.run(json!([agent("a", work)]), &["--squash", "--check", check]).exits(0).json();
        assert_eq!(world.git(&["status", "--porcelain"]), status);
        let commits = if (work, check) == ("touch a", "true") { "2" } else { "1" };
        assert_eq!(
            (world.git(&["rev-list", "--count", "HEAD"]), &report["verified"]),
            (commits.into(), &json!(true))
        );
    }
}

#[test]
fn what_the_hooks_refuse_goes_to_the_agent_and_what_they_edit_lands() {
    let world = World::small();
    world.sh("git config core.hooksPath '../my hooks'");
    hook(&world, "../my hooks/pre-commit", "[ \"$HUSKY\" = 0 ] || ! git diff --cached | grep '^+.*TODO'");
    hook(
        &world,
        "../my hooks/commit-msg",
        r#"grep -q '^feat: ' "$1" || { echo 'start with feat'; exit 1; }; echo 'Change-Id: I1' >> "$1""#,
    );
    let body = "if [ $WHY = task ]; then echo TODO > a; echo 'COMMIT: stuff'
        elif prompt | grep -q 'start with feat'; then echo 'COMMIT: feat: add a'
        else prompt | grep -q '+TODO'; echo done > a; echo 'COMMIT: fix it'; fi";
    let report =
        world.run(json!([agent("a", body)]), &["--squash", "--hooks", "--check", "true"]).exits(0).json();
    assert_eq!(world.starts(), ["a repair", "a repair", "a task"]);
    assert_eq!(
        (log(&world), world.read("a")),
        ("feat: add a|Test User|a\nStart|Test User|".into(), "done\n".into())
    );
    assert!(world.git(&["log", "-1", "--format=%B"]).ends_with("Change-Id: I1"));
    assert_note(&report, "hooks passed");

    world.run(json!([agent("b", "touch b")]), &["--hooks", "-m", "mine"]).exits(3).says("start with feat");
    assert!(!world.starts().contains(&"b repair".into()));
    world.brainctl(&["land", "last", "--no-hooks"]).exits(0);

    world.run(json!([agent("c", "touch c")]), &["--hooks", "-m", "mine"]).exits(3);
    world.brainctl(&["resume", "last", "--history", "task", "-m", "feat: add c"]).exits(0);
    assert!(log(&world).starts_with("feat: add c"));
}

#[test]
fn a_hook_that_formats_costs_no_start_and_its_edits_pass_the_gate() {
    let world = World::small();
    hook(&world, ".git/hooks/pre-commit", "tr a-z A-Z < a > b; mv b a; git add a; touch cache");
    world
        .run(json!([agent("a", "echo text > a")]), &["--hooks", "--check", "cat a >> $WORLD/checked"])
        .exits(0);
    assert_eq!(
        (world.read("a"), world.read(world.root.join("checked"))),
        ("TEXT\n".into(), "text\nTEXT\n".into())
    );
    assert_eq!((world.starts().len(), world.git(&["ls-files"])), (1, "a\nnotes.txt".into()));
}

#[test]
fn the_hook_sees_what_brain_wrote_to_settle_a_conflict_with_new_commits() {
    let refuses = "! grep -q theirs list.md || ! grep -q mine list.md";
    let edits = &format!("{refuses} || sed -i.bak s/mine/own/ list.md");
    for (body, starts) in [(refuses, &["a repair", "a task"][..]), (edits, &["a task"])] {
        let world = World::small();
        world.sh("echo '- first' > list.md; git add .; git commit -qm List");
        hook(&world, ".git/hooks/pre-commit", body);
        let author = "if [ $WHY = task ]; then mark started; await go; echo '- mine' >> list.md
            else sed s/mine/own/ list.md > new; mv new list.md; fi";
        let run = world.detach(json!([agent("a", author)]), &["--hooks", "--check", "true"]);
        world.await_mark("started");
        world.sh("echo '- theirs' >> list.md; git commit -qam Theirs");
        world.mark("go");
        assert_note(&world.wait(&run).exits(0).json(), "hooks passed");
        assert_eq!(world.read("list.md"), "- first\n- theirs\n- own\n");
        assert_eq!(world.starts(), starts);
    }
}

#[test]
fn a_hook_that_fails_without_the_work_starts_no_agent() {
    let world = World::small();
    let body = "printf 'warning: old rules:\\n  - A1\\n\\n'; ! grep -H one * || { echo $(ls | wc -l) files; exit 1; }";
    hook(&world, ".git/hooks/pre-commit", body);
    world
        .run(json!([agent("a", "touch a")]), &["--hooks", "--check", "true"])
        .exits(3)
        .says("exited with 1 even without this work: notes.txt:one");
    world.sh("touch other; git add other; git commit -q --no-verify --amend -m Rewritten");
    world.brainctl(&["land", "last"]).exits(3).says("even without this work");
    world.sh("echo two > notes.txt; git commit -qam Mend");
    world.brainctl(&["land", "last"]).exits(0);
    assert_eq!(world.starts(), ["a task"]);
}
