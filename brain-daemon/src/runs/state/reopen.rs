//! State changes for reopening a run that has ended.

use super::{AgentState, Run, RunStage, review, waiting};
use brain_git::CommitId;
use brain_proto::Timestamp;

/// Makes an ended run live again, without giving it any new work.
pub fn reopen(run: &mut Run) {
    run.ending = None;
    run.ended_at = None;
    run.has_unsaved_work = false;
    run.has_account_problem = false;
    run.stopped_for_person = false;
    run.is_set_aside = false;
    run.is_landing = false;
    run.remove_ending_notes();
    run.epoch += 1;
    run.sent_back.iter_mut().for_each(|sent_back| sent_back.rounds = 0);
    if run.stage == RunStage::Gating {
        run.stage = RunStage::Working;
    }
}

/// Adopts the commits that someone added to the run's branch after the run ended.
pub fn adopt_edits(run: &mut Run, tip: &CommitId) {
    *run.batch.as_mut().map_or(&mut run.head, |batch| &mut batch.commit) = tip.to_owned();
    run.result = Some(tip.to_owned());
    run.verified = false;
    run.record_additions();
}

/// Gives the gate its full number of rounds again, and lets agents start.
pub fn renew_rounds(run: &mut Run) {
    run.lands_as_is = false;
    run.reviewed = None;
    waiting::release_others(run);
    if run.stage == RunStage::Salvaging {
        run.stage = RunStage::Working;
    }
    if let Some(batch) = &mut run.batch {
        batch.rounds = 0;
        batch.stalled = 0;
        batch.conflicts.clear();
    }
}

/// Queues unfinished agents again and resets the retry counters. Work that has passed is kept.
pub fn retry(run: &mut Run) {
    renew_rounds(run);
    review::retry(run);
    for member in &mut run.members {
        member.crashes = 0;
        member.lost_pods = 0;
        member.limit_pauses = 0;
        if let AgentState::Failed(assignment) | AgentState::Paused(assignment, _) = &member.state {
            member.state = AgentState::Queued(assignment.clone(), Timestamp::default());
            member.note = None;
        }
    }
}
