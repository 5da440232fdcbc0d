//! Replies of the coordination tools.

use serde_json::Value;

pub fn reply(_operation: &str, _reply: &Value) -> Option<String> {
    None
}

pub fn is_refusal(operation: &str, reply: &Value) -> bool {
    matches!(operation, "gate" | "auto_gate") && reply["passed"] == false
}
