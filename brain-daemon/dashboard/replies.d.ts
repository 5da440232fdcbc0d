// The parts of the daemon's replies that the page reads. docs/openapi.json has them in full.

declare namespace Brain {
  type Span = { started_at: string; ended_at: string | null };
  type Spend = { tokens: number | null; cost_usd: number | null };
  type Event = { kind: string; room: string };
  type Room = { room: string; label: string; on_disk: boolean; live_runs: number; agents: number; active_at: string };

  interface Agent extends Spend {
    name: string;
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
    checks: { name: string; outcome: string }[];
  }

  type Question = { id: number; agent: string; text: string; answer: string | null };

  interface Run extends Span, Spend {
    id: string;
    room: string;
    task: string;
    status: string;
    stage: string;
    verified: boolean;
    landed: boolean;
    pull_request?: { number: number; url: string; state: string } | null;
    branch: string;
    agents: Agent[];
    planner?: Agent;
    reviewer?: Agent;
    proposed_plan?: { phases: { agents: { name: string; task?: string; files?: string[] }[] }[] };
    waiting_for: { kind: string; agent: string | null; question: number | null; text: string; command: string }[];
    questions: Question[];
    messages: { id: number; agent: string; text: string; sent_at: string }[];
    reviews: { approved: boolean; failure: string | null; summary: string; findings: { file: string | null; line: number | null; message: string; agent: string }[] }[];
    gates: Gate[];
    reason: string | null;
    hint: string | null;
    needs_person: boolean;
    resumes_at: string | null;
    notes: string[];
    files: string[];
  }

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
    baseline_samples: number[];
    ranking: Entry[];
    attempts: (Pick<Agent, "status" | "progress" | "model"> & { agent: string; attempt: number; round: number; run: string; cli: string | null })[];
    problem: string | null;
    reason: string | null;
    hint: string | null;
    notes: string[];
    created_at: string;
  }

  type Message = { id: number; content: string; created_at: string };
  type Present = { id: string; name: string; run?: string; status: string; progress: string | null; is_stale: boolean; claims: string[]; last_heartbeat: string };
  type Contract = { id: number; module: string; name: string; kind: string; signature: string; agent_name: string; run?: string; updated_at: string };
  type Mismatch = { name: string; detail: string; expected_by: string; expected_signature: string; provided_by: string | null; provided_signature: string | null };
  type PlanTask = { id: string; name: string; status: string; agent_name: string | null; result: string | null; depends_on: string[] };
  type Memory = { id: string; key: string; content: string; category: string; created_by: string; updated_at: string; session_id?: string };

  interface Replies {
    rooms: Room[];
    runs: (Pick<Run, "id" | "task" | "status" | "verified" | "landed" | "needs_person" | "cost_usd" | "started_at"> & { agents: number })[];
    show: Run;
    cancel: Run;
    resume: Run;
    answer: { message: string };
    land: Run;
    logs: { logs: { start: number; reason: string; text: string }[]; cursor: string };
    diff: { diff: string; truncated: boolean };
    hub_list: (Pick<Tournament, "id" | "task" | "state" | "busy" | "winner" | "created_at"> & { agents: number })[];
    hub_status: Tournament;
    hub_merge: Tournament;
    hub_cancel: Tournament;
    hub_board: { posts: (Message & { channel: string; author: string })[]; more: boolean };
    agents: { agents: Present[] };
    claims: { resource: string; owner_name: string; run?: string }[];
    plan_status: { plans?: { plan_id: string; task_count: number; done: number }[]; tasks?: PlanTask[] };
    channels: { channel: string; last_id: number }[];
    read: (Message & { channel: string; sender_name: string })[];
    dms: (Message & { from_name: string; to_name: string; state: string })[];
    post: { ok: boolean };
    dm: { to: string; delivered: boolean; reason?: string };
    contract_get: Contract[];
    contract_check: { mismatches: Mismatch[] };
    recall: { memories: Memory[]; categories: { category: string; count: number }[] };
    forget: { removed: boolean };
  }
}
