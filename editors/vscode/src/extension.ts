// The extension draws the server's state and sends its commands. This file joins the two.

import * as vscode from "vscode";
import { Folders } from "./folders";
import { opinionCommands } from "./opinions";
import { Panel } from "./panel/panel";
import { Review } from "./review/commands";
import { Drafts } from "./review/drafts";
import { Highlights } from "./review/highlights";
import { isCrowded } from "./review/layout";
import { Lenses } from "./review/lenses";
import { DRAFT, LIVE } from "./review/places";
import { noteChange } from "./review/saving";
import { TestDiffs, TESTS } from "./review/testChanges";
import { Threads } from "./review/threads";
import { rewindCommands } from "./rewinding";
import { Server } from "./server/server";
import { setupCommands } from "./setup/commands";
import { Readiness } from "./setup/readiness";
import { reportUnknownSettings } from "./setup/settings";
import { taskCommands } from "./tasks";
import { verifyCommands } from "./verify";
import { setContexts } from "./views/contexts";
import { Endings, passOn } from "./views/endings";
import { paced } from "./views/pacing";
import { StatusBar } from "./views/statusBar";
import { Summons } from "./views/summons";

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const { secrets, subscriptions } = context;
  const server = (running = new Server(secrets));
  const folders = new Folders(server);
  const readiness = new Readiness(server, folders);
  const threads = new Threads(vscode.Uri.joinPath(context.extensionUri, "media", "plus.svg"));
  const highlights = new Highlights();
  const lenses = new Lenses(server);
  const testDiffs = new TestDiffs(server);
  const drafts = new Drafts(server);
  const panel: Panel = new Panel(server, folders, readiness, context, (command) =>
    Object.hasOwn(commands, command),
  );
  const statusBar = new StatusBar();
  const summons = new Summons();
  const endings = new Endings();

  function drawEditors(): void {
    threads.draw(server.state);
    highlights.draw(server.state);
    lenses.draw();
    setContexts(server);
  }

  function drawPanel(): void {
    panel.draw();
    const inSight = panel.page.visible ? panel.questions : [];
    summons.draw(
      server.state,
      server.state.questions.find((question) => !inSight.includes(question)),
    );
    statusBar.draw(server, folders.current, panel.task);
  }

  function follow(): void {
    folders.follow();
    panel.drawSelection();
  }

  function drawAll(): void {
    drawEditors();
    drawPanel();
    drafts.refresh();
    endings.announce(server.state, panel.inView?.id);
  }

  async function survey(): Promise<void> {
    if (panel.page.loaded) await readiness.survey();
  }

  async function configure(change: vscode.ConfigurationChangeEvent): Promise<void> {
    if (change.affectsConfiguration("editor.codeLens")) drawEditors();
    if (!change.affectsConfiguration("assay")) return;
    reportUnknownSettings();
    readiness.forgetTest();
    if (change.affectsConfiguration("assay.path")) return server.restart();
    await server.configure();
    await survey();
  }

  const commands = {
    ...taskCommands(server, panel, folders),
    ...rewindCommands(server, panel),
    ...new Review(server, panel, threads, drafts).commands(),
    ...opinionCommands(server, panel, folders),
    ...verifyCommands(server, folders),
    ...setupCommands(server, panel, folders, readiness, secrets),
    "assay.tests.show": (task: string) => testDiffs.show(task),
  };
  const { window, workspace } = vscode;
  subscriptions.push(
    threads,
    highlights,
    lenses.register(),
    statusBar,
    panel.page.register(),
    ...Object.entries(commands).map(([id, run]) => vscode.commands.registerCommand(id, run)),
    workspace.registerTextDocumentContentProvider(DRAFT, drafts),
    workspace.registerTextDocumentContentProvider(LIVE, drafts),
    workspace.registerTextDocumentContentProvider(TESTS, testDiffs),
    server.onDidChange(paced(drawAll)),
    server.onEvent((event) => panel.hear(event)),
    server.onAddress((task) => panel.turnTo(task)),
    server.onMessage((message) => passOn(server.state, message, panel.inView?.id)),
    folders.onDidTurn(drawPanel),
    readiness.onDidChange(drawPanel),
    panel.onDidTurn(drawPanel),
    panel.page.onDidChangeVisibility(drawPanel),
    window.onDidChangeVisibleTextEditors(drawEditors),
    window.onDidChangeActiveTextEditor(drawEditors),
    window.onDidChangeActiveTextEditor(follow),
    window.onDidChangeTextEditorSelection(({ kind }) => {
      // An edit or an accept moves the cursor too, and that is not the user turning to the file.
      if (kind === undefined) panel.drawSelection();
      else follow();
    }),
    window.onDidChangeTextEditorVisibleRanges(({ textEditor }) => {
      if (isCrowded(server.state, textEditor.document.uri)) drawEditors();
    }),
    window.onDidChangeActiveColorTheme(() => threads.recolour()),
    window.tabGroups.onDidChangeTabs(drawEditors),
    workspace.onDidChangeTextDocument(({ document }) => {
      if (document.uri.scheme === DRAFT) drawEditors();
    }),
    workspace.onDidChangeTextDocument(noteChange),
    workspace.onDidSaveTextDocument(async ({ uri }) => {
      if (uri.path.endsWith(".toml")) await survey();
    }),
    workspace.onDidGrantWorkspaceTrust(() => server.restart()),
    workspace.onDidChangeConfiguration(configure),
  );
  reportUnknownSettings();
  void server.restart();
}

export function deactivate(): Promise<void> | undefined {
  return running?.stop();
}
