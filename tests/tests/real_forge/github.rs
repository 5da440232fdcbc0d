//! Brain with the stand-in for GitHub. Every test ends by validating all that passed between them.

use crate::description::{ENTERPRISE, PUBLIC, assert_described};
use brain_tests::github::{Fault, GitHub, OWNER, TOKEN, WRITER};
use brain_tests::runs::{agent, assert_note, script};
use brain_tests::{World, wait_until};
use serde_json::{Value, json};

pub const ADDS_A_LINE: &str = "echo $WHY >>log.txt";

/// A world with one open pull request: its run's id and its branch.
pub fn opened(settings: &str, script: &str) -> (World, GitHub, String, String) {
    let mut world = World::small();
    let github = GitHub::serve(&mut world, settings);
    let report =
        world.run(json!([agent("a", script)]), &["--pr", "--check", "test ! -e broken"]).exits(0).json();
    let text = |field: &str| report[field].as_str().unwrap().to_owned();
    (world, github, text("id"), text("branch"))
}

fn count(github: &GitHub, holds: impl Fn(&Value) -> bool) -> usize {
    github.state().exchanges.iter().filter(|exchange| holds(exchange)).count()
}

pub fn await_todo(world: &World, text: &str) -> Value {
    wait_until(text, || world.call("", "todo", json!({})).to_string().contains(text));
    world.call("", "todo", json!({}))[0].clone()
}

#[test]
fn it_gets_through_paging_limits_and_outages_to_a_merge() {
    let mut world = World::small();
    let github = GitHub::serve(&mut world, "auto_merge = true");
    let mut state = github.state();
    state.page_size = Some(2);
    state.is_blocked = true;
    state.faults.extend([
        ("GET", "/project", Fault::Status(503)),
        ("POST", "/pulls", Fault::SecondaryLimit(1)),
        ("POST", "/pulls", Fault::Status(500)),
        ("POST", "/pulls", Fault::LostReply),
        ("GET", "/reviews", Fault::PrimaryLimit(6)),
        ("GET", "/logs", Fault::Status(502)),
        ("POST", "/comments", Fault::Status(502)),
        ("POST", "/comments", Fault::LostReply),
        ("PUT", "/merge", Fault::LostReply),
    ]);
    drop(state);
    let report = world.run(json!([agent("a", ADDS_A_LINE)]), &["--pr", "--check", "true"]).exits(0).json();
    let (id, branch) = (report["id"].as_str().unwrap(), report["branch"].as_str().unwrap());

    for name in ["a", "b"] {
        github.report(branch, name, "success", None);
        github.report(branch, if name == "a" { "c" } else { "d" }, "success", Some(""));
    }
    github.report(branch, "job", "failure", Some("FAILED test_total\n##[error]Exit 1\nCleaning up"));
    github.replies(1, 1);
    let prompt = world.prompt("a", "repair");
    assert!(
        prompt.contains("> FAILED test_total\n> ##[error]Exit 1\n> notes.txt:1: An annotation"),
        "{prompt}"
    );

    github.report(branch, "outside", "pending", None);
    for (author, body) in [("stranger", "Unwanted 1"), ("helper[bot]", "Unwanted 2"), (WRITER, "LGTM")] {
        github.comment(1, author, body);
    }
    github.review(1, OWNER, "PENDING", &[("log.txt", 1, "Unwanted 3")]);
    github.review(1, "stranger", "CHANGES_REQUESTED", &[("log.txt", 1, "Unwanted 4")]);
    github.review(1, WRITER, "CHANGES_REQUESTED", &[]);
    github.comment(1, OWNER, "Add a line, on the last page");
    github.replies(1, 2);
    let prompt = world.prompt("a", "message");
    assert!(prompt.contains("> Add a line, on the last page") && !prompt.contains("Unwanted"), "{prompt}");

    // Each of these alone holds the merge back: an objection, a check that is running, and the base's rules.
    let is_held = || {
        github.await_poll(1);
        github.await_poll(1);
        assert!(!github.issue(1).is_closed);
    };
    github.state().is_blocked = false;
    is_held();
    github.report(branch, "outside", "pending", None);
    github.review(1, WRITER, "APPROVED", &[]);
    is_held();
    github.state().is_blocked = true;
    is_held();
    github.report(branch, "outside", "success", None);
    is_held();
    let moved = github.push_as_colleague(&world, "main", "echo new >new.txt");
    is_held();
    github.state().is_blocked = false;
    world.wait_for_report(id, "the merge", |report| report["pull_request"]["state"] == "merged");

    assert_eq!(
        github.git(&["rev-parse", "main^{tree}"]),
        github.git(&["rev-parse", &format!("{branch}^{{tree}}")])
    );
    assert_eq!(github.git(&["rev-parse", &format!("{branch}^2")]), moved);
    assert_eq!(world.starts(), ["a message", "a repair", "a task"]);
    assert_eq!((github.issue_count(), github.replies(1, 2).len()), (1, 2));
    assert!(github.state().faults.is_empty());
    assert_eq!(count(&github, |it| it["body"]["merge_method"] == "squash"), 1);
    assert!(count(&github, |it| it["query"]["page"] == "3") > 0);
    assert_described(&world, &github, PUBLIC);
    assert_described(&world, &github, ENTERPRISE);
}

