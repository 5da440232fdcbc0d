//! Brain's own parsers, on damaged copies of real input: none may panic or break its promises.

mod diagnostics;
mod events;
mod globs;
mod metrics;
mod mutate;
mod pipelines;
mod signatures;
