// The small parts that the page is built from.

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Mark } from "../marks";
import type { Target } from "../panel/protocol";
import { offered } from "../remedies";
import type { Remedy } from "../state";
import { visible } from "../text";
import { runs } from "./extension";

export function Icon({ icon, tone }: Mark) {
  const name = icon.replace("~spin", " codicon-modifier-spin");
  return <span class={`codicon codicon-${name} ${tone ?? ""}`} aria-hidden="true" />;
}

interface ButtonProps {
  title: string;
  onClick: () => unknown;
  /** With an icon, the title is only a tooltip. */
  icon?: string;
  look?: "primary" | "secondary" | "link";
  disabled?: boolean;
}

/** It ignores a second click until the first has been dealt with. */
export function Button({ title, onClick, icon, look, disabled }: ButtonProps) {
  const [busy, setBusy] = useState(false);
  async function click(event: MouseEvent) {
    event.preventDefault();
    if (busy || event.detail > 1) return;
    setBusy(true);
    await onClick();
    setBusy(false);
  }
  return (
    <button
      class={`${icon ? "icon" : ""} ${look ?? (icon ? "" : "secondary")}`}
      title={icon && title}
      aria-label={icon && title}
      aria-busy={busy}
      disabled={disabled}
      onClick={(event) => void click(event)}
    >
      {icon ? <Icon icon={icon} /> : title}
    </button>
  );
}

export function FileLink({ target, children }: { target: Target; children: ComponentChildren }) {
  function open(event: MouseEvent) {
    event.preventDefault();
    event.stopPropagation();
    void runs("assay.file.open", target)();
  }
  return (
    <a href="#" class="file" onClick={open}>
      {children}
    </a>
  );
}

interface FoldProps {
  class: string;
  summary: ComponentChildren;
  /** How it is until the user opens or closes it. */
  open?: boolean;
  children: ComponentChildren;
}

/** One line that opens. What it holds is drawn only then. */
export function Fold({ class: name, summary, open = false, children }: FoldProps) {
  const [chosen, choose] = useState<boolean>();
  const isOpen = chosen ?? open;
  function toggle(event: MouseEvent) {
    if (event.defaultPrevented) return;
    event.preventDefault();
    choose(!isOpen);
  }
  return (
    <details class={`fold ${name}`} open={isOpen}>
      <summary onClick={toggle}>
        {summary}
        <Icon icon={isOpen ? "chevron-down" : "chevron-right"} />
      </summary>
      {isOpen && <div class="inside">{children}</div>}
    </details>
  );
}

/** A program's output. While it is `live`, its end stays in view. */
export function Output({ text, live }: { text: string; live?: boolean }) {
  const box = useRef<HTMLPreElement>(null);
  useLayoutEffect(() => {
    if (live) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [text, live]);
  return text.trim() ? (
    <pre class="output" ref={box} tabIndex={0}>
      {text.trimEnd()}
    </pre>
  ) : null;
}

/** Plain text, in which backticks enclose code. */
export function Sentence({ text }: { text: string }) {
  const parts = visible(text).split(/`([^`\n]+)`/);
  return <span>{parts.map((part, at) => (at % 2 ? <code>{part}</code> : part))}</span>;
}

export function Remedies({
  remedies,
  task,
  quiet,
}: {
  remedies: Remedy[];
  task?: string;
  quiet?: boolean;
}) {
  return offered(remedies).map(([title, remedy], index) => (
    <Button
      key={title}
      title={title}
      look={index || quiet ? "secondary" : "primary"}
      onClick={runs("assay.remedy", { remedy, task })}
    />
  ));
}

/** In a low window, lists start folded and leave the room to the conversation. */
export function hasRoom(): boolean {
  return window.innerHeight >= 640;
}

/** Enter sends, unless it makes a new line or ends the composing of a character. */
export function isSend(event: KeyboardEvent): boolean {
  return event.key === "Enter" && !event.shiftKey && !event.isComposing;
}
