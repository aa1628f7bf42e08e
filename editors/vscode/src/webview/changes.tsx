// The hunks that wait for review, by file.

import { mark } from "../marks";
import { type Hunk, isBinary, type Task } from "../state";
import { changed, count, evidenceLines, lines, visible } from "../text";
import { Button, Diff, FileLink, Fold, Icon } from "./controls";
import { runs } from "./extension";

const KINDS = { edit: "", create: "new", delete: "deleted", move: "moved", mode: "" };
const EVIDENCE_LISTED = 3;

export function Changes({ task }: { task: Task }) {
  const files = new Map<string, Hunk[]>();
  for (const hunk of task.hunks) files.set(hunk.uri, [...(files.get(hunk.uri) ?? []), hunk]);
  const target = { task: task.id };
  // The button stands out only when the checks vouch for what it would apply.
  const vouched = task.outcome === "passed" && task.verdict?.stale === false;
  return (
    <section class="card changes" aria-label="Changes">
      <h3>
        {count(task.hunks.length, "hunk")} to review
        <span class="faint">{task.label}</span>
      </h3>
      <div class="files">
        {[...files].map(([file, hunks]) => (
          <File key={file} task={task.id} file={file} hunks={hunks} />
        ))}
      </div>
      {task.weighing && <p class="notes faint">Finding which tests need each hunk…</p>}
      <div class="buttons">
        <Button
          title="Accept All"
          look={vouched ? "primary" : "secondary"}
          onClick={runs("assay.all.accept", target)}
        />
        <Button title="Review" onClick={runs("assay.all.review", target)} />
        <Button title="Reject All" onClick={runs("assay.all.reject", target)} />
      </div>
    </section>
  );
}

function File({ task, file, hunks }: { task: string; file: string; hunks: Hunk[] }) {
  const path = visible(hunks[0]?.path ?? file);
  const notes = hunks.flatMap((hunk) => [
    KINDS[hunk.kind],
    isBinary(hunk) ? "binary" : "",
    hunk.executable === null ? "" : hunk.executable ? "executable" : "not executable",
    hunk.flagged ? "⚠ tests" : "",
    hunk.status === "stale" ? "stale" : "",
  ]);
  const size = (side: "old" | "new") =>
    hunks.flatMap((hunk) => (isBinary(hunk) || hunk.kind === "mode" ? [] : changed(hunk, side)))
      .length;
  // While the file is folded, its gaps come first.
  const weighed = hunks
    .filter(({ note }) => note)
    .sort((one, other) => Number(!one.missing_test) - Number(!other.missing_test));
  const summary = (
    <>
      <span class="title" title={path}>
        <FileLink target={{ task, file }}>{path}</FileLink>
      </span>
      {size("new") > 0 && <span class="plus">+{size("new")}</span>}
      {size("old") > 0 && <span class="minus">−{size("old")}</span>}
      <span class="notes faint">{[...new Set(notes)].filter(Boolean).join(" · ")}</span>
      <Button
        title={`Accept ${path}`}
        icon="check"
        onClick={runs("assay.file.accept", { task, file })}
      />
      <Button
        title={`Reject ${path}`}
        icon="discard"
        onClick={runs("assay.file.reject", { task, file })}
      />
    </>
  );
  return (
    <>
      <Fold class="changed" summary={summary}>
        {hunks.map((hunk) => (
          <Proposed key={hunk.id} task={task} hunk={hunk} />
        ))}
      </Fold>
      <div class="gist">
        {weighed.slice(0, EVIDENCE_LISTED).map((hunk) => (
          <Evidence key={hunk.id} task={task} hunk={hunk} numbered={hunks.length > 1} />
        ))}
        {weighed.length > EVIDENCE_LISTED && <p class="notes faint">and more</p>}
      </div>
    </>
  );
}

function Evidence({ task, hunk, numbered }: { task: string; hunk: Hunk; numbered?: boolean }) {
  const target = { task, file: hunk.uri, hunk: hunk.id };
  return evidenceLines(hunk).map(({ status, text }, index, { length }) => (
    <div class="note evidence">
      <Icon {...mark(status)} />
      <span>
        {numbered && index === 0 && `line ${hunk.line}: `}
        {visible(text)
          .split("`")
          .map((part, at) => (at % 2 ? <code>{part}</code> : part))}{" "}
        {hunk.missing_test && index === length - 1 && (
          <Button
            title="Write the Missing Test"
            look="link"
            onClick={runs("assay.hunk.test", target)}
          />
        )}
      </span>
    </div>
  ));
}

function Proposed({ task, hunk }: { task: string; hunk: Hunk }) {
  const target = { task, file: hunk.uri, hunk: hunk.id };
  const own = [
    ...lines(hunk.old).map((line) => `-${line}`),
    ...lines(hunk.new).map((line) => `+${line}`),
  ];
  const signed = hunk.preview === null ? own : lines(hunk.preview);
  const line = hunk.preview === null ? `Line ${hunk.range.start.line + 1}` : "In the draft";
  return (
    <div class="hunk">
      <div class="row">
        <FileLink target={target}>{hunk.kind === "edit" ? line : "The whole file"}</FileLink>
        <span class="notes faint">{hunk.status === "pending" ? "" : hunk.status}</span>
        <Button title="Comment" icon="comment" onClick={runs("assay.hunk.comment", target)} />
        <Button
          title="Accept"
          icon="check"
          disabled={hunk.status !== "pending"}
          onClick={runs("assay.hunk.accept", target)}
        />
        <Button title="Reject" icon="discard" onClick={runs("assay.hunk.reject", target)} />
      </div>
      {signed.length > 0 && <Diff text={signed.join("\n")} />}
      <Evidence task={task} hunk={hunk} />
    </div>
  );
}
