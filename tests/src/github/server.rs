//! What holds for every route: the token, rate limits, paging, ETags, faults, and git's own protocol.

use super::routes::{self, Reply};
use super::{Fault, State, TOKEN, git};
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State as Shared};
use axum::http::{HeaderMap, Method, Uri};
use axum::response::Response;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// `x-access-token:` and the token, in base 64.
const GIT_LOGIN: &str = "Basic eC1hY2Nlc3MtdG9rZW46c3RhbmQtaW4tc2VjcmV0LXdvcmQ=";

pub struct Request {
    pub method: String,
    pub path: String,
    pub query: BTreeMap<String, String>,
    pub body: Value,
}

pub fn start(bare: PathBuf) -> (tokio::runtime::Runtime, Arc<Mutex<State>>) {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let state = Arc::new(Mutex::new(State { bare, ..State::default() }));
    let serve = |router: axum::Router<Arc<Mutex<State>>>| {
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let app = router.layer(DefaultBodyLimit::disable()).with_state(state.clone());
        runtime.spawn(async { axum::serve(listener, app).await });
        url
    };
    let (url, storage_url) =
        (serve(axum::Router::new().fallback(forge)), serve(axum::Router::new().fallback(storage)));
    let mut locked = state.lock().unwrap();
    locked.url = url;
    locked.storage_url = storage_url;
    drop(locked);
    (runtime, state)
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).map_or("", |value| value.to_str().unwrap())
}

async fn storage(Shared(state): Shared<Arc<Mutex<State>>>, uri: Uri, headers: HeaderMap) -> String {
    let mut state = state.lock().unwrap();
    let log = uri.path().strip_prefix("/logs/").and_then(|id| state.checks[id.parse::<usize>().ok()?].log);
    if headers.contains_key("authorization") || log.is_none() {
        state.broken_rules.push(format!("{uri} on another origin got the token, or is no log"));
    }
    log.unwrap_or_default().lines().map(|line| format!("2026-01-02T03:04:05.0000000Z {line}\n")).collect()
}

async fn forge(
    Shared(state): Shared<Arc<Mutex<State>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let mut state = state.lock().unwrap();
    let Some(path) = uri.path().strip_prefix("/api/v3") else {
        return git_request(&state, &method, &uri, &headers, &body);
    };
    let request = Request {
        method: method.to_string(),
        path: path.to_owned(),
        query: serde_urlencoded::from_str(uri.query().unwrap_or_default()).unwrap(),
        body: serde_json::from_slice(&body).unwrap_or_default(),
    };
    let (mut reply, is_fault) = answer(&mut state, &request, &headers);
    if request.method == "GET" && reply.status == 200 {
        paginate(&state, &request, &mut reply);
        let tag = format!("W/\"{}\"", brain_proto::text::fingerprint(reply.body.to_string()));
        if header(&headers, "if-none-match") == tag {
            reply = Reply { status: 304, body: Value::Null, headers: Vec::new() };
        }
        reply.headers.push(("etag", tag));
    }
    state.exchanges.push(json!({
        "method": request.method, "path": request.path, "query": request.query, "body": request.body,
        "status": reply.status, "reply": reply.body, "is_fault": is_fault,
    }));
    let response = Response::builder().status(reply.status).header("content-type", "application/json");
    let response =
        reply.headers.iter().fold(response, |response, (name, value)| response.header(*name, value));
    response.body(if reply.body.is_null() { String::new() } else { reply.body.to_string() }.into()).unwrap()
}

