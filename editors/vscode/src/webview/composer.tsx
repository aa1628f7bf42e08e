// The box that starts a task, steers one, follows one up or asks a question.

import { useContext, useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Mode, Selection } from "../panel/protocol";
import type { Task } from "../state";
import { Button, Icon, isSend } from "./controls";
import { editor, request, runs, useMessages } from "./extension";
import { FilesContext } from "./project";

interface Props {
  /** The conversation on show, and its task once that has been loaded. */
  shown: string | undefined;
  task: Task | undefined;
  onMention: () => void;
  onSend: () => void;
}

export function Composer({ shown, task, onMention, onSend }: Props) {
  const box = useRef<HTMLTextAreaElement>(null);
  const [text, setText] = useState(editor.getState()?.draft ?? "");
  const [chosen, choose] = useState<Mode>("task");
  const [drafts, setDrafts] = useState(3);
  const [selection, setSelection] = useState<Selection>();
  const mentions = useMentions(box, text, setText, onMention);
  const mode = chosen === "followUp" && !shown ? "task" : chosen;
  const running = task?.outcome === null;

  useEffect(() => void editor.setState({ draft: text }), [text]);
  useLayoutEffect(() => choose((mode) => (shown ? "followUp" : mode)), [shown]);
  useMessages((message) => {
    if (message.type === "selection") setSelection(message.selection);
    if (message.type !== "compose") return;
    choose(message.mode);
    setText((typed) => typed || (message.text ?? ""));
    box.current?.focus();
  });
  // VS Code gives the focus to the page, and most often it is wanted here.
  useEffect(() => {
    const focus = () =>
      document.activeElement === document.body &&
      !document.body.matches(":hover") &&
      box.current?.focus();
    window.addEventListener("focus", focus);
    return () => window.removeEventListener("focus", focus);
  }, []);

  async function send() {
    const said = box.current?.value ?? "";
    if (!said.trim()) return;
    setText("");
    onSend();
    box.current?.focus();
    const race = mode === "race" ? drafts : undefined;
    if (await request("say", { text: said.trim(), mode, race, selection })) setSelection(undefined);
    else setText((typed) => typed || said);
  }

  function press(event: KeyboardEvent) {
    if (mentions.press(event)) {
      event.preventDefault();
    } else if (isSend(event)) {
      event.preventDefault();
      void send();
    }
  }

  const hints = {
    task: "Say what to change. @ names a file",
    ask: "Ask about the code. Nothing is changed",
    race: "Say what to change. The first draft that passes wins",
    followUp: running ? "Steer it while it works" : "Follow up. @ names a file",
  };
  return (
    <div class="composer">
      {mentions.list}
      {selection && (
        <div class="chip" title="The selection goes with the message">
          <Icon icon="selection" />
          <span class="title">{selection.label}</span>
          <Button
            title="Leave the Selection Out"
            icon="close"
            onClick={() => setSelection(undefined)}
          />
        </div>
      )}
      <textarea
        ref={box}
        aria-label="Message"
        placeholder={hints[mode]}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={press}
        {...mentions.attributes}
      />
      <div class="row">
        <select
          aria-label="Send as"
          value={mode}
          onChange={(event) => choose(event.currentTarget.value as Mode)}
        >
          {shown && <option value="followUp">{running ? "Steer" : "Follow up"}</option>}
          <option value="task">New task</option>
          <option value="ask">Ask</option>
          <option value="race">Race</option>
        </select>
        {mode === "race" && (
          <select
            aria-label="Drafts"
            value={drafts}
            onChange={(event) => setDrafts(Number(event.currentTarget.value))}
          >
            {[2, 3, 4, 5].map((number) => (
              <option value={number}>{number} drafts</option>
            ))}
          </select>
        )}
        <span class="notes faint">{task && spent(task.usage)}</span>
        {running && (
          <Button
            title="Stop"
            icon="debug-stop"
            look="secondary"
            onClick={runs("assay.task.cancel", { task: task.id })}
          />
        )}
        <Button
          title="Send"
          icon="arrow-up"
          look="primary"
          disabled={!text.trim()}
          onClick={send}
        />
      </div>
    </div>
  );
}

function spent({ input_tokens, output_tokens, cost }: Task["usage"]): string {
  if (input_tokens + output_tokens === 0) return "";
  const format = (number: number) => number.toLocaleString("en", { notation: "compact" });
  const tokens = `${format(input_tokens)} tokens in, ${format(output_tokens)} out`;
  return cost === null ? tokens : `$${cost.toFixed(cost < 0.1 ? 3 : 2)} · ${tokens}`;
}

/** Completes the `@name` that ends at the caret. */
function useMentions(
  box: { current: HTMLTextAreaElement | null },
  text: string,
  setText: (text: string) => void,
  onMention: () => void,
) {
  const files = useContext(FilesContext);
  const [active, setActive] = useState(0);
  const [dismissed, dismiss] = useState<string>();
  const caret = box.current?.selectionStart ?? 0;
  const query = text === dismissed ? undefined : /(?:^|\s)@(\S*)$/.exec(text.slice(0, caret))?.[1];
  const offered = useMemo(() => (query === undefined ? [] : files.matching(query)), [files, query]);
  useLayoutEffect(() => setActive(0), [query]);
  useEffect(() => {
    if (query !== undefined) onMention();
  }, [query === undefined]);

  function complete(path: string) {
    const element = box.current;
    if (!element || query === undefined) return;
    element.setRangeText(`${path} `, caret - query.length, caret, "end");
    setText(element.value);
  }

  /** Returns whether the key was for the list. */
  function press(event: KeyboardEvent): boolean {
    const path = offered[active];
    if (path === undefined || box.current?.selectionStart !== caret) return false;
    if (event.key === "ArrowDown") setActive((active + 1) % offered.length);
    else if (event.key === "ArrowUp") setActive((active + offered.length - 1) % offered.length);
    else if (event.key === "Escape") dismiss(text);
    else if (event.key === "Tab" || isSend(event)) complete(path);
    else return false;
    return true;
  }

  const list = offered.length > 0 && (
    <div class="mentions" id="mentions" role="listbox" aria-label="Files">
      {offered.map((path, index) => (
        <div
          role="option"
          id={`mention-${index}`}
          aria-selected={index === active}
          onMouseDown={(event) => event.preventDefault()}
          onClick={() => complete(path)}
        >
          {path.slice(path.lastIndexOf("/") + 1)}{" "}
          <span class="faint">{path.slice(0, Math.max(path.lastIndexOf("/"), 0))}</span>
        </div>
      ))}
    </div>
  );
  const attributes = list
    ? { "aria-controls": "mentions", "aria-activedescendant": `mention-${active}` }
    : {};
  return { list, attributes, press };
}
