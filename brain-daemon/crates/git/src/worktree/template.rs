//! What a private repository starts with: the user's refs, settings, hooks and attributes, and a
//! pointer to their objects. Its files are written directly, which is several times quicker than
//! `git clone --shared`, and gives the same format whichever one the user's repository has.

use super::agent_repository::OwnRefs;
use crate::Git;
use brain_proto::room::PRIVATE_REPOSITORY_FILE;
use brain_proto::{Context, Result};
use brain_support::{blocking, files};
use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Relative to a worktree: a copy of the user's global configuration, for `GIT_CONFIG_GLOBAL`.
pub const GLOBAL_CONFIG: &str = ".git/global-config";

/// These belong to one checkout, or hold other runs' work.
const PRIVATE_REFS: [&str; 5] =
    ["refs/stash", "refs/brain/", "refs/bisect/", "refs/worktree/", "refs/rewritten/"];
/// Background maintenance and file monitors would outlive the worktree. The rest keep the repository
/// in a form that Brain can read.
const FIXED_SETTINGS: [(&str, &str); 6] = [
    ("core.bare", "false"),
    ("core.logallrefupdates", "true"),
    ("core.splitindex", "false"),
    ("core.fsmonitor", "false"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
];
/// Settings that start with one of these describe the user's checkout, or were applied in reading.
const DROPPED_SETTINGS: [&str; 7] = [
    "include.",
    "includeif.",
    "extensions.",
    "core.repositoryformatversion",
    "core.worktree",
    "core.sparsecheckout",
    "index.sparse",
];
const KEPT_EXTENSIONS: [&str; 2] = ["extensions.objectformat", "extensions.partialclone"];

/// One template for each repository, read when it is first needed.
#[derive(Default)]
pub struct Cache(tokio::sync::Mutex<HashMap<PathBuf, Arc<Template>>>);

impl Cache {
    pub async fn of(&self, source: &Git) -> Result<Arc<Template>> {
        let mut known = self.0.lock().await;
        if let Some(template) = known.get(&source.git_dir()) {
            return Ok(template.clone());
        }
        let template = Arc::new(Template::read(source).await?);
        known.insert(source.git_dir(), template.clone());
        Ok(template)
    }
}

pub struct Template {
    files: BTreeMap<PathBuf, Content>,
    /// Each ref's name and object.
    refs: BTreeMap<String, String>,
}

enum Content {
    File { bytes: Vec<u8>, mode: u32 },
    Link(PathBuf),
}

impl Content {
    fn of(bytes: impl Into<Vec<u8>>) -> Content {
        Content::File { bytes: bytes.into(), mode: 0o600 }
    }
}

impl Template {
    async fn read(source: &Git) -> Result<Template> {
        let (settings, listed) = tokio::try_join!(
            source.command(["config", "--list", "-z", "--show-scope"]).checked(),
            source.run(["for-each-ref", "--format=%(objectname) %(refname) %(symref)"])
        )?;
        let (own, common, checkout) = (source.git_dir(), source.common_dir(), source.checkout().to_owned());
        blocking(move || {
            let mut template = Template { files: BTreeMap::new(), refs: BTreeMap::new() };
            template.add_refs(&listed);
            let (local, global) = config_files(&settings.stdout);
            let room = brain_proto::room::locate(&checkout).room;
            template.files.extend([
                ("config".into(), Content::of(local)),
                (GLOBAL_CONFIG.trim_start_matches(".git/").into(), Content::of(global)),
                ("objects/info/alternates".into(), Content::of(alternates(&[&common.join("objects")]))),
                (PRIVATE_REPOSITORY_FILE.into(), Content::of(room.as_os_str().as_encoded_bytes())),
            ]);
            for part in ["shallow", "info/attributes", "info/exclude", "hooks", "git-crypt"] {
                template.add_files(&common, part)?;
            }
            // Each of the user's linked worktrees is unlocked by itself.
            template.add_files(&own, "git-crypt")?;
            Ok(template)
        })
        .await
    }

    /// What the user's refs point to.
    pub fn objects(&self) -> impl Iterator<Item = String> {
        self.refs.values().cloned()
    }

    fn add_refs(&mut self, listed: &str) {
        for line in listed.lines() {
            let [object, name, target] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { continue };
            if PRIVATE_REFS.iter().any(|private| name.starts_with(private)) {
                continue;
            }
            if target.is_empty() {
                self.refs.insert(name.to_owned(), object.to_owned());
            } else {
                self.files.insert(name.into(), Content::of(format!("ref: {target}\n")));
            }
        }
    }

    fn add_files(&mut self, git_dir: &Path, part: &str) -> Result<()> {
        for entry in files::walk(&git_dir.join(part)) {
            let (place, Ok(path)) = (entry.path(), entry.path().strip_prefix(git_dir)) else { continue };
            // A hook may be a relative link into the project, and then means the worktree's own copy.
            let content = match (fs::read_link(place), place.metadata()) {
                (Ok(target), _) if entry.depth() > 0 && target.is_relative() => Content::Link(target),
                (_, Ok(found))
                    if found.is_file() && place.extension().is_none_or(|ending| ending != "sample") =>
                {
                    let bytes = fs::read(place).context(format_args!("read {}", place.display()))?;
                    Content::File { bytes, mode: found.permissions().mode() & 0o700 | 0o600 }
                }
                _ => continue,
            };
            self.files.insert(path.to_owned(), content);
        }
        Ok(())
    }

    /// Makes a repository at `git_dir`, detached at `head`. `excludes` are more ignore patterns.
    pub fn write(&self, git_dir: &Path, head: &str, own: &OwnRefs, excludes: &[u8]) -> Result<()> {
        let mut refs: BTreeMap<&str, &str> =
            self.refs.iter().map(|(name, object)| (name.as_str(), object.as_str())).collect();
        refs.extend(own.branches.iter().map(|(name, commit)| (name.as_str(), commit.as_str())));
        let packed: String = refs.iter().map(|(name, object)| format!("{object} {name}\n")).collect();
        let users_excludes = match self.files.get(Path::new("info/exclude")) {
            Some(Content::File { bytes, .. }) => bytes.as_slice(),
            _ => &[],
        };
        let mut made = vec![
            ("HEAD", Content::of(format!("{head}\n"))),
            ("packed-refs", Content::of(packed)),
            // Later lines win, as the user's file does over a global one.
            ("info/exclude", Content::of([excludes, b"\n", users_excludes].concat())),
        ];
        if let Some(newest) = own.stashes.last() {
            let log: String = own.stashes.iter().map(|stash| format!("{}\n", stash.log_line)).collect();
            made.push(("refs/stash", Content::of(format!("{}\n", newest.commit))));
            made.push(("logs/refs/stash", Content::of(log)));
        }
        let copied = self.files.iter().filter(|(path, _)| *path != Path::new("info/exclude"));
        let write = || {
            for folder in ["refs", "hooks", "objects/pack"] {
                fs::create_dir_all(git_dir.join(folder))?;
            }
            let made = made.iter().map(|(path, content)| (Path::new(path), content));
            copied
                .map(|(path, content)| (path.as_path(), content))
                .chain(made)
                .try_for_each(|(path, content)| write_file(&git_dir.join(path), content))
        };
        write().context("write the worktree's repository")
    }
}

fn write_file(path: &Path, content: &Content) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    match content {
        Content::Link(target) => std::os::unix::fs::symlink(target, path),
        Content::File { bytes, mode } => {
            fs::File::options().write(true).create_new(true).mode(*mode).open(path)?.write_all(bytes)
        }
    }
}

