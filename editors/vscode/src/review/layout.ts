// How a hunk is laid out. A small edit is drawn within its line, which keeps the editor's own
// colours and takes no room. Only lines that are new, or written anew, need a box.

import * as vscode from "vscode";
import { compare, type Comparison } from "../compare";
import { type Hunk, type State, unrunLines } from "../state";
import { allTabs, sameUri, shownIn } from "../tabs";
import { lines } from "../text";
import { DRAFT, type Place, placesIn } from "./places";

/** Drawing is slow, so a file with more hunks than this gets those near the screen. */
const CROWD = 40;
const NEAR_LINES = 40;

const compared = new WeakMap<Hunk, Comparison>();

export function comparison(hunk: Hunk): Comparison {
  const found = compared.get(hunk) ?? compare(lines(hunk.old), lines(hunk.new));
  compared.set(hunk, found);
  return found;
}

/** The new lines that no test runs: as old lines that are `edited`, and among those `added`. */
export function unrunInline(hunk: Hunk): { edited: number[]; added: number[] } {
  const { edits, added } = comparison(hunk);
  const top = edits.includes(undefined) ? edits.indexOf(undefined) : comparison(hunk).addedAfter;
  const growth = lines(hunk.new).length - edits.length;
  const isAdded = (index: number) => index >= top && index < top + added.length;
  const unrun = unrunLines(hunk);
  return {
    edited: unrun.filter((index) => !isAdded(index)).map((i) => (i < top ? i : i - growth)),
    added: unrun.filter(isAdded).map((index) => index - top),
  };
}

/** Whether it is an edit of the lines that it is drawn on. */
export function isInline({ hunk, uri }: Place): boolean {
  return hunk.kind === "edit" && hunk.status !== "stale" && uri.scheme !== DRAFT;
}

/** The line under which the hunk's box goes. Undefined means above the first line. */
export function boxLine(place: Place): number | undefined {
  const { hunk, start, end } = place;
  const hasNewLines = isInline(place) && comparison(hunk).added.length > 0;
  const after = hasNewLines ? start + comparison(hunk).addedAfter : end;
  return hunk.kind === "edit" && after > 0 ? after - 1 : undefined;
}

/** The line above which the hunk's buttons go, so that they come before all of it. */
export function buttonLine(place: Place): number {
  return Math.min(place.start, boxLine(place) ?? place.start);
}

/** The multi-file diff shows no code lenses, and the user can turn them off. */
export function showsLenses(document: vscode.TextDocument): boolean {
  const { uri } = document;
  if (uri.scheme === DRAFT && !allTabs().some((tab) => sameUri(shownIn(tab), uri))) return false;
  return vscode.workspace.getConfiguration("editor", document).get("codeLens", true);
}

export function isCrowded(state: State, uri: vscode.Uri): boolean {
  return placesIn(state, uri).length > CROWD;
}

/** The hunks of a document that are worth drawing now. */
export function placesToDraw(state: State, uri: vscode.Uri): Place[] {
  if (!isCrowded(state, uri)) return placesIn(state, uri);
  const spans = vscode.window.visibleTextEditors
    .filter(({ document }) => sameUri(document.uri, uri))
    .flatMap(({ visibleRanges }) => visibleRanges);
  return placesIn(state, uri).filter(({ start, end }) =>
    spans.some(
      (span) => start <= span.end.line + NEAR_LINES && span.start.line <= end + NEAR_LINES,
    ),
  );
}
