//! Files that a tool writes. A merge of their lines is not what the tool would write, even where git
//! finds no conflict, so the tool is run on the merged sources instead.

use super::settled::conflict_key;
use super::{Merger, Sides};
use crate::config::run_options::RunSettings;
use crate::workspace::RunContext;
use brain_checks::Regeneration;
use brain_checks::guard::matcher;
use brain_checks::pins::{self, Comparison};
use brain_git::{FileChange, Git, ObjectId, TreeId};
use brain_proto::Result;
use brain_support::tree_path::{folder_of, name_of};

type Matcher = Box<dyn Fn(&str) -> bool + Send + Sync>;

/// The commands that `generated` in `brain.toml` names.
pub struct Generators(Vec<(Matcher, String)>);

impl Generators {
    pub fn of(settings: &RunSettings) -> Result<Generators> {
        let mut generators: Vec<(Matcher, String)> = Vec::new();
        for (pattern, command) in &settings.generated {
            generators.push((Box::new(matcher(std::slice::from_ref(pattern))?), command.clone()));
        }
        Ok(Generators(generators))
    }

    pub fn command(&self, path: &str) -> Option<&str> {
        self.0.iter().find(|(matches, _)| matches(path)).map(|(_, command)| command.as_str())
    }
}

/// A lock file, or a file that `brain.toml` names, which both sides changed.
#[derive(Debug, Clone)]
pub(super) struct Generated {
    pub path: String,
    pub key: String,
    /// The folder that the command runs in, and the command.
    pub command: Option<(String, String)>,
    pub is_lock_file: bool,
    pub is_conflicted: bool,
    pub base: Option<ObjectId>,
    /// Ours, then theirs.
    pub versions: [ObjectId; 2],
}

impl Generated {
    /// `None` if git's merge of the file can stand.
    pub async fn new(
        context: &RunContext,
        generators: &Generators,
        sides: &Sides,
        [ours, theirs]: [FileChange; 2],
        is_conflicted: bool,
    ) -> Result<Option<Generated>> {
        let (base, path) = ((!ours.is_added()).then(|| ours.old.clone()), ours.path);
        if !is_conflicted && is_checksums(&path) {
            return Ok(None);
        }
        let command = match generators.command(&path) {
            Some(command) => Some((String::new(), command.to_owned())),
            None => {
                let asked = path.clone();
                let command =
                    context.inspect(&sides.ours, move |tree| Regeneration::lock_only_command(tree, &asked));
                command.await?.map(|command| (folder_of(&path).to_owned(), command))
            }
        };
        if command.is_none() && !is_conflicted && context.git.has_merge_driver(&path).await? {
            return Ok(None);
        }
        Ok(Some(Generated {
            key: conflict_key(&path, &ours.new, &theirs.new),
            is_lock_file: Regeneration::is_lock_file(&path),
            base,
            versions: [ours.new, theirs.new],
            path,
            command,
            is_conflicted,
        }))
    }

    /// Whether it needs an agent if its command cannot be run.
    pub fn must_be_made(&self) -> bool {
        self.is_conflicted || self.is_lock_file
    }
}

/// A tree, or why there is none.
pub(super) type Made = Result<TreeId, String>;

