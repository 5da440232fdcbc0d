//! Runs the evaluator. Each commit has a checkout of its own, so no build output passes between entries.

use super::metric::{self, Reading};
use crate::tournaments::state::{Evaluator, Tournament};
use crate::tournaments::update;
use crate::workspace::{RunContext, cancelled_error};
use brain_checks::Check;
use brain_checks::TreeEnvironment;
use brain_process::{End, Keeper, Purpose, Spec};
use brain_proto::{Result, Seconds, document, text};
use brain_support::{blocking, files};
use std::path::Path;

const CHECKOUT: &str = "measured-";
const CACHE: &str = "cache-";
const MAX_OUTPUT_BYTES: u64 = 16 << 20;

/// Takes one more sample of the base.
pub async fn baseline(context: &RunContext, tournament: &Tournament) -> Result<()> {
    let (app, id) = (&context.app, &tournament.id);
    let Some(evaluator) = &tournament.evaluator else {
        return update(app, id, |tournament, tx| tournament.leave_baseline(tx)).await.map(drop);
    };
    let measured = measure(context, evaluator, tournament.eval_timeout, &tournament.round().base).await?;
    update(app, id, |tournament, tx| tournament.record_baseline(tx, measured)).await.map(drop)
}

/// Takes the next sample that is needed, or moves to the next stage if there is none.
pub async fn score(context: &RunContext, tournament: &Tournament) -> Result<()> {
    if context.is_cancelled() {
        return Err(cancelled_error());
    }
    let (app, round) = (&context.app, tournament.round());
    let turn = round.measurements.as_ref().and_then(|measurements| measurements.next());
    let Some((turn, evaluator)) = turn.zip(tournament.evaluator.as_ref()) else {
        free_checkouts(context).await?;
        return update(app, &tournament.id, |tournament, tx| tournament.leave_scoring(tx)).await.map(drop);
    };
    let reading =
        measure(context, evaluator, tournament.eval_timeout, &round.measured[turn.series].1).await?;
    let value = reading.and_then(|reading| reading.beside(evaluator.first.as_ref().unwrap_or(&reading)));
    let recorded = update(app, &tournament.id, move |tournament, _| {
        tournament
            .round_mut()
            .measurements
            .iter_mut()
            .for_each(|measurements| measurements.record(turn, value.clone()));
        Ok(())
    });
    recorded.await.map(drop)
}

fn keeper(context: &RunContext) -> Keeper {
    Keeper::at(context.folder.join("evaluation"))
}

/// The inner error means that the commit cannot be measured; the outer one is Brain's own failure.
async fn measure(
    context: &RunContext,
    evaluator: &Evaluator,
    timeout: Seconds,
    commit: &str,
) -> Result<Result<Reading, String>> {
    // An evaluator that an earlier daemon left running must end before its checkout is changed.
    let keeper = keeper(context);
    context.clear(&keeper).await?;

    let _turn = tokio::select! {
        turn = context.app.evaluation_lock.lock() => turn,
        () = context.cancelled() => return Err(cancelled_error()),
    };
    let worktree = context.worktree(&format!("{CHECKOUT}{}", &commit[..12]));
    context
        .clear(&Keeper::at(
            context.folder.join("setup").join(worktree.path().file_name().unwrap_or_default()),
        ))
        .await?;
    if worktree.exists() {
        worktree.remove_new_paths().await?;
    }
    if let Some(failure) = context.prepare(&worktree, commit, false).await? {
        return Ok(Err(failure.into_error().message));
    }
    let (check, tree, checkout) =
        (Check::named(&evaluator.command), worktree.path().to_owned(), context.git.folder.clone());
    let (cache, env) = (context.trees.join(format!("{CACHE}{}", &commit[..12])), context.process_env.clone());
    let writable = vec![tree.clone(), cache.clone()];
    let is_for_pod = context.is_remote();
    let env = blocking(move || {
        TreeEnvironment {
            root: &tree,
            checkout: &checkout,
            cache: &cache,
            hides_user_installs: false,
            is_for_pod,
        }
        .for_check(&check, &env)
    })
    .await?;
    let spec = Spec {
        writable,
        readable: context.repository_paths(),
        ..Spec::shell(Purpose::Evaluator, &evaluator.command, worktree.path(), env, timeout.limit())
    };
    let mut end = context.run(&keeper, &spec).await?.end;
    if matches!(end, End::Lost | End::Stopped) {
        context.clear(&keeper).await?;
        end = context.run(&keeper, &spec).await?.end;
    }
    let name = evaluator.metric.clone();
    blocking(move || Ok(read(&keeper, &end, &name))).await
}

fn read(keeper: &Keeper, end: &End, name: &str) -> Result<Reading, String> {
    let last_words = || {
        let said = [keeper.stderr(), keeper.stdout()].map(|path| files::tail(&path, 2000));
        let line = said.iter().find_map(|said| said.lines().rfind(|line| !line.trim().is_empty()));
        line.map(|line| format!(": {}", text::clip(text::strip_control(line).trim(), 300)))
            .unwrap_or_default()
    };
    match end {
        End::Exited(0) => {}
        End::TimedOut => return Err("the evaluator timed out (--eval-timeout)".into()),
        end => return Err(format!("the evaluator {end}{}", last_words())),
    }
    let output = [printed(&keeper.stdout())?, printed(&keeper.stderr())?].join("\n");
    metric::read(&output, name).map_err(|why| format!("the evaluator ran, but {why}"))
}

fn printed(path: &Path) -> Result<String, String> {
    let (bytes, end) = files::read_from(path, 0, MAX_OUTPUT_BYTES).unwrap_or_default();
    if end > MAX_OUTPUT_BYTES {
        return Err(format!("the evaluator printed over {} MiB", MAX_OUTPUT_BYTES >> 20));
    }
    Ok(document::decode_lossy(&bytes))
}

pub async fn free_checkouts(context: &RunContext) -> Result<()> {
    context.clear(&keeper(context)).await?;
    for path in files::children(&context.trees) {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        if name.starts_with(CHECKOUT) {
            context.tear_down(context.worktree(&name).path()).await?;
            context.discard(&context.worktree(&name)).await?;
        }
        if name.starts_with(CHECKOUT) || name.starts_with(CACHE) {
            blocking(move || files::remove(&path)).await?;
        }
    }
    Ok(())
}
