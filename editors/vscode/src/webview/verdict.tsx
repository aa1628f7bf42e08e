// What the checks say now: of the draft, and of the user's own files.

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { mark, type Standing, taskStanding, verdictStanding } from "../marks";
import type { TestChanges } from "../panel/protocol";
import { worded } from "../remedies";
import type { Check, Checked, Failure, Problem, Task } from "../state";
import { count, lines, oneLine, visible } from "../text";
import { Button, FileLink, Fold, Icon, Remedies, Sentence } from "./controls";
import { Diff } from "./diff";
import { request, runs, useReveal } from "./extension";

const FAILURES_LISTED = 10;
const MESSAGE_LINES = 3;
const TESTS_NAMED = 3;
const EVIDENCE = {
  red_to_green: "A check fails without this change and passes with it.",
  green_to_green: "The checks passed before too, so they cannot tell this change from none.",
};
const RESUMABLE: Record<string, string> = {
  cancelled: "Resume",
  interrupted: "Resume",
  error: "Try Again",
  exhausted: "Try Again",
  failed: "Try Again",
};

export function Checks(props: { checks: Check[]; stale?: boolean; listed?: number }) {
  const { checks, stale, listed = FAILURES_LISTED } = props;
  return checks.map(({ name, status, summary, failures, artifacts }) => (
    <div class="check">
      <div class="step">
        <Icon {...mark(stale ? "stale" : status)} />
        <span>
          {name}: <span class="faint">{summary || status}</span>
        </span>
      </div>
      {failures.slice(0, listed).map((failure) => (
        <Failed {...failure} />
      ))}
      {failures.length > listed && <div class="failure faint">and more</div>}
      {artifacts && artifacts.length > 0 && <Artifacts files={artifacts} />}
    </div>
  ));
}

/** A button for each thing that the sandbox denied. Without a task, they are of the user's files. */
function Allow({ checks, task }: { checks: Check[]; task?: string }) {
  return checks.map(
    ({ name, denial }) =>
      denial?.action && (
        <Button
          title={visible(denial.action)}
          onClick={runs("assay.checks.allow", { task, check: name, value: denial.value })}
        />
      ),
  );
}

function Artifacts({ files }: { files: string[] }) {
  const summary = <span class="faint">{count(files.length, "artifact")}</span>;
  return (
    <Fold class="artifacts" summary={summary} open={files.length <= FAILURES_LISTED}>
      {files.map((artifact) => (
        <Button
          title={visible(artifact.replace(/^.*?\.artifacts([\\/][^\\/]+){2}[\\/]/, ""))}
          look="link"
          onClick={runs("assay.show.artifact", { artifact })}
        />
      ))}
    </Fold>
  );
}

export function Failed({ id, message, uri, line, preexisting }: Failure) {
  const shown = lines(message)
    .filter((each) => each.trim())
    .slice(0, MESSAGE_LINES);
  return (
    <div class="failure">
      {uri ? <FileLink target={{ file: uri, line: line ?? 1 }}>{id}</FileLink> : id}
      {preexisting && <span class="faint"> failed before too</span>}
      <div class="message">{shown.map((each) => oneLine(each, 200)).join("\n")}</div>
    </div>
  );
}

export function Card(props: {
  name: string;
  standing: Standing;
  about?: string;
  children: ComponentChildren;
}) {
  const { name, standing, about, children } = props;
  return (
    <section class={`card verdict ${standing.tone ?? ""}`} aria-label={name}>
      <h3>
        <Icon {...standing} />
        <span class="status">{standing.text}</span>
        <span class="faint">{about}</span>
      </h3>
      {children}
    </section>
  );
}

