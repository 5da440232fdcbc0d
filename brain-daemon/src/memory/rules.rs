//! Rules: pinned notes, which go into every prompt that they apply to, whatever words it has.

use super::paths;
use super::rule_paths::{self, Reach};
use crate::app::App;
use crate::handler::limits::{check_count, check_label};
use crate::handler::{Caller, Task};
use crate::store::{Json, View};
use brain_proto::ops::{MemoryRules, Rule, Rules};
use brain_proto::text::{list, strip_control};
use brain_proto::{Code, Error, Result};
use std::sync::Arc;

/// The most that rules add to one prompt, apart from their introduction.
pub const MAX_BYTES: usize = 4000;
const MAX_GLOBS: usize = 50;
const INTRODUCTION: &str = "The user's standing rules. Follow them:";

/// What a prompt is about.
#[derive(Default)]
pub struct Work {
    pub text: String,
    /// Files that it is known to concern.
    pub files: Vec<String>,
    /// The files, folders and globs that are assigned to it, where it may also create files.
    pub scopes: Vec<String>,
    /// The folder, within the project, that paths in the text may start from.
    pub folder: String,
}

impl Task for MemoryRules {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<Rules> {
        super::files::sync::catch_up(app).await;
        Ok(Rules { rules: app.store.read(move |view| all(view, &caller.room)).await? })
    }
}

pub fn all(view: &View, room: &str) -> Result<Vec<Rule>> {
    let sql = "SELECT key, content, pinned, path FROM memories m INDEXED BY memories_pinned
               JOIN memory_files f ON f.id = file WHERE m.room = ? AND pinned IS NOT NULL ORDER BY key";
    view.all(sql, [room], |row| {
        let (key, content, Json(paths), source) = row.try_into()?;
        Ok(Rule { key, content, paths, source })
    })
}

/// The globs as they are stored: valid, and from the project's root.
pub fn checked_globs(room: &str, globs: &[String]) -> Result<Vec<String>> {
    check_count("path", globs.len(), MAX_GLOBS)?;
    let check = |glob: &String| {
        check_label("path", glob)?;
        let hint = "Give a folder, a file or a glob from the project's root, such as 'api/**'.";
        if glob.trim().starts_with('!') {
            return Err(Error::invalid(format!("`{glob}` excludes paths, which a rule cannot do")).hint(
                "Give each path that it applies to, or omit --path and state the exception in its text.",
            ));
        }
        let inside = paths::in_any_checkout(room, glob.trim())
            .ok_or_else(|| Error::invalid(format!("`{glob}` is not a path inside the project")).hint(hint))?;
        rule_paths::matcher(&inside).map_err(|error| Error::invalid(error.to_string()).hint(hint))?;
        Ok(inside)
    };
    globs.iter().map(check).collect()
}

/// A warning for each glob that matches no file. `folder` is where the caller works. It reads the
/// project's folder.
pub fn path_warnings(room: &str, folder: &str, globs: &[String]) -> Result<Vec<String>> {
    let warning = |glob: &String| {
        let here = format!("{folder}/{glob}");
        let advice = if folder.is_empty() || rule_paths::matches_nothing(room, &here) {
            String::new()
        } else {
            format!(" For this folder, write `{here}`.")
        };
        format!("`{glob}` matches no file yet. Paths are read from the project's root, {room}.{advice}")
    };
    let globs = checked_globs(room, globs)?;
    Ok(globs.iter().filter(|glob| rule_paths::matches_nothing(room, glob)).map(warning).collect())
}

/// Refuses a rule that would not fit into a prompt beside those that apply everywhere.
pub fn check_size(view: &View, room: &str, rule: &Rule) -> Result<()> {
    let others = all(view, room)?.into_iter().filter(|other| other.key != rule.key && other.paths.is_empty());
    let bytes = others.map(|other| line(&other).len()).sum::<usize>() + line(rule).len();
    if bytes > MAX_BYTES {
        let message =
            format!("with this rule, a prompt would have {bytes} bytes of rules; the limit is {MAX_BYTES}");
        return Err(Error::new(Code::TooLarge, message)
            .hint("Shorten it, or limit other rules with --path. `brainctl memory rules` lists them."));
    }
    Ok(())
}

/// The rules that apply, as text for a prompt, and how many they are. It reads the project's folder.
pub fn for_prompt(rules: &[Rule], room: &str, work: &Work) -> (String, usize) {
    let reach = std::cell::LazyCell::new(|| Reach::of(room, work));
    let applies = |rule: &&Rule| rule.paths.is_empty() || rule.paths.iter().any(|glob| reach.includes(glob));
    let mut applying: Vec<&Rule> = rules.iter().filter(applies).collect();
    applying.sort_by_key(|rule| !rule.paths.is_empty());
    let mut lines = String::new();
    let mut left_out = Vec::new();
    for rule in &applying {
        match line(rule) {
            line if lines.len() + line.len() <= MAX_BYTES => lines += &line,
            _ => left_out.push(brain_proto::text::headline(&rule.key, 60)),
        }
    }
    if !left_out.is_empty() {
        lines +=
            &format!("\nThese also apply, but do not fit. Read each with `recall`: {}.", list(left_out, 10));
    }
    (if applying.is_empty() { lines } else { format!("{INTRODUCTION}{lines}") }, applying.len())
}

/// Later lines are indented, so that none can pose as a heading of the prompt.
fn line(rule: &Rule) -> String {
    let place = if rule.paths.is_empty() { String::new() } else { format!("For {}: ", list(&rule.paths, 5)) };
    format!("\n- {}", strip_control(&format!("{place}{}", rule.content.trim())).replace('\n', "\n    "))
}
