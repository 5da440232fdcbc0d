//! `spend`: agents' usage by day and model.

use crate::handler::{Caller, Read};
use crate::runs;
use crate::store::View;
use brain_proto::ops::{ListSpend, SpendRow};
use brain_proto::{Error, Result, RunId, text};
use brain_runners::Usage;
use jiff::tz::TimeZone;
use std::collections::BTreeMap;

const MAX_DAYS: u32 = 3660;
const DAY_SECONDS: f64 = 86_400.0;

impl Read for ListSpend {
    fn run(self, view: &View, caller: &Caller) -> Result<Vec<SpendRow>> {
        let zone = match &self.time_zone {
            None => TimeZone::system(),
            Some(name) => TimeZone::get(name).map_err(|_| {
                Error::invalid(format!("this machine knows no time zone {:?}", text::clip(name, 80)))
                    .hint("Give a name such as Europe/Oslo, or none for the daemon's.")
            })?,
        };
        let days = self.days.unwrap_or(30).clamp(1, MAX_DAYS);
        let day_of = |time: brain_proto::Timestamp| zone.to_datetime(time.to_jiff()).date();
        let first_day = day_of(view.now).saturating_sub(jiff::Span::new().days(i64::from(days) - 1));
        let since = view.now.plus_seconds(-DAY_SECONDS * f64::from(days + 1));
        let sql =
            "SELECT id FROM runs WHERE (?1 IS NULL OR room = ?1) AND (ended_at IS NULL OR ended_at > ?2)";
        let ids: Vec<RunId> = view.column(sql, ((!self.all_rooms).then_some(&caller.room), since))?;

        let mut groups: BTreeMap<_, Vec<Usage>> = BTreeMap::new();
        for member in ids.iter().filter_map(|id| runs::store::load(view, id).ok()).flat_map(|run| run.members)
        {
            let day = member.attempts.last().map(|attempt| day_of(attempt.started_at));
            if let Some(day) = day.filter(|day| *day >= first_day) {
                let key = (day, member.runner.name().to_owned(), member.model);
                groups.entry(key).or_default().push(member.usage_finished + member.usage_current);
            }
        }
        let rows = groups.into_iter().map(|((day, cli, model), usages)| {
            let Usage { tokens, cost_usd, unpriced_tokens } = usages.iter().copied().sum();
            let unreported = usages.iter().filter(|usage| **usage == Usage::default()).count() as u32;
            let agents = usages.len() as u32;
            SpendRow {
                day: day.to_string(),
                cli,
                model,
                agents,
                unreported,
                tokens,
                cost_usd,
                unpriced_tokens,
            }
        });
        Ok(rows.collect())
    }
}
