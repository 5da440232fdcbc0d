//! What a follow-up knows of the runs before it, and which of their agents it starts.

use super::{Delta, Run, RunAgent};
use crate::coordination::claims;
use brain_checks::Diagnostic;
use brain_git::CommitId;
use brain_proto::ops::GateError;
use brain_proto::text::headline;
use brain_support::pattern;
use brain_support::tree_path::{is_within, name_of};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::BTreeSet;

/// The unlanded work that a follow-up began from.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CarriedWork {
    pub commit: CommitId,
    /// What was asked of the runs that did it, as a commit would say it.
    pub task: String,
}

/// A longer request is mostly pasted material.
const MAX_REQUEST_BYTES: usize = 16 << 10;

/// What an agent did in the runs that a follow-up continues.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct EarlierWork {
    /// Its task in the first of those runs.
    pub task: String,
    pub acceptance: Vec<String>,
    /// The last follow-up that it worked on.
    pub last_request: Option<String>,
    pub files: BTreeSet<String>,
    /// Its changes that are in the follow-up's start and have not passed the gate.
    pub deltas: Vec<Delta>,
    /// The errors that the last gate gave it.
    pub errors: Vec<GateError>,
    pub is_unfinished: bool,
    /// That work has not landed, and lands with the follow-up.
    pub is_carried: bool,
    /// The commits before and after work of its that is not in the follow-up's start.
    pub left_out: Option<(CommitId, CommitId)>,
}

impl EarlierWork {
    /// Whether this is one of the errors that it left behind.
    pub fn left(&self, error: &GateError) -> bool {
        let identity = |error: &GateError| {
            let (file, test, message) =
                (error.file.clone(), error.test.clone(), headline(&error.message, 300));
            Diagnostic { file, test, message, ..Diagnostic::default() }.identity()
        };
        self.errors.iter().any(|old| old.check == error.check && identity(old) == identity(error))
    }

    pub fn mark_passed(&mut self) {
        self.deltas.clear();
        self.errors.clear();
        self.is_unfinished = false;
    }
}

/// The run as blame must see it. Work that an earlier run left without passing the gate is as
/// suspect as the batch's, so it counts as its authors' changes and not as part of the head.
pub fn with_earlier_work(run: &Run) -> Cow<'_, Run> {
    let Some(last_passed) = &run.last_passed else { return Cow::Borrowed(run) };
    let mut whole = Run { head: last_passed.clone(), ..run.clone() };
    let Some(batch) = &mut whole.batch else { return Cow::Borrowed(run) };
    for (index, member) in whole.members.iter_mut().enumerate() {
        let Some(earlier) = member.earlier.as_ref().filter(|earlier| !earlier.deltas.is_empty()) else {
            continue;
        };
        if batch.members.insert(index) {
            member.deltas.clear();
        }
        member.deltas.splice(0..0, earlier.deltas.iter().cloned());
        member.files.extend(earlier.deltas.iter().flat_map(|delta| &delta.changes).map(|it| it.path.clone()));
    }
    Cow::Owned(whole)
}

/// The agents that a request concerns, each with the reason, the most concerned first. It is empty if
/// the request is for all of them, or if nothing points to any.
pub fn concerned(request: &str, agents: &[RunAgent]) -> Vec<(usize, String)> {
    let request = &request[..request.floor_char_boundary(MAX_REQUEST_BYTES)];
    if pattern!(r"(?i)^\W*every(one|body)\b|\b(all( the)? agents|(every|each) agent|(all|each) of you)\b")
        .is_match(request)
    {
        return Vec::new();
    }
    let those = |reason: &dyn Fn(&RunAgent, &EarlierWork) -> Option<String>| -> Vec<(usize, String)> {
        let of = |(index, agent): (usize, &RunAgent)| Some((index, reason(agent, agent.earlier.as_ref()?)?));
        agents.iter().enumerate().filter_map(of).collect()
    };
    let mut chosen = those(&|agent, _| names(request, &agent.name).then(|| "the request names it".into()));
    for word in paths_and_identifiers(request) {
        let changed = |work: &EarlierWork| work.files.iter().any(|file| is_meant(word, file));
        let mut owners = those(&|_, work| changed(work).then(|| format!("it changed {word}")));
        // Of several that changed a shared file, the one that was given it is enough.
        let was_given = |(index, _): &(usize, String)| {
            let mut files = agents[*index].earlier.iter().flat_map(|work| &work.files);
            files.any(|file| is_meant(word, file) && agents[*index].has_in_scope(file))
        };
        if owners.iter().any(was_given) {
            owners.retain(was_given);
        }
        if owners.is_empty() && word.contains(['/', '.']) {
            let covers = |agent: &RunAgent| agent.scope.iter().any(|scope| claims::covers(scope, word));
            owners = those(&|agent, _| covers(agent).then(|| format!("{word} is in its scope")));
        }
        if owners.is_empty() && is_identifier(word) {
            let mentions = |work: &EarlierWork| has_word(&work.task, word);
            owners = those(&|_, work| mentions(work).then(|| format!("its task mentions {word}")));
            // A name that every task has tells nobody apart.
            if owners.len() == agents.len() {
                owners.clear();
            }
        }
        chosen.extend(owners);
    }
    chosen.extend(those(&|_, work| (!work.errors.is_empty()).then(|| "its errors remain".into())));
    chosen.extend(those(&|_, work| work.is_unfinished.then(|| "its work is unfinished".into())));
    if chosen.is_empty() {
        chosen = those(&|_, work| work.left_out.as_ref().map(|_| "its work was left out".into()));
    }
    let mut seen = BTreeSet::new();
    chosen.retain(|(index, _)| seen.insert(*index));
    chosen
}

