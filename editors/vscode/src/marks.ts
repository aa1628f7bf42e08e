// One icon and tone for each outcome and check status, in the panel and the status bar alike.

import type { Checked, State, Task } from "./state";
import { words } from "./text";

export interface Mark {
  icon: string;
  tone?: "good" | "bad" | "doubtful";
}

export interface Standing extends Mark {
  text: string;
}

const MARKS: Record<string, Mark> = {
  busy: { icon: "loading~spin" },
  needed: { icon: "check", tone: "good" },
  unknown: { icon: "question" },
  passed: { icon: "pass", tone: "good" },
  answered: { icon: "comment" },
  failed: { icon: "error", tone: "bad" },
  error: { icon: "error", tone: "bad" },
  timeout: { icon: "clock", tone: "bad" },
  cancelled: { icon: "circle-slash" },
  skipped: { icon: "circle-slash" },
  stale: { icon: "history" },
};

const PHASES: Record<string, string> = {
  survey: "reading",
  plan: "planning",
  act: "working",
  verify: "checking",
};

export function mark(status: string): Mark {
  return MARKS[status] ?? { icon: "warning", tone: "doubtful" };
}

/** A verdict that is out of date never gets the mark of a pass. */
export function verdictStanding({ checking, verdict }: Omit<Checked, "root">): Standing {
  if (checking) return { ...mark("busy"), text: "checking" };
  if (!verdict) return { icon: "watch", text: "untested" };
  if (verdict.stale) return { ...mark("stale"), text: `${words(verdict.status)}, now stale` };
  return { ...mark(verdict.status), text: words(verdict.status) };
}

export function taskStanding(task: Task): Standing {
  if (task.outcome === null) return { ...mark("busy"), text: PHASES[task.phase] ?? "starting" };
  if (task.checking || (task.verdict?.stale && task.outcome === task.verdict.status)) {
    return verdictStanding(task);
  }
  return { ...mark(task.outcome), text: words(task.outcome) };
}

/** A task in a list of those that are open. */
export function listedStanding({ questions }: State, task: Task): Standing {
  if (questions.some((question) => question.task === task.id)) {
    return { icon: "question", tone: "doubtful", text: "needs you" };
  }
  const standing = taskStanding(task);
  const review = task.hunks.length > 0 ? ` · ${task.hunks.length} to review` : "";
  return { ...standing, text: standing.text + review };
}
