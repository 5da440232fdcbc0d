//! Brain among the system's own programs: service managers, tmux, curl, mounts and clocks.
#![cfg(feature = "real")]

mod clock;
mod disk;
mod openapi;
mod service;
mod tmux;
