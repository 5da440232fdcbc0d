//! Real agents against the scripted model. The daemon's machine has no agent CLI.

use brain_tests::cluster::Cluster;
use brain_tests::model::{INPUT_TOKENS, Model, OUTPUT_TOKENS, Step};
use brain_tests::pods::Site;
use brain_tests::runs::assert_note;
use brain_tests::{World, real_tools, wait_until};
use serde_json::json;

const CHECK: &str = r#"! grep -n bad *.txt | sed 's/:bad/: error: this line is rejected/' | grep ."#;

/// The model's address for pods.
fn address(site: &Site, model: &Model) -> String {
    format!(
        "http://{}",
        site.namespace.cluster.expose(model.url.rsplit(':').next().unwrap().parse().unwrap())
    )
}

/// The agent calls a tool of Brain's and writes a bad file. Its repair, in another pod, resumes the conversation.
fn works_and_repairs(site: &Site, model: &Model, marker: &str, flags: &[&str]) {
    let note = json!({ "key": "note", "content": "noted in a pod" });
    let first =
        [Step::brain("remember", note), Step::write("new.txt", "bad\n"), Step::say("My first answer.")];
    model.script(
        marker,
        first.into_iter().chain([
            Step::read("new.txt"),
            Step::write("new.txt", "good\n"),
            Step::say("Fixed."),
        ]),
    );
    let start = ["run", "Write your file", "--agents", "one", "--json", "--check", CHECK];
    let report = site.world.brainctl(&[&start, flags].concat()).exits(0).json();

    assert_eq!(json!([report["verified"], report["agents"][0]["starts"]]), json!([true, 2]), "{report}");
    assert_eq!(report["agents"][0]["tokens"], 6 * (INPUT_TOKENS + OUTPUT_TOKENS));
    assert_eq!(site.world.read("new.txt"), "good\n");
    assert!(site.world.call("", "recall", json!({})).to_string().contains("noted in a pod"));
    let resumed = model.conversation(marker);
    assert!(resumed.holds("My first answer.") && resumed.holds("this line is rejected"));
    assert_eq!(site.world.sh("grep -rl key-for-the-pod $BRAIN_HOME || true"), "");
    site.assert_empty();
}

/// Its image lacks Brain's programs. Also returns the model's marker.
fn site_with_codex(model: &Model) -> (Site, &'static str) {
    let cluster = Cluster::shared();
    let mut site = Site::bare(&cluster, World::small());
    let marker = model.configure(&mut site.world, "codex");
    site.world.set_env("SCRIPTED_KEY", "key-for-the-pod");
    // Its settings are in the home folder of the image, as far as Brain can tell.
    let config = site
        .world
        .read(site.world.home.join(".codex/config.toml"))
        .replace(&model.url, &address(&site, model));
    let config = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "codex" }, "data": { "config.toml": config } });
    site.namespace.apply(&config);
    site.change_template(|pod| {
        pod["spec"]["volumes"] = json!([{ "name": "codex", "configMap": { "name": "codex" } }]);
        let container = &mut pod["spec"]["containers"][0];
        container["env"] = json!([{ "name": "HOME", "value": "/home/agent" }]);
        container["volumeMounts"] = json!([{ "name": "codex", "mountPath": "/home/agent/.codex" }]);
    });
    site.set("image", cluster.agent_image().into()).set("variables", json!(["SCRIPTED_KEY"]));
    (site, marker)
}

#[test]
fn codex_calls_a_tool_and_resumes_its_conversation_in_another_pod() {
    let model = Model::start();
    let (site, marker) = site_with_codex(&model);
    // Without `--cli`, since it is the only runner that the image has.
    works_and_repairs(&site, &model, marker, &[]);
}

#[test]
#[ignore = "long form"]
fn an_agent_whose_pod_is_deleted_goes_on_in_its_conversation() {
    let model = Model::start();
    let (site, marker) = site_with_codex(&model);
    let before = [Step::write("first.txt", "written in the first pod\n"), Step::shell("sleep 3600")];
    model.script(marker, before.into_iter().chain([Step::write("second.txt", "2\n"), Step::say("Done.")]));
    let start = ["run", "Write your files", "--agents", "one", "--json", "--no-gate", "--detach"];
    let run = site.world.brainctl(&start).exits(0).json()["id"].as_str().unwrap().to_owned();
    let log = site.world.paths.run(&run).join("agents/one/1/stdout");
    wait_until("the long command", || {
        std::fs::read_to_string(&log).is_ok_and(|log| log.contains("sleep 3600"))
    });
    site.admin(&["delete", "pods", "--selector", "brain/purpose=agent", "--wait=false"]);

    assert_note(&site.world.wait(&run).exits(0).json(), "one was replaced, because its pod");
    assert_eq!(site.world.sh("cat first.txt second.txt"), "written in the first pod\n2");
    let resumed = model.conversation(marker);
    assert!(resumed.holds("written in the first pod") && resumed.holds("You were moved"));
    site.assert_empty();
}

#[test]
#[ignore = "long form"]
fn the_built_in_agent_does_the_same() {
    let (mut site, model) = (Site::new(&Cluster::shared(), World::small()), Model::start());
    let url = format!("{}/v1", address(&site, &model));
    site.world.set_env("OPENAI_BASE_URL", url).set_env("OPENAI_API_KEY", "key-for-the-pod");
    site.set("variables", json!(["OPENAI_BASE_URL", "OPENAI_API_KEY"]));
    let flags = ["--cli", "builtin", "--model", "openai/builtin-scripted", "--budget", "1000k"];
    works_and_repairs(&site, &model, "builtin-scripted", &flags);
}

#[test]
#[ignore = "long form"]
fn claude_code_does_the_same_with_its_hooks() {
    let (mut site, model) = (Site::new(&Cluster::shared(), World::small()), Model::start());
    let (marker, url) = (model.configure(&mut site.world, "claude"), address(&site, &model));
    site.world.set_env("ANTHROPIC_BASE_URL", url).set_env("ANTHROPIC_API_KEY", "key-for-the-pod");
    // It is one file, and needs one library more than the image has.
    let (claude, programs) =
        (real_tools().join("bin/claude"), site.namespace.cache_folder().join("programs"));
    site.world.sh(&format!("cp {} /lib/*-linux-gnu/librt.so.1 {}", claude.display(), programs.display()));
    site.world.set_env("LD_LIBRARY_PATH", "/usr/local/bin");
    let variables = "ANTHROPIC_BASE_URL ANTHROPIC_API_KEY ANTHROPIC_MODEL DISABLE_AUTOUPDATER \
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC LD_LIBRARY_PATH";
    site.set("variables", variables.split(' ').collect());
    // Under a budget, its hook asks the daemon before each call of the model.
    works_and_repairs(&site, &model, marker, &["--cli", "claude", "--budget", "1000k"]);
}
