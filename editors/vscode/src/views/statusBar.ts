import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import { listedTasks, taskStanding, verdictStanding } from "../marks";
import { worded } from "../remedies";
import type { Server } from "../server/server";
import type { Root, State, Task } from "../state";
import { count, folderName, inert, oneLine, taskName, words } from "../text";

interface Look {
  icon: string;
  text?: string;
  tooltip: string;
  command?: string | vscode.Command;
  urgent?: boolean;
}

const NOT_RUNNING = {
  starting: { icon: "loading~spin", tooltip: "The server is starting" },
  untrusted: { icon: "shield", tooltip: "Assay needs a trusted workspace" },
  missing: { icon: "warning", text: "not installed", tooltip: "The server was not found" },
  stopped: { icon: "error", text: "stopped", tooltip: "The server has stopped" },
};

export class StatusBar implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem(
    "status",
    vscode.StatusBarAlignment.Left,
  );

  /** `root` is the folder in view, and `shown` the task in the panel. */
  draw({ status, state }: Server, root: Root | undefined, shown: Task | undefined): void {
    const look: Look = status === "running" ? lookOf(state, root, shown) : NOT_RUNNING[status];
    const folder = root && folderName(state, root.root);
    const { item } = this;
    item.name = "Assay";
    const text = `Assay${folder ? ` in ${folder}` : ""}${look.text ? `: ${look.text}` : ""}`;
    item.text = `$(${look.icon}) ${inert(text)}`;
    item.tooltip = look.tooltip;
    // VS Code gives a command with arguments a new id whenever it is set, and a click that is on
    // its way with the old id fails.
    const command = look.command ?? "assay.tasks.focus";
    if (!isDeepStrictEqual(item.command, command)) item.command = command;
    item.backgroundColor = look.urgent
      ? new vscode.ThemeColor("statusBarItem.warningBackground")
      : undefined;
    item.show();
  }

  dispose(): void {
    this.item.dispose();
  }
}

function lookOf(state: State, root: Root | undefined, shown: Task | undefined): Look {
  const question = state.questions.find((each) => each.root === root?.root);
  if (question) {
    const command = "assay.question.answer";
    return { icon: "question", text: "needs you", tooltip: question.title, command, urgent: true };
  }
  if (root?.problem)
    return { icon: "warning", text: "error in the settings", tooltip: worded(root.problem) };
  const open = listedTasks(state, undefined).filter((each) => each.root === root?.root);
  const live = state.checks.find((each) => each.root === root?.root);
  // With no task in focus, a run of the checks is the latest word on this folder.
  const focused = state.tasks.find(({ id }) => id === root?.focus);
  const task = focused || !live ? (shown ?? focused) : undefined;
  if (task) return taskLook(state, task, open.filter((each) => each.task !== task.id).length);
  if (!live) return { icon: "beaker", tooltip: "Start a task", command: "assay.task.new" };
  const { icon, text } = verdictStanding(live);
  const parts = [
    live.checking ? text : `checks ${text}`,
    open[0] && count(open.length, "open task"),
  ];
  const tooltip = live.verdict?.reason ?? "";
  return { icon, text: parts.filter(Boolean).join(" · "), tooltip, command: "assay.task.new" };
}

function taskLook(state: State, task: Task, others: number): Look {
  const { icon, text } = taskStanding(task);
  const parts = [
    others > 0 ? `“${taskName(state, task, 24)}” ${text}` : text,
    task.outcome === null && task.verdict && !task.files ? task.label : "",
    task.files ? `your files: ${words(task.files.status)}` : "",
    task.hunks.length > 0 ? `${task.hunks.length} to review` : "",
    others > 0 ? count(others, "other task") : "",
  ];
  const { outcome, activity, reason, remedies } = task;
  const news = outcome === null ? activity : worded({ text: reason, remedies });
  return {
    icon,
    text: parts.filter(Boolean).join(" · "),
    tooltip: `${oneLine(task.objective)}\n${news}`.trim(),
    command: { title: "Show", command: "assay.task.open", arguments: [{ task: task.id }] },
  };
}
