import type { TaskEvent } from "./state";

/** The events that stand: a rewind takes out those since its target. Some may be yet to arrive. */
export function standingEvents(bySeq: (TaskEvent | undefined)[]): TaskEvent[] {
  const kept: TaskEvent[] = [];
  for (let seq = bySeq.length; seq > 0; seq--) {
    const event = bySeq[seq - 1];
    if (event) kept.push(event);
    if (event?.kind === "rewind") seq = Math.min(event.to ?? seq, seq);
  }
  return kept.reverse();
}
