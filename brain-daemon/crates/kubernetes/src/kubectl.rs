//! The one place that runs `kubectl`. Every call blocks.

use crate::manifest::{KEEPER_ANNOTATION, OWNER_LABEL, RUN_LABEL, slug};
use brain_proto::{Context, Environment, Error, Result, text};
use brain_support::pattern;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

/// Enforced by killing it. With `--request-timeout`, kubectl in a pod would ignore its service account.
const TIME_LIMIT: Duration = Duration::from_secs(20);

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Destination {
    pub context: Option<String>,
    pub namespace: Option<String>,
}

impl std::fmt::Display for Destination {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "the namespace {namespace}")?,
            None => f.write_str("the usual namespace")?,
        }
        self.context.iter().try_for_each(|context| write!(f, " of the context {context}"))
    }
}

#[derive(Clone)]
pub struct Kubectl {
    pub destination: Destination,
    /// The user's own, since a login may depend on any of it.
    pub env: Environment,
}

impl Kubectl {
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.env.which("kubectl").unwrap_or_else(|| "kubectl".into()));
        command.env_clear().envs(&self.env.0).stdin(Stdio::null());
        command.args(self.destination.context.iter().map(|context| format!("--context={context}")));
        command.args(self.destination.namespace.iter().map(|namespace| format!("--namespace={namespace}")));
        command.args(arguments);
        command
    }

    /// Returns what it printed. An error that may pass by itself has the code `Unavailable`.
    pub fn run(&self, arguments: &[&str], input: Option<&Value>) -> Result<String> {
        if self.env.which("kubectl").is_none() {
            return Err(
                Error::missing_tool("`kubectl` is not on PATH").hint("Install it, or pass --on local.")
            );
        }
        let mut command = self.command(arguments);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().context("start kubectl")?;
        let (stdin, input) = (child.stdin.take(), input.map(Value::to_string).unwrap_or_default());
        std::thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
        let (stdout, stderr) = (read_aside(child.stdout.take()), read_aside(child.stderr.take()));
        let began = Instant::now();
        let printed = stdout.recv_timeout(TIME_LIMIT);
        let complaint =
            stderr.recv_timeout(TIME_LIMIT.saturating_sub(began.elapsed()).min(Duration::from_secs(2)));
        if printed.is_err() {
            let _ = child.kill();
        }
        match (child.wait().context("wait for kubectl")?.success(), printed) {
            (true, Ok(printed)) => Ok(printed),
            (_, Ok(_)) => Err(error_of(&complaint.unwrap_or_default())),
            (_, Err(_)) => Err(unreachable(&format!("no answer in {} s", TIME_LIMIT.as_secs()))),
        }
    }

    /// Null if it printed nothing.
    pub fn json(&self, arguments: &[&str], input: Option<&Value>) -> Result<Value> {
        let printed = self.run(&[arguments, &["--output=json"]].concat(), input)?;
        if printed.trim().is_empty() {
            return Ok(Value::Null);
        }
        serde_json::from_str(&printed).map_err(|_| unreachable("kubectl printed something other than JSON"))
    }

    /// The destination, with what kubectl would now choose for any part that is not named. That is nothing
    /// where it needs no context, as in a pod.
    pub fn named_destination(&self) -> Destination {
        let fields = r#"--output=jsonpath={.contexts[0].context.namespace}{" "}{.contexts[0].name}"#;
        let shown = self.run(&["config", "view", "--minify", fields], None).unwrap_or_default();
        let mut destination = self.destination.clone();
        if let Some((namespace, context)) = shown.split_once(' ').filter(|(_, context)| !context.is_empty()) {
            destination.context.get_or_insert_with(|| context.into());
            let namespace = if namespace.is_empty() { "default" } else { namespace };
            destination.namespace.get_or_insert_with(|| namespace.into());
        }
        destination
    }

    /// The Jobs and pods of one daemon, each as `kind/name` with its keeper's folder.
    pub fn list(&self, owner: &str) -> Result<Vec<(String, PathBuf)>> {
        let selector = format!("--selector={OWNER_LABEL}={owner}");
        let found = self.json(&["get", "jobs,pods", &selector], None)?;
        let describe = |item: &Value| {
            let (kind, metadata) = (item["kind"].as_str()?.to_lowercase(), &item["metadata"]);
            let keeper = metadata["annotations"][KEEPER_ANNOTATION].as_str()?;
            Some((format!("{kind}/{}", metadata["name"].as_str()?), keeper.into()))
        };
        Ok(found["items"].as_array().into_iter().flatten().filter_map(describe).collect())
    }

    /// Deletes these at once, without waiting for their nodes.
    pub fn delete(&self, names: &[String]) -> Result<()> {
        let start = ["delete", "--ignore-not-found", "--grace-period=0", "--force", "--wait=false"];
        names.chunks(50).try_for_each(|some| {
            self.run(&start.into_iter().chain(some.iter().map(String::as_str)).collect::<Vec<_>>(), None)
                .map(drop)
        })
    }

    /// Deletes all that a run has in the namespace, and waits until its pods are gone.
    pub fn delete_run(&self, owner: &str, run: &str) -> Result<()> {
        let selector = format!("--selector={OWNER_LABEL}={owner},{RUN_LABEL}={}", slug(run, 63));
        self.run(&["delete", "jobs", &selector, "--wait=false"], None)?;
        // A pod on a node that is gone never confirms its end.
        let waited = self.run(&["delete", "pods", &selector, "--grace-period=1", "--timeout=10s"], None);
        let force = ["delete", "pods", &selector, "--grace-period=0", "--force", "--wait=false"];
        waited.or_else(|_| self.run(&force, None)).map(drop)
    }
}

