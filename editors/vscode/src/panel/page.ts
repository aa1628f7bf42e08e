// The webview: its locked-down page, and the messages to and from it.

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { relay } from "../messages";
import { problemOf } from "../server/server";
import { Outbox } from "./outbox";
import type { FromPage, Requests, ToPage } from "./protocol";

export type Handlers = {
  [Name in keyof Requests]: (
    ...given: Parameters<Requests[Name]>
  ) => ReturnType<Requests[Name]> | PromiseLike<ReturnType<Requests[Name]>>;
};

const VIEW = "assay.tasks";

export class Page implements vscode.WebviewViewProvider {
  private readonly toggled = new vscode.EventEmitter<void>();
  readonly onDidChangeVisibility = this.toggled.event;
  private view: vscode.WebviewView | undefined;
  private listening = false;
  private readonly outbox = new Outbox((message) => this.view?.webview.postMessage(message));
  /** What the user asked for before the page had loaded. */
  private waiting: ToPage[] = [];

  constructor(
    private readonly folder: vscode.Uri,
    private readonly handlers: Handlers,
  ) {}

  get visible(): boolean {
    return this.view?.visible ?? false;
  }

  get loaded(): boolean {
    return this.listening;
  }

  register(): vscode.Disposable {
    const webviewOptions = { retainContextWhenHidden: true };
    return vscode.window.registerWebviewViewProvider(VIEW, this, { webviewOptions });
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    this.view = view;
    view.webview.options = { enableScripts: true, localResourceRoots: [this.folder] };
    view.webview.onDidReceiveMessage((message: FromPage) => this.handle(message));
    view.webview.html = this.html(view.webview);
    view.onDidChangeVisibility(() => this.toggled.fire());
    view.onDidDispose(() => {
      [this.view, this.listening] = [undefined, false];
      this.toggled.fire();
    });
    this.toggled.fire();
  }

  /** A page that has yet to load misses nothing, since it starts by asking for everything. */
  post(message: ToPage): void {
    if (this.listening) this.outbox.post(message);
  }

  async focus(then?: ToPage): Promise<void> {
    await vscode.commands.executeCommand(`${VIEW}.focus`);
    if (then && this.listening) this.post(then);
    else if (then) this.waiting.push(then);
  }

  setBadge(value: number): void {
    if (this.view) this.view.badge = { value, tooltip: `${value} to review` };
  }

  private async handle({ id, name, argument }: FromPage): Promise<void> {
    this.listening = true;
    let result: unknown;
    try {
      result = await (this.handlers[name] as (argument: unknown) => unknown)(argument);
    } catch (error) {
      relay("error", problemOf(error));
    }
    for (const message of this.waiting.splice(0)) this.post(message);
    this.post({ type: "result", id, result });
  }

  private html(webview: vscode.Webview): string {
    const nonce = randomUUID();
    const file = (name: string) =>
      webview.asWebviewUri(vscode.Uri.joinPath(this.folder, name)).toString();
    const policy = [
      "default-src 'none'",
      `script-src 'nonce-${nonce}'`,
      `style-src ${webview.cspSource}`,
      `font-src ${webview.cspSource}`,
      "base-uri 'none'",
      "form-action 'none'",
    ];
    return `<!doctype html>
      <html lang="en">
        <head>
          <meta charset="utf-8">
          <meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
          <link rel="stylesheet" href="${file("webview.css")}">
        </head>
        <body><script nonce="${nonce}" src="${file("webview.js")}"></script></body>
      </html>`;
  }
}
