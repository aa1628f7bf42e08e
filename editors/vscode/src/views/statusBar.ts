import * as vscode from "vscode";
import type { Server } from "../server/server";
import { reasonOf } from "../setup/remedies";
import { openTasks, type State, type Task } from "../state";
import { count, inert, oneLine, taskName, words } from "../text";
import { taskStanding, verdictStanding } from "../marks";

interface Look {
  icon: string;
  text?: string;
  tooltip: string;
  command?: string;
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

  /** `shown` is the task in the panel. */
  draw({ status, state }: Server, shown: Task | undefined): void {
    const look: Look = status === "running" ? lookOf(state, shown) : NOT_RUNNING[status];
    const { item } = this;
    item.name = "Assay";
    item.text = `$(${look.icon}) Assay${look.text ? `: ${inert(look.text)}` : ""}`;
    item.tooltip = look.tooltip;
    item.command = look.command ?? "assay.tasks.focus";
    item.backgroundColor = look.urgent
      ? new vscode.ThemeColor("statusBarItem.warningBackground")
      : undefined;
    item.show();
  }

  dispose(): void {
    this.item.dispose();
  }
}

function lookOf(state: State, shown: Task | undefined): Look {
  const [question] = state.questions;
  if (question) {
    const command = "assay.question.answer";
    return { icon: "question", text: "needs you", tooltip: question.title, command, urgent: true };
  }
  const task = shown ?? openTasks(state).at(-1) ?? state.tasks.at(-1);
  const others = openTasks(state).filter((each) => each !== task).length;
  const live = state.checks.findLast(({ checking, verdict }) => checking || verdict);
  const settled = task?.outcome && task.hunks.length === 0 && others === 0;
  if (live && (!task || (settled && (live.checking || live.verdict?.stale === false)))) {
    const { icon, text } = verdictStanding(live);
    return {
      icon,
      text: live.checking ? text : `checks ${text}`,
      tooltip: live.verdict?.reason ?? "",
    };
  }
  if (!task) return { icon: "beaker", tooltip: "Start a task", command: "assay.task.new" };
  const { icon, text } = taskStanding(task);
  const parts = [
    others > 0 ? `“${taskName(state, task, 24)}” ${text}` : text,
    task.outcome === null && task.verdict && !task.files ? task.label : "",
    task.files ? `your files: ${words(task.files.status)}` : "",
    task.hunks.length > 0 ? `${task.hunks.length} to review` : "",
    others > 0 ? count(others, "other task") : "",
  ];
  const news = task.outcome === null ? task.activity : reasonOf(task).text;
  const tooltip = `${oneLine(task.objective)}\n${news}`.trim();
  return { icon, text: parts.filter(Boolean).join(" · "), tooltip };
}