fn read_aside(pipe: Option<impl Read + Send + 'static>) -> mpsc::Receiver<String> {
    let (done, text) = mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        let _ = pipe.map(|mut pipe| pipe.read_to_end(&mut bytes));
        done.send(String::from_utf8_lossy(&bytes).into_owned())
    });
    text
}

fn unreachable(why: &str) -> Error {
    Error::unavailable(format!("the cluster does not answer: {why}"))
        .hint("Check that `kubectl get pods` works with the same context and namespace.")
}

/// kubectl gives its reasons only as text.
pub fn error_of(stderr: &str) -> Error {
    let is_noise = |line: &&str| pattern!(r"^([EWI]\d{4} |Warning:|\s*$)").is_match(line);
    let mut lines: Vec<&str> = stderr.lines().filter(|line| !is_noise(line)).collect();
    lines.dedup();
    let said = text::headline(&if lines.is_empty() { stderr.to_owned() } else { lines.join(" ") }, 700);
    // That advice is for someone who ran kubectl themselves.
    let said = said.split("; if you choose to ignore these errors").next().unwrap_or_default().to_owned();
    let has = |words: &[&str]| words.iter().any(|word| said.contains(word));
    if has(&["(AlreadyExists)"]) {
        Error::conflict(said)
    } else if has(&["exceeded quota", "Operation cannot be fulfilled"]) {
        Error::unavailable(format!("the namespace is full: {said}"))
            .hint("Raise its quota, or lower --max-parallel.")
    } else if has(&["(Unauthorized)", "must be logged in", "provide credentials"]) {
        Error::new(brain_proto::Code::Unauthorized, format!("the cluster refuses your login: {said}"))
            .hint("Log in again, so that `kubectl get pods` works.")
    } else if has(&[" cannot "]) && has(&["orbidden"]) {
        Error::forbidden(format!("you lack a permission in the cluster: {said}"))
            .hint("Have the Role in deploy/kubernetes/role.yaml bound to you. `brainctl doctor` lists what is missing.")
    } else if has(&[
        "orbidden",
        "(NotFound)",
        "(BadRequest)",
        " is invalid",
        "denied the request",
        "context was not found",
    ]) || pattern!(r#"context "[^"]*" does not exist"#).is_match(&said)
    {
        Error::invalid(format!("the cluster refuses the pod: {said}"))
            .hint("Fix [kubernetes] in brain.toml, or the pod template.")
    } else {
        unreachable(&said)
    }
}

#[test]
fn only_what_may_pass_by_itself_is_unavailable() {
    use brain_proto::Code;
    for (stderr, code) in [
        (
            r#"Error from server (AlreadyExists): error when creating "STDIN": jobs.batch "a" already exists"#,
            Code::Conflict,
        ),
        (
            r#"Error from server (Forbidden): jobs.batch is forbidden: User "u" cannot create resource "jobs""#,
            Code::Forbidden,
        ),
        (
            r#"Error from server (Forbidden): jobs.batch "a" is forbidden: exceeded quota: small"#,
            Code::Unavailable,
        ),
        (r#"Error creating: pods "a" is forbidden: violates PodSecurity "restricted:latest""#, Code::Invalid),
        (r#"The Job "a" is invalid: spec.template.spec.containers[0].image: Required value"#, Code::Invalid),
        (r#"error: context "gone" does not exist"#, Code::Invalid),
        ("error: You must be logged in to the server (Unauthorized)", Code::Unauthorized),
        (
            "E1231 08:00:00.1 1 memcache.go:265] noise\nThe connection to the server x was refused",
            Code::Unavailable,
        ),
    ] {
        let error = error_of(stderr);
        assert!(error.code == code && !error.message.contains("noise"), "{stderr}: {error:?}");
    }
}
