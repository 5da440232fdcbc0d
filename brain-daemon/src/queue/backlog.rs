//! Reads a file of tasks: a Markdown checklist, or a list in YAML, JSON or TOML.

use super::add::{MAX_TASKS, NewTask, Source};
use brain_proto::document;
use brain_proto::ops::StartRun;
use brain_proto::{Code, Error, Result, text};
use brain_support::pattern;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use std::path::Path;

/// Other spellings of an entry's keys, as pipelines and other tools have them.
const ALIASES: [(&str, &str); 5] =
    [("name", "id"), ("depends_on", "after"), ("checks", "check"), ("cmd", "agent_cmd"), ("title", "task")];

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Entry {
    /// What other entries call it in `after`.
    id: Option<String>,
    after: Vec<String>,
    /// More about the task.
    description: Option<String>,
    #[serde(flatten)]
    flags: StartRun,
}

/// Each task gets `flags`, apart from those that its entry sets itself.
pub fn read(path: &Path, text: &str, flags: &StartRun) -> Result<Vec<NewTask>> {
    let extension = path.extension().map(|name| name.to_string_lossy().to_lowercase());
    let is_data = match extension.as_deref() {
        Some("yaml" | "yml" | "json" | "jsonc" | "toml") => true,
        Some("md" | "markdown") => false,
        _ => !box_at_start(text),
    };
    let entries = match is_data {
        true => entries(path, text)?,
        false => checklist(&with_proper_boxes(text)).map_err(|error| document::in_file(path, error))?,
    };
    if is_data {
        refuse_cut_text(text, &entries).map_err(|error| document::in_file(path, error))?;
    }
    let tasks = in_order(path, entries, flags);
    tasks.map_err(|error| document::in_file(path, error))
}

fn box_at_start(text: &str) -> bool {
    pattern!(r"(?m)^\s*([-*+]|\d+[.)])?\s*\[\s*[xX]?\s*\]\s*\S").is_match(text)
}

/// Puts right the slips for which Markdown would not see a task, such as `-[ ]`, `- []` or a bare `[ ]`.
fn with_proper_boxes(text: &str) -> String {
    let slip = pattern!(r"^([ \t>]*)(?:([-*+]|\d+[.)])\s*)?\[\s*([xX]?)\s*\](?:\s+|$|\b)");
    let mut is_code = false;
    let mend = |line: &str| {
        is_code ^= pattern!(r"^\s*(```|~~~)").is_match(line);
        match slip.captures(line).filter(|_| !is_code) {
            Some(found) => {
                let (bullet, mark) =
                    (found.get(2).map_or("-", |it| it.as_str()), if found[3].is_empty() { ' ' } else { 'x' });
                format!("{}{bullet} [{mark}] {}\n", &found[1], &line[found[0].len()..])
            }
            None => format!("{line}\n"),
        }
    };
    text.lines().map(mend).collect()
}

/// In YAML, `Fix issue #12` is the text `Fix issue` and a comment.
fn refuse_cut_text(text: &str, entries: &[Entry]) -> Result<()> {
    let texts = || entries.iter().flat_map(|entry| entry.flags.task.iter().chain(&entry.description));
    for (number, line) in (1..).zip(text.lines()) {
        let Some(found) = pattern!(r##"^[\s-]*(?:\w+:\s+)?([^'"#\s].*?)\s+#\w"##).captures(line) else {
            continue;
        };
        if texts().any(|text| text.ends_with(&found[1])) {
            return Err(Error::invalid(format!(
                "line {number}: YAML takes the text from `#` on for a comment"
            ))
            .hint("Put the task in quotes, or a space after the `#` if it is a comment."));
        }
    }
    Ok(())
}

fn refuse_too_many(count: usize) -> Result<()> {
    if count > MAX_TASKS {
        return Err(
            Error::new(Code::TooLarge, format!("it has more than {MAX_TASKS} tasks")).hint("Split the file.")
        );
    }
    Ok(())
}

/// A list item, by its place in the text.
struct Item {
    start: usize,
    text_start: usize,
    end: usize,
    depth: usize,
    is_checked: Option<bool>,
}

