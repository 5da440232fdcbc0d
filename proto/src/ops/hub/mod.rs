//! Tournaments: agents compete on one task, and the best is merged.

mod report;
mod requests;

pub use report::*;
pub use requests::*;

#[macro_export]
macro_rules! hub_table {
    ($then:ident) => {
        $then! {}
    };
}
