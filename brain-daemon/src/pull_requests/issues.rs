//! Turns the tracker's issues into the text of tasks.

use super::{prompt, rules};
use crate::forge::Remote;
use crate::runs::state::pull_request::LinkedIssue;
use brain_forge::{Forge, Issue};
use brain_proto::{Error, Result, text};
use std::collections::{HashMap, HashSet};

/// Each takes a few requests. The next command takes the rest.
const MAX_AT_ONCE: usize = 200;

pub struct IssueTask {
    /// The same for one issue, whenever and however it is asked for.
    pub key: String,
    pub issue: LinkedIssue,
    pub task: String,
}

pub struct Tracker<'a> {
    forge: &'a Forge,
    /// The keys of the issues that are tasks already, whose comments and labels need not be read.
    taken: &'a HashSet<String>,
    writers: HashMap<String, bool>,
    pub notes: Vec<String>,
}

impl<'a> Tracker<'a> {
    pub fn new(remote: &'a Remote, taken: &'a HashSet<String>) -> Tracker<'a> {
        Tracker { forge: &remote.forge, taken, writers: HashMap::new(), notes: Vec::new() }
    }

    /// The user vouches for the issues that they name, and someone with write access for each label.
    pub async fn tasks(&mut self, numbers: &[u64], label: Option<&str>) -> Result<Vec<IssueTask>> {
        if numbers.len() > MAX_AT_ONCE {
            return Err(Error::invalid(format!("at most {MAX_AT_ONCE} issues can be named at once"))
                .hint("Add the rest with another command."));
        }
        self.forge.check_access().await?;
        let mut issues: Vec<Issue> = Vec::new();
        for number in numbers {
            let issue = self.forge.issue(*number).await?;
            if !issue.is_open && !self.is_taken(&issue) {
                return Err(Error::invalid(format!("issue #{number} is closed")).hint("Reopen it first."));
            }
            issues.push(issue);
        }
        if let Some(label) = label {
            issues.extend(self.labelled(label).await?);
        }
        let mut seen = HashSet::new();
        issues.retain(|issue| seen.insert(issue.number));
        let mut tasks = Vec::new();
        for issue in issues {
            tasks.push(self.task(issue).await?);
        }
        Ok(tasks)
    }

    async fn labelled(&mut self, label: &str) -> Result<Vec<Issue>> {
        Error::check_size("label", label, 200)?;
        let listed = self.forge.labelled_issues(label).await?;
        if listed.is_empty() {
            self.notes.push(format!(
                "No open issue of {} has the label {label:?}.",
                self.forge.address.repository()
            ));
        }
        let (mut issues, mut passed_over, mut new) = (Vec::new(), Vec::new(), 0);
        for issue in listed {
            if self.is_taken(&issue) {
                issues.push(issue);
            } else if new == MAX_AT_ONCE {
                self.notes.push(format!(
                    "Only {MAX_AT_ONCE} issues are taken at once. Repeat the command for more."
                ));
                break;
            } else if self.can_write(&self.forge.labeller(issue.number, label).await?).await? {
                new += 1;
                issues.push(issue);
            } else {
                passed_over.push(format!("#{}", issue.number));
            }
        }
        if !passed_over.is_empty() {
            self.notes.push(format!(
                "Passed over {}, since the label is not from a person with write access. --issue N takes one all the same.",
                text::list(passed_over, 20)
            ));
        }
        Ok(issues)
    }

    async fn task(&mut self, issue: Issue) -> Result<IssueTask> {
        let mut comments = Vec::new();
        if !self.is_taken(&issue) {
            for comment in self.forge.comments(issue.number).await? {
                if rules::may_be_request(&comment) && self.can_write(&comment.author).await? {
                    comments.push(comment);
                }
            }
        }
        let hide = |text: &str| self.forge.token().hide_itself_in(text);
        let title = text::headline(&text::strip_control(&hide(&issue.title)), 200);
        Ok(IssueTask {
            key: self.key(&issue),
            task: hide(&prompt::issue(&issue, &comments)),
            issue: LinkedIssue { number: issue.number, title },
        })
    }

    fn key(&self, issue: &Issue) -> String {
        let address = &self.forge.address;
        format!("issue:{}/{}#{}", address.host(), address.repository(), issue.number).to_lowercase()
    }

    fn is_taken(&self, issue: &Issue) -> bool {
        self.taken.contains(&self.key(issue))
    }

    async fn can_write(&mut self, login: &str) -> Result<bool> {
        if let Some(known) = self.writers.get(login) {
            return Ok(*known);
        }
        let can_write = self.forge.can_write(login).await?;
        self.writers.insert(login.to_owned(), can_write);
        Ok(can_write)
    }
}
