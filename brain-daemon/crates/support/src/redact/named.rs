//! Finds the values that follow a name or a flag such as `password`. Where a value ends depends on
//! how it is written, and whether it is a secret on whether it could be code or prose instead.

use super::HIDDEN;
use super::plain_words;
use crate::pattern;
use regex::{Captures, Regex};
use std::ops::Range;
use std::sync::LazyLock;

const NAME: &str = r"(?i-u:(?:api|access|account|private|secret|signing|encryption|master|license)[ _-]?key|secret|token|passw(?:or)?d|passphrase|[_-]pass|[_-]pwd|\bpwd)|_KEY|密码|密钥";
/// These also name settings, variables and results that are no secret.
const VAGUE_NAME: &str = r"(?i-u:(?:\b|_)(?:auth(?:orization)?|credentials?|creds))|(?-u:\bPASS|(?:\b|_)PW)";
/// What may stand between a name and its value. The last is a plain space, as after a flag.
const SEPARATOR: &str =
    r#"(?:\\?["'`]\]?|\*\*)?[ \t]*(?:=>|:=|={1,3}|:(?:\*\* )?|：)[ \t]*| is:? |是 *|>|[ \t]+"#;
/// Commands that take a password after a flag of one letter.
const SHORT_FLAG: &str = r"(?-u:\b)(?:(?:mysql|mariadb)[a-z]* (?:[^\n]{0,200}? )??-p|(?:sshpass|(?:docker|podman|az) login|mongo(?:sh)?) (?:[^\n]{0,200}? )??-p +|redis-cli (?:[^\n]{0,200}? )??-a +|curl (?:[^\n]{0,200}? )??(?:-u|--user) +[^\s:]+:)";
/// Words that follow such a name in prose, and types and constants that follow it in code.
const NOT_VALUES: &str = "\
    a an and any argument as boolean bool bytes can false field flag for from has if in instead is must \
    nil no none not null of on option optional or parameter required should str string text that the to \
    true undefined value was when which will with yes";
/// A longer line is looked at only this far, which keeps the search linear.
const MAX_VALUE_BYTES: usize = 16 << 10;
const MAX_TYPE_BYTES: usize = 120;

/// How surely the text before a value gives it as a secret.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// `DB_PASSWORD=`, `--password=` or `<password>`: whatever follows is the value.
    Setting,
    /// `db_password=`: a setting, or an argument in code.
    Tight,
    /// `password: ` at the start of a line: the value runs to its end.
    Line,
    /// `--password `.
    Flag,
    /// `password = `: a setting, or an assignment in code.
    Spaced,
    /// `password: ` after other words: a value, a type, or the rest of a sentence.
    Inline,
    /// `password is ` or `password == `: code or prose most likely follows.
    Loose,
}

pub fn find(text: &str) -> Vec<Range<usize>> {
    // Searched apart, since a named secret may stand between a command and its short flag.
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        let named = format!(
            "(?<name>{NAME}|(?<vague>{VAGUE_NAME}))(?<suffix>(?:_[A-Za-z0-9]+){{0,6}})(?<separator>{SEPARATOR})"
        );
        [&format!("{named}|(?<bearer>(?i-u:bearer) +)"), SHORT_FLAG]
            .map(|it| Regex::new(it).expect("the pattern is valid"))
    });
    PATTERNS.iter().flat_map(|pattern| find_after(pattern, text)).collect()
}

fn find_after(pattern: &Regex, text: &str) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    let mut from = 0;
    while let Some(found) = pattern.captures_at(text, from) {
        // The suffix may be a name too, as in `AUTH_TOKEN`.
        from = found.name("name").unwrap_or(found.get_match()).end();
        let secret = if found.name("vague").is_some() {
            after_vague_name(text, &found)
        } else {
            secret_after(text, &found)
        };
        if let Some(secret) = secret {
            from = secret.end;
            secrets.push(secret);
        }
    }
    secrets
}

/// Where the value begins: after the name's separator, or in a declaration such as
/// `password: str = "…"`, after its type.
fn value_start(text: &str, found: &Captures) -> usize {
    let end = found.get_match().end();
    let rest = &text[end..text.floor_char_boundary(end + MAX_TYPE_BYTES)];
    let declared = pattern!(
        r#"^(&?(?:'static )?[A-Za-z_.:]+(?:[\[<][^=\n]*[\]>])?[?!]?(?: ?\| ?[A-Za-z]+)* *= *(?:[bru]|Secret[A-Za-z]*\(|String::from\()?)["'`]"#
    );
    let may_be_typed = match found.name("separator").map(|separator| separator.as_str().trim()) {
        Some(":") => true,
        // Go has no colon.
        Some("") => rest.starts_with("string "),
        _ => false,
    };
    if !may_be_typed || !has_secret_suffix(found) {
        return end;
    }
    end + declared.captures(rest).map_or(0, |declared| declared[1].len())
}

