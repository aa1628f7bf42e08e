// The side panel: which conversation it shows, what its page is told, and what that may ask for.

import * as vscode from "vscode";
import { listedStanding } from "../marks";
import { notify } from "../messages";
import { messageOf, type Server } from "../server/server";
import { explained, reasonOf } from "../setup/remedies";
import type { Answer, Finding, PastTask, Question, Status, Task, TaskEvent } from "../state";
import { openTasks } from "../state";
import { inert, taskName } from "../text";
import { type Handlers, Page } from "./page";
import type { Mode, Project, Requests, View } from "./protocol";
import { here, selection } from "./selection";

interface Shown {
  task: string;
  /** Any file in the task's root, by which the server finds its journal. */
  uri?: string;
}

const REMEMBERED = "shown";
const RECENT = 5;
const WORKBENCH_COMMANDS = [
  "workbench.action.openSettings",
  "workbench.action.files.openFolder",
  "workbench.trust.manage",
];

export class Panel {
  readonly page: Page;
  private readonly turned = new vscode.EventEmitter<void>();
  readonly onDidTurn = this.turned.event;
  /** Plans that wait for approval, as the user has edited them. */
  private readonly plans = new Map<string, string>();
  private shown: Shown | undefined;
  private objective: string | undefined;
  private status: Status = "starting";
  private findings: Finding[] | undefined;
  private recent: PastTask[] = [];
  private proving = false;
  private surveys = 0;

  constructor(
    private readonly server: Server,
    private readonly context: vscode.ExtensionContext,
    private readonly isOwnCommand: (command: string) => boolean,
  ) {
    this.shown = context.workspaceState.get(REMEMBERED);
    this.page = new Page(vscode.Uri.joinPath(context.extensionUri, "dist"), this.handlers());
  }

  get task(): Task | undefined {
    return this.server.state.tasks.find(({ id }) => id === this.shown?.task);
  }

  /** The task that the user can see. */
  get inView(): Task | undefined {
    return this.page.visible ? this.task : undefined;
  }

  /** Another task's question would seem to be this one's, so it waits in its own conversation. */
  get questions(): Question[] {
    const { questions, tasks } = this.server.state;
    const others = tasks.filter((task) => task !== this.task).map(({ id }) => id);
    return questions.filter(({ kind, task }) => kind === "trust" || !others.includes(task ?? ""));
  }

  /** Which of `tasks` a command means. Unless that is plain from the screen, the user is asked. */
  async meant(tasks: Task[], title: string): Promise<Task | undefined> {
    const [only] = tasks.length === 1 ? tasks : [];
    if (only && only === (this.task ?? only)) return only;
    return tasks.find((task) => task === this.inView) ?? this.pick(tasks, title);
  }

  async pick(tasks: Task[], title: string): Promise<Task | undefined> {
    const { state } = this.server;
    const items = tasks.map((task) => ({
      task,
      label: inert(taskName(state, task, 80)),
      description: listedStanding(state, task).text,
    }));
    const options = { title: `Assay: ${title}`, placeHolder: "Which task?" };
    return items.length > 0 ? (await vscode.window.showQuickPick(items, options))?.task : undefined;
  }

  /** A file in the root that the panel is about. */
  place(): string | undefined {
    return this.task?.root ?? here().uri;
  }

  draw(): void {
    const { status, state } = this.server;
    const started = status === "running" && this.status !== status;
    const { task } = this;
    this.status = status;
    // What a server that has gone was still finding out is of no use.
    if (status !== "running") [this.proving, this.surveys] = [false, this.surveys + 1];
    this.objective = task?.objective ?? this.objective;
    if (state.questions.length === 0) this.plans.clear();
    this.page.setBadge(state.questions.length + state.tasks.flatMap(({ hunks }) => hunks).length);
    const others = openTasks(state).filter((each) => each !== task);
    const open = state.tasks.filter((each) => others.includes(each) || each === task);
    const view: View = {
      status,
      shown: this.shown?.task,
      task,
      reason: task && reasonOf(task),
      open: (others.length > 0 ? open : []).map((each) => ({
        task: each.id,
        name: taskName(state, each, 200),
        standing: listedStanding(state, each),
      })),
      live: state.checks.at(-1),
      questions: this.questions,
      findings: this.findings?.map((finding) => ({ ...finding, ...explained(finding.text) })),
      proving: this.proving,
      recent: this.recent,
    };
    this.page.post({ type: "view", view });
    if (started) void this.load();
  }

  drawSelection(): void {
    this.page.post({ type: "selection", selection: selection() });
  }

  hear(event: TaskEvent): void {
    if (event.task === this.shown?.task)
      this.page.post({ type: "events", events: [worded(event)] });
  }

  turnTo(task: string): Promise<void> {
    return this.show({ task, uri: this.rootOf(task) });
  }

  async open(task: string): Promise<void> {
    await this.turnTo(task);
    await this.page.focus();
  }

  async compose(mode: Mode): Promise<void> {
    if (mode !== "followUp") void this.show(undefined);
    await this.page.focus({ type: "compose", mode });
  }

  async showSetup(): Promise<void> {
    void this.show(undefined);
    await this.page.focus({ type: "reveal", what: "setup" });
  }

