// What the server writes to stderr. It goes to the log, and its end says why a server has stopped.

import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { setTimeout } from "node:timers/promises";
import type * as vscode from "vscode";

const LINES_KEPT = 12;
const LAST_WORDS_MS = 1000;

export class Stderr {
  lines: string[] = [];
  private closed: Promise<unknown> = Promise.resolve();

  readonly read = (input: Readable, log: vscode.LogOutputChannel): void => {
    this.lines = [];
    const reader = createInterface({ input }).on("line", (line) => {
      log.info(line);
      this.lines = [...this.lines, line].slice(-LINES_KEPT);
    });
    this.closed = new Promise((resolve) => reader.once("close", resolve));
  };

  /** The client can notice that the server has gone before its last words have been read. */
  async drained(): Promise<void> {
    await Promise.race([this.closed, setTimeout(LAST_WORDS_MS)]);
  }
}
