// The parts of the daemon's replies that the page reads. docs/openapi.json has them in full.

declare namespace Brain {
  type Span = { started_at: string; ended_at: string | null };
  type Spend = { tokens: number | null; cost_usd: number | null };
  type Event = { kind: string; room: string };
  type Room = { room: string; on_disk: boolean; live_runs: number; agents: number; active_at: string | null };

  interface Agent extends Spend {
    name: string;
    address?: string;
    status: string;
    starts: number;
    files: string[];
    cli: string;
    model: string | null;
    phase: string;
    depends_on: string[];
    progress: string | null;
    stale: boolean;
    attempts: (Span & { reason: string; commit: string | null })[];
    outcome: string | null;
    answer: string;
  }

  interface GateError {
    file: string | null;
    line: number | null;
    test: string | null;
    check: string;
    message: string;
    agents: string[];
    cause: string[];
    why: string;
  }

  interface Gate extends Span {
    passed: boolean;
    conflict: boolean;
    errors: GateError[];
    error_count: number;
    checks: { name: string; outcome: string; seconds: number }[];
  }

  type Question = { id: number; agent: string; text: string; answer: string | null };
  type Waiting = { kind: string; agent: string | null; question: number | null; text: string; command: string; takes_answer: boolean };
  type Todo = Waiting & { room: string; run: string | null; task: string | null; since: string };
  type PlannedAgent = { name: string; task?: string; files?: string[]; depends_on?: string[] };
  type Pipeline = { task?: string; agents?: PlannedAgent[]; phases?: { agents: PlannedAgent[] }[] };

  interface RunSummary {
    id: string;
    room: string;
    task: string;
    status: string;
    queued: boolean;
    verified: boolean;
    landed: boolean;
    pushed?: boolean;
    dry_run: boolean;
    needs_person: boolean;
    reason: string | null;
    pull_request?: { number: number; url: string; state: string } | null;
    agents: number;
    cost_usd: number | null;
    started_at: string;
  }

  interface Run extends Span, Spend, Omit<RunSummary, "agents" | "dry_run"> {
    stage: string;
    commit: string | null;
    branch: string;
    agents: Agent[];
    planner?: Agent;
    reviewer?: Agent;
    plan?: Pipeline;
    proposed_plan?: Pipeline;
    waiting_for: Waiting[];
    questions: Question[];
    messages: { id: number; agent: string; text: string; sent_at: string }[];
    reviews: { approved: boolean; failure: string | null; summary: string; findings: { file: string | null; line: number | null; message: string; agent: string }[] }[];
    gates: Gate[];
    hint: string | null;
    auto_merged: string[];
    changed_tests: string[];
    changed_checks?: { files: string[]; failure: string; log: string | null; diff: string };
    resumes_at: string | null;
    notes: string[];
    files: string[];
  }

  type Action = { kind: string; agent: string | null; commit: string | null; remarks: string[] };
  type Target = { folder: string; branch: string | null; tip: string | null; uncommitted: boolean; new_commits: number; pull_request: boolean };
  type Actions = { actions: Action[]; target: Target | null };
  type Details = Actions & { task: string; dry_run: boolean; tournament: string | null; continues: string | null; followed_by: string[]; landed_with: string | null; left_out: string[]; spent_budget: string | null; shared: boolean; edited_plan: Pipeline | null; stops: [string, string][] };

  interface ChangedFile {
    path: string;
    old_path: string | null;
    status: string;
    old_mode: string | null;
    new_mode: string | null;
    old: string | null;
    new: string | null;
    added: number | null;
    removed: number | null;
    bytes: number;
    authors: string[];
    auto_merged: boolean;
    is_test: boolean;
    changes_check: boolean;
  }

