import * as vscode from "vscode";
import type { Selection } from "./protocol";

/** The active editor, unless it shows something from outside the workspace, such as a report. */
export function fileEditor(): vscode.TextEditor | undefined {
  const editor = vscode.window.activeTextEditor;
  if (editor?.document.uri.scheme !== "file") return undefined;
  const { workspaceFolders, getWorkspaceFolder } = vscode.workspace;
  return !workspaceFolders?.length || getWorkspaceFolder(editor.document.uri) ? editor : undefined;
}

export function selection(): Selection | undefined {
  const editor = fileEditor();
  if (!editor || editor.selection.isEmpty) return undefined;
  const { start, end } = editor.selection;
  const [first, last] = [start.line + 1, end.line + (end.character > 0 ? 1 : 0)];
  const path = vscode.workspace.asRelativePath(editor.document.uri);
  return {
    uri: editor.document.uri.toString(),
    range: { start: position(start), end: position(end) },
    label: `${path}:${first === last ? first : `${first}-${last}`}`,
  };
}

function position({ line, character }: vscode.Position) {
  return { line, character };
}
