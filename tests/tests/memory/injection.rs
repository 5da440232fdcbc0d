//! What is added to a prompt unasked, and what is not.

use crate::{files_holding, folder, found, remember, say};
use brain_tests::World;
use serde_json::{Value, json};

fn inject(world: &World, session: &str, prompt: &str) -> String {
    let briefing = world.call("", "memory_context", json!({ "query": prompt, "session_id": session }));
    briefing["text"].as_str().unwrap().to_owned()
}

fn converse(world: &World, session: &str, turns: &[(&str, &str)]) {
    let turn = |(role, content): &(&str, &str)| json!({ "role": role, "content": content });
    let messages = Value::from_iter(turns.iter().map(turn));
    world.call("", "capture", json!({ "session_id": session, "messages": messages }));
}

#[test]
fn a_report_gets_the_cause_and_the_fix_of_its_precedent_once_and_other_prompts_get_nothing() {
    let world = World::plain();
    let summary = format!(
        "All done.\n\n## Testing\n{}\n\n## Root cause\n`slugify` strips before it collapses separators.\n\n\
         ## Solution\nIt now strips last, in `text.py`.",
        "The slug of each sample title has no trailing dash or underscore. ".repeat(80)
    );
    let report = "slugify leaves a trailing dash\nWhen an article's title ends in punctuation or an underscore, \
        the generated slug keeps the separator, so permalinks, canonical URLs and the sitemap disagree.";
    converse(
        &world,
        "slugs",
        &[("user", report), ("assistant", "Let me try again and run the tests."), ("assistant", &summary)],
    );
    converse(&world, "dates", &[("user", "The sitemap has wrong dates"), ("assistant", "Ok, thanks. Done.")]);
    let again = "Trailing underscore in slugs\nOur blog's permalinks end in a separator whenever a headline has \
        punctuation last. slugify should drop that dash, since crawlers treat both URLs as duplicate pages.";

    let given = inject(&world, "new", again);
    assert!(given.contains("before it collapses") && given.contains("now strips last"), "{given}");
    assert!(given.len() <= 4000 && !given.contains("Let me") && !given.contains("wrong dates"), "{given}");
    world.brainctl(&["daemon", "restart"]).exits(0);
    assert_eq!(inject(&world, "new", again), "");
    world.call("", "memory_conversation", json!({ "session_id": "new", "compacted": true }));
    assert_eq!(inject(&world, "new", again), given);
    for prompt in [
        "try again",
        "ok, thanks",
        "run the tests",
        "Import the article bucket into Terraform's remote state on AWS",
    ] {
        assert_eq!(inject(&world, "other", prompt), "", "{prompt}");
    }
    let explained = world.brainctl(&["recall", "try again, kumquat", "--explain"]).exits(0);
    explained.says("No memory has: kumquat").says("has try").says("would not be injected");
    let explained = world.brainctl(&["recall", again, "--explain", "--limit", "1"]).exits(0);
    explained.says("chosen: it gives the cause or the fix").says("left out: others fill the limit");
}

#[test]
fn no_amount_of_chatter_displaces_a_note() {
    let world = World::plain();
    let prompt = "Bump the dependencies and refresh the lock file";
    remember(&world, "deps", "When bumping dependencies, keep left-pad pinned at 1.1");
    for number in 0..60 {
        let reply = format!("I did bump the dependencies and refresh the lock file, in batch {number}");
        converse(&world, &format!("s{number}"), &[("user", prompt), ("assistant", &reply)]);
    }
    let given = inject(&world, "new", &format!("Please {prompt}."));
    assert!(given.contains("left-pad") && !given.contains(", user]"), "{given}");
}