impl Merger<'_> {
    /// `tree` with `files` made anew.
    pub(super) async fn regenerate(&mut self, tree: &TreeId, files: &[Generated]) -> Result<Made> {
        // No tool can be expected to read markers, in its own file or in another's.
        let ours: Vec<_> = files.iter().map(|file| (file.path.clone(), file.versions[0].clone())).collect();
        let mut tree = self.context.git.with_blobs(tree, &ours).await?;
        // Lock files come first, since a generator runs with the dependencies installed.
        for file in files.iter().filter(|file| file.is_lock_file) {
            match self.update_lock_file(&tree, file).await? {
                Ok(made) => tree = made,
                failed => return Ok(failed),
            }
        }
        let mut commands: Vec<&String> = Vec::new();
        for (_, command) in files
            .iter()
            .filter(|file| !file.is_lock_file)
            .filter_map(|file| file.command.as_ref())
            .collect::<Vec<_>>()
        {
            if commands.contains(&command) {
                continue;
            }
            commands.push(command);
            match self.run_generator(&tree, command, files).await? {
                Ok(made) => tree = made,
                failed => return Ok(failed),
            }
        }
        Ok(Ok(tree))
    }

    /// Takes from the command's output only the files that are declared to be its own.
    async fn run_generator(&mut self, tree: &TreeId, command: &str, files: &[Generated]) -> Result<Made> {
        let (git, commit) = (&self.context.git, self.commit(tree).await?);
        let output = match self.runner().await?.generate(&commit, command).await? {
            Ok(output) => output,
            failed => return Ok(failed),
        };
        let (generators, changes) = (Generators::of(&self.settings)?, git.changes(tree, &output).await?);
        let own: Vec<_> = changes.iter().filter(|it| generators.command(&it.path) == Some(command)).collect();
        let is_its_own =
            |file: &&Generated| !file.is_lock_file && generators.command(&file.path) == Some(command);
        if let Some(file) =
            files.iter().filter(is_its_own).find(|file| own.iter().all(|it| it.path != file.path))
        {
            // What is there is our side's version, so the other side's change would be lost.
            return Ok(Err(format!("`{command}` does not write the other side's change to {}", file.path)));
        }
        git.with_changes(tree, &own).await.map(Ok)
    }

    /// Starts from our side's lock file, or from theirs if that keeps the pins better: a side may have
    /// upgraded a package without touching a manifest. Only a pin that their side added may drift,
    /// since ours is work that has been accepted, or the user's.
    async fn update_lock_file(&mut self, tree: &TreeId, file: &Generated) -> Result<Made> {
        let (context, git, path) = (self.context, &self.context.git, &file.path);
        let (folder, command) = file.command.clone().unwrap_or_default();
        let base_text = match &file.base {
            Some(base) => text_of(git, base).await?,
            None => String::new(),
        };
        let texts = [text_of(git, &file.versions[0]).await?, text_of(git, &file.versions[1]).await?];
        let (base, sides) =
            (pins::read(path, &base_text), texts.each_ref().map(|text| pins::read(path, text)));
        let is_unknown_format = sides.iter().all(pins::Pins::is_empty) && !is_checksums(path);
        let mut best = Err(format!("`{command}` removes {path}"));
        for kept in [0, 1] {
            let start = git.with_blobs(tree, &[(path.clone(), file.versions[kept].clone())]).await?;
            let output =
                match context.update_lock_file(&self.commit(&start).await?, &folder, &command).await? {
                    Ok(output) => output,
                    Err(why) => return Ok(best.map_err(|_| why)),
                };
            let Some(blob) = git.resolve(&format!("{output}:{path}")).await? else { continue };
            let made = git.with_blobs(tree, &[(path.clone(), blob.as_str().into())]).await?;
            let result = text_of(git, &blob).await?;
            if is_unknown_format && !pins::keeps_added_lines(&base_text, [&texts[0], &texts[1]], &result) {
                best = best.map_err(|_| format!("`{command}` would drop one side's change to {path}"));
                continue;
            }
            match pins::compare(&base, &sides[kept], &sides[1 - kept], &pins::read(path, &result)) {
                Comparison::Same => return Ok(Ok(made)),
                Comparison::Drifted(_) if kept == 0 => best = Ok(made),
                Comparison::Drifted(name) | Comparison::Moved(name) => {
                    best = best.map_err(|_| format!("`{command}` would move the pin of {name}"))
                }
            }
        }
        Ok(best)
    }
}

/// Go's lock files are sets of checksums, which choose no version.
fn is_checksums(path: &str) -> bool {
    matches!(name_of(path), "go.sum" | "go.work.sum")
}

async fn text_of(git: &Git, blob: &str) -> Result<String> {
    Ok(String::from_utf8_lossy(&git.read_blob(blob).await?).into_owned())
}