fn secret_after(text: &str, found: &Captures) -> Option<Range<usize>> {
    let start = value_start(text, found);
    let rest = &text[start..text.floor_char_boundary(start + MAX_VALUE_BYTES)];
    let name = found.name("name").map_or("", |name| name.as_str()).to_lowercase();
    let is_password = match found.name("bearer") {
        Some(_) => false,
        None => name.is_empty() || name.contains("pass") || name.contains("pwd") || !name.is_ascii(),
    };
    let form = form(text, found, is_password)?;
    let separator = found.name("separator").map_or("", |separator| separator.as_str());
    let shortest = if is_password { 3 } else { 6 };
    let is_value = |value: &str| value.len() >= shortest && !is_not_value(value) && !is_placeholder(value);
    if let Some(inside) = quoted(rest) {
        // In `the token "expired"` and `token == "newline"`, nothing is being set.
        let is_prose = form == Form::Loose && matches!(separator.trim(), "" | "==" | "===") && !is_password;
        let value = &rest[inside.clone()];
        let is_secret = is_value(value) && (!is_prose || looks_random(value, is_password));
        return is_secret.then(|| start + inside.start..start + inside.end);
    }
    let word = match separator {
        ">" => rest.split_once("</").filter(|(value, _)| !value.contains(['\n', '<']))?.0,
        _ => bare_word(rest),
    };
    let line = rest.lines().next().unwrap_or_default();
    let before = line_before(text, found.get_match().start());
    let after = line.get(word.len()..).unwrap_or_default();
    let is_secret_type = || pattern!(r"^(Secret|Optional)\w*(Str|String|Bytes)\b").is_match(word);
    let is_secret = match form {
        Form::Setting => !reads_setting(word),
        Form::Loose if separator.contains("is") => looks_random(word, is_password),
        _ if is_code(word, line) => false,
        Form::Tight => {
            let is_property = pattern!(r"^(?:[a-z][\w-]*\.)+$").is_match(before)
                && !pattern!(r"^(?:self|this|cls)\.").is_match(before);
            let is_namesake = word.eq_ignore_ascii_case(&name)
                || (word.to_lowercase().contains(&name) && plain_words::is_variable(word));
            let is_argument = rest[word.len()..].starts_with([',', ')']) || (is_namesake && !is_property);
            !is_argument || looks_random(word, is_password)
        }
        Form::Line if !is_password => {
            let is_whole_value = after.split(" #").next().unwrap_or_default().trim().is_empty()
                && name != "_key"
                && !is_secret_type()
                && !word.eq_ignore_ascii_case(&name);
            // After a name in lower case, a word with a capital is most likely a type.
            let is_plain_secret = !found["name"].contains(char::is_lowercase)
                || (word.starts_with(char::is_lowercase)
                    && plain_words::is_assigned_secret(before, word, "", false));
            line.split(' ').take(4).any(|word| looks_random(word, true))
                || (is_whole_value && is_plain_secret)
        }
        Form::Line if is_secret_type() => false,
        Form::Line => !line.trim_end().ends_with([',', ';', '{']) || looks_random(word, is_password),
        Form::Flag if word.starts_with('-') || pattern!("^[A-Z_]+$").is_match(word) => false,
        Form::Flag => true,
        Form::Spaced | Form::Inline | Form::Loose if looks_random(word, is_password) => true,
        Form::Spaced | Form::Inline if name == "_key" || word.eq_ignore_ascii_case(&name) => false,
        Form::Spaced => plain_words::is_assigned_secret(before, word, after, is_password),
        Form::Inline => plain_words::is_stated_secret(before, &name, word, after),
        Form::Loose => false,
    };
    let value = match form {
        Form::Line => line.split(" #").next().unwrap_or(line).trim_end(),
        Form::Spaced if is_password && before.trim().is_empty() => {
            &rest[..word.len() + plain_words::phrase_bytes(after)]
        }
        _ => word,
    };
    let has_random_word = value
        .split(' ')
        .any(|word| word.contains(|c: char| c.is_ascii_digit()) && word.contains(char::is_alphabetic));
    let is_phrase = form == Form::Line && is_password && has_random_word && !is_placeholder(value);
    (is_secret && (is_value(word) || is_phrase)).then(|| start..start + value.len())
}

