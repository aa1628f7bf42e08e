// A question, with all of what is to be approved. It never takes the focus unasked, or a keystroke
// meant for something else could be taken as an approval.

import { useRef, useState } from "preact/hooks";
import type { Typed } from "../panel/protocol";
import type { Answer, Question } from "../state";
import { lines, visible } from "../text";
import { Button, Icon, isSend } from "./controls";
import { request, useReveal } from "./extension";
import { Markdown } from "./markdown";

const YES: Record<string, string> = { trust: "Trust", command: "Run" };

export function Asked({ question }: { question: Question & Typed }) {
  const { id, kind, title, detail } = question;
  const card = useRef<HTMLElement>(null);
  const [typed, setTyped] = useState<Typed>({ plan: question.plan, note: question.note });
  const { plan = detail, note: feedback = "" } = typed;
  useReveal("question", () => card.current?.focus());

  const answers = (approve: boolean, more?: Partial<Answer>) => () =>
    request("answer", { question: id, approve, ...more });
  function type(more: Typed) {
    setTyped({ ...typed, ...more });
    void request("type", { question: id, ...typed, ...more });
  }
  /** Enter never approves: with a note it declines, and with an answer it answers. */
  function press(event: KeyboardEvent) {
    if (isSend(event) && feedback.trim()) void answers(kind === "ask")();
  }
  const isPage = kind === "command" && /^https?:\/\/\S+$/.test(detail);
  const hint = kind === "ask" ? "Your answer" : "A note, or what to do instead";

  return (
    <section class="card question" aria-label="Question" tabIndex={-1} ref={card}>
      <h3>
        <Icon icon="question" />
        {visible(title)}
      </h3>
      {kind === "plan" ? (
        <textarea
          aria-label="The plan, which you can edit"
          value={plan}
          onInput={(event) => type({ plan: event.currentTarget.value })}
        />
      ) : (
        kind !== "ask" && <pre>{visible(lines(detail).join("\n"))}</pre>
      )}
      {kind === "ask" && <Markdown text={detail} />}
      {kind !== "trust" && (
        <input
          aria-label={hint}
          placeholder={hint}
          value={feedback}
          onInput={(event) => type({ note: event.currentTarget.value })}
          onKeyDown={press}
        />
      )}
      {kind === "ask" ? (
        <div class="buttons">
          <Button
            title="Answer"
            look="primary"
            disabled={!feedback.trim()}
            onClick={answers(true)}
          />
          <Button title="Let It Choose" onClick={answers(true, { feedback: "" })} />
        </div>
      ) : (
        <div class="buttons">
          <Button
            title={isPage ? "Read" : (YES[kind] ?? "Approve")}
            look="primary"
            onClick={answers(true)}
          />
          <Button title={kind === "trust" ? "Do Not Trust" : "Reject"} onClick={answers(false)} />
          {kind === "command" && (
            <Button
              title={isPage ? "Always Read This Site" : "Always Run Here"}
              onClick={answers(true, { remember: true })}
            />
          )}
          {question.isolated && (
            <Button
              title="Allow All Isolated Commands"
              onClick={answers(true, { isolated: true })}
            />
          )}
        </div>
      )}
      {question.isolated && (
        <p class="faint">It is isolated: it can neither reach the network nor change your files.</p>
      )}
    </section>
  );
}
