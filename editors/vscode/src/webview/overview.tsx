// What stays above the conversation, and how a race stands.

import { mark } from "../marks";
import type { View } from "../panel/protocol";
import type { Lane, Task } from "../state";
import { count, words } from "../text";
import { Button, Fold, hasRoom, Icon } from "./controls";
import { runs } from "./extension";

export function Tasks({ view: { open, shown } }: { view: View }) {
  return (
    <nav aria-label="Tasks">
      {open.map(({ task, root, name, folder, standing }) => (
        <button
          key={task}
          title={`${name}\n${standing.text}`}
          aria-current={task === shown}
          onClick={() => void runs("assay.task.open", { task, root })()}
        >
          <Icon {...standing} />
          <span class="title">{name}</span>
          <span class="faint">{[folder, standing.text].filter(Boolean).join(" · ")}</span>
        </button>
      ))}
    </nav>
  );
}

/** Folded, it still shows the step that is next. */
export function Plan({ task: { plan, outcome } }: { task: Task }) {
  const summary = (
    <>
      <h3>Plan</h3>
      <span class="notes faint next">{plan.find(({ done }) => !done)?.text}</span>
      <span class="faint">
        {plan.filter(({ done }) => done).length} of {plan.length}
      </span>
    </>
  );
  return (
    <section class="plan" aria-label="Plan">
      <Fold class="leading" summary={summary} open={outcome === null && hasRoom()}>
        {plan.map(({ done, text }) => (
          <div class="step">
            <Icon icon={done ? "pass-filled" : "circle-large-outline"} />
            <span>{text}</span>
          </div>
        ))}
      </Fold>
    </section>
  );
}

export function Race({ lanes }: { lanes: Lane[] }) {
  const chosen = lanes.find((lane) => lane.chosen);
  const result = chosen && (chosen.won ? `Draft ${chosen.number} won` : "None won");
  return (
    <section class="card race" aria-label="Race">
      <h3>
        Race <span class="faint">{result ?? count(lanes.length, "draft")}</span>
      </h3>
      {lanes.map((lane) => (
        <div class="step">
          <Icon {...mark(lane.outcome ?? (chosen ? "cancelled" : "busy"))} />
          <div>
            {lane.chosen ? <b>Draft {lane.number}</b> : `Draft ${lane.number}`}{" "}
            <span class="faint">{progress(lane)}</span>{" "}
            {lane.task && (
              <Button
                title="Open"
                look="link"
                onClick={runs("assay.task.open", { task: lane.task })}
              />
            )}
          </div>
        </div>
      ))}
    </section>
  );
}

function progress({ outcome, activity, attempts, hunks, chosen, won }: Lane): string {
  const parts = [
    outcome === "cancelled" ? "stopped" : outcome ? words(outcome) : activity || "Starting",
    chosen && !won && "the best",
    hunks > 0 && count(hunks, "hunk"),
    attempts > 1 && count(attempts, "attempt"),
  ];
  return parts.filter(Boolean).join(" · ");
}
