//! The loopback listener, remote use, and the commands that start a user off.

mod commands;
mod listener;
mod port;
mod remote;
