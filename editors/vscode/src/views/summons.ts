// Calls the user to a question while the panel is out of sight. It takes no focus, or a keystroke
// meant for the file could be taken as an approval.

import * as vscode from "vscode";
import type { Question, State } from "../state";
import { folderName, inert, oneLine } from "../text";

export class Summons {
  private open: { question: string; close: () => void } | undefined;

  draw(state: State, question: Question | undefined): void {
    if (question?.id === this.open?.question) return;
    this.open?.close();
    this.open = undefined;
    if (!question) return;
    const closed = new Promise<void>((close) => (this.open = { question: question.id, close }));
    const folder = folderName(state, question.root);
    const said = oneLine(question.title) + (folder ? ` (in ${folder})` : "");
    const title = `[Assay needs you](command:assay.question.answer): ${inert(said)}`;
    // This is the only kind of notification that an extension can take back.
    void vscode.window.withProgress(
      { location: vscode.ProgressLocation.Notification, title },
      () => closed,
    );
  }
}
