//! `run --continue`: a new run with the options, agents and conversations of one that has ended.

use super::earlier_work;
use crate::app::App;
use crate::config::run_options::RunOptions;
use crate::handler::Caller;
use crate::runs::runner_choice::RunnerResolver;
use crate::runs::state::questions::{self, StoredQuestion, Subject};
use crate::runs::state::{
    AgentState, Assignment, Goal, Run, RunAgent, RunnerRequest, commit_message, follow_up, members, prompt,
};
use crate::runs::{self, reconfigure, unsaved_work};
use brain_git::{CommitId, Git};
use brain_proto::ops::{AgentOutcome, Pipeline, Reason};
use brain_proto::{Environment, Error, Result, text};
use brain_runners::Runner;
use std::sync::Arc;

/// The run to continue. Unless this is a dry run, all of its work is on its branch afterwards.
pub async fn earlier_run(
    app: &Arc<App>,
    caller: &Caller,
    given: &str,
    is_dry_run: bool,
    env: &Environment,
) -> Result<Run> {
    let mut earlier = runs::find_work(app, &caller.room, given).await?;
    // A dry run of a follow-up did no work, so it stands for the run before it.
    if let (Goal::Plan, Some(id)) = (earlier.goal, &earlier.continues) {
        earlier = runs::load(app, id).await?;
    }
    if !earlier.has_ended() {
        return Err(Error::conflict(format!("run {} is still running", earlier.id))
            .hint("Steer its agents with `brainctl dm`, or wait for it to end."));
    }
    if !is_dry_run {
        earlier = unsaved_work::lock_and_save(app, &earlier.id, env).await?;
    }
    if earlier.landing.is_none() {
        runs::state::send_back::stop_sharing_gate(&mut earlier);
    }
    Ok(earlier)
}

/// Whether the run's work is only on its branch.
pub fn is_unlanded(run: &Run) -> bool {
    run.landing.is_none() && !run.settings.shared
}

/// A shared run's edits are in the folder, and so in the follow-up's base, even if they never passed.
/// They may have weakened the checks, so the follow-up is held to the checks from before them.
pub fn gate_base(earlier: &Run) -> Option<CommitId> {
    earlier.landing.is_none().then(|| earlier.target().gate_base().clone())
}

/// Refuses the flags that cannot take effect in a follow-up.
pub fn check_request(earlier: &Run, flags: &RunOptions, pipeline: &Pipeline) -> Result<()> {
    let id = &earlier.id;
    if !members::phases(pipeline).is_empty() {
        return Err(Error::invalid(format!(
            "--continue uses the agents of run {id}, so it cannot take a pipeline's agents"
        ))
        .hint("Pick some of its agents with --agents, or start a new run."));
    }
    if flags.shared == Some(true) && is_unlanded(earlier) {
        return Err(Error::invalid(format!(
            "--shared cannot continue run {id}, because its work is not in your folder"
        ))
        .hint(format!("Run `brainctl land {id}` first, or leave out --shared.")));
    }
    Ok(())
}

/// Names the inherited flags that have no opposite, since a follow-up cannot switch those back.
pub fn inherited_flags_note(earlier: &Run, flags: &RunOptions) -> Option<String> {
    let given = earlier.given.as_ref()?;
    let switches = [
        ("--no-gate", given.gate == Some(false), flags.gate),
        ("--no-tests", given.tests == Some(false), flags.tests),
        ("--no-lint", given.lint == Some(false), flags.lint),
        ("--no-install", given.install == Some(false), flags.install),
        ("--no-auto-merge", given.auto_merge == Some(false), flags.auto_merge),
        ("--strict", given.strict == Some(true), flags.strict),
        ("--yolo", given.yolo == Some(true), flags.yolo),
    ];
    let inherited = switches.iter().filter(|(_, was_given, own)| *was_given && own.is_none());
    let names = text::list(inherited.map(|(name, ..)| name), switches.len());
    (!names.is_empty())
        .then(|| format!("Inherited from run {}: {names}. A new run starts afresh.", earlier.id))
}