fn alternates(folders: &[&Path]) -> Vec<u8> {
    let line = |folder: &&Path| {
        let path = folder.as_os_str().as_encoded_bytes();
        // git-lfs cannot read a quoted path.
        [if path.contains(&b'\n') { quoted(path) } else { path.to_vec() }, b"\n".into()].concat()
    };
    folders.iter().flat_map(line).collect()
}

/// Makes a repository with no settings of its own, through which another's objects can be read safely.
pub fn write_reader(
    git_dir: &Path,
    objects: &[&Path],
    shallow: Option<Vec<u8>>,
    tips: &[&str],
) -> Result<()> {
    let is_sha256 = tips.first().is_some_and(|tip| tip.len() == 64);
    let config =
        if is_sha256 { "[core]\nrepositoryformatversion=1\n[extensions]\nobjectformat=sha256\n" } else { "" };
    let packed: String = tips.iter().enumerate().map(|(n, tip)| format!("{tip} refs/heads/{n}\n")).collect();
    let made = [
        ("HEAD", Content::of("ref: refs/heads/0\n")),
        ("config", Content::of(config)),
        ("packed-refs", Content::of(packed)),
        ("objects/info/alternates", Content::of(alternates(objects))),
    ];
    let mut made = made.into_iter().chain(shallow.map(|commits| ("shallow", Content::of(commits))));
    fs::create_dir_all(git_dir.join("refs"))
        .and_then(|()| made.try_for_each(|(path, content)| write_file(&git_dir.join(path), &content)))
        .context("make a scratch repository")
}

