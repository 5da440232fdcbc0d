//! The built-in agent, `brained agent`: a tool loop for people who have only a key or a local model.

mod failures;
mod files;
mod shell;
mod tools;
mod transcript;
mod window;

use super::cli::Cli;
use super::conversation;
use super::event::note;
use super::failure::{Cause, Failure};
use super::guard::{Guard, Rules};
use super::report::Report;
use super::settings::RunnerSettings;
use super::{AttemptSpec, Choice, Launch, ModelCall, Prices, Usage, restart};
use brain_llm::{AssistantTurn, Client, Message, Provider, Reply, Request, Stop, Tokens, Tool};
use brain_proto::ops::LogEntryKind;
use brain_proto::{Context, Environment, Error, Result};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;
use transcript::Transcript;
use window::Window;

pub const CLI: Cli = Cli {
    name: "builtin",
    title: "the built-in agent",
    install: "export ANTHROPIC_API_KEY, OPENAI_API_KEY or OPENAI_BASE_URL",
    log_in: "Check OPENAI_API_KEY or ANTHROPIC_API_KEY, whichever the model uses",
    allow_edits: "Keep the task to files inside the project",
    lost_conversation: None,
    is_installed: |env| Provider::ALL.iter().any(|provider| provider.is_configured(env)),
    prepare,
    launch,
    events: None,
    records: None,
    state: |_| Vec::new(),
};

/// The maximum size of one tool result in the conversation.
const MAX_RESULT_BYTES: usize = 40_000;
const DEFAULT_MAX_TURNS: u32 = 200;
/// A reply that reaches the output limit is the dearest kind, and nothing comes of it.
const MAX_INCOMPLETE_IN_A_ROW: u32 = 5;
const DEFAULT_CONTEXT_TOKENS: u64 = 128_000;
const SYSTEM: &str = "You are a coding agent working in one folder. Nobody can answer questions. Follow AGENTS.md or CLAUDE.md if the folder has one. \
    Read before you edit, \
    make the changes that the task needs with your tools, and check them if you may run commands. Paths are \
    relative to the folder. Brain commits for you, reports your progress and shows you your messages, so you \
    do not need to call `pulse`. When you have finished, answer without calling a tool.";

fn prepare(_: &Cli, choice: &mut Choice, env: &Environment) -> Result<()> {
    if choice.model.is_none() {
        let provider =
            Provider::ALL.into_iter().find(|provider| provider.is_configured(env)).ok_or_else(|| {
                Error::missing_tool("the built-in agent has no model provider")
                    .hint("Set ANTHROPIC_API_KEY or OPENAI_API_KEY, or OPENAI_BASE_URL for a local model.")
            })?;
        let id = env.get(provider.model_variable()).unwrap_or(provider.default_model());
        let model = format!("{}/{id}", provider.name());
        choice.notes.push(format!("The built-in agent uses {model}; --model picks another."));
        choice.model = Some(model);
    }
    brain_llm::parse_name(choice.model.as_deref().unwrap_or_default())?.0.endpoint(env).map(drop)
}

#[derive(Serialize, Deserialize)]
pub struct AgentSpec {
    model: String,
    conversation: String,
    transcript: PathBuf,
    prompt_file: PathBuf,
    rules: Rules,
    settings: RunnerSettings,
    #[serde(default)]
    prices: Prices,
}

