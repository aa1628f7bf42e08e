import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import { notify, relay, runs } from "../messages";
import {
  type Changes,
  EMPTY,
  type Message,
  type Problem,
  type Root,
  type State,
  type Status,
  type TaskEvent,
  withChanges,
} from "../state";
import { createClient } from "./client";
import { storedKeys } from "./keys";
import { findProgram } from "./program";
import { cloudVariables, programName, serverSettings } from "./settings";
import { Stderr } from "./stderr";

/** A server that crashes again within this time is left stopped. */
const CRASH_LOOP_MS = 60_000;

/** The server's process, its latest state, and the way to send it a command. */
export class Server {
  status: Status = "starting";
  state: State = EMPTY;
  readonly log = vscode.window.createOutputChannel("Assay", { log: true });
  private readonly changed = new vscode.EventEmitter<State>();
  readonly onDidChange = this.changed.event;
  private readonly happened = new vscode.EventEmitter<TaskEvent>();
  readonly onEvent = this.happened.event;
  private readonly said = new vscode.EventEmitter<Message>();
  readonly onMessage = this.said.event;
  private readonly addressed = new vscode.EventEmitter<string>();
  /** The user has started this task, or has said something to it. */
  readonly onAddress = this.addressed.event;
  private restartIsDue = false;
  private readonly stderr = new Stderr();
  private crashedAt = 0;
  private isRecovering = false;
  /** The environment that the running server was given. */
  private given: Record<string, string> = {};
  private client: lsp.LanguageClient | undefined;
  private started = Promise.resolve();

  constructor(private readonly secrets: vscode.SecretStorage) {}

  /** The end of what the server wrote to stderr, once it has stopped. */
  get lastWords(): string | undefined {
    return this.status === "stopped" ? this.stderr.lines.join("\n").trim() : undefined;
  }

  restart(): Promise<void> {
    this.restartIsDue = false;
    this.started = this.started
      .then(() => this.stop())
      .then(() => this.start())
      .catch((error: unknown) => {
        this.log.error(String(error));
        this.update("stopped", EMPTY);
      });
    return this.started;
  }

  /** For a new key or region. Hunks outlive a restart, but work that is under way would not. */
  private async restartWhenIdle(): Promise<void> {
    if (!isWorking(this.state)) return this.restart();
    if (!this.restartIsDue) notify("info", "The change takes effect once no task is running.");
    this.restartIsDue = true;
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    // A server that does not answer in time is killed, which serves as well.
    await client?.dispose(5000).catch((error: unknown) => this.log.warn(String(error)));
  }

  /** Whether commands can be sent. If not, the user is told why. */
  async ready(): Promise<boolean> {
    await this.started;
    if (this.status === "running") return true;
    if (this.status === "missing") await this.restart();
    else this.explain();
    return this.client?.isRunning() ?? false;
  }

  /** The command's result, or undefined once its failure has been shown to the user. */
  async send<Result = null>(command: string, argument: unknown = {}): Promise<Result | undefined> {
    if (!(await this.ready())) return undefined;
    try {
      const commented = commentedOn(this.state, argument);
      const result = await this.request<Result>(command, argument);
      const task = (result as { task?: string } | null)?.task ?? commented;
      if (task) this.addressed.fire(task);
      return result;
    } catch (error) {
      relay("error", problemOf(error));
      return undefined;
    }
  }

  /** As `send`, for a caller that deals with failure itself. */
  async request<Result>(command: string, argument: unknown): Promise<Result> {
    if (!this.client) throw new Error("The Assay server is not running.");
    const params = { command, arguments: [argument] };
    return (await this.client.sendRequest(lsp.ExecuteCommandRequest.type, params)) as Result;
  }

  /** Brings the server up to date with the settings and the keys. Returns whether it now is. */
  async configure(): Promise<boolean> {
    await this.started;
    if (this.status !== "running") return false;
    // A server that still holds the old key must not learn of a new endpoint. Its successor will.
    if (!isDeepStrictEqual(this.given, await this.environment())) await this.restartWhenIdle();
    else await this.sendSettings();
    await this.started;
    return !this.restartIsDue && (this.client?.isRunning() ?? false);
  }

  private async sendSettings(): Promise<void> {
    await this.client?.sendNotification(lsp.DidChangeConfigurationNotification.type, {
      settings: { assay: serverSettings() },
    });
  }

