import { useContext, useMemo } from "preact/hooks";
import { mark } from "../marks";
import { lines, words } from "../text";
import { FileLink, Fold, Icon, Output } from "./controls";
import type { Entry } from "./entries";
import { Markdown } from "./markdown";
import { FilesContext } from "./project";
import { Checks } from "./verdict";

const TOOL_ICONS: Record<string, string> = {
  read_file: "eye",
  list_files: "list-tree",
  search: "search",
  find_symbol: "symbol-method",
  edit_file: "edit",
  write_file: "new-file",
  delete_file: "trash",
  move_file: "arrow-right",
  run_command: "terminal",
  run_checks: "beaker",
};

interface Props<Kind = string> {
  entry: Entry & { kind: Kind };
  task?: string;
  /** It is still going on. */
  live: boolean;
}

/** An entry is drawn again only when it has changed, however long the conversation. */
export function Said(props: Props) {
  const { entry, task, live } = props;
  return useMemo(() => <Drawn {...props} />, [task, live, ...Object.values<unknown>(entry)]);
}

function Drawn({ entry, task, live }: Props) {
  switch (entry.kind) {
    case "user":
      return <UserText text={entry.text} />;
    case "text":
      return <Markdown text={entry.text} />;
    case "thinking":
      return (
        <Fold
          class="thinking"
          summary={<Line icon="lightbulb" text={live ? "Thinking…" : "Thinking"} />}
        >
          <Markdown text={entry.text} />
        </Fold>
      );
    case "plan":
      return <Plan text={entry.text} />;
    case "tool":
      return <Call entry={entry} task={task} live={live} />;
    case "checks":
      return <Attempt entry={entry} live={live} />;
    case "ended":
      return <div class="ended">{words(entry.outcome)}</div>;
    case "note":
    case "warning":
      return (
        <div class="note">
          <Icon {...(entry.kind === "note" ? { icon: "info" } : mark("warning"))} />
          <span>{entry.text}</span>
        </div>
      );
  }
}

function Line({ icon, text }: { icon: string; text: string }) {
  return (
    <>
      <Icon icon={icon} />
      <span class="title">{text}</span>
    </>
  );
}

function UserText({ text }: { text: string }) {
  const files = useContext(FilesContext);
  const parts = text.split(/(@?[\w./-]*\w(?::\d+(?:-\d+)?)?)/).map((part) => {
    const target = files.find(part);
    return target ? <FileLink target={target}>{part}</FileLink> : part;
  });
  return <div class="user">{parts}</div>;
}

function Plan({ text }: { text: string }) {
  const steps = lines(text).map((line) => ({
    done: line.startsWith("- [x]"),
    text: line.slice(6),
  }));
  return (
    <section class="card plan" aria-label="Plan">
      <h3>
        Plan
        <span class="faint">
          {steps.filter(({ done }) => done).length} of {steps.length}
        </span>
      </h3>
      {steps.map((step) => (
        <div class="step">
          <Icon icon={step.done ? "pass-filled" : "circle-large-outline"} />
          <span>{step.text}</span>
        </div>
      ))}
    </section>
  );
}

function Call({ entry: { text, tool, output, result }, task, live }: Props<"tool">) {
  const running = live && result === undefined;
  const icon = tool.error
    ? mark("failed")
    : running
      ? mark("busy")
      : { icon: TOOL_ICONS[tool.name] ?? "tools" };
  const at = tool.uri && tool.path ? text.indexOf(` ${tool.path}`) + 1 : 0;
  const title =
    tool.uri && tool.path && at
      ? [
          text.slice(0, at),
          <FileLink target={{ task, file: tool.uri }}>{tool.path}</FileLink>,
          text.slice(at + tool.path.length),
        ]
      : text;
  const summary = (
    <>
      <Icon {...icon} />
      <span class="title" title={text}>
        {title}
      </span>
    </>
  );
  return (
    <Fold class="tool" summary={summary} open={running && output !== ""}>
      <Output text={result ?? output} live={running} />
    </Fold>
  );
}

function Attempt({ entry: { attempt, verdict, output }, live }: Props<"checks">) {
  if (!verdict) {
    const line = live ? (
      <Line icon="loading~spin" text="Running the checks" />
    ) : (
      <Line icon="beaker" text="The checks' output" />
    );
    return (
      <Fold class="attempt" summary={line} open={live}>
        <Output text={output} live={live} />
      </Fold>
    );
  }
  const summary = (
    <>
      <Icon {...mark(verdict.status)} />
      <span class="title">
        Attempt {attempt}: {words(verdict.status)}
      </span>
    </>
  );
  return (
    <Fold
      class="attempt"
      summary={summary}
      open={verdict.checks.some(({ status }) => status !== "passed")}
    >
      {verdict.checks.length > 0 ? <Checks checks={verdict.checks} /> : <p>{verdict.reason}</p>}
      {output && (
        <Fold class="printed" summary={<Line icon="terminal" text="Output" />}>
          <Output text={output} />
        </Fold>
      )}
    </Fold>
  );
}
