//! What a copy of a worktree needs on another machine, where it cannot borrow the user's objects and
//! must not have their settings, which may hold tokens.
//!
//! Objects travel as packs with their indexes, which unlike bundles need no unpacking. The history of
//! the user's refs is a chain of packs that only grows, so the other side can keep the earlier ones.

use super::agent_repository::read_text;
use super::template::config_files;
use super::{Worktree, staged};
use crate::Git;
use crate::index::{Entry, GITLINK};
use brain_proto::files::{read_json, write_json};
use brain_proto::paths::create_private_dir;
use brain_proto::text::fingerprint;
use brain_proto::{Context, Result, Timestamp};
use brain_support::{files, lock_path, pattern};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// A longer chain is made anew, and so is an older one, which may hold branches that have been deleted.
const MAX_PACKS: usize = 32;
const MAX_AGE_SECONDS: f64 = 7.0 * 86_400.0;

/// One private repository: the worktree's, or a submodule's.
pub struct Export {
    pub checkout: PathBuf,
    /// The packs and indexes of the user's history.
    pub history: Vec<PathBuf>,
    /// Those of what the worktree needs beyond that.
    pub own: Vec<PathBuf>,
    pub config: Vec<u8>,
    pub global_config: Vec<u8>,
}

#[derive(Default, Serialize, Deserialize)]
struct Chain {
    began: Timestamp,
    /// All that these reach is in the packs.
    tips: BTreeSet<String>,
    packs: Vec<String>,
}

impl Worktree {
    /// `store` keeps the chains. The files that are returned are in `out`, and are the caller's to delete.
    pub async fn export(&self, store: &Path, out: &Path) -> Result<Vec<Export>> {
        let (source, record) = (self.source.in_checkout(), self.record().await?);
        let out = &out.join(fingerprint(self.path().as_os_str().as_encoded_bytes()));
        create_private_dir(out)?;
        let refs: BTreeSet<String> = self.shared.templates.of(&self.source).await?.objects().collect();
        let history = extend_chain(source, &refs, store, out).await?;

        let mut wanted: BTreeSet<String> = record.own.branches.values().map(|id| id.to_string()).collect();
        wanted.extend(record.own.stashes.iter().map(|stash| stash.commit.to_string()));
        wanted.insert(record.given.to_string());
        // A merge that Brain has begun. Once something has run here, these files could name any of the user's objects.
        let git_dir = self.path().join(".git");
        if staged::stamp(&git_dir.join("index")) == record.index_stamp
            && let Some(merged) = read_text(&git_dir.join("MERGE_HEAD"))
        {
            wanted.insert(merged.trim().to_owned());
            let listed = self.git.list_entries(&git_dir.join("index")).checked().await?.stdout;
            wanted.extend(Entry::parse(&listed).filter(|it| it.mode != GITLINK).map(|it| it.id.to_string()));
        }
        wanted.retain(|id| pattern!("^[0-9a-f]{40,64}$").is_match(id));
        let own =
            pack(source, &wanted, &refs, out).await?.iter().flat_map(|name| files_of(out, name)).collect();

        let listed = source.command(["config", "--list", "-z", "--show-scope"]).checked().await?.stdout;
        let (config, global_config) = config_files(&harmless(&listed));
        let mut all = vec![Export { checkout: self.path().to_owned(), history, own, config, global_config }];
        for (module, _) in self.users_submodules(&record) {
            all.extend(Box::pin(module.export(store, out)).await?);
        }
        Ok(all)
    }
}

