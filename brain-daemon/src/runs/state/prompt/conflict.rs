//! The instructions for an agent whose work does not merge with the rest.

use super::hunks::{Clues, Diff};
use super::markdown::{block, bullets, code, lines, paragraphs, quote_under};
use crate::runs::state::RunAgent;
use brain_checks::Regeneration;
use brain_proto::text::list;

const MAX_FILES_SHOWN: usize = 30;
const MAX_PEERS_SHOWN: usize = 5;
const MAX_DIFF_BYTES: usize = 6000;
const MAX_HUNK_BYTES: usize = 6000;

/// Takes a file back to the other side's version. The agent is allowed it while it resolves a conflict.
pub const RESTORE_COMMAND: &str = "git checkout HEAD --";

/// How a conflicted file is to be resolved.
#[derive(Debug, Clone, PartialEq)]
pub enum Resolution {
    ByHand,
    Regenerate(Regeneration),
    /// Git cannot merge its lines, for this reason.
    Choose(&'static str),
}

#[derive(Default)]
pub struct Conflict<'a> {
    pub files: Vec<(String, Resolution)>,
    /// The text, with its markers, of each file that is resolved by hand.
    pub marked: Vec<(String, String)>,
    /// The files in which Brain merged some code that no check has tried yet.
    pub untested: Vec<String>,
    /// How the likeliest of Brain's own merges failed, if it tried any.
    pub failed_trial: Option<String>,
    /// The authors of the other side.
    pub others: Vec<&'a RunAgent>,
    /// What the other side did to the files that are not regenerated.
    pub their_change: Diff,
    /// What the agent did to those.
    pub own_patch: String,
    /// The commands that install the dependencies that the agent's own work changed.
    pub reinstalls: Vec<String>,
    pub was_refused: bool,
}

pub fn conflict(conflict: &Conflict) -> String {
    let refusal = match conflict.was_refused {
        true => {
            "Your last resolution was refused because it left conflict markers or undid changes that had merged cleanly, so the merge has begun again. "
        }
        false => "",
    };
    let shown = &conflict.files[..conflict.files.len().min(MAX_FILES_SHOWN)];
    let (mut by_hand, mut to_choose, mut to_regenerate) = (Vec::new(), Vec::new(), Vec::new());
    for (path, resolution) in shown {
        match resolution {
            Resolution::ByHand => by_hand.push(path.clone()),
            Resolution::Choose(why) => to_choose.push(format!("{path}: {why}")),
            Resolution::Regenerate(how) => to_regenerate.push(regenerate(path, how)),
        }
    }
    let step = |instruction: &str, files: Vec<String>| {
        if files.is_empty() { String::new() } else { format!("{instruction}\n{}", bullets(files)) }
    };
    let rest = match conflict.files.len() - shown.len() {
        0 => String::new(),
        rest => format!("{rest} more files conflict; `git status` lists them."),
    };
    paragraphs([
        format!(
            "## A merge conflict\n{refusal}Your work conflicts with other work, and your folder is in the middle of that merge. Each conflict shows their version under `<<<<<<<`, the original under `|||||||`, and yours under `=======`. Brain commits the merge, so do not commit or abort it."
        ),
        step(
            "Edit these so that they do what both sides intended, and remove every conflict marker:",
            by_hand,
        ),
        step(
            "Git cannot merge the lines of these. Keep, replace or delete each, and carry over what the other version was for:",
            to_choose,
        ),
        step(
            "A tool writes these, so do not merge their lines. Resolve the files that they are made from first, and then make them anew:",
            to_regenerate,
        ),
        rest,
        untested(&conflict.untested),
        quote_under(
            "Simply keeping both sides' changes was tried, and fails the checks:",
            conflict.failed_trial.as_deref().unwrap_or_default(),
            1000,
        ),
        finishing(&conflict.reinstalls),
        hunks(&conflict.marked),
        other_side(conflict),
    ])
}

fn untested(files: &[String]) -> String {
    if files.is_empty() {
        return String::new();
    }
    format!(
        "Brain has already merged other conflicts in {}, by keeping both sides' changes. No check has tried that with your resolution, so look there if one fails.",
        list(files, 20)
    )
}

/// Each conflict from its first marker to its last, for as long as there is room.
fn hunks(marked: &[(String, String)]) -> String {
    let (mut parts, mut room, mut left_out) = (Vec::new(), MAX_HUNK_BYTES, 0);
    for (path, text) in marked {
        let (lines, mut start): (Vec<&str>, _) = (text.lines().collect(), None);
        for (at, line) in lines.iter().enumerate() {
            if line.starts_with("<<<<<<<") {
                start = Some(at);
            } else if let Some(start) = start.take_if(|_| line.starts_with(">>>>>>>")) {
                let hunk = lines[start..=at].join("\n");
                match room.checked_sub(hunk.len()) {
                    Some(rest) => {
                        room = rest;
                        parts.push(format!("{path}:{}\n{}", start + 1, block("", &hunk)));
                    }
                    None => left_out += 1,
                }
            }
        }
    }
    if parts.is_empty() {
        return String::new();
    }
    parts.extend(
        (left_out > 0).then(|| format!("The files have {left_out} more; `git diff` shows them all.")),
    );
    format!("### The conflicts\n{}", paragraphs(parts))
}

fn finishing(reinstalls: &[String]) -> String {
    let install = match list(reinstalls.iter().map(|command| code(command)), 10) {
        none if none.is_empty() => none,
        commands => {
            format!("Your folder has only the other side's packages installed, so then run {commands}. ")
        }
    };
    format!(
        "{install}Finally, run the checks. Leave a failure that does not involve your work: Brain sends it to the agent that caused it."
    )
}

fn regenerate(path: &str, how: &Regeneration) -> String {
    let restore = code(&format!("{RESTORE_COMMAND} {}", shlex::try_quote(path).unwrap_or_default()));
    let then = match (&how.command, how.is_lock_file) {
        (Some(command), true) => code(command),
        (None, true) => "its package manager's command for updating the lock file".into(),
        (Some(command), false) => format!("its generator, which is probably {}", code(command)),
        (None, false) => "its generator; `git grep` for the file's name to find that".into(),
    };
    let fallback =
        if how.is_lock_file { "" } else { " Only if no generator can be run, merge it by hand and say so." };
    let header = quote_under("Its header says:", how.header.as_deref().unwrap_or_default(), 500);
    lines([format!("{path}: run {restore}, then {then}.{fallback}"), header])
}

fn other_side(conflict: &Conflict) -> String {
    let others = &conflict.others;
    let mut parts: Vec<String> = (others.iter().take(MAX_PEERS_SHOWN))
        .map(|other| format!("### What `{}` intended\n{}", other.name, super::purpose(other)))
        .collect();
    if others.len() > MAX_PEERS_SHOWN {
        let names = others[MAX_PEERS_SHOWN..].iter().map(|other| &other.name);
        parts.push(format!("These agents changed the files too: {}.", list(names, 20)));
    }
    if !conflict.their_change.patch.is_empty() {
        let files = conflict.files.iter().map(|(path, _)| path.as_str()).collect();
        let clues = Clues { files, own_patch: &conflict.own_patch, ..Clues::default() };
        let excerpt = conflict.their_change.excerpt(&clues, MAX_DIFF_BYTES);
        parts.push(format!("### What the other side changed in these files\n{excerpt}"));
    }
    paragraphs(parts)
}
