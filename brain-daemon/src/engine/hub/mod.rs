//! Tournaments.

use super::App;
use brain_proto::Result;
use std::sync::Arc;

pub async fn adopt_all(_app: &Arc<App>) -> Result<()> {
    Ok(())
}
