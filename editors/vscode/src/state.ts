// The parts of the server's state and events that are drawn here. docs/lsp.md is the contract.

export interface Range {
  start: { line: number; character: number };
  end: { line: number; character: number };
}

/** A way to mend a problem. Its `kind` says which of the other keys it has. */
export interface Remedy {
  kind: string;
  title: string;
  name: string | null;
  variable: string | null;
  uri: string | null;
  line: number | null;
}

export interface Problem {
  text: string;
  remedies: Remedy[];
}

export interface Message extends Problem {
  level: "error" | "warning" | "info";
  root: string | null;
  task: string | null;
}

/** What the tests say of one hunk. It comes some time after a pass. */
export interface Evidence {
  /** The hunk's first line, and those that no test runs, from 1 in the changed file. */
  line: number;
  uncovered?: number[];
  support: string;
  sentences: { tone: "good" | "warning" | "note"; text: string }[];
  missing_test: string | null;
}

export interface Hunk extends Partial<Evidence> {
  id: string;
  kind: "edit" | "create" | "delete" | "move" | "mode";
  uri: string;
  path: string;
  to: string | null;
  range: Range;
  old: string;
  new: string;
  status: "pending" | "applying" | "stale";
  flagged: boolean;
  executable: boolean | null;
  /** A diff to show in the place of `old` and `new`, as of a notebook's cells. */
  preview: string | null;
}

export interface Failure {
  id: string;
  message: string;
  uri: string | null;
  line: number | null;
  preexisting: boolean;
}

export interface Check {
  name: string;
  status: string;
  summary: string;
  failures: Failure[];
  artifacts?: string[];
  /** What the sandbox stopped. `action` is the title of a button that allows it. */
  denial?: { message: string; value: string | null; action: string | null } | null;
}

export interface Judged {
  status: string;
  reason: string;
  evidence: "red_to_green" | "green_to_green" | null;
  checks: Check[];
}

export interface Verdict extends Judged {
  stale: boolean;
  /** What makes a pass `red_to_green`. An older server does not send it. */
  fails_without?: string[];
  agreed: string[];
  warnings: string[];
}

export interface Opinion {
  status: "agrees" | "disagrees" | "unknown";
  reason: string;
  failures: Failure[];
  /** The tests that it wrote. */
  diff: string;
  stale: boolean;
  dismissed: boolean;
  kept: boolean;
}

export type OpinionAction = "ask" | "send" | "keep" | "dismiss";

/** A task's draft, or a root's live text. */
export interface Checked {
  root: string;
  checking: boolean;
  weighing?: boolean;
  remedies?: Remedy[];
  verdict: Verdict | null;
  second_opinion?: Opinion | null;
  asking_opinion?: boolean;
  opinion_actions?: OpinionAction[];
}

/** A root's live text, with the evidence on the user's own changes once those are verified. */
export interface LiveChecks extends Checked {
  hunks: (Evidence & { uri: string })[];
}

/** One of the drafts in a race. */
export interface Lane {
  number: number;
  activity: string;
  outcome: string | null;
  attempts: number;
  hunks: number;
  chosen: boolean;
  won: boolean;
  task: string | null;
}

export interface Task extends Checked {
  id: string;
  objective: string;
  ask: boolean;
  phase: string;
  outcome: string | null;
  /** The outcome as the user should read it, such as `interrupted` or `rejected`. */
  standing: string;
  reason: string;
  remedies: Remedy[];
  summary: string;
  activity: string;
  model: string | null;
  plan: { text: string; done: boolean }[];
  race: Lane[];
  can_unreject: boolean;
  hunks: Hunk[];
  accepted: number;
  label: string;
  files: Verdict | null;
  needs_agreement: boolean;
  other_drafts?: string[];
  usage: { input_tokens: number; output_tokens: number; cost: number | null };
}

export interface PastTask {
  task: string;
  standing: string;
  objective: string;
  pending: number;
}

export interface Root {
  root: string;
  name: string;
  /** What the next task would work with. */
  model: string | null;
  provider: string | null;
  agent: string | null;
  /** The task that the user dealt with last, unless that was a run of the checks. */
  focus: string | null;
  problem: Problem | null;
  /** Tasks with hunks that the server has not loaded. */
  more_tasks: PastTask[];
}

export interface Question {
  id: string;
  kind: string;
  task: string | null;
  root: string;
  title: string;
  detail: string;
  isolated: boolean;
}

export interface Answer {
  question: string;
  approve: boolean;
  feedback?: string;
  remember?: boolean;
  isolated?: boolean;
  plan?: string;
}

export interface Finding extends Problem {
  subject: string;
  ok: boolean | null;
}

export interface TaskEvent {
  task: string;
  seq: number;
  kind: string;
  text: string;
  /** It goes on with the last text of its kind, whatever the user said in between. */
  continues?: boolean;
  rewindable?: boolean;
  /** The event that a rewind went back to. */
  to?: number;
  tool?: ToolUse;
  verdict?: Judged & { summary: string; standing?: string };
}

export interface ToolUse {
  call: string;
  name: string;
  path: string | null;
  uri: string | null;
  error: boolean;
  /** How it ended, and a few words on that. */
  status: "ok" | "failed" | "refused" | "declined" | "stopped" | null;
  note: string;
}

export interface State {
  revision: number;
  roots: Root[];
  tasks: Task[];
  checks: LiveChecks[];
  questions: Question[];
}

/** A state in which each task and hunk that has not changed is only its id. */
export interface Changes extends Omit<State, "tasks"> {
  tasks: (string | (Omit<Task, "hunks"> & { hunks: (string | Hunk)[] }))[];
}

export function withChanges(before: State, changes: Changes): State {
  const tasks = new Map(before.tasks.map((task) => [task.id, task]));
  const whole = changes.tasks.flatMap((task) => {
    if (typeof task === "string") return tasks.get(task) ?? [];
    const old = new Map(tasks.get(task.id)?.hunks.map((hunk) => [hunk.id, hunk]));
    const hunks = task.hunks.flatMap((hunk) =>
      typeof hunk === "string" ? (old.get(hunk) ?? []) : hunk,
    );
    return { ...task, hunks };
  });
  return { ...changes, tasks: whole };
}

export type Status = "starting" | "running" | "stopped" | "missing" | "untrusted";

export const EMPTY: State = { revision: -1, roots: [], tasks: [], checks: [], questions: [] };

/** The tasks that are at work, or have hunks to review. */
export function openTasks(state: State): Task[] {
  return state.tasks.filter((task) => task.outcome === null || task.hunks.length > 0);
}

/** Which of a hunk's new lines, from 0, no test runs. */
export function unrunLines({ line = 1, uncovered = [], support }: Partial<Evidence>): number[] {
  return support === "test" ? [] : uncovered.map((each) => each - line);
}

export function isBinary(hunk: Hunk): boolean {
  return hunk.preview !== null && (hunk.new || hunk.old).startsWith("[A binary file");
}
