//! A landing can send a run that had passed back to work: because its branch has moved, or because a
//! hook refuses it. All of that together gets `retries` rounds.

use super::integration::MergeConflict;
use super::queued::SharedGate;
use super::{Assignment, Batch, Delta, Run};
use brain_git::{CommitId, short_branch};
use brain_proto::ops::Reason;
use brain_proto::text;
use serde::{Deserialize, Serialize};

/// What a run remembers once its landing has sent it back.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SentBack {
    /// The conflicts, repairs and hook failures since then, or since a person last acted.
    pub rounds: u32,
    /// False while it has been sent back only for its first gate, which has rounds of its own.
    pub is_counting: bool,
    /// The commits that the branch had gained, a line for each.
    pub log: String,
    resolving: Option<Resolving>,
}

/// The run keeps its old base and result until this agent has merged them with the new one.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Resolving {
    member: usize,
    /// Its tip when it was asked. Only a resolution that Brain accepts changes that.
    tip: Option<CommitId>,
    base: NewBase,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct NewBase {
    /// It has the branch's files, and descends from the old base.
    pub commit: CommitId,
    pub log: String,
    /// For each agent, its `passed` work with the changed files filled in.
    pub changes: Vec<Vec<Delta>>,
}

pub enum SendBack {
    /// A queued run's work, which has had no gate, needs one of its own. `has_failed` is for a batch's culprit.
    OwnGate {
        base: NewBase,
        commit: CommitId,
        has_failed: bool,
    },
    Conflict {
        base: NewBase,
        conflict: MergeConflict,
    },
    /// `commit` is the work on the new base, which the gate must blame and have repaired.
    Gate {
        base: NewBase,
        commit: CommitId,
    },
    Hook {
        member: usize,
        text: String,
        needs_message: bool,
    },
    /// The hook accepts the work with its own edits, which are in `commit`.
    HookEdits {
        commit: CommitId,
        files: String,
    },
}

pub fn rounds(run: &Run) -> u32 {
    run.sent_back.as_ref().map_or(0, |sent| sent.rounds)
}

pub fn is_out_of_rounds(run: &Run) -> bool {
    rounds(run) >= run.settings.retries && !run.is_salvaged()
}

/// The part that `land --passing` chose is no agent's work as it stands.
pub fn is_possible(run: &Run) -> bool {
    run.reviewed.is_none() && !run.is_salvaged() && !is_out_of_rounds(run) && !run.authors().is_empty()
}

pub fn record(run: &mut Run, work: SendBack) {
    run.is_landing = false;
    let sent = run.sent_back.get_or_insert_default();
    sent.is_counting |= !matches!(work, SendBack::OwnGate { .. });
    match work {
        SendBack::OwnGate { base, commit, has_failed } => {
            sent.log = base.log.clone();
            run.set_shared_gate(if has_failed { SharedGate::Failed } else { SharedGate::Over });
            move_to(run, base, commit, None);
        }
        SendBack::Conflict { base, conflict: MergeConflict { member, files, text } } => {
            sent.rounds += 1;
            sent.log = base.log.clone();
            let note = format!(
                "conflict with the work in {}, so it went back to its agents",
                text::list(&files, 10)
            );
            let assignment = Assignment::new(Reason::Conflict, &base.commit, text);
            sent.resolving = Some(Resolving { member, tip: run.members[member].tip.clone(), base });
            run.members[member].give(Assignment { merge: Some((run.head.clone(), files)), ..assignment });
            note_moved_branch(run, &note);
        }
        SendBack::Gate { base, commit } => {
            if base.commit != run.origin.base {
                sent.log = base.log.clone();
                note_moved_branch(
                    run,
                    "the run went on from, because the gate or a hook refused its landing",
                );
            }
            move_to(run, base, commit, None);
        }
        SendBack::Hook { member, text, needs_message } => {
            sent.rounds += 1;
            let member = &mut run.members[member];
            member.must_reword |= needs_message;
            member.give(Assignment::new(Reason::Repair, &run.head, text));
        }
        SendBack::HookEdits { commit, files } => {
            sent.rounds += 1;
            run.note(format!("The `pre-commit` hook changed {files}, so the result was gated again."));
            gate_again(run, commit, None);
        }
    }
}

fn note_moved_branch(run: &mut Run, what_follows: &str) {
    let branch = run.target().origin.branch;
    let name = match &run.pull_request {
        Some(_) => "The remote",
        None => branch.as_deref().map_or("The checkout", short_branch),
    };
    run.note(format!("{name} gained commits that {what_follows}."));
}

