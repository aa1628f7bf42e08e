// What the panel shows before a task: the steps that make Assay ready, and earlier tasks.

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { mark } from "../marks";
import type { View } from "../panel/protocol";
import { worded } from "../remedies";
import type { Finding, Status } from "../state";
import { oneLine, pastStanding } from "../text";
import { Button, Fold, Icon, Remedies } from "./controls";
import { runs, useReveal } from "./extension";
import { SecondOpinion } from "./opinion";
import { OwnFiles } from "./verdict";

export function Welcome({
  view: { findings, testing, recent, live, open, folder },
}: {
  view: View;
}) {
  const earlier = recent.filter((past) => !open.some(({ task }) => task === past.task));
  const makePass = (
    <Button title="Make the Checks Pass" onClick={runs("assay.task.makeChecksPass")} />
  );
  const ready = findings?.every(({ ok }) => ok !== false);
  return (
    <>
      <header>
        <h2>What should change{folder && ` in ${folder}`}?</h2>
        <p class="faint">
          Assay edits a private draft and runs your checks on it. Your files change only when you
          accept.
        </p>
      </header>
      {findings && <Setup findings={findings} testing={testing} />}
      {live ? (
        <OwnFiles checked={live}>
          {live.verdict?.status === "failed" && <div class="buttons">{makePass}</div>}
        </OwnFiles>
      ) : (
        ready && (
          <div class="buttons">
            {makePass}
            <Button title="Run the Checks" onClick={runs("assay.checks.run")} />
            <Button title="Verify My Changes" onClick={runs("assay.changes.verify")} />
          </div>
        )
      )}
      {live && <SecondOpinion checked={live} target={{ root: live.root }} />}
      {earlier.length > 0 && (
        <section class="recent" aria-label="Earlier tasks">
          <h3>Earlier tasks</h3>
          {earlier.map((past) => (
            <button
              key={past.task}
              onClick={() => void runs("assay.task.open", { task: past.task })()}
            >
              <span class="title">{oneLine(past.objective)}</span>
              <span class="faint">{pastStanding(past)}</span>
            </button>
          ))}
        </section>
      )}
    </>
  );
}

function Setup({ findings, testing }: { findings: Finding[]; testing: boolean }) {
  const about = (subject: string) => findings.filter((finding) => finding.subject === subject);
  const [checks, trust] = [about("checks"), about("trust")];
  // A mere note on an agent is an offer of it, for someone who has no model that works.
  const hasModel = about("model").some(({ ok }) => ok);
  const model = [...about("model"), ...about("agent").filter(({ ok }) => ok !== null || !hasModel)];
  const others = findings.filter(
    ({ subject, ok }) => ok === false && !["model", "agent", "checks", "trust"].includes(subject),
  );
  const next = findings.find(({ ok }) => ok === false)?.subject;
  const look = (...subjects: string[]) => (subjects.includes(next ?? "") ? "primary" : "secondary");
  // Once the steps have been needed they stay open, so that the last one is seen to be done.
  const [wanted, want] = useState(false);
  if (next && !wanted) want(true);
  useReveal("setup", () => want(true));

  const summary = (
    <>
      <Icon {...(next ? { icon: "gear" } : mark(testing ? "busy" : "passed"))} />
      <span class="title">{next ? "Set up Assay" : testing ? "Testing the model" : "Ready"}</span>
    </>
  );
  return (
    <Fold class="card setup" summary={summary} open={wanted}>
      {others.map((finding) => (
        <Step name={finding.subject} findings={[finding]}>
          {finding.subject === "root" && (
            <Button
              title="Open Folder"
              look="primary"
              onClick={runs("workbench.action.files.openFolder")}
            />
          )}
          <Remedies remedies={finding.remedies.filter(({ kind }) => kind !== "doctor")} />
        </Step>
      ))}
      <Step name="Model" findings={model} busy={testing}>
        <Button
          title="Choose a Model…"
          look={look("model", "agent")}
          onClick={runs("assay.setup.model")}
        />
        <Remedies
          remedies={model
            .flatMap(({ remedies }) => remedies)
            .filter(({ kind }) => !["model", "doctor"].includes(kind))}
          quiet
        />
        {about("model").length > 0 && (
          <Button title="Test" disabled={testing} onClick={runs("assay.setup.test")} />
        )}
      </Step>
      <Step name="Checks" findings={checks}>
        <Button title="Configure…" look={look("checks")} onClick={runs("assay.setup.checks")} />
      </Step>
      {trust[0]?.ok === false ? (
        <Step
          name="Trust"
          findings={[
            {
              ...trust[0],
              text: "Those commands come from the project, so they run only once you trust them.",
            },
          ]}
        >
          {/* A check that cannot run shows its error in place of its command. */}
          <Button
            title="Trust"
            look={look("trust")}
            disabled={!checks.every(({ ok }) => ok)}
            onClick={runs("assay.setup.trust")}
          />
        </Step>
      ) : (
        <Step name="Trust" findings={trust} />
      )}
    </Fold>
  );
}

function Step(props: {
  name: string;
  findings: Finding[];
  busy?: boolean;
  children?: ComponentChildren;
}) {
  const { name, findings, busy, children } = props;
  if (findings.length === 0) return null;
  const done = findings.every(({ ok }) => ok);
  return (
    <section class={`step ${done ? "done" : ""}`} aria-label={name}>
      <Icon
        {...(busy
          ? mark("busy")
          : done
            ? { icon: "pass-filled", tone: "good" }
            : { icon: "circle-large-outline" })}
      />
      <div>
        <h4>{name}</h4>
        {findings.map(({ ok, subject, ...problem }) => (
          <p class={ok && subject === "checks" ? "message" : "faint"}>{worded(problem)}</p>
        ))}
        <div class="buttons">{children}</div>
      </div>
    </section>
  );
}

export function NotRunning({
  status,
  lastWords,
}: {
  status: Exclude<Status, "running" | "starting">;
  lastWords?: string;
}) {
  const restart = (title: string) => (
    <Button title={title} look="primary" onClick={runs("assay.server.restart")} />
  );
  switch (status) {
    case "untrusted":
      return (
        <header>
          <p>Assay runs the project's checks, so it starts only in a trusted workspace.</p>
          <Button
            title="Manage Workspace Trust"
            look="primary"
            onClick={runs("workbench.trust.manage")}
          />
        </header>
      );
    case "missing":
      return (
        <header>
          <p>The assay program was not found. Install it from a clone of Assay:</p>
          <pre>uv tool install PATH_TO_CLONE</pre>
          <div class="buttons">
            {restart("Try Again")}
            <Button title="Set Its Path" onClick={runs("assay.setup.path")} />
          </div>
        </header>
      );
    case "stopped":
      return (
        <header>
          <p>The server has stopped.</p>
          {lastWords && <pre>{lastWords}</pre>}
          <div class="buttons">
            {restart("Restart Server")}
            <Button title="Show Log" onClick={runs("assay.show.log")} />
          </div>
        </header>
      );
  }
}
