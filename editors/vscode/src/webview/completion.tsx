// Completing a file's `@name`, or the `/name` of a skill, in the message box.

import { useContext, useEffect, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { splitPath } from "../text";
import { isSend } from "./controls";
import { type Files, FilesContext } from "./project";

const AT_CARET = /(?:^|\s)(@)(\S*)$|^(\/)(\S*)$/;

function offers(files: Files, sign: string | undefined, query: string) {
  if (sign === "/") {
    const skills = files.skills.filter(({ name }) => name.startsWith(query));
    return skills.map(({ name, description }) => ({ word: name, name, note: description }));
  }
  return (sign ? files.matching(query) : []).map((word) => {
    const [note, name] = splitPath(word);
    return { word, name, note };
  });
}

/** `onStart` is called as a name is begun, so that the names can be fetched again. */
export function useCompletion(
  box: { current: HTMLTextAreaElement | null },
  text: string,
  setText: (text: string) => void,
  onStart: () => void,
) {
  const files = useContext(FilesContext);
  const [active, setActive] = useState(0);
  const [dismissed, dismiss] = useState<string>();
  const caret = box.current?.selectionStart ?? 0;
  const found = text === dismissed ? null : AT_CARET.exec(text.slice(0, caret));
  const [sign, query] = [found?.[1] ?? found?.[3], found?.[2] ?? found?.[4] ?? ""];
  const offered = useMemo(() => offers(files, sign, query), [files, sign, query]);
  useLayoutEffect(() => setActive(0), [sign, query]);
  useEffect(() => {
    if (sign) onStart();
  }, [sign]);

  function complete(word: string) {
    const element = box.current;
    if (!element) return;
    element.setRangeText(`${word} `, caret - query.length, caret, "end");
    setText(element.value);
  }

  /** Returns whether the key was for the list. */
  function press(event: KeyboardEvent): boolean {
    const word = offered[active]?.word;
    if (word === undefined || box.current?.selectionStart !== caret) return false;
    if (event.key === "ArrowDown") setActive((active + 1) % offered.length);
    else if (event.key === "ArrowUp") setActive((active + offered.length - 1) % offered.length);
    else if (event.key === "Escape") dismiss(text);
    else if (event.key === "Tab" || isSend(event)) complete(word);
    else return false;
    return true;
  }

  const list = offered.length > 0 && (
    <div class="mentions" id="mentions" role="listbox" aria-label="Completions">
      {offered.map(({ word, name, note }, index) => (
        <div
          role="option"
          id={`mention-${index}`}
          aria-selected={index === active}
          onMouseDown={(event) => event.preventDefault()}
          onClick={() => complete(word)}
        >
          {name} <span class="faint">{note}</span>
        </div>
      ))}
    </div>
  );
  const attributes = list
    ? { "aria-controls": "mentions", "aria-activedescendant": `mention-${active}` }
    : {};
  return { list, attributes, press };
}
