// Says that a task has ended, unless the panel or its hunks are on screen and say so themselves.

import * as vscode from "vscode";
import { notify, runs } from "../messages";
import { placesIn } from "../review/places";
import { reasonOf } from "../setup/remedies";
import type { State, Task } from "../state";
import { oneLine, taskName, words } from "../text";

export class Endings {
  private running = new Set<string>();

  announce(state: State, inPanel: string | undefined): void {
    for (const task of state.tasks) {
      if (task.id === inPanel) continue;
      if (task.outcome !== null && this.running.has(task.id)) announce(state, task, task.outcome);
    }
    this.running = new Set(state.tasks.filter((task) => !task.outcome).map((task) => task.id));
  }
}

function announce(state: State, task: Task, outcome: string): void {
  const onScreen = vscode.window.visibleTextEditors.some(({ document }) =>
    placesIn(state, document.uri).some((place) => place.task === task),
  );
  // The server announces an error itself.
  if (outcome === "error" || outcome === "cancelled" || (outcome === "passed" && onScreen)) return;
  const good = outcome === "passed" || outcome === "answered";
  const news = good ? task.summary : reasonOf(task).text;
  const name = state.tasks.length > 1 ? `“${taskName(state, task)}”` : "Assay";
  notify(good ? "info" : "warning", oneLine(`${name}: ${words(outcome)}. ${news}`, 400), {
    ...(task.hunks.length > 0 && { Review: runs("assay.all.review", { task: task.id }) }),
    "Show Conversation": runs("assay.task.open", { task: task.id }),
  });
}
