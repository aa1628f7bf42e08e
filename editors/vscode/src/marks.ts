// One icon and tone for each outcome and check status, in the panel and the status bar alike.

import type { Checked, Task } from "./state";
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
  queued: { icon: "watch" },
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
  if (!verdict) return { ...mark("queued"), text: "untested" };
  if (verdict.stale) return { ...mark("stale"), text: `${words(verdict.status)}, now stale` };
  return { ...mark(verdict.status), text: words(verdict.status) };
}

export function taskStanding(task: Task): Standing {
  if (task.outcome === null) {
    return {
      ...mark(task.phase === "queued" ? "queued" : "busy"),
      text: PHASES[task.phase] ?? task.phase,
    };
  }
  if (task.checking || (task.verdict?.stale && task.outcome === task.verdict.status)) {
    return verdictStanding(task);
  }
  return { ...mark(task.outcome), text: words(task.outcome) };
}
