// Read-only documents with the two sides of a draft, and the multi-file diff made of them.

import * as vscode from "vscode";
import type { Server } from "../server/server";
import type { Task } from "../state";
import { allTabs, shownIn } from "../tabs";
import { taskName } from "../text";
import { DRAFT, LIVE, placesIn, sideUri } from "./places";

interface Sides {
  live: string | null;
  draft: string | null;
}

interface Draft {
  files: (Sides & { uri: string; to: string | null; preview: Sides | null })[];
}

/** The title of each multi-file diff that has been opened, and its task. */
const titles = new Map<string, string>();

/** The task whose multi-file diff is in `tab`. The stable API has no type for such a tab. */
export function taskInDiff(tab: vscode.Tab | undefined): string | undefined {
  return [...titles].findLast(([title]) => tab?.label.startsWith(title))?.[1];
}

export class Drafts implements vscode.TextDocumentContentProvider {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  /** One request for each task serves all of its documents, until the next state. */
  private readonly fetched = new Map<string, Promise<Draft>>();

  constructor(private readonly server: Server) {}

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    const task = uri.query;
    const names = (side: typeof DRAFT | typeof LIVE, file: string) =>
      sideUri(side, task, file).toString() === uri.toString();
    for (const file of (await this.draft(task)).files) {
      if (names(LIVE, file.uri)) return (file.preview ?? file).live ?? "";
      if (names(DRAFT, file.to ?? file.uri)) return (file.preview ?? file).draft ?? "";
    }
    return "";
  }

  refresh(): void {
    this.fetched.clear();
    for (const { uri } of vscode.workspace.textDocuments) {
      if (uri.scheme === DRAFT || uri.scheme === LIVE) this.changed.fire(uri);
    }
    const finished = allTabs().filter((tab) => this.isFinished(tab));
    if (finished.length > 0) void vscode.window.tabGroups.close(finished, true);
  }

  async showAll(task: Task): Promise<void> {
    const rows = (await this.draft(task.id)).files.map((file) => [
      vscode.Uri.parse(file.to ?? file.uri),
      file.live === null ? undefined : sideUri(LIVE, task.id, file.uri),
      file.draft === null ? undefined : sideUri(DRAFT, task.id, file.to ?? file.uri),
    ]);
    const name = `Review “${taskName(this.server.state, task)}”`;
    const title = (titles.get(name) ?? task.id) === task.id ? name : `${name} (${task.id})`;
    titles.set(title, task.id);
    await vscode.commands.executeCommand("vscode.changes", title, rows);
  }

  private draft(task: string): Promise<Draft> {
    const known = this.server.state.tasks.some(({ id }) => id === task);
    if (!known) return Promise.resolve({ files: [] });
    const draft = this.fetched.get(task) ?? this.server.request<Draft>("assay.draft", { task });
    this.fetched.set(task, draft);
    return draft;
  }

  private isFinished(tab: vscode.Tab): boolean {
    const state = this.server.state;
    const uri = shownIn(tab);
    if (uri) return uri.scheme === DRAFT && placesIn(state, uri).length === 0;
    const task = taskInDiff(tab);
    return state.tasks.some(({ id, hunks }) => id === task && hunks.length === 0);
  }
}
