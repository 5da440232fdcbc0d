//! Runs a process as a Job, through the user's own `kubectl`. The Job's pod is a host for `brain-remote`.

pub mod access;
mod diagnosis;
mod host;
mod kubectl;
mod manifest;
mod settings;

pub use host::{Order, keep_pod, launch, rescue, wait};
pub use kubectl::{Destination, Kubectl};
pub use manifest::{Job, read_template};
pub use settings::Settings;
