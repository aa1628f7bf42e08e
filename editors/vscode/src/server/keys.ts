// API keys live in SecretStorage, and reach the server only through its environment.

import * as vscode from "vscode";
import { askText } from "../messages";

export const KEYS = {
  anthropic: { label: "Anthropic", variable: "ANTHROPIC_API_KEY" },
  openai: { label: "OpenAI", variable: "OPENAI_API_KEY" },
  bedrock: { label: "Amazon Bedrock", variable: "AWS_BEARER_TOKEN_BEDROCK" },
  endpoint: { label: "Your own endpoint", variable: "ASSAY_API_KEY" },
};

export type Key = (typeof KEYS)[keyof typeof KEYS];

const UPGRADED = "endpoint keys are kept apart";
const ISSUED_BY_OPENAI = /^sk-(proj|svcacct|admin)-|T3BlbkFJ/;
const NO_THIRD_PARTY =
  /^https?:\/\/(localhost|127(\.\d+){3}|\[::1\])(:\d+)?$|^https:\/\/([\w-]+\.)?api\.openai\.com$/;

/** The address that the server will use. It is empty if there is none, or config.toml has it. */
export function currentAddress(): string {
  const setting = vscode.workspace.getConfiguration("assay").get<string>("baseUrl", "");
  return process.env.ASSAY_BASE_URL ? process.env.ASSAY_BASE_URL : setting;
}

function originOf(address: string): string {
  return URL.canParse(address) ? new URL(address).origin : address;
}

/** An endpoint's key is stored under its server's name, so that no other server is sent it. */
function storageName(key: Key, address: string): string {
  return key === KEYS.endpoint ? `${key.variable} ${originOf(address)}` : key.variable;
}

export function storedKey(secrets: vscode.SecretStorage, key: Key, address = currentAddress()) {
  return secrets.get(storageName(key, address));
}

export async function storedKeys(secrets: vscode.SecretStorage): Promise<Record<string, string>> {
  await upgrade(secrets);
  const keys: Record<string, string> = {};
  for (const key of Object.values(KEYS)) {
    const value = await storedKey(secrets, key);
    if (value) keys[key.variable] = value;
  }
  return keys;
}

/** An empty value forgets the stored one. */
export function storeKey(
  secrets: vscode.SecretStorage,
  key: Key,
  value: string,
  address = currentAddress(),
) {
  const name = storageName(key, address);
  return value ? secrets.store(name, value) : secrets.delete(name);
}

/** Earlier releases stored the key of "Another endpoint" as OpenAI's. It is moved once. */
async function upgrade(secrets: vscode.SecretStorage): Promise<void> {
  if (await secrets.get(UPGRADED)) return;
  const settings = vscode.workspace.getConfiguration("assay");
  const address = settings.get<string>("baseUrl", "");
  const value = await storedKey(secrets, KEYS.openai);
  const isThirdParty = address !== "" && !NO_THIRD_PARTY.test(originOf(address));
  if (
    value &&
    isThirdParty &&
    settings.get("provider") === "openai" &&
    !ISSUED_BY_OPENAI.test(value)
  ) {
    await storeKey(secrets, KEYS.endpoint, value, address);
    await storeKey(secrets, KEYS.openai, "");
  }
  await secrets.store(UPGRADED, "yes");
}

/** Returns whether a key was stored or forgotten. The user picks whose, unless `variable` says. */
export async function askForKey(
  secrets: vscode.SecretStorage,
  variable?: string | null,
): Promise<boolean> {
  const title = "Assay: Set API Key";
  const provider =
    Object.values(KEYS).find((each) => each.variable === variable) ??
    (await vscode.window.showQuickPick(Object.values(KEYS), { title, placeHolder: "Provider" }));
  if (!provider) return false;
  const owner =
    provider === KEYS.endpoint ? originOf(currentAddress()) || "your endpoint" : provider.label;
  const prompt = `The key for ${owner}. Leave it empty to forget the stored key.`;
  const key = await askText({ title, prompt, password: true });
  if (key === undefined) return false;
  await storeKey(secrets, provider, key);
  return true;
}
