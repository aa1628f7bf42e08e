// A new line moves every hunk below it, and the editor moves their marks by itself. So a state that
// tells nothing else is drawn only once the typing pauses.

import { isDeepStrictEqual } from "node:util";
import type { Hunk, State } from "../state";

const PAUSE_MS = 400;

export function paced(draw: () => void): (state: State) => void {
  let before: State | undefined;
  let timer: NodeJS.Timeout | undefined;
  return (state) => {
    clearTimeout(timer);
    if (before && hasOnlyMoved(before, state)) timer = setTimeout(draw, PAUSE_MS);
    else draw();
    before = state;
  };
}

function hasOnlyMoved(before: State, now: State): boolean {
  return before !== now && isDeepStrictEqual(withoutPlaces(before), withoutPlaces(now));
}

function withoutPlaces({ tasks, ...rest }: State) {
  const gist = ({ id, status, flagged, sentences }: Hunk) =>
    [id, status, flagged, sentences?.length].join();
  return {
    ...rest,
    revision: 0,
    tasks: tasks.map((task) => ({ ...task, hunks: task.hunks.map(gist) })),
  };
}
