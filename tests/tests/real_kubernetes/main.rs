//! Brain on a real Kubernetes cluster of two nodes, as a user who has only the shipped Role. It needs
//! root and `.ci/install-cluster`. The tests that are `ignored` make up the long form.
#![cfg(all(feature = "real", target_os = "linux"))]

mod agents;
mod faults;
mod gate;
mod harness;
mod settings;
mod whole_run;
