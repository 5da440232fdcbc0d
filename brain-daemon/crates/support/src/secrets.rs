//! Keeps the environment's keys out of notes, errors, transcripts and the output of checks.

use crate::redact::HIDDEN;
use aho_corasick::AhoCorasick;
use brain_proto::{Context, Environment, Result};
use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

/// Shorter values are flags or placeholders, and hiding them would garble ordinary words.
const MIN_BYTES: usize = 12;

#[derive(Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn of(env: &Environment) -> Secrets {
        let is_secret =
            |name: &str| ["KEY", "TOKEN", "SECRET", "PASSWORD"].iter().any(|word| name.ends_with(word));
        let found = env.0.iter().filter(|(name, value)| is_secret(name) && value.len() >= MIN_BYTES);
        Secrets(found.map(|(_, value)| value.clone()).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn except(mut self, is_public: impl Fn(&str) -> bool) -> Secrets {
        self.0.retain(|secret| !is_public(secret));
        self
    }

    pub fn hide<'a>(&self, words: &'a str) -> Cow<'a, str> {
        let present = self.0.iter().filter(|secret| words.contains(*secret));
        present.fold(words.into(), |words, secret| words.replace(secret, HIDDEN).into())
    }

    /// Rewrites a plain file of any size, if it holds a key.
    pub fn hide_in_file(&self, path: &Path) -> Result<()> {
        if self.is_empty() || !path.symlink_metadata().is_ok_and(|found| found.is_file()) {
            return Ok(());
        }
        let rewrite = || {
            let keys = AhoCorasick::new(&self.0).map_err(io::Error::other)?;
            if keys.stream_find_iter(File::open(path)?).next().transpose()?.is_none() {
                return Ok(());
            }
            let staged = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
            let mut hidden = BufWriter::new(staged.as_file());
            keys.try_stream_replace_all(File::open(path)?, &mut hidden, &vec![HIDDEN; self.0.len()])?;
            hidden.flush()?;
            drop(hidden);
            staged.persist(path).map(drop).map_err(io::Error::from)
        };
        rewrite().context(format_args!("hide the keys in {}", path.display()))
    }
}
