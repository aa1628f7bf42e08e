// One line above each hunk: its buttons, and then what the tests say of it.

import * as vscode from "vscode";
import { mark } from "../marks";
import type { Server } from "../server/server";
import type { State } from "../state";
import { inert, oneLine, visible } from "../text";
import { buttonLine, placesToDraw, showsLenses } from "./layout";
import { DRAFT, type Place } from "./places";
import { caption } from "./wording";

const AGAIN_MS = 1000;

export class Lenses implements vscode.CodeLensProvider {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeCodeLenses = this.changed.event;
  private drawn = "";
  private again: NodeJS.Timeout | undefined;

  constructor(private readonly server: Server) {}

  register(): vscode.Disposable {
    return vscode.languages.registerCodeLensProvider([{ scheme: "file" }, { scheme: DRAFT }], this);
  }

  /** Each refresh puts off the one before it, so there is none unless a lens has changed. */
  draw(): void {
    const shown = vscode.window.visibleTextEditors.map(({ document }) =>
      this.provideCodeLenses(document),
    );
    const now = JSON.stringify(shown);
    if (now === this.drawn) return;
    this.drawn = now;
    this.changed.fire();
    // VS Code drops a refresh that is under way when the editor loses the focus.
    clearTimeout(this.again);
    this.again = setTimeout(() => this.changed.fire(), AGAIN_MS);
  }

  provideCodeLenses(document: vscode.TextDocument): vscode.CodeLens[] {
    const { state } = this.server;
    const places = placesToDraw(state, document.uri);
    if (places.length === 0 || !showsLenses(document)) return [];
    const keys = onMac() ? "⌃⌘" : "Alt+";
    return places.flatMap((place) => {
      const range = new vscode.Range(buttonLine(place), 0, buttonLine(place), 0);
      return row(state, place, keys).map((command) => new vscode.CodeLens(range, command));
    });
  }
}

function row(state: State, place: Place, keys: string): vscode.Command[] {
  const { task, hunk } = place;
  const button = (title: string, name: string, tooltip: string) => ({
    title,
    tooltip,
    command: `assay.lens.${name}`,
    arguments: [{ task: task.id, hunk: hunk.id }],
  });
  const words = (text: string, icon?: string) => ({
    title: (icon ? `$(${icon})\u00a0` : "") + inert(visible(oneLine(text, 300))),
    command: "",
  });
  const accept = button(`$(check)\u00a0Accept (${keys}Y)`, "accept", "Put this change in the file");
  const reject = button(`$(close)\u00a0Reject (${keys}N)`, "reject", "Take it out of the draft");
  const comment = button("Comment…", "comment", "Say what should be different");
  const test = button("Write the Missing Test", "test", "Ask the agent for a test of this change");
  // There is room for one sentence, and a gap matters most.
  const { sentences = [] } = hunk;
  const telling = sentences.find(({ tone }) => tone === "warning") ?? sentences[0];
  const tooltip = sentences.map(({ text }) => text).join("\n");
  const buttons = { pending: [accept, reject, comment], stale: [reject], applying: [] };
  return [
    ...buttons[hunk.status],
    ...caption(state, place).map((text) => words(text)),
    ...(telling ? [{ ...words(telling.text, mark(telling.tone).icon), tooltip }] : []),
    ...(hunk.missing_test ? [test] : []),
  ];
}

/** In a remote window `process.platform` is the other machine's, but this default is the user's. */
function onMac(): boolean {
  const font = vscode.workspace.getConfiguration("editor").inspect<string>("fontFamily");
  return font?.defaultValue?.includes("Menlo") ?? false;
}
