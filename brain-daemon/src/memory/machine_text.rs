//! Recognises text that an agent's CLI puts into the user's turn: notifications, reminders, and the
//! output of its own commands.

use brain_support::pattern;
use std::borrow::Cow;

/// The elements that Claude Code and Codex wrap such text in.
const ELEMENTS: &str = "\
    [a-z_-]+[_-](?:notification|reminder|instructions)|local-command-[a-z]+|command-(?:name|message|args)|\
    bash-(?:input|stdout|stderr)|ide_[a-z_]+|user-prompt-submit-hook|teammate-message|environment_context|\
    turn_aborted|user_shell_command|user_action|hook_prompt|skill|memory-context";

/// Claude Code's own commands whose arguments are settings, and no request.
const SETTING_COMMANDS: &str = "\
    /add-dir /color /config /effort /export /fast /login /mcp /model /output-style /permissions /plugin \
    /rename /resume /theme";

/// What a person wrote of a user's turn, which may be nothing. An element counts only at the start of
/// a line, since a person may also write about one.
pub fn strip(text: &str) -> Cow<'_, str> {
    let whole = pattern!(
        r"^\s*(?:\[Request interrupted by user|\[(?:IMPORTANT|SYSTEM): (?:Background process|MCP servers)|\[SYSTEM NOTIFICATION|\[CONTEXT COMPACTION|# AGENTS\.md instructions|This session is being continued from a previous conversation|Caveat: The messages below were generated|Stop hook feedback:)"
    );
    if whole.is_match(text) {
        return "".into();
    }
    // Codex's editor extension puts the open files before the request.
    let request = text
        .strip_prefix("# Context from my IDE setup")
        .and_then(|rest| rest.split_once("## My request for Codex:"));
    let text = request.map_or(text, |(_, request)| request.trim());
    let opening = pattern!(&format!(r"(?m)^[ \t]*<({ELEMENTS})(?: [^<>\n]*)?>"));
    let mut own = String::new();
    let mut rest = text;
    let mut command = "";
    while let Some(found) = opening.captures(rest) {
        let Some((inside, after)) = rest[found.get_match().end()..].split_once(&format!("</{}>", &found[1]))
        else {
            break;
        };
        own += &rest[..found.get_match().start()];
        match &found[1] {
            "command-name" => command = inside.trim(),
            // As it was typed, which is also how a hook is given it.
            "command-args"
                if !inside.trim().is_empty() && !SETTING_COMMANDS.split(' ').any(|it| it == command) =>
            {
                own.extend([command, " ", inside.trim()]);
            }
            _ => {}
        }
        // The CLI's advice on a notification is outside its element.
        let advice = pattern!(r"^\s*(?:Read the output file|Full transcript available).*");
        rest = &after[advice.find(after).map_or(0, |advice| advice.end())..];
    }
    if rest.len() == text.len() { text.into() } else { (own + rest).trim().to_owned().into() }
}

#[test]
fn only_what_a_person_wrote_is_kept() {
    for (text, own) in [
        ("<task-notification><status>done</status></task-notification>\nRead the output file", ""),
        ("<command-name>/compact</command-name>\n  <command-args></command-args>", ""),
        ("<command-name>/fix</command-name><command-args>parser leak</command-args>", "/fix parser leak"),
        (
            "<command-message>fix</command-message>\n<command-name>/fix</command-name>\n<command-args>a\n<b></command-args>",
            "/fix a\n<b>",
        ),
        ("<command-name>/model</command-name>\n  <command-args>opus</command-args>", ""),
        ("<bash-stdout>a</bash-stdout><bash-stderr></bash-stderr>", ""),
        ("[IMPORTANT: Background process p1 completed]", ""),
        ("<ide_opened_file>a.rs</ide_opened_file>Why?\n<system-reminder>\nx\n</system-reminder>", "Why?"),
        ("Parse <task-notification>x</task-notification>", "Parse <task-notification>x</task-notification>"),
        ("<div>Centre this</div>", "<div>Centre this</div>"),
    ] {
        assert_eq!(strip(text), own);
    }
}