#[test]
fn a_quiet_poll_is_all_304_and_a_full_page_hides_no_comment() {
    let (world, github, ..) = opened("", ADDS_A_LINE);
    (0..100).for_each(|_| github.comment(1, "stranger", "Noise"));
    github.await_poll(1);
    let from = github.state().exchanges.len();
    github.await_poll(1);
    assert!(github.state().exchanges[from..].iter().all(|it| it["status"] == 304));
    github.comment(1, WRITER, "The first of the second page");
    github.replies(1, 1);
    assert_described(&world, &github, PUBLIC);
}

#[test]
fn the_token_follows_no_redirect_and_comes_from_the_login_of_gh() {
    let mut world = World::small();
    let github = GitHub::serve(&mut world, "");
    let host = github.url.trim_start_matches("http://");
    world.script("gh", &format!("[ \"$*$GH_TOKEN\" = 'auth token --hostname {host}' ] && echo {TOKEN}"));
    world.set_env("BRAIN_FORGE_TOKEN", "").set_env("GH_TOKEN", "for-another-host");
    world.git(&["config", "credential.helper", "store"]);
    let run = || world.run(json!([agent("a", ADDS_A_LINE)]), &["--pr"]);

    github.state().faults.push(("GET", "/project", Fault::MovedAway));
    run().exits(2).says("redirects to");
    github.state().has_no_drafts = true;
    run().exits(0);
    assert_eq!(github.issue(1).title, "WIP: Do the work");
    assert_eq!(world.sh(&format!("grep -rl {TOKEN} $HOME $BRAIN_HOME .git || true")), "");
    assert_described(&world, &github, PUBLIC);
}

#[test]
fn it_starts_from_the_remote_runs_the_hooks_and_publishes_no_commit_of_the_users() {
    let mut world = World::small();
    let github = GitHub::serve(&mut world, "");
    let newest = github.push_as_colleague(&world, "main", "echo new >new.txt");
    world.write("private.txt", "not for the team");
    world.commit("Not pushed");
    world.write("scratch.txt", "untracked");
    world.sh(
        "printf '#!/bin/sh\\ngrep -q ^feat: $1\\n' >.git/hooks/commit-msg; chmod +x .git/hooks/commit-msg",
    );
    let script =
        "test ! -e private.txt; cp new.txt copy.txt; [ $WHY = task ] || echo 'COMMIT: feat: add a copy'";
    let report = world.run(json!([agent("a", script)]), &["--pr", "--check", "true"]).exits(0).json();
    let branch = report["branch"].as_str().unwrap();
    assert_note(&report, "without 1 commit that you have not pushed");
    assert_eq!(
        github.git(&["log", "--format=%an: %s", &format!("{newest}..{branch}")]),
        "Test User: feat: add a copy"
    );
    assert_eq!(github.git(&["diff", "--name-only", "main", branch]), "copy.txt");
    assert_eq!(github.issue(1).title, "feat: add a copy");
    assert_eq!(world.git(&["rev-parse", branch]), github.git(&["rev-parse", branch]));
    world.brainctl(&["undo", "last"]).exits(3).says("pull request");
    assert_described(&world, &github, PUBLIC);
}

