//! Commits, refs and diffs, all without a checkout.

use super::index::{Change, Entry, GITLINK};
use super::refs::LOCK_TIMEOUT;
use super::{CommitId, Git, ObjectId, TreeId};
use brain_proto::{Error, Result};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// A path that differs between two trees.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FileChange {
    pub path: String,
    pub old_mode: String,
    pub new_mode: String,
    pub old: ObjectId,
    pub new: ObjectId,
}

impl FileChange {
    pub fn is_added(&self) -> bool {
        self.old_mode == "000000"
    }

    pub fn is_removed(&self) -> bool {
        self.new_mode == "000000"
    }

    pub fn reversed(&self) -> FileChange {
        let FileChange { path, old_mode, new_mode, old, new } = self.clone();
        FileChange { path, old_mode: new_mode, new_mode: old_mode, old: new, new: old }
    }

    pub fn is_submodule(&self) -> bool {
        self.new_mode == GITLINK
    }
}

impl Git {
    /// The commit that a branch, a ref or `HEAD` points to, if it exists.
    pub async fn resolve(&self, revision: &str) -> Result<Option<CommitId>> {
        self.rev_parse(revision).await
    }

    async fn rev_parse<T: From<String>>(&self, revision: &str) -> Result<Option<T>> {
        let found =
            self.run_optional(["rev-parse", "--verify", "--quiet", "--end-of-options", revision]).await?;
        Ok(found.map(T::from))
    }

    pub async fn tree_of(&self, commit: &str) -> Result<TreeId> {
        let tree = self.rev_parse(&format!("{commit}^{{tree}}")).await?;
        tree.ok_or_else(|| {
            Error::not_found(format!("commit {commit} is no longer in {}", self.folder.display()))
        })
    }

    pub async fn is_ancestor(&self, older: &str, newer: &str) -> Result<bool> {
        Ok(older == newer
            || self.run_optional(["merge-base", "--is-ancestor", older, newer]).await?.is_some())
    }

    /// A commit in Brain's name.
    pub async fn commit(
        &self,
        tree: &str,
        parents: &[&str],
        author: &str,
        message: &str,
    ) -> Result<CommitId> {
        let parents = parents.iter().flat_map(|parent| ["-p", parent]);
        let command = self.command(["commit-tree", "--no-gpg-sign", tree].into_iter().chain(parents));
        command.by_brain(author).input(message.replace('\0', "") + "\n").id().await
    }

    /// Stores `text` as a file's content.
    pub async fn write_blob(&self, text: String) -> Result<ObjectId> {
        self.command(["hash-object", "-w", "--no-filters", "--stdin"])
            .input(text)
            .text()
            .await
            .map(Into::into)
    }

    pub async fn read_blob(&self, id: &str) -> Result<Vec<u8>> {
        Ok(self.command(["cat-file", "blob", id]).checked().await?.stdout)
    }

    /// The size of each of these objects that the repository has.
    pub async fn sizes(&self, ids: &[&String]) -> Result<std::collections::HashMap<String, u64>> {
        let wanted: String = ids.iter().map(|id| format!("{id}\n")).collect();
        let listed = self
            .command(["cat-file", "--batch-check=%(objectname) %(objectsize)"])
            .input(wanted)
            .text()
            .await?;
        let pairs = listed.lines().filter_map(|line| line.split_once(' '));
        Ok(pairs.filter_map(|(id, size)| Some((id.to_owned(), size.parse().ok()?))).collect())
    }

    /// The id that the file at `path` would get in a commit, if it can be read.
    pub async fn hash_file(&self, path: &str) -> Result<Option<ObjectId>> {
        let hashed = self.command(["hash-object", "--", path]).output().await?;
        Ok(hashed.status.success().then(|| String::from_utf8_lossy(&hashed.stdout).trim().into()))
    }

    /// Sets Brain's own refs atomically; for a branch or a tag use [`Git::move_ref`]. `HEAD` is detached rather than followed.
    pub async fn set_refs(&self, refs: &[(&str, &str)]) -> Result<()> {
        self.transact_refs(refs, "commit").await
    }

    /// Fails if `set_refs` would, and changes nothing.
    pub async fn try_refs(&self, refs: &[(&str, &str)]) -> Result<()> {
        self.transact_refs(refs, "abort").await
    }

    async fn transact_refs(&self, refs: &[(&str, &str)], ending: &str) -> Result<()> {
        let updates: String =
            refs.iter().map(|(name, commit)| format!("update {name}\0{commit}\0\0")).collect();
        let command = self.command(["-c", LOCK_TIMEOUT, "update-ref", "--no-deref", "-z", "--stdin"]);
        command.by_brain("Brain").input(format!("start\0{updates}prepare\0{ending}\0")).text().await.map(drop)
    }

