// Commands that get Assay ready to work, and that remedy what it lacks.

import * as vscode from "vscode";
import type { Folders } from "../folders";
import { notify, relay, runs } from "../messages";
import type { Panel } from "../panel/panel";
import type { Target } from "../panel/protocol";
import { settingOf } from "../remedies";
import { askForKey } from "../server/keys";
import type { Server } from "../server/server";
import type { Remedy } from "../state";
import { configureChecks } from "./checks";
import { type Agent, chooseModel } from "./model";
import type { Readiness } from "./readiness";
import { openSetting } from "./settings";

export function setupCommands(
  server: Server,
  panel: Panel,
  folders: Folders,
  readiness: Readiness,
  secrets: vscode.SecretStorage,
) {
  /** Tests a new key or model at once, so that a wrong one is not left for a task to find. */
  async function adopt(): Promise<void> {
    readiness.forgetTest();
    if (!(await server.configure())) return;
    await panel.loaded();
    if (!panel.task) await panel.page.focus({ type: "reveal", what: "setup" });
    if (folders.current?.agent) return;
    const result = await readiness.test();
    if (panel.task) relay(result.ok ? "info" : "error", result);
  }

  async function setKey(variable?: string | null): Promise<void> {
    if (await askForKey(secrets, variable)) await adopt();
  }

  async function setModel(): Promise<void> {
    const agents = await server.request<Agent[]>("assay.agents", {}).catch(() => []);
    if (await chooseModel(secrets, agents, folders.current)) await adopt();
  }

  async function setChecks(): Promise<void> {
    const project = await server.send<{ root: string }>("assay.files", { uri: folders.uri });
    if (project) await configureChecks(vscode.Uri.parse(project.root));
    await readiness.survey();
  }

  async function showSetting(remedy: Remedy): Promise<void> {
    const [id = "assay", { name, variable }] = [settingOf(remedy), remedy];
    if (name && variable && process.env[variable])
      notify("warning", `${variable} is set in the environment, where it overrides ${id}.`);
    await openSetting(id);
  }

  async function carryOut({ remedy, task, root }: Target): Promise<void> {
    if (!remedy) return;
    if (root) folders.turnTo(vscode.Uri.parse(root));
    const actions: Record<string, (() => unknown) | undefined> = {
      file: runs("assay.file.open", { file: remedy.uri, line: remedy.line ?? 1 }),
      setting: () => showSetting(remedy),
      key: () => setKey(remedy.variable),
      model: setModel,
      checks: setChecks,
      // Trust is given only where the commands are shown.
      trust: () => panel.showSetup(),
      doctor: () => panel.showSetup(),
      check: runs("assay.checks.run", { task }),
      resume: runs("assay.task.resume", { task }),
    };
    await actions[remedy.kind]?.();
  }

  return {
    "assay.remedy": carryOut,
    "assay.setup.show": () => panel.showSetup(),
    "assay.setup.model": setModel,
    "assay.setup.checks": setChecks,
    "assay.setup.path": () => openSetting("assay.path"),
    "assay.setup.test": () => readiness.test(),
    "assay.setup.trust": () => readiness.trust(),
    "assay.server.setKey": () => setKey(),
    "assay.server.restart": () => server.restart(),
    "assay.show.log": () => server.log.show(),
  };
}