  private async start(): Promise<void> {
    if (!vscode.workspace.isTrusted) {
      this.update("untrusted", EMPTY);
      return;
    }
    this.update("starting", EMPTY);
    const program = await findProgram(programName());
    if (!program) {
      this.update("missing", EMPTY);
      this.explain();
      return;
    }
    this.given = await this.environment();
    const client = createClient(program, this.given, this.log, {
      execute: (...call) => this.send(...call),
      read: this.stderr.read,
      closed: () => this.mayRestart(),
    });
    client.onNotification("assay/changes", (changes: Changes) => {
      if (client !== this.client) return;
      this.update(this.status, withChanges(this.state, { ...changes, roots: ownRoots(changes) }));
      if (this.restartIsDue && !isWorking(this.state)) void this.restart();
    });
    client.onNotification("assay/event", (event: TaskEvent) => this.happened.fire(event));
    client.onNotification("assay/message", (message: Message) => this.said.fire(message));
    // The client starts a crashed server again, whose revisions then begin anew.
    client.onDidChangeState(({ newState }) => {
      if (newState === lsp.State.Running) this.update("running", this.state);
      else if (client !== this.client) this.update("starting", EMPTY);
      else if (newState === lsp.State.Starting) this.update("starting", EMPTY);
      else if (!this.isRecovering) this.update("stopped", EMPTY);
    });
    this.client = client;
    await client.start();
  }

  /** Starting again helps only a server that had been working. */
  private mayRestart(): boolean {
    this.isRecovering = this.status === "running" && Date.now() - this.crashedAt > CRASH_LOOP_MS;
    this.crashedAt = Date.now();
    return this.isRecovering;
  }

  private async environment(): Promise<Record<string, string>> {
    return { ...cloudVariables(), ...(await storedKeys(this.secrets)) };
  }

  private update(status: Status, state: State): void {
    const hasStopped = status === "stopped" && this.status !== status;
    [this.status, this.state] = [status, state];
    this.changed.fire(state);
    if (hasStopped) void this.reportStop();
  }

  private async reportStop(): Promise<void> {
    await this.stderr.drained();
    if (this.status !== "stopped") return;
    this.changed.fire(this.state);
    this.explain();
  }

  private explain(): void {
    if (this.status === "missing") {
      notify(
        "error",
        `Assay's server, "${programName()}", was not found. Install it from a clone of Assay ` +
          'with "uv tool install PATH_TO_CLONE" or "pipx install PATH_TO_CLONE", or set its path.',
        {
          "Try Again": runs("assay.server.restart"),
          "Set Path": runs("assay.setup.path"),
        },
      );
    } else if (this.status === "untrusted") {
      notify("warning", "Assay runs the project's checks, so it needs a trusted workspace.", {
        "Manage Workspace Trust": runs("workbench.trust.manage"),
      });
    } else {
      notify("error", `The Assay server has stopped. ${this.stderr.lines.slice(-3).join(" ")}`, {
        Restart: runs("assay.server.restart"),
        "Show Log": runs("assay.show.log"),
      });
    }
  }
}

/** A refusal carries its remedies as data. */
export function problemOf(error: unknown): Problem {
  const data = error instanceof lsp.ResponseError ? (error.data as Problem | null) : null;
  const text = error instanceof Error ? error.message : String(error);
  return { text, remedies: data?.remedies ?? [] };
}

/** The server also lists the root of any file that is open, such as a settings file. */
function ownRoots({ roots, checks }: Changes): Root[] {
  const { workspaceFolders, getWorkspaceFolder } = vscode.workspace;
  return roots.filter(
    ({ root, focus }) =>
      !workspaceFolders?.length ||
      getWorkspaceFolder(vscode.Uri.parse(root)) !== undefined ||
      focus !== null ||
      checks.some((checked) => checked.root === root),
  );
}

/** The task of the hunks that a command says something about. */
function commentedOn({ tasks }: State, argument: unknown): string | undefined {
  const { hunks, text, feedback } = argument as Partial<Record<string, string | string[]>>;
  if (!text && !feedback) return undefined;
  return tasks.find((task) => task.hunks.some(({ id }) => id === hunks?.[0]))?.id;
}

function isWorking(state: State): boolean {
  return state.tasks.some((task) => task.outcome === null);
}
