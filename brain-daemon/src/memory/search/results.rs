//! Turns search hits into excerpts with their date and source, within a size budget.

use super::candidates::{Found, Ranked, Search, search};
use super::explain::{explain, rounded};
use super::index::Reader;
use super::layout::Kind;
use super::query::Query;
use super::selection::{Choice, Selection, Verdict};
use super::{excerpt, resolution, words};
use crate::handler::limits::LABEL_BYTES;
use crate::memory::given::{Audience, Listener};
use crate::memory::models::vectors::{self, QueryEmbedding};
use crate::memory::staleness::LineCache;
use crate::memory::store::Stored;
use crate::memory::workspace::Workspace;
use crate::store::{Json, Tx, View};
use brain_proto::ops::{Category, Explanation, Memory};
use brain_proto::{Result, Timestamp};
use brain_support::redact::mask_label;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

const SMALL_CATEGORY: usize = 5000;
const DEFAULT_BUDGET: usize = 128 << 10;
/// Without an explicit budget, notes are returned whole and messages are cut to this size.
const MESSAGE_BYTES: usize = 2000;
/// Return fewer excerpts instead of making them shorter than this.
pub const MIN_EXCERPT_BYTES: usize = 200;

#[derive(Default)]
pub struct RecallRequest {
    pub room: String,
    /// Without one, the newest memories are given.
    pub query: Option<String>,
    pub category: Option<String>,
    pub limit: usize,
    pub budget: Option<usize>,
    pub embedding: Option<QueryEmbedding>,
    /// Automatic recall, which is injected into a model's prompt, is stricter.
    pub is_automatic: bool,
    pub listener: Option<Listener>,
    pub within: Option<Range<Timestamp>>,
    pub explain: bool,
    pub line_cache: Arc<LineCache>,
}

pub struct Hit {
    pub seq: i64,
    pub memory: Memory,
    /// Set if the request has a listener.
    pub mark: Option<String>,
}

pub fn recall(view: &View, request: &RecallRequest) -> Result<Vec<Hit>> {
    Ok(explained(view, request)?.0)
}

/// The hits, with an explanation if the request asks for one.
pub fn explained(view: &View, request: &RecallRequest) -> Result<(Vec<Hit>, Option<Explanation>)> {
    let Some(workspace) = Workspace::find(view, &request.room)? else {
        return Ok((Vec::new(), request.explain.then(Explanation::default)));
    };
    let query = &Query::read(request.query.as_deref().unwrap_or_default(), view.now);
    let found = &match &request.query {
        Some(text) => ranked(view, &workspace, request, query, text)?,
        None => newest(view, &workspace, request)?,
    };
    let audience = &Audience::of(view, &request.room, request.listener.as_ref())?;
    let choose = |is_automatic| Selection { view, request, query, found, is_automatic, audience }.choose();
    let mut choices = choose(request.is_automatic)?;
    let share = fit(&mut choices, request.budget);
    let explanation = match request.explain {
        true => Some(explain(view, query, found, &choices, &choose(true)?)?),
        false => None,
    };
    let hit = |Choice { stored, ranked, staleness, verdict }: Choice| {
        let sql =
            "SELECT path, (SELECT name FROM memory_sessions WHERE id = ?2) FROM memory_files WHERE id = ?1";
        let (source, session_id) =
            view.one(sql, (stored.file, stored.session), |row| row.try_into())?.unwrap_or_default();
        let (text, size) = (&stored.content, share.unwrap_or(default_size(&stored)));
        let mut content = match verdict {
            Verdict::Resolution => resolution::excerpt(text, &found.weights, size),
            _ => excerpt::best(excerpt::narrow(text, query, &found.weights, size), &found.weights, size),
        };
        content.truncate(content.floor_char_boundary(share.unwrap_or(usize::MAX)));
        let mark = request.listener.as_ref().map(|listener| listener.mark(&stored));
        let memory = Memory {
            id: stored.id,
            key: stored.key,
            content,
            category: stored.category,
            access_count: stored.access_count,
            created_by: stored.author_name,
            updated_at: stored.updated_at,
            source,
            session_id,
            score: request.query.as_ref().map(|_| rounded(ranked.score)),
            pinned: stored.pinned,
            stale: staleness.map(|staleness| staleness.to_string()),
        };
        Ok(Hit { seq: stored.seq, memory, mark })
    };
    let hits = choices.into_iter().filter(|choice| choice.verdict.is_chosen()).map(hit);
    Ok((hits.collect::<Result<_>>()?, explanation))
}

