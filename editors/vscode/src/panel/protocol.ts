// What the extension and the panel's page say to each other.

import type { ListedTask } from "../marks";
import type {
  Answer,
  Checked,
  Finding,
  PastTask,
  Question,
  Range,
  Remedy,
  Root,
  Status,
  Task,
  TaskEvent,
} from "../state";

/** What the panel passes to the extension's commands. The palette passes nothing. */
export interface Target {
  task?: string;
  root?: string;
  seq?: number;
  remedy?: Remedy;
  file?: string;
  hunk?: string;
  line?: number;
  artifact?: string;
  check?: string;
  value?: string | null;
}

/** What the user has typed on a question's card. */
export interface Typed {
  plan?: string;
  note?: string;
}

export interface TestChanges {
  patch: string;
  /** The tests that no longer run. */
  lost: string[];
}

export interface Selection {
  uri: string;
  range: Range;
  label: string;
}

export interface View {
  status: Status;
  /** The end of what a server that has stopped wrote to stderr. */
  lastWords?: string;
  /** The folder in view, and its name if there are several. */
  root?: Root;
  folder?: string;
  /** The id of the conversation on show, whose task may not have been loaded yet. */
  shown?: string;
  task?: Task;
  /** The tasks to switch between, if there is any but the one on show. */
  open: ListedTask[];
  /** The last run of the checks on the user's own files. */
  live?: Checked;
  questions: (Question & Typed)[];
  findings?: Finding[];
  /** A request to the model is under way, to test the set-up. */
  testing: boolean;
  recent: PastTask[];
}

export interface Project {
  root: string;
  files: string[];
  skills: { name: string; description: string }[];
}

/** `data` is a `data:` URL. */
export interface Image {
  name: string;
  data: string;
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
  say(message: {
    text: string;
    mode: Mode;
    race?: number;
    selection?: Selection;
    images: Image[];
  }): boolean;
  answer(answer: Answer): void;
  type(typed: { question: string } & Typed): void;
  run(call: { command: string; argument?: Target }): void;
  project(): Project | undefined;
  testChanges(task: string): TestChanges | undefined;
  agree(task: string): void;
  copy(text: string): void;
}

export interface FromPage {
  id: number;
  name: keyof Requests;
  argument: unknown;
}
