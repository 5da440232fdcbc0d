//! Finds the tracked files that a tool writes, and the command that writes each anew. Such a file
//! is regenerated after a conflict, since a merge of its lines is not what the tool would write.

use crate::check::from_root;
use crate::languages::LANGUAGES;
use crate::tree::{Tree, quote};
use brain_support::pattern;
use brain_support::tree_path::{ancestors, folder_of, name_of};
use ignore::gitignore::GitignoreBuilder;

/// A licence often stands above the line that says "generated".
const HEADER_LINES_SEARCHED: usize = 40;
const HEADER_LINES_KEPT: usize = 5;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Regeneration {
    pub is_lock_file: bool,
    /// Runs from the root. For a lock file it is the package manager's; for any other it is a guess.
    pub command: Option<String>,
    /// The lines in which the file says that it is generated. They often name the command.
    pub header: Option<String>,
}

impl Regeneration {
    /// `None` if people write the file.
    pub fn of(tree: &Tree, path: &str) -> Option<Regeneration> {
        if is_lock_file(tree, path) {
            let command = lock_command(tree, path).map(|command| from_root(folder_of(path), &command));
            return Some(Regeneration { is_lock_file: true, command, header: None });
        }
        let header = tree.read(path).and_then(|text| header(&text));
        if !is_marked_generated(tree, path).unwrap_or(header.is_some()) {
            return None;
        }
        let of_language = || LANGUAGES.iter().find_map(|language| (language.generator)(tree, path));
        Some(Regeneration {
            is_lock_file: false,
            command: make_target(tree, path).or_else(of_language),
            header,
        })
    }

    pub fn is_lock_file(path: &str) -> bool {
        // Only the choice of a command depends on the tree.
        is_lock_file(&Tree::of(&[]), path)
    }

    /// The command, for the lock file's own folder, that updates it without installing where its
    /// package manager can do that.
    pub fn lock_only_command(tree: &Tree, path: &str) -> Option<String> {
        let command = lock_command(tree, path)?;
        let flags = match command.split(' ').next()? {
            "npm" => " --package-lock-only --ignore-scripts --no-audit --no-fund",
            "pnpm" | "bun" => " --lockfile-only --ignore-scripts",
            "yarn" if command.contains("--no-immutable") => " --mode=update-lockfile",
            "yarn" => " --ignore-scripts",
            // In older releases, `upgrade` does nothing unless it is given packages.
            "pipenv" => " && pipenv verify",
            _ => "",
        };
        Some(command + flags)
    }
}

/// This includes the lock files of languages that are not in the table.
pub fn is_lock_file(tree: &Tree, path: &str) -> bool {
    pattern!(r"[^.]\.lock$|[.-]lock\.(json|ya?ml|hcl)$").is_match(name_of(path))
        || lock_command(tree, path).is_some()
}

fn lock_command(tree: &Tree, path: &str) -> Option<String> {
    LANGUAGES.iter().find_map(|language| (language.lock_command)(tree, path))
}

