// Accepting, rejecting and moving between hunks. Only ids that the user has been shown are sent.

import * as vscode from "vscode";
import { askText, confirm, notify } from "../messages";
import type { Server } from "../server/server";
import { type Hunk, type Task, taskToReview } from "../state";
import { shownIn } from "../tabs";
import type { Target } from "../tasks";
import { count } from "../text";
import { type Drafts, taskInDiff } from "./drafts";
import { neighbour, placeInView, reveal } from "./navigation";
import { DRAFT, homePlaces, type Place, placesIn } from "./places";
import type { Threads } from "./threads";

type Decision = (hunks: Hunk[]) => Promise<unknown>;

export class Review {
  constructor(
    private readonly server: Server,
    private readonly threads: Threads,
    private readonly drafts: Drafts,
  ) {}

  commands() {
    return {
      "assay.thread.accept": (thread: vscode.CommentThread) => this.onThread(thread, this.accept),
      "assay.thread.reject": (thread: vscode.CommentThread) => this.onThread(thread, this.reject),
      "assay.thread.askWhy": (thread: vscode.CommentThread) => this.onThread(thread, this.explain),
      "assay.thread.explain": ({ thread, text }: vscode.CommentReply) =>
        this.onThread(thread, (hunks) => this.reject(hunks, text.trim())),
      "assay.hunk.accept": () => this.atCursor(this.accept),
      "assay.hunk.reject": () => this.atCursor(this.reject),
      "assay.hunk.explain": () => this.atCursor(this.explain),
      "assay.hunk.next": () => this.go(neighbour(this.server.state, 1)),
      "assay.hunk.previous": () => this.go(neighbour(this.server.state, -1)),
      "assay.file.accept": (target?: Target | vscode.Uri) => this.accept(this.inFile(target)),
      "assay.file.reject": (target?: Target | vscode.Uri) => this.reject(this.inFile(target)),
      "assay.file.open": (target: Target) => this.open(target),
      "assay.all.accept": (target?: Target) => this.onTask(target, this.acceptAll),
      "assay.all.reject": (target?: Target) => this.onTask(target, this.rejectAll),
      "assay.all.review": (target?: Target) =>
        this.onTask(target, (task) => this.drafts.showAll(task)),
    };
  }

  private readonly accept = async (hunks: Hunk[]) => {
    const pending = hunks.filter((hunk) => hunk.status === "pending");
    if (pending.length > 0) return this.server.send("assay.accept", { hunks: ids(pending) });
    if (hunks.some((hunk) => hunk.status === "stale")) {
      notify("warning", "You changed these lines after Assay did, so it can only be rejected.");
    }
    return undefined;
  };

  private readonly reject = async (hunks: Hunk[], feedback?: string) => {
    if (hunks.length === 0) return undefined;
    return this.server.send("assay.reject", { hunks: ids(hunks), feedback: feedback || undefined });
  };

  private readonly explain = async (hunks: Hunk[]) => {
    const placeHolder = "What should be different?";
    const feedback = await askText({ title: "Assay: Reject with a Reason", placeHolder });
    return feedback === undefined ? undefined : this.reject(hunks, feedback);
  };

  private readonly acceptAll = async ({ hunks }: Task) => {
    // Accepting these is the user's agreement to a pass that depends on them.
    const flagged = hunks.filter((hunk) => hunk.flagged && hunk.status === "pending");
    const paths = [...new Set(flagged.map((hunk) => hunk.path))].join("\n");
    const question = "Some of these hunks change existing tests or their configuration.";
    if (!paths || (await confirm(question, paths, "Accept All"))) await this.accept(hunks);
  };

  private readonly rejectAll = async ({ hunks }: Task) => {
    const question = `Reject ${count(hunks.length, "hunk")}?`;
    if (await confirm(question, "This cannot be undone.", "Reject All")) await this.reject(hunks);
  };

  private async onThread(thread: vscode.CommentThread, decide: Decision): Promise<void> {
    const place = this.threads.placeOf(thread);
    if (!place) return;
    // The button that has the focus is about to go, and Undo should reach the file.
    await vscode.commands.executeCommand("workbench.action.focusActiveEditorGroup");
    await this.decide(place, decide);
  }

  /** Decides the hunk in view, and goes on to the next. With none in view, it only goes there. */
  private async atCursor(decide: Decision): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    const place = editor && placeInView(this.server.state, editor);
    if (!place) return this.go(neighbour(this.server.state, 1));
    if (!(await this.decide(place, decide)) || place.uri.scheme === DRAFT) return;
    // Staying in the file leaves its Undo at hand.
    const rest = placesIn(this.server.state, place.uri).filter(
      ({ hunk }) => hunk.id !== place.hunk.id,
    );
    const next = rest.find(({ start }) => start >= place.start) ?? rest[0];
    if (next) await this.go(next);
  }

  /** Returns whether the server took the decision. */
  private async decide({ hunk }: Place, decide: Decision): Promise<boolean> {
    const previewed = shownIn(vscode.window.tabGroups.activeTabGroup.activeTab)?.scheme === DRAFT;
    const taken = (await decide([hunk])) !== undefined;
    // The real file takes the place of its preview.
    if (taken && previewed && decide === this.accept) {
      await vscode.window.showTextDocument(vscode.Uri.parse(hunk.to ?? hunk.uri));
    }
    return taken;
  }

  private async onTask(target: Target | undefined, act: (task: Task) => Promise<void>) {
    const { state } = this.server;
    const named = target?.task ?? taskInDiff(vscode.window.tabGroups.activeTabGroup.activeTab);
    const task = state.tasks.find(({ id }) => id === named) ?? taskToReview(state);
    if (task?.hunks.length) await act(task);
    else nothingToReview();
  }

  /** The hunks of a row in the side view, or the latest task's hunks in a document. */
  private inFile(target?: Target | vscode.Uri): Hunk[] {
    const { state } = this.server;
    if (target && "file" in target) {
      const hunks = state.tasks.find(({ id }) => id === target.task)?.hunks ?? [];
      return hunks.filter((hunk) => hunk.uri === target.file);
    }
    const uri =
      target instanceof vscode.Uri ? target : vscode.window.activeTextEditor?.document.uri;
    const places = uri ? placesIn(state, uri) : [];
    return places.filter(({ task }) => task === places.at(-1)?.task).map(({ hunk }) => hunk);
  }

  private open(target: Target): Promise<void> {
    const [first] = this.inFile(target);
    return this.go(homePlaces(this.server.state).find(({ hunk }) => hunk === first));
  }

  private async go(place: Place | undefined): Promise<void> {
    if (place) {
      this.threads.expand(place.hunk.id);
      await reveal(place);
    } else {
      nothingToReview();
    }
  }
}

function ids(hunks: Hunk[]): string[] {
  return hunks.map((hunk) => hunk.id);
}

function nothingToReview(): void {
  notify("info", "Assay has no hunks to review.");
}
