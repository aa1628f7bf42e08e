// The server names each remedy as data. Here it gets the words that it has in VS Code.

import type { Problem, Remedy } from "./state";

/** The clouds' own libraries read these from the environment, so a change needs a restart. */
export const CLOUD_SETTINGS: Record<string, string> = {
  AWS_REGION: "assay.awsRegion",
  GOOGLE_CLOUD_PROJECT: "assay.googleCloudProject",
  CLOUD_ML_REGION: "assay.googleCloudRegion",
};

/** The id of the setting that a remedy is about: `base_url` is `assay.baseUrl`. */
export function settingOf({ kind, name, variable }: Remedy): string | undefined {
  if (kind !== "setting") return undefined;
  if (!name) return CLOUD_SETTINGS[variable ?? ""];
  return `assay.${name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase())}`;
}

/** The remedies that can be carried out here, each under the title of its button. */
export function offered(remedies: Remedy[]): [title: string, remedy: Remedy][] {
  const titled = remedies.flatMap((remedy) => {
    const setting = settingOf(remedy);
    const titles: Record<string, string | undefined> = {
      file: remedy.title,
      setting: setting && `Open ${setting}`,
      key: "Set API Key…",
      model: "Choose a Model…",
      checks: "Configure the Checks…",
      trust: "Review and Trust…",
      doctor: "Set Up",
      check: "Run the Checks",
      resume: "Try Again",
    };
    const title = titles[remedy.kind];
    return title ? [[title, remedy] as const] : [];
  });
  return [...new Map(titled)];
}

/** A problem's text, with each variable that a setting stands for called by that setting's id. */
export function worded({ text, remedies }: Problem): string {
  return text.replace(/\b[A-Z][A-Z_]+\b/g, (word) => {
    const remedy = remedies.find(({ variable }) => variable === word);
    return (remedy && settingOf(remedy)) ?? word;
  });
}
