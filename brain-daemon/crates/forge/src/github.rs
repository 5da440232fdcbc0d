//! The requests that are GitHub's own.

use crate::forge::{Forge, if_offered};
use crate::types::{Check, CheckSource, CheckState, Comment, NewPullRequest};
use crate::{logs, wire};
use brain_proto::{Code, Result};
use reqwest::Method;
use serde::Deserialize;

const MAX_ANNOTATIONS: &str = "20";

pub async fn find(forge: &Forge, branch: &str) -> Result<Option<wire::Pull>> {
    let mut url = forge.route("pulls");
    let head = format!("{}:{branch}", forge.address.owner);
    url.query_pairs_mut().append_pair("state", "all").append_pair("head", &head);
    let listed: Vec<wire::Pull> = forge.http.list(url, None).await?;
    Ok(listed.into_iter().find(|pull| pull.head.branch == branch))
}

pub async fn create(forge: &Forge, new: &NewPullRequest) -> Result<wire::Pull> {
    let mut fields = forge.fields_of(new, false);
    fields["draft"] = new.is_draft.into();
    match forge.http.write(Method::POST, forge.route("pulls"), fields).await {
        // Some plans have no drafts in private repositories.
        Err(error) if new.is_draft && error.code == Code::Invalid && error.message.contains("Draft") => {
            forge.http.write(Method::POST, forge.route("pulls"), forge.fields_of(new, true)).await
        }
        created => created,
    }
}

pub async fn line_comments(forge: &Forge, number: u64, reviews: &[wire::Review]) -> Result<Vec<Comment>> {
    let listed: Vec<wire::Remark> =
        forge.http.list(forge.route(&format!("pulls/{number}/comments")), None).await?;
    let counts = |remark: &wire::Remark| {
        remark.pull_request_review_id.is_none_or(|id| reviews.iter().any(|it| it.id == id && it.counts()))
    };
    let comment = |remark: wire::Remark| {
        let line = remark.line.or(remark.original_line);
        remark.into_comment("line", line)
    };
    Ok(listed.into_iter().filter(counts).map(comment).collect())
}

#[derive(Deserialize)]
struct CheckRun {
    id: u64,
    name: String,
    conclusion: Option<String>,
    html_url: Option<String>,
    output: Output,
    app: Option<App>,
}

#[derive(Deserialize)]
struct Output {
    title: Option<String>,
    summary: Option<String>,
    text: Option<String>,
}

#[derive(Deserialize)]
struct App {
    slug: Option<String>,
}

impl From<CheckRun> for Check {
    fn from(run: CheckRun) -> Check {
        let is_actions_job = run.app.is_some_and(|app| app.slug.as_deref() == Some("github-actions"));
        let said = [run.output.title, run.output.summary, run.output.text];
        Check {
            name: run.name,
            state: match run.conclusion.as_deref() {
                Some("success" | "neutral" | "skipped") => CheckState::Passed,
                Some("failure" | "timed_out") => CheckState::Failed,
                Some("cancelled") => CheckState::Stalled("was cancelled"),
                Some("action_required") => CheckState::Stalled("waits for someone to act on the forge"),
                Some(_) => CheckState::Stalled("ended without a verdict"),
                None => CheckState::Undecided,
            },
            summary: said.into_iter().flatten().collect::<Vec<_>>().join("\n"),
            url: run.html_url,
            source: CheckSource::CheckRun { id: run.id, is_actions_job },
        }
    }
}

pub async fn check_runs(forge: &Forge, commit: &str) -> Result<Vec<Check>> {
    let url = forge.route(&format!("commits/{commit}/check-runs"));
    match forge.http.list::<CheckRun>(url, Some("check_runs")).await {
        // A check that cannot be read has not passed.
        Err(error) if error.code == Code::Forbidden => Ok(vec![Check {
            name: "check runs".into(),
            state: CheckState::Stalled("cannot be read with this token"),
            summary: error.message,
            url: None,
            source: CheckSource::Status,
        }]),
        listed => Ok(listed?.into_iter().map(Into::into).collect()),
    }
}

#[derive(Deserialize)]
struct Annotation {
    path: String,
    start_line: u64,
    message: Option<String>,
}

pub async fn log(forge: &Forge, check: &Check) -> Result<String> {
    let CheckSource::CheckRun { id, is_actions_job } = check.source else { return Ok(String::new()) };
    let mut url = forge.route(&format!("check-runs/{id}/annotations"));
    url.query_pairs_mut().append_pair("per_page", MAX_ANNOTATIONS);
    let annotations: Vec<Annotation> = if_offered(forge.http.get(url).await)?.unwrap_or_default();
    let mut parts = Vec::new();
    // A job of Actions has the id of its check run.
    if is_actions_job {
        let log = forge.http.log(forge.route(&format!("actions/jobs/{id}/logs"))).await;
        parts.extend(if_offered(log)?.as_deref().map(logs::excerpt));
    }
    parts.extend(annotations.into_iter().map(|it| {
        let message = brain_proto::text::clip(&it.message.unwrap_or_default(), 300);
        format!("{}:{}: {message}", it.path, it.start_line)
    }));
    Ok(parts.join("\n"))
}

#[derive(Deserialize)]
struct Event {
    event: Option<String>,
    actor: Option<wire::User>,
    label: Option<wire::Label>,
}

pub async fn labeller(forge: &Forge, number: u64, label: &str) -> Result<String> {
    let events: Vec<Event> = forge.http.list(forge.route(&format!("issues/{number}/events")), None).await?;
    let last = events.into_iter().rfind(|event| event.label.as_ref().is_some_and(|it| it.is(label)));
    Ok(wire::person(last.filter(|it| it.event.as_deref() == Some("labeled")).and_then(|it| it.actor)))
}
