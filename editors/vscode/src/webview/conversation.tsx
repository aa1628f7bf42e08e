import { useContext, useMemo } from "preact/hooks";
import { mark } from "../marks";
import { words } from "../text";
import { Button, FileLink, Fold, Icon, Output } from "./controls";
import type { Entry } from "./entries";
import { runs } from "./extension";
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
  rename_symbol: "replace-all",
  use_skill: "book",
  fetch_url: "globe",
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
      return (
        <div class="said">
          <Rewind title="Rewind to Before This Message" task={task} seq={entry.moment} />
          <UserText text={entry.text} />
        </div>
      );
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
    case "rewind":
      return (
        <div class="note">
          <Icon icon="history" />
          <span>
            {entry.text}{" "}
            <Button
              title="Undo the Rewind"
              look="link"
              onClick={runs("assay.task.rewind", { task, seq: entry.key })}
            />
          </span>
        </div>
      );
    case "tool":
      return <Call entry={entry} task={task} live={live} />;
    case "checks":
      return <Attempt entry={entry} task={task} live={live} />;
    case "ended":
      return <div class="ended">{words(entry.standing)}</div>;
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

function Rewind({ title, task, seq }: { title: string; task?: string; seq?: number }) {
  return seq ? (
    <span class="rewind">
      <Button title={title} icon="history" onClick={runs("assay.task.rewind", { task, seq })} />
    </span>
  ) : null;
}

function Call({ entry: { text, tool, output, result }, task, live }: Props<"tool">) {
  const running = live && result === undefined;
  const status = tool.status ?? (tool.error ? "failed" : "ok");
  const icon = running
    ? mark("busy")
    : status === "ok"
      ? { icon: TOOL_ICONS[tool.name] ?? "tools" }
      : mark(status);
  const ending = tool.note || (status === "ok" ? "" : status);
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
      {ending && (
        <span class={`ending ${status}`} title={ending}>
          {ending}
        </span>
      )}
    </>
  );
  return (
    <Fold class="tool" summary={summary} open={running && output !== ""}>
      <Output text={result ?? output} live={running} />
    </Fold>
  );
}

function Attempt({ entry: { attempt, verdict, output, moment }, task, live }: Props<"checks">) {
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
      <Rewind title={`Rewind to Attempt ${attempt ?? ""}`} task={task} seq={moment} />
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
