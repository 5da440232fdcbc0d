//! The lines with which git marks a conflict.

use super::draft::Side;

#[derive(Clone, Copy, PartialEq)]
enum Marker {
    Start,
    Base,
    Middle,
    End,
}

impl Marker {
    /// The attribute `conflict-marker-size` can make a marker longer than the usual seven characters.
    fn of(line: &str) -> Option<Marker> {
        let signs = [('<', Marker::Start), ('|', Marker::Base), ('=', Marker::Middle), ('>', Marker::End)];
        let (sign, marker) = signs.into_iter().find(|(sign, _)| line.starts_with(*sign))?;
        let label = line.trim_start_matches(sign);
        let (length, label) = (line.len() - label.len(), label.trim_end());
        // A longer row of `=` is far more often the underline of a heading.
        let is_marker = match marker {
            Marker::Middle => length == 7 && label.is_empty(),
            _ => length >= 7 && (label.is_empty() || label.starts_with(' ')),
        };
        is_marker.then_some(marker)
    }
}

pub fn count_markers(text: &str) -> usize {
    text.lines().filter_map(Marker::of).count()
}

pub fn has_markers(text: &str) -> bool {
    text.lines().any(|line| Marker::of(line) == Some(Marker::Start))
}

/// The text with each of its conflicts as one side has it.
pub(super) fn take_side(text: &str, side: Side) -> String {
    let (mut taken, mut part) = (String::new(), Marker::End);
    for line in text.split_inclusive('\n') {
        match (part, Marker::of(line)) {
            (Marker::End, Some(next @ Marker::Start))
            | (Marker::Start, Some(next @ Marker::Base))
            | (Marker::Start | Marker::Base, Some(next @ Marker::Middle))
            | (Marker::Middle, Some(next @ Marker::End)) => part = next,
            (Marker::End, _) => taken.push_str(line),
            (Marker::Start, _) if side == Side::Ours => taken.push_str(line),
            (Marker::Middle, _) if side == Side::Theirs => taken.push_str(line),
            _ => {}
        }
    }
    taken
}

#[test]
fn markers_are_told_from_lines_that_look_like_them() {
    let text =
        "Title\n=======\n<<<<<<< HEAD\r\nours\n||||||| base\nold\n=======\r\ntheirs\n>>>>>>> yours\nend";
    assert_eq!(take_side(text, Side::Ours), "Title\n=======\nours\nend");
    assert_eq!(take_side(text, Side::Theirs), "Title\n=======\ntheirs\nend");
    assert_eq!((count_markers(text), has_markers(text)), (5, true));
    assert!(has_markers("<<<<<<<<<<<< HEAD") && has_markers("<<<<<<<") && !has_markers("Title\n======="));
    assert_eq!(count_markers("<<<<<<<a\n <<<<<<< a\n<<<<<< a\n========\n>>> a\n||||||||x|"), 0);
}
