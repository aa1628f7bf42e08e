import * as vscode from "vscode";
import type { State } from "../state";
import { sameUri } from "../tabs";
import { comparison, isInline } from "./layout";
import { DRAFT, homePlaces, type Place, placesIn } from "./places";

/** Where the cursor goes for a hunk: its first line, or the line above an insertion. */
function firstLine({ start, end }: Place): number {
  return end > start ? start : Math.max(start - 1, 0);
}

function lastLine(place: Place): number {
  return Math.max(place.end - 1, firstLine(place));
}

/** The hunks at the cursor, or else the only one on screen. The user must have seen them. */
export function placesInView(state: State, editor: vscode.TextEditor): Place[] {
  const shown = placesIn(state, editor.document.uri).filter((place) =>
    editor.visibleRanges.some(
      ({ start, end }) => firstLine(place) <= end.line && lastLine(place) >= start.line,
    ),
  );
  const line = editor.selection.active.line;
  const atCursor = shown.filter((place) => firstLine(place) <= line && line <= lastLine(place));
  return shown.length === 1 ? shown : atCursor;
}

/** The hunk after or before the cursor, going on through the other files and round again. */
export function neighbour(state: State, step: 1 | -1): Place | undefined {
  const places = homePlaces(state).sort(
    (one, other) => one.uri.path.localeCompare(other.uri.path) || one.start - other.start,
  );
  if (step < 0) places.reverse();
  const editor = vscode.window.activeTextEditor;
  if (!editor) return places[0];
  const { uri } = editor.document;
  const line = editor.selection.active.line;
  const distance = (place: Place) =>
    sameUri(uri, place.uri) ? firstLine(place) - line : place.uri.path.localeCompare(uri.path);
  return places.find((place) => distance(place) * step > 0) ?? places[0];
}

/** In a long line, the words that change may be off the right edge. */
function firstChange(place: Place): vscode.Range | undefined {
  const edit = isInline(place) ? comparison(place.hunk).edits[0]?.[0] : undefined;
  return (
    edit && new vscode.Range(place.start, edit.start, place.start, edit.end + edit.text.length)
  );
}

export async function reveal(place: Place): Promise<void> {
  const cursor = new vscode.Range(firstLine(place), 0, firstLine(place), 0);
  try {
    const editor = await vscode.window.showTextDocument(place.uri, { selection: cursor });
    editor.revealRange(firstChange(place) ?? cursor, vscode.TextEditorRevealType.InCenter);
    // A notebook's cells are shown under its own name, and are no JSON.
    if (place.uri.scheme === DRAFT && place.hunk.preview !== null) {
      await vscode.languages.setTextDocumentLanguage(editor.document, "plaintext");
    }
  } catch {
    // A file that moves, or changes its mode, may not be text.
    await vscode.commands.executeCommand("vscode.open", place.uri);
  }
}