/// The follow-up's own flags, over what the earlier run was given.
pub fn given_options(earlier: &Run, flags: RunOptions) -> RunOptions {
    let mut inherited = reconfigure::given_options(earlier);
    // A commit message describes one task.
    inherited.message = None;
    // `undo` can have changed this since it was given.
    inherited.shared = Some(earlier.settings.shared);
    if earlier.settings.runner.as_ref().is_some_and(|runner| switches_cli(&flags, runner)) {
        inherited.model = None;
    }
    flags.over(inherited)
}

/// Whether `flags` move an agent to another CLI, which may not know its model.
fn switches_cli(flags: &RunOptions, runner: &Runner) -> bool {
    flags.cli.as_ref().is_some_and(|cli| !cli.eq_ignore_ascii_case(runner.name()))
}

/// Starts the agents in `names`, or else those that the request concerns. The earlier run's other
/// agents join too but rest, so that their errors, a message or the next follow-up can still reach them.
pub async fn add_agents(
    run: &mut Run,
    git: &Git,
    earlier: &Run,
    names: &[String],
    flags: &RunOptions,
    resolver: &mut RunnerResolver<'_>,
) -> Result<()> {
    let has_worked =
        |member: &&RunAgent| !member.read_only && (!member.attempts.is_empty() || member.earlier.is_some());
    let indexes = |names: &mut dyn Iterator<Item = &String>| -> Result<Vec<usize>> {
        names.map(|name| earlier.member_named(name)).collect()
    };
    let named = indexes(&mut names.iter())?;
    let others = indexes(&mut earlier.members.iter().filter(has_worked).map(|member| &member.name))?;
    let (mut agents, mut olds) = (Vec::<RunAgent>::new(), Vec::new());
    for old in named.iter().chain(&others).map(|index| &earlier.members[*index]) {
        if agents.iter().all(|agent| agent.name != old.name) {
            agents.push(successor(run, earlier, old, earlier_work::of(git, earlier, old).await?));
            olds.push(old);
        }
    }
    if agents.is_empty() {
        return Err(Error::invalid(format!("no agent of run {} ever started", earlier.id))
            .hint("Start a new run instead."));
    }
    let is_named = |index: &usize| named.iter().any(|old| earlier.members[*old].name == agents[*index].name);
    let started: Vec<usize> = match names {
        // The landing starts an agent if it needs one.
        [] if run.round() == Some(Reason::Conflict) => Vec::new(),
        [] => choose(run, &agents),
        _ => (0..agents.len()).filter(is_named).collect(),
    };
    let started_names: Vec<&str> = started.iter().map(|index| olds[*index].name.as_str()).collect();

    run.phases.push(("follow-up".into(), None));
    let is_left =
        |old: &&RunAgent| old.state == AgentState::Waiting && agents.iter().all(|it| it.name != old.name);
    let left = text::list(earlier.members.iter().filter(is_left).map(|old| &old.name), 10);
    if !left.is_empty() {
        run.note(format!(
            "These never started in run {}, and are not part of this one unless --agents names them: {left}.",
            earlier.id
        ));
    }
    if is_unlanded(earlier) && earlier.has_changes() {
        let (commit, task) = (runs::reviewed::own_work(earlier).clone(), commit_message::whole_task(earlier));
        run.carried = Some(follow_up::CarriedWork { commit, task });
    }
    run.last_passed = earlier_work::last_passed(earlier);
    let mut resting = Vec::new();
    for (index, (mut member, old)) in agents.into_iter().zip(&olds).enumerate() {
        let keeps_runner = flags.names_runner() && has_own_runner(old, earlier);
        let request = if keeps_runner {
            RunnerRequest { model: old.model.clone(), ..old.runner_request() }
        } else {
            runner_request(old, flags)
        };
        match resolver.resolve(&request) {
            Ok((runner, model)) => member.set_runner(runner, model),
            Err(error) if started.contains(&index) => return Err(error),
            // A runner that is gone matters only if this agent is needed after all.
            Err(_) => {}
        }
        member.requested = Some(request);
        if !started.contains(&index) {
            member.state = AgentState::Done;
            member.accepted = true;
            if earlier_work::waits(earlier, old) {
                // Its work would land with the follow-up, so it still needs a person's word.
                member.task_outcome = old.outcome().max(Some(AgentOutcome::Partial));
                member.answer = old.repair_obstacle().unwrap_or(&old.answer).to_owned();
            }
            resting.push((member, old));
            continue;
        }
        if keeps_runner {
            run.note(format!("{} keeps the runner that its pipeline gave it.", old.name));
        }
        member.task = run.task.clone();
        if let Some(work) = member.earlier.as_ref().filter(|_| run.goal != Goal::Plan) {
            let text = prompt::follow_up(run, earlier, &member.name, work, &started_names);
            member.give(Assignment::new(Reason::Task, &run.head, text));
        }
        members::push(run, member)?;
    }
    // A dry run shows only who would be started.
    if run.goal == Goal::Plan {
        Ok(())
    } else {
        resting.into_iter().try_for_each(|(member, old)| {
            members::push(run, member).map(|()| carry_questions(run, earlier, old))
        })
    }
}

