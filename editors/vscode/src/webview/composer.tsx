// The box that starts a task, steers one, follows one up or asks a question.

import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Image, Mode, Selection, View } from "../panel/protocol";
import type { Task } from "../state";
import { useCompletion } from "./completion";
import { Button, Icon, isSend } from "./controls";
import { editor, request, runs, useMessages } from "./extension";

interface Props {
  view: View;
  onMention: () => void;
  onSend: () => void;
}

export function Composer({ view, onMention, onSend }: Props) {
  const { shown, task, root, folder } = view;
  const box = useRef<HTMLTextAreaElement>(null);
  const [text, setText] = useState(editor.getState()?.draft ?? "");
  const [chosen, choose] = useState<Mode>("task");
  const [drafts, setDrafts] = useState(3);
  const [selection, setSelection] = useState<Selection>();
  const [images, setImages] = useState<Image[]>([]);
  const mentions = useCompletion(box, text, setText, onMention);
  const mode = chosen === "followUp" && !shown ? "task" : chosen;
  const running = task?.outcome === null;

  const asked = view.questions.find(
    (question) => question.task === shown && question.kind !== "trust",
  );
  const model = (running && mode === "followUp" && task.model) || (root?.agent ?? root?.model);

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
    if (await request("say", { text: said.trim(), mode, race, selection, images })) {
      setSelection(undefined);
      setImages([]);
    } else {
      setText((typed) => typed || said);
    }
  }

  function paste({ clipboardData }: ClipboardEvent) {
    for (const file of clipboardData?.files ?? []) {
      if (!file.type.startsWith("image/")) continue;
      const reader = new FileReader();
      reader.onload = () =>
        setImages((known) => [...known, { name: file.name, data: reader.result as string }]);
      reader.readAsDataURL(file);
    }
  }

  function press(event: KeyboardEvent) {
    if (mentions.press(event)) {
      event.preventDefault();
    } else if (isSend(event)) {
      event.preventDefault();
      void send();
    }
  }

  const waiting =
    asked?.kind === "ask" ? "Answer the question" : "Decline, and say what to do instead";
  const hints = {
    task: "Say what to change. @ names a file",
    ask: "Ask about the code. Nothing is changed",
    race: "Say what to change. The first draft that passes wins",
    followUp: asked ? waiting : running ? "Steer it while it works" : "Follow up. @ names a file",
  };
  return (
    <>
      <div class="composer">
        {mentions.list}
        {selection && (
          <Chip
            icon="selection"
            what="selection"
            label={selection.label}
            onRemove={() => setSelection(undefined)}
          />
        )}
        {images.map((image) => (
          <Chip
            icon="file-media"
            what="image"
            label={image.name}
            onRemove={() => setImages(images.filter((each) => each !== image))}
          />
        ))}
        <textarea
          ref={box}
          aria-label="Message"
          placeholder={hints[mode]}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
          onKeyDown={press}
          onPaste={paste}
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
          <button
            class="model faint title"
            title="Choose a model"
            onClick={() => void runs("assay.setup.model")()}
          >
            {model ?? "Choose a model"}
          </button>
          {running && (
            <Button title="Stop" onClick={runs("assay.task.cancel", { task: task.id })} />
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
      <div class="row small faint">
        {folder && (
          <span class="row title" title="The folder that this is about">
            <Icon icon="folder" />
            {folder}
          </span>
        )}
        {task && <span class="spent">{spent(task.usage)}</span>}
      </div>
    </>
  );
}

function spent({ input_tokens, output_tokens, cost }: Task["usage"]): string {
  if (input_tokens + output_tokens === 0) return "";
  const format = (number: number) => number.toLocaleString("en", { notation: "compact" });
  const tokens = `${format(input_tokens)} tokens in, ${format(output_tokens)} out`;
  return cost === null ? tokens : `$${cost.toFixed(cost < 0.1 ? 3 : 2)} · ${tokens}`;
}

function Chip(props: { icon: string; label: string; what: string; onRemove: () => void }) {
  return (
    <div class="chip" title={`The ${props.what} goes with the message`}>
      <Icon icon={props.icon} />
      <span class="title">{props.label}</span>
      <Button title={`Leave the ${props.what} out`} icon="close" onClick={props.onRemove} />
    </div>
  );
}
