//! `runners`: what work gets when it is started without a shell.

use crate::app::App;
use crate::handler::{Caller, Task};
use crate::workspace::environment;
use brain_proto::Result;
use brain_proto::ops::{ListRunners, ListedRunner, Runners};
use brain_runners::{choose, clis, config};
use brain_support::{blocking, lock};
use std::path::Path;
use std::sync::Arc;

impl Task for ListRunners {
    async fn run(self, app: &Arc<App>, _: Caller) -> Result<Runners> {
        let (env, app) = (environment::of_client(None).await, app.clone());
        blocking(move || {
            let own = config::all(&app.paths)?.into_keys().filter(|name| clis::find(name).is_none());
            let describe = |name: String| {
                let problem = choose(Some(&name), None, &env, &app.paths).err().map(|error| error.message);
                ListedRunner { name, problem }
            };
            let runners = clis::ALL.iter().map(|cli| cli.name.to_owned()).chain(own).map(describe).collect();
            let (keys, shell) = (env.key_names(), lock(&app.listener.last_shell).clone());
            let is_repository = |project: &String| Path::new(project).join(".git").exists();
            Ok(Runners {
                runners,
                missing_keys: shell.key_names.into_iter().filter(|name| !keys.contains(name)).collect(),
                keys,
                project_is_repository: shell.project.as_ref().is_some_and(is_repository),
                project: shell.project,
            })
        })
        .await
    }
}
