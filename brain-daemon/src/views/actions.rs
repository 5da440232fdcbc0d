//! Which requests a run or a tournament would accept now. Each is tried on a copy of its state, by the
//! rule that the request itself uses.

use super::repository;
use crate::app::App;
use crate::handler::{Caller, Task};
use crate::runs::effects::landing;
use crate::runs::state::{Goal, Run, budget, waiting};
use crate::runs::{self, control, followed_up, plan_file, pull_request, reviewed};
use crate::{tournaments, workspace};
use brain_git::short_branch;
use brain_proto::Result;
use brain_proto::ops::{
    Action, ActionKind, Actions, HubActions, HubStage, RunDetails, RunStatus, ShowRunDetails, Waiting,
    WaitingKind,
};
use std::sync::Arc;

fn plain(kind: ActionKind) -> Action {
    Action { kind, agent: None, commit: None, remarks: Vec::new() }
}

impl Task for ShowRunDetails {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<RunDetails> {
        let run = runs::find(app, &caller.room, &self.run).await?;
        let id = run.id.clone();
        let sql = "SELECT id, ended_at IS NULL, state ->> '$.continues' IS ?1 FROM runs
                   WHERE room = ?2 AND lineage = ?3 AND id <> ?1 AND json_valid(state) ORDER BY created_at";
        let (room, root) = (run.room.clone(), run.root_run_id.clone());
        let relatives: Vec<(String, bool, bool)> =
            app.store.read(move |view| view.all(sql, (id, room, root), |row| row.try_into())).await?;
        let may_reopen = run.origin.folder.is_dir() && relatives.iter().all(|(_, is_live, _)| !is_live);

        let mut actions = Actions::default();
        if run.tournament.is_none() {
            let with_remarks = |kind| Action { remarks: remarks(&run, kind, false), ..plain(kind) };
            actions.actions = other_actions(&run, may_reopen).into_iter().map(with_remarks).collect();
        }
        // Once it is pushed, `resume` follows its pull request again.
        if let Some(record) = pull_request::record_once_pushed(app, &run).await? {
            actions.actions.retain(|action| action.kind == ActionKind::FollowUp);
            let can_resume = record.waiting().is_some() || (record.is_open() && !record.is_followed());
            actions.actions.extend(can_resume.then(|| plain(ActionKind::Resume)));
            actions.actions.extend(record.is_followed().then(|| plain(ActionKind::StopFollowing)));
        }
        let landed_with = match run.is_set_aside && run.origin.folder.is_dir() {
            true => {
                followed_up::landed_with(app, &repository(app, &run.id, &run.origin).await?, &run).await?
            }
            false => None,
        };
        if landed_with.is_some() {
            actions.actions.clear();
        } else if let Some(kind) = way_to_land(&run).filter(|_| may_reopen) {
            let git = repository(app, &run.id, &run.origin).await?;
            let commit = reviewed::work_of(&git, &run).await?;
            if run.has_changes() || run.settings.shared || commit != run.head {
                let mut place = reviewed::place_of_run(&git, &run, None).await?;
                let mut remarks = remarks(&run, kind, commit != *reviewed::own_work(&run));
                let ignores = workspace::ignores_of(&app.paths.run(&run.id));
                if place.uncommitted && landing::target_for_commits(&git, &ignores, &run).await?.is_some() {
                    place.uncommitted = false;
                    remarks.push(
                        "If it does not pass without your untracked files, it arrives uncommitted.".into(),
                    );
                }
                actions.target = Some(place);
                actions.actions.push(Action { commit: Some(commit.into()), remarks, ..plain(kind) });
            }
        }
        let spent_budget = run.settings.budget.filter(|limit| budget::is_spent(*limit, run.spent()));
        let followers = relatives.into_iter().filter(|(.., follows)| *follows);
        Ok(RunDetails {
            dry_run: run.goal == Goal::Plan,
            continues: run.continues.as_ref().map(ToString::to_string),
            followed_by: followers.map(|(id, ..)| id).collect(),
            landed_with: landed_with.map(String::from),
            spent_budget: spent_budget.map(|limit| limit.to_string()),
            shared: run.settings.shared,
            // Approving reports what is wrong with a file that cannot be read.
            edited_plan: plan_file::edited(app, &run, "yes", None).await.unwrap_or_default(),
            stops: run.stops,
            left_out: run.left_out,
            tournament: run.tournament,
            task: run.task,
            actions,
        })
    }
}

