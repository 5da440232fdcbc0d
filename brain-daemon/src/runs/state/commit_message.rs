//! The messages of the commits that land: the agents' own, or else the task, with trailers.

use super::Run;
use brain_proto::text;

const MAX_MESSAGES: usize = 20;
const MAX_MESSAGE_BYTES: usize = 4000;
/// Stands between a task and that of its follow-up.
const THEN: &str = "\n\nThen: ";

fn subject(message: &str) -> &str {
    message.lines().next().unwrap_or_default()
}

/// Adds one of an agent's messages. Of two with the same subject, the longer stays.
pub fn add(messages: &mut Vec<String>, message: &str) {
    let message = text::clip(text::strip_control(message).trim(), MAX_MESSAGE_BYTES);
    match messages.iter().position(|known| subject(known) == subject(&message)) {
        Some(at) if message.len() > messages[at].len() => messages[at] = message,
        None if !message.is_empty() && messages.len() < MAX_MESSAGES => messages.push(message),
        _ => {}
    }
}

pub fn of_user(run: &Run) -> Option<&str> {
    run.settings.message.as_deref().filter(|message| !message.trim().is_empty())
}

/// The agent that speaks for the whole change: the one that changed most files, of those with a message.
pub fn main_author(run: &Run, authors: &[usize]) -> Option<usize> {
    let weight = |index: &usize| {
        let member = &run.members[*index];
        (member.has_reworded, !member.commit_messages.is_empty(), member.all_files().count())
    };
    authors.iter().copied().rev().max_by_key(weight)
}

pub fn of_run(run: &Run, authors: &[usize]) -> String {
    match of_user(run) {
        Some(message) => message.to_owned(),
        None => compose(run, authors, &whole_task(run)),
    }
}

/// What was asked of the run, after what was asked of the earlier runs whose work lands with it.
pub fn whole_task(run: &Run) -> String {
    match run.carried.as_ref().filter(|carried| !carried.task.is_empty()) {
        Some(carried) => format!("{}{THEN}{}", carried.task, text::headline(&run.task, 200)),
        None => quotable(run, &run.task),
    }
}

fn quotable(run: &Run, task: &str) -> String {
    // The rest is the forge's text, which could close issues from a commit message.
    if run.is_task_quoted() { text::headline(task, 72) } else { text::clip(task.trim(), MAX_MESSAGE_BYTES) }
}

pub fn of_agent(run: &Run, index: usize) -> String {
    compose(run, &[index], &quotable(run, &run.members[index].task))
}

fn compose(run: &Run, authors: &[usize], task: &str) -> String {
    let mut names = run.names(authors.iter().copied());
    names.dedup();
    let agents = text::list(names, 10);
    let mut messages = Vec::new();
    for index in main_author(run, authors).iter().chain(authors) {
        run.members[*index].commit_messages.iter().for_each(|message| add(&mut messages, message));
    }
    let mut trailers = Vec::new();
    for message in &mut messages {
        if let Some(found) = brain_support::pattern!(r"\n\n([\w-]+: .*(\n|\z))+\z").find(message) {
            let new = found.as_str().trim().lines().map(|line| format!("{line}\n"));
            trailers.extend(new.filter(|line| !trailers.contains(line)).collect::<Vec<_>>());
            message.truncate(found.start());
        }
    }
    let text = match &messages[..] {
        [] if task.is_empty() => format!("Land the work of {agents}"),
        [] => {
            let subject = text::headline(task, 72);
            let is_subject_whole = task.split(THEN).next() == Some(&subject);
            if is_subject_whole { task.to_owned() } else { format!("{subject}\n\n{task}") }
        }
        [only] => only.clone(),
        [first, others @ ..] => {
            let list: Vec<String> = others.iter().map(|message| format!("- {}", subject(message))).collect();
            format!("{first}\n\n{}", list.join("\n"))
        }
    };
    // Git reads trailers only in the last paragraph.
    format!("{text}\n\n{}Brain-Run: {}\nBrain-Agents: {agents}", trailers.concat(), run.id)
}

#[test]
fn the_largest_change_gives_the_subject_and_the_task_stands_in_for_silence() {
    let pipeline = serde_json::json!({ "agents": [{ "name": "docs" }, { "name": "api" }] });
    let mut run = super::members::scripted(pipeline).unwrap();
    run.id = "r".into();
    run.task = "hey, could you add coupons?".into();
    run.members[0].files.insert("README".into());
    run.members[1].files.extend(["a".into(), "b".into()]);
    let trailers = "\n\nBrain-Run: r\nBrain-Agents: docs, api";
    assert_eq!(of_run(&run, &[0, 1]), format!("hey, could you add coupons?{trailers}"));

    let carried = Some(super::follow_up::CarriedWork { commit: "".into(), task: whole_task(&run) });
    let follow_up = Run { carried, task: "Fix it\n\nLike so".into(), ..run.clone() };
    assert!(
        of_run(&follow_up, &[0, 1]).starts_with("hey, could you add coupons?\n\nThen: Fix it\n\nBrain-Run")
    );

    add(&mut run.members[0].commit_messages, "docs: describe coupons");
    add(&mut run.members[1].commit_messages, "feat: add coupons");
    add(&mut run.members[1].commit_messages, "feat: add coupons\n\nThey expire.\n");
    assert_eq!(
        of_run(&run, &[0, 1]),
        format!("feat: add coupons\n\nThey expire.\n\n- docs: describe coupons{trailers}")
    );
    assert_eq!(of_agent(&run, 0), "docs: describe coupons\n\nBrain-Run: r\nBrain-Agents: docs");

    add(&mut run.members[0].commit_messages, "docs: add an example\n\nRefs: 12");
    assert!(
        of_agent(&run, 0).ends_with("- docs: add an example\n\nRefs: 12\nBrain-Run: r\nBrain-Agents: docs")
    );
}