  async showTests(): Promise<void> {
    const task = [this.task, ...this.server.state.tasks].find((each) => each?.needs_agreement);
    if (!task) {
      notify("info", "No changes to tests are waiting for your agreement.");
      return;
    }
    await this.open(task.id);
    await this.page.focus({ type: "reveal", what: "tests" });
  }

  async showQuestion(): Promise<void> {
    const task = this.questions.length === 0 && this.server.state.questions[0]?.task;
    if (task) await this.open(task);
    await this.page.focus({ type: "reveal", what: "question" });
  }

  async answer(answer: Answer): Promise<void> {
    await this.server.send("assay.answer", { ...answer, plan: this.plans.get(answer.question) });
  }

  /** Finds out what a task would lack. With `request`, the model is sent a few words as proof. */
  async survey({ request = false } = {}): Promise<void> {
    if (!this.page.loaded || this.server.status !== "running" || (this.proving && !request)) return;
    const turn = ++this.surveys;
    this.proving = request;
    this.draw();
    const where = { uri: this.place() };
    const [findings, past] = await Promise.all([
      this.server
        .request<Finding[]>("assay.doctor", { ...where, request })
        .catch((error: unknown) => [{ subject: "root", ok: false, text: messageOf(error) }]),
      this.server.request<PastTask[]>("assay.tasks", where).catch(() => []),
    ]);
    if (turn !== this.surveys) return;
    [this.findings, this.recent, this.proving] = [findings, past.slice(0, RECENT), false];
    this.draw();
  }

  private rootOf(task: string): string | undefined {
    return this.server.state.tasks.find(({ id }) => id === task)?.root ?? this.place();
  }

  private async show(shown: Shown | undefined): Promise<void> {
    if (shown && shown.task === this.shown?.task) return;
    [this.shown, this.objective] = [shown, undefined];
    void this.context.workspaceState.update(REMEMBERED, shown);
    this.turned.fire();
    await this.load();
  }

  /** Gives the page the conversation from its start, or what it needs to begin one. */
  private async load(): Promise<void> {
    const { shown, server } = this;
    this.page.post({ type: "forgetEvents" });
    this.draw();
    if (!this.page.loaded || server.status !== "running") return;
    if (!shown) return this.survey();
    try {
      await server.request("assay.open", shown);
      const events = await server.request<TaskEvent[]>("assay.transcript", shown);
      if (shown !== this.shown) return;
      // A new task's id can come before the state that tells its root.
      void this.context.workspaceState.update(
        REMEMBERED,
        Object.assign(shown, { uri: this.place() }),
      );
      this.page.post({ type: "events", events: events.map(worded) });
    } catch (error) {
      if (shown !== this.shown || this.status !== "running") return;
      // A task that could not begin, as for want of a key, has no journal to outlive a restart.
      const text = this.objective;
      if (text) this.page.post({ type: "compose", mode: "task", text });
      else notify("warning", messageOf(error));
      await this.show(undefined);
    }
  }

  private async say({
    text,
    mode,
    race,
    selection,
  }: Parameters<Requests["say"]>[0]): Promise<boolean> {
    const { server, shown } = this;
    const about = selection ? { uri: selection.uri, range: selection.range } : here();
    const asked = server.state.questions.find(
      ({ kind, task }) => kind === "ask" && task === shown?.task,
    );
    const [command, argument] =
      mode !== "followUp" || !shown
        ? ["assay.start", { task: text, ask: mode === "ask", race, ...about }]
        : asked
          ? ["assay.answer", { question: asked.id, approve: true, feedback: text }]
          : ["assay.followUp", { text, task: shown.task, ...about }];
    return (await server.send(command, argument)) !== undefined;
  }

  /** Only the commands that the user has just read are trusted. */
  private async trust(): Promise<void> {
    const commands = () =>
      JSON.stringify(this.findings?.filter(({ subject }) => subject === "checks"));
    const [read, uri] = [commands(), this.place()];
    this.proving = false;
    await this.survey();
    if (commands() === read) await this.server.send("assay.trust", { uri });
    else notify("warning", "The checks have changed, so nothing was trusted. Read them again.");
    await this.survey();
  }

  private handlers(): Handlers {
    const { server } = this;
    return {
      ready: () => {
        this.drawSelection();
        return this.load();
      },
      say: (message) => this.say(message),
      answer: (answer) => this.answer(answer),
      editPlan: ({ question, plan }) => void this.plans.set(question, plan),
      run: async ({ command, argument }) => {
        if (!this.isOwnCommand(command) && !WORKBENCH_COMMANDS.includes(command)) return;
        await vscode.commands.executeCommand(command, argument);
      },
      project: () =>
        server.request<Project>("assay.files", { uri: this.place() }).catch(() => undefined),
      testChanges: async (task) =>
        (await server.send<{ text: string }>("assay.show", { what: "tests", task, open: false }))
          ?.text,
      agree: async (task) => {
        await server.send("assay.agree", { task });
      },
      trust: () => this.trust(),
      prove: () => this.survey({ request: true }),
      copy: (text) => vscode.env.clipboard.writeText(text),
    };
  }
}

/** Only Assay's own advice is reworded. What the model, a file or a test said stays as it was. */
function worded(event: TaskEvent): TaskEvent {
  return event.kind === "warning" ? { ...event, text: explained(event.text).text } : event;
}
