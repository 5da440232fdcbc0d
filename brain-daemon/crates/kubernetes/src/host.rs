//! `brained keep-pod FOLDER`: the stand-in for a process that runs as a Job.
//!
//! The Job's name is written down before the Job is made, so a stand-in that takes another's place
//! finds the same Job and never starts a second. While the stream is up, the API server is not asked anything.

use crate::diagnosis::{self, State};
use crate::kubectl::{Destination, Kubectl, error_of};
use crate::manifest::{self, CONTAINER};
use brain_process::{End, Executor, Exit, Keeper, LocalExecutor};
use brain_proto::files::{read_json, write_atomic, write_json};
use brain_proto::{Code, Context, Environment, Error, Result, Seconds, Timestamp};
use brain_remote::{Failure, Host, Plan, Presence, VARIABLES};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::path::Path;
use std::process::{Child, Command, ExitCode, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

const SUBCOMMAND: &str = "keep-pod";
const TICK: Duration = Duration::from_millis(100);
const RETRY_AFTER: Duration = Duration::from_secs(3);
const USUAL_START: Duration = Duration::from_secs(20);
/// A registry that limits its rate fails a pull that later succeeds.
const STUCK_PATIENCE: Duration = Duration::from_secs(60);
/// How many stand-ins in a row may die before the process counts as lost.
const MAX_STAND_INS: u32 = 5;

/// What to make in the cluster. It is a file in the keeper's folder.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub destination: Destination,
    /// The files that `KUBECONFIG` names.
    pub kubeconfig: Option<String>,
    pub job: Value,
    /// Their values, from the stand-in's environment, make the Job's Secret.
    pub variables: Vec<String>,
    pub start_limit: Seconds,
    pub scheduling_limit: Seconds,
    /// A person waits to hear whether the settings work, so nothing is tried again and the Job is validated strictly.
    pub is_trial: bool,
}

/// `env` is for kubectl. `variables` are for the process, beyond those of the image and the Secret.
pub fn launch(
    keeper: &Keeper,
    order: &Order,
    plan: &Plan,
    env: &Environment,
    variables: &Environment,
) -> Result<()> {
    plan.write(keeper)?;
    write_json(&keeper.remote_folder().join("order.json"), order).context("describe the Job")?;
    let mut env = env.clone();
    env.set(VARIABLES, serde_json::to_string(variables)?);
    keeper.launch_stand_in(SUBCOMMAND, &env)
}

/// Waits for the process to end. If its stand-in is gone, as after a reboot, another takes over.
pub async fn wait(keeper: &Keeper, env: &Environment) -> Result<Exit> {
    for _ in 0..MAX_STAND_INS {
        let exit = LocalExecutor::default().wait(keeper).await?;
        if !keeper.runs_remotely() {
            return Ok(exit);
        }
        keeper.launch_stand_in(SUBCOMMAND, env)?;
    }
    LocalExecutor::default().wait(keeper).await
}

pub fn keep_pod(folder: &Path) -> ExitCode {
    let mut env = Environment::of_this_process();
    env.0.remove(VARIABLES);
    brain_process::stand_in(folder, |keeper| match Pod::open(keeper, env) {
        Ok((mut pod, plan)) => brain_remote::follow(keeper, &plan, &mut pod),
        Err(error) => Exit { end: End::NotStarted(error.message), seconds: 0.0, at: Timestamp::now() },
    })
}

/// Stops a stranded agent, fetches its work and deletes its Job. Returns that as `job/NAME`.
pub fn rescue(keeper: &Keeper, env: &Environment) -> Result<String> {
    let (mut pod, plan) = Pod::open(keeper, env.clone())?;
    // Another file may have a context of the same name, in which the pod would seem to be gone.
    let is_there = |files: &&String| std::env::split_paths(files).any(|file| file.exists());
    if let Some(files) = pod.order.kubeconfig.as_ref().filter(is_there) {
        pod.kubectl.env.set("KUBECONFIG", files);
    }
    let job = format!("job/{}", pod.job_name());
    brain_remote::rescue(keeper, &plan, &mut pod)
        .context(format_args!("fetch the rest of the work in {job}"))?;
    pod.release(true);
    Ok(job)
}

struct Pod<'a> {
    keeper: &'a Keeper,
    order: Order,
    kubectl: Kubectl,
    /// Once it has been seen running.
    name: Option<String>,
}

type Waiting<'a> = &'a mut dyn FnMut(Option<String>) -> Result<(), Failure>;