/// Leaves out what the budget has no room for. With a budget, returns the size to cut the rest to.
fn fit(choices: &mut [Choice], budget: Option<usize>) -> Option<usize> {
    let mut sizes = Vec::new();
    let (mut bytes, mut marks) = (0, 0);
    for choice in choices.iter_mut().filter(|choice| choice.verdict.is_chosen()) {
        let size = choice.stored.content.len();
        let mark = choice.staleness.as_ref().map_or(0, |staleness| staleness.to_string().len());
        bytes += mark + size.min(budget.map_or(default_size(&choice.stored), |_| MIN_EXCERPT_BYTES));
        if bytes > budget.unwrap_or(DEFAULT_BUDGET) && !sizes.is_empty() {
            choice.verdict = Verdict::NoRoom;
        } else {
            sizes.push(size);
            marks += mark;
        }
    }
    budget.map(|budget| fair_share(sizes, budget.saturating_sub(marks)))
}

fn default_size(stored: &Stored) -> usize {
    if stored.session == 0 { usize::MAX } else { MESSAGE_BYTES }
}

/// The size to which the longer texts must be cut for all to fit the budget.
fn fair_share(mut sizes: Vec<usize>, mut budget: usize) -> usize {
    sizes.sort_unstable();
    for (index, size) in sizes.iter().enumerate() {
        let share = budget / (sizes.len() - index);
        if *size > share {
            return share;
        }
        budget -= size;
    }
    usize::MAX
}

fn ranked(
    view: &View,
    workspace: &Workspace,
    request: &RecallRequest,
    query: &Query,
    text: &str,
) -> Result<Found> {
    let similar = match &request.embedding {
        Some(embedding) => vectors::nearest(view, workspace, embedding)?,
        None => HashMap::new(),
    };
    let category = request.category.as_deref();
    // Many of the best matches may be ruled out later.
    let limit =
        if request.within.is_some() || request.is_automatic { request.limit * 20 } else { request.limit };
    let mut found = search(
        view,
        workspace,
        &Search { room: &request.room, query, category, limit, similar: &similar, explain: request.explain },
    )?;
    // If the query is exactly a note's key, that note comes first.
    let sql = "SELECT seq FROM memories WHERE room = ?1 AND key = ?2 AND session = 0 AND coalesce(?3 = category, 1)";
    if text.len() <= LABEL_BYTES
        && let Some(named) = view.value::<i64>(sql, (&request.room, mask_label(text), category))?
    {
        let score = found.hits.first().map_or(1.0, |best| best.score);
        found.hits.retain(|hit| hit.seq != named);
        found.hits.insert(0, Ranked { score, ..Ranked::unscored(named, Kind::Note) });
    }
    Ok(found)
}

fn newest(view: &View, workspace: &Workspace, request: &RecallRequest) -> Result<Found> {
    let hit = |row: &rusqlite::Row| Ok(Ranked::unscored(row.get(0)?, Kind::Message));
    let limit = request.limit as i64;
    // Going back through the workspace by age would read all of it to find a small category.
    if let Some(term) = request.category.as_deref().map(words::category_term) {
        let reader = Reader::new(view, workspace, vec![term])?;
        if reader.count(term)? <= SMALL_CATEGORY {
            let members: Vec<i64> =
                reader.postings(term)?.iter().map(|posting| workspace.seq(posting.slot)).collect();
            let sql = "SELECT seq FROM memories WHERE seq IN (SELECT value FROM json_each(?))
                       ORDER BY updated_at DESC, seq DESC LIMIT ?";
            return view.all(sql, (Json(members), limit), hit).map(Found::of);
        }
    }
    let sql = "SELECT seq FROM memories WHERE room = ?1 AND coalesce(?2 = category, 1)
               ORDER BY updated_at DESC, seq DESC LIMIT ?3";
    view.all(sql, (&request.room, &request.category, limit), hit).map(Found::of)
}

pub fn categories(view: &View, room: &str) -> Result<Vec<Category>> {
    let sql = "SELECT category, count FROM memory_categories WHERE room = ? ORDER BY count DESC LIMIT 50";
    view.all(sql, [room], record!(Category { category, count }))
}

pub fn count_uses(tx: &mut Tx, uses: &HashMap<i64, u32>) -> Result<()> {
    let sql = "UPDATE memories SET access_count = access_count + ? WHERE seq = ?";
    uses.iter().try_for_each(|(seq, count)| tx.execute(sql, (count, seq)).map(drop))
}
