use brain_tests::World;
use serde_json::json;

#[test]
fn a_room_is_the_main_checkout_from_a_subfolder_a_link_or_a_worktree() {
    let world = World::with_files(&[("src/a.txt", "a")]);
    world.sh("git worktree add --quiet ../tree && ln -s project ../link");
    for (given, room) in [
        ("project/src", "project"),
        ("link/src", "project"),
        ("tree/src", "project"),
        ("nowhere/", "nowhere"),
    ] {
        let reply = world.connect().call(
            &format!("{}/{given}", world.root.display()),
            "api",
            "register",
            &json!({ "name": "api" }),
        );
        assert_eq!(reply.unwrap().json()["room"], json!(world.root.join(room)));
    }
}

#[test]
fn every_failure_has_a_status_a_code_and_a_hint() {
    let world = World::plain();
    for (request, body, status, hint) in [
        ("POST /v1/regster", "{}", 404, "register"),
        ("POST /v1/register", "{", 400, "JSON"),
        ("POST /v1/register", "{}", 400, "name*"),
        ("POST /v1/register", &"[".repeat(10_000), 400, "JSON"),
        ("GET /v1/register", "", 405, "POST"),
        ("GET /nothing", "", 404, "openapi"),
    ] {
        let reply = world.connect().request(request, "", body).unwrap();
        assert_eq!(reply.status, status, "{reply:?}");
        assert!(
            reply.json()["error"]["code"].is_string()
                && reply.json()["error"]["hint"].as_str().unwrap().contains(hint),
            "{reply:?}"
        );
    }
}

#[test]
fn a_newer_client_is_told_to_restart_the_daemon_and_an_older_one_is_served() {
    let world = World::plain();
    let call = |version: &str| {
        world
            .connect()
            .request("POST /v1/register?agent=a", &format!("brain-version: {version}\r\n"), r#"{"name":"a"}"#)
            .unwrap()
    };
    assert_eq!(call("0.0.1").status, 200);
    assert!(call("99.0.0").json()["error"]["hint"].as_str().unwrap().contains("brainctl daemon restart"));
}

#[test]
fn the_event_stream_resumes_and_asks_for_a_resync_when_it_cannot() {
    let world = World::plain();
    let follow = |last: i64| {
        let mut stream = world.connect();
        stream.send("GET /v1/events", &format!("last-event-id: {last}\r\n"), "").unwrap();
        stream
    };
    world.call("first", "register", json!({ "name": "first" }));
    let first = follow(0).event().unwrap();
    assert_eq!((&first["kind"], &first["data"]["name"]), (&json!("agent.joined"), &json!("first")));

    let mut resumed = follow(first["seq"].as_i64().unwrap());
    world.call("second", "register", json!({ "name": "second" }));
    let joined =
        std::iter::repeat_with(|| resumed.event().unwrap()).find(|event| event["kind"] == "agent.joined");
    assert_eq!(joined.unwrap()["data"]["name"], "second");
    assert_eq!(follow(1_000_000).event().unwrap()["kind"], "resync");
}

#[test]
fn openapi_and_metrics_describe_the_operations() {
    let world = World::plain();
    world.call("api", "register", json!({ "name": "api" }));
    let get = |path: &str| world.connect().request(&format!("GET {path}"), "", "").unwrap();
    let document = get("/v1/openapi.json").json();
    assert!(
        brain_proto::operation::specs()
            .iter()
            .all(|spec| document["paths"][format!("/v1/{}", spec.name)]["post"].is_object())
    );
    assert!(get("/metrics").body.contains("brain_calls_total{operation=\"register\",outcome=\"ok\"} 1\n"));
}

#[test]
fn a_relative_path_is_refused_where_the_room_is_no_folder() {
    let world = World::plain();
    let reply = world.connect().call("just a name", "", "backup", &json!({ "file": "copy.db" })).unwrap();
    assert!(reply.status == 400 && reply.body.contains("absolute path"), "{reply:?}");
}