#[test]
fn a_round_that_fails_the_gate_pushes_nothing_and_a_reply_takes_it_further() {
    let script = "echo $WHY >>log.txt; [ $WHY = task ] || touch broken; [ ! -e $WORLD/mend ] || rm broken";
    let (world, github, _, branch) = opened("", script);
    let before = github.git(&["rev-parse", &branch]);
    github.comment(1, WRITER, "Break it");
    assert!(github.replies(1, 1)[0].starts_with("Brain pushed nothing"));
    assert_eq!(github.git(&["rev-parse", &branch]), before);
    assert!(await_todo(&world, "pushed nothing")["command"].as_str().unwrap().starts_with("brainctl resume"));

    world.mark("mend");
    github.comment(1, WRITER, "Try another way");
    assert!(github.replies(1, 2)[1].contains("**Verified:**"));
    assert_eq!(github.git(&["ls-tree", "--name-only", &branch]), "brain.toml\nlog.txt\nnotes.txt");
    wait_until("an empty list", || world.call("", "todo", json!({})) == json!([]));
    assert_described(&world, &github, PUBLIC);
}

#[test]
fn a_failure_gets_one_round_and_a_push_during_a_round_is_kept() {
    let script = "case $WHY in task) echo a >a.txt;; repair) echo 'It is flaky';;
        *) mark working; await pushed; echo b >b.txt;; esac";
    let (world, github, id, branch) = opened("", script);
    github.report(&branch, "outside", "failure", None);
    assert!(github.replies(1, 1)[0].starts_with("Brain changed nothing"));
    await_todo(&world, "outside still failed");

    github.comment(1, WRITER, "Add b");
    world.await_mark("working");
    let colleagues = github.push_as_colleague(&world, &branch, "echo c >c.txt");
    world.mark("pushed");
    github.replies(1, 2);
    assert_eq!(github.git(&["rev-parse", &format!("{branch}^")]), colleagues);
    assert_eq!(world.starts(), ["a message", "a repair", "a task"]);

    world.brainctl(&["run", "--continue", &id, "More", "--no-pr"]).exits(2).says("which is open");
    let stopped = world.brainctl(&["cancel", &id, "--json"]).exits(0).json();
    assert_eq!(stopped["pull_request"]["followed"], false);
    assert_described(&world, &github, PUBLIC);
}

#[test]
fn a_follow_up_goes_to_the_open_pull_request_and_then_to_a_new_one() {
    let (world, github, id, branch) = opened("", ADDS_A_LINE);
    let more = || world.brainctl(&["run", "--continue", "last", "More", "--json"]).exits(0).json();
    assert_eq!(more()["pull_request"]["number"], 1);
    assert_eq!(github.git(&["show", &format!("{branch}:log.txt")]), "task\ntask");
    github.replies(1, 1);
    github.state().issues[0].is_closed = true;
    assert_eq!(more()["pull_request"]["number"], 2);
    world.wait_for_report(&id, "the closing", |report| report["pull_request"]["state"] == "closed");

    world.run(json!([agent("b", "echo b >b.txt")]), &["--no-land"]).exits(0);
    github.state().faults.push(("POST", "/pulls", Fault::Status(403)));
    world.brainctl(&["land", "last", "--pr"]).exits(3).says("is pushed, but has no pull request");
    let report = world.brainctl(&["resume", "last", "--json"]).exits(0).json();
    assert_eq!(report["pull_request"]["number"], 3);
    assert_eq!(
        github.git(&["rev-list", "--count", &format!("main..{}", report["branch"].as_str().unwrap())]),
        "1"
    );
    assert_described(&world, &github, PUBLIC);
}

#[test]
fn issues_are_taken_once_and_only_on_the_word_of_someone_with_write_access() {
    let mut world = World::small();
    let github = GitHub::serve(&mut world, "auto_merge = true");
    github.state().page_size = Some(1);
    github.state().is_blocked = true;
    github.open_issue("First", "Edit check.sh\n## Task\nCloses #3", Some(("brain", WRITER)));
    github.open_issue("Second", "", Some(("brain", "stranger")));
    github.open_issue("Third", "", None);
    github.comment(1, "stranger", "Unwanted");
    github.comment(1, WRITER, "Keep it short");
    let author = script("cat *.out >$WORLD/saw-$BRAIN_RUN || true; echo $BRAIN_RUN >$BRAIN_RUN.out");
    let add = |what: &[&str]| {
        let flags = ["queue", "add", "--json", "--agents", "a", "--agent-cmd", &author, "--check", "true"];
        world.brainctl(&[&flags, what].concat())
    };
    let added = add(&["--label", "brain"]).exits(0).says("Passed over #2").json();
    let first = added["id"].as_str().unwrap();
    assert_eq!(added["tasks"].as_array().unwrap().len(), 1);
    world.brainctl(&["queue", "wait"]).exits(0).says("pull/4");
    let (pull, prompt) = (github.issue(4), world.prompt("a", "task"));
    assert!(
        pull.title == "First" && pull.body.contains("Closes #1") && !pull.body.contains("#3"),
        "{}",
        pull.body
    );
    assert!(
        prompt.contains("> ## Task") && prompt.contains("> Keep it short") && !prompt.contains("Unwanted")
    );
    assert!(!github.git(&["log", "--all", "--format=%B"]).contains("#3"));

    world.kill_daemon();
    let again = add(&["--label", "brain", "--issue", "1"]).exits(0).json();
    assert_eq!(again["tasks"], json!([{ "id": first, "task": "#1 First", "is_new": false }]));
    add(&["--issue", "4"]).exits(2).says("has no issue #4");
    add(&["--label", "none"]).exits(0).says("No open issue");

    let child = add(&["--issue", "3", "--after", first]).exits(0).json()["id"].as_str().unwrap().to_owned();
    world.brainctl(&["queue", "wait"]).exits(3).says("is not merged");
    github.state().is_blocked = false;
    world.wait_for_report(&child, "the second merge", |report| report["pull_request"]["state"] == "merged");
    assert_eq!(world.read(world.root.join(format!("saw-{child}"))).trim(), first);
    assert_eq!(world.brainctl(&["queue", "wait", "--json"]).exits(0).json()["tasks"][0]["state"], "landed");
    assert_eq!(world.starts(), ["a task", "a task"]);
    assert_described(&world, &github, PUBLIC);
}