fn names(request: &str, name: &str) -> bool {
    let (request, name) = (request.to_lowercase(), name.to_lowercase());
    if name.len() > 1 {
        return has_word(&request, &name);
    }
    // A name such as `a` is also a word, so it counts only where it is used as a name.
    [format!("@{name}"), format!("`{name}`"), format!("{name}:"), format!("{name},"), format!("agent {name}")]
        .iter()
        .any(|form| has_word(&request, form))
}

/// Whether `word` is in the text, and not as part of a longer word or of a path.
fn has_word(text: &str, word: &str) -> bool {
    let joins = |c: char| c.is_ascii_alphanumeric() || "_-/".contains(c);
    text.match_indices(word).any(|(at, _)| {
        let after = &text[at + word.len()..];
        !text[..at].ends_with(joins) && !after.strip_prefix('.').unwrap_or(after).starts_with(joins)
    })
}

fn paths_and_identifiers(request: &str) -> BTreeSet<&str> {
    // The second form finds a path in a script that puts no spaces between words.
    let found =
        pattern!(r"[\w./@+-]+").find_iter(request).chain(pattern!(r"[A-Za-z0-9_./-]+").find_iter(request));
    let words = found
        .map(|word| word.as_str().trim_start_matches('@').trim_start_matches("./").trim_end_matches('.'));
    words.filter(|word| word.len() > 1).collect()
}

fn is_identifier(word: &str) -> bool {
    pattern!(r"[a-z0-9][A-Z]|\w_\w|^--\w|\w[./]\w\w").is_match(word)
}

/// Whether a word of the request is this file, the end of its path, a folder that holds it, or the
/// usual short name of a file such as README.md.
fn is_meant(word: &str, file: &str) -> bool {
    let is_short_name = || {
        word.len() > 3 && !word.contains(char::is_lowercase) && name_of(file).split('.').next() == Some(word)
    };
    file == word
        || file.strip_suffix(word).is_some_and(|folder| folder.ends_with('/'))
        || (word.contains('/') && word.len() > 2 && is_within(file, word.trim_end_matches('/')))
        || is_short_name()
}

#[test]
fn a_request_goes_to_those_it_names_and_to_those_with_work_left() {
    let agent = |name: &str, task: &str, file: &str| RunAgent {
        scope: vec![format!("{name}/")],
        earlier: Some(EarlierWork {
            task: task.into(),
            files: [file.into()].into(),
            ..EarlierWork::default()
        }),
        ..RunAgent::new(name, task, brain_runners::Runner::Command("true".into()))
    };
    let mut agents = vec![
        agent("a", "Describe get_user", "README.md"),
        agent("api", "Add get_user and findOrders", "api/users.py"),
        agent("web", "Show get_user", "web/api.ts"),
    ];
    let started = |request: &str, agents: &[RunAgent]| {
        concerned(request, agents)
            .iter()
            .map(|(index, _)| agents[*index].name.as_str())
            .collect::<Vec<_>>()
            .join(" ")
    };
    for (request, expected) in [
        ("Add a test", ""),
        ("Rename get_user", ""),
        ("All agents: tidy web/api.ts", ""),
        ("a: shorten it", "a"),
        ("Shorten the README.", "a"),
        ("The API is slow", "api"),
        ("Fix web/api.ts:12", "web"),
        ("修复users.py里的错误", "api"),
        ("Add ./web/new.ts", "web"),
        ("Make `findOrders()` faster", "api"),
        ("Tidy users.py, and web should follow", "web api"),
    ] {
        assert_eq!(started(request, &agents), expected, "{request}");
    }
    agents[2].earlier.as_mut().unwrap().files.insert("api/users.py".into());
    assert_eq!(started("Tidy users.py", &agents), "api");
    agents[0].earlier.as_mut().unwrap().errors.push(GateError::default());
    assert_eq!([started("Fix it", &agents), started("web: use tabs", &agents)], ["a", "web a"]);
}
