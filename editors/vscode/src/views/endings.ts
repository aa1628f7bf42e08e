// Says that a task has ended, unless the panel or its hunks are on screen and say so themselves.

import * as vscode from "vscode";
import { notify, relay, runs } from "../messages";
import { worded } from "../remedies";
import { placesIn } from "../review/places";
import type { Message, State, Task } from "../state";
import { folderName, oneLine, taskName, words } from "../text";

export class Endings {
  private running = new Set<string>();

  announce(state: State, inPanel: string | undefined): void {
    for (const task of state.tasks) {
      if (task.id === inPanel) continue;
      if (task.outcome !== null && this.running.has(task.id)) announce(state, task, task.standing);
    }
    this.running = new Set(state.tasks.filter((task) => !task.outcome).map((task) => task.id));
  }
}

/** Passes on a message from the server, unless it is an error that the panel shows already. */
export function passOn(state: State, message: Message, inPanel: string | undefined): void {
  if (message.level === "error" && message.task === inPanel) return;
  const task = state.tasks.find(({ id }) => id === message.task);
  const about = task ? fullName(state, task) : folderName(state, message.root ?? "");
  relay(message.level, { ...message, text: about ? `${about}: ${message.text}` : message.text });
}

/** A task's name with its folder's, as far as either is needed. */
function fullName(state: State, task: Task): string {
  const folder = folderName(state, task.root);
  const name = state.tasks.length > 1 ? `“${taskName(state, task)}”` : "Assay";
  return folder ? `${name} in ${folder}` : name;
}

function announce(state: State, task: Task, outcome: string): void {
  const onScreen = vscode.window.visibleTextEditors.some(({ document }) =>
    placesIn(state, document.uri).some((place) => place.task === task),
  );
  // The server announces an error itself.
  if (["error", "cancelled"].includes(task.outcome ?? "") || (outcome === "passed" && onScreen))
    return;
  const good = outcome === "passed" || outcome === "answered";
  const news = good ? task.summary : worded({ text: task.reason, remedies: task.remedies });
  notify(
    good ? "info" : "warning",
    oneLine(`${fullName(state, task)}: ${words(outcome)}. ${news}`, 400),
    {
      ...(task.hunks.length > 0 && { Review: runs("assay.all.review", { task: task.id }) }),
      "Show Conversation": runs("assay.task.open", { task: task.id }),
    },
  );
}
