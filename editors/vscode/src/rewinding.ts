// Going back: to an earlier moment of a task, or to before a rejection.

import * as vscode from "vscode";
import { notify } from "./messages";
import type { Panel } from "./panel/panel";
import type { Target } from "./panel/protocol";
import type { Server } from "./server/server";
import type { TaskEvent } from "./state";
import { inert, oneLine } from "./text";
import { standingEvents } from "./transcript";

const MOMENTS: Record<string, string> = {
  user: "before this message",
  attempt: "the draft of this attempt",
  rewind: "before this rewind",
};

export function rewindCommands(server: Server, panel: Panel) {
  async function pickMoment(task: string): Promise<number | undefined> {
    const events = await server.send<TaskEvent[]>("assay.transcript", { task });
    const items = standingEvents(events ?? [])
      .filter(({ rewindable }) => rewindable)
      .map(({ seq, kind, text }) => ({
        seq,
        label: inert(oneLine(text, 80)),
        description: MOMENTS[kind],
      }));
    const options = { title: "Assay: Rewind", placeHolder: "Go back to which moment?" };
    return events && (await vscode.window.showQuickPick(items.reverse(), options))?.seq;
  }

  async function rewind(target?: Target): Promise<void> {
    const task = target?.task ?? (await panel.meant(server.state.tasks.toReversed(), "Rewind"))?.id;
    const seq = task && (target?.seq ?? (await pickMoment(task)));
    const taken = seq && (await server.send<{ text: string }>("assay.rewind", { task, seq }));
    if (taken) await panel.compose("followUp", taken.text);
  }

  async function unreject(target?: Target): Promise<void> {
    const able = server.state.tasks.filter(({ can_unreject }) => can_unreject);
    if (able.length === 0) notify("info", "There are no rejected hunks to bring back.");
    const task = target?.task ?? (await panel.meant(able, "Bring Back Rejected Hunks"))?.id;
    if (task) await server.send("assay.unreject", { task });
  }

  return { "assay.task.rewind": rewind, "assay.task.unreject": unreject };
}
