//! Starts each attempt as a run, and takes in what it left.

use super::{load, update};
use crate::domain::hub::{Attempt, Tournament, Work, prompt, table};
use crate::domain::runs::{Run, table as run_table};
use crate::engine::runs::begin::{self, Extras};
use crate::engine::runs::{self, control, integrate};
use crate::engine::workshop::Workshop;
use crate::host::git::{FileChange, Git, Oid};
use brain_proto::ops::{GateError, RunStatus, RunnerOptions, StartRun};
use brain_proto::{Code, Error, Result, text};
use futures_util::future::{join_all, select_all};

/// Returns once every attempt has ended.
pub async fn supervise(workshop: &Workshop, id: &str) -> Result<()> {
    let app = &workshop.app;
    loop {
        let mut changes = vec![app.store.subscribe(&table::topic(id))];
        let tournament = load(app, id).await?;
        let open = tournament.attempts.iter().enumerate().filter(|(_, attempt)| attempt.work.is_none());
        let open: Vec<(usize, &Attempt)> = open.collect();
        if open.is_empty() {
            let left = update(app, id, |tournament, _| {
                tournament.leave_work();
                Ok(())
            });
            return left.await.map(drop);
        }
        changes.extend(
            open.iter()
                .map(|(_, attempt)| app.store.subscribe(&run_table::topic(&tournament.run_of(attempt)))),
        );
        // Attempts begin in order, so the first that are open are the ones at work.
        let places = tournament.venue.settings.max_parallel.unwrap_or(usize::MAX);
        let due =
            open.iter().enumerate().filter(|(place, (_, attempt))| *place < places || attempt.must_stop);
        let tended = join_all(due.map(|(_, (index, _))| tend(workshop, &tournament, *index))).await;
        for ended in tended.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten() {
            take_in(workshop, &tournament, ended).await?;
        }
        select_all(changes.iter_mut().map(|subscription| Box::pin(subscription.changed()))).await;
    }
}

/// Starts or stops an attempt's run as need be. Returns the attempt if its run has ended.
async fn tend(workshop: &Workshop, tournament: &Tournament, index: usize) -> Result<Option<usize>> {
    let (app, attempt) = (&workshop.app, &tournament.attempts[index]);
    let run = tournament.run_of(attempt);
    if !attempt.has_begun {
        let is_called_off = attempt.must_stop && runs::load(app, &run).await.is_err();
        let extras = Extras {
            branch: Some(tournament.branch_of(attempt)),
            changes_optional: true,
            ..Extras::default()
        };
        let role = Role { run, name: attempt.name(), task: prompt::assignment(tournament, attempt), extras };
        let begun = match is_called_off {
            true => Err(Error::conflict("it was cancelled")),
            false => start(workshop, tournament, role, &tournament.runners[attempt.agent]).await,
        };
        let recorded = update(app, &tournament.id, move |tournament, tx| match begun {
            Ok(()) => tournament.record_start(tx, index),
            Err(error) => {
                tournament.record_work(tx, index, Work::failed(format!("it could not start: {error}")), "")
            }
        });
        return recorded.await.map(|_| None);
    }
    let id = run.clone();
    if app.store.read(move |view| run_table::has_ended(view, &id)).await? {
        return Ok(Some(index));
    }
    if attempt.must_stop && runs::load(app, &run).await?.ending.is_none() {
        control::cancel(app, &run).await?;
    }
    Ok(None)
}

/// One agent's part in a tournament.
pub struct Role {
    pub run: String,
    pub name: String,
    pub task: String,
    pub extras: Extras,
}

/// Starts a run of one agent on the present round's base, unless it exists.
pub async fn start(
    workshop: &Workshop,
    tournament: &Tournament,
    role: Role,
    runner: &RunnerOptions,
) -> Result<()> {
    let options = StartRun {
        task: Some(role.task),
        agents: vec![role.name],
        runner: runner.clone(),
        ..tournament.options.clone()
    };
    let extras = Extras {
        id: Some(role.run),
        origin: Some(tournament.venue.origin.clone()),
        start: Some(tournament.round().base.clone()),
        tournament: Some(tournament.id.clone()),
        depth: tournament.depth,
        ..role.extras
    };
    let caller = crate::domain::identity::person_in(&tournament.room);
    begin::begin(&workshop.app, &caller, options, workshop.env.clone(), extras).await.map(drop)
}

