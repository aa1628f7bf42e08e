import * as vscode from "vscode";
import { notify } from "../messages";
import { askForKey } from "./keys";
import type { Server } from "./server";

export function serverCommands(server: Server, secrets: vscode.SecretStorage) {
  async function setKey(): Promise<void> {
    if (!(await askForKey(secrets))) return;
    if (server.state.tasks.some((task) => task.outcome === null || task.hunks.length > 0)) {
      notify("info", "The new key is used once the server restarts. Tasks can then be resumed.", {
        "Restart Now": () => server.restart(),
      });
    } else {
      await server.restart();
    }
  }

  return {
    "assay.server.setKey": setKey,
    "assay.server.restart": () => server.restart(),
    "assay.show.log": () => server.log.show(),
  };
}