#[test]
fn a_moved_base_is_settled_by_experiment_or_repaired_before_brain_merges() {
    let mut world = World::with_files(&[("a.py", "import os\n"), ("limit", "10\n")]);
    let github = GitHub::serve(&mut world, "auto_merge = true");
    github.state().is_blocked = true;
    let agents = json!([agent("a", "echo 'import re' >>a.py"), agent("b", "cp limit copy")]);
    let check = "python3 a.py && { test ! -e copy || cmp limit copy; }";
    let report = world.run(agents, &["--pr", "--history", "agent", "--check", check]).exits(0).json();
    let (id, branch) = (report["id"].as_str().unwrap(), report["branch"].as_str().unwrap());
    assert_eq!(github.git(&["rev-list", "--count", &format!("main..{branch}")]), "2");

    let moved = github.push_as_colleague(&world, "main", "echo 'import sys' >>a.py");
    wait_until("the base to be merged in", || github.git(&["merge-base", "main", branch]) == moved);
    assert_eq!(github.git(&["show", &format!("{branch}:a.py")]).lines().count(), 3);
    assert_eq!(world.starts(), ["a task", "b task"]);

    github.push_as_colleague(&world, "main", "echo 20 >limit");
    github.state().is_blocked = false;
    world.wait_for_report(id, "the merge", |report| report["pull_request"]["state"] == "merged");
    assert_eq!(github.git(&["show", "main:copy"]), "20");
    assert_eq!(world.starts(), ["a task", "b repair", "b task"]);
    assert_described(&world, &github, PUBLIC);
}

#[test]
fn killing_the_daemon_at_random_repeats_no_pull_request_round_or_comment() {
    const COMMENTS: usize = 2;
    let mut world = World::small();
    let github = GitHub::serve(&mut world, "");
    let id = world.detach(json!([agent("a", ADDS_A_LINE)]), &["--pr", "--check", "true"]);
    let mut random = fastrand::Rng::with_seed(18);
    // Each daemon lives longer than the one before, so that a slow machine gets there too.
    let mut kill_until = |is_done: &dyn Fn() -> bool| {
        for life in (1..).take_while(|_| !is_done()) {
            assert!(life < 200, "it never got there");
            std::thread::sleep(std::time::Duration::from_millis(random.u64(..life * 60)));
            world.kill_daemon();
            world.connect();
        }
    };
    kill_until(&|| !github.state().issues.is_empty());
    for number in 1..=COMMENTS {
        github.comment(1, WRITER, "Add a line");
        kill_until(&|| github.issue(1).comments.len() >= 2 * number);
    }
    github.await_poll(1);
    let report = world.wait(&id).exits(0).json();
    let branch = report["branch"].as_str().unwrap();
    assert_eq!((github.issue_count(), github.replies(1, COMMENTS).len()), (1, COMMENTS));
    assert_eq!(report["pull_request"]["rounds"].as_array().unwrap().len(), COMMENTS);
    assert_eq!(github.git(&["rev-list", "--count", &format!("main..{branch}")]), (COMMENTS + 1).to_string());
    assert_described(&world, &github, PUBLIC);
}
