// What the box under a hunk says.

import * as vscode from "vscode";
import { type Hunk, isBinary, type State } from "../state";
import { changed, count, evidenceLines, lines, oneLine, taskName, visible } from "../text";
import { DRAFT, type Place } from "./places";

/** Longer runs of old lines are already red in the file, and would push the new ones from view. */
const OLD_LINES_REPEATED = 6;
const SIGNS: Record<string, string> = { needed: "✓", warning: "⚠" };

/** Hunks are counted within their file, so that a change elsewhere redraws none of them. */
export function heading(state: State, place: Place, inFile: Place[]): string {
  const { task, hunk } = place;
  const isOneOfSeveral = state.tasks.some((each) => each !== task && each.hunks.length > 0);
  const name = isOneOfSeveral ? `“${taskName(state, task)}” ` : "";
  if (hunk.status === "stale")
    return `${name}Stale: these lines have changed. It comes back if they do`;
  if (hunk.status === "applying") return `${name}Applying…`;
  const own = inFile.filter((each) => each.task === task);
  const position = `${name || "Assay "}${own.indexOf(place) + 1} of ${own.length}`;
  return [position, task.label, ...(hunk.flagged ? ["⚠ changes existing tests"] : [])].join(" · ");
}

export function action({ hunk }: Place): string {
  const path = (file: string) => visible(vscode.workspace.asRelativePath(vscode.Uri.parse(file)));
  const [before, after] = [changed(hunk, "old").length, changed(hunk, "new").length];
  switch (hunk.kind) {
    case "create":
      return `Create ${path(hunk.uri)}${hunk.executable ? ", executable" : ""}`;
    case "mode":
      return `Make ${path(hunk.uri)} ${hunk.executable ? "" : "not "}executable`;
    case "delete":
      return `Delete ${path(hunk.uri)}`;
    case "move":
      return `Move ${path(hunk.uri)} to ${path(hunk.to ?? hunk.uri)}`;
    case "edit":
      if (isBinary(hunk)) return `Replace ${path(hunk.uri)}`;
      if (before === 0) return `Add ${count(after, "line")}`;
      if (after === 0) return `Remove ${count(before, "line")}`;
      return `Replace ${count(before, "line")}${before === after ? "" : ` with ${after}`}`;
  }
}

/** The change, and what the tests say of it. */
export function body({ task, hunk, uri }: Place): vscode.MarkdownString {
  const shownAlready = hunk.kind !== "edit" || (uri.scheme === DRAFT && hunk.preview === null);
  const evidence = evidenceLines(hunk).map(
    ({ status, text }) => `${SIGNS[status] ?? ""} ${escaped(text)}`,
  );
  const awaited = task.weighing && !hunk.support && hunk.status === "pending";
  const notes = awaited ? "*Finding which tests need this…*" : evidence.join("  \n");
  return new vscode.MarkdownString(`${shownAlready ? "" : fencedDiff(hunk)}\n\n${notes}`.trim());
}

/** `appendText` would also keep the line from wrapping. */
function escaped(text: string): string {
  return visible(oneLine(text, 400)).replace(/[!-/:-@[-`{-~]/g, "\\$&");
}

/** Every line starts with a sign, so none can be a fence. */
function fencedDiff(hunk: Hunk): string {
  if (hunk.preview !== null) {
    const shown = lines(hunk.preview).map((line) => (line.startsWith("@@") ? "@@" : visible(line)));
    return ["```diff", ...shown.map((line) => line.replace(/^ /, "\u00a0")), "```"].join("\n");
  }
  const old = signed("-", hunk.old);
  const repeated = old.length <= OLD_LINES_REPEATED || hunk.status === "stale";
  const removed = repeated ? old : [`- (the ${count(lines(hunk.old).length, "line")} above)`];
  return ["```diff", ...removed, ...signed("+", hunk.new), "```"].join("\n");
}

function signed(sign: string, text: string): string[] {
  const all = lines(text).map((line) => sign + visible(line));
  return /[^\r\n]$/.test(text) ? [...all, "\\ No newline at end of file"] : all;
}
