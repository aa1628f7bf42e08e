// The folder in view. The status bar, the panel and each new task are of that one alone.

import * as vscode from "vscode";
import { fileEditor } from "./panel/selection";
import { DRAFT } from "./review/places";
import type { Server } from "./server/server";
import type { Root } from "./state";

export class Folders {
  private readonly turned = new vscode.EventEmitter<void>();
  readonly onDidTurn = this.turned.event;
  /** The file that the user was last in, or the root of the task that they last opened. */
  private last: vscode.Uri | undefined;

  constructor(private readonly server: Server) {
    this.follow();
  }

  get current(): Root | undefined {
    return (this.last && this.holding(this.last)) ?? this.server.state.roots[0];
  }

  /** By which the server finds the folder: the file in front if it is in there, or else its root. */
  get uri(): string | undefined {
    const file = fileEditor()?.document.uri;
    return file && this.has(file) ? file.toString() : this.current?.root;
  }

  has(file: vscode.Uri): boolean {
    return (this.holding(file) ?? this.current) === this.current;
  }

  /** Turns to the folder of the editor in front. A report or a setting leaves it as it is. */
  follow(): void {
    const shown = vscode.window.activeTextEditor?.document.uri;
    const file =
      shown?.scheme === DRAFT ? shown.with({ scheme: "file" }) : fileEditor()?.document.uri;
    if (file) this.turnTo(file);
  }

  turnTo(place: vscode.Uri): void {
    const before = this.current;
    this.last = place;
    if (this.current !== before) this.turned.fire();
  }

  holding(file: vscode.Uri): Root | undefined {
    const folder = (uri: vscode.Uri) => uri.with({ query: "" }).toString().replace(/\/?$/, "/");
    return this.server.state.roots
      .filter(({ root }) => folder(file).startsWith(folder(vscode.Uri.parse(root))))
      .sort((one, other) => other.root.length - one.root.length)[0];
  }
}
