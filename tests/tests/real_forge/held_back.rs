//! What must hold back a merge or a push, and how the user learns of it.

use crate::github::{ADDS_A_LINE, await_todo, opened};
use brain_tests::github::{Fault, GitHub, WRITER};
use brain_tests::runs::{agent, assert_note, script};
use brain_tests::{World, wait_until};
use serde_json::json;

/// A pull request that Brain would merge, if the base's rules did not forbid that for now.
fn blocked(script: &str) -> (World, GitHub, String, String) {
    let mut world = World::small();
    let github = GitHub::serve(&mut world, "auto_merge = true");
    github.state().is_blocked = true;
    let flags = ["--pr", "--check", "test ! -e broken", "--retries", "1"];
    let report = world.run(json!([agent("a", script)]), &flags).exits(0).json();
    let text = |field: &str| report[field].as_str().unwrap().to_owned();
    (world, github, text("id"), text("branch"))
}

fn assert_not_merged(github: &GitHub) {
    github.state().is_blocked = false;
    (0..4).for_each(|_| github.await_poll(1));
    assert!(!github.issue(1).is_closed);
}

fn await_merge(world: &World, id: &str) {
    world.wait_for_report(id, "the merge", |report| report["pull_request"]["state"] == "merged");
}

fn last_round(world: &World, id: &str) -> String {
    let report =
        world.wait_for_report(id, "a round", |report| report["pull_request"]["rounds"][0].is_string());
    report["pull_request"]["rounds"].as_array().unwrap().last().unwrap().as_str().unwrap().to_owned()
}

#[test]
fn merging_the_base_does_not_finish_a_round_that_was_landed_unfinished() {
    let (world, github, id, branch) = blocked(
        "echo $WHY >>log.txt; case $WHY in task) echo mine >notes.txt;;
           message) echo 'OUTCOME: partial';; conflict) echo both >notes.txt;; esac",
    );
    github.comment(1, WRITER, "Add more");
    github.replies(1, 1);
    world.brainctl(&["land", &last_round(&world, &id)]).exits(0);
    let moved = github.push_as_colleague(&world, "main", "echo other >notes.txt");
    wait_until("the base to be merged in", || github.git(&["merge-base", "main", &branch]) == moved);
    let update = last_round(&world, &id);
    world.wait(&update).exits(0);
    assert_not_merged(&github);

    world.brainctl(&["run", "--continue", &update, "Finish it"]).exits(0);
    await_merge(&world, &id);
}

#[test]
fn a_round_whose_pull_request_is_closed_keeps_its_work_and_says_why_it_ended() {
    let (world, github, id, _) =
        blocked("echo $WHY >>log.txt; [ $WHY = task ] || { mark working; await never; }");
    github.comment(1, WRITER, "Add a line");
    world.await_mark("working");
    let round = last_round(&world, &id);
    github.state().issues[0].is_closed = true;
    assert_note(&world.wait(&round).exits(1).json(), "/pull/1 is closed");
    world.brainctl(&["diff", &round]).exits(0).says("+message");
    let more = ["run", "--continue", &round, "More", "--agent-cmd", "touch more", "--no-land"];
    world.brainctl(&more).exits(0).says("gets only the work that was not pushed there");
}

#[test]
fn a_follow_up_that_is_kept_back_is_named_as_what_holds_up_the_rounds() {
    let (world, github, id, _) = opened("", ADDS_A_LINE);
    let kept = world.brainctl(&["run", "--continue", &id, "Try", "--no-land", "--json"]).exits(0).json();
    github.comment(1, WRITER, "Add a line");
    await_todo(&world, "no round starts until you land or cancel that");
    world.brainctl(&["cancel", kept["id"].as_str().unwrap()]);
    let round = world.wait(&last_round(&world, &id)).exits(0).json();
    assert_eq!(
        github.git(&["show", &format!("{}:log.txt", round["pull_request"]["branch"].as_str().unwrap())]),
        "task\nmessage"
    );
}

