//! Runs, messages and memories, a page at a time.

use crate::handler::limits::{self, given};
use crate::handler::{Caller, Read};
use crate::runs::state::waiting;
use crate::runs::{self, report};
use crate::store::View;
use brain_proto::ops::{
    Category, Found, FoundMemories, ListedMemory, ListedMessage, RunFilter, RunSummary, SearchMemories,
    SearchMessages, SearchRuns,
};
use brain_proto::{Result, RunId};
use rust_stemmers::{Algorithm, Stemmer};
use std::collections::{BTreeMap, BTreeSet};

const DEFAULT_ROWS: u32 = 100;
const MAX_RUNS: u32 = 1000;
/// A page of memories ends once it has this much text.
const PAGE_BYTES: usize = 1 << 20;

fn words(query: &Option<String>) -> Result<Vec<String>> {
    let query = given(query).unwrap_or_default();
    brain_proto::Error::check_size("query", query, limits::LABEL_BYTES)?;
    Ok(query.split_whitespace().map(str::to_lowercase).collect())
}

fn condition(filter: Option<RunFilter>) -> &'static str {
    match filter {
        None | Some(RunFilter::NeedsPerson) => "true",
        Some(RunFilter::Running) => crate::runs::store::IS_LIVE,
        Some(RunFilter::Landed) => "state ->> '$.landing' IS NOT NULL AND state ->> '$.pull_request' IS NULL",
        Some(RunFilter::Unlanded) => {
            "status = 'passed' AND state ->> '$.landing' IS NULL AND state ->> '$.goal' IN ('land', 'keep')
             AND state ->> '$.is_set_aside' IS NOT true AND state ->> '$.head' <> state ->> '$.origin.base'"
        }
        Some(RunFilter::Passed) => "status = 'passed' AND state ->> '$.goal' IS NOT 'plan'",
        Some(RunFilter::Paused) => "status = 'paused'",
        Some(RunFilter::Failed) => "status = 'failed'",
        Some(RunFilter::Cancelled) => "status = 'cancelled'",
        Some(RunFilter::DryRun) => "state ->> '$.goal' = 'plan'",
    }
}

impl Read for SearchRuns {
    fn run(self, view: &View, caller: &Caller) -> Result<Found<RunSummary>> {
        let words = words(&self.query)?;
        let sql = format!(
            "SELECT id, iif(?2, '', concat_ws(' ', id, state ->> '$.task', state ->> '$.files',
                (SELECT group_concat(concat_ws(' ', value ->> 'name', value ->> 'model', value ->> '$.runner.cli'), ' ')
                 FROM json_each(state, '$.members'))))
             FROM runs WHERE (?1 IS NULL OR room = ?1) AND tournament IS NULL AND iif(json_valid(state), {}, false)
             ORDER BY created_at DESC, id DESC",
            condition(self.filter)
        );
        let room = (!self.all_rooms).then_some(&caller.room);
        let mut found: Vec<(RunId, String)> =
            view.all(&sql, (room, words.is_empty()), |row| row.try_into())?;
        found.retain(|(_, text)| {
            let text = text.to_lowercase();
            words.iter().all(|word| text.contains(word))
        });
        if self.filter == Some(RunFilter::NeedsPerson) {
            let unsettled = runs::store::not_settled(view)?.into_iter();
            let waiting: BTreeSet<RunId> =
                unsettled.filter(|run| !waiting::list(run).is_empty()).map(|run| run.id).collect();
            found.retain(|(id, _)| waiting.contains(id));
        }
        let rows = limits::rows(self.limit, DEFAULT_ROWS).min(MAX_RUNS) as usize;
        let page = found.iter().skip(self.offset.unwrap_or(0) as usize);
        let load = |id| runs::store::load(view, id).unwrap_or_else(|_| runs::store::unreadable(view, id));
        let loaded = page.take(rows).map(|(id, _)| load(id));
        Ok(Found { items: loaded.map(|run| report::summary(&run)).collect(), total: found.len() })
    }
}

