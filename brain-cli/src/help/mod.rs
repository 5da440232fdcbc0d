//! Adds examples and command groups to `--help` and the man pages.

use clap::Command;
use std::collections::BTreeMap;

/// One example per line. Each is shown in the help of the command that it runs.
const EXAMPLES: &str = include_str!("examples.txt");

const FIRST_STEPS: &str = "Examples:
  brainctl demo
  brainctl run \"Add rate limiting to the API\"
  brainctl dm api \"Use a token bucket\"
  brainctl help run";

/// The commands meant for people, by group. The rest are the agents' tools, which are listed by name only.
const GROUPS: [(&str, &[&str]); 5] = [
    ("Start", &["demo", "doctor", "init", "setup", "import"]),
    ("Run", &["run", "queue", "hub", "attach", "wait", "answer", "dm", "cancel", "resume", "land", "undo"]),
    ("Inspect", &["todo", "ui", "watch", "runs", "show", "logs", "diff", "view", "agents", "rooms"]),
    ("Memory", &["remember", "recall", "forget", "memory"]),
    ("Maintenance", &["daemon", "gc", "prune", "backup", "schema", "completions", "man"]),
];

pub fn with_examples() -> Command {
    let root = crate::command_line();
    let mut examples: BTreeMap<Vec<&str>, String> = BTreeMap::new();
    for line in EXAMPLES.lines().filter(|line| !line.is_empty()) {
        let (mut command, mut path) = (&root, Vec::new());
        for word in line.split(' ').skip(1) {
            let Some(inner) = command.find_subcommand(word) else { break };
            command = inner;
            path.push(word);
            *examples.entry(path.clone()).or_default() += &format!("\n  {line}");
        }
    }
    add_examples(root, &[], &examples).after_help(FIRST_STEPS)
}

fn add_examples(command: Command, path: &[&str], examples: &BTreeMap<Vec<&str>, String>) -> Command {
    let own = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let command = match examples.get(path) {
        Some(lines) if !own.contains("Example") => {
            command.after_help(format!("Examples:{lines}\n\n{own}").trim_end().to_owned())
        }
        _ => command,
    };
    command.mut_subcommands(|inner| {
        let name = inner.get_name().to_owned();
        add_examples(inner, &[path, &[&name]].concat(), examples)
    })
}

pub fn for_terminal() -> Command {
    let root = with_examples();
    let header = *root.get_styles().get_header();
    // clap has no headings for subcommands, so each group is rendered as a separate command.
    let section = |title: &str, command: Command| {
        let body = command.max_term_width(110).disable_help_subcommand(true).render_help();
        format!("{header}{title}:{header:#}\n{}\n", body.ansi())
    };
    let mut sections = String::new();
    for (title, names) in GROUPS {
        let members = names.iter().filter_map(|name| root.find_subcommand(name));
        let members = members.map(|command| command.clone().display_order(None));
        let group = Command::new(title)
            .subcommands(members.enumerate().map(|(at, command)| command.display_order(at)));
        sections += &section(title, group.help_template("{subcommands}"));
    }
    let is_grouped = |name: &&str| GROUPS.iter().any(|(_, names)| names.contains(name));
    let shown = root.get_subcommands().filter(|command| !command.is_hide_set()).map(Command::get_name);
    let tools = shown.filter(|name| !is_grouped(name)).collect::<Vec<_>>().join(", ");
    sections +=
        &section("Agents' tools", Command::new("tools").about(format!("  {tools}")).help_template("{about}"));
    root.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{sections}{header}Options:{header:#}\n{{options}}{{after-help}}"
    ))
}

#[test]
fn every_command_has_examples_that_parse() {
    let root = with_examples();
    let mut commands = vec![&root];
    while let Some(command) = commands.pop() {
        commands.extend(command.get_subcommands().filter(|inner| !inner.is_hide_set()));
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default().replace("\\\n", "");
        let examples: Vec<&str> = help.lines().filter(|line| line.starts_with("  brainctl ")).collect();
        assert!(!examples.is_empty(), "add a line for `{command}` to help/examples.txt");
        for example in examples.into_iter().filter(|example| !example.contains("brainctl help")) {
            let words =
                shlex::split(example).unwrap().into_iter().take_while(|word| word != ">" && word != "|");
            root.clone().try_get_matches_from(words).unwrap_or_else(|error| panic!("{example}: {error}"));
        }
    }
}
