//! Reading and checking contracts.

use crate::domain::{Caller, contracts};
use crate::engine::{App, Task};
use brain_proto::Result;
use brain_proto::ops::{Contract, ContractCheck, ContractGet, ContractVerdict};
use std::sync::Arc;

const MISMATCHES_SHOWN: usize = 200;

impl Task for ContractGet {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<Vec<Contract>> {
        app.store.read(move |view| contracts::find(view, &caller, &self)).await
    }
}

impl Task for ContractCheck {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<ContractVerdict> {
        let check = app.store.read(move |view| {
            contracts::mismatches(view, &caller.room, &contracts::scope_meant(view, &caller, &self.run)?)
        });
        let mut mismatches = check.await?;
        let mismatch_count = mismatches.len();
        mismatches.truncate(MISMATCHES_SHOWN);
        Ok(ContractVerdict { valid: mismatch_count == 0, mismatch_count, mismatches })
    }
}