#[test]
fn in_a_small_workspace_a_note_must_cover_the_prompt_and_a_stale_one_still_beats_a_chance_match() {
    let world = World::with_files(&[("api/billing.py", "total = 1\n")]);
    remember(&world, "deploys", "We never deploy on Fridays");
    remember(&world, "bill", "Rounding in api/billing.py must use bankers rounding");
    remember(&world, "tests", "Tests need the docker postgres container running");
    for (prompt, note) in [
        ("how do we deploy?", "Fridays"),
        ("Fix the failing deploy script", "Fridays"),
        ("fix the rounding in billing", "bankers"),
        ("Add a discount to billing, with rounding to cents, and show it in the customer's email", "bankers"),
        ("How do I run the tests?", "docker"),
    ] {
        let given = inject(&world, prompt, prompt);
        assert!(given.contains(note) && given.lines().count() == 2, "{prompt}: {given}");
    }
    for prompt in [
        "what is a good pasta for Friday",
        "how do I round a corner in CSS",
        "change the bill of rights essay",
        "write a Terraform module for a docker registry",
        "Add a dark mode toggle to the navbar with Tailwind",
    ] {
        assert_eq!(inject(&world, "s", prompt), "", "{prompt}");
    }
    assert_eq!(found(&world, "docker registry", "key"), ["tests"], "an explicit recall is less strict");

    say(&world, "css", &["how do I round a corner in CSS"]);
    world.sh("rm api/billing.py");
    let given = inject(&world, "s", "bankers rounding");
    assert!(given.lines().nth(1).unwrap().contains("note bill by user; stale"), "{given}");
    assert_eq!(found(&world, "bankers rounding", "key")[0], "bill");
}

#[test]
fn a_rule_whose_path_matches_no_file_is_saved_with_a_warning() {
    let world = World::with_files(&[("packages/prompts/src/a.ts", ""), (".github/ci.yml", "")]);
    let pin = |glob: &str| {
        world.sh(&format!("cd packages/prompts && brainctl remember r Rule --pin --path '{glob}'"))
    };
    let reply = pin("src/**");
    for part in ["as a rule", "matches no file", world.room(), "`packages/prompts/src/**`"] {
        assert!(reply.contains(part), "{reply}");
    }
    for glob in ["packages/*/src", "packages/prompts", "*.ts", "*.yml"] {
        assert_eq!(pin(glob).trim(), "remembered as a rule", "{glob}");
    }
}