/// The unchecked items, each with all that is nested in it. In a file with no boxes, the outermost items.
fn checklist(text: &str) -> Result<Vec<Entry>> {
    let (mut items, mut depth) = (Vec::<Item>::new(), 0);
    let options = Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    for (event, range) in Parser::new_ext(text, options).into_offset_iter() {
        match event {
            Event::Start(Tag::Item) => {
                let marker =
                    pattern!(r"^\s*(?:[-*+]|\d+[.)])\s*(?:\[([ x])\]\s)?").captures(&text[range.clone()]);
                let mark = marker.as_ref().and_then(|found| found.get(1));
                let length =
                    mark.map(|mark| mark.end() + 1).or(marker.map(|found| found[0].len())).unwrap_or(0);
                let is_checked = mark.map(|mark| !mark.as_str().trim().is_empty());
                items.push(Item {
                    start: range.start,
                    text_start: range.start + length,
                    end: range.end,
                    depth,
                    is_checked,
                });
                depth += 1;
            }
            Event::End(TagEnd::Item) => depth -= 1,
            _ => {}
        }
    }
    let has_boxes = items.iter().any(|item| item.is_checked.is_some());
    let (mut entries, mut taken_until) = (Vec::new(), 0);
    for item in &items {
        let is_task = if has_boxes { item.is_checked == Some(false) } else { item.depth == 0 };
        let task = if is_task && item.start >= taken_until {
            unindented(&text[item.text_start..item.end])
        } else {
            continue;
        };
        taken_until = item.end;
        if !task.is_empty() {
            entries.push(Entry {
                flags: StartRun { task: Some(task), ..StartRun::default() },
                ..Entry::default()
            });
            refuse_too_many(entries.len())?;
        }
    }
    match (entries.is_empty(), has_boxes) {
        (true, true) => {
            Err(Error::invalid("it has no unchecked task").hint("Write each new one as `- [ ] what to do`."))
        }
        (true, false) => Err(Error::invalid("it has no list").hint("Write each task as `- [ ] what to do`.")),
        _ => Ok(entries),
    }
}

fn unindented(item: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let (first, rest) = item.trim().split_once('\n').unwrap_or((item.trim(), ""));
    let common = rest.lines().filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    let rest = rest.lines().map(|line| line.get(common..).unwrap_or_default());
    [first.trim_end()].into_iter().chain(rest).collect::<Vec<_>>().join("\n")
}

fn entries(path: &Path, text: &str) -> Result<Vec<Entry>> {
    let in_file = |error| document::in_file(path, error);
    let list = match document::parse_file(path, text)? {
        Value::Object(mut fields) if fields.len() == 1 => {
            fields.remove("tasks").or_else(|| fields.remove("Tasks"))
        }
        other => Some(other),
    };
    let Some(Value::Array(list)) = list.filter(|list| list != &json!([])) else {
        let hint = "Give a list, or `tasks:` alone with a list. Each item is a task's text, or has `task`, `id`, `after` and flags.";
        return Err(in_file(Error::invalid("it is not a list of tasks").hint(hint)));
    };
    refuse_too_many(list.len()).map_err(in_file)?;
    let entry = |(place, item): (usize, Value)| {
        let mut fields = match item {
            Value::Object(fields) => fields,
            other => [("task".to_owned(), other)].into_iter().collect(),
        };
        for (alias, key) in ALIASES {
            if !fields.contains_key(key)
                && let Some(value) = fields.remove(alias)
            {
                fields.insert(key.into(), value);
            }
        }
        // One command or name, which may contain a comma.
        for key in ["check", "after"] {
            if let Some(one) = fields.get_mut(key).filter(|value| value.is_string() || value.is_number()) {
                *one = json!([one]);
            }
        }
        document::settings::<Entry>(path, fields.into()).map_err(|mut error| {
            error.message += &format!(" (task {})", place + 1);
            error.hint = Some(
                format!("{} A task's text needs quotes if it has a colon.", error.hint.unwrap_or_default())
                    .trim()
                    .to_owned(),
            );
            error
        })
    };
    list.into_iter().enumerate().map(entry).collect()
}

/// The file's order, except that a task is moved down to follow those that it comes after.
fn in_order(path: &Path, entries: Vec<Entry>, flags: &StartRun) -> Result<Vec<NewTask>> {
    let mut names = std::collections::HashMap::new();
    for (place, id) in
        entries.iter().enumerate().filter_map(|(place, entry)| Some((place, entry.id.as_deref()?)))
    {
        if names.insert(id, place).is_some() {
            return Err(Error::invalid(format!("two tasks have the id `{}`", text::clip(id, 80)))
                .hint("Give each its own."));
        }
    }
    let (mut tasks, mut new_places) = (Vec::new(), vec![None; entries.len()]);
    while tasks.len() < entries.len() {
        let is_placed =
            |name: &String| names.get(name.as_str()).is_none_or(|place| new_places[*place].is_some());
        let Some(place) = (0..entries.len())
            .find(|place| new_places[*place].is_none() && entries[*place].after.iter().all(is_placed))
        else {
            let left = entries.iter().zip(&new_places).filter(|(_, place)| place.is_none());
            let ids = text::list(left.filter_map(|(entry, _)| entry.id.as_ref()), 8);
            return Err(Error::invalid(format!("these tasks wait for each other: {ids}"))
                .hint("Remove an `after` from one."));
        };
        let (inside, outside): (Vec<_>, Vec<_>) =
            entries[place].after.iter().partition(|name| names.contains_key(name.as_str()));
        // Part of a run's id would do on the command line, but here it is more likely a slip.
        if let Some(name) = outside.iter().find(|name| !pattern!(r"^\d{4}-\d{6}-\w+$").is_match(name)) {
            return Err(Error::invalid(format!(
                "`after` names `{}`, and no task has that id",
                text::clip(name, 80)
            ))
            .hint("Name the `id` of a task in the file, or the whole id of a run."));
        }
        let request = request(path, &entries[place], flags)?;
        let key = format!(
            "file {}",
            text::fingerprint(
                json!([path.file_name().map(|name| name.to_string_lossy()), request.task, request.config])
                    .to_string()
            )
        );
        tasks.push(NewTask {
            request,
            after: outside.into_iter().cloned().collect(),
            after_places: inside.iter().filter_map(|name| new_places[names[name.as_str()]]).collect(),
            max_in_progress: None,
            issue: None,
            source: Some(Source { key, is_retried: true }),
        });
        new_places[place] = Some(tasks.len() - 1);
    }
    Ok(tasks)
}

