use brain_tests::World;
use brain_tests::runs::{agent, assert_note};
use serde_json::json;

#[test]
fn commits_untracked_files_and_nested_repositories_are_all_saved() {
    let world = World::with_files(&[(".gitignore", "lib/\n")]);
    let body = "echo 1 > committed; git add .; git commit -qm 'My own commit'; echo 2 > untracked
        git init -q empty; echo 3 > empty/file
        git init -q full; echo 4 > full/file; git -C full add .; git -C full commit -qm nested
        mkdir lib; echo 5 > lib/ignored; touch \"$(git rev-parse --git-dir)/index.lock\"";
    let report = world.run(json!([agent("a", body)]), &[]).exits(0).json();
    assert_eq!(
        world.sh(
            "cat committed untracked empty/file full/file $BRAIN_HOME/runs/*/ignored/a/lib/ignored | xargs"
        ),
        "1 2 3 4 5"
    );
    assert!(world.git(&["log", "--format=%s"]).contains("My own commit"));
    assert_note(&report, "files that git ignores (lib)");
}

#[test]
fn when_saving_fails_nothing_is_removed_until_it_can_be_saved() {
    let world = World::small();
    // A file where the folder of this agent's refs belongs makes every save fail.
    let body = "[ $(wc -l < $WORLD/starts) -gt 1 ] && exit; echo precious > committed; git add .; git commit -qm work; echo rare > untracked
        git -C $BRAIN_ROOM update-ref refs/brain/$BRAIN_RUN/a main; pwd > $WORLD/tree";
    let id = world.run(json!([agent("a", body)]), &[]).exits(1).says("saving its work failed").json()["id"]
        .clone();
    let survives =
        || assert_eq!(world.sh("cd $(cat $WORLD/tree); cat committed untracked"), "precious\nrare");
    survives();
    for arguments in [&["gc", "--dry-run"][..], &["gc"]] {
        world.brainctl(arguments).exits(1).says("Kept:");
        survives();
    }
    world.git(&["update-ref", "-d", &format!("refs/brain/{}/a", id.as_str().unwrap())]);
    world.brainctl(&["gc"]).exits(0);
    assert!(world.worktrees().is_empty() && world.is_in_git("precious") && world.is_in_git("rare"));
    world.brainctl(&["resume", "last"]).exits(0);
    assert_eq!(world.read("untracked"), "rare\n");
}

#[test]
fn a_write_into_the_users_checkout_is_reported_and_is_not_checked_work() {
    let world = World::small();
    let report = world
        .run(
            json!([agent("a", "echo stray > $BRAIN_ROOM/stray.txt; touch own")]),
            &["--check", "test ! -e stray.txt"],
        )
        .exits(0)
        .json();
    assert_note(&report, "were not checked: stray.txt");
    assert_eq!(
        (&report["files"], world.git(&["status", "--porcelain"])),
        (&json!(["own"]), "?? stray.txt".into())
    );
    assert_note(
        &world.run(json!([agent("a", "echo stray > $BRAIN_ROOM/only.txt")]), &[]).exits(1).json(),
        "only.txt",
    );
}

#[test]
fn twenty_runs_with_large_build_folders_leave_the_disk_as_it_was_and_every_attempt_in_git() {
    let world = World::with_files(&[(".gitignore", "build/\n")]);
    let build = "mkdir -p build; head -c 2000000 /dev/zero > build/big";
    let start = |number: u32| {
        world.detach(
            json!([agent("a", &format!("{build}; echo attempt-{number}. > a"))]),
            &["--no-land", "--check", build],
        )
    };
    (0..20).map(start).collect::<Vec<_>>().iter().for_each(|run| drop(world.wait(run).exits(0)));
    assert!(world.worktrees().is_empty());
    assert!(world.sh("du -sk $BRAIN_HOME/runs | cut -f1").parse::<u32>().unwrap() < 2000);
    world.brainctl(&["gc", "--days", "0"]).exits(0);
    assert!((0..20).all(|number| world.is_in_git(&format!("attempt-{number}."))));
}