impl Pod<'_> {
    fn open(keeper: &Keeper, env: Environment) -> Result<(Pod<'_>, Plan)> {
        let order: Order =
            read_json(&keeper.remote_folder().join("order.json")).context("read the Job's description")?;
        let kubectl = Kubectl { destination: order.destination.clone(), env };
        let name = std::fs::read_to_string(keeper.remote_folder().join("pod")).ok();
        Ok((Pod { keeper, order, kubectl, name }, Plan::read(keeper)?))
    }

    fn job_name(&self) -> &str {
        self.order.job["metadata"]["name"].as_str().unwrap_or_default()
    }

    fn create(&self) -> Result<()> {
        let validate = if self.order.is_trial { "--validate=strict" } else { "--validate=false" };
        let job = match self.kubectl.json(&["create", "--filename=-", validate], Some(&self.order.job)) {
            Err(error) if error.code == Code::Conflict => {
                let by_name = format!("--field-selector=metadata.name={}", self.job_name());
                self.kubectl.json(&["get", "jobs", &by_name], None)?["items"][0].clone()
            }
            created => created?,
        };
        let mut variables = self.kubectl.env.clone();
        variables.0.retain(|name, _| self.order.variables.contains(name));
        let Some(uid) = job["metadata"]["uid"].as_str().filter(|_| !self.order.variables.is_empty()) else {
            return Ok(());
        };
        let secret = manifest::secret(&self.order.job, uid, &variables);
        match self.kubectl.run(&["create", "--filename=-", "--validate=false"], Some(&secret)) {
            Err(error) if error.code != Code::Conflict => Err(error),
            _ => Ok(()),
        }
    }

    /// The latest event about a Job or a pod, if that is a failure.
    fn warning(&self, name: &str) -> Option<String> {
        let about = format!("--field-selector=involvedObject.name={name}");
        diagnosis::present_failure(&self.kubectl.json(&["get", "events", &about], None).ok()?)
    }

    fn wait_until_running(&self, began: Instant, waiting: Waiting) -> Result<String, Failure> {
        let mut watch = Watch::open(self)?;
        let (mut name, mut state) = (None::<String>, State::Starting);
        let (mut warning, mut stuck_since, mut unready_at) = (None, None::<Instant>, None);
        let mut next_inquiry = began.elapsed() + Duration::from_secs(5);
        loop {
            match watch.events.recv_timeout(TICK) {
                Ok(event) => {
                    name = event["object"]["metadata"]["name"].as_str().map(str::to_owned).or(name);
                    state = diagnosis::state(
                        if event["type"] == "DELETED" { &Value::Null } else { &event["object"] },
                        false,
                    );
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    // A watch shows neither why it failed, nor what was deleted while there was none.
                    match self.kubectl.json(&["get", "pods", &self.selector()], None) {
                        Ok(pods) if name.is_some() => state = diagnosis::state(&pods["items"][0], false),
                        Err(error) if !is_worth_waiting(&error, self.order.is_trial) => {
                            return Err(Failure::Refused(error));
                        }
                        listed => warning = listed.err().map(|error| error.message),
                    }
                    pause(warning.clone(), waiting)?;
                    watch = Watch::open(self)?;
                }
            }
            // Only events tell why a Job gets no pod, or why a volume is not mounted.
            let is_late = name.is_none() || began.elapsed() > USUAL_START;
            if state == State::Starting && is_late && began.elapsed() >= next_inquiry {
                next_inquiry = began.elapsed() + began.elapsed().min(Duration::from_secs(60));
                warning = self.warning(name.as_deref().unwrap_or(self.job_name()));
                // Someone has deleted the Secret, without which the pod would wait for ever.
                if warning
                    .as_ref()
                    .is_some_and(|why| why.contains(&format!("secret \"{}\" not found", self.job_name())))
                {
                    let _ = self.create();
                }
                let refusal = warning.as_deref().filter(|_| name.is_none()).map(error_of);
                if let Some(error) = refusal.filter(|error| error.code != Code::Unavailable) {
                    return Err(Failure::Refused(error));
                }
            }
            let (why, limit) = match state {
                State::Running => return Ok(name.unwrap_or_default()),
                State::Ended(failure) => return Err(failure),
                State::Stuck(error)
                    if self.order.is_trial
                        || stuck_since.get_or_insert_with(Instant::now).elapsed() > STUCK_PATIENCE =>
                {
                    return Err(Failure::Refused(error));
                }
                State::Stuck(ref error) => (Some(error.message.clone()), self.order.start_limit),
                State::Unscheduled(ref why) => {
                    (Some(format!("no node can take the pod ({why})")), self.order.scheduling_limit)
                }
                State::Unready(ref container) => {
                    // Pulling its image may have taken most of the time.
                    let started =
                        *unready_at.get_or_insert_with(|| Duration::from_secs(began.elapsed().as_secs()));
                    let limit = Seconds(started.saturating_add(self.order.scheduling_limit.0));
                    (Some(format!("its container {container} is not ready")), limit)
                }
                State::Starting if warning.is_some() => (warning.clone(), self.order.scheduling_limit),
                State::Starting => (None, self.order.start_limit),
            };
            if began.elapsed() > limit.0 {
                let why = why.unwrap_or_else(|| "the cluster gives no reason".into());
                return Err(Failure::Refused(Error::unavailable(format!("the pod did not start in {limit}: {why}")).hint(
                    "Check the namespace's quota, the nodes, and `resources` and `node_selector` under [kubernetes]. If the cluster is only busy, or adds nodes on demand, raise `start_seconds`.",
                )));
            }
            waiting(why)?;
        }
    }

    fn selector(&self) -> String {
        format!("--selector=job-name={}", self.job_name())
    }
}

