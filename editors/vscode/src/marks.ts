// One icon and tone for each outcome and check status, in the panel and the status bar alike.

import { type Checked, openTasks, type State, type Task } from "./state";
import { folderName, oneLine, pastStanding, taskName, words } from "./text";

export interface Mark {
  icon: string;
  tone?: "good" | "bad" | "doubtful";
}

export interface Standing extends Mark {
  text: string;
}

export interface ListedTask {
  task: string;
  root: string;
  name: string;
  folder?: string;
  standing: Standing;
}

const MARKS: Record<string, Mark> = {
  busy: { icon: "loading~spin" },
  good: { icon: "check", tone: "good" },
  note: { icon: "info" },
  passed: { icon: "pass", tone: "good" },
  agrees: { icon: "pass", tone: "good" },
  answered: { icon: "comment" },
  failed: { icon: "error", tone: "bad" },
  error: { icon: "error", tone: "bad" },
  timeout: { icon: "clock", tone: "bad" },
  cancelled: { icon: "circle-slash" },
  interrupted: { icon: "debug-pause" },
  rejected: { icon: "circle-slash" },
  declined: { icon: "circle-slash" },
  stopped: { icon: "circle-slash" },
  rewound: { icon: "history" },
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
  const isStale = task.verdict?.stale && task.standing === task.verdict.status;
  if ((task.checking && task.standing !== "rejected") || isStale) {
    return verdictStanding(task);
  }
  return { ...mark(task.standing), text: words(task.standing) };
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

/** The task on show, and all that run or have hunks, whether or not the server has loaded them. */
export function listedTasks(state: State, shown: Task | undefined): ListedTask[] {
  const open = openTasks(state);
  const unloaded = state.roots.flatMap(({ root, more_tasks }) =>
    more_tasks.map((past) => ({
      task: past.task,
      root,
      name: oneLine(past.objective),
      standing: { ...mark("stale"), text: pastStanding(past) },
    })),
  );
  const loaded = state.tasks
    .filter((task) => task === shown || open.includes(task))
    .map((task) => ({
      task: task.id,
      root: task.root,
      name: taskName(state, task, 200),
      standing: listedStanding(state, task),
    }));
  const all = [...loaded.reverse(), ...unloaded];
  return all.map((each) => ({ ...each, folder: folderName(state, each.root) }));
}
