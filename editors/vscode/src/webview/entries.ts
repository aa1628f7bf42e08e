// A task's events, folded into the entries of a conversation.

import type { Judged, TaskEvent, ToolUse } from "../state";

export type Entry = {
  key: number;
  /** The event that `assay.rewind` takes to come back here. */
  moment?: number;
} & (
  | { kind: "user" | "text" | "thinking" | "warning" | "note" | "rewind"; text: string }
  | { kind: "tool"; text: string; tool: ToolUse; output: string; result?: string }
  | { kind: "checks"; output: string; attempt?: number; verdict?: Judged }
  | { kind: "ended"; standing: string }
);

/** Each of these is shown in another way, and has a result that is meant for the model. */
const SHOWN_OTHERWISE = ["set_plan", "finish", "give_up", "ask_user"];

export function entriesOf(events: TaskEvent[]): Entry[] {
  const entries: Entry[] = [];
  /** The tool call that has no result yet, and its row if it has one. */
  let call: TaskEvent | undefined;
  let row: (Entry & { kind: "tool" }) | undefined;
  let attempts = 0;

  /** The model often gives the same words as its text and as its question or summary. */
  const say = (key: number, text: string) => {
    const before = entries.findLast(({ kind }) => ["text", "user", "ended"].includes(kind));
    if (text && !(before?.kind === "text" && before.text.trim() === text.trim()))
      entries.push({ key, kind: "text", text });
  };
  const takeRun = () => {
    const last = entries.at(-1);
    if (last?.kind !== "checks" || last.verdict) return undefined;
    entries.pop();
    return last;
  };

  for (const event of events) {
    const { seq: key, kind, text, tool, verdict } = event;
    const moment = event.rewindable ? key : undefined;
    const last = entries.at(-1);
    switch (kind) {
      case "text":
      case "thinking": {
        const begun = event.continues ? entries.findLast((entry) => entry.kind === kind) : last;
        if (begun?.kind === kind) begun.text += text;
        else entries.push({ key, kind, text });
        break;
      }
      case "retry":
        while (["text", "thinking"].includes(entries.at(-1)?.kind ?? "")) entries.pop();
        entries.push({ key, kind: "note", text });
        break;
      case "user":
        // That a command ran shows that it was allowed.
        if (call?.tool?.name !== "run_command" || text !== "Yes.")
          entries.push({ key, kind, text, moment });
        break;
      case "note":
      case "warning":
      case "rewind":
        entries.push({ key, kind, text, moment });
        break;
      case "question":
        // Any other question is about the call before it, and its card says the rest.
        if (call?.tool?.name === "ask_user") say(key, text);
        else if (call?.tool?.name !== "run_command") entries.push({ key, kind: "note", text });
        break;
      case "tool":
        [call, row] = [event, undefined];
        if (tool && !SHOWN_OTHERWISE.includes(tool.name))
          entries.push((row = { key, kind, text, tool, output: "" }));
        break;
      case "result":
        if (tool && row) Object.assign(row, { tool, result: text });
        else if (tool?.error)
          entries.push({
            key,
            kind: "tool",
            text: call?.text ?? tool.name,
            tool,
            output: "",
            result: text,
          });
        call = row = undefined;
        break;
      case "output": {
        const open = row ?? (last?.kind === "checks" && !last.verdict ? last : undefined);
        if (open) open.output += text;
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
          moment,
        });
        break;
      case "rechecked":
        // These follow every pause in typing, and the verdict at the end tells the latest.
        takeRun();
        break;
      case "ended":
        if (row) row.tool = { ...row.tool, status: "stopped" };
        call = row = undefined;
        say(key - 0.5, verdict?.summary ?? "");
        entries.push({ key, kind, standing: verdict?.standing ?? text });
        break;
    }
  }
  return entries;
}