/// A login that has expired can be renewed while the run waits. In a trial, a person wants to hear of it.
fn is_worth_waiting(error: &Error, is_trial: bool) -> bool {
    error.code == Code::Unavailable || (error.code == Code::Unauthorized && !is_trial)
}

fn pause(why: Option<String>, waiting: Waiting) -> Result<(), Failure> {
    let began = Instant::now();
    while began.elapsed() < RETRY_AFTER {
        waiting(why.clone())?;
        std::thread::sleep(TICK);
    }
    Ok(())
}

impl Host for Pod<'_> {
    fn provide(&mut self, waiting: Waiting) -> Result<(), Failure> {
        if self.name.is_some() {
            return Ok(());
        }
        let began = Instant::now();
        waiting(None)?;
        while let Err(error) = self.create() {
            if !is_worth_waiting(&error, self.order.is_trial)
                || self.order.is_trial
                || began.elapsed() > self.order.start_limit.0
            {
                return Err(Failure::Refused(error));
            }
            pause(Some(error.message), waiting)?;
        }
        let name = self.wait_until_running(began, waiting)?;
        write_atomic(&self.keeper.remote_folder().join("pod"), &name)?;
        self.name = Some(name);
        waiting(None)
    }

    fn command(&self, argv: &[&str]) -> Command {
        let name = self.name.as_deref().unwrap_or_default();
        self.kubectl
            .command(&[&["exec", "--stdin", "--quiet", "--container", CONTAINER, name, "--"], argv].concat())
    }

    fn presence(&mut self, complaint: &str) -> Presence {
        let (refusal, has_begun) = (error_of(complaint), brain_remote::Record::read(self.keeper).has_begun);
        if !has_begun && refusal.code == Code::Forbidden {
            return Presence::Ended(Failure::Refused(refusal));
        }
        let name = self.name.as_deref().unwrap_or_default();
        match self.kubectl.json(&["get", "pod", name, "--ignore-not-found"], None) {
            Err(error) if self.order.is_trial => Presence::Ended(Failure::Refused(error)),
            Err(error) => Presence::Unknown(error.message),
            Ok(pod) => match diagnosis::state(&pod, true) {
                State::Ended(failure) => Presence::Ended(failure),
                _ => Presence::There,
            },
        }
    }

    /// What fails here is tried again when the run ends, and by `gc`.
    fn release(&mut self, is_lost: bool) {
        let deleted =
            self.kubectl.run(&["delete", "job", self.job_name(), "--wait=false", "--ignore-not-found"], None);
        if is_lost && deleted.is_ok() {
            let force = ["delete", "pods", &self.selector(), "--grace-period=0", "--force", "--wait=false"];
            let _ = self.kubectl.run(&force, None);
        }
    }
}

/// The changes to a Job's pod, as the API server reports them.
struct Watch {
    kubectl: Child,
    events: Receiver<Value>,
}

impl Watch {
    fn open(pod: &Pod) -> std::io::Result<Watch> {
        let arguments = ["get", "pods", &pod.selector(), "--watch", "--output-watch-events", "--output=json"];
        let mut kubectl =
            pod.kubectl.command(&arguments).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (stdout, (arrived, events)) = (kubectl.stdout.take(), mpsc::channel());
        std::thread::spawn(move || {
            let values =
                serde_json::Deserializer::from_reader(std::io::BufReader::new(stdout?)).into_iter::<Value>();
            let mut of_pods = values.map_while(Result::ok).filter(|event| event["object"]["kind"] == "Pod");
            of_pods.try_for_each(|event| arrived.send(event)).ok()
        });
        Ok(Watch { kubectl, events })
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let _ = self.kubectl.kill().and_then(|()| self.kubectl.wait());
    }
}

#[test]
fn an_expired_login_is_waited_for_except_in_a_trial() {
    let expired = error_of("error: You must be logged in to the server (Unauthorized)");
    assert!(is_worth_waiting(&expired, false) && !is_worth_waiting(&expired, true));
    assert!(is_worth_waiting(&error_of("The connection to the server x was refused"), false));
    assert!(!is_worth_waiting(&error_of(r#"jobs is forbidden: User "u" cannot create resource"#), false));
}
