// The `when` clauses of package.json.

import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import { taskInDiff } from "../review/drafts";
import { homePlaces, placesIn } from "../review/places";
import type { Server } from "../server/server";

/** Each is a round trip to the window, so only those that have changed are sent. */
const sent = new Map<string, unknown>();

export function setContexts({ status, state }: Server): void {
  const active = vscode.window.activeTextEditor?.document.uri;
  const places = homePlaces(state);
  const contexts = {
    server: status,
    hasTask: state.tasks.length > 0,
    running: state.tasks.some((task) => task.outcome === null),
    hasQuestion: state.questions.length > 0,
    hasPlanQuestion: state.questions.some((question) => question.kind === "plan"),
    needsAgreement: state.tasks.some((task) => task.needs_agreement),
    canUnreject: state.tasks.some((task) => task.can_unreject),
    hasHunks: places.length > 0,
    fileHasHunks: active !== undefined && placesIn(state, active).length > 0,
    inAllChanges: taskInDiff(vscode.window.tabGroups.activeTabGroup.activeTab) !== undefined,
    filesWithHunks: [
      ...new Set(places.map(({ uri }) => (uri.scheme === "file" ? uri.fsPath : uri.path))),
    ],
  };
  for (const [name, value] of Object.entries(contexts)) {
    if (isDeepStrictEqual(sent.get(name), value)) continue;
    sent.set(name, value);
    void vscode.commands.executeCommand("setContext", `assay.${name}`, value);
  }
}
