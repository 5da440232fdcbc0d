//! `file_diff`: two versions of a file as numbered lines, with syntax and changed words.

mod lines;
mod syntax;

use super::repository;
use crate::app::App;
use crate::handler::{Caller, Task};
use crate::runs;
use brain_git::Git;
use brain_proto::ops::{DiffFile, FileDiff};
use brain_proto::{Error, Result, document, text};
use brain_support::blocking;
use std::sync::Arc;

const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_FILE_LINES: usize = 500_000;
const MAX_COLOURED_BYTES: usize = 1 << 20;
const PAGE_LINES: usize = 20_000;
/// Git looks this far for the zero byte that makes a file binary.
const SNIFFED_BYTES: usize = 8000;

impl Task for DiffFile {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<FileDiff> {
        let run = runs::find(app, &caller.room, &self.run).await?;
        let git = repository(app, &run.id, &run.origin).await?;
        let (old, new) = tokio::try_join!(read(&git, self.old.as_deref()), read(&git, self.new.as_deref()))?;
        blocking(move || Ok(compare(&self, &old, &new))).await
    }
}

async fn read(git: &Git, object: Option<&str>) -> Result<Vec<u8>> {
    let Some(object) = object else { return Ok(Vec::new()) };
    if ![40, 64].contains(&object.len()) || !object.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(Error::invalid(format!(
            "{:?} is not the full hash of an object",
            text::clip(object, 80)
        ))
        .hint("Take `old` and `new` from the reply of `changes`."));
    }
    let size: u64 = git.run(["cat-file", "-s", object]).await?.trim().parse().unwrap_or(u64::MAX);
    if size > MAX_FILE_BYTES {
        let message = format!("the file has {size} bytes, and at most {MAX_FILE_BYTES} are compared");
        return Err(
            Error::new(brain_proto::Code::TooLarge, message).hint(format!("`git show {object}` prints it."))
        );
    }
    git.read_blob(object).await
}

/// The file's text, with a note if it is not UTF-8. `None` if it is binary.
fn decode(bytes: &[u8]) -> Option<(String, Option<&'static str>)> {
    if bytes.starts_with(&[0xff, 0xfe]) || bytes.starts_with(&[0xfe, 0xff]) {
        return Some((document::decode(bytes).ok()?, Some("is UTF-16, which git counts as binary")));
    }
    if bytes.iter().take(SNIFFED_BYTES).any(|byte| *byte == 0) {
        return None;
    }
    Some(match str::from_utf8(bytes) {
        Ok(text) => (text.to_owned(), None),
        // Unlike a replacement character, this keeps different bytes different.
        Err(_) => (
            bytes.iter().map(|byte| char::from(*byte)).collect(),
            Some("is not UTF-8, and is read as Latin-1"),
        ),
    })
}

