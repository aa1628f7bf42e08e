// The state as the rows of the side view. Labels and tooltips are strings, so they are never parsed.

import { posix } from "node:path";
import * as vscode from "vscode";
import type { Check, Checked, Failure, Hunk, Question, State, Task } from "../state";
import type { Target } from "../tasks";
import { count, lines, oneLine } from "../text";
import { mark, taskStanding, verdictStanding } from "./marks";

type Item = Omit<vscode.TreeItem, "id" | "collapsibleState">;

export interface Row extends Target {
  /** Unique among its siblings, so that the row stays open or closed as the state changes. */
  key: string;
  item: Item;
  children?: Row[];
  closed?: boolean;
}

export function rows({ questions, tasks, checks }: State): Row[] {
  const ofTasks = tasks.map((task, index) => ({
    ...taskRow(task),
    closed: index < tasks.length - 1 && task.outcome !== null && task.hunks.length === 0,
  }));
  const ofRoots = checks.flatMap((checked) =>
    checksRow(checked, `Checks on ${posix.basename(vscode.Uri.parse(checked.root).path)}`),
  );
  return [...questions.map(questionRow), ...ofTasks.reverse(), ...ofRoots];
}

function text(label: string, icon: string | vscode.ThemeIcon): Item {
  const iconPath = typeof icon === "string" ? new vscode.ThemeIcon(icon) : icon;
  return { label: oneLine(label), tooltip: label, iconPath };
}

function onClick(command: string, ...args: unknown[]): vscode.Command {
  return { title: "Open", command, arguments: args };
}

function questionRow({ id, title }: Question): Row {
  const icon = new vscode.ThemeIcon("question", new vscode.ThemeColor("list.warningForeground"));
  return { key: id, item: { ...text(title, icon), command: onClick("assay.question.answer", id) } };
}

function taskRow(task: Task): Row {
  const standing = taskStanding(task);
  const item = {
    ...text(task.objective, standing.icon),
    description: standing.text,
    contextValue: task.outcome === null ? "task.running" : "task.ended",
  };
  const checks = checksRow(task, "Checks").map((row) => ({ ...row, task: task.id }));
  const children = [newsRows(task), planRow(task), changesRow(task), checks, usageRow(task)].flat();
  return { key: task.id, task: task.id, item, children };
}

function newsRows({ id, outcome, activity, reason, summary }: Task): Row[] {
  const command = onClick("assay.show.report", { task: id });
  const ended = outcome !== null;
  const news: [string, Item][] = ended
    ? [
        ["reason", { ...text(outcome === "passed" ? "" : reason, "info"), command }],
        ["summary", { ...text(summary, "comment"), command }],
      ]
    : [["activity", text(activity, "pulse")]];
  return news.filter(([, item]) => item.label).map(([key, item]) => ({ key, item }));
}

function planRow({ plan }: Task): Row[] {
  if (plan.length === 0) return [];
  const description = `${plan.filter((step) => step.done).length} of ${plan.length}`;
  const children = plan.map((step, index) => ({
    key: String(index),
    item: text(step.text, step.done ? "pass-filled" : "circle-large-outline"),
  }));
  return [{ key: "plan", item: { label: "Plan", description }, children }];
}

function changesRow({ id, hunks, accepted }: Task): Row[] {
  const parts = [hunks.length && `${hunks.length} to review`, accepted && `${accepted} accepted`];
  const description = parts.filter(Boolean).join(", ");
  if (!description) return [];
  const files = new Map<string, Hunk[]>();
  for (const hunk of hunks) files.set(hunk.uri, [...(files.get(hunk.uri) ?? []), hunk]);
  const item = { label: "Changes", description, contextValue: hunks.length ? "changes" : "" };
  const children = [...files].map(([file, own]) => fileRow(id, file, own));
  return [{ key: "changes", task: id, item, children }];
}

const KINDS = { edit: "", create: "new", delete: "deleted", move: "moved" };

function fileRow(task: string, file: string, hunks: Hunk[]): Row {
  const notes = hunks.flatMap((hunk) => [
    KINDS[hunk.kind],
    hunk.flagged ? "⚠ tests" : "",
    hunk.status === "stale" ? "stale" : "",
  ]);
  const size = (sign: string, side: "old" | "new") => {
    const total = hunks.flatMap((hunk) => lines(hunk[side])).length;
    return total ? `${sign}${total}` : "";
  };
  const sizes = `${size("+", "new")} ${size("−", "old")}`.trim();
  const item = {
    label: posix.basename(vscode.Uri.parse(file).path),
    resourceUri: vscode.Uri.parse(file),
    iconPath: vscode.ThemeIcon.File,
    description: [...new Set([sizes, ...notes])].filter(Boolean).join(" · "),
    tooltip: `${hunks[0]?.path ?? file}: ${count(hunks.length, "hunk")}`,
    contextValue: "file",
    command: onClick("assay.file.open", { task, file }),
  };
  return { key: file, task, file, item };
}

function checksRow(checked: Checked, label: string): Row[] {
  const { root, checking, verdict } = checked;
  if (!checking && !verdict) return [];
  const description = verdictStanding(checked).text;
  const item = { label, description, tooltip: verdict?.reason, contextValue: "checks" };
  const children = verdict?.checks.map((check) => checkRow(check, checking || verdict.stale));
  return [{ key: `checks ${root}`, root, item, children }];
}

function checkRow({ name, status, summary, failures }: Check, stale: boolean): Row {
  const item = { ...text(name, mark(stale ? "stale" : status)), description: oneLine(summary) };
  return { key: name, item, children: failures.map(failureRow) };
}

function failureRow({ id, message, uri, line, preexisting }: Failure, index: number): Row {
  const at = Math.max((line ?? 1) - 1, 0);
  const selection = new vscode.Range(at, 0, at, 0);
  const item = {
    label: oneLine(id),
    description: oneLine(preexisting ? `(failed before) ${message}` : message),
    tooltip: `${id}\n${message}`,
    command: uri ? onClick("vscode.open", vscode.Uri.parse(uri), { selection }) : undefined,
  };
  return { key: String(index), item };
}

function usageRow({ usage }: Task): Row[] {
  if (usage.input_tokens + usage.output_tokens === 0) return [];
  const format = (number: number) => number.toLocaleString("en", { notation: "compact" });
  const tokens = `${format(usage.input_tokens)} tokens in, ${format(usage.output_tokens)} out`;
  const cost = usage.cost === null ? "" : `$${usage.cost.toFixed(usage.cost < 0.1 ? 3 : 2)} · `;
  return [{ key: "usage", item: text(cost + tokens, "dashboard") }];
}
