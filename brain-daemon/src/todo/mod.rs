//! `todo`: everything that waits for the person, in all projects.

use crate::coordination::user_messages;
use crate::handler::{Caller, Read};
use crate::runs::state::waiting;
use crate::store::View;
use crate::{forge, runs, tournaments};
use brain_proto::ops::{DirectMessage, HubSummary, Todo, TodoItem, Waiting, WaitingKind};
use brain_proto::{Result, text};

impl Read for Todo {
    fn run(self, view: &View, _: &Caller) -> Result<Vec<TodoItem>> {
        let mut items =
            [of_runs(view)?, of_pull_requests(view)?, of_tournaments(view)?, of_messages(view)?].concat();
        items.sort_by_key(|item| item.since);
        Ok(items)
    }
}

fn of_runs(view: &View) -> Result<Vec<TodoItem>> {
    let mut items = Vec::new();
    for run in runs::store::not_settled(view)? {
        items.extend(waiting::list(&run).into_iter().map(|waiting| {
            let question = run.questions.iter().find(|stored| Some(stored.question.id) == waiting.question);
            TodoItem {
                room: run.room.to_string(),
                run: Some(run.id.to_string()),
                task: Some(text::headline(&run.task, 200)),
                since: question
                    .map(|stored| stored.question.asked_at)
                    .or(run.ended_at)
                    .unwrap_or(run.started_at),
                waiting,
            }
        }));
    }
    Ok(items)
}

fn of_pull_requests(view: &View) -> Result<Vec<TodoItem>> {
    let item = |record: forge::Record| {
        Some(TodoItem {
            waiting: record.waiting()?,
            since: record.following.problem?.since,
            room: record.room.into(),
            run: Some(record.run.into()),
            task: Some(record.title),
        })
    };
    Ok(forge::store::followed(view)?.into_iter().filter_map(item).collect())
}

fn of_tournaments(view: &View) -> Result<Vec<TodoItem>> {
    let item = |(summary, text, command): (HubSummary, String, String)| TodoItem {
        room: summary.room,
        run: Some(summary.id),
        task: Some(summary.task),
        since: summary.created_at,
        waiting: Waiting::new(WaitingKind::Tournament, text, command),
    };
    Ok(tournaments::report::waiting_for_person(view)?.into_iter().map(item).collect())
}

fn of_messages(view: &View) -> Result<Vec<TodoItem>> {
    let quote = |word: &str| shlex::try_quote(word).unwrap_or_default().into_owned();
    let item = |(room, run, message): (String, String, DirectMessage)| {
        let address =
            if run.is_empty() { message.from_name.clone() } else { format!("{run}/{}", message.from_name) };
        let command = format!("brainctl dm {} \"TEXT\" --room {}", quote(&address), quote(&room));
        let (agent, text) = (Some(message.from_name), text::clip(message.content.trim(), 4000));
        TodoItem {
            room,
            run: Some(run).filter(|run| !run.is_empty()),
            task: None,
            since: message.created_at,
            waiting: Waiting { agent, ..Waiting::new(WaitingKind::Message, text, command) },
        }
    };
    Ok(user_messages::awaiting_reply(view)?.into_iter().map(item).collect())
}
