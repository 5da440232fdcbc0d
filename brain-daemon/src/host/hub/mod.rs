//! Tournaments: what an evaluator prints, which files make it up, and the templates.

pub mod freeze;
pub mod metric;
pub mod quantity;
pub mod templates;
