import assert from "node:assert/strict";
import { test } from "node:test";
import type { TaskEvent, ToolUse } from "../src/state";
import { standingEvents } from "../src/transcript";
import { entriesOf } from "../src/webview/entries";

type Given = [kind: string, text: string, more?: Partial<TaskEvent>];

function entries(...given: Given[]) {
  const events = given.map(([kind, text, more], at) => ({
    task: "t",
    seq: at + 1,
    kind,
    text,
    ...more,
  }));
  return entriesOf(standingEvents(events));
}

const said = (...given: Given[]) =>
  entries(...given).flatMap((each) => ("text" in each ? each.text : []));

function tool(name: string): { tool: ToolUse } {
  return { tool: { call: "c", name, path: null, uri: null, error: false, status: null, note: "" } };
}

await test("steering does not break the message that it interrupts", () => {
  const texts = said(
    ["text", "```py\nx ="],
    ["user", "Hurry"],
    ["text", " 1\n```", { continues: true }],
  );
  assert.deepEqual(texts, ["```py\nx = 1\n```", "Hurry"]);
});

await test("a question is shown each time that it is asked, and once each time", () => {
  const round: Given[] = [
    ["text", "Which?"],
    ["tool", "Asking", tool("ask_user")],
    ["question", "Which?"],
    ["user", "Guess"],
    ["result", "Guess", tool("ask_user")],
  ];
  assert.deepEqual(said(...round, ...round.slice(1)), ["Which?", "Guess", "Which?", "Guess"]);
});

await test("a call that never got its result was stopped", () => {
  const [row] = entries(["tool", "Running", tool("run_command")], ["ended", "cancelled"]);
  assert.equal(row?.kind === "tool" && row.tool.status, "stopped");
});

await test("a rewind hides what came after its moment, until it is rewound itself", () => {
  const story: Given[] = [
    ["user", "One"],
    ["user", "Two"],
    ["rewind", "Back", { to: 2 }],
    ["user", "Three"],
  ];
  assert.deepEqual(said(...story), ["One", "Back", "Three"]);
  assert.deepEqual(said(...story, ["rewind", "Again", { to: 3 }]), ["One", "Two", "Again"]);
});
