// The marks on a hunk's own lines, in the theme's diff colours: what goes is red, and what comes
// is green. None of it is in the buffer.

import * as vscode from "vscode";
import { wordEdits } from "../compare";
import { type State, unrunLines } from "../state";
import { sameUri } from "../tabs";
import { lines, UNRUN, visible } from "../text";
import { comparison, isInline, placesToDraw, unrunInline } from "./layout";
import { type Place, placesIn } from "./places";
import { staleNote } from "./wording";

const colour = (name: string) => new vscode.ThemeColor(name);

const LOOKS = {
  removedLine: { isWholeLine: true, backgroundColor: colour("diffEditor.removedLineBackground") },
  addedLine: { isWholeLine: true, backgroundColor: colour("diffEditor.insertedLineBackground") },
  editedLine: { isWholeLine: true, backgroundColor: colour("assay.editedLineBackground") },
  staleLine: { isWholeLine: true, backgroundColor: colour("diffEditor.unchangedCodeBackground") },
  changedWords: { backgroundColor: colour("diffEditor.removedTextBackground") },
  removedWords: {
    backgroundColor: colour("assay.removedWordsBackground"),
    textDecoration: "line-through var(--vscode-editorGutter-deletedBackground)",
  },
  addedWords: {
    after: {
      backgroundColor: colour("assay.addedWordsBackground"),
      color: colour("editor.foreground"),
    },
  },
  unrunLine: {
    isWholeLine: true,
    borderColor: colour("assay.uncoveredLine"),
    borderStyle: "solid",
    borderWidth: "0 0 0 3px",
  },
  ruler: {
    overviewRulerColor: colour("editorOverviewRuler.modifiedForeground"),
    overviewRulerLane: vscode.OverviewRulerLane.Center,
  },
} satisfies Record<string, vscode.DecorationRenderOptions>;

type Mark = [look: keyof typeof LOOKS, where: vscode.DecorationOptions];

export class Highlights implements vscode.Disposable {
  private readonly types = Object.entries(LOOKS).map(([look, options]) => {
    const rangeBehavior = vscode.DecorationRangeBehavior.ClosedClosed;
    return {
      look,
      type: vscode.window.createTextEditorDecorationType({ ...options, rangeBehavior }),
    };
  });
  private readonly marked = new WeakSet<vscode.TextEditor>();

  draw(state: State): void {
    for (const editor of vscode.window.visibleTextEditors) {
      const { document } = editor;
      const own = ownMarks(state, document);
      const hasHunks = own.length + placesIn(state, document.uri).length > 0;
      if (!hasHunks && !this.marked.delete(editor)) continue;
      if (hasHunks) this.marked.add(editor);
      const marks = placesToDraw(state, document.uri).flatMap((place) => marksOf(place, document));
      marks.push(...own);
      for (const { look, type } of this.types) {
        editor.setDecorations(
          type,
          marks.filter(([name]) => name === look).map(([, where]) => where),
        );
      }
    }
  }

  dispose(): void {
    for (const { type } of this.types) type.dispose();
  }
}

/** The lines of the user's verified changes that no test runs. The server's hover explains them. */
function ownMarks({ checks }: State, document: vscode.TextDocument): Mark[] {
  return checks
    .flatMap(({ hunks }) => hunks)
    .filter(({ uncovered, uri }) => uncovered?.[0] && sameUri(vscode.Uri.parse(uri), document.uri))
    .flatMap((found) => unrunLines(found).map((index) => unrunMark(found.line - 1 + index)));
}

function unrunMark(line: number, hoverMessage?: string): Mark {
  return [
    "unrunLine",
    { range: new vscode.Range(line, 0, line, Number.MAX_SAFE_INTEGER), hoverMessage },
  ];
}

function marksOf(place: Place, document: vscode.TextDocument): Mark[] {
  const { hunk, start, end } = place;
  const range = new vscode.Range(start, 0, Math.max(end - 1, start), Number.MAX_SAFE_INTEGER);
  if (hunk.status === "stale") return [["staleLine", { range, hoverMessage: staleNote(hunk) }]];
  const drawn = isInline(place) ? unrunInline(hunk).edited : end > start ? unrunLines(hunk) : [];
  const unrun = drawn.map((index) => unrunMark(start + index, UNRUN));
  if (isInline(place)) return [["ruler", { range }], ...inlineMarks(place, document), ...unrun];
  if (end === start || hunk.kind === "edit") return unrun;
  return [[hunk.kind === "create" ? "addedLine" : "removedLine", { range }], ...unrun];
}

function inlineMarks({ hunk, start }: Place, document: vscode.TextDocument): Mark[] {
  const { edits, added } = comparison(hunk);
  const rewritten = edits.filter((each) => !each).length === added.length ? [...added] : [];
  return lines(hunk.old).flatMap((text, index): Mark[] => {
    const line = start + index;
    // The state can be a keystroke behind the document.
    if (line >= document.lineCount || document.lineAt(line).text !== text) return [];
    const at = (from = 0, to = from) => ({ range: new vscode.Range(line, from, line, to) });
    const own = edits[index];
    if (!own) {
      const changed = rewritten.length > 0 ? wordEdits(text, rewritten.shift() ?? "") : [];
      return [
        ["removedLine", at()],
        ...changed.map((edit): Mark => ["changedWords", at(edit.start, edit.end)]),
      ];
    }
    const words = own.flatMap((edit): Mark[] => {
      const margin = edit.end > edit.start ? "0 0 0 2px" : "0";
      const renderOptions = { after: { contentText: unbroken(edit.text), margin } };
      const removed: Mark = ["removedWords", at(edit.start, edit.end)];
      return edit.text ? [removed, ["addedWords", { ...at(edit.end), renderOptions }]] : [removed];
    });
    return [["editedLine", at()], ...words];
  });
}

/** A decoration's text would have its spaces run together. */
function unbroken(text: string): string {
  return visible(text).replaceAll("\t", "→   ").replaceAll(" ", "\u00a0");
}
