// A second opinion: the button that asks for one, and its disagreements as failing tests.

import { mark } from "../marks";
import type { Target } from "../panel/protocol";
import type { Checked } from "../state";
import { Button, Fold, Icon, Sentence } from "./controls";
import { Diff } from "./diff";
import { runs } from "./extension";
import { Card, Failed } from "./verdict";

const NAME = "Second opinion";
const TITLES = { send: "Send to the Agent", keep: "Keep the Tests", dismiss: "Dismiss" };

/** `target` names the task, or the root of the user's verified changes. */
export function SecondOpinion(props: { checked: Checked; target: Target; activity?: string }) {
  const { checked, target, activity } = props;
  const { second_opinion: opinion, opinion_actions: actions = [] } = checked;
  if (checked.asking_opinion) {
    return (
      <Card name={NAME} standing={{ ...mark("busy"), text: "second opinion" }}>
        <p class="faint">{activity?.replace(/^Second opinion: /, "") || "Writing tests"}</p>
        <div class="buttons">
          <Button title="Cancel" onClick={runs("assay.opinion.cancel", target)} />
        </div>
      </Card>
    );
  }
  const ask = actions.includes("ask") && (
    <Button
      title={`Get a Second Opinion${target.task ? "" : "…"}`}
      onClick={runs("assay.opinion.ask", target)}
    />
  );
  if (!opinion || opinion.dismissed) return ask ? <div class="buttons">{ask}</div> : null;
  const { status, reason, failures, diff, stale, kept } = opinion;
  if (kept) {
    return (
      <div class="note">
        <Icon {...mark("note")} />
        <span>You kept the tests of the second opinion.</span>
      </div>
    );
  }
  const text = status === "unknown" ? "no second opinion" : `second opinion ${status}`;
  return (
    <Card name={NAME} standing={{ ...mark(stale ? "stale" : status), text }}>
      <p>
        <Sentence text={reason} />
      </p>
      {stale && <p>The draft has changed since its tests ran.</p>}
      {/* These tests are in no file of the user's, so there is nothing to link to. */}
      {failures.map((failure) => (
        <Failed {...failure} uri={null} preexisting={false} />
      ))}
      {diff && (
        <Fold class="leading" summary={<span class="faint">The tests that it wrote</span>}>
          <Diff text={diff} />
        </Fold>
      )}
      <div class="buttons">
        {actions.map(
          (action) =>
            action !== "ask" && (
              <Button
                key={action}
                title={TITLES[action]}
                look={action === "send" ? "primary" : "secondary"}
                onClick={runs(`assay.opinion.${action}`, target)}
              />
            ),
        )}
        {ask}
      </div>
    </Card>
  );
}
