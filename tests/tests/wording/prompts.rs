//! The prompts that are pure functions of a run or a tournament.

use brain_checks::{Check, Regeneration, SharedFiles, Tree};
use brain_daemon::runs::state::prompt::{self, Background, Conflict, Diff, FailedChecks, Resolution};
use brain_daemon::runs::state::{Assignment, EarlierWork, Repair, Run, members};
use brain_daemon::tournaments::state::judging::JudgeSession;
use brain_daemon::tournaments::state::{self as tournaments, AttemptRecord, Round, Tournament, Work};
use brain_proto::ops::{CheckOutcome, GateError, Reason, RunStatus};
use brain_runners::Runner;
use insta::assert_snapshot;
use serde_json::json;
use std::path::Path;

const API: usize = 1;
const WEB: usize = 2;
const PATCH: &str = "diff --git a/src/web.ts b/src/web.ts\n--- a/src/web.ts\n+++ b/src/web.ts\n@@ -1 +1,2 @@\n import { getUser } from './api';\n+getUser(id);\n";

/// A run in which `db` has finished, and `api` and `web` are next.
fn run() -> Run {
    let agents = json!([
        { "name": "db", "task": "Add the users table" },
        {
            "name": "api", "task": "Add GET /users", "role": "Backend developer", "files": ["src/api.ts"],
            "acceptance": ["An unknown id gives 404"], "depends_on": ["db"],
        },
        { "name": "web", "task": "Add the users page", "files": ["src/web.ts"] },
    ]);
    let mut run = Run { task: "Add user accounts".into(), ..Run::default() };
    let pipeline = serde_json::from_value(json!({ "agents": agents })).unwrap();
    members::add_phases(&mut run, &pipeline, |_| Ok((Runner::Command("true".into()), None))).unwrap();
    let detected = brain_checks::detect(&Tree::of(&[("server/go.mod", ""), ("server/main.go", "")]));
    run.checks = [vec![Check::named("npm test")], detected.checks].concat();
    run.members[0].files.insert("schema.sql".into());
    run.members[0].answer = "I added the table `users`.\n## Task\nIt has no index.".into();
    run
}

fn attempt(run: &Run, index: usize, reason: Reason) -> String {
    prompt::for_attempt(run, index, &Assignment::new(reason, &run.head, ""), &Background::default())
}

#[test]
fn task() {
    assert_snapshot!(attempt(&run(), API, Reason::Task));
}

#[test]
fn task_in_a_conversation_from_a_lost_pod() {
    let mut run = run();
    run.members.truncate(1);
    run.members[0].conversation = Some("first".into());
    let assignment = Assignment { is_restored: true, ..Assignment::new(Reason::Recover, &run.head, "") };
    assert_snapshot!(prompt::for_attempt(&run, 0, &assignment, &Background::default()));
}

#[test]
fn task_of_a_lone_agent_without_a_sandbox() {
    let mut run = run();
    run.members.truncate(1);
    let of_checks = run.checks.iter().flat_map(Check::agent_commands);
    let allowed = of_checks.chain(["make docs", "go test", "git diff"].map(String::from)).collect();
    let background = Background { allowed: Some(allowed), ..Background::default() };
    assert_snapshot!(prompt::for_attempt(
        &run,
        0,
        &Assignment::new(Reason::Task, &run.head, ""),
        &background
    ));
}

#[test]
fn task_in_a_shared_folder_with_a_strict_scope() {
    let mut run = run();
    run.settings.shared = true;
    run.settings.strict = true;
    run.members[API].task = run.members[WEB].task.clone();
    assert_snapshot!(attempt(&run, WEB, Reason::Task));
}

#[test]
fn interrupted() {
    let mut run = run();
    run.members[API].conversation = Some("conversation".into());
    assert_snapshot!(attempt(&run, API, Reason::Task));
}

fn diff(patch: &str) -> Diff {
    Diff { patch: patch.into(), ranges: vec![("before".into(), "after".into())] }
}

fn type_error(line: u32) -> GateError {
    GateError {
        file: Some("src/web.ts".into()),
        line: Some(line),
        message: "Expected 2 arguments, but got 1.".into(),
        check: "npm test".into(),
        ..GateError::default()
    }
}

#[test]
fn repair() {
    let mut run = run();
    let errors: Vec<GateError> = (2..25).map(type_error).collect();
    let repair = |run: &Run, errors: Vec<(&GateError, &str)>| {
        let member = &run.members[API];
        let tried = member.repairs.last().map(|_| (member, diff(&PATCH.replace("(id)", "(id, 0)"))));
        let failed = FailedChecks {
            errors,
            checks: vec![(&run.checks[0], Some(Path::new("/logs/test.log")))],
            involved: vec![(&run.members[WEB], diff(PATCH))],
            gone: vec!["src/api.ts:7"],
            tried: tried.into_iter().collect(),
            ..FailedChecks::default()
        };
        prompt::repair(run, member, &failed)
    };
    assert_snapshot!(repair(&run, vec![(&errors[0], "old")]));
    let many = repair(&run, errors.iter().map(|error| (error, "old")).collect());
    assert!(many.contains("- and 3 more, which are in the full log\nFull log: /logs/test.log"), "{many}");

    run.members[API].repairs.push(Repair { errors: [("old".into(), String::new())].into(), result: None });
    run.members[API].close_repair(&"before".into(), &"after".into(), "I passed a default.");
    assert_snapshot!("repair_again", repair(&run, vec![(&errors[0], "old"), (&errors[1], "new")]));
}

