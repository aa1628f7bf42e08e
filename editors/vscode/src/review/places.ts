// Where each hunk is drawn: on its old lines in the file, and on its new lines in the draft.

import * as vscode from "vscode";
import type { Hunk, State, Task } from "../state";
import { lines } from "../text";

export const DRAFT = "assay-draft";
export const LIVE = "assay-live";

export interface Place {
  task: Task;
  hunk: Hunk;
  uri: vscode.Uri;
  /** The hunk covers the lines from `start` up to, and not including, `end`. */
  start: number;
  end: number;
}

/** A read-only document with one side of a file in a task's draft. */
export function sideUri(side: typeof DRAFT | typeof LIVE, task: string, file: string): vscode.Uri {
  return vscode.Uri.parse(file).with({ scheme: side, query: task });
}

/** One place for each hunk: in its file, or in the draft for a file that does not exist yet. */
export function homePlaces(state: State): Place[] {
  return state.tasks.flatMap((task) =>
    task.hunks.map((hunk) => (isNewFile(hunk) ? inDraft(task, hunk) : inFile(task, hunk))),
  );
}

const known = new WeakMap<State, Place[]>();

export function allPlaces(state: State): Place[] {
  const places = known.get(state) ?? [...homePlaces(state), ...draftPlaces(state)];
  known.set(state, places);
  return places;
}

function draftPlaces(state: State): Place[] {
  return state.tasks.flatMap((task) =>
    task.hunks
      .filter((hunk) => hunk.status !== "stale" && (hunk.kind === "edit" || hunk.kind === "move"))
      .map((hunk) => inDraft(task, hunk)),
  );
}

export function placesIn(state: State, document: vscode.Uri): Place[] {
  const name = document.toString();
  return allPlaces(state).filter((place) => place.uri.toString() === name);
}

/** The line under which the hunk's buttons go. Undefined means above the first line. */
export function anchor({ hunk, end }: Place): number | undefined {
  return hunk.kind === "edit" && end > 0 ? end - 1 : undefined;
}

function isNewFile(hunk: Hunk): boolean {
  return hunk.kind === "create" && hunk.status !== "stale";
}

function inFile(task: Task, hunk: Hunk): Place {
  const { start, end } = hunk.range;
  // A last line with no line break ends part of the way along.
  const after = end.line + (end.character > 0 && hunk.old !== "" ? 1 : 0);
  return { task, hunk, uri: vscode.Uri.parse(hunk.uri), start: start.line, end: after };
}

function inDraft(task: Task, hunk: Hunk): Place {
  const siblings = task.hunks.filter((other) => other.uri === hunk.uri && other.status !== "stale");
  const growth = siblings
    .slice(0, siblings.indexOf(hunk))
    .reduce((sum, other) => sum + lines(other.new).length - lines(other.old).length, 0);
  const start = hunk.range.start.line + growth;
  const file = siblings.find((other) => other.kind === "move")?.to ?? hunk.uri;
  const uri = sideUri(DRAFT, task.id, file);
  return { task, hunk, uri, start, end: start + lines(hunk.new).length };
}
