// A patch in a narrow panel. Long lines wrap, so that no part of a change is out of sight.

import { wordEdits } from "../compare";
import { lines, UNRUN, visible } from "../text";

const SIGNS: Record<string, string> = { "+": "added", "-": "removed", "@": "faint" };
/** A file's headers, which become one line with its path. */
const HEADER = /^diff --git .*\n(?:(?:new file mode|index) .*\n)*--- .*\n\+\+\+ b\/(.*)/gm;

/** `unrun` has the lines of `text`, from 0, that no test runs. */
export function Diff({ text, unrun = [] }: { text: string; unrun?: number[] }) {
  const all = lines(text.replace(HEADER, " $1"));
  const partners = partnersIn(all);
  return (
    <pre class="diff" tabIndex={0}>
      {all.map((line, index) => (
        <div
          class={`${SIGNS[line.charAt(0)] ?? ""} ${unrun.includes(index) ? "unrun" : ""}`}
          title={unrun.includes(index) ? UNRUN : undefined}
        >
          {marked(line || " ", partners.get(index))}
        </div>
      ))}
    </pre>
  );
}

/** Where as many lines are added as were removed just before, each has one to be compared with. */
function partnersIn(all: string[]): Map<number, string | undefined> {
  const partners = new Map<number, string | undefined>();
  const signs = all.map((line) => (/^[-+]/.test(line) ? line.charAt(0) : " ")).join("");
  for (const { index, 1: removed = "", 2: added } of signs.matchAll(/(-+)(\+*)/g)) {
    if (removed.length !== added?.length) continue;
    for (let at = index; at < index + removed.length; at++) {
      partners.set(at, all[at + removed.length]).set(at + removed.length, all[at]);
    }
  }
  return partners;
}

function marked(line: string, partner: string | undefined) {
  const edits = partner ? wordEdits(line, line.charAt(0) + partner.slice(1)) : [];
  const parts = edits.flatMap(({ start, end }, index) => [
    visible(line.slice(edits[index - 1]?.end, start)),
    <mark>{visible(line.slice(start, end))}</mark>,
  ]);
  return [...parts, visible(line.slice(edits.at(-1)?.end))];
}
