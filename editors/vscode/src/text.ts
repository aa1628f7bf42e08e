// Text from the model, the project and its tests, made inert for each place that would parse it.

import type { Hunk, PastTask, State, Task } from "./state";

const INVISIBLE_BREAK = "\u200b";

export const UNRUN = "No test runs this line.";

/** For notifications, prompts and lists, where `[a](command:b)` is a link and `$(c)` an icon. */
export function inert(text: string): string {
  return text.replace(/([\]$])\(/g, `$1${INVISIBLE_BREAK}(`);
}

export function oneLine(text: string, limit = 200): string {
  const line = text.replace(/\s+/g, " ").trim();
  return line.length > limit ? `${line.slice(0, limit - 1)}…` : line;
}

/** Spells out the characters that could hide or reorder text that the user is asked to approve. */
export function visible(text: string): string {
  return text.replace(
    /(?![\t\n])[\p{Cc}\p{Zl}\p{Zp}\u200b\u202a-\u202e\u2066-\u2069]/gu,
    (character) => `<U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}>`,
  );
}

export function lines(text: string): string[] {
  const all = text.split(/\r\n|\r|\n/);
  return all.at(-1) === "" ? all.slice(0, -1) : all;
}

export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

/** `no_new_failures` becomes `no new failures`. */
export function words(name: string): string {
  return name.replaceAll("_", " ");
}

/** The lines that a hunk removes or adds, as the reviewer sees them. */
export function changed(hunk: Hunk, side: "old" | "new"): string[] {
  if (hunk.preview === null) return lines(hunk[side]);
  return lines(hunk.preview).filter((line) => line.startsWith(side === "old" ? "-" : "+"));
}

/** Enough to tell a task from the others. */
export function taskName({ tasks }: State, task: Task, limit = 32): string {
  const name = (each: Task) => oneLine(each.objective, limit);
  const isShared = tasks.some((each) => each !== task && name(each) === name(task));
  return visible(isShared ? `${name(task)} (${task.id})` : name(task));
}

/** The name of a root, where there are several to tell apart. */
export function folderName({ roots }: State, root: string): string | undefined {
  const name = roots.length > 1 && roots.find((each) => each.root === root)?.name;
  return name ? visible(name) : undefined;
}

export function pastStanding({ standing, pending }: PastTask): string {
  return words(standing) + (pending > 0 ? ` · ${pending} to review` : "");
}

export function splitPath(path: string): [folder: string, name: string] {
  const slash = path.lastIndexOf("/");
  return [path.slice(0, Math.max(slash, 0)), path.slice(slash + 1)];
}
