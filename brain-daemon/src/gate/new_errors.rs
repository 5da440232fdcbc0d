//! Tells the errors that the agents caused from those that the base has too.

use super::check_runner::CheckResult;
use super::{CheckRunner, Rules};
use crate::workspace::dependencies::MAX_LOG_BYTES;
use brain_checks::{Check, Diagnostic, Install, Kind, Verdict, guard, languages};
use brain_git::CommitId;
use brain_proto::{Error, Result, text};
use brain_support::{blocking, files};
use std::collections::HashMap;

/// The rest are in the log, and are named once these are fixed.
const MAX_REWRITES_REPORTED: usize = 50;

impl CheckRunner<'_> {
    /// A check's new errors on a commit; `None` if it could not run.
    pub async fn failures(
        &mut self,
        commit: &CommitId,
        rules: &Rules,
        check: &Check,
        attempt: u32,
    ) -> Result<Option<Vec<Diagnostic>>> {
        let setup = self.run_setup(commit).await?;
        if check.kind == Kind::Setup {
            return Ok(setup.excuse.is_none().then(|| errors_of(&setup)));
        }
        if !errors_of(&setup).is_empty() {
            return Ok(None);
        }
        let result = self.run(commit, check, attempt).await?;
        // Blame must see this error too, in order to find who removed the tests.
        if matches!(check.kind, Kind::Tests | Kind::Named)
            && matches!(result.verdict, None | Some(Verdict::NoTests))
            && matches!(self.at_base(rules, check).await?.verdict, Some(Verdict::Clean | Verdict::Failed(_)))
        {
            return Ok(Some(vec![no_tests_left(check)]));
        }
        self.new_errors(&result, rules, check).await
    }

    /// The errors in a result that the base does not have; `None` if the machine kept it from running.
    pub(super) async fn new_errors(
        &mut self,
        result: &CheckResult,
        rules: &Rules,
        check: &Check,
    ) -> Result<Option<Vec<Diagnostic>>> {
        if let Some(Verdict::CouldNotRun(why)) = &result.verdict {
            // If the tool was there at the base, then a change took it away.
            let ran_before =
                |at_base: CheckResult| !matches!(at_base.verdict, None | Some(Verdict::CouldNotRun(_)));
            if !result.lacks_tool || !ran_before(self.at_base(rules, check).await?) {
                return Ok(None);
            }
            let message = format!("`{}` can no longer run\n{why}", check.name);
            return Ok(Some(vec![Diagnostic { message, ..Diagnostic::default() }]));
        }
        let mut errors = errors_of(result);
        // A check that the user named must pass outright, so for it no error is old.
        if !errors.is_empty() && check.kind != Kind::Named {
            errors = subtract(errors, &errors_of(&self.at_base(rules, check).await?));
        }
        if !result.early_exits.is_empty() {
            errors
                .extend(subtract(result.early_exits.clone(), &self.at_base(rules, check).await?.early_exits));
        }
        let rewrites = self.new_rewrites(result, rules, check).await?;
        if !rewrites.is_empty() {
            // A fixer's exit code says no more than its diff does.
            errors.retain(|error| !error.opaque);
        }
        Ok(Some([rewrites, errors].concat()))
    }

    /// The commit that lands would not be the one that was checked, so each such change is an error.
    pub(super) async fn new_rewrites(
        &mut self,
        result: &CheckResult,
        rules: &Rules,
        check: &Check,
    ) -> Result<Vec<Diagnostic>> {
        if result.rewritten.is_empty() {
            return Ok(Vec::new());
        }
        let before = self.at_base(rules, check).await?.rewritten;
        let new = result.rewritten.iter().filter(|(path, _)| before.iter().all(|(old, _)| old != path));
        let error = |(path, diff): &(String, String)| Diagnostic {
            file: Some(path.clone()),
            message: format!(
                "`{}` changes this file, so make that change yourself:\n{diff}",
                text::headline(&check.name, 200)
            ),
            ..Diagnostic::default()
        };
        Ok(new.take(MAX_REWRITES_REPORTED).map(error).collect())
    }

    /// Why the errors that a result shares with the base excuse nothing, if they do not: behind
    /// them, the check may never have reached the code.
    pub(super) async fn distrust_of_base(
        &mut self,
        result: &CheckResult,
        rules: &Rules,
        check: &Check,
    ) -> Result<Option<Error>> {
        let (Some(base), errors) = (&rules.base, errors_of(result)) else { return Ok(None) };
        if errors.is_empty() {
            return Ok(None);
        }
        if check.kind == Kind::Named {
            return self.needs_ignored_file(base, &errors, check).await;
        }
        let mut shared = errors_of(&self.at_base(rules, check).await?);
        shared.retain(|old| errors.iter().any(|error| error.identity() == old.identity()));
        let Some(first) = shared.first() else { return Ok(None) };
        let name = &check.name;
        let way_out = "Fix that, or leave the check out with --check, --no-tests or --no-lint; `resume` takes those too.";

        let in_replica = self.replica().await?.run(base, check, 0).await?;
        let theirs = errors_of(&in_replica);
        let is_conclusive = !matches!(in_replica.verdict, None | Some(Verdict::CouldNotRun(_)))
            && theirs.iter().all(|error| !error.opaque);
        if is_conclusive && let Some(error) = subtract(shared.clone(), &theirs).first() {
            return Ok(Some(fails_only_in_a_clone(check, error)));
        }
        if shared.iter().any(|error| error.opaque) {
            let message = format!(
                "`{name}` fails with no error that Brain can read, and did so before the run too: {}",
                describe(first)
            );
            return Ok(Some(Error::conflict(message).hint(way_out)));
        }
        // In `eslint . && jest`, an old lint error keeps the tests from ever running.
        let stops_before_tests = check.is_test_script()
            && errors.iter().all(|error| error.test.is_none())
            && !shows_tests(result).await?;
        if stops_before_tests || (check.kind != Kind::Lint && errors.iter().all(is_outside_the_code)) {
            let message = format!(
                "`{name}` stops before it reaches the code, and did so before the run too: {}",
                describe(first)
            );
            return Ok(Some(Error::conflict(message).hint(way_out)));
        }
        Ok(None)
    }

    /// A named check that fails at the base is usually the task. It is not if the user's ignored files make it pass.
    async fn needs_ignored_file(
        &mut self,
        base: &CommitId,
        errors: &[Diagnostic],
        check: &Check,
    ) -> Result<Option<Error>> {
        let mut replica = self.replica().await?;
        let unsent = self.context.unsent_files().await?;
        if !replica.has_ignored_files() && unsent.is_empty() {
            return Ok(None);
        }
        let at_base = errors_of(&self.run(base, check, 0).await?);
        let Some(error) =
            errors.iter().find(|error| at_base.iter().any(|old| old.identity() == error.identity()))
        else {
            return Ok(None);
        };
        // No pod may have those, so only the error can tell that one is missed.
        let mut missed = unsent.iter().filter_map(|entry| missing_path(&error.message, entry));
        let is_only_here =
            |file: &&str| self.context.git.folder.join(file).exists() && !self.context.may_copy(file);
        if let Some(file) = missed.find(is_only_here) {
            let message = format!(
                "`{}` fails in a pod even without the agents' changes, and names {file}, which stays on this machine: {}",
                check.name,
                describe(error)
            );
            return Ok(Some(
                Error::conflict(message)
                    .hint("List it under `copy` in brain.toml to send it to the cluster."),
            ));
        }
        let passes =
            replica.has_ignored_files() && replica.run(base, check, 0).await?.verdict == Some(Verdict::Clean);
        Ok(passes.then(|| fails_only_in_a_clone(check, error)))
    }

    /// The commit was checked with Brain's install, and the base with the user's. If the base has
    /// one of the `new` errors once it gets Brain's install too, no agent caused it.
    pub(super) async fn undeclared_at_base(
        &mut self,
        commit: &CommitId,
        rules: &Rules,
        check: &Check,
        new: &[Diagnostic],
    ) -> Result<Option<Error>> {
        let Some(base) = &rules.base else { return Ok(None) };
        if new.is_empty() || !self.context.install || self.is_in_place(commit) {
            return Ok(None);
        }
        let (before, after) = (self.context.installs(base).await?, self.context.installs(commit).await?);
        let was_replaced = |old: &Install| {
            old.is_often_incomplete
                && check.may_need(&old.manifest)
                && after.iter().all(|it| it.key != old.key)
        };
        if !before.iter().any(was_replaced) {
            return Ok(None);
        }
        let with_users = errors_of(&self.at_base(rules, check).await?);
        let with_declared = errors_of(&self.run_with_declared_dependencies(base, check).await?);
        let is_among = |errors: &[Diagnostic], error: &Diagnostic| {
            errors.iter().any(|it| it.identity() == error.identity())
        };
        let Some(error) =
            new.iter().find(|error| is_among(&with_declared, error) && !is_among(&with_users, error))
        else {
            return Ok(None);
        };
        let message = format!(
            "`{}` fails with the declared dependencies even without the agents' changes, though not with what you have installed: {}",
            check.name,
            describe(error)
        );
        let hint = "Add what it needs to the project's manifests, or install it with `setup` in brain.toml.";
        Ok(Some(Error::conflict(message).hint(hint)))
    }

    pub(super) async fn at_base(&mut self, rules: &Rules, check: &Check) -> Result<CheckResult> {
        match &rules.base {
            Some(base) => self.run(base, check, 0).await,
            None => Ok(CheckResult::default()),
        }
    }

    /// Installs a commit's dependencies and runs `setup` on it, with the failures as a check's.
    pub(super) async fn run_setup(&mut self, commit: &CommitId) -> Result<CheckResult> {
        let context = self.context;
        if self.is_in_place(commit) {
            return Ok(CheckResult::default());
        }
        let (checkout, trees) = (context.git.folder.clone(), context.app.paths.state.join("worktrees"));
        let escapes = context
            .compare(&context.base, commit, move |base, result| {
                guard::escapes(base, result, &checkout, &trees)
            })
            .await?;
        if !escapes.is_empty() {
            return Ok(CheckResult { verdict: Some(Verdict::Failed(escapes)), ..CheckResult::default() });
        }
        let installs = context.installs(commit).await?;
        if installs.iter().all(|install| install.command.is_none())
            && context.setup_commands(&installs).is_empty()
        {
            return Ok(CheckResult::default());
        }
        self.run(commit, &Check::setup(), 0).await
    }
}

