//! What an agent is told at the start of a conversation: who it is, its task, and its surroundings.

use super::Background;
use super::markdown::{bullets, code, lines, paragraphs, quote_under, section};
use crate::runs::state::queued::Parent;
use crate::runs::state::{EarlierWork, Run, RunAgent};
use brain_checks::Check;
use brain_proto::text::{headline, list};
use brain_support::tree_path::is_within;

const MAX_PEERS_SHOWN: usize = 24;
const MAX_CHECKS_SHOWN: usize = 16;
const MAX_COMMANDS_SHOWN: usize = 100;

const PROTOCOL: &str = "\
- Before you code against a peer's module, read its contracts with `contract_get`.
- Publish what you export and expect with `contract_set`, and run `contract_check` before you finish.
- `claim` a file before you edit it outside your scope.
- `pulse` after each step with a short note. It returns your messages: act on them. `dm` sends a message to a peer, or to `user`.
These are tools of the `brain` MCP server. If you do not have them, just do the task.";

pub fn brief(run: &Run, index: usize, background: &Background) -> String {
    let member = &run.members[index];
    let peers: Vec<&RunAgent> = run
        .members
        .iter()
        .filter(|peer| peer.id != member.id && !peer.read_only && !peer.is_resting())
        .collect();
    // An outside agent that starts a shared run goes on working in the same folder.
    let is_alone = peers.is_empty() && !(run.settings.shared && run.started_by.is_some());
    let role = member.role.iter().chain(&run.phases[member.phase].1).cloned();
    let parents: Vec<usize> = member.depends_on.iter().copied().chain(member.previous_in_phase).collect();
    let summaries = parents.iter().take(MAX_PEERS_SHOWN).map(|parent| summary(&run.members[*parent]));
    paragraphs([
        introduction(run, member, is_alone),
        section("Task", &member.task),
        section("The overall goal", if run.task == member.task { "" } else { &run.task }),
        member.earlier.as_ref().map(|earlier| earlier_task(member, earlier)).unwrap_or_default(),
        section("Role", &lines(role)),
        section("Your files", &scope(run, member)),
        section("Acceptance criteria", &bullets(&member.acceptance)),
        section("Finished work that is already in your folder", &lines(summaries)),
        section("Peers", &describe_peers(run, member, &peers)),
        section("Working together", if is_alone { "" } else { PROTOCOL }),
        checks_and_commands(run, member, background),
        background.memories.clone().unwrap_or_default(),
    ])
}

/// The queued tasks that this run came after.
pub fn earlier_tasks(run: &Run) -> String {
    let describe = |parent: &Parent| {
        lines([
            quote_under("The task was:", &parent.task, 1000),
            if parent.files.is_empty() {
                String::new()
            } else {
                format!("It changed {}.", list(&parent.files, 20))
            },
            quote_under("Its agents' summary:", &parent.summary, 4000),
        ])
    };
    let parents = run.queued.iter().flat_map(|queued| &queued.parents).take(MAX_PEERS_SHOWN);
    section("Earlier tasks that have landed, and are in your folder", &paragraphs(parents.map(describe)))
}

fn introduction(run: &Run, member: &RunAgent, is_alone: bool) -> String {
    let folder = match (run.settings.shared, is_alone) {
        (true, true) => "You work directly in the user's folder, so do not commit, stash or reset.",
        (true, false) => {
            "Other agents edit the same folder at the same time, so leave their files alone and do not commit, stash or reset."
        }
        (false, true) => {
            "Your working folder is your own git worktree. Edit only there; Brain commits and checks your work when you finish."
        }
        (false, false) => {
            "Your working folder is your own git worktree, without the work that your peers are doing now. Edit only there; Brain commits, merges and checks your work when you finish."
        }
    };
    format!("You are `{}`, a coding agent run by Brain. {folder}", member.name)
}

fn earlier_task(member: &RunAgent, earlier: &EarlierWork) -> String {
    let quoted = |introduction: &str, task: &str| {
        if task == member.task { String::new() } else { quote_under(introduction, task, usize::MAX) }
    };
    let criteria = bullets(&earlier.acceptance);
    let body = lines([
        quoted("Your task was:", &earlier.task),
        quote_under("Its acceptance criteria were:", &criteria, usize::MAX),
        quoted("The last follow-up asked:", earlier.last_request.as_deref().unwrap_or_default()),
        if earlier.files.is_empty() {
            String::new()
        } else {
            format!("You changed {}.", list(&earlier.files, 30))
        },
    ]);
    section("Your earlier work", &body)
}

fn scope(run: &Run, member: &RunAgent) -> String {
    let rule = match run.settings.strict {
        _ if member.scope.is_empty() => "",
        true => "Changes to other files will be rejected.",
        false => "Change another file only if the task needs it.",
    };
    lines([member.scope.join(", "), rule.into()])
}

