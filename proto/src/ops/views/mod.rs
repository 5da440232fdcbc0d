//! What the dashboard reads: changes, logs, possible actions, searches and spend.

mod actions;
mod changes;
mod logs;
mod search;

pub use actions::*;
pub use changes::*;
pub use logs::*;
pub use search::*;

#[macro_export]
macro_rules! views_table {
    ($then:ident) => {
        $then! {
            task "run_details" ShowRunDetails => RunDetails [person, read_only, command("view run")];
            task "hub_actions" HubActions => Actions [person, read_only, command("view tournament")];
            task "changes" ListChanges => Changes [person, read_only, command("view changes")];
            task "file_diff" DiffFile => FileDiff [person, read_only, command("view file")];
            task "check_log" ReadCheckLog => CheckLog [person, read_only, command("view check")];
            task "conversation" ReadConversation => ConversationPage [person, read_only, command("view conversation")];
            read "search_runs" SearchRuns => Found<RunSummary> [person, read_only, command("view runs")];
            read "search_messages" SearchMessages => Found<ListedMessage> [person, read_only, command("view messages")];
            read "search_memories" SearchMemories => FoundMemories [person, read_only, command("view memories")];
            read "spend" ListSpend => Vec<SpendRow> [person, read_only, command("view spend")];
            task "runners" ListRunners => Runners [person, read_only, command("view runners")];
        }
    };
}
