//! Gives agents the project's instruction files and local settings that git ignores. They are never
//! committed, and neither the gate nor an evaluator gets them, since a fresh clone would lack them.

use super::RunContext;
use super::copy::Source;
use brain_git::Worktree;
use brain_proto::Result;
use brain_support::{blocking, files};
use std::path::{Path, PathBuf};

/// Gitignore patterns for what is personal by its name, even if the project does not ignore it.
pub const PERSONAL: [&str; 2] = ["CLAUDE.local.md", "**/.claude/settings.local.json"];

/// Files that count in any folder.
#[rustfmt::skip]
const FILES: &[&str] = &[
    "AGENTS.md", "agents.md", "AGENTS.override.md", "CLAUDE.md", "claude.md", "CLAUDE.local.md", "GEMINI.md",
    "HERMES.md", ".hermes.md", ".cursorrules", ".mcp.json", ".geminiignore", "opencode.json", "opencode.jsonc",
];

/// Each CLI's folder, and what counts in it beside Markdown files. The rest may be logins, past
/// conversations or the CLI's own worktrees.
#[rustfmt::skip]
const FOLDERS: &[(&str, &[&str])] = &[
    (".agents", &["skills"]),
    (".claude", &[
        "settings.json", "settings.local.json", "rules", "commands", "agents", "skills", "hooks", "scripts",
        "output-styles",
    ]),
    (".codex", &["config.toml", "hooks.json", "hooks", "rules", "agents", "skills"]),
    (".cursor", &["rules"]),
    (".gemini", &["settings.json", ".env", "commands", "agents", "skills", "hooks", "policies"]),
    (".opencode", &[
        "opencode.json", "opencode.jsonc", "package.json", "agent", "agents", "command", "commands", "mode", "modes",
        "plugin", "plugins", "skill", "skills", "tool", "tools",
    ]),
    (".pi", &["settings.json", "mcp.json", "extensions", "skills", "prompts"]),
];

impl RunContext {
    /// Copies them into an agent's worktree. What is there already stays.
    pub async fn add_instruction_files(&self, worktree: &Worktree) -> Result<()> {
        let mut source = Source::in_checkout(&self.git.folder, self.instruction_files().await?);
        let tree = worktree.path().to_owned();
        source.paths.retain(|(_, path)| tree.join(path).symlink_metadata().is_err());
        // The others are settings and scripts, which may hold keys.
        source.paths.retain(|(_, path)| path.ends_with(".md") || self.may_copy(path));
        if source.paths.is_empty() {
            return Ok(());
        }
        // A link to another of these files stays a link only if that is there first.
        source.paths.sort_by_key(|(place, _)| place.is_symlink());
        let settings = source.targets().into_iter().filter(|path| !path.ends_with(".md"));
        super::cluster::users_files::record(worktree, settings)?;
        let before = self.stamps(worktree).await?;
        blocking(move || source.copy_into(&tree)).await?;
        self.record_provided(worktree, &before).await
    }

    pub(super) async fn instruction_files(&self) -> Result<&Vec<String>> {
        let find = async {
            let (checkout, ignored) = (self.git.folder.clone(), self.ignored_paths().await?.clone());
            blocking(move || Ok(among(&checkout, &ignored))).await
        };
        self.instruction_files.get_or_try_init(|| find).await
    }
}

/// Git lists an ignored folder in place of its contents, so packages and build output are not searched.
fn among(checkout: &Path, ignored: &[PathBuf]) -> Vec<String> {
    let mut found = Vec::new();
    for path in ignored {
        if FOLDERS.iter().any(|(folder, _)| path.ends_with(folder)) {
            let children = files::children(&checkout.join(path));
            found.extend(children.iter().filter_map(|child| Some(path.join(child.file_name()?))));
        } else {
            found.push(path.components().collect());
        }
    }
    found.iter().filter_map(|path| path.to_str()).filter(|path| counts(path)).map(str::to_owned).collect()
}

fn counts(path: &str) -> bool {
    let parts: Vec<&str> = path.split('/').collect();
    let in_folder = parts.windows(2).find_map(|pair| {
        let (_, names) = FOLDERS.iter().find(|(folder, _)| *folder == pair[0])?;
        Some(names.contains(&pair[1]) || pair[1].ends_with(".md"))
    });
    in_folder.unwrap_or_else(|| parts.last().is_some_and(|name| FILES.contains(name)))
}
