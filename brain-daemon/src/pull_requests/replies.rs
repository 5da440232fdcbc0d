//! Brain's comments on a pull request, each of which is posted once.

use super::rules;
use crate::app::App;
use crate::forge::{self, Record};
use crate::runs::pull_request::description;
use crate::runs::report;
use crate::runs::state::Run;
use brain_forge::{Comment, Forge, PullRequest};
use brain_proto::Result;
use brain_proto::ops::RunStatus;

pub struct Replies<'a> {
    pub app: &'a App,
    pub forge: &'a Forge,
    pub record: &'a Record,
    pub pull: &'a PullRequest,
    /// As the forge has just listed them.
    pub comments: &'a [Comment],
}

impl Replies<'_> {
    /// Says how each of the ended runs after the first one went.
    pub async fn report_on(&self, runs: &[Run]) -> Result<()> {
        // The description tells of the runs up to the first that was pushed.
        let later = runs.iter().skip_while(|run| run.landing.is_none()).skip(1);
        for run in later.filter(|run| run.has_ended() && run.status() != RunStatus::Cancelled) {
            let key = format!("{}.{}", run.id, run.epoch);
            let has_worked = run.members.iter().any(|member| !member.attempts.is_empty());
            // A merge that needed no agent speaks for itself, and a user's own failed run is their business.
            let is_news = if run.landing.is_some() { has_worked } else { run.round().is_some() };
            if !is_news || self.record.following.posted.contains(&key) {
                continue;
            }
            let (own, landing) = (run.clone(), run.landing.as_ref());
            let report = self.app.store.read(move |view| report::report(view, &own)).await?;
            let pushed = landing.filter(|it| it.before != it.after).map(|it| it.after.as_str());
            self.post(key, &description::update(&report, pushed)).await?;
        }
        Ok(())
    }

    /// The marker shows a comment that was posted just before a crash, or whose reply was lost.
    pub async fn post(&self, key: String, text: &str) -> Result<()> {
        if self.record.following.posted.contains(&key) {
            return Ok(());
        }
        let is_it = |it: &Comment| it.author == self.pull.author && rules::marker_in(it) == Some(&key);
        if !self.comments.iter().any(is_it) {
            self.forge.comment(self.pull.number, &format!("{text}\n\n{}", rules::marker(&key))).await?;
        }
        let id = self.record.run.clone();
        let remember = move |record: &mut Record| record.following.posted.extend([key]);
        self.app.store.write(move |tx| forge::store::edit(tx, &id, remember)).await.map(drop)
    }
}
