import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import { notify, remedies, runs } from "../messages";
import { EMPTY, type State } from "../state";
import { createClient } from "./client";
import { storedKeys } from "./keys";
import { findProgram } from "./program";
import { programName, serverSettings } from "./settings";

export type Status = "starting" | "running" | "stopped" | "missing" | "untrusted";

/** The server's process, its latest state, and the way to send it a command. */
export class Server {
  status: Status = "starting";
  state: State = EMPTY;
  readonly log = vscode.window.createOutputChannel("Assay", { log: true });
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private client: lsp.LanguageClient | undefined;
  private started = Promise.resolve();

  constructor(private readonly secrets: vscode.SecretStorage) {}

  restart(): Promise<void> {
    this.started = this.started
      .then(() => this.stop())
      .then(() => this.start())
      .catch((error: unknown) => {
        // The client has told the user.
        this.log.error(String(error));
        this.update("stopped", EMPTY);
      });
    return this.started;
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
      return await this.request<Result>(command, argument);
    } catch (error) {
      const message = error instanceof Error ? error.message : String(error);
      notify("error", message, remedies(message));
      return undefined;
    }
  }

  /** As `send`, for a caller that deals with failure itself. */
  async request<Result>(command: string, argument: unknown): Promise<Result> {
    if (!this.client) throw new Error("The Assay server is not running.");
    const params = { command, arguments: [argument] };
    return (await this.client.sendRequest(lsp.ExecuteCommandRequest.type, params)) as Result;
  }

  async sendSettings(): Promise<void> {
    await this.started;
    if (this.status !== "running") return;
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
    const keys = await storedKeys(this.secrets);
    const client = createClient(program, keys, this.log, (...call) => this.send(...call));
    client.onNotification("assay/state", (state: State) => {
      if (state.revision >= this.state.revision) this.update(this.status, state);
    });
    // The client starts a crashed server again, whose revisions then begin anew.
    client.onDidChangeState(({ newState }) => {
      if (newState === lsp.State.Running) this.update("running", this.state);
      else this.update(newState === lsp.State.Starting ? "starting" : "stopped", EMPTY);
    });
    this.client = client;
    await client.start();
  }

  private update(status: Status, state: State): void {
    this.status = status;
    this.state = state;
    this.changed.fire();
  }

  private explain(): void {
    if (this.status === "missing") {
      notify(
        "error",
        `Assay's server, "${programName()}", was not found. Install it from a clone of Assay ` +
          'with "uv tool install PATH_TO_CLONE" or "pipx install PATH_TO_CLONE", or set its path.',
        {
          "Try Again": runs("assay.server.restart"),
          "Set Path": runs("workbench.action.openSettings", "assay.path"),
        },
      );
    } else if (this.status === "untrusted") {
      notify("warning", "Assay runs the project's checks, so it needs a trusted workspace.", {
        "Manage Workspace Trust": runs("workbench.trust.manage"),
      });
    } else {
      notify("error", "The Assay server is not running.", {
        Restart: runs("assay.server.restart"),
        "Show Log": runs("assay.show.log"),
      });
    }
  }
}
