//! Runs one check on one commit. Results are kept on disk by tree and command, so none is worked
//! out twice, whether for another round, a blame trial or after a restart.

use super::alone::{self, Retry};
use super::checkout::{Doubts, GateCheckout};
use super::lanes;
use crate::workspace::activity::{self, Company, Reservation};
use crate::workspace::dependencies::{INSTALL_WORKTREE, MAX_LOG_BYTES, SetupFailure};
use crate::workspace::{RunContext, siblings};
use brain_checks::{Check, Diagnostic, Kind, TreeEnvironment, Verdict, languages};
use brain_git::{CommitId, TreeId};
use brain_process::{End, Keeper, Purpose, Spec};
use brain_proto::files::{read_json, write_json};
use brain_proto::paths::create_private_dir;
use brain_proto::text::{clip, fingerprint};
use brain_proto::{Context, Result, Seconds};
use brain_support::secrets::Secrets;
use brain_support::trash::Trash;
use brain_support::{blocking, files, lock_path};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// Names that no agent's worktree can have.
const WORKTREE: &str = "gate.tree";
const REPLICA: &str = "gate.replica";
const MAX_DIFF_BYTES: usize = 1_500;
/// A larger ignored folder is build output or data, and is left out of the replica.
const MAX_REPLICATED_BYTES: u64 = 256 << 20;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckResult {
    /// `None` if the check's project is not in the tree.
    pub verdict: Option<Verdict>,
    pub timed_out: bool,
    pub seconds: f64,
    pub log: Option<PathBuf>,
    /// The tracked files that it changed, each with the start of its diff.
    pub rewritten: Vec<(String, String)>,
    /// Signs that it exited with 0 before it had run its tests. They count unless the base shows them too.
    pub early_exits: Vec<Diagnostic>,
    /// It could not run because a program was not found.
    pub lacks_tool: bool,
    /// Of the set-up alone: why its failure is no agent's fault, and what is unsure about its success.
    pub excuse: Option<String>,
    pub doubts: Doubts,
    /// Set if it first failed while other agents or checks were running.
    pub retry: Option<Retry>,
}

pub struct CheckRunner<'a> {
    pub context: &'a RunContext,
    pub(super) folder: PathBuf,
    pub(super) timeout: Seconds,
    pub(super) checkout: GateCheckout<'a>,
    trees: HashMap<CommitId, TreeId>,
    /// A commit that the user's folder holds right now, and that is checked there.
    in_place: Option<CommitId>,
    /// An agent is waiting for the result, so a check that failed cannot wait for the agents to end.
    pub has_waiting_agent: bool,
    pub rechecks: Rechecks,
}

/// How a check that has failed is tried again before its failure counts.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Rechecks {
    /// Alone if it had company, and once more to see whether it is flaky.
    All,
    /// For work that has failed once already.
    OnlyAlone,
    /// For a failure that only decides what to try next.
    None,
}

impl<'a> CheckRunner<'a> {
    /// Results are shared by the runners of one `epoch`.
    pub async fn open(context: &'a RunContext, epoch: u32, timeout: Seconds) -> Result<CheckRunner<'a>> {
        stop_orphans(context).await?;
        Ok(CheckRunner {
            context,
            // Version 0.1 kept results under the bare number, and did not clean between checks.
            folder: context.folder.join("checks").join(format!("epoch-{epoch}")),
            timeout,
            checkout: GateCheckout::new(context, WORKTREE, Vec::new()),
            trees: HashMap::new(),
            in_place: None,
            has_waiting_agent: false,
            rechecks: Rechecks::All,
        })
    }

    /// A runner whose checkout is as like the user's as a copy can be: it has their ignored files,
    /// and the same neighbours. It shows whether a check fails only in Brain's folder.
    pub(super) async fn replica(&self) -> Result<CheckRunner<'a>> {
        let context = self.context;
        let checkout = context.git.folder.clone();
        let ignored = context.ignored_in_checkout().await?;
        let ignored: Vec<String> = ignored.into_iter().filter(|path| context.may_copy(path)).collect();
        let (name, home, copied) =
            (replica_name(context), context.app.paths.home.clone(), context.copied_paths.clone());
        let tree = context.trees.join(&name);
        let more_files = blocking(move || {
            siblings::mirror_all(&checkout, &tree)?;
            let is_wanted = |path: &String| {
                let place = checkout.join(path);
                !path.split('/').any(languages::is_dependency_or_cache)
                    && !copied.iter().any(|copied| {
                        Path::new(path).starts_with(copied) || Path::new(copied).starts_with(path)
                    })
                    && !home.starts_with(&place)
                    && files::size_up_to(&place, MAX_REPLICATED_BYTES) <= MAX_REPLICATED_BYTES
            };
            Ok(ignored.iter().map(|path| path.trim_end_matches('/').to_owned()).filter(is_wanted).collect())
        });
        let mut replica = self.in_checkout(&name).with_own_results("replica");
        replica.checkout.more_files = more_files.await?;
        Ok(replica)
    }

