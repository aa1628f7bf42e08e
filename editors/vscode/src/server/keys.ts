// API keys live in SecretStorage, and reach the server only through its environment.

import * as vscode from "vscode";
import { askText } from "../messages";

const KEYS = [
  { label: "Anthropic", description: "ANTHROPIC_API_KEY" },
  { label: "OpenAI or a compatible endpoint", description: "OPENAI_API_KEY" },
];

export async function storedKeys(secrets: vscode.SecretStorage): Promise<Record<string, string>> {
  const keys: Record<string, string> = {};
  for (const { description: variable } of KEYS) {
    const key = await secrets.get(variable);
    if (key) keys[variable] = key;
  }
  return keys;
}

/** Returns whether a key was stored or forgotten. */
export async function askForKey(secrets: vscode.SecretStorage): Promise<boolean> {
  const title = "Assay: Set API Key";
  const provider = await vscode.window.showQuickPick(KEYS, { title, placeHolder: "Provider" });
  if (!provider) return false;
  const prompt = `The key for ${provider.label}. Leave it empty to forget the stored key.`;
  const key = await askText({ title, prompt, password: true });
  if (key === undefined) return false;
  await (key ? secrets.store(provider.description, key) : secrets.delete(provider.description));
  return true;
}