fn request(path: &Path, entry: &Entry, flags: &StartRun) -> Result<StartRun> {
    let (unset, mut merged) = (serde_json::to_value(StartRun::default())?, serde_json::to_value(flags)?);
    if entry.flags.runner.cli.is_some() || entry.flags.runner.agent_cmd.is_some() {
        merged["cli"] = Value::Null;
        merged["agent_cmd"] = Value::Null;
    }
    for (key, value) in serde_json::to_value(&entry.flags)?.as_object().into_iter().flatten() {
        if *value != unset[key] {
            merged[key] = value.clone();
        }
    }
    let mut request: StartRun = serde_json::from_value(merged)?;
    if request.env.is_some() {
        return Err(
            Error::invalid("a task cannot have `env`").hint("Set the variables in the shell that adds it.")
        );
    }
    let parts: Vec<&str> = request.task.iter().chain(&entry.description).map(|part| part.trim()).collect();
    request.task = (!parts.is_empty()).then(|| parts.join("\n\n"));
    if let Some(config) = &entry.flags.config {
        request.config = Some(path.with_file_name(config));
    }
    Ok(request)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(name: &str, text: &str) -> Result<Vec<String>> {
        let tasks = read(Path::new(name), text, &StartRun::default())?;
        Ok(tasks.into_iter().map(|task| task.request.task.unwrap_or_default()).collect())
    }

    #[test]
    fn a_checklist_gives_its_open_items_with_what_is_nested_in_them() {
        let list = "# Plan\n\n- [x] Done\n  - [ ] Left over\n- [ ] Add `a`\n  in two steps:\n  - [ ] one\n\n* []Slip\n\n- A note\n- [link](x)\n\n```\n- [ ] code\n```\n<!--\n- [ ] later\n-->\n1. [ ] 最后\n2. [ ]\n";
        let expected = ["Left over", "Add `a`\nin two steps:\n- [ ] one", "Slip", "最后"];
        assert_eq!(texts("TODO.md", list).unwrap(), expected);
        assert_eq!(texts("TODO", list).unwrap(), expected);
        assert_eq!(texts("a.md", "Intro\n\n- one\n  - detail\n- two").unwrap(), ["one\n- detail", "two"]);
        assert_eq!(
            texts("a.md", "-[ ] a\n- [  ] b\n[ ] c\n- [\u{a0}] d\n- [ x ] e").unwrap(),
            ["a", "b", "c", "d"]
        );
        assert!(texts("a.md", "- [X] all done").unwrap_err().message.contains("no unchecked task"));
    }

    #[test]
    fn an_entry_has_its_own_flags_and_follows_those_it_comes_after() {
        let file = "tasks:\n- {task: Show it, after: api, cmd: own, checks: 'echo a, b'}\n- {id: api, task: Serve it}\n- Describe it\n";
        let mut flags = StartRun::default();
        (flags.runner.cli, flags.limits.retries) = (Some("claude".into()), Some(1));
        let tasks = read(Path::new("b.yaml"), file, &flags).unwrap();
        assert_eq!(texts("b.yaml", file).unwrap(), ["Serve it", "Show it", "Describe it"]);
        let (shown, runner) = (&tasks[1], &tasks[1].request.runner);
        assert_eq!(
            (&shown.after_places[..], &shown.request.gate.check[..]),
            (&[0][..], &["echo a, b".to_owned()][..])
        );
        assert_eq!(
            (&runner.cli, runner.agent_cmd.as_deref(), shown.request.limits.retries),
            (&None, Some("own"), Some(1))
        );
    }

    #[test]
    fn a_mistake_in_a_list_is_named() {
        for (file, cause) in [
            ("- {id: a, task: x, after: b}\n- {id: b, task: y, after: a}", "wait for each other: a, b"),
            ("- {task: x, after: 1}", "no task has that id"),
            ("- {id: a, task: x}\n- {id: a, task: y}", "two tasks"),
            ("- ok\n- Fix: the parser", "unknown field `Fix` (task 2)"),
            ("- ok # why\n- 'Fix #1'\n- task: Fix issue #12 now", "line 3"),
            ("task: x", "not a list"),
            ("", "not a list"),
        ] {
            assert!(texts("b.yml", file).unwrap_err().message.contains(cause), "{file}");
        }
    }
}
