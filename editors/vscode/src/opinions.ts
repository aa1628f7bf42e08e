// Asking for a second opinion on a task or on the user's verified changes, and acting on it.

import type { Folders } from "./folders";
import { askText, notify, relay, runs } from "./messages";
import type { Panel } from "./panel/panel";
import type { Target } from "./panel/protocol";
import { problemOf, type Server } from "./server/server";
import type { Opinion, OpinionAction } from "./state";
import { oneLine } from "./text";

export function opinionCommands(server: Server, panel: Panel, folders: Folders) {
  let lastText = "";
  const about = ({ task, root }: Target) => ({ task, uri: root ?? folders.uri });

  /** The palette means what the panel shows, or else whatever has just passed. */
  function passed(): Target | undefined {
    const root = folders.current?.root;
    const live = server.state.checks.find((checked) => checked.root === root);
    const tasks = server.state.tasks.filter((task) => task.root === root).toReversed();
    const candidates = folders.current?.focus
      ? [panel.task, ...tasks, live]
      : [panel.inView, live, ...tasks];
    const found = candidates.find((each) => each?.opinion_actions?.includes("ask"));
    return found && ("id" in found ? { task: found.id } : { root });
  }

  async function ask(target = passed()): Promise<void> {
    if (!target) {
      notify("info", "A second opinion is for a task or for verified changes that have passed.");
      return;
    }
    const text = target.task ? undefined : await askForTask();
    if (!target.task && !text) return;
    panel.turnTo(target.task, target.root);
    await panel.page.focus();
    void follow(target, text);
  }

  async function askForTask(): Promise<string | undefined> {
    const text = await askText({
      title: "Assay: Get a Second Opinion",
      prompt: "What is your change meant to do? A model writes tests from this and the old code.",
      value: lastText,
    });
    lastText = text ?? lastText;
    return text;
  }

  /** It takes a while, so the user may have turned elsewhere by the time that it ends. */
  async function follow(target: Target, text: string | undefined): Promise<void> {
    try {
      const argument = { ...about(target), text };
      const { status, reason } = await server.request<Opinion>("assay.secondOpinion", argument);
      if (panel.page.visible && panel.task?.id === target.task) return;
      notify(status === "agrees" ? "info" : "warning", oneLine(`Second opinion: ${reason}`, 400), {
        Show: runs("assay.opinion.show", target),
      });
    } catch (error) {
      relay("warning", problemOf(error));
    }
  }

  const act = (action: OpinionAction) => (target: Target) =>
    server.send("assay.secondOpinion", { ...about(target), action });

  return {
    "assay.opinion.ask": ask,
    "assay.opinion.send": act("send"),
    "assay.opinion.keep": act("keep"),
    "assay.opinion.dismiss": act("dismiss"),
    "assay.opinion.cancel": ({ task }: Target) =>
      server.send("assay.cancel", { task, checks: !task }),
    "assay.opinion.show": async ({ task, root }: Target) => {
      panel.turnTo(task, root);
      await panel.page.focus();
    },
  };
}
