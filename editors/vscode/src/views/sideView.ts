import * as vscode from "vscode";
import type { State } from "../state";
import { type Row, rows } from "./rows";

export class SideView implements vscode.TreeDataProvider<Row>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  private rows: Row[] = [];
  private readonly view = vscode.window.createTreeView("assay.tasks", { treeDataProvider: this });

  draw(state: State): void {
    const value = state.questions.length + state.tasks.flatMap((task) => task.hunks).length;
    this.view.badge = { value, tooltip: `${value} to review` };
    const next = rows(state);
    // Redrawing closes the tooltip that the user may be reading.
    if (JSON.stringify(next) === JSON.stringify(this.rows)) return;
    this.rows = next;
    this.changed.fire();
  }

  getChildren(parent?: Row): Row[] {
    if (!parent) return this.rows;
    return (parent.children ?? []).map((row) => ({ ...row, key: `${parent.key}/${row.key}` }));
  }

  getTreeItem({ key, item, children, closed }: Row): vscode.TreeItem {
    const { None, Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
    const collapsibleState = !children?.length ? None : closed ? Collapsed : Expanded;
    // VS Code remembers by id whether a row is open, so a new default needs a new id.
    const id = `${key} ${collapsibleState}`;
    return Object.assign(new vscode.TreeItem("", collapsibleState), item, { id });
  }

  dispose(): void {
    this.view.dispose();
  }
}
