// The extension draws the server's state and sends its commands. This file joins the two.

import * as vscode from "vscode";
import { relay } from "./messages";
import { Panel } from "./panel/panel";
import { Review } from "./review/commands";
import { Drafts } from "./review/drafts";
import { Highlights } from "./review/highlights";
import { DRAFT, LIVE } from "./review/places";
import { Threads } from "./review/threads";
import { Server } from "./server/server";
import { setupCommands } from "./setup/commands";
import { taskCommands } from "./tasks";
import { verifyCommands } from "./verify";
import { setContexts } from "./views/contexts";
import { Endings } from "./views/endings";
import { StatusBar } from "./views/statusBar";
import { Summons } from "./views/summons";

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const { secrets, subscriptions } = context;
  const server = (running = new Server(secrets));
  const threads = new Threads();
  const highlights = new Highlights();
  const drafts = new Drafts(server);
  const panel: Panel = new Panel(server, context, (command) => Object.hasOwn(commands, command));
  const statusBar = new StatusBar();
  const summons = new Summons();
  const endings = new Endings();

  function drawEditors(): void {
    threads.draw(server.state);
    highlights.draw(server.state);
    setContexts(server);
  }

  function drawPanel(): void {
    panel.draw();
    const inSight = panel.page.visible ? panel.questions : [];
    summons.draw(server.state.questions.find((question) => !inSight.includes(question)));
    statusBar.draw(server, panel.task);
  }

  function drawAll(): void {
    drawEditors();
    drawPanel();
    drafts.refresh();
    endings.announce(server.state, panel.inView?.id);
  }

  async function configure(change: vscode.ConfigurationChangeEvent): Promise<void> {
    if (!change.affectsConfiguration("assay")) return;
    if (change.affectsConfiguration("assay.path")) return server.restart();
    await server.configure();
    await panel.survey();
  }

  const commands = {
    ...taskCommands(server, panel),
    ...new Review(server, panel, threads, drafts).commands(),
    ...verifyCommands(server, panel),
    ...setupCommands(server, panel, secrets),
  };
  const { window, workspace } = vscode;
  subscriptions.push(
    threads,
    highlights,
    statusBar,
    panel.page.register(),
    ...Object.entries(commands).map(([id, run]) => vscode.commands.registerCommand(id, run)),
    workspace.registerTextDocumentContentProvider(DRAFT, drafts),
    workspace.registerTextDocumentContentProvider(LIVE, drafts),
    server.onDidChange(drawAll),
    server.onEvent((event) => panel.hear(event)),
    server.onAddress((task) => panel.turnTo(task)),
    server.onMessage(({ level, message }) => {
      const inPanel = level === "error" && panel.inView?.outcome === "error";
      if (!inPanel) relay(level, message);
    }),
    panel.onDidTurn(drawPanel),
    panel.page.onDidChangeVisibility(drawPanel),
    window.onDidChangeVisibleTextEditors(drawEditors),
    window.onDidChangeActiveTextEditor(drawEditors),
    window.onDidChangeActiveTextEditor(() => panel.drawSelection()),
    window.onDidChangeTextEditorSelection(() => panel.drawSelection()),
    window.onDidChangeTextEditorVisibleRanges(() => threads.draw(server.state)),
    window.onDidChangeActiveColorTheme(() => threads.recolour()),
    window.tabGroups.onDidChangeTabs(() => setContexts(server)),
    workspace.onDidChangeTextDocument(({ document }) => {
      if (document.uri.scheme === DRAFT) drawEditors();
    }),
    workspace.onDidSaveTextDocument(async ({ uri }) => {
      if (uri.path.endsWith(".toml")) await panel.survey();
    }),
    workspace.onDidGrantWorkspaceTrust(() => server.restart()),
    workspace.onDidChangeConfiguration(configure),
  );
  void server.restart();
}

export function deactivate(): Promise<void> | undefined {
  return running?.stop();
}