pub(super) fn errors_of(result: &CheckResult) -> Vec<Diagnostic> {
    if let Some(Verdict::Failed(errors)) = &result.verdict { errors.clone() } else { Vec::new() }
}

pub(super) fn no_tests_left(check: &Check) -> Diagnostic {
    let message =
        format!("`{}` ran tests before these changes, and now runs none. Bring them back.", check.name);
    Diagnostic { message, ..Diagnostic::default() }
}

fn fails_only_in_a_clone(check: &Check, error: &Diagnostic) -> Error {
    Error::conflict(format!(
        "`{}` fails in a fresh clone even without the agents' changes, though not in your checkout: {}",
        check.name,
        describe(error)
    ))
    .hint("It needs a file that git does not hold. List that under `copy` in brain.toml, or make it with `setup`.")
}

/// The path that `message` says is missing, if that is `entry`, or is in it when it ends in a slash.
fn missing_path<'a>(message: &'a str, entry: &str) -> Option<&'a str> {
    let missing = brain_support::pattern!(
        r"(?i)no such file|ENOENT|not found|not exist|(can't|cannot|could not|couldn't) (open|find|read|load)"
    );
    let lines = message.lines().filter(|line| missing.is_match(line));
    let words = lines.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && !"._-/".contains(c)));
    let mut endings = words.map(|word| word.trim_end_matches('.')).flat_map(|word| {
        std::iter::once(word).chain(word.match_indices('/').map(move |(at, _)| &word[at + 1..]))
    });
    endings.find(|path| *path == entry || (entry.ends_with('/') && path.starts_with(entry)))
}

