//! Decides which tasks start now, and what each of the others waits for.

use crate::forge::Record;
use crate::runs::state::Run;
use crate::runs::state::queued::Held;
use brain_git::short_branch;
use brain_proto::ops::{PullRequestState, QueuedTaskState as State, RunStatus, Stage};
use brain_proto::{RunId, Timestamp, text};
use brain_runners::Usage;
use std::collections::HashMap;

const DEFAULT_PLACES: usize = 4;

#[derive(Default)]
pub struct Queue {
    /// In order.
    pub tasks: Vec<Task>,
    /// The runs that tasks come after and that are not in the list themselves.
    pub outside: Vec<Task>,
    pub is_paused: bool,
    pub resumed_at: Timestamp,
    /// Why the daemon starts nothing now, such as a spent budget.
    pub obstacle: Option<String>,
    /// The daemon's `max_parallel`.
    pub max_agents: Option<usize>,
}

pub struct Task {
    pub run: Run,
    /// The follow-up whose fate is the task's, if that is not the run's own.
    pub follow_up: Option<Run>,
    pub spent: Usage,
    pub pull_request: Option<Record>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Next {
    /// With the number of places that the queue has for it.
    Start(usize),
    /// For something that will happen by itself.
    Wait(String),
    /// The same, for a person to let the whole queue go on.
    Stopped(String),
    Held(Held),
}

impl Task {
    pub fn latest(&self) -> &Run {
        self.follow_up.as_ref().unwrap_or(&self.run)
    }

    pub fn after(&self) -> &[RunId] {
        self.run.queued.as_ref().map_or(&[], |queued| &queued.after)
    }

    pub fn state(&self) -> State {
        let run = self.latest();
        match run.status() {
            _ if !run.has_ended() && run.is_unstarted() => State::Waiting,
            _ if !run.has_ended() && run.shown_stage() == Stage::Landing => State::Landing,
            _ if !run.has_ended() => State::Working,
            _ if run.has_landed_whole() => match &self.pull_request {
                Some(record) if record.state == PullRequestState::Closed => State::Cancelled,
                Some(record) if record.waiting().is_some() => State::NeedsPerson,
                Some(record) if record.is_open() => State::PullRequest,
                _ => State::Landed,
            },
            RunStatus::Failed => State::Failed,
            RunStatus::Cancelled => State::Cancelled,
            _ if !run.has_ended_for_person() => State::Kept,
            _ => State::NeedsPerson,
        }
    }

    pub fn is_in_progress(&self) -> bool {
        matches!(self.state(), State::Working | State::Landing)
    }

    /// Why its dependents cannot start without a person, if so.
    fn holds_up(&self) -> Option<Held> {
        let (run, id) = (self.latest(), &self.run.id);
        let (what, command) = match self.state() {
            State::Failed => ("failed", "resume"),
            State::Cancelled => ("was cancelled", "resume"),
            State::Kept => ("has not landed", "land"),
            State::PullRequest => ("has a pull request that is not merged", "show"),
            State::NeedsPerson => ("needs you", "show"),
            _ => return None,
        };
        Some(Held {
            why: format!("waits for {id}, which {what}"),
            command: format!("brainctl {command} {}", run.id),
        })
    }

    /// If its work has landed where `child` does not start: says where, and how to bring it over.
    fn landed_away_from(&self, child: &Run) -> Option<String> {
        let run = self.latest();
        let landing = run.landing.as_ref().filter(|_| self.state() == State::Landed && run.has_changes())?;
        if child.queued.as_ref().is_some_and(|queued| queued.brought_over.contains(&self.run.id)) {
            return None;
        }
        let name = |branch: &Option<String>| short_branch(branch.as_deref().unwrap_or("HEAD")).to_owned();
        let (own, its) = (name(&child.origin.branch), name(&run.target().origin.branch));
        let (place, remedy) = match (&run.pull_request, child.settings.pr) {
            (Some(target), true) => {
                let base = child.settings.forge.base.as_deref().map_or(own.as_str(), short_branch);
                // A branch may track one of another name, which both tasks then have as their base.
                let is_same = base == target.base
                    || (child.origin.branch == run.origin.branch && child.settings.forge.base.is_none());
                (!is_same)
                    .then(|| (format!("on the forge's {}", target.base), format!("merge it into {base}")))?
            }
            (Some(_), false) => ("on the forge".into(), format!("pull it into {own}")),
            (None, true) => ("in your checkout".into(), "push it".into()),
            _ if !landing.committed => ("uncommitted".into(), format!("commit it to {own}")),
            _ => (its != own).then(|| (format!("on {its}"), format!("merge it into {own}")))?,
        };
        Some(format!("which landed {place}; {remedy} if you have not, and release this task"))
    }
}

impl Queue {
    pub fn find(&self, id: &RunId) -> Option<&Task> {
        self.tasks.iter().chain(&self.outside).find(|task| task.run.id == *id)
    }

