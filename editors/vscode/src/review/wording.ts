// What the box under a hunk says.

import * as vscode from "vscode";
import type { Hunk } from "../state";
import { count, lines, visible } from "../text";
import { DRAFT, type Place } from "./places";

/** Longer runs of old lines are already red in the file, and would push the new ones from view. */
const OLD_LINES_REPEATED = 6;

/** Hunks are counted within their file, so that a change elsewhere redraws none of them. */
export function heading({ task, hunk }: Place, number: number, total: number): string {
  if (hunk.status === "stale") return "Stale: these lines have changed. It comes back if they do";
  if (hunk.status === "applying") return "Applying…";
  const position = `Assay ${number} of ${total}`;
  return [position, task.label, ...(hunk.flagged ? ["⚠ changes existing tests"] : [])].join(" · ");
}

export function action({ hunk }: Place): string {
  const path = (file: string) => visible(vscode.workspace.asRelativePath(vscode.Uri.parse(file)));
  const [before, after] = [lines(hunk.old).length, lines(hunk.new).length];
  switch (hunk.kind) {
    case "create":
      return `Create ${path(hunk.uri)}`;
    case "delete":
      return `Delete ${path(hunk.uri)}`;
    case "move":
      return `Move ${path(hunk.uri)} to ${path(hunk.to ?? hunk.uri)}`;
    case "edit":
      if (before === 0) return `Add ${count(after, "line")}`;
      if (after === 0) return `Remove ${count(before, "line")}`;
      return `Replace ${count(before, "line")}${before === after ? "" : ` with ${after}`}`;
  }
}

/** A code block that its text cannot close. */
export function diff({ hunk, uri }: Place): vscode.MarkdownString | "" {
  const shownAlready = hunk.kind !== "edit" || uri.scheme === DRAFT;
  return shownAlready ? "" : new vscode.MarkdownString(fencedDiff(hunk));
}

/** Every line starts with a sign, so none can be a fence. */
function fencedDiff(hunk: Hunk): string {
  const old = signed("-", hunk.old);
  const repeated = old.length <= OLD_LINES_REPEATED || hunk.status === "stale";
  const removed = repeated ? old : [`- (the ${count(lines(hunk.old).length, "line")} above)`];
  return ["```diff", ...removed, ...signed("+", hunk.new), "```"].join("\n");
}

function signed(sign: string, text: string): string[] {
  const all = lines(text).map((line) => sign + visible(line));
  return /[^\r\n]$/.test(text) ? [...all, "\\ No newline at end of file"] : all;
}
