//! The requests that are Gitea's and Forgejo's own.

use crate::forge::{Forge, if_found, if_offered};
use crate::types::{Check, Comment, NewPullRequest};
use crate::{logs, wire};
use brain_proto::{Code, Result};
use reqwest::Method;
use serde::Deserialize;
use std::collections::BTreeMap;

pub async fn find(forge: &Forge, branch: &str, base: &str) -> Result<Option<wire::Pull>> {
    let mut url = forge.route("pulls");
    if let Ok(mut path) = url.path_segments_mut() {
        // As one segment, since the head takes the rest of the route.
        path.push(base).extend(branch.split('/'));
    }
    if let Some(found) = if_found(forge.http.get(url).await)? {
        return Ok(Some(found));
    }
    // Someone may have changed its base.
    let mut url = forge.route("pulls");
    url.query_pairs_mut().append_pair("state", "open");
    let listed: Vec<wire::Pull> = forge.http.list(url, None).await?;
    Ok(listed.into_iter().find(|pull| pull.head.branch == branch && pull.head.repo_id == pull.base.repo_id))
}

pub async fn create(forge: &Forge, new: &NewPullRequest) -> Result<wire::Pull> {
    forge.http.write(Method::POST, forge.route("pulls"), forge.fields_of(new, new.is_draft)).await
}

pub async fn line_comments(forge: &Forge, number: u64, reviews: &[wire::Review]) -> Result<Vec<Comment>> {
    let mut comments = Vec::new();
    for review in reviews.iter().filter(|review| review.counts() && review.comments_count != Some(0)) {
        let url = forge.route(&format!("pulls/{number}/reviews/{}/comments", review.id));
        let listed: Option<Vec<wire::Remark>> = forge.http.get(url).await?;
        for remark in listed.into_iter().flatten().filter(|remark| remark.resolver.is_none()) {
            let line = remark.position;
            comments.push(remark.into_comment("line", line));
        }
    }
    Ok(comments)
}

#[derive(Deserialize)]
struct Team {
    id: u64,
    units_map: Option<BTreeMap<String, String>>,
}

impl Team {
    fn can_write(&self) -> bool {
        let access = self.units_map.as_ref().and_then(|units| units.get("repo.code"));
        access.is_some_and(|access| ["write", "admin", "owner"].contains(&access.as_str()))
    }
}

async fn teams(forge: &Forge) -> Result<Vec<Team>> {
    match forge.http.get::<Option<Vec<Team>>>(forge.route("teams")).await {
        // The repository is a person's, not an organisation's.
        Err(error) if error.code == Code::Conflict => Ok(Vec::new()),
        listed => Ok(listed?.unwrap_or_default()),
    }
}

/// The permission that Gitea reports for a person leaves out what a team may do with the code alone.
pub async fn is_in_writing_team(forge: &Forge, login: &str) -> Result<bool> {
    for team in if_offered(teams(forge).await)?.iter().flatten().filter(|team| team.can_write()) {
        let url = forge.http.url(["teams", &team.id.to_string(), "members", login]);
        if if_offered(forge.http.get::<wire::User>(url).await)?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Only an administrator may ask for another's permission. The possible assignees are those who can
/// write, and the members of teams that can only read.
pub async fn can_write_without_admin(forge: &Forge, login: &str) -> Result<bool> {
    let assignees: Vec<wire::User> = forge.http.get(forge.route("assignees")).await?;
    if !assignees.iter().any(|user| user.login.eq_ignore_ascii_case(login)) {
        return Ok(false);
    }
    let has_no_readers = if_offered(teams(forge).await)?.is_some_and(|all| all.iter().all(Team::can_write));
    Ok(has_no_readers || is_in_writing_team(forge, login).await?)
}

#[derive(Deserialize)]
struct WorkflowRun {
    id: u64,
    head_sha: String,
}

#[derive(Deserialize)]
struct Job {
    id: u64,
    name: String,
    conclusion: Option<String>,
}

/// Actions reports each job as a status named `WORKFLOW / JOB (EVENT)`.
pub async fn log(forge: &Forge, commit: &str, check: &Check) -> Result<String> {
    if !check.url.as_ref().is_some_and(|url| url.contains("/actions/runs/")) {
        return Ok(String::new());
    }
    let mut url = forge.route("actions/runs");
    url.query_pairs_mut().append_pair("head_sha", commit);
    let runs = if_offered(forge.http.list::<WorkflowRun>(url, Some("workflow_runs")).await)?;
    for run in runs.into_iter().flatten().filter(|run| run.head_sha == commit) {
        let url = forge.route(&format!("actions/runs/{}/jobs", run.id));
        let jobs = if_offered(forge.http.list::<Job>(url, Some("jobs")).await)?;
        let is_it = |job: &Job| {
            job.conclusion.as_deref() == Some("failure") && check.name.contains(&format!("/ {} (", job.name))
        };
        if let Some(job) = jobs.into_iter().flatten().find(is_it) {
            let log = forge.http.log(forge.route(&format!("actions/jobs/{}/logs", job.id))).await;
            return Ok(if_offered(log)?.as_deref().map(logs::excerpt).unwrap_or_default());
        }
    }
    Ok(String::new())
}

#[derive(Deserialize)]
struct Event {
    #[serde(rename = "type")]
    kind: String,
    user: Option<wire::User>,
    label: Option<wire::Label>,
    /// `1` if the label was added, and empty if it was removed.
    body: Option<String>,
}

pub async fn labeller(forge: &Forge, number: u64, label: &str) -> Result<String> {
    // Without a page it lists everything. Its pages can be short before the end.
    let events: Option<Vec<Event>> =
        forge.http.get(forge.route(&format!("issues/{number}/timeline"))).await?;
    let is_about_it =
        |event: &Event| event.kind == "label" && event.label.as_ref().is_some_and(|it| it.is(label));
    let last = events.unwrap_or_default().into_iter().rfind(is_about_it);
    Ok(wire::person(last.filter(|it| it.body.as_deref() == Some("1")).and_then(|it| it.user)))
}