fn compare(request: &DiffFile, old: &[u8], new: &[u8]) -> FileDiff {
    let (Some((old_text, old_note)), Some((new_text, new_note))) = (decode(old), decode(new)) else {
        let note = format!("A binary file, of {} bytes before and {} after.", old.len(), new.len());
        return FileDiff { notes: vec![note], ..FileDiff::default() };
    };
    if [&old_text, &new_text].iter().any(|text| text.lines().nth(MAX_FILE_LINES).is_some()) {
        let note = format!("It has over {MAX_FILE_LINES} lines, and is not compared. `git diff` shows it.");
        return FileDiff { notes: vec![note], ..FileDiff::default() };
    }
    let mut notes = Vec::from_iter(old_note.map(|note| format!("The old version {note}.")));
    notes.extend(new_note.map(|note| format!("The new version {note}.")));
    let is_coloured = old_text.len().max(new_text.len()) <= MAX_COLOURED_BYTES;
    if !is_coloured {
        notes.push("A file over 1 MiB has no syntax colours.".into());
    }
    let colour =
        |text: &str| if is_coloured { syntax::of(&request.path, text) } else { vec![None; text.len()] };
    let comparison = lines::Comparison::new(&old_text, &new_text, colour);
    let rows = comparison.rows(request.whole);
    let limit = request.limit.map_or(PAGE_LINES, |limit| PAGE_LINES.min(limit as usize));
    let page = rows.iter().skip(request.offset.unwrap_or(0) as usize).take(limit);
    FileDiff {
        lines: page.map(|row| comparison.line(*row)).collect(),
        total: rows.len(),
        new_lines: new_text.lines().count(),
        notes,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use brain_proto::ops::Syntax;

    fn diff(path: &str, old: &[u8], new: &[u8]) -> FileDiff {
        compare(&DiffFile { path: path.into(), ..DiffFile::default() }, old, new)
    }

    /// Each line as its numbers and its text, with changed words in brackets.
    fn shown(diff: &FileDiff) -> Vec<String> {
        let line = |line: &brain_proto::ops::DiffLine| {
            let parts = line
                .parts
                .iter()
                .map(|it| if it.changed { format!("[{}]", it.text) } else { it.text.clone() });
            let end = if line.no_newline { "$" } else { "" };
            format!("{} {} {}{end}", line.old.unwrap_or(0), line.new.unwrap_or(0), parts.collect::<String>())
        };
        diff.lines.iter().map(line).collect()
    }

    #[test]
    fn changed_words_are_marked_and_far_lines_are_left_out() {
        let diff = diff(
            "a.txt",
            "1\n2\n3\n4\nthé price is ten\n".as_bytes(),
            "1\n2\n3\n4\nthé price is six".as_bytes(),
        );
        assert_eq!(
            shown(&diff),
            ["2 2 2", "3 3 3", "4 4 4", "5 0 thé price is [ten]", "0 5 thé price is [six]$"]
        );
    }

    #[test]
    fn a_line_ending_shows_only_where_it_changed() {
        assert_eq!(shown(&diff("a", b"a\r\nb c\r\n", b"a\r\nb c\n")), ["1 1 a", "2 0 b c[\r]", "0 2 b c"]);
        assert_eq!(shown(&diff("a", b"a\r\nb\r\n", b"a\r\nc\r\n")), ["1 1 a", "2 0 b", "0 2 c"]);
        assert_eq!(shown(&diff("a", b"", b"a\r\n")), ["0 1 a\r"]);
        assert_eq!(shown(&diff("a", b"a\n", b"b\r\n")), ["1 0 a", "0 1 b\r"]);
        assert_eq!(shown(&diff("a", b"b c\n", "\u{feff}b c\n".as_bytes())), ["1 0 b c", "0 1 [\u{feff}]b c"]);
    }

    #[test]
    fn other_encodings_are_compared_and_named() {
        let utf16 = diff("a", b"\xff\xfea\0\n\0", b"\xff\xfeb\0\n\0");
        assert_eq!((shown(&utf16), utf16.notes.len()), (vec!["1 0 a".to_owned(), "0 1 b".into()], 2));
        assert_eq!(shown(&diff("a", b"\xe9\n", b"\xe8\n")), ["1 0 é", "0 1 è"]);
        assert!(diff("a", b"", b"\x89PNG\0").notes[0].contains("binary"));
        assert!(diff("a", b"", &vec![b'\n'; MAX_FILE_LINES + 1]).notes[0].contains("not compared"));
    }

    #[test]
    fn syntax_is_coloured_with_and_without_a_grammar() {
        for (path, code) in
            [("a.py", "def f():\n\treturn \"é\" # x\n"), ("A.java", "int f() {\n\treturn \"é\"; // x\n")]
        {
            let diff = diff(path, b"", code.as_bytes());
            let coloured: Vec<_> =
                diff.lines[1].parts.iter().filter_map(|it| Some((it.syntax?, it.text.as_str()))).collect();
            assert_eq!(coloured[..2], [(Syntax::Keyword, "return"), (Syntax::String, "\"é\"")], "{path}");
            assert_eq!(coloured.last().unwrap().0, Syntax::Comment, "{path}");
        }
    }
}
