//! The output files of one start of an agent, written by the test instead of by a process.

use brain_process::{End, Keeper};
use brain_proto::Environment;
use brain_proto::paths::Paths;
use brain_runners::{AttemptSpec, Outcome, Progress, Reader, Runner, Usage};
use serde_json::Value;
use std::io::Write;
use tempfile::TempDir;

pub struct Transcript {
    pub start: AttemptSpec,
    _scratch: TempDir,
}

impl Transcript {
    pub fn new(runner: &str) -> Transcript {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().to_owned();
        let mut env = Environment::default();
        env.set("HOME", &folder);
        let start = AttemptSpec {
            runner: if runner == "command" {
                Runner::Command("true".into())
            } else {
                Runner::Cli(runner.into())
            },
            model: None,
            permissions: Default::default(),
            paths: Paths::new(&folder, None, None),
            env,
            cwd: folder.clone(),
            cache: Default::default(),
            shared_folder: false,
            prompt_file: folder.join("prompt.md"),
            keeper: Keeper::at(&folder),
            agent_folder: folder,
            readable: Vec::new(),
            conversation: None,
            spent_before: Usage::default(),
            programs: None,
            allowance: Default::default(),
        };
        Transcript { start, _scratch: scratch }
    }

    pub fn resuming(mut self, spent_before: Usage) -> Transcript {
        self.start.conversation = Some("old".into());
        self.start.spent_before = spent_before;
        self
    }

    pub fn print(&self, text: impl AsRef<[u8]>) -> &Transcript {
        let file = std::fs::File::options().create(true).append(true).open(self.start.keeper.stdout());
        file.unwrap().write_all(text.as_ref()).unwrap();
        self
    }

    pub fn events(&self, events: &[Value]) -> &Transcript {
        self.print(events.iter().map(|event| format!("{event}\n")).collect::<String>())
    }

    pub fn exits(&self, code: i32) -> (Outcome, Progress) {
        Reader::new(&self.start).finish(&End::Exited(code))
    }
}
