//! Memory as words, as files, and as its models see it.

pub mod excerpt;
pub mod folder;
mod lexicon;
pub mod markdown;
pub mod mask;
pub mod models;
pub mod period;
pub mod query;
pub mod reme;
pub mod words;

#[cfg(test)]
mod tests;
