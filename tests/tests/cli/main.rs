//! Checks that the manual's examples work and that its links resolve.

mod commands;

use brain_tests::{World, examples, repository};
use regex::Regex;
use serde_json::json;
use std::fs;

#[test]
fn the_readmes_examples_run_with_a_scripted_agent() {
    for readme in ["README.md", "README.zh-CN.md"] {
        let world = World::with_files(&[
            ("test.sh", "ls *.made"),
            ("TODO.md", "- [ ] Make it\n"),
            ("bench.sh", "echo ms: $((100 - 20 * $(ls *.made | wc -l)))"),
        ]);
        world
            .write(world.paths.config(), "[run]\nagent_cmd = 'echo $BRAIN_RUN > $BRAIN_SESSION_NAME.made'\n");
        // Building, testing and installing are what .ci/run does.
        let blocks = examples(readme, "sh").into_iter().filter(|block| !block.starts_with("cargo"));
        // The `real_forge` suite has a tracker to take issues from.
        let without_forge = |block: String| {
            block.lines().filter(|line| !line.contains("--pr")).collect::<Vec<_>>().join("\n")
        };
        let printed: String = blocks.map(|block| world.sh(&without_forge(block))).collect();
        assert!(printed.contains("1 landed"), "{printed}");
        assert!(
            printed.contains("+++ b/agent-1.made") && world.git(&["log", "--format=%s"]).contains("Undo")
        );
        assert!(readme != "README.md" || printed.contains("never on Fridays"));
    }
}

#[test]
fn the_example_pipeline_and_settings_are_accepted() {
    let world = World::small();
    ["claude", "codex", "make"].into_iter().for_each(|program| world.script(program, "true"));
    let [project, user] = examples("docs/configuration.md", "toml").try_into().unwrap();
    world.write("brain.toml", project);
    world.write(world.paths.config(), user);
    world.write("plan.yaml", &examples("docs/runs.md", "yaml")[0]);
    let plan = world.brainctl(&["run", "--config", "plan.yaml", "--dry-run", "--json"]).exits(0).json();
    assert_eq!(plan["plan"]["phases"][0]["agents"][1]["depends_on"], json!(["db"]));
}

#[test]
fn a_backup_of_a_live_daemon_is_restored_as_the_manual_says() {
    let world = World::plain();
    let [back_up, restore] = examples("docs/service.md", "sh").try_into().unwrap();
    world.sh(&format!("brainctl set k before\n{back_up}brainctl set k after"));
    world.brainctl(&["backup", "brain-copy.db"]).exits(2).says("Name a new file");
    world.sh(&restore);
    assert_eq!(world.call("", "get", json!({ "key": "k" }))["value"], "before");
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([\w./-]+)(?:#([\w-]+))?\)").unwrap();
    let docs = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.chain(["README.md", "README.zh-CN.md"].map(|name| repository().join(name)));
    let mut broken = Vec::new();
    for page in pages.filter(|path| path.extension().is_some_and(|ending| ending == "md")) {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target = page.with_file_name(&found[1]);
            let has_heading = |anchor: regex::Match| {
                let text = fs::read_to_string(&target).unwrap().to_lowercase();
                let mut headings =
                    text.lines().filter_map(|line| line.trim_start_matches('#').strip_prefix(' '));
                headings.any(|heading| heading.replace(['`', ','], "").replace(' ', "-") == anchor.as_str())
            };
            if !target.exists() || !found.get(2).is_none_or(has_heading) {
                broken.push(format!("{}: {}", page.display(), &found[0]));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}
