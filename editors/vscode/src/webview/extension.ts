// The page's one way to the outside.

import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import type { FromPage, Requests, Target, ToPage } from "../panel/protocol";

export const editor = acquireVsCodeApi<{ draft: string }>();

const listeners = new Set<(message: ToPage) => void>();
const awaited = new Map<number, (result: never) => void>();
let requests = 0;

window.addEventListener("message", ({ data }: MessageEvent<ToPage>) => {
  if (data.type === "result") {
    awaited.get(data.id)?.(data.result as never);
    awaited.delete(data.id);
  } else {
    for (const listener of listeners) listener(data);
  }
});

export function request<Name extends keyof Requests>(
  name: Name,
  ...[argument]: Parameters<Requests[Name]>
): Promise<ReturnType<Requests[Name]>> {
  const id = ++requests;
  editor.postMessage({ id, name, argument } satisfies FromPage);
  return new Promise((resolve) => awaited.set(id, resolve));
}

/** A handler that runs one of the extension's commands. */
export function runs(command: string, argument?: Target): () => Promise<void> {
  return () => request("run", { command, argument });
}

export function useMessages(listener: (message: ToPage) => void): void {
  const latest = useRef(listener);
  latest.current = listener;
  useLayoutEffect(() => {
    const hear = (message: ToPage) => latest.current(message);
    listeners.add(hear);
    return () => void listeners.delete(hear);
  }, []);
}

/** Runs `reveal` when a command asks for `what`, even if that was before the caller was drawn. */
export function useReveal(what: string, reveal: () => void): void {
  const take = () => {
    if (wanted !== what) return;
    wanted = undefined;
    reveal();
  };
  useMessages(take);
  useEffect(take, []);
}

let wanted: string | undefined;
listeners.add((message) => {
  if (message.type === "reveal") wanted = message.what;
  // The page may be asked for something that is gone, and must not jump to the next one.
  else if (message.type === "events" || message.type === "compose") wanted = undefined;
});