    /// A runner with the same results and another checkout.
    pub(super) fn in_checkout(&self, name: &str) -> CheckRunner<'a> {
        CheckRunner {
            context: self.context,
            folder: self.folder.clone(),
            timeout: self.timeout,
            checkout: GateCheckout::new(self.context, name, Vec::new()),
            trees: HashMap::new(),
            in_place: None,
            has_waiting_agent: self.has_waiting_agent,
            rechecks: self.rechecks,
        }
    }

    /// The same runner, with results that the gate never reads.
    pub fn with_own_results(self, name: &str) -> CheckRunner<'a> {
        CheckRunner { folder: self.folder.with_added_extension(name), ..self }
    }

    pub(super) fn has_ignored_files(&self) -> bool {
        !self.checkout.more_files.is_empty()
    }

    /// Runs a check with only the dependencies that the manifests name, even if they are the base's.
    pub(super) async fn run_with_declared_dependencies(
        &mut self,
        commit: &CommitId,
        check: &Check,
    ) -> Result<CheckResult> {
        let mut runner = self.in_checkout(WORKTREE).with_own_results("declared");
        runner.checkout.declared_only = true;
        // The two runners use one checkout.
        self.checkout.touch();
        runner.run(commit, check, 0).await
    }

    /// Runs the `teardown` of every checkout, the agents' too. Call it before any is freed.
    pub async fn tear_down(context: &RunContext) -> Result<()> {
        stop_orphans(context).await?;
        context.tear_down_all().await
    }

    /// Frees the checkouts, the installs and the caches.
    pub async fn clean_up(context: &RunContext) -> Result<()> {
        stop_orphans(context).await?;
        context.clear(&Keeper::at(context.folder.join("setup").join(INSTALL_WORKTREE))).await?;
        context.discard(&context.worktree(WORKTREE)).await?;
        for name in lanes::names().chain([INSTALL_WORKTREE.into(), replica_name(context)]) {
            context.worktree(&name).remove().await?;
        }
        context.leave_cluster().await;
        let trash = Trash::of(&context.app.paths);
        trash.put(&context.cache()).await?;
        trash.put(&context.trees.join(REPLICA)).await
    }

    /// For the `gate` tool, whose caller asks about their folder as it is.
    pub fn check_in_place(&mut self, commit: &CommitId) {
        self.in_place = Some(commit.clone());
    }

    pub(super) fn is_in_place(&self, commit: &CommitId) -> bool {
        self.in_place.as_ref() == Some(commit)
    }

    /// The result of the `attempt`th run of a check on a commit's tree.
    pub async fn run(&mut self, commit: &CommitId, check: &Check, attempt: u32) -> Result<CheckResult> {
        if !self.trees.contains_key(commit) {
            self.trees.insert(commit.clone(), self.context.git.tree_of(commit).await?);
        }
        let key = fingerprint([&*self.trees[commit], &check.folder, &check.command].join("\0"));
        let keeper = Keeper::at(self.folder.join(format!("{key}-{attempt}")));
        let kept = keeper.folder.join("verdict.json");
        // Two lanes may be given the same tree.
        let _turn = lock_path(&keeper.folder).await;
        // The user's folder has more to it than its tree.
        if !self.is_in_place(commit)
            && let Ok(result) = read_json(&kept)
        {
            return Ok(result);
        }
        let asked = check.clone();
        if check.tool.is_some() && !self.context.inspect(commit, move |tree| asked.applies_to(tree)).await? {
            return Ok(CheckResult::default());
        }
        let began = std::time::Instant::now();
        let prepared = if self.is_in_place(commit) {
            Ok(Doubts::default())
        } else {
            self.checkout.prepare(commit).await?
        };
        let mut result = match prepared {
            Ok(doubts) if check.kind == Kind::Setup => {
                CheckResult { verdict: Some(Verdict::Clean), doubts, ..CheckResult::default() }
            }
            // A later attempt only looks for flakiness in a failure that has counted already.
            Ok(_) if attempt > 0 => self.execute(commit, check.clone(), keeper.clone(), None).await?.0,
            Ok(_) => self.execute_and_retry_alone(commit, check, &keeper).await?,
            Err(SetupFailure { errors, log, excuse }) if check.kind == Kind::Setup => CheckResult {
                verdict: Some(Verdict::Failed(errors)),
                seconds: began.elapsed().as_secs_f64(),
                log: Some(log),
                excuse: excuse.map(str::to_owned),
                ..CheckResult::default()
            },
            Err(failure) => CheckResult {
                verdict: Some(Verdict::CouldNotRun(failure.summary())),
                ..CheckResult::default()
            },
        };
        let asked = check.clone();
        if result.verdict == Some(Verdict::Clean)
            && self.context.inspect(commit, move |tree| asked.has_no_tests_in(tree)).await?
        {
            result.verdict = Some(Verdict::NoTests);
        }
        create_private_dir(&keeper.folder)?;
        write_json(&kept, &result).context("keep the check's result")?;
        Ok(result)
    }

    async fn execute_and_retry_alone(
        &mut self,
        commit: &CommitId,
        check: &Check,
        keeper: &Keeper,
    ) -> Result<CheckResult> {
        let (first, company) = self.execute(commit, check.clone(), keeper.clone(), None).await?;
        let may_have_clashed = (company.agents || company.commands) && !self.context.isolates_checks;
        if !may_have_clashed || self.rechecks == Rechecks::None || !alone::may_vary(check, &first) {
            return Ok(first);
        }
        // Before the reservation, which would hold back the checkout's own set-up.
        if !self.is_in_place(commit) && self.checkout.prepare(commit).await?.is_err() {
            return Ok(first);
        }
        let is_on_request = self.in_place.is_some() || self.has_waiting_agent;
        let Some(reservation) = alone::wait(self.context, &first, company, is_on_request).await? else {
            return Ok(CheckResult { retry: (!is_on_request).then_some(Retry::NeverAlone), ..first });
        };
        let (second, _) = self.execute(commit, check.clone(), keeper.clone(), Some(reservation)).await?;
        let has_passed = matches!(second.verdict, Some(Verdict::Clean));
        Ok(CheckResult { retry: has_passed.then_some(Retry::PassedAlone), ..second })
    }

    /// Also returns what else was running meanwhile.
    async fn execute(
        &mut self,
        commit: &CommitId,
        check: Check,
        keeper: Keeper,
        reservation: Option<Reservation>,
    ) -> Result<(CheckResult, Company)> {
        let (context, app) = (self.context, &self.context.app);
        let tree = if self.is_in_place(commit) {
            context.git.folder.clone()
        } else {
            self.checkout.path().to_owned()
        };
        let cache = context.cache_of(&tree);
        let is_for_pod = context.is_remote();
        let env = blocking({
            let (check, root, checkout, cache, env) = (
                check.clone(),
                tree.clone(),
                context.git.folder.clone(),
                cache.clone(),
                context.process_env.clone(),
            );
            move || {
                TreeEnvironment {
                    root: &root,
                    checkout: &checkout,
                    cache: &cache,
                    hides_user_installs: false,
                    is_for_pod,
                }
                .for_check(&check, &env)
            }
        });
        let env = env.await?;
        if let Some(missing) = check.missing_tool(&tree, &env) {
            let verdict = Some(Verdict::CouldNotRun(missing.to_string()));
            return Ok((
                CheckResult { verdict, lacks_tool: true, ..CheckResult::default() },
                Company::default(),
            ));
        }
        context.clear(&keeper).await?;
        let half_the_cores = std::thread::available_parallelism().map_or(2, |cores| (cores.get() / 2).max(2));
        let limit = app.settings().await.max_checks.unwrap_or(half_the_cores);

        // The slots are this machine's. The checks that a reservation holds back may have taken them all.
        let (_slot, running) = if context.is_remote() {
            (None, context.enter(activity::Kind::Command).await?)
        } else if reservation.is_some() {
            (Some(app.check_limit.take()), app.activity.enter(activity::Kind::Command))
        } else {
            let slot = context.unless_cancelled(app.check_limit.wait_for_one(Some(limit))).await?;
            (Some(slot), context.enter(activity::Kind::Command).await?)
        };

        let mut readable = context.repository_paths();
        // The replica's neighbours are links in the folders above it.
        readable.extend(Some(context.trees.join(REPLICA)).filter(|replica| tree.starts_with(replica)));
        let spec = Spec {
            writable: vec![tree.clone(), cache],
            readable,
            sandboxed: context.sandboxes_checks && check.kind != Kind::Named,
            ..Spec::shell(
                Purpose::Check,
                &check.command,
                &tree.join(&check.folder).components().collect::<PathBuf>(),
                env,
                self.timeout.limit(),
            )
        };
        self.checkout.touch();
        let mut exit = context.run_entered(&keeper, &spec).await?;
        let company = running.company();
        drop((running, reservation));
        if exit.end == End::Lost {
            context.clear(&keeper).await?;
            if !self.is_in_place(commit) && self.checkout.prepare(commit).await?.is_ok() {
                self.checkout.touch();
            }
            exit = context.run(&keeper, &spec).await?;
        }
        let (mut rewritten, mut reports) = (Vec::new(), Vec::<PathBuf>::new());
        if !self.is_in_place(commit) && self.checkout.worktree.exists() {
            rewritten = self.checkout.worktree.rewritten_files(commit).await?;
            // The checkout was clean, so any report in it is this check's.
            let made = self.checkout.worktree.untracked_paths(&self.checkout.kept, false).await?;
            reports = made.iter().filter(|path| path.ends_with(".xml")).map(|path| tree.join(path)).collect();
        }
        let has_files = !reports.is_empty() || !rewritten.is_empty();
        let secrets = if has_files { context.secrets(&spec.env).await? } else { Secrets::default() };
        blocking(move || {
            reports.iter().try_for_each(|report| secrets.hide_in_file(report))?;
            rewritten.iter_mut().for_each(|(_, diff)| *diff = secrets.hide(diff).into_owned());
            let verdict = check.read(&tree, &keeper, &exit.end, &reports);
            let early_exits = if verdict == Verdict::Clean {
                check.signs_of_early_exit(&tree, &keeper)
            } else {
                Vec::new()
            };
            let log = write_log(&keeper, &check, &exit.end, &verdict, &rewritten)
                .context("write the check's log")?;
            rewritten.iter_mut().for_each(|(_, diff)| {
                *diff = clip(diff.find("\n@@").map_or("", |at| &diff[at + 1..]), MAX_DIFF_BYTES)
            });
            Ok(CheckResult {
                verdict: Some(verdict),
                timed_out: exit.end == End::TimedOut,
                seconds: exit.seconds,
                log: Some(log),
                rewritten,
                early_exits,
                lacks_tool: matches!(exit.end, End::Exited(126 | 127)),
                ..CheckResult::default()
            })
        })
        .await
        .map(|result| (result, company))
    }
}

