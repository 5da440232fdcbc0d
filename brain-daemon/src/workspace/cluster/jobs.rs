//! Describes one Job, and starts its stand-in.

use crate::config::run_options::RunSettings;
use brain_kubernetes::{Destination, Job, Kubectl, Order};
use brain_process::{Keeper, PortRequest, Program, Purpose, Spec};
use brain_proto::files::StagedFile;
use brain_proto::paths::{Paths, create_private_dir};
use brain_proto::{Context, Environment, Error, Result, Seconds};
use brain_remote::Plan;
use brain_support::blocking;
use std::path::{Path, PathBuf};

/// How long a pod keeps finished work for a daemon that is away. A check can simply run again.
pub const AGENT_LINGER: Seconds = Seconds::new(72 * 3600);
const COMMAND_LINGER: Seconds = Seconds::new(3600);
/// For Brain's programs and the files to arrive.
const DELIVERY: Seconds = Seconds::new(3600);

pub fn folder(paths: &Paths) -> PathBuf {
    paths.state.join("cluster")
}

/// Tells this daemon's Jobs from others' in the same namespace. Paths do not, since two machines may have the same.
pub fn owner(paths: &Paths) -> Result<String> {
    let file = folder(paths).join("owner");
    if !file.exists() {
        create_private_dir(&folder(paths))?;
        // If another process is first, its value stands.
        let _ =
            StagedFile::new(&file, format!("{:016x}", fastrand::u64(..))).and_then(StagedFile::commit_new);
    }
    std::fs::read_to_string(&file).context(format_args!("read {}", file.display()))
}

pub fn destination(settings: &RunSettings) -> Destination {
    Destination {
        context: settings.kubernetes.context.clone(),
        namespace: settings.kubernetes.namespace.clone(),
    }
}

/// Names the context and the namespace, since the user may switch kubectl to others while a run goes on.
pub async fn pin_destination(settings: &mut RunSettings, env: &Environment) -> Result<()> {
    if settings.kubernetes.context.is_none() || settings.kubernetes.namespace.is_none() {
        let kubectl = Kubectl { destination: destination(settings), env: env.clone() };
        let Destination { context, namespace } = blocking(move || Ok(kubectl.named_destination())).await?;
        (settings.kubernetes.context, settings.kubernetes.namespace) = (context, namespace);
    }
    Ok(())
}

/// A plan that sends no files.
pub fn plan(settings: &RunSettings, spec: &Spec) -> Result<Plan> {
    let programs = match &settings.kubernetes.programs {
        Some(folder) => folder.into(),
        None => brain_process::own_program()?.parent().map(Path::to_owned).unwrap_or_default(),
    };
    let program = Program {
        purpose: Some(spec.purpose),
        argv: spec.argv.clone(),
        cwd: spec.cwd.clone(),
        stdin: spec.stdin.clone(),
        timeout: Seconds(spec.timeout.unwrap_or_default()),
        writable: Vec::new(),
        readable: Vec::new(),
        overlays: Vec::new(),
        leaves_services: false,
        confinement: None,
        ports: Some(PortRequest {
            records: Path::new(brain_remote::FOLDER).join("ports"),
            owner: spec.cwd.clone(),
        }),
    };
    let is_agent = spec.purpose == Purpose::Agent;
    Ok(Plan {
        program,
        places: Vec::new(),
        omitted: Vec::new(),
        moved: Vec::new(),
        repositories: Vec::new(),
        cached_folders: Vec::new(),
        state: spec.state.iter().map(|rule| rule.path.clone()).collect(),
        is_agent,
        programs,
        patience: settings.kubernetes.lost_limit(),
        linger: if is_agent { AGENT_LINGER } else { COMMAND_LINGER },
        late_files: PathBuf::new(),
    })
}

/// What all the Jobs of a run have in common.
pub struct Jobs {
    pub settings: RunSettings,
    pub paths: Paths,
    /// The user's, for kubectl.
    pub env: Environment,
    pub run: String,
}

impl Jobs {
    pub fn order(&self, keeper: &Keeper, spec: &Spec, plan: &Plan) -> Result<Order> {
        let (kubernetes, named) = (&self.settings.kubernetes, self.settings.process_env(&self.env));
        let variables: Vec<String> =
            kubernetes.variables().iter().filter(|name| named.get(name).is_some()).cloned().collect();
        let purpose = serde_json::to_value(spec.purpose)?;
        let purpose = purpose.as_str().unwrap_or_default();
        let start_limit = kubernetes.start_limit();
        let allowances = [start_limit, DELIVERY, plan.linger].map(|limit| limit.0);
        let job = Job {
            settings: kubernetes,
            template: &self.settings.pods.template,
            owner: &owner(&self.paths)?,
            run: &self.run,
            purpose,
            title: spec.env.get("BRAIN_SESSION_NAME").unwrap_or(purpose),
            // A keeper's folder is used again, perhaps while the earlier Job is still being deleted.
            id: &format!("{:012x}", fastrand::u64(..1 << 48)),
            keeper: &keeper.folder,
            state: &self.paths.state,
            has_secret: !variables.is_empty(),
            deadline: spec.timeout.map(|limit| Seconds(limit.saturating_add(allowances.iter().sum()))),
        };
        let (destination, job) = (destination(&self.settings), job.manifest());
        let kubeconfig = self.env.get("KUBECONFIG").map(str::to_owned);
        Ok(Order {
            destination,
            kubeconfig,
            job,
            variables,
            start_limit,
            scheduling_limit: start_limit,
            is_trial: false,
        })
    }

    pub fn launch(&self, keeper: &Keeper, spec: &Spec, order: &Order, plan: &Plan) -> Result<()> {
        create_private_dir(&keeper.remote_folder())?;
        brain_kubernetes::launch(keeper, order, plan, &self.env, &self.own_variables(&spec.env)?)
    }

    /// What Brain has added for this process. The named variables travel in the Secret.
    fn own_variables(&self, env: &Environment) -> Result<Environment> {
        let (base, placeholders) = (self.settings.process_env(&self.env), &self.settings.pods.programs);
        let path: Vec<PathBuf> = std::env::split_paths(env.get("PATH").unwrap_or_default()).collect();
        // Any other environment could be the user's whole one.
        if !path.contains(placeholders) {
            return Err(Error::internal("the environment was not made for a pod"));
        }
        let mut own = env.clone();
        own.0.retain(|name, value| name == "HOME" || base.0.get(name) != Some(value));
        own.0.remove("PATH");
        let rest =
            std::env::join_paths(path.iter().filter(|entry| *entry != placeholders)).context("set PATH")?;
        if !rest.is_empty() {
            own.set("PATH", rest);
        }
        Ok(own)
    }
}
