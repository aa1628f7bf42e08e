// The side panel: which conversation it shows, what its page is told, and what that may ask for.

import * as vscode from "vscode";
import type { Folders } from "../folders";
import { listedTasks } from "../marks";
import { notify, relay } from "../messages";
import { problemOf, type Server } from "../server/server";
import type { Readiness } from "../setup/readiness";
import type { Answer, Question, Task, TaskEvent } from "../state";
import { folderName } from "../text";
import { type Handlers, Page } from "./page";
import { pickTask } from "./picking";
import type { Mode, Project, Requests, Typed, View } from "./protocol";
import { selection } from "./selection";

const REMEMBERED = "conversations";
const WORKBENCH_COMMANDS = ["workbench.action.files.openFolder", "workbench.trust.manage"];

export class Panel {
  readonly page: Page;
  private readonly turned = new vscode.EventEmitter<void>();
  readonly onDidTurn = this.turned.event;
  /** What the user has typed on each open question's card. */
  private readonly typed = new Map<string, Typed>();
  /** The id of the task on show in each root. */
  private readonly conversations: Record<string, string | undefined>;
  /** The task on show, as it was last seen. It outlasts a restart of the server. */
  private lastSeen: Task | undefined;
  private loading = { subject: "", done: Promise.resolve() };

  constructor(
    private readonly server: Server,
    private readonly folders: Folders,
    private readonly readiness: Readiness,
    private readonly context: vscode.ExtensionContext,
    private readonly isOwnCommand: (command: string) => boolean,
  ) {
    this.conversations = { ...context.workspaceState.get(REMEMBERED) };
    this.page = new Page(vscode.Uri.joinPath(context.extensionUri, "dist"), this.handlers());
  }

  private get shown(): string | undefined {
    return this.conversations[this.folders.current?.root ?? ""];
  }

  get task(): Task | undefined {
    const { shown } = this;
    return this.server.state.tasks.find(({ id }) => id === shown);
  }

  /** The task that the user can see. */
  get inView(): Task | undefined {
    return this.page.visible ? this.task : undefined;
  }

  /** Another task's question would seem to be this one's, so it waits in its own conversation. */
  get questions(): Question[] {
    const { questions, tasks } = this.server.state;
    const others = tasks.filter((task) => task !== this.task).map(({ id }) => id);
    return questions
      .filter(({ root }) => root === this.folders.current?.root)
      .filter(({ kind, task }) => kind === "trust" || !others.includes(task ?? ""));
  }

  /** Which of `tasks` a command means. Unless that is plain from the screen, the user is asked. */
  async meant(tasks: Task[], title: string): Promise<Task | undefined> {
    const [only] = tasks.length === 1 ? tasks : [];
    if (only && only === (this.task ?? only) && only.root === this.folders.current?.root)
      return only;
    return tasks.find((task) => task === this.inView) ?? pickTask(this.server.state, tasks, title);
  }

  draw(): void {
    const { status, state, lastWords } = this.server;
    const { task, shown, readiness } = this;
    const root = this.folders.current;
    const subject = [status, root?.root, shown, this.page.loaded].join();
    if (subject !== this.loading.subject) {
      this.page.post({ type: "forgetEvents" });
      this.loading = { subject, done: this.load() };
      this.drawSelection();
    }
    this.lastSeen = task ?? this.lastSeen;
    for (const id of this.typed.keys())
      if (!state.questions.some((question) => question.id === id)) this.typed.delete(id);
    const waiting = [
      ...state.tasks.map(({ hunks }) => hunks.length),
      ...state.roots.flatMap(({ more_tasks }) => more_tasks.map(({ pending }) => pending)),
    ];
    this.page.setBadge(waiting.reduce((sum, each) => sum + each, state.questions.length));
    const open = listedTasks(state, task);
    const view: View = {
      status,
      lastWords,
      root,
      folder: root && folderName(state, root.root),
      shown,
      task,
      open: open.some((each) => each.task !== shown) ? open : [],
      live: state.checks.find((checked) => checked.root === root?.root),
      questions: this.questions.map((question) => ({
        ...question,
        ...this.typed.get(question.id),
      })),
      findings: readiness.findings,
      testing: readiness.testing,
      recent: readiness.recent,
    };
    this.page.post({ type: "view", view });
  }

  /** Resolves once the conversation on show is open in the server. */
  loaded(): Promise<void> {
    return this.loading.done;
  }

