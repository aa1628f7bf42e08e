// Commands that start, steer and inspect tasks.

import * as vscode from "vscode";
import type { Folders } from "./folders";
import { listedStanding, listedTasks } from "./marks";
import { askText, notify } from "./messages";
import type { Panel } from "./panel/panel";
import type { Target } from "./panel/protocol";
import type { Server } from "./server/server";
import { openTasks, type PastTask } from "./state";
import { showMarkdown } from "./tabs";
import { inert, oneLine, pastStanding } from "./text";

export function taskCommands(server: Server, panel: Panel, folders: Folders) {
  const here = () => ({ uri: folders.uri });
  /** The task that is named, or else the one in the panel. Without either, the server chooses. */
  const meant = (target?: Target) => target?.task ?? panel.task?.id;

  async function pick(title: string): Promise<string | undefined> {
    const past = await server.send<PastTask[]>("assay.tasks", here());
    if (past?.length === 0) notify("info", "This project has no past tasks.");
    if (!past?.length) return undefined;
    const { state } = server;
    const items = past.map((each) => {
      const open = openTasks(state).find(({ id }) => id === each.task);
      const description = open ? listedStanding(state, open).text : pastStanding(each);
      return { task: each.task, label: inert(oneLine(each.objective)), description };
    });
    return (await vscode.window.showQuickPick(items, { title }))?.task;
  }

  async function open(target?: Target): Promise<void> {
    const task = target?.task ?? (await pick("Assay: Open an Earlier Task"));
    if (task) await panel.open(task, target?.root);
  }

  async function resume(target?: Target): Promise<void> {
    const task = target?.task ?? (await pick("Assay: Resume a Task"));
    if (task && (await server.send<object>("assay.resume", { task, ...here() })))
      await panel.open(task);
  }

  async function followUp(): Promise<void> {
    const { tasks } = server.state;
    const task = panel.task ?? (await panel.meant(tasks.toReversed(), "Follow Up"));
    if (task) await panel.open(task.id);
    if (task || tasks.length === 0) await panel.compose("followUp");
  }

  async function switchTask(): Promise<void> {
    const items = listedTasks(server.state, panel.task).map((each) => ({
      ...each,
      label: inert(each.name),
      description: inert([each.folder, each.standing.text].filter(Boolean).join(" · ")),
    }));
    const chosen = await vscode.window.showQuickPick(items, { title: "Assay: Switch Task" });
    if (chosen) await panel.open(chosen.task, chosen.root);
  }

  async function cancel(target?: Target): Promise<void> {
    const running = server.state.tasks.filter(({ outcome }) => outcome === null);
    const task = target?.task ?? (await panel.meant(running, "Cancel the Task"))?.id;
    // With no task named, the server stops a run of the checks.
    if (task || running.length === 0) await server.send("assay.cancel", { task });
  }

  async function openArtifact({ artifact: path = "" }: Target): Promise<void> {
    // VS Code shows images itself, but has no viewer for these.
    const open = /\.(html|pdf)$/i.test(path) && !vscode.env.remoteName;
    const file = await server.send<{ uri: string }>("assay.show", { what: "artifact", path, open });
    if (file && !open)
      await vscode.commands.executeCommand("vscode.open", vscode.Uri.parse(file.uri));
  }

  async function answerPlan(approve: boolean): Promise<void> {
    const plan = panel.questions.find(({ kind }) => kind === "plan");
    const elsewhere = server.state.questions.find(({ kind }) => kind === "plan")?.task;
    if (!plan && elsewhere) return panel.open(elsewhere);
    if (!plan) {
      notify("info", "No plan is waiting for your approval.");
      return;
    }
    const placeHolder = "What should Assay do instead? (optional)";
    const feedback = approve ? "" : await askText({ title: "Assay: Reject", placeHolder });
    if (feedback === undefined) return;
    await panel.answer({ question: plan.id, approve, ...(feedback && { feedback }) });
  }

  const show = (what: string) => async (target?: Target) => {
    const which = { what, task: meant(target), ...here(), open: false };
    const page = await server.send<{ uri: string }>("assay.show", which);
    if (page) await showMarkdown(page.uri);
  };

  return {
    "assay.task.new": () => panel.compose("task"),
    "assay.task.ask": () => panel.compose("ask"),
    "assay.task.race": () => panel.compose("race"),
    "assay.task.switch": switchTask,
    "assay.task.makeChecksPass": () =>
      server.send("assay.start", { task: "Make the checks pass", targets: ["*"], ...here() }),
    "assay.task.followUp": followUp,
    "assay.task.cancel": cancel,
    "assay.task.undo": (target?: Target) =>
      server.send("assay.undo", { task: meant(target), ...here() }),
    "assay.task.open": open,
    "assay.task.resume": resume,
    "assay.tests.review": () => panel.showTests(),
    "assay.question.answer": () => panel.showQuestion(),
    "assay.plan.approve": () => answerPlan(true),
    "assay.plan.reject": () => answerPlan(false),
    "assay.checks.run": (target?: Target) =>
      server.send("assay.check", { task: target?.task ?? panel.inView?.id, ...here() }),
    "assay.checks.allow": ({ task, check, value }: Target) =>
      server.send("assay.allow", { task, check, value, ...here() }),
    "assay.checks.fix": () => server.send("assay.fix", here()),
    "assay.show.artifact": openArtifact,
    "assay.show.plan": show("plan"),
    "assay.show.report": show("report"),
    "assay.show.output": (target?: Target) =>
      server.send("assay.show", {
        what: "output",
        task: target?.task ?? panel.inView?.id,
        ...here(),
      }),
  };
}
