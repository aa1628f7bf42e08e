// What is said at a hunk. The verdict and the counts are not: the status bar and the panel have them.

import * as vscode from "vscode";
import { type Hunk, isBinary, type State } from "../state";
import { count, lines, oneLine, taskName, visible } from "../text";
import { comparison, isInline, unrunInline } from "./layout";
import type { Place } from "./places";

/** A box's text starts this far to the left of the editor's, which would misstate its indentation. */
const GUTTER = "  ";
const UNRUN_GUTTER = "▎ ";

export interface Box {
  label: string;
  /** Markdown. */
  body: string;
  /** Whether it holds lines that are to be added. */
  adds: boolean;
}

/** Whatever the marks on the hunk's lines do not show. */
export function caption(state: State, place: Place): string[] {
  const { task, hunk } = place;
  const isOneOfSeveral = state.tasks.some(
    (each) => each !== task && each.root === task.root && each.hunks.length > 0,
  );
  const statuses = { pending: "", applying: "Applying…", stale: "Stale: these lines have changed" };
  return [
    isOneOfSeveral ? `“${taskName(state, task)}”` : "",
    statuses[hunk.status],
    hunk.kind === "edit" && !isBinary(hunk) ? lineBreaks(hunk) : wholeFile(hunk),
    hunk.flagged ? "⚠ Changes existing tests" : "",
  ].filter(Boolean);
}

function wholeFile(hunk: Hunk): string {
  const path = (file: string) => visible(vscode.workspace.asRelativePath(vscode.Uri.parse(file)));
  return {
    create: `Create ${path(hunk.uri)}${hunk.executable ? ", executable" : ""}`,
    mode: `Make ${path(hunk.uri)} ${hunk.executable ? "" : "not "}executable`,
    delete: `Delete ${path(hunk.uri)}`,
    move: `Move ${path(hunk.uri)} to ${path(hunk.to ?? hunk.uri)}`,
    edit: `Replace ${path(hunk.uri)}`,
  }[hunk.kind];
}

function lineBreaks(hunk: Hunk): string {
  if (hunk.preview !== null) return "";
  const isOpen = (text: string) => /[^\r\n]$/.test(text);
  if (isOpen(hunk.new) && !isOpen(hunk.old)) return "Leaves no newline at the end of the file";
  if (isOpen(hunk.old) && hunk.new && !isOpen(hunk.new))
    return "Adds a newline at the end of the file";
  const isSame = hunk.old && hunk.new && lines(hunk.old).join("\n") === lines(hunk.new).join("\n");
  return isSame ? "Changes only the line endings" : "";
}

/** The hunk's box, if it needs one. With `hasButtons`, the box stands in for the hunk's lenses. */
export function box(
  state: State,
  place: Place,
  language: string,
  hasButtons: boolean,
): Box | undefined {
  const { hunk } = place;
  const added = isInline(place) ? comparison(hunk).added : [];
  const unrun = new Set(added.length > 0 ? unrunInline(hunk).added : []);
  const code =
    hunk.kind === "edit" && hunk.preview !== null
      ? fenced("diff", previewLines(hunk.preview))
      : added.length > 0 &&
        fenced(
          language,
          added.map((line, index) => (unrun.has(index) ? UNRUN_GUTTER : GUTTER) + line),
        );
  const adds = added.length > 0;
  const replaces = adds && comparison(hunk).edits.includes(undefined);
  const legend = unrun.size > 0 ? ` · ${UNRUN_GUTTER.trim()}${unrun.size} not run by any test` : "";
  const label = adds
    ? `${replaces ? "Replace with" : "Add"} ${count(added.length, "line")}${legend}`
    : "Assay";
  if (!hasButtons) return code ? { label, body: code, adds } : undefined;
  const evidence = (hunk.sentences ?? []).map(({ text }) => escaped(text));
  return {
    label: [label, ...caption(state, place)].join(" · "),
    body: [code, evidence.join("  \n")].filter(Boolean).join("\n\n"),
    adds,
  };
}

export function staleNote(hunk: Hunk): vscode.MarkdownString {
  const signed = (sign: string, text: string) => lines(text).map((line) => sign + line);
  const diff = fenced("diff", [...signed("-", hunk.old), ...signed("+", hunk.new)]);
  const note = "Assay proposed this change. It comes back if these lines do.";
  return new vscode.MarkdownString(hunk.kind === "edit" ? `${note}\n\n${diff}` : note);
}

function previewLines(preview: string): string[] {
  return lines(preview).map((line) =>
    line.startsWith("@@") ? "@@" : line.replace(/^ /, "\u00a0"),
  );
}

/** `appendText` would also keep the line from wrapping. */
function escaped(text: string): string {
  return visible(oneLine(text, 400)).replace(/[!-/:-@[-`{-~]/g, "\\$&");
}

/** The fence is longer than any run of backticks inside it. An empty last line would be dropped. */
function fenced(language: string, code: string[]): string {
  const text = code.map((line) => visible(line) || " ").join("\n");
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${text}\n${fence}`;
}