  /** A selection in another folder is not offered, since this folder's task could not use it. */
  drawSelection(): void {
    const chosen = selection();
    const isHere = chosen && this.folders.has(vscode.Uri.parse(chosen.uri));
    this.page.post({ type: "selection", selection: isHere ? chosen : undefined });
  }

  hear(event: TaskEvent): void {
    if (event.task === this.shown) this.page.post({ type: "events", events: [event] });
  }

  /** Shows a task, and its folder with it. A task that is not open yet is of `root`. */
  turnTo(task: string | undefined, root = this.folders.current?.root): void {
    root = this.server.state.tasks.find(({ id }) => id === task)?.root ?? root;
    if (!root) return;
    this.conversations[root] = task;
    void this.context.workspaceState.update(REMEMBERED, this.conversations);
    this.folders.turnTo(vscode.Uri.parse(root));
    this.turned.fire();
  }

  async open(task: string, root?: string): Promise<void> {
    this.turnTo(task, root);
    await this.page.focus();
  }

  async compose(mode: Mode, text?: string): Promise<void> {
    if (mode !== "followUp") this.turnTo(undefined);
    await this.page.focus({ type: "compose", mode, text });
  }

  async showSetup(): Promise<void> {
    this.turnTo(undefined);
    await this.page.focus({ type: "reveal", what: "setup" });
  }

  async showTests(): Promise<void> {
    const task = [this.task, ...this.server.state.tasks].find((each) => each?.needs_agreement);
    if (!task) {
      notify("info", "No changes to tests are waiting for your agreement.");
      return;
    }
    this.turnTo(task.id);
    await this.loaded();
    await this.page.focus({ type: "reveal", what: "tests" });
  }

  async showQuestion(): Promise<void> {
    const [elsewhere] = this.questions.length === 0 ? this.server.state.questions : [];
    if (elsewhere) this.turnTo(elsewhere.task ?? undefined, elsewhere.root);
    await this.loaded();
    await this.page.focus({ type: "reveal", what: "question" });
  }

  /** However it is answered, what stands on the question's card goes with the answer. */
  async answer(answer: Answer): Promise<void> {
    const { plan, note } = this.typed.get(answer.question) ?? {};
    await this.server.send("assay.answer", { plan, feedback: note?.trim(), ...answer });
  }

  /** Gives the page the conversation from its start, or what it needs to begin one. */
  private async load(): Promise<void> {
    const { shown, server } = this;
    if (!this.page.loaded || server.status !== "running") return;
    if (!shown) return this.readiness.survey();
    const which = { task: shown, uri: this.folders.current?.root };
    try {
      await server.request("assay.open", which);
      const events = await server.request<TaskEvent[]>("assay.transcript", which);
      if (shown === this.shown) this.page.post({ type: "events", events });
    } catch (error) {
      if (shown !== this.shown || this.server.status !== "running") return;
      // A task that could not begin, as for want of a key, has no journal to outlive a restart.
      const text = this.lastSeen?.id === shown && this.lastSeen.objective;
      if (text) this.page.post({ type: "compose", mode: "task", text });
      else relay("warning", problemOf(error));
      this.turnTo(undefined);
    }
  }

  private async say({ text, mode, race, selection, images }: Parameters<Requests["say"]>[0]) {
    const { server, shown } = this;
    const about = { uri: selection?.uri ?? this.folders.uri, range: selection?.range, images };
    const sent =
      mode === "followUp" && shown
        ? server.send("assay.followUp", { text, task: shown, ...about })
        : server.send("assay.start", { task: text, ask: mode === "ask", race, ...about });
    return (await sent) !== undefined;
  }

  private async project(): Promise<Project> {
    const where = { uri: this.folders.uri };
    const [files, skills] = await Promise.all([
      this.server.request<Project>("assay.files", where),
      this.server.request<Project["skills"]>("assay.skills", where),
    ]);
    return { ...files, skills };
  }

  private handlers(): Handlers {
    const { server } = this;
    return {
      ready: () => {
        this.loading.subject = "";
        this.draw();
      },
      say: (message) => this.say(message),
      answer: (answer) => this.answer(answer),
      type: ({ question, ...typed }) => void this.typed.set(question, typed),
      run: async ({ command, argument }) => {
        if (!this.isOwnCommand(command) && !WORKBENCH_COMMANDS.includes(command)) return;
        await vscode.commands.executeCommand(command, argument);
      },
      project: () => this.project().catch(() => undefined),
      testChanges: (task) => vscode.commands.executeCommand("assay.tests.show", task),
      agree: async (task) => {
        await server.send("assay.agree", { task });
      },
      copy: (text) => vscode.env.clipboard.writeText(text),
    };
  }
}
