// What a task in the folder in view would lack, and that folder's earlier tasks.

import * as vscode from "vscode";
import type { Folders } from "../folders";
import { notify } from "../messages";
import { problemOf, type Server } from "../server/server";
import type { Finding, PastTask } from "../state";

const RECENT = 5;

export class Readiness {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  /** A request to the model is under way, to test the set-up. */
  testing = false;
  private found: { root?: string; findings: Finding[]; recent: PastTask[] } | undefined;
  private tested: { root?: string; finding: Finding } | undefined;
  private surveys = 0;

  constructor(
    private readonly server: Server,
    private readonly folders: Folders,
  ) {}

  /** A survey sends the model nothing, so what a test has shown takes the place of its guess. */
  get findings(): Finding[] | undefined {
    const findings = this.inView(this.found)?.findings;
    const tested = this.inView(this.tested)?.finding;
    if (!findings || !tested) return findings;
    return [...findings.filter(({ subject }) => subject !== "model"), tested];
  }

  get recent(): PastTask[] {
    return this.inView(this.found)?.recent ?? [];
  }

  async survey(): Promise<void> {
    const { server, folders } = this;
    const [turn, root, where] = [++this.surveys, folders.current?.root, { uri: folders.uri }];
    if (server.status !== "running") return;
    const [findings, past] = await Promise.all([
      server
        .request<Finding[]>("assay.doctor", where)
        .catch((error: unknown) => [{ subject: "root", ok: false, ...problemOf(error) }]),
      server.request<PastTask[]>("assay.tasks", where).catch(() => []),
    ]);
    if (turn !== this.surveys) return;
    this.found = { root, findings, recent: past.slice(0, RECENT) };
    this.changed.fire();
  }

  /** Sends the model a few words, to see whether the key and the address are right. */
  async test(): Promise<Finding> {
    const { current, uri } = this.folders;
    this.testing = true;
    this.changed.fire();
    const result = await this.server
      .request<Omit<Finding, "subject">>("assay.testModel", { uri })
      .catch((error: unknown) => ({ ok: false, ...problemOf(error) }));
    const finding = { subject: "model", ...result };
    [this.tested, this.testing] = [{ root: current?.root, finding }, false];
    this.changed.fire();
    return finding;
  }

  /** The settings have changed, so the last test was of something else. */
  forgetTest(): void {
    this.tested = undefined;
  }

  /** Only the commands that the user has just read are trusted. */
  async trust(): Promise<void> {
    const commands = (findings: Finding[] = []) =>
      JSON.stringify(findings.filter(({ subject }) => subject === "checks"));
    const [read, where] = [commands(this.findings), { uri: this.folders.uri }];
    const now = await this.server.send<Finding[]>("assay.doctor", where);
    if (!now) return;
    if (commands(now) === read) await this.server.send("assay.trust", where);
    else notify("warning", "The checks have changed, so nothing was trusted. Read them again.");
    await this.survey();
  }

  private inView<Known extends { root?: string }>(known: Known | undefined): Known | undefined {
    return known?.root === this.folders.current?.root ? known : undefined;
  }
}
