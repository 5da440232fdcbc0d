//! ReMe's actions, which the loopback listener serves behind a secret path instead of its token.

use crate::engine::App;
use axum::Router;
use std::sync::Arc;

pub fn routes() -> Router<Arc<App>> {
    Router::new()
}
