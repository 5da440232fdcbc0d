//! Chooses each agent's runner and model.

use super::state::{RunSettings, RunnerRequest};
use crate::config::validate;
use brain_proto::paths::Paths;
use brain_proto::{Environment, Result};
use brain_runners::{Runner, choose};
use std::collections::HashMap;

pub type RunnerAndModel = (Runner, Option<String>);

pub struct RunnerResolver<'a> {
    settings: RunSettings,
    /// As the agents get it.
    env: Environment,
    paths: &'a Paths,
    defaults: RunnerRequest,
    /// Caches `choose` by the CLI and the model that were asked for.
    chosen: HashMap<(Option<String>, Option<String>), RunnerAndModel>,
    pub notes: Vec<String>,
}

impl<'a> RunnerResolver<'a> {
    /// The default runner is the one that the options name, else the one that the run already uses,
    /// else the first that is installed.
    pub fn new(settings: &RunSettings, env: &Environment, paths: &'a Paths) -> RunnerResolver<'a> {
        let model = settings.model.clone();
        let defaults = match (&settings.cli, &settings.agent_cmd, &settings.runner) {
            (None, None, Some(runner)) => RunnerRequest::exactly(runner, model),
            (cli, command, _) => RunnerRequest { cli: cli.clone(), command: command.clone(), model },
        };
        let (env, settings) = (settings.process_env(env), settings.clone());
        RunnerResolver { settings, env, paths, defaults, chosen: HashMap::new(), notes: Vec::new() }
    }

    pub fn resolve(&mut self, request: &RunnerRequest) -> Result<RunnerAndModel> {
        let model = request.model.clone().or(self.defaults.model.clone());
        let names_runner = request.cli.is_some() || request.command.is_some();
        let RunnerRequest { cli, command, .. } = if names_runner { request } else { &self.defaults };
        if let Some(command) = command {
            validate::command("agent_cmd", command)?;
            return Ok((Runner::Command(command.clone()), model));
        }
        let wanted = (cli.clone(), model);
        if !self.chosen.contains_key(&wanted) {
            let choice = choose(wanted.0.as_deref(), wanted.1.as_deref(), &self.env, self.paths)
                .map_err(|error| self.settings.locate_missing(error))?;
            self.notes.extend(choice.notes);
            self.chosen.insert(wanted.clone(), (choice.runner, choice.model));
        }
        Ok(self.chosen[&wanted].clone())
    }
}
