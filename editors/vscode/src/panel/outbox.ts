// A model streams faster than a page can draw, so its events and the views go out in batches.

import type { TaskEvent } from "../state";
import type { ToPage, View } from "./protocol";

const PAUSE_MS = 50;

export class Outbox {
  private events: TaskEvent[] = [];
  private view: View | undefined;
  private isBusy = false;

  /** `send` resolves once the message has been handed to the page. */
  constructor(private readonly send: (message: ToPage) => PromiseLike<unknown> | undefined) {}

  post(message: ToPage): void {
    if (message.type === "events") {
      this.events = this.events.concat(message.events);
    } else if (message.type === "view") {
      this.view = message.view;
    } else {
      // Nothing may overtake what was posted before it.
      void this.flush();
      void this.send(message);
    }
    if (!this.isBusy) void this.drain();
  }

  private async drain(): Promise<void> {
    this.isBusy = true;
    while (this.view || this.events.length > 0) {
      await this.flush();
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    }
    this.isBusy = false;
  }

  private flush(): Promise<unknown> {
    const { events, view } = this;
    [this.events, this.view] = [[], undefined];
    return Promise.allSettled([
      events.length > 0 && this.send({ type: "events", events }),
      view && this.send({ type: "view", view }),
    ]);
  }
}
