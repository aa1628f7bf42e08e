// Every accept arrives as `workspace/applyEdit`, whichever button or code action asked for it.

import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import { sameUri, shownIn } from "../tabs";

type Result = Awaited<ReturnType<lsp.ApplyWorkspaceEditRequest.HandlerSignature>>;

// An edit waits for the save before it, or it would take that file for one with unsaved changes.
let previous: Promise<unknown> = Promise.resolve();

/** Documents that only Undo and Redo have changed since an accept saved them. */
const untyped = new WeakSet<vscode.TextDocument>();

export function noteChange({ document, reason, contentChanges }: vscode.TextDocumentChangeEvent) {
  if (reason === undefined && contentChanges.length > 0) untyped.delete(document);
}

export function applyAndSave(
  params: lsp.ApplyWorkspaceEditParams,
  apply: lsp.ApplyWorkspaceEditRequest.HandlerSignature,
): Promise<Result> {
  const done = previous.then(async () => {
    const clean = cleanFiles(params.edit);
    const result = await apply(params, new vscode.CancellationTokenSource().token);
    if ("applied" in result && result.applied) {
      for (const uri of clean) await save(uri);
    }
    return result;
  });
  previous = done.catch(() => undefined);
  return done;
}

/** The files that `edit` changes and that have no unsaved text, by their names after it. */
function cleanFiles(edit: lsp.WorkspaceEdit): vscode.Uri[] {
  const origins = new Map(Object.keys(edit.changes ?? {}).map((uri) => [uri, uri]));
  for (const change of edit.documentChanges ?? []) {
    if (lsp.RenameFile.is(change)) {
      origins.set(change.newUri, change.oldUri);
    } else if (lsp.TextDocumentEdit.is(change) && !origins.has(change.textDocument.uri)) {
      origins.set(change.textDocument.uri, change.textDocument.uri);
    }
  }
  return [...origins]
    .filter(([, origin]) => isClean(opened(vscode.Uri.parse(origin))))
    .map(([uri]) => vscode.Uri.parse(uri));
}

/** Undoing an accept makes a document dirty, though it holds nothing that the user has typed. */
function isClean(document: vscode.TextDocument | undefined): boolean {
  return !document?.isDirty || untyped.has(document);
}

function opened(uri: vscode.Uri): vscode.TextDocument | undefined {
  // A cell is never saved: that would save its whole notebook, and its formatter would run.
  if (uri.scheme !== "file") return undefined;
  return vscode.workspace.textDocuments.find((document) => sameUri(document.uri, uri));
}

/**
 * A formatter would change bytes outside the hunk, add an undo step and make the verdict stale.
 * The only way to save without one acts on the editor in front.
 */
async function save(uri: vscode.Uri): Promise<void> {
  const document = opened(uri);
  const wanted = vscode.workspace.getConfiguration("assay", uri).get<boolean>("saveAfterAccept");
  if (!wanted || !document) return;
  untyped.add(document);
  if (!document.isDirty) return;
  if (inFront(uri)) {
    await vscode.commands.executeCommand("workbench.action.files.saveWithoutFormatting");
  } else if (rewrittenOnSave(document)) {
    await vscode.window.showTextDocument(document, { preview: false });
    if (!inFront(uri)) return;
    await vscode.commands.executeCommand("workbench.action.files.saveWithoutFormatting");
    await vscode.commands.executeCommand("workbench.action.openPreviousRecentlyUsedEditorInGroup");
  } else {
    await document.save();
  }
}

function inFront(uri: vscode.Uri): boolean {
  return sameUri(shownIn(vscode.window.tabGroups.activeTabGroup.activeTab), uri);
}

const REWRITING_SETTINGS = [
  "editor.formatOnSave",
  "files.trimTrailingWhitespace",
  "files.insertFinalNewline",
  "files.trimFinalNewlines",
];

function rewrittenOnSave(document: vscode.TextDocument): boolean {
  const settings = vscode.workspace.getConfiguration(undefined, document);
  return (
    REWRITING_SETTINGS.some((name) => settings.get<boolean>(name)) ||
    Object.keys(settings.get<object | null>("editor.codeActionsOnSave") ?? {}).length > 0 ||
    vscode.extensions.getExtension("EditorConfig.EditorConfig") !== undefined
  );
}