    /// Why no task starts until a person acts.
    pub fn stop(&self) -> Option<String> {
        if self.is_paused {
            return Some("the queue is paused".into());
        }
        // Every other task would fail in the same way within seconds.
        let account = self.tasks.iter().map(Task::latest).find_map(|run| {
            let is_new = run.ended_at.is_some_and(|ended_at| ended_at > self.resumed_at);
            let error = run.ending.as_ref()?.error.as_ref().filter(|_| is_new && run.has_account_problem)?;
            Some(format!("in run {}, {}", run.id, text::headline(&error.message, 200)))
        });
        account.or_else(|| self.obstacle.clone())
    }

    fn waiting(&self) -> impl Iterator<Item = &Task> {
        self.tasks.iter().filter(|task| task.state() == State::Waiting)
    }

    pub fn held_by(&self, parent: &Task, task: &Task) -> Option<Held> {
        let id = &parent.run.id;
        let until_released = |why: &str| Held {
            why: format!("waits for {id}, {why}"),
            command: format!("brainctl queue release {}", task.run.id),
        };
        let Some(held) = parent.holds_up() else {
            return parent.landed_away_from(&task.run).as_deref().map(until_released);
        };
        Some(match &parent.pull_request {
            Some(record) if record.state == PullRequestState::Closed => {
                until_released("whose pull request was closed")
            }
            None if parent.run.queued.is_some() && self.outside.iter().any(|other| other.run.id == *id) => {
                until_released("which was removed")
            }
            _ => held,
        })
    }

    /// For each waiting task, what holds up a task that it comes after, directly or not.
    fn holds<'a>(&'a self, by_id: &HashMap<&RunId, &'a Task>) -> HashMap<&'a RunId, Option<Held>> {
        let (mut holds, mut left) = (HashMap::new(), self.waiting().collect::<Vec<_>>());
        loop {
            let count = left.len();
            left.retain(|task| {
                let parents = || task.after().iter().filter_map(|id| by_id.get(id));
                if parents()
                    .any(|parent| parent.state() == State::Waiting && !holds.contains_key(&parent.run.id))
                {
                    return true;
                }
                let held = parents().find_map(|parent| {
                    holds.get(&parent.run.id).cloned().unwrap_or_else(|| self.held_by(parent, task))
                });
                holds.insert(&task.run.id, held);
                false
            });
            if left.len() == count {
                break;
            }
        }
        // Only a file that is edited and added again can make a circle.
        for task in left {
            let command = format!("brainctl queue release {}", task.run.id);
            holds.insert(
                &task.run.id,
                Some(Held { why: "waits for tasks that wait for each other".into(), command }),
            );
        }
        holds
    }

