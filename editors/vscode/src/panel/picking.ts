import * as vscode from "vscode";
import { listedStanding } from "../marks";
import type { State, Task } from "../state";
import { folderName, inert, taskName } from "../text";

export async function pickTask(
  state: State,
  tasks: Task[],
  title: string,
): Promise<Task | undefined> {
  const items = tasks.map((task) => ({
    task,
    label: inert(taskName(state, task, 80)),
    description: inert(
      [folderName(state, task.root), listedStanding(state, task).text].filter(Boolean).join(" · "),
    ),
  }));
  const options = { title: `Assay: ${title}`, placeHolder: "Which task?" };
  return items.length > 0 ? (await vscode.window.showQuickPick(items, options))?.task : undefined;
}