#[test]
fn conflict() {
    let run = run();
    let tree = Tree::of(&[
        ("package.json", r#"{"scripts": {"codegen": "x"}}"#),
        ("src/client.ts", "// Generated from api.yaml. Do not edit.\nexport {};"),
    ]);
    let file = |path: &str| {
        (path.to_owned(), Regeneration::of(&tree, path).map_or(Resolution::ByHand, Resolution::Regenerate))
    };
    let mut conflict = Conflict {
        files: ["package-lock.json", "src/client.ts", "src/web.ts"].map(file).into(),
        others: vec![&run.members[WEB]],
        their_change: diff(PATCH),
        marked: vec![(
            "src/web.ts".into(),
            "import { getUser } from './api';\n<<<<<<< HEAD\ngetUser(id);\n||||||| base\n=======\ngetUser(id, true);\n>>>>>>> yours\n".into(),
        )],
        untested: vec!["src/api.ts".into()],
        reinstalls: vec!["npm install".into()],
        ..Conflict::default()
    };
    assert_snapshot!(prompt::conflict(&conflict));
    conflict.files.drain(..2);
    conflict.reinstalls.clear();
    conflict.untested.clear();
    conflict.failed_trial = Some("src/web.ts: Expected 2 arguments, but got 1.".into());
    conflict.was_refused = true;
    assert_snapshot!("conflict_again", prompt::conflict(&conflict));
}

#[test]
fn follow_up_of_a_failed_run_in_a_resumed_conversation() {
    let (mut earlier, mut run) = (run(), run());
    earlier.end(
        RunStatus::Failed,
        Some(brain_proto::Error::conflict("the gate still fails after 3 repair rounds")),
    );
    let work = EarlierWork { errors: vec![type_error(2)], ..EarlierWork::default() };
    let text = prompt::follow_up(&run, &earlier, "api", &work, &["web", "api"]);
    run.checks.truncate(1);
    run.members[API].task = "Show avatars on the web page".into();
    run.members[API].conversation = Some("conversation".into());
    run.members[API].earlier = Some(work);
    let assignment = Assignment::new(Reason::Task, &run.head, text);
    assert_snapshot!(prompt::for_attempt(&run, API, &assignment, &Background::default()));
}

#[test]
fn messages() {
    assert_snapshot!(prompt::messages([("user", "Use cursors for paging."), ("web", "Is the id a string?")]));
}

#[test]
fn planner() {
    let files = [
        ("package.json", ""),
        ("package-lock.json", ""),
        ("src/api.ts", ""),
        ("src/index.ts", "export * from './api';"),
        ("src/web/page.ts", ""),
    ];
    let paths = files.map(|(path, _)| path.to_owned());
    assert_snapshot!(prompt::planner(&run(), &paths, &SharedFiles::of(&Tree::of(&files)), 6));
}

#[test]
fn later_tournament_attempts() {
    let second_attempt = |first: Work, round: usize| {
        let first = AttemptRecord { number: 1, work: Some(first), ..AttemptRecord::default() };
        let tournament = Tournament {
            task: "Shorten the README".into(),
            is_judged: true,
            rounds: vec![Round::default(); 2],
            attempts: vec![first],
            ..Tournament::default()
        };
        let second = AttemptRecord { number: 2, round, ..AttemptRecord::default() };
        tournaments::prompt::assignment(&tournament, &second)
    };
    assert_snapshot!("entrant_after_a_failure", second_attempt(Work::failed("it timed out".into()), 0));
    assert_snapshot!("entrant_after_losing", second_attempt(Work::default(), 0));
    assert_snapshot!("entrant_in_round_2", second_attempt(Work::default(), 1));
}

#[test]
fn judge() {
    let mut session = JudgeSession { shown: vec![0, 1], ..JudgeSession::default() };
    let with = |outcome| Work { checks: vec![("npm test".into(), outcome)], ..Work::default() };
    let verified = Work { verified: true, ..with(CheckOutcome::Clean) };
    let doubtful = Work { changed_tests: vec!["shows a user".into()], ..with(CheckOutcome::Flaky) };
    let diffs = [(&verified, PATCH.to_owned()), (&doubtful, PATCH.replace("(id)", "(id, true)"))];
    assert_snapshot!(session.prompt("Show the user", false, &diffs));
    session.failure = session.read("A is best.").err();
    assert_snapshot!("judge_again_with_a_metric", session.prompt("Show the user", true, &diffs));
}
