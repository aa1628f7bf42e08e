// The prompt for a question of trust, a step or a command. It shows all of what is to be approved.

import * as vscode from "vscode";
import { askText } from "../messages";
import type { Question, Waiting } from "../state";
import { inert, lines, visible } from "../text";

export const DETAIL = "assay-question";

export interface Answer {
  approve: boolean;
  feedback?: string;
  remember?: boolean;
  plan?: string;
}

interface Choice {
  title: string;
  answer: () => Answer | Promise<Answer | undefined>;
}

const approve = (title: string): Choice => ({ title, answer: () => ({ approve: true }) });

const CHOICES: Record<Exclude<Question["kind"], "plan">, Choice[]> = {
  trust: [approve("Trust"), { title: "Do Not Trust", answer: () => ({ approve: false }) }],
  step: [approve("Approve"), { title: "Reject…", answer: refusal }],
  command: [
    approve("Run"),
    { title: "Always Run Here", answer: () => ({ approve: true, remember: true }) },
    { title: "Reject…", answer: refusal },
  ],
};

export async function refusal(): Promise<Answer | undefined> {
  const placeHolder = "What should Assay do instead? (optional)";
  const feedback = await askText({ title: "Assay: Reject", placeHolder });
  return feedback === undefined ? undefined : { approve: false, feedback: feedback || undefined };
}

/** Undefined if the user puts it off. */
export async function prompt(question: Waiting): Promise<Answer | undefined> {
  if (question.kind === "plan") return undefined;
  const choices = CHOICES[question.kind];
  const fitsDialog = question.detail.length <= 800 && lines(question.detail).length <= 15;
  const chosen = await (fitsDialog ? inDialog : besideDocument)(question, choices);
  return chosen?.answer();
}

export function detailOf(question: Question | undefined): string {
  return visible(lines(question?.detail ?? "").join("\n"));
}

function inDialog(question: Question, choices: Choice[]): Thenable<Choice | undefined> {
  const options = { modal: true, detail: detailOf(question) };
  return vscode.window.showInformationMessage(inert(question.title), options, ...choices);
}

async function besideDocument(question: Waiting, choices: Choice[]): Promise<Choice | undefined> {
  const path = `/Assay's ${question.kind}.txt`;
  await vscode.window.showTextDocument(
    vscode.Uri.from({ scheme: DETAIL, path, query: question.ticket }),
  );
  return vscode.window.showQuickPick(
    choices.map((choice) => ({ ...choice, label: choice.title })),
    { title: inert(question.title), ignoreFocusOut: true },
  );
}
