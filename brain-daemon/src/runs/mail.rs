//! Moves messages between the mailboxes and a run's state, in the transaction of each step.

use super::state::questions::Delivery;
use super::state::{Run, attempt, prompt};
use crate::agents::identity::person_id;
use crate::coordination::{messages, user_messages};
use crate::handler::{Caller, Write};
use crate::store::{Cost, Tx, View};
use brain_proto::ops::{DirectMessage, Dm, DmSent, MessageToUser, Reason};
use brain_proto::{AgentId, Result, RunId, text};

/// More than these stay only in the user's inbox, so that an agent cannot flood `notify`.
const MAX_MESSAGES_TO_USER: usize = 100;
const MAX_MESSAGE_BYTES: usize = 4000;

impl Write for Dm {
    const COST: Cost = Cost::Brief;

    fn run(self, tx: &mut Tx, caller: &Caller) -> Result<DmSent> {
        let (mut sent, to) = messages::send_direct(tx, caller, &self)?;
        if to.gone
            && !to.retired
            && !to.run.is_empty()
            && let Ok(run) = super::store::load(tx, &to.run)
            && let Some(member) = run.members.iter().rfind(|member| member.id == to.id)
            && let Some(why) = attempt::why_messages_wait(&run, member)
        {
            sent.delivered = false;
            sent.reason =
                Some(format!("{} has finished, and is not started again for this: {why}.", to.name));
        }
        Ok(sent)
    }
}

pub fn exchange(tx: &mut Tx, run: &mut Run) -> Result<()> {
    send_answers(tx, run)?;
    for message in new_for_user(tx, &Watched::of(run))? {
        let text = text::clip(message.content.trim(), MAX_MESSAGE_BYTES);
        run.messages.push(MessageToUser {
            id: message.id,
            agent: message.from_name,
            text,
            sent_at: message.created_at,
        });
    }
    restart_for_messages(tx, run)
}

/// A working agent gets an answer as a message. If its turn ends before it has read that, the answer is
/// taken back, and the next step resumes the agent with it.
fn send_answers(tx: &mut Tx, run: &mut Run) -> Result<()> {
    for stored in &mut run.questions {
        let Some(member) = stored.member.map(|index| &run.members[index]) else { continue };
        stored.delivery = match (stored.delivery, member.is_running()) {
            (Delivery::Pending, true) => {
                Delivery::InMessage(messages::send_as_user(tx, &member.id, &prompt::exchange(stored))?)
            }
            (Delivery::InMessage(id), false) if messages::take(tx, id)? => Delivery::Pending,
            (Delivery::InMessage(_), false) => Delivery::Delivered,
            (unchanged, _) => unchanged,
        };
    }
    Ok(())
}

/// Restarts finished agents that have unread messages from the user or from other agents.
fn restart_for_messages(tx: &mut Tx, run: &mut Run) -> Result<()> {
    for index in 0..run.members.len() {
        if attempt::wakes_for_messages(run, index)
            && messages::has_unread_from_others(tx, &run.members[index].id)?
        {
            let unread = messages::take_unread(tx, &run.members[index].id)?;
            if unread.iter().any(|message| person_id(&run.room) == message.from_id) {
                run.members[index].clear_outcome();
            }
            let text = prompt::messages(unread.iter().map(|it| (it.from_name.as_str(), it.content.as_str())));
            attempt::resume_with(run, index, Reason::Message, text);
        }
    }
    Ok(())
}

/// The mailboxes in which a new message calls for a step.
pub struct Watched {
    run: RunId,
    user: AgentId,
    last_for_user: i64,
    room_left: usize,
    finished_agents: Vec<AgentId>,
}

impl Watched {
    pub fn of(run: &Run) -> Watched {
        let finished = (0..run.members.len()).filter(|index| attempt::wakes_for_messages(run, *index));
        Watched {
            run: run.id.clone(),
            user: person_id(&run.room),
            last_for_user: run.messages.last().map_or(0, |message| message.id),
            room_left: MAX_MESSAGES_TO_USER.saturating_sub(run.messages.len()),
            finished_agents: finished.map(|index| run.members[index].id.clone()).collect(),
        }
    }

    pub fn has_news(&self, view: &View) -> Result<bool> {
        let for_user = !new_for_user(view, self)?.is_empty();
        self.finished_agents
            .iter()
            .try_fold(for_user, |any, id| Ok(any || messages::has_unread_from_others(view, id)?))
    }
}

fn new_for_user(view: &View, watched: &Watched) -> Result<Vec<DirectMessage>> {
    user_messages::from_run(view, &watched.run, &watched.user, watched.last_for_user, watched.room_left)
}
