//! The operation table, one part per subject. A part is a macro that hands its rows to another
//! macro, so each surface expands the same rows and a row without a handler does not compile.

mod coordination;
mod daemon;
mod hub;
mod memory;
mod overview;
mod runs;

pub use coordination::*;
pub use daemon::*;
pub use hub::*;
pub use memory::*;
pub use overview::*;
pub use runs::*;

#[macro_export]
macro_rules! each_table {
    ($then:ident) => {
        $crate::coordination_table!($then);
        $crate::memory_table!($then);
        $crate::runs_table!($then);
        $crate::hub_table!($then);
        $crate::overview_table!($then);
        $crate::daemon_table!($then);
    };
}

macro_rules! declare {
    ($($kind:ident $name:literal $request:ty => $reply:ty [$($trait:ident $(($argument:expr))?),*];)*) => {$(
        impl crate::Operation for $request {
            const NAME: &'static str = $name;
            const TRAITS: crate::operation::Traits = crate::operation::Traits::DEFAULT$(.$trait($($argument)?))*;
            type Reply = $reply;
        }
    )*};
}
each_table!(declare);
