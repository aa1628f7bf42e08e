// A task's events, folded into the entries of a conversation.

import type { Judged, TaskEvent } from "../state";

export type Entry = { key: number } & (
  | { kind: "user" | "text" | "thinking" | "plan" | "warning" | "note"; text: string }
  | {
      kind: "tool";
      text: string;
      tool: NonNullable<TaskEvent["tool"]>;
      output: string;
      result?: string;
    }
  | { kind: "checks"; output: string; attempt?: number; verdict?: Judged }
  | { kind: "ended"; outcome: string }
);

/** Each of these has an entry of another kind, and a result that is meant for the model. */
const SHOWN_OTHERWISE = ["set_plan", "finish", "give_up", "ask_user"];

export function entriesOf(events: TaskEvent[]): Entry[] {
  const entries: Entry[] = [];
  let call: TaskEvent | undefined;
  let attempts = 0;

  const say = (key: number, text: string) => {
    const round = entries.slice(entries.findLastIndex(({ kind }) => kind === "ended") + 1);
    const said = round.some((entry) => entry.kind === "text" && entry.text.trim() === text.trim());
    if (text && !said) entries.push({ key, kind: "text", text });
  };
  const takeRun = () => {
    const last = entries.at(-1);
    if (last?.kind !== "checks" || last.verdict) return undefined;
    entries.pop();
    return last;
  };

  for (const event of events) {
    const { seq: key, kind, text, tool, verdict } = event;
    const last = entries.at(-1);
    switch (kind) {
      case "text":
      case "thinking":
        if (last?.kind === kind) last.text += text;
        else entries.push({ key, kind, text });
        break;
      case "retry":
        while (["text", "thinking"].includes(entries.at(-1)?.kind ?? "")) entries.pop();
        entries.push({ key, kind: "note", text });
        break;
      case "user":
        // That a command ran shows that it was allowed.
        if (call?.tool?.name !== "run_command" || text !== "Yes.")
          entries.push({ key, kind, text });
        break;
      case "warning":
        entries.push({ key, kind, text });
        break;
      case "question":
        // Any other question is about the call before it, and its card says the rest.
        if (call?.tool?.name === "ask_user") say(key, text);
        else if (call?.tool?.name !== "run_command") entries.push({ key, kind: "note", text });
        break;
      case "plan": {
        // Ticking a step off changes the plan where it stands.
        const before = entries.findLast((entry) => entry.kind === "plan" || entry.kind === "ended");
        if (before?.kind === "plan") before.text = text;
        else entries.push({ key, kind, text });
        break;
      }
      case "tool":
        call = event;
        if (tool && !SHOWN_OTHERWISE.includes(tool.name))
          entries.push({ key, kind, text, tool, output: "" });
        break;
      case "result": {
        const entry = entries.findLast((each) => each.key === call?.seq);
        if (tool && entry?.kind === "tool") Object.assign(entry, { tool, result: text });
        else if (tool?.error)
          entries.push({
            key,
            kind: "tool",
            text: call?.text ?? tool.name,
            tool,
            output: "",
            result: text,
          });
        call = undefined;
        break;
      }
      case "output": {
        const entry = entries.findLast((each) => each.key === call?.seq) ?? last;
        const open =
          entry?.kind === "tool"
            ? entry.key === call?.seq
            : entry?.kind === "checks" && !entry.verdict;
        if (open && entry && "output" in entry) entry.output += text;
        else entries.push({ key, kind: "checks", output: text });
        break;
      }
      case "attempt":
        entries.push({
          key,
          kind: "checks",
          output: "",
          ...takeRun(),
          attempt: ++attempts,
          verdict,
        });
        break;
      case "rechecked":
        // These follow every pause in typing, and the verdict at the end tells the latest.
        takeRun();
        break;
      case "ended":
        call = undefined;
        say(key - 0.5, verdict?.summary ?? "");
        entries.push({ key, kind, outcome: verdict?.status ?? text });
        break;
    }
  }
  return entries;
}
