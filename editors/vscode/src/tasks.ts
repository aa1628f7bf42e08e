// Commands that start, steer and inspect tasks.

import * as vscode from "vscode";
import { askText, notify } from "./messages";
import type { Panel } from "./panel/panel";
import type { Target } from "./panel/protocol";
import { here } from "./panel/selection";
import type { Server } from "./server/server";
import { currentTask, type PastTask } from "./state";
import { inert, oneLine, pastStanding } from "./text";

export function taskCommands(server: Server, panel: Panel) {
  /** The task that is named, or else the one in the panel. Without either, the server chooses. */
  const meant = (target?: Target) => target?.task ?? panel.inView?.id;

  async function pick(title: string): Promise<string | undefined> {
    const past = await server.send<PastTask[]>("assay.tasks", { uri: panel.place() });
    if (past?.length === 0) notify("info", "This project has no past tasks.");
    if (!past?.length) return undefined;
    const items = past.map((each) => ({
      task: each.task,
      label: inert(oneLine(each.objective)),
      description: pastStanding(each),
    }));
    return (await vscode.window.showQuickPick(items, { title }))?.task;
  }

  async function open(target?: Target): Promise<void> {
    const task = target?.task ?? (await pick("Assay: Open an Earlier Task"));
    if (task) await panel.open(task);
  }

  async function resume(target?: Target): Promise<void> {
    const task = target?.task ?? (await pick("Assay: Resume a Task"));
    if (task && (await server.send<object>("assay.resume", { task, uri: panel.place() })))
      await panel.open(task);
  }

  async function followUp(): Promise<void> {
    const task = panel.task ?? currentTask(server.state);
    if (task) await panel.open(task.id);
    await panel.compose("followUp");
  }

  async function answerPlan(approve: boolean): Promise<void> {
    const plan = server.state.questions.find(({ kind }) => kind === "plan");
    if (!plan) {
      notify("info", "No plan is waiting for your approval.");
      return;
    }
    const placeHolder = "What should Assay do instead? (optional)";
    const feedback = approve ? "" : await askText({ title: "Assay: Reject", placeHolder });
    if (feedback !== undefined) await panel.answer({ question: plan.id, approve, feedback });
  }

  const show = (what: string) => (target?: Target) =>
    server.send(
      "assay.show",
      target?.root ? { what, uri: target.root } : { what, task: meant(target) },
    );

  return {
    "assay.task.new": () => panel.compose("task"),
    "assay.task.ask": () => panel.compose("ask"),
    "assay.task.makeChecksPass": () =>
      server.send("assay.start", { task: "Make the checks pass", targets: ["*"], ...here() }),
    "assay.task.followUp": followUp,
    "assay.task.cancel": (target?: Target) =>
      server.send("assay.cancel", { task: target?.task ?? currentTask(server.state)?.id }),
    "assay.task.undo": (target?: Target) => server.send("assay.undo", { task: meant(target) }),
    "assay.task.open": open,
    "assay.task.resume": resume,
    "assay.tests.review": () => panel.showTests(),
    "assay.question.answer": () => panel.showQuestion(),
    "assay.plan.approve": () => answerPlan(true),
    "assay.plan.reject": () => answerPlan(false),
    "assay.checks.run": (target?: Target) =>
      server.send("assay.check", { task: meant(target), ...here() }),
    "assay.checks.fix": () => server.send("assay.fix", here()),
    "assay.show.plan": show("plan"),
    "assay.show.report": show("report"),
    "assay.show.output": show("output"),
  };
}
