//! Requests to one forge with one token: one at a time, conditional where possible, and paged.
//!
//! A read is repeated for a few seconds. A write is repeated only if the forge says that it had no
//! effect, because a lost reply does not mean a lost request.

use crate::address::{Address, Kind, is_loopback};
use crate::rate_limit::{self, header};
use crate::token::Token;
use brain_proto::{Code, Context, Error, Result, Timestamp, lenient_json, text};
use brain_support::lock;
use reqwest::header::HeaderMap;
use reqwest::{Method, Url};
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(60);
const TRIES: u32 = 4;
const FIRST_BACKOFF: Duration = Duration::from_millis(250);
/// A longer wait for a rate limit is left to the caller.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
const MAX_REDIRECTS: usize = 5;
const MAX_REPLY_BYTES: usize = 16 << 20;
const MAX_LIST_BYTES: usize = 32 << 20;
const MAX_PAGES: usize = 100;
const MAX_CACHE_BYTES: usize = 32 << 20;
const MAX_LOG_BYTES: usize = 64 << 20;
const LOG_TAIL_BYTES: usize = 1 << 20;

pub struct Http {
    api: Url,
    kind: Kind,
    pub token: Token,
    client: reqwest::Client,
    /// GitHub counts requests at the same time against a secondary limit.
    turn: tokio::sync::Mutex<()>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    paused_until: Timestamp,
    refusals: u32,
    /// The replies that have an ETag.
    cache: HashMap<Url, Reply>,
}

#[derive(Clone)]
struct Reply {
    status: u16,
    headers: HeaderMap,
    body: Vec<u8>,
}

#[derive(Clone, Copy)]
enum Request<'a> {
    Read,
    /// Plain text, of which only the end is kept. It may be on another host.
    Log,
    Write(&'a Method, &'a Value),
}

impl Http {
    pub fn new(address: &Address, token: Token) -> Result<Http> {
        let api = Url::parse(&address.api).context("read the forge's address")?;
        // This fails only if a provider is already installed.
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds without CMake")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut builder = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(20))
            .timeout(TIMEOUT)
            .user_agent(concat!("brain/", env!("CARGO_PKG_VERSION")));
        if api.scheme() == "http" {
            // A local forge must work on a machine with no certificates.
            builder = builder.tls_certs_only([]);
        }
        if is_loopback(&api) {
            builder = builder.no_proxy();
        }
        let client = builder.build().context("set up HTTP")?;
        Ok(Http { api, kind: address.kind, token, client, turn: Default::default(), state: Mutex::default() })
    }

