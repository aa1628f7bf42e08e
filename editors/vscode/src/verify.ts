// Judging the user's own changes. The server marks the evidence with lenses and diagnostics.

import * as vscode from "vscode";
import type { Folders } from "./folders";
import { askText, notify, runs } from "./messages";
import type { Server } from "./server/server";
import { showMarkdown } from "./tabs";
import { folderName, oneLine, words } from "./text";

interface Inquiry {
  uri?: string;
  base?: string;
  allow_test_changes?: boolean;
}

interface Verified {
  outcome: string;
  reason: string;
  needs_agreement: boolean;
}

export function verifyCommands(server: Server, folders: Folders) {
  let lastBase = "main";
  /** The Source Control view names its repository. */
  function place(from?: vscode.SourceControl): string | undefined {
    if (from?.rootUri) folders.turnTo(from.rootUri);
    return from?.rootUri?.toString() ?? folders.uri;
  }

  async function verify(inquiry: Inquiry): Promise<void> {
    const root = folders.holding(vscode.Uri.parse(inquiry.uri ?? ""))?.root;
    const folder = folderName(server.state, root ?? "");
    const result = await vscode.window.withProgress(
      { location: vscode.ProgressLocation.Window, title: "Assay: verifying your changes" },
      () => server.send<Verified>("assay.verify", inquiry),
    );
    if (!result) return;
    const { outcome, reason, needs_agreement } = result;
    await showReport(inquiry.uri);
    const allow = () => verify({ ...inquiry, allow_test_changes: true });
    notify(
      outcome === "passed" ? "info" : "warning",
      oneLine(`Your changes${folder ? ` in ${folder}` : ""}: ${words(outcome)}. ${reason}`, 800),
      {
        ...(needs_agreement && { "Allow the Changes to Tests": allow }),
        ...(outcome === "passed" && {
          "Get a Second Opinion…": runs("assay.opinion.ask", { root }),
        }),
      },
    );
  }

  /** It takes no focus. There is no report once the text has changed again. */
  async function showReport(uri: string | undefined): Promise<void> {
    const page = await server
      .request<{ uri: string }>("assay.show", { what: "change", uri, open: false })
      .catch(() => undefined);
    const options = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
    if (page) await showMarkdown(page.uri, options);
  }

  async function verifyAgainst(from?: vscode.SourceControl): Promise<void> {
    const uri = place(from);
    const base = await askText({
      title: "Assay: Verify My Changes Against",
      prompt: "A branch, a tag or a commit. For a branch, the base is where yours left it.",
      value: lastBase,
    });
    if (base) await verify({ uri, base: (lastBase = base) });
  }

  return {
    "assay.changes.verify": (from?: vscode.SourceControl) => verify({ uri: place(from) }),
    "assay.changes.verifyAgainst": verifyAgainst,
  };
}
