//! The tools through which agents coordinate.

mod agents;

pub use agents::*;

#[macro_export]
macro_rules! coordination_table {
    ($then:ident) => {
        $then! {
            write "register" Register => Registered [];
        }
    };
}

/// A tool's name without the prefix that older prompts put before it.
pub fn without_alias_prefix(name: &str) -> Option<&str> {
    name.strip_prefix("brain_")
}

/// What to use instead of a brain-mcp tool that Brain leaves out.
pub fn replacement_for(_name: &str) -> Option<&'static str> {
    None
}
