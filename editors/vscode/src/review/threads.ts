// The box with a hunk's new lines. It is a comment thread, since on the stable API nothing else
// shows several lines between those of a file and leaves the buffer alone.

import * as vscode from "vscode";
import type { State } from "../state";
import { boxLine, placesToDraw, showsLenses } from "./layout";
import { DRAFT, type Place, placesIn } from "./places";
import { type Box, box } from "./wording";

interface Drawn {
  thread: vscode.CommentThread;
  place: Place;
}

export class Threads implements vscode.Disposable {
  private readonly controller = vscode.comments.createCommentController("assay", "Assay");
  private drawn = new Map<string, Drawn>();

  constructor(private readonly addedIcon: vscode.Uri) {}

  /** Threads are kept from one state to the next, or the lines under them would jump. */
  draw(state: State): void {
    const next = new Map<string, Drawn>();
    for (const document of vscode.workspace.textDocuments) {
      const places = placesIn(state, document.uri);
      if (places.length === 0) continue;
      const near = new Set(placesToDraw(state, document.uri));
      const hasButtons = !showsLenses(document);
      // A draft's text is replaced whole, which loses the positions in it.
      const edition = document.uri.scheme === DRAFT ? document.version : "file";
      const suffix = ` ${edition} ${document.uri.toString()}`;
      for (const place of places) {
        const key = place.hunk.id + suffix;
        let thread = this.drawn.get(key)?.thread;
        if (near.has(place)) {
          const shown = box(state, place, document.languageId, hasButtons);
          thread =
            shown && this.update(thread ?? this.create(place, shown), place, shown, hasButtons);
        }
        if (!thread) continue;
        this.drawn.delete(key);
        next.set(key, { thread, place });
      }
    }
    for (const { thread } of this.drawn.values()) thread.dispose();
    this.drawn = next;
  }

  /** A code block keeps the colours of the theme in which it was drawn. */
  recolour(): void {
    for (const { thread } of this.drawn.values())
      thread.comments = thread.comments.map((comment) => ({ ...comment }));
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

  private create(place: Place, shown: Box): vscode.CommentThread {
    // A thread with no range belongs to the whole file. Only the typing of this call omits that.
    const thread = this.controller.createCommentThread(place.uri, range(place) as vscode.Range, [
      this.comment(shown),
    ]);
    thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    thread.canReply = false;
    // This gives it a quiet border, and keeps it out of the count of open comments.
    thread.state = vscode.CommentThreadState.Resolved;
    return thread;
  }

  private update(thread: vscode.CommentThread, place: Place, shown: Box, hasButtons: boolean) {
    const { status, missing_test } = place.hunk;
    const context = hasButtons ? `buttons ${status}${missing_test ? " gap" : ""}` : "";
    const drawn = thread.comments[0]?.body as vscode.MarkdownString | undefined;
    if (thread.range?.end.line !== boxLine(place)) thread.range = range(place);
    if (thread.label !== shown.label) thread.label = shown.label;
    if (thread.contextValue !== context) thread.contextValue = context;
    if (drawn?.value !== shown.body) thread.comments = [this.comment(shown)];
    return thread;
  }

  private comment({ body, adds }: Box): vscode.Comment {
    return {
      author: { name: "", iconPath: adds ? this.addedIcon : undefined },
      mode: vscode.CommentMode.Preview,
      body: new vscode.MarkdownString(body),
    };
  }
}

function range(place: Place): vscode.Range | undefined {
  const line = boxLine(place);
  return line === undefined ? undefined : new vscode.Range(line, 0, line, 0);
}
