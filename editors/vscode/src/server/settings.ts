import * as vscode from "vscode";
import manifest from "../../package.json";
import { CLOUD_SETTINGS } from "../remedies";

const SECTION = manifest.contributes.configuration.find((section) => section.id === "server");
const NAMES = Object.keys(SECTION?.properties ?? {});

/**
 * The settings that the user has set, under the server's names. Sending a default would mask the
 * value in their config.toml or the project's assay.toml.
 */
export function serverSettings(): Record<string, unknown> {
  const configuration = vscode.workspace.getConfiguration();
  const settings: Record<string, unknown> = {};
  for (const name of NAMES) {
    // VS Code reports no workspace value for a setting of machine scope.
    const { globalValue, workspaceValue } = configuration.inspect(name) ?? {};
    const given = [globalValue, workspaceValue].filter((value) => (value ?? "") !== "");
    if (given.length === 0) continue;
    const key = name
      .replace("assay.", "")
      .replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
    // Lists add up, so that a workspace cannot lift the user's protection.
    settings[key] = Array.isArray(given[0]) ? given.flat() : given.at(-1);
  }
  return settings;
}

export function programName(): string {
  return vscode.workspace.getConfiguration("assay").get<string>("path") || "assay";
}

export function cloudVariables(): Record<string, string> {
  const configuration = vscode.workspace.getConfiguration();
  const values = Object.entries(CLOUD_SETTINGS).map(
    ([variable, name]) => [variable, configuration.get<string>(name, "")] as const,
  );
  return Object.fromEntries(values.filter(([, value]) => value));
}