fn launch(attempt: &AttemptSpec, settings: &RunnerSettings) -> Result<Launch> {
    let file = |id: &str| attempt.agent_folder.join(format!("conversation-{id}.jsonl"));
    let kept = attempt.conversation.clone().filter(|id| file(id).metadata().is_ok_and(|file| file.len() > 0));
    let prompt_file = if kept.is_some() {
        attempt.prompt_file.clone()
    } else {
        restart::in_new_conversation(attempt)?.prompt_file
    };
    let conversation = kept.unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
    let mut rules = Rules::of(attempt);
    rules.readable.push(brain_proto::paths::resolve(&prompt_file));
    let spec = AgentSpec {
        model: attempt.model.clone().unwrap_or_default(),
        transcript: file(&conversation),
        conversation,
        prompt_file,
        rules,
        settings: settings.clone(),
        prices: attempt.prices(),
    };
    // A sandbox can allow a single file only if it exists.
    Transcript::open_file(&spec.transcript).context("create the transcript")?;
    Ok(Launch { writable: vec![spec.transcript.clone()], ..Launch::helper(attempt, "agent", &spec)? })
}

/// `brained agent`.
pub async fn run(spec: AgentSpec) -> Result<ExitCode> {
    let env = Environment::of_this_process();
    let prompt = std::fs::read(&spec.prompt_file).context("read the prompt")?;
    let guard = Guard::new(spec.rules);
    let tools = tools::offered(&guard.rules);
    let mut client = Client::new(&spec.model, &env)?;
    client.openai_api = spec.settings.api;
    if let Some(seconds) = spec.settings.idle_timeout {
        client.endpoint.idle_timeout = Duration::from_secs(seconds.get().into());
        client.endpoint.timeout = client.endpoint.idle_timeout;
    }
    let mut agent = Agent {
        client,
        conversation: spec.conversation.clone(),
        transcript: Transcript::open(&spec.transcript, &env, serde_json::to_string(&(SYSTEM, &tools))?)?,
        window: Window::new(
            spec.settings.context_tokens.unwrap_or(DEFAULT_CONTEXT_TOKENS),
            &spec.prompt_file,
        ),
        tools,
        guard: &guard,
        settings: spec.settings,
        prices: spec.prices,
        usage: Usage::default(),
    };
    // After an outage, the same prompt comes again.
    let prompt = Message::User(String::from_utf8_lossy(&prompt).into_owned());
    if agent.transcript.messages().last() != Some(&prompt) {
        agent.transcript.push(prompt)?;
    }
    Report { conversation: Some(spec.conversation), ..Report::default() }.print();
    Ok(Report::conclude(guard.keep_alive(agent.work()).await))
}

struct Agent<'a> {
    client: Client,
    conversation: String,
    transcript: Transcript,
    window: Window,
    tools: Vec<Tool>,
    guard: &'a Guard,
    settings: RunnerSettings,
    prices: Prices,
    usage: Usage,
}