impl Read for SearchMessages {
    fn run(self, view: &View, caller: &Caller) -> Result<Found<ListedMessage>> {
        let posts = "post.room = ?1 AND NOT ?3 AND (?2 IS NULL OR post.channel = ?2)";
        let direct = "room = ?1 AND ?2 IS NULL";
        let (room, channel) = (&caller.room, given(&self.channel));
        let count = format!(
            "SELECT (SELECT count(*) FROM messages post WHERE {posts}) + (SELECT count(*) FROM direct_messages WHERE {direct})"
        );
        let total: u32 = view.value(&count, (room, channel, self.direct))?.unwrap_or(0);
        let sql = format!(
            "SELECT post.id, post.sender_name, post.channel, NULL, NULL, post.content, post.created_at,
                    parent.sender_name, parent.content
             FROM messages post LEFT JOIN messages parent ON parent.id = post.reply_to WHERE {posts}
             UNION ALL SELECT id, from_name, NULL, to_name, state, content, created_at, NULL, NULL
             FROM direct_messages WHERE {direct} ORDER BY 7 DESC, 1 DESC LIMIT ?4 OFFSET ?5"
        );
        let items = limits::page(
            view,
            &sql,
            (room, channel, self.direct, limits::rows(self.limit, DEFAULT_ROWS), self.offset.unwrap_or(0)),
            record!(ListedMessage {
                id,
                from,
                channel,
                to,
                state,
                content,
                created_at,
                parent_from,
                parent_content
            }),
            |message| message.content.len() + message.parent_content.as_ref().map_or(0, String::len),
        )?;
        Ok(Found { items, total: total as usize })
    }
}

impl Read for SearchMemories {
    fn run(self, view: &View, caller: &Caller) -> Result<FoundMemories> {
        let (stemmer, words) = (Stemmer::create(Algorithm::English), words(&self.query)?);
        let stems: Vec<_> = words.iter().map(|word| stemmer.stem(word)).collect();
        let sql = "SELECT seq, category, iif(?2, '', key || ' ' || content) FROM memories WHERE room = ?1
                   ORDER BY updated_at DESC, seq DESC";
        let found = view.all(sql, (&caller.room, words.is_empty()), |row| {
            let (seq, category, text): (i64, String, String) = row.try_into()?;
            let text = text.to_lowercase();
            let matches =
                words.iter().zip(&stems).all(|(word, stem)| text.contains(word) || text.contains(&**stem));
            Ok(matches.then_some((seq, category)))
        })?;
        let mut counts: BTreeMap<&String, u32> = BTreeMap::new();
        let mut wanted = Vec::new();
        for (seq, category) in found.iter().flatten() {
            *counts.entry(category).or_default() += 1;
            if given(&self.category).is_none_or(|asked| asked == category) {
                wanted.push(*seq);
            }
        }
        let sql = "SELECT id, key, content, category, created_by_name, updated_at,
                   (SELECT name FROM memory_sessions WHERE memory_sessions.id = session), pinned IS NOT NULL
                   FROM memories WHERE seq = ?";
        let (mut items, mut bytes) = (Vec::new(), 0);
        let rows = limits::rows(self.limit, DEFAULT_ROWS) as usize;
        for seq in wanted.iter().skip(self.offset.unwrap_or(0) as usize).take(rows) {
            let read = record!(ListedMemory {
                id,
                key,
                content,
                category,
                created_by,
                updated_at,
                session_id,
                is_rule
            });
            let Some(memory) = view.one(sql, [seq], read)? else { continue };
            bytes += memory.content.len();
            items.push(memory);
            if bytes > PAGE_BYTES {
                break;
            }
        }
        let categories =
            counts.into_iter().map(|(category, count)| Category { category: category.clone(), count });
        Ok(FoundMemories { found: Found { items, total: wanted.len() }, categories: categories.collect() })
    }
}
