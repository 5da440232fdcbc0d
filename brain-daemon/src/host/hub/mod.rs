//! Tournaments: evaluators and templates.