    /// What comes next for each task that has not started.
    pub fn schedule(&self) -> HashMap<RunId, Next> {
        let by_id: HashMap<&RunId, &Task> =
            self.tasks.iter().chain(&self.outside).map(|task| (&task.run.id, task)).collect();
        let (mut next, stop) = (HashMap::new(), self.stop());
        let mut in_progress = self.tasks.iter().filter(|task| task.is_in_progress()).count();
        let mut holds = self.holds(&by_id);
        for task in self.waiting() {
            let parents = task.after().iter().filter_map(|id| by_id.get(id));
            let unlanded: Vec<&&Task> = parents.filter(|parent| parent.state() != State::Landed).collect();
            let held = holds.remove(&task.run.id).flatten();
            let own = task.run.settings.max_in_progress;
            let places = own.into_iter().chain(self.max_agents).min().unwrap_or(DEFAULT_PLACES);
            let decided = match (held, &stop) {
                (Some(held), _) => Next::Held(held),
                (None, Some(why)) => Next::Stopped(why.clone()),
                _ if !unlanded.is_empty() => Next::Wait(format!(
                    "waits for {}",
                    text::list(unlanded.iter().map(|parent| &parent.run.id), 3)
                )),
                _ if in_progress >= places => Next::Wait("waits for a free place".into()),
                _ => {
                    in_progress += 1;
                    Next::Start(places)
                }
            };
            next.insert(task.run.id.clone(), decided);
        }
        next
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runs::state::queued::Queued;
    use crate::runs::state::{Landing, RunStage};

    /// Each task is its id, a word for its state, and the ids that it comes after.
    fn queue(tasks: &[&str]) -> Queue {
        let task = |line: &&str| {
            let words: Vec<&str> = line.split(' ').collect();
            let queued =
                Queued { after: words[2..].iter().map(|id| (*id).into()).collect(), ..Queued::default() };
            let mut run = Run { id: words[0].into(), queued: Some(queued), ..Run::default() };
            match words[1] {
                "waiting" => run.stage = RunStage::Queued,
                "working" => {}
                ending => {
                    run.end(
                        if ending == "landed" { RunStatus::Passed } else { RunStatus::Failed },
                        Some(brain_proto::Error::conflict("no")),
                    );
                    run.has_account_problem = ending == "refused";
                    run.ended_at = Some(Timestamp(5));
                    run.landing = (ending == "landed").then(|| Landing {
                        before: "".into(),
                        after: "".into(),
                        committed: true,
                    });
                }
            }
            Task { run, follow_up: None, spent: Usage::default(), pull_request: None }
        };
        Queue { tasks: tasks.iter().map(task).collect(), max_agents: Some(2), ..Queue::default() }
    }

    fn next(queue: &Queue) -> Vec<String> {
        let schedule = queue.schedule();
        let word = |next: &Next| match next {
            Next::Start(_) => "start".to_owned(),
            Next::Wait(why) | Next::Stopped(why) | Next::Held(Held { why, .. }) => why.clone(),
        };
        queue.tasks.iter().filter_map(|task| schedule.get(&task.run.id)).map(word).collect()
    }

    #[test]
    fn free_places_go_in_order_to_tasks_whose_parents_have_landed() {
        let queue = queue(&["a landed", "b working", "c waiting b", "d waiting a", "e waiting"]);
        assert_eq!(next(&queue), ["waits for b", "start", "waits for a free place"]);
    }

    #[test]
    fn a_failure_holds_up_its_descendants_alone_until_a_follow_up_lands() {
        let mut failed = queue(&["a failed", "b waiting a", "c waiting b", "d waiting"]);
        assert_eq!(next(&failed), ["waits for a, which failed", "waits for a, which failed", "start"]);
        failed.tasks[0].follow_up = Some(queue(&["f landed"]).tasks.remove(0).run);
        assert_eq!(next(&failed), ["start", "waits for b", "start"]);
    }

    #[test]
    fn a_hold_is_found_in_any_order_and_in_a_circle() {
        assert_eq!(
            next(&queue(&["c waiting b", "b waiting a", "a failed"])),
            ["waits for a, which failed"; 2]
        );
        assert_eq!(
            next(&queue(&["a waiting b", "b waiting a"])),
            ["waits for tasks that wait for each other"; 2]
        );
    }

    #[test]
    fn a_task_is_held_if_its_parent_landed_where_it_does_not_start() {
        let next_after = |change: fn(&mut Run, &mut Run)| {
            let mut queue = queue(&["a landed", "b waiting a"]);
            let [parent, child] = &mut queue.tasks[..] else { unreachable!() };
            parent.run.files.push("f".into());
            parent.run.origin.branch = Some("refs/heads/main".into());
            child.run.origin.branch = parent.run.origin.branch.clone();
            change(&mut parent.run, &mut child.run);
            next(&queue).remove(0)
        };
        assert_eq!(next_after(|_, _| {}), "start");
        assert_eq!(
            next_after(|a, b| (a.pull_request, b.settings.pr) = (Some(Default::default()), true)),
            "start"
        );
        assert_eq!(next_after(|a, b| (a.files, b.settings.pr) = (Vec::new(), true)), "start");
        assert_eq!(
            [
                next_after(|a, _| a.pull_request = Some(Default::default())),
                next_after(|_, b| b.settings.pr = true),
                next_after(|a, _| a.landing.as_mut().unwrap().committed = false),
                next_after(|a, _| a.onto = Some("refs/heads/next".into())),
                next_after(|a, b| {
                    a.pull_request.get_or_insert_default().base = "main".into();
                    (b.settings.pr, b.origin.branch) = (true, Some("refs/heads/next".into()));
                }),
            ],
            [
                ("on the forge", "pull it into main"),
                ("in your checkout", "push it"),
                ("uncommitted", "commit it to main"),
                ("on next", "merge it into main"),
                ("on the forge's main", "merge it into next"),
            ]
            .map(|(place, remedy)| format!(
                "waits for a, which landed {place}; {remedy} if you have not, and release this task"
            ))
        );
    }

    #[test]
    fn a_refused_key_stops_the_queue_until_it_is_resumed() {
        let mut queue = queue(&["a refused", "b waiting"]);
        assert_eq!(next(&queue), ["in run a, no"]);
        queue.resumed_at = Timestamp(6);
        assert_eq!(next(&queue), ["start"]);
    }
}
