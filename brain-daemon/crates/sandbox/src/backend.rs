//! Finds the back end that works on this machine, and says what it cannot enforce.

use crate::bubblewrap;
use brain_proto::ops::SandboxKind;
use brain_proto::{Environment, Error, Result, env};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Names the only back end to try, or `none`.
pub const BACKEND_VARIABLE: &str = "BRAIN_SANDBOX_BACKEND";
const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Backend {
    pub kind: SandboxKind,
    /// The program that applies it, if it has one.
    pub program: PathBuf,
}

impl Backend {
    /// The best back end that works, and why each better one does not. It tries them, so it blocks.
    pub fn find(env: &Environment) -> Result<(Backend, Vec<String>)> {
        let candidates = match env.get(BACKEND_VARIABLE) {
            Some(name) => vec![name.parse().map_err(|error: Error| {
                Error::invalid(format!("{BACKEND_VARIABLE}: {}", error.message)).hint("Fix it or unset it.")
            })?],
            None if cfg!(target_os = "macos") => vec![SandboxKind::Seatbelt],
            None => vec![SandboxKind::Bubblewrap, SandboxKind::Landlock],
        };
        let mut reasons = Vec::new();
        for kind in candidates {
            match try_out(kind, env) {
                Ok(program) => return Ok((Backend { kind, program }, reasons)),
                Err(reason) => reasons.push(reason),
            }
        }
        Ok((Backend::default(), reasons))
    }

    pub fn exists(&self) -> bool {
        self.kind != SandboxKind::None
    }

    pub fn has_private_network(&self) -> bool {
        self.kind == SandboxKind::Bubblewrap
    }

    pub fn has_private_tmp(&self) -> bool {
        self.kind == SandboxKind::Bubblewrap
    }

    /// Whether it can keep a path read-only inside a writable folder.
    pub fn protects_inside_writable(&self) -> bool {
        matches!(self.kind, SandboxKind::Bubblewrap | SandboxKind::Seatbelt)
    }

    /// What of the policy it cannot enforce on this machine, each as the end of "It cannot …".
    pub fn gaps(&self) -> Vec<&'static str> {
        match self.kind {
            SandboxKind::Bubblewrap => bubblewrap::gaps(),
            #[cfg(target_os = "linux")]
            SandboxKind::Landlock => crate::landlock::gaps(),
            SandboxKind::Seatbelt => crate::seatbelt::GAPS.to_vec(),
            _ => Vec::new(),
        }
    }
}

fn try_out(kind: SandboxKind, env: &Environment) -> Result<PathBuf, String> {
    match kind {
        SandboxKind::Bubblewrap => {
            // A relative entry of PATH would find the program in whichever folder is current.
            let folders = std::env::split_paths(env.get("PATH").unwrap_or_default());
            let mut programs =
                folders.filter(|folder| folder.is_absolute()).map(|folder| folder.join("bwrap"));
            let program = programs.find(|path| env::is_executable(path)).ok_or("`bwrap` is not on PATH")?;
            succeeds(&program, bubblewrap::TRIAL).map(|()| program)
        }
        #[cfg(target_os = "linux")]
        SandboxKind::Landlock => crate::landlock::try_out().map(|()| PathBuf::new()),
        #[cfg(not(target_os = "linux"))]
        SandboxKind::Landlock => Err("Landlock is part of Linux".into()),
        SandboxKind::Seatbelt => succeeds(SANDBOX_EXEC.as_ref(), &["-p", &crate::seatbelt::trial_profile()])
            .map(|()| SANDBOX_EXEC.into()),
        SandboxKind::Pod => Err("pods come with --on kubernetes".into()),
        SandboxKind::None => Err(format!("{BACKEND_VARIABLE} is `none`")),
    }
}

fn succeeds(program: &Path, arguments: &[&str]) -> Result<(), String> {
    let mut command = Command::new(program);
    command.args(arguments).args(["/bin/sh", "-c", ":"]).env_clear().current_dir("/").stdin(Stdio::null());
    let cause = match command.output() {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) if output.stderr.is_empty() => output.status.to_string(),
        Ok(output) => brain_proto::text::headline(&String::from_utf8_lossy(&output.stderr), 200),
        Err(error) => error.to_string(),
    };
    Err(format!("{} does not work here ({cause})", program.display()))
}
