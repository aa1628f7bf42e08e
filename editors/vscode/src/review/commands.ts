// Accepting, rejecting and moving between hunks. Only ids that the user has been shown are sent.

import * as vscode from "vscode";
import { askText, confirm, notify, runs } from "../messages";
import type { Panel } from "../panel/panel";
import type { Target } from "../panel/protocol";
import type { Server } from "../server/server";
import type { Hunk, Task } from "../state";
import { sameUri, shownIn } from "../tabs";
import { count, inert } from "../text";
import { type Drafts, taskInDiff } from "./drafts";
import { neighbour, placesInView, reveal } from "./navigation";
import { DRAFT, homePlaces, type Place, placesIn } from "./places";
import type { Threads } from "./threads";

type Decision = (hunks: Hunk[]) => Promise<unknown>;

export class Review {
  constructor(
    private readonly server: Server,
    private readonly panel: Panel,
    private readonly threads: Threads,
    private readonly drafts: Drafts,
  ) {}

  commands() {
    return {
      ...this.buttons("accept", this.accept),
      ...this.buttons("reject", this.reject),
      ...this.buttons("test", this.writeTest),
      ...this.buttons("comment", this.askComment),
      "assay.hunk.accept": (target?: Target) => this.onHunk(target, this.accept),
      "assay.hunk.reject": (target?: Target) => this.onHunk(target, this.reject),
      "assay.hunk.explain": (target?: Target) => this.onHunk(target, this.explain),
      "assay.hunk.comment": (target?: Target) => this.onHunk(target, this.askComment),
      "assay.hunk.test": (target?: Target) => this.onHunk(target, this.writeTest),
      "assay.hunk.next": () => this.go(neighbour(this.server.state, 1)),
      "assay.hunk.previous": () => this.go(neighbour(this.server.state, -1)),
      "assay.file.accept": (target?: Target | vscode.Uri) => this.onFile(target, this.accept),
      "assay.file.reject": (target?: Target | vscode.Uri) => this.onFile(target, this.rejectMany),
      "assay.file.open": (target: Target) => this.open(target),
      "assay.all.accept": (target?: Target) => this.onTask(target, "Accept All", this.acceptAll),
      "assay.all.reject": (target?: Target) =>
        this.onTask(target, "Reject All", ({ hunks }) => this.rejectMany(hunks)),
      "assay.all.review": (target?: Target) =>
        this.onTask(target, "Review All Changes", (task) => this.drafts.showAll(task)),
    };
  }

  /** A hunk's button, as a lens and on its box. */
  private buttons(name: string, decide: Decision) {
    return {
      [`assay.lens.${name}`]: (target: Target) => this.onButton(this.placeOf(target), decide),
      [`assay.thread.${name}`]: (thread: vscode.CommentThread) =>
        this.onButton(this.threads.placeOf(thread), decide),
    };
  }

  private readonly accept = async (hunks: Hunk[]) => {
    const pending = hunks.filter((hunk) => hunk.status === "pending");
    if (pending.length > 0) return this.server.send("assay.accept", { hunks: ids(pending) });
    if (hunks.some((hunk) => hunk.status === "stale")) {
      notify(
        "warning",
        "These lines have changed. Put them back to accept the hunk, or reject it.",
      );
    }
    return undefined;
  };

  private readonly reject = async (hunks: Hunk[], feedback?: string) => {
    if (hunks.length === 0) return undefined;
    return this.server.send("assay.reject", { hunks: ids(hunks), feedback: feedback || undefined });
  };

  private readonly explain = (hunks: Hunk[]) =>
    this.askAbout(hunks, "Reject with a Reason", "What should be different?", this.reject);

  private readonly comment = (hunks: Hunk[], text: string) =>
    this.server.send("assay.comment", { hunks: ids(hunks), text });

  private readonly askComment = (hunks: Hunk[]) =>
    this.askAbout(hunks, "Comment", "What else should it do? The hunk stays.", async (now, text) =>
      text ? this.comment(now, text) : undefined,
    );

  /** The agent may revise the hunk while the user types. Their words then follow up on its lines. */
  private async askAbout(
    [hunk]: Hunk[],
    action: string,
    placeHolder: string,
    send: (hunks: Hunk[], text: string) => Promise<unknown>,
  ): Promise<unknown> {
    const task = this.placeOf({ hunk: hunk?.id })?.task.id;
    if (!hunk || !task) return undefined;
    const title = inert(`Assay: ${action} (${hunk.path}:${hunk.range.start.line + 1})`);
    const text = await askText({ title, placeHolder });
    if (text === undefined) return undefined;
    if (this.placeOf({ hunk: hunk.id })) return send([hunk], text);
    const about = { uri: hunk.uri, range: hunk.range };
    if (text) await this.server.send("assay.followUp", { task, text, ...about });
    return undefined;
  }

  private readonly writeTest = async (hunks: Hunk[]) => {
    if (hunks[0]?.missing_test) return this.comment(hunks, hunks[0].missing_test);
    notify("info", "Assay has found no missing test for this hunk.");
    return undefined;
  };