fn summary(parent: &RunAgent) -> String {
    let files = if parent.files.is_empty() { "nothing".into() } else { list(&parent.files, 12) };
    let answer = quote_under("Its summary:", &parent.answer, usize::MAX);
    bullets([format!("`{}` changed {files}. {answer}", parent.name)])
}

fn describe_peers(run: &Run, reader: &RunAgent, peers: &[&RunAgent]) -> String {
    let describe = |peer: &&RunAgent| {
        let task = match &peer.earlier {
            Some(earlier) => format!("its earlier task was: {}", headline(&earlier.task, 160)),
            None if peer.task == reader.task => "has the same task; agree by `dm` on who does what".into(),
            None => headline(&peer.task, 160),
        };
        let waits = peer.phase > reader.phase
            || peer
                .depends_on
                .iter()
                .chain(&peer.previous_in_phase)
                .any(|it| run.members[*it].id == reader.id);
        let when = if waits { ", which starts after you" } else { "" };
        let scope =
            if peer.scope.is_empty() { String::new() } else { format!(" (files: {})", list(&peer.scope, 8)) };
        format!("`{}`{when}: {task}{scope}", peer.name)
    };
    let rest = (peers.len() > MAX_PEERS_SHOWN)
        .then(|| format!("and {} more; `agents` lists them", peers.len() - MAX_PEERS_SHOWN));
    bullets(peers.iter().take(MAX_PEERS_SHOWN).map(describe).chain(rest))
}

pub fn checks_and_commands(run: &Run, member: &RunAgent, background: &Background) -> String {
    let checks = match check_list(run, &member.scope) {
        none if none.is_empty() => none,
        list => format!(
            "Brain runs these when you finish. Run them first, each from the top of your folder.\n{list}"
        ),
    };
    paragraphs([
        section("Checks that your work must pass", &checks),
        section("What you may run", &permissions(run, member, background.allowed.as_deref())),
    ])
}

/// The gate's commands. In a project with many, those of the folders in `scope` come first.
pub fn check_list(run: &Run, scope: &[String]) -> String {
    let mut checks: Vec<&Check> = if run.settings.gate { run.checks.iter().collect() } else { Vec::new() };
    if checks.len() > MAX_CHECKS_SHOWN {
        let is_near =
            |check: &Check| check.folder.is_empty() || scope.iter().any(|it| is_within(it, &check.folder));
        checks.sort_by_key(|check| !is_near(check));
    }
    let rest = checks.split_off(checks.len().min(MAX_CHECKS_SHOWN));
    let names = rest.iter().map(|check| code(&headline(&check.name, 100)));
    let rest = (!rest.is_empty()).then(|| format!("and, in the same way: {}", list(names, 30)));
    bullets(checks.into_iter().map(command).chain(rest))
}

/// A check's exact command, as it is typed at the top of the agent's folder.
pub fn command(check: &Check) -> String {
    let advice =
        check.json_flag().map(|flag| format!(" (leave out `{flag}` for output that is easier to read)"));
    code(&check.command_from_root()) + &advice.unwrap_or_default()
}

fn permissions(run: &Run, member: &RunAgent, allowed: Option<&[String]>) -> String {
    let commands = match allowed {
        None if run.settings.sandboxes(&member.runner) => {
            "Any command. You are in a sandbox, where you can write in your folder and in $TMPDIR.".into()
        }
        None => "Any command.".into(),
        Some(allowed) => {
            let is_check =
                |command: &&String| run.checks.iter().any(|it| it.command_from_root() == **command);
            // `python -m pytest` adds nothing to `pytest`, which is on the agent's PATH.
            let is_respelt = |command: &String| {
                let program = command.rsplit_once([' ', '/']).map(|(_, program)| program);
                allowed.iter().any(|other| Some(other.as_str()) == program)
                    && !run.settings.allow.contains(command)
            };
            let is_implied = |(index, command): &(usize, &String)| {
                allowed[..*index].contains(command)
                    || is_respelt(command)
                    || allowed.iter().any(|shorter| command.starts_with(&format!("{shorter} ")))
            };
            let others =
                allowed.iter().enumerate().filter(|entry| !is_implied(entry)).map(|(_, command)| command);
            format!(
                "{} commands, with any further arguments: {}. Another command, a substitution or a redirection to a file may be refused; if you needed one, say so in your summary.",
                if run.checks.is_empty() { "These" } else { "The checks, and these" },
                list(
                    others.filter(|command| !is_check(command)).map(|command| code(command)),
                    MAX_COMMANDS_SHOWN
                )
            )
        }
    };
    format!("{commands} A server of yours may use the ten ports from $BRAIN_PORT up.")
}
