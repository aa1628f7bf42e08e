// The changes to tests that wait for the user's agreement, in VS Code's own diff editor.

import * as vscode from "vscode";
import type { TestChanges } from "../panel/protocol";
import type { Server } from "../server/server";

export const TESTS = "assay-tests";

interface Page extends Pick<TestChanges, "lost"> {
  text: string;
  reason: string;
  files: { uri: string; before: string | null; after: string | null }[];
}

export class TestDiffs implements vscode.TextDocumentContentProvider {
  private readonly texts = new Map<string, string>();
  private shown = 0;

  constructor(private readonly server: Server) {}

  provideTextDocumentContent(uri: vscode.Uri): string | undefined {
    return this.texts.get(uri.toString());
  }

  /** Opens the diff, and returns the same changes for the panel to show by its Agree button. */
  async show(task: string): Promise<TestChanges | undefined> {
    const page = await this.server.send<Page>("assay.show", { what: "tests", task, open: false });
    if (!page) return undefined;
    // VS Code keeps a document's text, so each showing has documents of its own.
    const edition = ++this.shown;
    const side = (file: vscode.Uri, name: string, text: string | null) => {
      if (text === null) return undefined;
      const uri = file.with({ scheme: TESTS, query: `${name}-${edition}` });
      this.texts.set(uri.toString(), text);
      return uri;
    };
    const rows = page.files.map(({ uri, before, after }) => {
      const file = vscode.Uri.parse(uri);
      return [file, side(file, "before", before), side(file, "after", after)];
    });
    if (rows.length > 0)
      await vscode.commands.executeCommand("vscode.changes", "Changes to Tests", rows);
    return { patch: page.text.slice(page.reason.length).trimStart(), lost: page.lost };
  }
}