/// Gives the agent that was added last the questions that `old` left open.
fn carry_questions(run: &mut Run, earlier: &Run, old: &RunAgent) {
    let is_its_own =
        |stored: &&StoredQuestion| stored.member.is_some_and(|index| earlier.members[index].key == old.key);
    let open = earlier.questions.iter().filter(|stored| stored.is_open() && earlier.landing.is_none());
    for StoredQuestion { question, .. } in open.filter(is_its_own) {
        let index = run.members.len() - 1;
        questions::add(run, Subject::Asked, Some(index), question.text.clone(), question.asked_at);
    }
}

/// The agent that continues `old`, with its conversation and its first task.
fn successor(run: &Run, earlier: &Run, old: &RunAgent, mut work: follow_up::EarlierWork) -> RunAgent {
    let mut member = RunAgent {
        key: old.key.clone(),
        role: old.role.clone(),
        scope: old.scope.clone(),
        model: old.model.clone(),
        conversation: old.conversation.clone(),
        conversation_spent: old.conversation_spent,
        ..RunAgent::new(&old.name, &work.task, old.runner.clone())
    };
    work.is_carried = is_unlanded(earlier);
    if work.is_carried {
        member.passed = old.passed.clone();
        member.commit_messages = old.commit_messages.clone();
    }
    member.earlier = Some(work);
    if run.settings.shared != earlier.settings.shared {
        // Some CLIs find a conversation by its working folder.
        member.forget_conversation();
    }
    member
}

/// The agents that the request concerns, or else all of them. A note tells the user which, and why.
fn choose(run: &mut Run, agents: &[RunAgent]) -> Vec<usize> {
    let concerned = follow_up::concerned(&run.task, agents);
    if concerned.is_empty() {
        if agents.len() > 1 {
            run.note(
                "The request singles out no agent or file, so every agent gets it. --agents picks some.",
            );
        }
        return (0..agents.len()).collect();
    }
    if concerned.len() < agents.len() {
        let reasons = concerned.iter().map(|(index, why)| format!("{} ({why})", agents[*index].name));
        run.note(format!("The request goes only to {}. --agents picks others.", text::list(reasons, 8)));
    }
    concerned.into_iter().map(|(index, _)| index).collect()
}

/// `--cli` and `--agent-cmd` replace the run's default runner, as in a new run, and no other.
fn has_own_runner(old: &RunAgent, earlier: &Run) -> bool {
    let request = old.runner_request();
    (request.cli.is_some() || request.command.is_some())
        && earlier.settings.runner.as_ref() != Some(&old.runner)
}

/// The agent's earlier request, without what the follow-up's flags replace.
fn runner_request(old: &RunAgent, flags: &RunOptions) -> RunnerRequest {
    let mut request = old.runner_request();
    if flags.names_runner() {
        request.cli = None;
        request.command = None;
    }
    if flags.model.is_some() || switches_cli(flags, &old.runner) {
        request.model = None;
    }
    request
}
