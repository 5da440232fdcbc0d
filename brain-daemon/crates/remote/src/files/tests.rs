//! Copies between two folders of this machine, with each path rewritten on the way.

use super::changes::Watched;
use super::receive::Incoming;
use crate::plan::{Place, Returns};
use crate::protocol::{self, Entry, Kind, Message, Name, Sender};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

struct Pair {
    scratch: tempfile::TempDir,
    host: PathBuf,
    home: Place,
    watched: Watched,
}

fn sh(folder: &Path, script: &str) -> String {
    let mut command = Command::new("sh");
    command.args(["-ec", script]).current_dir(folder).env_clear().env("PATH", std::env::var("PATH").unwrap());
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8_lossy(&output.stdout).trim_end().replace('\n', " ")
}

impl Pair {
    fn new(returns: Returns, script: &str) -> Pair {
        let scratch = tempfile::tempdir().unwrap();
        sh(scratch.path(), &format!("mkdir host; (cd host; {script}); cp -R host home"));
        let [host, home] = ["host", "home"].map(|name| scratch.path().join(name));
        let is_leftover = |_: &Path, path: &Path| path.ends_with("node_modules");
        let watched =
            Watched::new(Place { root: host.clone(), returns: returns.clone() }, is_leftover).unwrap();
        std::thread::sleep(super::changes::CLOCK_STEP);
        Pair { scratch, host, home: Place { root: home, returns }, watched }
    }

    /// The next copy, not yet applied.
    fn receive(&mut self, has_previous: bool) -> Incoming {
        let stream = self.scratch.path().join("stream");
        self.watched.send_changes(&Sender::new(File::create(&stream).unwrap()), has_previous).unwrap();
        let (mut stream, mut incoming) = (File::open(stream).unwrap(), self.incoming());
        while let Ok((message, data)) = protocol::read(&mut stream) {
            let Message::Entry(Entry { path, kind }) = message else {
                incoming.add_data(&data).unwrap();
                continue;
            };
            let path = self.home.root.join(path.to_path().strip_prefix(&self.host).unwrap());
            incoming.add(Entry { path: Name::of(&path), kind }).unwrap();
        }
        incoming
    }

    fn incoming(&self) -> Incoming {
        Incoming::new(self.scratch.path().join("incoming"), Some(vec![self.home.clone()]))
    }

    /// Returns how many bytes of files that took.
    fn copy_after(&mut self, script: &str) -> u64 {
        sh(&self.host, script);
        let incoming = self.receive(true);
        let bytes = incoming.bytes;
        assert!(incoming.apply().is_empty());
        bytes
    }

    fn at_home(&self) -> String {
        sh(&self.home.root, "find . -name .git -prune -o -type f -print | sort | xargs grep -H .")
    }
}

#[test]
fn every_kind_of_change_comes_home_even_if_a_copy_is_lost() {
    let mut pair =
        Pair::new(Returns::Everything, "mkdir d e; for f in a b c d/x e/y; do echo old > $f; done");
    let changes =
        "echo new > a; rm -r b c d; mkdir c empty; echo in > c/z; ln -s /etc d; chmod +x e/y; mkfifo pipe";
    sh(&pair.host, changes);
    drop(pair.receive(true));
    assert_eq!(pair.at_home(), "./a:old ./b:old ./c:old ./d/x:old ./e/y:old");

    assert!(pair.receive(false).apply().is_empty());
    assert_eq!(pair.at_home(), "./a:new ./c/z:in ./e/y:old");
    assert_eq!(sh(&pair.home.root, "test -x e/y -a -d empty -a ! -e pipe; readlink d"), "/etc");
    assert!(pair.receive(true).paths().is_empty());
}

#[test]
fn work_leaves_out_only_the_packages_that_git_ignores() {
    let start = "git init -q; echo /node_modules > .gitignore; echo '*.log' >> .gitignore";
    let mut pair = Pair::new(Returns::Work, start);
    pair.copy_after(
        "mkdir -p node_modules test/node_modules; echo 1 | tee node_modules/a test/node_modules/a x.log",
    );
    assert!(pair.at_home().ends_with(".log ./test/node_modules/a:1 ./x.log:1"), "{}", pair.at_home());
    assert!(!pair.home.root.join("node_modules").exists());
}

#[test]
fn an_ignored_folder_is_left_out_only_once_too_much_of_it_has_changed() {
    let mut pair = Pair::new(
        Returns::Work,
        "git init -q; echo data > .gitignore; mkdir data; dd of=data/large bs=1048576 seek=65 count=0",
    );
    assert_eq!(pair.copy_after("echo edit > data/small"), 5);
    sh(&pair.host, "touch data/large");
    let nowhere = Sender::new(std::io::sink());
    assert_eq!(
        pair.watched.send_changes(&nowhere, true).unwrap(),
        ["data (ignored by git, and over 64 MiB)"]
    );
}

