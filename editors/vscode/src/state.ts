// The parts of the server's state that are drawn here. docs/lsp.md is the contract.

import type { Range } from "vscode-languageclient/node";

export interface Hunk {
  id: string;
  kind: "edit" | "create" | "delete" | "move";
  uri: string;
  path: string;
  to: string | null;
  range: Range;
  old: string;
  new: string;
  status: "pending" | "applying" | "stale";
  flagged: boolean;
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
}

export interface Verdict {
  status: string;
  stale: boolean;
  reason: string;
  checks: Check[];
}

/** A task's draft, or a root's live text. */
export interface Checked {
  root: string;
  checking: boolean;
  verdict: Verdict | null;
}

export interface Task extends Checked {
  id: string;
  objective: string;
  phase: string;
  outcome: string | null;
  reason: string;
  summary: string;
  activity: string;
  plan: { text: string; done: boolean }[];
  hunks: Hunk[];
  accepted: number;
  label: string;
  usage: { input_tokens: number; output_tokens: number; cost: number | null };
}

export interface Question {
  id: string;
  kind: "trust" | "plan" | "step" | "command";
  title: string;
  detail: string;
}

export interface State {
  revision: number;
  tasks: Task[];
  checks: Checked[];
  questions: Question[];
}

/** A question with a name for its documents. Its id would not do: each server counts from one. */
export interface Waiting extends Question {
  ticket: string;
}

export const EMPTY: State = { revision: -1, tasks: [], checks: [], questions: [] };

/** The task at work, which later ones queue behind; else the latest. */
export function currentTask(state: State): Task | undefined {
  return state.tasks.find((task) => task.outcome === null) ?? state.tasks.at(-1);
}

export function taskToReview(state: State): Task | undefined {
  return state.tasks.findLast((task) => task.hunks.length > 0);
}