impl Agent<'_> {
    async fn work(&mut self) -> Result<String, Failure> {
        let max_turns = self.settings.max_turns.unwrap_or(DEFAULT_MAX_TURNS);
        let mut incomplete = 0;
        self.take_messages("starting").await?;
        for _ in 0..max_turns {
            let reply = self.ask().await?;
            self.report_usage(&reply);
            let reason = match reply.stop {
                Stop::Finished => {
                    incomplete = 0;
                    if self.act_on(&reply.turn).await? {
                        continue;
                    }
                    return Ok(reply.turn.text);
                }
                Stop::Refused(explanation) => return Err(failures::refused(&explanation)),
                Stop::Filtered(reason) => return Err(failures::filtered(&reason)),
                Stop::Incomplete(reason) => reason,
                Stop::ContextFull => {
                    self.window.shrink(self.transcript.messages(), &self.tools);
                    "the context window was full".to_owned()
                }
            };
            self.ask_to_continue(reply.turn, &reason)?;
            incomplete += 1;
            if incomplete == MAX_INCOMPLETE_IN_A_ROW {
                return Err(failures::always_incomplete(incomplete, &reason));
            }
        }
        let hint = "`max_turns` under [runners.builtin] in config.toml raises the limit";
        Err(Failure::other(&format!("the agent had not finished after {max_turns} model calls; {hint}")))
    }

    /// Runs a turn's calls. Returns whether the model has something new to read.
    async fn act_on(&mut self, turn: &AssistantTurn) -> Result<bool> {
        self.transcript.push(Message::Assistant(turn.clone()))?;
        let mut latest = "finishing".to_owned();
        // The last turn's text is printed as the answer.
        if !turn.calls.is_empty() && !turn.text.trim().is_empty() {
            Report::log(conversation::words_of(LogEntryKind::Said, turn.text.clone()));
        }
        for call in &turn.calls {
            latest = note(&call.name, &call.arguments);
            Report::log(conversation::tool(call.id.clone(), latest.clone(), &call.arguments));
            let result = tools::call(self.guard, call).await;
            let (id, failed) = (call.id.clone(), result.is_err());
            let text = result.unwrap_or_else(|error| format!("Error: {error}"));
            Report::log(conversation::result(id.clone(), failed, &text.as_str().into()));
            self.transcript.push(Message::ToolResult { id, text, failed })?;
        }
        let pulsed = turn.calls.last().is_some_and(|call| call.name == "pulse");
        let has_messages = !pulsed && self.take_messages(&latest).await?;
        Ok(has_messages || !turn.calls.is_empty())
    }

    /// Keeps only the text of an incomplete turn. Its calls may lack part of their arguments, and its
    /// reasoning its signature.
    fn ask_to_continue(&mut self, turn: AssistantTurn, reason: &str) -> Result<()> {
        if !turn.text.trim().is_empty() {
            self.transcript.push(Message::Assistant(AssistantTurn::new(turn.text, Vec::new())))?;
        }
        self.transcript.push(Message::User(format!(
            "Your reply was cut off ({reason}), so no tool call in it was run. Continue in smaller steps."
        )))
    }

    async fn take_messages(&mut self, note: &str) -> Result<bool> {
        let Some(messages) = self.guard.pulse(note).await else { return Ok(false) };
        self.transcript.push(Message::User(messages)).map(|()| true)
    }

    /// Gets the next reply, changing the history if the server cannot take it as it is.
    async fn ask(&mut self) -> Result<Reply, Failure> {
        self.guard.wait_for_budget().await;
        // A planner or a judge cannot ask the daemon.
        if self.guard.rules.allowance.is_used_by(self.usage) {
            return Err(Failure::new(Cause::Budget, Cause::Budget.summary()));
        }
        let mut shrinks = 0;
        loop {
            self.transcript.edit(|messages| self.window.fit(messages, &self.tools))?;
            let messages = self.transcript.messages();
            let request =
                Request { system: SYSTEM, messages, tools: &self.tools, cache_key: Some(&self.conversation) };
            let api_error = match self.client.reply(request).await {
                Ok(reply) => return Ok(reply),
                Err(api_error) => api_error,
            };
            let can_retry = if api_error.is_overflow() {
                shrinks += 1;
                shrinks <= window::MAX_SHRINKS && self.window.shrink(messages, &self.tools)
            } else if api_error.is_about_reasoning() {
                // Most servers take turns without their reasoning. The others take no such turn at all.
                self.transcript.edit(|messages| window::drop_reasoning(messages))?
                    || self.transcript.edit(window::drop_turns)?
            } else {
                false
            };
            if !can_retry {
                return Err(failures::of_api(api_error, &self.client));
            }
        }
    }

    fn report_usage(&mut self, reply: &Reply) {
        let at_own_price = || {
            let (tokens, input, output) =
                (reply.tokens?, self.settings.input_price?, self.settings.output_price?);
            Some((tokens.all_input() as f64 * input + tokens.output as f64 * output) / 1e6)
        };
        let Tokens { input, output, cache_read, cache_write } = reply.tokens.unwrap_or_default();
        let (model, cost_usd) = (reply.model.clone(), reply.cost_usd.or_else(at_own_price));
        let call = ModelCall { model, input, output, cache_read, cache_write, cost_usd };
        self.usage = self.usage + self.prices.usage(&call);
        Report { call: Some(call), ..Report::default() }.print();
    }
}