#[test]
fn a_diverted_copy_has_only_the_checkouts_own_files() {
    let scratch = tempfile::tempdir().unwrap();
    let late = scratch.path().join("late");
    fs::create_dir(&late).unwrap();
    let mut incoming = Incoming::diverted(scratch.path().join("incoming"), Path::new("/tree"), &late);
    let file = |path: &str| Entry {
        path: Name::of(Path::new(path)),
        kind: Kind::File { mode: 0o644, modified: Duration::ZERO, from: 0 },
    };
    for path in ["/tree/src/a", "/tree/.git/config", "/tree/sub/.git/HEAD", "/conversation/t.jsonl"] {
        incoming.add(file(path)).unwrap();
        incoming.add_data(b"data").unwrap();
    }
    assert_eq!(incoming.add(file("/tree/../outside")).unwrap_err().kind(), ErrorKind::InvalidData);
    assert!(incoming.apply().is_empty());
    assert_eq!(sh(&late, "grep -r . ."), "./src/a:data");
}

#[test]
fn a_check_brings_back_its_reports_and_what_it_did_to_tracked_files() {
    let mut pair = Pair::new(Returns::Results, "git init -q; echo 1 | tee kept edited gone; git add .");
    pair.copy_after(
        "mkdir out; echo 2 | tee edited out/report.xml out/program; rm gone; git rm -q --cached edited -f",
    );
    assert_eq!(pair.at_home(), "./edited:2 ./kept:1 ./out/report.xml:2");
}

#[test]
fn a_transcript_that_grows_is_not_sent_again() {
    let mut pair = Pair::new(Returns::Conversation { except: Vec::new() }, "true");
    assert_eq!(pair.copy_after("echo first > t.jsonl; mkdir .cache; echo x > .cache/x; ln -s /etc link"), 6);
    assert_eq!(pair.copy_after("echo 2nd >> t.jsonl"), 4);
    assert_eq!(pair.at_home(), "./t.jsonl:first ./t.jsonl:2nd");
    assert_eq!(pair.copy_after("echo rewritten-and-longer > t.jsonl"), 21);
    assert_eq!(pair.at_home(), "./t.jsonl:rewritten-and-longer");
}

#[test]
fn nothing_that_a_host_sends_leaves_its_place() {
    let pair = Pair::new(Returns::Work, "git init -q");
    let (root, outside) = (&pair.home.root, pair.scratch.path().join("outside"));
    fs::create_dir(&outside).unwrap();
    fs::write(outside.join("file"), "mine").unwrap();
    let file = |from| Kind::File { mode: 0o4777, modified: Duration::MAX, from };
    let entry = |path: PathBuf, kind| Entry { path: Name::of(&path), kind };
    let link = |target: &Path| Kind::Link(Name::of(target));

    for refused in [
        entry(outside.join("file"), file(0)),
        entry(root.join("../outside/file"), Kind::Removed),
        entry("relative".into(), Kind::Folder),
        entry(root.clone(), link(&outside)),
        entry(root.clone(), file(0)),
        entry(root.join("x".repeat(5000)), Kind::Folder),
    ] {
        assert_eq!(pair.incoming().add(refused).unwrap_err().kind(), ErrorKind::InvalidData);
    }
    let mut incoming = pair.incoming();
    for (path, kind) in [
        ("way", link(&outside)),
        ("way/file", Kind::Removed),
        ("direct", link(&outside.join("file"))),
        ("direct", file(2)),
        ("direct", file(0)),
        ("way/file", file(0)),
    ] {
        incoming.add(entry(root.join(path), kind)).unwrap();
    }
    assert_eq!(incoming.apply().len(), 1);
    assert_eq!(sh(&outside, "ls; cat file"), "file mine");
    assert_eq!(sh(root, "test ! -L way -a ! -u way/file; find way -perm 755 -type f"), "way/file");
}

#[test]
fn a_file_is_never_opened_through_a_link_in_its_place() {
    let scratch = tempfile::tempdir().unwrap();
    sh(
        scratch.path(),
        "mkdir -p real/tree/d outside; ln -s real above; echo mine > outside/f; cd real/tree; echo sent > d/f
        ln -s ../../outside way; ln -s ../../../outside/f d/direct; mkfifo pipe",
    );
    let root = scratch.path().join("above/tree");
    let read = |root: &Path, path: &Path| super::open_beneath(root, path).and_then(std::io::read_to_string);
    assert_eq!(read(&root, &root.join("d/f")).unwrap(), "sent\n");
    assert_eq!(read(&root.join("d/f"), &root.join("d/f")).unwrap(), "sent\n");
    for path in ["way/f", "d/direct", "../../outside/f", "pipe", "pipe/f", "d"] {
        assert!(read(&root, &root.join(path)).is_err(), "{path}");
    }
    assert!(read(&root.join("way"), &root.join("way/f")).is_err());
}
