// One icon and colour for each outcome and check status, in the side view and the status bar alike.

import * as vscode from "vscode";
import type { Checked, Task } from "../state";
import { words } from "../text";

const MARKS: Record<string, [icon: string, colour?: string]> = {
  busy: ["loading~spin"],
  queued: ["watch"],
  passed: ["pass", "testing.iconPassed"],
  answered: ["comment"],
  failed: ["error", "testing.iconFailed"],
  error: ["error", "testing.iconErrored"],
  timeout: ["clock", "testing.iconFailed"],
  cancelled: ["circle-slash"],
  skipped: ["circle-slash"],
  stale: ["history"],
};

export function mark(status: string): vscode.ThemeIcon {
  const [icon, colour] = MARKS[status] ?? ["warning", "list.warningForeground"];
  return new vscode.ThemeIcon(icon, colour ? new vscode.ThemeColor(colour) : undefined);
}

export interface Standing {
  icon: vscode.ThemeIcon;
  text: string;
}

/** A verdict that is out of date never gets the mark of a pass. */
export function verdictStanding({ checking, verdict }: Checked): Standing {
  if (checking) return { icon: mark("busy"), text: "checking" };
  if (!verdict) return { icon: mark("queued"), text: "untested" };
  if (verdict.stale) return { icon: mark("stale"), text: `${words(verdict.status)}, now stale` };
  return { icon: mark(verdict.status), text: words(verdict.status) };
}

export function taskStanding(task: Task): Standing {
  if (task.outcome === null) {
    return { icon: mark(task.phase === "queued" ? "queued" : "busy"), text: task.phase };
  }
  if (task.checking || (task.verdict?.stale && task.outcome === task.verdict.status)) {
    return verdictStanding(task);
  }
  return { icon: mark(task.outcome), text: words(task.outcome) };
}
