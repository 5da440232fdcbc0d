//! The helpers with which each language reads its tools' errors. `output` calls those readers.

mod excerpt;
mod lines;
mod place;

pub use excerpt::{failure_excerpt, looks_like_failure};
pub(crate) use lines::{
    MAX_DETAIL_LINES, MAX_DIAGNOSTICS, Section, below, captured, excerpt, failed_test, matches, unformatted,
    unformatted_in_diff,
};
pub(crate) use place::Place;