#[test]
fn rules_reach_the_prompts_that_they_apply_to_and_are_edited_as_markdown() {
    let world = World::with_files(&[("api/src/routes.rs", ""), ("ui/a.css", "")]);
    world.brainctl(&["remember", "style", "Write British English", "--pin"]).exits(0).says("as a rule");
    world.brainctl(&["remember", "changes", "Add a note", "--pin", "--path", "./api/**"]).exits(0);
    world.brainctl(&["remember", "changes", "Add a changeset"]).exits(0).says("as a rule");
    world.brainctl(&["memory", "rules"]).says("for api/**").says("for every prompt");
    let applying = |prompt: &str| {
        let given = inject(&world, "s", prompt);
        ["British", "changeset"].map(|word| given.matches(word).count())
    };
    assert_eq!([applying("ok"), applying("ok"), applying("A changeset for ui/a.css?")], [[1, 0]; 3]);
    assert_eq!([applying("Tidy api/src"), applying("Tidy routes.rs")], [[1, 1]; 2]);
    say(&world, "s", &["Plan a change to api/src/routes.rs"]);
    assert_eq!([applying("go ahead"), applying("Now ui/a.css")], [[1, 1], [1, 0]]);

    for (arguments, cause) in [
        (&["x", "--path", "api"][..], "Add --pin"),
        (&["x", "--pin", "--path", "a[b"], "a[b"),
        (&["x", "--pin", "--path", "!api/**"], "excludes paths"),
        (&["x", "--pin", "--path", "../other"], "inside the project"),
        (&[&"x".repeat(3990), "--pin"], "the limit is 4000"),
    ] {
        world.brainctl(&[&["remember", "bad"], arguments].concat()).exits(2).says(cause);
    }
    let rules = world.call("", "memory_rules", json!({}));
    let file = folder(&world).join(rules["rules"][0]["source"].as_str().unwrap());
    world.write(&file, world.read(&file).replace("api/**", "ui/**").replace(r#","pin":[]"#, ""));
    folder(&world);
    assert_eq!([applying("Tidy api/src"), applying("Now ui/a.css")], [[0, 0], [0, 1]]);
    world.brainctl(&["remember", "changes", "Add a changeset", "--pin=false"]).exits(0);
    world.brainctl(&["memory", "rules"]).says("no rules");
}

#[test]
fn a_rule_follows_paths_into_worktrees_and_folders_and_outlasts_a_failed_search() {
    let world = World::with_files(&[("api/a.rs", ""), ("db/old/1.sql", ""), ("ui/a.css", "")]);
    world.sh("git worktree add -q ../beside && git worktree add -q .trees/inside");
    world.brainctl(&["remember", "changes", "Add a changeset", "--pin", "--path", "api/**"]).exits(0);
    world.brainctl(&["remember", "sql", "Quote names", "--pin", "--path", "*.sql"]).exits(0);
    let applying =
        |prompt: &str| ["changeset", "Quote"].map(|word| inject(&world, "s", prompt).contains(word));
    for tree in ["../beside", ".trees/inside"] {
        let tree = world.sh(&format!("cd {tree} && pwd"));
        assert_eq!(applying(&format!("Add {}/api/new.rs", tree.trim())), [true, false], "{tree}");
        assert_eq!(applying(&format!("Tidy {}/ui/a.css", tree.trim())), [false, false], "{tree}");
    }
    assert_eq!([applying("Tidy db/"), applying("Tidy ui/")], [[false, true], [false, false]]);

    let database = rusqlite::Connection::open(&world.paths.database).unwrap();
    database.execute("DROP TABLE memory_terms", []).unwrap();
    assert_eq!(applying("Tidy api/a.rs"), [true, false]);
    assert!(world.try_call("", "memory_context", json!({ "query": "Tidy ui/a.css" })).is_err());
}

#[test]
fn work_in_a_worktree_is_not_stale_while_it_is_there_or_once_it_is_merged() {
    let world = World::with_files(&[("old.py", "one\ntwo\n")]);
    let tree = world.sh("git worktree add -q ../beside && cd ../beside && pwd");
    world.sh("cd ../beside && echo fresh > new.py && echo other > old.py && touch -t 209901010000 old.py");
    let files = ["new.py", "old.py"].map(|name| format!("{}/{name}", tree.trim()));
    let turn = json!({ "role": "assistant", "content": "Refunds are rounded now", "files": files });
    world.call("", "capture", json!({ "session_id": "s", "messages": [turn] }));
    let stale = || world.call("", "recall", json!({ "query": "refunds" }))["memories"][0]["stale"].clone();
    assert_eq!(stale(), Value::Null);
    world.sh("cp ../beside/*.py . && git worktree remove --force ../beside");
    assert_eq!(stale(), Value::Null);
    world.sh("rm new.py && git checkout -q old.py");
    assert_eq!(stale(), "new.py has since been removed, and old.py has since been rewritten");
}

#[test]
fn a_memory_about_removed_or_rewritten_files_is_marked_and_ranks_lower() {
    let lines = |word: &str| (0..40).map(|number| format!("{word} {number}\n")).collect::<String>();
    let world =
        World::with_files(&[("src/a.py", &lines("a")), ("src/b.py", &lines("b")), ("src/c.py", &lines("c"))]);
    for name in ["a", "b", "c"] {
        remember(
            &world,
            &format!("on-{name}x"),
            &format!("Refunds are rounded in src/{name}.py, and/or nowhere.py"),
        );
    }
    world.write("src/a.py", lines("  a") + "one more\n");
    world.write("src/b.py", lines("other"));
    world.sh("rm src/c.py");
    let recalled = world.call("", "recall", json!({ "query": "refunds rounded" }));
    let marks = Value::from_iter(
        recalled["memories"].as_array().unwrap().iter().map(|memory| memory["stale"].clone()),
    );
    assert!(marks[0].is_null() && recalled["memories"][0]["key"] == "on-ax", "{recalled}");
    let given = inject(&world, "s", "Where are refunds rounded?");
    for mark in ["src/b.py has since been rewritten", "src/c.py has since been removed"] {
        assert!(marks.to_string().contains(mark) && given.contains(mark), "{marks} {given}");
    }
    world.git(&["checkout", "."]);
    assert!(!inject(&world, "t", "Where are refunds rounded?").contains("stale"));
}

#[test]
fn a_secret_in_a_key_is_nowhere_on_disk_and_the_key_still_works() {
    let world = World::plain();
    let keys = ["DB_PASSWORD=hunter91", "DB_PASSWORD=hunter92"];
    keys.iter().for_each(|key| remember(&world, key, "The vault's login"));
    say(&world, "tool --password hunter93 ", &["Hello, vault"]);
    folder(&world);
    assert_eq!((files_holding(&world, "hunter9").as_str(), found(&world, "vault", "key").len()), ("", 3));
    world.brainctl(&["forget", keys[0]]).exits(0).says("forgot");
    assert_eq!(found(&world, "vault", "key").len(), 2);
}
