import * as vscode from "vscode";
import { askText } from "../messages";

/** Opens the project's settings. If it has none, they are begun with the user's test command. */
export async function configureChecks(root: vscode.Uri): Promise<void> {
  const own = vscode.Uri.joinPath(root, "assay.toml");
  const shared = vscode.Uri.joinPath(root, "pyproject.toml");
  if ((await textOf(own)) === undefined) {
    if ((await textOf(shared))?.includes("tool.assay")) {
      await vscode.window.showTextDocument(shared);
      return;
    }
    const command = await askText({
      title: "Assay: Configure the Checks",
      prompt: "The command that runs this project's tests. It is written to assay.toml.",
      placeHolder: "npm test",
    });
    if (!command) return;
    // A JSON string is also a TOML string.
    const table = `[[checks]]\nname = "tests"\nrun = ${JSON.stringify(command)}\n`;
    const edit = new vscode.WorkspaceEdit();
    edit.createFile(own, { contents: Buffer.from(table) });
    await vscode.workspace.applyEdit(edit);
  }
  await vscode.window.showTextDocument(own);
}

function textOf(file: vscode.Uri): Thenable<string | undefined> {
  return vscode.workspace.fs.readFile(file).then(
    (bytes) => Buffer.from(bytes).toString(),
    () => undefined,
  );
}
