//! What to do next about a pull request, as plain functions.

use crate::forge::Record;
use crate::runs::state::budget;
use brain_forge::{Check, CheckState, Comment};
use brain_proto::ops::Budget;
use brain_proto::text;
use brain_runners::Usage;
use brain_support::pattern;

/// For the rounds of a pull request that has no other budget.
const DEFAULT_BUDGET: Budget = Budget::Dollars(10.0);
/// Rounds that start no agent spend no tokens, but each runs the checks and pushes.
const MAX_ROUNDS_WITHOUT_AGENTS: usize = 50;

/// Ends each comment of Brain's. The account cannot tell them apart, since it is often the user's own.
pub fn marker(key: &str) -> String {
    format!("<!-- brain:{key} -->")
}

pub fn marker_in(comment: &Comment) -> Option<&str> {
    comment.body.trim_end().lines().last()?.strip_prefix("<!-- brain:")?.strip_suffix(" -->")
}

/// Whether a comment may ask for something. Thanks, a command for another bot and Brain's own do not.
pub fn may_be_request(comment: &Comment) -> bool {
    let only_praise = pattern!(
        r"(?i)^(\W|lgtm|looks (good|great|fine)( to me)?|thanks?( you)?|thx|nice( work)?|great( work)?|ship it|approved?|ok(ay)?|\+1|:\w+:)*$"
    );
    let body = comment.body.trim();
    !comment.author.is_empty()
        && marker_in(comment).is_none()
        && (body.contains('?') || !only_praise.is_match(body))
        && !pattern!(r"^/[a-z-]+( [^\n]{0,60})?$").is_match(body)
}

pub fn failure_key(commit: &str, check: &Check) -> String {
    format!("check:{commit}:{}", text::fingerprint(&check.name))
}

pub fn update_key(commit: &str, base: &str) -> String {
    format!("update:{commit}:{base}")
}

/// What the rounds that count towards the caps have used.
#[derive(Default)]
pub struct Used {
    pub rounds_with_agents: usize,
    pub rounds_without_agents: usize,
    pub by_rounds: Usage,
    /// What the run that opened it spent, and that run's budget.
    pub by_first_run: Usage,
    pub first_budget: Option<Budget>,
}

/// The budget of the next round, or else which cap is used up.
pub fn next_budget(record: &Record, used: &Used) -> Result<Budget, String> {
    let (following, settings) = (&record.following, &record.settings);
    if used.rounds_with_agents >= settings.rounds as usize {
        return Err(format!("the cap of {} is reached", text::count(settings.rounds as usize, "round")));
    }
    if used.rounds_without_agents >= MAX_ROUNDS_WITHOUT_AGENTS {
        return Err(format!("the base has been merged into it {MAX_ROUNDS_WITHOUT_AGENTS} times"));
    }
    let is_renewed = following.uncounted_rounds > 0;
    let with_first = if is_renewed { used.by_rounds } else { used.by_rounds + used.by_first_run };
    let caps: Vec<(Budget, Usage)> = match (following.renewed_budget, settings.budget(), used.first_budget) {
        (Some(renewed), ..) => vec![(renewed, used.by_rounds)],
        (None, None, None) => vec![(DEFAULT_BUDGET, used.by_rounds)],
        (None, for_rounds, for_all) => {
            let caps = [for_rounds.map(|it| (it, used.by_rounds)), for_all.map(|it| (it, with_first))];
            caps.into_iter().flatten().collect()
        }
    };
    if let Some((spent, _)) = caps.iter().find(|(cap, usage)| budget::is_spent(*cap, *usage)) {
        return Err(format!("the budget of {spent} is spent"));
    }
    let left = budget::allowance(caps);
    Ok(left.dollars.map(Budget::Dollars).or(left.tokens.map(Budget::Tokens)).unwrap_or(DEFAULT_BUDGET))
}

