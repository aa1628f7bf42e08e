// Red on the lines that would go, and green on a new file, in the theme's own diff colours.

import * as vscode from "vscode";
import type { State } from "../state";
import { homePlaces, type Place } from "./places";

function tint(background: string, ruler: string): vscode.TextEditorDecorationType {
  return vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor(background),
    overviewRulerColor: new vscode.ThemeColor(ruler),
    overviewRulerLane: vscode.OverviewRulerLane.Left,
    rangeBehavior: vscode.DecorationRangeBehavior.ClosedClosed,
  });
}

export class Highlights implements vscode.Disposable {
  private readonly old = tint("diffEditor.removedLineBackground", "editorGutter.deletedBackground");
  private readonly new = tint("diffEditor.insertedLineBackground", "editorGutter.addedBackground");

  draw(state: State): void {
    const places = homePlaces(state).filter(
      ({ hunk, start, end }) => hunk.status === "pending" && end > start,
    );
    for (const editor of vscode.window.visibleTextEditors) {
      const name = editor.document.uri.toString();
      const here = places.filter((place) => place.uri.toString() === name);
      editor.setDecorations(this.old, here.filter(({ hunk }) => hunk.kind !== "create").map(range));
      editor.setDecorations(this.new, here.filter(({ hunk }) => hunk.kind === "create").map(range));
    }
  }

  dispose(): void {
    this.old.dispose();
    this.new.dispose();
  }
}

function range({ start, end }: Place): vscode.Range {
  return new vscode.Range(start, 0, end - 1, 0);
}