/// After a name such as `AUTH`, a value is a secret if it is set as one and names no method, or if it
/// looks like one.
fn after_vague_name(text: &str, found: &Captures) -> Option<Range<usize>> {
    let form = form(text, found, false)?;
    // `PASS: name` is a test's result.
    if !has_secret_suffix(found) || (&found["vague"] == "PASS" && !found["separator"].contains('=')) {
        return None;
    }
    let start = value_start(text, found);
    let rest = &text[start..text.floor_char_boundary(start + MAX_VALUE_BYTES)];
    let scheme =
        |text: &str| pattern!(r"^(?i-u:basic|bearer|token) +").find(text).map_or(0, |found| found.end());
    let inside = quoted(rest);
    let range = match &inside {
        Some(inside) => inside.start + scheme(&rest[inside.clone()])..inside.end,
        None => scheme(rest)..scheme(rest) + bare_word(&rest[scheme(rest)..]).len(),
    };
    let value = &rest[range.clone()];
    let is_login = pattern!(r"^[\w.@-]+:[^\s:/]{3,}$").is_match(value);
    let line = rest.lines().next().unwrap_or_default();
    let is_secret = match form {
        Form::Setting => !reads_setting(value) && value.contains(char::is_alphabetic),
        Form::Loose => false,
        _ if inside.is_none()
            && (value.starts_with('{') || is_code(value, line) || plain_words::is_variable(value)) =>
        {
            false
        }
        _ => is_login || looks_random(value, false),
    };
    let is_method = pattern!(
        r"(?i)^(?:basic|bearer|digest|token|password|(?:dis|en)abled?|off|anonymous|default|internal|external|local|oauth2?|oidc|openid|saml2?|sso|ldap|kerberos|ntlm|jwt|session|cookie|api_?key|iam|mtls|plain|login|trust|md5|scram[\w-]*|include|omit|same-origin|[\w./-]+\.(?:json|ya?ml|pem))$"
    );
    let is_value =
        value.len() >= 4 && !is_not_value(value) && !is_placeholder(value) && !is_method.is_match(value);
    (is_secret && is_value).then(|| start + range.start..start + range.end)
}

fn is_not_value(value: &str) -> bool {
    NOT_VALUES.split(' ').any(|word| word.eq_ignore_ascii_case(value))
}

fn reads_setting(word: &str) -> bool {
    pattern!(r"^(?:os|process|env|settings|config)[.(\[]").is_match(word)
}

/// The end of the line before a name, without the rest of the word that the name is in.
fn line_before(text: &str, name: usize) -> &str {
    let before = &text[text.ceil_char_boundary(name.saturating_sub(100))..name];
    let line = before.rsplit('\n').next().unwrap_or_default();
    line.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_-".contains(c))
}

/// `TOKEN_LIFETIME` is about a secret, but `SECRET_KEY_BASE` is one.
fn has_secret_suffix(found: &Captures) -> bool {
    pattern!(r"(?i)^(_(key|base|prod(uction)?|staging|dev|test|live|old|new|\d+))*$")
        .is_match(&found["suffix"])
}

/// `None` if a value cannot follow.
fn form(text: &str, found: &Captures, is_password: bool) -> Option<Form> {
    let Some(name) = found.name("name") else {
        return Some(if found.name("bearer").is_some() { Form::Loose } else { Form::Setting });
    };
    let separator = &found["separator"];
    let before = &text[text.ceil_char_boundary(name.start().saturating_sub(100))..name.start()];
    let lead = before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_-.".contains(c));
    let whole = &text[name.start() - (before.len() - lead.len())..name.end()];
    let is_flag = whole.starts_with('-');
    let indent = lead.rsplit('\n').next().unwrap_or_default();
    Some(match separator.trim() {
        _ if !has_secret_suffix(found) => {
            // In lower case, it is most likely a name in code.
            if found["suffix"].contains(char::is_lowercase) {
                return None;
            }
            Form::Loose
        }
        _ if value_start(text, found) > found.get_match().end() => Form::Spaced,
        "" if is_flag => Form::Flag,
        "" if !is_password && !whole.contains('_') => return None,
        ">" if lead.ends_with('<') => Form::Setting,
        ">" => return None,
        // The shell's `PWD` is a folder.
        _ if whole == "PWD" => Form::Loose,
        "=" if separator == "=" && (is_flag || !whole.contains(char::is_lowercase)) => Form::Setting,
        "=" if separator == "=" => Form::Tight,
        ":" if separator != ":" && indent.trim_matches([' ', '\t', '-']).is_empty() => Form::Line,
        // The name of a file, as in `/etc/passwd: Permission denied`.
        _ if lead.ends_with('/') => Form::Loose,
        sign => match sign.trim_matches(['\\', '"', '\'', '`', ']', '*', ' ', '\t']) {
            "=" | ":=" => Form::Spaced,
            ":" | "：" => Form::Inline,
            _ => Form::Loose,
        },
    })
}

