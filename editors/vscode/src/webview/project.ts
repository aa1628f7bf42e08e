// The project's files: for `@`, and to know which names are links.

import { createContext } from "preact";
import type { Project, Target } from "../panel/protocol";

const OFFERED = 8;

export class Files {
  private readonly known: Set<string>;

  constructor(private readonly project: Project = { root: "", files: [], skills: [] }) {
    this.known = new Set(project.files);
  }

  get skills(): Project["skills"] {
    return this.project.skills;
  }

  /** Where a name such as `calc.py` or `calc.py:12` leads, if it is one of the files. */
  find(name: string): Target | undefined {
    const [, path = "", line] = /^(?:\.\/|@)?(.*?)(?:(?::|#L)(\d+)[-:\dL]*)?$/.exec(name) ?? [];
    if (!this.known.has(path)) return undefined;
    const file = `${this.project.root}/${path.split("/").map(encodeURIComponent).join("/")}`;
    return { file, line: line ? Number(line) : undefined };
  }

  /** The best matches: by the start of the name, then anywhere in it, then anywhere in the path. */
  matching(typed: string): string[] {
    const query = typed.toLowerCase();
    const ranked = this.project.files.flatMap((path) => {
      const whole = path.toLowerCase();
      const name = whole.slice(whole.lastIndexOf("/") + 1);
      const rank = [name.startsWith(query), name.includes(query), whole.includes(query)].indexOf(
        true,
      );
      return rank < 0 ? [] : { path, rank };
    });
    ranked.sort((one, other) => one.rank - other.rank || one.path.length - other.path.length);
    return ranked.slice(0, OFFERED).map(({ path }) => path);
  }
}

export const FilesContext = createContext(new Files());
