// Commands that get Assay ready to work, and that remedy what it lacks.

import * as vscode from "vscode";
import type { Panel } from "../panel/panel";
import { askForKey } from "../server/keys";
import type { Server } from "../server/server";
import { configureChecks } from "./checks";
import { type Agent, chooseModel } from "./model";

export function setupCommands(server: Server, panel: Panel, secrets: vscode.SecretStorage) {
  async function setKey(variable?: string): Promise<void> {
    if (await askForKey(secrets, variable)) await server.configure();
  }

  async function setModel(): Promise<void> {
    const agents = await server.request<Agent[]>("assay.agents", {}).catch(() => []);
    if (!(await chooseModel(secrets, agents))) return;
    await server.configure();
    if (panel.task) return;
    await panel.page.focus({ type: "reveal", what: "setup" });
    await panel.survey({ request: true });
  }

  async function setChecks(): Promise<void> {
    const project = await server.send<{ root: string }>("assay.files", { uri: panel.place() });
    if (project) await configureChecks(vscode.Uri.parse(project.root));
    await panel.survey();
  }

  return {
    "assay.setup.show": () => panel.showSetup(),
    "assay.setup.model": setModel,
    "assay.setup.checks": setChecks,
    "assay.server.setKey": setKey,
    "assay.server.restart": () => server.restart(),
    "assay.show.log": () => server.log.show(),
  };
}
