//! What an agent is told when work that had passed cannot land as it is.

use super::markdown::{code, paragraphs, quote_under};
use crate::runs::state::Run;
use std::path::Path;

const MAX_OUTPUT_BYTES: usize = 6000;

pub fn moved_branch(run: &Run) -> String {
    match run.sent_back.as_ref().filter(|sent| !sent.log.is_empty()) {
        Some(sent) => quote_under(
            "## The branch has moved\nIt has gained these commits since your task began, and your folder now has them. Make your work fit them, and do not undo them. `git show` explains each.",
            &sent.log,
            usize::MAX,
        ),
        None => String::new(),
    }
}

/// `message` is set if that is what the hook refused.
pub fn hook_failed(hook: &str, message: Option<&str>, output: &str, log: &Path) -> String {
    let instruction = match message {
        Some(_) => "Change no file. Give a message that it accepts, on your `COMMIT:` line.",
        None => "Fix what it reports, without weakening the hook or its settings.",
    };
    paragraphs([
        format!("## A git hook refused the commit\nThe project's {} hook failed. {instruction}", code(hook)),
        quote_under("The message was:", message.unwrap_or_default(), 2000),
        quote_under("It printed:", output, MAX_OUTPUT_BYTES),
        format!("Full log: {}", log.display()),
    ])
}