async fn shows_tests(result: &CheckResult) -> Result<bool> {
    let Some(log) = result.log.clone() else { return Ok(false) };
    blocking(move || Ok(brain_checks::shows_tests(&files::tail(&log, MAX_LOG_BYTES)))).await
}

/// An error in a manifest or a tool's settings, or in no file at all.
fn is_outside_the_code(error: &Diagnostic) -> bool {
    let is_settings = |file: &str| {
        !languages::is_source(file)
            && (languages::is_manifest(file) || languages::is_check_configuration(file))
    };
    error.test.is_none() && error.file.as_deref().is_none_or(is_settings)
}

pub(super) fn describe(error: &Diagnostic) -> String {
    let place = error.file.as_ref().map(|file| format!("{file}: ")).unwrap_or_default();
    format!("{place}{}", text::clip(error.message.trim(), 700))
}

/// Each old error excuses one like it. A failure that could not be read excuses nothing, since
/// anything might hide behind it.
pub(super) fn subtract(mut errors: Vec<Diagnostic>, old: &[Diagnostic]) -> Vec<Diagnostic> {
    let mut excuses: HashMap<String, usize> = HashMap::new();
    old.iter()
        .filter(|error| !error.opaque)
        .for_each(|error| *excuses.entry(error.identity()).or_default() += 1);
    errors.retain(|error| {
        excuses.get_mut(&error.identity()).filter(|left| **left > 0).map(|left| *left -= 1).is_none()
    });
    errors
}

#[test]
fn an_old_error_excuses_one_like_it_and_an_unreadable_one_none() {
    let error = |message: &str, line, opaque| Diagnostic {
        file: Some("a.py".into()),
        line: Some(line),
        message: message.into(),
        opaque,
        ..Diagnostic::default()
    };
    let now = vec![error("bad", 5, false), error("bad", 9, false), error("crash", 1, true)];
    assert_eq!(subtract(now.clone(), &[error("bad", 2, false), error("crash", 1, true)]), now[1..]);
}

#[test]
fn a_file_is_missed_only_by_its_whole_name() {
    for (message, entry, path) in [
        ("cat: can't open '.env': No such file", ".env", Some(".env")),
        ("ENOENT /work/gate/config/local.json.", "config/local.json", Some("config/local.json")),
        ("ENOENT /work/gate/secrets/test.json", "secrets/", Some("secrets/test.json")),
        ("ENOENT no-secrets/test.json", "secrets/", None),
        ("process.env.A not found, see .env.example", ".env", None),
        ("the server returned 500\nuser not found", "server", None),
    ] {
        assert_eq!(missing_path(message, entry), path, "{message}");
    }
}