/// The attribute `linguist-generated`, if it is specified. The last line of the nearest file decides.
fn is_marked_generated(tree: &Tree, path: &str) -> Option<bool> {
    ancestors(folder_of(path)).find_map(|folder| {
        let relative = path[folder.len()..].trim_start_matches('/');
        tree.text(folder, ".gitattributes")?.lines().rev().find_map(|line| {
            let parts = pattern!(r#"^\s*(?:"([^"]+)"|([^\s#!]\S*))\s(.*)"#).captures(line)?;
            let value = parts[3].split_whitespace().rev().find_map(|attribute| match attribute {
                "linguist-generated" | "linguist-generated=true" => Some(true),
                "-linguist-generated" | "linguist-generated=false" => Some(false),
                _ => None,
            })?;
            let mut matcher = GitignoreBuilder::new("");
            matcher.add_line(None, parts.get(1).or(parts.get(2))?.as_str()).ok()?;
            matcher.build().ok()?.matched(relative, false).is_ignore().then_some(value)
        })
    })
}

fn header(text: &str) -> Option<String> {
    let is_comment = |line: &str| pattern!(r#"^\s*(//|#|/\*|\*|<!--|--|;|%|"""|\.\. )"#).is_match(line);
    // A comment about something else that is generated must not count, so the sentence has to begin so.
    let announces = pattern!(
        r"(?xi) ^\W* ( (warning|note|notice|important|do\ not\ edit)\W+ )?
        ( (this\ (file|code|module|document)|code|file)\ (is\ |was\ |has\ been\ )? | this\ is\ an?\ )?
        (auto[-\ ]?|automatically\ |machine[-\ ])? generated
        ( \ (by|from|with|using|via|automatically|file|code)\b | \s*[^\w\s] | \s*$ )"
    );
    let warns = pattern!(
        r"(?i)@generated\b|generated\b.*\b(do not|don't) (edit|modify)|do not (edit|modify)\b.*generated"
    );
    let lines: Vec<&str> = text.lines().take(HEADER_LINES_SEARCHED + HEADER_LINES_KEPT).collect();
    let first = (0..lines.len().min(HEADER_LINES_SEARCHED)).find(|index| {
        let (line, is_top) = (lines[*index], *index == 0);
        let continues_a_sentence = !is_top && pattern!(r"^\W*generated").is_match(line);
        (is_comment(line) && warns.is_match(line))
            || ((is_top || is_comment(line)) && announces.is_match(line) && !continues_a_sentence)
    })?;
    let rest = lines[first + 1..].iter().take(HEADER_LINES_KEPT - 1).take_while(|line| is_comment(line));
    Some([lines[first]].iter().chain(rest).copied().collect::<Vec<_>>().join("\n"))
}

/// A rule of the nearest Makefile for this very file, or else for generating in general.
fn make_target(tree: &Tree, path: &str) -> Option<String> {
    ancestors(folder_of(path)).find_map(|folder| {
        let makefile = tree.text(folder, "Makefile")?;
        let rules = pattern!(r"(?m)^([\w./ -]+):(?:[^=]|$)").captures_iter(&makefile);
        let targets: Vec<&str> =
            rules.filter_map(|rule| rule.get(1)).flat_map(|names| names.as_str().split(' ')).collect();
        let own = path[folder.len()..].trim_start_matches('/');
        let target = [own, "generate", "gen", "codegen"].into_iter().find(|name| targets.contains(name))?;
        Some(from_root(folder, &format!("make {}", quote(target))))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_is_told_from_a_comment_about_something_generated() {
        for text in [
            "// Copyright\n\n// Code generated by \"stringer -type=Pill\"; DO NOT EDIT.\npackage a",
            "#\n# This file is autogenerated by pip-compile with Python 3.12",
            "# -*- coding: utf-8 -*-\n# Generated by the protocol buffer compiler.  DO NOT EDIT!",
            "/**\n * @generated\n */",
            "<!-- AUTO-GENERATED FILE -->",
            "// generated by gen.sh",
            "GENERATED from routes.yaml",
        ] {
            assert!(header(text).is_some(), "{text}");
        }
        for text in [
            "// Parses the tokens that are\n// generated by the lexer.",
            "// Generated ids are never reused.",
            "echo '# Generated by gen.sh. Do not edit.' > out",
            "#!/bin/sh\nprint('// Code generated by me. DO NOT EDIT.')",
        ] {
            assert_eq!(header(text), None, "{text}");
        }
    }

    #[test]
    fn each_generated_file_gets_its_projects_command() {
        let tree = Tree::of(&[
            (
                ".gitattributes",
                "*.snap linguist-generated\n/api.json -diff linguist-generated=true\nweb/gen/** linguist-generated",
            ),
            ("Makefile", "gen := 1\napi.json: api.yaml\n"),
            ("kept/.gitattributes", "*.snap -linguist-generated\n"),
            ("kept/a.snap", "# Generated by a test"),
            ("pill/pill.go", "//go:generate stringer -type=Pill\n"),
            ("pill/pill_string.go", "// Code generated by stringer. DO NOT EDIT.\n"),
            ("web/package.json", r#"{"scripts": {"codegen": "x"}}"#),
            ("web/pnpm-lock.yaml", ""),
        ]);
        for (path, expected) in [
            ("web/pnpm-lock.yaml", Some("cd web && pnpm install --no-frozen-lockfile")),
            ("Cargo.lock", Some("cargo update --workspace")),
            ("go.sum", Some("go mod tidy")),
            ("my app/uv.lock", Some("cd 'my app' && uv lock")),
            ("Gemfile.lock", Some("")),
            ("api.json", Some("make api.json")),
            ("web/gen/deep/client.ts", Some("cd web && pnpm run codegen")),
            ("pill/pill_string.go", Some("cd pill && go generate")),
            ("tests/a.snap", Some("")),
            ("kept/a.snap", None),
            ("kept/api.json", None),
            ("web/package.json", None),
        ] {
            let command = Regeneration::of(&tree, path).map(|found| found.command.unwrap_or_default());
            assert_eq!(command.as_deref(), expected, "{path}");
        }
    }
}
