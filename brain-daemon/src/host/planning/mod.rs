//! Splits a goal into agents without a model.