/// Whether Brain, on its side, has no reason left to wait with a merge. `head` is the branch's tip.
pub fn may_merge(record: &Record, head: &str, checks: &[Check], seconds_since_push: f64) -> bool {
    // A check that has not been reported yet looks like no check at all.
    let has_settled = seconds_since_push >= 2.0 * record.settings.poll_seconds;
    record.settings.auto_merge
        && record.is_verified
        && record.is_finished
        && !record.is_draft
        && record.pushed == head
        && has_settled
        && checks.iter().all(|check| check.state == CheckState::Passed)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn record(settings: Value) -> Record {
        let address = json!({ "kind": "github", "api": "", "owner": "o", "name": "r" });
        let checkout = json!({ "folder": "", "base": "", "uncommitted": false });
        serde_json::from_value(json!({
            "run": "r", "room": "", "checkout": checkout, "settings": settings, "address": address, "number": 1,
            "url": "", "title": "", "state": "open", "is_draft": false, "branch": "b", "base": "main",
            "pushed": "abc", "pushed_at": "2026-01-01", "is_verified": true, "is_finished": true,
        }))
        .unwrap()
    }

    #[test]
    fn praise_commands_and_brains_own_comments_ask_for_nothing() {
        let own = format!("Brain pushed.\n\n{}\r\n", marker("r.1"));
        let reply = format!("> {}\nRename it", marker("r.1"));
        for (body, is_request) in [
            ("LGTM, thanks! :tada: 👍", false),
            (" ", false),
            ("/retest e2e", false),
            (&own, false),
            (&reply, true),
            ("Looks good, but rename it", true),
            ("ok?", true),
            ("/etc/hosts is the wrong file", true),
            ("请改名", true),
        ] {
            let comment = Comment { author: "ann".into(), body: body.into(), ..Comment::default() };
            assert_eq!(may_be_request(&comment), is_request, "{body}");
        }
    }

    #[test]
    fn a_round_gets_what_is_left_of_the_strictest_cap() {
        let dollars = |cost: f64| Usage { cost_usd: Some(cost), ..Usage::default() };
        let used = |rounds: usize, first_budget: Option<f64>| Used {
            rounds_with_agents: rounds,
            by_rounds: dollars(2.0),
            by_first_run: dollars(3.0),
            first_budget: first_budget.map(Budget::Dollars),
            ..Used::default()
        };
        let (plain, mut capped) = (record(json!({})), record(json!({ "budget": "4", "rounds": 2 })));
        assert_eq!(next_budget(&plain, &used(4, None)), Ok(Budget::Dollars(8.0)));
        assert_eq!(next_budget(&plain, &used(1, Some(20.0))), Ok(Budget::Dollars(15.0)));
        assert_eq!(next_budget(&capped, &used(1, Some(20.0))), Ok(Budget::Dollars(2.0)));
        assert_eq!(next_budget(&capped, &used(1, Some(5.0))), Err("the budget of $5.00 is spent".into()));
        assert_eq!(next_budget(&capped, &used(2, None)), Err("the cap of 2 rounds is reached".into()));
        capped.following.renewed_budget = Some(Budget::Dollars(9.0));
        assert_eq!(next_budget(&capped, &used(1, Some(5.0))), Ok(Budget::Dollars(7.0)));
    }

    #[test]
    fn only_the_verified_commit_is_merged_and_only_when_asked() {
        let asked = record(json!({ "auto_merge": true }));
        assert!(may_merge(&asked, "abc", &[], 120.0));
        assert!(!may_merge(&asked, "abc", &[], 119.0));
        assert!(!may_merge(&asked, "def", &[], 120.0));
        assert!(!may_merge(&Record { is_finished: false, ..asked.clone() }, "abc", &[], 120.0));
        assert!(!may_merge(&Record { is_verified: false, ..asked }, "abc", &[], 120.0));
        assert!(!may_merge(&record(json!({})), "abc", &[], 120.0));
    }
}
