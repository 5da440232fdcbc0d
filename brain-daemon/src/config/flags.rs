//! Maps the flags of each request, and a pipeline's fields, to [`RunOptions`].
//!
//! Every struct is destructured without `..`, so a new field does not compile until it is mapped here.

use super::run_options::RunOptions;
use brain_proto::ops::{
    CommitOptions, GateOptions, LimitOptions, Pipeline, PullRequestOptions, ReviewOptions, RunnerOptions,
    SandboxOptions, StartRun,
};
use std::path::PathBuf;

/// A [`StartRun`] with its options separated from the fields that apply to this one request only.
pub struct RunRequest {
    pub task: Option<String>,
    pub agents: Vec<String>,
    pub config: Option<PathBuf>,
    pub pipeline: Option<Pipeline>,
    pub continued: Option<String>,
    pub no_land: bool,
    pub dry_run: bool,
    pub flags: RunOptions,
}

impl From<StartRun> for RunRequest {
    fn from(request: StartRun) -> RunRequest {
        // The handler has already taken `env`, which must never be stored with the options.
        let StartRun {
            task,
            agents,
            config,
            pipeline,
            continued,
            runner,
            limits,
            gate,
            commit,
            confinement,
            reviewing,
            pull_request,
            shared,
            no_land,
            strict,
            no_plan,
            approve_plan,
            dry_run,
            layout,
            env: _,
        } = request;
        let own = RunOptions {
            shared: turns_on(shared),
            strict: turns_on(strict),
            plan: turns_off(no_plan),
            approve_plan: turns_on(approve_plan),
            layout,
            ..RunOptions::default()
        };
        let flags = own
            .over(runner.into())
            .over(limits.into())
            .over(gate.into())
            .over(commit.into())
            .over(confinement.into())
            .over(reviewing.into())
            .over(pull_request.into());
        RunRequest { task, agents, config, pipeline, continued, no_land, dry_run, flags }
    }
}

impl From<RunnerOptions> for RunOptions {
    fn from(RunnerOptions { cli, model, agent_cmd, allow, yolo }: RunnerOptions) -> RunOptions {
        RunOptions {
            cli,
            model,
            agent_cmd,
            allow: if_any(allow),
            yolo: turns_on(yolo),
            ..RunOptions::default()
        }
    }
}

impl From<LimitOptions> for RunOptions {
    fn from(flags: LimitOptions) -> RunOptions {
        let LimitOptions { retries, timeout, budget, max_parallel, max_questions } = flags;
        RunOptions { retries, timeout, budget, max_parallel, max_questions, ..RunOptions::default() }
    }
}

impl From<ReviewOptions> for RunOptions {
    fn from(ReviewOptions { review, review_with, review_rounds, no_review }: ReviewOptions) -> RunOptions {
        let review = turns_off(no_review).or(turns_on(review || review_with.is_some()));
        RunOptions { review, review_with, review_rounds, ..RunOptions::default() }
    }
}

impl From<PullRequestOptions> for RunOptions {
    fn from(PullRequestOptions { pr, no_pr }: PullRequestOptions) -> RunOptions {
        RunOptions { pr: turns_on(pr).or(turns_off(no_pr)), ..RunOptions::default() }
    }
}

impl From<GateOptions> for RunOptions {
    fn from(flags: GateOptions) -> RunOptions {
        let GateOptions {
            check,
            no_gate,
            no_tests,
            no_lint,
            no_install,
            no_auto_merge,
            editable,
            check_timeout,
        } = flags;
        RunOptions {
            // `--check` turns on a gate that a weaker source turned off.
            gate: turns_off(no_gate).or(turns_on(!check.is_empty())),
            checks: if_any(check),
            tests: turns_off(no_tests),
            lint: turns_off(no_lint),
            install: turns_off(no_install),
            auto_merge: turns_off(no_auto_merge),
            editable: if_any(editable),
            check_timeout,
            ..RunOptions::default()
        }
    }
}

impl From<CommitOptions> for RunOptions {
    fn from(CommitOptions { squash, history, hooks, no_hooks, message }: CommitOptions) -> RunOptions {
        let hooks = turns_on(hooks).or(turns_off(no_hooks));
        RunOptions { squash: turns_on(squash), history, hooks, message, ..RunOptions::default() }
    }
}

impl From<SandboxOptions> for RunOptions {
    fn from(flags: SandboxOptions) -> RunOptions {
        let SandboxOptions { sandbox, no_sandbox, writable, readable, check_network, on } = flags;
        RunOptions {
            sandbox: turns_on(sandbox).or(turns_off(no_sandbox)),
            writable: if_any(writable),
            readable: if_any(readable),
            check_network,
            on,
            ..RunOptions::default()
        }
    }
}

impl From<Pipeline> for RunOptions {
    fn from(pipeline: Pipeline) -> RunOptions {
        let Pipeline {
            task: _,
            phases: _,
            agents: _,
            unused: _,
            model,
            cli,
            cmd,
            gate,
            checks,
            lint,
            install,
            auto_merge,
            editable,
            sandbox,
            writable,
            readable,
            check_network,
            on,
            timeout,
            max_gate_retries,
            max_questions,
            review,
            review_with,
            review_rounds,
            approve_plan,
            history,
            hooks,
            pr,
        } = pipeline;
        RunOptions {
            model,
            cli,
            agent_cmd: cmd,
            gate,
            checks: if_any(checks),
            lint,
            install,
            auto_merge,
            editable: if_any(editable),
            sandbox,
            writable: if_any(writable),
            readable: if_any(readable),
            check_network,
            on,
            timeout,
            retries: max_gate_retries,
            max_questions,
            review: review.or(turns_on(review_with.is_some())),
            review_with,
            review_rounds,
            approve_plan,
            history,
            hooks,
            pr,
            ..RunOptions::default()
        }
    }
}

fn turns_on(flag: bool) -> Option<bool> {
    flag.then_some(true)
}

fn turns_off(flag: bool) -> Option<bool> {
    flag.then_some(false)
}

fn if_any(values: Vec<String>) -> Option<Vec<String>> {
    if values.is_empty() { None } else { Some(values) }
}
