//! Brain on a real Kubernetes cluster of two nodes. It needs root and `.ci/install-cluster`.
#![cfg(all(feature = "real", target_os = "linux"))]

mod harness;
