//! Runs, their gate, and agents that start agents.

mod control;
mod options;
mod pipeline;
mod report;

pub use control::*;
pub use options::*;
pub use pipeline::*;
pub use report::*;

#[macro_export]
macro_rules! runs_table {
    ($then:ident) => {
        $then! {}
    };
}
