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

const homes = new WeakMap<Task, Place[]>();

/** One place for each hunk: in its file, or in the draft if there is no text file for it. */
export function homePlaces(state: State): Place[] {
  return state.tasks.flatMap((task) => {
    const places =
      homes.get(task) ?? task.hunks.map((hunk) => (hasNoText(hunk) ? inDraft : inFile)(task, hunk));
    homes.set(task, places);
    return places;
  });
}

function draftPlaces(state: State): Place[] {
  return state.tasks.flatMap((task) => {
    const hunks = task.hunks.filter((hunk) => hunk.status !== "stale");
    const moved = new Map(hunks.flatMap(({ uri, to }) => (to ? [[uri, to] as const] : [])));
    const growths = new Map<string, number>();
    return hunks.flatMap((hunk) => {
      const growth = growths.get(hunk.uri) ?? 0;
      growths.set(hunk.uri, growth + lines(hunk.new).length - lines(hunk.old).length);
      if (hunk.kind === "delete" || hasNoText(hunk)) return [];
      return inDraft(task, hunk, moved.get(hunk.uri), growth);
    });
  });
}

const known = new WeakMap<State, Map<string, Place[]>>();

export function placesIn(state: State, document: vscode.Uri): Place[] {
  const places = known.get(state) ?? byDocument([...homePlaces(state), ...draftPlaces(state)]);
  known.set(state, places);
  return places.get(document.toString()) ?? [];
}

function byDocument(places: Place[]): Map<string, Place[]> {
  const groups = new Map<string, Place[]>();
  for (const place of places) {
    const name = place.uri.toString();
    const group = groups.get(name) ?? [];
    group.push(place);
    groups.set(name, group);
  }
  return groups;
}

/** A new file, a notebook or a binary file. */
function hasNoText({ kind, status, preview }: Hunk): boolean {
  return status !== "stale" && (kind === "create" || (kind !== "mode" && preview !== null));
}

function inFile(task: Task, hunk: Hunk): Place {
  const { start, end } = hunk.range;
  // A last line with no line break ends part of the way along.
  const after = end.line + (end.character > 0 && hunk.old !== "" ? 1 : 0);
  return { task, hunk, uri: vscode.Uri.parse(hunk.uri), start: start.line, end: after };
}

/** `growth` is how many lines the hunks above it add. */
function inDraft(task: Task, hunk: Hunk, file = hunk.uri, growth = 0): Place {
  const start = hunk.range.start.line + growth;
  const uri = sideUri(DRAFT, task.id, file);
  if (hunk.preview !== null) return { task, hunk, uri, start: 0, end: 0 };
  return { task, hunk, uri, start, end: start + lines(hunk.new).length };
}
