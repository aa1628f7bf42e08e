// What the extension and the panel's page say to each other.

import type { Standing } from "../marks";
import type {
  Answer,
  Checked,
  Finding,
  PastTask,
  Question,
  Range,
  Status,
  Task,
  TaskEvent,
} from "../state";

/** What the panel passes to the extension's commands. The palette passes nothing. */
export interface Target {
  task?: string;
  file?: string;
  hunk?: string;
  line?: number;
  artifact?: string;
  check?: string;
  value?: string | null;
}

export interface Remedy {
  title: string;
  command: string;
  argument?: string;
}

export interface Problem {
  text: string;
  remedies: Remedy[];
}

export interface Selection {
  uri: string;
  range: Range;
  label: string;
}

export interface View {
  status: Status;
  /** The id of the conversation on show, whose task may not have been loaded yet. */
  shown?: string;
  task?: Task;
  /** The task's reason, in this extension's terms. */
  reason?: Problem;
  /** The tasks to switch between, if there is any but the one on show. */
  open: { task: string; name: string; standing: Standing }[];
  /** The last run of the checks on the user's own files. */
  live?: Checked;
  questions: Question[];
  findings?: (Finding & Problem)[];
  /** A request to the model is under way, to prove the set-up. */
  proving: boolean;
  recent: PastTask[];
}

export interface Project {
  root: string;
  files: string[];
}

export type Mode = "followUp" | "task" | "ask" | "race";

export type ToPage =
  | { type: "view"; view: View }
  | { type: "selection"; selection?: Selection }
  | { type: "events"; events: TaskEvent[] }
  | { type: "forgetEvents" }
  | { type: "compose"; mode: Mode; text?: string }
  | { type: "reveal"; what: "question" | "tests" | "setup" }
  | { type: "result"; id: number; result: unknown };

/** All that the page can ask for. */
export interface Requests {
  ready(): void;
  /** Whether the server took it. */
  say(message: { text: string; mode: Mode; race?: number; selection?: Selection }): boolean;
  answer(answer: Answer): void;
  editPlan(edit: { question: string; plan: string }): void;
  run(call: { command: string; argument?: Target | string }): void;
  project(): Project | undefined;
  testChanges(task: string): string | undefined;
  agree(task: string): void;
  trust(): void;
  prove(): void;
  copy(text: string): void;
}

export interface FromPage {
  id: number;
  name: keyof Requests;
  argument: unknown;
}