  type Changes = { kind: string; commit: string | null; files: ChangedFile[]; notes: string[] };
  type DiffLine = { old?: number; new?: number; parts: { text: string; syntax?: string; changed?: boolean }[]; no_newline?: boolean };
  type FileDiff = { lines: DiffLine[]; total: number; new_lines: number; notes: string[] };
  type LogEntry = { kind: string; id: string; title: string; text: string; failed: boolean };
  type Runners = { runners: { name: string; problem: string | null }[]; keys: string[]; missing_keys: string[]; project: string | null; project_is_repository: boolean };
  type QueuedTask = Spend & { id: string; task: string; state: string; after: string[]; waits_for: string | null; commit: string | null };
  type Queue = Spend & { tasks: QueuedTask[]; paused: boolean; stopped_by: string | null };
  type SpendRow = Spend & { day: string; cli: string; model: string | null; agents: number; unreported: number; unpriced_tokens: number };
  type Round = { baseline: number | null; baseline_samples: number[]; winner: string | null };

  interface Entry {
    agent: string;
    attempt: number;
    value: number | null;
    samples: number[];
    spread: number | null;
    verdict: string;
    reason: string;
    tied: boolean;
    verified: boolean;
    diff_lines: number;
    commit: string | null;
  }

  interface Tournament extends Spend {
    id: string;
    room: string;
    task: string;
    state: string;
    stage: string;
    busy: boolean;
    winner: string | null;
    metric: string | null;
    direction: string | null;
    unit: string | null;
    baseline: number | null;
    rounds: Round[];
    commit: string | null;
    ranking: Entry[];
    attempts: (Pick<Agent, "status" | "progress" | "model"> & { agent: string; attempt: number; round: number; run: string; cli: string | null })[];
    problem: string | null;
    reason: string | null;
    hint: string | null;
    notes: string[];
    created_at: string;
  }

  type Found<Item> = { items: Item[]; total: number };
  type Message = { id: number; from: string; channel: string | null; to: string | null; state?: string | null; content: string; created_at: string; parent_from?: string | null; parent_content?: string | null };
  type Present = { id: string; name: string; run?: string; status: string; progress: string | null; is_stale: boolean; gone: boolean; last_heartbeat: string };
  type Contract = { id: number; module: string; name: string; kind: string; signature: string; agent_name: string; run?: string; updated_at: string };
  type Mismatch = { name: string; detail: string; expected_by: string; expected_signature: string; provided_by: string | null; provided_signature: string | null };
  type PlanTask = { id: string; name: string; description: string; status: string; agent_name: string | null; result: string | null; depends_on: string[] };
  type Memory = { id: string; key: string; content: string; category: string; created_by: string; updated_at: string; session_id: string | null; is_rule: boolean };

  interface Replies {
    rooms: Room[];
    todo: Todo[];
    runners: Runners;
    spend: SpendRow[];
    runs: RunSummary[];
    search_runs: Found<RunSummary>;
    run: Run;
    show: Run;
    wait: Run;
    cancel: Run;
    resume: Run;
    land: Run;
    answer: { message: string };
    run_details: Details;
    changes: Changes;
    file_diff: FileDiff;
    diff: { diff: string; truncated: boolean };
    check_log: { text: string; first_error: number | null };
    conversation: { entries: LogEntry[]; start: number; end: number; more: boolean; unfinished: string; removed: boolean };
    queue_add: { id: string | null; notes: string[] };
    queue_list: Queue;
    queue_pause: Queue;
    queue_resume: Queue;
    queue_remove: Queue;
    queue_move: Queue;
    queue_release: Queue;
    hub_list: (Pick<Tournament, "id" | "task" | "state" | "busy" | "winner" | "created_at"> & { agents: number; ranked_first: string | null })[];
    hub_status: Tournament;
    hub_spawn: Tournament;
    hub_merge: Tournament;
    hub_cancel: Tournament;
    hub_actions: Actions;
    hub_board: { posts: { id: number; channel: string; author: string; reply_to: number | null; content: string; created_at: string }[]; more: boolean };
    agents: { agents: Present[]; total: number };
    claims: { resource: string; owner_id: string; owner_name: string; run?: string }[];
    plan_status: { plans?: { plan_id: string; task_count: number; done: number }[]; tasks?: PlanTask[] };
    channels: { channel: string; messages: number }[];
    search_messages: Found<Message>;
    post: { ok: boolean };
    dm: { toName: string; delivered: boolean; reason?: string };
    contract_get: Contract[];
    contract_check: { mismatches: Mismatch[] };
    search_memories: Found<Memory> & { categories: { category: string; count: number }[] };
    forget: { removed: boolean };
  }
}
