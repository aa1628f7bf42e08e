// Plans that wait for approval, as files in memory that the user can edit.

import * as vscode from "vscode";
import type { Waiting } from "../state";
import { allTabs, sameUri, shownIn } from "../tabs";

export const PLAN = "assay-plan";

export class Plans implements vscode.FileSystemProvider, vscode.CodeLensProvider {
  readonly onDidChangeFile = new vscode.EventEmitter<vscode.FileChangeEvent[]>().event;
  private readonly texts = new Map<string, Uint8Array>();
  private readonly closed = new Set<string>();

  async open({ ticket, detail }: Waiting): Promise<void> {
    if (!this.texts.has(ticket)) this.texts.set(ticket, Buffer.from(detail));
    const uri = vscode.Uri.from({ scheme: PLAN, path: "/Plan.md", query: ticket });
    await vscode.window.showTextDocument(uri, { preview: false });
  }

  /** Closes the plans whose questions are no longer among `waiting`. */
  async closeAnswered(waiting: Waiting[]): Promise<void> {
    for (const { uri } of vscode.workspace.textDocuments) {
      if (uri.scheme !== PLAN || waiting.some(({ ticket }) => ticket === uri.query)) continue;
      // Each is closed once: a second save would cut the first short.
      if (this.closed.has(uri.query)) continue;
      this.closed.add(uri.query);
      // Otherwise closing would ask whether to save.
      await vscode.workspace.save(uri);
      const tabs = allTabs().filter((tab) => sameUri(shownIn(tab), uri));
      await vscode.window.tabGroups.close(tabs, true);
    }
  }

  provideCodeLenses({ uri }: vscode.TextDocument): vscode.CodeLens[] {
    const lens = (title: string, command: string) =>
      new vscode.CodeLens(new vscode.Range(0, 0, 0, 0), { title, command, arguments: [uri] });
    return [
      lens("$(check) Approve the plan, with your edits", "assay.plan.approve"),
      lens("$(close) Reject…", "assay.plan.reject"),
    ];
  }

  readFile(uri: vscode.Uri): Uint8Array {
    return this.texts.get(uri.query) ?? new Uint8Array();
  }

  writeFile(uri: vscode.Uri, content: Uint8Array): void {
    this.texts.set(uri.query, content);
  }

  stat(uri: vscode.Uri): vscode.FileStat {
    const type = uri.path === "/" ? vscode.FileType.Directory : vscode.FileType.File;
    return { type, ctime: 0, mtime: 0, size: this.readFile(uri).length };
  }

  watch = () => new vscode.Disposable(() => undefined);
  readDirectory = () => [];
  createDirectory = refuse;
  delete = refuse;
  rename = refuse;
}

function refuse(): never {
  throw vscode.FileSystemError.NoPermissions("A plan can only be edited.");
}
