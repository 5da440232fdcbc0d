//! Copies the write-ahead log into the database on a thread of its own. The writer must still do
//! the last part itself, or the log could never start over, but little is then left to wait for.

use brain_proto::{Context, Result};
use rusqlite::Connection;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::JoinHandle;

/// Counted from the end of the last copy, which leaves the writer a turn however slow the disk is.
const WRITES_BETWEEN: usize = 300;

pub struct Checkpointer {
    writes: Arc<AtomicUsize>,
    wake: SyncSender<()>,
    thread: JoinHandle<()>,
}

impl Checkpointer {
    pub fn start(connection: Connection) -> Result<Checkpointer> {
        let ((wake, woken), writes) = (sync_channel(1), Arc::new(AtomicUsize::new(0)));
        let counted = writes.clone();
        let work = move || {
            for () in woken {
                // A failure shows again, to a caller, in the writer's own checkpoint.
                let _ = connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
                counted.store(0, Relaxed);
            }
        };
        let thread = std::thread::Builder::new().name("checkpointer".into()).spawn(work);
        Ok(Checkpointer { writes, wake, thread: thread.context("start the checkpointer")? })
    }

    pub fn count(&self, writes: usize) {
        let before = self.writes.fetch_add(writes, Relaxed);
        if before < WRITES_BETWEEN && before + writes >= WRITES_BETWEEN {
            let _ = self.wake.try_send(());
        }
    }

    pub fn stop(self) {
        drop(self.wake);
        let _ = self.thread.join();
    }
}
