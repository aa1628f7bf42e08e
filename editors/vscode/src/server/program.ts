import { access, constants, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";

/**
 * The absolute path of the program called `name`. Left to the system, the search could include the
 * current folder, and so run a file from the project.
 */
export async function findProgram(name: string): Promise<string | undefined> {
  const spelt = name.replace(/^~(?=[\\/])/, homedir);
  // uv and pipx install here, and an editor started from the desktop may not have it on PATH.
  const folders = [...(process.env.PATH ?? "").split(delimiter), join(homedir(), ".local", "bin")];
  const places = isAbsolute(spelt)
    ? [spelt]
    : folders.filter((folder) => isAbsolute(folder)).map((folder) => join(folder, spelt));
  const endings = process.platform === "win32" ? [".exe", ""] : [""];
  for (const path of places.flatMap((place) => endings.map((ending) => place + ending))) {
    if (await isProgram(path)) return path;
  }
  return undefined;
}

async function isProgram(path: string): Promise<boolean> {
  try {
    await access(path, constants.X_OK);
    return (await stat(path)).isFile();
  } catch {
    return false;
  }
}