    /// Each of `segments` is escaped, so that no name can change the route.
    pub fn url<'a>(&self, segments: impl IntoIterator<Item = &'a str>) -> Url {
        let mut url = self.api.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }

    pub fn paused_for(&self) -> Duration {
        lock(&self.state).paused_until.remaining()
    }

    pub async fn get<T: DeserializeOwned>(&self, url: Url) -> Result<T> {
        self.decode(&self.send(&url, Request::Read).await?.body)
    }

    pub async fn log(&self, url: Url) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.send(&url, Request::Log).await?.body).into_owned())
    }

    pub async fn write<T: DeserializeOwned>(&self, method: Method, url: Url, body: Value) -> Result<T> {
        let reply = self.send(&url, Request::Write(&method, &body)).await?;
        self.decode(if reply.body.is_empty() { b"null" } else { &reply.body })
    }

    /// Every page of a list. `field` names the list in a reply that is an object.
    pub async fn list<T: DeserializeOwned>(&self, url: Url, field: Option<&str>) -> Result<Vec<T>> {
        let (size_name, size) = if self.kind == Kind::GitHub { ("per_page", 100) } else { ("limit", 50) };
        let (mut items, mut previous, mut bytes) = (Vec::new(), Vec::new(), 0);
        for page in 1..=MAX_PAGES {
            let paging = [(size_name, size.to_string()), ("page", page.to_string())];
            let mut url = url.clone();
            url.query_pairs_mut().extend_pairs(paging);
            let reply = self.send(&url, Request::Read).await?;
            // Some of Gitea's lists ignore the page.
            if reply.body == previous {
                return Ok(items);
            }
            let mut whole: Value = self.decode(&reply.body)?;
            let listed = match field {
                Some(field) => whole.get_mut(field).map(Value::take).unwrap_or_default(),
                None => whole,
            };
            let listed: Option<Vec<T>> = serde_json::from_value(listed).map_err(|error| self.odd(&error))?;
            let count = listed.as_ref().map_or(0, Vec::len);
            items.extend(listed.into_iter().flatten());
            let total = header(&reply.headers, "x-total-count").and_then(|total| total.parse().ok());
            let names_next = header(&reply.headers, "link").is_some_and(|link| link.contains("rel=\"next\""));
            // A full page keeps its ETag when another page appears, so its stored headers prove nothing.
            if count == 0 || !(names_next || count == size || total > Some(items.len())) {
                return Ok(items);
            }
            bytes += reply.body.len();
            if bytes > MAX_LIST_BYTES {
                break;
            }
            previous = reply.body;
        }
        Err(self.too_large(&format!("a list of over {MAX_PAGES} pages or {} MiB", MAX_LIST_BYTES >> 20)))
    }

    async fn send(&self, url: &Url, request: Request<'_>) -> Result<Reply> {
        let _turn = self.turn.lock().await;
        let mut tries = 0;
        loop {
            let pause = self.paused_for();
            if pause > LONGEST_WAIT {
                let message = format!("{} limits requests for {} s more", self.host(), pause.as_secs());
                return Err(Error::unavailable(message));
            }
            tokio::time::sleep(pause).await;
            let (error, had_no_effect) = match self.follow(url, request).await {
                Ok(reply) => {
                    let is_refused = self.note_limit(&reply);
                    if (200..300).contains(&reply.status) {
                        return Ok(reply);
                    }
                    (self.rejection(&reply, is_refused), is_refused)
                }
                Err(error) => (error, false),
            };
            tries += 1;
            let may_repeat = had_no_effect || !matches!(request, Request::Write(..));
            if error.code != Code::Unavailable || !may_repeat || tries == TRIES {
                return Err(error);
            }
            tokio::time::sleep(FIRST_BACKOFF * (1 << (tries - 1))).await;
        }
    }

    /// Returns whether a limit refused the request.
    fn note_limit(&self, reply: &Reply) -> bool {
        let is_refused =
            reply.status >= 400 && rate_limit::is_refusal(reply.status, &reply.headers, &message_in(reply));
        let mut state = lock(&self.state);
        let wait = match is_refused {
            true => Some(rate_limit::after_refusal(&reply.headers, state.refusals)),
            false => rate_limit::named_wait(&reply.headers),
        };
        state.refusals = if is_refused { state.refusals.saturating_add(1) } else { 0 };
        if let Some(wait) = wait {
            state.paused_until = Timestamp::now().plus_seconds(wait.as_secs_f64());
        }
        is_refused
    }

    /// Follows redirects, as for a renamed repository. Only a log may be on another host.
    async fn follow(&self, first: &Url, request: Request<'_>) -> Result<Reply> {
        let mut url = first.clone();
        for _ in 0..=MAX_REDIRECTS {
            let reply = self.exchange(&url, request).await?;
            let is_redirect = match request {
                Request::Write(..) => matches!(reply.status, 307 | 308),
                _ => matches!(reply.status, 301..=303 | 307 | 308),
            };
            let next = header(&reply.headers, "location").and_then(|location| url.join(location).ok());
            let (true, Some(next)) = (is_redirect, next) else { return Ok(reply) };
            let is_as_safe = next.scheme() == "https" || next.scheme() == self.api.scheme();
            if next.origin() != self.api.origin() && !(matches!(request, Request::Log) && is_as_safe) {
                let elsewhere = next.origin().ascii_serialization();
                return Err(Error::invalid(format!("{} redirects to {elsewhere}", self.host()))
                    .hint("The token is not sent there. If the forge has moved, change the remote's URL."));
            }
            url = next;
        }
        Err(Error::invalid(format!("{} redirects in a circle", self.host())))
    }

    async fn exchange(&self, url: &Url, request: Request<'_>) -> Result<Reply> {
        let cached = match request {
            Request::Read => lock(&self.state).cache.get(url).cloned(),
            _ => None,
        };
        let mut builder = match request {
            Request::Write(method, body) => self.client.request(method.clone(), url.clone()).json(body),
            _ => self.client.get(url.clone()),
        };
        if url.origin() == self.api.origin() {
            builder = builder.bearer_auth(self.token.reveal());
            if self.kind == Kind::GitHub {
                builder = builder
                    .header("accept", "application/vnd.github+json")
                    .header("x-github-api-version", "2022-11-28");
            }
        }
        if let Some(tag) = cached.as_ref().and_then(|cached| cached.headers.get("etag")) {
            builder = builder.header("if-none-match", tag);
        }
        let mut response = builder.send().await.map_err(|error| self.lost(error))?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        if let (304, Some(mut cached)) = (status, cached) {
            cached.headers.extend(headers);
            return Ok(cached);
        }
        let is_log = matches!(request, Request::Log);
        let limit = if is_log { MAX_LOG_BYTES } else { MAX_REPLY_BYTES };
        let (mut body, mut bytes) = (Vec::new(), 0);
        while let Some(chunk) = response.chunk().await.map_err(|error| self.lost(error))? {
            bytes += chunk.len();
            if bytes > limit {
                return Err(self.too_large(&format!("a reply of over {} MiB", limit >> 20)));
            }
            body.extend_from_slice(&chunk);
            if is_log && body.len() > 2 * LOG_TAIL_BYTES {
                body.drain(..body.len() - LOG_TAIL_BYTES);
            }
        }
        let reply = Reply { status, headers, body };
        if matches!(request, Request::Read) && status == 200 && reply.headers.contains_key("etag") {
            self.remember(url, reply.clone());
        }
        Ok(reply)
    }

    fn remember(&self, url: &Url, mut reply: Reply) {
        // These were true only of that moment.
        for name in ["date", "retry-after", "x-ratelimit-remaining"] {
            reply.headers.remove(name);
        }
        let cache = &mut lock(&self.state).cache;
        if cache.values().map(|reply| reply.body.len() + 2048).sum::<usize>() > MAX_CACHE_BYTES {
            cache.clear();
        }
        cache.insert(url.clone(), reply);
    }

    fn host(&self) -> &str {
        self.api.authority()
    }

    fn decode<T: DeserializeOwned>(&self, body: &[u8]) -> Result<T> {
        lenient_json::parse(body).map_err(|error| self.odd(&error))
    }

    fn odd(&self, error: &serde_json::Error) -> Error {
        let cause = text::clip(&self.token.hide_in(&error.to_string()), 200);
        Error::invalid(format!("{} does not answer as {} does: {cause}", self.host(), self.kind))
            .hint("Check `kind` and `api` under [forge] in brain.toml.")
    }

    fn too_large(&self, what: &str) -> Error {
        Error::new(Code::TooLarge, format!("{} sent {what}", self.host()))
    }

    /// Without the URL, since that of a log is signed.
    fn lost(&self, error: reqwest::Error) -> Error {
        let error = error.without_url();
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        let cause = causes.last().map(ToString::to_string).unwrap_or_default();
        Error::unavailable(format!("the connection to {} failed: {cause}", self.host()))
    }

    fn rejection(&self, reply: &Reply, is_limit: bool) -> Error {
        let said = text::headline(&text::strip_control(&self.token.hide_in(&message_in(reply))), 300);
        let message = format!("{} answered {} {said}", self.host(), reply.status).trim_end().to_owned();
        match reply.status {
            _ if is_limit => Error::unavailable(message),
            401 => Error::new(Code::Unauthorized, message).hint("The token is wrong or has expired."),
            403 => Error::forbidden(message).hint("Check what the token may do."),
            404 | 410 => Error::not_found(message),
            405 | 409 | 423 => Error::conflict(message),
            408 | 500.. => Error::unavailable(message),
            _ => Error::invalid(message),
        }
    }
}

/// The words of an error reply. A proxy's page has none.
fn message_in(reply: &Reply) -> String {
    let error: Value = lenient_json::parse(&reply.body).unwrap_or_default();
    let details = error["errors"].as_array().into_iter().flatten();
    let details = details.filter_map(|detail| detail["message"].as_str().or(detail.as_str()));
    error["message"].as_str().into_iter().chain(details).collect::<Vec<_>>().join(": ")
}