fn other_actions(run: &Run, may_reopen: bool) -> Vec<ActionKind> {
    if run.held().is_some() && !run.has_ended() {
        return vec![ActionKind::Cancel, ActionKind::Release];
    }
    let can_cancel = !run.has_ended() || run.status() == RunStatus::Paused;
    let has_stopped = run.has_ended() || run.status() == RunStatus::Paused;
    let has_worked = run.members.iter().any(|member| !member.read_only && !member.attempts.is_empty());
    // Resuming leaves questions open, so it would stop again at once.
    let is_asking = |item: &Waiting| matches!(item.kind, WaitingKind::Question | WaitingKind::Plan);
    let needs_only_answers = run.stopped_for_person
        && run.status() == RunStatus::Paused
        && waiting::list(run).iter().all(is_asking);
    let possible = [
        (ActionKind::Cancel, can_cancel),
        (ActionKind::Dismiss, !can_cancel && !run.is_set_aside && !waiting::list(run).is_empty()),
        (ActionKind::FollowUp, may_reopen && run.has_ended() && has_worked),
        (
            ActionKind::Resume,
            may_reopen && has_stopped && !needs_only_answers && control::refuse_finished(run).is_ok(),
        ),
    ];
    possible.into_iter().filter(|(_, is_possible)| *is_possible).map(|(kind, _)| kind).collect()
}

/// `has_additions` is whether someone has committed to the run's branch since it ended.
fn remarks(run: &Run, kind: ActionKind, has_additions: bool) -> Vec<String> {
    let branch = run.branch();
    let remark = match kind {
        ActionKind::AcceptChecks if waiting::can_land_as_is(run) => {
            "It is also unfinished or not approved, and this overrules that.".to_owned()
        }
        ActionKind::LandPassing
            if run.batch.as_ref().is_some_and(|batch| has_additions || batch.has_additions) =>
        {
            format!(
                "The commits that were added to `{branch}` are left out. Resume checks them with the rest."
            )
        }
        ActionKind::Resume if run.settings.shared => return Vec::new(),
        ActionKind::Resume if run.goal == Goal::Keep => format!("The result stays on `{branch}`."),
        ActionKind::Resume if run.goal == Goal::Land => {
            let end = match (&run.pull_request, run.target().origin.branch) {
                (Some(target), _) => format!("is pushed, for a pull request into `{}`", target.base),
                (None, onto) => format!("lands on `{}`", onto.as_deref().map_or("HEAD", short_branch)),
            };
            format!("If it passes, it {end} without asking again, with any commits added to `{branch}`.")
        }
        _ => return Vec::new(),
    };
    vec![remark]
}

fn way_to_land(run: &Run) -> Option<ActionKind> {
    let accepts = |passing_part| control::aim_to_land(&mut run.clone(), passing_part).is_ok();
    if !run.has_ended() || run.landing.is_some() {
        None
    } else if !accepts(false) {
        // With one agent's failing work and nothing else, no part could pass.
        let finished = run.members.iter().filter(|member| member.is_done() && !member.deltas.is_empty());
        let least =
            if run.gates.last().is_some_and(|gate| !gate.passed) && run.members.len() == 1 { 2 } else { 1 };
        (accepts(true) && (run.head != run.start || finished.count() >= least))
            .then_some(ActionKind::LandPassing)
    } else if run.unaccepted_check_changes().is_some() {
        Some(ActionKind::AcceptChecks)
    } else if waiting::can_land_as_is(run) {
        Some(ActionKind::LandAsItIs)
    } else {
        Some(ActionKind::Land)
    }
}

impl Task for HubActions {
    async fn run(self, app: &Arc<App>, caller: Caller) -> Result<Actions> {
        let tournament =
            tournaments::load(app, &tournaments::find(app, &caller, Some(self.id)).await?).await?;
        let (origin, mut actions) = (&tournament.target.origin, Actions::default());
        if tournament.chosen.is_none() && !tournament.busy && origin.folder.is_dir() {
            for entry in &tournament.deciding_round().ranking {
                let mut trial = tournament.clone();
                if trial.merge(Some(&entry.agent)).is_ok() {
                    let commit = trial.chosen_commit().map(ToString::to_string);
                    let agent = Some(entry.agent.clone());
                    actions.actions.push(Action { agent, commit, ..plain(ActionKind::Merge) });
                }
            }
        }
        if !actions.actions.is_empty() {
            let git = repository(app, &tournament.id, origin).await?;
            actions.target = Some(reviewed::place(&git, origin).await?);
        }
        if tournament.stage == HubStage::Ready && !tournament.busy {
            actions.actions.push(plain(ActionKind::Spawn));
        }
        if !tournament.is_cancelled && !matches!(tournament.stage, HubStage::Closing | HubStage::Closed) {
            actions.actions.push(plain(ActionKind::Archive));
        }
        Ok(actions)
    }
}
