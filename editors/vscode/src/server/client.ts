// The language client, less the parts of plain LSP that this extension draws in its own way.

import { homedir } from "node:os";
import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import { applyAndSave } from "../review/saving";
import { inert } from "../text";
import { serverSettings } from "./settings";

const OPTIONS = { state: "changes", events: true, restore: true, quiet: true };
const REVIEW_COMMANDS = ["assay.accept", "assay.reject"];

export function createClient(
  program: string,
  environment: Record<string, string>,
  log: vscode.LogOutputChannel,
  execute: (command: string, argument: unknown) => Promise<unknown>,
): lsp.LanguageClient {
  const options = { cwd: homedir(), env: { ...process.env, ...environment } };
  const client = new lsp.LanguageClient(
    "assay",
    "Assay",
    { command: program, args: ["serve"], options },
    {
      documentSelector: [{ scheme: "file" }],
      outputChannel: log,
      revealOutputChannelOn: lsp.RevealOutputChannelOn.Never,
      initializationOptions: () => ({ ...serverSettings(), ...OPTIONS }),
      middleware: {
        executeCommand: (command, args) => execute(command, args[0]),
        workspace: { handleApplyEdit: applyAndSave },
        provideHover: () => null,
        provideCodeLenses: async (document, token, next) =>
          (await next(document, token))?.flatMap(unlessReview),
        handleDiagnostics: (uri, diagnostics, next) =>
          next(
            uri,
            diagnostics.filter((diagnostic) => !marksHunk(diagnostic)),
          ),
      },
    },
  );
  client.registerFeature(noProgress);
  return client;
}

function unlessReview(lens: vscode.CodeLens): vscode.CodeLens[] {
  const command = lens.command;
  if (!command || REVIEW_COMMANDS.includes(command.command)) return [];
  return [new vscode.CodeLens(lens.range, { ...command, title: inert(command.title) })];
}

function marksHunk(diagnostic: vscode.Diagnostic): boolean {
  const data = "data" in diagnostic ? diagnostic.data : undefined;
  return data instanceof Object && "hunk" in data;
}

/** The status bar item shows the phase already. */
const noProgress: lsp.StaticFeature = {
  fillClientCapabilities(capabilities) {
    capabilities.window = { ...capabilities.window, workDoneProgress: false };
  },
  initialize: () => undefined,
  getState: () => ({ kind: "static" }),
  clear: () => undefined,
};
