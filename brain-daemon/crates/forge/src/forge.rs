//! One repository on a forge.

use crate::address::{Address, Kind};
use crate::http::Http;
use crate::token::Token;
use crate::types::{Check, Comment, Discussion, Issue, MergeMethod, NewPullRequest, PullRequest};
use crate::wire::{self, Verdict};
use crate::{gitea, github};
use brain_proto::{Code, Error, Result};
use reqwest::{Method, Url};
use serde::de::IgnoredAny;
use serde_json::json;
use std::sync::Arc;
use std::time::Duration;

/// Clones share a cache and a rate limit.
#[derive(Clone)]
pub struct Forge {
    pub address: Address,
    pub(crate) http: Arc<Http>,
}

impl Forge {
    pub fn new(address: Address, token: Token) -> Result<Forge> {
        Ok(Forge { http: Arc::new(Http::new(&address, token)?), address })
    }

    /// Another repository of the same API. A rate limit holds for all that a token does.
    pub fn for_repository(&self, address: &Address) -> Option<Forge> {
        let is_same = (address.kind, &address.api) == (self.address.kind, &self.address.api);
        is_same.then(|| Forge { address: address.clone(), http: self.http.clone() })
    }

    /// Whether it has a clone.
    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.http) > 1
    }

    pub fn token(&self) -> &Token {
        &self.http.token
    }

    /// How long a rate limit still forbids requests.
    pub fn paused_for(&self) -> Duration {
        self.http.paused_for()
    }

    /// Fails unless the repository exists and, as far as the forge says, the token may push to it.
    pub async fn check_access(&self) -> Result<()> {
        let (name, host) = (self.address.repository(), self.address.host());
        let repository: wire::Repository =
            if_found(self.http.get(self.route("")).await)?.ok_or_else(|| {
                Error::invalid(format!("{host} has no repository {name}, or the token may not see it"))
                    .hint("Check the token, the remote's URL, and `kind` under [forge] in brain.toml.")
            })?;
        if repository.archived == Some(true) {
            return Err(Error::invalid(format!("{name} is archived")).hint("Use another remote."));
        }
        // The token of a GitHub App has no role, so it is shown as having no permission at all.
        if repository.permissions.is_some_and(|allowed| allowed.pull && !allowed.push) {
            return Err(Error::forbidden(format!("the token may not push to {name}"))
                .hint("Use a token with write access. Pull requests from a fork are not supported."));
        }
        Ok(())
    }

    /// The commit at the tip of a branch, if the branch exists.
    pub async fn branch_tip(&self, branch: &str) -> Result<Option<String>> {
        let found = if_found(self.http.get(self.route(&format!("branches/{branch}"))).await)?;
        Ok(found.map(|branch: wire::Branch| branch.commit.sha))
    }

    /// Returns the branch's pull request, and opens one only if there is none. So it is safe to repeat.
    pub async fn open(&self, new: &NewPullRequest) -> Result<PullRequest> {
        if let Some(existing) = self.find(&new.branch, &new.base).await? {
            return Ok(existing);
        }
        let created =
            if self.is_github() { github::create(self, new).await } else { gitea::create(self, new).await };
        match created {
            Ok(pull) => Ok(pull.into()),
            // The reply may have been lost, or an earlier request may have arrived only now.
            Err(error) => self.find(&new.branch, &new.base).await.ok().flatten().ok_or(error),
        }
    }

    async fn find(&self, branch: &str, base: &str) -> Result<Option<PullRequest>> {
        let found = if self.is_github() {
            github::find(self, branch).await
        } else {
            gitea::find(self, branch, base).await
        };
        Ok(found?.map(Into::into))
    }

    pub async fn pull_request(&self, number: u64) -> Result<PullRequest> {
        self.http.get::<wire::Pull>(self.route(&format!("pulls/{number}"))).await.map(Into::into)
    }

    /// Merges only if the branch is still at `head`. An error with the code `Conflict` means "not now".
    pub async fn merge(&self, number: u64, head: &str, method: Option<MergeMethod>) -> Result<()> {
        let method = match method {
            Some(method) => method.to_string(),
            None => match self.http.get(self.route("")).await? {
                wire::Repository { default_merge_style: Some(style), .. } => style,
                wire::Repository { allow_merge_commit: None | Some(true), .. } => "merge".into(),
                wire::Repository { allow_squash_merge: Some(true), .. } => "squash".into(),
                _ => "rebase".into(),
            },
        };
        let (verb, body) = match self.is_github() {
            true => (Method::PUT, json!({ "sha": head, "merge_method": method })),
            false => (Method::POST, json!({ "head_commit_id": head, "Do": method })),
        };
        self.http
            .write::<IgnoredAny>(verb, self.route(&format!("pulls/{number}/merge")), body)
            .await
            .map(drop)
    }

    /// The ordinary comments of an issue or a pull request, the oldest first.
    pub async fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        let listed = self.http.list(self.route(&format!("issues/{number}/comments")), None).await?;
        Ok(listed.into_iter().map(|remark: wire::Remark| remark.into_comment("comment", None)).collect())
    }

    /// After an error the comment may be there all the same, so look before trying again.
    pub async fn comment(&self, number: u64, body: &str) -> Result<()> {
        let (url, body) = (self.route(&format!("issues/{number}/comments")), self.token().hide_in(body));
        self.http.write::<IgnoredAny>(Method::POST, url, json!({ "body": body })).await.map(drop)
    }

    pub async fn discussion(&self, number: u64) -> Result<Discussion> {
        let mut discussion = Discussion { comments: self.comments(number).await?, objectors: Vec::new() };
        let reviews: Vec<wire::Review> =
            self.http.list(self.route(&format!("pulls/{number}/reviews")), None).await?;
        let on_lines = match self.is_github() {
            true => github::line_comments(self, number, &reviews).await?,
            false => gitea::line_comments(self, number, &reviews).await?,
        };
        for review in reviews {
            let (verdict, author) = (review.verdict(), wire::person(review.user));
            if matches!(verdict, Verdict::Approves | Verdict::Objects | Verdict::Dismissed) {
                discussion.objectors.retain(|objector| *objector != author);
                discussion.objectors.extend((verdict == Verdict::Objects).then(|| author.clone()));
            }
            if matches!(verdict, Verdict::Objects | Verdict::Comments) {
                let (key, body) = (format!("review:{}", review.id), review.body.unwrap_or_default());
                discussion.comments.push(Comment { key, author, body, ..Comment::default() });
            }
        }
        discussion.comments.extend(on_lines);
        Ok(discussion)
    }

    /// The latest result of each check of a commit.
    pub async fn checks(&self, commit: &str) -> Result<Vec<Check>> {
        let url = self.route(&format!("commits/{commit}/status"));
        let statuses: Vec<wire::Status> = self.http.list(url, Some("statuses")).await?;
        let mut checks: Vec<Check> = statuses.into_iter().map(Into::into).collect();
        if self.is_github() {
            checks.extend(github::check_runs(self, commit).await?);
        }
        Ok(checks)
    }

    /// The end of a failed check's log. It is empty if the forge has none, as for an outside service.
    pub async fn log(&self, commit: &str, check: &Check) -> Result<String> {
        let log = if self.is_github() {
            github::log(self, check).await
        } else {
            gitea::log(self, commit, check).await
        };
        Ok(self.token().hide_in(&log?))
    }

    /// False wherever the forge does not prove it.
    pub async fn can_write(&self, login: &str) -> Result<bool> {
        if login.is_empty() || login.contains('/') {
            return Ok(false);
        }
        let asked = if_found(self.http.get(self.route(&format!("collaborators/{login}/permission"))).await);
        let answer = asked.map(|found| found.is_some_and(|it: wire::Permission| it.can_write()));
        match answer {
            Ok(false) if !self.is_github() => gitea::is_in_writing_team(self, login).await,
            Err(error) if !self.is_github() && error.code == Code::Forbidden => {
                gitea::can_write_without_admin(self, login).await
            }
            answer => answer,
        }
    }

    pub async fn issue(&self, number: u64) -> Result<Issue> {
        let found: Option<wire::Ticket> =
            if_found(self.http.get(self.route(&format!("issues/{number}"))).await)?;
        found.filter(|ticket| ticket.pull_request.is_none()).map(Into::into).ok_or_else(|| {
            Error::not_found(format!("{} has no issue #{number}", self.address.repository()))
                .hint("Give the number of an issue, not of a pull request.")
        })
    }

    /// The open issues with a label, the oldest first.
    pub async fn labelled_issues(&self, label: &str) -> Result<Vec<Issue>> {
        let mut url = self.route("issues");
        url.query_pairs_mut().append_pair("state", "open");
        // A comma would separate two labels.
        if !label.contains(',') {
            url.query_pairs_mut().append_pair("labels", label);
        }
        let listed: Vec<wire::Ticket> = self.http.list(url, None).await?;
        // Gitea lists every issue if it does not know the label.
        let wanted = listed.into_iter().filter(|it| it.pull_request.is_none() && it.has_label(label));
        let mut issues: Vec<Issue> = wanted.map(Into::into).collect();
        issues.sort_by_key(|issue| issue.number);
        issues.dedup_by_key(|issue| issue.number);
        Ok(issues)
    }

    /// Who last put the label on an issue. Empty if that is not known, or was a bot.
    pub async fn labeller(&self, number: u64, label: &str) -> Result<String> {
        match self.is_github() {
            true => github::labeller(self, number, label).await,
            false => gitea::labeller(self, number, label).await,
        }
    }

    fn is_github(&self) -> bool {
        self.address.kind == Kind::GitHub
    }

    /// `path` is below the repository's own route.
    pub(crate) fn route(&self, path: &str) -> Url {
        let below = path.split('/').filter(|part| !part.is_empty());
        self.http.url(["repos", &self.address.owner, &self.address.name].into_iter().chain(below))
    }

    /// The fields of a new pull request that both forges take. A draft is marked in its title if `is_wip`.
    pub(crate) fn fields_of(&self, new: &NewPullRequest, is_wip: bool) -> serde_json::Value {
        let title = format!("{}{}", if is_wip { "WIP: " } else { "" }, self.token().hide_in(&new.title));
        json!({ "head": new.branch, "base": new.base, "title": title, "body": self.token().hide_in(&new.body) })
    }
}

pub(crate) fn if_found<T>(reply: Result<T>) -> Result<Option<T>> {
    match reply {
        Err(error) if error.code == Code::NotFound => Ok(None),
        reply => reply.map(Some),
    }
}

/// For what a forge may lack or withhold. Only an error that may go away by itself is passed on.
pub(crate) fn if_offered<T>(reply: Result<T>) -> Result<Option<T>> {
    match reply {
        Err(error) if error.code != Code::Unavailable => Ok(None),
        reply => reply.map(Some),
    }
}