    pub async fn files(&self, commit: &str) -> Result<Vec<String>> {
        self.entries(["ls-tree", "-r", "-z", "--name-only", commit]).await
    }

    /// A file's text in a commit, if it is there.
    pub async fn file(&self, commit: &str, path: &str) -> Result<Option<String>> {
        let output = self.command(["cat-file", "blob", &format!("{commit}:{path}")]).output().await?;
        Ok(output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned()))
    }

    /// The same, as a checkout would write it: decrypted, or fetched from LFS.
    pub async fn filtered_file(&self, commit: &str, path: &str) -> Result<String> {
        self.run(["cat-file", "--filters", &format!("{commit}:{path}")]).await
    }

    /// The tracked files that git-crypt or transcrypt encrypts.
    pub async fn encrypted_paths(&self) -> Result<Vec<String>> {
        if !["git-crypt", "crypt"].iter().any(|name| self.git_dir().join(name).is_dir()) {
            return Ok(Vec::new());
        }
        let list = self.command(["ls-files", "-z", ":(attr:filter=git-crypt)", ":(attr:filter=crypt)"]);
        Ok(list
            .env("GIT_LITERAL_PATHSPECS", "0")
            .text()
            .await?
            .split_terminator('\0')
            .map(str::to_owned)
            .collect())
    }

    pub async fn changes(&self, from: &str, to: &str) -> Result<Vec<FileChange>> {
        if from == to {
            return Ok(Vec::new());
        }
        let change = |Change { old, new }| FileChange {
            path: new.path.to_string_lossy().into_owned(),
            old_mode: old.mode,
            new_mode: new.mode,
            old: old.id,
            new: new.id,
        };
        Ok(self.raw_changes(from, to).await?.into_iter().map(change).collect())
    }

    pub async fn changed_paths(&self, from: &str, to: &str) -> Result<Vec<String>> {
        Ok(self.changes(from, to).await?.into_iter().map(|change| change.path).collect())
    }

    /// The files in which existing lines were changed or removed.
    pub async fn rewritten_paths(&self, from: &str, to: &str) -> Result<Vec<String>> {
        let entries = self.entries(["diff-tree", "-r", "-z", "--no-renames", "--numstat", from, to]).await?;
        let rewritten = |entry: &String| match entry.splitn(3, '\t').collect::<Vec<_>>()[..] {
            [_, removed, path] if removed != "0" => Some(path.to_owned()),
            _ => None,
        };
        Ok(entries.iter().filter_map(rewritten).collect())
    }

    /// Lines added and removed. A binary file counts as a hundred.
    pub async fn lines_changed(&self, from: &str, to: &str) -> Result<u64> {
        let listing = self.run(["diff-tree", "-r", "-M", "--numstat", from, to]).await?;
        Ok(listing
            .lines()
            .flat_map(|line| line.split('\t').take(2))
            .map(|count| count.parse().unwrap_or(50))
            .sum())
    }

    /// A patch with `context` lines around each change, limited to `paths` if any are given.
    pub async fn patch(&self, from: &str, to: &str, context: u32, paths: &[String]) -> Result<String> {
        let context = format!("-U{context}");
        let arguments = ["diff-tree", "-r", "-p", "-M", &context, from, to, "--"]
            .into_iter()
            .chain(paths.iter().map(String::as_str));
        Ok(String::from_utf8_lossy(&self.command(arguments).checked().await?.stdout).into_owned())
    }

    /// The tree of `base` with all these changes, or `None` if two of them may affect the same path.
    /// It takes three git commands however many agents there are.
    pub async fn overlay(&self, base: &str, changes: &[&FileChange]) -> Result<Option<TreeId>> {
        let paths: BTreeSet<&str> = changes.iter().map(|change| change.path.as_str()).collect();
        let under_another =
            |path: &&str| path.match_indices('/').any(|(end, _)| paths.contains(&path[..end]));
        // A removal may be half of a rename, which only a real merge detects. A name that is not
        // UTF-8 was corrupted when it was read.
        let needs_merge =
            |change: &&FileChange| change.is_removed() || change.path.contains(char::REPLACEMENT_CHARACTER);
        if paths.len() < changes.len() || paths.iter().any(under_another) || changes.iter().any(needs_merge) {
            return Ok(None);
        }
        self.with_changes(base, changes).await.map(Some)
    }

    /// The tree of `base` with each changed path overwritten, without checking for conflicts.
    pub async fn with_changes(&self, base: &str, changes: &[&FileChange]) -> Result<TreeId> {
        let entry = |change: &&FileChange| Entry::new(&change.new_mode, &change.new, change.path.as_ref());
        self.with_entries(base, &changes.iter().map(entry).collect::<Vec<_>>()).await
    }
}