/// Links the chain's files into `out`, so that they outlast the chain.
async fn extend_chain(git: &Git, refs: &BTreeSet<String>, store: &Path, out: &Path) -> Result<Vec<PathBuf>> {
    let folder = store.join(fingerprint(git.common_dir().as_os_str().as_encoded_bytes()));
    let _turn = lock_path(&folder).await;
    let record = folder.join("chain.json");
    let is_usable = |chain: &Chain| {
        chain.packs.len() < MAX_PACKS
            && chain.began.plus_seconds(MAX_AGE_SECONDS) > Timestamp::now()
            && chain.packs.iter().flat_map(|name| files_of(&folder, name)).all(|file| file.exists())
    };
    let mut chain = match read_json(&record).ok().filter(is_usable) {
        Some(chain) => chain,
        None => files::remove(&folder).map(|()| Chain { began: Timestamp::now(), ..Chain::default() })?,
    };
    if !refs.is_subset(&chain.tips) {
        create_private_dir(&folder)?;
        chain.packs.extend(pack(git, refs, &chain.tips, &folder).await?);
        chain.tips.extend(refs.iter().cloned());
        write_json(&record, &chain).context("record the packed history")?;
    }
    let mut linked = Vec::new();
    for name in chain.packs.iter().collect::<BTreeSet<_>>() {
        for (file, link) in files_of(&folder, name).into_iter().zip(files_of(out, name)) {
            std::fs::hard_link(file, &link).context("link the packed history")?;
            linked.push(link);
        }
    }
    Ok(linked)
}

fn files_of(folder: &Path, pack: &str) -> [PathBuf; 2] {
    ["pack", "idx"].map(|ending| folder.join(format!("pack-{pack}.{ending}")))
}

/// Packs what `wanted` reach and `known` do not, and returns the names of the packs.
async fn pack(
    git: &Git,
    wanted: &BTreeSet<String>,
    known: &BTreeSet<String>,
    into: &Path,
) -> Result<Vec<String>> {
    // `git gc` may have removed some since they were listed.
    let all: String = wanted.union(known).map(|id| format!("{id}\n")).collect();
    let found = git.command(["cat-file", "--batch-check=%(objectname)"]).input(all).text().await?;
    let present = found.lines().filter(|line| !line.ends_with("missing"));
    let revisions: Vec<String> =
        present.map(|id| format!("{}{id}\n", if known.contains(id) { "^" } else { "" })).collect();
    if revisions.iter().all(|line| line.starts_with('^')) {
        return Ok(Vec::new());
    }
    // Git writes its temporary files among the objects and renames them, which fails across disks.
    let objects = git.common_dir().join("objects");
    let scratch = tempfile::tempdir_in(into).context("make a scratch folder")?;
    let (base, options) = (
        into.join("pack"),
        ["--revs", "--quiet", "--non-empty", "--delta-base-offset", "--missing=allow-any"],
    );
    let arguments =
        ["-c", "pack.writeReverseIndex=false", "pack-objects"].into_iter().chain(options).map(OsStr::new);
    let command =
        git.command(arguments.chain([base.as_os_str()])).env("GIT_OBJECT_DIRECTORY", scratch.path());
    let names = command.borrowing(&objects).input(revisions.concat()).text().await?;
    Ok(names.lines().map(str::to_owned).collect())
}

/// Those entries of `git config --list -z --show-scope` that say how files and commits are written.
fn harmless(listed: &[u8]) -> Vec<u8> {
    let is_harmless = |entry: &[u8]| {
        pattern!(r"^(user\.(name|email)|core\.(autocrlf|eol|filemode|symlinks)|extensions\.objectformat|filter\.lfs\.(clean|smudge|process)|merge\.conflictstyle)\n")
            .is_match(&String::from_utf8_lossy(entry))
    };
    let fields: Vec<&[u8]> = listed.split(|byte| *byte == 0).collect();
    let kept = fields.as_chunks().0.iter().filter(|[_, entry]| is_harmless(entry));
    kept.flat_map(|[scope, entry]| [*scope, b"\0", *entry, b"\0"].concat()).collect()
}

#[test]
fn no_setting_that_could_hold_a_token_is_exported() {
    let listed = b"local\0remote.origin.url\nhttps://x:token@host\0global\0user.name\nAda\0\
        local\0http.extraheader\nAuthorization: token\0global\0user.name.url\ntoken\0";
    assert_eq!(harmless(listed), b"global\0user.name\nAda\0");
}
