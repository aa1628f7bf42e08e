// API keys live in SecretStorage, and reach the server only through its environment.

import * as vscode from "vscode";
import { askText } from "../messages";

export const KEYS = {
  anthropic: { label: "Anthropic", variable: "ANTHROPIC_API_KEY" },
  openai: { label: "OpenAI or a compatible endpoint", variable: "OPENAI_API_KEY" },
  bedrock: { label: "Amazon Bedrock", variable: "AWS_BEARER_TOKEN_BEDROCK" },
};

export type Key = (typeof KEYS)[keyof typeof KEYS];

export async function storedKeys(secrets: vscode.SecretStorage): Promise<Record<string, string>> {
  const keys: Record<string, string> = {};
  for (const { variable } of Object.values(KEYS)) {
    const key = await secrets.get(variable);
    if (key) keys[variable] = key;
  }
  return keys;
}

/** An empty key forgets the stored one. */
export function storeKey(secrets: vscode.SecretStorage, { variable }: Key, key: string) {
  return key ? secrets.store(variable, key) : secrets.delete(variable);
}

/** Returns whether a key was stored or forgotten. The user picks whose, unless `variable` says. */
export async function askForKey(
  secrets: vscode.SecretStorage,
  variable?: string,
): Promise<boolean> {
  const title = "Assay: Set API Key";
  const provider =
    Object.values(KEYS).find((each) => each.variable === variable) ??
    (await vscode.window.showQuickPick(Object.values(KEYS), { title, placeHolder: "Provider" }));
  if (!provider) return false;
  const prompt = `The key for ${provider.label}. Leave it empty to forget the stored key.`;
  const key = await askText({ title, prompt, password: true });
  if (key === undefined) return false;
  await storeKey(secrets, provider, key);
  return true;
}