async fn take_in(workshop: &Workshop, tournament: &Tournament, index: usize) -> Result<()> {
    let run = runs::load(&workshop.app, &tournament.run_of(&tournament.attempts[index])).await?;
    let mut work = Work {
        commit: run.result.clone(),
        failure: failure_of(&run),
        was_cancelled: run.status() == RunStatus::Cancelled,
        verified: run.verified && run.status() == RunStatus::Passed,
        notes: run.notes.clone(),
        ..Work::default()
    };
    if let Err(error) = inspect(workshop, tournament, &run, &mut work).await {
        (work.failure, work.verified) =
            (Some(format!("its work could not be examined: {}", error.message)), false);
    }
    let answer = run.members[0].answer.clone();
    let recorded = update(&workshop.app, &tournament.id, move |tournament, tx| {
        tournament.record_work(tx, index, work, &answer)
    });
    recorded.await.map(drop)
}

/// Why a run gave nothing to use, if so.
pub fn failure_of(run: &Run) -> Option<String> {
    let trouble = run.ending.as_ref().and_then(|ending| ending.trouble.as_ref());
    let why = match run.gates.last().and_then(|gate| gate.errors.first()) {
        _ if run.status() == RunStatus::Passed => return None,
        Some(error) if has_failed_the_gate(run) => return Some(gate_failure(error)),
        _ => trouble.map_or("it failed", |error| &error.message),
    };
    let rest = why.strip_prefix(&format!("{} ", run.members[0].name));
    let why = text::clip(&rest.map_or_else(|| why.to_owned(), |rest| format!("it {rest}")), 600);
    // Of a run's hints, only the remedy for refused credentials applies to an entry.
    let hint = trouble.filter(|error| error.code == Code::Forbidden).and_then(|error| error.hint.as_ref());
    Some(match hint.and_then(|hint| hint.split_once(" The work is kept")) {
        Some((remedy, _)) => format!("{why}. {remedy}"),
        None => why,
    })
}

fn has_failed_the_gate(run: &Run) -> bool {
    let member = &run.members[0];
    run.status() == RunStatus::Failed
        && member.is_done()
        && !member.accepted
        && run.gates.last().is_some_and(|gate| !gate.passed)
}

fn gate_failure(error: &GateError) -> String {
    let (place, said) = (text::headline(&error.place(), 100), text::headline(&error.message, 300));
    format!("it fails the gate: {}", if said.contains(&place) { said } else { format!("{place}: {said}") })
}

/// Finds what the work changed, puts frozen files back, and gates the result if that altered it.
async fn inspect(workshop: &Workshop, tournament: &Tournament, run: &Run, work: &mut Work) -> Result<()> {
    let (git, Some(mut commit)) = (&workshop.git, work.commit.clone()) else { return Ok(()) };
    let is_frozen = tournament.freeze.matcher()?;
    let (frozen, free): (Vec<_>, Vec<_>) =
        git.changes(&run.start, &commit).await?.into_iter().partition(|change| is_frozen(&change.path));
    work.tampered = frozen.iter().map(|change| change.path.clone()).collect();
    let checkers = free.iter().map(|change| &change.path).filter(|path| tournament.checkers.contains(path));
    work.notes.extend(
        checkers.map(|path| format!("It changed {path}, which the gate runs. --protect would freeze that.")),
    );

    if !frozen.is_empty() && (work.failure.is_none() || has_failed_the_gate(run)) {
        commit = put_back(git, run, &commit, &frozen).await?;
        work.commit = Some(commit.clone());
        if let Some(path) =
            git.changed_paths(&run.start, &commit).await?.into_iter().find(|path| is_frozen(path))
        {
            return Err(Error::conflict(format!("the frozen file {path} could not be put back")));
        }
        (work.failure, work.verified) = (None, false);
        if !free.is_empty() {
            let mut bench = integrate::bench(workshop, &tournament.venue).await?;
            let judgement = bench.judge(&commit, &runs::rules(run)).await?;
            let errors = judgement.report(&commit, judgement.errors(), run.started_at).errors;
            (work.failure, work.verified) = (errors.first().map(gate_failure), judgement.verified());
        }
    }
    (work.tree, work.diff_lines) =
        tokio::try_join!(git.tree_of(&commit), git.lines_changed(&run.start, &commit))?;
    Ok(())
}

/// Adds a commit to the attempt's branch, so that what the agent did stays on record.
async fn put_back(git: &Git, run: &Run, commit: &str, frozen: &[FileChange]) -> Result<Oid> {
    let mut undoing: Vec<FileChange> = frozen.iter().map(FileChange::reversed).collect();
    // Removals first, since a folder may have taken a file's place.
    undoing.sort_by_key(FileChange::is_added);
    let tree = git.with_changes(commit, &undoing.iter().collect::<Vec<_>>()).await?;
    let branch = format!("refs/heads/{}", run.branch());
    if let Some(tip) = git.resolve(&branch).await?
        && git.tree_of(&tip).await? == tree
    {
        return Ok(tip);
    }
    let restored = git.commit(&tree, &[commit], "Tournament", "Put the frozen files back").await?;
    git.set_refs(&[(&branch, &restored)]).await.map(|()| restored)
}
