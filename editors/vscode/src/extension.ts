// The extension draws the server's state and sends its commands. This file joins the two.

import * as vscode from "vscode";
import { Questions } from "./questions/questions";
import { Review } from "./review/commands";
import { Drafts } from "./review/drafts";
import { Highlights } from "./review/highlights";
import { DRAFT, LIVE } from "./review/places";
import { Threads } from "./review/threads";
import { serverCommands } from "./server/commands";
import { Server } from "./server/server";
import { taskCommands } from "./tasks";
import { setContexts } from "./views/contexts";
import { Endings } from "./views/endings";
import { SideView } from "./views/sideView";
import { StatusBar } from "./views/statusBar";

let running: Server | undefined;

export function activate({ secrets, subscriptions }: vscode.ExtensionContext): void {
  const server = (running = new Server(secrets));
  const threads = new Threads();
  const highlights = new Highlights();
  const drafts = new Drafts(server);
  const sideView = new SideView();
  const statusBar = new StatusBar();
  const questions = new Questions(server);
  const endings = new Endings();

  function drawEditors(): void {
    threads.draw(server.state);
    highlights.draw(server.state);
    setContexts(server);
  }

  function drawAll(): void {
    drawEditors();
    drafts.refresh();
    sideView.draw(server.state);
    statusBar.draw(server);
    questions.announce();
    endings.announce(server.state);
  }

  const commands = {
    ...taskCommands(server),
    ...new Review(server, threads, drafts).commands(),
    ...questions.commands(),
    ...serverCommands(server, secrets),
  };
  const { window, workspace } = vscode;
  subscriptions.push(
    threads,
    highlights,
    sideView,
    statusBar,
    ...questions.register(),
    ...Object.entries(commands).map(([id, run]) => vscode.commands.registerCommand(id, run)),
    workspace.registerTextDocumentContentProvider(DRAFT, drafts),
    workspace.registerTextDocumentContentProvider(LIVE, drafts),
    server.onDidChange(drawAll),
    window.onDidChangeVisibleTextEditors(drawEditors),
    window.onDidChangeActiveTextEditor(drawEditors),
    window.onDidChangeActiveColorTheme(() => threads.recolour()),
    window.tabGroups.onDidChangeTabs(() => setContexts(server)),
    workspace.onDidChangeTextDocument(({ document }) => {
      if (document.uri.scheme === DRAFT) drawEditors();
    }),
    workspace.onDidGrantWorkspaceTrust(() => server.restart()),
    workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("assay.path")) void server.restart();
      else if (change.affectsConfiguration("assay")) void server.sendSettings();
    }),
  );
  void server.restart();
}

export function deactivate(): Promise<void> | undefined {
  return running?.stop();
}
