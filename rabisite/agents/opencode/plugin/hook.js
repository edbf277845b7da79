// Running `rabisite hook`, which passes one event to the site and prints its answer.

import { spawn } from "node:child_process";

import { listen } from "./listener.js";

/** For a process that must not be slowed. */
export const SILENT = { isSilent: true, run: async () => ({}) };

export class Hook {
  isSilent = false;

  constructor(program, dataDir) {
    this.program = program;
    this.flags = ["--data-dir", dataDir];
  }

  /** It never fails: without rabisite, the answer is empty. */
  async run(event, signal) {
    const [executable, ...words] = this.program;
    words.push("hook", "--agent", "opencode", "--surface", "terminal", ...this.flags);
    try {
      const options = { signal, windowsHide: true, stdio: ["pipe", "pipe", "ignore"] };
      return await answerOf(spawn(executable, words, options), event);
    } catch {
      return {};
    }
  }

  listen(sessionId, orders, signal) {
    const command = [...this.program, "listen", "--session", sessionId, ...this.flags];
    return listen(command, orders, signal);
  }
}

async function answerOf(child, event) {
  let printed = "";
  await new Promise((resolve, reject) => {
    child.on("error", reject);
    child.on("close", resolve);
    child.stdout.setEncoding("utf8").on("data", (part) => (printed += part));
    child.stdin.on("error", reject).end(JSON.stringify(event));
  });
  return JSON.parse(printed || "{}");
}