/// Moves the run to its new base once the conflict with that is resolved. If the agent has not resolved
/// it, the run is as it was, and its landing meets the conflict again.
pub fn adopt_resolution(run: &mut Run) {
    let is_done = |resolving: &mut Resolving| run.members[resolving.member].is_done();
    let Some(Resolving { member, tip, base }) =
        run.sent_back.as_mut().and_then(|sent| sent.resolving.take_if(is_done))
    else {
        return;
    };
    let agent = &mut run.members[member];
    let is_resolved = agent.deltas.last().is_none_or(|delta| delta.resolves);
    match agent.tip.clone().filter(|now| Some(now) != tip.as_ref()) {
        Some(commit) if is_resolved => move_to(run, base, commit, Some(member)),
        // It did other work in place of that, which the gate takes as usual.
        Some(_) => {}
        None => agent.accepted = true,
    }
}

/// For a run whose work was left to a shared gate, and that has more to do first. Blame must not take
/// that work for a part of the base.
pub fn stop_sharing_gate(run: &mut Run) {
    if run.awaits_shared_gate() {
        let changes = run.members.iter().map(|member| member.passed.clone()).collect();
        let base = NewBase { commit: run.origin.base.clone(), log: String::new(), changes };
        run.set_shared_gate(SharedGate::Over);
        move_to(run, base, run.head.clone(), None);
    }
}

/// Gives a run that waited for a person the commits that its branch has gained. `head`, and `tips` for
/// the agents whose work that lacks, are merged with them.
pub fn catch_up(run: &mut Run, base: NewBase, head: CommitId, tips: Vec<(usize, CommitId)>) {
    run.sent_back.get_or_insert_default().log = base.log;
    for (index, tip) in tips {
        run.members[index].tip = Some(tip);
    }
    run.head = head;
    run.gate_changed = true;
    run.gate_base = None;
    run.start = base.commit.clone();
    run.origin.base = base.commit;
}

/// None of the work has passed on the new base, so all of it becomes a batch, which `commit` holds.
fn move_to(run: &mut Run, base: NewBase, commit: CommitId, resolver: Option<usize>) {
    gate_again(run, commit, resolver);
    for (member, changes) in run.members.iter_mut().zip(base.changes) {
        member.passed.clear();
        member.deltas.splice(0..0, changes);
    }
    run.gate_base = None;
    run.start = base.commit.clone();
    run.head = base.commit.clone();
    run.origin.base = base.commit;
}

fn gate_again(run: &mut Run, commit: CommitId, resolver: Option<usize>) {
    let mut batch = Batch { commit, rounds: rounds(run), ..Batch::default() };
    for index in run.authors() {
        let member = &mut run.members[index];
        // A message may have set another agent to work meanwhile, and the commit lacks that.
        if member.accepted || resolver == Some(index) {
            batch.merged.extend(member.tip.clone().map(|tip| (index, tip)));
        }
        batch.members.insert(index);
        member.accepted = false;
    }
    run.batch = Some(batch);
    run.verified = false;
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runs::state::step::{Intent, step};
    use crate::runs::state::{AgentState, members};
    use brain_proto::Timestamp;

    fn in_conflict() -> Run {
        let mut run = members::scripted(serde_json::json!({ "agents": [{ "name": "a" }] })).unwrap();
        let agent = &mut run.members[0];
        (agent.state, agent.accepted, agent.tip) = (AgentState::Done, true, Some("work".into()));
        agent.files.insert("f".into());
        run.head = "work".into();
        let base = NewBase { commit: "moved".into(), log: String::new(), changes: vec![Vec::new()] };
        let conflict = MergeConflict { member: 0, files: vec!["f".into()], text: String::new() };
        record(&mut run, SendBack::Conflict { base, conflict });
        assert_eq!(step(&mut run, Timestamp(0)), [Intent::Work(0)]);
        run.members[0].state = AgentState::Done;
        run
    }

    #[test]
    fn a_resolution_is_gated_on_the_new_base_with_the_rounds_that_are_left() {
        let mut run = in_conflict();
        run.members[0].tip = Some("resolved".into());
        assert_eq!(step(&mut run, Timestamp(0)), [Intent::Integrate]);
        let batch = run.batch.unwrap();
        assert_eq!((&*run.origin.base, &*batch.commit, batch.rounds), ("moved", "resolved", 1));
    }

    #[test]
    fn without_a_resolution_the_run_keeps_its_result_and_has_used_a_round() {
        let mut run = in_conflict();
        assert_eq!(step(&mut run, Timestamp(0)), [Intent::Land]);
        assert_eq!((&*run.head, rounds(&run)), ("work", 1));
    }
}
