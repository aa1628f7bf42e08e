// From a choice of provider, or of another agent, to the settings and the key that it needs.

import * as vscode from "vscode";
import { askText } from "../messages";
import { currentAddress, type Key, KEYS, storedKey, storeKey } from "../server/keys";
import type { Root } from "../state";
import { inert } from "../text";

interface Source extends vscode.QuickPickItem {
  provider: string;
  /** Where it is served. The user is asked if this is null, and the provider knows if it is absent. */
  baseUrl?: string | null;
  key?: Key;
  /** What to do without a key, where that is possible. */
  keyless?: string;
  needs?: { setting: string; prompt: string };
}

export interface Agent {
  name: string;
  title: string;
  installed: boolean;
}

const TITLE = "Assay: Choose a Model";

const local = (label: string, port: number): Source => ({
  label,
  description: `on this machine, port ${port}`,
  provider: "openai",
  baseUrl: `http://localhost:${port}/v1`,
});

const SOURCES: Source[] = [
  {
    label: "Anthropic",
    description: "with an API key",
    provider: "anthropic",
    key: KEYS.anthropic,
  },
  { label: "OpenAI", description: "with an API key", provider: "openai", key: KEYS.openai },
  local("Ollama", 11434),
  local("LM Studio", 1234),
  local("llama.cpp", 8080),
  {
    label: "Another endpoint",
    description: "OpenRouter, Azure, vLLM, or any other with OpenAI's API",
    provider: "openai",
    baseUrl: null,
    key: KEYS.endpoint,
    keyless: "if it needs none",
  },
  {
    label: "Amazon Bedrock",
    description: "with your AWS credentials or a key",
    provider: "bedrock",
    key: KEYS.bedrock,
    keyless: "to use your AWS credentials",
    needs: { setting: "awsRegion", prompt: "The AWS region, such as us-east-1." },
  },
  {
    label: "Google Vertex AI",
    description: "with your gcloud sign-in",
    provider: "vertex",
    needs: { setting: "googleCloudProject", prompt: "The id of the Google Cloud project." },
  },
];

/** Returns whether the user went through with it. Until then, nothing is changed. */
export async function chooseModel(
  secrets: vscode.SecretStorage,
  agents: Agent[],
  inUse: Root | undefined,
): Promise<boolean> {
  const settings = vscode.workspace.getConfiguration("assay");
  const placeHolder = "Where does the model run?";
  const description = "the agent on this machine, with no API key";
  const found = agents
    .filter(({ installed }) => installed)
    .map(({ name, title }) => ({ label: title, description, agent: name }));
  const same = (inUse?.model && !inUse.agent ? [inUse.model] : []).map((model) => ({
    label: "Change only the model",
    description: inert(`now ${model}`),
    sameSource: true,
  }));
  const source = await vscode.window.showQuickPick([...same, ...found, ...SOURCES], {
    title: TITLE,
    placeHolder,
    ignoreFocusOut: true,
  });
  if (!source) return false;
  if ("sameSource" in source) return changeModel(secrets, inUse?.provider);
  if ("agent" in source) {
    await settings.update("agent", source.agent, vscode.ConfigurationTarget.Global);
    return true;
  }

  const baseUrl =
    source.baseUrl === null ? await askAddress(settings.get("baseUrl")) : (source.baseUrl ?? "");
  if (baseUrl === undefined) return false;
  const { needs } = source;
  const needed = needs
    ? await askText({ title: TITLE, prompt: needs.prompt, value: settings.get(needs.setting) })
    : "";
  if (needed === undefined) return false;
  const stored = source.key ? await storedKey(secrets, source.key, baseUrl) : "";
  const key = source.key ? await askKey(source, stored) : "";
  if (key === undefined) return false;
  const model = baseUrl
    ? await pickModel(baseUrl, key)
    : await askModel("Leave it empty for the default.");
  if (model === undefined) return false;

  const chosen = {
    agent: "",
    provider: source.provider,
    baseUrl,
    model,
    ...(needs && { [needs.setting]: needed }),
  };
  if (source.key) await storeKey(secrets, source.key, key, baseUrl);
  for (const [name, value] of Object.entries(chosen)) {
    await settings.update(name, value || undefined, vscode.ConfigurationTarget.Global);
  }
  return true;
}

async function changeModel(secrets: vscode.SecretStorage, provider?: string | null) {
  const address = provider === "openai" && currentAddress();
  const model = address
    ? await pickModel(address, (await storedKey(secrets, KEYS.endpoint)) ?? "")
    : await askModel("Leave it empty for the default.");
  if (model === undefined) return false;
  const settings = vscode.workspace.getConfiguration("assay");
  await settings.update("model", model || undefined, vscode.ConfigurationTarget.Global);
  return true;
}

function askAddress(value: string | undefined): Promise<string | undefined> {
  return askText({
    title: TITLE,
    prompt: "The endpoint's address, which usually ends in /v1.",
    value,
    validateInput: (text) =>
      /^https?:\/\/\S+$/.test(text.trim()) ? undefined : "It starts with http:// or https://.",
  });
}

function askKey({ keyless }: Source, value: string | undefined): Promise<string | undefined> {
  const prompt = `The API key, which VS Code keeps in its secret storage.${keyless ? ` Leave it empty ${keyless}.` : ""}`;
  return askText({ title: TITLE, prompt, value, password: true });
}

function askModel(hint: string): Promise<string | undefined> {
  return askText({ title: TITLE, prompt: `The model's name. ${hint}` });
}

async function pickModel(baseUrl: string, key: string): Promise<string | undefined> {
  const names = await servedAt(baseUrl, key);
  if (names.length === 0) return askModel("The endpoint listed none, so check that it is running.");
  const items = names.map((name) => ({ name, label: inert(name) }));
  const options = { title: TITLE, placeHolder: "Which model?", ignoreFocusOut: true };
  const picked = await vscode.window.showQuickPick(
    [...items, { name: "", label: "Another…" }],
    options,
  );
  return picked?.name === "" ? askModel("") : picked?.name;
}

async function servedAt(baseUrl: string, key: string): Promise<string[]> {
  try {
    const response = await fetch(`${baseUrl.replace(/\/$/, "")}/models`, {
      headers: key ? { Authorization: `Bearer ${key}` } : {},
      signal: AbortSignal.timeout(10_000),
    });
    const { data } = (await response.json()) as { data: { id: unknown }[] };
    return data.map(({ id }) => String(id));
  } catch {
    return [];
  }
}
