// A comment thread under each hunk. On the stable API nothing else shows several lines between
// those of a file, with buttons and a text box, and leaves the buffer alone.

import * as vscode from "vscode";
import type { State } from "../state";
import { sameUri } from "../tabs";
import { anchor, DRAFT, hasNoText, type Place, placesIn } from "./places";
import { action, body, heading } from "./wording";

/** A thread is slow to draw, so a file with more hunks than this gets those near the screen. */
const CROWD = 12;
const NEAR_LINES = 20;

type Span = Pick<Place, "start" | "end">;

interface Drawn {
  thread: vscode.CommentThread;
  place: Place;
}

export class Threads implements vscode.Disposable {
  private readonly controller = vscode.comments.createCommentController("assay", "Assay");
  private drawn = new Map<string, Drawn>();

  constructor() {
    this.controller.options = {
      prompt: "Comment, or reject and say why…",
      placeHolder: "What should be different?",
    };
  }

  /** Threads are kept from one state to the next, since one may hold a half-typed reason. */
  draw(state: State, sought?: Place): void {
    const next = new Map<string, Drawn>();
    for (const document of vscode.workspace.textDocuments) {
      const places = placesIn(state, document.uri);
      const spans = places.length > CROWD ? spansInView(document.uri, sought) : undefined;
      // A draft's text is replaced whole, which loses the positions in it.
      const edition = document.uri.scheme === DRAFT ? document.version : "file";
      for (const place of places) {
        const key = `${place.hunk.id} ${edition} ${place.uri.toString()}`;
        const isNear = spans?.some((span) => near(place, span)) ?? true;
        const thread = this.drawn.get(key)?.thread ?? (isNear ? this.create(place) : undefined);
        if (!thread) continue;
        this.drawn.delete(key);
        if (isNear) update(thread, place, heading(state, place, places));
        next.set(key, { thread, place });
      }
    }
    for (const { thread } of this.drawn.values()) thread.dispose();
    this.drawn = next;
  }

  /** A code block keeps the colours of the theme in which it was drawn. */
  recolour(): void {
    for (const { thread, place } of this.drawn.values()) thread.comments = [comment(place)];
  }

  placeOf(thread: vscode.CommentThread): Place | undefined {
    return [...this.drawn.values()].find((drawn) => drawn.thread === thread)?.place;
  }

  expand(hunk: string): void {
    for (const { thread, place } of this.drawn.values()) {
      if (place.hunk.id !== hunk) continue;
      thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    }
  }

  dispose(): void {
    this.controller.dispose();
  }

  private create(place: Place): vscode.CommentThread {
    // A thread with no range belongs to the whole file. Only the typing of this call omits that.
    const thread = this.controller.createCommentThread(place.uri, range(place) as vscode.Range, [
      comment(place),
    ]);
    thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    thread.canReply = hasTextBox(place);
    return thread;
  }
}

function spansInView(uri: vscode.Uri, sought: Place | undefined): Span[] {
  const spans = vscode.window.visibleTextEditors
    .filter(({ document }) => sameUri(document.uri, uri))
    .flatMap(({ visibleRanges }) => visibleRanges)
    .map(({ start, end }) => ({ start: start.line, end: end.line }));
  return sought && sameUri(sought.uri, uri) ? [...spans, sought] : spans;
}

function near(one: Span, other: Span): boolean {
  return one.start <= other.end + NEAR_LINES && other.start <= one.end + NEAR_LINES;
}

/** Text boxes would crowd the multi-file diff, so there buttons ask for the text. */
function hasTextBox({ uri, hunk }: Place): boolean {
  return uri.scheme !== DRAFT || hasNoText(hunk);
}

function update(thread: vscode.CommentThread, place: Place, label: string): void {
  const { status, missing_test } = place.hunk;
  const context = `${status}${hasTextBox(place) ? "" : " compact"}${missing_test ? " gap" : ""}`;
  const drawn = thread.comments[0]?.body as vscode.MarkdownString | undefined;
  if (thread.range?.end.line !== anchor(place)) thread.range = range(place);
  if (thread.label !== label) thread.label = label;
  if (thread.contextValue !== context) thread.contextValue = context;
  if (drawn?.value !== body(place).value) thread.comments = [comment(place)];
}

function range(place: Place): vscode.Range | undefined {
  const line = anchor(place);
  return line === undefined ? undefined : new vscode.Range(line, 0, line, 0);
}

function comment(place: Place): vscode.Comment {
  return { author: { name: action(place) }, mode: vscode.CommentMode.Preview, body: body(place) };
}
