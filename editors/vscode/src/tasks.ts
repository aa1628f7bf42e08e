// Commands that start, steer and inspect tasks.

import * as vscode from "vscode";
import { askText, notify } from "./messages";
import type { Server } from "./server/server";
import { currentTask } from "./state";
import { count, inert, oneLine, words } from "./text";

/** What a row of the side view passes to its commands. The palette passes nothing. */
export interface Target {
  task?: string;
  root?: string;
  file?: string;
}

interface PastTask {
  task: string;
  outcome: string | null;
  objective: string;
  pending: number;
}

export function taskCommands(server: Server) {
  async function start(ask: boolean): Promise<void> {
    const editor = fileEditor();
    const range = editor?.selection.isEmpty === false ? editor.selection : undefined;
    const context = editor && range && describe(editor.document, range);
    if (!(await server.ready())) return;
    const task = await askText({
      title: ask ? "Assay: Ask About the Code" : "Assay: New Task",
      placeHolder: ask ? "What do you want to know?" : "What should change?",
      prompt: context && inert(`Context: ${context}.`),
    });
    if (!task) return;
    await server.send("assay.start", {
      task,
      ask,
      uri: editor?.document.uri.toString(),
      range: range && { start: position(range.start), end: position(range.end) },
    });
  }

  async function followUp(target?: Target): Promise<void> {
    const task = target?.task ?? currentTask(server.state)?.id;
    const text = await askText({ title: "Assay: Follow Up", placeHolder: "What else?" });
    if (text) await server.send("assay.followUp", { text, task });
  }

  async function resume(): Promise<void> {
    const where = here();
    const past = await server.send<PastTask[]>("assay.tasks", where);
    if (past?.length === 0) notify("info", "This project has no past tasks.");
    if (!past?.length) return;
    const items = past.map(({ task, objective, outcome, pending }) => ({
      task,
      label: inert(oneLine(objective)),
      description: `${words(outcome ?? "interrupted")} · ${count(pending, "hunk")} to review`,
    }));
    const chosen = await vscode.window.showQuickPick(items, { title: "Assay: Resume a Task" });
    if (chosen) await server.send("assay.resume", { task: chosen.task, ...where });
  }

  const show = (what: string) => (target?: Target) =>
    server.send("assay.show", { what, task: target?.task, uri: target?.root });

  return {
    "assay.task.new": () => start(false),
    "assay.task.ask": () => start(true),
    "assay.task.makeChecksPass": () =>
      server.send("assay.start", { task: "Make the checks pass", targets: ["*"], ...here() }),
    "assay.task.followUp": followUp,
    "assay.task.cancel": (target?: Target) =>
      server.send("assay.cancel", { task: target?.task ?? currentTask(server.state)?.id }),
    "assay.task.undo": (target?: Target) => server.send("assay.undo", { task: target?.task }),
    "assay.task.resume": resume,
    "assay.checks.run": () => server.send("assay.check", here()),
    "assay.checks.fix": () => server.send("assay.fix", here()),
    "assay.show.plan": show("plan"),
    "assay.show.report": show("report"),
    "assay.show.output": show("output"),
  };
}

/** The active editor, unless it shows something from outside the workspace, such as a report. */
function fileEditor(): vscode.TextEditor | undefined {
  const editor = vscode.window.activeTextEditor;
  if (editor?.document.uri.scheme !== "file") return undefined;
  const { workspaceFolders, getWorkspaceFolder } = vscode.workspace;
  return !workspaceFolders?.length || getWorkspaceFolder(editor.document.uri) ? editor : undefined;
}

function here(): { uri?: string } {
  return { uri: fileEditor()?.document.uri.toString() };
}

function describe(document: vscode.TextDocument, range: vscode.Range): string {
  const path = vscode.workspace.asRelativePath(document.uri);
  const first = range.start.line + 1;
  const last = range.end.line + (range.end.character > 0 ? 1 : 0);
  return first === last ? `${path}, line ${first}` : `${path}, lines ${first} to ${last}`;
}

function position({ line, character }: vscode.Position) {
  return { line, character };
}
