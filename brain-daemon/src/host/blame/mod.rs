//! Blame by experiment.
