//! What `doctor` finds out about the cluster.

use crate::config::run_options::RunSettings;
use crate::workspace::cluster::{image, jobs};
use brain_kubernetes::{Kubectl, access};
use brain_proto::paths::Paths;
use brain_proto::{Environment, Error, Result, text};
use brain_support::blocking;

pub async fn access(settings: &mut RunSettings, env: &Environment) -> Result<String> {
    jobs::pin_destination(settings, env).await?;
    let kubectl = Kubectl { destination: jobs::destination(settings), env: env.clone() };
    blocking(move || {
        let (missing, destination) = (access::missing(&kubectl)?, &kubectl.destination);
        if missing.is_empty() {
            return Ok(format!("may run Jobs in {destination}"));
        }
        Err(Error::forbidden(format!("in {destination} you may not: {}", text::list(missing, 20)))
            .hint("Have the Role in deploy/kubernetes/role.yaml bound to you."))
    })
    .await
}

/// Starts a pod, and completes `settings` with what it has.
pub async fn image(settings: &mut RunSettings, env: &Environment, paths: &Paths) -> Result<String> {
    let image = image::settle(settings, env, paths, true).await?;
    if image.has_closed_cache {
        return Err(Error::forbidden("pods cannot write to the cache volume")
            .hint("Let the group 1000 write to it, or name another user in the pod template."));
    }
    let name = settings.kubernetes.image.as_deref().unwrap_or_default();
    Ok(format!("{name} runs Brain's programs on {}, with {}", image.platform, image.git))
}
