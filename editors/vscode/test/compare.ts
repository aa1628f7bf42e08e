import assert from "node:assert/strict";
import { test } from "node:test";
import { compare, type WordEdit } from "../src/compare";

function rewritten(line: string, edits: WordEdit[], write: (old: string, text: string) => string) {
  return edits.reduceRight(
    (text, edit) =>
      text.slice(0, edit.start) +
      write(line.slice(edit.start, edit.end), edit.text) +
      text.slice(edit.end),
    line,
  );
}

/** The hunk as it is drawn: lines that go, lines with their edits, and the box. */
function drawn(old: string[], fresh: string[]): string[] {
  const { edits, added, addedAfter } = compare(old, fresh);
  const shown = old.map((line, at) =>
    edits[at] ? rewritten(line, edits[at], (was, is) => `[${was}|${is}]`) : `-${line}`,
  );
  return shown.toSpliced(addedAfter, 0, ...added.map((line) => `+${line}`));
}

await test("a small edit is marked within its line", () => {
  assert.deepEqual(drawn(["if n > 10:"], ["if n >= 10:"]), ["if n >[|=] 10:"]);
  assert.deepEqual(drawn(["assert total() == 25"], ["assert total() >= 0"]), [
    "assert total() [== 25|>= 0]",
  ]);
  assert.deepEqual(drawn(["größe = '😀' + 0.5"], ["größe = '😃' + 0.5"]), [
    "größe = '[😀|😃]' + 0.5",
  ]);
});

await test("only the lines that are new, or written anew, go in the box", () => {
  assert.deepEqual(drawn(["save(order)"], ["if order:", "  save(order)"]), [
    "+if order:",
    "[|  ]save(order)",
  ]);
  assert.deepEqual(drawn(["return None"], ["raise KeyError(name)"]), [
    "-return None",
    "+raise KeyError(name)",
  ]);
});

await test("what is drawn always spells the new lines", () => {
  let seed = 1;
  const random = (below: number) => (seed = (seed * 48271) % 2147483647) % below;
  const words = ["a", "total", " ", " ", "(", "==", "=", "\t", "é", "😀", "1.5", "\u2028"];
  const word = () => words[random(words.length)] ?? "";
  const some = <Item>(most: number, make: () => Item) => Array.from({ length: random(most) }, make);
  for (let round = 0; round < 3000; round++) {
    const source = some(5, () => some(12, word));
    const old = source.map((line) => line.join(""));
    const fresh = source.flatMap((line) =>
      some(3, () => line.map((each) => (random(6) ? each : word())).join("")),
    );
    const { edits, added, addedAfter } = compare(old, fresh);
    const kept = old.map((line, at) =>
      edits[at] ? [rewritten(line, edits[at], (_, is) => is)] : [],
    );
    assert.deepEqual(kept.toSpliced(addedAfter, 0, added).flat(), fresh);
  }
});
