//! Makes a few ranked candidates for one file that git reports as conflicted.
//!
//! A candidate parses, keeps what each side added, brings back nothing that either removed, and
//! defines no name twice. It is still a guess, which the caller must put to the project's checks.
//! Two different values for one thing are a disagreement, and are never settled.
//!
//! Everything here is a pure function: the same input always gives the same result.

mod diff;
mod encoding;
mod engine;
mod format;
mod lines;
mod numbering;
mod rules;
mod search;
#[cfg(test)]
mod tests;
mod tree;
mod verify;

use encoding::Versions;
use format::Format;
use search::Found;
use std::fmt;
use std::ops::Range;

/// The most candidates that [`settle`] returns.
pub const MAX_CANDIDATES: usize = 4;
/// The largest version of a file that is merged.
pub const MAX_BYTES: usize = 1 << 20;
/// Merging recurses as deeply as a file is nested. At the limit on that, an unoptimised build needs 2 MiB.
const STACK_BYTES: usize = 16 << 20;

/// The three versions of a file.
#[derive(Debug, Clone, Copy)]
pub struct Conflict<'a> {
    /// Relative to the repository, with `/` between its parts. Only used to tell the format.
    pub path: &'a str,
    /// Empty if both sides added the file.
    pub base: &'a [u8],
    /// The side that was merged first. Where nothing else decides, its additions come first.
    pub ours: &'a [u8],
    pub theirs: &'a [u8],
}

/// The names that follow the conflict markers in a [`Partial`].
#[derive(Debug, Clone, Copy)]
pub struct Labels<'a> {
    pub ours: &'a str,
    pub base: &'a str,
    pub theirs: &'a str,
}

impl Default for Labels<'_> {
    fn default() -> Self {
        Labels { ours: "ours", base: "base", theirs: "theirs" }
    }
}

/// What a file is for, which decides how much evidence a candidate needs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Source code, and any file whose format is not known.
    Code,
    /// A package manifest, such as `package.json`, `Cargo.toml`, `go.mod` or `requirements.txt`.
    Manifest,
    /// Other data or configuration.
    Data,
    /// Text for people, and plain lists such as `.gitignore`.
    Prose,
}

impl Kind {
    pub fn of(path: &str) -> Kind {
        Format::of(path).map_or(Kind::Code, |(_, kind)| kind)
    }

    /// Whether a candidate may be accepted although no check exercises the file.
    pub fn is_safe_unchecked(self) -> bool {
        matches!(self, Kind::Manifest | Kind::Prose)
    }
}

/// What [`settle`] made of a conflict. It has either candidates or a reason.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Settlement {
    pub kind: Kind,
    /// Distinct merges of the whole file, the likeliest first.
    pub candidates: Vec<Candidate>,
    /// Present if there is no candidate, but some of the hunks were settled.
    pub partial: Option<Partial>,
    /// Why there is no candidate.
    pub reason: Option<Reason>,
}

/// A merged file, with no conflict markers.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Candidate {
    /// The whole file, with the sides' line endings and byte order mark.
    pub text: String,
    /// Where conflicts were settled, in order.
    pub places: Vec<Place>,
}

/// A file in which only the hunks that need an agent still have markers, in git's `diff3` style.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Partial {
    pub text: String,
    /// Where conflicts were settled, in order. No check has tried these.
    pub places: Vec<Place>,
    /// The hunks that remain, each from its first marker to its last.
    pub remaining: Vec<Place>,
}

/// Lines of a result, counted from 1, without the end. It is empty where only removals were merged.
pub type Place = Range<usize>;

/// Why a file has no candidate. It displays as a clause, such as "it is not UTF-8 text".
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// The sides gave one thing two values, or one changed what the other removed.
    Disagreement,
    /// A language that Brain cannot parse, or a lock file.
    UnknownFormat,
    NotText,
    /// One of the three versions has a syntax error.
    DoesNotParse,
    /// Past the limit on size, nesting or work.
    TooLarge,
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Reason::Disagreement => "the two sides disagree",
            Reason::UnknownFormat => "Brain does not merge this kind of file",
            Reason::NotText => "it is not UTF-8 text",
            Reason::DoesNotParse => "one of its versions does not parse",
            Reason::TooLarge => "it is too large or too deeply nested",
        })
    }
}

/// Merges a file that both sides changed or added. It uses only the processor, for milliseconds as
/// a rule and for seconds at the limits, so async code should call it on a blocking thread. It brings its
/// own stack.
pub fn settle(conflict: Conflict, labels: Labels) -> Settlement {
    let kind = Kind::of(conflict.path);
    let search = || {
        let (format, _) = Format::of(conflict.path).ok_or(Reason::UnknownFormat)?;
        let versions = Versions::decode([conflict.base, conflict.ours, conflict.theirs])?;
        search::search(format, kind, &versions, labels)
    };
    let found = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, search);
        thread.map_err(|_| Reason::TooLarge)?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    let (candidates, partial, reason) = match found {
        Ok(Found::Candidates(candidates)) => (candidates, None, None),
        Ok(Found::Disagreement(partial)) => (Vec::new(), partial, Some(Reason::Disagreement)),
        Err(reason) => (Vec::new(), None, Some(reason)),
    };
    Settlement { kind, candidates, partial, reason }
}

// Within the crate, the three versions of anything are an array with these indices.
const BASE: usize = 0;
const OURS: usize = 1;
const THEIRS: usize = 2;

fn other(side: usize) -> usize {
    OURS + THEIRS - side
}

/// Our version if we changed it, and otherwise theirs.
fn pick<T: PartialEq>([base, ours, theirs]: [T; 3]) -> T {
    if ours == base { theirs } else { ours }
}
