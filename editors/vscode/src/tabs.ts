import * as vscode from "vscode";

export function shownIn(tab: vscode.Tab | undefined): vscode.Uri | undefined {
  return tab?.input instanceof vscode.TabInputText ? tab.input.uri : undefined;
}

export function allTabs(): vscode.Tab[] {
  return vscode.window.tabGroups.all.flatMap((group) => group.tabs);
}

export function sameUri(one: vscode.Uri | undefined, other: vscode.Uri): boolean {
  return one?.toString() === other.toString();
}

/** Opens a report as a page, whose tab has the file's name. */
export async function showMarkdown(uri: string, options: vscode.TextDocumentShowOptions = {}) {
  const [file, viewer] = [vscode.Uri.parse(uri), "vscode.markdown.preview.editor"];
  await vscode.commands.executeCommand("vscode.openWith", file, viewer, options);
}
