use brain_tests::{Output, World};
use serde_json::json;

/// Operations that would stop the daemon or move its port, or read and write files wherever a made-up path leads.
const LEFT_OUT: &str = "^(events|shutdown|backup|import_.*|workflow_apply|workflow_compile|listen|unlisten|memory_serve|memory_folder)$";

/// `BRAIN_EXAMPLES` sets how many requests each operation gets.
#[test]
fn schemathesis_finds_no_server_error_and_no_reply_outside_the_schema() {
    let world = World::small().with_real_tools();
    let mut document = world.connect().request("GET /v1/openapi.json", "", "").unwrap().json();
    let paths = document["paths"].as_object_mut().unwrap();
    paths.retain(|_, path| path["post"]["x-starts-programs"] != true);
    for arguments in paths
        .values_mut()
        .filter_map(|path| path.pointer_mut("/post/requestBody/content/application~1json/schema/properties"))
    {
        if let Some(seconds) = arguments.get_mut("wait_seconds") {
            *seconds = json!({ "type": "number", "maximum": 0.01 });
        }
    }
    // Few rooms and agents, so that requests meet each other's data.
    document["components"]["parameters"]["room"]["schema"]["enum"] = json!([world.room(), "other"]);
    document["components"]["parameters"]["agent"]["schema"]["enum"] = json!(["a", "b", "user"]);
    world.write("openapi.json", document.to_string());

    let url = world.brainctl(&["ui", "--json"]).exits(0).json()["url"].as_str().unwrap().to_owned();
    let (address, token) = url.split_once("/?token=").unwrap();
    let examples = std::env::var("BRAIN_EXAMPLES").unwrap_or_else(|_| "15".into());
    let mut command = world.command("schemathesis");
    command.args([
        "run",
        "openapi.json",
        "--url",
        address,
        "--header",
        &format!("Authorization: Bearer {token}"),
    ]);
    command.args(["--checks", "not_a_server_error,response_schema_conformance,content_type_conformance"]);
    command.args(["--phases", "fuzzing", "--mode", "all", "--seed", "1", "--max-examples", &examples]);
    command.args(["--suppress-health-check", "all", "--exclude-operation-id-regex", LEFT_OUT]);
    Output::of(&mut command).exits(0).says("passed");
}
