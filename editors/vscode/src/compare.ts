// Which words of a hunk change, and which of its lines are so alike that only those need showing.

import { diffArrays } from "diff";

/** The characters from `start` up to `end` of a line give way to `text`. */
export interface WordEdit {
  start: number;
  end: number;
  text: string;
}

export interface Comparison {
  /** For each old line, its edits. A line that goes, or is written anew, has none. */
  edits: (WordEdit[] | undefined)[];
  /** The new lines that are no edit of an old one. */
  added: string[];
  /** How many of the old lines come before `added`. */
  addedAfter: number;
}

const WORD = /[\p{L}\p{N}\p{M}_]+(?:\.\d+)?|[-+*/%<>=!&|]+|./gsu;
const OPERATOR = /^[-+*/%<>=!&|]+$/;
/** With more edits than this, a line is easier to read whole. */
const MOST_EDITS = 3;
const MOST_CHANGED_WORDS = 100;

export function wordEdits(before: string, after: string): WordEdit[] {
  const changes = diffArrays(before.match(WORD) ?? [], after.match(WORD) ?? [], {
    maxEditLength: MOST_CHANGED_WORDS,
  });
  if (!changes) return [{ start: 0, end: before.length, text: after }];
  const edits: WordEdit[] = [];
  let at = 0;
  for (const { value, added, removed } of changes) {
    const text = value.join("");
    const end = added ? at : at + text.length;
    if (added || removed) {
      // A space that two edits happen to share would only break them up.
      const last = edits.at(-1);
      const between = before.slice(last?.end, at);
      const inserted = added ? text : "";
      if (last && /^ ?$/.test(between))
        [last.end, last.text] = [end, last.text + between + inserted];
      else edits.push({ start: at, end, text: inserted });
    }
    at = end;
  }
  return edits.map((edit) => {
    // `>` struck out beside `>=` would read as `>>=`, so only the `=` is marked.
    const old = before.slice(edit.start, edit.end);
    const extendsIt = OPERATOR.test(edit.text) && edit.text.startsWith(old);
    return extendsIt ? { ...edit, start: edit.end, text: edit.text.slice(old.length) } : edit;
  });
}

/** Lines are paired from the top and from the bottom, for as long as they are alike. */
export function compare(old: string[], fresh: string[]): Comparison {
  const edits: Comparison["edits"] = old.map(() => undefined);
  const pairs = Math.min(old.length, fresh.length);
  let [top, bottom] = [0, 0];
  while (top < pairs && (edits[top] = smallEdits(old[top], fresh[top]))) top++;
  for (; top + bottom < pairs; bottom++) {
    const found = smallEdits(old.at(-1 - bottom), fresh.at(-1 - bottom));
    if (!found) break;
    edits[old.length - 1 - bottom] = found;
  }
  return { edits, added: fresh.slice(top, fresh.length - bottom), addedAfter: old.length - bottom };
}

/** The edits of a line, if they are few and leave much of it standing. */
function smallEdits(before = "", after = ""): WordEdit[] | undefined {
  const edits = wordEdits(before, after);
  const ink = (text: string) => text.replace(/\s/g, "").length;
  const kept = edits.reduce(
    (sum, { start, end }) => sum - ink(before.slice(start, end)),
    ink(before),
  );
  const isAlike = 2 * kept >= ink(before) && (edits.length > 1 ? 2 : 4) * kept >= ink(after);
  return isAlike && edits.length <= MOST_EDITS ? edits : undefined;
}
