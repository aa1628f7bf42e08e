// A question is announced by a notification, and its prompt opens only when the user asks for it.
// A dialog that opened by itself could take a keystroke meant for the file as an approval.

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { notify } from "../messages";
import type { Server } from "../server/server";
import type { Waiting } from "../state";
import { oneLine } from "../text";
import { PLAN, Plans } from "./plans";
import { type Answer, DETAIL, detailOf, prompt, refusal } from "./prompt";

export class Questions {
  private readonly plans = new Plans();
  private waiting: Waiting[] = [];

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
      "assay.question.answer": (id?: string) =>
        this.ask(this.waiting.find((question) => !id || question.id === id)),
      "assay.plan.approve": (uri?: vscode.Uri) =>
        this.onPlan(uri, (plan) => ({ approve: true, plan })),
      "assay.plan.reject": (uri?: vscode.Uri) => this.onPlan(uri, refusal),
    };
  }

  announce(): void {
    this.waiting = this.server.state.questions.map((question) => {
      const known = this.waiting.find(({ id }) => id === question.id);
      if (known) return known;
      const ticket = randomUUID();
      notify("info", oneLine(question.title), { "Review…": () => this.ask(this.find(ticket)) });
      return { ...question, ticket };
    });
    void this.plans.closeAnswered(this.waiting);
  }

  private find(ticket: string): Waiting | undefined {
    return this.waiting.find((question) => question.ticket === ticket);
  }

  private async ask(question: Waiting | undefined): Promise<void> {
    if (!question) tooLate();
    else if (question.kind === "plan") await this.plans.open(question);
    else await this.answer(question.ticket, await prompt(question));
  }

  private async onPlan(
    uri = vscode.window.activeTextEditor?.document.uri,
    decide: (plan: string) => Answer | Promise<Answer | undefined>,
  ): Promise<void> {
    if (uri?.scheme !== PLAN) return;
    const document = await vscode.workspace.openTextDocument(uri);
    await this.answer(uri.query, await decide(document.getText()));
  }

  private async answer(ticket: string, answer: Answer | undefined): Promise<void> {
    if (!answer) return;
    const question = this.find(ticket);
    if (question) await this.server.send("assay.answer", { question: question.id, ...answer });
    else tooLate();
  }
}

function tooLate(): void {
  notify("info", "Assay is not waiting for that answer any more.");
}
