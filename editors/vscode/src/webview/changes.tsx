// The hunks that wait for review, by file.

import type { ComponentChild } from "preact";
import { useState } from "preact/hooks";
import { mark } from "../marks";
import { type Hunk, isBinary, type Task, unrunLines } from "../state";
import { changed, count, lines, splitPath, visible } from "../text";
import { Button, FileLink, Fold, hasRoom, Icon, Sentence } from "./controls";
import { Diff } from "./diff";
import { runs } from "./extension";

const KINDS = { edit: "", create: "new", delete: "deleted", move: "moved", mode: "" };
const LISTED_AT_ONCE = 50;

export function Changes({ task }: { task: Task }) {
  const files = new Map<string, Hunk[]>();
  for (const hunk of task.hunks) {
    if (!files.get(hunk.uri)?.push(hunk)) files.set(hunk.uri, [hunk]);
  }
  const target = { task: task.id };
  // The button stands out only when the checks vouch for what it would apply.
  const vouched = task.outcome === "passed" && task.verdict?.stale === false;
  const summary = (
    <h3>
      {count(task.hunks.length, "hunk")} to review
      <span class="faint">{task.label}</span>
    </h3>
  );
  return (
    <section class="card changes" aria-label="Changes">
      <Fold class="leading" summary={summary} open={hasRoom() || files.size <= 2}>
        <Listed
          items={[...files]}
          draw={([file, hunks]) => <File key={file} task={task.id} file={file} hunks={hunks} />}
        />
        {task.weighing && <p class="notes faint">Finding which tests need each hunk…</p>}
      </Fold>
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

/** A long list is drawn a part at a time. */
function Listed<Item>({ items, draw }: { items: Item[]; draw: (item: Item) => ComponentChild }) {
  const [limit, setLimit] = useState(LISTED_AT_ONCE);
  return (
    <>
      {items.slice(0, limit).map(draw)}
      {items.length > limit && (
        <Button
          title={`Show More (${items.length - limit})`}
          look="link"
          onClick={() => setLimit(2 * limit)}
        />
      )}
    </>
  );
}

function File({ task, file, hunks }: { task: string; file: string; hunks: Hunk[] }) {
  const path = visible(hunks[0]?.path ?? file);
  const [folder, name] = splitPath(path);
  const gaps = hunks.filter(({ missing_test }) => missing_test).length;
  const notes = hunks.flatMap((hunk) => [
    KINDS[hunk.kind],
    isBinary(hunk) ? "binary" : "",
    hunk.executable === null ? "" : hunk.executable ? "executable" : "not executable",
    hunk.flagged ? "⚠ tests" : "",
    hunk.status === "stale" ? "stale" : "",
  ]);
  const [removed = 0, added = 0] = (["old", "new"] as const).map(
    (side) =>
      hunks.flatMap((hunk) => (isBinary(hunk) || hunk.kind === "mode" ? [] : changed(hunk, side)))
        .length,
  );
  const summary = (
    <>
      <span class="title" title={path}>
        <FileLink target={{ task, file }}>{name}</FileLink> <span class="faint">{folder}</span>
      </span>
      <span class="notes faint">{[...new Set(notes)].filter(Boolean).join(" · ")}</span>
      {gaps > 0 && (
        <span class="gaps faint" title={`A test is missing for ${count(gaps, "hunk")}`}>
          <Icon {...mark("warning")} />
          {gaps}
        </span>
      )}
      {added > 0 && <span class="plus">+{added}</span>}
      {removed > 0 && <span class="minus">−{removed}</span>}
      <Button
        title={`Accept ${path}`}
        icon="check"
        onClick={runs("assay.file.accept", { task, file })}
      />
      <Button
        title={`Reject ${path}`}
        icon="close"
        onClick={runs("assay.file.reject", { task, file })}
      />
    </>
  );
  return (
    <Fold class="changed leading" summary={summary}>
      <Listed items={hunks} draw={(hunk) => <Proposed key={hunk.id} task={task} hunk={hunk} />} />
    </Fold>
  );
}

function Proposed({ task, hunk }: { task: string; hunk: Hunk }) {
  const target = { task, file: hunk.uri, hunk: hunk.id };
  const own = [
    ...lines(hunk.old).map((line) => `-${line}`),
    ...lines(hunk.new).map((line) => `+${line}`),
  ];
  const signed = hunk.preview === null ? own : lines(hunk.preview);
  const removed = lines(hunk.old).length;
  const unrun = hunk.preview === null ? unrunLines(hunk).map((index) => removed + index) : [];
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
        <Button title="Reject" icon="close" onClick={runs("assay.hunk.reject", target)} />
      </div>
      {signed.length > 0 && <Diff text={signed.join("\n")} unrun={unrun} />}
      {hunk.sentences?.map(({ tone, text }) => (
        <div class="note evidence">
          <Icon {...mark(tone)} />
          <Sentence text={text} />
        </div>
      ))}
      {hunk.missing_test && (
        <Button
          title="Write the Missing Test"
          look="link"
          onClick={runs("assay.hunk.test", target)}
        />
      )}
    </div>
  );
}
