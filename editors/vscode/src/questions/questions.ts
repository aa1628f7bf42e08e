// A question is announced by a notification, and its prompt opens only when the user asks for it.
// A dialog that opened by itself could take a keystroke meant for the file as an approval.

import * as vscode from "vscode";
import { notify } from "../messages";
import type { Server } from "../server/server";
import type { Question } from "../state";
import { oneLine } from "../text";
import { PLAN, Plans } from "./plans";
import { type Answer, DETAIL, detailOf, prompt, refusal } from "./prompt";

export class Questions {
  private readonly plans = new Plans();
  private announced = new Set<string>();

  constructor(private readonly server: Server) {}

  register(): vscode.Disposable[] {
    return [
      vscode.workspace.registerFileSystemProvider(PLAN, this.plans),
      vscode.languages.registerCodeLensProvider({ scheme: PLAN }, this.plans),
      vscode.workspace.registerTextDocumentContentProvider(DETAIL, {
        provideTextDocumentContent: (uri) => detailOf(this.find(uri.query)),
      }),
    ];
  }

  commands() {
    return {
      "assay.question.answer": (id?: string) => this.ask(id),
      "assay.plan.approve": (uri?: vscode.Uri) =>
        this.onPlan(uri, (plan) => ({ approve: true, plan })),
      "assay.plan.reject": (uri?: vscode.Uri) => this.onPlan(uri, refusal),
    };
  }

  announce(): void {
    const { questions } = this.server.state;
    for (const { id, title } of questions) {
      if (this.announced.has(id)) continue;
      notify("info", oneLine(title), { "Review…": () => this.ask(id) });
    }
    this.announced = new Set(questions.map(({ id }) => id));
    void this.plans.closeAnswered(questions);
  }

  private find(id: string | undefined): Question | undefined {
    return this.server.state.questions.find((question) => id === undefined || question.id === id);
  }

  private async ask(id: string | undefined): Promise<void> {
    const question = this.find(id);
    if (!question) notify("info", "Assay is not waiting for that answer any more.");
    else if (question.kind === "plan") await this.plans.open(question);
    else await this.answer(question.id, await prompt(question));
  }

  private async onPlan(
    uri = vscode.window.activeTextEditor?.document.uri,
    decide: (plan: string) => Answer | Promise<Answer | undefined>,
  ): Promise<void> {
    if (uri?.scheme !== PLAN) return;
    const document = await vscode.workspace.openTextDocument(uri);
    await this.answer(uri.query, await decide(document.getText()));
  }

  private async answer(question: string, answer: Answer | undefined): Promise<void> {
    if (answer) await this.server.send("assay.answer", { question, ...answer });
  }
}
