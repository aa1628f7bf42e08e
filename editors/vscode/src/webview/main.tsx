// The panel's page. It draws what the extension tells it, and decides nothing about a task.

import "@vscode/codicons/dist/codicon.css";
import "./page.css";
import "./markdown.css";
import { render } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { View } from "../panel/protocol";
import type { TaskEvent } from "../state";
import { standingEvents } from "../transcript";
import { Changes } from "./changes";
import { Composer } from "./composer";
import { Button, Icon } from "./controls";
import { Said } from "./conversation";
import { type Entry, entriesOf } from "./entries";
import { request, runs, useMessages } from "./extension";
import { SecondOpinion } from "./opinion";
import { Plan, Race, Tasks } from "./overview";
import { Files, FilesContext } from "./project";
import { Asked } from "./question";
import { BadSettings, Outcome, OwnFiles } from "./verdict";
import { NotRunning, Welcome } from "./welcome";

function App() {
  const [view, setView] = useState<View>({
    status: "starting",
    open: [],
    questions: [],
    testing: false,
    recent: [],
  });
  const [events, setEvents] = useState<TaskEvent[]>([]);
  const [files, setFiles] = useState(new Files());
  const { status, shown, task, questions } = view;
  const { scroller, follow } = useFollowing(shown !== undefined);

  useMessages((message) => {
    if (message.type === "view") setView(message.view);
    if (message.type === "forgetEvents") setEvents([]);
    if (message.type === "events") setEvents((known) => joined(known, message.events));
  });
  useEffect(() => void request("ready"), []);
  const listFiles = () => void request("project").then((project) => setFiles(new Files(project)));
  useEffect(() => {
    if (status === "running") listFiles();
  }, [status, view.root?.root]);
  useLayoutEffect(follow, [shown, questions.length > 0]);

  return (
    <FilesContext.Provider value={files}>
      {view.open.length > 0 && <Tasks view={view} />}
      {task?.plan[0] && !questions.some(({ kind }) => kind === "plan") && (
        <Plan key={shown} task={task} />
      )}
      <main ref={scroller} tabIndex={0} aria-label="Conversation">
        <div class="flow">
          {status === "starting" ? (
            <Activity text="Starting" />
          ) : status !== "running" ? (
            <NotRunning status={status} lastWords={view.lastWords} />
          ) : shown ? (
            <Conversation key={shown} view={view} events={events} />
          ) : (
            <Welcome key={view.root?.root} view={view} />
          )}
          {questions.map((question) => (
            <Asked key={question.id} question={question} />
          ))}
        </div>
      </main>
      <footer hidden={status !== "running" && status !== "starting"}>
        {task && task.hunks.length > 0 && <Changes task={task} />}
        {task?.can_unreject && (
          <Button
            title="Bring Back Rejected Hunks"
            look="link"
            onClick={runs("assay.task.unreject", { task: task.id })}
          />
        )}
        <Composer view={view} onMention={listFiles} onSend={follow} />
      </footer>
    </FilesContext.Provider>
  );
}

function Conversation({
  view: { task, root, questions },
  events,
}: {
  view: View;
  events: TaskEvent[];
}) {
  const all = useMemo(() => entriesOf(standingEvents(events)), [events]);
  const running = task?.outcome === null;
  const asking = questions.some((question) => question.task === task?.id);
  const lastEnd = running ? undefined : all.findLast(({ kind }) => kind === "ended");
  const last = events.at(-1);
  const isAsked = (entry: Entry) =>
    entry.kind === "tool"
      ? entry.tool.name === "run_command" && entry.result === undefined && entry === all.at(-1)
      : entry.key === last?.seq && last.kind === "question";
  // The verdict takes the place of the last ending, and a question's card that of what it is about.
  const entries = all.filter((entry) => entry !== lastEnd && !(asking && isAsked(entry)));
  const lastCall = all.findLast(({ kind }) => kind === "tool" || kind === "ended");
  const isLive = (entry: Entry) =>
    entry.kind === "tool"
      ? running && !asking && entry === lastCall
      : entry === all.at(-1) && (entry.kind === "checks" ? (task?.checking ?? false) : running);
  const isRacing = task?.race.some(({ outcome }) => outcome === null);
  const spinning = entries.some(
    (entry) =>
      ((entry.kind === "tool" && entry.result === undefined) ||
        (entry.kind === "checks" && !entry.verdict)) &&
      isLive(entry),
  );
  return (
    <>
      {entries.map((entry) => (
        <Said key={entry.key} entry={entry} task={task?.id} live={isLive(entry)} />
      ))}
      <div class="flow" role="status">
        {!task && <Activity text="Opening the conversation" />}
        {task?.race[0] && <Race lanes={task.race} />}
        {running && !asking && !spinning && !isRacing && (
          <Activity text={task.activity || "Looking at the project"} />
        )}
        {task?.outcome && <Outcome task={task} />}
        {task?.outcome && task.standing !== "rejected" && (
          <SecondOpinion checked={task} target={{ task: task.id }} activity={task.activity} />
        )}
        {root?.problem && root.problem.text !== task?.reason && <BadSettings {...root.problem} />}
        {!running && task?.files && (
          <OwnFiles checked={{ verdict: task.files, checking: false }} failuresListed={1} />
        )}
      </div>
    </>
  );
}

function Activity({ text }: { text: string }) {
  return (
    <div class="note">
      <Icon icon="loading~spin" />
      <span>{text}</span>
    </div>
  );
}

/** Each event goes to the place that its number gives, so a transcript may overlap the stream. */
function joined(known: TaskEvent[], fresh: TaskEvent[]): TaskEvent[] {
  const events = known.slice();
  for (const event of fresh) events[event.seq - 1] = event;
  return events;
}

/** Keeps the end in view as it grows, until the user scrolls up or opens something to read it. */
function useFollowing(enabled: boolean) {
  const scroller = useRef<HTMLElement>(null);
  const following = useRef(true);
  useLayoutEffect(() => {
    const box = scroller.current;
    if (!box?.firstElementChild) return;
    box.scrollTo(0, 0);
    if (!enabled) return;
    let top = 0;
    const growth = new ResizeObserver(() => following.current && box.scrollTo(0, box.scrollHeight));
    growth.observe(box);
    growth.observe(box.firstElementChild);
    box.onscroll = () => {
      if (box.scrollHeight - box.scrollTop - box.clientHeight < 8) following.current = true;
      else if (box.scrollTop < top) following.current = false;
      top = box.scrollTop;
    };
    box.onclick = ({ target }) => {
      if (box.scrollTop > 0 && (target as Element).closest("summary")) following.current = false;
    };
    return () => growth.disconnect();
  }, [enabled]);
  const follow = () => {
    following.current = true;
    if (enabled) scroller.current?.scrollTo(0, scroller.current.scrollHeight);
  };
  return { scroller, follow };
}

render(<App />, document.body);