/// The inside of the string that `rest` begins with. An unclosed one runs to the end of its line.
fn quoted(rest: &str) -> Option<Range<usize>> {
    let quotes = [("\"\"\"", "\"\"\""), ("\\\"", "\\\""), ("\"", "\""), ("'", "'"), ("`", "`"), ("“", "”")];
    let (open, close) = quotes.into_iter().find(|(open, _)| rest.starts_with(open))?;
    let inside = &rest[open.len()..];
    let mut is_escaped = false;
    let end = inside.char_indices().find(|&(at, character)| {
        let ends = (character == '\n' && open.len() < 3) || (!is_escaped && inside[at..].starts_with(close));
        is_escaped = !is_escaped && character == '\\';
        ends
    });
    let value = inside[..end.map_or(inside.len(), |(at, _)| at)].trim_end_matches('\r');
    // The quote closed a string that the name was in, as in `print("password: " + given)`.
    let is_outside = value.starts_with([' ', ')', ',', ';']);
    (!is_outside).then(|| open.len()..open.len() + value.len())
}

/// The text up to the next space, without the punctuation of the sentence or code around it.
fn bare_word(rest: &str) -> &str {
    let mut word =
        pattern!(r"^(?:\\ |[^\s\u{2000}-\u{10ffff}])*").find(rest).map_or("", |word| word.as_str());
    word = word.trim_end_matches(['.', ',', ';', '"', '\'', '`']);
    for (open, close) in [('{', '}'), ('[', ']'), ('(', ')')] {
        if !word.contains(open) {
            word = word.trim_end_matches([close, '"', '\'', '`']);
        }
    }
    word
}

/// A variable, a template's slot, a file or an address, or a value that is hidden already.
pub fn is_placeholder(value: &str) -> bool {
    let variable =
        pattern!(r"^(?:\$\{|\$\(|\{\{|\$(?:[A-Z][A-Z0-9_]*|[a-z_]+|[0-9])$|%[A-Z_]+%$|\{[\w.]*\}$)");
    let other = pattern!(r"^(?:<[A-Za-z _-]+>?$|[*.x…]+$|(?:~|\.{0,2})/[a-z0-9_.-]*[/.][\w./-]*$|[a-z]+://)");
    value.starts_with(HIDDEN) || variable.is_match(value) || other.is_match(value)
}

/// A call, an index, a generic type, a field of an object, or the start of a structure.
fn is_code(word: &str, line: &str) -> bool {
    let is_call = pattern!(r"^&?[A-Za-z_][\w.:]*!?[(\[<]").is_match(word)
        && pattern!(r#"[)\]>](?:[\s.,;:?]|$)|[(\[]\s*$"#).is_match(line);
    is_call
        || pattern!(r#"^(?:[\[{(&|>](?:["']|[A-Za-z_]*\W*$)|[a-z_]+(?:\.[a-z_][A-Za-z_]*\d?)+$)"#)
            .is_match(word)
}

fn looks_random(value: &str, is_password: bool) -> bool {
    let has = |test: fn(char) -> bool| value.contains(test);
    let has_letter = has(char::is_alphabetic);
    let is_mixed = has(|c| c.is_ascii_digit()) && (has_letter || value.len() >= 12);
    let has_symbol = has_letter && value.trim_end_matches('!').contains(['!', '@', '#', '$', '%', '^', '&']);
    let is_long = value.len() >= 24 && value.bytes().all(|byte| byte.is_ascii_alphabetic());
    is_long
        || if is_password {
            value.len() >= 6 && (is_mixed || has_symbol)
        } else {
            is_mixed && value.len() >= 10
        }
}
