import * as vscode from "vscode";
import { offered, worded } from "./remedies";
import type { Message, Problem } from "./state";
import { inert } from "./text";

type Level = Message["level"];

/** A notification, which takes no focus. Each action is a title and what to do when it is chosen. */
export function notify(
  level: Level,
  message: string,
  actions: Record<string, () => unknown> = {},
): void {
  const show = {
    error: vscode.window.showErrorMessage,
    warning: vscode.window.showWarningMessage,
    info: vscode.window.showInformationMessage,
  }[level];
  void show(inert(message), ...Object.keys(actions)).then((title) => title && actions[title]?.());
}

export function runs(command: string, ...args: unknown[]): () => unknown {
  return () => vscode.commands.executeCommand(command, ...args);
}

/** A message from the server, in this extension's terms and with a button for each remedy. */
export function relay(level: Level, problem: Problem & Partial<Message>): void {
  const { task, root, remedies } = problem;
  const buttons = offered(remedies).map(
    ([title, remedy]) => [title, runs("assay.remedy", { remedy, task, root })] as const,
  );
  notify(level, worded(problem), Object.fromEntries(buttons));
}

export async function confirm(question: string, detail: string, action: string): Promise<boolean> {
  const chosen = await vscode.window.showWarningMessage(question, { modal: true, detail }, action);
  return chosen === action;
}

/** One line from the user, trimmed, or undefined if they pressed Escape. */
export async function askText(options: vscode.InputBoxOptions): Promise<string | undefined> {
  return (await vscode.window.showInputBox({ ignoreFocusOut: true, ...options }))?.trim();
}