/// The private repository's own and global configuration, given `git config --list -z --show-scope`.
/// Copying the values, rather than including the files, keeps what `includeIf` chose for the user's checkout.
pub fn config_files(listed: &[u8]) -> (Vec<u8>, Vec<u8>) {
    let (mut local, mut global) = (ConfigFile::default(), ConfigFile::default());
    let mut version = "0";
    let fields: Vec<&[u8]> = listed.split(|byte| *byte == 0).collect();
    for [scope, entry] in fields.as_chunks().0 {
        let mut parts = entry.splitn(2, |byte| *byte == b'\n');
        let (key, value) = (parts.next().unwrap_or_default(), parts.next());
        let is_dropped = DROPPED_SETTINGS.iter().any(|dropped| key.starts_with(dropped.as_bytes()))
            || FIXED_SETTINGS.iter().any(|(fixed, _)| key == fixed.as_bytes());
        match *scope {
            b"local" if KEPT_EXTENSIONS.iter().any(|kept| key == kept.as_bytes()) => {
                version = "1";
                local.add(key, value);
            }
            b"local" | b"worktree" if !is_dropped => local.add(key, value),
            b"global" if !is_dropped => global.add(key, value),
            _ => {}
        }
    }
    for (key, value) in [("core.repositoryformatversion", version)].into_iter().chain(FIXED_SETTINGS) {
        local.add(key.as_bytes(), Some(value.as_bytes()));
    }
    (local.text, global.text)
}

#[derive(Default)]
struct ConfigFile {
    text: Vec<u8>,
    section: Vec<u8>,
}

impl ConfigFile {
    /// `key` is `section.name` or `section.subsection.name`. A key with no value means true.
    fn add(&mut self, key: &[u8], value: Option<&[u8]>) {
        let is_dot = |byte: &u8| *byte == b'.';
        let (Some(first), Some(last)) = (key.iter().position(is_dot), key.iter().rposition(is_dot)) else {
            return;
        };
        if self.section != key[..last] {
            self.section = key[..last].to_vec();
            let subsection =
                if first < last { [b" ".into(), quoted(&key[first + 1..last])].concat() } else { Vec::new() };
            self.text.extend([b"[", &key[..first], &subsection, b"]\n"].concat());
        }
        let value = value.map(|value| [b" = ".into(), quoted(value)].concat()).unwrap_or_default();
        self.text.extend([b"\t", &key[last + 1..], &value, b"\n"].concat());
    }
}

/// Quotes as git's configuration files and lists of alternates do.
pub fn quoted(text: &[u8]) -> Vec<u8> {
    let escaped = text.iter().flat_map(|byte| match byte {
        b'\n' => vec![b'\\', b'n'],
        b'"' | b'\\' => vec![b'\\', *byte],
        _ => vec![*byte],
    });
    [b'"'].into_iter().chain(escaped).chain([b'"']).collect()
}

#[test]
fn git_reads_back_the_settings_that_were_copied() {
    let kept: [&[u8]; 4] = [
        b"remote.my.\"fork\".url\nC:\\a b ; #c ",
        b"alias.two\n!echo 1\necho \"2\"",
        b"user.name\nRen\xe9",
        b"core.ignorecase",
    ];
    let dropped: [&[u8]; 3] = [b"core.worktree\n..", b"extensions.refstorage\nreftable", b"include.path\nx"];
    let listed: Vec<u8> =
        kept.iter().chain(&dropped).flat_map(|entry| [b"local\0", *entry, b"\0"].concat()).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, config_files(&listed).0).unwrap();

    let read = std::process::Command::new("git")
        .args(["config", "--list", "-z", "--file"])
        .arg(file.path())
        .output();
    let read = read.unwrap().stdout;
    let entries: Vec<&[u8]> = read.split(|byte| *byte == 0).collect();
    assert_eq!(entries[..4], kept);
    assert_eq!(entries[4], b"core.repositoryformatversion\n0");
}
