//! Runners, with stand-ins for the CLIs; the built-in agent against the scripted model; set-up.

mod builtin;
mod doctor;
mod reading;
mod runs;
mod setup;