/// Also says whether the reply is one that GitHub can give on any route.
fn answer(state: &mut State, request: &Request, headers: &HeaderMap) -> (Reply, bool) {
    let name = format!("{} {}", request.method, request.path);
    if state.limited_until.is_some_and(|until| Instant::now() < until) {
        state.broken_rules.push(format!("{name} came during a rate limit"));
    }
    if ["user-agent", "x-github-api-version"].iter().any(|name| !headers.contains_key(*name)) {
        state.broken_rules.push(format!("{name} lacks a header"));
    }
    let login = header(headers, "authorization");
    if login != format!("Bearer {TOKEN}") {
        return (Reply::error(401, &format!("Bad credentials: {login}")), true);
    }
    let is_due = |(method, ending, _): &(&str, &str, Fault)| {
        *method == request.method && request.path.ends_with(ending)
    };
    let Some(due) = state.faults.iter().position(is_due) else {
        return (routes::answer(state, request), false);
    };
    let reply = match state.faults.remove(due).2 {
        Fault::Status(status) => Reply::error(status, "Server Error"),
        Fault::LostReply => {
            routes::answer(state, request);
            Reply::error(502, "Server Error")
        }
        Fault::PrimaryLimit(seconds) => {
            let reset = brain_proto::Timestamp::now().0 as u64 / 1000 + seconds + 1;
            // The `date` header is in whole seconds, and can be one ahead.
            state.limited_until = Some(Instant::now() + Duration::from_secs(seconds));
            let reply = Reply::error(403, "API rate limit exceeded");
            reply.with("x-ratelimit-remaining", 0).with("x-ratelimit-reset", reset)
        }
        Fault::SecondaryLimit(seconds) => {
            state.limited_until = Some(Instant::now() + Duration::from_secs(seconds));
            Reply::error(429, "You have exceeded a secondary rate limit").with("retry-after", seconds)
        }
        Fault::MovedAway => {
            Reply::error(301, "Moved Permanently").with("location", format!("{}/moved", state.storage_url))
        }
    };
    (reply, true)
}

fn paginate(state: &State, request: &Request, reply: &mut Reply) {
    let field = ["statuses", "check_runs"].into_iter().find(|field| reply.body.get(field).is_some());
    let listed = match field {
        Some(field) => &mut reply.body[field],
        None => &mut reply.body,
    };
    let Some(items) = listed.as_array_mut() else { return };
    let number =
        |name: &str, default: usize| request.query.get(name).map_or(default, |it| it.parse().unwrap());
    let (page, size) = (number("page", 1), number("per_page", 30).min(state.page_size.unwrap_or(100)));
    let has_next = items.len() > page * size;
    *items = items.drain(..).skip((page - 1) * size).take(size).collect();
    if has_next {
        let mut query = request.query.clone();
        query.insert("page".into(), (page + 1).to_string());
        let query = serde_urlencoded::to_string(query).unwrap();
        reply.headers.push(("link", format!("<{}/api/v3{}?{query}>; rel=\"next\"", state.url, request.path)));
    }
}

/// The repository is private, and refuses a forced push.
fn git_request(state: &State, method: &Method, uri: &Uri, headers: &HeaderMap, body: &[u8]) -> Response {
    if header(headers, "authorization") != GIT_LOGIN {
        let refusal = Response::builder().status(401).header("www-authenticate", "Basic realm=\"GitHub\"");
        return refusal.body("".into()).unwrap();
    }
    let mut command = git(&state.bare);
    command.args(["-c", "receive.denyNonFastForwards=true", "http-backend"]).envs([
        ("GIT_PROJECT_ROOT", state.bare.ancestors().nth(2).unwrap().to_str().unwrap()),
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REMOTE_USER", super::OWNER),
        ("REQUEST_METHOD", method.as_str()),
        ("PATH_INFO", uri.path()),
        ("QUERY_STRING", uri.query().unwrap_or_default()),
        ("CONTENT_TYPE", header(headers, "content-type")),
        ("HTTP_CONTENT_ENCODING", header(headers, "content-encoding")),
        ("GIT_PROTOCOL", header(headers, "git-protocol")),
    ]);
    let mut backend = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let _ = backend.stdin.take().unwrap().write_all(body);
    let mut output = backend.wait_with_output().unwrap().stdout;
    let content = output.split_off(output.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap() + 4);
    let head = String::from_utf8(output).unwrap();
    let add = |response: axum::http::response::Builder, (name, value): (&str, &str)| match name {
        "Status" => response.status(&value[..3]),
        _ => response.header(name, value),
    };
    let response = head.lines().filter_map(|line| line.split_once(": ")).fold(Response::builder(), add);
    response.body(content.into()).unwrap()
}
