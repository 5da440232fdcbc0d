//! Replies of the tournament commands.

use serde_json::Value;

pub fn reply(_operation: &str, _reply: &Value) -> Option<String> {
    None
}
