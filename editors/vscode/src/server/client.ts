// The language client, less the parts of plain LSP that this extension draws in its own way.

import { homedir } from "node:os";
import type { Readable } from "node:stream";
import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import { applyAndSave } from "../review/saving";
import { inert } from "../text";
import { serverSettings } from "./settings";

const OPTIONS = {
  state: "changes",
  events: true,
  messages: true,
  restore: true,
  quiet: true,
  draws_hunks: true,
};

interface Hooks {
  execute(command: string, argument: unknown): Promise<unknown>;
  read: (output: Readable, log: vscode.LogOutputChannel) => void;
  /** The server has gone by itself. Returns whether to start it again. */
  closed(): boolean;
}

/** A server that exits makes the client raise several errors, none of which says why. */
class QuietClient extends lsp.LanguageClient {
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}

export function createClient(
  program: string,
  environment: Record<string, string>,
  log: vscode.LogOutputChannel,
  hooks: Hooks,
): lsp.LanguageClient {
  const options = { cwd: homedir(), env: { ...process.env, ...environment } };
  const client = new QuietClient(
    "assay",
    "Assay",
    { command: program, args: ["serve"], options },
    {
      documentSelector: [{ scheme: "file" }],
      outputChannel: log,
      revealOutputChannelOn: lsp.RevealOutputChannelOn.Never,
      initializationOptions: () => ({ ...serverSettings(), ...OPTIONS }),
      stdioOptions: { stdout: hooks.read, stderr: hooks.read },
      initializationFailedHandler: () => false,
      errorHandler: {
        error: () => ({ action: lsp.ErrorAction.Continue, handled: true }),
        closed: () => ({
          action: hooks.closed() ? lsp.CloseAction.Restart : lsp.CloseAction.DoNotRestart,
          handled: true,
        }),
      },
      middleware: {
        executeCommand: (command, args) => hooks.execute(command, args[0]),
        workspace: { handleApplyEdit: applyAndSave },
        provideHover: () => null,
        provideCodeLenses: async (document, token, next) =>
          (await next(document, token))?.map(inertLens),
      },
    },
  );
  client.registerFeature(noProgress);
  return client;
}

function inertLens({ range, command }: vscode.CodeLens): vscode.CodeLens {
  return new vscode.CodeLens(range, command && { ...command, title: inert(command.title) });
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