/// Two levels down and under the checkout's own name, so that `..` and `../..` can be mirrored.
fn replica_name(context: &RunContext) -> String {
    let name = |path: Option<&Path>| {
        path.and_then(Path::file_name).map_or("root".into(), |name| name.to_string_lossy().into_owned())
    };
    let checkout = &context.git.folder;
    format!("{REPLICA}/{}/{}", name(checkout.parent()), name(Some(checkout)))
}

/// One file for people and agents: every error in plain words, then what the check printed and changed.
fn write_log(
    keeper: &Keeper,
    check: &Check,
    end: &End,
    verdict: &Verdict,
    rewritten: &[(String, String)],
) -> std::io::Result<PathBuf> {
    let mut text = format!("`{}` {end}\n\n", check.name);
    if let Verdict::Failed(diagnostics) = verdict {
        for diagnostic in diagnostics.iter().filter(|diagnostic| !diagnostic.opaque) {
            let line = diagnostic.line.map(|line| format!(":{line}")).unwrap_or_default();
            let place = diagnostic
                .file
                .iter()
                .map(|file| format!("{file}{line}: "))
                .chain(diagnostic.test.iter().map(|test| format!("{test}: ")));
            text.extend(place.chain([format!("{}\n", diagnostic.message)]));
        }
    }
    for (title, path) in [("stdout", keeper.stdout()), ("stderr", keeper.stderr())] {
        text.push_str(&format!("\n--- {title}\n{}", files::marked_tail(&path, MAX_LOG_BYTES)));
        let _ = std::fs::remove_file(path);
    }
    if !rewritten.is_empty() {
        text.push_str("\n--- changes that it made to tracked files\n");
        text.extend(rewritten.iter().map(|(_, diff)| format!("{diff}\n")));
    }
    let log = keeper.folder.join("check.log");
    std::fs::write(&log, text).map(|()| log)
}

/// A check that an earlier daemon left running must end before its checkout is touched.
async fn stop_orphans(context: &RunContext) -> Result<()> {
    let checks =
        files::children(&context.folder.join("checks")).into_iter().flat_map(|epoch| files::children(&epoch));
    // An agent's set-up may be running rightly, beside this gate, so only the gate's own is ended.
    let setups = lanes::names().chain([WORKTREE.into()]).map(|name| context.folder.join("setup").join(name));
    for keeper in checks.chain(setups).map(Keeper::at) {
        if keeper.is_alive() {
            context.clear(&keeper).await?;
        }
    }
    Ok(())
}
