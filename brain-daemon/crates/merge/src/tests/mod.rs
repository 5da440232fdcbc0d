//! A case is one text in which `«base¦ours¦theirs¦merged»` gives each version's wording of a place.
//! A case that must not be settled leaves out the fourth part.

mod code;
mod data;
mod files;
mod harm;
mod ordered;
mod properties;
mod prose;

use crate::{Conflict, Labels, Reason, Settlement, settle};

fn version(case: &str, index: usize) -> String {
    let pieces = case.split(['«', '»']).enumerate();
    pieces.map(|(at, piece)| if at % 2 == 0 { piece } else { piece.split('¦').nth(index).unwrap() }).collect()
}

fn settle_texts(path: &str, [base, ours, theirs]: [&str; 3]) -> Settlement {
    let conflict = Conflict { path, base: base.as_bytes(), ours: ours.as_bytes(), theirs: theirs.as_bytes() };
    settle(conflict, Labels::default())
}

fn settle_case(path: &str, case: &str) -> Settlement {
    settle_texts(path, [0, 1, 2].map(|index| version(case, index)).each_ref().map(String::as_str))
}

fn texts(settlement: &Settlement) -> Vec<&str> {
    settlement.candidates.iter().map(|candidate| candidate.text.as_str()).collect()
}

/// Each case's first candidate is its fourth version.
#[track_caller]
fn assert_merges(path: &str, cases: &[&str]) {
    let mut failures = String::new();
    for case in cases {
        let settlement = settle_case(path, case);
        let first =
            texts(&settlement).first().map_or(format!("{:?}", settlement.reason), |text| text.to_string());
        if first != version(case, 3) {
            failures += &format!("{case}\n--- gave\n{first}\n\n");
        }
    }
    assert!(failures.is_empty(), "{path}\n{failures}");
}

/// Each case is a disagreement, whichever side comes first.
#[track_caller]
fn assert_disagree(path: &str, cases: &[&str]) {
    let mut failures = String::new();
    for case in cases {
        let [base, ours, theirs] = [0, 1, 2].map(|index| version(case, index));
        for settlement in
            [[&*base, &ours, &theirs], [&*base, &theirs, &ours]].map(|texts| settle_texts(path, texts))
        {
            if settlement.reason != Some(Reason::Disagreement) {
                failures += &format!(
                    "{case}\n--- gave {:?}\n{}\n\n",
                    settlement.reason,
                    texts(&settlement).first().unwrap_or(&"")
                );
                break;
            }
        }
    }
    assert!(failures.is_empty(), "{path}\n{failures}");
}