export function Outcome({ task }: { task: Task }) {
  const { id, standing, remedies, verdict, checking, hunks, accepted } = task;
  if (standing === "answered") return null;
  const target = { task: id };
  if (standing === "rejected") {
    return (
      <Card name="Verdict" standing={taskStanding(task)}>
        <p>You rejected the draft, so it changes none of your files.</p>
      </Card>
    );
  }
  const resume = !remedies.some(({ kind }) => kind === "resume") && RESUMABLE[standing];
  const stale = checking || verdict?.stale;
  const passed = standing === "passed";
  const draft =
    hunks.length > 0 &&
    (accepted > 0
      ? `the whole draft, ${accepted} of ${accepted + hunks.length} accepted`
      : "the draft");
  return (
    <Card
      name="Verdict"
      standing={taskStanding(task)}
      about={(verdict && draft) || (accepted > 0 ? `${count(accepted, "hunk")} accepted` : "")}
    >
      {passed ? (
        !stale && verdict?.evidence && <p>{EVIDENCE[verdict.evidence]}</p>
      ) : (
        <p>
          <Sentence text={worded({ text: task.reason, remedies })} />
        </p>
      )}
      {passed && !stale && <FailsWithout tests={verdict?.fails_without ?? []} />}
      {verdict?.stale && !checking && <p>The checks have not run on the files as they are now.</p>}
      {verdict && verdict.agreed.length > 0 && (
        <p>You agreed to the changes to {verdict.agreed.join(", ")}.</p>
      )}
      {verdict && <Checks checks={verdict.checks} stale={stale} />}
      {verdict?.warnings.map((warning) => (
        <p class="faint">{warning}</p>
      ))}
      {task.needs_agreement && <Agreement key={hunks.map((hunk) => hunk.id).join()} task={id} />}
      <div class="buttons">
        {verdict && !checking && <Allow checks={verdict.checks} task={id} />}
        <Remedies remedies={remedies} task={id} />
        {resume && <Button title={resume} onClick={runs("assay.task.resume", target)} />}
        {verdict?.stale && !checking && hunks.length > 0 && (
          <Button title="Check Again" onClick={runs("assay.checks.run", target)} />
        )}
      </div>
      <div class="buttons">
        {task.race.length === 0 &&
          task.other_drafts?.map((other, index) => (
            <Button
              title={`Other Draft ${index + 1}`}
              onClick={runs("assay.task.open", { task: other })}
            />
          ))}
      </div>
      <div class="buttons">
        <Button title="Report" look="link" onClick={runs("assay.show.report", target)} />
        {verdict && (
          <Button title="Output" look="link" onClick={runs("assay.show.output", target)} />
        )}
        {accepted > 0 && (
          <Button
            title="Undo Accepted Hunks"
            look="link"
            onClick={runs("assay.task.undo", target)}
          />
        )}
      </div>
    </Card>
  );
}

function FailsWithout({ tests }: { tests: string[] }) {
  if (tests.length === 0) return null;
  const named = tests.slice(0, TESTS_NAMED).map((test) => oneLine(test, 120));
  const more = tests.length > TESTS_NAMED ? ` and ${tests.length - TESTS_NAMED} more` : "";
  return <p class="faint">{`Fails without it: ${named.join(", ")}${more}.`}</p>;
}

/** There is no way to agree until the changes are on screen. */
function Agreement({ task }: { task: string }) {
  const [changes, setChanges] = useState<TestChanges>();
  const show = async () => setChanges(await request("testChanges", task));
  useReveal("tests", () => void show());
  async function agree() {
    await request("agree", task);
    setChanges(undefined);
  }
  return (
    <>
      {changes?.lost[0] && <p>These tests no longer run: {changes.lost.join(", ")}</p>}
      {changes?.patch && <Diff text={changes.patch} />}
      <div class="buttons">
        {changes ? (
          <Button key="agree" title="Agree to These Changes" look="primary" onClick={agree} />
        ) : (
          <Button key="show" title="Review the Changes to Tests" look="primary" onClick={show} />
        )}
      </div>
    </>
  );
}

export function BadSettings(problem: Problem) {
  return (
    <Card name="Settings" standing={{ ...mark("warning"), text: "error in the settings" }}>
      <p>
        <Sentence text={worded(problem)} />
      </p>
      <div class="buttons">
        <Remedies remedies={problem.remedies} />
      </div>
    </Card>
  );
}

export function OwnFiles({
  checked,
  failuresListed,
  children,
}: {
  checked: Omit<Checked, "root">;
  failuresListed?: number;
  children?: ComponentChildren;
}) {
  const { verdict, checking } = checked;
  const denied = verdict?.checks.some(({ denial }) => denial);
  return (
    <Card name="Your files" standing={verdictStanding(checked)} about="your files, as they are">
      {verdict && (
        <Checks checks={verdict.checks} stale={checking || verdict.stale} listed={failuresListed} />
      )}
      {verdict && !checking && !verdict.stale && (
        <FailsWithout tests={verdict.fails_without ?? []} />
      )}
      {verdict && (verdict.checks.length === 0 || verdict.status === "unverified" || denied) && (
        <p>{verdict.reason}</p>
      )}
      <div class="buttons">
        <Remedies remedies={checked.remedies ?? []} />
      </div>
      {verdict && denied && !checking && (
        <div class="buttons">
          <Allow checks={verdict.checks} />
        </div>
      )}
      {children}
    </Card>
  );
}