#[test]
fn a_follow_up_takes_the_place_of_a_task_whose_pull_request_was_closed() {
    let mut world = World::small();
    let github = GitHub::serve(&mut world, "auto_merge = true");
    github.state().is_blocked = true;
    github.open_issue("First", "", None);
    let author = script(
        "closed=$(prompt | grep -o 'HEAD[.][.][.][0-9a-f]*' || true)
        if [ -n \"$closed\" ]; then git diff $closed | git apply; fi; echo $WHY >>log.txt",
    );
    let add = [
        "queue",
        "add",
        "--json",
        "--issue",
        "1",
        "--agents",
        "a",
        "--agent-cmd",
        &author,
        "--check",
        "true",
    ];
    let id = world.brainctl(&add).exits(0).json()["id"].as_str().unwrap().to_owned();
    world.brainctl(&["queue", "wait"]).exits(0);
    github.state().issues[1].is_closed = true;
    let again = world.brainctl(&["run", "--continue", &id, "Another way", "--json"]).exits(0).json();
    assert_note(&again, "/pull/2 was closed, so agents start without its work");
    assert!(github.issue(3).body.contains("Closes #1"));
    world.wait_for_report(&id, "the closing", |report| report["pull_request"]["state"] == "closed");
    world.brainctl(&["recall", &format!("run/{id}")]).exits(0).says("closed unmerged");
    github.state().is_blocked = false;
    await_merge(&world, again["id"].as_str().unwrap());
    assert_eq!(github.git(&["show", "main:log.txt"]), "task\ntask");
    assert_eq!(world.brainctl(&["queue", "wait", "--json"]).exits(0).json()["tasks"][0]["state"], "landed");
}

#[test]
fn the_comment_of_a_cancelled_round_holds_the_merge_until_resume_answers_it() {
    let (world, github, id, _) =
        blocked("echo $WHY >>log.txt; [ $WHY = task ] || { mark working; await allowed; }");
    github.comment(1, WRITER, "Add a line");
    world.await_mark("working");
    world.brainctl(&["cancel", &last_round(&world, &id)]);
    await_todo(&world, "the round for a comment was cancelled");
    assert_not_merged(&github);

    world.brainctl(&["resume", &id]).exits(0);
    wait_until("a second round", || world.starts().len() == 3);
    world.brainctl(&["cancel", &id]).exits(0);
    world.mark("allowed");
    world.brainctl(&["resume", &id]).exits(0);
    await_merge(&world, &id);
    assert_eq!(world.starts(), ["a message", "a message", "a message", "a task"]);
    assert!(github.replies(1, 1)[0].starts_with("Brain pushed"));
}

#[test]
fn a_push_over_a_failed_update_loses_neither_a_comment_nor_the_users_follow_up() {
    let (world, github, id, branch) = blocked(
        "echo mine >notes.txt; if [ $WHY = conflict ]; then touch broken; fi
         if [ -e $WORLD/mend ]; then rm -f broken; echo $WHY >answer.txt; fi",
    );
    let conflict = |text: &str, replies: usize| {
        github.push_as_colleague(&world, "main", &format!("echo {text} >notes.txt"));
        assert!(github.replies(1, replies)[replies - 1].starts_with("Brain pushed nothing"));
    };
    let settle =
        || github.push_as_colleague(&world, &branch, "git merge -q -s ours --no-commit origin/main >&2");

    conflict("other", 1);
    let own = world.brainctl(&["run", "--continue", &last_round(&world, &id), "Try", "--json"]).json();
    let own = own["id"].as_str().unwrap();
    settle();
    await_todo(&world, &format!("brainctl cancel {own}"));
    world.brainctl(&["cancel", own]);

    conflict("another", 2);
    github.comment(1, WRITER, "Add an answer");
    assert!(github.replies(1, 3)[2].starts_with("Brain pushed nothing"));
    world.mark("mend");
    settle();
    assert!(github.replies(1, 4)[3].contains("**Verified:**"));
    assert_eq!(github.git(&["show", &format!("{branch}:answer.txt")]), "message");
}

#[test]
fn the_token_does_not_follow_a_remote_that_changed_during_the_run() {
    let (mut world, mut elsewhere) = (World::small(), World::small());
    let (github, other) = (GitHub::serve(&mut world, ""), GitHub::serve(&mut elsewhere, ""));
    let point_at = |forge: &GitHub| {
        world.git(&["remote", "set-url", "origin", &format!("{}/owner/project.git", forge.url)]);
    };
    let id = world.detach(json!([agent("a", "touch a; mark working; await changed")]), &["--pr"]);
    world.await_mark("working");
    point_at(&other);
    world.mark("changed");
    world.wait(&id).exits(3).says("no longer leads to");
    world.brainctl(&["land", &id]).says("no longer leads to");
    assert!(other.state().exchanges.is_empty());

    point_at(&github);
    world.brainctl(&["land", &id]).exits(0);
    assert_eq!((github.issue_count(), other.issue_count()), (1, 0));
}

#[test]
fn a_check_that_will_give_no_verdict_is_reported_until_it_does() {
    let (world, github, _, branch) = opened("", ADDS_A_LINE);
    for (conclusion, said) in [
        ("cancelled", "job was cancelled"),
        ("action_required", "job waits for someone"),
        ("stale", "job ended without a verdict"),
    ] {
        github.report(&branch, "job", conclusion, Some(""));
        await_todo(&world, said);
    }
    github.report(&branch, "job", "success", Some(""));
    github.state().faults = vec![("GET", "/check-runs", Fault::Status(403)); 1000];
    await_todo(&world, "check runs cannot be read");
    github.state().faults.clear();
    wait_until("an empty list", || world.call("", "todo", json!({})) == json!([]));
    assert_eq!(world.starts(), ["a task"]);
}
