//! The operation table, split by subject. Each part is a macro that passes its rows to another macro.
//! Every interface therefore expands the same rows, and a row without a handler does not compile.

mod coordination;
mod daemon;
mod init;
mod listener;
mod memory;
mod queue;
mod rooms;
mod runs;
mod tournaments;
mod views;

pub use coordination::*;
pub use daemon::*;
pub use init::*;
pub use listener::*;
pub use memory::*;
pub use queue::*;
pub use rooms::*;
pub use runs::*;
pub use tournaments::*;
pub use views::*;

#[macro_export]
macro_rules! each_table {
    ($then:ident) => {
        $crate::coordination_table!($then);
        $crate::memory_table!($then);
        $crate::runs_table!($then);
        $crate::queue_table!($then);
        $crate::tournaments_table!($then);
        $crate::rooms_table!($then);
        $crate::views_table!($then);
        $crate::listener_table!($then);
        $crate::init_table!($then);
        $crate::daemon_table!($then);
    };
}

macro_rules! declare {
    ($($kind:ident $name:literal $request:ty => $reply:ty [$($trait:ident $(($argument:expr))?),*];)*) => {$(
        impl crate::Operation for $request {
            const NAME: &'static str = $name;
            const TRAITS: crate::table_row::OperationFlags = crate::table_row::OperationFlags::DEFAULT$(.$trait($($argument)?))*;
            type Reply = $reply;
        }
    )*};
}
each_table!(declare);
