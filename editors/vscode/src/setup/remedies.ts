// The server words its advice for a terminal. Here that becomes settings and buttons of VS Code.

import type { Problem, Remedy } from "../panel/protocol";
import { CLOUD_SETTINGS } from "../server/settings";
import type { Task } from "../state";

const SERVER_SETTINGS: Record<string, string> = {
  ASSAY_PROVIDER: "assay.provider",
  ASSAY_MODEL: "assay.model",
  ASSAY_BASE_URL: "assay.baseUrl",
  ASSAY_API: "assay.api",
  ASSAY_ISOLATION: "assay.isolation",
};
const SETTINGS: Record<string, string> = { ...SERVER_SETTINGS, ...CLOUD_SETTINGS };
const VARIABLE = new RegExp(`\\b(${Object.keys(SETTINGS).join("|")})\\b(?:=(\\w+))?`, "g");
const KEY = /\b(?:(?:ANTHROPIC|OPENAI|ASSAY)_API_KEY|AWS_BEARER_TOKEN_BEDROCK)\b/g;

const MODEL = { title: "Choose a Model…", command: "assay.setup.model" };
const SET_UP = { title: "Set Up", command: "assay.setup.show" };
const CHECKS = { title: "Configure the Checks…", command: "assay.setup.checks" };

function opens(setting: string): Remedy {
  return { title: `Open ${setting}`, command: "workbench.action.openSettings", argument: setting };
}

const PHRASES: [pattern: RegExp, replacement: string, remedy?: Remedy][] = [
  [/: set ASSAY_PROVIDER=openai, ASSAY_BASE_URL and ASSAY_MODEL/, "", MODEL],
  [/(?<=no API key\. Set )the API key/, "one"],
  [/ ?No request was sent: --request sends one\./, ""],
  [/Run `assay trust`( in .* to allow them)?/, "Trust them in Set Up", SET_UP],
  [/Run `assay init` and add one/, "Add one", CHECKS],
  [/(Run|with) `assay doctor`/, "$1 Set Up", SET_UP],
  [/`assay doctor`/, "Set Up", SET_UP],
  [/assay\.toml/, "$&", CHECKS],
  [/the model_timeout setting/, "assay.modelTimeout", opens("assay.modelTimeout")],
  [/the `prices` setting/, "assay.prices"],
  [/Set `prices` in .*config\.toml/, "Set assay.prices", opens("assay.prices")],
  [/set agent = "\w+"/, "choose it", MODEL],
  [/(set|Check) `agent`/, "$1 assay.agent", MODEL],
  [/`assay check`/, "Run the Checks", { title: "Run the Checks", command: "assay.checks.run" }],
  [/require_tests is on/, "assay.requireTests is on", opens("assay.requireTests")],
];

/** Why a task ended. A failure quotes the model or a test, whose words stay as they are. */
export function reasonOf({ outcome, reason }: Task): Problem {
  return outcome === "failed" ? { text: reason, remedies: [] } : explained(reason);
}

export function explained(message: string): Problem {
  const remedies = new Map<string, Remedy>();
  const offer = (remedy: Remedy) => remedies.set(remedy.title, remedy);
  let text = message.replace(KEY, (variable, at: number) => {
    offer({ title: "Set API Key…", command: "assay.server.setKey", argument: variable });
    return at === 0 ? "The API key" : "the API key";
  });
  for (const [pattern, replacement, remedy] of PHRASES) {
    if (remedy && pattern.test(text)) offer(remedy);
    text = text.replace(pattern, replacement);
  }
  text = text.replace(VARIABLE, (_, variable: string, value?: string) => {
    const setting = SETTINGS[variable] ?? variable;
    offer(opens(setting));
    // Changing the setting would do nothing, so the user has to know.
    const masked = variable in SERVER_SETTINGS && process.env[variable];
    return [
      setting,
      value && `to ${value}`,
      masked && `(now overridden by ${variable} in the environment)`,
    ]
      .filter(Boolean)
      .join(" ");
  });
  return { text, remedies: [...remedies.values()] };
}
