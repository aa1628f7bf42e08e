// Opening a setting where it can be changed, and noticing one that is misspelt.

import * as vscode from "vscode";
import manifest from "../../package.json";
import { notify, runs } from "../messages";

const KNOWN = new Map(
  manifest.contributes.configuration.flatMap(({ properties }) =>
    Object.entries(properties as object as Record<string, { scope?: string }>),
  ),
);

/** In a remote window, the user's own settings page leaves out those that belong to a machine. */
export async function openSetting(id: string): Promise<void> {
  const isRemote = vscode.env.remoteName && KNOWN.get(id)?.scope === "machine";
  const inWorkspace = vscode.workspace.getConfiguration().inspect(id)?.workspaceValue !== undefined;
  const page = isRemote ? "Remote" : inWorkspace ? "Workspace" : "Global";
  await runs(`workbench.action.open${page}Settings`, { query: `@id:${id}` })();
}

const reported = new Set<string>();

/** VS Code ignores an unknown setting, so a limit with a typing mistake would silently not hold. */
export function reportUnknownSettings(): void {
  const configuration = vscode.workspace.getConfiguration();
  const ids = Object.keys(configuration.get<object>("assay", {})).map((name) => `assay.${name}`);
  for (const key of ids.filter((id) => !KNOWN.has(id) && !reported.has(id))) {
    reported.add(key);
    const opens = (file: string) =>
      runs(`workbench.action.open${file}`, { revealSetting: { key } });
    const actions: Record<string, () => unknown> =
      configuration.inspect(key)?.workspaceValue !== undefined
        ? { "Open Workspace Settings": opens("WorkspaceSettingsFile") }
        : {
            "Open User Settings": opens("SettingsJson"),
            ...(vscode.env.remoteName && { "Open Remote Settings": opens("RemoteSettingsFile") }),
          };
    notify("warning", `Assay has no setting ${key}, so it has no effect.`, actions);
  }
}