  private readonly acceptAll = async ({ hunks, needs_agreement }: Task) => {
    if (!needs_agreement) return this.accept(hunks);
    const flagged = hunks.filter((hunk) => hunk.flagged && hunk.status === "pending");
    const paths = [...new Set(flagged.map((hunk) => hunk.path))].join("\n");
    const question = "The checks pass only with changes to tests that you have not agreed to.";
    const detail = `${paths}\n\nAccepting them leaves the task unverified.`;
    return (await confirm(question, detail, "Accept All")) ? this.accept(hunks) : undefined;
  };

  /** Nothing is asked first, since there is a way back. The panel has it if that is in view. */
  private readonly rejectMany = async (hunks: Hunk[]) => {
    const task = this.placeOf({ hunk: hunks[0]?.id })?.task.id;
    if ((await this.reject(hunks)) === undefined || task === this.panel.inView?.id) return;
    notify("info", `Rejected ${count(hunks.length, "hunk")}.`, {
      "Bring Back": runs("assay.task.unreject", { task }),
    });
  };

  private async onButton(place: Place | undefined, decide: Decision): Promise<void> {
    if (!place) return;
    // The button that has the focus is about to go, and Undo should reach the file.
    await vscode.commands.executeCommand("workbench.action.focusActiveEditorGroup");
    await this.decide(place, decide);
  }

  private placeOf(target: Target): Place | undefined {
    return homePlaces(this.server.state).find(({ hunk }) => hunk.id === target.hunk);
  }

  /** The panel names a hunk, and a key or the palette means the one in view. */
  private async onHunk(target: Target | undefined, decide: Decision): Promise<void> {
    await (target?.hunk ? decide(this.inRow(target)) : this.atCursor(decide));
  }

  /** Decides the hunk in view, and goes on to the next. With none in view, it only goes there. */
  private async atCursor(decide: Decision): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    const places = editor ? placesInView(this.server.state, editor) : [];
    if (places.length === 0) return this.go(neighbour(this.server.state, 1));
    const place = (await this.ofOneTask(places)).at(-1);
    if (!place || !(await this.decide(place, decide)) || place.uri.scheme === DRAFT) return;
    // Staying in the file leaves its Undo at hand.
    const rest = placesIn(this.server.state, place.uri).filter(
      ({ task, hunk }) => task.id === place.task.id && hunk.id !== place.hunk.id,
    );
    const next = rest.find(({ start }) => start >= place.start) ?? rest[0];
    if (next) await this.go(next);
  }

  /** Returns whether the server took the decision. */
  private async decide({ hunk }: Place, decide: Decision): Promise<boolean> {
    const { activeTab } = vscode.window.tabGroups.activeTabGroup;
    const previewed = shownIn(activeTab)?.scheme === DRAFT;
    const taken = (await decide([hunk])) !== undefined;
    // The real file takes the place of its preview, and the focus, so that Undo reaches it.
    if (taken && previewed && decide === this.accept && hunk.preview === null) {
      const file = vscode.Uri.parse(hunk.to ?? hunk.uri);
      await vscode.window.showTextDocument(file);
    }
    return taken;
  }

  private async onTask(
    target: Target | undefined,
    title: string,
    act: (task: Task) => Promise<unknown>,
  ): Promise<void> {
    const named = target?.task ?? taskInDiff(vscode.window.tabGroups.activeTabGroup.activeTab);
    const tasks = this.server.state.tasks.filter(
      ({ id, hunks }) => hunks.length > 0 && id === (named ?? id),
    );
    if (tasks.length === 0) nothingToReview();
    const task = named ? tasks[0] : await this.panel.meant(tasks, title);
    if (task) await act(task);
  }

  /** The panel names a task's file, and anything else means one task's hunks in a document. */
  private async onFile(target: Target | vscode.Uri | undefined, decide: Decision) {
    if (target && !(target instanceof vscode.Uri) && target.file) return decide(this.inRow(target));
    const uri =
      target instanceof vscode.Uri ? target : vscode.window.activeTextEditor?.document.uri;
    const places = await this.ofOneTask(uri ? placesIn(this.server.state, uri) : []);
    return decide(places.map(({ hunk }) => hunk));
  }

  private async ofOneTask(places: Place[]): Promise<Place[]> {
    const tasks = [...new Set(places.map(({ task }) => task))];
    const meant = tasks[1]
      ? await this.panel.meant(tasks, "Several Tasks Have Hunks Here")
      : tasks[0];
    return places.filter(({ task }) => task === meant);
  }

  /** The hunks of a row in the panel. */
  private inRow({ task, file = "", hunk }: Target): Hunk[] {
    const hunks = this.server.state.tasks.find(({ id }) => id === task)?.hunks ?? [];
    return hunks.filter(({ id, uri }) =>
      hunk ? id === hunk : sameUri(vscode.Uri.parse(uri), vscode.Uri.parse(file)),
    );
  }

  /** Goes to the line that is named, or else to the file's first hunk, or else to the file. */
  private async open(target: Target): Promise<void> {
    const [first] = this.inRow(target);
    const place = homePlaces(this.server.state).find(({ hunk }) => hunk === first);
    if (place && (!target.line || place.uri.scheme === DRAFT)) return this.go(place);
    const file = vscode.Uri.parse(target.file ?? "", true);
    const line = target.line ? target.line - 1 : undefined;
    const selection = line === undefined ? undefined : new vscode.Range(line, 0, line, 0);
    if (file.scheme === "file")
      await vscode.commands.executeCommand("vscode.open", file, { selection });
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
